//! One file per output format. Each takes a writer, and treats every name and reason as plain text.

mod checkout;
pub mod data;
pub mod diff;
mod digest;
mod entry;
pub mod excess;
pub mod grants;
mod grid;
mod helm;
mod html;
mod junit;
mod markdown;
mod matrix;
mod options;
mod problems;
mod remarks;
mod sarif;
mod scan;
mod table;
pub mod terminal;
pub mod wording;

use std::io::{self, Write};

use crate::model::Report;
pub use options::Options;
pub use terminal::Terminal;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// The gaps as a matrix, with their causes
    #[default]
    Table,
    /// Every check, cause, call path and note
    Wide,
    Json,
    Yaml,
    /// For a pull request or a bug report
    Markdown,
    /// Test results, for a CI system
    Junit,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// One self-contained page with the whole matrix
    Html,
}

pub fn report(out: &mut dyn Write, format: Format, report: &Report, options: &Options) -> io::Result<()> {
    match format {
        Format::Table if options.is_scan => scan::write(out, report, options),
        Format::Table => table::write(out, report, options),
        Format::Wide => table::write_wide(out, report, options),
        Format::Json => data::report_json(out, report),
        Format::Yaml => data::report_yaml(out, report),
        Format::Markdown => markdown::write(out, report, options),
        Format::Junit => junit::write(out, report, options),
        Format::Sarif => sarif::write(out, report),
        Format::Html => html::write(out, report, options),
    }
}
