//! Problems that are not the verdict of one check.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::origin::Origin;
use super::outcome::Blocker;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    pub code: FindingCode,
    pub severity: Severity,
    pub message: String,
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingCode {
    MissingServiceAccount,
    NoToken,
    InvalidRoleCopy,
    RoleRefused,
    RefusedInstall,
    InvalidSetting,
    MissingNamespace,
    DanglingBinding,
    IneffectiveRule,
    InvalidObject,
    IgnoredMarker,
    NotRbac,
    UncoveredVersion,
    AlwaysAllow,
    UnusedSetting,
    UnusedEntry,
    ExpiredEntry,
}

impl FindingCode {
    /// Whether it is only about grants that do nothing, and so says nothing of whether the operator works.
    pub fn is_about_tidiness(self) -> bool {
        matches!(self, Self::DanglingBinding | Self::IneffectiveRule)
    }
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Severity {
    /// It fails a run only under `--strict`.
    Warning,
    /// It fails the run.
    Error,
}

impl Finding {
    pub fn new(code: FindingCode, message: impl Into<String>) -> Self {
        let severity = match code {
            FindingCode::MissingServiceAccount
            | FindingCode::NoToken
            | FindingCode::InvalidSetting
            | FindingCode::InvalidRoleCopy
            | FindingCode::RefusedInstall
            | FindingCode::RoleRefused => Severity::Error,
            _ => Severity::Warning,
        };
        Self { code, severity, message: message.into(), origin: None }
    }

    pub fn blocker(&self) -> Option<Blocker> {
        (self.severity == Severity::Error).then_some(Blocker::ErrorFinding)
    }

    pub fn at(self, origin: Option<Origin>) -> Self {
        Self { origin, ..self }
    }
}

impl fmt::Display for FindingCode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
