//! `--dry-run-roles`: the API server's own word on the RBAC that an operator writes.

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::cluster::{DryRun, Reviewer, WriteVerb};
use crate::gather::SubjectNeeds;
use crate::manifests::Kind;
use crate::model::{
    Blocker, Evidence, Failure, Finding, FindingCode, Level, RBAC_GROUP, Requirement, RoleKind, Severity,
};
use crate::plan::{Plan, Write, Written};

/// Each one calls the cluster's admission webhooks.
const MOST_DRY_RUNS: usize = 200;
const NAME: &str = "rbac-probe-dry-run";

pub async fn confirm(reviewer: Reviewer<'_>, plan: &mut Plan) {
    let writes = std::mem::take(&mut plan.writes);
    if !reviewer.acts_as_subject() && !writes.is_empty() {
        let message = "--dry-run-roles must impersonate the account, and the method sar does not.";
        plan.failure = Some(Failure::new(Blocker::NotPermitted, message));
        return;
    }
    if writes.len() > MOST_DRY_RUNS {
        plan.notes.push(format!("Only the first {MOST_DRY_RUNS} of {} writes got a dry run.", writes.len()));
    }
    let runs = stream::iter(writes.iter().take(MOST_DRY_RUNS)).map(|write| async move {
        let (kind, verb, object) = manifest(write);
        // A Role for every namespace is tried in one where the operator has no rights of its own.
        (
            write,
            kind,
            reviewer.dry_run(verb, kind, write.scope.namespace().unwrap_or("default"), &object).await,
        )
    });
    let results: Vec<_> = runs.buffered(reviewer.cluster.concurrency()).collect().await;
    for (write, kind, result) in results {
        judge(plan, write, kind, result);
    }
}

fn judge(plan: &mut Plan, write: &Write, kind: Kind, result: DryRun) {
    let all_allowed = |checks: &[usize]| checks.iter().all(|at| plan.checks[*at].verdict.is_allowed());
    let is_predicted = all_allowed(&write.held) || all_allowed(&write.bypass);
    let is_escalation =
        |message: &str| message.contains("not currently held") || message.contains("aggregationRule");
    let agrees = match &result {
        DryRun::Passes => is_predicted,
        DryRun::Refused(message) if is_escalation(message) => !is_predicted,
        // These are a gap or a finding already.
        DryRun::Refused(message) if message.contains("\" cannot ") => return,
        DryRun::Refused(message)
            if message.contains("nonResourceURLs")
                && plan.findings.iter().any(|f| f.code == FindingCode::InvalidRoleCopy) =>
        {
            return;
        }
        DryRun::Refused(_) => false,
        DryRun::Unknown(cause) => {
            plan.failure =
                Some(Failure::new(Blocker::Unanswered, format!("the dry run of a {kind} failed: {cause}.")));
            return;
        }
    };
    if agrees {
        for at in write.held.iter().chain(&write.bypass) {
            let check = &mut plan.checks[*at];
            if check.level != Level::Context && !check.verdict.is_unknown() {
                check.evidence = Evidence::DryRun;
            }
        }
        return;
    }
    match result {
        DryRun::Refused(message) => {
            let mut finding = Finding::new(
                FindingCode::RoleRefused,
                format!(
                    "A dry run of the {kind} that the operator writes {} was refused: {message}",
                    write.scope
                ),
            );
            if write.level != Level::Required {
                finding.severity = Severity::Warning;
            }
            plan.findings.push(finding);
        }
        _ => plan.notes.push(format!(
            "A dry run of the {kind} passed in one namespace, though the reviews {} say that it would not.",
            write.scope
        )),
    }
}

fn manifest(write: &Write) -> (Kind, WriteVerb, Value) {
    let (kind, name, verbs, mut object) = match &write.object {
        Written::Role(role) => {
            let kind = if role.kind == RoleKind::Role { Kind::Role } else { Kind::ClusterRole };
            let mut object = json!({"rules": role.rules});
            if role.aggregation_rule {
                object =
                    json!({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {NAME: "true"}}]}});
            }
            (kind, role.name.as_str(), &role.verbs, object)
        }
        Written::Binding(binding) => {
            let kind = if binding.cluster_wide { Kind::ClusterRoleBinding } else { Kind::RoleBinding };
            let role =
                json!({"apiGroup": RBAC_GROUP, "kind": binding.role_kind.to_string(), "name": binding.role});
            (kind, "", &binding.verbs, json!({"roleRef": role}))
        }
    };
    object["apiVersion"] = format!("{RBAC_GROUP}/v1").into();
    object["kind"] = kind.to_string().into();
    object["metadata"] = json!({"name": if name.is_empty() { NAME } else { name }});
    let has = |wanted: &[&str]| verbs.iter().any(|verb| wanted.contains(&verb.as_str()));
    let verb = if has(&["create"]) {
        WriteVerb::Create
    } else if has(&["apply", "patch"]) {
        WriteVerb::Apply
    } else {
        WriteVerb::Update
    };
    (kind, verb, object)
}

/// Whether the OwnerReferencesPermissionEnforcement admission plugin refuses the subject an owner.
pub async fn finds_owners_enforced(reviewer: Reviewer<'_>, subject: &SubjectNeeds) -> bool {
    let sets_owners = subject.needs.iter().any(|need| matches!(need.requirement, Requirement::Owner { .. }));
    if !sets_owners || !reviewer.acts_as_subject() {
        return false;
    }
    let owner =
        json!({"apiVersion": "v1", "kind": "Node", "name": NAME, "uid": NAME, "blockOwnerDeletion": true});
    // Any kind that it may create will do, and these are valid when empty.
    for kind in [Kind::ConfigMap, Kind::ServiceAccount, Kind::Role] {
        let object = json!({"metadata": {"name": NAME, "ownerReferences": [owner]}});
        match reviewer.dry_run(WriteVerb::Create, kind, &subject.profile.own, &object).await {
            DryRun::Refused(message) if message.contains("blockOwnerDeletion") => return true,
            DryRun::Passes => return false,
            _ => {}
        }
    }
    false
}
