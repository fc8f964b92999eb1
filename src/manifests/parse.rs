//! The text of a manifest file, turned into objects.

use std::sync::Arc;

use serde_json::Value;

use super::document::documents;
use super::object::{Kind, Object};
use super::validate;
use super::wrapping::{TEMPLATE_ACTION, UNRENDERED, likely_cause, unwrapped};
use crate::model::Origin;

/// The objects of one file that bear on a run.
#[derive(Debug, Default)]
pub struct Parsed {
    pub name: Arc<str>,
    pub objects: Vec<Object>,
    /// The `apiVersion` and `kind` of each object of another kind.
    pub others: Vec<Value>,
}

impl Parsed {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.others.is_empty()
    }
}

pub fn parse(file: &str, text: &str) -> Result<Parsed, String> {
    let file: Arc<str> = file.into();
    let at = |line| Origin { file: file.clone(), line };
    let text = &*unwrapped(text);
    let documents = documents(text).map_err(|(line, cause)| {
        let (line, cause) = likely_cause(text).unwrap_or((line, &cause));
        format!("{}: {cause}", at(line))
    })?;
    let mut template_line = None;
    let is_from_chart = text.contains("\n# Source: ") || text.starts_with("# Source: ");
    let mut parsed = Parsed { name: file.clone(), ..Parsed::default() };
    let mut pending: Vec<_> = documents.into_iter().rev().collect();
    while let Some((line, mut document)) = pending.pop() {
        let (api_version, kind) = (document.text("apiVersion"), document.text("kind"));
        for (item_line, mut item) in document.items.drain(..).rev() {
            // The items of a typed list, such as a RoleList, need not repeat their kind.
            if let Some(kind) = kind.strip_suffix("List").filter(|kind| !kind.is_empty()) {
                item.fields.entry("kind").or_insert(kind.into());
                item.fields.entry("apiVersion").or_insert(api_version.as_str().into());
            }
            pending.push((item_line.max(line), item));
        }
        let is_typed = !api_version.is_empty() && !kind.is_empty();

        let is_rbac = ["rules", "roleRef"].iter().any(|key| document.fields.contains_key(*key));
        if !is_typed && is_rbac && document.fields.contains_key("metadata") {
            return Err(format!("{}: this object lacks its apiVersion or kind", at(line)));
        }
        if kind == "Template" && document.has_objects {
            template_line = Some(line);
        }
        let body = Value::Object(document.fields);
        let Some(kind) = Kind::of_manifest(&api_version, &kind) else {
            if is_typed && !parsed.others.contains(&body) {
                parsed.others.push(body);
            }
            continue;
        };
        let defect = validate::defect(&body);
        let object = Object { origin: Some(at(line)), defect, is_from_chart, ..Object::new(kind, body) };
        let names = format!("{}{}{}", object.name, object.namespace, object.body["subjects"]);
        if TEMPLATE_ACTION.is_match(&names) {
            return Err(format!("{}: {UNRENDERED}", at(line)));
        }
        if object.name.is_empty() && object.text("/metadata/generateName").is_empty() {
            let is_unquoted = object.body["metadata"].get("name").is_some_and(|name| !name.is_string());
            let hint = if is_unquoted { " that is a string; put it in quotes" } else { "" };
            return Err(format!("{}: this {kind} has no metadata.name{hint}", at(line)));
        }
        parsed.objects.push(object);
    }
    // Beside other objects it is one of them, and applying it creates nothing that it holds.
    if let Some(line) = template_line
        && parsed.objects.is_empty()
    {
        return Err(format!(
            "{}: this is an OpenShift Template. Render it first: oc process --local -f FILE | kubectl rbac-probe check --manifests -",
            at(line)
        ));
    }
    Ok(parsed)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROLE: &str =
        "apiVersion: rbac.authorization.k8s.io/v1beta1\nkind: Role\nmetadata: {name: r}\nrules: null\n";

    fn names(text: &str) -> Vec<String> {
        let objects = parse("m", text).unwrap().objects;
        objects.iter().map(|object| format!("{object} {}", object.origin.as_ref().unwrap())).collect()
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
