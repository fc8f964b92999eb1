//! An object of the manifests while nothing looks at it.

use serde_json::Value;

use super::object::{Kind, Object};
use crate::model::Origin;

/// It is held as JSON, which takes a tenth of the memory of a tree.
#[derive(Clone, Debug)]
pub struct Packed {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub origin: Option<Origin>,
    pub(super) defect: Option<String>,
    is_from_chart: bool,
    pub bundled: Vec<Value>,
    json: Box<str>,
}

impl Packed {
    pub fn unpack(&self) -> Object {
        Object {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            origin: self.origin.clone(),
            defect: self.defect.clone(),
            is_from_chart: self.is_from_chart,
            bundled: self.bundled.clone(),
            ..Object::new(self.kind, unpacked(&self.json))
        }
    }

    /// `json` is the object's body.
    pub(super) fn new(object: Object, json: Box<str>) -> Self {
        let Object { kind, namespace, name, origin, defect, is_from_chart, bundled, .. } = object;
        Self { kind, namespace, name, origin, defect, is_from_chart, bundled, json }
    }
}

impl From<Object> for Packed {
    fn from(object: Object) -> Self {
        let json = packed(&object.body);
        Self::new(object, json)
    }
}

pub(super) fn packed(body: &Value) -> Box<str> {
    serde_json::to_string(body).expect("a tree is JSON").as_str().into()
}

pub(super) fn unpacked(json: &str) -> Value {
    serde_json::from_str(json).expect("it was written here, within the limit on nesting")
}
