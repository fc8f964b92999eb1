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
