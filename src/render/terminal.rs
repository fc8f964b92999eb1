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

    /// The first row is the header. The widest columns wrap until the table fits.
    pub fn table(&self, out: &mut dyn Write, rows: Vec<Vec<Cell>>) -> io::Result<()> {
        let rows = rows
            .into_iter()
            .map(|row| {
                row.into_iter().map(|(text, style)| (printable(&text).into_owned(), style)).collect_vec()
            })
            .collect_vec();
        let columns = 0..rows.first().map_or(0, Vec::len);
        let mut widths = columns
            .map(|at| rows.iter().map(|row| display_width(&row[at].0)).max().unwrap_or(0))
            .collect_vec();
        let room = self.width.unwrap_or(usize::MAX).saturating_sub(GUTTER * widths.len().saturating_sub(1));
        for width in widths.iter_mut() {
            *width = room.max(NARROWEST_COLUMN).min(*width);
        }
        // Words stay whole for as long as wrapping between them is enough.
        let longest_word = |at: usize| {
            rows.iter().flat_map(|row| row[at].0.split(' ')).map(display_width).max().unwrap_or(0)
        };
        for floors in [(0..widths.len()).map(longest_word).collect_vec(), vec![0; widths.len()]] {
            while widths.iter().sum::<usize>() > room
                && let Some((widest, _)) = widths
                    .iter_mut()
                    .zip(&floors)
                    .filter(|(width, floor)| **width > NARROWEST_COLUMN.max(**floor))
                    .max()
            {
                *widest -= 1;
            }
        }
        let fitted = rows.iter().map(|row| {
            let cell = |((text, style), width): (&Cell, &usize)| {
                wrap(text, *width, true).iter().map(|line| self.paint(line, *style)).join("\n")
            };
            row.iter().zip(&widths).map(cell).collect_vec()
        });
        let mut table = Builder::from_iter(fitted).build();
        table.with(settings::Style::empty()).with(Padding::new(0, GUTTER, 0, 0));
        table.to_string().lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
    }
}

/// A word that cannot fit breaks after a dot, slash or dash; any other stays whole, to be copied.
fn wrap(text: &str, width: usize, breaks_words: bool) -> Vec<String> {
    let has_long_word = breaks_words && text.split(' ').any(|word| display_width(word) > width);
    let splitter = if has_long_word {
        WordSplitter::Custom(|word| {
            word.match_indices(['.', '/', '-', ':'])
                .map(|(at, _)| at + 1)
                .filter(|at| *at < word.len())
                .collect()
        })
    } else {
        WordSplitter::NoHyphenation
    };
    let words = textwrap::WordSeparator::AsciiSpace.find_words(text);
    let words = textwrap::word_splitters::split_words(words, &splitter).collect_vec();
    let mut words = if breaks_words { textwrap::core::break_words(words, width.max(1)) } else { words };
    // textwrap would add a hyphen, which would change a name.
    for word in words.iter_mut() {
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
