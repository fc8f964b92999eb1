//! What the engine asks of whoever answers its checks.

use async_trait::async_trait;

use crate::cluster::Reviewer;
use crate::model::{Check, Finding, Scope};
use crate::rbac::Policy;

/// Answers for one subject.
#[async_trait(?Send)]
pub trait Authorizer {
    /// Gives a verdict to each check that is still unknown. One that gets no answer stays unknown.
    /// Those from the position `first_context` decide nothing, so they may rest on less.
    async fn authorize(&mut self, checks: &mut [Check], first_context: usize);

    /// What the subject's own rules reviews show of its RBAC, for a caller who cannot read it.
    async fn policy_from_rules(&mut self, _scopes: &[Scope]) -> Option<Policy> {
        None
    }

    /// The way to the API server, if one is asked.
    fn reviewer(&self) -> Option<Reviewer<'_>> {
        None
    }

    fn caveats(&self) -> Caveats {
        Caveats::default()
    }
}

/// What a reader must know about how the answers were got.
#[derive(Clone, Default)]
pub struct Caveats {
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}
