//! Which object names in a request that was seen belong to the operator's code.

use crate::model::{Access, Resource, STANDARD_VERBS};

/// Whether the name in a request that was seen is just one of many that the client may send.
///
/// A lock keeps its name, and a list or watch has one only by a field selector. For Secrets, and
/// for verbs such as `impersonate` and `bind`, the name is all that keeps a grant from being dangerous.
pub fn is_sample_name(access: &Access) -> bool {
    let verb = access.verb.as_str();
    access.resource().is_some_and(|resource| {
        !resource.name.is_empty()
            && STANDARD_VERBS.contains(&verb)
            && !["list", "watch"].contains(&verb)
            && !resource.is("", "secrets")
            && !is_lock(resource)
    })
}

/// A Lease, or a ConfigMap or Endpoints object that is named as locks are.
pub fn is_lock(resource: &Resource) -> bool {
    let is_telling = |word: &str| word == "lock" || word.contains("leader") || word.contains("election");
    resource.is("coordination.k8s.io", "leases")
        || can_be_lock(resource) && resource.name.split(['-', '.']).any(is_telling)
}

pub fn can_be_lock(resource: &Resource) -> bool {
    [("coordination.k8s.io", "leases"), ("", "configmaps"), ("", "endpoints")]
        .iter()
        .any(|(group, plural)| resource.is(group, plural))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_of_ordinary_objects_are_samples() {
        let is_sample = |verb, group, path, name| {
            is_sample_name(&Access::new(verb, Resource::new(group, path).named(name)))
        };
        assert!(is_sample("get", "", "pods", "web"));
        assert!(is_sample("get", "", "configmaps", "block-list"));
        assert!(!is_sample("get", "", "pods", ""));
        assert!(!is_sample("watch", "", "nodes", "worker"));
        assert!(!is_sample("get", "", "secrets", "db"));
        assert!(!is_sample("impersonate", "", "users", "ann"));
        assert!(!is_sample("update", "coordination.k8s.io", "leases", "a"));
        assert!(!is_sample("update", "", "configmaps", "app-lock"));
    }
}
