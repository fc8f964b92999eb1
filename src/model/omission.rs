//! What a source of needs could not read. Needs may hide there, so it stops a pass.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::origin::Origin;
use super::outcome::Blocker;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Omission {
    pub kind: OmissionKind,
    pub origin: Option<Origin>,
    /// What was left out, and how to close the omission.
    pub message: String,
    pub status: OmissionStatus,
    /// The verbs that what was left out may need, on any resource.
    pub may_need: Vec<String>,
    /// It is about source code, and the program that was built from that shows what was left out.
    pub is_closed_by_program: bool,
    /// Why the team's file accepts it.
    pub accepted_because: Option<Arc<str>>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Deserialize,
    Serialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum OmissionKind {
    /// A line shows a request, but is cut short, broken or names nobody
    UnreadableLine,
    /// An input holds more than is kept of it
    LimitReached,
    /// An input names a kind or a role that could not be found
    UnresolvedKind,
    /// The operator makes a call whose kind could not be told
    UnresolvedCall,
    /// An input, or an object in it, is nothing that can be read
    UnrecognisedInput,
    /// A source could not be fetched
    Unavailable,
    /// A container has no probe, and its image was not to be fetched
    UnreadImage,
    /// The operator's probe does not cover its release, and nothing else gave its needs
    UncoveredRelease,
    /// A log shows requests that never reached the authorizer
    NotAuthenticated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OmissionStatus {
    Open,
    /// Open because the API server or a registry failed, so another try may close it.
    ServerFault,
    /// `--accept` names its kind, or the team's file accepts it.
    Accepted,
    /// It is in a source that the run can do without.
    Excused,
}

impl Omission {
    pub fn new(kind: OmissionKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            origin: None,
            message: message.into(),
            status: OmissionStatus::Open,
            may_need: Vec::new(),
            is_closed_by_program: false,
            accepted_because: None,
        }
    }

    pub fn at(self, origin: Option<Origin>) -> Self {
        Self { origin, ..self }
    }

    pub fn with_status(self, status: OmissionStatus) -> Self {
        Self { status, ..self }
    }

    pub fn blocker(&self) -> Option<Blocker> {
        match self.status {
            OmissionStatus::Open => Some(Blocker::Omitted),
            OmissionStatus::ServerFault => Some(Blocker::Unanswered),
            OmissionStatus::Accepted | OmissionStatus::Excused => None,
        }
    }

    /// A call that may never be made stops no pass, but no right may be taken from it either.
    pub fn may_hide_need(&self) -> bool {
        self.blocker().is_some() || self.status == OmissionStatus::Excused && !self.may_need.is_empty()
    }

    pub fn accept_if_in(&mut self, accepted: &[OmissionKind]) {
        if self.may_hide_need() && accepted.contains(&self.kind) {
            self.status = OmissionStatus::Accepted;
        }
    }
}

impl fmt::Display for OmissionKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// The message, and what it means for the run.
impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { kind, message, .. } = self;
        match self.status {
            // Nothing tells whether the needs that are given are all that it hides.
            OmissionStatus::Open if *kind == OmissionKind::UnresolvedCall && !self.is_closed_by_program => {
                write!(f, "{message} Then add --accept {kind}")
            }
            OmissionStatus::Open | OmissionStatus::ServerFault => {
                write!(f, "{message} To go without it: --accept {kind}")
            }
            OmissionStatus::Accepted => write!(f, "{message} [{kind}, accepted]"),
            OmissionStatus::Excused => write!(f, "{message} [{kind}]"),
        }
    }
}
