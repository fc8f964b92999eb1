//! The team's file, read and validated, with an entry for each workload.

use std::collections::HashMap;

use super::format::{Acceptance, TeamFile, Workload};
use crate::image::Mirror;
use crate::model::text::suggestion;
use crate::model::{Finding, FindingCode, Need, Origin, WatchBasis, Watching, WorkloadId};
use crate::probe::{Located, Probe, WatchRequest, Watched, documents};
use crate::sources::{OWNERS_ENFORCED, Overrides};

/// In the working directory.
pub const DEFAULT_PATH: &str = ".rbac-probe.yaml";

#[derive(Default)]
pub struct Team {
    /// `None` without a file.
    pub path: Option<String>,
    pub mirrors: Vec<Mirror>,
    entries: HashMap<WorkloadId, Entry>,
}

pub struct Entry {
    /// What the file alone says, for a workload that the flags are not about.
    pub overrides: Overrides,
    /// The same, with the flags laid over it.
    pub under_flags: Overrides,
    pub probes: Vec<Probe>,
    pub needs: Vec<Need>,
    pub(super) accept: Vec<Located<Acceptance>>,
    pub(super) origin: Origin,
}

/// Loads a probe that the file names.
type ProbeLoader<'a> = &'a dyn Fn(&str) -> Result<Probe, String>;

impl Team {
    pub fn parse(path: &str, text: &str, flags: &Overrides, load: ProbeLoader) -> Result<Self, String> {
        let at = |line| Origin { file: path.into(), line };
        let mut files: Vec<TeamFile> =
            documents(text, "the team's file").map_err(|(line, cause)| format!("{}: {cause}", at(line)))?;
        // One that has only comments decides nothing.
        let Some(file) = files.pop() else { return Ok(Self::default()) };
        if !files.is_empty() {
            return Err(format!("{path}: the team's file holds one YAML document, with `kind: Config`"));
        }
        let mut entries = HashMap::new();
        for Located { value: workload, line } in file.workloads {
            let id = workload.name.0.0.clone();
            let entry = Entry::of(workload, at(line), flags, load)
                .map_err(|(line, cause)| format!("{}: {cause}", at(line)))?;
            if let Some(first) = entries.insert(id.clone(), entry) {
                return Err(format!(
                    "{}: {id} already has an entry, at line {}",
                    at(line),
                    first.origin.line
                ));
            }
        }
        let mirrors = file.registry_mirrors.into_iter().map(|mirror| mirror.0).collect();
        Ok(Self { path: Some(path.into()), mirrors, entries })
    }

    pub fn entry(&self, workload: Option<&WorkloadId>) -> Option<&Entry> {
        self.entries.get(workload?)
    }
}

impl Entry {
    fn of(
        workload: Workload,
        origin: Origin,
        flags: &Overrides,
        load: ProbeLoader,
    ) -> Result<Self, (u64, String)> {
        for acceptance in &workload.accept {
            acceptance.validate().map_err(|cause| (acceptance.line, cause.into()))?;
        }
        let mut probes = Vec::new();
        for name in &workload.probes {
            probes.push(load(name).map_err(|cause| (name.line, cause))?);
        }
        let mut needs = Vec::new();
        for typed in &workload.needs {
            let mut need = typed.need("team's file");
            need.provenance.origin = Some(Origin { line: typed.line, ..origin.clone() });
            needs.push(need);
        }
        let namespaces: Vec<String> = workload.watch_namespaces.into_iter().map(|name| name.0.0).collect();
        let watch = (!namespaces.is_empty()).then(|| {
            Watched::new(WatchRequest::Known(Watching::Listed(namespaces)), WatchBasis::Given, &*origin.file)
        });
        let overrides = Overrides {
            settings: workload.set.into_iter().collect(),
            features: workload.features,
            watch,
            read: flags.read.clone(),
            ..Overrides::default()
        };
        let under_flags = Overrides {
            settings: [&overrides.settings[..], &flags.settings].concat(),
            features: [&overrides.features[..], &flags.features].concat(),
            watch: flags.watch.clone().or(overrides.watch.clone()),
            ..flags.clone()
        };
        Ok(Self { overrides, under_flags, probes, needs, accept: workload.accept, origin })
    }

    /// The settings and features that change nothing, once the workload's needs have been collected.
    /// `known` are the features that its probes have.
    pub fn findings(&self, known: &[String]) -> Vec<Finding> {
        let known = || known.iter().map(String::as_str).chain([OWNERS_ENFORCED]);
        let mut messages = self.overrides.unread_settings();
        for feature in self.overrides.features.iter().filter(|feature| !known().any(|it| it == *feature)) {
            let hint = suggestion(feature, known());
            let end = if hint.is_empty() { "." } else { &hint };
            messages.push(format!("No probe of this workload has the feature {feature}{end}"));
        }
        let finding = |message| Finding::new(FindingCode::UnusedEntry, message).at(Some(self.origin.clone()));
        messages.into_iter().map(finding).collect()
    }
}
