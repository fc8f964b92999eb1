//! One file per output format. Each takes a writer, and treats every name and reason as plain text.

pub mod data;
pub mod diff;
pub mod excess;
pub mod grants;
mod html;
mod junit;
mod markdown;
mod matrix;
mod problems;
mod remarks;
mod sarif;
mod scan;
mod table;
pub mod terminal;
pub mod wording;

use std::io::{self, Write};

use crate::model::text::printable;
use crate::model::{Assessment, Report};
pub use terminal::Terminal;

const TOOL: &str = env!("CARGO_PKG_NAME");
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// The matrix, with causes
    #[default]
    Table,
    /// Every row, with the granting binding and the evidence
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

#[derive(Default)]
pub struct Options {
    pub terminal: Terminal,
    /// The arguments that make `fix` repeat this run, for the last line.
    pub fix_arguments: String,
    /// One summary row per workload, in place of each matrix.
    pub is_scan: bool,
}

impl Options {
    fn headline(&self, report: &Report) -> String {
        match self.is_scan && !report.assessments.is_empty() {
            true => wording::scan_headline(report),
            false => wording::headline(report),
        }
    }

    /// The command that prints an assessment's fix, if there is one.
    fn next(&self, assessment: &Assessment) -> Option<String> {
        let workload = match &assessment.profile.workload {
            _ if !wording::is_fixable(assessment) => return None,
            _ if !self.is_scan => String::new(),
            id => id.as_ref().map(|id| format!("{} -n {} ", id.reference(), id.namespace))?,
        };
        Some(printable(format!("kubectl rbac-probe fix {workload}{}", self.fix_arguments).trim_end()).into())
    }
}

pub fn report(out: &mut dyn Write, format: Format, report: &Report, options: &Options) -> io::Result<()> {
    match format {
        Format::Table if options.is_scan => scan::write(out, report, options),
        Format::Table => table::write(out, report, options, false),
        Format::Wide => table::write(out, report, options, true),
        Format::Json => data::report_json(out, report),
        Format::Yaml => data::report_yaml(out, report),
        Format::Markdown => markdown::write(out, report, options),
        Format::Junit => junit::write(out, report, options),
        Format::Sarif => sarif::write(out, report),
        Format::Html => html::write(out, report, options),
    }
}
