//! The RBAC that closes a report's gaps, and what it cannot close.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::caution;
use super::proposal::{Decision, Form, Proposal, Wanted, describe, why_not_widened};
use crate::model::text::{count, sentence};
use crate::model::{
    AccountKind, AllowedBy, Assessment, Blocker, CauseCode, Check, Level, Origin, Outcome, Profile, Purpose,
    Report, RoleKind, Scope, Target, Verdict, Watching, outcome,
};
use crate::rbac::{Policy, Role, RoleId};
use crate::snapshot::Closed;
use crate::sources::is_lock;

#[derive(Clone, Copy, Debug, Default)]
pub struct FixOptions {
    pub form: Form,
    /// Also grant what is optional or inferred.
    pub optional: bool,
    pub allow_risky: bool,
}

/// The outcome is that of the report once the proposal is applied. `closed` has the namespaces in
/// which nothing can be created.
pub fn fix(
    mut report: Report,
    policy: Option<&Policy>,
    closed: &BTreeMap<String, Closed>,
    options: FixOptions,
) -> (Proposal, Outcome) {
    let mut wanted = Wanted::new(options.allow_risky);
    let mut unclosed: BTreeMap<String, Vec<Check>> = BTreeMap::new();
    let (mut maybe_confined, mut narrowed) = (Vec::new(), Vec::new());
    let can_bind = matches!(options.form, Form::Yaml | Form::Helm);
    let (mut left_out, mut set_aside) = (0, 0);
    for assessment in &mut report.assessments {
        // Guesses are offered only where nothing firmer is.
        let offers_guesses = assessment.inference_blocker().is_some();
        let listed: HashSet<&str> = match assessment.profile.watching() {
            Some(Watching::Listed(names)) => names.iter().map(String::as_str).collect(),
            _ => HashSet::new(),
        };
        let edit_to_pod = assessment.default_by_mistake().map(|cause| {
            format!("the account default gets no grant. {}", cause.repair.trim_end_matches('.'))
        });
        // One call can take several rights, as an apply takes `patch` and perhaps `create`. Granting only the
        // sure one would leave the call refused.
        let calls: HashSet<_> = assessment
            .checks
            .iter()
            .filter(|it| it.blocker() == Some(Blocker::Gap))
            .flat_map(calls_of)
            .collect();
        let mut settled = Vec::new();
        for (at, check) in assessment.checks.iter().enumerate() {
            let is_offered = options.optional || offers_guesses && check.is_inferred();
            let is_rest_of_call =
                check.undecided().is_some() && calls_of(check).any(|it| calls.contains(&it));
            let is_wanted = check.is_gap() || is_rest_of_call || check.is_unmet() && is_offered;
            if check.is_set_aside() {
                set_aside += 1;
            } else if !is_wanted {
                left_out += usize::from(check.level == Level::Optional && check.verdict.is_forbidden());
            } else if let Some(reason) = edit_to_pod
                .clone()
                .or_else(|| why_no_grant_helps(assessment, check, &listed, closed, options.form))
            {
                unclosed.entry(reason).or_default().push(check.clone());
            } else if assessment.confinement_of(check).is_some() {
                maybe_confined.push(check.clone());
                // It is a gap only if the assumption holds. Another blocker stands for it below.
                settled.push(at);
            } else {
                let subject = &assessment.profile.subject;
                let role = policy.filter(|_| can_bind).and_then(|policy| unbound_role(policy, check));
                let decision = match role {
                    Some(role) => wanted.add_by_binding(subject, check.clone(), role),
                    None => wanted.add(subject, as_meant(&assessment.profile, check, &mut narrowed)),
                };
                // Granting what may not be needed leaves open whether the grant is right.
                if decision == Decision::Granted && (is_rest_of_call || check.undecided().is_none()) {
                    settled.push(at);
                }
            }
        }
        for at in settled {
            assessment.checks[at].verdict = Verdict::Allowed(AllowedBy::Rbac, "".into());
        }
    }

    let mut proposal = Proposal::of(&wanted, &report);
    for (reason, checks) in &unclosed {
        proposal.warn(format!("no grant here closes {}: {reason}.", describe(checks)));
    }
    let causes = wanted.granted().filter_map(|check| check.cause.as_deref());
    for cause in causes.filter(|cause| cause.code == CauseCode::WrongSubject).unique() {
        proposal.note(format!("A smaller repair: {} {}", cause.message, cause.repair));
    }
    let widened = wanted
        .granted()
        .filter(|it| it.cause.as_ref().is_some_and(|it| it.code == CauseCode::NamespacedGrant));
    if let Some(change) = widened.flat_map(|check| &check.avoided_by).next() {
        proposal.note(format!("A smaller repair, if it need not watch every namespace: {change}."));
    }
    if !narrowed.is_empty() {
        proposal.note(format!(
            "{} is granted only where the log shows it, as a log's word is not enough for more. If the operator \
             works in other namespaces too, add it to its ClusterRole.",
            sentence(describe(&narrowed))
        ));
    }
    if set_aside > 0 {
        proposal.note(format!(
            "Left out: {} that the baseline or the team's file sets aside.",
            count(set_aside, "refusal")
        ));
    }
    let mut blockers = report.blockers();
    if !maybe_confined.is_empty() {
        proposal.warn(why_not_widened(&maybe_confined));
        blockers.push(Blocker::Undecided);
    }
    if !proposal.withheld.is_empty() {
        blockers.push(Blocker::Withheld);
    }
    blockers.extend(tell_what_remains(&mut proposal, &report, options));
    if left_out > 0 {
        proposal.note(format!(
            "Left out: {}. --optional grants those too.",
            count(left_out, "refused optional need")
        ));
    }
    if wanted.is_empty() {
        proposal.note(if blockers.is_empty() { "Nothing to fix." } else { "Nothing to grant." });
    }
    (proposal, outcome(&blockers))
}

