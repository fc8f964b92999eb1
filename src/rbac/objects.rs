//! A role and a binding.

use std::fmt;

use serde::Deserialize;

use crate::model::{
    Access, Labels, Origin, PolicyRule, RBAC_GROUP, RoleKind, Scope, Selector, Subject, is_dns_subdomain,
};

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
    pub(super) api_group: String,
}

/// Why the API server would refuse to store a binding, if it would.
pub(super) fn binding_defect(
    scope: &Scope,
    role: &BindingSubject,
    subjects: &[BindingSubject],
) -> Option<&'static str> {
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
    pub fn allows(&self, access: &Access) -> bool {
        self.rules.iter().any(|rule| rule.allows(access))
    }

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
