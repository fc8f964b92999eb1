//! Answers from roles and bindings alone, as the RBAC authorizer would.

use async_trait::async_trait;

use super::interface::Authorizer;
use crate::model::{Check, Evidence};
use crate::rbac::Grants;

pub struct OfflineAuthorizer<'a> {
    pub grants: Grants<'a>,
}

#[async_trait(?Send)]
impl Authorizer for OfflineAuthorizer<'_> {
    async fn authorize(&mut self, checks: &mut [Check], _: usize) {
        for check in checks.iter_mut().filter(|check| check.verdict.is_unknown()) {
            check.verdict = self.grants.verdict(&check.access, &check.scope);
            check.evidence = Evidence::Manifests;
        }
    }
}
