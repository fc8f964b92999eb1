//! What an existing probe says already, whatever its conditions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::context::Context;
use super::facts::{self, Fact, What};
use super::general::is_unscoped;
use crate::model::{
    Access, NeedScope, PolicyRule, RBAC_GROUP, Requirement, Resource, ResourceName, RoleKind, RoleWrite,
    Target, Watching,
};
use crate::probe::format::NeedEntry;
use crate::probe::{Facts, Probe};
use crate::workload::Settings;

pub struct Covered<'a> {
    context: &'a Context<'a>,
    listed: HashSet<&'a str>,
    wholes: HashMap<NeedScope, Vec<Requirement>>,
    /// Every request that the facts come to, and where. The key is its target, or `None` for a wildcard.
    requests: HashMap<Option<Target>, HashMap<PolicyRule, HashSet<NeedScope>>>,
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
        let mut covered =
            Self { context, listed: context.listed(), wholes: HashMap::new(), requests: HashMap::new() };
        for fact in facts {
            covered.add(fact);
        }
        covered
    }

    fn add(&mut self, fact: Fact) {
        for access in requests(&fact.what) {
            let rule = PolicyRule::from(&access);
            let target = Some(access.target).filter(|target| !target.to_string().contains('*'));
            self.requests.entry(target).or_default().entry(rule).or_default().insert(fact.scope.clone());
        }
        if let What::Whole(requirement) = fact.what {
            self.wholes.entry(fact.scope).or_default().push(requirement);
        }
    }

    pub fn has(&self, fact: &Fact) -> bool {
        let scopes = self.scopes_reaching(&fact.scope);
        let mut wholes = scopes.iter().filter_map(|scope| self.wholes.get(scope)).flatten();
        match &fact.what {
            What::Request(_) | What::Whole(Requirement::Events { about: None, .. }) => {
                requests(&fact.what).iter().all(|access| self.has_request(access, &scopes))
            }
            What::Whole(Requirement::Role(role)) => wholes.any(|known| matches!(known, Requirement::Role(known) if includes(known, role))),
            What::Whole(Requirement::Owner { owner, adopts }) => wholes.any(|known| {
                matches!(known, Requirement::Owner { owner: same, adopts: all } if same == owner && adopts.iter().all(|child| all.contains(child)))
            }),
            What::Whole(requirement) => wholes.any(|known| known == requirement),
            What::AnyOf(sets) => sets.iter().any(|set| set.iter().all(|inner| self.has(inner))),
        }
    }

    fn has_request(&self, access: &Access, scopes: &[NeedScope]) -> bool {
        let targets = [Some(access.target.clone()), Some(access.unnamed().target), None];
        let mut rules = targets.iter().filter_map(|target| self.requests.get(target)).flatten();
        rules.any(|(rule, known)| {
            rule.allows(access)
                && (is_unscoped(access, self.context) || scopes.iter().any(|scope| known.contains(scope)))
        })
    }

    /// A need at any of these is checked at `wanted` too, in this installation.
    fn scopes_reaching(&self, wanted: &NeedScope) -> Vec<NeedScope> {
        let name = match wanted {
            NeedScope::Namespaces(names) => names.first().map(String::as_str),
            NeedScope::Own => self.context.own,
            _ => None,
        };
        let mut scopes = vec![wanted.clone(), NeedScope::Cluster];
        scopes.extend(name.map(NeedScope::namespace));
        if name.is_some() && name == self.context.own {
            scopes.push(NeedScope::Own);
        }
        let watches_all = matches!(self.context.watching, Watching::All | Watching::Unknown(_));
        if watches_all || name.is_some_and(|name| self.listed.contains(name)) {
            scopes.push(NeedScope::Watched);
        }
        scopes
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
