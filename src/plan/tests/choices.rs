use super::*;
use crate::model::{Blocker, Omission, OmissionKind};
use crate::rbac::fixtures::access;

fn either(first: Need, second: Need) -> [Need; 1] {
    [stated(Requirement::AnyOf(vec![vec![first], vec![second]]))]
}

fn blockers(plan: &Plan) -> Vec<Blocker> {
    plan.checks.iter().filter_map(Check::blocker).collect()
}

#[test]
fn the_alternative_that_is_allowed_is_relied_on() {
    let plan = cluster().answered(&either(need("list pods"), need("list secrets")), "list secrets");
    assert_eq!(at_level(&plan, Level::Required), ["list secrets @a"]);
}

#[test]
fn if_none_is_allowed_the_gaps_are_those_of_the_first_that_is_served() {
    assert_eq!(
        gaps(&cluster().answered(&either(need("list pods"), need("list secrets")), "")),
        ["list pods @a"]
    );
    assert_eq!(
        gaps(&cluster().answered(&either(need("list a.b.io"), need("list pods")), "")),
        ["list pods @a"]
    );
}

#[test]
fn least_privilege_takes_the_alternative_that_needs_no_cluster_role() {
    let mut plan = cluster().plan(&either(need("list nodes"), need("list pods")));
    plan.settle_least_privilege();
    assert_eq!(at_level(&plan, Level::Required), ["list pods @a"]);
}

#[test]
fn a_signer_is_allowed_by_its_name_or_its_domain() {
    let approve = [need("approve signers example.com/a")];
    assert!(
        gaps(&cluster().answered(&approve, "approve signers.certificates.k8s.io example.com/*")).is_empty()
    );
    assert_eq!(
        gaps(&cluster().answered(&approve, "")),
        ["approve signers.certificates.k8s.io example.com/a @"]
    );
}

#[test]
fn an_unknown_watch_scope_is_proven_by_a_cluster_wide_grant_and_open_without_one() {
    let cluster = Cluster { watching: Watching::Unknown("it is in a Secret".into()), ..cluster() };
    let answered = |granted| cluster.answered(&[need("list pods")], granted);
    assert_eq!(at_level(&answered("list pods"), Level::Required), ["list pods @"]);
    assert_eq!(blockers(&answered("")), [Blocker::Undecided]);
}

#[test]
fn a_selector_whose_namespaces_cannot_be_listed_is_undecided() {
    let selected = Need { scope: NeedScope::Selector("team=a".parse().unwrap()), ..need("list pods") };
    assert_eq!(blockers(&cluster().answered(&[selected], "")), [Blocker::Undecided]);
}

#[test]
fn names_that_were_not_kept_are_an_omission_unless_any_name_is_allowed() {
    let omission = Omission::new(OmissionKind::LimitReached, "");
    let needs = [stated(Requirement::OmittedUnless { access: access("get secrets"), omission })];
    assert_eq!(cluster().answered(&needs, "get secrets one").omissions.len(), 1);
    assert_eq!(cluster().answered(&needs, "get secrets").omissions.len(), 0);
}
