//! A scan on a terminal: one row per workload, and the gaps below.

use std::io::{self, Write};

use indexmap::IndexMap;
use itertools::Itertools;

use super::options::Options;
use super::terminal::{Cell, STRONG, Terminal, header, plain};
use super::{table, wording};
use crate::model::text::list;
use crate::model::{Assessment, Blocker, Level, Omission, Outcome, Report, SourceKind};

pub fn write(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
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
    for (assessment, outcome) in judged {
        if outcome == Outcome::Fail || wording::is_fixable(assessment) {
            writeln!(out)?;
            terminal.line(out, &wording::who(&assessment.profile), STRONG.underline())?;
            table::explanations(out, terminal, assessment, false)?;
            table::findings(out, terminal, assessment)?;
            table::next(out, terminal, options.next(assessment))?;
        }
    }
    omissions(out, terminal, report)?;
    table::notes(out, terminal, &wording::run_notes(report))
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
        (_, Some(Blocker::OnlyInferred)) => wording::tally(assessment),
        _ if assessment.is_known_to_need_nothing() => wording::tally(assessment),
        _ if assessment.checks.is_empty() && assessment.findings.is_empty() => {
            "its needs are not known".into()
        }
        _ => format!("{} (from {})", wording::tally(assessment), sources(assessment)),
    }
}

fn sources(assessment: &Assessment) -> String {
    let needed = assessment.checks.iter().filter(|check| check.level != Level::Context);
    let kinds: Vec<SourceKind> =
        needed.flat_map(|check| check.needs.iter()).map(|need| need.source).unique().collect();
    if kinds.is_empty() { "nothing".into() } else { kinds.iter().sorted().join(", ") }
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
