//! What a run is asked to do, with every file already read.

use std::fmt;
use std::str::FromStr;

use semver::Version;

use crate::manifests::{Kind, Object};
use crate::model::{Method, Need, Subject};
use crate::probe::{Phase, Probe, WatchRequest};
use crate::rbac::Policy;
use crate::sources::Collected;

/// The one feature that belongs to the cluster and not to a probe.
pub const OWNERS_ENFORCED: &str = "owner-references-enforced";

#[derive(Clone, Default)]
pub struct Request {
    pub workload: Option<WorkloadRef>,
    pub subject: Option<Subject>,
    /// Stands in for the caller, where no cluster is asked.
    pub default_subject: Option<Subject>,
    /// The account that installs a ClusterServiceVersion.
    pub installer: Option<Subject>,
    /// From `-n` or the kubeconfig.
    pub namespace: String,

    pub probes: Vec<Probe>,
    /// From `--need`.
    pub needs: Vec<Need>,
    /// From `--from`: logs and source code, roles, and ClusterServiceVersions.
    pub collected: Collected,
    pub declared_roles: Policy,
    pub csvs: Vec<Object>,
    /// Set when `--from` was given, even if nothing in it was recognised.
    pub has_sources: bool,
    /// The inputs of `--from` in which nothing was.
    pub unrecognised: Vec<String>,
    /// Whether a workload's logs and events add to its needs.
    pub reads_logs: bool,
    /// Whether a workload with no probe gets needs guessed from its own roles.
    pub infers: bool,

    pub version: Option<Version>,
    pub settings: Vec<(String, String)>,
    pub features: Vec<String>,
    pub phases: Vec<Phase>,
    /// With the flag that gave it.
    pub watch: Option<(WatchRequest, &'static str)>,
    pub shown: Vec<String>,

    /// `None` takes the first that the caller is allowed.
    pub method: Option<Method>,
    pub exact: bool,
    pub strict: bool,
    pub dry_run_roles: bool,
}

/// `deploy/NAME` and the like.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkloadRef {
    pub kind: Kind,
    pub name: String,
}

impl Request {
    /// Whether the user said what is needed, so that nothing has to be guessed.
    pub fn states_needs(&self) -> bool {
        !self.probes.is_empty() || !self.needs.is_empty() || self.has_sources
    }

    /// Whether the run would be empty without its unrecognised inputs.
    pub fn has_nothing_else(&self) -> bool {
        let counts =
            [self.probes.len(), self.needs.len(), self.csvs.len(), self.declared_roles.roles().count()];
        self.workload.is_none() && self.collected.is_empty() && counts == [0; 4]
    }
}

impl FromStr for WorkloadRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const SHORT_NAMES: [(Kind, &str); 6] = [
            (Kind::Deployment, "deploy"),
            (Kind::StatefulSet, "sts"),
            (Kind::DaemonSet, "ds"),
            (Kind::Pod, "po"),
            (Kind::ClusterServiceVersion, "csv"),
            (Kind::ServiceAccount, "sa"),
        ];
        let usage = "write deploy/NAME, sts/NAME, ds/NAME, pod/NAME, csv/NAME or sa/NAME";
        let (kind, name) =
            text.split_once('/').filter(|(_, name)| !name.is_empty() && !name.contains('/')).ok_or(usage)?;
        let word = kind.split('.').next().unwrap_or(kind).to_lowercase();
        let is_named = |(kind, short): &&(Kind, &str)| {
            [short, kind.api().plural, &kind.to_string().to_lowercase()].contains(&word.as_str())
        };
        SHORT_NAMES
            .iter()
            .find(is_named)
            .map(|&(kind, _)| Self { kind, name: name.into() })
            .ok_or(usage.into())
    }
}

impl fmt::Display for WorkloadRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}
