//! One case, from its needs to its verdicts, causes and findings.

use std::collections::HashSet;

use itertools::Itertools;

use super::ask::LiveAuthorizer;
use super::case::SubjectNeeds;
use super::request::{OWNERS_ENFORCED, Request};
use super::snapshot::Snapshot;
use super::{Error, dry_run, existence};
use crate::model::text::sentence;
use crate::model::{
    Assessment, Basis, CauseCode, Check, Evidence, Finding, FindingCode, Level, Method, Scope, Verdict,
    Watching,
};
use crate::plan::{self, Layout, Plan};
use crate::rbac::{self, Diagnosis, Grants, Policy, RelatedRbac};

/// For a caller who cannot read RBAC, each namespace costs a rules review.
const MOST_RULES_REVIEWS: usize = 200;
/// Each what-if is a plan of its own.
const MOST_CHECKS_FOR_WHAT_IFS: usize = 20_000;

/// Also returns what rules reviews revealed, if RBAC could not be read.
pub async fn assess(
    snapshot: &Snapshot<'_>,
    request: &Request,
    mut case: SubjectNeeds,
) -> Result<(Assessment, Option<Policy>), Error> {
    if case.is_hypothetical {
        let mut assessment = least_privilege(snapshot, request, case)?;
        assessment.checks.iter_mut().for_each(|check| check.level = Level::Context);
        return Ok((assessment, None));
    }
    let subject = case.profile.subject.clone();
    let (mut authorizer, mut failure) = (None, None);
    if let Some(cluster) = snapshot.cluster {
        let methods = match request.method {
            Some(method) => vec![method],
            None if case.is_caller => vec![Method::Caller],
            None => vec![Method::Impersonate, Method::Sar, Method::Caller],
        };
        match cluster.reviewer(&subject, &methods, case.is_caller).await {
            Ok((reviewer, allows_everything)) => {
                let message = "An authorizer other than RBAC allows everything here, as AlwaysAllow does, so this run proves nothing about RBAC.";
                case.findings
                    .extend(allows_everything.then(|| Finding::new(FindingCode::AlwaysAllow, message)));
                authorizer = Some(LiveAuthorizer::new(reviewer, &snapshot.discovery));
            }
            Err(refusal) => failure = Some(sentence(refusal)),
        }
    }
    if case.inference.is_some() {
        let scopes = plan::plan(&[], layout(snapshot, request, &case, false))?.scopes;
        if let Some(policy) =
            snapshot.policy.as_ref().or(policy_from_rules(snapshot, &mut authorizer, &scopes).await.as_ref())
        {
            case.infer(policy, &snapshot.discovery);
        }
    }
    let dry_runner =
        authorizer.as_ref().map(|authorizer| authorizer.reviewer).filter(|_| request.dry_run_roles);
    let enforces_owners = dry_run::finds_owners_enforced(dry_runner, &case).await;
    let layout = layout(snapshot, request, &case, enforces_owners);
    let mut plan = plan::plan(&case.needs, layout)?;

    let grants = snapshot.policy.as_ref().map(|policy| Grants::of(policy, &subject));
    match (&mut authorizer, &grants, snapshot.cluster) {
        (Some(authorizer), ..) => authorizer.ask(&mut plan.checks, request.exact, grants.as_ref()).await,
        (None, Some(grants), None) => evaluate(&mut plan.checks, grants),
        _ => {}
    }
    if let (Some(before), Some(after), Some(_)) = (&snapshot.policy_before, &grants, &authorizer) {
        lay_over(&mut plan.checks, &Grants::of(before, &subject), after);
    }
    plan.settle();
    if let Some(reviewer) = dry_runner {
        dry_run::confirm(reviewer, &mut plan).await;
    }
    let mut checks = plan.take_checks();
    suggest_settings(&mut checks, &case, layout, Check::is_unmet)?;

    let from_reviews = policy_from_rules(snapshot, &mut authorizer, &plan.scopes).await;
    let mut labels = std::mem::take(&mut case.labels);
    let method = authorizer.as_ref().map(|authorizer| authorizer.reviewer.method);
    case.notes.extend(authorizer.into_iter().flat_map(|authorizer| authorizer.notes));
    let mut assessment = Assessment { method, ..finish(case, plan, checks, failure) };
    labels.extend(existence::verify(snapshot, &mut assessment).await);
    let related = RelatedRbac { subject: &subject, labels: labels.iter().collect() };
    explain(snapshot, &mut assessment, snapshot.policy.as_ref().or(from_reviews.as_ref()), &related).await;
    Ok((assessment, from_reviews))
}

/// The plan with each choice settled for the narrowest grant.
pub fn least_privilege(
    snapshot: &Snapshot,
    request: &Request,
    case: SubjectNeeds,
) -> Result<Assessment, Error> {
    let layout = layout(snapshot, request, &case, false);
    let mut plan = plan::plan(&case.needs, layout)?;
    plan.settle_least_privilege();
    let mut checks = plan.take_checks();
    suggest_settings(&mut checks, &case, layout, |check| {
        check.level != Level::Context && check.scope == Scope::Cluster
    })?;
    Ok(finish(case, plan, checks, None))
}

fn layout<'a>(
    snapshot: &'a Snapshot,
    request: &'a Request,
    case: &'a SubjectNeeds,
    found_enforcement: bool,
) -> Layout<'a> {
    let is_enforced = request.features.iter().any(|feature| feature == OWNERS_ENFORCED);
    Layout {
        discovery: &snapshot.discovery,
        own: &case.profile.own,
        watching: &case.watching,
        shown: &request.shown,
        namespaces: snapshot.namespaces.as_ref(),
        policy: snapshot.policy.as_ref(),
        // OpenShift turns the admission plugin on.
        enforces_owners: found_enforcement || is_enforced || snapshot.discovery.serves("config.openshift.io"),
    }
}

