//! Colour, symbols, and text that fits a width.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use tabled::builder::Builder;
use tabled::settings::{self, Padding};
use textwrap::WordSplitter;
use textwrap::core::display_width;

use crate::model::text::printable;

/// Prose is hard to read when it is wider.
const PROSE_WIDTH: usize = 110;
const GUTTER: usize = 2;
const NARROWEST_COLUMN: usize = 11;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const QUIET: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();

#[derive(Clone, Copy, Default)]
pub struct Terminal {
    /// `None` for a pipe, where a row stays on one line.
    pub width: Option<usize>,
    pub has_unicode: bool,
    pub has_colour: bool,
}

pub type Cell = (String, Style);

impl Terminal {
    pub fn paint(&self, text: &str, style: Style) -> String {
        if self.has_colour { format!("{style}{text}{style:#}") } else { text.into() }
    }

    /// A wrapped paragraph, whose later lines hang under the end of `label`.
    pub fn paragraph(&self, out: &mut dyn Write, label: Cell, text: &str, style: Style) -> io::Result<()> {
        let (label, label_style) = label;
        let hang = " ".repeat(display_width(&label));
        let width = self.width.unwrap_or(usize::MAX).min(PROSE_WIDTH).saturating_sub(hang.len());
        let mut lead = self.paint(&label, label_style);
        for line in wrap(&printable(text), width.max(20), self.width.is_some()) {
            writeln!(out, "{lead}{}", self.paint(&line, style))?;
            lead.clone_from(&hang);
        }
        Ok(())
    }

    pub fn line(&self, out: &mut dyn Write, text: &str, style: Style) -> io::Result<()> {
        self.paragraph(out, (String::new(), PLAIN), text, style)
    }

    /// Rows of names with a sentence last, which goes on a line of its own if the row does not fit.
    pub fn listing(&self, out: &mut dyn Write, head: Vec<Cell>, rows: Vec<Vec<Cell>>) -> io::Result<()> {
        let rows = printable_rows(std::iter::once(head).chain(rows));
        let mut widths = widest(&rows, display_width);
        if total(&widths) <= self.width.unwrap_or(usize::MAX) {
            return self.table(out, rows);
        }
        widths.pop();
        // Names line up only if the longest leave room for that.
        if total(&widths) > self.width.unwrap_or(usize::MAX) {
            widths[1..].fill(0);
        }
        let indent = " ".repeat(widths[0] + GUTTER);
        for (at, mut row) in rows.into_iter().enumerate() {
            let Some((sentence, _)) = row.pop() else { continue };
            let (mut line, mut used) = (String::new(), 0);
            for ((text, style), width) in row.iter().zip(&widths) {
                // A name is never cut, so one that does not fit starts a new line.
                if used > indent.len() && used + display_width(text) > self.width.unwrap_or(usize::MAX) {
                    writeln!(out, "{}", line.trim_end())?;
                    (line, used) = (indent.clone(), indent.len());
                }
                let padding = width.saturating_sub(display_width(text)) + GUTTER;
                line += &(self.paint(text, *style) + &" ".repeat(padding));
                used += display_width(text) + padding;
            }
            writeln!(out, "{}", line.trim_end())?;
            if at > 0 {
                self.paragraph(out, plain(&indent), &sentence, QUIET)?;
            }
        }
        Ok(())
    }

    /// The first row is the header. The widest columns wrap until the table fits.
    pub fn table(&self, out: &mut dyn Write, rows: Vec<Vec<Cell>>) -> io::Result<()> {
        let rows = printable_rows(rows);
        let widths = column_widths(&rows, self.width.unwrap_or(usize::MAX));
        let (mut cells, mut titles) = (Vec::new(), Vec::new());
        for row in &rows {
            // A first cell that is too long stands on a line above its row, and so is not cut.
            let is_title = longest_piece(&row[0].0, " ") > widths[0];
            titles.push(is_title.then_some(&row[0]));
            let cell = |(at, (text, style)): (usize, &Cell)| {
                let text = if at == 0 && is_title { "" } else { text };
                wrap(text, widths[at], true).iter().map(|line| self.paint(line, *style)).join("\n")
            };
            cells.push(row.iter().enumerate().map(cell).collect_vec());
        }
        let heights = cells
            .iter()
            .map(|row| row.iter().map(|cell| cell.split('\n').count()).max().unwrap_or(1))
            .collect_vec();
        let mut table = Builder::from_iter(cells).build();
        let text = table.with(settings::Style::empty()).with(Padding::new(0, GUTTER, 0, 0)).to_string();
        let mut lines = text.split('\n');
        for (title, height) in titles.into_iter().zip(heights) {
            if let Some((text, style)) = title {
                self.line(out, text, *style)?;
            }
            for line in lines.by_ref().take(height) {
                writeln!(out, "{}", line.trim_end())?;
            }
        }
        Ok(())
    }
}

