//! The matrix on a terminal. It answers in order: is it broken, where, why, what do I type next.

use std::cmp::Reverse;
use std::io::{self, Write};

use anstyle::Style;
use itertools::Itertools;

use super::matrix::{Column, Mark, Matrix, Row};
use super::options::Options;
use super::terminal::{BAD, Cell, DOUBTFUL, GOOD, PLAIN, QUIET, STRONG, Terminal, header, plain};
use super::{problems, wording};
use crate::model::text::{count, list, printable, sentence};
use crate::model::{Assessment, Level, Omission, Outcome, Report, STANDARD_VERBS, Severity};

/// A table of more rows is folded, so that it fits a screen.
const MOST_ROWS: usize = 16;
const MOST_PROBLEMS: usize = 10;

pub fn write(out: &mut dyn Write, report: &Report, options: &Options, is_wide: bool) -> io::Result<()> {
    let terminal = &options.terminal;
    headline(out, terminal, report, &options.headline(report))?;
    // What concerns the whole run stands with the only subject's own remarks, or after all of them.
    let is_alone = report.assessments.len() == 1;
    for assessment in &report.assessments {
        if !is_alone {
            writeln!(out)?;
        }
        terminal.line(out, &wording::who(&assessment.profile), if is_alone { PLAIN } else { STRONG })?;
        if let Some((_, text)) = wording::overall_blocker(assessment) {
            writeln!(out)?;
            lines(out, terminal, text)?;
        }
        let was_asked =
            assessment.method.is_some() || assessment.checks.iter().any(|check| !check.verdict.is_unknown());
        if was_asked || is_wide {
            matrix(out, terminal, assessment, is_wide)?;
            explanations(out, terminal, assessment, is_wide)?;
        }
        if is_wide {
            call_paths(out, terminal, assessment)?;
        }
        findings(out, terminal, assessment)?;
        omissions(out, terminal, &assessment.omissions)?;
        if !is_alone {
            notes(out, terminal, &wording::notes(assessment))?;
        }
    }
    omissions(out, terminal, &report.omissions)?;
    let mut small_print = if is_alone { wording::notes(&report.assessments[0]) } else { Vec::new() };
    small_print.extend(wording::run_notes(report));
    notes(out, terminal, &small_print)?;
    for command in report.assessments.iter().filter_map(|assessment| options.next(assessment)).unique() {
        next(out, terminal, Some(command))?;
    }
    Ok(())
}

