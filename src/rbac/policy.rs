//! Roles and bindings, as the API server would store and aggregate them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::sync::OnceLock;

use itertools::Itertools;
use serde::Deserialize;

use super::index::BindingIndex;
use crate::manifests::{Kind, Object};
use crate::model::{
    Finding, FindingCode, Labels, Origin, PolicyRule, RBAC_GROUP, RoleKind, Scope, Selector, Subject,
    is_dns_subdomain,
};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    roles: BTreeMap<RoleId, Role>,
    bindings: BTreeMap<(Scope, String), Binding>,
    /// Made on first use, and dropped by any change.
    index: OnceLock<Index>,
}

#[derive(Clone, Debug)]
struct Index {
    keys: Vec<(Scope, String)>,
    bindings: BindingIndex,
    unused: Vec<RoleId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RoleId {
    /// Cluster scope for a ClusterRole.
    pub scope: Scope,
    /// Empty for the rules of a rules review, which does not say where they come from.
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Role {
    pub id: RoleId,
    pub labels: Labels,
    pub rules: Vec<PolicyRule>,
    /// The selectors of its `aggregationRule`.
    pub aggregates: Vec<Selector>,
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug)]
pub struct Binding {
    /// Cluster scope for a ClusterRoleBinding.
    pub scope: Scope,
    pub name: String,
    pub labels: Labels,
    pub role: RoleId,
    pub subjects: Vec<BindingSubject>,
    pub origin: Option<Origin>,
}

/// A subject as a binding names it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BindingSubject {
    pub kind: String,
    pub name: String,
    pub namespace: String,
    api_group: String,
}

impl Policy {
    /// Stores an RBAC object in place of the one of its name. One that the API server would refuse
    /// for its rules or subjects is not stored, and comes back as a finding. One that cannot be read
    /// is an error.
    pub fn apply(&mut self, object: &Object) -> Result<Option<Finding>, String> {
        self.index.take();
        let defect = match object.kind {
            Kind::Role | Kind::ClusterRole => self.apply_role(object)?,
            _ => self.apply_binding(object)?,
        };
        Ok(defect.map(|defect| refusal(object, &defect)))
    }

    fn apply_role(&mut self, object: &Object) -> Result<Option<String>, String> {
        let rules: Vec<PolicyRule> = object.part("/rules")?;
        for (rule, number) in rules.iter().zip(1..) {
            if let Some(defect) = rule.defect(object.kind == Kind::Role) {
                return Ok(Some(format!("rule {number} {defect}")));
            }
        }
        let id = RoleId { scope: Scope::from_namespace(&object.namespace), name: object.name.clone() };
        let aggregates = object.part("/aggregationRule/clusterRoleSelectors")?;
        let (labels, origin) = (object.labels.clone(), object.origin.clone());
        self.roles.insert(id.clone(), Role { id, labels, rules, aggregates, origin });
        Ok(None)
    }

    fn apply_binding(&mut self, object: &Object) -> Result<Option<String>, String> {
        let scope = Scope::from_namespace(&object.namespace);
        let role: BindingSubject = object.part("/roleRef")?;
        let mut subjects: Vec<BindingSubject> = object.part("/subjects")?;
        for subject in subjects.iter_mut().filter(|subject| subject.namespace.is_empty()) {
            subject.namespace.clone_from(&object.namespace);
        }
        if let Some(defect) = binding_defect(&scope, &role, &subjects) {
            return Ok(Some(defect.into()));
        }
        let role = RoleId {
            scope: if role.kind == "Role" { scope.clone() } else { Scope::Cluster },
            name: role.name,
        };
        let key = (scope.clone(), object.name.clone());
        if let Some(stored) = self.bindings.get(&key)
            && stored.role != role
        {
            return Ok(Some(format!(
                "a binding of that name refers to {} already, and a roleRef cannot be changed. Give the new one another name",
                stored.role
            )));
        }
        let (name, labels, origin) = (object.name.clone(), object.labels.clone(), object.origin.clone());
        self.bindings.insert(key, Binding { scope, name, labels, role, subjects, origin });
        Ok(None)
    }

    /// Deletes a role or a binding.
    pub fn remove(&mut self, kind: Kind, namespace: &str, name: &str) {
        self.index.take();
        let (scope, name) = (Scope::from_namespace(namespace), name.to_owned());
        match kind {
            Kind::Role | Kind::ClusterRole => drop(self.roles.remove(&RoleId { scope, name })),
            _ => drop(self.bindings.remove(&(scope, name))),
        }
    }

