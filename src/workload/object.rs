//! A Deployment, StatefulSet, DaemonSet or Pod, as far as it bears on a run.

use semver::Version;
use serde_json::Value;

use super::image::{Image, parse_version};
use super::pod::{Container, PodTemplate};
use crate::manifests::{Kind, Object};
use crate::model::{Labels, Selector, Subject, WorkloadId};

const VERSION_LABEL: &str = "app.kubernetes.io/version";

#[derive(Clone, Debug)]
pub struct Workload {
    pub id: WorkloadId,
    pub labels: Labels,
    pub pod: PodTemplate,
    /// Finds its pods. A Pod has none.
    pub selector: Option<Selector>,
    /// The version of the package that installed it.
    pub packaged_version: Option<Version>,
}

impl Workload {
    pub fn of(object: &Object) -> Result<Self, String> {
        let pointer = if object.kind == Kind::Pod { "" } else { "/spec/template" };
        let mut template = object.body.pointer(pointer).cloned().unwrap_or(Value::Object(Default::default()));
        stringify(&mut template);
        Ok(Self {
            id: object.workload_id(),
            labels: object.labels.clone(),
            pod: object.parse(pointer, &template)?,
            selector: object.part("/spec/selector").unwrap_or_default(),
            packaged_version: None,
        })
    }

    pub fn subject(&self) -> Result<Subject, String> {
        Subject::service_account(&self.id.namespace, self.pod.service_account())
            .map_err(|cause| format!("{}: {cause}", self.id))
    }

    /// From the program or its image's tag, which cannot go stale, and otherwise from its packaging.
    pub fn version(&self, container: &Container) -> Option<Version> {
        let labelled = |labels: &Labels| parse_version(labels.get(VERSION_LABEL)?);
        let built = container.module().and_then(|module| module.version.clone());
        built
            .or_else(|| Image::parse(&container.image).version())
            .or_else(|| self.packaged_version.clone())
            .or_else(|| labelled(&self.pod.metadata.labels))
            .or_else(|| labelled(&self.labels))
    }

    /// The workload with another release in one container, which its packaging does not describe.
    pub fn replace_image(&mut self, container: &str, image: &str) {
        if let Some(container) = self.pod.container_mut(container)
            && container.image != image
        {
            container.image = image.into();
            self.packaged_version = None;
            self.labels.remove(VERSION_LABEL);
            self.pod.metadata.labels.remove(VERSION_LABEL);
        }
    }

    /// Whether its name or settings say that it is an operator.
    pub fn presents_as_operator(&self) -> bool {
        let is_telling = |name: &str| name.contains("operator") || name.contains("controller");
        is_telling(&self.id.name)
            || self.pod.spec.containers.iter().any(|container| {
                is_telling(&container.image)
                    || container.env.iter().any(|var| var.name.starts_with("WATCH_NAMESPACE"))
                    || container.args.iter().any(|arg| arg.contains("leader-elect"))
            })
    }
}

/// People leave `8080` and `true` unquoted where Kubernetes wants a string.
fn stringify(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.iter_mut().filter(|(key, _)| *key != "optional").for_each(|(_, value)| stringify(value))
        }
        Value::Array(items) => items.iter_mut().for_each(stringify),
        Value::Bool(_) | Value::Number(_) => *value = value.to_string().into(),
        _ => {}
    }
}
