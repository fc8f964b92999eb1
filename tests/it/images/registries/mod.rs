//! Getting an image from a real registry: signing in, TLS and mirrors. A relay adds redirects and faults.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::image::layer;
use crate::support::registry::{IDENTITY_TOKEN, PASSWORD, PROXIED_NAME, USER, encoded_login};
use crate::support::{Answer, Image, Output, Plugin, Registry, Relay, deployment, plugin};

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
    plugin(&format!("--manifests - --sa operator --image {host}/{name} -vv"))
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

#[test]
fn a_password_comes_from_dockers_or_podmans_file() {
    let registry = Registry::with_password();
    let host = &registry.host;
    assert_not_read(check(host, PUBLIC, &nobody()), "without credentials")
        .says(&format!("docker login {host}"));
    assert_read(check(host, PUBLIC, &logged_in(host)));
    let podman = json!({"auths": {format!("{host}/public"): {"auth": encoded_login()}}});
    let home = home_with(".config/containers/auth.json", podman);
    assert_read(check(host, PUBLIC, &home));
    assert_not_read(check(host, PRIVATE, &home), "without credentials");
}

#[test]
fn a_credential_helper_is_asked_and_its_failure_is_named() {
    let registry = Registry::with_password();
    let with_helper = |script: &str, expected: &dyn Fn(Plugin)| {
        let home = home_with(".docker/config.json", json!({"credHelpers": {&registry.host: "test"}}));
        write(&home.path().join("bin/docker-credential-test"), &format!("#!/bin/sh\nread -r _\n{script}"));
        expected(check(&registry.host, PUBLIC, &home).env("PATH", home.path().join("bin")));
    };
    with_helper(&format!("echo '{}'", json!({"Username": USER, "Secret": PASSWORD})), &assert_read);
    with_helper(&format!("echo {PASSWORD}; exit 1"), &|run| {
        _ = assert_not_read(run, "docker-credential-test failed")
    });
}

#[test]
fn a_token_is_anonymous_for_a_public_image_even_after_a_stale_login() {
    let registry = Registry::with_tokens();
    let host = &registry.host;
    let stale =
        || home_with(".docker/config.json", json!({"auths": {host: {"username": USER, "password": "old"}}}));
    assert_read(check(host, PUBLIC, &nobody()));
    assert_read(check(host, PUBLIC, &stale()));
    assert_read(check(host, PRIVATE, &logged_in(host)));
    assert_not_read(check(host, PRIVATE, &nobody()), "private or does not exist");
    assert_not_read(check(host, PRIVATE, &stale()), ".docker/config.json");
}

#[test]
fn an_identity_token_is_exchanged_at_the_token_service() {
    let registry = Registry::with_tokens();
    let host = &registry.host;
    let with_token =
        |token: &str| home_with(".docker/config.json", json!({"auths": {host: {"identitytoken": token}}}));
    assert_read(check(host, PRIVATE, &with_token(IDENTITY_TOKEN)));
    assert_not_read(check(host, PRIVATE, &with_token("old")), "private or does not exist");
}

#[test]
fn credentials_are_sent_only_to_their_own_registry() {
    let registry = Registry::with_password();
    let other = registry.relay(|_| Answer::Pass);
    assert_not_read(check(&other.host, PUBLIC, &logged_in(&registry.host)), "without credentials");
    assert_eq!(other.count(|request| !request.authorization.is_empty()), 0);
}

#[test]
fn credentials_do_not_follow_a_redirect() {
    // The storage redirects once more, to itself.
    let (own_host, is_first) = (Arc::new(OnceLock::<String>::new()), AtomicBool::new(true));
    let host = own_host.clone();
    let storage = registry().relay(move |_| match is_first.swap(false, Relaxed) {
        true => Answer::Redirect(host.get().unwrap().clone()),
        false => Answer::Pass,
    });
    own_host.set(storage.host.clone()).unwrap();
    let (private, target) = (Registry::with_password(), storage.host.clone());
    let front = private
        .relay(move |it| if it.is_for_blob() { Answer::Redirect(target.clone()) } else { Answer::Pass });
    assert_read(check(&front.host, PUBLIC, &logged_in(&front.host)));
    assert_eq!((storage.count(|_| true), storage.count(|request| !request.authorization.is_empty())), (4, 0));
}

