//! What keeps a run from passing, and the one function that decides what it comes to.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

/// A reason why a run does not pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Blocker {
    /// A required check is forbidden or not served.
    Gap,
    /// A finding has the severity `error`.
    ErrorFinding,
    /// Under `excess --strict`, something is granted that is not needed.
    Excess,
    /// `fix` or `generate` left out a rule that is needed, as it may not grant it.
    Withheld,
    /// The API server failed, or the run was cut short. Another try could find gaps.
    Unanswered,
    /// The caller may not ask about the subject.
    NotPermitted,
    /// A need is refused, and it is not known whether it applies.
    Undecided,
    /// A source of needs was not read in full.
    Omitted,
    /// Every need is a guess.
    OnlyInferred,
    /// What is known to be needed is allowed, but a guess is refused.
    InferredGap,
    NothingRequired,
}

/// Why a subject could not be judged.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub blocker: Blocker,
    /// It may have several lines.
    pub message: String,
}

/// Every command's exit status, and every format's verdict, comes from here.
pub fn outcome(blockers: &[Blocker]) -> Outcome {
    if blockers.iter().any(|blocker| blocker.is_proof()) {
        Outcome::Fail
    } else if blockers.is_empty() {
        Outcome::Pass
    } else {
        Outcome::Inconclusive
    }
}

impl Blocker {
    /// Whether it shows that something is wrong. The others only leave the question open.
    pub fn is_proof(self) -> bool {
        matches!(self, Self::Gap | Self::ErrorFinding | Self::Excess | Self::Withheld)
    }
}

impl Failure {
    pub fn new(blocker: Blocker, message: impl Into<String>) -> Self {
        Self { blocker, message: message.into() }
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

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_run_without_blockers_passes() {
        assert_eq!(outcome(&[]), Outcome::Pass);
        assert_eq!(outcome(&[Blocker::Omitted]), Outcome::Inconclusive);
    }

    #[test]
    fn a_proven_gap_outweighs_what_is_not_known() {
        assert_eq!(outcome(&[Blocker::Unanswered, Blocker::Gap, Blocker::Omitted]), Outcome::Fail);
    }
}
