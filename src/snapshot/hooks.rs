//! The accounts and grants that exist only for the Jobs which Helm or Argo CD run as hooks.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use crate::manifests::{Kind, Manifests, Object};

/// By kind, namespace and name.
pub type Keys = BTreeSet<(Kind, String, String)>;

/// A hook's RBAC is gone when the operator runs, but it is there for the hook's own Job. Whatever reaches
/// no other workload can count throughout, so that the Job is judged with it.
pub fn rbac_of_jobs(manifests: &Manifests) -> Keys {
    let account = |workload: &Object| (workload.namespace.clone(), workload.account());
    let jobs = manifests.all(Kind::Job).filter(Object::is_hook);
    let mut accounts: HashSet<(String, String)> = jobs.map(|job| account(&job)).collect();
    if accounts.is_empty() {
        return Keys::new();
    }
    let others = Kind::WORKLOADS.into_iter().flat_map(|kind| manifests.all(kind));
    for workload in others.filter(|workload| !workload.is_hook()) {
        accounts.remove(&account(&workload));
    }
    let (mut keys, mut roles_of_others) = (Keys::new(), Keys::new());
    for binding in manifests.all(Kind::RoleBinding).chain(manifests.all(Kind::ClusterRoleBinding)) {
        let is_of_a_job = |subject: &Value| {
            let namespace = subject["namespace"].as_str().unwrap_or(&binding.namespace);
            let name = subject["name"].as_str().unwrap_or_default();
            subject["kind"] == "ServiceAccount" && accounts.contains(&(namespace.into(), name.into()))
        };
        let name = binding.text("/roleRef/name").to_owned();
        let role = match binding.text("/roleRef/kind") {
            "Role" => (Kind::Role, binding.namespace.clone(), name),
            _ => (Kind::ClusterRole, String::new(), name),
        };
        if binding.body["subjects"].as_array().is_some_and(|subjects| subjects.iter().all(is_of_a_job)) {
            keys.extend([role, (binding.kind, binding.namespace, binding.name)]);
        } else {
            roles_of_others.insert(role);
        }
    }
    keys.extend(accounts.into_iter().map(|(namespace, name)| (Kind::ServiceAccount, namespace, name)));
    &keys - &roles_of_others
}
