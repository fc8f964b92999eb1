//! From needs to a report: plan the checks, have them authorized, and explain the refusals.

mod assess;
mod assumption;
mod dry_run;
mod existence;
mod explain;
mod how;
mod settings;
#[cfg(test)]
mod tests;

use futures::{StreamExt, TryStreamExt, stream};

pub use assess::assess;
pub use how::{Batch, How};

use crate::gather::Gathered;
use crate::model::{Assessment, Omission, Report, RunError};
use crate::snapshot::Snapshot;

/// Reviews have their own bound. This one only limits memory.
const SUBJECTS_AT_ONCE: usize = 8;

pub async fn check(snapshot: &Snapshot<'_>, gathered: Gathered, how: &How) -> Result<Report, RunError> {
    let batch = Batch::of(&gathered);
    let assessed = stream::iter(gathered.subjects).map(|subject| assess(snapshot, subject, how, &batch));
    let mut assessments: Vec<Assessment> =
        assessed.buffered(SUBJECTS_AT_ONCE).map_ok(|(assessment, _)| assessment).try_collect().await?;
    assessments.extend(gathered.unreadable);
    let mut report = report(snapshot, assessments, gathered.omissions, gathered.notes, how);
    report.passed_over = gathered.passed_over;
    if how.strict {
        for assessment in &mut report.assessments {
            assessment.make_strict();
        }
    }
    Ok(report)
}

/// The least that each account needs, with what it is allowed today where that can be asked.
pub async fn least_privilege(
    snapshot: &Snapshot<'_>,
    gathered: Gathered,
    how: &How,
) -> Result<Report, RunError> {
    let batch = Batch::of(&gathered);
    let mut assessments = Vec::new();
    for subject in gathered.subjects {
        assessments.push(assess::least_privilege(snapshot, subject, how, &batch).await?);
    }
    Ok(report(snapshot, assessments, gathered.omissions, gathered.notes, how))
}

/// `omissions` and `notes` are those of the inputs.
pub fn report(
    snapshot: &Snapshot,
    mut assessments: Vec<Assessment>,
    omissions: Vec<Omission>,
    notes: Vec<String>,
    how: &How,
) -> Report {
    // A finding about the manifests belongs to no account, and is shown once.
    if let Some(first) = assessments.first_mut() {
        first.findings.extend(snapshot.findings.iter().cloned());
    }
    let mut report = Report {
        assessments,
        omissions: [snapshot.omissions.clone(), omissions].concat(),
        notes: [snapshot.notes.clone(), snapshot.removals.clone(), notes].concat(),
        removals: snapshot.removals.clone(),
        failure: snapshot.cluster.and_then(|cluster| cluster.halted()),
        ..Report::default()
    };
    report.accept(&how.accept);
    report
}
