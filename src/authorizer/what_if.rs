//! `--with`: the live answers, changed where the manifests change what RBAC says.

use async_trait::async_trait;

use super::interface::{Authorizer, Caveats};
use crate::cluster::Reviewer;
use crate::model::{AllowedBy, Check, Evidence, Verdict};
use crate::rbac::Grants;

pub struct WhatIfAuthorizer<'a, Live> {
    pub live: Live,
    pub before: Grants<'a>,
    pub after: Grants<'a>,
}

#[async_trait(?Send)]
impl<Live: Authorizer> Authorizer for WhatIfAuthorizer<'_, Live> {
    async fn authorize(&mut self, checks: &mut [Check]) {
        self.live.authorize(checks).await;
        for check in checks {
            // No change of roles affects what another authorizer has decided.
            if !matches!(check.verdict, Verdict::Allowed(AllowedBy::Rbac, _) | Verdict::Forbidden(_)) {
                continue;
            }
            let was_granted = self.before.allowing(&check.access, &check.scope).is_some();
            let verdict = self.after.verdict(&check.access, &check.scope);
            if verdict.is_allowed() != was_granted {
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
