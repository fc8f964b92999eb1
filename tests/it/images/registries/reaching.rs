//! Where a registry is, and whether it is trusted: TLS, proxies and mirrors.

use super::{PUBLIC, assert_not_read, assert_read, check, nobody, registry, write};
use crate::images::install::{Install, WATCHES_OWN, helm_rules};
use crate::support::registry::PROXIED_NAME;
use crate::support::{Answer, Image, Registry, Relay};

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
fn a_self_signed_certificate_is_trusted_for_its_own_name_even_without_system_roots() {
    let run = |host: &str, trusted: &str| {
        let home = nobody();
        write(&home.path().join(format!(".docker/certs.d/{host}/ca.crt")), trusted);
        (check(host, PUBLIC, &home).env("SSL_CERT_FILE", "/dev/null"), home)
    };
    let ((own, certificate), (misnamed, other)) =
        (Registry::self_signed("127.0.0.1"), Registry::self_signed("a.test"));
    assert_read(run(&own.host, &certificate).0);
    for (host, trusted) in [(&own.host, &*other), (&own.host, ""), (&misnamed.host, &other)] {
        assert_not_read(run(host, trusted).0, "is not trusted");
    }
    assert_read(run(&registry().host, "").0);
}

#[test]
fn a_name_under_localhost_is_on_loopback() {
    assert_read(check(&registry().host.replace("127.0.0.1", "k3d.localhost"), PUBLIC, &nobody()));
}

#[test]
fn a_mirror_takes_the_place_of_the_registry() {
    let original = registry().relay(|_| Answer::Pass);
    let mirror = format!("--registry-mirror={}={}/public", original.host, registry().host);
    assert_read(check(&original.host, "operator:1", &nobody()).arg(mirror));
    assert_eq!(original.count(|_| true), 0);
}

#[test]
fn a_mirror_is_told_the_registry_unless_it_is_for_one_repository() {
    let original = Relay::start("", |_| Answer::Status(404, String::new())).host;
    let query = format!("?ns={}", original.replace(':', "%3A"));
    for (path, told) in [("", 4), ("/operator", 0)] {
        let mirror = registry().relay(|_| Answer::Pass);
        let flag = format!("--registry-mirror={original}{path}={}/public{path}", mirror.host);
        assert_read(check(&original, "operator:1", &nobody()).arg(flag));
        assert_eq!(mirror.count(|request| request.path.ends_with(&query)), told);
    }
}

#[test]
fn a_remote_registry_is_spoken_to_in_plain_http_only_as_such_a_mirror() {
    let proxy =
        registry().relay(|it| if it.path.starts_with("http://") { Answer::Pass } else { Answer::Tunnel });
    let home = nobody();
    let run = || check(PROXIED_NAME, PUBLIC, &home).env("ALL_PROXY", format!("http://{}", proxy.host));
    let mirror = format!("{PROXIED_NAME}=http://{PROXIED_NAME}");
    assert_not_read(run(), "does not speak TLS").says(&mirror);
    assert_read(run().arg("--registry-mirror").arg(&mirror));
}

#[test]
fn a_short_name_is_fetched_from_where_the_node_found_it() {
    let (install, image) = (Install::new("img-short", &helm_rules()), Image::helm("Service"));
    let found = install.push("operator:1", &image).replace("operator:1", "operator");
    install.deploy("team/short:1", WATCHES_OWN);
    install.start_pod("current", "team/short:1", &format!("{found}@{}", image.digest()));
    let hub = Relay::start("", |_| Answer::Status(404, String::new()));
    install.check(&format!("--registry-mirror docker.io={}", hub.host), 0);
    assert_eq!(hub.count(|_| true), 0);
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
