//! The result of a run, which every output format shows.

use std::collections::BTreeSet;

use super::assessment::{Assessment, Summary};
use super::check::Check;
use super::circumstances::Circumstances;
use super::omission::{Omission, OmissionKind, OmissionStatus};
use super::outcome::{Blocker, Outcome, outcome};
use super::profile::WorkloadId;

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub assessments: Vec<Assessment>,
    /// What could not be read of the inputs that every subject shares.
    pub omissions: Vec<Omission>,
    /// What a reader must know about the run as a whole, such as that no cluster was asked.
    pub notes: Vec<String>,
    /// Why the run as a whole could not tell: no connection, an interruption.
    pub failure: Option<String>,
    /// For a scan, the workloads that show no sign of being operators.
    pub passed_over: Option<Vec<WorkloadId>>,
    /// Those of the notes that say what the manifests take away, which may be the cause of a gap.
    pub removals: Vec<String>,
    pub circumstances: Circumstances,
}

impl Report {
    /// A run that ended before anything could be checked.
    pub fn failed(failure: String) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.assessments.iter().flat_map(|assessment| &assessment.checks)
    }

    /// Those of the inputs, then those of each subject.
    pub fn all_omissions(&self) -> impl Iterator<Item = &Omission> {
        self.omissions.iter().chain(self.assessments.iter().flat_map(|assessment| &assessment.omissions))
    }

    pub fn summary(&self) -> Summary {
        Summary::of(self.checks())
    }

    pub fn outcome(&self) -> Outcome {
        outcome(&self.blockers())
    }

    /// Each subject with what it comes to. An omission in a shared input may hide a need of any subject.
    pub fn outcomes(&self) -> impl Iterator<Item = (&Assessment, Outcome)> {
        let shared: BTreeSet<Blocker> = self.omissions.iter().filter_map(Omission::blocker).collect();
        self.assessments.iter().map(move |assessment| {
            let mut blockers = assessment.blockers();
            blockers.extend(&shared);
            (assessment, outcome(&blockers))
        })
    }

    pub fn blockers(&self) -> Vec<Blocker> {
        let mut counted: BTreeSet<Blocker> = self.omissions.iter().filter_map(Omission::blocker).collect();
        if self.failure.is_some() {
            counted.insert(Blocker::Unanswered);
        }
        let mut has_pass = false;
        for assessment in &self.assessments {
            let blockers = assessment.blockers();
            has_pass |= blockers.is_empty() && !assessment.requires_nothing() || assessment.is_excused;
            counted.extend(blockers.into_iter().filter(|blocker| !self.tolerates(assessment, *blocker)));
        }
        if !has_pass && counted.is_empty() {
            counted.insert(Blocker::NothingRequired);
        }
        counted.into_iter().collect()
    }

    /// Whether the run can pass on its other subjects, although this one has the blocker.
    pub fn tolerates(&self, assessment: &Assessment, blocker: Blocker) -> bool {
        match blocker {
            _ if blocker.is_proof() => false,
            Blocker::NothingRequired if assessment.profile.may_need_nothing() => true,
            _ => assessment.is_excused,
        }
    }

    /// For a scan: excuses each workload of which nothing is known, if `--accept` names the reason.
    pub fn excuse_accepted(&mut self) {
        for assessment in &mut self.assessments {
            let blockers = assessment.blockers();
            let is_unknown =
                |blocker: &Blocker| matches!(blocker, Blocker::NothingRequired | Blocker::OnlyInferred);
            assessment.is_excused = !blockers.is_empty()
                && blockers.iter().all(is_unknown)
                && assessment.omissions.iter().any(|omission| omission.status == OmissionStatus::Accepted);
        }
    }

    /// `--accept`: omissions of these kinds no longer stop a pass.
    pub fn accept(&mut self, kinds: &[OmissionKind]) {
        let of_subjects = self.assessments.iter_mut().flat_map(|assessment| &mut assessment.omissions);
        for omission in self.omissions.iter_mut().chain(of_subjects) {
            omission.accept_if_in(kinds);
        }
    }
}
