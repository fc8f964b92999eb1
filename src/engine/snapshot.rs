//! What a run knows of a cluster: a snapshot of a live one, manifests, or manifests laid over one.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use tokio::sync::OnceCell;

use super::request::Request;
use super::{Error, csv};
use crate::cluster::{ApiError, Cluster, Filter};
use crate::manifests::{self, Kind, Manifests, Object};
use crate::model::text::list;
use crate::model::{Discovery, Finding, Labels, Selector, Watching};
use crate::probe::WatchRequest;
use crate::rbac::Policy;
use crate::workload::OLM_OWNER;

type Listing = Result<Rc<[Object]>, ApiError>;
/// For what a scan asks once per workload.
type Memo<K, V> = RefCell<HashMap<K, Rc<OnceCell<V>>>>;

pub struct Snapshot<'a> {
    /// `None` under `--manifests`.
    pub cluster: Option<&'a Cluster>,
    pub manifests: &'a Manifests,
    /// What comes with the manifests: a new cluster's objects, and what OLM makes of a CSV.
    implied: Manifests,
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
    pub async fn read(
        cluster: Option<&'a Cluster>,
        manifests: &'a Manifests,
        request: &Request,
    ) -> Result<Self, Error> {
        let mut snapshot = Self {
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
        };
        match cluster {
            Some(cluster) => snapshot.read_live(cluster).await?,
            None => snapshot.start_from_built_ins(),
        }
        if cluster.is_none() || !manifests.is_empty() {
            snapshot.lay_over(request).await?;
        }
        Ok(snapshot)
    }

    async fn read_live(&mut self, cluster: &Cluster) -> Result<(), Error> {
        let mut namespaces = BTreeMap::new();
        let listed = cluster.list(Kind::Namespace, Filter::default(), |object| {
            _ = namespaces.insert(object.name, object.labels)
        });
        let (discovery, listed, policy) = tokio::join!(cluster.discovery(), listed, read_policy(cluster));
        self.discovery = discovery?;
        self.namespaces = listed.ok().map(|()| namespaces);
        match policy {
            Ok(policy) => self.policy = Some(policy),
            Err(error) if !self.manifests.is_empty() => {
                return Err(Error::Unanswered(format!(
                    "--with needs the live RBAC, which cannot be read: {error}"
                )));
            }
            Err(error) => {
                let cause = if error.is_forbidden() {
                    "the caller may not list them".into()
                } else {
                    error.to_string()
                };
                self.notes.push(format!(
                    "Roles and bindings were not read ({cause}). The verdicts stand, but causes cannot name a role, or see one that is not bound."
                ));
            }
        }
        if !self.discovery.unavailable.is_empty() {
            let groups = list(&self.discovery.unavailable, 4);
            self.notes.push(format!("These APIs are registered but do not answer: {groups}."));
        }
        Ok(())
    }

    fn start_from_built_ins(&mut self) {
        let (discovery, objects) = manifests::built_ins();
        let minor = discovery.minor.unwrap_or_default();
        self.notes.push(format!(
            "No cluster was asked: this is what the manifests grant on a new Kubernetes 1.{minor} cluster."
        ));
        self.implied.apply(objects, "");
        (self.discovery, self.policy, self.namespaces) =
            (discovery, Some(Policy::default()), Some(BTreeMap::new()));
    }

    async fn lay_over(&mut self, request: &Request) -> Result<(), Error> {
        let manifests = self.manifests;
        if let Some(namespaces) = &mut self.namespaces {
            let objects = self.implied.all(Kind::Namespace).chain(manifests.all(Kind::Namespace));
            namespaces.extend(objects.map(|object| {
                // The API server adds this label, and selectors rely on it.
                let name = ("kubernetes.io/metadata.name".to_owned(), object.name.clone());
                (object.name.clone(), object.labels.clone().into_iter().chain([name]).collect())
            }));
        }
        let csvs = manifests.all(Kind::ClusterServiceVersion);
        let pending: Vec<&Object> = csvs.filter(|csv| csv::is_pending(csv, manifests)).collect();
        for &object in &pending {
            let csv = crate::olm::Csv::of(object.clone())?;
            let group = csv::group(self, request, &csv).await?;
            self.implied.apply(csv.installed(&group.targets), "");
            let unknown: Vec<_> = csv
                .owned_resources()
                .filter(|new| self.discovery.get(&new.group, &new.plural).is_none())
                .collect();
            unknown.into_iter().for_each(|resource| self.discovery.add(resource));
        }
        for resource in manifests.all(Kind::CustomResourceDefinition).filter_map(Object::custom_resource) {
            self.discovery.replace(resource);
        }
        let Some(policy) = &mut self.policy else { return Ok(()) };
        if self.cluster.is_some() {
            policy.aggregate();
            self.policy_before = Some(policy.clone());
            self.notes.push(
                "A what-if: the manifests of --with are laid over the live RBAC, and nothing was applied."
                    .into(),
            );
        }
        for source in [&self.implied, manifests] {
            for object in Kind::RBAC.into_iter().flat_map(|kind| source.all(kind)) {
                self.findings.extend(policy.apply(object)?);
            }
        }
        // OLM deletes what a replaced CSV owns.
        pending.iter().for_each(|csv| policy.remove_labelled(OLM_OWNER, csv.text("/spec/replaces")));
        policy.aggregate();
        Ok(())
    }

    pub async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Object>, ApiError> {
        match (
            self.manifests.get(kind, namespace, name).or_else(|| self.implied.get(kind, namespace, name)),
            self.cluster,
        ) {
            (None, Some(cluster)) => cluster.get(kind, namespace, name).await,
            (found, _) => Ok(found.cloned()),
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

async fn read_policy(cluster: &Cluster) -> Result<Policy, ApiError> {
    let policy = RefCell::new(Policy::default());
    // The server has validated what it stores, so applying finds nothing.
    let lists = Kind::RBAC
        .map(|kind| cluster.list(kind, Filter::default(), |object| _ = policy.borrow_mut().apply(&object)));
    futures::future::try_join_all(lists).await?;
    Ok(policy.into_inner())
}
