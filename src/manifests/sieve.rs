//! Decides which objects are kept while manifests are read, so that a cluster dump never sits in memory
//! whole, and bounds those that are.

use indexmap::IndexSet;
use serde_json::Value;

use super::focus::Focus;
use super::object::Kind;

/// Over all the files of a run. The largest clusters have a fifth of each.
pub const MAX_OBJECTS: usize = 300_000;
pub const MAX_VALUES: usize = 10_000_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TypeMeta {
    pub api_version: String,
    pub kind: String,
}

#[derive(Clone, Default)]
pub struct Sieve {
    focus: Focus,
    objects: usize,
    values: usize,
    /// The types of which an object was dropped, in the file that is being read.
    pub(super) dropped: IndexSet<TypeMeta>,
}

impl TypeMeta {
    pub fn of(body: &Value) -> Self {
        let text = |key| body[key].as_str().unwrap_or_default().to_owned();
        Self { api_version: text("apiVersion"), kind: text("kind") }
    }

    pub fn is_given(&self) -> bool {
        !self.api_version.is_empty() && !self.kind.is_empty()
    }

    /// `None` for one that bears on no run.
    pub fn known_kind(&self) -> Option<Kind> {
        Kind::of_manifest(&self.api_version, &self.kind)
    }
}

impl Sieve {
    pub fn new(focus: Focus) -> Self {
        Self { focus, ..Self::default() }
    }

    /// `values` is how many the body has. The error names a limit.
    pub(super) fn keeps(
        &mut self,
        type_meta: &TypeMeta,
        body: &Value,
        values: usize,
    ) -> Result<bool, String> {
        let Some(metadata) = body.get("metadata").or(type_meta.is_given().then_some(&Value::Null)) else {
            return Ok(false);
        };
        let text = |key| metadata[key].as_str().unwrap_or_default();
        // An item without a type takes that of its list, which may come later.
        let is_dropped = type_meta.is_given()
            && type_meta
                .known_kind()
                .is_none_or(|kind| self.focus.drops(kind, text("namespace"), text("name")));
        if !is_dropped {
            self.objects += 1;
            self.values += values;
        } else if !self.dropped.contains(type_meta) {
            self.objects += 1;
            self.dropped.insert(type_meta.clone());
        }
        let advice = "Dump fewer kinds or namespaces";
        if self.objects > MAX_OBJECTS {
            Err(format!("more than the limit of {MAX_OBJECTS} objects bear on this run. {advice}"))
        } else if self.values > MAX_VALUES {
            Err(format!(
                "the objects that bear on this run have more than the limit of {MAX_VALUES} values. {advice}"
            ))
        } else {
            Ok(!is_dropped)
        }
    }
}
