use crate::model::Check;
use crate::rbac::fixtures::*;
use crate::rbac::{Grants, excess};

/// With these rules granted cluster-wide.
fn found(granted: &str, needed: &[&str], spared: &[&String]) -> Vec<String> {
    let checks: Vec<Check> = needed.iter().map(|text| refused(text)).collect();
    let policy = policy(&[role("r", granted), binding("", "r")]);
    let found = excess(&Grants::of(&policy, &operator()), &operator(), &checks, spared);
    found
        .iter()
        .map(|it| format!("{} {} {} {:?}", it.kind, it.verbs.join(","), it.target, it.enough))
        .collect()
}

#[test]
fn what_is_needed_is_no_excess() {
    assert_eq!(found("list pods", &["list pods @"], &[]), [""; 0]);
}

#[test]
fn an_unused_verb_is_told_from_an_unused_resource() {
    assert_eq!(
        found("get,list pods; list nodes", &["list pods @"], &[]),
        ["unused-verb get pods []", "unused-resource list nodes []"]
    );
}

#[test]
fn a_wildcard_comes_with_what_it_is_used_for() {
    assert_eq!(found("* pods", &["list pods @"], &[]), [r#"wildcard * pods ["list pods"]"#]);
}

#[test]
fn a_cluster_wide_grant_is_excess_only_if_every_use_is_in_a_namespace() {
    assert_eq!(found("list pods", &["list pods @a"], &[]), [r#"cluster-wide list pods ["a"]"#]);
    assert_eq!(found("list pods", &["list pods @a", "list pods @"], &[]), [""; 0]);
}

#[test]
fn the_riskiest_comes_first() {
    assert!(found("list pods; list secrets", &[], &[])[0].contains("secrets"));
}

#[test]
fn a_verb_that_an_unresolved_call_may_need_is_spared() {
    assert_eq!(found("list,delete pods", &[], &[&"delete".into()]), ["unused-resource list pods []"]);
}
