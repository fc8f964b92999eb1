//! The checks of one subject, and what keeps them from being a pass.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::access::{Access, Scope};
use super::check::{Cause, CauseCode, Check, Verdict};
use super::finding::{Finding, FindingCode, Severity};
use super::omission::{Omission, OmissionKind};
use super::outcome::{Blocker, Failure};
use super::profile::{Coverage, Profile};
use super::provenance::Level;

const ONLY_INFERRED: &str = "No probe matches and no log shows a refusal, so this run rests on inference alone: \
    its needs are guesses from the account's own roles. Its image gives the real ones (see --pull), -p a probe, and --from a log.";
const INFERRED_GAP: &str = "What its log shows is allowed, but needs that are inferred from its own roles are not. --strict counts them.";
const NOTHING_TO_CHECK: &str =
    "There is nothing to check. Name a workload, or give needs with -p, --from or --need.";
const NEEDS_NOT_KNOWN: &str = "Nothing shows what this workload needs: no probe matches it, and neither its log nor its roles say. \
    Its image may (see --pull), or give needs with -p, --from or --need.";
pub const NOTHING_REQUIRED: &str = "No check is required, so nothing was proven.";

/// The checks of one subject, on behalf of one workload.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub profile: Profile,
    /// `None` when nobody was asked.
    pub method: Option<Method>,
    /// The columns of the matrix: cluster scope, the own namespace, then the others.
    pub scopes: Vec<Scope>,
    pub checks: Vec<Check>,
    /// How a request for this access fails even once it is authorized.
    pub after_authorization: HashMap<Arc<Access>, Verdict>,
    /// What is refused cluster-wide and needed there only if the operator watches all namespaces, which
    /// nothing says and its Roles put in doubt. Each has the namespaces in which it is granted.
    pub maybe_confined: HashMap<Arc<Access>, Vec<Scope>>,
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    /// What was assumed. A note never changes the outcome.
    pub notes: Vec<String>,
    pub failure: Option<Failure>,
    /// A scan may pass although this one could not be judged, as the caller knows that already.
    pub is_excused: bool,
}

/// How the authorizer was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// SelfSubjectAccessReviews, impersonating the subject.
    Impersonate,
    /// SubjectAccessReviews that name the subject and its groups.
    Sar,
    /// SelfSubjectAccessReviews: the caller is the subject.
    #[serde(rename = "self")]
    Caller,
}

/// The totals of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    /// Every check, context included.
    pub checks: usize,
    /// Required checks that are forbidden or not served.
    pub gaps: usize,
    /// Required checks without an answer.
    pub unknown: usize,
    /// Required checks.
    pub required: usize,
    /// The gaps that the baseline already has.
    pub baselined: usize,
    /// The gaps that the team's file accepts.
    pub accepted: usize,
}

