//! Settles which namespaces an operator watches, from the flags and from what its sources say.

use itertools::Itertools;

use super::gatherer::Gatherer;
use crate::model::{Finding, FindingCode, WatchScope, Watching};
use crate::probe::{WatchRequest, Watched};
use crate::sources::{Installation, Source};

impl Gatherer<'_> {
    /// The flags outrank a source that says where to look, which outranks a convention.
    pub(super) fn watch_scope(
        &self,
        installation: &Installation,
        sources: &[&dyn Source],
    ) -> (WatchScope, Vec<Finding>) {
        let opinions = sources.iter().filter_map(|source| source.watched(installation)).collect_vec();
        let surest =
            self.overrides.watch.iter().chain(&opinions).min_by_key(|it| std::cmp::Reverse(it.basis));
        let mut watched = surest.cloned().unwrap_or_else(Watched::assumed);
        watched.adds_own = opinions.iter().any(|opinion| opinion.adds_own);
        self.resolve(watched, installation.own)
    }

    fn resolve(&self, watched: Watched, own: &str) -> (WatchScope, Vec<Finding>) {
        let Watched { request, source, basis, exits, adds_own } = watched;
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
                let watching = self.snapshot.selected(&selector);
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
