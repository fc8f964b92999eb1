//! Which of a cluster's other roles and bindings were plainly meant for one subject.
//!
//! A cluster is full of other people's RBAC, and a confident wrong cause is worse than none, so
//! every test here asks for positive evidence.

use super::grants::Grants;
use super::policy::{Binding, BindingSubject, Policy, Role};
use crate::model::text::is_typo;
use crate::model::{Labels, Subject};

/// Labels whose value says which application an object belongs to.
const APP_LABELS: [&str; 5] =
    ["app.kubernetes.io/name", "app.kubernetes.io/instance", "app.kubernetes.io/part-of", "app", "olm.owner"];
/// Words that every operator's names share.
const GENERIC_WORDS: [&str; 12] = [
    "default",
    "operator",
    "controller",
    "manager",
    "system",
    "sa",
    "service",
    "account",
    "serviceaccount",
    "role",
    "cluster",
    "clusterrole",
];
/// Scaffolds ship these roles unbound on purpose, for people and for scrapers.
const FOR_OTHERS: [&str; 5] = ["editor", "viewer", "admin-role", "metrics-reader", "aggregate"];

/// What is known of the subject beyond its bindings.
pub struct RelatedRbac<'a> {
    pub subject: &'a Subject,
    /// The name of its workload.
    pub workload: Option<&'a str>,
    /// The labels of its ServiceAccount and its workload.
    pub labels: Vec<&'a Labels>,
}

/// A binding that names somebody who may have been meant to be the subject.
#[derive(Clone, Copy)]
pub struct Lookalike<'a> {
    pub binding: &'a Binding,
    pub named: &'a BindingSubject,
    pub likeness: Likeness,
    /// Whether that is an account which exists. The caller finds out.
    pub exists: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Likeness {
    /// A user or a group that spells the subject wrongly.
    Misspelling,
    /// An account of its name in another namespace.
    Namesake,
    /// An account in its namespace, with a name close to its own.
    NearName,
    /// The account `default` in its namespace, in a binding of its own role.
    Default,
    /// The workload's own account, while it runs as `default`.
    OwnAccount,
}

