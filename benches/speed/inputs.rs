//! Each kind of large input, beside the least that reading it could cost.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use flate2::Compression;
use flate2::write::GzEncoder;
use itertools::Itertools;
use serde::de::IgnoredAny;
use walkdir::{DirEntry, WalkDir};

use crate::measure::{Measured, medians, run, timed};
use crate::support::{
    self, Answer, BINARY, Front, Image, Plane, Plugin, Registry, Reply, account, deployment, java_operator,
    operator, rule,
};

pub fn scan(plane: &Plane) {
    let workloads = (0..200).map(|number| {
        let namespace = format!("tenant-{number}");
        account(&namespace, &rule("", "pods,secrets", "list,watch"))
            + &deployment(&namespace, "image: x, env: [{name: WATCH_NAMESPACE, value: ''}]")
    });
    plane.apply(&workloads.collect_vec().join("---\n"));
    let front = Front::start(Some(plane), |_| Reply::Pass);
    plane.plugin("scan -A --strict").env("KUBECONFIG", front.kubeconfig(plane)).exits(1).says("200 failed");
    let (discovery, first_pages) = (
        front.count(|seen| seen.path == "/apis"),
        front.count(|seen| seen.path.contains("/rbac.") && !seen.path.contains("continue=")),
    );
    let (pages, requests) = (front.count(|seen| seen.path.contains("/rbac.")), front.count(|_| true));
    let [seconds] = medians(|| [run(plane, "scan -A --strict", 1).seconds]);
    println!(
        "scan -A over 200 workloads: {seconds:.2} s, {requests} requests, {discovery} discovery, \
         {first_pages} RBAC lists in {pages} pages"
    );
}

pub fn image(plane: &Plane) {
    let program = std::env::var("OPERATOR").unwrap_or_else(|_| operator("current/manager 1.26 amd64 plain"));
    let (image, registry) = (Image::of_program(&program, &[]), Registry::shared());
    let (name, layer) = (registry.push("operator:1", &image), image.blobs.last().unwrap());
    let url = format!("http://{}/v2/operator/blobs/{}", registry.host, support::image::digest(layer));
    plane.apply(&(account("ops", "") + &deployment("ops", &format!("image: '{name}'"))));
    let check = |arguments: &str, home: &tempfile::TempDir| {
        let env = [("KUBECONFIG", plane.kubeconfig.as_os_str()), ("HOME", home.path().as_os_str())];
        timed(&format!("{BINARY} deploy/operator -n ops --pull auto {arguments}"), &env, 1)
    };
    let [seconds, megabytes, download, analysis, ratio] = medians(|| {
        let (home, download) = (tempfile::tempdir().unwrap(), download_and_decompress(&url));
        let analysis = check(&format!("--from {program}"), &home).seconds;
        let Measured { seconds, megabytes, .. } = check("", &home);
        [seconds, megabytes, download, analysis, seconds / (download + analysis)]
    });
    println!(
        "An image with a program of {} MB in a layer of {} MB, first run: {seconds:.2} s, {ratio:.2} times the \
         download's {download:.2} s and the {analysis:.2} s of --from (target 1.5), {megabytes:.0} MB (target 200)",
        std::fs::metadata(&program).unwrap().len() >> 20,
        layer.len() >> 20
    );

    let (relay, home) = (registry.relay(|_| Answer::Pass), tempfile::tempdir().unwrap());
    plane.apply(&deployment("ops", &format!("image: '{}/operator:1'", relay.host)));
    let probe = plane.file(&plane.plugin("learn deploy/operator -n ops").pulling(&home).exits(0).stdout);
    let blobs_before = relay.count(|request| request.is_for_blob());
    let [seconds, added] = medians(|| {
        let (with_probe, with_image) = (check(&format!("-p {}", probe.display()), &home), check("", &home));
        [with_image.seconds, with_image.seconds - with_probe.seconds]
    });
    println!(
        "The same, second run: {seconds:.2} s, {:.0} ms more than with its needs in a probe (target 50), {} blobs",
        added * 1000.0,
        relay.count(|request| request.is_for_blob()) - blobs_before
    );
}

/// The seconds that it takes with the plugin's own decompressor, which is faster than gzip.
fn download_and_decompress(url: &str) -> f64 {
    let start = Instant::now();
    let mut curl = Plugin::of("curl", "--silent --fail").arg(url).spawn();
    io::copy(&mut flate2::read::GzDecoder::new(curl.stdout.take().unwrap()), &mut io::sink()).unwrap();
    assert!(curl.wait().unwrap().success());
    start.elapsed().as_secs_f64()
}

