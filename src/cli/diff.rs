//! `diff`: what changed between two reports.

use std::path::PathBuf;

use clap::Args;

use super::args::PlainFormat;
use super::output;
use crate::model::outcome;
use crate::render;
use crate::report::Report;
use crate::report::diff::diff;

/// Show what changed between two JSON reports: gaps, needs, versions and workloads
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe deploy/my-operator -n ops -o json > new.json
  kubectl rbac-probe diff old.json new.json

Exit status: 1 if a gap or an error opened; 3 if the new report cannot tell whether one did.")]
pub struct DiffArgs {
    /// The earlier report
    old: PathBuf,
    /// The later report
    new: PathBuf,
    /// The format
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: PlainFormat,
}

pub fn run(args: DiffArgs) -> anyhow::Result<u8> {
    let (old, new) = (Report::load(&args.old)?, Report::load(&args.new)?);
    let diff = diff(&old, &new);
    output::print(|out| match args.output {
        PlainFormat::Table => render::diff::table(out, &output::terminal(), &diff),
        PlainFormat::Json => render::diff::json(out, &diff),
        PlainFormat::Yaml => render::diff::yaml(out, &diff),
    })?;
    Ok(outcome(&diff.blockers()).exit_code())
}
