//! What a run knows of a cluster: a snapshot of a live one, manifests, or manifests laid over one.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use tokio::sync::OnceCell;

use crate::cluster::{ApiError, Cluster, Filter};
use crate::manifests::{Kind, Manifests, Object};
use crate::model::{Discovery, Finding, Labels, Selector, Watching};
use crate::probe::WatchRequest;
use crate::rbac::Policy;

type Listing = Result<Rc<[Object]>, ApiError>;
/// For what a scan asks once per workload.
type Memo<K, V> = RefCell<HashMap<K, Rc<OnceCell<V>>>>;

pub struct Snapshot<'a> {
    /// `None` under `--manifests`.
    pub cluster: Option<&'a Cluster>,
    pub manifests: &'a Manifests,
    /// What comes with the manifests: a new cluster's objects, and what OLM makes of a CSV.
    pub(super) implied: Manifests,
    pub discovery: Discovery,
    /// `None` when the caller may not read it all.
    pub policy: Option<Policy>,
    /// The live RBAC alone, when manifests are laid over it.
    pub policy_before: Option<Policy>,
    /// `None` when the caller may not list them.
    pub namespaces: Option<BTreeMap<String, Labels>>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    warnings: Memo<String, Listing>,
    absent_accounts: Memo<(String, String), bool>,
}

impl<'a> Snapshot<'a> {
    pub(super) fn empty(cluster: Option<&'a Cluster>, manifests: &'a Manifests) -> Self {
        Self {
            cluster,
            manifests,
            implied: Manifests::default(),
            discovery: Discovery::default(),
            policy: None,
            policy_before: None,
            namespaces: None,
            findings: Vec::new(),
            notes: Vec::new(),
            warnings: Memo::default(),
            absent_accounts: Memo::default(),
        }
    }

    /// The manifests' object, or else the cluster's.
    pub async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Object>, ApiError> {
        for source in [self.manifests, &self.implied] {
            if let Some(object) = source.get(kind, namespace, name) {
                return Ok(Some(object.clone()));
            }
        }
        match self.cluster {
            Some(cluster) => cluster.get(kind, namespace, name).await,
            None => Ok(None),
        }
    }

    /// The objects of one namespace, or of all if it is empty.
    pub async fn list(&self, kind: Kind, namespace: &str) -> Result<Vec<Object>, ApiError> {
        let mut objects = BTreeMap::new();
        let mut add =
            |object: Object| _ = objects.insert((object.namespace.clone(), object.name.clone()), object);
        if let Some(cluster) = self.cluster {
            cluster.list(kind, Filter { namespace, ..Filter::default() }, &mut add).await?;
        }
        self.manifests
            .all(kind)
            .filter(|object| namespace.is_empty() || object.namespace == namespace)
            .cloned()
            .for_each(add);
        Ok(objects.into_values().collect())
    }

    pub fn watching(&self, request: &WatchRequest) -> Watching {
        match request {
            WatchRequest::Known(watching) => watching.clone(),
            WatchRequest::Selected(selector) => self.selected(selector),
        }
    }

    /// The namespaces with these labels.
    pub fn selected(&self, selector: &Selector) -> Watching {
        match &self.namespaces {
            Some(all) => Watching::Listed(
                all.iter()
                    .filter(|(_, labels)| selector.matches(labels))
                    .map(|(name, _)| name.clone())
                    .collect(),
            ),
            None => Watching::Unknown(format!(
                "the namespaces labelled {selector} could not be listed. Name them with --watch-namespaces"
            )),
        }
    }

    /// Whether a ServiceAccount is known not to exist.
    pub async fn lacks_account(&self, namespace: &str, name: &str) -> bool {
        let cell =
            self.absent_accounts.borrow_mut().entry((namespace.into(), name.into())).or_default().clone();
        let read = || async { matches!(self.get(Kind::ServiceAccount, namespace, name).await, Ok(None)) };
        *cell.get_or_init(read).await
    }

    /// A namespace's Warning events.
    pub async fn warnings(&self, cluster: &Cluster, namespace: &str) -> Listing {
        let cell = self.warnings.borrow_mut().entry(namespace.into()).or_default().clone();
        let read = || async {
            let mut events = Vec::new();
            let filter = Filter { namespace, fields: "type=Warning", ..Filter::default() };
            cluster.list(Kind::Event, filter, |event| events.push(event)).await.map(|()| events.into())
        };
        cell.get_or_init(read).await.clone()
    }
}
