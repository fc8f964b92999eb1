//! The roles and bindings that a program writes. The API server lets an account grant only what it holds,
//! and a binary's rules are not read.

use itertools::Itertools;

use super::requests::Request;
use crate::model::text::list;
use crate::model::{Access, Need, Omission, OmissionKind, RBAC_GROUP, Requirement, Resource};

/// An omission, which stands unless the account may `escalate` or `bind` whatever it writes.
pub fn unread_rules(writes: &[&Request]) -> Vec<Need> {
    let places = writes.iter().filter_map(|write| write.provenance.origin.as_ref()).unique().collect_vec();
    let message = format!(
        "The operator writes roles or bindings, at {}, so it must hold every right that they grant. \
         Those are not read from a binary. State them in a probe, and give that with -p.",
        list(&places, 3)
    );
    let omission = Omission::new(OmissionKind::UnresolvedCall, message).at(places.first().copied().cloned());
    let mut needs = Vec::new();
    for write in writes.iter().unique_by(|write| (&write.resource, &write.scope)) {
        let ways_around: &[(&str, &str)] = match write.resource.name.as_str() {
            "roles" => &[("escalate", "roles")],
            "clusterroles" => &[("escalate", "clusterroles")],
            "rolebindings" => &[("bind", "roles"), ("bind", "clusterroles")],
            _ => &[("bind", "clusterroles")],
        };
        for (verb, plural) in ways_around {
            let access = Access::new(verb, Resource::new(RBAC_GROUP, plural));
            let requirement = Requirement::OmittedUnless { access, omission: omission.clone() };
            needs.push(Need::new(requirement, write.scope.clone(), write.provenance.clone()));
        }
    }
    needs
}
