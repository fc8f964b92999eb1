use std::sync::Arc;

use crate::model::{Check, PolicyRule, Provenance};
use crate::rbac::fixtures::*;
use crate::rbac::{Placement, synthesize};

fn bundles_of(checks: &[Check]) -> Vec<(Placement, Vec<PolicyRule>)> {
    let bundles = synthesize(checks).into_iter();
    bundles.map(|bundle| (bundle.placement, bundle.rules.into_iter().map(|it| it.rule).collect())).collect()
}

fn bundles(requests: &[&str]) -> Vec<(Placement, Vec<PolicyRule>)> {
    bundles_of(&requests.iter().map(|text| refused(text)).collect::<Vec<_>>())
}

#[test]
fn each_grant_goes_to_the_scope_of_its_check() {
    assert_eq!(
        bundles(&["list pods @a", "list nodes @"]),
        [(Placement::Cluster, rules("list nodes")), (Placement::Namespace("a".into()), rules("list pods"))]
    );
}

#[test]
fn a_wider_grant_stands_for_a_narrower_one() {
    assert_eq!(bundles(&["get pods web @a", "get pods @"]), [(Placement::Cluster, rules("get pods"))]);
}

#[test]
fn resources_share_a_rule_only_if_they_share_their_verbs() {
    assert_eq!(bundles(&["get pods @", "get secrets @"])[0].1[0].resources, ["pods", "secrets"]);
    assert_eq!(bundles(&["get pods @", "delete secrets @"])[0].1, rules("get pods; delete secrets"));
}

#[test]
fn a_name_is_kept_unless_it_is_only_a_sample() {
    let mut check = refused("get pods web @");
    assert_eq!(bundles_of(&[check.clone()])[0].1, rules("get pods web"));
    check.needs =
        Arc::new([Arc::new(Provenance { name_is_sample: true, ..Provenance::clone(&check.needs[0]) })]);
    assert_eq!(bundles_of(&[check])[0].1, rules("get pods"));
}

#[test]
fn a_sample_does_not_widen_a_name_that_another_need_fixes() {
    let mut check = refused("get configmaps settings @");
    let sample = Provenance { name_is_sample: true, ..Provenance::clone(&check.needs[0]) };
    check.needs = Arc::new([check.needs[0].clone(), Arc::new(sample)]);
    assert_eq!(bundles_of(&[check])[0].1, rules("get configmaps settings"));
}

#[test]
fn a_url_that_is_held_in_a_namespace_takes_a_cluster_role() {
    assert_eq!(bundles(&["get /metrics @a"])[0].0, Placement::UrlsIn("a".into()));
}
