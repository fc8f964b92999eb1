//! Kubernetes objects from files: what a cluster would hold after applying them.

mod document;
mod object;
mod packaging;
mod parse;
mod releases;
mod validate;
mod wrapping;

use std::collections::BTreeMap;

pub use object::{Kind, Object};
pub use packaging::Release;
pub use parse::{Parsed, parse};
pub use releases::{BUILT_IN_RESOURCES, KNOWN_MINORS, built_ins};
pub use wrapping::{likely_cause, unwrapped};

#[derive(Clone, Debug, Default)]
pub struct Manifests {
    objects: BTreeMap<(Kind, String, String), Object>,
    /// Those whose name another one has, in their order.
    namesakes: Vec<Object>,
    /// The minor version of Kubernetes that they are meant for, if the user says.
    pub minor: Option<u32>,
}

impl Manifests {
    /// As `kubectl apply -n`: the namespace fills in for a missing one, and the last of a name wins.
    pub fn apply(&mut self, objects: impl IntoIterator<Item = Object>, namespace: &str) {
        for mut object in objects {
            if object.kind.api().namespaced && object.namespace.is_empty() {
                object.namespace = namespace.into();
            }
            if object.name.is_empty() {
                object.name = format!("{}{:05}", object.text("/metadata/generateName"), self.objects.len());
            }
            let key = (object.kind, object.namespace.clone(), object.name.clone());
            if object.defect.is_some() && self.objects.contains_key(&key) {
                self.namesakes.push(object);
            } else {
                self.namesakes.extend(self.objects.insert(key, object));
            }
        }
    }

    /// Every object of a kind, with those of one name in the order in which they are applied.
    pub fn in_order(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.namesakes.iter().filter(move |object| object.kind == kind).chain(self.all(kind))
    }

    pub fn get(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Object> {
        self.objects.get(&(kind, namespace.into(), name.into()))
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.in_namespace(kind, "")
    }

    /// Those of one namespace, or of all if it is empty.
    pub fn in_namespace(&self, kind: Kind, namespace: &str) -> impl Iterator<Item = &Object> {
        let from_first = self.objects.range((kind, namespace.to_owned(), String::new())..);
        let is_wanted = move |object: &&Object| {
            object.kind == kind && (namespace.is_empty() || object.namespace == namespace)
        };
        from_first.map(|(_, object)| object).take_while(is_wanted)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }
}
