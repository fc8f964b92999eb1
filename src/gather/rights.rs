//! Whether a workload shows a sign of using the API server: by what it is called, or by what it is granted.

use std::collections::{HashMap, HashSet};

use futures::{StreamExt, stream};
use itertools::Itertools;

use super::gatherer::{Gatherer, Operator, Rights, WORKLOADS_AT_ONCE};
use crate::model::{PolicyRule, Scope, Subject};
use crate::probe::catalogue;
use crate::rbac::{Grant, Grants, Policy, RelatedRbac};
use crate::{authorizer, olm};

/// An account that nobody has bound, and so has just what every account is granted.
const NOBODY: &str = "rbac-probe-nobody";

impl Rights {
    fn of<'a>(rules: impl IntoIterator<Item = &'a PolicyRule>) -> Self {
        let of_rule = |rule: &PolicyRule| if rule.matches_verb("watch") { Self::Watch } else { Self::Some };
        rules.into_iter().map(of_rule).max().unwrap_or(Self::None)
    }
}

impl Gatherer<'_> {
    /// Gives each operator its `rights`. A caller who cannot read all bindings asks for the account's rules.
    pub(super) async fn look_up_rights(&self, operators: &mut [Operator]) {
        let lacking = operators.iter().filter(|operator| operator.rights.is_none());
        let subjects = lacking.map(|operator| operator.subject.clone()).unique().collect_vec();
        let lookups = stream::iter(subjects).map(async |subject| {
            let rights = self.rights_of(&subject).await;
            (subject, rights)
        });
        let rights: HashMap<Subject, Rights> = lookups.buffered(WORKLOADS_AT_ONCE).collect().await;
        for operator in operators {
            operator.rights = operator.rights.or(rights.get(&operator.subject).copied());
        }
    }

    async fn rights_of(&self, subject: &Subject) -> Rights {
        let mut rights = Rights::None;
        if let Some(policy) = self.snapshot.visible_policy() {
            rights = Rights::of(Grants::of(policy, subject).own().flat_map(|grant| grant.rules()));
        }
        if self.snapshot.policy.is_some() || rights == Rights::Watch {
            return rights;
        }
        let Some(rules) = self.reviewed_rules(subject).await else {
            // What cannot be seen may be anything, but few operators run as `default`.
            return if has_account(subject) { Rights::Watch } else { rights };
        };
        let nobody = Subject::service_account(subject.namespace().unwrap_or_default(), NOBODY);
        let of_all = match nobody {
            Ok(nobody) => self.reviewed_rules(&nobody).await.unwrap_or_default(),
            Err(_) => HashSet::new(),
        };
        rights.max(Rights::of(rules.difference(&of_all)))
    }

    async fn reviewed_rules(&self, subject: &Subject) -> Option<HashSet<PolicyRule>> {
        let mut authorizer = authorizer::open(self.snapshot, subject, false, self.asking).await.ok()?;
        let policy = authorizer.policy_from_rules(&[Scope::from_namespace(subject.namespace()?)]).await?;
        Some(policy.roles().flat_map(|role| &role.rules).cloned().collect())
    }

    /// Whether anything but its grants says that it is an operator.
    pub(super) fn presents_as_operator(&self, operator: &Operator) -> bool {
        let Some(workload) = &operator.workload else { return false };
        let mut given = self.given.probes_by_image.iter().filter(|probe| !probe.file.operator.sidecar);
        olm::owner(&workload.labels).is_some()
            || workload.presents_as_operator()
            || !catalogue::matching(&workload.pod).is_empty()
            || given.any(|probe| probe.container_by_image(&workload.pod).is_some())
    }

    pub(super) fn looks_like_operator(&self, operator: &Operator) -> bool {
        operator.rights == Some(Rights::Watch)
            || self.presents_as_operator(operator)
            || self.has_lost_rights(operator)
    }

    /// Whether it is granted nothing, and nothing says that it should be.
    pub(super) fn is_idle(&self, operator: &Operator) -> bool {
        operator.rights == Some(Rights::None) && !operator.was_judged && !self.looks_like_operator(operator)
    }

    /// Whether one of its roles has no rule left or is gone, or the binding of one is.
    fn has_lost_rights(&self, operator: &Operator) -> bool {
        let Some(policy) = self.snapshot.visible_policy() else { return false };
        let related = related(policy, operator);
        let is_lost = |grant: &Grant| match grant.role {
            Some(role) => role.rules.is_empty(),
            // A tenant sees no ClusterRole, lost or not.
            None => self.snapshot.policy.is_some() || grant.binding.role.scope != Scope::Cluster,
        };
        related.grants.own().any(is_lost) || !related.lost_roles().is_empty()
    }
}

/// The workloads of a chart share its labels, but one that needs the API server has an account.
pub fn has_account(subject: &Subject) -> bool {
    subject.name() != "default"
}

pub fn related<'a>(policy: &'a Policy, operator: &'a Operator) -> RelatedRbac<'a> {
    RelatedRbac::of(policy, &operator.subject, operator.workload.as_ref())
}
