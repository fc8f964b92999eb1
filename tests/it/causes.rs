//! Each near miss gets its cause, and other people's RBAC is never one.

use crate::support::{account, grant, plugin, rule};

const OWN: &str = "ops:operator";

fn run(manifests: &[String], need: &str) -> crate::support::Output {
    let manifests = [&[account("ops", "")], manifests].concat().join("\n");
    plugin(&format!("--manifests - --sa {OWN} --watch-namespaces ops --need {need} -o json"))
        .stdin(manifests)
        .run()
}

#[track_caller]
fn cause(manifests: &[String], need: &str) -> String {
    run(manifests, need).gaps()[0].rsplit(' ').next().unwrap().into()
}

fn own(rules: &str) -> String {
    grant("ops", "own", OWN, rules)
}

fn role_only(manifests: String) -> String {
    manifests.rsplit_once("---").unwrap().0.into()
}

fn binding_only(manifests: String) -> String {
    format!("---{}", manifests.rsplit_once("---").unwrap().1)
}

#[test]
fn a_rule_that_is_nearly_right_is_the_cause() {
    let named = "{apiGroups: [''], resources: [pods], resourceNames: [a], verbs: [get, create]}";
    let cases = [
        (rule("", "nodes", "list"), "list:nodes", "namespaced-grant"),
        (named.into(), "get:pods:b", "resource-names"),
        (named.into(), "create:pods:a", "resource-names"),
        (rule("", "deployments", "list"), "list:deployments.apps", "wrong-api-group"),
        (rule("apps", "Deployment", "list"), "list:deployments.apps", "misspelled-resource"),
        (rule("", "configmpas", "list"), "list:configmaps", "misspelled-resource"),
        (rule("", "pods", "list"), "watch:pods", "missing-verb"),
        (rule("", "pods", "get"), "get:pods/log", "missing-subresource"),
        (rule("", "pods/*", "get"), "get:pods/log", "missing-subresource"),
        (rule("apps", "*", "*"), "list:pods", "no-rule"),
        (rule("rbac.authorization.k8s.io", "roles", "list"), "list:pods", "no-rule"),
    ];
    for (rule, need, expected) in cases {
        assert_eq!(cause(&[own(&rule)], need), expected, "{rule} for {need}");
    }
}

#[test]
fn a_binding_that_is_nearly_right_is_the_cause() {
    let pods = rule("", "pods", "list");
    assert_eq!(cause(&[grant("team", "r", OWN, &pods)], "list:pods"), "other-namespace");
    let stale_copy = grant("ops", "r", OWN, &rule("", "pods", "get"));
    assert_eq!(cause(&[grant("team", "r", OWN, &pods), stale_copy], "list:pods"), "missing-verb");
    assert_eq!(cause(&[grant("", "r", "system:operator", &pods)], "list:pods"), "wrong-subject");
    assert_eq!(cause(&[grant("ops", "r", "ops:operater", &pods)], "list:pods"), "wrong-subject");
    assert_eq!(cause(&[binding_only(own(&pods))], "list:pods"), "missing-role");
    assert_eq!(cause(&[role_only(grant("ops", "operator-pods", OWN, &pods))], "list:pods"), "unbound-role");
}

#[test]
fn a_wrong_aggregation_label_is_the_cause() {
    let aggregated = grant("", "all", OWN, "").replace(
        "rules: []",
        "aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.test/aggregate: 'true'}}]}",
    );
    let part = |label: &str| {
        role_only(grant("", "part", OWN, &rule("", "pods", "list")))
            .replace("name: part", &format!("name: part, labels: {{{label}: 'true'}}"))
    };
    assert_eq!(run(&[aggregated.clone(), part("example.test/aggregate")], "list:pods").code, 0);
    assert_eq!(cause(&[aggregated.clone(), part("example.test/agregate")], "list:pods"), "aggregation");
    assert_eq!(cause(&[aggregated, part("other.test/unrelated")], "list:pods"), "no-rule");
}

#[test]
fn other_peoples_rbac_is_no_near_miss() {
    let pods = rule("", "pods", "list");
    let namesake = ["---".into(), account("other", ""), grant("", "theirs", "other:operator", &pods)];
    assert_eq!(cause(&namesake, "list:pods"), "no-rule");
    assert_eq!(cause(&[role_only(grant("", "pod-reader", OWN, &pods))], "list:pods"), "no-rule");
    assert_eq!(cause(&[grant("ops", "web", "ops:web", &pods)], "list:pods"), "no-rule");
    let shared = grant("", "r", "gone:operator", &pods)
        .replace("subjects: [", "subjects: [{kind: Group, name: devs}, ");
    assert_eq!(cause(&[shared], "list:pods"), "no-rule");
}

#[test]
fn a_cause_names_its_object_rule_and_line() {
    let report =
        run(&[own(&[rule("", "secrets", "get"), rule("", "pods", "get")].join(","))], "list:pods").json();
    let cause = &report["checks"][1]["cause"];
    assert_eq!((&cause["object"], &cause["rule"]), (&"Role ops/own".into(), &2.into()));
    assert!(
        cause["origin"]["line"].as_u64().unwrap() > 10 && cause["repair"].as_str().unwrap().contains("verbs")
    );
}

#[test]
fn grants_that_do_nothing_are_warnings() {
    let named = "{apiGroups: [''], resources: [pods], resourceNames: [a], verbs: [create]}";
    for rule in [rule("", "nodes", "get"), rule("", "pods/*", "get"), named.into()] {
        assert_eq!(run(&[own(&rule)], "get:/version").findings(), ["ineffective-rule"], "{rule}");
    }
    let copies = ["a", "b", "c"].map(|namespace| grant(namespace, "r", OWN, &rule("", "nodes", "get")));
    assert_eq!(run(&copies, "get:/version").says("like 2 other roles").findings(), ["ineffective-rule"]);
    let dangling = run(&[binding_only(own(""))], "get:/version");
    assert_eq!((dangling.code, dangling.findings()), (0, vec!["dangling-binding".into()]));
    assert_eq!(run(&[own(&rule("", "namespaces", "get"))], "get:/version").findings(), [""; 0]);
}

#[test]
fn a_fix_keeps_names_that_work_and_warns_of_danger() {
    let arguments = format!("fix --manifests - --sa {OWN} --need get,create:leases:lock --need list:secrets");
    let fix = |form: &str| plugin(&format!("{arguments} -o {form}")).stdin(account("ops", "")).exits(0);
    fix("yaml")
        .says("resources: [leases] verbs: [create]")
        .says("resourceNames: [lock] verbs: [get]")
        .says("# needed by: --need");
    fix("yaml").says("reaches Secrets outside its own namespace");
    fix("kubebuilder").says("// +kubebuilder:rbac:groups=\"\",resources=secrets,verbs=list");
    fix("csv").says("clusterPermissions: - serviceAccountName: operator rules:");
    let nothing = plugin(&format!("fix --manifests - --sa {OWN} --need get:/version"))
        .stdin(account("ops", ""))
        .exits(0);
    assert_eq!((nothing.stdout.as_str(), nothing.stderr.as_str()), ("", "Nothing to fix.\n"));
}
