//! An install that is simulated from a ClusterServiceVersion ends as OLM's own would.

use crate::support::{Plugin, file, plugin, root};

fn csv() -> String {
    std::fs::read_to_string(root("examples/olm-bundle/widgets.clusterserviceversion.yaml")).unwrap()
}

fn group(name: &str, targets: &str) -> String {
    format!(
        "---\n{{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {{name: {name}}}, spec: {{targetNamespaces: [{targets}]}}}}\n"
    )
}

fn check(arguments: &str, manifests: &[&str]) -> Plugin {
    plugin(&format!("--manifests - -n ops -o json {arguments}")).stdin(manifests.concat())
}

/// The CSV, with an operator that takes its namespaces from this source.
fn watching(source: &str) -> String {
    csv().replace(r#""widgets:1.0.0""#, &format!("x, env: [{{name: WATCH_NAMESPACE, {source}}}]"))
}

#[test]
fn an_operator_group_that_olm_refuses_is_an_error() {
    let findings =
        |groups: &str, status| check("--need get:nodes", &[&csv(), groups]).exits(status).findings();
    assert!(findings(&group("a", "apps"), 0).is_empty());
    for refused in [group("a", "ops"), group("a", "one, two"), group("a", "apps") + &group("b", "apps")] {
        assert_eq!(findings(&refused, 1), ["refused-install"]);
    }
}

#[test]
fn namespaces_may_be_read_only_where_olm_lifts_the_permissions() {
    check("--need list:namespaces", &[&csv()]).exits(0);
    let held = csv().replace("[nodes], verbs: [get]", "[nodes, configmaps], verbs: [get, list, watch]");
    assert_eq!(check("--need list:namespaces", &[&held]).exits(1).checks("forbidden"), ["list namespaces @"]);
    assert!(!check("--need get:nodes", &[&held]).exits(0).stdout.contains("\"resource\":\"namespaces\""));
}

#[test]
fn a_subscriptions_variables_override_the_deployments() {
    let subscription =
        "---\n{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: s},
        spec: {name: widgets, config: {env: [{name: WATCH_NAMESPACE, value: other}]}}}\n";
    let (csv, group) = (watching("value: apps"), group("a", "apps"));
    check("--need list:configmaps", &[&csv, &group]).exits(0);
    let widened = check("--need list:configmaps", &[&csv, &group, subscription]).exits(1);
    assert_eq!(widened.checks("forbidden"), ["list configmaps @other"]);
}

#[test]
fn the_pod_gets_every_annotation_of_the_csv() {
    let csv =
        watching(r#"valueFrom: {fieldRef: {fieldPath: "metadata.annotations['olm.operatorNamespace']"}}"#);
    check("--need list:configmaps", &[&csv, &group("a", "apps")]).exits(0);
}

#[test]
fn the_operator_may_update_its_own_condition() {
    let probe = |name: &str| {
        let need = format!(
            "{{resource: operatorconditions.operators.coreos.com, verbs: [update], names: [{name}], scope: own}}"
        );
        let probe = file(&format!(
            "{{apiVersion: rbac-probe/v1, kind: Probe, name: p, reconcilers: [{{name: r, needs: [{need}]}}]}}"
        ));
        check(&format!("-p {}", probe.display()), &[&csv()])
    };
    probe("widgets.v1.0.0").exits(0);
    probe("other.v1.0.0").exits(1);
}
