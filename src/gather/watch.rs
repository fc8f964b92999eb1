//! Settles which namespaces an operator watches, from the flags and from what its sources say.

use itertools::Itertools;

use super::gatherer::Gatherer;
use crate::model::{Finding, FindingCode, WatchScope, Watching};
use crate::probe::{WatchRequest, Watched};
use crate::sources::{Collected, Installation, Source};

impl Gatherer<'_> {
    /// The flags outrank a source that says where to look, which outranks a convention. Where the
    /// surest sources differ, as those of two containers may, the operator watches what any of them says.
    pub(super) async fn watch_scope(
        &self,
        installation: &Installation<'_>,
        sources: &[&dyn Source],
    ) -> (WatchScope, Vec<Finding>) {
        let mut opinions = sources.iter().filter_map(|source| source.watched(installation)).collect_vec();
        let adds_own = opinions.iter().any(|opinion| opinion.adds_own);
        opinions.extend(installation.overrides.watch.clone());
        let mut surest = opinions.into_iter().max_set_by_key(|opinion| opinion.basis).into_iter();
        let first = surest.next().unwrap_or_else(Watched::assumed);
        let (mut scope, mut findings) = self.resolve(Watched { adds_own, ..first }, installation.own).await;
        for other in surest {
            let (other, more) = self.resolve(other, installation.own).await;
            scope = scope.union(other);
            findings.extend(more);
        }
        (scope, findings)
    }

    /// What the workload must be told, if the flags list other namespaces than it watches today.
    pub(super) fn confining_setting(
        &self,
        installation: &Installation,
        sources: &[&dyn Source],
    ) -> Option<String> {
        let given = &installation.overrides.watch.as_ref()?.request;
        let WatchRequest::Known(Watching::Listed(names)) = given else { return None };
        let today = sources
            .iter()
            .filter_map(|source| source.watched(installation))
            .find(|it| it.setting.is_some())?;
        let is_known_to_differ = match &today.request {
            WatchRequest::Known(Watching::Listed(these)) => !these.iter().all(|name| names.contains(name)),
            WatchRequest::Known(Watching::All) => true,
            _ => false,
        };
        is_known_to_differ.then_some(format!("{}={}", today.setting?, names.join(",")))
    }

    /// A source that says where its own program watches is held to that, whatever the others say.
    pub(super) async fn collect_from(
        &self,
        sources: &[&dyn Source],
        installation: &Installation<'_>,
        overall: &Watching,
    ) -> Vec<Collected> {
        let mut all = Vec::new();
        for source in sources {
            let own = match source.watched(installation) {
                Some(own) if installation.overrides.watch.is_none() && own.is_of_one_program => {
                    self.resolve(own, installation.own).await.0.watching
                }
                _ => overall.clone(),
            };
            let mut collected = source.collect(installation, &own);
            if own != *overall {
                collected.needs = collected.needs.into_iter().map(|need| need.pinned(&own)).collect();
            }
            all.push(collected);
        }
        all
    }

    async fn resolve(&self, watched: Watched, own: &str) -> (WatchScope, Vec<Finding>) {
        let Watched { request, source, basis, exits, adds_own, .. } = watched;
        let mut findings = Vec::new();
        if exits {
            let message = format!("The operator refuses to start, because {source}.");
            findings.push(Finding::new(FindingCode::InvalidSetting, message));
        }
        let watching = match request {
            WatchRequest::Known(Watching::Listed(names)) if adds_own => {
                Watching::Listed(names.into_iter().chain([own.to_owned()]).unique().collect())
            }
            WatchRequest::Known(watching) => watching,
            WatchRequest::Selected(selector) => {
                let watching = self.snapshot.selected(&selector).await;
                if watching == Watching::Listed(Vec::new()) {
                    let message = format!("No namespace has the labels {selector}.");
                    findings.push(Finding::new(FindingCode::MissingNamespace, message));
                }
                watching
            }
        };
        (WatchScope { watching, basis, source }, findings)
    }
}
