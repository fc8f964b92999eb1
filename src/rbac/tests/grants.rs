use serde_json::{Value, json};

use crate::rbac::fixtures::*;
use crate::rbac::{Grants, Policy};

fn is_allowed(policy: &Policy, request: &str) -> bool {
    let check = refused(request);
    Grants::of(policy, &operator()).verdict(&check.access, &check.scope).is_allowed()
}

fn defect(policy: &mut Policy, object: &Value) -> String {
    policy.apply(&parsed(object)).unwrap().expect("it is refused").message
}

#[test]
fn a_role_binding_grants_only_in_its_namespace() {
    let policy = policy(&[role("reader", "list pods"), binding("a", "reader")]);
    assert_eq!(
        ["@a", "@b", "@"].map(|at| is_allowed(&policy, &format!("list pods {at}"))),
        [true, false, false]
    );
}

#[test]
fn a_cluster_role_binding_grants_everywhere() {
    let policy = policy(&[role("reader", "list pods"), binding("", "reader")]);
    assert!(is_allowed(&policy, "list pods @a") && is_allowed(&policy, "list pods @"));
}

#[test]
fn a_binding_finds_a_role_only_in_its_own_namespace() {
    let policy = policy(&[role("a/reader", "list pods"), binding("b", "b/reader")]);
    assert!(!is_allowed(&policy, "list pods @a") && !is_allowed(&policy, "list pods @b"));
}

#[test]
fn an_account_is_also_its_user_name_and_its_three_groups() {
    let reaches = |kind: &str, name: &str| {
        let subject = json!({"kind": kind, "name": name});
        is_allowed(&policy(&[role("r", "list pods"), binding_to("", "r", subject)]), "list pods @")
    };
    assert!(reaches("User", "system:serviceaccount:ops:widgets"));
    for group in ["system:serviceaccounts", "system:serviceaccounts:ops", "system:authenticated"] {
        assert!(reaches("Group", group), "{group}");
    }
    assert!(!reaches("User", "widgets") && !reaches("Group", "system:serviceaccount:ops"));
}

#[test]
fn a_subject_without_a_namespace_is_in_that_of_its_binding() {
    let reaches = |namespace| {
        let binding = binding_to(namespace, "r", json!({"kind": "ServiceAccount", "name": "widgets"}));
        is_allowed(&policy(&[role("r", "list pods"), binding]), &format!("list pods @{namespace}"))
    };
    assert!(reaches("ops") && !reaches("other"));
}

#[test]
fn aggregation_overwrites_the_roles_own_rules() {
    let mut all = aggregating("all", "into-all");
    all["rules"] = json!(rules("list secrets"));
    let policy = policy(&[all, labelled(role("part", "list pods"), "into-all", "true"), binding("", "all")]);
    assert!(is_allowed(&policy, "list pods @") && !is_allowed(&policy, "list secrets @"));
}

#[test]
fn aggregation_follows_a_chain_and_survives_a_loop() {
    let policy = policy(&[
        labelled(aggregating("top", "into-top"), "into-middle", "true"),
        labelled(aggregating("middle", "into-middle"), "into-top", "true"),
        labelled(role("part", "list pods"), "into-middle", "true"),
        binding("", "top"),
    ]);
    assert!(is_allowed(&policy, "list pods @"));
}

#[test]
fn aggregation_takes_what_any_selector_matches_as_a_whole() {
    let takes = |selectors: Value| {
        let mut all = aggregating("all", "unused");
        all["aggregationRule"]["clusterRoleSelectors"] = selectors;
        let both = labelled(labelled(role("both", "list pods"), "a", "1"), "b", "2");
        let policy = policy(&[all, both, labelled(role("one", "list nodes"), "a", "1"), binding("", "all")]);
        ["list pods @", "list nodes @"].map(|request| is_allowed(&policy, request))
    };
    let lacks_b = json!([{"key": "b", "operator": "DoesNotExist"}]);
    assert_eq!(takes(json!([{"matchLabels": {"a": "1", "b": "2"}}])), [true, false]);
    assert_eq!(takes(json!([{"matchLabels": {"a": "2"}}])), [false, false]);
    assert_eq!(takes(json!([{"matchLabels": {"a": "1"}, "matchExpressions": lacks_b}])), [false, true]);
    assert_eq!(takes(json!([{"matchLabels": {"b": "2"}}, {"matchExpressions": lacks_b}])), [true, true]);
    assert_eq!(takes(json!([{}])), [true, true]);
}

#[test]
fn only_a_cluster_role_aggregates() {
    let mut local = aggregating("a/all", "into-all");
    local["rules"] = json!(rules("list secrets"));
    let part = labelled(role("part", "list pods"), "into-all", "true");
    let policy = policy(&[local, aggregating("all", "into-all"), part, binding("a", "a/all")]);
    assert!(!is_allowed(&policy, "list pods @a") && is_allowed(&policy, "list secrets @a"));
}

#[test]
fn a_role_with_one_invalid_rule_grants_nothing() {
    let mut policy = policy(&[binding("a", "a/r")]);
    assert!(
        defect(&mut policy, &role("a/r", "list pods; get /metrics")).contains("rule 2 has nonResourceURLs")
    );
    assert!(!is_allowed(&policy, "list pods @a"));
}

#[test]
fn a_changed_role_ref_is_refused_and_the_old_one_stays() {
    let mut policy = policy(&[role("old", "list pods"), role("new", "list secrets"), binding("", "old")]);
    let mut changed = binding("", "old");
    changed["roleRef"]["name"] = "new".into();
    assert!(defect(&mut policy, &changed).contains("a roleRef cannot be changed"));
    assert!(is_allowed(&policy, "list pods @") && !is_allowed(&policy, "list secrets @"));
}

#[test]
fn a_cluster_role_binding_cannot_bind_a_role() {
    assert!(defect(&mut Policy::default(), &binding("", "a/r")).contains("its roleRef"));
}
