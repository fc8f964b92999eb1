//! `--from` with an image archive or an OCI layout, which needs neither a registry nor a cluster.

use itertools::Itertools;
use tempfile::tempdir;

use crate::support::image::{gzip, layer};
use crate::support::{Image, Output, account, deployment, plugin};

/// Checks a Deployment of `example.test/operator:1` that has no rights.
fn check(arguments: &str, archive: &[u8]) -> Output {
    let folder = tempdir().unwrap();
    let manifests = account("ops", "") + &deployment("ops", "image: 'example.test/operator:1'");
    std::fs::write(folder.path().join("install.yaml"), format!("---{manifests}")).unwrap();
    std::fs::write(folder.path().join("image.tar"), archive).unwrap();
    plugin(&format!("--manifests install.yaml -o json {arguments}")).dir(&folder).stdin(archive).run()
}

/// The kind that the chart deploys, which is all that these images differ in.
#[track_caller]
fn deployed(output: &Output) -> String {
    let gaps = output.gaps();
    gaps.iter().filter_map(|gap| gap.strip_prefix("patch ")?.split(' ').next()).join(" ")
}

fn saved(name: &str, kind: &str) -> Vec<u8> {
    Image::saved(&[(name, &Image::helm(kind))])
}

#[test]
fn every_form_of_an_image_gives_the_same_needs() {
    let image = Image::helm("Service");
    let with_absent_platform = Image {
        blobs: image.blobs.clone(),
        ..Image::index(&[("linux/arm64", &Image::helm("Pod")), ("linux/amd64", &image)])
    };
    let layout =
        |image: &Image| image.layout().iter().fold(layer(), |tar, (path, bytes)| tar.file(path, bytes)).tar();
    let docker = saved("built-as:dev", "Service");
    let zstd = zstd::encode_all(&docker[..], 1).unwrap();
    for archive in [gzip(&docker), zstd, docker, layout(&image), layout(&with_absent_platform)] {
        for input in ["--from image.tar", "--from -"] {
            assert_eq!(deployed(&check(input, &archive)), "services", "{input}");
        }
    }
    let folder = tempdir().unwrap();
    image.write_layout(folder.path());
    assert_eq!(deployed(&check(&format!("--from {}", folder.path().display()), b"")), "services");
}

#[test]
fn of_several_images_the_workload_or_the_flag_names_one() {
    let (service, pod) = (Image::helm("Service"), Image::helm("Pod"));
    let named = Image::saved(&[("other:1", &pod), ("example.test/operator:1", &service)]);
    assert_eq!(deployed(&check("--from image.tar", &named)), "services");
    assert_eq!(deployed(&check("--from image.tar --image other:1", &named)), "pods");
    let unclear = check("--from image.tar", &Image::saved(&[("a:1", &pod), ("b:1", &service)]));
    assert_eq!(unclear.says("holds a:1 and b:1; say with --image").code, 2);
}

#[test]
fn of_several_workloads_an_archive_is_about_the_one_that_runs_its_image() {
    let other = account("other", "") + &deployment("other", "image: 'example.test/other-operator:1'");
    let folder = tempdir().unwrap();
    let other_file = folder.path().join("other.yaml");
    std::fs::write(&other_file, format!("---{other}")).unwrap();
    let arguments = format!("--from image.tar --manifests {}", other_file.display());
    let output = check(&arguments, &saved("example.test/operator:2", "Service"));
    assert_eq!(deployed(output.says("ops/deployments/operator")), "services");
}

#[test]
fn an_archive_needs_no_workload() {
    let archive = saved("operator:dev", "Service");
    plugin("learn --from -").stdin(&archive).exits(0).says("widgets.images.test").says("services");
    plugin("generate --from - --sa ops:operator").stdin(&archive).exits(0).says("widgets/status");
}

#[test]
fn a_damaged_archive_is_an_unreadable_input() {
    let whole = saved("operator:dev", "Service");
    let mut altered = whole.clone();
    altered[memchr::memmem::find(&whole, b"kind: Service").unwrap() + 6] = b'T';
    for (archive, cause) in
        [(&altered[..], "does not match its digest"), (&whole[..whole.len() / 2], "cut short")]
    {
        assert_eq!(check("--from image.tar", archive).says("image.tar").says(cause).code, 2);
    }
}

#[test]
fn a_tar_that_is_no_image_says_what_to_give() {
    let output = check("--from image.tar", &layer().file("manager", "").tar());
    assert_eq!(output.says("docker save").omissions(), ["unrecognised-input"]);
}
