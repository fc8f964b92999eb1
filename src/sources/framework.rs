//! What controller-runtime and client-go need for themselves, whichever source shows that they are used.

use crate::model::{Effect, Need, NeedScope, Provenance, Requirement, ResourceName};

/// What leader election does with its lock, which has one of these names if any are known.
pub fn lock(resource: ResourceName, names: impl IntoIterator<Item = String>) -> Requirement {
    lock_renewed_by(&["update"], resource, names)
}

/// The same for a client that renews its lock with other verbs than client-go does.
pub fn lock_renewed_by(
    renewals: &[&str],
    resource: ResourceName,
    names: impl IntoIterator<Item = String>,
) -> Requirement {
    let verbs = ["get", "create"].iter().chain(renewals).map(|verb| verb.to_string()).collect();
    Requirement::Resource { resource, verbs, names: names.into_iter().collect() }
}

pub fn leases() -> ResourceName {
    ResourceName::exact("coordination.k8s.io", "leases")
}

/// What a type of lock is kept in. client-go has had only Leases since v0.28, so an unknown type is taken for one.
pub fn locks(kind: &str) -> Vec<ResourceName> {
    let older = ["configmaps", "endpoints"].into_iter().filter(|plural| kind.starts_with(plural));
    let mut locks: Vec<_> = older.map(|plural| ResourceName::exact("", plural)).collect();
    if locks.is_empty() || kind.ends_with("leases") {
        locks.push(leases());
    }
    locks
}

/// The events that leader election records go where its lock is.
pub fn election_events(scope: NeedScope, provenance: &Provenance) -> Need {
    events("", None, scope, provenance)
}

/// An event recorder. It only logs what it cannot write.
pub fn events(group: &str, about: Option<ResourceName>, scope: NeedScope, provenance: &Provenance) -> Need {
    Need::new(Requirement::Events { group: group.into(), about }, scope, degrading(provenance))
}

/// The reviews by which the metrics endpoint guards itself. Without them, only scrapes fail.
pub fn metrics_reviews(provenance: &Provenance) -> [Need; 2] {
    [("authentication.k8s.io", "tokenreviews"), ("authorization.k8s.io", "subjectaccessreviews")].map(
        |(group, plural)| {
            let requirement = Requirement::verbs(ResourceName::exact(group, plural), &["create"]);
            Need::new(requirement, NeedScope::Cluster, degrading(provenance))
        },
    )
}

fn degrading(provenance: &Provenance) -> Provenance {
    Provenance { effect: Some(Effect::Degrades), ..provenance.optional() }
}
