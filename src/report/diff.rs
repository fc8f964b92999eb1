//! What changed between two reports, and which of a run's gaps a baseline already has.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde::Serialize;

use super::changes::Changes;
use super::published::{Check, Finding, Omission, Report, Verdict};
use super::sight::{Unjudged, has_omission, judged_workloads};
use crate::model::{self, Blocker, Level, Outcome, Severity};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff<'a> {
    pub opened: Vec<&'a Check>,
    /// Now allowed, or no longer required.
    pub closed: Vec<&'a Check>,
    /// The new report does not say what became of them.
    pub unknown: Vec<&'a Check>,
    pub still_open: Vec<&'a Check>,
    /// Findings of severity `error` that the old report lacks.
    pub new_errors: Vec<&'a Finding>,
    /// What the new report could not read, where that stops a pass.
    pub omissions: Vec<&'a Omission>,
    /// The workloads that the old report judged, and that the new scan passed over or could not judge.
    pub no_longer_judged: Vec<&'a str>,
    #[serde(flatten)]
    pub changes: Changes<'a>,
    /// A gap may have opened where the new report could not tell.
    #[serde(skip)]
    pub is_blind: bool,
}

impl Diff<'_> {
    pub fn blockers(&self) -> Vec<Blocker> {
        let mut blockers = Vec::new();
        if !self.opened.is_empty() {
            blockers.push(Blocker::Gap);
        }
        if !self.new_errors.is_empty() {
            blockers.push(Blocker::ErrorFinding);
        }
        if !self.omissions.is_empty() {
            blockers.push(Blocker::Omitted);
        }
        if self.is_blind {
            blockers.push(Blocker::Unanswered);
        }
        blockers
    }
}

fn gaps(report: &Report) -> impl Iterator<Item = &Check> {
    report
        .checks
        .iter()
        .filter(|check| check.is_gap() && check.accepted.is_none())
        .unique_by(|check| check.key())
}

/// Each by its code and message. A warning that has become an error is news, so warnings are left out.
fn errors(report: &Report) -> HashSet<(&str, &str)> {
    let errors = report.findings.iter().filter(|finding| finding.severity == Severity::Error);
    errors.map(|finding| (finding.code.as_str(), finding.message.as_str())).collect()
}

pub fn diff<'a>(old: &'a Report, new: &'a Report) -> Diff<'a> {
    let before: HashSet<_> = gaps(old).map(Check::key).collect();
    let (still_open, opened): (Vec<_>, Vec<_>) = gaps(new).partition(|check| before.contains(&check.key()));
    let open: HashSet<_> = still_open.iter().map(|check| check.key()).collect();
    let is_unanswered = |check: &Check| {
        check.result == Verdict::Unknown && check.level != Level::Context || check.undecided.is_some()
    };
    let accepted: HashSet<_> = new.checks.iter().filter(|it| it.accepted.is_some()).map(Check::key).collect();
    let mut after: HashMap<_, bool> = HashMap::new();
    for check in new.checks.iter().filter(|check| before.contains(&check.key())) {
        *after.entry(check.key()).or_default() |= is_unanswered(check) || check.result == Verdict::Unknown;
    }
    let failed: HashSet<&str> =
        new.assessments.iter().filter(|a| a.error.is_some()).map(|a| a.subject.as_str()).collect();
    let judged: HashSet<&str> =
        new.checks.iter().map(|check| check.subject.as_str()).filter(|s| !failed.contains(s)).collect();
    let is_omitted = has_omission(new);
    let (unknown, closed): (Vec<_>, _) = gaps(old)
        .filter(|check| !open.contains(&check.key()) && !accepted.contains(&check.key()))
        .partition(|check| {
            let is_unseen = || {
                new.error.is_some() || !judged.contains(check.subject.as_str()) || is_omitted(&check.subject)
            };
            after.get(&check.key()).copied().unwrap_or_else(is_unseen)
        });
    let old_errors = errors(old);
    let is_new = |finding: &&Finding| !old_errors.contains(&(&finding.code, &finding.message));
    let mut unanswered = new.checks.iter().filter(|check| {
        check.undecided.is_some() || check.level == Level::Required && check.result == Verdict::Unknown
    });
    let mut omissions = new.omissions.iter().filter(|omission| omission.blocking).collect_vec();
    let mut no_longer_judged = Vec::new();
    let is_blind = if let Some(passed_over) = &new.passed_over {
        // A scan is as good as the old one where that could not judge an operator either.
        let worse = Unjudged::of(new).worse_than(&Unjudged::of(old));
        omissions.retain(|it| match it.subject.as_str() {
            "" => !old.omissions.contains(it),
            subject => worse.contains(&(subject, &it.workload)),
        });
        let was_judged = judged_workloads(old);
        let unseen =
            passed_over.iter().map(String::as_str).chain(worse.iter().map(|(_, workload)| *workload));
        no_longer_judged = unseen.filter(|workload| was_judged.contains(workload)).sorted().dedup().collect();
        new.error.is_some() || new.assessments.is_empty() || !worse.is_empty() || !no_longer_judged.is_empty()
    } else if is_same_run(old, new) {
        omissions.clear();
        false
    } else {
        new.error.is_some()
            || !failed.is_empty()
            || unanswered.any(|check| !before.contains(&check.key()))
            || new.outcome == Outcome::Inconclusive && unknown.is_empty()
    };
    Diff {
        opened,
        closed,
        unknown,
        still_open,
        new_errors: new
            .findings
            .iter()
            .filter(|finding| finding.severity == Severity::Error)
            .filter(is_new)
            .collect(),
        omissions,
        no_longer_judged,
        changes: Changes::between(old, new),
        is_blind,
    }
}