    /// Adds what a rules review shows: the rules in a scope, and the bound roles that are missing.
    pub fn add_reviewed_rules(
        &mut self,
        subject: &Subject,
        scope: &Scope,
        rules: Vec<PolicyRule>,
        missing: Vec<RoleId>,
    ) {
        self.index.take();
        let id = RoleId { scope: scope.clone(), name: String::new() };
        for (role, key) in std::iter::once(id.clone()).chain(missing).zip(0..) {
            let subjects = vec![BindingSubject {
                kind: "User".into(),
                name: subject.username(),
                ..BindingSubject::default()
            }];
            let (name, labels) = (String::new(), Labels::new());
            let binding = Binding { scope: scope.clone(), name, labels, role, subjects, origin: None };
            self.bindings.insert((scope.clone(), format!("~{key}")), binding);
        }
        let role =
            Role { id: id.clone(), labels: Labels::new(), rules, aggregates: Vec::new(), origin: None };
        self.roles.insert(id, role);
    }

    /// Deletes the roles and bindings that have this label, with one of the values.
    pub fn remove_labelled(&mut self, key: &str, values: &HashSet<&str>) {
        self.index.take();
        let is_kept = |labels: &Labels| labels.get(key).is_none_or(|given| !values.contains(given.as_str()));
        self.roles.retain(|_, role| is_kept(&role.labels));
        self.bindings.retain(|_, binding| is_kept(&binding.labels));
    }

    /// Does the aggregation controller's work: it overwrites the rules of every aggregated role.
    pub fn aggregate(&mut self) {
        let aggregated = self.roles.values().filter(|role| !role.aggregates.is_empty());
        let results: Vec<(RoleId, Vec<PolicyRule>)> = aggregated
            .map(|role| {
                let rules = self.contributors(role).into_iter().flat_map(|from| &from.rules);
                (role.id.clone(), rules.unique().cloned().collect())
            })
            .collect();
        for (id, rules) in results {
            self.roles.entry(id).and_modify(|role| role.rules = rules);
        }
    }

    /// The ClusterRoles whose own rules reach an aggregated one, through any number of others.
    pub fn contributors<'a>(&'a self, aggregated: &'a Role) -> Vec<&'a Role> {
        let (mut seen, mut pending) = (BTreeSet::from([&aggregated.id]), vec![aggregated]);
        let mut contributors = Vec::new();
        while let Some(into) = pending.pop() {
            for role in self.cluster_roles().filter(|role| into.selects(role) && seen.insert(&role.id)) {
                if role.aggregates.is_empty() { contributors.push(role) } else { pending.push(role) }
            }
        }
        contributors
    }

    pub fn role(&self, id: &RoleId) -> Option<&Role> {
        self.roles.get(id)
    }

    pub fn roles(&self) -> impl Iterator<Item = &Role> {
        self.roles.values()
    }

    pub fn cluster_roles(&self) -> impl Iterator<Item = &Role> {
        self.roles().take_while(|role| role.id.scope == Scope::Cluster)
    }

    /// Every binding that names the subject, and perhaps a few that only look as if they did.
    pub fn bindings_for(&self, subject: &Subject) -> impl Iterator<Item = &Binding> {
        self.at(self.index().bindings.naming(subject))
    }

    /// See [`BindingIndex::near`].
    pub fn bindings_near(
        &self,
        subject: &Subject,
        misspellings: &[String],
        places: &[&str],
    ) -> impl Iterator<Item = &Binding> + use<'_> {
        self.at(self.index().bindings.near(subject, misspellings, places))
    }

    /// The roles that no binding names and no other role aggregates.
    pub fn unused_roles(&self) -> impl Iterator<Item = &Role> {
        self.index().unused.iter().map(|id| &self.roles[id])
    }

    /// Adds the roles and bindings of another that it lacks.
    pub fn extend(&mut self, other: &Self) {
        self.index.take();
        self.roles.extend(other.roles.clone());
        // Where a ClusterRole is not known, a binding to it would seem to dangle.
        let known = other.bindings.iter().filter(|(_, binding)| binding.role.kind() == RoleKind::Role);
        self.bindings.extend(known.map(|(key, binding)| (key.clone(), binding.clone())));
    }

    fn at(&self, positions: Vec<usize>) -> impl Iterator<Item = &Binding> {
        positions.into_iter().map(|at| &self.bindings[&self.index().keys[at]])
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut bindings = BindingIndex::default();
            for (at, binding) in self.bindings().enumerate() {
                for named in &binding.subjects {
                    match named.kind.as_str() {
                        "ServiceAccount" => {
                            bindings.add_account(at, binding.scope.namespace(), &named.namespace, &named.name)
                        }
                        _ => bindings.add_user_or_group(at, &named.name),
                    }
                }
            }
            let bound: HashSet<&RoleId> = self.bindings().map(|binding| &binding.role).collect();
            let aggregated = self.cluster_roles().filter(|role| !role.aggregates.is_empty()).collect_vec();
            let is_aggregated = |role: &Role| {
                role.id.scope == Scope::Cluster && aggregated.iter().any(|into| into.selects(role))
            };
            let unused = self
                .roles()
                .filter(|role| !bound.contains(&role.id) && !role.is_default() && !is_aggregated(role));
            Index {
                keys: self.bindings.keys().cloned().collect(),
                bindings,
                unused: unused.map(|role| role.id.clone()).collect(),
            }
        })
    }

    pub fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.bindings.values()
    }
}

