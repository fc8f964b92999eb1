//! The command line: arguments, then one small file per command.

mod args;
mod argv;
mod check;
mod completion;
mod diff;
mod excess;
mod fix;
mod generate;
mod images;
mod learn;
mod output;
mod probes;
mod progress;
mod record;
mod supervised;

use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::model::{Outcome, RunError};

use args::hide_if_in;
use argv::Argv;

const OVERVIEW: &str = "\
Examples:
  # Show the gaps; check is the default command
  kubectl rbac-probe deploy/my-operator -n ops
  # Print the RBAC that closes them
  kubectl rbac-probe fix deploy/my-operator -n ops
  # Start from the refusals in a log
  kubectl rbac-probe --from operator.log
  # Check a chart against a build, with no cluster
  helm template . --include-crds | kubectl rbac-probe -f - --from bin/manager

Exit status: 0 pass, 1 gaps, 2 bad arguments or input, 3 could not tell.";

/// Finds the RBAC gaps of a Kubernetes operator, with their cause and fix
#[derive(Parser)]
#[command(name = "kubectl-rbac_probe", bin_name = "kubectl rbac-probe", version, after_help = OVERVIEW, max_term_width = 110, disable_help_flag = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log retries to stderr; twice, every request
    #[arg(short, long, action = ArgAction::Count, global = true, hide_short_help = true)]
    verbose: u8,
    /// Print the usual flags; `help COMMAND` prints all
    #[arg(short, long, action = ArgAction::HelpShort, global = true)]
    help: Option<bool>,
}

#[derive(Subcommand)]
enum Command {
    Check(check::CheckArgs),
    #[command(mut_args = hide_if_in(&["show_namespaces"]))]
    Fix(fix::FixArgs),
    #[command(mut_args = hide_if_in(&["show_namespaces", "strict", "dry_run_roles"]))]
    Generate(generate::GenerateArgs),
    #[command(mut_args = hide_if_in(&["show_namespaces", "dry_run_roles"]))]
    Excess(excess::ExcessArgs),
    Scan(check::ScanArgs),
    #[command(mut_args = hide_if_in(&["all_namespaces", "installer", "show_namespaces", "without", "method", "strict", "exact", "dry_run_roles", "concurrency"]))]
    Learn(learn::LearnArgs),
    Record(record::RecordArgs),
    Diff(diff::DiffArgs),
    #[command(subcommand)]
    Probes(probes::ProbesCommand),
    Completion(completion::ScriptArgs),
    #[command(hide = true)]
    Man(completion::ManArgs),
    #[command(name = "__complete", hide = true)]
    Complete(completion::CompleteArgs),
}

/// The plugin's `main`.
pub fn main() -> ExitCode {
    let argv = Argv::new(&Cli::command(), std::env::args_os());
    let cli = Cli::parse_from(argv.words());
    start_logging(cli.verbose);
    ExitCode::from(run(cli.command, &argv).unwrap_or_else(|error| {
        output::say_error(&format!("{error:#}"));
        match error.downcast_ref() {
            Some(RunError::Unanswered(_)) => Outcome::Inconclusive.exit_code(),
            _ => output::USAGE_ERROR,
        }
    }))
}

fn run(command: Command, argv: &Argv) -> anyhow::Result<u8> {
    match command {
        Command::Check(args) => check::check(args, argv),
        Command::Scan(args) => check::scan(args, argv),
        Command::Fix(args) => fix::run(args),
        Command::Generate(args) => generate::run(args),
        Command::Excess(args) => excess::run(args, argv),
        Command::Learn(args) => learn::run(args),
        Command::Record(args) => block_on(record::run(args)),
        Command::Diff(args) => diff::run(args),
        Command::Probes(command) => probes::run(command),
        Command::Completion(args) => completion::script(Cli::command(), args),
        Command::Man(args) => completion::man_pages(Cli::command(), args),
        Command::Complete(args) => block_on(completion::candidates(Cli::command(), args)),
    }
}

/// For the two commands that keep their own time.
fn block_on(command: impl Future<Output = anyhow::Result<u8>>) -> anyhow::Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(command);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    status
}

/// Only our own lines are shown, because those of the HTTP crates can quote a token.
fn start_logging(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => LevelFilter::DEBUG,
        _ => LevelFilter::TRACE,
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = lines.with_timer(tracing_subscriber::fmt::time::uptime());
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level))
        .init();
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_definitions_agree_and_every_command_has_examples() {
        let cli = super::Cli::command();
        cli.clone().debug_assert();
        for command in cli.get_subcommands().filter(|command| !command.is_hide_set()) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains("kubectl rbac-probe"), "{}", command.get_name());
        }
    }
}
