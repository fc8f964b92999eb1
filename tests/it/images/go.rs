//! Compiled programs in images.

use serde_json::json;

use super::install::Install;
use crate::support::{Image, registry};

#[test]
fn a_go_program_without_a_client_is_a_harmless_sidecar_but_no_operator() {
    let install = Install::healthy("img-bystander");
    let name = install.push("registry:1", &Image::of_program(&*registry::PROGRAM, &[]));
    install.patch_pod(json!({"containers": [{"name": "a-sidecar", "image": name}]}));
    install.check("", 0).says("a Go program with no Kubernetes client");
    install.patch_pod(json!({"containers": [{"name": "main", "$patch": "delete"}]}));
    assert_eq!(install.check("", 3).says("makes no call").omissions(), ["unrecognised-input"]);
}

#[test]
fn a_compiled_program_of_another_language_is_named_and_fetched_once() {
    let install = Install::new("img-rust", "");
    install.deploy(&install.push("operator:1", &Image::of_program("/bin/sh", &[])), "");
    install.check("", 3).says("/manager is not a Go program").says("audit log");
    let blobs = install.blobs();
    assert_eq!(
        (install.check("", 3).omissions(), install.blobs()),
        (vec!["unrecognised-input".into()], blobs)
    );
}
