//! One subject, from its needs to its verdicts, causes and findings.

use itertools::Itertools;

use super::explain::explain;
use super::how::{Batch, How};
use super::{assumption, dry_run, existence, settings};
use crate::authorizer;
use crate::gather::SubjectNeeds;
use crate::model::text::sentence;
use crate::model::{Assessment, Check, Failure, Level, Namespaces, Need, RunError, Scope, Watching};
use crate::plan::{self, Layout, Plan};
use crate::rbac::Policy;
use crate::snapshot::Snapshot;

/// Also returns what rules reviews showed of the subject's RBAC, if the caller cannot read it.
pub async fn assess(
    snapshot: &Snapshot<'_>,
    mut subject: SubjectNeeds,
    how: &How,
    batch: &Batch,
) -> Result<(Assessment, Option<Policy>), RunError> {
    if subject.is_hypothetical {
        let mut assessment = least_privilege(snapshot, subject, how, batch).await?;
        for check in &mut assessment.checks {
            check.level = Level::Context;
        }
        return Ok((assessment, None));
    }
    let identity = subject.profile.subject.clone();
    let (mut authorizer, failure) =
        match authorizer::open(snapshot, &identity, subject.is_caller, how.asking).await {
            Ok(authorizer) => (Some(authorizer), None),
            Err(failure) => (None, Some(failure)),
        };
    let mut layout = layout(snapshot, &subject, how).await;
    if how.dry_run_roles
        && let Some(reviewer) = authorizer.as_ref().and_then(|authorizer| authorizer.reviewer())
    {
        layout.enforces_owners |= dry_run::finds_owners_enforced(reviewer, &subject).await;
    }
    let mut plan = plan::plan(&subject.needs, layout)?;
    batch.planned.add(plan.checks.len())?;

    let (mut method, mut reviewed) = (None, None);
    let authorize = async {
        let Some(authorizer) = &mut authorizer else { return };
        authorizer.authorize(&mut plan.checks, plan.first_context).await;
        if snapshot.policy.is_none() {
            reviewed = authorizer.policy_from_rules(&plan.scopes).await;
        }
    };
    let (existing, ()) = tokio::join!(existence::read(snapshot, &identity, &plan.scopes), authorize);
    plan.settle();
    if let Some(reviewer) = authorizer.as_ref().and_then(|authorizer| authorizer.reviewer()) {
        method = Some(reviewer.method);
        if how.dry_run_roles {
            dry_run::confirm(reviewer, &mut plan).await;
        }
    }
    let mut checks = plan.take_checks();
    let maybe_confined = assumption::maybe_confined(&checks, &subject.profile, snapshot);
    assumption::doubt_assumed_scope(&mut checks, &maybe_confined);
    if let Some(policy) = snapshot.visible_policy() {
        assumption::doubt_cluster_scoped_guesses(&mut checks, &subject.profile, policy);
    }
    if let Some(policy) = snapshot.visible_policy().or(reviewed.as_ref()) {
        assumption::doubt_open_places(&mut checks, &subject.profile, policy);
    }
    settings::suggest(&mut checks, &subject, layout, Check::is_unmet)?;

    let caveats = authorizer.map(|authorizer| authorizer.caveats()).unwrap_or_default();
    subject.findings.extend(caveats.findings);
    subject.notes.extend(caveats.notes);
    let (mut labels, credentials) = (std::mem::take(&mut subject.labels), subject.credentials);
    let mut assessment = Assessment { method, maybe_confined, ..finish(subject, plan, checks, failure) };
    labels.extend(existence::verify(snapshot, &mut assessment, existing, credentials).await);
    explain(snapshot, &mut assessment, snapshot.policy.as_ref().or(reviewed.as_ref()), &labels, batch).await;
    Ok((assessment, reviewed))
}

/// The plan with each choice settled for the narrowest grant. If nobody can be asked, no check has a verdict.
pub async fn least_privilege(
    snapshot: &Snapshot<'_>,
    subject: SubjectNeeds,
    how: &How,
    batch: &Batch,
) -> Result<Assessment, RunError> {
    let layout = layout(snapshot, &subject, how).await;
    let mut plan = plan::plan(&subject.needs, layout)?;
    batch.planned.add(plan.checks.len())?;
    if !subject.is_hypothetical
        && let Ok(mut authorizer) =
            authorizer::open(snapshot, &subject.profile.subject, subject.is_caller, how.asking).await
    {
        authorizer.authorize(&mut plan.checks, plan.first_context).await;
    }
    plan.settle_least_privilege();
    let mut checks = plan.take_checks();
    let maybe_confined = assumption::maybe_confined(&checks, &subject.profile, snapshot);
    if let Some(policy) = snapshot.visible_policy() {
        assumption::doubt_open_places(&mut checks, &subject.profile, policy);
    }
    let takes_cluster_role = |check: &Check| check.level != Level::Context && check.scope == Scope::Cluster;
    settings::suggest(&mut checks, &subject, layout, takes_cluster_role)?;
    Ok(Assessment { maybe_confined, ..finish(subject, plan, checks, None) })
}

async fn layout<'a>(snapshot: &'a Snapshot<'_>, subject: &'a SubjectNeeds, how: &'a How) -> Layout<'a> {
    let mut needs = subject.needs.iter().chain(subject.what_ifs.iter().flat_map(|what_if| &what_if.needs));
    // Only a selector looks at them, so without one they are not listed.
    let namespaces =
        if needs.any(Need::has_selector) { snapshot.known_namespaces().await } else { Namespaces::Hidden };
    Layout {
        discovery: &snapshot.discovery,
        own: &subject.profile.own,
        watching: &subject.watching,
        shown: &how.shown,
        namespaces,
        policy: snapshot.policy.as_ref(),
        // OpenShift turns the admission plugin on.
        enforces_owners: how.enforces_owners
            || subject.enforces_owners
            || snapshot.discovery.serves("config.openshift.io"),
    }
}

fn finish(subject: SubjectNeeds, plan: Plan, checks: Vec<Check>, failure: Option<Failure>) -> Assessment {
    let mut profile = subject.profile;
    if !plan.uses_watched && !matches!(profile.watching(), Some(Watching::Listed(_))) {
        profile.watch = None;
    }
    let of_plan = plan.failure.map(|failure| Failure::new(failure.blocker, sentence(failure.message)));
    Assessment {
        scopes: plan.scopes,
        checks,
        after_authorization: plan.after_authorization,
        findings: subject.findings.into_iter().chain(plan.findings).unique().collect(),
        omissions: subject
            .omissions
            .into_iter()
            .chain(plan.omissions)
            .unique_by(|it| it.message.clone())
            .collect(),
        notes: subject.notes.into_iter().chain(plan.notes).unique().collect(),
        failure: failure.or(of_plan),
        ..Assessment::new(profile)
    }
}