#[test]
fn a_host_that_is_redirected_to_cannot_ask_for_the_credentials() {
    let tokens = Relay::start("", |_| Answer::Status(200, r#"{"token": "t"}"#.into()));
    let realm = tokens.host.clone();
    let elsewhere = Relay::start("", move |_| Answer::Challenge(realm.clone()));
    let front = Relay::start("", move |_| Answer::Redirect(elsewhere.host.clone()));
    assert_not_read(check(&front.host, PUBLIC, &logged_in(&front.host)), "HTTP status 401");
    assert_eq!(tokens.count(|_| true), 0);
}

#[test]
fn a_private_authority_is_trusted_as_in_docker() {
    let (registry, authority) = Registry::with_tls();
    let (host, home) = (&registry.host, nobody());
    let file = format!(".docker/certs.d/{host}/ca.crt");
    assert_not_read(check(host, PUBLIC, &home), "is not trusted").says(&file);
    write(&home.path().join(&file), &authority);
    assert_read(check(host, PUBLIC, &home));
    assert_read(check(host, PUBLIC, &nobody()).env("SSL_CERT_FILE", home.path().join(file)));
}

#[test]
fn a_mirror_takes_the_place_of_the_registry() {
    let original = registry().relay(|_| Answer::Pass);
    let mirror = format!("--registry-mirror={}={}/public", original.host, registry().host);
    assert_read(check(&original.host, "operator:1", &nobody()).arg(mirror));
    assert_eq!(original.count(|_| true), 0);
}

#[test]
fn any_other_registry_is_reached_through_the_proxy() {
    let (registry, authority) = Registry::with_tls();
    let (proxy, home) = (registry.relay(|_| Answer::Tunnel), nobody());
    let host = registry.host.replace("127.0.0.1", PROXIED_NAME);
    write(&home.path().join(format!(".docker/certs.d/{host}/ca.crt")), &authority);
    assert_read(check(&host, PUBLIC, &home).env("HTTPS_PROXY", format!("http://{}", proxy.host)));
    assert_ne!(proxy.count(|request| request.path == host), 0);
}

#[test]
fn loopback_is_not_reached_through_a_proxy() {
    let (registry, proxy) =
        (Registry::with_tokens(), Relay::start("", |_| Answer::Status(502, String::new())));
    assert_read(check(&registry.host, PUBLIC, &nobody()).env("HTTP_PROXY", format!("http://{}", proxy.host)));
    assert_eq!(proxy.count(|_| true), 0);
}

#[test]
fn amd64_is_taken_from_an_index() {
    let (arm, amd) = (Image::helm("Pod"), Image::helm("Service"));
    registry().push("index/operator:1", &Image::index(&[("linux/arm64", &arm), ("linux/amd64", &amd)]));
    let output = check(&registry().host, "index/operator:1", &nobody()).exits(1);
    assert!(output.stdout.contains("services") && !output.stdout.contains("pods"), "{output:?}");
}

#[test]
fn a_file_that_a_later_layer_removed_is_gone() {
    let config = json!({"Entrypoint": ["/manager"]});
    registry().push(
        "whiteout/operator:1",
        &Image::new(config, [layer().file("manager", ""), layer().file(".wh.manager", "")]),
    );
    assert_not_read(check(&registry().host, "whiteout/operator:1", &nobody()), "/manager is not in it");
}

#[test]
fn each_fault_is_named_and_nothing_of_it_is_cached() {
    let layer = Image::helm("Service").blobs.pop().map(|blob| crate::support::image::digest(&blob)).unwrap();
    let faults = [
        ("/manifests/", Answer::Status(404, String::new()), "does not have it"),
        ("/manifests/", Answer::Status(429, String::new()), "limiting the rate"),
        ("/manifests/", Answer::Status(200, "<html>".into()), "its manifest is not"),
        ("/manifests/", Answer::Endless, "limit of 4 MiB"),
        ("/manifests/", Answer::Alter, "does not match its digest"),
        (layer.as_str(), Answer::Alter, "does not match its digest"),
        (layer.as_str(), Answer::Endless, "does not match its digest"),
        (layer.as_str(), Answer::Truncate, "cannot be reached"),
    ];
    let home = nobody();
    for (part, fault, cause) in faults {
        let part = part.to_owned();
        let relay = registry()
            .relay(move |request| if request.path.contains(&part) { fault.clone() } else { Answer::Pass });
        assert_not_read(check(&relay.host, PUBLIC, &home), cause);
    }
    assert_read(check(&registry().host, PUBLIC, &home));
}

#[test]
fn a_passing_fault_gets_one_more_try() {
    let is_first = AtomicBool::new(true);
    let relay = registry().relay(move |_| {
        if is_first.swap(false, Relaxed) { Answer::Status(503, String::new()) } else { Answer::Pass }
    });
    assert_read(check(&relay.host, PUBLIC, &nobody()));
}

#[test]
fn a_huge_layer_is_refused_before_it_is_fetched() {
    let mut manifest: Value = serde_json::from_slice(&Image::helm("Service").manifests[0].1).unwrap();
    manifest["layers"][1]["size"] = (3u64 << 30).into();
    let relay = registry().relay(move |it| {
        if it.is_for_blob() { Answer::Pass } else { Answer::Status(200, manifest.to_string()) }
    });
    assert_not_read(check(&relay.host, PUBLIC, &nobody()), "limit of 2 GiB").says("limit-reached");
    assert_eq!(relay.count(|request| request.is_for_blob()), 1, "only the config");
}

#[test]
fn a_silent_registry_costs_its_time_once_and_is_told_once() {
    let relay = Relay::start("", |_| Answer::Silence);
    let workload = |number: usize| {
        let namespace = format!("n{number}");
        let account = format!(
            "---\n{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: operator, namespace: {namespace}}}}}\n"
        );
        account + &deployment(&namespace, &format!("image: '{}/operator-{number}'", relay.host))
    };
    let scan = plugin("scan -A --manifests - --pull always").stdin((0..9).map(workload).collect::<String>());
    let output = assert_not_read(scan.pulling(nobody()), "no answer in 5 s");
    assert_eq!(
        (output.stdout.matches("cannot be reached").count(), output.stderr.matches("Contacting").count()),
        (1, 1)
    );
    assert_eq!(relay.count(|_| true), 3, "as many as are fetched at once");
}
