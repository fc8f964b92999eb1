//! Why the API server would refuse an object that grants or is granted, whatever its release.
//!
//! The rules of a role and the subjects of a binding are judged where they are read, in `rbac/`.

use serde_json::Value;

use crate::model::{is_dns_subdomain, is_namespace_name};

const METADATA_FIELDS: [&str; 15] = [
    "name",
    "generateName",
    "namespace",
    "labels",
    "annotations",
    "ownerReferences",
    "finalizers",
    "selfLink",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
];
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// `None` for a sound object, and for a kind that is not judged.
pub fn defect(object: &Value) -> Option<String> {
    let kind = object["kind"].as_str()?;
    let own_fields: &[&str] = match kind {
        "Role" => &["rules"],
        "ClusterRole" => &["rules", "aggregationRule"],
        "RoleBinding" | "ClusterRoleBinding" => &["roleRef", "subjects"],
        "ServiceAccount" => &["secrets", "imagePullSecrets", "automountServiceAccountToken"],
        "Namespace" => &["spec", "status"],
        _ => return None,
    };
    let metadata = &object["metadata"];
    unknown_field_of(object, own_fields)
        .or_else(|| bad_list(object))
        .or_else(|| bad_name(kind, object))
        .or_else(|| bad_labels(&metadata["labels"]))
        .or_else(|| bad_annotations(&metadata["annotations"]))
        .or_else(|| bad_aggregation(&object["aggregationRule"]))
}

/// kubectl asks for strict validation, so one misplaced field stops the whole object.
fn unknown_field_of(object: &Value, own_fields: &[&str]) -> Option<String> {
    let mut subjects = object["subjects"].as_array().into_iter().flatten();
    unknown_field(object, "", &[&["apiVersion", "kind", "metadata"], own_fields].concat())
        .or_else(|| unknown_field(&object["metadata"], "metadata.", &METADATA_FIELDS))
        .or_else(|| unknown_field(&object["roleRef"], "roleRef.", &["apiGroup", "kind", "name"]))
        .or_else(|| {
            subjects
                .find_map(|it| unknown_field(it, "subjects[].", &["apiGroup", "kind", "name", "namespace"]))
        })
}

fn unknown_field(mapping: &Value, path: &str, known: &[&str]) -> Option<String> {
    // `kubectl apply` drops the fields that have no value.
    let (key, _) = mapping
        .as_object()?
        .iter()
        .find(|(key, value)| !value.is_null() && !known.contains(&key.as_str()))?;
    Some(format!("it has the unknown field {path}{key}"))
}

fn bad_list(object: &Value) -> Option<String> {
    let lists = [
        "/metadata/finalizers",
        "/metadata/ownerReferences",
        "/metadata/managedFields",
        "/secrets",
        "/imagePullSecrets",
    ];
    let is_bad =
        |pointer: &&str| object.pointer(pointer).is_some_and(|value| !value.is_null() && !value.is_array());
    let pointer = lists.into_iter().find(is_bad)?;
    Some(format!("its {} is not a list", pointer[1..].replace('/', ".")))
}

fn bad_name(kind: &str, object: &Value) -> Option<String> {
    let is_namespaced = !kind.starts_with("Cluster") && kind != "Namespace";
    match &object["metadata"]["namespace"] {
        Value::Null => {}
        Value::String(name) if name.is_empty() || !is_namespaced || is_namespace_name(name) => {}
        other => return Some(format!("{other} is not a namespace's name")),
    }
    let is_path_segment = |name: &str| !name.contains(['/', '%']) && name != "." && name != "..";
    if let Some(role) = object["roleRef"]["name"].as_str()
        && !is_path_segment(role)
    {
        return Some(format!("{role:?} is not a valid name for a role"));
    }
    let name = object["metadata"]["name"].as_str()?;
    let is_valid = match kind {
        "Namespace" => is_namespace_name(name),
        "ServiceAccount" => is_dns_subdomain(name),
        _ => is_path_segment(name),
    };
    (!is_valid).then(|| format!("{name:?} is not a valid name for a {kind}"))
}

fn bad_labels(labels: &Value) -> Option<String> {
    bad_mapping("label", labels, is_qualified_name).or_else(|| {
        let mut values = labels.as_object()?.iter().filter_map(|(key, value)| Some((key, value.as_str()?)));
        let (key, _) = values.find(|(_, value)| !value.is_empty() && !is_label_word(value))?;
        Some(format!(
            "the label {key} must be at most 63 letters, digits, '-', '_' and '.', and start and end with a letter or digit"
        ))
    })
}

fn bad_annotations(annotations: &Value) -> Option<String> {
    bad_mapping("annotation", annotations, |key| is_qualified_name(&key.to_lowercase())).or_else(|| {
        let sizes = annotations
            .as_object()?
            .iter()
            .map(|(key, value)| key.len() + value.as_str().map_or(0, str::len));
        (sizes.sum::<usize>() > MAX_ANNOTATION_BYTES)
            .then(|| "its annotations are larger than 256 KiB".into())
    })
}

/// No value is quoted, as an annotation may hold anything.
fn bad_mapping(what: &str, mapping: &Value, is_valid_key: impl Fn(&str) -> bool) -> Option<String> {
    let entries = match mapping {
        Value::Null => return None,
        Value::Object(entries) => entries,
        _ => return Some(format!("its {what}s are not a mapping")),
    };
    for (key, value) in entries {
        if !is_valid_key(key) {
            return Some(format!("{key:?} is not a valid {what} key"));
        }
        if !value.is_string() && !value.is_null() {
            return Some(format!("the value of the {what} {key} is not a string; put it in quotes"));
        }
    }
    None
}

fn bad_aggregation(rule: &Value) -> Option<String> {
    if rule.is_null() {
        return None;
    }
    let selectors = rule["clusterRoleSelectors"].as_array().map_or(&[][..], Vec::as_slice);
    let bad_selector = |selector: &Value| {
        let path = "aggregationRule.clusterRoleSelectors[].";
        unknown_field(selector, path, &["matchLabels", "matchExpressions"])
            .or_else(|| bad_labels(&selector["matchLabels"]))
    };
    unknown_field(rule, "aggregationRule.", &["clusterRoleSelectors"])
        .or_else(|| selectors.is_empty().then(|| "its aggregationRule has no selector".into()))
        .or_else(|| selectors.iter().find_map(bad_selector))
}

/// `name` or `example.com/name`.
fn is_qualified_name(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => is_dns_subdomain(prefix) && is_label_word(name),
        None => is_label_word(key),
    }
}

fn is_label_word(word: &str) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    word.len() <= 63
        && word.starts_with(is_end)
        && word.ends_with(is_end)
        && word.chars().all(|c| is_end(c) || "-_.".contains(c))
}
