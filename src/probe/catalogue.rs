//! The built-in probes: every file in `probes/`, embedded at build time.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

use super::load::Probe;
use crate::workload::{Container, Image, PodTemplate};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/probes");

struct Entry {
    name: &'static str,
    text: &'static str,
    /// Parsed on first use, since most runs need one probe.
    probe: std::sync::OnceLock<Probe>,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let entries = FILES.files().filter_map(|file| {
        let name = file.path().to_str()?.strip_suffix(".yaml")?;
        Some(Entry { name, text: file.contents_utf8()?, probe: Default::default() })
    });
    itertools::Itertools::sorted_by_key(entries, |entry| entry.name).collect()
});

impl Entry {
    /// A quick test that spares parsing a probe that cannot be about this container.
    fn mentions(&self, container: &Container) -> bool {
        Image::parse(&container.image).plain_name().split('-').all(|word| self.text.contains(word))
            || container.module().is_some_and(|module| self.text.contains(&module.path))
    }

    fn probe(&self) -> Probe {
        let parse = || Probe::parse(&format!("probes/{}.yaml", self.name), self.text);
        self.probe.get_or_init(|| parse().expect("a test parses every built-in probe")).clone()
    }
}

impl Probe {
    /// The built-in probe of this name.
    pub fn built_in(name: &str) -> Option<Self> {
        ENTRIES.iter().find(|entry| entry.name == name).map(Entry::probe)
    }
}

pub fn names() -> impl Iterator<Item = &'static str> {
    ENTRIES.iter().map(|entry| entry.name)
}

pub fn all() -> impl Iterator<Item = Probe> {
    ENTRIES.iter().map(Entry::probe)
}

/// The file as it is written, comments included.
pub fn text(name: &str) -> Option<&'static str> {
    ENTRIES.iter().find(|entry| entry.name == name).map(|entry| entry.text)
}

/// The probes that may be about a container of this pod.
pub fn candidates(pod: &PodTemplate) -> impl Iterator<Item = Probe> {
    let is_mentioned = |entry: &&Entry| pod.all_containers().any(|container| entry.mentions(container));
    ENTRIES.iter().filter(is_mentioned).map(Entry::probe)
}

/// The probes whose image a pod runs, other than as a sidecar.
pub fn matching(pod: &PodTemplate) -> Vec<Probe> {
    candidates(pod)
        .filter(|probe| !probe.file.operator.sidecar && probe.container_by_image(pod).is_some())
        .collect()
}
