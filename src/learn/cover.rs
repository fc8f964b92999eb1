//! What an existing probe says already, whatever its conditions.

use std::sync::Arc;

use super::context::Context;
use super::facts::{self, Fact, What};
use super::general::is_unscoped;
use crate::model::{
    Access, NeedScope, PolicyRule, RBAC_GROUP, Requirement, Resource, ResourceName, RoleKind, RoleWrite,
    Watching,
};
use crate::probe::format::NeedEntry;
use crate::probe::{Facts, Probe};
use crate::workload::Settings;

pub struct Covered<'a> {
    context: &'a Context<'a>,
    facts: Vec<Fact>,
    /// Every request that the facts come to.
    requests: Vec<(PolicyRule, NeedScope)>,
}

impl<'a> Covered<'a> {
    pub fn by(probe: &Probe, context: &'a Context<'a>) -> Self {
        let mut file = (*probe.file).clone();
        for informer in &mut file.informers {
            informer.value.when = None;
        }
        for group in &mut file.reconcilers {
            group.value.when = None;
            for need in &mut group.value.needs {
                drop_conditions(&mut need.value);
            }
        }
        let installation = Facts {
            version: Err(String::new()),
            settings: Settings::default(),
            own: context.own.unwrap_or("own"),
            discovery: context.discovery,
            features: &[],
            phases: &[],
        };
        let needs = Probe { file: Arc::new(file), ..probe.clone() }.needs(&installation, context.watching);
        let mut facts = facts::split(&needs.own, context.discovery).0;
        let mut next = 0;
        while let Some(fact) = facts.get(next) {
            if let What::AnyOf(sets) = &fact.what {
                facts.extend(sets.concat());
            }
            next += 1;
        }
        let rules = |fact: &Fact| -> Vec<_> {
            requests(&fact.what).iter().map(|access| (access.into(), fact.scope.clone())).collect()
        };
        Self { context, requests: facts.iter().flat_map(rules).collect(), facts }
    }

    pub fn has(&self, fact: &Fact) -> bool {
        let mut wholes = self.facts.iter().filter_map(|known| match &known.what {
            What::Whole(requirement) if self.reaches(&known.scope, &fact.scope) => Some(requirement),
            _ => None,
        });
        match &fact.what {
            What::Request(_) | What::Whole(Requirement::Events { about: None, .. }) => requests(&fact.what).iter().all(|access| {
                self.requests.iter().any(|(rule, scope)| rule.allows(access) && (is_unscoped(access, self.context) || self.reaches(scope, &fact.scope)))
            }),
            What::Whole(Requirement::Role(role)) => wholes.any(|known| matches!(known, Requirement::Role(known) if includes(known, role))),
            What::Whole(Requirement::Owner { owner, adopts }) => wholes.any(|known| {
                matches!(known, Requirement::Owner { owner: same, adopts: all } if same == owner && adopts.iter().all(|child| all.contains(child)))
            }),
            What::Whole(requirement) => wholes.any(|known| known == requirement),
            What::AnyOf(sets) => sets.iter().any(|set| set.iter().all(|inner| self.has(inner))),
        }
    }

    /// Whether a need at the first spot is checked at the second too, in this installation.
    fn reaches(&self, known: &NeedScope, wanted: &NeedScope) -> bool {
        let name = |scope: &NeedScope| match scope {
            NeedScope::Namespaces(names) => names.first().cloned(),
            NeedScope::Own => self.context.own.map(String::from),
            _ => None,
        };
        known == wanted
            || match (known, self.context.watching) {
                (NeedScope::Cluster, _) | (NeedScope::Watched, Watching::All | Watching::Unknown(_)) => true,
                (NeedScope::Watched, Watching::Listed(watched)) => {
                    name(wanted).is_some_and(|name| watched.contains(&name))
                }
                _ => name(known).is_some() && name(known) == name(wanted),
            }
    }
}

fn drop_conditions(need: &mut NeedEntry) {
    need.when = None;
    for inner in need.any_of.iter_mut().flatten().flatten() {
        drop_conditions(&mut inner.value);
    }
}

fn requests(what: &What) -> Vec<Access> {
    let each = |verbs: &[&str], resource: Resource| {
        verbs.iter().map(|verb| Access::new(verb, resource.clone())).collect()
    };
    let written = |verbs: &[String], plural: &str| -> Vec<Access> {
        verbs
            .iter()
            .flat_map(|verb| requests(&What::Request(Access::new(verb, Resource::new(RBAC_GROUP, plural)))))
            .collect()
    };
    let bindings = |cluster_wide| if cluster_wide { "clusterrolebindings" } else { "rolebindings" };
    let of = |typed: &ResourceName, suffix| {
        Resource::new(typed.group.as_deref().unwrap_or_default(), &format!("{}{suffix}", typed.name))
    };
    match what {
        What::Request(access) if ["apply", "upsert"].contains(&access.verb.as_str()) => {
            let write = if access.verb == "apply" { "patch" } else { "update" };
            vec![
                Access { verb: write.into(), ..access.clone() },
                Access { verb: "create".into(), ..access.clone() },
            ]
        }
        What::Request(access) => vec![access.clone()],
        What::Whole(Requirement::Events { group, .. }) => {
            each(&["create", "patch"], Resource::new(group, "events"))
        }
        What::Whole(Requirement::Owner { owner, adopts }) => {
            let children = adopts.iter().map(|child| Access::new("delete", of(child, "")));
            children.chain([Access::new("update", of(owner, "/finalizers"))]).collect()
        }
        What::Whole(Requirement::Role(role)) => {
            let verbs = if role.bound { role.verbs.as_slice() } else { &[] };
            [
                written(&role.verbs, role.kind.plural()),
                written(verbs, bindings(role.kind == RoleKind::ClusterRole)),
            ]
            .concat()
        }
        What::Whole(Requirement::Binding(binding)) => written(&binding.verbs, bindings(binding.cluster_wide)),
        What::Whole(_) | What::AnyOf(_) => Vec::new(),
    }
}

/// Whoever may write the first role may write the second, whatever their names.
fn includes(known: &RoleWrite, role: &RoleWrite) -> bool {
    known.kind == role.kind
        && (known.bound || !role.bound)
        && (known.aggregation_rule || !role.aggregation_rule)
        && (role.copies.is_none() || known.copies == role.copies)
        && role.verbs.iter().all(|verb| known.verbs.contains(verb))
        && role
            .rules
            .iter()
            .flat_map(PolicyRule::breakdown)
            .all(|granted| known.rules.iter().any(|rule| rule.allows(&granted)))
}
