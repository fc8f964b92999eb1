//! One question to the authorizer, and its answer.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::access::{Access, Scope};
use super::call_path::Entry;
use super::need::RoleKind;
use super::origin::Origin;
use super::outcome::Blocker;
use super::provenance::{Basis, Effect, Level, Provenance, Trust};

/// One cell of the matrix. A run can hold a million, so every string is shared.
#[derive(Clone, Debug)]
pub struct Check {
    pub access: Arc<Access>,
    pub scope: Scope,
    pub purpose: Purpose,
    pub level: Level,
    /// The needs behind it. For a context cell, those of the same access elsewhere.
    pub needs: Arc<[Arc<Provenance>]>,
    pub verdict: Verdict,
    pub evidence: Evidence,
    pub cause: Option<Arc<Cause>>,
    /// Changes to the operator's settings, each of which would remove the need.
    pub avoided_by: Vec<Arc<str>>,
    /// The gap is in the baseline, so it does not fail the run.
    pub baselined: bool,
    /// Why the team's file accepts the refusal, which then stops no pass.
    pub accepted: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Purpose {
    /// The subject sends this request.
    Request,
    /// The subject grants this to others, so an RBAC rule of its own must cover it, literally.
    Hold,
}

/// What the real request would get. Each holds the reason, which may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    Allowed(AllowedBy, Arc<str>),
    /// No authorizer allows it.
    Forbidden(Arc<str>),
    /// An authorizer refuses it outright, so no grant can help.
    Denied(Arc<str>),
    NotServed(Arc<str>),
    Unknown(Arc<str>),
}

/// Which authorizer said yes. Only what RBAC allows counts as held, or changes with a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AllowedBy {
    Rbac,
    Other,
}

/// What a verdict rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Evidence {
    /// The API server answered this very check.
    AccessReview,
    /// The API server listed the subject's rules, and they were matched here.
    RulesReview,
    /// The write was tried with `dryRun=All`.
    DryRun,
    /// RBAC objects were evaluated here.
    Manifests,
    /// The API server's list of resources.
    Discovery,
}

/// The nearest miss behind a forbidden check.
///
/// The texts name neither the check's verb nor its namespace, so that gaps with one cause have
/// equal texts and are explained once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    pub code: CauseCode,
    pub message: String,
    /// The smallest edit that grants the check.
    pub repair: String,
    /// The role or binding to edit, as `Kind [namespace/]name`.
    pub object: Option<String>,
    /// The rule's position in that role, from 1.
    pub rule: Option<usize>,
    pub origin: Option<Origin>,
    /// The kind and name of a role that grants the check, and lacks only a binding.
    pub unbound_role: Option<(RoleKind, String)>,
    /// The role to edit is bound cluster-wide, so the right was meant to hold everywhere.
    pub is_meant_cluster_wide: bool,
}

/// The kinds of near miss, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CauseCode {
    DeniedByAuthorizer,
    Escalation,
    NamespacedGrant,
    OtherNamespace,
    ResourceNames,
    WrongSubject,
    MissingRole,
    Aggregation,
    UnboundRole,
    WrongApiGroup,
    MisspelledResource,
    MissingVerb,
    MissingSubresource,
    NoRule,
}

impl Check {
    /// A required check that is forbidden or not served.
    pub fn is_gap(&self) -> bool {
        self.level == Level::Required && self.verdict.is_refusal()
    }

    /// A refusal of something that the operator uses, required or not.
    pub fn is_unmet(&self) -> bool {
        self.level != Level::Context && self.verdict.is_refusal()
    }

    /// The caller knows of its refusal, and has decided to live with it.
    pub fn is_set_aside(&self) -> bool {
        self.baselined || self.accepted.is_some()
    }

    /// Why it is not known whether this check, which is not allowed, is a gap.
    pub fn undecided(&self) -> Option<&str> {
        if self.level != Level::Optional || self.verdict.is_allowed() || self.accepted.is_some() {
            return None;
        }
        self.needs.iter().find_map(|need| need.undecided.as_deref())
    }

    pub fn blocker(&self) -> Option<Blocker> {
        if self.accepted.is_some() {
            None
        } else if self.is_gap() && !self.baselined {
            Some(Blocker::Gap)
        } else if self.level == Level::Required && self.verdict.is_unknown() {
            Some(Blocker::Unanswered)
        } else if self.undecided().is_some() {
            Some(Blocker::Undecided)
        } else {
            None
        }
    }

    /// Makes an optional check required. A need that may not apply proves no gap, even then.
    pub(super) fn make_strict(&mut self) {
        let why_unknown = |need: &Provenance| need.undecided.clone().or(need.undecided_if_strict.clone());
        if self.verdict.is_allowed() || self.needs.iter().any(|need| why_unknown(need).is_none()) {
            self.level = Level::Required;
            return;
        }
        let needs = self
            .needs
            .iter()
            .map(|need| Provenance { undecided: why_unknown(need), ..Provenance::clone(need) });
        self.needs = needs.map(Arc::new).collect();
    }

    pub fn is_inferred(&self) -> bool {
        self.needs.iter().all(|provenance| provenance.basis == Basis::Inferred)
    }

    /// Whether a log or an event shows it, and nothing else requires it.
    pub fn rests_on_logs(&self) -> bool {
        self.needs.iter().any(|need| need.source.is_log())
            && self.needs.iter().all(|need| need.source.is_log() || need.level < Level::Required)
    }

    /// The needs that give it its level. An optional need does not vouch for what a log requires.
    pub fn deciding_needs(&self) -> impl Iterator<Item = &Provenance> {
        let level = self.needs.iter().map(|need| need.level).max();
        self.needs.iter().map(|need| &**need).filter(move |need| Some(need.level) == level)
    }

    /// The best word that it rests on.
    pub fn trust(&self) -> Trust {
        self.deciding_needs().map(|need| need.trust).max().unwrap_or(Trust::Stranger)
    }

    /// What a fix must grant: the access, without its name if every need has that only as a sample.
    pub fn grantable(&self) -> Cow<'_, Access> {
        if self.needs.iter().all(|provenance| provenance.name_is_sample) {
            Cow::Owned(self.access.unnamed())
        } else {
            Cow::Borrowed(&self.access)
        }
    }

    /// The worst that a refusal does to the operator.
    pub fn effect(&self) -> Option<Effect> {
        self.needs.iter().filter_map(|provenance| provenance.effect).max()
    }

    /// What first leads to it.
    pub fn entry(&self) -> Entry {
        self.deciding_needs().map(Provenance::entry).min().unwrap_or(Entry::Other)
    }

    /// Who needs it, each once.
    pub fn needed_by(&self) -> impl Iterator<Item = &str> {
        itertools::Itertools::unique(self.needs.iter().map(|provenance| provenance.by.as_str()))
    }
}

impl Verdict {
    pub fn is_allowed(&self) -> bool {
        matches!(self, Self::Allowed(..))
    }

    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::Forbidden(_) | Self::Denied(_))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }

    /// The real request is known to fail.
    pub fn is_refusal(&self) -> bool {
        self.is_forbidden() || matches!(self, Self::NotServed(_))
    }

    pub fn reason(&self) -> &Arc<str> {
        match self {
            Self::Allowed(_, reason)
            | Self::Forbidden(reason)
            | Self::Denied(reason)
            | Self::NotServed(reason)
            | Self::Unknown(reason) => reason,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Allowed(..) => "allowed",
            Self::Forbidden(_) | Self::Denied(_) => "forbidden",
            Self::NotServed(_) => "not served",
            Self::Unknown(_) => "unknown",
        })
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for CauseCode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
