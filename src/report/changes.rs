//! How the workloads of two reports differ, whatever their verdicts.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use serde::Serialize;

use super::published::{Assessment, Check, Report};
use super::sight::has_omission;
use crate::model::Level;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes<'a> {
    /// What an account needs now, and did not. An account counts if the other report read all of its needs.
    pub needs_added: Vec<&'a Check>,
    /// What it no longer needs.
    pub needs_dropped: Vec<&'a Check>,
    pub versions: Vec<VersionChange<'a>>,
    pub workloads_added: Vec<&'a str>,
    pub workloads_gone: Vec<&'a str>,
}

#[derive(Serialize)]
pub struct VersionChange<'a> {
    pub workload: &'a str,
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
}

impl<'a> Changes<'a> {
    pub fn between(old: &'a Report, new: &'a Report) -> Self {
        let (before, after) = (versions(old), versions(new));
        let mut versions = Vec::new();
        for (workload, old) in &before {
            if let Some(new) = after.get(workload).filter(|new| *new != old) {
                versions.push(VersionChange { workload, old: *old, new: *new });
            }
        }
        let passed_over: HashSet<&str> = new.passed_over.iter().flatten().map(String::as_str).collect();
        let is_gone = |workload: &&str| {
            new.error.is_none() && !after.contains_key(workload) && !passed_over.contains(workload)
        };
        Self {
            needs_added: needs_beyond(new, old),
            needs_dropped: needs_beyond(old, new),
            versions,
            workloads_added: after
                .keys()
                .copied()
                .filter(|it| old.error.is_none() && !before.contains_key(it))
                .collect(),
            workloads_gone: before.keys().copied().filter(is_gone).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.needs_added.is_empty()
            && self.needs_dropped.is_empty()
            && self.versions.is_empty()
            && self.workloads_added.is_empty()
            && self.workloads_gone.is_empty()
    }
}

fn versions(report: &Report) -> BTreeMap<&str, Option<&str>> {
    let with_workload = report.assessments.iter().filter(|assessment| !assessment.workload.is_empty());
    // A workload's own account comes first, and the last of a key stays.
    with_workload.rev().map(|it| (it.workload.as_str(), it.version.as_deref())).collect()
}

fn needs(report: &Report) -> impl Iterator<Item = &Check> {
    report.checks.iter().filter(|check| check.level != Level::Context && !check.inferred)
}

/// The needs of `these` that `those` lacks, although it could have shown them.
fn needs_beyond<'a>(these: &'a Report, those: &Report) -> Vec<&'a Check> {
    let is_omitted = has_omission(those);
    let is_unread = |assessment: &&Assessment| assessment.error.is_some() || is_omitted(&assessment.subject);
    let mut read: HashSet<&str> = those.assessments.iter().map(|it| it.subject.as_str()).collect();
    for assessment in those.assessments.iter().filter(is_unread) {
        read.remove(assessment.subject.as_str());
    }
    let known: HashSet<_> = needs(those).map(Check::key).collect();
    let beyond =
        needs(these).filter(|check| read.contains(check.subject.as_str()) && !known.contains(&check.key()));
    beyond.unique_by(|check| check.key()).collect()
}
