use serde_json::{Value, json};

use super::*;
use crate::model::{Outcome, outcome};
use crate::sources::tests::{fuzz_rounds, lines, mutated};

const ACCOUNT: &str = "system:serviceaccount:ops:op";

fn event(verb: &str, target: Value) -> Value {
    json!({"stage": "ResponseComplete", "verb": verb, "user": {"username": ACCOUNT}, "objectRef": target})
}

fn list_pods() -> Value {
    event("list", json!({"resource": "pods", "namespace": "a"}))
}

fn with(mut event: Value, key: &str, value: Value) -> Value {
    event[key] = value;
    event
}

fn gke(method: &str, path: &str) -> Value {
    json!({"protoPayload": {
        "serviceName": "k8s.io", "methodName": method, "resourceName": path,
        "authenticationInfo": {"principalEmail": ACCOUNT},
    }})
}

fn needs(input: impl ToString) -> Vec<String> {
    lines(&read("audit.log", input.to_string().as_bytes()).unwrap())
}

#[test]
fn every_envelope_gives_the_same_need() {
    let (event, text) = (list_pods(), list_pods().to_string());
    let inputs = [
        format!("{text}\n{text}\n"),
        format!("2025-01-01T00:00:00.000Z {text}"),
        format!("{:#}", json!({"kind": "EventList", "items": [event, event]})),
        json!([event, event]).to_string(),
        json!({"events": [{"timestamp": 1, "message": text}]}).to_string(),
        json!({"records": [{"category": "kube-audit", "properties": {"log": text}}]}).to_string(),
        json!({"Verb": "list", "User": event["user"].to_string(), "ObjectRef": event["objectRef"]})
            .to_string(),
        format!("{:#}", json!([gke("io.k8s.core.v1.pods.list", "core/v1/namespaces/a/pods")])),
    ];
    for input in inputs {
        assert_eq!(needs(&input), ["ops:op list pods @a"], "{input}");
    }
}

#[test]
fn gke_paths_hold_names_subresources_and_urls() {
    let status =
        gke("io.k8s.apps.v1.deployments.status.patch", "apps/v1/namespaces/a/deployments/web/status");
    assert_eq!(needs(status), ["ops:op patch deployments.apps/status web~ @a"]);
    assert_eq!(
        needs(gke("io.k8s.core.v1.namespaces.get", "core/v1/namespaces/a")),
        ["ops:op get namespaces a~ @a"]
    );
    assert_eq!(needs(gke("io.k8s.get", "metrics")), ["ops:op get /metrics @Cluster"]);
}

#[test]
fn a_create_has_a_name_only_on_a_subresource() {
    let target = json!({"resource": "pods", "namespace": "a", "name": "web"});
    assert_eq!(needs(event("create", target.clone())), ["ops:op create pods @a"]);
    let eviction = with(target, "subresource", json!("eviction"));
    assert_eq!(needs(event("create", eviction)), ["ops:op create pods/eviction web~ @a"]);
}

#[test]
fn a_patch_that_creates_needs_create_too() {
    let patch = event("patch", json!({"resource": "secrets", "namespace": "a", "name": "db"}));
    let found = needs(with(patch, "responseStatus", json!({"code": 201})));
    assert_eq!(found, ["ops:op patch secrets db @a", "ops:op create secrets db @a"]);
}

#[test]
fn an_impersonated_request_belongs_to_the_impersonated_user() {
    let received = with(list_pods(), "stage", json!("RequestReceived"));
    let complete = with(list_pods(), "impersonatedUser", json!({"username": "ann"}));
    let found = needs(format!("{received}\n{complete}"));
    assert_eq!(found, ["ops:op impersonate users ann @Cluster", "ann list pods @a"]);
}

#[test]
fn a_refused_impersonation_is_all_that_was_asked() {
    let message = format!(
        r#"users "ann" is forbidden: User "{ACCOUNT}" cannot impersonate resource "users" in API group "" at the cluster scope"#
    );
    let found = needs(with(list_pods(), "responseStatus", json!({"code": 403, "message": message})));
    assert_eq!(found, ["ops:op impersonate users ann @Cluster"]);
}

