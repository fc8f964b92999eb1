//! `excess`: what is granted but not needed.

use clap::Args;

use super::args::{PlainFormat, RunArgs};
use super::argv::Argv;
use super::{output, supervised};
use crate::render::{data, excess};
use crate::run::Run;

/// Review an account: the dangerous rights that it uses, and what it does not need
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe excess deploy/my-operator -n ops
  kubectl rbac-probe excess -A
  kubectl rbac-probe excess --manifests deploy/ -p probe.yaml --strict

Exit status: 0, or with --strict 1 if there is excess; 3 if it knows neither needs nor watched namespaces.")]
pub struct ExcessArgs {
    /// The list's format
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: PlainFormat,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: ExcessArgs, argv: &Argv) -> anyhow::Result<u8> {
    let is_survey = args.run.who.all_namespaces;
    let run = Run::from(args.run).for_whole_accounts();
    let found = supervised::execute(run, async |started| started.excess().await)?;
    output::print(|out| match args.output {
        PlainFormat::Json => data::json(out, &excess::document(&found)),
        PlainFormat::Yaml => data::yaml(out, &excess::document(&found)),
        PlainFormat::Table if is_survey => {
            let arguments = argv.repeatable(&["namespace", "all-namespaces", "selector"]);
            excess::ranking(out, &output::terminal(), &found, arguments.as_deref())
        }
        PlainFormat::Table => excess::table(out, &output::terminal(), &found),
    })?;
    Ok(found.outcome.exit_code())
}
