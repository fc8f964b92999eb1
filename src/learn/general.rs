//! Takes out of a fact what belongs to one installation: its namespaces and its objects' names.

use std::collections::{HashMap, HashSet};

use super::context::Context;
use super::facts::{Fact, What};
use crate::manifests::BUILT_IN_RESOURCES;
use crate::model::{Access, Basis, NeedScope, Requirement, Resource, RoleKind, SourceKind, Target, Watching};
use crate::sources::{can_be_lock, is_lock};

/// Code names a few objects. More than this were named by its users.
const MAX_NAMES: usize = 4;

/// One fact for each that is given, in the same order.
pub fn generalise(facts: &[Fact], context: &Context) -> Vec<Fact> {
    generalise_among(facts, &context.listed(), context)
}

fn generalise_among(facts: &[Fact], listed: &HashSet<&str>, context: &Context) -> Vec<Fact> {
    let requests = |facts: &[Fact]| -> Vec<(Access, NeedScope, bool)> {
        let request = |fact: &Fact| match &fact.what {
            What::Request(access) => {
                Some((access.clone(), fact.scope.clone(), is_lock_request(access, fact)))
            }
            _ => None,
        };
        facts.iter().filter_map(request).collect()
    };
    let locks: HashSet<(Target, NeedScope)> = requests(facts)
        .into_iter()
        // A Lease that is only created is for somebody else to hold.
        .filter(|(access, _, is_lock)| *is_lock && access.verb != "create")
        .map(|(access, scope, _)| (access.unnamed().target, scope))
        .collect();
    let mut watched_with = HashMap::<Access, HashSet<&str>>::new();
    for (access, scope, _) in requests(facts) {
        if let NeedScope::Namespaces(names) = scope {
            watched_with.entry(access).or_default().extend(listed.get(names[0].as_str()));
        }
    }
    // A Role that is in only some of the watched namespaces was not meant for the others.
    let is_for_some = |fact: &Fact| match &fact.what {
        What::Request(access) if fact.provenance.basis == Basis::Declared => {
            watched_with.get(access).map_or(0, HashSet::len) < listed.len()
        }
        _ => false,
    };
    let mut general: Vec<Fact> =
        facts.iter().map(|fact| placed(fact, &locks, is_for_some(fact), listed, context)).collect();
    let mut names = HashMap::<(Target, NeedScope), HashSet<Target>>::new();
    let mut created = HashSet::new();
    for (access, scope, _) in requests(&general) {
        let family = (access.unnamed().target, scope);
        if access.verb == "create" && family.1 == NeedScope::Watched {
            created.insert(family.clone());
        }
        if access.target != family.0 {
            names.entry(family).or_default().insert(access.target);
        }
    }
    for fact in &mut general {
        let is_seen = fact.provenance.basis == Basis::Observed;
        let is_lock = matches!(&fact.what, What::Request(access) if is_lock_request(access, fact));
        match &mut fact.what {
            What::Request(access) => {
                let family = (access.unnamed().target, fact.scope.clone());
                let is_varied = names.get(&family).is_some_and(|names| names.len() > MAX_NAMES);
                // What it creates wherever it watches is named after its users' resources.
                let is_made = !is_lock && created.contains(&family);
                let Target::Resource(resource) = &mut access.target else { continue };
                let is_incidental =
                    is_seen && (is_varied || is_made || !is_lock && is_generated(&resource.name));
                if fact.provenance.name_is_sample || is_incidental || is_template(&resource.name) {
                    resource.name = stand_in(resource, listed, context).into();
                }
            }
            What::Whole(Requirement::Role(role)) => {
                if fact.provenance.name_is_sample
                    || is_seen && is_generated(&role.name)
                    || is_template(&role.name)
                {
                    role.name.clear();
                }
            }
            What::Whole(_) => {}
            What::AnyOf(sets) => {
                sets.iter_mut().for_each(|set| *set = generalise_among(set, listed, context))
            }
        }
    }
    general
}