impl RelatedRbac<'_> {
    /// Those that apply cluster-wide or in `namespaces` are all there.
    /// The caller must still rule out those that are somebody else's: see [`Self::may_be_ours`].
    pub fn lookalikes<'p>(
        &self,
        policy: &'p Policy,
        grants: &Grants,
        namespaces: &[&str],
    ) -> Vec<Lookalike<'p>> {
        let misspellings = self.misspellings();
        let (username, groups) = (self.subject.username(), self.subject.groups());
        let mut lookalikes = Vec::new();
        for binding in policy
            .bindings_near(self.subject, &misspellings, namespaces)
            .filter(|binding| !binding.is_default())
        {
            if binding.subjects.iter().any(|named| named.is(&username, &groups)) {
                continue;
            }
            let is_ours = || policy.role(&binding.role).is_some_and(|role| self.owns(role, grants));
            for named in &binding.subjects {
                if let Some(likeness) = self.likeness(named, &misspellings, is_ours)
                    && !self.serves_others(binding, named)
                {
                    lookalikes.push(Lookalike { binding, named, likeness, exists: false });
                }
            }
        }
        lookalikes
    }

    /// Whether a binding may have been meant for the subject, although the account that it names exists.
    pub fn may_be_ours(&self, lookalike: &Lookalike, policy: &Policy, grants: &Grants) -> bool {
        let Lookalike { binding, named, likeness, .. } = *lookalike;
        let has_its_own =
            grants.all().any(|grant| !grant.is_for_everyone && grant.binding.scope == binding.scope);
        match likeness {
            Likeness::Misspelling | Likeness::Default | Likeness::OwnAccount => true,
            Likeness::NearName => !has_its_own,
            // A second install overwrites a ClusterRoleBinding only if the name is not its own.
            Likeness::Namesake => {
                let is_theirs = binding.name.contains(&named.namespace)
                    && !self.subject.name().contains(&named.namespace);
                !has_its_own
                    && !is_theirs
                    && policy.role(&binding.role).is_some_and(|role| self.owns(role, grants))
            }
        }
    }

    /// A namesake in another namespace is somebody else's when its binding is for a third party too.
    fn serves_others(&self, binding: &Binding, named: &BindingSubject) -> bool {
        let is_at_home = |named: &BindingSubject| self.subject.namespace() == Some(named.namespace.as_str());
        let is_account = |named: &BindingSubject| named.kind == "ServiceAccount";
        let is_related = |other: &BindingSubject| {
            is_account(other) && (other.namespace == named.namespace || is_at_home(other))
        };
        is_account(named) && !is_at_home(named) && !binding.subjects.iter().all(is_related)
    }

    /// The user and group names that people write when they mean the subject.
    fn misspellings(&self) -> Vec<String> {
        let Subject::ServiceAccount { namespace, name } = self.subject else {
            return vec![self.subject.username()];
        };
        vec![
            self.subject.username(),
            name.clone(),
            format!("{namespace}:{name}"),
            format!("system:serviceaccount:{namespace}"),
            format!("system:serviceaccount:{namespace}:*"),
            format!("system:serviceaccounts:{namespace}"),
            format!("system:serviceaccounts:{namespace}:{name}"),
        ]
    }

    fn likeness(
        &self,
        named: &BindingSubject,
        misspellings: &[String],
        is_ours: impl Fn() -> bool,
    ) -> Option<Likeness> {
        if named.kind != "ServiceAccount" {
            return misspellings
                .iter()
                .any(|it| it.eq_ignore_ascii_case(&named.name))
                .then_some(Likeness::Misspelling);
        }
        let Subject::ServiceAccount { namespace, name } = self.subject else { return None };
        if !named.namespace.eq_ignore_ascii_case(namespace) {
            (named.name == *name && name != "default").then_some(Likeness::Namesake)
        } else if is_near(name, &named.name) {
            Some(Likeness::NearName)
        } else if name == "default" {
            let is_own = self.workload.is_some_and(|workload| is_near(workload, &named.name) || is_ours());
            is_own.then_some(Likeness::OwnAccount)
        } else {
            (named.name == "default" && is_ours()).then_some(Likeness::Default)
        }
    }

    /// The roles that were meant to let the subject watch, and that nothing binds.
    pub fn lost_roles<'p>(&self, policy: &'p Policy, grants: &Grants) -> Vec<&'p Role> {
        // The workloads of a chart share its labels, but one that needs the API server has an account.
        if self.subject.name() == "default" {
            return Vec::new();
        }
        let is_a_siblings = |role: &Role| {
            let differs = |ours: &Labels, key: &str| {
                ours.get(key).zip(role.labels.get(key)).is_some_and(|(a, b)| a != b)
            };
            self.labels.iter().any(|ours| differs(ours, "app.kubernetes.io/name"))
        };
        let mut roles = unbound_watchers(policy);
        roles.retain(|role| self.owns(role, grants) && !is_a_siblings(role));
        roles
    }

    /// Whether a role's labels or name tie it to the subject.
    pub fn owns(&self, role: &Role, grants: &Grants) -> bool {
        if is_for_others(role) {
            return false;
        }
        let bound = grants.all().filter(|grant| !grant.is_for_everyone).filter_map(|grant| grant.role);
        let ours = self.labels.iter().copied().chain(bound.map(|role| &role.labels));
        let comparisons: Vec<(&str, bool)> = ours
            .flat_map(|labels| APP_LABELS.map(|key| Some((key, labels.get(key)? == role.labels.get(key)?))))
            .flatten()
            .collect();
        let instances = || comparisons.iter().filter(|(key, _)| key.ends_with("/instance"));
        if instances().count() > 0 && instances().all(|(_, is_same)| !is_same) {
            // Another release of the same chart.
            return false;
        }
        let words: Vec<&str> = role.id.name.split(['-', ':', '.']).collect();
        let mut own_words = self
            .subject
            .name()
            .split(['-', ':', '.'])
            .filter(|word| !GENERIC_WORDS.contains(word))
            .peekable();
        let is_namesake = own_words.peek().is_some() && own_words.all(|word| words.contains(&word));
        let is_at_home =
            role.id.scope.namespace().is_some() && role.id.scope.namespace() == self.subject.namespace();
        comparisons.iter().any(|(_, is_same)| *is_same)
            || is_namesake
            || is_at_home && words.contains(&self.subject.name())
    }
}

/// Whether a role is Kubernetes' own, or is shipped for people and scrapers.
fn is_for_others(role: &Role) -> bool {
    role.is_default() || FOR_OTHERS.iter().any(|word| role.id.name.contains(word))
}

fn is_near(a: &str, b: &str) -> bool {
    let is_affixed = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|rest| rest.ends_with('-'))
            || long.strip_prefix(short).is_some_and(|rest| rest.starts_with('-'))
    };
    a == b || is_typo(a, b) || is_affixed(a, b) || is_affixed(b, a)
}

/// The roles that would let an operator watch, but that nothing binds.
pub fn unbound_watchers(policy: &Policy) -> Vec<&Role> {
    let watches = |role: &Role| role.rules.iter().any(|rule| rule.matches_verb("watch"));
    policy.unused_roles().filter(|role| watches(role) && !is_for_others(role)).collect()
}

/// Whether a ClusterRole's labels or name show an attempt to be aggregated into another.
pub fn aims_at(role: &Role, into: &Role) -> bool {
    let wanted = into.aggregates.iter().flat_map(|selector| selector.required_labels());
    let mut pairs = wanted.flat_map(|(key, _)| role.labels.keys().map(move |given| (key.clone(), given)));
    let domain = |key: &str| key.split_once('/').map(|(domain, _)| domain.to_owned());
    pairs.any(|(key, given)| {
        // Kubernetes' own domains are on everybody's roles.
        let is_private =
            domain(&key).is_some_and(|d| !d.ends_with("k8s.io") && !d.ends_with("kubernetes.io"));
        key == *given && !APP_LABELS.contains(&given.as_str())
            || is_typo(&key, given)
            || is_private && domain(&key) == domain(given)
    }) || !into.is_default() && role.id.name.starts_with(&into.id.name)
}
