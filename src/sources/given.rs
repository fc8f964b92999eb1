//! Every source that the user named, read once for all subjects.

use std::mem::take;

use super::by_subject::BySubject;
use super::image::Archives;
use super::input::Found;
use super::roles::DeclaredRoles;
use super::source::Source;
use crate::manifests::{Kind, Manifests, Object};
use crate::model::{Need, Omission};
use crate::olm;
use crate::probe::Probe;
use crate::rbac::Policy;

#[derive(Default)]
pub struct Given {
    /// From `--need`.
    pub needs: Vec<Need>,
    pub probes: Vec<Probe>,
    /// Where several workloads are checked, each of these is only for those that run its image.
    pub probes_by_image: Vec<Probe>,
    /// Each brings its own subjects.
    pub csvs: Vec<Object>,
    /// From logs, audit logs and source code.
    pub extract: BySubject,
    others: Vec<Box<dyn Source>>,
    pub archives: Archives,
    /// The names of the inputs of `--from`.
    pub inputs: Vec<String>,
    /// These concern every subject, so they are shown once.
    pub omissions: Vec<Omission>,
    pub notes: Vec<String>,
}

impl Given {
    /// `namespace` is for objects that name none.
    pub fn new(
        needs: Vec<Need>,
        inputs: Vec<String>,
        mut found: Found,
        namespace: &str,
    ) -> Result<Self, String> {
        let mut manifests = Manifests::default();
        manifests.apply(olm::objects_of(found.manifests, namespace), namespace);
        let mut declared = Policy::default();
        for object in Kind::RBAC.into_iter().flat_map(|kind| manifests.all(kind)) {
            if let Some(defect) = declared.apply(&object)? {
                found.extract.findings.push((None, defect));
            }
        }
        if declared.roles().next().is_some() {
            found.sources.push(Box::new(DeclaredRoles {
                policy: declared,
                is_bundle: manifests.has(Kind::ClusterServiceVersion),
            }));
        }
        Ok(Self {
            needs,
            probes: found.probes,
            probes_by_image: Vec::new(),
            csvs: manifests.all(Kind::ClusterServiceVersion).collect(),
            omissions: take(&mut found.extract.omissions),
            notes: take(&mut found.extract.notes),
            extract: BySubject::new("The input", found.extract),
            others: found.sources,
            archives: found.archives,
            inputs,
        })
    }

    pub fn only(needs: Vec<Need>) -> Self {
        Self { needs, ..Self::default() }
    }

    /// For a run over several workloads.
    pub fn match_probes_by_image(&mut self) {
        self.probes_by_image =
            self.probes.extract_if(.., |probe| !probe.file.operator.images.is_empty()).collect();
    }

    /// All but the needs and the probes.
    pub fn inputs_as_sources(&self) -> impl Iterator<Item = &dyn Source> {
        self.others().chain([&self.extract as &dyn Source])
    }

    /// The roles and the programs, which hold for whoever they are asked about.
    pub fn others(&self) -> impl Iterator<Item = &dyn Source> {
        self.others.iter().map(|source| &**source)
    }

    /// Whether the user said what is needed, so that nothing has to be guessed.
    pub fn states_needs(&self) -> bool {
        !self.needs.is_empty() || !self.probes.is_empty() || !self.inputs.is_empty()
    }

    /// Whether nothing that was given holds a need or a finding.
    pub fn is_empty(&self) -> bool {
        self.needs.is_empty()
            && self.probes.is_empty()
            && self.probes_by_image.is_empty()
            && self.csvs.is_empty()
            && self.others.is_empty()
            && self.archives.is_empty()
            && self.extract.is_empty()
    }
}
