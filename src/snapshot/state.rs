//! What a run knows of a cluster: a snapshot of a live one, manifests, or manifests laid over one.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tokio::sync::OnceCell;

use super::hooks;
use super::memo::Memo;
use super::warnings::Warnings;
use crate::cluster::{ApiError, Chosen, Cluster, Filter};
use crate::manifests::{Kind, Manifests, Release};
use crate::model::{Discovery, Failure, Finding, Labels, Method, Omission, Subject, WorkloadId};
use crate::rbac::Policy;

type Listing = Result<Rc<Warnings>, ApiError>;

/// The RBAC of one namespace. Its ClusterRoles are not known, so a binding to one may grant anything.
pub struct Tenancy {
    pub namespace: String,
    pub policy: Policy,
    /// Without the manifests of `--with`, if there are any.
    pub policy_before: Option<Policy>,
}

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
    /// What the caller may read in place of `policy`, if that is only one namespace.
    pub tenancy: Option<Tenancy>,
    /// The Helm releases whose next revision the manifests are.
    pub upgraded: BTreeSet<Release>,
    /// The CSVs of the manifests whose objects are among the implied ones.
    pub installed_csvs: BTreeSet<WorkloadId>,
    pub(super) hook_rbac: hooks::Keys,
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    pub notes: Vec<String>,
    /// What is taken to be gone once the manifests are applied, in words.
    pub removals: Vec<String>,
    warnings: Memo<String, Listing>,
    pub(super) listed_namespaces: OnceCell<Option<BTreeMap<String, Labels>>>,
    pub(super) namespace_exists: Memo<String, Option<bool>>,
    pub(super) absent_accounts: Memo<(String, String), bool>,
    /// By namespace, the accounts that its workloads run as, if that can be told.
    pub(super) used_accounts: Memo<String, Option<Rc<BTreeSet<String>>>>,
    chosen: Memo<(Subject, bool), Result<Chosen, Failure>>,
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
            tenancy: None,
            upgraded: BTreeSet::new(),
            installed_csvs: BTreeSet::new(),
            hook_rbac: hooks::rbac_of_jobs(manifests),
            findings: Vec::new(),
            omissions: Vec::new(),
            notes: Vec::new(),
            removals: Vec::new(),
            warnings: Memo::new(),
            listed_namespaces: OnceCell::new(),
            namespace_exists: Memo::new(),
            absent_accounts: Memo::new(),
            used_accounts: Memo::new(),
            chosen: Memo::new(),
        }
    }

    /// See [`Cluster::choose_method`]. A run always offers a subject the same methods.
    pub async fn method_for(
        &self,
        cluster: &Cluster,
        subject: &Subject,
        methods: &[Method],
        is_caller: bool,
    ) -> Result<Chosen, Failure> {
        self.chosen
            .get((subject.clone(), is_caller), cluster.choose_method(subject, methods, is_caller))
            .await
    }

    /// A namespace's Warning events.
    pub async fn warnings(&self, cluster: &Cluster, namespace: &str) -> Listing {
        let read = async {
            let mut events = Warnings::default();
            let filter = Filter { namespace, fields: "type=Warning", ..Filter::default() };
            cluster.list(Kind::Event, filter, |event| events.add(event)).await.map(|()| events.into())
        };
        self.warnings.get(namespace.into(), read).await
    }
}
