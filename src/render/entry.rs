//! The entry of the team's file that would settle a workload, ready to paste.

use std::io::{self, Write};

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value, json};

use super::terminal::{STRONG, Terminal};
use crate::model::text::printable;
use crate::model::{API_VERSION, Assessment, Blocker, Check, Report, Target};
use crate::team::DEFAULT_PATH;
use crate::yaml;

const REASON: &str = "Say why this does not matter here.";

pub fn write(out: &mut dyn Write, terminal: &Terminal, report: &Report) -> io::Result<()> {
    let by_workload = report.assessments.iter().filter_map(|it| Some((it.profile.workload.as_ref()?, it)));
    let mut workloads = Vec::new();
    for (id, assessments) in &by_workload.chunk_by(|(id, _)| *id) {
        let accept = assessments.flat_map(|(_, assessment)| acceptances(assessment)).unique().collect_vec();
        if !accept.is_empty() {
            workloads.push(json!({"name": format!("{}/{}", id.namespace, id.reference()), "accept": accept}));
        }
    }
    if workloads.is_empty() {
        return Ok(());
    }
    let (lead, document) = match &report.circumstances.config {
        Some(path) => (format!("add it to {path}"), json!({"workloads": workloads})),
        None => (
            format!("save it as {DEFAULT_PATH}"),
            json!({"apiVersion": API_VERSION, "kind": "Config", "workloads": workloads}),
        ),
    };
    writeln!(out)?;
    terminal.line(
        out,
        &format!("To accept what you have found harmless, keep its entry and {lead}:"),
        STRONG,
    )?;
    yaml::block(&document).lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
}

fn acceptances(assessment: &Assessment) -> Vec<Value> {
    let is_open = |check: &&Check| matches!(check.blocker(), Some(Blocker::Gap | Blocker::Undecided));
    let mut verbs: IndexMap<&Target, Vec<&str>> = IndexMap::new();
    for check in assessment.checks.iter().filter(is_open) {
        verbs.entry(&check.access.target).or_default().push(&check.access.verb);
    }
    let mut entries = Vec::new();
    for (target, verbs) in verbs {
        let target = match target {
            Target::Url(path) => path.clone(),
            Target::Resource(resource) if resource.name.is_empty() => resource.qualified(),
            Target::Resource(resource) => format!("{}:{}", resource.qualified(), resource.name),
        };
        entries
            .push(json!({"need": format!("{}:{target}", verbs.iter().unique().join(",")), "reason": REASON}));
    }
    // One that another try may close is nothing to decide on.
    for omission in assessment.omissions.iter().filter(|it| it.blocker() == Some(Blocker::Omitted)) {
        entries.push(match &omission.origin {
            Some(origin) => json!({"omission": omission.kind, "at": origin.file, "reason": REASON}),
            None => json!({"omission": omission.kind, "reason": REASON}),
        });
    }
    entries
}
