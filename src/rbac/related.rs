//! Which of a cluster's other roles and bindings were plainly meant for one subject.
//!
//! A cluster is full of other people's RBAC, and a confident wrong cause is worse than none, so
//! every test here asks for positive evidence.

use std::collections::HashSet;

use super::grants::Grants;
use super::objects::{Binding, BindingSubject, Role};
use super::policy::Policy;
use super::unused::{APP_LABELS, Tie, words};
use crate::model::text::is_typo;
use crate::model::{Labels, Scope, Subject};
use crate::workload::Workload;

/// The subjects of a run share this many comparisons with other accounts, so that a scan of thousands
/// does not compare all with all. Each still gets those whose names sort next to its own.
const COMPARISONS: usize = 100_000;
const LEAST_WINDOW: usize = 25;
const INSTANCE: &str = "app.kubernetes.io/instance";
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

/// A subject among the roles and bindings of a cluster.
pub struct RelatedRbac<'a> {
    pub policy: &'a Policy,
    pub subject: &'a Subject,
    pub grants: Grants<'a>,
    /// The name of its workload.
    workload: Option<&'a str>,
    /// The labels of its ServiceAccount and its workload.
    labels: Vec<&'a Labels>,
    /// Those, and the labels of its roles, that name an application.
    ties: HashSet<Tie>,
    has_instance: bool,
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

impl<'a> RelatedRbac<'a> {
    pub fn new(
        policy: &'a Policy,
        subject: &'a Subject,
        workload: Option<&'a str>,
        labels: Vec<&'a Labels>,
    ) -> Self {
        let grants = Grants::of(policy, subject);
        let of_roles = grants.own().filter_map(|grant| grant.role).map(|role| &role.labels);
        let ties: HashSet<Tie> = labels.iter().copied().chain(of_roles).flat_map(Tie::labels).collect();
        let has_instance = ties.iter().any(|tie| matches!(tie, Tie::Label(INSTANCE, _)));
        Self { policy, subject, grants, workload, labels, ties, has_instance }
    }

    pub fn of(policy: &'a Policy, subject: &'a Subject, workload: Option<&'a Workload>) -> Self {
        let labels = workload.iter().flat_map(|it| [&it.labels, &it.pod.metadata.labels]).collect();
        Self::new(policy, subject, workload.map(|it| it.id.name.as_str()), labels)
    }

    /// Those that apply cluster-wide or in `namespaces`, and perhaps others.
    /// The caller must still rule out those that are somebody else's: see [`Self::may_be_ours`].
    pub fn lookalikes(&self, namespaces: &[&str], subjects_in_run: usize) -> Vec<Lookalike<'a>> {
        let window = (COMPARISONS / subjects_in_run).max(LEAST_WINDOW);
        let misspellings = self.misspellings();
        let own: HashSet<*const Binding> =
            self.grants.all().map(|grant| std::ptr::from_ref(grant.binding)).collect();
        let near: Vec<&str> = [self.subject.name(), "default"].into_iter().chain(self.workload).collect();
        let mut lookalikes = Vec::new();
        for (binding, names) in
            self.policy.bindings_near(self.subject, &misspellings, &near, namespaces, window)
        {
            if binding.is_default() || own.contains(&std::ptr::from_ref(binding)) {
                continue;
            }
            for named in names {
                if let Some(likeness) = self.likeness(named, &misspellings, || self.owns_role_of(binding))
                    && !self.serves_others(binding, named)
                {
                    lookalikes.push(Lookalike { binding, named, likeness, exists: false });
                }
            }
        }
        lookalikes
    }

    /// Whether a binding may have been meant for the subject, although the account that it names exists.
    pub fn may_be_ours(&self, lookalike: &Lookalike) -> bool {
        let Lookalike { binding, named, likeness, .. } = *lookalike;
        let has_its_own = self.grants.bound_in(&binding.scope).iter().any(|grant| !grant.is_for_everyone);
        match likeness {
            Likeness::Misspelling | Likeness::Default | Likeness::OwnAccount => true,
            Likeness::NearName => !has_its_own,
            // A second install overwrites a ClusterRoleBinding only if the name is not its own.
            Likeness::Namesake => {
                let is_theirs = binding.name.contains(&named.namespace)
                    && !self.subject.name().contains(&named.namespace);
                !has_its_own && !is_theirs && self.owns_role_of(binding)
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
    pub fn lost_roles(&self) -> Vec<&'a Role> {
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
        let mut roles = self.unused_roles();
        roles.retain(|role| watches(role) && !is_a_siblings(role));
        roles
    }

    /// The roles that nothing uses, and that were meant for the subject.
    pub fn unused_roles(&self) -> Vec<&'a Role> {
        let unused = self.policy.unused();
        let by_name = self.own_words().map(|word| Tie::Word(word.into())).min_by_key(|tie| unused.count(tie));
        let at_home = self
            .subject
            .namespace()
            .map(|home| Tie::WordIn(Scope::from_namespace(home), self.subject.name().into()));
        let candidates = unused.with(self.ties.iter().chain(&by_name).chain(&at_home));
        candidates.into_iter().filter_map(|id| self.policy.role(id)).filter(|role| self.owns(role)).collect()
    }

    fn owns_role_of(&self, binding: &Binding) -> bool {
        self.policy.role(&binding.role).is_some_and(|role| self.owns(role))
    }

    /// Whether a role's labels or name tie it to the subject.
    fn owns(&self, role: &Role) -> bool {
        let is_of_another_release = |instance: &String| {
            self.has_instance && !self.ties.contains(&Tie::Label(INSTANCE, instance.clone()))
        };
        if is_for_others(role) || role.labels.get(INSTANCE).is_some_and(is_of_another_release) {
            return false;
        }
        let has_word = |wanted: &str| words(&role.id.name).any(|word| word == wanted);
        let is_namesake = self.own_words().next().is_some() && self.own_words().all(has_word);
        let is_at_home =
            role.id.scope.namespace().is_some() && role.id.scope.namespace() == self.subject.namespace();
        Tie::labels(&role.labels).any(|tie| self.ties.contains(&tie))
            || is_namesake
            || is_at_home && has_word(self.subject.name())
    }

    fn own_words(&self) -> impl Iterator<Item = &str> {
        words(self.subject.name()).filter(|word| !GENERIC_WORDS.contains(word))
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

fn watches(role: &Role) -> bool {
    role.rules.iter().any(|rule| rule.matches_verb("watch"))
}

/// The roles that would let an operator watch, but that nothing binds.
pub fn unbound_watchers(policy: &Policy) -> Vec<&Role> {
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
