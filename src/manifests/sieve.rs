//! Decides which objects are kept while manifests are read, so that a cluster dump never sits in memory
//! whole, and bounds those that are.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde_json::Value;

use super::focus::Focus;
use super::object::{Kind, account_in};
use super::specs::Specs;

/// Over all the files of a run. Each keeps it within 1 GB.
const MAX_OBJECTS: usize = 200_000;
const MAX_WORKLOADS: usize = 50_000;
const MAX_VALUES: usize = 7_000_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TypeMeta {
    pub api_version: String,
    pub kind: String,
}

#[derive(Clone, Default)]
pub struct Sieve {
    focus: Focus,
    objects: usize,
    workloads: usize,
    values: usize,
    /// The types of which an object was dropped, in the file that is being read.
    pub(super) dropped: IndexSet<TypeMeta>,
    /// Likewise, the namespace and account of each workload.
    pub(super) dropped_accounts: BTreeSet<(String, String)>,
    /// All that is kept of custom objects, over all files.
    pub specs: Specs,
}

impl TypeMeta {
    pub fn of(body: &Value) -> Self {
        let text = |key| body[key].as_str().unwrap_or_default().to_owned();
        Self { api_version: text("apiVersion"), kind: text("kind") }
    }

    pub fn is_given(&self) -> bool {
        !self.api_version.is_empty() && !self.kind.is_empty()
    }

    /// `None` for one that bears on no run.
    pub fn known_kind(&self) -> Option<Kind> {
        Kind::of_manifest(&self.api_version, &self.kind)
    }
}

impl Sieve {
    pub fn new(focus: Focus) -> Self {
        Self { focus, ..Self::default() }
    }

    /// `values` is how many the body has. The error names a limit.
    pub(super) fn keeps(
        &mut self,
        type_meta: &TypeMeta,
        body: &Value,
        values: usize,
    ) -> Result<bool, String> {
        if !type_meta.is_given()
            && !["metadata", "spec", "rules", "roleRef"].iter().any(|key| body.get(key).is_some())
        {
            return Ok(false);
        }
        let text = |key| body["metadata"][key].as_str().unwrap_or_default();
        let kind = type_meta.known_kind();
        let workload = kind.filter(|kind| Kind::WORKLOADS.contains(kind));
        // An item without a type takes that of its list, which may come later.
        let is_dropped = type_meta.is_given()
            && kind.is_none_or(|kind| self.focus.drops(kind, text("namespace"), text("name")));
        if !is_dropped {
            self.objects += 1;
            self.workloads += usize::from(workload.is_some());
            self.values += values;
        } else if !self.dropped.contains(type_meta) {
            self.objects += 1;
            self.dropped.insert(type_meta.clone());
        }
        if let Some((group, _)) = type_meta.api_version.split_once('/')
            && kind.is_none()
            && group.contains('.')
            && !group.ends_with(".k8s.io")
        {
            self.specs.add(group, &type_meta.kind, &body["spec"]);
        }
        if is_dropped && let Some(kind) = workload {
            self.dropped_accounts.insert((text("namespace").into(), account_in(kind, body)));
        }
        let counts = [
            (self.objects, MAX_OBJECTS, "objects"),
            (self.workloads, MAX_WORKLOADS, "workloads"),
            (self.values, MAX_VALUES, "values"),
        ];
        for (count, limit, what) in counts {
            if count > limit {
                return Err(format!(
                    "more than the limit of {limit} {what} bear on this run. Name a workload or an account, or dump fewer kinds or namespaces"
                ));
            }
        }
        Ok(!is_dropped)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn keeps(sieve: &mut Sieve, api: &str, namespace: &str, values: usize) -> Result<bool, String> {
        let (version, kind) = api.split_once(' ').unwrap();
        let body =
            json!({"apiVersion": version, "kind": kind, "metadata": {"namespace": namespace, "name": "a"}});
        sieve.keeps(&TypeMeta::of(&body), &body, values)
    }

    #[test]
    fn only_what_is_in_focus_is_kept_and_counted() {
        let mut sieve =
            Sieve::new(Focus { namespaces: Some(vec!["ops".into()]), name: None, has_pods: false });
        for (api, namespace) in [("v1 Pod", "ops"), ("v1 Secret", "ops"), ("apps/v1 Deployment", "web")] {
            assert_eq!(keeps(&mut sieve, api, namespace, MAX_VALUES), Ok(false));
        }
        assert_eq!(sieve.dropped_accounts, [("web".into(), "default".into())].into());
        assert_eq!(keeps(&mut sieve, "rbac.authorization.k8s.io/v1 Role", "web", MAX_VALUES), Ok(true));
        assert!(keeps(&mut sieve, "v1 ConfigMap", "ops", 1).unwrap_err().contains("7000000 values"));
    }

    #[test]
    fn each_count_has_a_limit() {
        let mut sieve = Sieve { workloads: MAX_WORKLOADS, objects: MAX_OBJECTS - 1, ..Sieve::default() };
        assert!(keeps(&mut sieve, "apps/v1 Deployment", "a", 1).unwrap_err().contains("50000 workloads"));
        assert!(keeps(&mut sieve, "v1 Pod", "a", 1).unwrap_err().contains("200000 objects"));
    }
}
