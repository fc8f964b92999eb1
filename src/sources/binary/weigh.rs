//! Decides what is required. Where the code leaves something open, the operator's roles may settle it.
//!
//! The roles are what is under test, so they never add a need or take one away. They only raise a
//! doubtful need, or show where a need of unknown place is meant.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::requests::{Certainty, Request};
use crate::model::{
    Need, NeedScope, PolicyRule, Provenance, Requirement, Resource, ResourceName, Scope, Watching,
};
use crate::rbac::Grants;
use crate::sources::installation::Installation;

/// How many places in the code are kept for one need.
const MAX_PLACES: usize = 3;

pub fn weigh(mut requests: Vec<Request>, installation: &Installation, watching: &Watching) -> Vec<Need> {
    let roles = installation.policy.map(|policy| Roles::of(&Grants::of(policy, installation.subject)));
    if let Some(roles) = &roles {
        raise(&mut requests, roles);
    }
    let mut needs = Vec::new();
    for request in surest(requests) {
        let need = need_of(&request);
        match roles.as_ref().map(|roles| roles.narrow(&request, &need, watching, installation.own)) {
            Some(Some(narrow)) => {
                let reason = "its roles allow it only for some namespaces or names, and the code does not show which it needs";
                let wide = Need { provenance: explained(need.provenance.optional(), reason), ..need };
                needs.extend([narrow, wide]);
            }
            None if request.may_be_elsewhere && need.scope == NeedScope::Watched => {
                let own = Need { scope: NeedScope::Own, ..need.clone() };
                let wide = Need { provenance: need.provenance.optional(), ..need.clone() };
                needs.extend([
                    Need { requirement: Requirement::AnyOf(vec![vec![need.clone()], vec![own]]), ..need },
                    wide,
                ]);
            }
            _ => needs.push(need),
        }
    }
    needs
}

/// Requires the doubtful verbs on a resource if the roles grant all but one of them.
/// Whoever granted those meant that code to run.
fn raise(requests: &mut [Request], roles: &Roles) {
    let sure: BTreeSet<_> = requests
        .iter()
        .filter(|it| it.certainty == Certainty::Sure)
        .map(|it| (it.resource.clone(), it.verb))
        .collect();
    let mut groups: IndexMap<_, Vec<&mut Request>> = IndexMap::new();
    for request in requests.iter_mut().filter(|it| !sure.contains(&(it.resource.clone(), it.verb))) {
        if let Certainty::Doubtful(reason) = &request.certainty {
            groups.entry((request.resource.clone(), reason.clone())).or_default().push(request);
        }
    }
    for ((resource, _), group) in groups {
        let verbs = group.iter().map(|request| request.verb).unique().collect_vec();
        let missing = verbs.iter().filter(|verb| roles.granting(verb, &resource).next().is_none()).count();
        let granted = verbs.len() - missing;

        if granted > 0 && missing <= 1 {
            group.into_iter().for_each(|request| request.certainty = Certainty::Sure);
        }
    }
}

/// For each verb, resource and scope, a few of the requests that are most certain.
fn surest(requests: Vec<Request>) -> impl Iterator<Item = Request> {
    let mut groups: IndexMap<_, Vec<Request>> = IndexMap::new();
    for request in requests {
        let Request { verb, resource, name, scope, may_be_elsewhere, may_be_named, .. } = request.clone();
        groups
            .entry((verb, resource, name, scope, may_be_elsewhere, may_be_named))
            .or_default()
            .push(request);
    }
    groups.into_values().flat_map(|group| {
        let surest = group.into_iter().min_set_by_key(|request| request.certainty.clone());
        surest.into_iter().unique_by(|request| request.provenance.origin.clone()).take(MAX_PLACES)
    })
}

fn need_of(request: &Request) -> Need {
    let provenance = match &request.certainty {
        Certainty::Sure => request.provenance.clone(),
        Certainty::Undecided(reason) => request.provenance.clone().undecided(reason),
        Certainty::Doubtful(reason) | Certainty::Optional(reason) => {
            explained(request.provenance.optional(), reason)
        }
    };
    Need::new(requirement(request, Vec::from_iter(request.name.clone())), request.scope.clone(), provenance)
}

fn requirement(request: &Request, names: Vec<String>) -> Requirement {
    Requirement::Resource { resource: request.resource.clone(), verbs: vec![request.verb.into()], names }
}

fn explained(provenance: Provenance, doubt: &str) -> Provenance {
    let reason = format!("{} ({doubt})", provenance.reason.as_deref().unwrap_or_default());
    provenance.because(reason)
}

/// The rules that were written for the operator, each with where it holds.
struct Roles<'a>(Vec<(&'a Scope, &'a PolicyRule)>);

impl<'a> Roles<'a> {
    fn of(grants: &Grants<'a>) -> Self {
        let own = grants.all().filter(|grant| !grant.is_for_everyone);
        Self(own.flat_map(|grant| grant.rules().iter().map(|rule| (&grant.binding.scope, rule))).collect())
    }

    fn granting(
        &self,
        verb: &str,
        resource: &ResourceName,
    ) -> impl Iterator<Item = &(&'a Scope, &'a PolicyRule)> {
        let resource = Resource {
            subresource: resource.subresource.clone(),
            ..Resource::new(resource.group.as_deref().unwrap_or_default(), &resource.name)
        };
        self.0.iter().filter(move |(_, rule)| rule.matches_verb(verb) && rule.matches_resource(&resource))
    }

    /// The need within the limits that the roles put on it, if the code allows that those are meant.
    fn narrow(&self, request: &Request, need: &Need, watching: &Watching, own: &str) -> Option<Need> {
        let rules = self.granting(request.verb, &request.resource).collect_vec();
        let mut narrow = need.clone();

        let namespaces: Option<BTreeSet<&str>> = rules.iter().map(|(scope, _)| scope.namespace()).collect();
        let is_usual = |name: &&str| match (&request.scope, watching) {
            (NeedScope::Own, _) => *name == own,
            // A grant in some of the watched namespaces was meant for all of them.
            (_, Watching::Listed(watched)) => {
                watched.iter().any(|it| it == name) && (*name != own || watched.len() == 1)
            }
            _ => false,
        };
        if let Some(namespaces) = namespaces
            && request.may_be_elsewhere
            && !namespaces.iter().any(is_usual)
        {
            narrow.scope = NeedScope::Namespaces(namespaces.into_iter().map(String::from).collect());
        }
        let is_nameless =
            ["create", "deletecollection"].contains(&request.verb) && request.resource.subresource.is_empty();
        if request.may_be_named
            && !is_nameless
            && rules.iter().all(|(_, rule)| !rule.resource_names.is_empty())
        {
            let names = rules.first().map(|(_, rule)| rule.resource_names.clone());
            narrow.requirement = requirement(request, names?);
        }
        (!rules.is_empty() && narrow != *need).then_some(narrow)
    }
}