/// The finding for an object that the API server would not store.
pub fn refusal(object: &Object, defect: &str) -> Finding {
    let message = format!("The API server will refuse {object}, so it has no effect: {defect}.");
    Finding::new(FindingCode::InvalidObject, message).at(object.origin.clone())
}

fn binding_defect(scope: &Scope, role: &BindingSubject, subjects: &[BindingSubject]) -> Option<&'static str> {
    let is_rbac = |named: &BindingSubject| named.api_group.is_empty() || named.api_group == RBAC_GROUP;
    let is_role = role.kind == "ClusterRole" || role.kind == "Role" && *scope != Scope::Cluster;
    if !is_role || !is_rbac(role) || role.name.is_empty() {
        return Some("its roleRef does not name a role of a kind that it can bind");
    }
    subjects.iter().find_map(|subject| match subject.kind.as_str() {
        _ if subject.name.is_empty() => Some("a subject has no name"),
        "ServiceAccount" if subject.namespace.is_empty() => Some("a ServiceAccount subject has no namespace"),
        "ServiceAccount" if !subject.api_group.is_empty() => Some("a ServiceAccount subject has an apiGroup"),
        "ServiceAccount" if !is_dns_subdomain(&subject.name) => {
            Some("a ServiceAccount subject has an invalid name")
        }
        "ServiceAccount" => None,
        "User" | "Group" if is_rbac(subject) => None,
        _ => Some("a subject is not a ServiceAccount, User or Group"),
    })
}

impl RoleId {
    pub fn cluster(name: &str) -> Self {
        Self { scope: Scope::Cluster, name: name.into() }
    }

    pub fn kind(&self) -> RoleKind {
        if self.scope == Scope::Cluster { RoleKind::ClusterRole } else { RoleKind::Role }
    }
}

/// The API server marks the roles and bindings that it creates itself.
fn is_default(labels: &Labels) -> bool {
    labels.contains_key("kubernetes.io/bootstrapping")
}

impl Role {
    pub fn is_default(&self) -> bool {
        is_default(&self.labels)
    }

    pub fn selects(&self, other: &Role) -> bool {
        self.aggregates.iter().any(|selector| selector.matches(&other.labels))
    }
}

impl Binding {
    pub fn is_default(&self) -> bool {
        is_default(&self.labels)
    }

    pub fn applies_in(&self, scope: &Scope) -> bool {
        self.scope == Scope::Cluster || self.scope == *scope
    }
}

impl BindingSubject {
    /// `None` for a group.
    pub fn subject(&self) -> Option<Subject> {
        match self.kind.as_str() {
            "ServiceAccount" => Subject::service_account(&self.namespace, &self.name).ok(),
            "User" => Some(Subject::from_username(&self.name)),
            _ => None,
        }
    }

    pub fn is(&self, username: &str, groups: &[String]) -> bool {
        match self.kind.as_str() {
            "User" => self.name == username,
            "Group" => groups.contains(&self.name),
            _ => {
                let account = username.strip_prefix("system:serviceaccount:").and_then(|a| a.split_once(':'));
                account == Some((&self.namespace, &self.name))
            }
        }
    }
}

impl fmt::Display for RoleId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.scope, self.name.as_str()) {
            (Scope::Cluster, "") => f.write_str("a role bound cluster-wide"),
            (Scope::Namespace(namespace), "") => write!(f, "a role bound in {namespace}"),
            (Scope::Cluster, name) => write!(f, "ClusterRole {name}"),
            (Scope::Namespace(namespace), name) => write!(f, "Role {namespace}/{name}"),
        }
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.scope, self.name.as_str()) {
            (Scope::Cluster, "") => f.write_str("a ClusterRoleBinding"),
            (Scope::Namespace(namespace), "") => write!(f, "a RoleBinding in {namespace}"),
            (Scope::Cluster, name) => write!(f, "ClusterRoleBinding {name}"),
            (Scope::Namespace(namespace), name) => write!(f, "RoleBinding {namespace}/{name}"),
        }
    }
}

impl fmt::Display for BindingSubject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind.as_str() {
            "ServiceAccount" => write!(f, "ServiceAccount {}/{}", self.namespace, self.name),
            kind => write!(f, "{kind} {}", self.name),
        }
    }
}
