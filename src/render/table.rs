//! A report on a terminal. It answers in order: is it broken, where, why, what do I type next.

use std::io::{self, Write};

use anstyle::Style;
use itertools::Itertools;
use textwrap::core::display_width;

use super::digest::{self, Digest};
use super::options::Options;
use super::terminal::{BAD, DOUBTFUL, GOOD, PLAIN, QUIET, STRONG, Terminal, plain};
use super::{entry, grid, wording};
use crate::model::text::{count, list, printable, sentence};
use crate::model::{Assessment, Level, Omission, Outcome, Report, Severity};

/// The lines of a small terminal, less the one that the prompt takes.
const SCREEN: usize = 23;
/// How many rows a matrix is tried with, until the report fits a screen.
const ROWS: [usize; 6] = [16, 8, 5, 3, 2, 1];
const MOST_PROBLEMS: usize = 10;

pub fn write(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
    let digests = report.assessments.iter().map(Digest::of).collect_vec();
    let text = |most_rows| {
        let mut text = Vec::new();
        body(&mut text, report, &digests, options, most_rows).map(|()| text)
    };
    let ending = ending(report, options)?;
    // Several causes are too long for a screen whatever the matrix does, so that keeps its rows.
    let has_one_cause = digests.iter().map(|digest| digest.problems.len()).sum::<usize>() == 1;
    let mut longest = None;
    for most_rows in ROWS.into_iter().take(if has_one_cause { ROWS.len() } else { 1 }) {
        let text = text(most_rows)?;
        let whole = [&text[..], &ending].concat();
        if fits_screen(&whole, &options.terminal) {
            return out.write_all(&whole);
        }
        longest.get_or_insert(text);
    }
    out.write_all(&longest.unwrap_or_default())?;
    verdict_again(out, report, options, &digests)?;
    out.write_all(ending.trim_ascii_start())
}

fn body(
    out: &mut dyn Write,
    report: &Report,
    digests: &[Digest],
    options: &Options,
    most_rows: usize,
) -> io::Result<()> {
    let terminal = &options.terminal;
    headline(out, terminal, report, &options.headline(report))?;
    let is_alone = digests.len() == 1;
    let (told, quiet): (Vec<_>, Vec<_>) = digests.iter().partition(|digest| is_alone || !digest.is_empty());
    if !quiet.is_empty() {
        let names = list(quiet.iter().map(|it| wording::workload(&it.assessment.profile)).unique(), 4);
        terminal.line(out, &format!("No gap in {names}"), PLAIN)?;
    }
    for digest in told {
        subject(out, terminal, digest.assessment, is_alone)?;
        if was_asked(digest.assessment) {
            let marks = digest.problems.iter().map(|problem| problem.mark).collect_vec();
            grid::write(out, terminal, digest.assessment, &marks, most_rows)?;
            explanations(out, terminal, digest, MOST_PROBLEMS)?;
        }
        remarks(out, terminal, digest)?;
    }
    omissions(out, terminal, &report.omissions)?;
    notes(out, terminal, if report.outcome() == Outcome::Fail { &report.removals } else { &[] })
}

pub fn write_wide(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
    let terminal = &options.terminal;
    headline(out, terminal, report, &options.headline(report))?;
    let digests = report.assessments.iter().map(Digest::whole).collect_vec();
    for digest in &digests {
        subject(out, terminal, digest.assessment, digests.len() == 1)?;
        grid::write_whole(out, terminal, digest.assessment)?;
        explanations(out, terminal, digest, usize::MAX)?;
        call_paths(out, terminal, digest.assessment)?;
        remarks(out, terminal, digest)?;
    }
    omissions(out, terminal, &report.omissions)?;
    notes_of_run(out, terminal, report)?;
    entry::write(out, terminal, report)?;
    verdict_again(out, report, options, &digests)?;
    fixes(out, report, options)
}

