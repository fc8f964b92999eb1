//! Objects as they would be with the manifests applied.

use std::collections::BTreeMap;
use std::rc::Rc;

use futures::future::try_join_all;

use super::state::Snapshot;
use crate::cluster::{ApiError, Filter};
use crate::manifests::{Kind, Object, Specs};
use crate::model::{Resolved, ResourceName, Watching};

impl Snapshot<'_> {
    /// The manifests' object, or else the cluster's.
    pub async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Object>, ApiError> {
        let given = self.manifests.get(kind, namespace, name).filter(|object| self.stores(object));
        if let Some(object) = given.or_else(|| self.implied.get(kind, namespace, name)) {
            return Ok(Some(object));
        }
        let Some(cluster) = self.cluster else { return Ok(None) };
        Ok(cluster.get(kind, namespace, name).await?.filter(|live| !self.is_deleted(live)))
    }

    /// The objects of one namespace, or of all if it is empty.
    pub async fn list(&self, kind: Kind, namespace: &str) -> Result<Vec<Object>, ApiError> {
        self.list_as(kind, namespace, |object| object).await
    }

    /// The same, with only what `keep` makes of each in memory.
    pub async fn list_as<T>(
        &self,
        kind: Kind,
        namespace: &str,
        keep: impl Fn(Object) -> T,
    ) -> Result<Vec<T>, ApiError> {
        let mut objects = BTreeMap::new();
        let mut add = |object: Object| {
            _ = objects.insert((object.namespace.clone(), object.name.clone()), keep(object))
        };
        if let Some(cluster) = self.cluster {
            let add_live = |live: Object| {
                if !self.is_deleted(&live) {
                    add(live)
                }
            };
            cluster.list(kind, Filter { namespace, ..Filter::default() }, add_live).await?;
        }
        for object in self.manifests.in_namespace(kind, namespace) {
            if self.stores(&object) {
                add(object);
            }
        }
        Ok(objects.into_values().collect())
    }

    /// The `spec` of the objects of these groups and kinds, where an operator watches.
    pub async fn specs(&self, kinds: &[(&str, &str)], watching: &Watching) -> Specs {
        let mut specs = if kinds.is_empty() { Specs::default() } else { self.manifests.specs.clone() };
        let Some(cluster) = self.cluster else { return specs };
        let namespaces = if let Watching::Listed(names) = watching { &names[..] } else { &[String::new()] };
        for (&(group, kind), namespace) in itertools::iproduct!(kinds, namespaces) {
            let Resolved::Served(served) = self.discovery.resolve(&ResourceName::exact(group, kind)) else {
                continue;
            };
            match cluster
                .list_served(served, namespace, |object| specs.add(group, kind, &object["spec"]))
                .await
            {
                Ok(()) => {}
                // Its CRD is among the manifests, and not installed yet.
                Err(error) if error.is(http::StatusCode::NOT_FOUND) => {}
                Err(error) if error.is_forbidden() => {
                    specs.set_unknown(group, kind, "the caller may not list them".into())
                }
                Err(error) => specs.set_unknown(group, kind, error.to_string()),
            }
        }
        specs
    }

    /// Whether a workload runs as this ServiceAccount, or that cannot be told.
    pub async fn may_be_in_use(&self, namespace: &str, name: &str) -> bool {
        let read = async {
            let lists = Kind::CONTROLLERS.map(|kind| self.list_as(kind, namespace, |it| it.account()));
            Some(Rc::new(try_join_all(lists).await.ok()?.into_iter().flatten().collect()))
        };
        self.manifests.dropped_accounts.contains(&(namespace.into(), name.into()))
            || self.used_accounts.get(namespace.into(), read).await.is_none_or(|used| used.contains(name))
    }

    /// Whether a ServiceAccount is known not to exist.
    pub async fn lacks_account(&self, namespace: &str, name: &str) -> bool {
        let read = async { matches!(self.get(Kind::ServiceAccount, namespace, name).await, Ok(None)) };
        self.absent_accounts.get((namespace.into(), name.into()), read).await
    }
}
