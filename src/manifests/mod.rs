//! Kubernetes objects from files: what a cluster would hold after applying them.

mod object;
mod parse;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub use object::{Kind, Object};
pub use parse::parse;

use crate::model::{ApiResource, Discovery};

#[derive(Clone, Debug, Default)]
pub struct Manifests {
    objects: BTreeMap<(Kind, String, String), Object>,
}

impl Manifests {
    /// As `kubectl apply -n`: the namespace fills in for a missing one, and the last of a name wins.
    pub fn apply(&mut self, objects: impl IntoIterator<Item = Object>, namespace: &str) {
        for mut object in objects {
            if object.kind.api().namespaced && object.namespace.is_empty() {
                object.namespace = namespace.into();
            }
            self.objects.insert((object.kind, object.namespace.clone(), object.name.clone()), object);
        }
    }

    pub fn get(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Object> {
        self.objects.get(&(kind, namespace.into(), name.into()))
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        let from_first = self.objects.range((kind, String::new(), String::new())..);
        from_first.map(|(_, object)| object).take_while(move |object| object.kind == kind)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }
}

/// What a new cluster serves, for those who only look it up.
pub static BUILT_IN_RESOURCES: LazyLock<Discovery> = LazyLock::new(|| built_ins().0);

/// What a new cluster serves and holds. `scripts/generate-built-ins` reads it from a real one.
pub fn built_ins() -> (Discovery, Vec<Object>) {
    #[derive(Deserialize)]
    struct BuiltIns {
        minor: u32,
        resources: Vec<ApiResource>,
        objects: Vec<serde_json::Value>,
    }
    let BuiltIns { minor, resources, objects } =
        serde_json::from_str(include_str!("built-ins.json")).expect("the generated file is valid");
    let mut discovery = Discovery::default();
    discovery.minor = Some(minor);
    discovery.built_in_groups = Some(resources.iter().map(|resource| resource.group.clone()).collect());
    for resource in resources {
        discovery.add(resource);
    }
    let objects = objects.into_iter().filter_map(|body| {
        let kind = Kind::of_manifest(body["apiVersion"].as_str()?, body["kind"].as_str()?)?;
        Some(Object::new(kind, body))
    });
    (discovery, objects.collect())
}
