//! A Kubernetes object, from a file or from the API server, cut down to what we read.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::model::{ApiResource, Labels, Origin, RBAC_GROUP, WorkloadId};

/// The kinds that bear on a run. Objects of any other kind are dropped as they are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Namespace,
    ServiceAccount,
    ConfigMap,
    /// Only a pull secret, and never from a manifest.
    Secret,
    Event,
    Pod,
    Deployment,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
    Role,
    ClusterRole,
    RoleBinding,
    ClusterRoleBinding,
    CustomResourceDefinition,
    ClusterServiceVersion,
    OperatorGroup,
    Subscription,
}

/// Where the API server keeps a kind.
pub struct Api {
    pub group: &'static str,
    pub version: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub kind: Kind,
    /// Empty for a cluster-scoped object, and in a manifest that leaves it to `-n`.
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    pub body: Value,
    /// `None` for an object that is not from a file.
    pub origin: Option<Origin>,
    /// Why the API server would refuse its manifest.
    pub defect: Option<String>,
    /// Its file has the comments that `helm template` writes.
    pub is_from_chart: bool,
    /// For a ClusterServiceVersion, the other manifests of its bundle.
    pub bundled: Vec<Value>,
}

impl Kind {
    pub const RBAC: [Self; 4] = [Self::Role, Self::ClusterRole, Self::RoleBinding, Self::ClusterRoleBinding];
    /// The workloads that keep their Pods running.
    pub const CONTROLLERS: [Self; 3] = [Self::Deployment, Self::StatefulSet, Self::DaemonSet];
    pub const BATCH: [Self; 2] = [Self::Job, Self::CronJob];
    /// All that make Pods.
    pub const WORKLOADS: [Self; 5] =
        [Self::Deployment, Self::StatefulSet, Self::DaemonSet, Self::Job, Self::CronJob];

    pub fn api(self) -> Api {
        let (group, version, plural, namespaced) = match self {
            Self::Namespace => ("", "v1", "namespaces", false),
            Self::ServiceAccount => ("", "v1", "serviceaccounts", true),
            Self::ConfigMap => ("", "v1", "configmaps", true),
            Self::Secret => ("", "v1", "secrets", true),
            Self::Event => ("", "v1", "events", true),
            Self::Pod => ("", "v1", "pods", true),
            Self::Deployment => ("apps", "v1", "deployments", true),
            Self::StatefulSet => ("apps", "v1", "statefulsets", true),
            Self::DaemonSet => ("apps", "v1", "daemonsets", true),
            Self::Job => ("batch", "v1", "jobs", true),
            Self::CronJob => ("batch", "v1", "cronjobs", true),
            Self::Role => (RBAC_GROUP, "v1", "roles", true),
            Self::ClusterRole => (RBAC_GROUP, "v1", "clusterroles", false),
            Self::RoleBinding => (RBAC_GROUP, "v1", "rolebindings", true),
            Self::ClusterRoleBinding => (RBAC_GROUP, "v1", "clusterrolebindings", false),
            Self::CustomResourceDefinition => {
                ("apiextensions.k8s.io", "v1", "customresourcedefinitions", false)
            }
            Self::ClusterServiceVersion => {
                ("operators.coreos.com", "v1alpha1", "clusterserviceversions", true)
            }
            Self::OperatorGroup => ("operators.coreos.com", "v1", "operatorgroups", true),
            Self::Subscription => ("operators.coreos.com", "v1alpha1", "subscriptions", true),
        };
        Api { group, version, plural, namespaced }
    }

    /// The JSON pointer to the metadata and spec of a workload's Pods.
    pub fn pod_template(self) -> &'static str {
        match self {
            Self::Pod => "",
            Self::CronJob => "/spec/jobTemplate/spec/template",
            _ => "/spec/template",
        }
    }

    /// Whether only a CRD serves it.
    pub fn is_custom(self) -> bool {
        matches!(self, Self::ClusterServiceVersion | Self::OperatorGroup | Self::Subscription)
    }

    /// The kind of a manifest, at any version of its group.
    pub fn of_manifest(api_version: &str, kind: &str) -> Option<Self> {
        let group = match api_version.split_once('/') {
            // Deployments and DaemonSets began there.
            Some(("extensions", _)) => "apps",
            Some((group, _)) => group,
            None => "",
        };
        let others = [Self::Namespace, Self::ServiceAccount, Self::ConfigMap, Self::Pod];
        let custom = [
            Self::CustomResourceDefinition,
            Self::ClusterServiceVersion,
            Self::OperatorGroup,
            Self::Subscription,
        ];
        let mut kinds = Self::RBAC.into_iter().chain(Self::WORKLOADS).chain(others).chain(custom);
        kinds.find(|known| known.api().group == group && known.to_string() == kind)
    }
}

