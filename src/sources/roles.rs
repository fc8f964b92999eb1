//! Roles in a manifest, read as needs: is what this file declares really in effect?

use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

use super::input::{Format, Found, Head, Input, pattern, unlabelled};
use super::installation::Installation;
use super::log;
use super::source::{Collected, Source};
use crate::manifests::{self, Focus, Kind, Sieve};
use crate::model::text::list;
use crate::model::{
    Basis, Need, NeedScope, Omission, OmissionKind, Provenance, Scope, SourceKind, Subject, Watching,
};
use crate::rbac::{Grants, Policy, RoleId};

pub const FORMAT: Format = Format { recognises, read };

fn recognises(head: &Head) -> bool {
    static ROLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"kind["']?\s*:\s*["']?(Role|ClusterRole|ClusterServiceVersion)(List)?["']?\s*([,}#]|(?m:$))"#,
        )
    });
    // A chart's roles may come after megabytes of CRDs.
    head.starts_as_object() && (ROLE.is_match(&head.text) || head.has_object() && head.is_cut())
}

fn read(input: Input) -> anyhow::Result<Found> {
    let name = input.name;
    let text = input.whole_text()?;
    let parsed = manifests::parse(name, &text, &mut Sieve::new(Focus::NO_WORKLOADS))
        .map_err(|error| unlabelled(error, name))?;
    let has_roles = parsed
        .objects
        .iter()
        .any(|object| matches!(object.kind, Kind::Role | Kind::ClusterRole | Kind::ClusterServiceVersion));
    // A dump may also hold events, or the status of a CSV.
    let extract = log::read(name, text.as_bytes())?;
    Ok(Found {
        is_recognised: has_roles || !extract.is_empty(),
        extract,
        manifests: vec![parsed],
        ..Found::default()
    })
}

/// The roles and bindings of every input together.
pub struct DeclaredRoles {
    pub policy: Policy,
    /// The CSV says what the operator is granted, so a role that nothing binds is for somebody else.
    pub is_bundle: bool,
}

impl Source for DeclaredRoles {
    fn subjects(&self) -> Vec<Subject> {
        let bindings = self.policy.bindings().filter(|binding| self.policy.role(&binding.role).is_some());
        bindings.flat_map(|binding| &binding.subjects).filter_map(|named| named.subject()).collect()
    }

    fn collect(&self, installation: &Installation, _: &Watching) -> Collected {
        let mut collected = Collected::default();
        let mut absent = Vec::new();
        for (id, scope) in self.roles_of(installation.subject) {
            // A binding to a role such as `view` promises whatever the cluster says that this role grants.
            let mut policies = std::iter::once(&self.policy).chain(installation.policy);
            let Some((policy, role)) = policies.find_map(|policy| Some((policy, policy.role(id)?))) else {
                absent.push(id);
                continue;
            };
            for role in std::iter::once(role).chain(policy.contributors(role)) {
                let provenance = Provenance::new(SourceKind::Roles, id.name.as_str(), Basis::Declared);
                collected.needs.extend(Need::from_rules(
                    &role.rules,
                    &scope,
                    &provenance.at(role.origin.clone()),
                ));
            }
        }
        if !absent.is_empty() {
            let roles = list(absent.into_iter().unique(), 4);
            let message = format!(
                "The input binds {roles}, whose rules are not known. Add the file that defines them with --from."
            );
            collected.omissions.push(Omission::new(OmissionKind::UnresolvedKind, message));
        }
        collected
    }
}

impl DeclaredRoles {
    /// The bindings say which roles are the subject's, and where. If none names it, every role is.
    fn roles_of(&self, subject: &Subject) -> Vec<(&RoleId, NeedScope)> {
        let grants = Grants::of(&self.policy, subject);
        let bound = grants
            .all()
            .map(|grant| (&grant.binding.role, NeedScope::from(&grant.binding.scope)))
            .collect_vec();
        if !bound.is_empty() || self.is_bundle {
            return bound;
        }
        let unbound = self.policy.roles().map(|role| match &role.id.scope {
            Scope::Cluster => (&role.id, NeedScope::Watched),
            namespace => (&role.id, namespace.into()),
        });
        unbound.collect()
    }
}
