//! Gives each refused check its cause, and finds the grants that do nothing.

use std::collections::HashSet;

use super::existence;
use crate::model::{Assessment, CauseCode, Check, Labels, Level, Scope};
use crate::rbac::{self, Diagnosis, Grants, Policy, RelatedRbac};
use crate::snapshot::Snapshot;

/// `labels` are those of the subject's account and workload. `policy` is `None` if no rule is known.
pub async fn explain(
    snapshot: &Snapshot<'_>,
    assessment: &mut Assessment,
    policy: Option<&Policy>,
    labels: &[Labels],
) {
    let empty = Policy::default();
    let known = policy.unwrap_or(&empty);
    let subject = &assessment.profile.subject;
    let grants = Grants::of(known, subject);
    assessment.findings.extend(rbac::lint(&grants, &snapshot.discovery, &assessment.checks));

    let needs_cause = |check: &Check| check.level != Level::Context && check.verdict.is_forbidden();
    let refused_in: HashSet<&Scope> =
        assessment.checks.iter().filter(|check| needs_cause(check)).map(|check| &check.scope).collect();
    if refused_in.is_empty() {
        return;
    }
    let related = RelatedRbac { subject, labels: labels.iter().collect() };
    let mut lookalikes = related.lookalikes(known);
    lookalikes.retain(|(binding, _)| binding.scope == Scope::Cluster || refused_in.contains(&binding.scope));
    let misnamed = existence::without_real_accounts(snapshot, lookalikes).await;
    let mut diagnosis = Diagnosis::new(known, &grants, &snapshot.discovery, &related, misnamed);
    for check in assessment.checks.iter_mut().filter(|check| needs_cause(check)) {
        let cause = diagnosis.cause(check);
        // Without any rule in sight, "no rule is near" would be a guess.
        if policy.is_some() || cause.code != CauseCode::NoRule {
            check.cause = Some(cause);
        }
    }
}