pub fn headline(out: &mut dyn Write, terminal: &Terminal, report: &Report, text: &str) -> io::Result<()> {
    let style = if wording::is_partial_pass(report) { DOUBTFUL } else { outcome_style(report.outcome()) };
    terminal.line(out, text, style.bold())?;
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
pub fn next(out: &mut dyn Write, terminal: &Terminal, command: Option<String>) -> io::Result<()> {
    command.map_or(Ok(()), |command| writeln!(out, "\n{} {command}", terminal.paint("Next:", STRONG)))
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

fn matrix(
    out: &mut dyn Write,
    terminal: &Terminal,
    assessment: &Assessment,
    is_wide: bool,
) -> io::Result<()> {
    let most_columns = match terminal.width {
        Some(width) if !is_wide => (width.saturating_sub(39) / 13).clamp(3, 8),
        _ => 8,
    };
    let mut matrix = Matrix::of(assessment, most_columns);
    let folded = if is_wide { 0 } else { fold(&mut matrix) };
    if matrix.rows.is_empty() {
        return Ok(());
    }
    let titles = matrix.columns.iter().map(|column| column.title()).collect_vec();
    let extra = if is_wide { vec!["EVIDENCE", "GRANTED BY"] } else { Vec::new() };
    let head = header(
        ["RESOURCE", "VERBS", "NEEDED BY"].into_iter().chain(titles.iter().map(String::as_str)).chain(extra),
    );
    writeln!(out)?;
    terminal.table(
        out,
        std::iter::once(head)
            .chain(matrix.rows.iter().map(|row| cells(row, &matrix.columns, terminal, is_wide)))
            .collect(),
    )?;
    let mut legend = Vec::new();
    if folded > 0 {
        legend.push(format!("{} with everything allowed; -o wide shows all.", count(folded, "more row")));
    }
    for (column, title) in matrix.columns.iter().zip(&titles).filter(|(column, _)| column.scopes.len() > 1) {
        let names =
            list(column.scopes.iter().filter_map(|scope| scope.namespace()), if is_wide { 100 } else { 5 });
        legend.push(format!("{title}: {}{names}.", if column.is_mixed { "the worst of " } else { "" }));
    }
    if matrix.rows.iter().any(Row::has_context) {
        legend.push("In (brackets): not needed there, shown for comparison.".into());
    }
    legend.iter().try_for_each(|line| terminal.line(out, line, QUIET))
}

/// Makes a long table short, one step at a time. Returns how many allowed rows are left out.
fn fold(matrix: &mut Matrix) -> usize {
    // Alternatives that are not relied on.
    matrix.rows.retain(|row| row.worst() >= Mark::Allowed);
    let unmet = |matrix: &Matrix| matrix.rows.iter().filter(|row| row.worst() > Mark::Allowed).count();
    if matrix.rows.len() > MOST_ROWS {
        matrix.merge(|row| row.targets.clone());
    }
    if unmet(matrix) > MOST_ROWS {
        matrix.merge(|row| (row.verbs.clone(), (row.worst() == Mark::Allowed).then(|| row.targets.clone())));
    }
    // Beside a gap, what is allowed matters less. Leaving out a single row would save nothing.
    let kept = if unmet(matrix) == 0 { MOST_ROWS } else { unmet(matrix).max(MOST_ROWS / 2) };
    if matrix.rows.len() <= kept + 1 {
        return 0;
    }
    matrix.rows.sort_by_key(|row| (Reverse(row.worst()), !row.verbs.contains(&"watch")));
    matrix.rows.drain(kept..).count()
}

fn cells(row: &Row, columns: &[Column], terminal: &Terminal, is_wide: bool) -> Vec<Cell> {
    let marks = row
        .marks(columns)
        .into_iter()
        .map(|mark| (mark.label(terminal.has_unicode).into(), mark_style(mark)));
    let needed_by = row.needed_by();
    let needed_by = match needed_by.len() {
        count if count > 2 && !is_wide => format!("{} +{}", needed_by[0], count - 1),
        _ => needed_by.join(", "),
    };
    let targets = match row.targets.len() {
        count if count > 3 => format!("{}, {} and {} more", row.targets[0], row.targets[1], count - 2),
        _ => row.targets.iter().join(", "),
    };
    let mut cells =
        [targets, verbs(&row.verbs, is_wide), needed_by].map(plain).into_iter().chain(marks).collect_vec();
    if is_wide {
        let relevant =
            || row.all_checks().filter(|check| check.level != Level::Context || row.worst() < Mark::Allowed);
        let reasons =
            row.all_checks().filter(|check| check.verdict.is_allowed()).map(|check| check.verdict.reason());
        let bindings = reasons
            .filter(|reason| !reason.is_empty())
            .unique()
            .map(|reason| wording::granted_by(reason))
            .unique();
        cells.extend(
            [relevant().map(|check| check.evidence).unique().join(", "), list(bindings, 2)].map(plain),
        );
    }
    cells
}

/// Seven or eight verbs would wrap over several lines.
fn verbs(verbs: &[&str], is_wide: bool) -> String {
    let missing = STANDARD_VERBS.iter().filter(|verb| !verbs.contains(verb)).collect_vec();
    match missing[..] {
        _ if is_wide || verbs.len() + missing.len() > STANDARD_VERBS.len() => verbs.join(" "),
        [] => "all".into(),
        [verb] => format!("all but {verb}"),
        _ => verbs.join(" "),
    }
}

fn mark_style(mark: Mark) -> Style {
    match mark {
        Mark::Allowed => GOOD,
        Mark::NotServed | Mark::Forbidden => BAD,
        _ if mark < Mark::Allowed => QUIET,
        _ => DOUBTFUL,
    }
}

pub fn explanations(
    out: &mut dyn Write,
    terminal: &Terminal,
    assessment: &Assessment,
    is_wide: bool,
) -> io::Result<()> {
    let problems = problems::of(assessment);
    let shown = if is_wide { problems.len() } else { MOST_PROBLEMS };
    for problem in problems.iter().take(shown) {
        writeln!(out)?;
        let title = format!("{} [{}]", problem.what(), problem.code());
        terminal.paragraph(
            out,
            (format!("{}: ", problem.size()), mark_style(problem.mark).bold()),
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

pub fn findings(out: &mut dyn Write, terminal: &Terminal, assessment: &Assessment) -> io::Result<()> {
    for finding in assessment
        .findings
        .iter()
        .sorted_by_key(|finding| (finding.severity != Severity::Error, finding.code))
    {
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
    Ok(())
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
    terminal.paragraph(out, ("not checked: ".into(), DOUBTFUL.bold()), text, PLAIN)
}

pub fn notes(out: &mut dyn Write, terminal: &Terminal, notes: &[String]) -> io::Result<()> {
    if !notes.is_empty() {
        writeln!(out)?;
    }
    notes.iter().try_for_each(|note| terminal.paragraph(out, ("note: ".into(), QUIET), note, QUIET))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_standard_verbs_are_shortened() {
        assert_eq!(verbs(&STANDARD_VERBS, false), "all");
        assert_eq!(verbs(&STANDARD_VERBS[1..], false), "all but get");
        assert!(verbs(&[&STANDARD_VERBS[..], &["bind"]].concat(), false).ends_with("deletecollection bind"));
    }
}
