//! The documents of a YAML or JSON file, read as kubectl reads them.

use std::cell::RefCell;
use std::fmt;

use regex::Regex;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::error::Category;
use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, MergeKeyPolicy, NonFiniteFloatPolicy, Spanned};

use super::packed::packed;
use super::sieve::{Sieve, TypeMeta};
use super::tree::{MERGE_KEY, Tree, insert};
use crate::yaml;

thread_local! {
    /// The YAML parser has no way to hand state to the documents of a stream.
    static SIEVE: RefCell<Sieve> = RefCell::default();
}

/// A document, or an item of a list.
#[derive(Default)]
pub struct Document {
    pub type_meta: TypeMeta,
    /// Its fields but `items`. `None` if the sieve dropped them.
    pub json: Option<Box<str>>,
    pub items: Documents,
    /// It is an OpenShift Template that holds manifests.
    pub is_template: bool,
}

/// Each with its line, which is 0 in JSON. Those with nothing left in them take no room.
#[derive(Default)]
pub struct Documents(pub Vec<(u64, Document)>);

impl Extend<Spanned<Document>> for Documents {
    fn extend<I: IntoIterator<Item = Spanned<Document>>>(&mut self, documents: I) {
        for Spanned { value, referenced, .. } in documents {
            if value.json.is_some() || !value.items.0.is_empty() || value.is_template {
                self.0.push((referenced.line(), value));
            }
        }
    }
}

/// An error has its line.
pub fn documents(text: &str, sieve: &mut Sieve) -> Result<Documents, (u64, String)> {
    let attempt = |read: &dyn Fn() -> Result<Documents, (u64, String)>| {
        SIEVE.set(sieve.clone());
        read()
    };
    let documents = match attempt(&|| json_or_yaml(text)) {
        // kubectl lets a comment touch a closing quote or bracket, which the standard does not.
        Err((_, cause)) if cause.starts_with("comments must be separated") => {
            let touching = Regex::new(r#"([^\s\[{,]["'\]}])#"#).expect("the pattern is valid");
            attempt(&|| yaml_documents(&touching.replace_all(text, "$1 #")))
        }
        documents => documents,
    };
    *sieve = SIEVE.take();
    documents
}

/// kubectl takes JSON objects one after another, which YAML does not. It is also much faster.
fn json_or_yaml(text: &str) -> Result<Documents, (u64, String)> {
    if !text.trim_start().starts_with('{') {
        return yaml_documents(text);
    }
    let (before, mut documents) = (SIEVE.with_borrow(Sieve::clone), Documents::default());
    for document in serde_json::Deserializer::from_str(text).into_iter() {
        match document {
            Ok(document) => documents.extend([document]),
            Err(error) if error.classify() == Category::Data => {
                return Err((error.line() as u64, yaml::without_position(&error.to_string()).into()));
            }
            Err(_) => {
                drop(documents);
                SIEVE.set(before);
                return yaml_documents(text);
            }
        }
    }
    Ok(documents)
}

fn yaml_documents(text: &str) -> Result<Documents, (u64, String)> {
    let mut options = yaml::options(DuplicateKeyPolicy::PassThrough);
    // kubectl reads YAML 1.1, where `yes` and `on` are booleans, and it has its own way to merge.
    options.strict_booleans = false;
    options.merge_keys = MergeKeyPolicy::AsOrdinary;
    // It also converts to JSON, which has no `.inf`.
    options.non_finite_float_policy = NonFiniteFloatPolicy::Reject;
    serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| yaml::explain(&error))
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
        while let Some(item) = items.next_element()? {
            list.items.extend([item]);
        }
        Ok(list)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Document, A::Error> {
        let (mut fields, mut items) = (Map::new(), Documents::default());
        let (mut values, mut has_merged) = (0, false);
        while let Some(key) = entries.next_key::<String>()? {
            has_merged |= key == MERGE_KEY;
            if key == "kind" && fields.contains_key("kind") && !has_merged {
                return Err(Error::custom("`kind` appears twice. Separate the objects with a line of ---"));
            } else if key == "items" {
                items = entries.next_value::<Document>()?.items;
            } else {
                let value = entries.next_value_seed(Tree::of_field(&key, &mut values))?;
                insert(&mut fields, key, value);
            }
        }
        let body = Value::Object(fields);
        let type_meta = TypeMeta::of(&body);
        let is_template = type_meta.kind == "Template" && body.get("objects").is_some();
        let is_kept = SIEVE.with_borrow_mut(|sieve| sieve.keeps(&type_meta, &body, values));
        let json = is_kept.map_err(Error::custom)?.then(|| packed(&body));
        Ok(Document { type_meta, json, items, is_template })
    }
}
