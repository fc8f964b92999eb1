//! What a run is asked to do, by group of flags. No file has been read yet.

use std::path::PathBuf;
use std::time::Duration;

use crate::cluster::{ConnectOptions, DEFAULT_CONCURRENCY};
use crate::engine::How;
use crate::gather::{Automatic, Pulling};
use crate::manifests::BindingRef;
use crate::model::{Need, Selector, Subject};
use crate::probe::Probe;
use crate::sources::Overrides;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// What `kubectl rbac-probe check` does, as a call.
///
/// ```no_run
/// use rbac_probe::{Probe, Run, report::Outcome};
///
/// let report = Run::new("ops", "deploy/my-operator").probe(Probe::load("probe.yaml")?).check()?;
/// assert_eq!(report.outcome, Outcome::Pass);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Run {
    pub(crate) who: WhoInput,
    pub(crate) sources: SourceInput,
    pub(crate) settings: Overrides,
    pub(crate) grants: GrantInput,
    pub(crate) how: How,
    pub(crate) limits: Limits,
    pub(crate) connect: ConnectOptions,
    /// The team's file.
    pub(crate) config: Option<PathBuf>,
    /// The bindings that a what-if leaves out.
    pub(crate) without: Vec<BindingRef>,
}

/// As it was typed, since a bare name depends on the namespace of the kubeconfig.
#[derive(Clone, Debug, Default)]
pub struct WhoInput {
    pub workload: Option<String>,
    pub selector: Option<Selector>,
    pub all_namespaces: bool,
    /// It is about every operator there.
    pub is_scan: bool,
    pub account: Option<String>,
    pub user: Option<Subject>,
    pub installer: Option<String>,
    /// Stands in for the caller, where no cluster is asked.
    pub default_subject: Option<Subject>,
}

#[derive(Clone, Debug, Default)]
pub struct SourceInput {
    pub needs: Vec<Need>,
    pub probes: Vec<Probe>,
    /// Built-in names and paths.
    pub probe_names: Vec<String>,
    pub from: Vec<PathBuf>,
    pub automatic: Automatic,
    pub pulling: Pulling,
    /// Tells a person which registry is contacted.
    pub announce: Option<fn(&str)>,
}

#[derive(Clone, Debug)]
pub enum GrantInput {
    /// The cluster, with these manifests laid over it.
    Live(Vec<PathBuf>),
    /// Manifests, on a new cluster that is never asked.
    Offline(Offline),
}

#[derive(Clone, Debug, Default)]
pub struct Offline {
    pub paths: Vec<PathBuf>,
    /// A folder for kubectl to render.
    pub kustomization: Option<PathBuf>,
    /// The minor version of Kubernetes.
    pub minor: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub concurrency: usize,
    /// The deadline, on top of `wait`.
    pub timeout: Duration,
    /// How long a run that does not pass is tried again.
    pub wait: Duration,
}

impl Run {
    /// For a command that takes rights away. They belong to an account, so all that runs as it counts.
    /// Needs that are guessed from the grants would only repeat them, or excuse them.
    pub(crate) fn for_whole_accounts(mut self) -> Self {
        self.sources.automatic.other_users = true;
        self.sources.automatic.inference = false;
        self
    }
}

impl GrantInput {
    pub fn offline(paths: Vec<PathBuf>) -> Self {
        Self::Offline(Offline { paths, ..Offline::default() })
    }

    pub fn manifests(&self) -> &[PathBuf] {
        match self {
            Self::Live(paths) | Self::Offline(Offline { paths, .. }) => paths,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { concurrency: DEFAULT_CONCURRENCY, timeout: DEFAULT_TIMEOUT, wait: Duration::ZERO }
    }
}
