//! In which namespaces a subject can touch anything, whatever it needs.

use std::collections::BTreeSet;

use super::grants::Grants;
use crate::model::{Access, Discovery, STANDARD_VERBS, Scope};

#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    /// Only in these. It may still use what is cluster-scoped.
    Namespaces(BTreeSet<String>),
    /// In all of them, through this binding.
    Everywhere(String),
}

/// Kubernetes' default bindings to all users and accounts are left out.
pub fn reach(grants: &Grants, discovery: &Discovery) -> Reach {
    let mut namespaces = BTreeSet::new();
    for grant in grants.all().filter(|grant| !(grant.is_for_everyone && grant.binding.is_default())) {
        let mut granted = grant.rules().iter().flat_map(|rule| rule.breakdown());
        if !granted.any(|access| is_on_namespaced(&access, discovery)) {
            continue;
        }
        match &grant.binding.scope {
            Scope::Cluster => return Reach::Everywhere(grant.binding.to_string()),
            Scope::Namespace(namespace) => _ = namespaces.insert(namespace.to_string()),
        }
    }
    Reach::Namespaces(namespaces)
}

/// Whether a granted access is to objects that live in namespaces. A wildcard takes in some that do.
pub fn is_on_namespaced(granted: &Access, discovery: &Discovery) -> bool {
    let Some(resource) = granted.resource() else { return false };
    let mut matched = discovery.matching(&resource.group, &resource.plural);
    let is_request = STANDARD_VERBS.contains(&granted.verb.as_str())
        || ["*", "impersonate"].contains(&granted.verb.as_str());
    is_request && matched.any(|served| served.namespaced)
}
