//! The list of sources that are read unasked.
//!
//! What the user gives and what logs show always add up. The rest rank: a complete probe that
//! covers the release, then the image, then inference. A lower rank is read only where the higher ones fall short.

use itertools::Itertools;

use super::gatherer::{Gatherer, Operator};
use crate::authorizer;
use crate::model::{Coverage, Scope, Watching};
use crate::probe::{Probe, catalogue};
use crate::rbac::Policy;
use crate::sources::image::Images;
use crate::sources::{Conventions, Inference, Installation, NamedBy, Source, logs_and_events};
use crate::workload::{ConfigMaps, Workload};

impl Gatherer<'_> {
    /// Those that are given, and the built-in ones for the workload's images.
    pub(super) fn probes_for(&self, workload: Option<&Workload>) -> Vec<Probe> {
        let mut probes = self.given.probes.clone();
        let is_run = |probe: &&Probe| {
            workload.is_some_and(|workload| probe.container_by_image(&workload.pod).is_some())
        };
        probes.extend(self.given.probes_by_image.iter().filter(is_run).cloned());
        for built_in in workload.iter().flat_map(|workload| catalogue::matching(&workload.pod)) {
            // A probe that is given takes the place of the built-in one of its name.
            if probes.iter().all(|given| given.name() != built_in.name()) {
                probes.push(built_in);
            }
        }
        probes
    }

    /// It depends on the release alone, so no ConfigMap is read for it.
    pub(super) fn coverage_by_probes(&self, operator: &Operator) -> Coverage {
        let config_maps = ConfigMaps::new();
        let installation = self.installation(operator, &config_maps);
        let probes = self.probes_for(operator.workload.as_ref());
        probes.iter().map(|probe| probe.coverage(&installation)).min().unwrap_or_default()
    }

    pub(super) async fn automatic_sources(
        &self,
        installation: &Installation<'_>,
        probes: &[Probe],
        images: &Images,
    ) -> Vec<Box<dyn Source>> {
        let mut sources: Vec<Box<dyn Source>> = Vec::new();
        let has_needs = self.given.states_needs() || !probes.is_empty() || images.show_operator();
        if self.automatic.logs
            && let (Some(cluster), Some(workload)) = (self.snapshot.cluster, installation.workload)
        {
            let container = match probes.first() {
                Some(probe) => probe.container(&workload.pod),
                None => workload.pod.default_container(),
            };
            let container = container.map_or("", |container| &container.name);
            sources.push(Box::new(logs_and_events::of(self.snapshot, cluster, workload, container).await));
        }
        if self.automatic.inference && !has_needs {
            sources.push(Box::new(Inference { reviewed: self.policy_from_rules(installation).await }));
        }
        if probes.is_empty() {
            sources.push(Box::new(Conventions));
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
