//! From the model, whose strings are shared, to the published form.

use super::published::{Assessment, Cause, Check, Finding, Need, Omission, Report, Verdict, Watching};
use crate::model::{self, API_VERSION, Blocker, Level, Outcome, Profile, Target};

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
        let mut omissions: Vec<Omission> = report.omissions.iter().map(|it| Omission::of(it, None)).collect();
        for assessment in &report.assessments {
            omissions
                .extend(assessment.omissions.iter().map(|it| Omission::of(it, Some(&assessment.profile))));
        }
        Self {
            api_version: API_VERSION.into(),
            kind: "Report".into(),
            outcome: report.outcome(),
            summary: report.summary(),
            time: report.circumstances.time.clone(),
            cluster: report.circumstances.cluster.clone(),
            config: report.circumstances.config.clone(),
            error: report.failure.clone(),
            notes: report.notes.clone(),
            assessments: report.outcomes().map(|(it, outcome)| Assessment::of(it, outcome)).collect(),
            findings: findings.collect(),
            omissions,
            passed_over: report.passed_over.as_ref().map(|ids| ids.iter().map(ToString::to_string).collect()),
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

pub(super) fn workload(profile: &Profile) -> String {
    profile.workload.as_ref().map(ToString::to_string).unwrap_or_default()
}

impl Omission {
    fn of(omission: &model::Omission, profile: Option<&Profile>) -> Self {
        Self {
            kind: omission.kind.to_string(),
            message: omission.message.clone(),
            blocking: omission.blocker().is_some(),
            accepted: omission.accepted_because.as_deref().map(Into::into),
            subject: profile.map(|profile| profile.subject.username()).unwrap_or_default(),
            workload: profile.map(workload).unwrap_or_default(),
            origin: omission.origin.clone(),
        }
    }
}

impl Assessment {
    fn of(assessment: &model::Assessment, outcome: Outcome) -> Self {
        let profile = &assessment.profile;
        let watching = profile.watch.clone().map(|model::WatchScope { watching, source, .. }| {
            let (mode, namespaces, source) = match watching {
                model::Watching::All => ("all", Vec::new(), source),
                model::Watching::Listed(namespaces) => ("listed", namespaces, source),
                model::Watching::Unknown(why_unknown) => ("unknown", Vec::new(), why_unknown),
            };
            Watching { mode: mode.into(), namespaces, source }
        });
        let error = match assessment.overall_blocker() {
            None | Some((Blocker::NothingRequired, _)) => None,
            Some((_, text)) => Some(text.into()),
        };
        Self {
            subject: profile.subject.username(),
            workload: workload(profile),
            role: profile.kind.role().map(Into::into),
            outcome,
            summary: assessment.summary(),
            error,
            method: assessment.method,
            only_given: profile.extent != model::Extent::Program,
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
        let needs = if is_needed { &check.needs[..] } else { &[] };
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
                model::Verdict::Allowed(..) => Verdict::Allowed,
                model::Verdict::Forbidden(_) | model::Verdict::Denied(_) => Verdict::Forbidden,
                model::Verdict::NotServed(_) => Verdict::NotServed,
                model::Verdict::Unknown(_) => Verdict::Unknown,
            },
            evidence: check.evidence,
            reason: check.verdict.reason().to_string(),
            needed_by: check.needed_by().map(Into::into).collect(),
            needs: needs
                .iter()
                .map(|provenance| Need {
                    by: provenance.by.as_str().into(),
                    reason: provenance.reason.clone(),
                    source: provenance.upstream.clone(),
                    origin: provenance.origin.clone(),
                    entry: provenance.call_path.as_ref().map(|path| path.entry),
                    call_path: provenance.call_path.iter().flat_map(|path| path.steps.clone()).collect(),
                })
                .collect(),
            effect: if is_needed { check.effect() } else { None },
            inferred: check.is_inferred(),
            undecided: check.undecided().map(Into::into),
            baselined: check.baselined,
            accepted: check.accepted.as_deref().map(Into::into),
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
