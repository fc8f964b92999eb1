//! Credentials, tokens, and where they may go.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use serde_json::json;

use super::{
    PRIVATE, PUBLIC, assert_not_read, assert_read, check, home_with, logged_in, nobody, registry, write,
};
use crate::support::registry::{IDENTITY_TOKEN, PASSWORD, USER, encoded_login};
use crate::support::{Answer, Plugin, Registry, Relay, Request};

fn token() -> Answer {
    Answer::Status(200, r#"{"token": "t"}"#.into())
}

/// A registry that takes only [`token`], and names this service.
fn guarded_by(service: &Relay) -> Relay {
    let realm = service.host.clone();
    registry().relay(move |it| {
        if it.authorization == "Bearer t" { Answer::Pass } else { Answer::Challenge(realm.clone()) }
    })
}

fn has_login(request: &Request) -> bool {
    request.authorization.starts_with("Basic") || !request.form.is_empty()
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
fn a_host_that_is_redirected_to_is_signed_in_to_without_any_login() {
    let tokens = Relay::start("", |_| token());
    let behind = guarded_by(&tokens);
    let (private, target) = (Registry::with_password(), behind.host.clone());
    let front =
        private.relay(move |it| if has_login(it) { Answer::Redirect(target.clone()) } else { Answer::Pass });
    let login = json!({"username": USER, "password": PASSWORD});
    let home = home_with(".docker/config.json", json!({"auths": {&front.host: login, &behind.host: login}}));
    assert_read(check(&front.host, PUBLIC, &home));
    assert_eq!((tokens.count(|_| true), tokens.count(has_login), behind.count(has_login)), (1, 0, 0));
    assert_eq!(front.count(|request| request.authorization == "Bearer t"), 0);
}

#[test]
fn a_login_does_not_follow_a_token_service_to_another_host() {
    for login in [json!({"username": USER, "password": PASSWORD}), json!({"identitytoken": IDENTITY_TOKEN})] {
        let other = Relay::start("", |it| match it.path.as_str() {
            "/second" => token(),
            _ => Answer::Header(307, "location: /second".into()),
        });
        let location = format!("location: http://{}/first", other.host);
        let tokens = Relay::start("", move |_| Answer::Header(307, location.clone()));
        let host = guarded_by(&tokens).host;
        assert_read(check(
            &host,
            PUBLIC,
            &home_with(".docker/config.json", json!({"auths": {&host: login}})),
        ));
        assert_eq!((tokens.count(has_login), other.count(|_| true), other.count(has_login)), (1, 2, 0));
    }
}

#[test]
fn the_challenge_at_hand_gives_the_scope() {
    let tokens = Relay::start("", |_| token());
    let challenge = format!(
        r#"www-authenticate: Bearer realm="http://{}/t?a=b",service="s",scope="one two""#,
        tokens.host
    );
    let relay = registry().relay(move |it| match it.authorization.is_empty() {
        true => Answer::Header(401, challenge.clone()),
        false => Answer::Pass,
    });
    assert_read(check(&relay.host, PUBLIC, &nobody()));
    assert_eq!(tokens.count(|request| request.path == "/t?a=b&service=s&scope=one&scope=two"), 1);
    assert_eq!(relay.count(|request| request.path == "/v2/"), 0);
}

#[test]
fn a_token_services_fault_is_not_taken_for_a_refusal() {
    let faults = [
        (Answer::Endless, "token service is larger than the limit of 1 MiB"),
        (Answer::Status(200, "{}".into()), "gives no token"),
        (Answer::Header(503, "retry-after: 3600".into()), "HTTP status 503"),
        (Answer::Header(307, "location: /again".into()), "redirects without end"),
    ];
    for (fault, cause) in faults {
        let tokens = Relay::start("", move |_| fault.clone());
        assert_not_read(check(&guarded_by(&tokens).host, PUBLIC, &nobody()), cause);
    }
}

#[test]
fn a_remote_host_cannot_send_a_request_to_loopback() {
    let local = Relay::start("", |_| token());
    let redirect = |scheme: &str| Answer::Header(302, format!("location: {scheme}://{}/", local.host));
    let remote_service = Answer::Challenge("auth.test".into());
    let by_name = Answer::Challenge(local.host.replace("127.0.0.1", "a.localhost"));
    let cases = [
        (redirect("http"), token()),
        (Answer::Challenge(local.host.clone()), token()),
        (by_name, token()),
        (remote_service.clone(), redirect("http")),
        (remote_service, redirect("https")),
    ];
    for (of_registry, of_service) in cases {
        // As a proxy, it plays every remote host.
        let proxy = Relay::start("", move |it| match it.path.starts_with("http://auth.test/") {
            true => of_service.clone(),
            false => of_registry.clone(),
        });
        let run = check("mirror.test", PUBLIC, &nobody()).arg("--registry-mirror=http://mirror.test");
        assert_not_read(run.env("ALL_PROXY", format!("http://{}", proxy.host)), "it refers to this machine");
    }
    assert_eq!(local.count(|_| true), 0);
}
