use serde_json::{Value, json};

use crate::manifests::BUILT_IN_RESOURCES;
use crate::model::CauseCode::{self, *};
use crate::model::{Check, Purpose, Verdict};
use crate::rbac::fixtures::*;
use crate::rbac::{Diagnosis, RelatedRbac};

fn cause_of(check: &Check, objects: &[Value]) -> CauseCode {
    let (policy, subject) = (policy(objects), operator());
    let related = RelatedRbac::new(&policy, &subject, None, Vec::new());
    Diagnosis::new(&related, &BUILT_IN_RESOURCES, related.lookalikes(&[], 1)).cause(check).code
}

fn cause(request: &str, objects: &[Value]) -> CauseCode {
    cause_of(&refused(request), objects)
}

/// With these rules granted cluster-wide.
fn cause_beside(request: &str, granted: &str) -> CauseCode {
    cause(request, &[role("r", granted), binding("", "r")])
}

#[test]
fn an_outright_denial_is_no_matter_of_rbac() {
    let denied = Check { verdict: Verdict::Denied("".into()), ..refused("list pods @") };
    assert_eq!(cause_of(&denied, &[]), DeniedByAuthorizer);
}

#[test]
fn a_refusal_of_what_rbac_grants_is_no_matter_of_rbac() {
    assert_eq!(cause_beside("list pods @", "list pods"), DeniedByAuthorizer);
}

#[test]
fn a_right_that_is_passed_on_but_not_held_is_an_escalation() {
    assert_eq!(cause_of(&Check { purpose: Purpose::Hold, ..refused("list pods @") }, &[]), Escalation);
}

#[test]
fn a_grant_in_one_namespace_explains_a_refusal_cluster_wide_or_in_another() {
    let objects = [role("ops/r", "list pods"), binding("ops", "ops/r")];
    assert_eq!(cause("list pods @", &objects), NamespacedGrant);
    assert_eq!(cause("list pods @a", &objects), OtherNamespace);
}

#[test]
fn a_stale_copy_of_a_role_lacks_a_verb_and_not_a_binding() {
    let objects =
        [role("a/r", "list,watch pods"), binding("a", "a/r"), role("b/r", "list pods"), binding("b", "b/r")];
    assert_eq!(cause("watch pods @b", &objects), MissingVerb);
}

#[test]
fn a_rule_limited_by_name_explains_another_name_or_none() {
    assert_eq!(cause_beside("get secrets b @a", "get secrets a"), ResourceNames);
    assert_eq!(cause_beside("create secrets @a", "create secrets a"), ResourceNames);
}

#[test]
fn a_binding_for_a_namesake_or_a_typo_names_the_wrong_subject() {
    let bound_to = |namespace: &str, name: &str| {
        let subject = json!({"kind": "ServiceAccount", "namespace": namespace, "name": name});
        cause("list pods @", &[role("r", "list pods"), binding_to("", "r", subject)])
    };
    assert_eq!([bound_to("default", "widgets"), bound_to("ops", "wigdets")], [WrongSubject, WrongSubject]);
    assert_eq!(bound_to("ops", "prometheus"), NoRule);
}

#[test]
fn a_binding_to_nothing_has_a_missing_role() {
    assert_eq!(cause("list pods @", &[binding("", "gone")]), MissingRole);
}

#[test]
fn a_rule_that_is_there_says_more_than_a_role_that_is_not() {
    assert_eq!(
        cause("list pods @", &[binding("", "gone"), role("r", "get pods"), binding("", "r")]),
        MissingVerb
    );
}

#[test]
fn a_part_with_the_wrong_label_is_not_aggregated() {
    let part = labelled(role("part", "list pods"), "example.com/into", "yes");
    assert_eq!(
        cause("list pods @", &[aggregating("all", "example.com/into"), part, binding("", "all")]),
        Aggregation
    );
}

#[test]
fn an_unbound_role_is_a_cause_only_if_it_was_meant_for_the_operator() {
    assert_eq!(cause("list pods @", &[role("widgets-manager", "list pods")]), UnboundRole);
    assert_eq!(cause("list pods @", &[role("widgets-viewer", "list pods")]), NoRule);
    assert_eq!(cause("list pods @", &[role("gadgets-manager", "list pods")]), NoRule);
}

#[test]
fn the_resource_under_another_group_is_a_wrong_api_group() {
    assert_eq!(cause_beside("list deployments.apps @", "list deployments.extensions"), WrongApiGroup);
    assert_eq!(cause_beside("list deployments.apps @", "list *.extensions"), NoRule);
}

#[test]
fn a_singular_a_kind_or_a_typo_is_misspelled() {
    for written in ["configmap", "ConfigMap", "confgimaps"] {
        assert_eq!(
            cause_beside("list configmaps @", &format!("list {written}")),
            MisspelledResource,
            "{written}"
        );
    }
}

#[test]
fn another_real_resource_is_no_misspelling() {
    assert_eq!(cause_beside("list nodes @", "list pods"), NoRule);
}

#[test]
fn a_parent_does_not_include_its_subresource() {
    assert_eq!(cause_beside("get pods/log @a", "get pods"), MissingSubresource);
    assert_eq!(cause_beside("get pods/log @a", "get pods/*"), MissingSubresource);
}

#[test]
fn what_is_granted_to_everybody_is_no_near_miss() {
    let everybody = json!({"kind": "Group", "name": "system:authenticated"});
    assert_eq!(cause("list pods @", &[role("r", "get pods"), binding_to("", "r", everybody)]), NoRule);
}

#[test]
fn a_misnamed_binding_is_found_among_many_namesakes() {
    let to = |namespace: &str| json!({"kind": "ServiceAccount", "namespace": namespace, "name": "widgets"});
    let mut objects = vec![role("r", "list pods"), binding_to("", "r", to("system"))];
    objects.extend((0..200).map(|n| binding_to("", &format!("other{n}"), to(&format!("other{n}")))));
    assert_eq!(cause("list pods @", &objects), WrongSubject);
}

#[test]
fn a_near_name_is_found_in_a_large_scan() {
    let to = |name: &str| json!({"kind": "ServiceAccount", "namespace": "ops", "name": name});
    let mut objects = vec![binding_to("a", "r", to("acme-widgets")), binding_to("b", "r", to("widgets-sa"))];
    objects.extend((0..200).map(|n| binding_to("", &format!("other{n}"), to(&format!("other{n}")))));
    let (policy, subject) = (policy(&objects), operator());
    let found = RelatedRbac::new(&policy, &subject, None, Vec::new()).lookalikes(&[], usize::MAX);
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.named.name.as_str())), ["acme-widgets", "widgets-sa"]);
}

#[test]
fn many_rules_give_the_same_causes_as_few() {
    let filler = (0..300).map(|n| format!("get things{n}.example.com;")).collect::<String>();
    let cases = [
        ("list pods @", "get pods", MissingVerb),
        ("get pods/log @", "get pods", MissingSubresource),
        ("get pods @", "get pod", MisspelledResource),
        ("get deployments.apps @", "get deployments", WrongApiGroup),
        ("get pods @", "get pods a", ResourceNames),
        ("get /metrics @", "post /metrics", MissingVerb),
    ];
    for (request, granted, code) in cases {
        assert_eq!(cause_beside(request, &format!("{filler}{granted}")), code, "{request}");
    }
    assert_eq!(cause("list pods @", &[role("widgets", &format!("{filler}list pods"))]), UnboundRole);
}
