//! What of a report bears on its verdict. The rest is counted in one line, and `-o wide` shows it.

use itertools::Itertools;

use super::matrix::Mark;
use super::problems::{self, Problem};
use super::wording;
use crate::model::text::{count, list};
use crate::model::{
    Assessment, Finding, GrantSource, Level, Omission, OmissionStatus, Outcome, Report, Severity, outcome,
};

/// The first line counts them all.
const MOST_OMISSIONS: usize = 3;

/// What is shown of one assessment.
pub struct Digest<'a> {
    pub assessment: &'a Assessment,
    /// The most pressing first.
    pub problems: Vec<Problem<'a>>,
    pub findings: Vec<&'a Finding>,
    pub omissions: Vec<&'a Omission>,
    /// What the team's file accepts, each with its reason.
    pub accepted: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a> Digest<'a> {
    pub fn whole(assessment: &'a Assessment) -> Self {
        let (accepted, problems): (Vec<_>, _) =
            problems::of(assessment).into_iter().partition(|it| it.mark == Mark::Accepted);
        let of_checks = accepted.iter().map(|it| (it.what(), it.checks[0].accepted.as_deref()));
        let of_omissions = assessment.omissions.iter().map(|omission| {
            let place = omission.origin.iter().map(|origin| format!(" at {origin}")).join("");
            (format!("{}{place}", omission.kind), omission.accepted_because.as_deref())
        });
        let findings = assessment.findings.iter();
        Self {
            assessment,
            problems,
            findings: findings.sorted_by_key(|it| (it.severity != Severity::Error, it.code)).collect(),
            omissions: assessment.omissions.iter().filter(|it| it.blocker().is_some()).collect(),
            accepted: of_checks
                .chain(of_omissions)
                .filter_map(|(what, reason)| Some(format!("{what}: {}", reason?)))
                .collect(),
            notes: wording::notes(assessment),
        }
    }

    /// A failure shows what is proven, and a run that cannot tell shows why.
    pub fn of(assessment: &'a Assessment) -> Self {
        let mut digest = Self::whole(assessment);
        let outcome = outcome(&assessment.blockers());
        digest.problems.retain(|problem| match outcome {
            Outcome::Inconclusive => {
                problem.mark == Mark::Inferred || problem.checks.iter().any(|it| it.blocker().is_some())
            }
            _ => problem.is_gap(),
        });
        digest
            .findings
            .retain(|finding| finding.severity == Severity::Error || !finding.code.is_about_tidiness());
        if outcome == Outcome::Fail {
            digest.omissions.clear();
        }
        digest.omissions.truncate(MOST_OMISSIONS);
        if outcome != Outcome::Inconclusive || !digest.problems.is_empty() || !digest.omissions.is_empty() {
            digest.notes.clear();
        }
        digest
    }

    pub fn is_empty(&self) -> bool {
        self.problems.is_empty()
            && self.findings.is_empty()
            && self.omissions.is_empty()
            && self.accepted.is_empty()
            && self.notes.is_empty()
            && wording::overall_blocker(self.assessment).is_none()
    }
}

/// `Asked frankfurt. -o wide also shows 61 allowed checks and 9 unmet optional needs.`
pub fn rest(report: &Report) -> String {
    let cluster = report.circumstances.cluster.as_ref().map(|it| it.context.as_ref().unwrap_or(&it.server));
    let cluster = cluster.map_or("the cluster", String::as_str);
    let asked = match report.circumstances.grants {
        GrantSource::Cluster => format!("Asked {cluster}"),
        GrantSource::WhatIf => format!("A what-if on {cluster}"),
        GrantSource::Manifests => "No cluster was asked".into(),
    };
    let config = report.circumstances.config.iter().map(|path| format!(", with {path}")).join("");
    let marks = report.checks().filter(|check| check.level != Level::Context).counts_by(Mark::of);
    let marked = |mark| marks.get(&mark).copied().unwrap_or(0);
    let findings = report.assessments.iter().flat_map(|assessment| &assessment.findings);
    let omissions =
        report.assessments.iter().flat_map(|assessment| &assessment.omissions).chain(&report.omissions);
    let waived =
        omissions.filter(|it| it.status == OmissionStatus::Accepted && it.accepted_because.is_none());
    let config = match list(waived.map(|omission| omission.kind).unique(), 3) {
        kinds if kinds.is_empty() => config,
        kinds => format!("{config}, accepting {kinds}"),
    };
    let more_omissions = |it: &Assessment| {
        it.omissions.iter().filter_map(Omission::blocker).count().saturating_sub(MOST_OMISSIONS)
    };
    let hidden = [
        match report.outcome() {
            Outcome::Fail => (marked(Mark::Allowed), Mark::Allowed.noun()),
            _ => (report.assessments.iter().map(more_omissions).sum(), "further omission"),
        },
        (marked(Mark::Optional), Mark::Optional.noun()),
        (
            findings.filter(|it| it.severity != Severity::Error && it.code.is_about_tidiness()).count(),
            "warning",
        ),
    ];
    match list(hidden.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(n, noun)), 3) {
        hidden if hidden.is_empty() => format!("{asked}{config}. -o wide shows everything."),
        hidden => format!("{asked}{config}. -o wide also shows {hidden}."),
    }
}
