//! `check` and `scan`: a report, once or until it passes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use super::args::{Grants, How, Needs, RunArgs, Who};
use super::argv::Argv;
use super::images::{Images, Registries};
use super::{output, supervised};
use crate::cluster::ConnectOptions;
use crate::model::text::duration;
use crate::model::{Method, Report, RunError, Selector};
use crate::render::{self, Format, Options, wording};
use crate::report;
use crate::run::Run;

/// The kubelet mounts this file into every container.
const TERMINATION_LOG: &str = "/dev/termination-log";

/// Show what an operator needs and is not granted (the default command)
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe deploy/my-operator -n ops
  kubectl rbac-probe --sa ops:my-operator --need list,watch:secrets
  kubectl logs deploy/my-operator -n ops | kubectl rbac-probe --from -
  helm template . --include-crds | kubectl rbac-probe -f - --from bin/manager
  helm upgrade shop . --dry-run | kubectl rbac-probe release/shop --with -
  kubectl rbac-probe deploy/my-operator -n ops --wait 2m -o junit

Exit status: 0 pass, 1 gaps, 2 bad arguments or input, 3 could not tell.
Every flag: kubectl rbac-probe help check")]
pub struct CheckArgs {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    report: ReportArgs,
}

/// Check every operator in a namespace, or in the cluster
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe scan -n ops
  kubectl rbac-probe scan -A -o json

Exit status: 1 if any workload fails; 3 if any could not be judged, unless the --baseline could not
judge it either, or --accept or the team's file names the reason.")]
pub struct ScanArgs {
    /// Scan every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only the workloads with these labels
    #[arg(short = 'l', long, value_name = "LABELS")]
    selector: Option<Selector>,
    /// A probe of your own, for the workloads that run its image
    #[arg(short, long, value_name = "FILE")]
    probe: Vec<String>,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    registries: Registries,
    #[command(flatten)]
    grants: Grants,
    #[command(flatten)]
    how: How,
    #[command(flatten)]
    connect: ConnectOptions,
}

#[derive(Args)]
#[command(next_help_heading = "The report")]
struct ReportArgs {
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
    /// Try again until the run passes or this time is up
    #[arg(long, value_name = "DURATION", value_parser = duration, conflicts_with = "offline")]
    wait: Option<Duration>,
    /// Fail only on gaps that this JSON report does not have
    #[arg(long, value_name = "REPORT")]
    baseline: Option<PathBuf>,
    /// Write a summary here too [default: /dev/termination-log, in a pod]
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    termination_log: Option<PathBuf>,
}

pub fn check(args: CheckArgs, argv: &Argv) -> anyhow::Result<u8> {
    let mut checked = Run::from(args.run);
    checked.who.is_scan = checked.who.all_namespaces && checked.who.selector.is_none();
    run(checked, &args.report, argv)
}

pub fn scan(args: ScanArgs, argv: &Argv) -> anyhow::Result<u8> {
    let ScanArgs { all_namespaces, selector, probe, report, registries, grants, how, connect } = args;
    let images = Images { registries, image: None };
    let (who, needs) =
        (Who { selector, all_namespaces, ..Who::default() }, Needs { probe, ..Needs::default() });
    let mut scanned = Run::from(RunArgs { who, needs, images, grants, how, connect, ..RunArgs::default() });
    scanned.who.is_scan = true;
    run(scanned, &report, argv)
}

fn run(run: Run, args: &ReportArgs, argv: &Argv) -> anyhow::Result<u8> {
    let is_scan = run.who.is_scan;

    let names_account = run.who.workload.is_some() || run.who.account.is_some();
    let report = match report(run, args) {
        Ok(report) => report,
        Err(RunError::Unanswered(cause)) => Report::failed(cause),
        Err(error) => {
            leave_summary(args, || format!("error: {error}\n"));
            return Err(error.into());
        }
    };
    leave_summary(args, || wording::brief(&report));

    let fix_arguments = if is_scan {
        argv.repeatable(&["namespace", "all-namespaces", "selector", "probe"])
    } else {
        fix_arguments(argv, &report, names_account)
    };
    let options = Options { terminal: output::terminal(), fix_arguments, is_scan };
    let mut is_told = false;
    if let Some(failure) = &report.failure
        && report.assessments.is_empty()
    {
        output::say_error(failure);
        // A person needs no empty table as well, but a program expects its report.
        is_told = matches!(args.output, Format::Table | Format::Wide);
    }
    if !is_told {
        output::print(|out| render::report(out, args.output, &report, &options))?;
    }
    let status = report.outcome().exit_code();
    // A million checks take longer to free than the process takes to end.
    std::mem::forget(report);
    Ok(status)
}

fn report(mut run: Run, args: &ReportArgs) -> Result<Report, RunError> {
    let is_scan = run.who.is_scan;
    run.limits.wait = args.wait.unwrap_or_default();
    let baseline = args.baseline.clone();
    supervised::execute(run, async move |started| {
        let baseline = baseline.map(report::Report::load).transpose().map_err(|error| error.to_string())?;
        let baseline = baseline.as_ref();
        let attempt =
            async || if is_scan { started.scan(baseline).await } else { started.check(baseline).await };
        let mut awaited = String::new();
        started.until_it_passes(attempt, |report| tell_what_is_awaited(report, &mut awaited)).await
    })
}

/// Each thing is said once, however many tries it takes.
fn tell_what_is_awaited(report: &Report, last_said: &mut String) {
    let brief = wording::brief(report);
    let awaited = brief.lines().nth(1).unwrap_or(brief.trim_end());
    if awaited != last_said {
        output::say(&format!("Waiting: {awaited}"));
        *last_said = awaited.into();
    }
}

/// A Job checks its own account, but a person runs the fix, with other credentials.
fn fix_arguments(argv: &Argv, report: &Report, names_account: bool) -> Option<String> {
    let [only] = report.assessments.as_slice() else { return argv.repeatable(&[]) };
    let subject = &only.profile.subject;
    if only.method != Some(Method::Caller) || subject.namespace().is_none() {
        return argv.repeatable(&[]);
    }
    let rest = argv.repeatable(&["method"])?;
    Some(if names_account { rest } else { format!("--sa {subject} {rest}") })
}

fn leave_summary(args: &ReportArgs, summary: impl FnOnce() -> String) {
    let in_pod = Some(Path::new(TERMINATION_LOG)).filter(|path| path.is_file());
    if let Some(path) = args.termination_log.as_deref().or(in_pod)
        && let Err(error) = std::fs::write(path, summary())
    {
        output::warn(&format!("cannot write {}: {error}", path.display()));
    }
}
