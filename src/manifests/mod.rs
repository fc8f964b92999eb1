//! Kubernetes objects from files: what a cluster would hold after applying them.

mod binding_ref;
mod document;
mod focus;
mod object;
mod packaging;
mod packed;
mod parse;
mod releases;
mod sieve;
mod specs;
mod tree;
mod validate;
mod wrapping;

use std::collections::{BTreeMap, BTreeSet};

pub use binding_ref::BindingRef;
pub use focus::Focus;
pub use object::{Kind, Object};
pub use packaging::Release;
pub use packed::Packed;
pub use parse::{Parsed, parse};
pub use releases::{BUILT_IN_RESOURCES, KNOWN_MINORS, built_ins};
pub use sieve::Sieve;
pub use specs::Specs;
pub use tree::from_json;
pub use wrapping::{likely_cause, unwrapped};

#[derive(Clone, Debug, Default)]
pub struct Manifests {
    objects: BTreeMap<(Kind, String, String), Box<Packed>>,
    /// Those whose name another one has, in their order.
    namesakes: Vec<Packed>,
    /// The minor version of Kubernetes that they are meant for, if the user says.
    pub minor: Option<u32>,
    /// The kinds of which some were dropped, as they are out of focus.
    pub dropped: BTreeSet<Kind>,
    /// The namespace and account of each workload that was.
    pub dropped_accounts: BTreeSet<(String, String)>,
    pub specs: Specs,
    /// The bindings that are deleted once all else is applied.
    pub without: Vec<BindingRef>,
}

impl Manifests {
    /// As `kubectl apply -n`: the namespace fills in for a missing one, and the last of a name wins.
    pub fn apply(&mut self, objects: impl IntoIterator<Item: Into<Packed>>, namespace: &str) {
        for object in objects {
            let mut object: Packed = object.into();
            if object.kind.api().namespaced && object.namespace.is_empty() {
                object.namespace = namespace.into();
            }
            if object.name.is_empty() {
                object.name =
                    format!("{}{:05}", object.unpack().text("/metadata/generateName"), self.objects.len());
            }
            let key = (object.kind, object.namespace.clone(), object.name.clone());
            if object.defect.is_some() && self.objects.contains_key(&key) {
                self.namesakes.push(object);
            } else if let Some(earlier) = self.objects.insert(key, Box::new(object)) {
                self.namesakes.push(*earlier);
            }
        }
    }

    /// Every object of a kind, with those of one name in the order in which they are applied.
    pub fn in_order(&self, kind: Kind) -> impl Iterator<Item = Object> {
        let namesakes = self.namesakes.iter().filter(move |object| object.kind == kind);
        namesakes.map(Packed::unpack).chain(self.all(kind))
    }

    pub fn get(&self, kind: Kind, namespace: &str, name: &str) -> Option<Object> {
        self.objects.get(&(kind, namespace.into(), name.into())).map(|object| object.unpack())
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = Object> {
        self.in_namespace(kind, "")
    }

    /// Those of one namespace, or of all if it is empty.
    pub fn in_namespace(&self, kind: Kind, namespace: &str) -> impl Iterator<Item = Object> {
        let from_first = self.objects.range((kind, namespace.to_owned(), String::new())..);
        let is_wanted = move |object: &&Packed| {
            object.kind == kind && (namespace.is_empty() || object.namespace == namespace)
        };
        from_first.map(|(_, object)| &**object).take_while(is_wanted).map(Packed::unpack)
    }

    /// Whether the files have any, in focus or not.
    pub fn has(&self, kind: Kind) -> bool {
        self.dropped.contains(&kind) || self.all(kind).next().is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.dropped.is_empty() && self.without.is_empty()
    }
}
