//! Which image of an index is read, and what is told of it.

use serde_json::json;

use super::{assert_not_read, check, nobody, operators, registry};
use crate::support::image::layer;
use crate::support::{Image, account, deployment, plugin};

#[test]
fn amd64_is_taken_from_an_index() {
    let (arm, amd) = (Image::helm("Pod"), Image::helm("Service"));
    registry().push("index/operator:1", &Image::index(&[("linux/arm64", &arm), ("linux/amd64", &amd)]));
    let output = check(&registry().host, "index/operator:1", &nobody()).exits(1);
    assert!(output.stdout.contains("services") && !output.stdout.contains("pods"), "{output:?}");
}

#[test]
fn the_platform_follows_the_pods_nodes_in_a_registry_and_in_a_layout() {
    let index =
        Image::index(&[("linux/amd64", &Image::helm("Service")), ("linux/arm64", &Image::helm("Pod"))]);
    let (name, home) = (registry().push("selected/operator:1", &index), nobody());
    index.write_layout(&home.path().join("layout"));
    for source in ["--pull always".to_owned(), format!("--from {}/layout", home.path().display())] {
        let run = |architecture: &str| {
            let selector = format!("nodeSelector: {{kubernetes.io/arch: {architecture}}}, containers:");
            let workload = deployment("ops", &format!("image: '{name}'")).replace("containers:", &selector);
            let run = plugin(&format!("deploy/operator -n ops --manifests - -o json {source}"));
            run.stdin(format!("---{}{workload}", account("ops", ""))).pulling(&home)
        };
        let lists_pods =
            |architecture| run(architecture).exits(1).gaps().iter().any(|gap| gap.contains(" pods "));
        assert_eq!((lists_pods("amd64"), lists_pods("arm64")), (false, true));
        run("s390x").exits(3).says("no image for Linux on s390x");
    }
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
fn no_value_of_a_variable_is_in_a_report_or_in_the_cache() {
    let (helm, home) = (registry().push("values/helm:1", &Image::helm("Service")), nobody());
    let watches =
        layer().file("watches.yaml", "- {group: images.test, version: v1, kind: Widget, role: $PASSWORD}");
    let ansible = registry().push("values/ansible:1", &Image::new(json!({}), [watches]));
    // Without rights, an operator that is read exits 1.
    let cases = [
        (&helm, "cat >/login <<END\nhttps://bot:$PASSWORD@a.test/b\nEND\nexec helm-operator run", 1, 0),
        (&helm, "exec helm-operator run --password=$PASSWORD", 1, 0),
        (&helm, "/hooks/$PASSWORD; exec helm-operator run", 1, 1),
        (&helm, "exec $PASSWORD", 3, 1),
        (&helm, "cd /$PASSWORD; exec helm-operator run --watches-file /opt/helm/watches.yaml", 1, 1),
        (&ansible, "exec ansible-operator run", 1, 1),
    ];
    for (image, script, code, omissions) in cases {
        let env = json!([{"name": "PASSWORD", "value": "it's-hunter2"}]);
        let container = format!("image: '{image}', command: {}, env: {env}", json!(["sh", "-c", script]));
        let output = operators("deploy/operator -n n0 -o json -vv", &[container], &home).exits(code);
        assert_eq!(output.omissions().len(), omissions, "{script}");
        assert!(!format!("{output:?}").contains("hunter2"), "{script}: {output:?}");
    }
    for entry in std::fs::read_dir(home.path().join(".cache/rbac-probe/images")).unwrap() {
        assert!(!std::fs::read_to_string(entry.unwrap().path()).unwrap().contains("hunter2"));
    }
}
