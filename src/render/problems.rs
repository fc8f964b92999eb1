//! The checks that are not allowed, grouped so that each cause is explained once.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;

use super::matrix::Mark;
use crate::model::text::{count, list, sentence};
use crate::model::{
    Access, Assessment, Cause, CauseCode, Check, Effect, Entry, NeededBy, Origin, Provenance, Target, Verdict,
};

pub struct Problem<'a> {
    pub mark: Mark,
    pub checks: Vec<&'a Check>,
    pub cause: Option<&'a Cause>,
}

/// The most pressing first.
pub fn of(assessment: &Assessment) -> Vec<Problem<'_>> {
    let mut groups: IndexMap<_, Vec<&Check>> = IndexMap::new();
    for check in assessment.checks.iter().filter(|check| Mark::of(check) > Mark::Allowed) {
        let cause = check.cause.as_deref().filter(|_| check.accepted.is_none());
        let cause = cause.map(|cause| (cause.code, &cause.message, &cause.repair));
        let reason = if check.verdict.is_forbidden() { None } else { Some(check.verdict.reason()) };
        groups
            .entry((Mark::of(check), cause, reason, check.undecided(), &check.accepted))
            .or_default()
            .push(check);
    }
    let problems = groups.into_iter().map(|((mark, ..), checks)| Problem {
        mark,
        cause: checks[0].cause.as_deref(),
        checks,
    });
    let rank = |problem: &Problem| (Reverse(problem.mark), problem.first_need().map(urgency));
    problems.sorted_by_cached_key(rank).collect()
}

/// Start-up comes first, and then the worse effect. An operator that only misses changes still works.
fn urgency(need: &Provenance) -> (bool, Entry, Reverse<Option<Effect>>) {
    (only_misses_changes(need), need.entry(), Reverse(need.effect))
}

/// An informer that may list but not watch does start.
fn only_misses_changes(need: &Provenance) -> bool {
    matches!(need.by, NeededBy::Informer | NeededBy::CachedRead)
        && !matches!(need.effect, Some(Effect::Exits | Effect::Hangs))
}

