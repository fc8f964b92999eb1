//! A Deployment, StatefulSet, DaemonSet, Job, CronJob or Pod, as far as it bears on a run.

use semver::Version;
use serde_json::Value;

use super::image::parse_version;
use super::pod::{Container, PodTemplate};
use crate::manifests::{Kind, Object};
use crate::model::{Labels, Selector, Subject, WorkloadId};

const VERSION_LABEL: &str = "app.kubernetes.io/version";
/// The Job controller puts the name of a Job on each of its Pods.
pub const JOB_LABEL: &str = "job-name";

#[derive(Clone, Debug)]
pub struct Workload {
    pub id: WorkloadId,
    pub kind: Kind,
    /// It is from a manifest, so a live workload of its name is about to be replaced.
    pub is_from_file: bool,
    pub labels: Labels,
    pub pod: PodTemplate,
    /// Finds its pods. A Pod and a CronJob have none.
    pub selector: Option<Selector>,
    /// The version of the package that installed it.
    pub packaged_version: Option<Version>,
}

impl Workload {
    pub fn of(object: &Object) -> Result<Self, String> {
        let pointer = object.kind.pod_template();
        let mut template = object.body.pointer(pointer).cloned().unwrap_or(Value::Object(Default::default()));
        stringify(&mut template);
        Ok(Self {
            id: object.workload_id(),
            kind: object.kind,
            is_from_file: object.origin.is_some(),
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

    /// Whether a Pod of its namespace is one of its own.
    pub fn selects(&self, pod: &Object) -> bool {
        let job = pod.labels.get(JOB_LABEL).map(String::as_str);
        match (&self.selector, self.kind) {
            (Some(selector), _) => selector.matches(&pod.labels),
            (None, Kind::Job) => job == Some(&self.id.name),
            // Its Jobs are named after it and the minute that they are due in.
            (None, Kind::CronJob) => job
                .and_then(|job| job.rsplit_once('-'))
                .is_some_and(|(name, minute)| name == self.id.name && minute.parse::<u64>().is_ok()),
            (None, _) => pod.name == self.id.name,
        }
    }

    /// From the program, its image's tag or its package. These change with the program.
    pub fn sure_version(&self, container: &Container) -> Option<Version> {
        container.version().or_else(|| self.packaged_version.clone())
    }

    /// The same, or else from a label, which stays as it was when somebody sets another image.
    pub fn version(&self, container: &Container) -> Option<Version> {
        let labelled = |labels: &Labels| parse_version(labels.get(VERSION_LABEL)?);
        self.sure_version(container)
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
