//! Roles in a manifest, read as promises: is what this file grants really in effect?

use super::{Gathered, declared};
use crate::model::text::list;
use crate::model::{Basis, Place, Scope, Subject, Why};
use crate::rbac::Policy;

/// Where the file binds its roles, the bindings say who is promised what, and where. Without a
/// binding, or with none for `wanted`, every role counts for whoever is checked.
pub fn read(policy: &Policy, wanted: Option<&Subject>) -> Gathered {
    let mut gathered = Gathered::default();
    let mut promises = Vec::new();
    for binding in policy.bindings() {
        let subjects = binding.subjects.iter().filter_map(|named| match wanted {
            Some(subject) => named.is(&subject.username(), &subject.groups()).then(|| subject.clone()),
            None => named.subject(),
        });
        promises.extend(
            subjects.map(|subject| (Some(subject), &binding.role, place(&binding.scope, Place::Cluster))),
        );
    }
    if promises.is_empty() {
        promises.extend(policy.roles().map(|role| (None, &role.id, place(&role.id.scope, Place::Watched))));
    }
    let mut absent = Vec::new();
    for (subject, id, place) in promises {
        let Some(role) = policy.role(id) else {
            absent.push(id);
            continue;
        };
        let why = Why { origin: role.origin.clone(), ..Why::new(&id.name, Basis::Declared) };
        gathered
            .needs
            .extend(declared(&role.rules, &place, &why).into_iter().map(|need| (subject.clone(), need)));
    }
    if !absent.is_empty() {
        gathered
            .notes
            .push(format!("Bound in the input but not defined there, so not checked: {}.", list(absent, 4)));
    }
    gathered
}

fn place(scope: &Scope, otherwise: Place) -> Place {
    scope.namespace().map_or(otherwise, |namespace| Place::Namespaces(vec![namespace.into()]))
}