fn finish(case: SubjectNeeds, plan: Plan, checks: Vec<Check>, failure: Option<String>) -> Assessment {
    let mut profile = case.profile;
    if !plan.uses_watched {
        profile.watching.take_if(|(watching, _)| !matches!(watching, Watching::Listed(_)));
    }
    Assessment {
        profile,
        method: None,
        scopes: plan.scopes,
        checks,
        after_authorization: plan.after_authorization,
        findings: case.findings.into_iter().chain(plan.findings).unique().collect(),
        notes: case.notes.into_iter().chain(plan.notes).unique().collect(),
        failure: failure.or(plan.unjudged.map(sentence)),
    }
}

async fn policy_from_rules(
    snapshot: &Snapshot<'_>,
    authorizer: &mut Option<LiveAuthorizer<'_>>,
    scopes: &[Scope],
) -> Option<Policy> {
    let authorizer = authorizer.as_mut().filter(|_| snapshot.policy.is_none())?;
    authorizer.policy_from_rules(&scopes[..scopes.len().min(MOST_RULES_REVIEWS)]).await
}

fn evaluate(checks: &mut [Check], grants: &Grants) {
    for check in checks.iter_mut().filter(|check| check.verdict.is_unknown()) {
        (check.verdict, check.evidence) = (grants.verdict(&check.access, &check.scope), Evidence::Manifests);
    }
}

/// The live verdict stands unless the manifests change what RBAC says, and RBAC is what decided.
fn lay_over(checks: &mut [Check], before: &Grants, after: &Grants) {
    for check in checks {
        let was_granted = before.allowing(&check.access, &check.scope).is_some();
        let verdict = after.verdict(&check.access, &check.scope);
        let is_rbac = match &check.verdict {
            Verdict::Allowed(reason) => {
                reason.is_empty() && check.evidence != Evidence::AccessReview || reason.starts_with("RBAC:")
            }
            Verdict::Forbidden(_) => true,
            _ => false,
        };
        if is_rbac && was_granted != verdict.is_allowed() {
            (check.verdict, check.evidence) = (verdict, Evidence::Manifests);
        }
    }
}

/// Notes on each check that is `unwanted` the changes of setting after which it is not needed.
fn suggest_settings(
    checks: &mut [Check],
    case: &SubjectNeeds,
    layout: Layout,
    unwanted: impl Fn(&Check) -> bool,
) -> Result<(), Error> {
    if checks.len() > MOST_CHECKS_FOR_WHAT_IFS || !checks.iter().any(&unwanted) {
        return Ok(());
    }
    let key = |check: &Check| (check.access.clone(), check.scope.clone());
    let refused: HashSet<_> = checks.iter().filter(|check| check.verdict.is_refusal()).map(key).collect();
    let unserved = checks.iter().filter(|check| matches!(check.verdict, Verdict::NotServed(_)));
    let unserved: HashSet<_> = unserved.map(|check| check.access.clone()).collect();
    for what_if in &case.what_ifs {
        // What a log shows belongs to the installation as it is.
        let kept = case.needs.iter().filter(|need| {
            need.provenance.basis != Basis::Observed
                && need.provenance.origin.as_ref().is_none_or(|origin| origin.file != what_if.replaces)
        });
        let needs: Vec<_> = kept.chain(&what_if.needs).cloned().collect();
        let mut plan = plan::plan(&needs, Layout { watching: &what_if.watching, ..layout })?;
        plan.settle_least_privilege();
        // Nobody was asked about this plan, so a gap is an API that is not served, and a bad trade.
        if plan.checks.iter().any(|check| check.is_gap() && !unserved.contains(&check.access)) {
            continue;
        }
        let after = plan
            .checks
            .iter()
            .filter(|check| check.level != Level::Context)
            .into_group_map_by(|check| &check.access);
        let change: std::sync::Arc<str> = what_if.change.as_str().into();
        for check in checks.iter_mut().filter(|check| {
            unwanted(check) && check.needs.iter().any(|provenance| provenance.basis != Basis::Observed)
        }) {
            let mut remaining = after.get(&check.access).into_iter().flatten();
            if !remaining.any(|left| left.scope == check.scope || refused.contains(&key(left))) {
                check.avoided_by.push(change.clone());
            }
        }
    }
    Ok(())
}

async fn explain(
    snapshot: &Snapshot<'_>,
    assessment: &mut Assessment,
    policy: Option<&Policy>,
    related: &RelatedRbac<'_>,
) {
    let unread = Policy::default();
    let known = policy.unwrap_or(&unread);
    let grants = Grants::of(known, related.subject);
    assessment.findings.extend(rbac::lint(&grants, &snapshot.discovery, &assessment.checks));
    let is_explained = |check: &Check| check.level != Level::Context && check.verdict.is_forbidden();
    let refused_in: HashSet<&Scope> =
        assessment.checks.iter().filter(|check| is_explained(check)).map(|check| &check.scope).collect();
    if refused_in.is_empty() {
        return;
    }
    let mut lookalikes = related.lookalikes(known);
    lookalikes.retain(|(binding, _)| binding.scope == Scope::Cluster || refused_in.contains(&binding.scope));
    let misnamed = existence::without_real_accounts(snapshot, lookalikes).await;
    let mut diagnosis = Diagnosis::new(known, &grants, &snapshot.discovery, related, misnamed);
    for check in assessment.checks.iter_mut().filter(|check| is_explained(check)) {
        // With no rule in sight, "no rule is near" would be a guess.
        check.cause =
            Some(diagnosis.cause(check)).filter(|cause| policy.is_some() || cause.code != CauseCode::NoRule);
    }
}
