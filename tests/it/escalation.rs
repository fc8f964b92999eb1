//! Operators that write RBAC, OLM installs, and least privilege.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::support::{Plane, account, deployment, grant, plugin, root, rule};

const RBAC: &str = "rbac.authorization.k8s.io";

fn probe(needs: &str) -> String {
    format!(
        "{{apiVersion: rbac-probe/v1, kind: Probe, name: test, reconcilers: [{{name: test, scope: own, needs: [{needs}]}}]}}"
    )
}

fn read(path: &str) -> String {
    std::fs::read_to_string(root(path)).unwrap()
}

#[test]
fn a_dry_run_confirms_the_verdict_and_no_command_stores_anything() {
    let plane = Plane::start(&[], &["--enable-admission-plugins", "OwnerReferencesPermissionEnforcement"]);
    let rules = [rule(RBAC, "roles,rolebindings", "create,patch"), rule("", "pods,configmaps", "get,create")]
        .join(",");
    plane.apply(&[account("writer", &rules), deployment("writer", "image: x")].concat());
    let run = |command: &str, needs: &str| {
        plane.plugin(&format!("{command} deploy/operator -n writer -p - --dry-run-roles")).stdin(probe(needs))
    };
    let role = |resource| {
        format!("{{role: {{name: r, rules: [{}], bound: true}}, verbs: [apply]}}", rule("", resource, "get"))
    };
    run("check -o json", &role("pods")).exits(0).says("\"evidence\":\"dry-run\"");
    assert_eq!(run("check -o json", &role("secrets")).exits(1).gaps(), ["get secrets @writer escalation"]);
    assert_eq!(
        run("check -o json", "{owner: deployments.apps}").exits(1).gaps(),
        ["update deployments.apps/finalizers @writer no-rule"]
    );
    run("fix", &role("secrets")).exits(0).says("resources: [secrets]").says("The broader choice is escalate");
    for command in ["generate", "excess", "learn"] {
        run(command, &role("pods")).exits(0);
    }
    plane.plugin("scan -A").exits(3);

    let is_write = |event: &&serde_json::Value| !["get", "list"].contains(&event["verb"].as_str().unwrap());
    let events = plane.audit_log();
    let writes = events
        .iter()
        .filter(|event| event["userAgent"].as_str().is_some_and(|agent| agent.starts_with("rbac-probe/")))
        .filter(is_write);
    let (dry_runs, reviews): (Vec<_>, Vec<_>) =
        writes.map(|event| event["requestURI"].as_str().unwrap()).partition(|uri| uri.contains("dryRun=All"));
    assert!(
        dry_runs.len() >= 3 && reviews.iter().all(|uri| uri.ends_with("reviews")),
        "{dry_runs:?} {reviews:?}"
    );
    assert!(!plane.kubectl("get roles,configmaps -n writer -o name").exits(0).stdout.contains("/r"));
}

/// A control plane with OLM's CRDs, an OLM account that may do this, and the example's CSV.
fn olm(rules: &str, group: &str) -> String {
    let olm = account("olm", "").replace("name: operator", "name: olm-operator-serviceaccount");
    let group = format!(
        "---\n{{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {{name: g, namespace: widgets}}, spec: {{{group}}}}}\n"
    );
    [olm, grant("", "olm", "olm:olm-operator-serviceaccount", rules), group].concat()
}

const CSV: &str = "examples/olm-bundle/widgets.clusterserviceversion.yaml";

fn gaps_by_account(output: &crate::support::Output) -> BTreeSet<String> {
    let report = output.json();
    let gaps = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["level"] == "required" && check["result"] == "forbidden");
    let text = |value: &serde_json::Value| {
        value.as_str().unwrap().trim_start_matches("system:serviceaccount:").to_owned()
    };
    gaps.map(|gap| {
        ["subject", "verb", "resource", "namespace"].map(|key| text(&gap[key])).join(" ").trim_end().into()
    })
    .collect()
}

#[test]
fn the_installers_gap_is_never_the_operators() {
    let all_but_webhooks = rule(&format!(",apps,{RBAC},apiextensions.k8s.io"), "*", "*")
        + ","
        + &rule("admissionregistration.k8s.io", "*", "create,update");
    let run = |command: &str| {
        plugin(&format!("{command} -n widgets --manifests {CSV} --manifests -"))
            .stdin(olm(&all_but_webhooks, ""))
    };
    let expected = ["mutating", "validating"]
        .map(|kind| format!("olm:olm-operator-serviceaccount list {kind}webhookconfigurations"));
    assert_eq!(gaps_by_account(&run("check -o json").exits(1)), expected.into());
    run("fix").exits(0).says("name: olm-operator-serviceaccount");
    assert_eq!(run("fix -o csv").exits(1).says("a gap of the installer").stdout, "");
    assert!(
        gaps_by_account(&run("check -o json --phase uninstall").exits(1))
            .iter()
            .any(|gap| gap.contains("deletecollection"))
    );
}

