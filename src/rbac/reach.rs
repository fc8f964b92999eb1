//! In which namespaces a subject can touch anything, whatever it needs.

use std::collections::{BTreeSet, HashMap};

use super::grants::{Grant, Grants};
use super::policy::Policy;
use super::risk::{KUBE_SYSTEM, is_takeover};
use crate::model::{Access, Discovery, STANDARD_VERBS, Scope};

#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    /// Only in these. It may still use what is cluster-scoped.
    Namespaces(BTreeSet<String>),
    /// In all of them, through this binding.
    Everywhere(String),
    /// It can make itself an administrator, by this access of this binding.
    ByTakeover { binding: String, access: Access },
}

/// By namespace, the ServiceAccounts that are administrators of the cluster, or can become one.
#[derive(Default)]
pub struct Administrators(HashMap<String, BTreeSet<String>>);

impl Administrators {
    pub fn of(policy: &Policy) -> Self {
        let mut accounts: HashMap<String, BTreeSet<String>> = HashMap::new();
        let mut is_powerful = HashMap::new();
        for binding in policy.bindings().filter(|binding| binding.scope == Scope::Cluster) {
            let Some(role) = policy.role(&binding.role) else { continue };
            let takes_over =
                || role.rules.iter().flat_map(|rule| rule.breakdown()).any(|it| is_takeover(&it));
            if !*is_powerful.entry(&role.id).or_insert_with(takes_over) {
                continue;
            }
            for subject in binding.subjects.iter().filter_map(|named| named.subject()) {
                if let Some(namespace) = subject.namespace() {
                    accounts.entry(namespace.into()).or_default().insert(subject.name().into());
                }
            }
        }
        Self(accounts)
    }

    /// Whether a takeover in this namespace reaches one. A right on named objects reaches those of that name.
    fn are_reached(&self, namespace: &str, granted: &Access) -> bool {
        let name = granted.resource().map_or("", |resource| &resource.name);
        match self.0.get(namespace) {
            Some(accounts) => name.is_empty() || accounts.contains(name),
            None => name.is_empty() && namespace == KUBE_SYSTEM,
        }
    }
}

/// Kubernetes' default bindings to all users and accounts are left out.
pub fn reach(grants: &Grants, administrators: &Administrators, discovery: &Discovery) -> Reach {
    let own = || grants.all().filter(|grant| !(grant.is_for_everyone && grant.binding.is_default()));
    let mut namespaces = BTreeSet::new();
    for grant in own().filter(|grant| accesses(grant).any(|access| is_on_namespaced(&access, discovery))) {
        match &grant.binding.scope {
            Scope::Cluster => return Reach::Everywhere(grant.binding.to_string()),
            Scope::Namespace(namespace) => _ = namespaces.insert(namespace.to_string()),
        }
    }
    for grant in own() {
        let leads_out = |access: &Access| match grant.binding.scope.namespace() {
            None => true,
            Some(namespace) => {
                let has_effect =
                    is_on_namespaced(access, discovery) || ["bind", "escalate"].contains(&&*access.verb);
                has_effect && administrators.are_reached(namespace, access)
            }
        };
        if let Some(access) = accesses(grant).filter(is_takeover).find(leads_out) {
            return Reach::ByTakeover { binding: grant.binding.to_string(), access };
        }
    }
    Reach::Namespaces(namespaces)
}

impl Reach {
    pub fn is_confined(&self) -> bool {
        matches!(self, Self::Namespaces(_))
    }
}

fn accesses<'a>(grant: &Grant<'a>) -> impl Iterator<Item = Access> + use<'a> {
    grant.rules().iter().flat_map(|rule| rule.breakdown())
}

/// Whether a granted access is to objects that live in namespaces. A wildcard takes in some that do.
pub fn is_on_namespaced(granted: &Access, discovery: &Discovery) -> bool {
    let Some(resource) = granted.resource() else { return false };
    let mut matched = discovery.matching(&resource.group, &resource.plural);
    let is_request = STANDARD_VERBS.contains(&granted.verb.as_str())
        || ["*", "impersonate"].contains(&granted.verb.as_str());
    is_request && matched.any(|served| served.namespaced)
}
