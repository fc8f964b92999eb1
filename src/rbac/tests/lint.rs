use serde_json::Value;

use crate::manifests::BUILT_IN_RESOURCES;
use crate::model::{AllowedBy, Check, FindingCode, Purpose, Verdict};
use crate::rbac::fixtures::*;
use crate::rbac::{Grants, lint};

fn findings(objects: &[Value], checks: &[Check]) -> Vec<FindingCode> {
    let found = lint(&Grants::of(&policy(objects), &operator()), &BUILT_IN_RESOURCES, checks);
    found.iter().map(|finding| finding.code).collect()
}

fn is_ineffective_in_a_role(granted: &str) -> bool {
    findings(&[role("a/r", granted), binding("a", "a/r")], &[]) == [FindingCode::IneffectiveRule]
}

#[test]
fn a_binding_without_its_role_dangles() {
    assert_eq!(findings(&[binding("a", "gone"), binding("b", "gone")], &[]), [FindingCode::DanglingBinding]);
}

#[test]
fn a_role_cannot_grant_what_is_cluster_scoped() {
    assert!(is_ineffective_in_a_role("list nodes") && !is_ineffective_in_a_role("list pods"));
}

#[test]
fn a_role_can_grant_its_own_namespace_but_not_the_list() {
    assert!(is_ineffective_in_a_role("list namespaces") && !is_ineffective_in_a_role("get namespaces"));
}

#[test]
fn a_star_after_the_slash_grants_nothing() {
    assert!(is_ineffective_in_a_role("get pods/*"));
}

#[test]
fn a_name_on_create_grants_nothing_except_on_a_subresource() {
    assert!(is_ineffective_in_a_role("create pods web") && !is_ineffective_in_a_role("create pods/exec web"));
}

#[test]
fn a_rule_that_is_held_to_be_passed_on_has_a_use() {
    let verdict = Verdict::Allowed(AllowedBy::Rbac, "".into());
    let held = Check { purpose: Purpose::Hold, verdict, ..refused("list nodes @a") };
    assert_eq!(findings(&[role("a/r", "list nodes"), binding("a", "a/r")], &[held]), []);
}
