//! Who was checked, with which settings, and how far its needs are known.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::need::Watching;
use super::subject::Subject;
use itertools::Itertools;

/// Who was checked, and with which settings.
#[derive(Clone, Debug)]
pub struct Profile {
    pub subject: Subject,
    pub kind: AccountKind,
    /// An input names it, and the user did not.
    pub is_named_by_input: bool,
    /// The run is about other workloads too, so this one may need nothing.
    pub is_one_of_several: bool,
    /// It is one of several, is granted nothing, and shows no sign of using the API server.
    pub may_be_idle: bool,
    pub workload: Option<WorkloadId>,
    pub probes: Vec<ProbeUsed>,
    /// The paths of those that a scan was given, and that are for this workload.
    pub own_probes: Vec<Arc<str>>,
    pub coverage: Coverage,
    pub extent: Extent,
    pub version: Option<String>,
    /// The namespace that the operator runs in.
    pub own: String,
    /// `None` when no need depends on it.
    pub watch: Option<WatchScope>,
    /// The namespaces were given, and the workload watches only those once it has this `NAME=VALUE`.
    pub confining_setting: Option<String>,
}

/// A probe that gave needs, and how far it can be trusted.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ProbeUsed {
    /// The probe's name.
    pub name: String,
    /// The range of releases that it covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub versions: Option<String>,
    /// The releases whose source was read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// The releases that were recorded while running.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recorded: Vec<String>,
    /// Its needs are known to be incomplete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkloadId {
    pub namespace: String,
    /// The plural, such as `deployments`.
    pub resource: &'static str,
    pub name: String,
}

impl WorkloadId {
    /// As it is typed: `deploy/NAME`.
    pub fn reference(&self) -> String {
        let kind = match self.resource {
            "deployments" => "deploy",
            "statefulsets" => "sts",
            "daemonsets" => "ds",
            "clusterserviceversions" => "csv",
            plural => plural.trim_end_matches('s'),
        };
        format!("{kind}/{}", self.name)
    }
}

impl fmt::Display for WorkloadId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}/{}", self.namespace, self.resource, self.name)
    }
}

/// What an account is to the workload.
#[derive(Clone, Debug, PartialEq)]
pub enum AccountKind {
    /// The one that was asked about.
    Main,
    /// One that a ClusterServiceVersion grants rights to.
    Operator,
    /// The one that installs a ClusterServiceVersion.
    Installer,
    /// A second account, by the name of the probe's reconciler that uses it.
    Reconciler(String),
}

/// The namespaces that an operator watches, and how that is known.
#[derive(Clone, Debug)]
pub struct WatchScope {
    pub watching: Watching,
    pub basis: WatchBasis,
    /// The same in words: `WATCH_NAMESPACE is empty`.
    pub source: String,
}

/// From the least to the most certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WatchBasis {
    /// Nothing says, so all namespaces are taken.
    Assumed,
    /// A setting that most operators use for it.
    Convention,
    /// A probe, or OLM, says where to look.
    Stated,
    /// A flag of this run.
    Given,
}

/// How much of an operator's needs a source holds, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    #[default]
    Partial,
    /// It claims to hold them all, but is not known to be about the release that runs.
    Claimed,
    /// It holds all those of the release that runs.
    Complete,
}

/// What a pass is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// The program that runs, as its image, its binary or the built-in probe of its image shows it.
    Program,
    /// No program was read, so only the needs that the caller gave.
    Given,
    /// Nothing was given either, so only the refusals in its logs and events.
    Logged,
}

impl Profile {
    pub fn new(subject: Subject, own: &str) -> Self {
        Self {
            subject,
            kind: AccountKind::Main,
            is_named_by_input: false,
            is_one_of_several: false,
            may_be_idle: false,
            workload: None,
            probes: Vec::new(),
            own_probes: Vec::new(),
            coverage: Coverage::Partial,
            extent: Extent::Program,
            version: None,
            own: own.into(),
            watch: None,
            confining_setting: None,
        }
    }

    /// Whether it may well have nothing to do, as a second account or a chart's web server may.
    pub fn may_need_nothing(&self) -> bool {
        self.may_be_idle || self.kind != AccountKind::Main
    }

    pub fn watching(&self) -> Option<&Watching> {
        self.watch.as_ref().map(|watch| &watch.watching)
    }
}

impl WatchScope {
    /// Every namespace that either of the two covers.
    pub fn union(self, other: Self) -> Self {
        match (&self.watching, &other.watching) {
            (Watching::Listed(these), Watching::Listed(those)) => {
                if HashSet::<&String>::from_iter(these).is_superset(&HashSet::from_iter(those)) {
                    return self;
                }
                Self {
                    watching: Watching::Listed(these.iter().chain(those).unique().cloned().collect()),
                    source: format!("{} and {}", self.source, other.source),
                    ..self
                }
            }
            (Watching::Listed(_), Watching::All | Watching::Unknown(_))
            | (Watching::Unknown(_), Watching::All) => other,
            _ => self,
        }
    }
}

impl AccountKind {
    /// The word for it, where a report has several accounts for one workload.
    pub fn role(&self) -> Option<&str> {
        match self {
            Self::Main => None,
            Self::Operator => Some("operator"),
            Self::Installer => Some("installer"),
            Self::Reconciler(name) => Some(name),
        }
    }
}
