//! Roles and bindings, as the API server would store and aggregate them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::aggregation::LabelIndex;
use super::index::{BindingIndex, Found};
use super::objects::{Binding, BindingSubject, Role, RoleId, binding_defect};
use super::unused::UnusedRoles;
use crate::manifests::{Kind, Object};
use crate::model::{Access, Finding, FindingCode, Labels, PolicyRule, RoleKind, Scope, Subject};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    roles: BTreeMap<RoleId, Role>,
    bindings: BTreeMap<(Scope, String), Arc<Binding>>,
    indexes: Indexes,
}

/// Each is made on first use, and dropped by any change.
#[derive(Clone, Debug, Default)]
struct Indexes {
    bindings: OnceLock<BindingIndex>,
    labels: OnceLock<LabelIndex>,
    unused: OnceLock<UnusedRoles>,
}

impl Policy {
    /// Stores an RBAC object in place of the one of its name. One that the API server would refuse
    /// for its rules or subjects is not stored, and comes back as a finding. One that cannot be read
    /// is an error.
    pub fn apply(&mut self, object: &Object) -> Result<Option<Finding>, String> {
        self.indexes = Indexes::default();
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
        let aggregates = match object.kind {
            Kind::ClusterRole => object.part("/aggregationRule/clusterRoleSelectors")?,
            _ => Vec::new(),
        };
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
        self.bindings.insert(key, Binding { scope, name, labels, role, subjects, origin }.into());
        Ok(None)
    }

    /// Deletes a role or a binding.
    pub fn remove(&mut self, kind: Kind, namespace: &str, name: &str) {
        self.indexes = Indexes::default();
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
        self.indexes = Indexes::default();
        let id = RoleId { scope: scope.clone(), name: String::new() };
        for (role, key) in std::iter::once(id.clone()).chain(missing).zip(0..) {
            let subjects = vec![BindingSubject {
                kind: "User".into(),
                name: subject.username(),
                ..BindingSubject::default()
            }];
            let (name, labels) = (String::new(), Labels::new());
            let binding = Binding { scope: scope.clone(), name, labels, role, subjects, origin: None };
            self.bindings.insert((scope.clone(), format!("~{key}")), binding.into());
        }
        let role =
            Role { id: id.clone(), labels: Labels::new(), rules, aggregates: Vec::new(), origin: None };
        self.roles.insert(id, role);
    }

    /// Takes from the rules of a review what `is_known` says. A review does not show where a rule is from.
    pub fn drop_reviewed(&mut self, is_known: impl Fn(&Access) -> bool) {
        self.indexes = Indexes::default();
        for role in self.roles.values_mut().filter(|role| role.id.name.is_empty()) {
            role.rules.retain(|rule| !rule.breakdown().into_iter().all(|access| is_known(&access)));
        }
    }

    /// Deletes the roles and bindings that have this label, with one of the values.
    pub fn remove_labelled(&mut self, key: &str, values: &HashSet<&str>) {
        self.indexes = Indexes::default();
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
        while let Some(into) = pending.pop().filter(|into| !into.aggregates.is_empty()) {
            for role in self.selected_by(into).filter(|role| seen.insert(&role.id)) {
                if role.aggregates.is_empty() { contributors.push(role) } else { pending.push(role) }
            }
        }
        contributors
    }

    fn selected_by<'a>(&'a self, aggregated: &'a Role) -> impl Iterator<Item = &'a Role> {
        let index = self.indexes.labels.get_or_init(|| LabelIndex::of(&self.cluster_roles().collect_vec()));
        let candidates = index.candidates(aggregated).into_iter().map(|id| &self.roles[id]);
        candidates.filter(|role| aggregated.selects(role))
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

    /// Every binding that names the subject, in order, with the names that it has for it.
    pub fn bindings_for(&self, subject: &Subject) -> Vec<Found<'_>> {
        let (username, groups) = (subject.username(), subject.groups());
        let mut found = self.binding_index().naming(subject);
        for (_, names) in &mut found {
            names.retain(|named| named.is(&username, &groups));
        }
        found.retain(|(_, names)| !names.is_empty());
        found
    }

    /// See [`BindingIndex::near`].
    pub fn bindings_near(
        &self,
        subject: &Subject,
        misspellings: &[String],
        names: &[&str],
        places: &[&str],
        window: usize,
    ) -> Vec<Found<'_>> {
        self.binding_index().near(subject, misspellings, names, places, window)
    }

    /// The roles that no binding names and no other role aggregates.
    pub fn unused_roles(&self) -> impl Iterator<Item = &Role> {
        self.unused().all.iter().map(|id| &self.roles[id])
    }

    pub(super) fn unused(&self) -> &UnusedRoles {
        self.indexes.unused.get_or_init(|| self.find_unused())
    }

    /// Adds the roles and bindings of another that it lacks.
    pub fn extend(&mut self, other: &Self) {
        self.indexes = Indexes::default();
        self.roles.extend(other.roles.clone());
        // Where a ClusterRole is not known, a binding to it would seem to dangle.
        let known = other.bindings.iter().filter(|(_, binding)| binding.role.kind() == RoleKind::Role);
        self.bindings.extend(known.map(|(key, binding)| (key.clone(), binding.clone())));
    }

    fn binding_index(&self) -> &BindingIndex {
        self.indexes.bindings.get_or_init(|| BindingIndex::of(self.bindings.values().cloned().collect()))
    }

    fn find_unused(&self) -> UnusedRoles {
        let mut used: HashSet<&RoleId> = self.bindings().map(|binding| &binding.role).collect();
        for aggregated in self.cluster_roles().filter(|role| !role.aggregates.is_empty()) {
            used.extend(self.selected_by(aggregated).map(|role| &role.id));
        }
        let mut unused = UnusedRoles::default();
        for role in self.roles() {
            if !used.contains(&role.id) && !role.is_default() {
                unused.add(role);
            }
        }
        unused
    }

    pub fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.bindings.values().map(|binding| &**binding)
    }
}

/// The finding for an object that the API server would not store.
pub fn refusal(object: &Object, defect: &str) -> Finding {
    let message = format!("The API server will refuse {object}, so it has no effect: {defect}.");
    Finding::new(FindingCode::InvalidObject, message).at(object.origin.clone())
}
