//! From a kind in a program to the resource that a cluster serves it as.

use itertools::Itertools;

use crate::analysis::program::{Name, Target};
use crate::model::text::plural;
use crate::model::{ApiResource, Discovery, Resolved, ResourceName};

pub struct Named<'a> {
    /// One, unless the plural is a guess. The likeliest comes first.
    pub spellings: Vec<ResourceName>,
    pub presence: Presence,
    pub is_namespaced: bool,
    pub served: Option<&'a ApiResource>,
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
pub fn name<'a>(target: &Target, discovery: &'a Discovery) -> Vec<Named<'a>> {
    let is_in_group =
        |served: &&ApiResource| target.groups.is_empty() || target.groups.contains(&served.group);
    let by_plural = |plural: &str| {
        discovery.matching("*", plural).filter(|it| it.plural == plural).filter(is_in_group).collect_vec()
    };
    let mut served = match &target.name {
        Name::Kind(kind, known) => {
            let mut served = known.as_deref().map(by_plural).unwrap_or_default();
            if served.is_empty() {
                served.extend(discovery.of_kind(kind).filter(is_in_group));
            }
            served
        }
        Name::Resource(plural) => by_plural(plural),
        Name::Path(_) => return Vec::new(),
    };
    // As in kubectl, a bare plural means the core group's.
    if matches!(target.name, Name::Resource(_)) && served.first().is_some_and(|first| first.group.is_empty())
    {
        served.truncate(1);
    }
    if served.is_empty() {
        return Vec::from_iter(absent(target, discovery));
    }
    let presence = if served.len() == 1 { Presence::Served } else { Presence::Ambiguous };
    let named = |served: &'a ApiResource| Named {
        spellings: vec![ResourceName::exact(&served.group, &served.plural)],
        presence,
        is_namespaced: served.namespaced,
        served: Some(served),
    };
    served.into_iter().map(named).collect()
}

fn absent<'a>(target: &Target, discovery: &Discovery) -> Option<Named<'a>> {
    let group = target.groups.iter().filter(|group| !group.is_empty()).exactly_one().ok();
    let group = group.or(target.groups.iter().exactly_one().ok())?;
    let plurals = match &target.name {
        // A CRD may choose any plural, and one that ends like a plural already often keeps it.
        Name::Kind(kind, None) if kind.ends_with(['s', 'y']) => {
            vec![plural(kind), format!("{}s", kind.to_lowercase().trim_end_matches('s'))]
        }
        Name::Kind(kind, None) => vec![plural(kind)],
        Name::Kind(_, Some(plural)) | Name::Resource(plural) | Name::Path(plural) => vec![plural.clone()],
    };
    let spellings = plurals.iter().dedup().map(|plural| ResourceName::exact(group, plural)).collect_vec();
    // An API that does not answer may well serve it.
    let is_unavailable = matches!(discovery.resolve(&spellings[0]), Resolved::Unavailable(_));
    let presence = if is_unavailable { Presence::Served } else { Presence::Absent };
    Some(Named { spellings, presence, is_namespaced: true, served: None })
}