#[test]
fn what_everybody_may_do_is_no_need() {
    let get = |uri: &str| needs(with(event("get", Value::Null), "requestURI", json!(uri)));
    for uri in ["/api?timeout=32s", "/apis/apps/v1", "/version", "/openapi/v3/api/v1", "/readyz"] {
        assert_eq!(get(uri), [""; 0], "{uri}");
    }
    assert_eq!(get("/metrics?a=b"), ["ops:op get /metrics @Cluster"]);
    let review = json!({"resource": "selfsubjectaccessreviews", "apiGroup": "authorization.k8s.io"});
    assert_eq!(needs(event("create", review)), [""; 0]);
}

#[test]
fn a_broken_line_stops_a_pass_and_the_next_is_read() {
    let extract = read("audit.log", format!("{{\"verb\":\"ge\n{}", list_pods()).as_bytes()).unwrap();
    assert_eq!(extract.needs[0].1.provenance.origin.as_ref().unwrap().line, 2);
    assert_eq!(extract.omissions[0].origin.as_ref().unwrap().line, 1);
    assert_eq!(outcome(extract.omissions[0].blocker().as_slice()), Outcome::Inconclusive);
}

#[test]
fn an_event_that_is_cut_short_in_its_body_still_counts() {
    let text = with(list_pods(), "responseObject", json!({"items": "0123456789"})).to_string();
    assert_eq!(needs(json!({"message": text[..text.len() - 8]})), ["ops:op list pods @a"]);
}

#[test]
fn mutated_events_never_panic() {
    let inner = list_pods().to_string();
    let seed =
        format!("{inner}\n{}\n{}", json!({"events": [{"message": inner}]}), gke("io.k8s.a.get", "a/v1/b/c"));
    for round in 0..fuzz_rounds() {
        read("audit.log", mutated(&seed, &mut fastrand::Rng::with_seed(round)).as_slice()).unwrap();
    }
}

fn refused(event: Value, message: &str) -> Value {
    let event = with(event, "responseStatus", json!({"code": 403, "message": message}));
    with(event, "annotations", json!({"authorization.k8s.io/decision": "allow"}))
}

#[test]
fn a_streaming_watch_needs_its_list_too() {
    let watch = event("watch", json!({"resource": "pods"}));
    let found = needs(with(watch, "requestURI", json!("/api/v1/pods?sendInitialEvents=true&watch=true")));
    assert_eq!(found, ["ops:op watch pods @Cluster", "ops:op list pods @Cluster"]);
}

#[test]
fn each_impersonated_group_uid_and_extra_is_a_need() {
    let other = json!({"username": "system:serviceaccount:a:b", "uid": "7", "groups": ["team", "system:authenticated"], "extra": {"k": ["v"]}});
    let found = needs(with(list_pods(), "impersonatedUser", other));
    let expected = [
        "ops:op impersonate serviceaccounts b @a",
        "ops:op impersonate groups team @Cluster",
        "ops:op impersonate uids.authentication.k8s.io 7 @Cluster",
        "ops:op impersonate userextras.authentication.k8s.io/k v @Cluster",
        "system:serviceaccount:a:b list pods @a",
    ];
    assert_eq!(found, expected);
}

#[test]
fn the_groups_that_the_server_gives_an_account_are_not_impersonated() {
    let groups = ["system:serviceaccounts", "system:serviceaccounts:a", "system:authenticated"];
    let found = needs(with(
        list_pods(),
        "impersonatedUser",
        json!({"username": "system:serviceaccount:a:b", "groups": groups}),
    ));
    assert_eq!(found, ["ops:op impersonate serviceaccounts b @a", "a:b list pods @a"]);
}