fn printable_rows(rows: impl IntoIterator<Item = Vec<Cell>>) -> Vec<Vec<Cell>> {
    let cell = |(text, style): Cell| (printable(&text).into_owned(), style);
    rows.into_iter().map(|row| row.into_iter().map(cell).collect()).collect()
}

fn widest(rows: &[Vec<Cell>], measure: impl Fn(&str) -> usize) -> Vec<usize> {
    let columns = 0..rows.first().map_or(0, Vec::len);
    columns.map(|at| rows.iter().map(|row| measure(&row[at].0)).max().unwrap_or(0)).collect()
}

fn total(widths: &[usize]) -> usize {
    widths.iter().sum::<usize>() + GUTTER * widths.len().saturating_sub(1)
}

/// The widest part of a text that may break only after these characters.
fn longest_piece(text: &str, breaks: &str) -> usize {
    text.split_inclusive(|c| breaks.contains(c))
        .map(|piece| display_width(piece.trim_end()))
        .max()
        .unwrap_or(0)
}

/// Columns get narrower step by step, and each step is taken only if the one before was not enough.
fn column_widths(rows: &[Vec<Cell>], room: usize) -> Vec<usize> {
    let mut widths = widest(rows, display_width);
    let words = widest(rows, |text| longest_piece(text, " "));
    let at_dots = widest(rows, |text| longest_piece(text, " ./"));
    let roomy = words.iter().map(|floor| NARROWEST_COLUMN.max(*floor)).collect_vec();
    // A name that is too long for the first column gets a line of its own.
    let with_narrow_first = |floors: &[usize]| {
        std::iter::once(NARROWEST_COLUMN).chain(floors.iter().skip(1).copied()).collect_vec()
    };
    let anywhere = vec![NARROWEST_COLUMN; widths.len()];
    for floors in [
        roomy.clone(),
        with_narrow_first(&roomy),
        with_narrow_first(&words),
        with_narrow_first(&at_dots),
        anywhere,
    ] {
        while total(&widths) > room
            && let Some((widest, _)) =
                widths.iter_mut().zip(&floors).filter(|(width, floor)| **width > **floor).max()
        {
            *widest -= 1;
        }
    }
    widths
}

/// A word that cannot fit breaks after a dot or a slash or, if that is not enough, a dash or a colon.
fn wrap(text: &str, width: usize, breaks_words: bool) -> Vec<String> {
    fn after(word: &str, marks: &[char]) -> Vec<usize> {
        word.match_indices(marks).map(|(at, _)| at + 1).filter(|at| *at < word.len()).collect()
    }
    let splitter = if !breaks_words || longest_piece(text, " ") <= width {
        WordSplitter::NoHyphenation
    } else if longest_piece(text, " ./") <= width {
        WordSplitter::Custom(|word| after(word, &['.', '/']))
    } else {
        WordSplitter::Custom(|word| after(word, &['.', '/', '-', ':']))
    };
    let words = textwrap::WordSeparator::AsciiSpace.find_words(text);
    let words = textwrap::word_splitters::split_words(words, &splitter).collect_vec();
    let mut words = if breaks_words { textwrap::core::break_words(words, width.max(1)) } else { words };
    // textwrap would add a hyphen, which would change a name.
    for word in &mut words {
        word.penalty = "";
    }
    let lines = textwrap::wrap_algorithms::wrap_first_fit(&words, &[width as f64]);
    lines
        .iter()
        .map(|line| {
            line.iter().flat_map(|word| [word.word, word.whitespace]).collect::<String>().trim_end().into()
        })
        .collect()
}

pub fn plain(text: impl Into<String>) -> Cell {
    (text.into(), PLAIN)
}

pub fn header<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Cell> {
    names.into_iter().map(|name| (name.into(), STRONG)).collect()
}