impl Problem<'_> {
    pub fn is_gap(&self) -> bool {
        self.mark >= Mark::NotServed
    }

    /// Its cause's code, or else what became of its checks.
    pub fn code(&self) -> String {
        match (self.cause, &self.checks[0].verdict) {
            (Some(cause), _) => cause.code.to_string(),
            (None, Verdict::NotServed(_)) => "not-served".into(),
            (None, verdict) => verdict.to_string(),
        }
    }

    /// `2 gaps`, `1 optional need`.
    pub fn size(&self) -> String {
        count(self.checks.len(), self.mark.noun())
    }

    /// `list and watch namespaces, cluster-wide`.
    pub fn what(&self) -> String {
        let accesses = self.checks.iter().map(|check| &*check.access).dedup();
        let targets: Vec<&Target> = accesses.clone().map(|access| &access.target).unique().collect();
        let verbs = accesses
            .clone()
            .map(|access| access.verb.as_str())
            .sorted_by_key(|verb| Access::verb_order(verb))
            .dedup()
            .collect_vec();
        // Verbs are named only where each holds for every resource.
        let verbs = if verbs.len() * targets.len() == accesses.unique().count() {
            list(verbs, 8) + " "
        } else {
            String::new()
        };
        let scopes = self.checks.iter().map(|check| &check.scope).unique().collect_vec();
        let namespaces = list(scopes.iter().filter_map(|scope| scope.namespace()), 3);
        let wide = scopes.iter().any(|scope| scope.namespace().is_none()).then(|| "cluster-wide".to_owned());
        let places = wide.into_iter().chain((!namespaces.is_empty()).then(|| format!("in {namespaces}")));
        format!("{verbs}{}, {}", list(targets, 3), list(places, 2))
    }

    /// The need that the operator meets first, and of those the one whose refusal is worst.
    fn first_need(&self) -> Option<&Provenance> {
        let needs = self.checks.iter().flat_map(|check| check.deciding_needs());
        needs.min_by_key(|need| (urgency(need), need.reason.is_none()))
    }

    /// What a refusal does to the operator, and when: `hangs at start-up`.
    pub fn harm(&self) -> Option<String> {
        let need = self.first_need()?;
        let when = match &need.call_path {
            Some(path) => Some(path.when()),
            None => (need.by == NeededBy::Informer).then(|| "at start-up".into()),
        };
        let what = match need.effect {
            Some(Effect::Exits) => "exits",
            Some(Effect::Hangs) => "hangs",
            None if when.is_none() => return None,
            _ if only_misses_changes(need) => return Some("misses changes".into()),
            _ if when.is_some() => "fails",
            _ => "runs, but part of its work fails",
        };
        Some([what.to_owned()].into_iter().chain(when).join(" "))
    }

    /// The labelled sentences that explain it: `Effect`, `Why`, `Fix` and the like.
    pub fn explanation(&self) -> Vec<(&'static str, String)> {
        let first = self.checks[0];
        let why = match (self.cause, &first.verdict) {
            (Some(cause), _) => format!("{}{}", cause.message, self.pointer(cause)),
            (None, Verdict::Forbidden(_)) => {
                "The API server refuses it. The account's rules could not be read, so the cause is not known."
                    .into()
            }
            (None, verdict) => format!("{}.", sentence(verdict.reason()).trim_end_matches('.')),
        };
        let repair = match (self.cause, &first.verdict) {
            (Some(cause), _) => Some(cause.repair.clone()),
            (None, Verdict::NotServed(_)) => {
                Some("No grant can help. Install that API, or run a release that does without it.".into())
            }
            _ => None,
        };
        // Confining the operator takes no new right, so it comes before a ClusterRole.
        let is_too_wide = self.cause.is_some_and(|cause| cause.code == CauseCode::NamespacedGrant);
        let (fix, or) = match self.other_ways() {
            Some((ways, true)) if is_too_wide => (Some(ways), repair),
            ways => (repair, ways.map(|(ways, _)| ways)),
        };
        let lines = [
            ("Reason", first.accepted.as_deref().map(String::from)),
            ("Use", self.usage()),
            ("Effect", if self.mark == Mark::Unknown { None } else { self.consequence() }),
            ("Why", Some(why)),
            ("Doubt", first.undecided().map(|why_unknown| format!("It may not be needed: {why_unknown}."))),
            ("Fix", fix),
            ("Or", or),
        ];
        lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    /// The line of a manifest to edit, or else of the input that states the need.
    pub fn origin(&self) -> Option<&Origin> {
        let needs = || self.checks.iter().flat_map(|check| check.needs.iter());
        self.cause
            .and_then(|cause| cause.origin.as_ref())
            .or_else(|| needs().find_map(|need| need.origin.as_ref()))
    }

    fn pointer(&self, cause: &Cause) -> String {
        let rules =
            self.checks.iter().filter_map(|check| check.cause.as_ref()?.rule).sorted().dedup().collect_vec();
        let rules = (!rules.is_empty())
            .then(|| format!("rule{} {}", if rules.len() == 1 { "" } else { "s" }, list(rules, 4)));
        match rules.into_iter().chain(cause.origin.as_ref().map(ToString::to_string)).join(" at ") {
            place if place.is_empty() => place,
            place => format!(" See {place}."),
        }
    }

    /// What the operator does with the access.
    fn usage(&self) -> Option<String> {
        // An escalation's cause says it already.
        if self.cause.is_some_and(|cause| cause.code == CauseCode::Escalation) {
            return None;
        }
        self.first_need()?.reason.as_deref().map(|reason| format!("{}.", sentence(reason)))
    }

    fn consequence(&self) -> Option<String> {
        let harm = self.harm()?;
        let is_certain = self.is_gap() || self.mark == Mark::Baselined;
        Some(if is_certain {
            format!("The operator {harm}.")
        } else {
            format!("If the operator uses this, it {harm}.")
        })
    }

    /// Changes to the operator that remove the need, and whether each removes it from every check.
    fn other_ways(&self) -> Option<(String, bool)> {
        let mut removed: IndexMap<&str, usize> = IndexMap::new();
        for change in self.checks.iter().flat_map(|check| &check.avoided_by) {
            *removed.entry(change).or_default() += 1;
        }
        let mut ways = removed.into_iter().sorted_by_key(|(_, gaps)| Reverse(*gaps)).peekable();
        // A change that removes only some is worth a mention where none removes all.
        let best = ways.peek()?.1;
        // Of several releases that do as well, the nearest is enough.
        let ways = ways
            .take_while(|(_, gaps)| *gaps == best)
            .unique_by(|(change, _)| change.split_once('=').map(|(name, _)| name));
        let ways = ways.take(3).map(|(change, gaps)| {
            if gaps == self.checks.len() {
                change.to_owned()
            } else {
                format!("{change} (removes {gaps} of them)")
            }
        });
        Some((format!("{}.", sentence(ways.collect_vec().join("; or "))), best == self.checks.len()))
    }
}
