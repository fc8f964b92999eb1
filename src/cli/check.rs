//! `check` and `scan`: a report, once or until it passes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use itertools::Itertools;
use tokio::time::Instant;

use super::args::{Grants, How, RunArgs};
use super::argv::Argv;
use super::output;
use super::session::Session;
use crate::cluster::ConnectOptions;
use crate::engine::{self, Error};
use crate::model::text::duration;
use crate::model::{Method, Outcome, Report};
use crate::render::{self, Format, Options, wording};
use crate::report::{self, diff::apply_baseline};

const BETWEEN_TRIES: Duration = Duration::from_millis(700);
/// The kubelet mounts this file into every container.
const TERMINATION_LOG: &str = "/dev/termination-log";

/// Show what an operator needs and is not granted (the default command)
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe deploy/my-operator -n ops
  kubectl rbac-probe --sa ops:my-operator --need list,watch:secrets --watch-namespaces a,b
  kubectl logs deploy/my-operator -n ops | kubectl rbac-probe --from -
  helm template ./chart | kubectl rbac-probe --manifests - -n ops
  kubectl rbac-probe deploy/my-operator -n ops --with upgrade.yaml
  kubectl rbac-probe deploy/my-operator -n ops --wait 2m -o junit

Exit status: 0 pass, 1 gaps, 2 bad arguments or input, 3 could not tell.")]
pub struct CheckArgs {
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// Check every operator in a namespace, or in the cluster
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe scan -n ops
  kubectl rbac-probe scan -A -o json

Exit status: 1 if any workload fails; 3 if none could be judged, or with --strict if any could not.")]
pub struct ScanArgs {
    /// Scan every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    grants: Grants,
    #[command(flatten)]
    how: How,
    #[command(flatten)]
    connect: ConnectOptions,
}

#[derive(Args)]
struct ReportArgs {
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
    /// Try again until the run passes or this time is up
    #[arg(long, value_name = "DURATION", value_parser = duration, conflicts_with = "manifests")]
    wait: Option<Duration>,
    /// Fail only on gaps that this JSON report does not have
    #[arg(long, value_name = "REPORT")]
    baseline: Option<PathBuf>,
    /// Write a summary here too [default: /dev/termination-log, in a pod]
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    termination_log: Option<PathBuf>,
}

pub async fn check(args: CheckArgs, argv: &Argv) -> anyhow::Result<u8> {
    run(args.run, &args.report, argv, None).await
}

pub async fn scan(args: ScanArgs, argv: &Argv) -> anyhow::Result<u8> {
    let ScanArgs { all_namespaces, report, grants, how, connect } = args;
    run(RunArgs { grants, how, connect, ..RunArgs::default() }, &report, argv, Some(all_namespaces)).await
}

/// `scans_all` is `None` for a check.
async fn run(inputs: RunArgs, args: &ReportArgs, argv: &Argv, scans_all: Option<bool>) -> anyhow::Result<u8> {
    let names_nobody = inputs.who.workload.is_none() && inputs.who.sa.is_none() && scans_all.is_none();
    let report = async {
        let (session, baseline) =
            (Session::new(inputs)?, args.baseline.as_ref().map(report::Report::load).transpose()?);
        let attempt = async || {
            let (snapshot, request) = (session.snapshot().await?, &session.request);
            let mut report = match scans_all {
                None => engine::check(&snapshot, request).await?,
                Some(all) => {
                    engine::scan(&snapshot, request, if all { "" } else { &request.namespace }).await?
                }
            };
            baseline.iter().for_each(|baseline| apply_baseline(&mut report, baseline));
            Ok(report)
        };
        let wait = args.wait.unwrap_or_default();
        anyhow::Ok(session.supervise(wait, until_it_passes(&session, wait, attempt)).await?)
    };
    let report = report.await.inspect_err(|error| leave_summary(args, || format!("error: {error:#}\n")))?;
    let status = report.outcome().exit_code();
    leave_summary(args, || wording::brief(&report));
    let is_scan = scans_all.is_some();
    let fix_arguments = fix_arguments(argv, &report, is_scan, names_nobody);
    let options = Options { terminal: output::terminal(), fix_arguments, is_scan };
    match &report.failure {
        Some(failure)
            if report.assessments.is_empty() && matches!(args.output, Format::Table | Format::Wide) =>
        {
            output::say_error(failure)
        }
        failure => {
            failure
                .iter()
                .filter(|_| report.assessments.is_empty())
                .for_each(|failure| output::say_error(failure));
            output::print(|out| render::report(out, args.output, &report, &options))?;
        }
    }
    // A million checks take longer to free than the process takes to end.
    std::mem::forget(report);
    Ok(status)
}

/// A Job checks its own account, but a person runs the fix, with other credentials.
fn fix_arguments(argv: &Argv, report: &Report, is_scan: bool, names_nobody: bool) -> String {
    let caller =
        report.assessments.iter().exactly_one().ok().filter(|only| only.method == Some(Method::Caller));
    let account = caller.map(|only| &only.profile.subject).filter(|subject| subject.namespace().is_some());
    let dropped =
        [is_scan.then_some("namespace"), account.map(|_| "method")].into_iter().flatten().collect_vec();
    let named = account.filter(|_| names_nobody).map(|account| format!("--sa {account} "));
    named.unwrap_or_default() + &argv.repeatable(&dropped)
}

async fn until_it_passes(
    session: &Session,
    wait: Duration,
    attempt: impl AsyncFn() -> Result<Report, Error>,
) -> Result<Report, Error> {
    let (end, mut awaited) = (Instant::now() + wait, String::new());
    let mut earlier: Option<Report> = None;
    loop {
        let report = match attempt().await {
            Ok(report) => report,
            Err(Error::Unanswered(cause)) => Report::failed(cause),
            Err(Error::NotFound(cause)) if !wait.is_zero() => Report::failed(cause),
            Err(error) => return Err(error),
        };
        // A try that was cut short says less than the one before it.
        if let (Some(reason), Some(earlier)) = (session.stop.reason(), earlier) {
            return Ok(Report { failure: Some(reason), ..earlier });
        }
        if report.outcome() == Outcome::Pass || Instant::now() >= end || session.stop.reason().is_some() {
            return Ok(report);
        }
        let brief = wording::brief(&report);
        let now_awaited = brief.lines().nth(1).unwrap_or(brief.trim_end());
        if now_awaited != awaited {
            output::say(&format!("Waiting: {now_awaited}"));
            awaited = now_awaited.into();
        }
        earlier = Some(report);
        tokio::select! {
            () = tokio::time::sleep_until(end.min(Instant::now() + BETWEEN_TRIES)) => {}
            _ = session.stop.stopped() => {}
        }
    }
}

fn leave_summary(args: &ReportArgs, summary: impl FnOnce() -> String) {
    let in_pod = Some(Path::new(TERMINATION_LOG)).filter(|path| path.is_file());
    if let Some(path) = args.termination_log.as_deref().or(in_pod)
        && let Err(error) = std::fs::write(path, summary())
    {
        output::warn(&format!("cannot write {}: {error}", path.display()));
    }
}
