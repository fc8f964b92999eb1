//! `--with`: the live answers, changed where the manifests change what RBAC says.

use async_trait::async_trait;

use super::interface::{Authorizer, Caveats};
use crate::cluster::Reviewer;
use crate::model::{AllowedBy, Check, Evidence, RoleKind, Verdict};
use crate::rbac::{Grants, RoleId};

pub struct WhatIfAuthorizer<'a, Live> {
    pub live: Live,
    pub before: Grants<'a>,
    pub after: Grants<'a>,
    pub sight: Sight,
}

/// How much of the RBAC `before` and `after` hold.
#[derive(Clone, Copy)]
pub enum Sight {
    Whole,
    /// An upgrade may also delete ClusterRoles and their bindings, unseen.
    OneNamespace {
        is_upgrade: bool,
    },
}

const UNSEEN: &str = "it depends on a ClusterRole, which the caller may not read";

impl<Live> WhatIfAuthorizer<'_, Live> {
    /// `None` if the live answer stands.
    fn changed(&self, check: &Check) -> Option<Verdict> {
        let verdict = self.after.verdict(&check.access, &check.scope);
        let was_granted = self.before.allowing(&check.access, &check.scope).is_some();
        if let Sight::OneNamespace { is_upgrade } = self.sight
            && !verdict.is_allowed()
        {
            let unseen = |grants: &Grants| -> Vec<RoleId> {
                let roles = grants.in_scope(&check.scope).map(|grant| &grant.binding.role);
                roles.filter(|role| role.kind() == RoleKind::ClusterRole).cloned().collect()
            };
            let (before, after) = (unseen(&self.before), unseen(&self.after));
            let reason = check.verdict.reason();
            let is_open = if !check.verdict.is_allowed() {
                before != after
            } else if was_granted {
                !after.is_empty() || reason.contains("ClusterRole")
            } else {
                before != after || is_upgrade && !reason.contains("ClusterRoleBinding \"system:")
            };
            if is_open {
                return Some(Verdict::Unknown(UNSEEN.into()));
            }
        }
        (verdict.is_allowed() != was_granted).then_some(verdict)
    }
}

#[async_trait(?Send)]
impl<Live: Authorizer> Authorizer for WhatIfAuthorizer<'_, Live> {
    async fn authorize(&mut self, checks: &mut [Check], _: usize) {
        // What changes is told from each review's reason.
        self.live.authorize(checks, checks.len()).await;
        for check in checks {
            // No change of roles affects what another authorizer has decided.
            if !matches!(check.verdict, Verdict::Allowed(AllowedBy::Rbac, _) | Verdict::Forbidden(_)) {
                continue;
            }
            if let Some(verdict) = self.changed(check) {
                check.verdict = verdict;
                check.evidence = Evidence::Manifests;
            }
        }
    }

    fn reviewer(&self) -> Option<Reviewer<'_>> {
        self.live.reviewer()
    }

    fn caveats(&self) -> Caveats {
        self.live.caveats()
    }
}
