//! Getting an image from a real registry. A relay adds redirects and faults.

mod contents;
mod faults;
mod reaching;
mod signing_in;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::registry::{IDENTITY_TOKEN, PASSWORD, encoded_login};
use crate::support::{Image, Output, Plugin, Registry, account, deployment, plugin};

const PUBLIC: &str = "public/operator:1";
const PRIVATE: &str = "private/operator:1";

/// The shared registry, once it has both images.
fn registry() -> &'static Registry {
    static PUSHED: LazyLock<[String; 2]> = LazyLock::new(|| {
        [PUBLIC, PRIVATE].map(|name| Registry::shared().push(name, &Image::helm("Service")))
    });
    LazyLock::force(&PUSHED);
    Registry::shared()
}

/// A run that needs no cluster. The account has no rights, so it exits 1 if the image is read.
fn check(host: &str, name: &str, home: &TempDir) -> Plugin {
    registry();
    let manifests = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator}}";
    plugin(&format!("--manifests - --sa operator --image {host}/{name} -vv -o wide"))
        .stdin(format!("---\n{manifests}"))
        .pulling(home)
}

#[track_caller]
fn assert_read(plugin: Plugin) {
    let output = plugin.exits(1);
    assert_keeps_secrets(output.says("runs the Helm operator"));
}

#[track_caller]
fn assert_not_read(plugin: Plugin, cause: &str) -> Output {
    let output = plugin.exits(3);
    assert_keeps_secrets(output.says(cause));
    output
}

#[track_caller]
fn assert_keeps_secrets(output: &Output) {
    // Every token that the token service gives starts with the last.
    for secret in [PASSWORD, IDENTITY_TOKEN, &encoded_login(), "signed-url", "eyJ0eXAi"] {
        assert!(!format!("{output:?}").contains(secret), "{secret} is in {output:?}");
    }
}

fn write(path: &Path, content: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap();
}

fn home_with(file: &str, content: Value) -> TempDir {
    let home = tempdir().unwrap();
    write(&home.path().join(file), &content.to_string());
    home
}

fn logged_in(host: &str) -> TempDir {
    home_with(".docker/config.json", json!({"auths": {host: {"auth": encoded_login()}}}))
}

fn nobody() -> TempDir {
    tempdir().unwrap()
}

/// A run over operators that have no rights, each with these fields in its container.
fn operators(command: &str, containers: &[String], home: &TempDir) -> Plugin {
    let operator = |(number, container): (usize, &String)| {
        let namespace = format!("n{number}");
        format!("---{}{}", account(&namespace, ""), deployment(&namespace, container))
    };
    let manifests: String = containers.iter().enumerate().map(operator).collect();
    plugin(&format!("{command} --manifests - --pull always")).stdin(manifests).pulling(home)
}
