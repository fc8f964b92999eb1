//! One run: read a snapshot once, find who is checked and what they need, plan, ask, explain.

mod ask;
mod assess;
mod case;
mod csv;
mod dry_run;
mod existence;
mod logs_and_events;
mod operators;
mod request;
mod snapshot;

use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

pub use request::{Request, WorkloadRef};
pub use snapshot::Snapshot;

use crate::cluster::{ApiError, ConnectError};
use crate::model::text::{count, list, sentence, suggestion};
use crate::model::{Assessment, Report};
use crate::plan::TooLarge;
use crate::rbac::{Excess, Grants};
use crate::sources::detect::LOOKED_FOR;
use case::SubjectNeeds;
use operators::Survey;

/// Reviews have their own bound. This one only limits memory.
const CASES_AT_ONCE: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument or an input is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The workload does not exist, or not yet.
    #[error("{0}")]
    NotFound(String),
    /// The cluster could not be asked.
    #[error("{0}")]
    Unanswered(String),
}

pub async fn check(snapshot: &Snapshot<'_>, request: &Request) -> Result<Report, Error> {
    let cases = cases(snapshot, request).await?;
    Ok(report(snapshot, request, assess_all(snapshot, request, cases).await?))
}

/// Checks every workload in a namespace, or in all if it is empty, that looks like an operator.
pub async fn scan(snapshot: &Snapshot<'_>, request: &Request, namespace: &str) -> Result<Report, Error> {
    let Survey { operators, unreadable, passed_over } = operators::survey(snapshot, namespace).await?;
    let cases = stream::iter(&operators).map(|operator| case::of(snapshot, request, operator));
    let cases = cases.buffered(CASES_AT_ONCE).concat().await;
    let mut assessments = assess_all(snapshot, request, cases).await?;
    assessments.extend(unreadable);
    let mut report = report(snapshot, request, assessments);
    if passed_over > 0 {
        report
            .notes
            .push(format!("Passed over {} with no sign of an operator.", count(passed_over, "workload")));
    }
    report.tolerates_inconclusive = !request.strict;
    Ok(report)
}

/// The least that each account needs. Nobody is asked, so no check has a verdict.
pub async fn least_privilege(snapshot: &Snapshot<'_>, request: &Request) -> Result<Vec<Assessment>, Error> {
    cases(snapshot, request)
        .await?
        .into_iter()
        .map(|case| assess::least_privilege(snapshot, request, case))
        .collect()
}

/// What each account is granted beyond its needs.
pub async fn excess(
    snapshot: &Snapshot<'_>,
    request: &Request,
) -> Result<Vec<(Assessment, Vec<Excess>)>, Error> {
    let mut accounts: Vec<SubjectNeeds> = Vec::new();
    // An installer also installs other things, so one workload does not show its needs.
    for case in cases(snapshot, request).await?.into_iter().filter(|case| !case.profile.is_installer()) {
        // What one workload leaves unused, another of the same account may use.
        match accounts.iter_mut().find(|known| known.profile.subject == case.profile.subject) {
            Some(known) => known.absorb(case),
            None => accounts.push(case),
        }
    }
    let mut results = Vec::new();
    for case in accounts {
        let (assessment, from_reviews) = assess::assess(snapshot, request, case).await?;
        let subject = &assessment.profile.subject;
        if assessment.checks.is_empty() {
            return Err(Error::Unanswered(format!(
                "nothing is known of what {subject} needs. Give needs with -p, --from or --need"
            )));
        }
        let unread = || {
            Error::Unanswered(
                assessment.failure.clone().unwrap_or(format!("the rules of {subject} cannot be read")),
            )
        };
        let grants =
            Grants::of(snapshot.policy.as_ref().or(from_reviews.as_ref()).ok_or_else(unread)?, subject);
        let excess = crate::rbac::excess(&grants, &assessment.checks);
        results.push((assessment, excess));
    }
    Ok(results)
}

/// Each account's needs, before any planning.
pub async fn needs(snapshot: &Snapshot<'_>, request: &Request) -> Result<Vec<SubjectNeeds>, Error> {
    let mut cases = cases(snapshot, request).await?;
    if let Some(policy) = &snapshot.policy {
        cases.iter_mut().for_each(|case| case.infer(policy, &snapshot.discovery));
    }
    Ok(cases)
}

async fn cases(snapshot: &Snapshot<'_>, request: &Request) -> Result<Vec<SubjectNeeds>, Error> {
    if let Some(input) = request.unrecognised.first().filter(|_| request.has_nothing_else()) {
        return Err(Error::Unanswered(unrecognised(input)));
    }
    let mut cases = Vec::new();
    for found in operators::find(snapshot, request).await? {
        cases.extend(match found {
            operators::Found::Operator(operator) => case::of(snapshot, request, &operator).await,
            operators::Found::Csv(csv) => csv::cases(snapshot, request, &csv).await?,
        });
    }
    // An account or a CSV brings its own subjects, and nobody else's verdict may stand for them.
    if let Some(wanted) =
        request.subject.as_ref().filter(|wanted| cases.iter().all(|case| case.profile.subject != **wanted))
    {
        let subjects = list(cases.iter().map(|case| &case.profile.subject).unique(), 4);
        return Err(Error::Invalid(format!(
            "this checks {subjects}, and not {wanted}. To name the account that installs a CSV, use --installer"
        )));
    }
    let known =
        || cases.iter().flat_map(|case| &case.features).map(String::as_str).chain([request::OWNERS_ENFORCED]);
    if let Some(feature) = request.features.iter().find(|feature| known().all(|name| name != *feature)) {
        let hint = suggestion(feature, known());
        return Err(Error::Invalid(format!("no probe of this run has the feature {feature:?}{hint}")));
    }
    Ok(cases)
}

async fn assess_all(
    snapshot: &Snapshot<'_>,
    request: &Request,
    cases: Vec<SubjectNeeds>,
) -> Result<Vec<Assessment>, Error> {
    let assessments = stream::iter(cases).map(|case| assess::assess(snapshot, request, case));
    assessments.buffered(CASES_AT_ONCE).map_ok(|(assessment, _)| assessment).try_collect().await
}

fn report(snapshot: &Snapshot, request: &Request, mut assessments: Vec<Assessment>) -> Report {
    // A finding about the input belongs to no account, and is shown once.
    if let Some(first) = assessments.first_mut() {
        first.findings.extend(snapshot.findings.iter().cloned());
    }
    let passed_over = request.unrecognised.iter().map(|input| format!("{}.", sentence(unrecognised(input))));
    let notes = snapshot.notes.iter().chain(&request.collected.notes).cloned().chain(passed_over).collect();
    let failure = snapshot.cluster.and_then(|cluster| cluster.halted());
    let mut report = Report { assessments, notes, failure, tolerates_inconclusive: false };
    if request.strict {
        report.make_strict();
    }
    report
}

fn unrecognised(input: &str) -> String {
    format!("nothing was recognised in {input}. It was searched for {LOOKED_FOR}")
}

impl From<ConnectError> for Error {
    fn from(error: ConnectError) -> Self {
        match error {
            ConnectError::Invalid(cause) => Self::Invalid(cause),
            error => Self::Unanswered(error.to_string()),
        }
    }
}

impl From<String> for Error {
    fn from(cause: String) -> Self {
        Self::Invalid(cause)
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        Self::Unanswered(error.to_string())
    }
}

impl From<TooLarge> for Error {
    fn from(error: TooLarge) -> Self {
        Self::Invalid(error.to_string())
    }
}
