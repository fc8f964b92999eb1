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
use crate::model::{Assessment, Blocker, Check, Finding, NOTHING_REQUIRED, Omission, Outcome, Report};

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
    Overall(String),
    Finding(&'a Finding),
    Omission(&'a Omission),
    Problem(Problem<'a>),
}

pub struct Remarks<'a> {
    pub outcome: Outcome,
    pub of_run: Vec<Remark<'a>>,
    /// The most pressing first, both among the sections and within each.
    pub sections: Vec<Section<'a>>,
}

pub struct Section<'a> {
    pub assessment: &'a Assessment,
    pub outcome: Outcome,
    pub remarks: Vec<Remark<'a>>,
}

pub fn of(report: &Report) -> Remarks<'_> {
    let outcome = report.outcome();
    let mut sections = report
        .outcomes()
        .map(|(it, its_outcome)| Section::of(it, its_outcome, report, outcome))
        .collect_vec();
    sections.sort_by_key(|section| (Reverse(section.weight()), section.outcome == Outcome::Pass));
    let mut of_run = Vec::new();
    if let Some(failure) = &report.failure {
        of_run.push(Remark { weight: Weight::Open, about: About::Overall(sentence(failure)) });
    }
    for omission in report.omissions.iter().filter(|omission| omission.blocker().is_some()) {
        of_run.push(Remark { weight: Weight::Open, about: About::Omission(omission) });
    }
    let is_explained =
        !of_run.is_empty() || sections.iter().any(|section| section.weight() != Weight::Harmless);
    if outcome != Outcome::Pass && !is_explained {
        of_run.push(Remark { weight: Weight::Open, about: About::Overall(NOTHING_REQUIRED.into()) });
    }
    Remarks { outcome, of_run, sections }
}

impl<'a> Section<'a> {
    fn of(assessment: &'a Assessment, outcome: Outcome, report: &Report, of_run: Outcome) -> Self {
        let weigh = |blocker: Option<Blocker>| match blocker {
            Some(blocker) if blocker.is_proof() => Weight::Failing,
            Some(blocker) if of_run == Outcome::Inconclusive || !report.tolerates(assessment, blocker) => {
                Weight::Open
            }
            _ => Weight::Harmless,
        };
        let mut remarks = Vec::new();
        if let Some((blocker, text)) = wording::overall_blocker(assessment) {
            remarks.push(Remark { weight: weigh(Some(blocker)), about: About::Overall(text.into()) });
        }
        for problem in problems::of(assessment) {
            let worst = problem.checks.iter().filter_map(|check| assessment.blocker_of(check)).min();
            remarks.push(Remark { weight: weigh(worst), about: About::Problem(problem) });
        }
        for finding in &assessment.findings {
            remarks.push(Remark { weight: weigh(finding.blocker()), about: About::Finding(finding) });
        }
        for omission in
            assessment.omissions.iter().filter(|it| it.blocker().is_some() || it.accepted_because.is_some())
        {
            remarks.push(Remark { weight: weigh(omission.blocker()), about: About::Omission(omission) });
        }
        remarks.sort_by_key(|remark| Reverse(remark.weight));
        Self { assessment, outcome, remarks }
    }

    pub fn weight(&self) -> Weight {
        self.remarks.first().map_or(Weight::Harmless, |remark| remark.weight)
    }

    /// `ops/deployments/web as ops:web`. Unlike `wording::who`, it outlasts a change of version or settings.
    pub fn name(&self) -> String {
        let profile = &self.assessment.profile;
        let workload = profile.workload.as_ref().map(|id| format!("{id} as "));
        let role = profile.kind.role().map(|role| format!(" ({role})"));
        format!("{}{}{}", workload.unwrap_or_default(), profile.subject, role.unwrap_or_default())
    }
}

impl<'a> Remark<'a> {
    /// One remark for each key among its checks. A remark that is about no check has no parts.
    pub fn parts<K: Hash + Eq>(&self, key: impl Fn(&'a Check) -> K) -> Vec<(K, Self)> {
        let About::Problem(Problem { mark, checks, .. }) = &self.about else { return Vec::new() };
        let mut groups: IndexMap<K, Vec<&Check>> = IndexMap::new();
        for check in checks {
            groups.entry(key(check)).or_default().push(check);
        }
        let part = |checks: Vec<&'a Check>| {
            let blocks = checks.iter().any(|check| check.blocker().is_some());
            let problem = Problem { mark: *mark, cause: checks[0].cause.as_deref(), checks };
            Self {
                weight: if blocks { self.weight } else { Weight::Harmless },
                about: About::Problem(problem),
            }
        };
        groups.into_iter().map(|(key, checks)| (key, part(checks))).collect()
    }

    /// Whether it says nothing of the verdict, so that a page folds it away.
    pub fn is_minor(&self) -> bool {
        match &self.about {
            About::Problem(problem) => problem.mark == Mark::Optional,
            About::Finding(finding) => self.weight == Weight::Harmless && finding.code.is_about_tidiness(),
            _ => false,
        }
    }

    pub fn code(&self) -> String {
        match &self.about {
            About::Overall(_) => "inconclusive".into(),
            About::Finding(finding) => finding.code.to_string(),
            About::Omission(omission) => omission.kind.to_string(),
            About::Problem(problem) => problem.code(),
        }
    }

    /// `2 gaps`, `warning`.
    pub fn label(&self) -> String {
        match &self.about {
            About::Overall(_) => "inconclusive".into(),
            About::Finding(finding) => finding.severity.to_string(),
            About::Omission(_) => "omission".into(),
            About::Problem(problem) => problem.size(),
        }
    }

    pub fn title(&self) -> String {
        match &self.about {
            About::Overall(text) => text.split('\n').next().unwrap_or_default().into(),
            About::Finding(finding) => finding.message.clone(),
            About::Omission(omission) => omission.to_string(),
            About::Problem(problem) => problem.what(),
        }
    }

    /// Labelled sentences. The later lines of an overall remark have no label, and keep their indent.
    pub fn explanation(&self) -> Vec<(&'static str, String)> {
        match &self.about {
            About::Overall(text) => text.split('\n').skip(1).map(|line| ("", line.into())).collect(),
            About::Finding(finding) => finding.origin.iter().map(|at| ("See", at.to_string())).collect(),
            About::Omission(omission) => {
                omission.accepted_because.iter().map(|it| ("Reason", it.to_string())).collect()
            }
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
    use crate::model::{
        Access, AllowedBy, Basis, Evidence, Level, Profile, Provenance, Purpose, Scope, SourceKind, Subject,
        Verdict,
    };

    /// One allowed check, and one at this level that got no answer.
    fn report(level: Level) -> Report {
        let check = |path, level, verdict| Check {
            access: Access::url("get", path).into(),
            scope: Scope::Cluster,
            purpose: Purpose::Request,
            level,
            needs: Arc::new([Provenance::new(SourceKind::Flag, "test", Basis::Stated).into()]),
            verdict,
            evidence: Evidence::AccessReview,
            cause: None,
            avoided_by: Vec::new(),
            baselined: false,
            accepted: None,
        };
        let assessment = Assessment {
            checks: vec![
                check("/a", Level::Required, Verdict::Allowed(AllowedBy::Rbac, "".into())),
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
            assert!(remarks.of_run.is_empty());
        }
    }
}
