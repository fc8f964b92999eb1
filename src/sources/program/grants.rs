//! The roles and bindings that a program writes. The API server lets an account grant only what it holds,
//! unless it may `escalate` the role or `bind` it.

use itertools::Itertools;

use super::needs::{Chance, Needs, Whereabouts, origin};
use crate::analysis::program::{Grant, Granted, Rule, Text};
use crate::model::text::list;
use crate::model::{
    Access, BindingWrite, Need, NeedScope, Omission, OmissionKind, PolicyRule, Provenance, RBAC_GROUP,
    Requirement, Resource, RoleKind, STANDARD_VERBS,
};
use crate::rbac::RoleId;
use crate::sources::certainty::Certainty;

/// A write whose rights are not known, and the way around holding them.
type Unread<'a> = (&'a Grant, Access);

impl<'a> Needs<'a> {
    pub(super) fn add_grants(&mut self) {
        let mut grants = Vec::new();
        for grant in &self.startup.program.grants {
            grants.extend(self.chance(&grant.source).map(|chance| (grant, chance)));
        }
        let mut unread = Vec::new();
        for (grant, chance) in &grants {
            let escalate = bypass("escalate", role_kind(grant));
            match &grant.granted {
                Granted::Rule(rule) => self.hold(grant, rule, &escalate, chance),
                Granted::UnreadRules => unread.push((*grant, escalate)),
                Granted::Role { kind, name } => {
                    self.bind((grant, chance), [kind, name], &grants, &mut unread)
                }
            }
            if chance.certainty == Certainty::Off {
                unread.retain(|(other, _)| other != grant);
            }
        }
        unread.sort_by_key(|(grant, _)| &grant.source.place);
        for of_file in unread.chunk_by(|(a, _), (b, _)| a.source.place.file == b.source.place.file) {
            self.add_unread(of_file);
        }
    }

    fn scopes_of(&self, grant: &Grant) -> Vec<Whereabouts> {
        match &grant.namespace {
            Some(namespace) => self.whereabouts(namespace, false),
            None => vec![Whereabouts { scope: NeedScope::Cluster, is_open: false, chance: Chance::SURE }],
        }
    }

    fn hold(&mut self, grant: &Grant, rule: &Rule, bypass: &Access, chance: &Chance) {
        let names = rule.names.iter().map(|name| self.startup.settle(name).constant().map(String::from));
        let names: Option<Vec<String>> = names.collect();
        let what = if bypass.verb == "bind" {
            "binding of a role that it writes"
        } else {
            "rule of a role that it writes"
        };
        let provenance = self.provenance(&grant.source, "writes roles", what);
        let provenance = Provenance { name_is_open: names.is_none(), ..provenance };
        let rules = vec![PolicyRule {
            verbs: rule.verbs.clone(),
            api_groups: rule.groups.clone(),
            resources: rule.resources.clone(),
            resource_names: names.unwrap_or_default(),
            non_resource_urls: rule.urls.clone(),
        }];
        let chance = match rule.is_mixed {
            true => chance.and(&Chance::undecided("the rules of that role could not be told apart")),
            false => chance.clone(),
        };
        for at in self.scopes_of(grant) {
            let hold = Requirement::Hold { rules: rules.clone(), unless: Some(bypass.clone()) };
            self.add(vec![hold], &at, &chance, provenance.clone());
        }
    }

    /// A binding is to a role that the cluster has under that name, and otherwise to those that the program writes.
    fn bind(
        &mut self,
        (grant, chance): (&'a Grant, &Chance),
        [kind, name]: [&Text; 2],
        all: &[(&'a Grant, Chance)],
        unread: &mut Vec<Unread<'a>>,
    ) {
        let kinds = match (self.startup.settle(kind).constant(), &grant.namespace) {
            (Some("ClusterRole"), _) | (_, None) => vec![RoleKind::ClusterRole],
            (Some("Role"), _) => vec![RoleKind::Role],
            _ => vec![RoleKind::Role, RoleKind::ClusterRole],
        };
        let written = all
            .iter()
            .filter(|(it, _)| !matches!(it.granted, Granted::Role { .. }) && kinds.contains(&role_kind(it)));
        let written = written.collect_vec();
        if let (Some(role), [role_kind]) = (self.startup.settle(name).constant(), &kinds[..]) {
            let exists =
                self.installation.policy.is_some_and(|policy| policy.role(&RoleId::cluster(role)).is_some());
            if written.is_empty() || exists && *role_kind == RoleKind::ClusterRole {
                let binding = BindingWrite {
                    cluster_wide: grant.namespace.is_none(),
                    role_kind: *role_kind,
                    role: role.into(),
                    verbs: Vec::new(),
                };
                let provenance = self.provenance(&grant.source, "writes roles", "binding");
                for at in self.scopes_of(grant) {
                    self.add(vec![Requirement::Binding(binding.clone())], &at, chance, provenance.clone());
                }
                return;
            }
        }
        if written.is_empty() {
            unread.extend(kinds.iter().map(|kind| (grant, bypass("bind", *kind))));
        }
        for (role, of_role) in written {
            let bind = bypass("bind", role_kind(role));
            match &role.granted {
                Granted::Rule(rule) => self.hold(grant, rule, &bind, &chance.and(of_role)),
                _ => unread.push((grant, bind)),
            }
        }
    }

    fn add_unread(&mut self, unread: &[Unread]) {
        let message = format!(
            "The operator writes roles or bindings at {}, so it must hold every right that they grant. \
             Some of those could not be read. Give them with --need.",
            list(unread.iter().map(|(grant, _)| &grant.source.place).unique(), 3)
        );
        let verbs = STANDARD_VERBS.map(String::from).into();
        let omission = Omission::new(OmissionKind::UnresolvedCall, message);
        let omission = Omission { may_need: verbs, ..omission.at(Some(origin(&unread[0].0.source.place))) };
        for (grant, access) in unread {
            let provenance =
                self.provenance(&grant.source, "writes roles", "write of rules that were not read");
            for at in self.scopes_of(grant) {
                let requirement =
                    Requirement::OmittedUnless { access: access.clone(), omission: omission.clone() };
                self.push(Need::new(requirement, at.scope, provenance.clone()));
            }
        }
    }
}

/// The kind of the role that is written.
fn role_kind(grant: &Grant) -> RoleKind {
    if grant.namespace.is_some() { RoleKind::Role } else { RoleKind::ClusterRole }
}

fn bypass(verb: &str, kind: RoleKind) -> Access {
    Access::new(verb, Resource::new(RBAC_GROUP, kind.plural()))
}
