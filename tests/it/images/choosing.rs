//! When a workload's image is read, and which one.

use serde_json::json;

use super::install::{Install, WATCHES_OWN, helm_rules, plane, resources};
use crate::support::registry::{PASSWORD, encoded_login};
use crate::support::{Image, Output, Registry, account, deployment, plugin, rule};

#[test]
fn an_unknown_operator_fails_is_fixed_and_passes_with_nothing_written() {
    let install = Install::new("img-story", &rule("", "secrets", "*"));
    install.deploy(&install.push("operator:1", &Image::helm("Service")), WATCHES_OWN);
    let failed = install.check("", 1);
    assert_eq!(resources(failed.gaps()), ["services", "widgets.images.test", "widgets.images.test/status"]);
    assert!(failed.stderr.starts_with(&format!("Contacting {} ", install.relay.host)), "{}", failed.stderr);
    failed.says("/opt/helm/charts/widget/templates/object.yaml");

    plane().apply(&install.run("fix deploy/operator").exits(0).stdout);
    install.check("", 0).says("runs the Helm operator");
    install.run("excess deploy/operator -o json").exits(0).says(r#""needsComplete": true"#);
    install.run("learn deploy/operator").exits(0).says("widgets.images.test");
}

#[test]
fn no_registry_is_contacted_when_pulling_is_off() {
    let install = Install::healthy("img-quiet");
    install.check("--pull never", 3).says("--pull");
    install.run("deploy/operator").env("RBAC_PROBE_PULL", "never").exits(3);
    install.check("--need get:secrets --pull never", 0);
    let manifests = plane().kubectl("get deploy,sa,role,rolebinding -n img-quiet -o yaml").exits(0).stdout;
    let offline = |arguments: &str| {
        plugin(&format!("--manifests - {arguments}")).stdin(&manifests).pulling(&install.home)
    };
    offline("").exits(3);
    assert_eq!(install.requests(), 0);

    offline("--pull always -o wide").exits(0).says("widgets.images.test");
    let both =
        install.run("deploy/operator -o json --need get:pods").env("RBAC_PROBE_PULL", "always").exits(1);
    assert!(resources(both.checks("allowed")).contains(&"services".into()));
}

#[test]
fn a_probe_spares_the_pull_only_for_a_release_that_it_covers() {
    let install = Install::new("img-probed", "");
    let image = |tag: &str| format!("{}/1password/onepassword-operator:{tag}", install.relay.host);
    install.deploy(&image("1.8.1"), "");
    assert_eq!((install.check("", 1).omissions().len(), install.requests()), (0, 0));
    install.deploy(&image("99.0.0"), "");
    assert_eq!(install.check("", 3).omissions(), ["uncovered-release", "unavailable"]);

    Registry::shared().push("1password/onepassword-operator:99.0.0", &Image::helm("Service"));
    let read = install.check("", 1);
    assert!(resources(read.gaps()).contains(&"widgets.images.test".into()));
    assert_eq!([read.omissions(), read.findings()].concat(), [""; 0]);
}

#[test]
fn under_manifests_always_checks_the_operators_that_have_no_probe_too() {
    let install = Install::new("img-chart", "");
    let probed = format!("image: '{}/1password/onepassword-operator:1.8.1'", install.relay.host);
    let unknown = format!("image: '{}'", install.push("operator:1", &Image::helm("Service")));
    let manifests = [("a", probed), ("b", unknown)]
        .map(|(namespace, image)| format!("---{}{}", account(namespace, ""), deployment(namespace, &image)));
    let check = |arguments: &str| {
        let run = plugin(&format!("--manifests - -o json {arguments}")).stdin(manifests.concat());
        resources(run.pulling(&install.home).exits(1).gaps())
    };
    assert!(!check("").contains(&"widgets.images.test".into()));
    assert!(check("--pull always").contains(&"widgets.images.test".into()));
}

#[test]
fn the_digest_that_runs_outranks_a_tag_that_has_moved() {
    let install = Install::new("img-digest", &helm_rules());
    let running = Image::helm("Service");
    let name = install.push("operator:1", &running);
    install.push("operator:1", &Image::helm("ConfigMap"));
    install.deploy(&name, WATCHES_OWN);
    install.start_pod("of-an-older-release", "example.test/operator:0", &format!("old@{}", running.digest()));
    assert_eq!(resources(install.check("", 1).gaps()), ["configmaps"]);

    install.start_pod("current", &name, &format!("node.test/any-name@{}", running.digest()));
    install.check("", 0);
    let before = install.requests();
    assert_eq!(install.check("", 0).stderr, "");
    assert_eq!(install.requests(), before);
}

#[test]
fn an_image_that_only_the_node_has_cannot_pass_by_its_namesake() {
    let install = Install::healthy("img-loaded");
    let name = format!("{}/img-loaded/operator:1", install.relay.host);
    install.start_pod("loaded", &name, &Image::helm("Pod").digest());
    assert_eq!(install.check("", 3).says("The Pods run sha256:").omissions(), ["unavailable"]);
    install.check(&format!("--image {name}"), 0);
}

#[test]
fn the_next_release_is_checked_before_the_upgrade() {
    let install = Install::healthy("img-next");
    let next = install.push("operator:2", &Image::helm("ConfigMap"));
    assert_eq!(resources(install.check(&format!("--image {next}"), 1).gaps()), ["configmaps"]);
    let release =
        plane().file(&account("img-next", &format!("{},{}", helm_rules(), rule("", "configmaps", "*"))));
    install.check(&format!("--image {next} --with {}", release.display()), 0);
    install.run(&format!("deploy/operator --image {next} --pull never")).exits(2).says("has to be fetched");
}

#[test]
fn a_second_run_fetches_no_blob_and_a_bad_cache_does_no_harm() {
    let install = Install::healthy("img-cache");
    let parallel = [(); 3].map(|()| install.run("deploy/operator").spawn());
    assert_eq!(parallel.map(|child| Output::of(child).code), [0; 3]);
    let (first, blobs) = (install.check("", 0), install.blobs());
    assert_eq!((install.check("", 0).stdout, install.blobs()), (first.stdout.clone(), blobs));

    for entry in std::fs::read_dir(install.home.path().join(".cache/rbac-probe/images")).unwrap() {
        let path = entry.unwrap().path();
        std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("Service", "Pod")).unwrap();
    }
    assert_eq!(install.check("", 0).stdout, first.stdout);
    // Not even root can make a folder there.
    let homeless = install.run("deploy/operator -o json").env("HOME", "/dev/null").env("TMPDIR", "/dev/null");
    assert_eq!(homeless.exits(0).stdout, first.stdout);
}

