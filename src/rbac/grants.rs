//! What one subject is granted, with the binding that each rule comes through.

use std::sync::Arc;

use indexmap::IndexMap;

use super::policy::{Binding, Policy, Role};
use crate::model::{Access, AllowedBy, PolicyRule, Scope, Subject, Verdict};

pub struct Grants<'a> {
    by_scope: IndexMap<&'a Scope, Vec<Grant<'a>>>,
    no_reason: Arc<str>,
}

pub struct Grant<'a> {
    pub binding: &'a Binding,
    /// `None` when the binding dangles.
    pub role: Option<&'a Role>,
    /// It reaches the subject only as one of all users or all accounts, so it was not written for it.
    pub is_for_everyone: bool,
    /// Worded as the API server's own reason begins.
    reason: Arc<str>,
}

impl<'a> Grants<'a> {
    pub fn of(policy: &'a Policy, subject: &Subject) -> Self {
        let (username, groups) = (subject.username(), subject.groups());
        let everyone = ["system:authenticated", "system:unauthenticated", "system:serviceaccounts"];
        let mut by_scope = IndexMap::<_, Vec<_>>::new();
        for binding in policy.bindings_for(subject) {
            let mut names = binding.subjects.iter().filter(|named| named.is(&username, &groups)).peekable();
            if names.peek().is_some() {
                by_scope.entry(&binding.scope).or_default().push(Grant {
                    binding,
                    role: policy.role(&binding.role),
                    is_for_everyone: names.all(|named| everyone.contains(&named.name.as_str())),
                    reason: format!("RBAC: allowed by {binding} of {}", binding.role).into(),
                });
            }
        }
        Self { by_scope, no_reason: "".into() }
    }

    pub fn all(&self) -> impl Iterator<Item = &Grant<'a>> + Clone {
        self.by_scope.values().flatten()
    }

    /// The grants that count for a request in this scope.
    pub fn in_scope(&self, scope: &Scope) -> impl Iterator<Item = &Grant<'a>> + Clone {
        let local = if *scope == Scope::Cluster { None } else { self.by_scope.get(scope) };
        self.by_scope.get(&Scope::Cluster).into_iter().chain(local).flatten()
    }

    pub fn allowing(&self, access: &Access, scope: &Scope) -> Option<&Grant<'a>> {
        self.in_scope(scope).find(|grant| grant.allows(access))
    }

    /// What the RBAC authorizer would answer.
    pub fn verdict(&self, access: &Access, scope: &Scope) -> Verdict {
        match self.allowing(access, scope) {
            Some(grant) => Verdict::Allowed(AllowedBy::Rbac, grant.reason.clone()),
            None => Verdict::Forbidden(self.no_reason.clone()),
        }
    }
}

impl<'a> Grant<'a> {
    pub fn rules(&self) -> &'a [PolicyRule] {
        self.role.map_or(&[], |role| &role.rules)
    }

    pub fn allows(&self, access: &Access) -> bool {
        self.rules().iter().any(|rule| rule.allows(access))
    }
}
