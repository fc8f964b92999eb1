//! The command line: arguments, then one small file per command.

mod args;
mod argv;
mod check;
mod completion;
mod diff;
mod excess;
mod fix;
mod generate;
mod learn;
mod output;
mod probes;
mod record;
mod session;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::engine;
use crate::model::Outcome;
use args::{Cli, Command};
use argv::Argv;

/// Bad arguments or an unreadable input.
const USAGE_ERROR: u8 = 2;

/// The plugin's `main`.
pub fn main() -> ExitCode {
    let argv = Argv::new(std::env::args_os());
    let cli = Cli::parse_from(argv.words());
    start_logging(cli.verbose);
    ExitCode::from(run(cli.command, &argv).unwrap_or_else(|error| {
        output::say_error(&format!("{error:#}"));
        match error.downcast_ref() {
            Some(engine::Error::Unanswered(_)) => Outcome::Inconclusive.exit_code(),
            _ => USAGE_ERROR,
        }
    }))
}

fn run(command: Command, argv: &Argv) -> anyhow::Result<u8> {
    // The API server is the limit, so one thread is enough.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(async {
        match command {
            Command::Check(args) => check::check(args, argv).await,
            Command::Scan(args) => check::scan(args, argv).await,
            Command::Fix(args) => fix::run(args).await,
            Command::Generate(args) => generate::run(args).await,
            Command::Excess(args) => excess::run(args).await,
            Command::Learn(args) => learn::run(args).await,
            Command::Record(args) => record::run(args).await,
            Command::Diff(args) => diff::run(args),
            Command::Probes(command) => probes::run(command),
            Command::Completion(args) => completion::script(args),
            Command::Man(args) => completion::man_pages(args),
            Command::Complete(args) => completion::candidates(args).await,
        }
    });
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
