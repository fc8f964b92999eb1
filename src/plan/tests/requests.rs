use super::*;
use crate::model::{OmissionKind, ResourceName};

#[test]
fn a_watched_need_is_checked_in_each_watched_namespace_or_cluster_wide() {
    let checks =
        |watching| at_level(&Cluster { watching, ..cluster() }.plan(&[need("list pods")]), Level::Required);
    assert_eq!(checks(Watching::Listed(vec!["a".into(), "b".into()])), ["list pods @a", "list pods @b"]);
    assert_eq!(checks(Watching::All), ["list pods @"]);
}

#[test]
fn the_other_scopes_of_a_namespaced_need_are_context() {
    let plan = cluster().plan(&[need("list pods"), need("list nodes")]);
    assert_eq!(at_level(&plan, Level::Context), ["list pods @", "list pods @ops"]);
}

#[test]
fn two_needs_for_one_request_share_its_check() {
    let plan = cluster().plan(&[need("list pods"), logged("list pods")]);
    let check = plan.checks.iter().filter(|check| check.level == Level::Required).exactly_one().unwrap();
    assert_eq!(check.needed_by().collect_vec(), ["test", "log"]);
}

#[test]
fn a_cluster_scoped_resource_has_no_namespace() {
    assert_eq!(required(need("list nodes")), ["list nodes @"]);
}

#[test]
fn one_namespace_is_authorized_inside_itself() {
    assert_eq!(required(need("get namespaces b")), ["get namespaces b @b"]);
    assert_eq!(required(need("watch namespaces b")), ["watch namespaces b @"]);
}

#[test]
fn create_carries_no_name_except_on_a_subresource() {
    assert_eq!(
        required(need("create,deletecollection pods web")),
        ["create pods @a", "deletecollection pods @a"]
    );
    assert_eq!(required(need("create serviceaccounts/token sa")), ["create serviceaccounts/token sa @a"]);
}

#[test]
fn apply_and_upsert_also_create_by_name() {
    assert_eq!(required(need("apply pods web")), ["create pods web @a", "patch pods web @a"]);
    assert_eq!(required(need("upsert pods web")), ["create pods web @a", "update pods web @a"]);
    assert_eq!(required(need("apply pods/status")), ["patch pods/status @a"]);
}

#[test]
fn a_kind_resolves_as_in_kubectl() {
    assert_eq!(required(need("list Deployment")), ["list deployments.apps @a"]);
}

#[test]
fn a_wildcard_stands_for_what_is_served() {
    assert_eq!(required(need("* pods/log")), ["get pods/log @a"]);
    assert_eq!(required(need("list *.batch")), ["list cronjobs.batch @a", "list jobs.batch @a"]);
}

#[test]
fn a_wildcard_in_a_log_is_one_request() {
    assert_eq!(required(logged("* pods")), ["* pods @a"]);
}

#[test]
fn a_url_is_checked_at_cluster_scope_without_its_query() {
    let url = Requirement::Url { path: "/metrics?x=1".into(), verbs: vec!["GET".into()] };
    assert_eq!(required(stated(url)), ["get /metrics @"]);
}

#[test]
fn a_websocket_needs_create_as_well_from_1_35() {
    let checks = |minor| {
        let mut cluster = cluster();
        cluster.discovery.minor = Some(minor);
        at_level(&cluster.plan(&[need("get pods/exec")]), Level::Required)
    };
    assert_eq!(checks(34), ["get pods/exec @a"]);
    assert_eq!(checks(35), ["create pods/exec @a", "get pods/exec @a"]);
}

#[test]
fn events_about_a_cluster_scoped_kind_go_to_default() {
    let events = Requirement::Events { group: String::new(), about: Some(ResourceName::exact("", "nodes")) };
    assert_eq!(required(stated(events)), ["create events @default", "patch events @default"]);
}

#[test]
fn an_owners_finalizers_are_required_only_where_that_is_enforced() {
    let owner = [stated(Requirement::Owner { owner: ResourceName::exact("", "pods"), adopts: Vec::new() })];
    let enforcing = Cluster { enforces_owners: true, ..cluster() };
    assert_eq!(at_level(&cluster().plan(&owner), Level::Optional), ["update pods/finalizers @a"]);
    assert_eq!(at_level(&enforcing.plan(&owner), Level::Required), ["update pods/finalizers @a"]);
}

#[test]
fn what_is_not_served_is_a_gap_whatever_is_granted() {
    for text in ["list widgets.example.com", "update configmaps/status", "list pods/log"] {
        assert_eq!(gaps(&cluster().answered(&[need(text)], "* *.*")), [format!("{text} @a")]);
    }
}

#[test]
fn a_subresource_that_discovery_never_lists_is_left_to_the_authorizer() {
    assert!(gaps(&cluster().answered(&[need("get nodes/metrics")], "get nodes/metrics")).is_empty());
}

#[test]
fn a_role_that_names_what_is_not_served_has_no_gap() {
    let provenance = Provenance::new(SourceKind::Roles, "role", Basis::Declared);
    assert!(
        gaps(&cluster().answered(&[Need { provenance, ..need("list widgets.example.com") }], "")).is_empty()
    );
}

#[test]
fn a_grant_on_an_api_that_does_not_answer_proves_nothing() {
    let mut cluster = cluster();
    cluster.discovery.unavailable.insert("metrics.k8s.io".into());
    let plan = cluster.answered(&[need("list pods.metrics.k8s.io")], "* *.*");
    assert!(plan.checks.iter().all(|check| check.verdict.is_unknown()));
}

#[test]
fn a_logged_kind_that_nothing_serves_is_an_omission() {
    let plan = cluster().plan(&[logged("list Widget")]);
    assert_eq!((plan.checks.len(), plan.omissions[0].kind), (0, OmissionKind::UnresolvedKind));
}