#[test]
fn an_unreachable_registry_leaves_the_rest_of_the_report() {
    let install = Install::new("img-away", &rule("", "pods", "list,watch"));
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    install.deploy(&format!("{closed}/operator:1"), "");
    let (without, with) = (install.check("--pull never", 3), install.check("", 3));
    assert_eq!(with.says("cannot be reached").says("--registry-mirror").omissions(), ["unavailable"]);
    assert_eq!(with.json()["checks"], without.json()["checks"]);
    plugin(&format!("learn --image {closed}/operator:1"))
        .pulling(&install.home)
        .exits(3)
        .says("cannot be reached");
}

#[test]
fn pull_secrets_are_read_only_under_their_flag() {
    let (install, registry) = (Install::new("img-secret", &helm_rules()), Registry::with_password());
    install.push("operator:1", &Image::helm("Service"));
    install.deploy(&format!("{}/img-secret/operator:1", registry.host), WATCHES_OWN);
    let patch = r#"patch sa/operator -n img-secret -p '{"imagePullSecrets": [{"name": "login"}]}'"#;
    plane().kubectl(patch).exits(0);
    install.check("--pull-secrets", 3).says("Secret login does not exist");

    let auths = json!({"auths": {&registry.host: {"auth": encoded_login()}}});
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/dockerconfigjson",
        "metadata": {"name": "login", "namespace": "img-secret"}, "stringData": {".dockerconfigjson": auths.to_string()},
    });
    plane().apply(&secret.to_string());
    install.check("", 3).says("--pull-secrets");
    let output = format!("{:?}", install.check("--pull-secrets -vv", 0));
    assert!(!output.contains(PASSWORD) && !output.contains(&encoded_login()));
}