#[test]
fn a_csv_alone_proves_nothing() {
    plugin(&format!("--manifests {CSV}")).exits(3).says("--installer");
}

#[test]
fn a_live_csv_is_placed_by_its_operator_group() {
    let plane = Plane::shared();
    let story = read("examples/olm-least-privilege-installer/cluster.yaml");
    plane.apply(
        &story
            .split("---\n")
            .filter(|document| document.contains("kind: CustomResourceDefinition"))
            .join("---\n"),
    );
    let widgets = account("widgets", &rule("", "configmaps", "get,list,watch"));
    let scoped = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: scoped, namespace: widgets}}\n";
    let csv = read(CSV).replace("namespace: placeholder", "namespace: widgets");
    let olm = olm(&rule("*", "*", "*"), "targetNamespaces: [default], serviceAccountName: scoped");
    plane.apply(&[widgets, scoped.into(), olm, csv].join("---\n"));
    let gaps = gaps_by_account(&plane.plugin("csv/widgets.v1.0.0 -n widgets -o json").exits(1));
    let of = |account: &str| gaps.iter().filter_map(|gap| gap.strip_prefix(account)).collect_vec();
    assert_eq!(
        of("widgets:operator "),
        ["get configmaps default", "get nodes", "list configmaps default", "watch configmaps default"]
    );
    assert!(
        of("widgets:scoped ").contains(&"create deployments widgets")
            && of("widgets:scoped ").contains(&"get nodes")
    );
    assert!(
        of("olm:").is_empty() && !of("widgets:scoped ").contains(&"list validatingwebhookconfigurations")
    );
}

#[test]
fn a_bundle_goes_to_the_namespace_that_is_named() {
    let check = plugin(&format!("--manifests {CSV} -n widgets --need list:configmaps -o json")).exits(0);
    assert_eq!(check.json()["checks"][0]["subject"], "system:serviceaccount:widgets:operator");
    assert!(!check.stdout.contains("placeholder"));
}

#[test]
fn what_generate_prints_is_enough_and_has_no_excess() {
    let plane = Plane::shared();
    let story = read("examples/onepassword-watch-namespaces/cluster.yaml");
    plane.apply(
        story.split("---\n").find(|document| document.contains("kind: CustomResourceDefinition")).unwrap(),
    );
    for (name, mode) in
        [("least-wide", "--cluster-wide"), ("least-confined", "--watch-namespaces least-confined,default")]
    {
        plane.apply(&account(name, ""));
        let arguments = format!(
            "-p onepassword-operator --operator-version 1.12.0 --set leader-elect=true --sa {name}:operator {mode}"
        );
        plane.apply(&plane.plugin(&format!("generate {arguments}")).exits(0).stdout);
        plane.plugin(&format!("check {arguments} --strict")).exits(0);
        plane.plugin(&format!("excess {arguments} --strict")).exits(0).says("No excess");
    }
}

#[test]
fn generate_says_what_keeps_an_operator_cluster_wide() {
    let generate = |version| {
        plugin(&format!(
            "generate -p onepassword-operator --operator-version {version} --watch-namespaces a --no-optional"
        ))
        .exits(0)
    };
    generate("1.8.0")
        .says("cannot run without a ClusterRole")
        .says("list namespaces")
        .says("upgrade to 1.11.0");
    assert!(!generate("1.12.0").says("can run without a ClusterRole").stdout.contains("ClusterRole"));
}

#[test]
fn excess_names_what_an_old_release_never_used() {
    let excess = "excess --manifests examples/habitat-excess/cluster.yaml";
    plugin(excess).exits(0).says("namespaces list").says("ClusterRoleBinding habitat-operator");
    plugin(&format!("{excess} --strict")).exits(1);
}

#[test]
fn excess_is_riskiest_first_and_a_lead_when_needs_are_partial() {
    let rules =
        [rule("", "pods", "list,get"), rule("", "secrets", "list"), rule("apps", "*", "list")].join(",");
    let manifests = [account("ops", ""), grant("", "wide", "ops:operator", &rules)].concat();
    let output =
        plugin("excess --manifests - --sa ops:operator --need list:pods --watch-namespaces a -o json")
            .stdin(manifests)
            .exits(0);
    let found = output.json()["excess"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| format!("{} {}", item["code"], item["resource"]).replace('"', ""))
        .collect_vec();
    assert_eq!(found, ["unused-resource secrets", "wildcard *", "cluster-wide pods", "unused-verb pods"]);
    output.says("only a lead");
}
