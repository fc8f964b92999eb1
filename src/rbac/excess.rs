//! What a subject is granted but does not need.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fmt;

use indexmap::IndexMap;
use itertools::{Either, Itertools};
use serde::Serialize;

use super::dangers::{Danger, dangers};
use super::grants::Grants;
use super::reach::is_on_namespaced;
use super::risk;
use crate::model::{Access, Check, Discovery, Level, Origin, PolicyRule, Resource, Scope, Subject, Target};

/// Verbs of one rule, on one resource, that are excess for one reason.
#[derive(Debug)]
pub struct Excess {
    pub kind: ExcessKind,
    pub verbs: Vec<String>,
    pub target: Target,
    pub scope: Scope,
    /// What would do instead: the namespaces, or what a wildcard is used for.
    pub enough: Vec<String>,
    pub danger: Option<&'static str>,
    pub binding: String,
    pub role: String,
    /// From 1.
    pub rule: usize,
    pub origin: Option<Origin>,
    score: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExcessKind {
    Wildcard,
    UnusedResource,
    UnusedVerb,
    ClusterWide,
}

/// Each access with where it is needed, by its group and plural. A URL has neither.
#[derive(Default)]
struct Needed<'a>(HashMap<String, HashMap<String, HashMap<Access, Use<'a>>>>);

#[derive(Default)]
struct Use<'a> {
    scopes: HashSet<&'a Scope>,
    /// It may be in any namespace, so a grant in one is used too.
    is_anywhere: bool,
    /// The same for a grant for some names.
    is_for_any_name: bool,
}

impl<'a> Needed<'a> {
    fn add(&mut self, check: &'a Check) {
        let access = check.grantable().into_owned();
        let (group, plural) = group_and_plural(&access.target);
        let alike = self.0.entry(group.into()).or_default().entry(plural.into()).or_default();
        let used = alike.entry(access).or_default();
        used.scopes.insert(&check.scope);
        for need in check.needs.iter() {
            let spans = need.namespace_is_open || need.follows_watch_scope;
            used.is_anywhere |= spans && check.scope == Scope::Cluster;
            used.is_for_any_name |= need.name_is_open;
        }
    }

    /// All that a grant of this target may be for.
    fn near(&self, granted: &Target) -> impl Iterator<Item = (&Access, &Use<'a>)> {
        fn under<'m, T>(map: &'m HashMap<String, T>, key: &str) -> impl Iterator<Item = &'m T> {
            if key == "*" { Either::Left(map.values()) } else { Either::Right(map.get(key).into_iter()) }
        }
        let (group, plural) = group_and_plural(granted);
        under(&self.0, group).flat_map(|of_group| under(of_group, plural)).flatten()
    }
}

fn group_and_plural(target: &Target) -> (&str, &str) {
    match target {
        Target::Resource(resource) => (&resource.group, &resource.plural),
        Target::Url(_) => ("", ""),
    }
}

/// What a removal takes away most comes first. Grants to all users or accounts are left out, and so are the
/// `spared` verbs, which may be needed on any resource.
pub fn excess(grants: &Grants, holder: &Subject, checks: &[Check], spared: &[&String]) -> Vec<Excess> {
    let mut needed = Needed::default();
    for check in checks.iter().filter(|check| check.level != Level::Context) {
        needed.add(check);
    }
    let is_spared = |granted: &Access| {
        granted.resource().is_some()
            && spared.iter().any(|verb| granted.verb == "*" || granted.verb == **verb)
    };
    found_by(grants, holder, &dangers(holder, checks), |granted, scope| {
        if is_spared(granted) { None } else { judge(granted, scope, &needed) }
    })
}

/// For an operator whose needs are not known: what it may do in every namespace, although it watches only these.
pub fn beyond(grants: &Grants, holder: &Subject, watched: &[String], discovery: &Discovery) -> Vec<Excess> {
    found_by(grants, holder, &[], |granted, scope| {
        let is_wide = *scope == Scope::Cluster && is_on_namespaced(granted, discovery);
        is_wide.then(|| (ExcessKind::ClusterWide, watched.to_vec()))
    })
}

