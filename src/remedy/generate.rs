//! The complete least-privilege RBAC for the needs.

use std::collections::HashSet;

use itertools::Itertools;

use super::caution;
use super::proposal::{Form, Proposal, Wanted, describe, why_not_widened};
use crate::manifests::BindingRef;
use crate::model::text::{count, list};
use crate::model::{
    AccountKind, Assessment, Blocker, Check, Coverage, Level, Omission, Outcome, Profile, Report, RunError,
    Scope, SourceKind, Subject, Verdict, WatchScope, Watching, outcome,
};
use crate::rbac::{Binding, Grants, Policy, object_name};

const MOST_BINDINGS: usize = 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct GenerateOptions {
    pub form: Form,
    pub no_optional: bool,
    pub allow_risky: bool,
}

/// The checks that get no rule, by the reason.
#[derive(Default)]
struct LeftOut {
    /// Each in words.
    refused: Vec<String>,
    maybe_confined: Vec<Check>,
    /// The install works without them, or seems to.
    optional: usize,
    undecided: Vec<Check>,
}

/// `report` has the verdicts of today's grants, where they could be had. An installer is served only if
/// the user named it. The outcome is a pass if the proposal is all that the accounts need.
pub fn generate(
    mut report: Report,
    policy: Option<&Policy>,
    names_installer: bool,
    options: GenerateOptions,
) -> Result<(Proposal, Outcome), RunError> {
    if !names_installer || options.form != Form::Yaml {
        report.assessments.retain(|assessment| assessment.profile.kind != AccountKind::Installer);
    }
    let installed = without_gaps(&report);
    let (mut wanted, mut left_out) = (Wanted::new(options.allow_risky), LeftOut::default());
    for assessment in &mut report.assessments {
        let is_installed = installed.contains(&assessment.profile.subject);
        assessment.checks = left_out.sift(assessment, is_installed, options);
        for check in &assessment.checks {
            wanted.add(&assessment.profile.subject, check.clone());
        }
    }
    if wanted.is_empty() && left_out.refused.is_empty() && left_out.maybe_confined.is_empty() {
        let unread = report.all_omissions().find(|omission| omission.blocker().is_some());
        return Err(RunError::Unanswered(match unread {
            Some(omission) => omission.message.clone(),
            None => "nothing is known to be needed. Give needs with -p, --from or --need".into(),
        }));
    }

    let mut proposal = Proposal::of(&wanted, &report);
    let mut blockers = left_out.tell(&mut proposal);
    if !proposal.withheld.is_empty() {
        blockers.push(Blocker::Withheld);
    }
    tell_what_is_assumed(&mut proposal, &report);
    if !tell_whether_complete(&mut proposal, &report) {
        blockers.push(Blocker::Omitted);
    }
    if let Some(policy) = policy.filter(|_| options.form == Form::Yaml) {
        for subject in report.assessments.iter().map(|it| &it.profile.subject).unique() {
            tell_what_is_replaced(&mut proposal, &Grants::of(policy, subject), subject);
        }
    }
    Ok((proposal, outcome(&blockers)))
}

/// The output only adds objects, so the account keeps its old rights until its other bindings go.
fn tell_what_is_replaced(proposal: &mut Proposal, grants: &Grants, subject: &Subject) {
    // An earlier output has the same names, so applying this one replaces it.
    let is_generated = |binding: &Binding| binding.name == object_name(subject, "", "");
    let bindings = grants.own().map(|grant| grant.binding).filter(|it| !is_generated(it));
    let (alone, shared): (Vec<_>, Vec<_>) = bindings
        .partition(|binding| binding.subjects.iter().all(|it| it.subject().as_ref() == Some(subject)));
    if alone.is_empty() && shared.is_empty() {
        return;
    }
    proposal.note(format!("To cut {subject} down to this, apply it and then:"));
    if !alone.is_empty() {
        proposal.note(format!("  delete {}", list(&alone, MOST_BINDINGS)));
    }
    if !shared.is_empty() {
        proposal.note(format!("  take it out of {}, which others use too", list(&shared, MOST_BINDINGS)));
    }
    let mut flags = Vec::new();
    for binding in alone.iter().chain(&shared).take(MOST_BINDINGS) {
        let namespace = binding.scope.namespace().unwrap_or_default().into();
        let name = BindingRef { namespace, name: binding.name.clone() }.to_string();
        flags.extend(shlex::try_quote(&name).map(|name| format!("--without {name}")));
    }
    proposal.note(format!(
        "To rehearse that, save this as cut.yaml and check with: --with cut.yaml {}",
        flags.join(" ")
    ));
}

