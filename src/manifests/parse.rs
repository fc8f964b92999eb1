//! The text of a manifest file, turned into objects.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use super::document::documents;
use super::object::{Kind, Object};
use super::packed::{Packed, packed, unpacked};
use super::sieve::{Sieve, TypeMeta};
use super::validate;
use super::wrapping::{TEMPLATE_ACTION, UNRENDERED, likely_cause, unwrapped};
use crate::model::Origin;

/// The objects of one file that bear on a run.
#[derive(Debug, Default)]
pub struct Parsed {
    pub name: Arc<str>,
    pub objects: Vec<Packed>,
    /// The types of all other objects.
    pub others: IndexSet<TypeMeta>,
    /// The namespace and account of each workload among those.
    pub other_accounts: BTreeSet<(String, String)>,
}

impl Parsed {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.others.is_empty()
    }
}

pub fn parse(file: &str, text: &str, sieve: &mut Sieve) -> Result<Parsed, String> {
    let file: Arc<str> = file.into();
    let at = |line| Origin { file: file.clone(), line };
    let text = &*unwrapped(text);
    let documents = documents(text, sieve).map_err(|(line, cause)| {
        let (line, cause) =
            likely_cause(text).filter(|_| !cause.contains("the limit of")).unwrap_or((line, &cause));
        format!("{}: {cause}", at(line))
    })?;
    let mut template_line = None;
    let templates = templates(text);
    let is_from_chart = !templates.is_empty();
    // Nobody can edit a line of a pipe.
    let origin = |line| match templates[..templates.partition_point(|(start, _)| *start <= line)].last() {
        Some((_, template)) if &*file == Origin::STANDARD_INPUT => {
            Origin { file: (*template).into(), line: 0 }
        }
        _ => at(line),
    };
    let mut parsed = Parsed {
        name: file.clone(),
        objects: Vec::new(),
        others: take(&mut sieve.dropped),
        other_accounts: take(&mut sieve.dropped_accounts),
    };
    let mut pending = documents.0;
    pending.reverse();
    while let Some((line, document)) = pending.pop() {
        let list = &document.type_meta;
        for (item_line, mut item) in document.items.0.into_iter().rev() {
            inherit(&mut item.type_meta, list);
            pending.push((item_line.max(line), item));
        }
        if document.is_template {
            template_line = Some(line);
        }
        let (type_meta, Some(mut json)) = (document.type_meta, document.json) else { continue };
        let mut body = unpacked(&json);
        let Some(kind) = type_meta.known_kind().filter(|_| type_meta.is_given()) else {
            if type_meta.is_given() {
                parsed.others.insert(type_meta);
            } else if body.get("rules").is_some() || body.get("roleRef").is_some() {
                return Err(format!("{}: this object lacks its apiVersion or kind", at(line)));
            }
            continue;
        };
        if TypeMeta::of(&body) != type_meta {
            (body["apiVersion"], body["kind"]) = (type_meta.api_version.into(), type_meta.kind.into());
            json = packed(&body);
        }
        let object = checked(kind, body).map_err(|cause| format!("{}: {cause}", at(line)))?;
        parsed
            .objects
            .push(Packed::new(Object { origin: Some(origin(line)), is_from_chart, ..object }, json));
    }
    // Beside other objects it is one of them, and applying it creates nothing that it holds.
    if let Some(line) = template_line
        && parsed.objects.is_empty()
        && !parsed.others.iter().any(|other| other.known_kind().is_some())
    {
        return Err(format!(
            "{}: this is an OpenShift Template. Render it first: oc process --local -f FILE | kubectl rbac-probe check --manifests -",
            at(line)
        ));
    }
    Ok(parsed)
}

/// Helm names each object's template in a comment above it. Each comes with its line.
fn templates(text: &str) -> Vec<(u64, &str)> {
    let lines = text.lines().zip(1..);
    lines.filter_map(|(line, number)| Some((number, line.strip_prefix("# Source: ")?.trim()))).collect()
}

/// The items of a typed list, such as a RoleList, need not repeat their type.
fn inherit(item: &mut TypeMeta, list: &TypeMeta) {
    let Some(kind) = list.kind.strip_suffix("List").filter(|kind| !kind.is_empty()) else { return };
    if item.kind.is_empty() {
        item.kind = kind.into();
    }
    if item.api_version.is_empty() {
        item.api_version.clone_from(&list.api_version);
    }
}