/// The tests' manager, a program with far more code of its own, and every file under `$OPERATORS`.
pub fn binary() {
    let mut programs =
        vec![PathBuf::from(operator("current/manager 1.26 amd64 plain")), Plane::program("kube-scheduler")];
    if let Some(folder) = std::env::var_os("OPERATORS") {
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
        programs.extend(entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path));
    }
    let mut ratios = Vec::new();
    for program in programs {
        let mut packed = GzEncoder::new(tempfile::NamedTempFile::new().unwrap(), Compression::default());
        let bytes = io::copy(&mut File::open(&program).unwrap(), &mut packed).unwrap();
        let packed = packed.finish().unwrap();
        let [seconds, megabytes, ratio] = medians(|| {
            let gzip = timed(&format!("gzip -t {}", packed.path().display()), &[], 0);
            let ours = timed(&format!("{BINARY} learn --from {}", program.display()), &[], 0);
            [ours.cpu_seconds, ours.megabytes, ours.cpu_seconds / gzip.cpu_seconds]
        });
        println!(
            "{}, {} MB: {seconds:.2} CPU s, {ratio:.1} times gzip -t, {megabytes:.0} MB (target 400)",
            program.display(),
            bytes >> 20
        );
        ratios.push(ratio);
    }
    ratios.sort_by(f64::total_cmp);
    println!(
        "Times gzip -t: {:.1} in the median (target 1.5), {:.1} at worst (target 8)",
        ratios[ratios.len() / 2],
        ratios[ratios.len() - 1]
    );
}

/// `JARS` names a folder of jars. Otherwise it is the tests' own operator.
pub fn jars() {
    let folder = std::env::var_os("JARS").map_or_else(java_operator, PathBuf::from);
    let bytes: u64 =
        WalkDir::new(&folder).into_iter().map(|entry| entry.unwrap().metadata().unwrap().len()).sum();
    let [seconds, megabytes] = medians(|| {
        let ours = timed(&format!("{BINARY} learn --from {}", folder.display()), &[], 0);
        [ours.cpu_seconds, ours.megabytes]
    });
    println!(
        "{} MB of jars: {seconds:.2} CPU s, {megabytes:.0} MB (target 3 and 300, for 250 MB)",
        bytes >> 20
    );
}

/// One line in a hundred is a refusal.
pub fn logs() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let refusal = r#"pods is forbidden: User \"system:serviceaccount:ops:operator\" cannot list resource \"pods\" in API group \"\" at the cluster scope"#;
    let line = |number: usize| {
        let message = if number.is_multiple_of(100) {
            refusal
        } else {
            "Reconciling the object, whose spec has changed since the last pass"
        };
        format!(
            "{{\"level\":\"info\",\"ts\":{number}.5,\"controller\":\"widget\",\"name\":\"widget-{number}\",\"msg\":\"{message}\"}}\n"
        )
    };
    let block: String = (0..10_000).map(line).collect();
    (0..(1usize << 30).div_ceil(block.len())).for_each(|_| file.write_all(block.as_bytes()).unwrap());
    let path = file.path().display();
    let [seconds, megabytes, ratio] = medians(|| {
        // GNU grep stops at the first match when its output is /dev/null.
        let grep = timed(&format!("sh -c 'grep -c forbidden {path} | cat'"), &[], 0);
        let ours = timed(&format!("{BINARY} learn --from {path}"), &[], 0);
        [ours.seconds, ours.megabytes, ours.seconds / grep.seconds]
    });
    println!(
        "1 GiB of log: {seconds:.2} s, {ratio:.1} times grep -c (target 3), {megabytes:.0} MB (target 50)"
    );
}

/// Nearly all of it is Pods that have nothing to do with the account.
pub fn dump() {
    let mut text = account("ops", &rule("", "pods", "list"));
    for number in 0.. {
        if text.len() > 100_000_000 {
            break;
        }
        text += &pod(number);
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    let command = format!(
        "{BINARY} --manifests {} --sa ops:operator --need list:pods --watch-namespaces ops",
        file.path().display()
    );
    let [seconds, megabytes, ratio] = medians(|| {
        let start = Instant::now();
        let options = serde_saphyr::options! { budget: None };
        serde_saphyr::from_str_multiple_with_options::<IgnoredAny, Vec<_>>(&text, options).unwrap();
        let (parser, ours) = (start.elapsed().as_secs_f64(), timed(&command, &[], 0));
        [ours.seconds, ours.megabytes, ours.seconds / parser]
    });
    println!(
        "A YAML dump of 100 MB: {seconds:.2} s, {ratio:.2} times the parser's own pass (target 1.3), {megabytes:.0} MB (target 150)"
    );
}

pub fn pod(number: usize) -> String {
    format!(
        "---
apiVersion: v1
kind: Pod
metadata:
  name: shop-{number}
  namespace: tenant-{}
  labels:
    app: shop
spec:
  containers:
  - name: shop
    image: registry.example/shop:2.1
    args: [--port=8443, --log-level=info]
    env:
    - name: ZONE
      value: a
    resources:
      requests: {{cpu: 250m, memory: 256Mi}}
    readinessProbe:
      httpGet: {{path: /ready, port: 8443}}
  nodeName: node-{}
status:
  phase: Running
",
        number % 100,
        number % 500
    )
}
