//! Where a plain access review says yes and the real request fails, and how settings are read.

use rbac_probe::report::Outcome;
use rbac_probe::{Probe, Run};

use crate::support::{Plane, account, deployment, eventually, grant, root, rule};

#[test]
fn a_grant_of_what_is_not_served_is_no_pass() {
    let plane = Plane::shared();
    plane.apply(&account("unserved", &rule("*", "*", "*")));
    let needs = "--need list:widgets.unserved.test --need get:configmaps/status --need list:bindings --need get:nodes/metrics";
    let output =
        plane.plugin(&format!("--sa unserved:operator {needs} --watch-namespaces unserved -o json")).exits(1);
    assert_eq!(
        output.checks("not-served"),
        [
            "get configmaps/status @unserved",
            "list bindings @unserved",
            "list widgets.unserved.test @unserved"
        ]
    );
    assert_eq!(output.checks("forbidden"), ["get nodes/metrics @"]);
    plane
        .plugin("fix --sa unserved:operator --need list:widgets.unserved.test")
        .exits(1)
        .says("does not serve");
}

#[test]
fn names_are_normalised_and_wildcards_expanded() {
    let plane = Plane::shared();
    plane.apply(&account(
        "spelling",
        &[
            rule("", "pods", "list"),
            rule(
                "policy",
                "poddisruptionbudgets",
                "get,list,watch,create,update,patch,delete,deletecollection",
            ),
        ]
        .join(","),
    ));
    let output = plane.plugin("--sa spelling:operator --need LIST:Pod --need list:po --need *:pdb --watch-namespaces spelling -o json").exits(0);
    assert_eq!(output.checks("allowed").len(), 9);
}

#[test]
fn a_verb_that_only_authorizers_know_needs_no_listing() {
    let plane = Plane::shared();
    plane.apply(
        &[
            account("unlisted", ""),
            grant("", "unlisted", "unlisted:operator", &rule("example.test", "signers", "approve")),
        ]
        .concat(),
    );
    plane.plugin("--sa unlisted:operator --need approve:signers.example.test").exits(0);
    plane.plugin("--sa unlisted:operator --need approve:signers.other.test").exits(1).says("forbidden");
}

#[test]
fn a_missing_account_fails_although_its_bindings_remain() {
    let plane = Plane::shared();
    plane.apply(
        &[account("ghost", ""), grant("", "ghost", "ghost:operater", &rule("", "pods", "list"))].concat(),
    );
    let output = plane.plugin("--sa ghost:operater --need list:pods -o json").exits(1);
    assert_eq!((output.findings(), output.gaps().len()), (vec!["missing-service-account".into()], 0));
    output.says("did you mean operator?");
}

#[test]
fn a_missing_namespace_is_a_warning_and_gets_no_role() {
    let plane = Plane::shared();
    plane.apply(
        &[account("nowhere", ""), grant("", "nowhere", "nowhere:operator", &rule("", "pods", "list"))]
            .concat(),
    );
    let check = "--sa nowhere:operator --watch-namespaces gone";
    assert_eq!(
        plane.plugin(&format!("{check} --need list:pods -o json")).exits(0).findings(),
        ["missing-namespace"]
    );
    plane.plugin(&format!("{check} --need list:pods --strict")).exits(1);
    assert_eq!(plane.plugin(&format!("fix {check} --need get:pods")).exits(1).stdout, "");
}

#[test]
fn a_run_with_nothing_to_check_is_no_pass() {
    let plane = Plane::shared();
    plane.apply(&account("idle", ""));
    plane.plugin("--sa idle:operator").exits(3).says("nothing to check");
    plane.plugin("deploy/operator -n idle").exits(2).says("there is no Deployment operator");
}

#[test]
fn a_dead_api_service_is_unknown_and_spoils_nothing_else() {
    let plane = Plane::start(&[], &[]);
    let service = "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.test}, spec: {group: dead.test, version: v1, service: {name: none, namespace: dead}, insecureSkipTLSVerify: true, groupPriorityMinimum: 1, versionPriority: 1}}";
    plane.apply(&format!("{}---\n{service}", account("dead", &rule(",dead.test", "pods,things", "list"))));
    let check = "--sa dead:operator --watch-namespaces dead --need list:pods -o json";
    eventually("it is registered", || plane.plugin(check).exits(0).stdout.contains("do not answer"));
    assert_eq!(
        plane.plugin(&format!("{check} --need list:things.dead.test")).exits(3).checks("unknown"),
        ["list things.dead.test @dead"]
    );
    assert_eq!(
        plane.plugin(&format!("{check} --need get:things.dead.test")).exits(1).checks("forbidden"),
        ["get things.dead.test @dead"]
    );
}

#[test]
fn a_setting_is_read_from_a_config_map_and_never_from_a_secret() {
    let plane = Plane::shared();
    let operator = |source: &str| {
        deployment(
            "settings",
            &format!(
                "image: x, env: [{{name: WATCH_NAMESPACE, valueFrom: {{{source}: {{name: config, key: watch}}}}}}]"
            ),
        )
    };
    let config = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: settings}, data: {watch: settings}}\n";
    plane.apply(
        &[account("settings", &rule("", "pods", "list")), config.into(), operator("configMapKeyRef")]
            .concat(),
    );
    let check = "deploy/operator -n settings --need list:pods";
    plane.plugin(check).exits(0).says("watching settings (WATCH_NAMESPACE)");
    plane.apply(&operator("secretKeyRef"));
    plane.plugin(check).exits(3).says("comes from Secret config").says("--watch-namespaces");
    plane.plugin(&format!("{check} --set WATCH_NAMESPACE=settings")).exits(0);
    plane.plugin(&format!("{check} --set WATCH_NAMESPACE=")).exits(1);
}

#[test]
fn a_what_if_replaces_objects_and_applies_nothing() {
    let plane = Plane::shared();
    plane.apply(&account("what-if", &rule("", "pods", "list")));
    let check = "--sa what-if:operator --need list:pods --need list:secrets --watch-namespaces what-if";
    let upgrade = grant("what-if", "operator", "what-if:operator", &rule("", "secrets", "list"));
    assert_eq!(
        plane.plugin(&format!("{check} --with - -o json")).stdin(upgrade).exits(1).checks("forbidden"),
        ["list pods @what-if"]
    );
    let fix = plane.plugin(&format!("fix {check}")).exits(0).stdout;
    plane.plugin(&format!("{check} --with -")).stdin(fix).exits(0).says("what-if");
    plane.plugin(check).exits(1);
}

#[test]
fn the_library_runs_a_check() {
    let story = root("examples/naive-reviews-mislead");
    let run = Run::new("traps", "sa/operator")
        .probe(Probe::load(story.join("probe.yaml")).unwrap())
        .watch_namespaces(["traps-team"]);
    let report = run.manifests(story.join("cluster.yaml")).check().unwrap();
    assert_eq!(
        (report.outcome, report.checks.iter().filter(|check| check.is_gap()).count()),
        (Outcome::Fail, 6)
    );
    let error =
        Run::new("default", "deploy/absent").kubeconfig(&Plane::shared().kubeconfig).check().unwrap_err();
    assert!(error.to_string().contains("no Deployment absent"), "{error}");
}
