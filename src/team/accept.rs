//! Sets aside the gaps, undecided needs and omissions that the team's file accepts.

use std::time::SystemTime;

use itertools::Itertools;

use super::entries::Team;
use super::format::Acceptance;
use crate::model::{
    Access, Assessment, Discovery, Finding, FindingCode, Omission, OmissionStatus, Origin, Report,
    Requirement, Resolved, Severity, Target,
};

impl Team {
    /// An entry that has expired, or that matches nothing, becomes a finding of this severity.
    pub fn accept(&self, report: &mut Report, discovery: &Discovery, now: SystemTime, severity: Severity) {
        // A workload has several assessments if it uses several accounts.
        let by_workload = report.assessments.iter_mut().into_group_map_by(|it| it.profile.workload.clone());
        for (workload, mut assessments) in by_workload {
            let Some(entry) = self.entry(workload.as_ref()) else { continue };
            let was_answered = assessments.iter().all(|assessment| is_answered(assessment));
            for acceptance in &entry.accept {
                let what = acceptance.what();
                let finding = if let Some(day) = acceptance.until.as_ref().filter(|day| day.end <= now) {
                    let message =
                        format!("The acceptance of {what} ended on {}, so it no longer counts.", day.text);
                    Finding::new(FindingCode::ExpiredEntry, message)
                } else {
                    let matched: usize =
                        assessments.iter_mut().map(|it| acceptance.apply(it, discovery)).sum();
                    if matched > 0 || !was_answered {
                        continue;
                    }
                    Finding::new(
                        FindingCode::UnusedEntry,
                        format!("The acceptance of {what} matches nothing."),
                    )
                };
                let origin = Origin { line: acceptance.line, ..entry.origin.clone() };
                assessments[0].findings.push(Finding { severity, ..finding.at(Some(origin)) });
            }
        }
    }
}

/// Whether an entry that matches nothing is really unused. One for a gap has none while an image is out of reach.
fn is_answered(assessment: &Assessment) -> bool {
    assessment.failure.is_none()
        && !assessment.checks.iter().any(|check| check.verdict.is_unknown())
        && !assessment.omissions.iter().any(|omission| omission.status == OmissionStatus::ServerFault)
}

impl Acceptance {
    fn what(&self) -> String {
        let of_need = self.need.iter().map(|need| need.text.clone());
        let of_omission = self.omission.iter().map(ToString::to_string).chain(self.at.clone());
        of_need.chain(of_omission).join(" at ")
    }

    /// Returns how many checks and omissions it matches.
    fn apply(&self, assessment: &mut Assessment, discovery: &Discovery) -> usize {
        let (reason, mut matched) = (Some(self.reason.trim().into()), 0);
        if let Some(need) = &self.need {
            for check in &mut assessment.checks {
                if check.is_unmet() && names(&need.requirement, &check.access, discovery) {
                    check.accepted.clone_from(&reason);
                    matched += 1;
                }
            }
        }
        for omission in assessment.omissions.iter_mut().filter(|omission| self.names(omission)) {
            omission.status = OmissionStatus::Accepted;
            omission.accepted_because.clone_from(&reason);
            matched += 1;
        }
        matched
    }

    fn names(&self, omission: &Omission) -> bool {
        let is_at =
            |at: &String| omission.origin.as_ref().is_some_and(|it| *it.file == *at || it.to_string() == *at);
        self.omission == Some(omission.kind) && self.at.as_ref().is_none_or(is_at)
    }
}

/// A `*` is no wildcard here, so that one entry cannot accept what nobody has looked at.
fn names(need: &Requirement, access: &Access, discovery: &Discovery) -> bool {
    match (need, &access.target) {
        (Requirement::Url { path, verbs }, Target::Url(asked)) => {
            path == asked && verbs.contains(&access.verb)
        }
        (Requirement::Resource { resource, verbs, names }, Target::Resource(asked)) => {
            let is_resource = || match discovery.resolve(resource) {
                Resolved::Served(served) => asked.is(&served.group, &served.plural),
                _ => asked.is(resource.group.as_deref().unwrap_or_default(), &resource.name),
            };
            verbs.contains(&access.verb)
                && resource.subresource == asked.subresource
                && (names.is_empty() || names.contains(&asked.name))
                && is_resource()
        }
        _ => false,
    }
}
