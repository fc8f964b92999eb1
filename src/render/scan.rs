//! A scan on a terminal: one row per workload, and the gaps below.

use std::io::{self, Write};

use itertools::Itertools;

use super::options::Options;
use super::terminal::{STRONG, header, plain};
use super::{table, wording};
use crate::model::{Assessment, Basis, Level, Outcome, Report};

pub fn write(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
    let terminal = &options.terminal;
    table::headline(out, terminal, report, &wording::scan_headline(report))?;
    let assessments = report
        .assessments
        .iter()
        .sorted_by_key(|a| (a.outcome() != Outcome::Fail, !wording::is_fixable(a)))
        .collect_vec();
    let rows = assessments.iter().map(|assessment| {
        let (profile, outcome) = (&assessment.profile, assessment.outcome());
        let detail = match &assessment.failure {
            Some(failure) => failure.lines().next().unwrap_or_default().to_owned(),
            None if assessment.guesswork().is_some() && !wording::is_fixable(assessment) => {
                "its inferred needs are allowed".into()
            }
            None => wording::tally(std::slice::from_ref(assessment))
                .trim_start_matches("no check is required, ")
                .into(),
        };
        let workload = profile.workload.as_ref().map(|id| id.reference()).unwrap_or_default();
        let verdict = (wording::verdict(outcome).into(), table::outcome_style(outcome));
        vec![plain(&profile.own), plain(workload), plain(sources(assessment)), verdict, plain(detail)]
    });
    if !assessments.is_empty() {
        writeln!(out)?;
        terminal.table(
            out,
            std::iter::once(header(["NAMESPACE", "WORKLOAD", "NEEDS FROM", "RESULT", "DETAIL"]))
                .chain(rows)
                .collect(),
        )?;
    }
    for assessment in
        assessments.into_iter().filter(|a| a.outcome() == Outcome::Fail || wording::is_fixable(a))
    {
        writeln!(out)?;
        terminal.line(out, &wording::who(&assessment.profile), STRONG.underline())?;
        table::explanations(out, terminal, assessment, false)?;
        table::findings(out, terminal, assessment)?;
        table::next(out, terminal, options.next(assessment))?;
    }
    table::notes(out, terminal, &report.notes)
}

fn sources(assessment: &Assessment) -> String {
    let needs = || {
        assessment
            .checks
            .iter()
            .filter(|check| check.level != Level::Context)
            .flat_map(|check| check.needs.iter())
    };
    let has = |basis| needs().any(|provenance| provenance.basis == basis);
    let others = [(Basis::Observed, "logs"), (Basis::Inferred, "inference")]
        .into_iter()
        .filter(|(basis, _)| has(*basis));
    let probe = assessment.profile.probes.first().map(|_| "probe");
    Some(probe.into_iter().chain(others.map(|(_, name)| name)).join(", "))
        .filter(|names| !names.is_empty())
        .unwrap_or("nothing".into())
}