/// Whether two runs came to an end, and found the same.
fn is_same_run(old: &Report, new: &Report) -> bool {
    new.error.is_none()
        && (&old.assessments, &old.omissions, &old.checks) == (&new.assessments, &new.omissions, &new.checks)
}

/// Marks the gaps that the baseline has, and turns the errors that it has into warnings.
pub fn apply_baseline(report: &mut model::Report, baseline: &Report) {
    let known: HashSet<_> = gaps(baseline).map(Check::key).collect();
    let known_errors = errors(baseline);
    for assessment in &mut report.assessments {
        let subject = assessment.profile.subject.username();
        for check in assessment.checks.iter_mut().filter(|check| check.is_gap()) {
            check.baselined = known.contains(&Check::of(check, &subject, "").key());
        }
        for finding in &mut assessment.findings {
            if known_errors.contains(&(&finding.code.to_string(), &finding.message)) {
                finding.severity = Severity::Warning;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each check is `resource level result`.
    fn report(checks: &[&str]) -> Report {
        let checks = checks.iter().map(|check| {
            let (resource, level, result) = check.split(' ').collect_tuple().unwrap();
            serde_json::json!({
                "subject": "s", "verb": "get", "group": "", "resource": resource, "subresource": "", "name": "",
                "namespace": "", "path": "", "level": level, "result": result, "evidence": "access-review",
            })
        });
        let text = serde_json::json!({
            "apiVersion": "rbac-probe/v1", "kind": "Report", "outcome": "fail", "summary": {}, "checks": checks.collect_vec(),
        });
        Report::parse(&text.to_string()).unwrap()
    }

    fn names(checks: &[&Check]) -> String {
        checks.iter().map(|check| &check.resource).join(" ")
    }

    #[test]
    fn each_old_gap_has_one_fate() {
        let old = report(&[
            "a required forbidden",
            "b required forbidden",
            "c required forbidden",
            "d required not-served",
            "e required allowed",
        ]);
        let new = report(&[
            "a required allowed",
            "b required unknown",
            "d required forbidden",
            "e required forbidden",
        ]);
        let diff = diff(&old, &new);
        assert_eq!(
            [&diff.opened, &diff.closed, &diff.unknown, &diff.still_open].map(|checks| names(checks)),
            ["e", "a c", "b", "d"]
        );
        assert!(!diff.is_blind);
    }

    #[test]
    fn an_inconclusive_run_may_hide_a_new_gap() {
        let old = report(&["a required allowed"]);
        let new = Report { outcome: Outcome::Inconclusive, ..report(&[]) };
        assert!(diff(&old, &new).is_blind);
    }

    #[test]
    fn a_run_that_checked_nothing_closes_nothing() {
        let (old, new) = (report(&["a required forbidden"]), report(&[]));
        assert_eq!(names(&diff(&old, &new).unknown), "a");
    }
}
