//! Takes a snapshot: of a live cluster or a new one, with any manifests applied to it.

use std::cell::RefCell;

use http::StatusCode;

use super::state::{Snapshot, Tenancy};
use super::upgrade::Managed;
use crate::cluster::{ApiError, Cluster, Filter};
use crate::manifests::{self, Kind, Manifests, Object};
use crate::model::text::list;
use crate::model::{Access, RunError, Scope, Subject};
use crate::olm::{self, Csv};
use crate::probe::Watched;
use crate::rbac::{Grants, Policy};

impl<'a> Snapshot<'a> {
    /// `namespace` is the one whose RBAC is read if that of the cluster may not be.
    /// `watch` is what the flags say is watched, which decides where OLM would put its grants.
    pub async fn read(
        cluster: Option<&'a Cluster>,
        manifests: &'a Manifests,
        namespace: &str,
        watch: Option<&Watched>,
    ) -> Result<Self, RunError> {
        let mut snapshot = Self::empty(cluster, manifests);
        if let Some(cluster) = cluster {
            let managed = snapshot.read_live(cluster, namespace).await?;
            if manifests.is_empty() {
                return Ok(snapshot);
            }
            snapshot.refuse_rbac_outside_tenancy()?;
            snapshot.start_what_if();
            snapshot.find_upgrades(cluster, &managed).await?;
            snapshot.delete_what_upgrades_lack(cluster, &managed).await?;
        } else {
            snapshot.start_from_built_ins();
        }
        snapshot.tell_what_is_not_stored().await;
        let installed = snapshot.install_csvs(watch).await?;
        let crds = snapshot.stored(Kind::CustomResourceDefinition).filter_map(|crd| crd.custom_resource());
        for crd in crds.collect::<Vec<_>>() {
            snapshot.discovery.replace(crd);
        }
        snapshot.apply_rbac(&installed)?;
        Ok(snapshot)
    }

    /// Returns the roles and bindings that Helm manages, if there are manifests that may replace them.
    async fn read_live(&mut self, cluster: &Cluster, namespace: &str) -> Result<Managed, RunError> {
        let managed = RefCell::new(Managed::new());
        let is_what_if = !self.manifests.is_empty();
        let note_managed = |object: Object| {
            if is_what_if && object.release().is_some() {
                managed
                    .borrow_mut()
                    .insert((object.kind, object.namespace.clone(), object.name.clone()), object);
            }
        };
        let policy = read_policy(cluster, note_managed);
        let (discovery, policy) = tokio::join!(cluster.discovery(), policy);
        self.discovery = discovery.map_err(without_discovery)?;
        if policy.as_ref().is_err_and(ApiError::is_forbidden) {
            self.tenancy = Tenancy::read(cluster, namespace, note_managed).await.ok();
        }
        match policy {
            Ok(policy) => self.policy = Some(policy),
            Err(_) if self.tenancy.is_some() => self.notes.push(format!(
                "Only the Roles and RoleBindings of {namespace} were read, as the caller may list no others. \
                 The verdicts stand, but causes can name only those."
            )),
            Err(error) if !self.manifests.is_empty() => {
                let message = format!("--with needs the live RBAC, which cannot be read: {error}");
                return Err(RunError::Unanswered(message));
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
        Ok(managed.into_inner())
    }

    fn start_what_if(&mut self) {
        if let Some(policy) = &mut self.policy {
            policy.aggregate();
        }
        self.policy_before = self.policy.clone();
        if let Some(tenancy) = &mut self.tenancy {
            tenancy.policy_before = Some(tenancy.policy.clone());
        }
        self.notes.push(
            "A what-if: the manifests of --with are laid over the live RBAC, and nothing was applied.".into(),
        );
    }

    /// The manifests of a kind that will be in the cluster, in the order in which they get there.
    fn stored(&self, kind: Kind) -> impl Iterator<Item = Object> {
        self.manifests.in_order(kind).filter(|object| self.stores(object))
    }

    fn start_from_built_ins(&mut self) {
        let (discovery, objects) = manifests::built_ins(self.manifests.minor);
        let minor = discovery.minor.unwrap_or_default();
        self.notes.push(format!(
            "No cluster was asked: this is what the manifests grant on a new Kubernetes 1.{minor} cluster."
        ));
        self.implied.apply(objects, "");
        self.discovery = discovery;
        self.policy = Some(Policy::default());
    }

    /// Adds what OLM would make of each CSV that is not installed yet, and returns those.
    async fn install_csvs(&mut self, watch: Option<&Watched>) -> Result<Vec<Csv>, RunError> {
        let mut installed = Vec::new();
        for object in olm::pending(self.manifests) {
            self.installed_csvs.insert(object.workload_id());
            let csv = Csv::of(object)?;
            let targets = self.targets(&csv, watch).await?;
            let holds = |account: &str, access: &Access| {
                let account =
                    Subject::ServiceAccount { namespace: csv.object.namespace.clone(), name: account.into() };
                let before = self.policy.as_ref().map(|policy| Grants::of(policy, &account));
                // What the CSV that it replaces was given goes with it.
                let grants = before.iter().flat_map(|grants| grants.in_scope(&Scope::Cluster));
                let lasting = grants.filter(|grant| olm::owner(&grant.binding.labels).is_none());
                lasting.filter_map(|grant| grant.role).any(|role| role.allows(access))
            };
            let objects = csv.installed(&targets.scope.watching, &holds);
            self.implied.apply(objects, "");
            for resource in csv.owned_resources() {
                if self.discovery.get(&resource.group, &resource.plural).is_none() {
                    self.discovery.add(resource);
                }
            }
            installed.push(csv);
        }
        Ok(installed)
    }

    fn apply_rbac(&mut self, installed: &[Csv]) -> Result<(), RunError> {
        let Some(mut policy) = self.visible_policy_mut().map(std::mem::take) else { return Ok(()) };
        let implied = Kind::RBAC.into_iter().flat_map(|kind| self.implied.all(kind));
        let mut findings = Vec::new();
        for object in implied.chain(Kind::RBAC.into_iter().flat_map(|kind| self.stored(kind))) {
            findings.extend(policy.apply(&object)?);
        }
        self.findings.extend(findings);
        for deleted in &self.manifests.without {
            let scope = Scope::from_namespace(&deleted.namespace);
            if !policy.bindings().any(|binding| binding.scope == scope && binding.name == deleted.name) {
                return Err(
                    format!("--without names {deleted}, which does not exist or cannot be read").into()
                );
            }
            policy.remove(deleted.kind(), &deleted.namespace, &deleted.name);
        }
        policy.remove_labelled(olm::OWNER, &installed.iter().map(Csv::replaces).collect());
        policy.aggregate();
        *self.visible_policy_mut().expect("it was taken from there") = policy;
        Ok(())
    }
}

async fn read_policy(cluster: &Cluster, each: impl Fn(Object)) -> Result<Policy, ApiError> {
    let policy = RefCell::new(Policy::default());
    let store = |object: Object| {
        // The server has validated what it stores, so applying finds nothing.
        _ = policy.borrow_mut().apply(&object);
        each(object);
    };
    futures::future::try_join_all(Kind::RBAC.map(|kind| cluster.list(kind, Filter::default(), store)))
        .await?;
    Ok(policy.into_inner())
}

/// Every API server has `/api`, so a 404 is from something else.
fn without_discovery(error: ApiError) -> RunError {
    if error.is(StatusCode::NOT_FOUND) {
        return RunError::Unanswered(format!(
            "discovery (/api and /apis) failed: {error}. Check the server's address in the kubeconfig, with its path"
        ));
    }
    error.into()
}
