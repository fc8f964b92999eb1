//! Roles, bindings and checks in a few words each, for unit tests.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Policy;
use crate::manifests::{Kind, Object};
use crate::model::{
    Access, Basis, Check, Evidence, Level, PolicyRule, Provenance, Purpose, RBAC_GROUP, Resource,
    ResourceName, Scope, SourceKind, Subject, Verdict,
};

/// The account that every test is about.
pub fn operator() -> Subject {
    Subject::service_account("ops", "widgets").unwrap()
}

/// `VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAME]`, or `VERB /URL`.
pub fn access(text: &str) -> Access {
    let words: Vec<&str> = text.split_whitespace().chain([""]).collect();
    if words[1].starts_with('/') {
        return Access::url(words[0], words[1]);
    }
    let ResourceName { name: plural, group, subresource } = words[1].parse().unwrap();
    let group = group.unwrap_or_default();
    Access::new(words[0], Resource { plural, group, subresource, name: words[2].into() })
}

/// Accesses between semicolons, each of which may have several verbs: `get,list pods; get /metrics`.
pub fn rules(text: &str) -> Vec<PolicyRule> {
    let rule = |text: &str| {
        let access = access(text);
        PolicyRule { verbs: access.verb.split(',').map(Into::into).collect(), ..PolicyRule::from(&access) }
    };
    text.split_terminator(';').map(rule).collect()
}

/// A required check that was refused: an access, then `@NAMESPACE`, or `@` for cluster scope.
pub fn refused(text: &str) -> Check {
    let (text, namespace) = text.split_once('@').unwrap();
    Check {
        access: Arc::new(access(text)),
        scope: Scope::from_namespace(namespace),
        purpose: Purpose::Request,
        level: Level::Required,
        needs: Arc::new([Arc::new(Provenance::new(SourceKind::Flag, "test", Basis::Stated))]),
        verdict: Verdict::Forbidden("".into()),
        evidence: Evidence::Manifests,
        cause: None,
        avoided_by: Vec::new(),
        baselined: false,
        accepted: None,
    }
}

/// The reverse of [`refused`], whatever the verdict.
pub fn written(check: &Check) -> String {
    format!("{} @{}", check.access, check.scope.namespace().unwrap_or_default()).replace('"', "")
}

/// `NAMESPACE/NAME` is a Role, and `NAME` a ClusterRole.
pub fn role(id: &str, granted: &str) -> Value {
    object("Role", id, json!({"rules": rules(granted)}))
}

pub fn labelled(mut object: Value, key: &str, value: &str) -> Value {
    object["metadata"]["labels"][key] = value.into();
    object
}

/// A ClusterRole that aggregates those with the label `LABEL: "true"`.
pub fn aggregating(name: &str, label: &str) -> Value {
    object(
        "Role",
        name,
        json!({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {label: "true"}}]}}),
    )
}

/// Binds a role to [`operator`], in a namespace or, if that is empty, cluster-wide.
pub fn binding(namespace: &str, role: &str) -> Value {
    binding_to(namespace, role, json!({"kind": "ServiceAccount", "namespace": "ops", "name": "widgets"}))
}

pub fn binding_to(namespace: &str, role: &str, subject: Value) -> Value {
    let (kind, name) = role.split_once('/').map_or(("ClusterRole", role), |(_, name)| ("Role", name));
    let id = if namespace.is_empty() { name.into() } else { format!("{namespace}/{name}") };
    object("RoleBinding", &id, json!({"roleRef": {"kind": kind, "name": name}, "subjects": [subject]}))
}

fn object(kind: &str, id: &str, mut body: Value) -> Value {
    let (prefix, namespace, name) = match id.split_once('/') {
        Some((namespace, name)) => ("", namespace, name),
        None => ("Cluster", "", id),
    };
    body["apiVersion"] = format!("{RBAC_GROUP}/v1").into();
    body["kind"] = format!("{prefix}{kind}").into();
    body["metadata"] = json!({"namespace": namespace, "name": name});
    body
}

pub fn parsed(body: &Value) -> Object {
    let kind = Kind::of_manifest(body["apiVersion"].as_str().unwrap(), body["kind"].as_str().unwrap());
    Object::new(kind.unwrap(), body.clone())
}

pub fn policy(objects: &[Value]) -> Policy {
    let mut policy = Policy::default();
    for object in objects {
        assert_eq!(policy.apply(&parsed(object)), Ok(None));
    }
    policy.aggregate();
    policy
}
