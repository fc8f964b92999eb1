//! What each account is granted beyond its needs.

use std::cmp::Reverse;
use std::sync::LazyLock;

use indexmap::IndexMap;
use indexmap::map::Entry;
use itertools::Itertools;

use crate::engine::{self, Batch, How};
use crate::gather::{Gathered, SubjectNeeds};
use crate::manifests::{self, Kind};
use crate::model::{
    AccountKind, Assessment, Blocker, Omission, Outcome, PolicyRule, Report, RunError, Scope, Subject,
    Watching, outcome,
};
use crate::rbac::{self, Administrators, Danger, Excess, Grants, Policy, Reach};
use crate::snapshot::Snapshot;

/// Of one account: each verb on each resource and name, through each binding.
const MAX_RIGHTS: usize = 100_000;

/// The RBAC of a new cluster, which grants every account a few things.
static DEFAULTS: LazyLock<Policy> = LazyLock::new(|| {
    let mut policy = Policy::default();
    for object in manifests::built_ins(None).1.iter().filter(|object| Kind::RBAC.contains(&object.kind)) {
        policy.apply(object).expect("the built-in objects are valid");
    }
    policy
});

pub struct ExcessReport {
    /// One assessment for each account.
    pub report: Report,
    /// In the same order, which has the riskiest first.
    reviews: Vec<Review>,
    pub outcome: Outcome,
}

struct Review {
    dangers: Vec<Danger>,
    excess: Vec<Excess>,
    reach: Reach,
    /// Higher is riskier.
    rank: (u8, usize),
}

pub struct Account<'a> {
    pub assessment: &'a Assessment,
    pub dangers: &'a [Danger],
    pub excess: &'a [Excess],
    pub reach: &'a Reach,
    /// Whether what is not among its needs is really unused.
    pub has_complete_needs: bool,
}

impl ExcessReport {
    pub fn accounts(&self) -> impl Iterator<Item = Account<'_>> {
        let are_inputs_whole = !self.report.omissions.iter().any(Omission::may_hide_need);
        self.report.assessments.iter().zip(&self.reviews).map(
            move |(assessment, Review { dangers, excess, reach, .. })| {
                let has_complete_needs = are_inputs_whole && assessment.has_complete_needs();
                Account { assessment, dangers, excess, reach, has_complete_needs }
            },
        )
    }
}

/// A rule of a few kilobytes can hold millions, since its lists multiply.
fn refuse_too_many_rights(grants: &Grants, subject: &Subject) -> Result<(), String> {
    let rights = grants.own().flat_map(|grant| grant.rules()).flat_map(PolicyRule::breakdown);
    if rights.take(MAX_RIGHTS + 1).count() > MAX_RIGHTS {
        return Err(format!(
            "{subject} is granted more than the limit of {MAX_RIGHTS} single rights, which is too many to review"
        ));
    }
    Ok(())
}

pub async fn excess(
    snapshot: &Snapshot<'_>,
    gathered: Gathered,
    how: &How,
) -> Result<ExcessReport, RunError> {
    let (mut accounts, mut is_any_judged) = (Vec::new(), false);
    let batch = Batch::of(&gathered);
    let spared_for_all = verbs_at_stake(&gathered.omissions);
    let administrators = snapshot.policy.as_ref().map(Administrators::of).unwrap_or_default();
    for account in by_account(gathered.subjects) {
        let (assessment, mut reviewed) = engine::assess(snapshot, account, how, &batch).await?;
        let subject = &assessment.profile.subject;
        if let Some(reviewed) = &mut reviewed {
            let defaults = Grants::of(&DEFAULTS, subject);
            reviewed.drop_reviewed(|access| defaults.allowing(access, &Scope::Cluster).is_some());
        }
        let Some(policy) = snapshot.policy.as_ref().or(reviewed.as_ref()) else {
            return Err(RunError::Unanswered(match assessment.failure {
                Some(failure) => failure.message,
                None => format!("the rules of {subject} cannot be read"),
            }));
        };
        let spared = [spared_for_all.clone(), verbs_at_stake(&assessment.omissions)].concat();
        let grants = Grants::of(policy, subject);
        refuse_too_many_rights(&grants, subject)?;
        let excess = match assessment.profile.watching() {
            _ if !assessment.checks.is_empty() => {
                Some(rbac::excess(&grants, subject, &assessment.checks, &spared))
            }
            Some(Watching::Listed(watched)) => {
                Some(rbac::beyond(&grants, subject, watched, &snapshot.discovery))
            }
            _ => None,
        };
        is_any_judged |= excess.is_some();
        let reach = rbac::reach(&grants, &administrators, &snapshot.discovery);
        let (dangers, excess) = (rbac::dangers(subject, &assessment.checks), excess.unwrap_or_default());
        // Where no need is known, all that is granted may be excess.
        let rank = if assessment.checks.is_empty() {
            (rbac::power(&grants, subject), 0)
        } else {
            rbac::risk_of(&excess)
        };
        accounts.push((assessment, Review { dangers, excess, reach, rank }));
    }
    if accounts.is_empty() {
        return Err(RunError::Unanswered("no workload shows a sign of being an operator".into()));
    }
    accounts.sort_by_key(|(_, review)| Reverse((review.rank, !review.reach.is_confined())));
    let (assessments, reviews): (Vec<_>, Vec<_>) = accounts.into_iter().unzip();
    let report = engine::report(snapshot, assessments, gathered.omissions, gathered.notes, how);
    if let Some(failure) = report.failure {
        return Err(RunError::Unanswered(failure));
    }
    // A need that was missed can only make less excess, so an omission hides none.
    let mut blockers = Vec::new();
    if !is_any_judged {
        blockers.push(Blocker::NothingRequired);
    }
    if how.strict && reviews.iter().any(|review: &Review| !review.excess.is_empty()) {
        blockers.push(Blocker::Excess);
    }
    Ok(ExcessReport { report, reviews, outcome: outcome(&blockers) })
}

/// The verbs that what was left out may need, each once.
fn verbs_at_stake(omissions: &[Omission]) -> Vec<&String> {
    omissions.iter().flat_map(|omission| &omission.may_need).unique().collect()
}

/// What one workload leaves unused, another of the same account may use. An installer is left out:
/// it also installs other things, so one workload does not show its needs.
fn by_account(subjects: Vec<SubjectNeeds>) -> Vec<SubjectNeeds> {
    let mut accounts: IndexMap<Subject, SubjectNeeds> = IndexMap::new();
    for subject in subjects.into_iter().filter(|subject| subject.profile.kind != AccountKind::Installer) {
        match accounts.entry(subject.profile.subject.clone()) {
            Entry::Occupied(mut known) => known.get_mut().absorb(subject),
            Entry::Vacant(place) => _ = place.insert(subject),
        }
    }
    accounts.into_values().collect()
}
