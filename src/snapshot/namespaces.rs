//! The namespaces, read only as far as a run asks: to list thousands takes longer than a small run's reviews.

use std::collections::BTreeMap;

use futures::future::join_all;

use super::state::Snapshot;
use crate::manifests::{Kind, Object};
use crate::model::{Labels, Namespaces, Selector, Watching};
use crate::probe::WatchRequest;

/// The API server gives every Namespace this label, and selectors rely on it.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// So many get a request of their own. For more, all are listed.
const MOST_READS: usize = 20;

/// Why nothing can be created in a namespace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Closed {
    Absent,
    Terminating,
}

impl Snapshot<'_> {
    /// Each namespace with its labels. `None` when the caller may not list them.
    pub async fn namespaces(&self) -> Option<&BTreeMap<String, Labels>> {
        let labelled = |Object { name, mut labels, .. }| {
            labels.insert(NAME_LABEL.into(), name.clone());
            (name, labels)
        };
        let list = async || {
            let listed = self.list_as(Kind::Namespace, "", labelled).await.ok()?;
            Some(self.implied.all(Kind::Namespace).map(labelled).chain(listed).collect())
        };
        self.listed_namespaces.get_or_init(list).await.as_ref()
    }

    pub async fn known_namespaces(&self) -> Namespaces<'_> {
        match self.namespaces().await {
            None => Namespaces::Hidden,
            Some(all) if self.cluster.is_some() => Namespaces::All(all),
            Some(some) => Namespaces::InManifests(some),
        }
    }

    pub async fn watching(&self, request: &WatchRequest) -> Watching {
        match request {
            WatchRequest::Known(watching) => watching.clone(),
            WatchRequest::Selected(selector) => self.selected(selector).await,
        }
    }

    pub async fn selected(&self, selector: &Selector) -> Watching {
        match self.known_namespaces().await.select(selector) {
            Ok(names) => Watching::Listed(names),
            Err(why_unknown) => {
                Watching::Unknown(format!("{why_unknown}, or name them with --watch-namespaces"))
            }
        }
    }

    /// Those of these namespaces that are known not to exist.
    pub async fn absent_namespaces(&self, names: &[&str]) -> Vec<String> {
        let are_few = self.namespace_exists.len() + names.len() <= MOST_READS;
        let mut exist = Vec::new();
        if are_few && !self.listed_namespaces.initialized() {
            exist = self.read_each(names).await;
        }
        // A caller may be allowed to list them but not to get one, or the other way round.
        if exist.iter().flatten().count() < names.len() {
            exist = match self.namespaces().await {
                Some(all) => names.iter().map(|name| Some(all.contains_key(*name))).collect(),
                None => self.read_each(names).await,
            };
        }
        let absent = names.iter().zip(exist).filter(|(_, exists)| *exists == Some(false));
        absent.map(|(name, _)| name.to_string()).collect()
    }

    /// Those of these namespaces that are known to take no new object. Manifests need not hold the
    /// Namespaces that they are installed into, so without a cluster there are none.
    pub async fn closed_namespaces(&self, names: &[&str]) -> BTreeMap<String, Closed> {
        if self.cluster.is_none() || names.is_empty() {
            return BTreeMap::new();
        }
        let if_terminating = |namespace: Object| {
            (!namespace.text("/metadata/deletionTimestamp").is_empty()).then_some(namespace.name)
        };
        let terminating = match self.list_as(Kind::Namespace, "", if_terminating).await {
            Ok(all) => all,
            Err(_) => {
                let reads = names.iter().take(MOST_READS).map(|name| self.get(Kind::Namespace, "", name));
                join_all(reads).await.into_iter().flatten().flatten().map(if_terminating).collect()
            }
        };
        let absent = self.absent_namespaces(names).await.into_iter().map(|name| (name, Closed::Absent));
        terminating.into_iter().flatten().map(|name| (name, Closed::Terminating)).chain(absent).collect()
    }

    /// Whether each of the first few exists, if that can be told.
    async fn read_each(&self, names: &[&str]) -> Vec<Option<bool>> {
        let reads = names.iter().take(MOST_READS).map(|name| {
            let read = async { Some(self.get(Kind::Namespace, "", name).await.ok()?.is_some()) };
            self.namespace_exists.get(name.to_string(), read)
        });
        join_all(reads).await
    }
}
