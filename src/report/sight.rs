//! What a scan could not see, and whether an earlier one could not see it either.

use std::collections::{HashMap, HashSet};

use super::convert;
use super::published::{Check, Report, Verdict};
use crate::model::{self, Level, Outcome};

/// One thing that keeps a subject from being judged in full.
#[derive(PartialEq, Eq, Hash)]
enum Doubt<'a> {
    Omission(&'a str),
    /// It is unanswered or undecided, or a guess that is refused.
    Check([&'a str; 8]),
    Error,
}

#[derive(Default)]
struct View<'a> {
    has_required_checks: bool,
    doubts: HashSet<Doubt<'a>>,
}

/// The assessments that were not judged in full, by subject and workload.
pub struct Unjudged<'a>(HashMap<(&'a str, &'a str), View<'a>>);

impl<'a> Unjudged<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut views: HashMap<(&str, &str), View> = HashMap::new();
        for omission in report.omissions.iter().filter(|it| it.blocking && !it.subject.is_empty()) {
            let view = views.entry((&omission.subject, &omission.workload)).or_default();
            view.doubts.insert(Doubt::Omission(&omission.kind));
        }
        for check in report.checks.iter().filter(|check| is_in_doubt(check)) {
            views
                .entry((&check.subject, &check.workload))
                .or_default()
                .doubts
                .insert(Doubt::Check(check.key()));
        }
        for assessment in &report.assessments {
            let who = (assessment.subject.as_str(), assessment.workload.as_str());
            let has_required_checks = assessment.summary.required > 0;
            if assessment.outcome == Outcome::Pass {
                views.remove(&who);
            } else if assessment.error.is_some() || !has_required_checks || views.contains_key(&who) {
                let view = views.entry(who).or_default();
                view.has_required_checks = has_required_checks;
                // A run that had gaps does not mention its refused guesses, which it has among its doubts.
                if assessment.error.is_some() && view.doubts.is_empty() {
                    view.doubts.insert(Doubt::Error);
                }
            }
        }
        Self(views)
    }

    /// Whether `earlier` saw no more of this assessment. If it judged a part, that part must still be judged.
    fn is_no_worse(&self, who: (&str, &str), earlier: &Self) -> bool {
        let (Some(now), Some(before)) = (self.0.get(&who), earlier.0.get(&who)) else { return false };
        !before.has_required_checks || now.has_required_checks && now.doubts.is_subset(&before.doubts)
    }

    /// The subjects and workloads that `earlier` saw more of, or did not have.
    pub fn worse_than(&self, earlier: &Self) -> HashSet<(&'a str, &'a str)> {
        self.0.keys().copied().filter(|who| !self.is_no_worse(*who, earlier)).collect()
    }
}

/// Tells of a subject whether an omission, its own or the run's, may hide one of its needs.
pub fn has_omission(report: &Report) -> impl Fn(&str) -> bool {
    let omitted: HashSet<&str> =
        report.omissions.iter().filter(|it| it.blocking).map(|it| it.subject.as_str()).collect();
    move |subject| omitted.contains(subject) || omitted.contains("")
}

fn is_in_doubt(check: &Check) -> bool {
    let is_refused_guess = check.inferred
        && check.level != Level::Context
        && check.result != Verdict::Allowed
        && check.accepted.is_none();
    check.undecided.is_some()
        || check.level == Level::Required && check.result == Verdict::Unknown
        || is_refused_guess
}

/// The workloads of which a report has required checks.
pub fn judged_workloads(report: &Report) -> HashSet<&str> {
    let judged = report.assessments.iter().filter(|assessment| assessment.summary.required > 0);
    judged.map(|assessment| assessment.workload.as_str()).collect()
}

/// Excuses each operator that the baseline could not judge either.
pub fn excuse_as_unjudged_before(report: &mut model::Report, baseline: &Report) {
    let mut published = Report::head_of(report);
    published.checks.extend(Report::checks_of(report).filter(is_in_doubt));
    let (now, before) = (Unjudged::of(&published), Unjudged::of(baseline));
    for assessment in &mut report.assessments {
        let (subject, workload) =
            (assessment.profile.subject.username(), convert::workload(&assessment.profile));
        assessment.is_excused |= now.is_no_worse((&subject, &workload), &before);
    }
}
