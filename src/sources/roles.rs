//! Roles in a manifest, read as promises: is what this file grants really in effect?

use super::collected::Collected;
use crate::model::text::list;
use crate::model::{Basis, Need, NeedScope, Provenance, Scope, Subject};
use crate::rbac::Policy;

/// Where the file binds its roles, the bindings say who is promised what, and where. Without a
/// binding, or with none for `wanted`, every role counts for whoever is checked.
pub fn read(policy: &Policy, wanted: Option<&Subject>) -> Collected {
    let mut collected = Collected::default();
    let mut promises = Vec::new();
    for binding in policy.bindings() {
        let subjects = binding.subjects.iter().filter_map(|named| match wanted {
            Some(subject) => named.is(&subject.username(), &subject.groups()).then(|| subject.clone()),
            None => named.subject(),
        });
        promises.extend(
            subjects.map(|subject| {
                (Some(subject), &binding.role, need_scope(&binding.scope, NeedScope::Cluster))
            }),
        );
    }
    if promises.is_empty() {
        promises.extend(
            policy.roles().map(|role| (None, &role.id, need_scope(&role.id.scope, NeedScope::Watched))),
        );
    }
    let mut absent = Vec::new();
    for (subject, id, need_scope) in promises {
        let Some(role) = policy.role(id) else {
            absent.push(id);
            continue;
        };
        let provenance =
            Provenance { origin: role.origin.clone(), ..Provenance::new(&id.name, Basis::Declared) };
        collected.needs.extend(
            Need::from_rules(&role.rules, &need_scope, &provenance)
                .into_iter()
                .map(|need| (subject.clone(), need)),
        );
    }
    if !absent.is_empty() {
        collected
            .notes
            .push(format!("Bound in the input but not defined there, so not checked: {}.", list(absent, 4)));
    }
    collected
}

fn need_scope(scope: &Scope, otherwise: NeedScope) -> NeedScope {
    scope.namespace().map_or(otherwise, |namespace| NeedScope::Namespaces(vec![namespace.into()]))
}
