//! The complete least-privilege RBAC for the needs.

use itertools::Itertools;

use super::caution;
use super::proposal::{Form, Proposal, Wanted, describe};
use crate::model::text::list;
use crate::model::{
    AccountKind, Check, Level, Profile, Report, RunError, Scope, Verdict, WatchScope, Watching,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct GenerateOptions {
    pub form: Form,
    pub no_optional: bool,
}

/// `report` is a plan without verdicts. An installer is served only if the user named it.
pub fn generate(
    mut report: Report,
    names_installer: bool,
    options: GenerateOptions,
) -> Result<Proposal, RunError> {
    if !names_installer || options.form != Form::Yaml {
        report.assessments.retain(|assessment| assessment.profile.kind != AccountKind::Installer);
    }
    let mut wanted = Wanted::new();
    let mut withheld = Vec::new();
    for assessment in &mut report.assessments {
        assessment.checks.retain(|check| match check.level {
            Level::Required => true,
            Level::Optional => !options.no_optional || check.undecided().is_some(),
            Level::Context => false,
        });
        assessment.checks.retain(|check| match caution::why_withheld(&assessment.profile.subject, check) {
            Some(reason) => {
                withheld.push(format!("left out {}: {reason}.", describe([check])));
                false
            }
            None => true,
        });
        if !assessment.checks.is_empty() {
            wanted
                .entry(assessment.profile.subject.clone())
                .or_default()
                .extend(assessment.checks.iter().cloned());
        }
    }
    if wanted.is_empty() && withheld.is_empty() {
        let uncovered = report.assessments.iter().find_map(|assessment| assessment.uncovered_release());
        return Err(RunError::Unanswered(match uncovered {
            Some(omission) => omission.message.clone(),
            None => "nothing is known to be needed. Give needs with -p, --from or --need".into(),
        }));
    }

    let mut proposal = Proposal::of(&wanted, &report);
    for text in withheld {
        proposal.warn(text);
    }
    let unserved = report.checks().filter(|check| matches!(check.verdict, Verdict::NotServed(_)));
    for reason in unserved.map(|check| check.verdict.reason()).unique() {
        proposal.warn(format!("granted as it is written, although {reason}."));
    }
    for reason in report.checks().filter_map(Check::undecided).unique() {
        proposal.warn(format!("this may grant more than is needed: {reason}."));
    }
    proposal.tell_omissions(&report);
    for assessment in &report.assessments {
        if let Some(failure) = &assessment.failure {
            proposal.warn(&failure.message);
        }
        for finding in &assessment.findings {
            proposal.warn(&finding.message);
        }
        for note in &assessment.notes {
            proposal.note(note);
        }
        tell_what_is_cluster_wide(&mut proposal, &assessment.profile, &assessment.checks);
    }
    Ok(proposal)
}

fn tell_what_is_cluster_wide(proposal: &mut Proposal, profile: &Profile, checks: &[Check]) {
    let subject = &profile.subject;
    match &profile.watch {
        Some(WatchScope { watching: Watching::Listed(_), .. }) => {}
        Some(WatchScope { watching: Watching::All, source, .. }) => {
            return proposal.note(format!("This is for {subject} watching all namespaces ({source})."));
        }
        _ => return,
    }
    let wide = checks.iter().filter(|check| check.scope == Scope::Cluster).collect_vec();
    if wide.is_empty() {
        return proposal.note(format!("{subject} can run without a ClusterRole."));
    }
    let is_optional = wide.iter().all(|check| check.level == Level::Optional && check.undecided().is_none());
    let verb = if is_optional { "can run without, but has optional needs for" } else { "cannot run without" };
    proposal.note(format!("{subject} {verb} a ClusterRole:"));
    let is_alike = |a: &&Check, b: &&Check| {
        a.access.target == b.access.target && a.avoided_by == b.avoided_by && a.level == b.level
    };
    for alike in wide.chunk_by(is_alike) {
        let first = alike[0];
        let mut ways = first.avoided_by.iter().take(2).map(|change| &**change).collect_vec();
        if first.level == Level::Optional {
            ways.push("pass --no-optional");
        }
        let way = if ways.is_empty() {
            "no setting removes it".into()
        } else {
            format!("to remove it, {}", ways.join(", or "))
        };
        proposal.note(format!(
            "  {}, needed by {}; {way}",
            describe(alike.iter().copied()),
            list(first.needed_by(), 3)
        ));
    }
}
