//! GitHub-flavoured Markdown that fits in one comment: what is not allowed, why, and what to type next.

use std::io::{self, Write};

use itertools::Itertools;

use super::matrix::{Mark, Matrix, Row};
use super::options::{Options, TOOL, VERSION};
use super::remarks::{self, Remark, Section};
use super::wording;
use crate::model::text::{count, list, printable, sentence};
use crate::model::{Assessment, Report};

/// A comment on GitHub holds 65,536 characters, and the last lines need some of them.
const MOST_BYTES: usize = 56_000;
const MOST_COLUMNS: usize = 6;
const MOST_ROWS: usize = 20;
const MOST_REMARKS: usize = 12;
const MOST_WORKLOADS: usize = 50;
const LONGEST_TEXT: usize = 800;

pub fn write(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
    let remarks = remarks::of(report);
    let mut blocks = vec![format!("## {}", options.headline(report))];
    blocks.extend(remarks.of_run.iter().map(remark));
    if options.is_scan {
        blocks.extend(overview(&remarks.sections));
    }
    let mut small_print = Vec::new();
    for section in remarks.sections.iter().filter(|section| !options.is_scan || !section.remarks.is_empty()) {
        let lead = if remarks.sections.len() > 1 { "### " } else { "" };
        blocks.push(format!("{lead}{}", text(&wording::who(&section.assessment.profile))));
        if !options.is_scan {
            blocks.extend(matrix(section.assessment));
        }
        let (minor, pressing): (Vec<_>, Vec<_>) = section.remarks.iter().partition(|it| it.is_minor());
        blocks.extend(pressing.iter().take(MOST_REMARKS).map(|it| remark(it)));
        blocks.extend(more(pressing.len(), MOST_REMARKS, "more cause"));
        small_print.extend(minor.iter().take(MOST_REMARKS).map(|it| sentence(it.heading())));
        if options.is_scan {
            blocks.extend(options.next(section.assessment).map(next));
        }
    }
    let notes = report.assessments.iter().flat_map(wording::notes).chain(wording::run_notes(report));
    let notes =
        small_print.into_iter().chain(notes).unique().map(|note| format!("- {}", text(&note))).join("\n");
    blocks.extend(
        (!notes.is_empty()).then(|| format!("<details><summary>Notes</summary>\n\n{notes}\n\n</details>")),
    );

    let mut size = 0;
    for block in blocks {
        size += block.len() + 2;
        if size > MOST_BYTES {
            writeln!(out, "The rest is left out; `-o html` shows all.\n")?;
            break;
        }
        writeln!(out, "{block}\n")?;
    }
    if !options.is_scan
        && let Some(command) = remarks.sections.iter().find_map(|s| options.next(s.assessment))
    {
        writeln!(out, "{}\n", next(command))?;
    }
    writeln!(out, "<sub>{TOOL} {VERSION}. {}</sub>", text(&wording::circumstances(report)))
}

fn overview(sections: &[Section]) -> Vec<String> {
    let rows = sections.iter().take(MOST_WORKLOADS).map(|section| {
        let assessment = section.assessment;
        let tally = wording::tally(assessment);
        vec![text(&section.name()), wording::verdict(section.outcome).into(), tally]
    });
    let table = table(["Workload", "Result", "Detail"].map(Into::into).into(), rows.collect());
    table.into_iter().chain(more(sections.len(), MOST_WORKLOADS, "more workload")).collect()
}

/// Only the rows with something that is not allowed, and not just optional.
fn matrix(assessment: &Assessment) -> Vec<String> {
    let mut matrix = Matrix::of(assessment, MOST_COLUMNS);
    matrix.rows.retain(|row| row.worst() > Mark::Optional);
    if matrix.rows.len() > MOST_ROWS {
        matrix.merge(|row| row.targets.clone());
    }
    let shown = &matrix.rows[..matrix.rows.len().min(MOST_ROWS)];
    let rows = shown.iter().map(|row| {
        let marks = row.marks(&matrix.columns).into_iter().map(|mark| match mark {
            Mark::Forbidden | Mark::NotServed => format!("**{}**", mark.label(true)),
            _ => mark.label(true).into(),
        });
        let names = [code(&row.targets.iter().join(", ")), text(&row.verbs.join(" "))];
        names.into_iter().chain([text(&list(row.needed_by(), 2))]).chain(marks).collect()
    });
    let titles = matrix.columns.iter().map(|column| code(&column.title()));
    let head = ["Resource", "Verbs", "Needed by"].map(String::from).into_iter().chain(titles);
    let Some(table) = table(head.collect(), rows.collect()) else { return Vec::new() };
    let mut legend = Vec::from_iter(more(matrix.rows.len(), MOST_ROWS, "more row"));
    for column in matrix.columns.iter().filter(|column| column.scopes.len() > 1) {
        let names = text(&list(column.scopes.iter().filter_map(|scope| scope.namespace()), 5));
        let worst = if column.is_mixed { "the worst of " } else { "" };
        legend.push(format!("{}: {worst}{names}.", code(&column.title())));
    }
    if shown.iter().any(Row::has_context) {
        legend.push("In (brackets): not needed there, shown for comparison.".into());
    }
    std::iter::once(table).chain((!legend.is_empty()).then(|| legend.join(" "))).collect()
}