fn subject(
    out: &mut dyn Write,
    terminal: &Terminal,
    assessment: &Assessment,
    is_alone: bool,
) -> io::Result<()> {
    if !is_alone {
        writeln!(out)?;
    }
    terminal.line(out, &wording::who(&assessment.profile), if is_alone { PLAIN } else { STRONG })?;
    if let Some((_, text)) = wording::overall_blocker(assessment) {
        writeln!(out)?;
        lines(out, terminal, text)?;
    }
    Ok(())
}

fn was_asked(assessment: &Assessment) -> bool {
    assessment.method.is_some() || assessment.checks.iter().any(|check| !check.verdict.is_unknown())
}

/// What is left out, and what to type next.
fn ending(report: &Report, options: &Options) -> io::Result<Vec<u8>> {
    let mut out = Vec::new();
    if report.outcome() != Outcome::Pass {
        writeln!(out)?;
    }
    options.terminal.line(&mut out, &digest::rest(report), QUIET)?;
    fixes(&mut out, report, options)?;
    Ok(out)
}

fn fixes(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
    if options.fix_arguments.is_none() && report.assessments.iter().any(wording::is_fixable) {
        return options.terminal.line(
            out,
            "For the RBAC that is missing, run the same command with `fix`.",
            STRONG,
        );
    }
    let commands = report.assessments.iter().filter_map(|assessment| options.next(assessment));
    commands.unique().try_for_each(|command| next(out, &options.terminal, &command))
}

/// Only a command is ever wider than the terminal, which then wraps it.
pub fn fits_screen(text: &[u8], terminal: &Terminal) -> bool {
    let height = |line: &str| terminal.width.map_or(1, |width| display_width(line).div_ceil(width).max(1));
    String::from_utf8_lossy(text).lines().map(height).sum::<usize>() <= SCREEN
}

/// For a report whose first line has scrolled away.
pub fn verdict_again(
    out: &mut dyn Write,
    report: &Report,
    options: &Options,
    digests: &[Digest],
) -> io::Result<()> {
    writeln!(out)?;
    options.terminal.line(out, &options.headline(report), headline_style(report))?;
    let mut gaps = digests.iter().flat_map(|digest| &digest.problems).filter(|problem| problem.is_gap());
    match gaps.next().filter(|_| digests.len() == 1) {
        Some(first) => options.terminal.paragraph(out, plain("First: "), &first.what(), PLAIN),
        None => Ok(()),
    }
}

fn headline_style(report: &Report) -> Style {
    if wording::is_partial_pass(report) { DOUBTFUL.bold() } else { outcome_style(report.outcome()).bold() }
}

pub fn headline(out: &mut dyn Write, terminal: &Terminal, report: &Report, text: &str) -> io::Result<()> {
    terminal.line(out, text, headline_style(report))?;
    match &report.failure {
        Some(failure) => lines(out, terminal, &sentence(failure)),
        None => Ok(()),
    }
}

pub fn outcome_style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Pass => GOOD,
        Outcome::Fail => BAD,
        Outcome::Inconclusive => DOUBTFUL,
    }
}

/// Never wrapped, so that it can be copied.
pub fn next(out: &mut dyn Write, terminal: &Terminal, command: &str) -> io::Result<()> {
    writeln!(out, "{} {command}", terminal.paint("Next:", STRONG))
}

/// A text of our own that has several lines, such as the grant that a caller needs.
fn lines(out: &mut dyn Write, terminal: &Terminal, text: &str) -> io::Result<()> {
    for line in text.split('\n') {
        match line.strip_prefix("  ") {
            Some(rule) if rule.starts_with("- ") => writeln!(out, "  {}", printable(rule))?,
            Some(detail) => terminal.paragraph(out, plain("  "), detail, PLAIN)?,
            None => terminal.line(out, line, PLAIN)?,
        }
    }
    Ok(())
}

