//! Which workloads and ConfigMaps of the manifests a run can come to look at.

use super::object::Kind;
use crate::model::{is_dns_subdomain, is_namespace_name};

/// They are most of a cluster dump, so the others are dropped as they are read.
#[derive(Clone, Debug)]
pub struct Focus {
    /// `None` for all.
    pub namespaces: Option<Vec<String>>,
    /// The workload that was asked for. It is kept in any namespace, to tell where it is.
    pub name: Option<String>,
    /// A Pod counts only by its name, where nobody is named, or as another user of an account.
    pub has_pods: bool,
}

impl Default for Focus {
    fn default() -> Self {
        Self { namespaces: None, name: None, has_pods: true }
    }
}

impl Focus {
    pub const NO_WORKLOADS: Self = Self { namespaces: Some(Vec::new()), name: None, has_pods: false };

    fn has_namespace(&self, namespace: &str) -> bool {
        self.namespaces.as_ref().is_none_or(|names| names.iter().any(|name| name == namespace))
    }

    pub(super) fn drops(&self, kind: Kind, namespace: &str, name: &str) -> bool {
        let is_bulk = kind == Kind::Pod || kind == Kind::ConfigMap || Kind::WORKLOADS.contains(&kind);
        // An odd name is kept for the message that it gets.
        if !is_bulk || !is_dns_subdomain(name) || self.name.as_deref() == Some(name) {
            return false;
        }
        kind == Kind::Pod && !self.has_pods || is_namespace_name(namespace) && !self.has_namespace(namespace)
    }
}
