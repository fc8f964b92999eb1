//! A probe that has been read and validated, and the container that it is about.

use std::path::Path;
use std::sync::Arc;

use semver::Version;

use super::documents::documents;
use super::format::{self, ProbeFile};
use super::validate;
use crate::model::{Coverage, Origin, ProbeUsed};
use crate::workload::{Container, Image, PodTemplate};
use crate::yaml;

/// The largest probe that `learn` writes is within this, and a run with one fits in 1 GB.
const MAX_BYTES: usize = 16 << 20;

/// What one operator's code asks of the API server.
#[derive(Clone, Debug)]
pub struct Probe {
    pub(crate) file: Arc<ProbeFile>,
    /// The file's path, for messages.
    pub(crate) path: Arc<str>,
}

/// Why a probe could not be loaded: the file, the line where there is one, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{origin}: {cause}")]
pub struct ProbeError {
    origin: Origin,
    cause: String,
}

impl Probe {
    /// Reads and validates a probe file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ProbeError> {
        let name = path.as_ref().display().to_string();
        match std::fs::File::open(path).and_then(yaml::read_text) {
            Ok(text) => Self::parse(&name, &text),
            Err(error) => Err(ProbeError::new(&name, 0, error.to_string())),
        }
    }

    /// Validates the text of a probe file. `path` names it in errors and reports.
    pub fn parse(path: &str, text: &str) -> Result<Self, ProbeError> {
        if text.len() > MAX_BYTES {
            return Err(ProbeError::new(
                path,
                0,
                format!("it is larger than the limit of {} MiB for a probe", MAX_BYTES >> 20),
            ));
        }
        let mut documents: Vec<ProbeFile> =
            documents(text, "a probe").map_err(|(line, cause)| ProbeError::new(path, line, cause))?;
        let (Some(file), true) = (documents.pop(), documents.is_empty()) else {
            let cause = "a probe file holds exactly one YAML document, with `kind: Probe`";
            return Err(ProbeError::new(path, 0, cause.into()));
        };
        validate::probe(&file).map_err(|(line, cause)| ProbeError::new(path, line, cause))?;
        Ok(Self { file: Arc::new(file), path: path.into() })
    }

    /// A probe with no needs, which reads the usual settings.
    pub(crate) fn blank() -> Self {
        Self::parse("", "{apiVersion: rbac-probe/v1, kind: Probe, name: blank}").expect("the text is valid")
    }

    /// The name that the probe gives itself.
    pub fn name(&self) -> &str {
        &self.file.name
    }

    /// The container of a pod that runs this operator's image.
    pub(crate) fn container_by_image<'a>(&self, pod: &'a PodTemplate) -> Option<&'a Container> {
        self.containers_in(pod).into_iter().next()
    }

    /// Every container that runs its image. An init container with an operator's image prepares something,
    /// and a sidecar's image that is the Pod's own program, as in a gateway, is no sidecar there.
    pub(crate) fn containers_in<'a>(&self, pod: &'a PodTemplate) -> Vec<&'a Container> {
        let operator = &self.file.operator;
        let candidates = if operator.sidecar {
            pod.all_containers().filter(|container| !pod.is_default(container)).collect()
        } else {
            Vec::from_iter(&pod.spec.containers)
        };
        candidates.into_iter().filter(|container| operator.runs_in(container)).collect()
    }

    /// Whether it is about a sidecar, and this container has that one's image.
    pub(crate) fn is_sidecar_for(&self, container: &Container) -> bool {
        self.file.operator.sidecar && self.file.operator.runs_in(container)
    }

    /// The container whose settings count, once the probe is chosen.
    pub(crate) fn container<'a>(&self, pod: &'a PodTemplate) -> Option<&'a Container> {
        self.container_by_image(pod)
            .or_else(|| pod.container(self.file.operator.container.as_deref()?))
            .or_else(|| pod.default_container())
    }

    /// How much of the needs of this release the probe holds.
    pub(crate) fn coverage_of(&self, version: Option<&Version>) -> Coverage {
        let is_covered =
            self.file.operator.versions.as_ref().zip(version).map(|(range, it)| range.matches(it));
        // A recording shows only what the operator did that time.
        let established = &self.file.established;
        let is_only_recorded = established.read.is_empty() && !established.recorded.is_empty();
        match is_covered {
            _ if self.file.partial || is_only_recorded => Coverage::Partial,
            Some(false) => Coverage::Partial,
            Some(true) => Coverage::Complete,
            None => Coverage::Claimed,
        }
    }

    pub(crate) fn usage(&self) -> ProbeUsed {
        ProbeUsed {
            name: self.file.name.clone(),
            versions: self.file.operator.versions.as_ref().map(ToString::to_string),
            read: self.file.established.read.clone(),
            recorded: self.file.established.recorded.clone(),
            partial: self.file.partial,
        }
    }
}

impl format::Operator {
    fn runs_in(&self, container: &Container) -> bool {
        let runs = |program: &String| container.program_names().any(|name| name == program);
        self.is_built_into(container)
            && self.command.as_ref().is_none_or(runs)
            && !self.not_commands.iter().any(runs)
    }

    fn is_built_into(&self, container: &Container) -> bool {
        let image = Image::parse(&container.image);
        let has_name = self.images.iter().any(|path| image.is(path));
        match (&self.module, container.module()) {
            // The tag of an image of another name may be its builder's own, so the module must give the release.
            (Some(path), Some(module)) => *path == module.path && (has_name || module.version.is_some()),
            _ => has_name,
        }
    }
}

impl ProbeError {
    fn new(path: &str, line: u64, cause: String) -> Self {
        Self { origin: Origin { file: path.into(), line }, cause }
    }
}
