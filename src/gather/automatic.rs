//! The list of sources that are read unasked.
//!
//! Logs and events always add to what else is known. Inference is the last resort, where nothing is.

use itertools::Itertools;

use super::gatherer::{Gatherer, Operator};
use crate::authorizer;
use crate::model::{Scope, WatchBasis, Watching};
use crate::rbac::Policy;
use crate::sources::{Conventions, Inference, Installation, NamedBy, Release, Source, logs_and_events};

impl Gatherer<'_> {
    /// `has_probe` is for a probe of the operator itself, and not of a sidecar.
    pub(super) async fn automatic_sources(
        &self,
        operator: &Operator,
        installation: &Installation<'_>,
        stated: &[&dyn Source],
        has_probe: bool,
    ) -> Vec<Box<dyn Source>> {
        let mut sources: Vec<Box<dyn Source>> = Vec::new();
        let is_stated = self.given.states_needs() && !self.given.is_empty() && !operator.came_along;
        let is_known = operator.images.show_operator()
            || self
                .main_container(operator)
                .and_then(|main| operator.images.of(main))
                .is_some_and(|image| image.is_read() && operator.images.are_all_sidecars);
        if self.automatic.logs
            && let (Some(cluster), Some(workload)) = (self.snapshot.cluster, installation.workload)
        {
            let container = self.main_container(operator).map_or("", |container| &container.name);
            sources.push(Box::new(logs_and_events::of(self.snapshot, cluster, workload, container).await));
        }
        if self.automatic.inference && !is_stated && !has_probe && !is_known {
            sources.push(Box::new(Inference { reviewed: self.policy_from_rules(installation).await }));
        }
        if !has_probe {
            let mut opinions = stated.iter().filter_map(|source| source.watched(installation));
            let is_outranked = opinions.any(|it| it.basis > WatchBasis::Convention && it.setting.is_some());
            sources.push(if is_outranked { Box::new(Release) } else { Box::new(Conventions) });
        }
        sources
    }

    /// For a caller who cannot read RBAC: the subject's rules wherever the operator works.
    async fn policy_from_rules(&self, installation: &Installation<'_>) -> Option<Policy> {
        if self.snapshot.policy.is_some() {
            return None;
        }
        let mut namespaces = vec![installation.own.to_owned()];
        if let Watching::Listed(watched) = self.watch_scope(installation, &[&Conventions]).await.0.watching {
            namespaces.extend(watched);
        }
        let scopes = namespaces.iter().map(|name| Scope::from_namespace(name)).collect_vec();
        let is_caller = installation.named_by == NamedBy::Nothing;
        let mut authorizer =
            authorizer::open(self.snapshot, installation.subject, is_caller, self.asking).await.ok()?;
        authorizer.policy_from_rules(&scopes).await
    }
}
