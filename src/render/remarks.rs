//! What a report has to say, weighed once for every format that is read away from the exit status.
//!
//! A run that passes has only harmless remarks, and any other run has one that is not.

use std::cmp::Reverse;
use std::hash::Hash;

use indexmap::IndexMap;
use itertools::Itertools;

use super::matrix::Mark;
use super::problems::{self, Problem};
use super::wording;
use crate::model::text::{printable, sentence};
use crate::model::{Assessment, Check, Finding, Level, Outcome, Report, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Harmless,
    /// It keeps the run from passing, but proves no gap.
    Open,
    Failing,
}

pub struct Remark<'a> {
    pub weight: Weight,
    pub about: About<'a>,
}

pub enum About<'a> {
    /// Why something could not be judged. It may have several lines.
    Obstacle(String),
    Finding(&'a Finding),
    Problem(Problem<'a>),
}

pub struct Remarks<'a> {
    pub outcome: Outcome,
    pub of_run: Option<Remark<'a>>,
    /// The most pressing first, both among the sections and within each.
    pub sections: Vec<Section<'a>>,
}

pub struct Section<'a> {
    pub assessment: &'a Assessment,
    pub remarks: Vec<Remark<'a>>,
}

pub fn of(report: &Report) -> Remarks<'_> {
    let outcome = report.outcome();
    let is_tolerated = report.tolerates_inconclusive && outcome != Outcome::Inconclusive;
    let open = if is_tolerated { Weight::Harmless } else { Weight::Open };
    let sections = report.assessments.iter().map(|assessment| Section::of(assessment, open));
    let sections = sections
        .sorted_by_cached_key(|section| {
            (Reverse(section.weight()), section.assessment.outcome() == Outcome::Pass)
        })
        .collect_vec();
    let is_unexplained =
        outcome != Outcome::Pass && sections.iter().all(|section| section.weight() == Weight::Harmless);
    let obstacle = report.failure.as_deref().or(is_unexplained.then_some(NOTHING_REQUIRED));
    let of_run = obstacle.map(|text| Remark { weight: Weight::Open, about: About::Obstacle(sentence(text)) });
    Remarks { outcome, of_run, sections }
}

const NOTHING_REQUIRED: &str = "No check is required, so nothing was proven.";

impl<'a> Section<'a> {
    fn of(assessment: &'a Assessment, open: Weight) -> Self {
        let is_idle = assessment.profile.role.is_none() && assessment.summary().required == 0;
        let obstacle = wording::obstacle(assessment).or(is_idle.then_some(NOTHING_REQUIRED));
        let obstacle = obstacle.map(|text| Remark { weight: open, about: About::Obstacle(text.into()) });
        let findings = assessment.findings.iter().map(|finding| Remark {
            weight: if finding.severity == Severity::Error { Weight::Failing } else { Weight::Harmless },
            about: About::Finding(finding),
        });
        let problems = problems::of(assessment).into_iter().map(|problem| Remark::of(problem, open));
        let remarks = obstacle.into_iter().chain(problems).chain(findings);
        Self { assessment, remarks: remarks.sorted_by_key(|remark| Reverse(remark.weight)).collect() }
    }

    pub fn weight(&self) -> Weight {
        self.remarks.first().map_or(Weight::Harmless, |remark| remark.weight)
    }

    /// `ops/deployments/web as ops:web`. Unlike `wording::who`, it outlasts a change of version or settings.
    pub fn name(&self) -> String {
        let profile = &self.assessment.profile;
        let workload = profile.workload.as_ref().map(|id| format!("{id} as "));
        let role = profile.role.as_ref().map(|role| format!(" ({role})"));
        format!("{}{}{}", workload.unwrap_or_default(), profile.subject, role.unwrap_or_default())
    }
}

impl<'a> Remark<'a> {
    fn of(problem: Problem<'a>, open: Weight) -> Self {
        let is_open = |check: &&Check| {
            check.undecided().is_some() || check.level == Level::Required && check.verdict.is_unknown()
        };
        let weight = match problem.mark {
            _ if problem.is_gap() => Weight::Failing,
            Mark::Unknown | Mark::Undecided if problem.checks.iter().any(is_open) => open,
            _ => Weight::Harmless,
        };
        Self { weight, about: About::Problem(problem) }
    }