fn table(head: Vec<String>, rows: Vec<Vec<String>>) -> Option<String> {
    // A pipe ends a cell even inside a code span.
    let line = |cells: &Vec<String>| {
        format!("| {} |", cells.iter().map(|cell| cell.replace('|', "\\|")).join(" | "))
    };
    let rule = vec!["---".into(); head.len()];
    (!rows.is_empty()).then(|| [&head, &rule].into_iter().chain(&rows).map(line).join("\n"))
}

fn remark(remark: &Remark) -> String {
    let mut lines =
        vec![format!("**{}:** {} (`{}`)", sentence(remark.label()), text(&remark.title()), remark.code())];
    let (verbatim, labelled): (Vec<_>, Vec<_>) =
        remark.explanation().into_iter().partition(|(label, _)| label.is_empty());
    lines.extend(labelled.iter().map(|(label, line)| format!("- {label}: {}", text(line))));
    if !verbatim.is_empty() {
        lines.push(fenced("text", &verbatim.iter().map(|(_, line)| clipped(line)).join("\n")));
    }
    lines.join("\n")
}

fn next(command: String) -> String {
    format!("**Next:**\n{}", fenced("sh", &command))
}

fn more(total: usize, shown: usize, noun: &str) -> Option<String> {
    (total > shown).then(|| format!("{}; `-o html` shows all.", count(total - shown, noun)))
}

/// Prose in which every word that could be markup is code.
///
/// Backslashes would not do: mentions, references, emoji and mail links are made from the text that is
/// left after the escapes are read, and only code is spared.
fn text(prose: &str) -> String {
    let prose = clipped(prose);
    let words = prose.split(' ').filter(|word| !word.is_empty()).enumerate().map(|(at, word)| {
        let stem = word.trim_end_matches(['.', ',', ';', ':']);
        let stem = if stem.contains('(') { stem } else { stem.trim_end_matches(')') };
        let is_list_marker = at == 0 && stem.chars().all(|c| c.is_ascii_digit());
        if stem.is_empty() || is_inert(stem) && !is_list_marker {
            word.to_owned()
        } else {
            span(stem) + &word[stem.len()..]
        }
    });
    words.collect_vec().join(" ")
}

fn is_inert(word: &str) -> bool {
    let lower = word.to_lowercase();
    // An underscore between letters is no emphasis.
    let is_inside =
        |part: &str| part.starts_with(char::is_alphanumeric) && part.ends_with(char::is_alphanumeric);
    word.chars().all(|c| c.is_alphanumeric() || "-_.,;/()'\"=".contains(c))
        && (!word.contains('_') || word.trim_matches(['(', ')']).split('_').all(is_inside))
        && !word.starts_with(['-', '='])
        && !lower.contains("www.")
        && !lower.contains("gh-")
}

fn code(name: &str) -> String {
    span(&clipped(name))
}

fn span(text: &str) -> String {
    let (ticks, pad) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

fn fenced(language: &str, text: &str) -> String {
    format!("{0}{language}\n{text}\n{0}", fence(text, 3))
}

/// More backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn clipped(text: &str) -> String {
    let text = printable(text);
    if text.len() > LONGEST_TEXT {
        format!("{}...", &text[..text.floor_char_boundary(LONGEST_TEXT)])
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::text;

    #[test]
    fn prose_stays_prose() {
        let prose = "Role ops/web grants this (WATCH_NAMESPACE is empty): see rules 1, 2 and 3.";
        assert_eq!(text(prose), prose);
    }

    #[test]
    fn what_could_be_markup_becomes_code() {
        for word in [
            "@all", "#1", "GH-1", "[a](b)", "<b>", "&amp", "www.a.io", "http://a", "a@b.io", "_a_", "*", "-",
            "1",
        ] {
            assert_eq!(text(&format!("{word}.")), format!("`{word}`."));
        }
        assert_eq!(text("a`b\n# c"), "`` a`b\\n# `` c");
    }
}
