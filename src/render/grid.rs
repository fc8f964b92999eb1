//! The matrix on a terminal.

use std::io::{self, Write};

use anstyle::Style;
use itertools::Itertools;

use super::matrix::{Column, Mark, Matrix, Row};
use super::terminal::{BAD, Cell, DOUBTFUL, GOOD, QUIET, Terminal, header, plain};
use super::wording;
use crate::model::text::{count, list};
use crate::model::{Assessment, Level, STANDARD_VERBS};

const MOST_COLUMNS: usize = 8;

/// Every row, with its evidence and the binding that grants it.
pub fn write_whole(out: &mut dyn Write, terminal: &Terminal, assessment: &Assessment) -> io::Result<()> {
    draw(out, terminal, &Matrix::of(assessment, MOST_COLUMNS), true, 0)
}

/// The rows whose worst mark is one of these, joined and then cut until there are no more than `most`.
pub fn write(
    out: &mut dyn Write,
    terminal: &Terminal,
    assessment: &Assessment,
    marks: &[Mark],
    most: usize,
) -> io::Result<()> {
    if marks.is_empty() {
        return Ok(());
    }
    let fitting = |width: usize| (width.saturating_sub(39) / 13).clamp(3, MOST_COLUMNS);
    let mut matrix = Matrix::of(assessment, terminal.width.map_or(MOST_COLUMNS, fitting));
    matrix.rows.retain(|row| marks.contains(&row.worst()));
    if matrix.rows.len() > most {
        matrix.merge(|row| row.targets.clone());
    }
    if matrix.rows.len() > most {
        matrix.merge(|row| row.verbs.clone());
    }
    let cut = matrix.rows.drain(most.min(matrix.rows.len())..).count();
    matrix.drop_blank_columns();
    draw(out, terminal, &matrix, false, cut)
}

fn draw(
    out: &mut dyn Write,
    terminal: &Terminal,
    matrix: &Matrix,
    is_wide: bool,
    cut: usize,
) -> io::Result<()> {
    if matrix.rows.is_empty() {
        return Ok(());
    }
    let titles = matrix.columns.iter().map(|column| column.title()).collect_vec();
    let extra = if is_wide { vec!["EVIDENCE", "GRANTED BY"] } else { Vec::new() };
    let head = header(
        ["RESOURCE", "VERBS", "NEEDED BY"].into_iter().chain(titles.iter().map(String::as_str)).chain(extra),
    );
    let rows = matrix.rows.iter().map(|row| cells(row, &matrix.columns, terminal, is_wide));
    writeln!(out)?;
    terminal.table(out, std::iter::once(head).chain(rows).collect())?;
    let mut legend = Vec::new();
    if cut > 0 {
        legend.push(format!("And {}.", count(cut, "more row")));
    }
    for (column, title) in matrix.columns.iter().zip(&titles).filter(|(column, _)| column.scopes.len() > 1) {
        let names =
            list(column.scopes.iter().filter_map(|scope| scope.namespace()), if is_wide { 100 } else { 5 });
        legend.push(format!("{title}: {}{names}.", if column.is_mixed { "the worst of " } else { "" }));
    }
    if matrix.rows.iter().any(Row::has_context) {
        legend.push("In (brackets): not needed there, shown for comparison.".into());
    }
    if legend.is_empty() { Ok(()) } else { terminal.line(out, &legend.join(" "), QUIET) }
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

pub fn mark_style(mark: Mark) -> Style {
    match mark {
        Mark::Allowed => GOOD,
        Mark::NotServed | Mark::Forbidden => BAD,
        _ if mark < Mark::Allowed => QUIET,
        _ => DOUBTFUL,
    }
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