impl Summary {
    pub(super) fn of<'a>(checks: impl IntoIterator<Item = &'a Check>) -> Self {
        let mut summary = Self::default();
        for check in checks {
            let is_required = check.level == Level::Required;
            summary.checks += 1;
            summary.required += usize::from(is_required);
            summary.gaps += usize::from(check.is_gap());
            summary.baselined += usize::from(check.is_gap() && check.baselined);
            summary.accepted += usize::from(check.is_gap() && check.accepted.is_some());
            summary.unknown += usize::from(is_required && check.verdict.is_unknown());
        }
        summary
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl Assessment {
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            method: None,
            scopes: vec![Scope::Cluster],
            checks: Vec::new(),
            after_authorization: HashMap::new(),
            maybe_confined: HashMap::new(),
            findings: Vec::new(),
            omissions: Vec::new(),
            notes: Vec::new(),
            failure: None,
            is_excused: false,
        }
    }

    pub fn summary(&self) -> Summary {
        Summary::of(&self.checks)
    }

    pub fn blockers(&self) -> Vec<Blocker> {
        let mut blockers: BTreeSet<Blocker> = BTreeSet::new();
        for check in &self.checks {
            blockers.extend(self.blocker_of(check));
        }
        blockers.extend(self.findings.iter().filter_map(Finding::blocker));
        blockers.extend(self.omissions.iter().filter_map(Omission::blocker));
        blockers.extend(self.failure.as_ref().map(|failure| failure.blocker));
        blockers.extend(self.inference_blocker());
        if self.requires_nothing() && !self.is_known_to_need_nothing() {
            blockers.insert(Blocker::NothingRequired);
        }
        blockers.into_iter().collect()
    }

    pub fn blocker_of(&self, check: &Check) -> Option<Blocker> {
        match (check.blocker()?, &self.failure) {
            // A question that the caller may not ask is no fault of the server.
            (Blocker::Unanswered, Some(Failure { blocker: Blocker::NotPermitted, .. })) => {
                Some(Blocker::NotPermitted)
            }
            (blocker, _) => Some(blocker),
        }
    }

    /// The blocker that no check, finding or omission shows, in words.
    pub fn overall_blocker(&self) -> Option<(Blocker, &str)> {
        if let Some(failure) = &self.failure {
            return Some((failure.blocker, &failure.message));
        }
        match self.inference_blocker() {
            Some(Blocker::OnlyInferred) => Some((Blocker::OnlyInferred, ONLY_INFERRED)),
            Some(blocker) => Some((blocker, INFERRED_GAP)),
            None if self.is_known_to_need_nothing() => None,
            None if self.profile.coverage != Coverage::Partial && self.requires_nothing() => {
                Some((Blocker::NothingRequired, NOTHING_REQUIRED))
            }
            None if self.checks.is_empty() && self.uncovered_release().is_none() => {
                let advice = if self.profile.workload.is_some() { NEEDS_NOT_KNOWN } else { NOTHING_TO_CHECK };
                Some((Blocker::NothingRequired, advice))
            }
            None if self.requires_nothing() => Some((Blocker::NothingRequired, NOTHING_REQUIRED)),
            None => None,
        }
    }

    /// Why nothing may be known of an operator that has a probe.
    fn uncovered_release(&self) -> Option<&Omission> {
        self.omissions.iter().find(|omission| omission.kind == OmissionKind::UncoveredRelease)
    }

    /// Inferred needs are read from the very grants that are under test, so they prove no pass.
    pub fn inference_blocker(&self) -> Option<Blocker> {
        let (mut has_guess, mut has_refused_guess, mut has_required) = (false, false, false);
        for check in self.checks.iter().filter(|check| check.level != Level::Context) {
            if check.blocker() == Some(Blocker::Gap) {
                return None;
            }
            if check.is_inferred() {
                has_guess = true;
                has_refused_guess |= check.is_unmet() && !check.is_set_aside();
            } else {
                has_required |= check.level == Level::Required;
            }
        }
        if has_guess && !has_required {
            Some(Blocker::OnlyInferred)
        } else if has_refused_guess {
            Some(Blocker::InferredGap)
        } else {
            None
        }
    }

    /// The cause that shows a pod running as `default` by mistake. Every pod there would share a grant to that.
    pub fn default_by_mistake(&self) -> Option<&Cause> {
        if self.profile.subject.namespace().is_none() || self.profile.subject.name() != "default" {
            return None;
        }
        self.checks
            .iter()
            .filter_map(|check| check.cause.as_deref())
            .find(|cause| cause.code == CauseCode::WrongSubject)
    }

    /// Where the access of a cluster-wide check is granted today, if it may be needed only there.
    pub fn confinement_of(&self, check: &Check) -> Option<&[Scope]> {
        self.maybe_confined.get(&check.access).filter(|_| check.scope == Scope::Cluster).map(Vec::as_slice)
    }

    /// Whether its needs are all that it uses, so that a right which is not among them can go.
    pub fn has_complete_needs(&self) -> bool {
        self.profile.coverage != Coverage::Partial && !self.omissions.iter().any(Omission::may_hide_need)
    }

    /// Such as a product's webhook that reads no object. By itself, it would prove nothing.
    pub fn is_known_to_need_nothing(&self) -> bool {
        self.profile.is_one_of_several
            && self.profile.coverage != Coverage::Partial
            && self.requires_nothing()
    }

    pub(super) fn requires_nothing(&self) -> bool {
        self.checks.iter().all(|check| check.level != Level::Required)
    }

    /// `--strict`: optional checks become required, and warnings errors.
    pub fn make_strict(&mut self) {
        for check in self.checks.iter_mut().filter(|check| check.level == Level::Optional) {
            check.make_strict();
        }
        // That one is about the command line, and not about the install.
        for finding in self.findings.iter_mut().filter(|finding| finding.code != FindingCode::UnusedSetting) {
            finding.severity = Severity::Error;
        }
    }
}
