//! From a kind in a program to the resource that a cluster serves it as.

use itertools::Itertools;

use crate::gobinary::{Name, Target};
use crate::model::text::plural;
use crate::model::{ApiResource, Discovery, Resolved, ResourceName};
use crate::rbac::Policy;

pub struct Named {
    pub resource: ResourceName,
    pub presence: Presence,
    pub is_namespaced: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Served,
    /// Several groups serve this kind, and the code does not show which is meant.
    Ambiguous,
    /// The cluster lacks it, or the manifests lack its CRD.
    Absent,
}

/// Empty if the code does not show the group, and no group serves the kind.
pub fn name(target: &Target, discovery: &Discovery, policy: Option<&Policy>) -> Vec<Named> {
    let mut served = match &target.name {
        Name::Kind(kind) => discovery.of_kind(kind).collect_vec(),
        Name::Resource(plural) => discovery.matching("*", plural).filter(|it| it.plural == *plural).collect(),
    };
    served.retain(|served| target.groups.is_empty() || target.groups.contains(&served.group));
    // As in kubectl, a bare plural means the core group's.
    if matches!(target.name, Name::Resource(_)) && served.first().is_some_and(|first| first.group.is_empty())
    {
        served.truncate(1);
    }
    if served.is_empty() {
        return Vec::from_iter(absent(target, discovery, policy));
    }
    let presence = if served.len() == 1 { Presence::Served } else { Presence::Ambiguous };
    let named = |served: &ApiResource| Named {
        resource: ResourceName::exact(&served.group, &served.plural),
        presence,
        is_namespaced: served.namespaced,
    };
    served.into_iter().map(named).collect()
}

fn absent(target: &Target, discovery: &Discovery, policy: Option<&Policy>) -> Option<Named> {
    let group = target.groups.iter().filter(|group| !group.is_empty()).exactly_one().ok();
    let group = group.or(target.groups.iter().exactly_one().ok())?;
    let plural = match &target.name {
        Name::Resource(plural) => plural.clone(),
        Name::Kind(kind) => spelled_in_roles(kind, group, policy).unwrap_or_else(|| plural(kind)),
    };
    let resource = ResourceName::exact(group, &plural);
    // An API that does not answer may well serve it.
    let is_unavailable = matches!(discovery.resolve(&resource), Resolved::Unavailable(_));
    Some(Named {
        resource,
        presence: if is_unavailable { Presence::Served } else { Presence::Absent },
        is_namespaced: true,
    })
}

/// A CRD may choose any plural, and without the CRD only the roles show it.
fn spelled_in_roles(kind: &str, group: &str, policy: Option<&Policy>) -> Option<String> {
    let singular = kind.to_lowercase();
    let spellings = [plural(kind), format!("{singular}s"), format!("{singular}es"), singular];
    let rules = policy?
        .roles()
        .flat_map(|role| &role.rules)
        .filter(|rule| rule.api_groups.iter().any(|it| it == group));
    let resources = rules.flat_map(|rule| &rule.resources).collect_vec();
    spellings.into_iter().find(|spelling| resources.contains(&spelling))
}
