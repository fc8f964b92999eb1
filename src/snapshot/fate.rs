//! Whether an object of the manifests is in the cluster once they have been applied.

use super::state::Snapshot;
use crate::manifests::{Kind, Object};
use crate::model::text::list;
use crate::model::{Finding, Severity};
use crate::rbac;

/// The kinds that a grant depends on. A workload is checked as it is written, refused or not.
const JUDGED: [Kind; 7] = [
    Kind::Namespace,
    Kind::ServiceAccount,
    Kind::CustomResourceDefinition,
    Kind::Role,
    Kind::ClusterRole,
    Kind::RoleBinding,
    Kind::ClusterRoleBinding,
];

enum Fate {
    Stored,
    Refused(String),
    PassingHook,
}

impl Snapshot<'_> {
    pub(super) fn stores(&self, object: &Object) -> bool {
        matches!(self.fate(object), Fate::Stored)
    }

    /// Says which objects will not be there, and why.
    pub(super) async fn tell_what_is_not_stored(&mut self) {
        let manifests = self.manifests;
        let mut hooks = Vec::new();
        for object in JUDGED.into_iter().flat_map(|kind| manifests.in_order(kind)) {
            match self.fate(&object) {
                Fate::Stored => {}
                Fate::PassingHook => hooks.push(object.to_string()),
                Fate::Refused(defect) => {
                    let refusal = self.refusal(&object, &defect).await;
                    self.findings.push(refusal);
                }
            }
        }
        if !hooks.is_empty() {
            self.removals.push(format!(
                "Not counted, as hooks that are gone when the operator runs: {}.",
                list(hooks, 3)
            ));
        }
    }

    fn fate(&self, object: &Object) -> Fate {
        if !JUDGED.contains(&object.kind) {
            return Fate::Stored;
        }
        if object.is_passing_hook(!self.upgraded.is_empty())
            && !self.hook_rbac.contains(&(object.kind, object.namespace.clone(), object.name.clone()))
        {
            return Fate::PassingHook;
        }
        let (api, api_version) = (object.kind.api(), object.text("/apiVersion"));
        let version = api_version.rsplit('/').next().unwrap_or(api_version);
        if let Some(served) = self.discovery.get(api.group, api.plural)
            && !served.versions.iter().any(|it| it == version)
        {
            return Fate::Refused(format!("its apiVersion {api_version} is not served; use {}", api.version));
        }
        object.defect.clone().map_or(Fate::Stored, Fate::Refused)
    }

    /// Nothing can be made in a namespace that is refused, and no check would show that.
    async fn refusal(&self, object: &Object, defect: &str) -> Finding {
        let mut finding = rbac::refusal(object, defect);
        if object.kind == Kind::Namespace
            && self.namespaces().await.is_none_or(|all| !all.contains_key(&object.name))
        {
            finding.severity = Severity::Error;
        }
        finding
    }
}
