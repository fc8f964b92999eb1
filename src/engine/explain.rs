//! Gives each refused check its cause, and finds the grants that do nothing.

use std::collections::HashSet;

use futures::future::join_all;

use super::how::Batch;
use crate::model::{Assessment, CauseCode, Check, Labels, Level, Scope};
use crate::rbac::{self, Diagnosis, Grants, Likeness, Lookalike, Policy, RelatedRbac};
use crate::snapshot::Snapshot;

/// `labels` are those of the subject's account and workload. `policy` is `None` if no rule is known.
pub async fn explain(
    snapshot: &Snapshot<'_>,
    assessment: &mut Assessment,
    policy: Option<&Policy>,
    labels: &[Labels],
    batch: &Batch,
) {
    let empty = Policy::default();
    let known = policy.unwrap_or(&empty);
    let subject = &assessment.profile.subject;
    assessment.findings.extend(rbac::lint(
        &Grants::of(known, subject),
        &snapshot.discovery,
        &assessment.checks,
    ));

    let needs_cause = |check: &Check| check.level != Level::Context && check.verdict.is_forbidden();
    let refused_in: HashSet<&Scope> =
        assessment.checks.iter().filter(|check| needs_cause(check)).map(|check| &check.scope).collect();
    if refused_in.is_empty() {
        return;
    }
    let workload = assessment.profile.workload.as_ref().map(|id| id.name.as_str());

    // A rules review does not say which role a rule is from, nor which are unbound. A tenant's own namespace does.
    let with_tenancy = snapshot.tenancy.as_ref().map(|tenancy| {
        let mut both = known.clone();
        both.extend(&tenancy.policy);
        both
    });
    let known = with_tenancy.as_ref().unwrap_or(known);
    let related = RelatedRbac::new(known, subject, workload, labels.iter().collect());
    let namespaces: Vec<&str> = refused_in.iter().filter_map(|scope| scope.namespace()).collect();
    let mut lookalikes = related.lookalikes(&namespaces, batch.subjects);
    lookalikes.retain(|it| it.binding.scope == Scope::Cluster || refused_in.contains(&it.binding.scope));
    let judged = lookalikes.into_iter().map(|it| if_misnamed(snapshot, it, related.may_be_ours(&it)));
    let misnamed = join_all(judged).await.into_iter().flatten().collect();
    let mut diagnosis = Diagnosis::new(&related, &snapshot.discovery, misnamed);
    for check in assessment.checks.iter_mut().filter(|check| needs_cause(check)) {
        let cause = diagnosis.cause(check);
        // Without any rule in sight, "no rule is near" would be a guess.
        if policy.is_some() || cause.code != CauseCode::NoRule {
            check.cause = Some(cause);
        }
    }
}

/// Nobody is served by a binding to an account that does not exist. One that exists is somebody else,
/// unless there is a sign that the binding is ours and no neighbour runs as it.
async fn if_misnamed<'p>(
    snapshot: &Snapshot<'_>,
    lookalike: Lookalike<'p>,
    may_be_ours: bool,
) -> Option<Lookalike<'p>> {
    let (namespace, name) = (&lookalike.named.namespace, &lookalike.named.name);
    let exists = match lookalike.likeness {
        Likeness::Misspelling => false,
        Likeness::Default => true,
        _ => !snapshot.lacks_account(namespace, name).await,
    };
    let is_neighbour = matches!(lookalike.likeness, Likeness::NearName | Likeness::OwnAccount);
    if exists && (!may_be_ours || is_neighbour && snapshot.may_be_in_use(namespace, name).await) {
        return None;
    }
    Some(Lookalike { exists, ..lookalike })
}
