//! The documents of a YAML or JSON file, read as kubectl reads them.

use std::fmt;

use regex::Regex;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, MergeKeyPolicy, NonFiniteFloatPolicy, Spanned};

use super::object::Kind;
use crate::yaml;

const MERGE_KEY: &str = "<<";

/// Each with its line, which is 0 in JSON. An error has its line too.
pub fn documents(text: &str) -> Result<Vec<(u64, Document)>, (u64, String)> {
    // kubectl takes JSON objects one after another, which YAML does not. It is also much faster.
    if text.trim_start().starts_with('{') {
        let stream = serde_json::Deserializer::from_str(text).into_iter();
        if let Ok(documents) = stream.map(|document| document.map(|d| (0, d))).collect() {
            return Ok(documents);
        }
    }
    match yaml_documents(text) {
        // kubectl lets a comment touch a closing quote or bracket, which the standard does not.
        Err((_, cause)) if cause.starts_with("comments must be separated") => {
            let touching = Regex::new(r#"([^\s\[{,]["'\]}])#"#).expect("the pattern is valid");
            yaml_documents(&touching.replace_all(text, "$1 #"))
        }
        documents => documents,
    }
}

fn yaml_documents(text: &str) -> Result<Vec<(u64, Document)>, (u64, String)> {
    // Charts often render a label twice, and Helm and kubectl take the last.
    let mut options = yaml::options(DuplicateKeyPolicy::LastWins);
    // kubectl reads YAML 1.1, where `yes` and `on` are booleans, and it has its own way to merge.
    options.strict_booleans = false;
    options.merge_keys = MergeKeyPolicy::AsOrdinary;
    // It also converts to JSON, which has no `.inf`.
    options.non_finite_float_policy = NonFiniteFloatPolicy::Reject;
    let documents: Vec<Spanned<Document>> =
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| yaml::explain(&error))?;
    Ok(documents.into_iter().map(|document| (document.referenced.line(), document.value)).collect())
}

/// A document, or an item of a list. Unrelated kinds are emptied at once, so that a cluster dump
/// never sits in memory whole.
#[derive(Default)]
pub struct Document {
    pub fields: Map<String, Value>,
    pub items: Vec<(u64, Document)>,
    /// It has the field in which an OpenShift Template keeps its manifests.
    pub has_objects: bool,
}

impl Document {
    pub fn text(&self, key: &str) -> String {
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
        let (mut document, mut has_merged) = (Document::default(), false);
        while let Some(key) = entries.next_key::<String>()? {
            has_merged |= key == MERGE_KEY;
            document.has_objects |= key == "objects";
            match key.as_str() {
                "kind" if document.fields.contains_key("kind") && !has_merged => {
                    return Err(serde::de::Error::custom(
                        "`kind` appears twice. Separate the objects with a line of ---",
                    ));
                }
                "items" => document.items = entries.next_value::<Document>()?.items,
                "status" => {
                    // Only whether there is one matters.
                    let status = entries.next_value::<Option<serde::de::IgnoredAny>>()?;
                    document.fields.insert(key, status.map_or(Value::Null, |_| Map::new().into()));
                }
                _ => insert(&mut document.fields, key, entries.next_value()?),
            }
        }
        let (api_version, kind) = (document.text("apiVersion"), document.text("kind"));
        if !api_version.is_empty() && !kind.is_empty() && Kind::of_manifest(&api_version, &kind).is_none() {
            document.fields.retain(|key, _| key == "apiVersion" || key == "kind");
        }
        Ok(document)
    }
}

/// In kubectl a merge key overrides the keys before it, although the YAML standard says otherwise.
/// Of several mappings in one merge, the first wins.
fn insert(fields: &mut Map<String, Value>, key: String, mut value: Value) {
    resolve_merges(&mut value);
    match value {
        Value::Object(merged) if key == MERGE_KEY => fields.extend(merged),
        Value::Array(mappings) if key == MERGE_KEY => {
            for mapping in mappings.into_iter().rev() {
                insert(fields, key.clone(), mapping);
            }
        }
        value => drop(fields.insert(key, value)),
    }
}

fn resolve_merges(value: &mut Value) {
    match value {
        Value::Object(fields) if fields.contains_key(MERGE_KEY) => {
            for (key, value) in std::mem::take(fields) {
                insert(fields, key, value);
            }
        }
        Value::Object(fields) => fields.values_mut().for_each(resolve_merges),
        Value::Array(items) => items.iter_mut().for_each(resolve_merges),
        _ => {}
    }
}
