//! What each account is granted beyond its needs.

use crate::engine::{self, How};
use crate::gather::{Gathered, SubjectNeeds};
use crate::model::{AccountKind, Assessment, Blocker, Coverage, Outcome, Report, RunError, outcome};
use crate::rbac::{self, Excess, Grants};
use crate::snapshot::Snapshot;

pub struct ExcessReport {
    /// One assessment for each account.
    pub report: Report,
    /// In the same order.
    excess: Vec<Vec<Excess>>,
    pub outcome: Outcome,
}

impl ExcessReport {
    pub fn accounts(&self) -> impl Iterator<Item = (&Assessment, &[Excess])> {
        self.report.assessments.iter().zip(self.excess.iter().map(Vec::as_slice))
    }

    /// Whether what is not among this account's needs is really unused.
    pub fn has_complete_needs(&self, assessment: &Assessment) -> bool {
        let mut omissions = self.report.omissions.iter().chain(&assessment.omissions);
        assessment.profile.coverage != Coverage::Partial
            && omissions.all(|omission| omission.blocker().is_none())
    }
}

pub async fn excess(
    snapshot: &Snapshot<'_>,
    gathered: Gathered,
    how: &How,
) -> Result<ExcessReport, RunError> {
    let (mut assessments, mut excess) = (Vec::new(), Vec::new());
    for account in by_account(gathered.subjects) {
        let (assessment, reviewed) = engine::assess(snapshot, account, how).await?;
        let subject = &assessment.profile.subject;
        if assessment.checks.is_empty() {
            let message =
                format!("nothing is known of what {subject} needs. Give needs with -p, --from or --need");
            return Err(RunError::Unanswered(message));
        }
        let Some(policy) = snapshot.policy.as_ref().or(reviewed.as_ref()) else {
            return Err(RunError::Unanswered(match assessment.failure {
                Some(failure) => failure.message,
                None => format!("the rules of {subject} cannot be read"),
            }));
        };
        let omissions = gathered.omissions.iter().chain(&assessment.omissions);
        let spared: Vec<&String> = omissions.flat_map(|omission| &omission.may_need).collect();
        excess.push(rbac::excess(&Grants::of(policy, subject), &assessment.checks, &spared));
        assessments.push(assessment);
    }
    let report = engine::report(snapshot, assessments, gathered.omissions, gathered.notes, how);
    if let Some(failure) = report.failure {
        return Err(RunError::Unanswered(failure));
    }
    // A need that was missed can only make less excess, so an omission hides none.
    let mut blockers = Vec::new();
    if how.strict && excess.iter().any(|found| !found.is_empty()) {
        blockers.push(Blocker::Excess);
    }
    Ok(ExcessReport { report, excess, outcome: outcome(&blockers) })
}

/// What one workload leaves unused, another of the same account may use. An installer is left out:
/// it also installs other things, so one workload does not show its needs.
fn by_account(subjects: Vec<SubjectNeeds>) -> Vec<SubjectNeeds> {
    let mut accounts: Vec<SubjectNeeds> = Vec::new();
    for subject in subjects.into_iter().filter(|subject| subject.profile.kind != AccountKind::Installer) {
        match accounts.iter_mut().find(|known| known.profile.subject == subject.profile.subject) {
            Some(known) => known.absorb(subject),
            None => accounts.push(subject),
        }
    }
    accounts
}