pub fn explanations(
    out: &mut dyn Write,
    terminal: &Terminal,
    digest: &Digest,
    shown: usize,
) -> io::Result<()> {
    let problems = &digest.problems;
    for problem in problems.iter().take(shown) {
        writeln!(out)?;
        let title = format!("{} [{}]", problem.what(), problem.code());
        terminal.paragraph(
            out,
            (format!("{}: ", problem.size()), grid::mark_style(problem.mark).bold()),
            &title,
            STRONG,
        )?;
        for (label, text) in problem.explanation() {
            terminal.paragraph(out, (format!("  {label:<8}"), QUIET), &text, PLAIN)?;
        }
    }
    if problems.len() > shown {
        writeln!(out)?;
        terminal.line(
            out,
            &format!("{}; -o wide shows all.", count(problems.len() - shown, "more cause")),
            QUIET,
        )?;
    }
    Ok(())
}

/// For each need that is read from a program, when the call is made and how the code gets there.
fn call_paths(out: &mut dyn Write, terminal: &Terminal, assessment: &Assessment) -> io::Result<()> {
    let needed = assessment.checks.iter().filter(|check| check.level != Level::Context);
    let paths = needed
        .filter_map(|check| Some((check.needs.iter().find_map(|it| it.call_path.as_ref())?, &check.access)));
    for (index, ((path, target), checks)) in
        paths.chunk_by(|(path, access)| (*path, &access.target)).into_iter().enumerate()
    {
        if index == 0 {
            writeln!(out, "\n{}", terminal.paint("Calls:", STRONG))?;
        }
        let verbs = list(checks.map(|(_, access)| &access.verb).unique(), 8);
        terminal.paragraph(out, plain("  "), &format!("{verbs} {target}, {path}"), PLAIN)?;
    }
    Ok(())
}

/// All that is no check: findings, omissions, what the team's file accepts, and notes.
pub fn remarks(out: &mut dyn Write, terminal: &Terminal, digest: &Digest) -> io::Result<()> {
    for finding in &digest.findings {
        let style = if finding.severity == Severity::Error { BAD } else { DOUBTFUL.bold() };
        let place = finding.origin.as_ref().map(|origin| format!(" See {origin}.")).unwrap_or_default();
        writeln!(out)?;
        terminal.paragraph(
            out,
            (format!("{}: ", finding.severity), style),
            &format!("{}{place} [{}]", finding.message, finding.code),
            PLAIN,
        )?;
    }
    for omission in &digest.omissions {
        not_checked(out, terminal, &omission.to_string())?;
    }
    for accepted in &digest.accepted {
        terminal.paragraph(out, ("accepted: ".into(), DOUBTFUL), accepted, PLAIN)?;
    }
    notes(out, terminal, &digest.notes)
}

/// Those that stop a pass. The others are among the notes.
pub fn omissions(out: &mut dyn Write, terminal: &Terminal, omissions: &[Omission]) -> io::Result<()> {
    for omission in omissions.iter().filter(|omission| omission.blocker().is_some()) {
        not_checked(out, terminal, &omission.to_string())?;
    }
    Ok(())
}

pub fn not_checked(out: &mut dyn Write, terminal: &Terminal, text: &str) -> io::Result<()> {
    writeln!(out)?;
    terminal.paragraph(out, ("omission: ".into(), DOUBTFUL.bold()), text, PLAIN)
}

pub fn notes_of_run(out: &mut dyn Write, terminal: &Terminal, report: &Report) -> io::Result<()> {
    let mut of_run = wording::run_notes(report);
    of_run.push(wording::circumstances(report) + ".");
    notes(out, terminal, &of_run)
}

pub fn notes(out: &mut dyn Write, terminal: &Terminal, notes: &[String]) -> io::Result<()> {
    if !notes.is_empty() {
        writeln!(out)?;
    }
    notes.iter().try_for_each(|note| terminal.paragraph(out, ("note: ".into(), QUIET), note, QUIET))
}
