//! From the model, whose strings are shared, to the published form.

use super::published::{Assessment, Cause, Check, Finding, Need, Report, Verdict, Watching};
use crate::model::{self, API_VERSION, Level, Profile, Target};

impl Report {
    /// All but the checks, which a large run converts one at a time as it writes them.
    pub(crate) fn head_of(report: &model::Report) -> Self {
        let findings = report.assessments.iter().flat_map(|assessment| {
            assessment.findings.iter().map(|finding| Finding {
                code: finding.code.to_string(),
                severity: finding.severity,
                message: finding.message.clone(),
                subject: assessment.profile.subject.username(),
                workload: workload(&assessment.profile),
                origin: finding.origin.clone(),
            })
        });
        Self {
            api_version: API_VERSION.into(),
            kind: "Report".into(),
            outcome: report.outcome(),
            summary: report.summary(),
            error: report.failure.clone(),
            notes: report.notes.clone(),
            assessments: report.assessments.iter().map(Assessment::of).collect(),
            findings: findings.collect(),
            checks: Vec::new(),
        }
    }

    pub(crate) fn checks_of(report: &model::Report) -> impl Iterator<Item = Check> {
        report.assessments.iter().flat_map(|assessment| {
            let (subject, workload) = (assessment.profile.subject.username(), workload(&assessment.profile));
            assessment.checks.iter().map(move |check| Check::of(check, &subject, &workload))
        })
    }
}

fn workload(profile: &Profile) -> String {
    profile.workload.as_ref().map(ToString::to_string).unwrap_or_default()
}

impl Assessment {
    fn of(assessment: &model::Assessment) -> Self {
        let profile = &assessment.profile;
        let watching = profile.watching.clone().map(|(watching, source)| {
            let (mode, namespaces, source) = match watching {
                model::Watching::All => ("all", Vec::new(), source),
                model::Watching::Listed(namespaces) => ("listed", namespaces, source),
                model::Watching::Unknown(why_unknown) => ("unknown", Vec::new(), why_unknown),
            };
            Watching { mode: mode.into(), namespaces, source }
        });
        Self {
            subject: profile.subject.username(),
            workload: workload(profile),
            role: profile.role.clone(),
            outcome: assessment.outcome(),
            summary: assessment.summary(),
            error: assessment.failure.clone().or(assessment.guesswork().map(Into::into)),
            method: assessment.method,
            version: profile.version.clone(),
            probes: profile.probes.clone(),
            watching,
            notes: assessment.notes.clone(),
        }
    }
}

impl Check {
    pub(crate) fn of(check: &model::Check, subject: &str, workload: &str) -> Self {
        let (resource, path) = match check.access.target.clone() {
            Target::Resource(resource) => (resource, String::new()),
            Target::Url(path) => (Default::default(), path),
        };
        let is_needed = check.level != Level::Context;
        let needs = check.needs.iter().filter(|_| is_needed);
        Self {
            subject: subject.into(),
            workload: workload.into(),
            verb: check.access.verb.clone(),
            group: resource.group,
            resource: resource.plural,
            subresource: resource.subresource,
            name: resource.name,
            namespace: check.scope.namespace().unwrap_or_default().into(),
            path,
            level: check.level,
            result: match check.verdict {
                model::Verdict::Allowed(_) => Verdict::Allowed,
                model::Verdict::Forbidden(_) | model::Verdict::Denied(_) => Verdict::Forbidden,
                model::Verdict::NotServed(_) => Verdict::NotServed,
                model::Verdict::Unknown(_) => Verdict::Unknown,
            },
            evidence: check.evidence,
            reason: check.verdict.reason().to_string(),
            needed_by: check.needed_by().map(Into::into).collect(),
            needs: needs
                .map(|provenance| Need {
                    by: provenance.by.clone(),
                    reason: provenance.reason.clone(),
                    source: provenance.source.clone(),
                    origin: provenance.origin.clone(),
                })
                .collect(),
            effect: check.effect().filter(|_| is_needed),
            inferred: check.is_inferred(),
            undecided: check.undecided().map(Into::into),
            baselined: check.baselined,
            cause: check.cause.as_deref().map(|cause| Cause {
                code: cause.code.to_string(),
                message: cause.message.clone(),
                repair: cause.repair.clone(),
                object: cause.object.clone(),
                rule: cause.rule,
                origin: cause.origin.clone(),
            }),
            avoided_by: check.avoided_by.iter().map(ToString::to_string).collect(),
        }
    }
}