/// How much harm the worst of these could do. It only orders a list.
pub fn risk_of(excess: &[Excess]) -> (u8, usize) {
    (excess.first().map_or(0, |worst| worst.score), excess.len())
}

fn found_by(
    grants: &Grants,
    holder: &Subject,
    in_use: &[Danger],
    judge: impl Fn(&Access, &Scope) -> Option<(ExcessKind, Vec<String>)>,
) -> Vec<Excess> {
    let mut found = IndexMap::new();
    for grant in grants.own() {
        let (Some(role), scope) = (grant.role, &grant.binding.scope) else { continue };
        for (rule, number) in role.rules.iter().zip(1..) {
            for granted in rule.breakdown() {
                let Some((kind, enough)) = judge(&granted, scope) else { continue };
                let mut score = risk::score(&granted, scope, holder);
                let mut danger = risk::risk(&granted, scope, holder).map(|risk| risk.effect);
                if danger.is_some_and(|effect| in_use.iter().any(|it| it.outlasts(&granted, scope, effect))) {
                    (score, danger) = (0, None);
                }
                let key = (grant.binding.to_string(), number, granted.target.clone(), kind, enough.clone());
                let entry = found.entry(key).or_insert_with(|| Excess {
                    kind,
                    verbs: Vec::new(),
                    target: granted.target,
                    scope: scope.clone(),
                    enough,
                    danger,
                    binding: grant.binding.to_string(),
                    role: role.id.to_string(),
                    rule: number,
                    origin: role.origin.clone(),
                    score,
                });
                entry.verbs.push(granted.verb);
                entry.verbs.sort_by(|a, b| Access::verb_order(a).cmp(&Access::verb_order(b)));
                if score > entry.score {
                    (entry.score, entry.danger) = (score, danger);
                }
            }
        }
    }
    found.into_values().sorted_by_key(|excess| Reverse(excess.score)).collect()
}

fn judge(granted: &Access, scope: &Scope, needed: &Needed) -> Option<(ExcessKind, Vec<String>)> {
    let rule = PolicyRule::from(granted);
    let is_near = |used: &Use| *scope == Scope::Cluster || used.scopes.contains(scope) || used.is_anywhere;
    let in_reach = || needed.near(&granted.target).filter(|(_, used)| is_near(used));
    let serves = |(access, used): &(&Access, &Use)| {
        rule.allows(access) || used.is_for_any_name && rule.allows_for_some_name(access)
    };
    let uses: Vec<_> = in_reach().filter(serves).collect();
    // An operator that grants a wildcard to others has to hold it.
    if risk::is_wildcard(granted) && !uses.iter().any(|(access, _)| *access == granted) {
        let used = uses.iter().map(|(access, _)| access.unnamed().to_string());
        return Some((ExcessKind::Wildcard, used.sorted().dedup().collect()));
    }
    if uses.is_empty() {
        let is_used = in_reach().any(|(access, _)| rule.matches_target(&access.target));
        return Some((if is_used { ExcessKind::UnusedVerb } else { ExcessKind::UnusedResource }, Vec::new()));
    }
    if *scope != Scope::Cluster {
        return None;
    }
    // If one use is cluster-wide, the grant has to be.
    let scopes = uses.iter().flat_map(|(_, used)| &used.scopes);
    let namespaces: Vec<&str> = scopes.map(|scope| scope.namespace()).collect::<Option<_>>()?;
    Some((ExcessKind::ClusterWide, namespaces.into_iter().sorted().dedup().map(Into::into).collect()))
}

impl Excess {
    pub fn is_cluster_admin(&self) -> bool {
        self.scope == Scope::Cluster
            && self.verbs == ["*"]
            && self.target == Target::Resource(Resource::new("*", "*"))
    }
}

impl fmt::Display for ExcessKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