impl Object {
    pub fn new(kind: Kind, mut body: Value) -> Self {
        prune(&mut body);
        let text = |key| body["metadata"][key].as_str().unwrap_or_default().to_owned();
        let labels = body["metadata"]["labels"].as_object().into_iter().flatten();
        Self {
            kind,
            namespace: if kind.api().namespaced { text("namespace") } else { String::new() },
            name: text("name"),
            labels: labels.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into()))).collect(),
            body,
            origin: None,
            defect: None,
            is_from_chart: false,
            bundled: Vec::new(),
        }
    }

    /// The part at a JSON pointer, or its default if it is absent.
    pub fn part<T: DeserializeOwned + Default>(&self, pointer: &str) -> Result<T, String> {
        self.body.pointer(pointer).map_or(Ok(T::default()), |value| self.parse(pointer, value))
    }

    /// Reads a part of this object. The error names the object and the field.
    pub fn parse<T: DeserializeOwned>(&self, pointer: &str, value: &Value) -> Result<T, String> {
        T::deserialize(value).map_err(|error| {
            let at = self.origin.as_ref().map(|origin| format!("{origin}: ")).unwrap_or_default();
            format!("{at}{self}: {}: {error}", pointer.trim_start_matches('/').replace('/', "."))
        })
    }

    pub fn workload_id(&self) -> WorkloadId {
        WorkloadId {
            namespace: self.namespace.clone(),
            resource: self.kind.api().plural,
            name: self.name.clone(),
        }
    }

    /// The string at a JSON pointer, or an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.body.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.body["metadata"]["annotations"][key].as_str()
    }

    /// The account of a workload's Pods.
    pub fn account(&self) -> String {
        account_in(self.kind, &self.body)
    }

    /// The kind and name of the controller that made it.
    pub fn controller(&self) -> Option<(&str, &str)> {
        let owners = self.body["metadata"]["ownerReferences"].as_array()?;
        let owner = owners.iter().find(|owner| owner["controller"] == true)?;
        Some((owner["kind"].as_str()?, owner["name"].as_str()?))
    }

    /// Whether it is a Job or a Pod that has done its work.
    pub fn has_succeeded(&self) -> bool {
        let mut conditions = self.body["status"]["conditions"].as_array().into_iter().flatten();
        self.text("/status/phase") == "Succeeded"
            || self.kind == Kind::Job
                && conditions.any(|it| it["type"] == "Complete" && it["status"] == "True")
    }

    /// What a CustomResourceDefinition serves, if any of its versions is served.
    pub fn custom_resource(&self) -> Option<ApiResource> {
        let spec = &self.body["spec"];
        let versions = spec["versions"].as_array().into_iter().flatten();
        let served: Vec<&Value> = match spec.get("versions") {
            Some(_) => versions.filter(|version| version["served"] != false).collect(),
            // v1beta1 could name its one version in the spec itself.
            None => vec![spec],
        };
        let subresources =
            served.iter().copied().chain([spec]).filter_map(|at| at["subresources"].as_object());
        let names = served.iter().filter_map(|at| at["name"].as_str().or(at["version"].as_str()));
        let verbs = |verbs: &[&str]| verbs.iter().map(|verb| verb.to_string()).collect::<Vec<_>>();
        (!served.is_empty()).then(|| ApiResource {
            group: self.text("/spec/group").into(),
            plural: self.text("/spec/names/plural").into(),
            kind: self.text("/spec/names/kind").into(),
            singular: self.text("/spec/names/singular").into(),
            short_names: self.part("/spec/names/shortNames").unwrap_or_default(),
            namespaced: spec["scope"] != "Cluster",
            versions: names.map(Into::into).collect(),
            verbs: verbs(&crate::model::STANDARD_VERBS),
            subresources: subresources
                .flat_map(Map::keys)
                .map(|name| (name.clone(), verbs(&["get", "patch", "update"])))
                .collect(),
        })
    }
}

/// The account of a workload's Pods. Told from the bare body, so that it also holds for one that cannot be read.
pub(super) fn account_in(kind: Kind, workload: &Value) -> String {
    let spec = &workload.pointer(kind.pod_template()).unwrap_or(&Value::Null)["spec"];
    let mut given = [&spec["serviceAccountName"], &spec["serviceAccount"]].into_iter();
    match given.find(|name| !name.is_null() && *name != "") {
        Some(Value::String(name)) => name.clone(),
        Some(unquoted) => unquoted.to_string(),
        None => "default".into(),
    }
}

/// Of these fields, only whether they are a list or a mapping is ever read.
pub(super) const BULKY: [&str; 4] =
    ["managedFields", "openAPIV3Schema", "binaryData", "kubectl.kubernetes.io/last-applied-configuration"];

/// Drops nulls, which Go reads as absent, and the bulky fields.
fn prune(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|key, value| !value.is_null() && !BULKY.contains(&key.as_str()));
            map.values_mut().for_each(prune);
        }
        Value::Array(items) => items.iter_mut().for_each(prune),
        _ => {}
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}
