use super::*;
use crate::model::{BindingWrite, Blocker, FindingCode, RoleKind, RoleWrite};
use crate::rbac::fixtures::{policy, role};

const CREATE: &str = "create *.rbac.authorization.k8s.io";

fn new_role(granted: &str) -> RoleWrite {
    RoleWrite {
        kind: RoleKind::Role,
        name: "agent".into(),
        verbs: vec!["create".into()],
        rules: rules(granted),
        copies: None,
        aggregation_rule: false,
        bound: false,
    }
}

fn binds(role: &str) -> Requirement {
    let (role, verbs) = (role.into(), vec!["create".into()]);
    Requirement::Binding(BindingWrite { cluster_wide: false, role_kind: RoleKind::ClusterRole, role, verbs })
}

/// On a cluster with the ClusterRoles `reader` and `scraper`, for an account that may create RBAC.
fn answered(write: Requirement, granted: &str) -> Plan {
    let policy = Some(policy(&[role("reader", "list secrets"), role("scraper", "get /metrics")]));
    Cluster { policy, ..cluster() }.answered(&[stated(write)], &format!("{CREATE};{granted}"))
}

#[test]
fn a_role_takes_the_rights_that_it_grants() {
    let write = |granted| gaps(&answered(Requirement::Role(new_role("list pods")), granted));
    assert_eq!(write(""), ["list pods @a"]);
    assert!(write("list pods").is_empty());
}

#[test]
fn a_granted_right_is_held_literally_and_in_the_scope_of_the_write() {
    let write = Requirement::Role(new_role("* nodes; list gone.example.com"));
    assert_eq!(gaps(&answered(write, "list nodes; list gone.example.com")), ["* nodes @a"]);
}

#[test]
fn escalate_replaces_the_rights_but_not_when_limited_by_name() {
    let write = |granted| gaps(&answered(Requirement::Role(new_role("list pods")), granted));
    assert!(write("escalate roles.rbac.authorization.k8s.io").is_empty());
    assert_eq!(write("escalate roles.rbac.authorization.k8s.io agent"), ["list pods @a"]);
}

#[test]
fn an_aggregation_rule_asks_for_escalate_and_not_for_every_right() {
    let role = RoleWrite { kind: RoleKind::ClusterRole, aggregation_rule: true, ..new_role("") };
    assert_eq!(
        gaps(&answered(Requirement::Role(role), "")),
        ["escalate clusterroles.rbac.authorization.k8s.io @"]
    );
}

#[test]
fn a_binding_takes_the_rights_of_its_role_or_bind() {
    assert_eq!(gaps(&answered(binds("reader"), "")), ["list secrets @a"]);
    assert!(
        gaps(&answered(binds("reader"), "bind clusterroles.rbac.authorization.k8s.io reader")).is_empty()
    );
}

#[test]
fn a_binding_to_a_role_that_does_not_exist_takes_bind() {
    assert_eq!(gaps(&answered(binds("gone"), "")), ["bind clusterroles.rbac.authorization.k8s.io gone @a"]);
}

#[test]
fn a_binding_to_a_role_that_cannot_be_read_is_undecided() {
    let plan = cluster().answered(&[stated(binds("reader"))], CREATE);
    assert_eq!(plan.checks.iter().filter_map(Check::blocker).collect_vec(), [Blocker::Undecided]);
}

#[test]
fn a_copy_that_brings_a_url_into_a_role_fails_for_everybody() {
    let copy = Requirement::Role(RoleWrite { copies: Some("scraper".into()), ..new_role("") });
    assert_eq!(answered(copy, "* *.*").findings[0].code, FindingCode::InvalidRoleCopy);
}

#[test]
fn a_copy_of_a_role_that_is_not_found_is_no_pass() {
    let copy = Requirement::Role(RoleWrite { copies: Some("gone".into()), ..new_role("") });
    assert_eq!(answered(copy, "* *.*").failure.unwrap().blocker, Blocker::Undecided);
}
