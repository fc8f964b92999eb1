//! The result of a run, which every output format shows.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::access::{Access, Scope};
use super::check::{Check, Verdict};
use super::finding::{Finding, Severity};
use super::need::Watching;
use super::provenance::Level;
use super::subject::Subject;

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub assessments: Vec<Assessment>,
    /// What a reader must know about the run as a whole, such as that no cluster was asked.
    pub notes: Vec<String>,
    /// Why the run as a whole could not tell: no connection, an interruption.
    pub failure: Option<String>,
    /// A scan passes when some of its workloads could not be judged; a check does not.
    pub tolerates_inconclusive: bool,
}

/// The checks of one subject, on behalf of one workload.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub profile: Profile,
    /// `None` when nobody was asked.
    pub method: Option<Method>,
    /// The columns of the matrix: cluster scope, the own namespace, then the others.
    pub scopes: Vec<Scope>,
    pub checks: Vec<Check>,
    /// What becomes of a request for this access after the authorizer has let it through.
    pub after_authorization: HashMap<Arc<Access>, Verdict>,
    pub findings: Vec<Finding>,
    /// Assumptions, and what could not be read.
    pub notes: Vec<String>,
    /// Why this subject could not be judged.
    pub failure: Option<String>,
}

/// Who was checked, and with which settings.
#[derive(Clone, Debug)]
pub struct Profile {
    pub subject: Subject,
    /// What the subject is, where a report has several for one workload: `installer`.
    pub role: Option<String>,
    pub workload: Option<WorkloadId>,
    pub probes: Vec<ProbeUsed>,
    pub version: Option<String>,
    /// The namespace that the operator runs in.
    pub own: String,
    /// `None` when no need depends on it. The text says how it is known: `WATCH_NAMESPACE is empty`.
    pub watching: Option<(Watching, String)>,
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

/// What a run comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// There are required checks, and every one is allowed.
    Pass,
    /// There is a gap, or a finding of severity `error`.
    Fail,
    /// No gap was proven, but the run could not tell.
    Inconclusive,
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
}

impl Report {
    /// A run that ended before anything could be checked.
    pub fn failed(failure: String) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.assessments.iter().flat_map(|assessment| &assessment.checks)
    }

    pub fn summary(&self) -> Summary {
        Summary::of(self.checks())
    }

    pub fn outcome(&self) -> Outcome {
        let outcomes: Vec<Outcome> = self.assessments.iter().filter_map(Assessment::bearing).collect();
        let is_open = self.failure.is_some()
            || !self.tolerates_inconclusive && outcomes.contains(&Outcome::Inconclusive);
        if outcomes.contains(&Outcome::Fail) {
            Outcome::Fail
        } else if is_open || !outcomes.contains(&Outcome::Pass) {
            Outcome::Inconclusive
        } else {
            Outcome::Pass
        }
    }

    /// `--strict`: optional checks become required, and warnings errors.
    pub fn make_strict(&mut self) {
        self.tolerates_inconclusive = false;
        for assessment in &mut self.assessments {
            // A need that may not apply proves no gap, however strict the run.
            let may_not_apply =
                |check: &Check| check.needs.iter().all(|provenance| provenance.undecided.is_some());
            let optional = assessment.checks.iter_mut().filter(|check| check.level == Level::Optional);
            for check in optional.filter(|check| !may_not_apply(check)) {
                check.level = Level::Required;
            }
            for finding in &mut assessment.findings {
                finding.severity = Severity::Error;
            }
        }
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
            findings: Vec::new(),
            notes: Vec::new(),
            failure: None,
        }
    }

    pub fn summary(&self) -> Summary {
        Summary::of(&self.checks)
    }

    pub fn outcome(&self) -> Outcome {
        self.bearing().unwrap_or(Outcome::Inconclusive)
    }

    /// Why inferred needs leave the question open, if they do. A guess proves neither a gap nor a pass.
    pub fn guesswork(&self) -> Option<&'static str> {
        let guesses =
            || self.checks.iter().filter(|check| check.level == Level::Optional && check.is_inferred());
        guesses().next()?;
        match self.summary() {
            Summary { required: 0, .. } => Some(
                "No probe matches and no log shows a refusal, so this run rests on inference alone: its needs are guesses from the account's own roles. --strict counts them; -p gives a probe, and --from a log or source code.",
            ),
            Summary { gaps: 0, .. } if guesses().any(Check::is_unmet) => Some(
                "What its log shows is allowed, but needs that are inferred from its own roles are not. --strict counts them.",
            ),
            _ => None,
        }
    }

    /// What this assessment adds to the run's outcome. A second account with nothing required
    /// adds nothing; the operator's own, with nothing required, is not a pass.
    fn bearing(&self) -> Option<Outcome> {
        let summary = self.summary();
        let has_error = self.findings.iter().any(|finding| finding.severity == Severity::Error);
        let has_doubt = self.checks.iter().any(|check| check.undecided().is_some());
        if summary.gaps > summary.baselined || has_error {
            Some(Outcome::Fail)
        } else if summary.unknown > 0 || has_doubt || self.failure.is_some() || self.guesswork().is_some() {
            Some(Outcome::Inconclusive)
        } else if summary.required > 0 {
            Some(Outcome::Pass)
        } else {
            self.profile.role.is_none().then_some(Outcome::Inconclusive)
        }
    }
}

impl Profile {
    pub const INSTALLER: &str = "installer";

    pub fn new(subject: Subject, own: &str) -> Self {
        let own = own.into();
        Self { subject, role: None, workload: None, probes: Vec::new(), version: None, own, watching: None }
    }

    pub fn is_installer(&self) -> bool {
        self.role.as_deref() == Some(Self::INSTALLER)
    }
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

impl Summary {
    fn of<'a>(checks: impl IntoIterator<Item = &'a Check>) -> Self {
        let mut summary = Self::default();
        for check in checks {
            let is_required = check.level == Level::Required;
            summary.checks += 1;
            summary.required += usize::from(is_required);
            summary.gaps += usize::from(check.is_gap());
            summary.baselined += usize::from(check.is_gap() && check.baselined);
            summary.unknown += usize::from(is_required && check.verdict.is_unknown());
        }
        summary
    }
}

impl Outcome {
    /// The plugin's exit status for this outcome.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Fail => 1,
            Self::Inconclusive => 3,
        }
    }
}

impl fmt::Display for WorkloadId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}/{}", self.namespace, self.resource, self.name)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