/// A log shows the one namespace in which the operator has been refused so far. If a ClusterRole lacks the
/// right, it is granted as widely as that role. `narrowed` gets the checks for which that is too risky.
fn as_meant(profile: &Profile, check: &Check, narrowed: &mut Vec<Check>) -> Check {
    let is_sample = check.rests_on_logs()
        && check.cause.as_ref().is_some_and(|cause| cause.is_meant_cluster_wide)
        && check.scope.namespace().is_some_and(|namespace| namespace != profile.own)
        && !matches!(profile.watching(), Some(Watching::Listed(_)))
        && !check.access.resource().is_some_and(is_lock);
    if !is_sample {
        return check.clone();
    }
    let wide = Check { scope: Scope::Cluster, ..check.clone() };
    if caution::undue_risk(&profile.subject, &wide).is_none() {
        return wide;
    }
    narrowed.push(check.clone());
    check.clone()
}

/// The role that grants a check, if all that is missing is its binding.
fn unbound_role<'p>(policy: &'p Policy, check: &Check) -> Option<&'p Role> {
    let (kind, name) = check.cause.as_ref()?.unbound_role.clone()?;
    let scope = if kind == RoleKind::Role { check.scope.clone() } else { Scope::Cluster };
    policy.role(&RoleId { scope, name })
}

/// The checks of one call share their resource, their scope and their place in the evidence.
fn calls_of(check: &Check) -> impl Iterator<Item = (&Target, &Scope, &Origin)> {
    let places = check.needs.iter().filter_map(|need| need.origin.as_ref());
    places.map(|place| (&check.access.target, &check.scope, place))
}

/// Why no grant, or none in this form, closes a gap, or why none is offered.
fn why_no_grant_helps(
    assessment: &Assessment,
    check: &Check,
    listed: &HashSet<&str>,
    closed: &BTreeMap<String, Closed>,
    form: Form,
) -> Option<String> {
    let profile = &assessment.profile;
    if let Some(reason) = caution::why_refused(&profile.subject, check) {
        return Some(reason);
    }
    let namespace = check.scope.namespace();
    match namespace.and_then(|name| closed.get(name)) {
        Some(Closed::Absent) => return Some("the namespace does not exist".into()),
        Some(Closed::Terminating) => {
            return Some(
                "the namespace is being deleted, so no Role can be made in it. Only a ClusterRoleBinding \
                 reaches it: add one until it is gone, or remove the finalizers by hand"
                    .into(),
            );
        }
        None => {}
    }
    let once_granted = match check.purpose {
        Purpose::Request => assessment.after_authorization.get(&check.access),
        Purpose::Hold => None,
    };
    match (&check.verdict, once_granted) {
        (Verdict::NotServed(reason), _) | (_, Some(Verdict::NotServed(reason))) => Some(reason.to_string()),
        (Verdict::Denied(_), _) => Some("another authorizer denies it".into()),
        _ if form != Form::Yaml && profile.kind == AccountKind::Installer => Some(format!(
            "it is a gap of the installer, {}, and no change to the operator; -o yaml closes it",
            profile.subject
        )),
        _ if form == Form::Csv && namespace.is_some_and(|name| !is_own_or_watched(profile, listed, name)) => {
            Some(
                "OLM grants permissions only in the operator's own and target namespaces; -o yaml closes it"
                    .into(),
            )
        }
        _ => None,
    }
}

fn is_own_or_watched(profile: &Profile, listed: &HashSet<&str>, namespace: &str) -> bool {
    namespace == profile.own || profile.watching() == Some(&Watching::All) || listed.contains(namespace)
}

/// Warns of whatever keeps the report from passing even then. Under `--optional`, an optional check
/// without an answer is one more blocker, which is returned.
fn tell_what_remains(proposal: &mut Proposal, report: &Report, options: FixOptions) -> Option<Blocker> {
    for finding in report.assessments.iter().flat_map(|assessment| &assessment.findings) {
        if finding.blocker().is_some() {
            proposal.warn(format!("no grant fixes this: {}", finding.message));
        }
    }
    if let Some(failure) = &report.failure {
        proposal.warn(failure);
    }
    if report.outcome() != Outcome::Pass {
        for (_, text) in report.assessments.iter().filter_map(Assessment::overall_blocker).unique() {
            proposal.warn(text);
        }
    }
    proposal.tell_omissions(report);
    let lead = if options.optional { "this may grant more than is needed" } else { "more may be needed" };
    for reason in report.checks().filter_map(Check::undecided).unique() {
        proposal.warn(format!("{lead}: {reason}."));
    }
    let least = if options.optional { Level::Optional } else { Level::Required };
    let unanswered =
        report.checks().filter(|check| check.verdict.is_unknown() && check.level >= least).collect_vec();
    let first = unanswered.first()?;
    proposal.warn(format!("{} got no answer: {}", count(unanswered.len(), "check"), first.verdict.reason()));
    Some(Blocker::Unanswered)
}