/// A ConfigMap of any name is a lock if a log showed it in a line about leader election.
pub fn is_lock_request(access: &Access, fact: &Fact) -> bool {
    let is_logged_as_lock = |resource: &Resource| {
        can_be_lock(resource) && !resource.name.is_empty() && fact.provenance.source == SourceKind::Log
    };
    ["get", "create", "update"].contains(&access.verb.as_str())
        && !fact.provenance.name_is_sample
        && access.resource().is_some_and(|resource| is_lock(resource) || is_logged_as_lock(resource))
}

/// Whether the request is checked in the same way wherever a probe places it.
pub fn is_unscoped(access: &Access, context: &Context) -> bool {
    let Some(resource) = access.resource() else { return true };
    let served = context.discovery.get(&resource.group, &resource.plural);
    served.is_some_and(|served| !served.namespaced) && !["bind", "use"].contains(&access.verb.as_str())
}

fn placed(
    fact: &Fact,
    locks: &HashSet<(Target, NeedScope)>,
    is_for_some: bool,
    listed: &HashSet<&str>,
    context: &Context,
) -> Fact {
    let (is_anywhere, is_lock) = match &fact.what {
        What::Request(access) => {
            let is_locking = match access.verb.as_str() {
                "create" => locks.contains(&(access.target.clone(), fact.scope.clone())),
                _ => is_lock_request(access, fact),
            };
            (is_unscoped(access, context), is_locking)
        }
        What::Whole(Requirement::Role(role)) => (role.kind == RoleKind::ClusterRole, false),
        What::Whole(Requirement::Binding(binding)) => (binding.cluster_wide, false),
        _ => (false, false),
    };
    let is_own = |name: &String| Some(name.as_str()) == context.own;
    let scope = match (&fact.scope, context.watching) {
        // Without its CRD, a check could not tell.
        _ if is_anywhere && is_custom(fact) => NeedScope::Cluster,
        // The default, so that nothing is written.
        _ if is_anywhere => NeedScope::Watched,
        (NeedScope::Cluster, Watching::All | Watching::Unknown(_)) => NeedScope::Watched,
        (NeedScope::Namespaces(names), _)
            if listed.contains(names[0].as_str()) && !is_lock && !is_for_some =>
        {
            NeedScope::Watched
        }
        (NeedScope::Namespaces(names), _) if is_own(&names[0]) => NeedScope::Own,
        // A role's or a marker's namespace was chosen by a person, and is no sample.
        (NeedScope::Namespaces(names), Watching::All)
            if !is_lock && !names[0].starts_with("kube-") && fact.provenance.basis != Basis::Declared =>
        {
            NeedScope::Watched
        }
        (scope, _) => scope.clone(),
    };
    Fact { scope, ..fact.clone() }
}

fn is_custom(fact: &Fact) -> bool {
    let What::Request(access) = &fact.what else { return false };
    access
        .resource()
        .is_some_and(|resource| BUILT_IN_RESOURCES.get(&resource.group, &resource.plural).is_none())
}

/// One Namespace is authorized inside itself, so without any name it would take a cluster-wide grant.
fn stand_in(resource: &Resource, listed: &HashSet<&str>, context: &Context) -> &'static str {
    match resource.name.as_str() {
        _ if !resource.is("", "namespaces") => "",
        name if listed.contains(name) => "$(watched)",
        name if context.own == Some(name) => "$(own)",
        _ => "",
    }
}

/// A probe would read this as a setting.
fn is_template(name: &str) -> bool {
    name.contains("$(")
}

/// Whether a name has a part like those from `generateName`, a hash or a timestamp.
fn is_generated(name: &str) -> bool {
    let is_random = |part: &str| {
        let has_digit = part.contains(|c: char| c.is_ascii_digit());
        // Kubernetes leaves vowels and look-alikes out of its random strings.
        part.len() >= 5 && part != "https" && part.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c))
            || part.len() >= 7 && has_digit && part.chars().all(|c| c.is_ascii_hexdigit())
    };
    name.split(['-', '.']).skip(1).any(is_random)
        || name.len() >= 16 && name.split('-').next().is_some_and(is_random)
}
