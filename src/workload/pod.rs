//! The parts of a pod template that we read. They are our own types, so that a field which is
//! wrong or new elsewhere in a manifest cannot stop a run.

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use serde::Deserialize;

use super::image::{GoModule, Image};
use super::nodes::NodeChoice;
use crate::model::Labels;

/// The ConfigMaps of the workload's namespace that it refers to: their data, `None` if one does
/// not exist, or why it could not be read.
pub type ConfigMaps = BTreeMap<String, Result<Option<BTreeMap<String, String>>, String>>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PodTemplate {
    pub metadata: PodMetadata,
    pub spec: PodSpec,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PodMetadata {
    pub labels: Labels,
    pub annotations: Labels,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    service_account_name: String,
    /// The deprecated spelling, which the API server still honours.
    service_account: String,
    pub automount_service_account_token: Option<String>,
    pub containers: Vec<Container>,
    init_containers: Vec<Container>,
    pub image_pull_secrets: Vec<Reference>,
    pub volumes: Vec<Volume>,
    #[serde(flatten)]
    pub nodes: NodeChoice,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: String,
    pub image: String,
    pub image_pull_policy: String,
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub env: Vec<EnvVar>,
    pub env_from: Vec<EnvFrom>,
    pub volume_mounts: Vec<VolumeMount>,
    pub working_dir: Option<String>,
    /// Set once its image has been read.
    #[serde(skip)]
    pub startup: Option<Startup>,
    /// A probe says that its image is a sidecar's.
    #[serde(skip)]
    pub is_sidecar: bool,
}

/// What an image adds to a container's settings.
#[derive(Clone, Debug, Default)]
pub struct Startup {
    /// Of the program that it runs.
    pub module: Option<GoModule>,
    /// The image's `Env`.
    pub defaults: Vec<(String, String)>,
    /// The program's command line, behind the entrypoint and any wrapper.
    pub words: Vec<String>,
    /// A script works out the command line, so it may have more flags than these words.
    pub has_scripted_flags: bool,
    /// The variables that a script or a wrapper sets.
    pub scripted_variables: Vec<String>,
    /// One of them starts the program with an environment of its own.
    pub clears_variables: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvVar {
    pub name: String,
    pub value: String,
    pub value_from: Option<EnvSource>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvSource {
    pub field_ref: Option<FieldRef>,
    pub config_map_key_ref: Option<Reference>,
    pub secret_key_ref: Option<Reference>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FieldRef {
    pub field_path: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvFrom {
    pub prefix: String,
    pub config_map_ref: Option<Reference>,
    pub secret_ref: Option<Reference>,
}

/// A ConfigMap or Secret, as an env variable or a volume refers to it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub name: String,
    pub key: String,
    pub optional: bool,
    pub items: Vec<KeyToPath>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct KeyToPath {
    pub key: String,
    pub path: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Volume {
    pub name: String,
    pub config_map: Option<Reference>,
    /// Any JSON, as only a token among its sources is looked for.
    pub projected: Option<serde_json::Value>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeMount {
    pub name: String,
    pub mount_path: String,
    pub sub_path: String,
}

impl PodTemplate {
    pub fn service_account(&self) -> &str {
        [&self.spec.service_account_name, &self.spec.service_account]
            .into_iter()
            .find(|name| !name.is_empty())
            .map_or("default", String::as_str)
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.spec.containers.iter().find(|container| container.name == name)
    }

    /// With the init containers, which share the account.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.spec.containers.iter().chain(&self.spec.init_containers)
    }

    pub fn all_containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        self.spec.containers.iter_mut().chain(&mut self.spec.init_containers)
    }

    pub fn container_mut(&mut self, name: &str) -> Option<&mut Container> {
        self.all_containers_mut().find(|container| container.name == name)
    }

    pub fn has_container(&self, name: &str) -> bool {
        self.all_containers().any(|container| container.name == name)
    }

    /// Takes over the containers that admission added to a Pod which was made from the template `source`.
    pub fn add_injected(&mut self, source: &Self, pod: Self) {
        let is_injected = |it: &Container| !source.has_container(&it.name) && !self.has_container(&it.name);
        let PodSpec { mut containers, mut init_containers, mut volumes, .. } = pod.spec;
        containers.retain(is_injected);
        init_containers.retain(is_injected);
        let mounts = containers.iter().chain(&init_containers).flat_map(|it| &it.volume_mounts);
        let mounted: BTreeSet<&str> = mounts.map(|mount| mount.name.as_str()).collect();
        volumes.retain(|new| {
            mounted.contains(&*new.name) && self.spec.volumes.iter().all(|it| it.name != new.name)
        });
        self.spec.containers.extend(containers);
        self.spec.init_containers.extend(init_containers);
        self.spec.volumes.extend(volumes);
    }

    /// The operator among its sidecars, when no image is known.
    pub fn default_container(&self) -> Option<&Container> {
        let annotated = self.metadata.annotations.get("kubectl.kubernetes.io/default-container");
        annotated
            .and_then(|name| self.container(name))
            // Kubebuilder's scaffold lists its metrics proxy first.
            .or_else(|| self.container("manager"))
            .or_else(|| self.spec.containers.iter().find(|container| !container.is_sidecar))
            .or(self.spec.containers.first())
    }

    pub fn is_default(&self, container: &Container) -> bool {
        self.default_container().is_some_and(|default| default.name == container.name)
    }

    /// Every ConfigMap that a setting could come from.
    pub fn config_map_names(&self) -> BTreeSet<&str> {
        let from_env = self.all_containers().flat_map(|container| {
            let single = container.env.iter().flat_map(|var| &var.value_from);
            let whole = container.env_from.iter().flat_map(|from| &from.config_map_ref);
            single.flat_map(|source| &source.config_map_key_ref).chain(whole)
        });
        let mounted = self.spec.volumes.iter().flat_map(|volume| &volume.config_map);
        from_env.chain(mounted).map(|reference| reference.name.as_str()).collect()
    }
}

impl Container {
    /// The words that can name the program: the command's base name, and the word after it.
    pub fn program_names(&self) -> impl Iterator<Item = &str> {
        let words = self.command.iter().chain(&self.args).take(self.command.len().min(1) + 1);
        let started = self.startup.iter().flat_map(|startup| startup.words.iter().take(2));
        words.chain(started).filter_map(|word| word.rsplit('/').next())
    }

    /// Of its program, or else of its image's tag.
    pub fn version(&self) -> Option<Version> {
        let built = self.module().and_then(|module| module.version.clone());
        built.or_else(|| Image::parse(&self.image).version())
    }

    /// Whether a new Pod asks the registry what the tag names, even if its node has an image of that name.
    pub fn is_always_pulled(&self) -> bool {
        match self.image_pull_policy.as_str() {
            "" => Image::parse(&self.image).tag.is_none_or(|tag| tag == "latest"),
            policy => policy == "Always",
        }
    }

    /// Known once its image has been read.
    pub fn module(&self) -> Option<&GoModule> {
        self.startup.as_ref()?.module.as_ref()
    }
}