    /// One remark for each key among its checks. A remark that is about no check has no parts.
    pub fn parts<K: Hash + Eq>(&self, key: impl Fn(&'a Check) -> K) -> Vec<(K, Self)> {
        let About::Problem(Problem { mark, checks, .. }) = &self.about else { return Vec::new() };
        let mut groups: IndexMap<K, Vec<&Check>> = IndexMap::new();
        checks.iter().for_each(|check| groups.entry(key(check)).or_default().push(check));
        let part = |checks: Vec<&'a Check>| {
            Self::of(Problem { mark: *mark, cause: checks[0].cause.as_deref(), checks }, self.weight)
        };
        groups.into_iter().map(|(key, checks)| (key, part(checks))).collect()
    }

    pub fn code(&self) -> String {
        match &self.about {
            About::Obstacle(_) => "inconclusive".into(),
            About::Finding(finding) => finding.code.to_string(),
            About::Problem(problem) => problem.code(),
        }
    }

    /// `2 gaps`, `warning`.
    pub fn label(&self) -> String {
        match &self.about {
            About::Obstacle(_) => "not judged".into(),
            About::Finding(finding) => finding.severity.to_string(),
            About::Problem(problem) => problem.size(),
        }
    }

    pub fn title(&self) -> String {
        match &self.about {
            About::Obstacle(text) => text.split('\n').next().unwrap_or_default().into(),
            About::Finding(finding) => finding.message.clone(),
            About::Problem(problem) => problem.what(),
        }
    }

    /// Labelled sentences. The later lines of an obstacle have no label, and keep their indent.
    pub fn explanation(&self) -> Vec<(&'static str, String)> {
        match &self.about {
            About::Obstacle(text) => text.split('\n').skip(1).map(|line| ("", line.into())).collect(),
            About::Finding(finding) => finding.origin.iter().map(|at| ("See", at.to_string())).collect(),
            About::Problem(problem) => problem.explanation(),
        }
    }

    /// `2 gaps: list and watch secrets, cluster-wide`, safe to print.
    pub fn heading(&self) -> String {
        printable(&format!("{}: {}", self.label(), self.title())).into()
    }

    /// The heading and the explanation as plain lines, safe to print.
    pub fn text(&self) -> String {
        let lines = self.explanation().into_iter().map(|(label, text)| match label {
            "" => printable(&text).into_owned(),
            label => format!("{label}: {}", printable(&text)),
        });
        std::iter::once(self.heading()).chain(lines).join("\n")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{Access, Basis, Evidence, Profile, Provenance, Purpose, Scope, Subject, Verdict};

    /// One allowed check, and one at this level that got no answer.
    fn report(level: Level) -> Report {
        let check = |path, level, verdict| Check {
            access: Access::url("get", path).into(),
            scope: Scope::Cluster,
            purpose: Purpose::Request,
            level,
            needs: Arc::new([Provenance::new("test", Basis::Stated).into()]),
            verdict,
            evidence: Evidence::AccessReview,
            cause: None,
            avoided_by: Vec::new(),
            baselined: false,
        };
        let assessment = Assessment {
            checks: vec![
                check("/a", Level::Required, Verdict::Allowed("".into())),
                check("/b", level, Verdict::Unknown("timed out".into())),
            ],
            ..Assessment::new(Profile::new(Subject::from_username("someone"), "ops"))
        };
        Report { assessments: vec![assessment], ..Report::default() }
    }

    #[test]
    fn an_unanswered_check_weighs_as_it_does_on_the_outcome() {
        for (level, outcome, weight) in [
            (Level::Required, Outcome::Inconclusive, Weight::Open),
            (Level::Optional, Outcome::Pass, Weight::Harmless),
        ] {
            let report = report(level);
            let remarks = of(&report);
            assert_eq!((remarks.outcome, remarks.sections[0].weight()), (outcome, weight));
            assert!(remarks.of_run.is_none());
        }
    }
}
