//! The dangerous rights that an account holds and uses.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};

use super::grants::Grants;
use super::risk;
use crate::model::{Access, Check, Level, Origin, Scope, Subject, Target};

/// Verbs on one resource that have one risk.
#[derive(Debug)]
pub struct Danger {
    /// It completes "this ...".
    pub effect: &'static str,
    pub verbs: Vec<String>,
    pub target: Target,
    pub scopes: IndexSet<Scope>,
    /// The lines that need it.
    pub origins: IndexSet<Origin>,
    /// What needs it, where no line is known.
    pub needed_by: IndexSet<String>,
    score: u8,
}

/// Riskiest first.
pub fn dangers(holder: &Subject, checks: &[Check]) -> Vec<Danger> {
    let mut found = IndexMap::new();
    for check in checks.iter().filter(|check| check.level != Level::Context && check.verdict.is_allowed()) {
        let Some(risk) = risk::risk(&check.access, &check.scope, holder) else { continue };
        let danger = found.entry((risk.effect, &check.access.target)).or_insert_with(|| Danger {
            effect: risk.effect,
            verbs: Vec::new(),
            target: check.access.target.clone(),
            scopes: IndexSet::new(),
            origins: IndexSet::new(),
            needed_by: IndexSet::new(),
            score: 0,
        });
        if !danger.verbs.contains(&check.access.verb) {
            danger.verbs.push(check.access.verb.clone());
            danger.verbs.sort_by(|a, b| Access::verb_order(a).cmp(&Access::verb_order(b)));
        }
        danger.scopes.insert(check.scope.clone());
        danger.origins.extend(check.deciding_needs().find_map(|need| need.origin.clone()));
        danger.needed_by.extend(check.needed_by().map(String::from));
        danger.score = danger.score.max(risk::score(&check.access, &check.scope, holder));
    }
    let mut dangers: Vec<Danger> = found.into_values().collect();
    dangers.sort_by_key(|danger| Reverse(danger.score));
    dangers
}

impl Danger {
    /// Whether the account would still have the power of a grant, by this right, if that grant were removed.
    pub(super) fn outlasts(&self, granted: &Access, scope: &Scope, effect: &str) -> bool {
        self.effect == effect
            && !risk::is_wildcard(granted)
            && (self.scopes.contains(scope) || self.scopes.contains(&Scope::Cluster))
            && matches!(&self.target, Target::Resource(resource) if resource.name.is_empty())
            && (!risk::is_write(&granted.verb) || self.verbs.iter().any(|verb| risk::is_write(verb)))
    }
}

/// The score of the riskiest right that is granted, needed or not. It only orders a list.
pub fn power(grants: &Grants, holder: &Subject) -> u8 {
    let mut highest = 0;
    for grant in grants.own() {
        for access in grant.rules().iter().flat_map(|rule| rule.breakdown()) {
            highest = highest.max(risk::score(&access, &grant.binding.scope, holder));
        }
    }
    highest
}
