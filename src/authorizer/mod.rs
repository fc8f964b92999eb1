//! Answers checks: from the live cluster, from manifests, or from manifests laid over the cluster.

mod interface;
mod live;
mod offline;
mod rules;
mod what_if;

pub use interface::Authorizer;
use interface::Caveats;
use live::LiveAuthorizer;
use offline::OfflineAuthorizer;
use what_if::{Sight, WhatIfAuthorizer};

use crate::cluster::Reviewer;
use crate::model::text::sentence;
use crate::model::{Failure, Finding, FindingCode, Method, Subject};
use crate::rbac::Grants;
use crate::snapshot::Snapshot;

const ALWAYS_ALLOW: &str = "An authorizer other than RBAC allows everything here, as AlwaysAllow does, \
    so this run proves nothing about RBAC.";

/// How a live cluster is asked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Asking {
    /// `None` takes the first that the caller is allowed.
    pub method: Option<Method>,
    /// Every check gets its own access review, however large the run.
    pub is_exact: bool,
}

impl Asking {
    /// In the order in which they are tried.
    pub fn methods(self, is_caller: bool) -> Vec<Method> {
        match self.method {
            Some(method) => vec![method],
            None if is_caller => vec![Method::Caller],
            None => vec![Method::Impersonate, Method::Sar, Method::Caller],
        }
    }
}

/// The authorizer that answers for this subject. `is_caller` says that the subject was taken from
/// the caller's own credentials.
pub async fn open<'a>(
    snapshot: &'a Snapshot<'_>,
    subject: &'a Subject,
    is_caller: bool,
    asking: Asking,
) -> Result<Box<dyn Authorizer + 'a>, Failure> {
    let grants = snapshot
        .policy_before
        .as_ref()
        .or(snapshot.policy.as_ref())
        .map(|policy| Grants::of(policy, subject));
    let Some(cluster) = snapshot.cluster else {
        return Ok(Box::new(OfflineAuthorizer { grants: grants.expect("manifests always give a policy") }));
    };
    let chosen = snapshot
        .method_for(cluster, subject, &asking.methods(is_caller), is_caller)
        .await
        .map_err(|failure| Failure::new(failure.blocker, sentence(failure.message)))?;
    let mut caveats = Caveats::default();
    if let Some(cause) = chosen.misdirected {
        caveats.notes.push(format!("Impersonation was not used, because {cause}."));
    }
    if chosen.allows_everything {
        caveats.findings.push(Finding::new(FindingCode::AlwaysAllow, ALWAYS_ALLOW));
    }
    let reviewer = Reviewer { cluster, subject, method: chosen.method };
    let live = LiveAuthorizer::new(reviewer, &snapshot.discovery, grants, asking.is_exact, caveats);
    let tenancy = snapshot.tenancy.as_ref();
    let before =
        snapshot.policy_before.as_ref().or(tenancy.and_then(|tenancy| tenancy.policy_before.as_ref()));
    let (Some(before), Some(after)) = (before, snapshot.visible_policy()) else { return Ok(Box::new(live)) };
    let sight = match tenancy {
        None => Sight::Whole,
        Some(_) => Sight::OneNamespace { is_upgrade: !snapshot.upgraded.is_empty() },
    };
    Ok(Box::new(WhatIfAuthorizer {
        live,
        before: Grants::of(before, subject),
        after: Grants::of(after, subject),
        sight,
    }))
}
