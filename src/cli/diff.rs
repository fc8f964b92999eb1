//! `diff`: the gaps opened and closed between two reports.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::args::PlainFormat;
use super::output;
use crate::model::{API_VERSION, outcome};
use crate::render::{self, data};
use crate::report::Report;
use crate::report::diff::diff;

/// Show the gaps opened and closed between two JSON reports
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
    let mut document = json!({"apiVersion": API_VERSION, "kind": "Diff"});
    if let (Some(head), serde_json::Value::Object(fields)) =
        (document.as_object_mut(), serde_json::to_value(&diff)?)
    {
        head.extend(fields);
    }
    output::print(|out| match args.output {
        PlainFormat::Table => render::diff::table(out, &output::terminal(), &diff),
        PlainFormat::Json => data::json(out, &document),
        PlainFormat::Yaml => data::yaml(out, &document),
    })?;
    Ok(outcome(&diff.blockers()).exit_code())
}
