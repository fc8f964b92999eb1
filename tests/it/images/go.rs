//! Compiled programs in images. What the Go reader finds in one is tested in `binaries`.

use std::path::PathBuf;

use serde_json::json;

use super::install::{Install, WATCHES_OWN, plane, resources};
use crate::support::image::layer;
use crate::support::{Image, Output, operator, registry};

const TINY: &str = "tiny 1.26 amd64 plain";
const MANAGER: &str = "current/manager 1.26 amd64 plain";

/// The gaps of the tiny program that `--prune` and `MODE=debugging` open.
fn switched_on(output: &Output) -> Vec<String> {
    let mut resources = resources(output.gaps());
    resources.retain(|resource| resource == "configmaps" || resource == "pods/exec");
    resources
}

#[test]
fn a_go_operator_fails_is_fixed_and_passes_and_is_fetched_once() {
    let install = Install::new("img-go", "");
    install.deploy(&install.push("operator:1", &Image::of_program(operator(TINY), &[])), "args: [--prune]");
    let first = install.check("", 1);
    assert_eq!(switched_on(first.says("main.go:")), ["configmaps"]);
    assert_eq!(install.blobs(), 2, "the config and the top layer");
    assert_eq!((install.check("", 1).stdout, install.blobs()), (first.stdout, 2));

    plane().apply(&install.run("fix deploy/operator").exits(0).stdout);
    install.check("", 0);
}

#[test]
fn each_container_has_its_own_flags_over_the_images_env() {
    let install = Install::new("img-go-settings", "");
    let name = install.push("operator:1", &Image::of_program(operator(TINY), &["MODE=debugging"]));
    install.deploy(&name, "");
    assert_eq!(switched_on(&install.check("", 1)), ["pods/exec"]);

    install.deploy(&name, "env: [{name: MODE, value: quiet}]");
    let sidecar = json!({"name": "pruner", "image": name, "args": ["--prune"], "env": [{"name": "MODE"}]});
    install.patch_pod(json!({"containers": [sidecar]}));
    assert_eq!(switched_on(&install.check("", 1)), ["configmaps"]);
}

#[test]
fn the_manager_says_what_is_watched_even_when_a_sidecar_comes_first() {
    let install = Install::new("img-go-manager", "");
    install.deploy(&install.push("operator:1", &Image::of_program(operator(MANAGER), &[])), WATCHES_OWN);
    let sidecar = install.push("sidecar:1", &Image::of_program(operator(TINY), &[]));
    install.patch_pod(json!({"containers": [{"name": "first", "image": sidecar}]}));
    install.run("deploy/operator").exits(1).says("watching img-go-manager");
}

#[test]
fn a_go_program_with_the_name_of_the_helm_operator_is_read_as_go() {
    let install = Install::new("img-go-namesake", "");
    let files = layer().file("usr/bin/helm-operator", std::fs::read(operator(TINY)).unwrap());
    let image = Image::new(json!({"Entrypoint": ["helm-operator", "--prune"]}), [files]);
    install.deploy(&install.push("operator:1", &image), "");
    assert_eq!(switched_on(&install.check("", 1)), ["configmaps"]);
}

#[test]
fn a_go_program_without_a_client_is_a_harmless_sidecar_but_no_operator() {
    let install = Install::healthy("img-bystander");
    let name = install.push("registry:1", &Image::of_program(&*registry::PROGRAM, &[]));
    install.patch_pod(json!({"containers": [{"name": "a-sidecar", "image": name}]}));
    install.check("", 0).says("a Go program that makes no request of the API server");
    install.patch_pod(json!({"containers": [{"name": "main", "$patch": "delete"}]}));
    assert_eq!(install.check("", 3).says("makes no call").omissions(), ["unrecognised-input"]);
}

#[test]
fn a_launcher_leads_to_the_program_that_its_arguments_name() {
    let install = Install::new("img-launcher", "");
    let [launcher, manager] = [registry::PROGRAM.clone().into(), PathBuf::from(operator(TINY))]
        .map(|it| std::fs::read(it).unwrap());
    let files = layer().file("launcher", launcher).file("manager", manager);
    let image =
        Image::new(json!({"Entrypoint": ["/launcher", "--verbose", "--", "/manager", "--prune"]}), [files]);
    install.deploy(&install.push("operator:1", &image), "");
    assert_eq!(switched_on(&install.check("", 1)), ["configmaps"]);
}

#[test]
fn a_compiled_program_of_another_language_is_named_and_fetched_once() {
    let install = Install::new("img-rust", "");
    install.deploy(&install.push("operator:1", &Image::of_program("/bin/sh", &[])), "");
    install.check("", 3).says("/manager is not a Go program").says("Give a probe with -p");
    let blobs = install.blobs();
    assert_eq!(
        (install.check("", 3).omissions(), install.blobs()),
        (vec!["unrecognised-input".into()], blobs)
    );
}
