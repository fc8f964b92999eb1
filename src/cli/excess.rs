//! `excess`: what is granted but not needed.

use std::time::Duration;

use clap::Args;

use super::args::{PlainFormat, RunArgs};
use super::output;
use super::session::Session;
use crate::engine::{self, Error};
use crate::model::Outcome;
use crate::render::{data, excess};

/// List what is granted but not needed, riskiest first
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe excess deploy/my-operator -n ops
  kubectl rbac-probe excess --manifests deploy/ -p probe.yaml --strict

Exit status: 0, or with --strict 1 if there is excess.")]
pub struct ExcessArgs {
    /// The list's format
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: PlainFormat,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: ExcessArgs) -> anyhow::Result<u8> {
    let mut session = Session::new(args.run)?;
    // Needs that are guessed from the grants would excuse them.
    session.request.infers = false;
    let finding = async { engine::excess(&session.snapshot().await?, &session.request).await };
    let accounts = session.supervise(Duration::ZERO, finding).await?;
    if let Some(reason) = session.stop.reason() {
        Err(Error::Unanswered(reason))?;
    }
    output::print(|out| match args.output {
        PlainFormat::Json => data::json(out, &excess::document(&accounts)),
        PlainFormat::Yaml => data::yaml(out, &excess::document(&accounts)),
        PlainFormat::Table => accounts.iter().zip(0..).try_for_each(|((assessment, found), number)| {
            out.write_all(if number == 0 { b"" } else { b"\n" })?;
            excess::table(out, &output::terminal(), assessment, found)
        }),
    })?;
    let fails = session.request.strict && accounts.iter().any(|(_, found)| !found.is_empty());
    Ok(if fails { Outcome::Fail } else { Outcome::Pass }.exit_code())
}