/// The accounts that have required needs, and are allowed all of them today.
fn without_gaps(report: &Report) -> HashSet<Subject> {
    let (mut allowed, mut lacking) = (HashSet::new(), HashSet::new());
    for assessment in &report.assessments {
        for check in
            assessment.checks.iter().filter(|check| check.level == Level::Required && !check.is_set_aside())
        {
            let is_granted_somewhere = assessment.confinement_of(check).is_some_and(|held| !held.is_empty());
            let accounts =
                if check.verdict.is_allowed() || is_granted_somewhere { &mut allowed } else { &mut lacking };
            accounts.insert(&assessment.profile.subject);
        }
    }
    allowed.difference(&lacking).copied().cloned().collect()
}

impl LeftOut {
    /// Returns the checks that get a rule. An account that is installed gets none that it does without.
    fn sift(&mut self, assessment: &Assessment, is_installed: bool, options: GenerateOptions) -> Vec<Check> {
        let mut kept = Vec::new();
        for check in &assessment.checks {
            let is_optional = check.level == Level::Optional && check.undecided().is_none();
            if check.level == Level::Context || check.is_set_aside() || is_optional && options.no_optional {
                continue;
            }
            if let Some(reason) = caution::why_refused(&assessment.profile.subject, check) {
                self.refused.push(format!("left out {}: {reason}.", describe([check])));
            } else if let Some(granted_in) = assessment.confinement_of(check) {
                kept.extend(granted_in.iter().map(|scope| Check { scope: scope.clone(), ..check.clone() }));
                self.maybe_confined.push(check.clone());
            } else if !is_installed || !check.verdict.is_refusal() {
                kept.push(check.clone());
            } else if is_optional {
                self.optional += 1;
            } else {
                self.undecided.push(check.clone());
            }
        }
        kept
    }

    fn tell(self, proposal: &mut Proposal) -> Vec<Blocker> {
        let mut blockers = Vec::new();
        for text in self.refused {
            proposal.warn(text);
            blockers.push(Blocker::Withheld);
        }
        if !self.maybe_confined.is_empty() {
            proposal.warn(why_not_widened(&self.maybe_confined));
            blockers.push(Blocker::Undecided);
        }
        let by_reason =
            self.undecided.iter().into_group_map_by(|check| check.undecided().unwrap_or_default());
        for (reason, checks) in by_reason.into_iter().sorted_by_key(|(reason, _)| *reason) {
            proposal.warn(format!(
                "left out {}, which is refused today and may be needed: {reason}.",
                describe(checks)
            ));
            blockers.push(Blocker::Undecided);
        }
        if self.optional > 0 {
            proposal.note(format!(
                "Left out: {} that the install does without. `fix --optional` grants those.",
                count(self.optional, "optional need")
            ));
        }
        blockers
    }
}

fn tell_what_is_assumed(proposal: &mut Proposal, report: &Report) {
    let unserved = report.checks().filter(|check| matches!(check.verdict, Verdict::NotServed(_)));
    for reason in unserved.map(|check| check.verdict.reason()).unique() {
        proposal.warn(format!("granted as it is written, although {reason}."));
    }
    for reason in report.checks().filter_map(Check::undecided).unique() {
        proposal.warn(format!("this may grant more than is needed: {reason}."));
    }
    if report.checks().any(|check| check.level == Level::Optional && check.verdict.is_unknown()) {
        proposal.warn(
            "what the account may do today could not be asked, so every optional need is granted. \
             --no-optional leaves them out.",
        );
    }
    for assessment in &report.assessments {
        for finding in &assessment.findings {
            proposal.warn(&finding.message);
        }
        for note in &assessment.notes {
            proposal.note(note);
        }
        tell_what_is_cluster_wide(proposal, &assessment.profile, &assessment.checks);
    }
}

/// Returns whether the output holds all that the accounts use.
fn tell_whether_complete(proposal: &mut Proposal, report: &Report) -> bool {
    proposal.tell_omissions(report);
    let mut is_complete = !report.all_omissions().any(Omission::may_hide_need);
    let of_subjects = report.assessments.iter().flat_map(|it| &it.failure).map(|failure| &failure.message);
    for failure in report.failure.iter().chain(of_subjects) {
        proposal.warn(failure);
        is_complete = false;
    }
    for assessment in report.assessments.iter().filter(|it| is_known_only_in_part(it)) {
        let who = match &assessment.profile.workload {
            Some(workload) => workload.reference(),
            None => assessment.profile.subject.to_string(),
        };
        proposal.warn(format!(
            "not all that {who} needs is known, so this may lack rules. Do not put it in place of a role that works."
        ));
        is_complete = false;
    }
    is_complete
}

/// A caller who lists the needs of an account that no workload is known to use has said what they are.
fn is_known_only_in_part(assessment: &Assessment) -> bool {
    let mut needs = assessment.checks.iter().flat_map(|check| check.needs.iter());
    let is_listed =
        assessment.profile.workload.is_none() && needs.all(|need| need.source == SourceKind::Flag);
    assessment.profile.coverage == Coverage::Partial && !is_listed && !assessment.profile.may_be_idle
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
    if let Some(setting) = &profile.confining_setting {
        proposal.warn(format!(
            "it watches other namespaces today, and would hang with these Roles. First set {setting} on it."
        ));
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