fn checked(kind: Kind, body: Value) -> Result<Object, String> {
    let object = Object { defect: validate::defect(&body), ..Object::new(kind, body) };
    let names = format!("{}{}{}", object.name, object.namespace, object.body["subjects"]);
    if TEMPLATE_ACTION.is_match(&names) {
        return Err(UNRENDERED.into());
    }
    if object.name.is_empty() && object.text("/metadata/generateName").is_empty() {
        let is_unquoted = object.body["metadata"].get("name").is_some_and(|name| !name.is_string());
        let hint = if is_unquoted { " that is a string; put it in quotes" } else { "" };
        return Err(format!("this {kind} has no metadata.name{hint}"));
    }
    Ok(object)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifests::Focus;

    const ROLE: &str =
        "apiVersion: rbac.authorization.k8s.io/v1beta1\nkind: Role\nmetadata: {name: r}\nrules: null\n";

    fn parse(file: &str, text: &str) -> Result<Parsed, String> {
        super::parse(file, text, &mut Sieve::default())
    }

    fn names(text: &str) -> Vec<String> {
        let objects = parse("m", text).unwrap().objects;
        objects
            .iter()
            .map(|object| format!("{} {}", object.unpack(), object.origin.as_ref().unwrap()))
            .collect()
    }

    #[test]
    fn only_the_workloads_in_focus_are_kept() {
        let objects = [
            ("v1", "Pod", "ops", "a"),
            ("v1", "ConfigMap", "ops", "a"),
            ("v1", "ConfigMap", "other", "a"),
            ("v1", "ServiceAccount", "other", "a"),
            ("apps/v1", "Deployment", "other", "a"),
            ("apps/v1", "Deployment", "other", "wanted"),
            ("apps/v1", "Deployment", "", "a"),
        ];
        let text = objects.map(|(api, kind, namespace, name)| {
            format!("apiVersion: {api}\nkind: {kind}\nmetadata: {{name: {name}, namespace: '{namespace}'}}\n")
        });
        let focus =
            Focus { namespaces: Some(vec!["ops".into()]), name: Some("wanted".into()), has_pods: false };
        let parsed = super::parse("m", &text.join("---\n"), &mut Sieve::new(focus)).unwrap();
        let kept: Vec<String> = parsed.objects.iter().map(|object| object.unpack().to_string()).collect();
        assert_eq!(
            kept,
            ["ConfigMap ops/a", "ServiceAccount other/a", "Deployment other/wanted", "Deployment a"]
        );
        assert_eq!(parsed.others.len(), 3);
    }

    #[test]
    fn each_limit_is_named() {
        let role = |values: usize| {
            let verbs = "0,".repeat(values - 1);
            format!(
                r#"{{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "rules": [{verbs}0]}}"#
            )
        };
        let nested = format!(r#"{{"a": {}{}}}"#, "[".repeat(121), "]".repeat(121));
        for (text, limit) in [
            (role(1_000_000), "limit of 1000000 values"),
            (r#"{"metadata": {}}"#.repeat(300_001), "limit of 200000 objects"),
            (nested, "limit of 120 levels"),
        ] {
            let error = parse("m", &text).unwrap_err();
            assert!(error.contains(limit), "{error}");
        }
    }

    #[test]
    fn empty_and_unrelated_documents_are_passed_over() {
        let text =
            format!("---\n# none\n---\napiVersion: iam.test/v1\nkind: Role\nitems: 3\n---\n{ROLE}---\n");
        assert_eq!(names(&text), ["Role r m:8"]);
        assert_eq!(names(&text.replace('\n', "\r\n")), ["Role r m:8"]);
    }

    #[test]
    fn lists_keep_their_order_and_lines() {
        let text =
            "apiVersion: v1\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\nkind: NamespaceList\n";
        assert_eq!(names(text), ["Namespace a m:3", "Namespace b m:4"]);
    }

    #[test]
    fn json_objects_may_follow_each_other() {
        let object = r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}"#;
        let list = format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{object}]}}"#);
        assert_eq!(names(&format!("{object}\n{list}")), ["Namespace a m", "Namespace a m"]);
    }

    #[test]
    fn a_template_is_told_to_be_rendered() {
        for name in ["{{ include \"x.name\" . }}", "\"{{ .Release.Name }}\""] {
            let error = parse("m", &ROLE.replace("{name: r}", &format!("\n  name: {name}"))).unwrap_err();
            assert!(error.contains("unrendered Helm template"), "{error}");
        }
    }

    #[test]
    fn a_role_without_a_kind_is_not_lost() {
        let error = parse("m", &ROLE.replace("kind: Role\n", "")).unwrap_err();
        assert_eq!(error, "m:1: this object lacks its apiVersion or kind");
    }
}
