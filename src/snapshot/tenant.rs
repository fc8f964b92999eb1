//! The RBAC of one namespace, for a caller who may read no more.

use futures::future::try_join_all;

use super::state::{Snapshot, Tenancy};
use crate::cluster::{ApiError, Cluster, Filter};
use crate::manifests::{Kind, Object};
use crate::model::RunError;
use crate::rbac::Policy;

impl Tenancy {
    pub(super) async fn read(
        cluster: &Cluster,
        namespace: &str,
        each: impl Fn(Object),
    ) -> Result<Self, ApiError> {
        let lists = [Kind::Role, Kind::RoleBinding].map(|kind| async move {
            let mut objects = Vec::new();
            cluster
                .list(kind, Filter { namespace, ..Filter::default() }, |object| objects.push(object))
                .await
                .map(|()| objects)
        });
        let mut policy = Policy::default();
        for object in try_join_all(lists).await?.concat() {
            // The server has validated what it stores, so applying finds nothing.
            _ = policy.apply(&object);
            each(object);
        }
        Ok(Self { namespace: namespace.into(), policy, policy_before: None })
    }
}

impl Snapshot<'_> {
    /// All the RBAC that could be read: the cluster's, or else one namespace's.
    pub fn visible_policy(&self) -> Option<&Policy> {
        self.policy.as_ref().or(self.tenancy.as_ref().map(|tenancy| &tenancy.policy))
    }

    pub(super) fn visible_policy_mut(&mut self) -> Option<&mut Policy> {
        self.policy.as_mut().or(self.tenancy.as_mut().map(|tenancy| &mut tenancy.policy))
    }

    /// A what-if cannot tell what an object replaces where the caller cannot look.
    pub(super) fn refuse_rbac_outside_tenancy(&self) -> Result<(), RunError> {
        let Some(Tenancy { namespace, .. }) = &self.tenancy else { return Ok(()) };
        let kinds = Kind::RBAC.into_iter().chain([Kind::ClusterServiceVersion]);
        let mut objects = kinds.flat_map(|kind| self.manifests.all(kind));
        match objects
            .find(|object| object.namespace != *namespace || object.kind == Kind::ClusterServiceVersion)
        {
            Some(object) => Err(RunError::Unanswered(format!(
                "--with has {object}, but the caller may read only the Roles and RoleBindings of {namespace}"
            ))),
            None => Ok(()),
        }
    }
}
