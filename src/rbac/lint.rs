//! Bindings and rules of a subject that look like grants but are not.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::grants::{Grant, Grants};
use super::objects::Role;
use crate::model::text::{count, list, sentence};
use crate::model::{
    Access, Check, Discovery, Finding, FindingCode, Level, Purpose, STANDARD_VERBS, Scope, Target,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Flaw {
    ClusterScoped,
    StarSubresource,
    NameOnCreate,
}

pub fn lint(grants: &Grants, discovery: &Discovery, checks: &[Check]) -> Vec<Finding> {
    // Holding a right in order to grant it, or creating by apply, gives such a rule a use.
    let relied_on: HashSet<&Access> = checks
        .iter()
        .filter(|check| check.level != Level::Context && check.verdict.is_allowed())
        .filter(|check| check.purpose == Purpose::Hold || check.access.verb == "create")
        .map(|check| &*check.access)
        .collect();

    let dangling =
        grants.own().filter(|grant| grant.role.is_none()).into_group_map_by(|grant| &grant.binding.role);
    let mut findings: Vec<Finding> = dangling
        .into_iter()
        .sorted_by_key(|(role, _)| *role)
        .map(|(role, grants)| {
            let bindings = sentence(list(grants.iter().map(|grant| grant.binding), 2));
            let message = format!("{bindings} refers to {role}, which does not exist.");
            Finding::new(FindingCode::DanglingBinding, message).at(grants[0].binding.origin.clone())
        })
        .collect();
    // A Role that is copied into a thousand namespaces has one flaw, not a thousand.
    let mut flawed_roles: IndexMap<(Flaw, String), Vec<&Role>> = IndexMap::new();
    for grant in grants.own().unique_by(|grant| &grant.binding.role) {
        // Kubernetes' own roles are written to be bound either way.
        let Some(role) = grant.role.filter(|role| !role.is_default()) else { continue };
        let breakdown = role
            .rules
            .iter()
            .flat_map(|rule| rule.breakdown())
            .filter(|granted| !relied_on.contains(granted));
        let flawed =
            breakdown.filter_map(|granted| Some((flaw(&granted, grant, grants, discovery)?, granted)));
        for (flaw, breakdown) in &flawed.sorted_by_key(|(flaw, _)| *flaw).chunk_by(|(flaw, _)| *flaw) {
            let (verbs, targets): (Vec<_>, Vec<_>) =
                breakdown.map(|(_, granted)| (granted.verb.clone(), granted.unnamed().target)).unzip();
            let verbs = verbs.iter().sorted_by_key(|verb| Access::verb_order(verb)).dedup();
            let rights = format!("{} on {}", list(verbs, 4), list(targets.iter().unique(), 5));
            flawed_roles.entry((flaw, rights)).or_default().push(role);
        }
    }
    findings.extend(flawed_roles.iter().map(|((flaw, rights), roles)| ineffective(*flaw, rights, roles)));
    findings
}

fn ineffective(flaw: Flaw, rights: &str, roles: &[&Role]) -> Finding {
    let others = (roles.len() > 1).then(|| format!(", like {},", count(roles.len() - 1, "other role")));
    let role = sentence(&roles[0].id) + &others.unwrap_or_default();
    let message = match flaw {
        Flaw::ClusterScoped => {
            format!("{role} has {rights}, but only a ClusterRoleBinding can grant what is cluster-scoped.")
        }
        Flaw::StarSubresource => {
            format!("{role} has {rights}, but a * after the slash matches nothing. Name each subresource.")
        }
        Flaw::NameOnCreate => {
            format!("{role} limits {rights} by resourceNames, but those requests carry no name.")
        }
    };
    Finding::new(FindingCode::IneffectiveRule, message).at(roles[0].origin.clone())
}

fn flaw(granted: &Access, grant: &Grant, grants: &Grants, discovery: &Discovery) -> Option<Flaw> {
    let verb = granted.verb.as_str();
    let is_confined = || grants.allowing(granted, &Scope::Cluster).is_none();
    let Target::Resource(resource) = &granted.target else {
        return is_confined().then_some(Flaw::ClusterScoped);
    };
    let is_cluster_scoped = discovery.get(&resource.group, &resource.plural).is_some_and(|r| !r.namespaced);
    // A request for one Namespace is authorized inside it, as are verbs such as bind and use.
    let works_in_namespace = if resource.is("", "namespaces") {
        !["list", "watch", "create"].contains(&verb)
    } else {
        !STANDARD_VERBS.contains(&verb) && !["*", "impersonate", "approve", "sign"].contains(&verb)
    };
    let is_nameless = ["create", "deletecollection"].contains(&verb) && resource.subresource.is_empty();
    if resource.subresource == "*" {
        Some(Flaw::StarSubresource)
    } else if is_cluster_scoped && !works_in_namespace && is_confined() {
        Some(Flaw::ClusterScoped)
    } else if is_nameless && grants.allowing(&granted.unnamed(), &grant.binding.scope).is_none() {
        Some(Flaw::NameOnCreate)
    } else {
        None
    }
}
