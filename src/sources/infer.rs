//! Guesses at an unknown operator's needs, from its own roles and the usual settings.

use indexmap::IndexSet;
use itertools::Itertools;

use super::installation::Installation;
use super::source::{Collected, Source};
use crate::analysis::program::is_true;
use crate::model::{
    Basis, Discovery, Level, Need, NeedScope, PolicyRule, Provenance, Requirement, Resource, ResourceName,
    SourceKind, Watching,
};
use crate::rbac::{Grants, Policy, RelatedRbac};
use crate::workload::{Settings, Value};

const LEASES: (&str, &str) = ("coordination.k8s.io", "leases");
/// All that a scaffold's leader-election Role names. It grants list and watch, and uses neither.
const ELECTION_RESOURCES: [&str; 5] = ["leases", "configmaps", "configmaps/status", "endpoints", "events"];
const ELECTION_FLAGS: [&str; 3] = ["--leader-elect", "--enable-leader-election", "--leader-election"];
const LOCK_NAMESPACE_FLAGS: [&str; 2] = ["--leader-election-namespace", "--leader-elect-resource-namespace"];

/// The source of last resort.
pub struct Inference {
    /// What rules reviews showed, for a caller who cannot read RBAC.
    pub reviewed: Option<Policy>,
}

impl Source for Inference {
    fn collect(&self, installation: &Installation, _: &Watching) -> Collected {
        let Some(policy) = installation.policy.or(self.reviewed.as_ref()) else {
            return Collected::default();
        };
        let settings = installation.settings(installation.default_container());
        let mut needs = needs(&Grants::of(policy, installation.subject), &settings, installation.discovery);
        needs.extend(of_lost_roles(installation));
        Collected { needs, ..Collected::default() }
    }
}

fn needs(grants: &Grants, settings: &Settings, discovery: &Discovery) -> Vec<Need> {
    // Kubernetes' own roles were not written with this operator in mind.
    let roles = grants.own().filter_map(|grant| grant.role);
    let roles = roles.filter(|role| !role.is_default()).unique_by(|role| &role.id);
    let (elections, others): (Vec<&[PolicyRule]>, Vec<_>) =
        roles.map(|role| role.rules.as_slice()).partition(|rules| is_for_election(rules));
    let mut needs = informers(&others.concat(), discovery);
    needs.extend(lock(&elections.concat(), &others.concat(), settings));
    needs
}

/// A role that has lost its binding still says what the operator watches.
fn of_lost_roles(installation: &Installation) -> Vec<Need> {
    let Some(policy) = installation.visible_policy else { return Vec::new() };
    let related = RelatedRbac::of(policy, installation.subject, installation.workload);
    let mut needs = Vec::new();
    for role in related.lost_roles() {
        if is_for_election(&role.rules) {
            continue;
        }
        let scope = role.id.scope.namespace().map_or(NeedScope::Watched, NeedScope::namespace);
        let provenance = provenance(&format!("{} was meant for it, and grants list and watch", role.id));
        for need in informers(&role.rules, installation.discovery) {
            needs.push(Need::new(need.requirement, scope.clone(), provenance.clone()));
        }
    }
    needs
}

fn is_for_election(rules: &[PolicyRule]) -> bool {
    let resources = || rules.iter().flat_map(|rule| &rule.resources);
    let writes_lock =
        |rule: &PolicyRule| rule.matches_verb("update") && rule.resources.iter().any(|name| name != "events");
    resources().all(|name| ELECTION_RESOURCES.contains(&name.as_str())) && rules.iter().any(writes_lock)
}

fn informers(rules: &[PolicyRule], discovery: &Discovery) -> Vec<Need> {
    let (listed, mut watched) = (granted("list", rules, discovery), granted("watch", rules, discovery));
    watched.retain(|resource| {
        listed.contains(resource) && !["leases", "events"].contains(&resource.plural.as_str())
    });
    let provenance = provenance("its roles grant list and watch, so it is probably an informer");
    let requirements = watched.into_iter().map(|resource| {
        Requirement::verbs(ResourceName::exact(&resource.group, &resource.plural), &["list", "watch"])
    });
    requirements.map(|requirement| Need::new(requirement, NeedScope::Watched, provenance.clone())).collect()
}

/// The resources that can be watched, and on all objects of which the rules grant a verb.
fn granted(verb: &str, rules: &[PolicyRule], discovery: &Discovery) -> IndexSet<Resource> {
    let mut resources = IndexSet::new();
    for rule in rules.iter().filter(|rule| rule.matches_verb(verb) && rule.resource_names.is_empty()) {
        for (group, plural) in rule.api_groups.iter().cartesian_product(&rule.resources) {
            // A wildcard over a built-in group says nothing of which kinds are used.
            let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
            if plural != "*" || is_custom {
                let served = discovery.matching(group, plural);
                resources.extend(
                    served.filter(|it| it.verbs.iter().any(|verb| verb == "watch")).map(|it| it.resource()),
                );
            }
        }
    }
    resources
}

fn lock(elections: &[PolicyRule], others: &[PolicyRule], settings: &Settings) -> Option<Need> {
    let value = |flag: &&str, is_boolean| match settings.flag(flag, is_boolean).pop() {
        Some(Value::Set(value)) => Some(value),
        _ => None,
    };
    ELECTION_FLAGS.iter().find(|flag| value(flag, true).is_some_and(|value| is_true(&value)))?;
    let leases = Resource::new(LEASES.0, LEASES.1);
    let rules: Vec<&PolicyRule> =
        elections.iter().chain(others).filter(|rule| rule.matches_resource(&leases)).collect();
    if rules.is_empty() && !elections.is_empty() {
        // An older lock, in a ConfigMap.
        return None;
    }
    let names = rules.iter().flat_map(|rule| &rule.resource_names).unique().cloned();
    let namespace =
        LOCK_NAMESPACE_FLAGS.iter().find_map(|flag| value(flag, false)).filter(|name| !name.is_empty());
    let need_scope = namespace.map_or(NeedScope::Own, |namespace| NeedScope::Namespaces(vec![namespace]));
    let requirement = super::framework::lock(super::framework::leases(), names);
    Some(Need::new(requirement, need_scope, provenance("leader election is on")))
}

fn provenance(reason: &str) -> Provenance {
    Provenance {
        level: Level::Optional,
        ..Provenance::new(SourceKind::Inference, "inferred", Basis::Inferred)
    }
    .because(reason)
}