#[test]
fn a_constrained_impersonation_is_met_by_its_pair_or_by_the_plain_right() {
    let event = with(list_pods(), "impersonatedUser", json!({"username": "ann"}));
    let found = needs(with(
        event,
        "authenticationMetadata",
        json!({"impersonationConstraint": "impersonate:user-info"}),
    ));
    let pair = "impersonate-on:user-info:list pods or impersonate:user-info users.authentication.k8s.io ann";
    assert_eq!(found[0], format!("ops:op {pair} or impersonate users ann @a"));
}

#[test]
fn a_refused_constrained_impersonation_never_needs_the_request_itself() {
    let message = format!(
        r#"pods is forbidden: User "{ACCOUNT}" cannot impersonate-on:serviceaccount:list resource "pods" in API group "" in the namespace "a""#
    );
    let found = needs(with(list_pods(), "responseStatus", json!({"code": 403, "message": message})));
    assert_eq!(found, ["ops:op omitted unless impersonate serviceaccounts @Cluster"]);
}

#[test]
fn a_websocket_that_is_refused_without_a_reason_needs_create_on_its_subresource() {
    let exec =
        event("get", json!({"resource": "pods", "subresource": "exec", "name": "web", "namespace": "a"}));
    assert_eq!(
        needs(refused(exec, r#"pods "web" is forbidden: "#)),
        ["ops:op create pods/exec web~ @a", "ops:op get pods/exec web~ @a"]
    );
}

#[test]
fn the_owner_of_a_refused_reference_is_in_the_body_or_is_an_omission() {
    let message = r#"pods "a" is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: , <nil>"#;
    let event = refused(event("create", json!({"resource": "pods", "namespace": "a"})), message);
    assert_eq!(read("audit.log", event.to_string().as_bytes()).unwrap().subjects_omissions.len(), 1);
    let owner = json!({"apiVersion": "x.io/v1", "kind": "Db", "name": "db", "blockOwnerDeletion": true});
    let found = needs(with(event, "requestObject", json!({"metadata": {"ownerReferences": [owner]}})));
    assert_eq!(found[0], "ops:op update Db.x.io/finalizers db~ @a");
}

#[test]
fn a_later_refusal_without_a_message_is_an_omission_of_that_subject_alone() {
    let found = read("audit.log", refused(list_pods(), "").to_string().as_bytes()).unwrap();
    assert_eq!((found.omissions.len(), found.subjects_omissions[0].0.username()), (0, ACCOUNT.into()));
}

#[test]
fn an_export_that_is_not_json_events_says_how_to_get_them() {
    let csv = format!("@message\n\"{}\"", list_pods().to_string().replace('"', "\"\""));
    let yaml = "insertId: a\nprotoPayload:\n  serviceName: k8s.io\n".to_owned();
    let flat = json!([{"user.username": "a", "objectRef.resource": "pods"}]).to_string();
    let rows = json!({"tables": [{"columns": [{"name": "ObjectRef"}], "rows": []}]}).to_string();
    for export in [csv, yaml, flat, rows] {
        let found =
            crate::sources::formats::read(crate::sources::Input::open("a", None, export.as_bytes()).unwrap());
        assert!(found.err().unwrap().to_string().to_lowercase().contains("json"), "{export}");
    }
}

#[test]
fn only_what_is_held_of_an_event_has_a_limit() {
    let half = format!("\"{}\"", "a".repeat(stream::MAX_HELD_BYTES / 2));
    let omitted = |fields: String| {
        let found = read("audit.log", format!("{{{fields}}}\n{}", list_pods()).as_bytes()).unwrap();
        assert_eq!(lines(&found), ["ops:op list pods @a"]);
        Vec::from_iter(found.omissions.iter().map(|omission| omission.kind))
    };
    assert_eq!(omitted(format!(r#""verb": {half}, "other": {half}"#)), [OmissionKind::LimitReached]);
    assert_eq!(omitted(format!(r#""a": [{half}, {half}], "responseObject": [{half}, {half}]"#)), []);
}
