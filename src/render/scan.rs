//! A scan on a terminal: one row per workload, and the gaps below.

use std::io::{self, Write};

use indexmap::IndexMap;
use itertools::Itertools;

use super::digest::Digest;
use super::matrix::Mark;
use super::options::Options;
use super::terminal::{Cell, QUIET, STRONG, Terminal, header, plain};
use super::{table, wording};
use crate::model::text::list;
use crate::model::{Assessment, Blocker, Omission, Outcome, Report};

/// For each workload.
const MOST_PROBLEMS: usize = 10;

pub fn write(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
    let mut text = Vec::new();
    body(&mut text, report, options)?;
    out.write_all(&text)?;
    if table::fits_screen(&text, &options.terminal) {
        Ok(())
    } else {
        table::verdict_again(out, report, options, &[])
    }
}

fn body(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
    let terminal = &options.terminal;
    table::headline(out, terminal, report, &wording::scan_headline(report))?;
    let mut judged = report.outcomes().collect_vec();
    judged.sort_by_cached_key(|(assessment, outcome)| {
        (*outcome != Outcome::Fail, !wording::is_fixable(assessment), *outcome == Outcome::Pass)
    });
    if !judged.is_empty() {
        let rows = judged.iter().map(|(assessment, outcome)| row(assessment, *outcome)).collect();
        writeln!(out)?;
        terminal.listing(out, header(["RESULT", "NAMESPACE", "WORKLOAD", "DETAIL"]), rows)?;
    }
    for (assessment, _) in judged {
        // Omissions are told once for all workloads, below.
        let mut digest = Digest { omissions: Vec::new(), notes: Vec::new(), ..Digest::of(assessment) };
        digest.problems.retain(|problem| problem.mark != Mark::Unknown);
        if !digest.problems.is_empty() || !digest.findings.is_empty() || !digest.accepted.is_empty() {
            writeln!(out)?;
            terminal.line(out, &wording::who(&assessment.profile), STRONG.underline())?;
            table::explanations(out, terminal, &digest, MOST_PROBLEMS)?;
            table::remarks(out, terminal, &digest)?;
            if let Some(command) = options.next(assessment) {
                table::next(out, terminal, &command)?;
            } else if wording::is_fixable(assessment) {
                // What came through a pipe cannot be given again by a command that is pasted.
                let (workload, own) = (wording::workload(&assessment.profile), &assessment.profile.own);
                let hint = format!(
                    "For the RBAC that is missing, give the same input to `fix {workload} -n {own}`."
                );
                terminal.line(out, &hint, QUIET)?;
            }
        }
    }
    omissions(out, terminal, report)?;
    table::notes_of_run(out, terminal, report)
}

fn row(assessment: &Assessment, outcome: Outcome) -> Vec<Cell> {
    let profile = &assessment.profile;
    let verdict = (wording::verdict(outcome).into(), table::outcome_style(outcome));
    vec![verdict, plain(&profile.own), plain(wording::workload(profile)), plain(detail(assessment))]
}

/// What came of one workload, and where its needs are from.
pub fn detail(assessment: &Assessment) -> String {
    match (&assessment.failure, assessment.inference_blocker()) {
        (Some(failure), _) => failure.message.lines().next().unwrap_or_default().to_owned(),
        _ if let Some(omission) = unread_program(assessment) => {
            format!("its program was not read ({})", omission.kind)
        }
        (_, Some(Blocker::OnlyInferred)) => wording::tally(assessment),
        _ if assessment.is_known_to_need_nothing() => wording::tally(assessment),
        _ if assessment.checks.is_empty() && assessment.findings.is_empty() => {
            "its needs are not known".into()
        }
        _ => format!("{} (from {})", wording::tally(assessment), wording::sources(assessment)),
    }
}

/// Why no need of a workload is known for certain.
fn unread_program(assessment: &Assessment) -> Option<&Omission> {
    let is_unknown = assessment.summary().required == 0;
    assessment.omissions.iter().find(|omission| is_unknown && omission.blocker().is_some())
}

/// One fault often hits many workloads, so each omission is told once.
fn omissions(out: &mut dyn Write, terminal: &Terminal, report: &Report) -> io::Result<()> {
    let mut workloads: IndexMap<&Omission, Vec<String>> = IndexMap::new();
    for assessment in &report.assessments {
        for omission in assessment.omissions.iter().filter(|omission| omission.blocker().is_some()) {
            let names = assessment.profile.workload.iter().map(|id| id.reference());
            workloads.entry(omission).or_default().extend(names);
        }
    }
    for (omission, names) in workloads {
        table::not_checked(out, terminal, &format!("{}: {omission}", list(names, 3)))?;
    }
    table::omissions(out, terminal, &report.omissions)
}
