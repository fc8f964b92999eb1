//! The operator of `tests/operators/java`, from its image and from its jars.

use std::path::PathBuf;

use serde_json::json;

use super::install::{Install, plane, resources};
use crate::support::image::{Layer, layer};
use crate::support::{Image, account, deployment, file, java_operator, plugin};

const SCRIPT: &str = r#"#!/bin/bash
cd /opt/widgets || exit
if [ "$1" = help ]; then
  printf "Usage: $(basename "$0") operator\n"
elif [ "$1" = operator ]; then
  exec java $JVM_ARGS -cp "widgets.jar:lib/*" example.widgets.Main
fi
exec "$@"
"#;
const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.test},
  spec: {group: example.test, scope: Namespaced, names: {plural: widgets, kind: Widget},
    versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object}}}]}}";
const NEEDED: [&str; 6] =
    ["configmaps", "nodes", "secrets", "services", "widgets.example.test", "widgets.example.test/status"];

fn libraries(folder: &str) -> Layer {
    let jars = java_operator().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_needed = |name: &str| name.starts_with("kubernetes-") || name.starts_with("operator-framework");
    jars.fold(layer(), |layer, jar: PathBuf| match jar.file_name().unwrap().to_str().unwrap() {
        name if is_needed(name) => layer.file(&format!("{folder}/{name}"), std::fs::read(&jar).unwrap()),
        _ => layer,
    })
}

#[test]
fn a_java_operator_behind_a_script_fails_is_fixed_and_passes() {
    let own = std::fs::read(java_operator().join("widgets.jar")).unwrap();
    let layers =
        [libraries("opt/widgets/lib"), layer().file("opt/widgets/widgets.jar", own).file("start.sh", SCRIPT)];
    let install = Install::new("img-java", "");
    plane().apply(&format!("---\n{CRD}"));
    plane().kubectl("wait --for condition=established crd/widgets.example.test").exits(0);
    let image =
        install.push("operator:1", &Image::new(json!({"Entrypoint": ["/start.sh", "operator"]}), layers));
    let deploy = |election: &str| {
        install.deploy(&image, &format!("env: [{{name: SCOPE, value: img-java}}, {{name: LEADER_ELECTION_ENABLED, value: '{election}'}}]"));
    };
    deploy("false");
    let failed = install.check("", 1);
    assert_eq!(resources(failed.gaps()), NEEDED);
    failed.says("example/widgets/WidgetReconciler.java").says("example.widgets.Main.main");

    plane().apply(&install.run("fix deploy/operator").exits(0).stdout);
    install.check("", 0).says("runs a Java program").says("SCOPE");
    deploy("true");
    assert_eq!(resources(install.check("", 1).gaps()), ["leases.coordination.k8s.io"]);
}

#[test]
fn jars_are_an_input_and_a_damaged_one_is_named() {
    let manifests = format!("{}{}\n---\n{CRD}", account("ops", ""), deployment("ops", "image: x"));
    let check = |from: PathBuf| plugin("operator -n ops -f - -o json --from").arg(from).stdin(&manifests);
    // A folder names no main class, so both of this one are read.
    let both = check(java_operator()).exits(1);
    both.says("WidgetReconciler.java").says("Constructs.java");
    assert!(resources(both.gaps()).contains(&"widgets.example.test".to_owned()));
    check(java_operator().join("widgets.jar")).exits(2).says("no fabric8");
    let cut = file("");
    std::fs::write(&cut, &std::fs::read(java_operator().join("widgets.jar")).unwrap()[..900]).unwrap();
    check(cut).exits(2).says("is damaged: it is no whole zip file");
}
