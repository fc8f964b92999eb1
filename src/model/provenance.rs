//! Why a need exists, how it is known and how much it matters.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call_path::{CallPath, Entry};
use super::origin::Origin;

/// Why a need exists, and how much it matters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Provenance {
    pub source: SourceKind,
    pub trust: Trust,
    pub by: NeededBy,
    pub level: Level,
    pub basis: Basis,
    pub effect: Option<Effect>,
    pub reason: Option<String>,
    /// The upstream file that shows it.
    pub upstream: Option<String>,
    pub origin: Option<Origin>,
    /// How a program gets to the call.
    pub call_path: Option<Arc<CallPath>>,
    /// Set when it is not known whether the need applies: the reason, and the way out.
    pub undecided: Option<String>,
    /// The same for a need that is optional either way, so that it matters only under `--strict`.
    pub undecided_if_strict: Option<String>,
    /// It is needed wherever the operator watches. The planner sets this.
    pub follows_watch_scope: bool,
    /// The need's object name is merely the first that failed, so a fix must not be limited to it.
    pub name_is_sample: bool,
    /// A program's code does not show the namespace, so the need's scope is the widest that it could be.
    pub namespace_is_open: bool,
    /// The same for the object's name.
    pub name_is_open: bool,
    /// Its source is one that the run can do without, so an omission about it is excused.
    pub is_supplementary: bool,
}

/// The kind of evidence that a need comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SourceKind {
    Flag,
    Probe,
    /// A log, an event or an object's status.
    Log,
    Audit,
    Recording,
    /// Roles, or the permissions of a ClusterServiceVersion.
    Roles,
    GoSource,
    /// A Go executable.
    Binary,
    /// The watches file, charts and tasks of a Helm or Ansible operator.
    Image,
    Inference,
}

/// On whose word a need rests, from the least trusted. It decides what `fix` and `generate` may grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Trust {
    /// A log or an event, or a workload that a search came upon. Any tenant may have written it.
    Stranger,
    /// The workload that the caller named: its image, its roles, or the probe that its image's name picks.
    Workload,
    /// `--need`, or a probe that the caller gave.
    Caller,
}

/// What the NEEDED BY column says.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum NeededBy {
    Informer,
    /// An informer that the first read of its kind starts.
    CachedRead,
    /// A word or two: a reconciler's name, a role's, `log`.
    Named(String),
}

/// How much a check matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Level {
    /// Shown for comparison. It never fails a run.
    Context,
    /// The operator works without it. It fails a run only under `--strict`.
    Optional,
    /// A refusal is a gap.
    Required,
}

/// How a need is known, which decides how far the planner may interpret it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Basis {
    /// A probe, `--need` or source code says so. A name is dropped where no request carries one.
    Stated,
    /// A request was seen with exactly these attributes.
    Observed,
    /// A role or a marker promises it. Roles often name APIs that are not served, which is no gap.
    Declared,
    /// A guess from the operator's own roles and settings.
    Inferred,
}

/// What a gap does to the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Effect {
    /// It keeps running, with something stale or left undone.
    Degrades,
    /// It keeps running, but stops working.
    Hangs,
    /// Its process ends.
    Exits,
}

impl Provenance {
    /// A required need with nothing more to say.
    pub fn new(source: SourceKind, by: impl Into<NeededBy>, basis: Basis) -> Self {
        Self {
            source,
            trust: match source {
                SourceKind::Flag => Trust::Caller,
                SourceKind::Log | SourceKind::Audit => Trust::Stranger,
                _ => Trust::Workload,
            },
            by: by.into(),
            level: Level::Required,
            basis,
            effect: None,
            reason: None,
            upstream: None,
            origin: None,
            call_path: None,
            undecided: None,
            undecided_if_strict: None,
            follows_watch_scope: false,
            name_is_sample: false,
            namespace_is_open: false,
            name_is_open: false,
            is_supplementary: false,
        }
    }

    /// The same reason for a need that is at most optional.
    pub fn optional(&self) -> Self {
        Self {
            level: self.level.min(Level::Optional),
            undecided: None,
            undecided_if_strict: self.undecided.clone().or(self.undecided_if_strict.clone()),
            ..self.clone()
        }
    }

    /// Without a call path, only an informer, and what ends the operator, is taken to start with it.
    pub fn entry(&self) -> Entry {
        match &self.call_path {
            Some(path) => path.entry,
            None if self.by == NeededBy::Informer || self.effect == Some(Effect::Exits) => Entry::StartUp,
            None => Entry::Other,
        }
    }

    pub fn at(self, origin: Option<Origin>) -> Self {
        Self { origin, ..self }
    }

    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    /// The same reason for a need that may not apply. It cannot prove a gap, nor be ignored.
    pub fn undecided(self, why_unknown: &str) -> Self {
        match self.level {
            Level::Required => Self { undecided: Some(why_unknown.into()), ..self.optional() },
            Level::Optional if self.undecided.is_none() => {
                Self { undecided_if_strict: Some(why_unknown.into()), ..self }
            }
            _ => self,
        }
    }
}

impl SourceKind {
    /// Whether the plugin derived the need by itself. Nobody stated it, and no request was seen.
    pub fn is_worked_out(self) -> bool {
        matches!(self, Self::Inference | Self::Binary | Self::Image | Self::GoSource)
    }

    /// Whether outsiders can write to it. An operator logs what it is sent, and anybody can send a
    /// request that is audited.
    pub fn is_log(self) -> bool {
        matches!(self, Self::Log | Self::Audit)
    }
}

impl NeededBy {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Informer => "informer",
            Self::CachedRead => "cached read",
            Self::Named(name) => name,
        }
    }
}

impl From<&str> for NeededBy {
    fn from(name: &str) -> Self {
        Self::Named(name.into())
    }
}

impl fmt::Display for SourceKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Flag => "--need",
            Self::Probe => "probe",
            Self::Log => "logs",
            Self::Audit => "audit log",
            Self::Recording => "recording",
            Self::Roles => "roles",
            Self::GoSource => "Go source",
            Self::Binary => "binary",
            Self::Image => "image",
            Self::Inference => "inference",
        })
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
