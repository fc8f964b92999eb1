//! The text of a manifest file, turned into objects.

use std::fmt;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, Spanned};

use super::object::{Kind, Object};
use crate::model::Origin;
use crate::yaml;

static TEMPLATE_ACTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{-?\s*(\$?\.(Values|Release|Chart|Capabilities)\b|(include|template|tpl|toYaml|if|range|with|define|end)\b|/\*)")
        .expect("the pattern is valid")
});

/// The objects of one file that bear on a run.
#[derive(Debug, Default)]
pub struct Parsed {
    pub objects: Vec<Object>,
    /// Whether it held any Kubernetes object, of whatever kind.
    pub has_objects: bool,
}

pub fn parse(file: &str, text: &str) -> Result<Parsed, String> {
    let file: Arc<str> = file.into();
    let at = |line| Origin { file: file.clone(), line };
    let unrendered = |line| {
        format!(
            "{}: this is an unrendered Helm template. Render it first: helm template CHART | kubectl rbac-probe check --manifests -",
            at(line)
        )
    };
    let documents = documents(text).map_err(|(line, cause)| match TEMPLATE_ACTION.find(text) {
        Some(action) => unrendered(text[..action.start()].matches('\n').count() as u64 + 1),
        None => format!("{}: {cause}", at(line)),
    })?;
    let mut parsed = Parsed::default();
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
        parsed.has_objects |= is_typed;
        let is_rbac = ["rules", "roleRef"].iter().any(|key| document.fields.contains_key(*key));
        if !is_typed && is_rbac && document.fields.contains_key("metadata") {
            return Err(format!("{}: this object lacks its apiVersion or kind", at(line)));
        }
        let Some(kind) = Kind::of_manifest(&api_version, &kind) else { continue };
        let object = Object { origin: Some(at(line)), ..Object::new(kind, Value::Object(document.fields)) };
        let names = format!("{}{}{}", object.name, object.namespace, object.body["subjects"]);
        if TEMPLATE_ACTION.is_match(&names) {
            return Err(unrendered(line));
        }
        if object.name.is_empty() && object.text("/metadata/generateName").is_empty() {
            return Err(format!("{}: this {kind} has no metadata.name", at(line)));
        }
        parsed.objects.push(object);
    }
    Ok(parsed)
}

fn documents(text: &str) -> Result<Vec<(u64, Document)>, (u64, String)> {
    // kubectl takes JSON objects one after another, which YAML does not. It is also much faster.
    if text.trim_start().starts_with('{') {
        let stream = serde_json::Deserializer::from_str(text).into_iter();
        if let Ok(documents) = stream.map(|document| document.map(|d| (0, d))).collect() {
            return Ok(documents);
        }
    }
    // Charts often render a label twice, and Helm and kubectl take the last.
    let options = yaml::options(DuplicateKeyPolicy::LastWins);
    let documents: Vec<Spanned<Document>> =
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| yaml::explain(&error))?;
    Ok(documents.into_iter().map(|document| (document.referenced.line(), document.value)).collect())
}

/// A document, or an item of a list. Unrelated kinds are emptied at once, so that a cluster dump
/// never sits in memory whole.
#[derive(Default)]
struct Document {
    fields: Map<String, Value>,
    items: Vec<(u64, Document)>,
}

impl Document {
    fn text(&self, key: &str) -> String {
        self.fields.get(key).and_then(Value::as_str).unwrap_or_default().into()
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DocumentVisitor)
    }
}

struct DocumentVisitor;

/// Whatever is neither a map nor a list is no object, and is passed over.
macro_rules! pass_over {
    ($($method:ident($($type:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $type)?) -> Result<Document, E> {
            Ok(Document::default())
        }
    )*};
}

impl<'de> Visitor<'de> for DocumentVisitor {
    type Value = Document;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    pass_over!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Document, A::Error> {
        let mut list = Document::default();
        while let Some(item) = items.next_element::<Spanned<Document>>()? {
            list.items.push((item.referenced.line(), item.value));
        }
        Ok(list)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Document, A::Error> {
        let mut document = Document::default();
        while let Some(key) = entries.next_key::<String>()? {
            match key.as_str() {
                "items" => document.items = entries.next_value::<Document>()?.items,
                "status" => drop(entries.next_value::<serde::de::IgnoredAny>()?),
                _ => drop(document.fields.insert(key, entries.next_value()?)),
            }
        }
        let (api_version, kind) = (document.text("apiVersion"), document.text("kind"));
        if !api_version.is_empty() && !kind.is_empty() && Kind::of_manifest(&api_version, &kind).is_none() {
            document.fields.retain(|key, _| key == "apiVersion" || key == "kind");
        }
        Ok(document)
    }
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
