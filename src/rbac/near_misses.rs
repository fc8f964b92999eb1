//! The bindings and roles that would grant a subject something, but for one mistake.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::objects::{Binding, Role};
use super::related::{self, Lookalike, RelatedRbac};
use super::rule_index::{About, RuleIndex};
use crate::model::text::is_typo;
use crate::model::{Access, PolicyRule, Scope};

/// Of absent roles, and of aggregated ones. Finding what was meant for each takes a look at all roles.
const MOST_SEARCHES: usize = 20;

/// They are found once for a subject, however many of its checks are refused.
pub struct NearMisses<'a> {
    /// Bindings that name the subject wrongly.
    pub misnamed: Misses<'a, Lookalike<'a>>,
    /// Dangling bindings, each with a role that it may have meant.
    pub misdirected: Misses<'a, &'a Binding>,
    /// Aggregated roles of the subject, each with a role that was meant to be part of it.
    pub not_aggregated: Misses<'a, &'a Role>,
    /// Roles that were meant for the subject, and that nothing binds.
    pub unbound: Misses<'a, ()>,
    /// The first dangling binding of each scope.
    dangling: HashMap<&'a Scope, &'a Binding>,
}

/// The mistakes of one kind, each with the role that it withholds, by the scope that it does that in.
pub struct Misses<'a, Mistake>(HashMap<&'a Scope, InScope<'a, Mistake>>);

struct InScope<'a, Mistake> {
    misses: Vec<(Mistake, &'a Role)>,
    index: RuleIndex<(usize, usize)>,
}

impl<'a> NearMisses<'a> {
    pub fn new(related: &'a RelatedRbac<'a>, misnamed: Vec<Lookalike<'a>>) -> Self {
        let (policy, unused) = (related.policy, related.unused_roles());
        let ours: HashSet<_> = unused.iter().map(|role| &role.id).collect();
        let (mut dangling, mut misdirected, mut not_aggregated) = (HashMap::new(), Vec::new(), Vec::new());
        let (mut meant_by_name, mut meant_for_role) = (HashMap::new(), HashMap::new());
        for grant in related.grants.own() {
            let (binding, scope) = (grant.binding, &grant.binding.scope);
            match grant.role {
                None => {
                    dangling.entry(scope).or_insert(binding);
                    let wanted = &binding.role.name;
                    if meant_by_name.len() < MOST_SEARCHES {
                        meant_by_name.entry(wanted).or_insert_with(|| {
                            let namesakes = policy.roles().filter(|role| role.id.name == *wanted);
                            let near = policy
                                .unused_roles()
                                .filter(|role| ours.contains(&role.id) || is_typo(&role.id.name, wanted));
                            distinct(namesakes.chain(near))
                        });
                    }
                    misdirected.extend(
                        meant_by_name.get(wanted).into_iter().flatten().map(|role| (scope, binding, *role)),
                    );
                }
                Some(into) if !into.aggregates.is_empty() => {
                    let is_meant = |role: &Role| {
                        related::aims_at(role, into) || !into.is_default() && ours.contains(&role.id)
                    };
                    if meant_for_role.len() < MOST_SEARCHES {
                        meant_for_role.entry(&into.id).or_insert_with(|| {
                            let others = policy.cluster_roles().filter(|role| !into.selects(role));
                            distinct(others.filter(|role| !role.is_default() && is_meant(role)))
                        });
                    }
                    let meant = meant_for_role.get(&into.id).into_iter().flatten();
                    not_aggregated.extend(meant.map(|role| (scope, into, *role)));
                }
                Some(_) => {}
            }
        }
        let misnamed = misnamed
            .into_iter()
            .filter_map(|it| Some((&it.binding.scope, it, policy.role(&it.binding.role)?)));
        Self {
            misnamed: Misses::new(misnamed),
            misdirected: Misses::new(misdirected),
            not_aggregated: Misses::new(not_aggregated),
            unbound: Misses::new(unused.into_iter().map(|role| (&role.id.scope, (), role))),
            dangling,
        }
    }

    pub fn dangling(&self, scope: &Scope) -> Option<&'a Binding> {
        self.dangling.get(&Scope::Cluster).or_else(|| self.dangling.get(scope)).copied()
    }
}

/// Of roles with the same rules, the first stands for all.
fn distinct<'a>(roles: impl Iterator<Item = &'a Role>) -> Vec<&'a Role> {
    roles.unique_by(|role| &role.rules).collect()
}

impl<'a, Mistake: Copy> Misses<'a, Mistake> {
    fn new(all: impl IntoIterator<Item = (&'a Scope, Mistake, &'a Role)>) -> Self {
        let by_scope =
            all.into_iter().map(|(scope, mistake, role)| (scope, (mistake, role))).into_group_map();
        let indexed = |misses: Vec<_>| InScope { index: RuleIndex::of(rules_of(&misses)), misses };
        Self(by_scope.into_iter().map(|(scope, misses)| (scope, indexed(misses))).collect())
    }

    /// The first whose role would allow the request.
    pub fn behind(&self, access: &Access, scope: &Scope) -> Option<(Mistake, &'a Role)> {
        let mut scopes = [&Scope::Cluster, scope].into_iter().filter_map(|scope| self.0.get(scope));
        scopes.find_map(|InScope { misses, index }| {
            let every_place = rules_of(misses).map(|(place, _)| place);
            let mut places = index.candidates(&About::target(&access.target), every_place);
            places.find(|(at, n)| misses[*at].1.rules[*n].allows(access)).map(|(at, _)| misses[at])
        })
    }
}

/// Each rule with the position of its mistake, and its own in the role.
fn rules_of<'a, Mistake>(
    misses: &[(Mistake, &'a Role)],
) -> impl Iterator<Item = ((usize, usize), &'a PolicyRule)> + Clone {
    let roles = misses.iter().enumerate();
    roles.flat_map(|(at, (_, role))| role.rules.iter().enumerate().map(move |(n, rule)| ((at, n), rule)))
}
