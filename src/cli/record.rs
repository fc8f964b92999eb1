//! `record`: runs an operator behind the proxy, and saves a probe of what it asked for.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context as _, bail};
use clap::Args;
use semver::Version;
use tokio::process::{Child, Command};

use super::args::{self, RunArgs, Watch, Who};
use super::{output, supervised};
use crate::cluster::{ConnectOptions, Control};
use crate::learn::{self, Context};
use crate::model::text::{count, duration};
use crate::model::{Need, Omission, Outcome, Report, Watching};
use crate::probe::Probe;
use crate::record::Proxy;
use crate::render::{self, Format, Options};
use crate::run::{Run, Started};
use crate::snapshot::Snapshot;
use crate::yaml;

/// How long the command may take to release its lock and end.
const GRACE: Duration = Duration::from_secs(10);

/// Run an operator behind a proxy, and save a probe of what it asks for. Its writes are real
///
/// The command gets a KUBECONFIG that points at a proxy on loopback. Every request goes on to your
/// cluster with YOUR credentials: whatever the operator creates, changes or deletes, it really does.
/// Use a throwaway cluster.
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe record --save probe.yaml -n ops -- make run
  kubectl rbac-probe record --save probe.yaml --sa ops:my-operator --duration 5m -- ./manager

Exit status: the command's if it fails; otherwise that of check with --sa, and 0 without, or 3 if it sent no request.")]
pub struct RecordArgs {
    /// The probe file. One that exists is added to
    #[arg(long, value_name = "FILE")]
    save: PathBuf,
    /// Also check each new access for this account, and end with its matrix
    #[arg(long, value_name = "[NAMESPACE:]NAME")]
    sa: Option<String>,
    /// Stop the command after this time
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    duration: Option<Duration>,
    /// A new probe's name [default: the account's, or the file's]
    #[arg(long)]
    name: Option<String>,
    /// The operator's version, for a new probe to state
    #[arg(long, value_name = "VERSION", value_parser = args::version)]
    operator_version: Option<Version>,
    /// The format of the matrix
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t, requires = "sa")]
    output: Format,
    /// The command that runs the operator
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    watch: Watch,
    #[command(flatten)]
    connect: ConnectOptions,
}

pub async fn run(mut args: RecordArgs) -> anyhow::Result<u8> {
    let who = Who { sa: args.sa.clone(), ..Who::default() };
    let (watch, connect) = (std::mem::take(&mut args.watch), std::mem::take(&mut args.connect));
    let mut run = Run::from(RunArgs { who, watch, connect, ..RunArgs::default() });
    // Only what is recorded is checked.
    run.sources.automatic.workloads = false;
    let started = run.clone().start(Control::default())?;
    // A recording that cannot be saved is found out now, and not after an hour.
    existing(&args.save)?;
    temporary_beside(&args.save)?;
    let (snapshot, watching) = read_cluster(&started).await?;
    let cluster = started.cluster().await?.context("record needs a cluster")?;
    let subject = started.who.subject.as_ref();
    let own = subject.and_then(|subject| subject.namespace()).unwrap_or(&started.who.namespace);
    let proxy = Proxy::start(cluster.clone(), own).await?;
    output::say(
        "Recording. The command acts with your credentials, and its writes are real. Ctrl-C ends it.",
    );
    output::say(
        "A client that ignores $KUBECONFIG, and uses in-cluster settings or ~/.kube/config, is not recorded.",
    );
    let failure = tokio::select! {
        biased;
        failure = run_command(&args, proxy.kubeconfig()) => failure?,
        never = announce_gaps(&proxy, &snapshot, &started) => never,
    };

    // The operator may have installed its own CRDs, or the cluster may be gone.
    let (snapshot, watching) = read_cluster(&started).await.unwrap_or((snapshot, watching));
    let (needs, omissions, requests) = {
        let recording = proxy.recording();
        (recording.needs(0, &snapshot.discovery), recording.omissions().to_vec(), recording.requests)
    };
    drop(proxy);
    if needs.is_empty() {
        output::warn(
            "the command asked for nothing that needs a grant, so nothing was saved. Does it use $KUBECONFIG?",
        );
    } else {
        let stem = args.save.file_stem().unwrap_or_default().to_string_lossy();
        let version = args.operator_version.as_ref().map_or("unversioned".into(), ToString::to_string);
        let context = Context {
            name: args.name.as_deref().or(subject.map(|subject| subject.name())).unwrap_or(&stem),
            image: None,
            version: None,
            omissions: &[],
            own: Some(own),
            watching: &watching,
            watch_setting: None,
            discovery: &snapshot.discovery,
            recorded: Some(&version),
            partial: !omissions.is_empty(),
        };
        save(&args.save, &needs, &context)?;
        output::say(&format!(
            "Saved the needs of {} to {}.",
            count(requests as usize, "request"),
            args.save.display()
        ));
    }
    for omission in &omissions {
        output::warn(&omission.message);
    }
    let Some(subject) = subject else {
        let outcome = if requests == 0 { Outcome::Inconclusive } else { Outcome::Pass };
        return Ok(failure.unwrap_or(outcome.exit_code()));
    };
    let report = check(run, needs, omissions)?;
    let fix_arguments = format!("-p {} --sa {subject}{}", args.save.display(), watch_flag(&watching));
    let options =
        Options { terminal: output::terminal(), fix_arguments: Some(fix_arguments), is_scan: false };
    output::print(|out| render::report(out, args.output, &report, &options))?;
    Ok(failure.unwrap_or(report.outcome().exit_code()))
}

async fn read_cluster(started: &Started) -> anyhow::Result<(Snapshot<'_>, Watching)> {
    let snapshot = started.snapshot().await?;
    let watching = match &started.overrides.watch {
        Some(watch) => snapshot.watching(&watch.request).await,
        None => Watching::All,
    };
    Ok((snapshot, watching))
}

fn check(mut run: Run, needs: Vec<Need>, omissions: Vec<Omission>) -> anyhow::Result<Report> {
    if needs.is_empty() {
        return Ok(Report::failed("nothing was recorded".into()));
    }
    run.sources.needs = needs;
    Ok(Report { omissions, ..supervised::execute(run, async |started| started.check(None).await)? })
}

fn watch_flag(watching: &Watching) -> String {
    if let Watching::Listed(namespaces) = watching {
        format!(" --watch-namespaces {}", namespaces.join(","))
    } else {
        String::new()
    }
}

/// The command's exit status, if it failed by itself.
async fn run_command(args: &RecordArgs, kubeconfig: &Path) -> anyhow::Result<Option<u8>> {
    let mut command = Command::new(&args.command[0]);
    // In a pod, a client would otherwise go around the proxy.
    command
        .args(&args.command[1..])
        .env("KUBECONFIG", kubeconfig)
        .env_remove("KUBERNETES_SERVICE_HOST")
        .kill_on_drop(true);
    if args.sa.is_some() {
        command.stdout(std::io::stderr());
    }
    if std::io::stdin().is_terminal() {
        command.stdin(Stdio::null());
    }
    // Its own group, so that stopping `make` also stops what that started.
    #[cfg(unix)]
    command.process_group(0);
    let mut interrupt = std::pin::pin!(interrupted());
    // The handlers are installed by the first poll, which must come before there is a child.
    _ = futures::poll!(&mut interrupt);
    let mut child = command.spawn().with_context(|| format!("cannot run {}", args.command[0].display()))?;
    tokio::select! {
        status = child.wait() => return Ok(failure_code(status?)),
        () = interrupt => {}
        () = tokio::time::sleep(args.duration.unwrap_or_default()), if args.duration.is_some() => {}
    }
    stop(child).await;
    Ok(None)
}

#[cfg(unix)]
async fn stop(mut child: Child) {
    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
    let Some(group) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) else { return };
    _ = kill_process_group(group, Signal::TERM);
    let ended = async {
        _ = child.wait().await;
        while test_kill_process_group(group).is_ok() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        () = ended => return,
        () = interrupted() => {}
        () = tokio::time::sleep(GRACE) => {}
    }
    _ = kill_process_group(group, Signal::KILL);
}

/// The console has passed any Ctrl-C on already.
#[cfg(not(unix))]
async fn stop(mut child: Child) {
    if tokio::time::timeout(GRACE, child.wait()).await.is_err() {
        _ = child.kill().await;
    }
}

/// Ctrl-C, or the SIGTERM of a Job that is being deleted.
async fn interrupted() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            Ok(()) = tokio::signal::ctrl_c() => {}
        };
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// As a shell reports it.
fn failure_code(status: ExitStatus) -> Option<u8> {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Some(128 + signal as u8);
    }
    (!status.success()).then(|| status.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
}

async fn announce_gaps<T>(proxy: &Proxy, snapshot: &Snapshot<'_>, started: &Started) -> T {
    let (mut reviewed, mut announced) = (0, HashSet::new());
    loop {
        tokio::time::sleep(Duration::from_millis(200)).await;
        let needs = {
            let recording = proxy.recording();
            recording.needs(std::mem::replace(&mut reviewed, recording.len()), &snapshot.discovery)
        };
        if needs.is_empty() || started.who.subject.is_none() {
            continue;
        }
        // Whatever fails here is asked again for the final matrix.
        let Ok(report) = started.check_needs(snapshot, needs).await else {
            continue;
        };
        for check in report.checks().filter(|check| check.is_gap() && check.verdict.is_forbidden()) {
            if announced.insert((check.grantable().into_owned(), check.scope.clone())) {
                let cause =
                    check.cause.as_ref().map(|cause| format!(" [{}]", cause.code)).unwrap_or_default();
                output::say(&format!("rbac-probe: gap: {} {}{cause}", check.access, check.scope));
            }
        }
    }
}

fn save(path: &Path, needs: &[Need], context: &Context) -> anyhow::Result<()> {
    let Err(error) = write(path, needs, context) else { return Ok(()) };
    output::print(|out| out.write_all(learn::probe_text(needs, context).as_bytes()))?;
    bail!("{error:#}. The recording was printed instead")
}

fn write(path: &Path, needs: &[Need], context: &Context) -> anyhow::Result<()> {
    // Read again, in case it was edited meanwhile.
    let text = match existing(path)? {
        Some(text) => {
            learn::extend(&text, &path.display().to_string(), needs, context).map_err(anyhow::Error::msg)?
        }
        None => learn::probe_text(needs, context),
    };
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let mut file = temporary_beside(&target)?;
    if let Ok(old) = target.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&target)?;
    Ok(())
}

/// The text of the probe that is there, if there is one.
fn existing(path: &Path) -> anyhow::Result<Option<String>> {
    let text = match std::fs::File::open(path).and_then(yaml::read_text) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        text => text.with_context(|| path.display().to_string())?,
    };
    if text.trim().is_empty() {
        return Ok(None);
    }
    Probe::parse(&path.display().to_string(), &text)?;
    Ok(Some(text))
}

fn temporary_beside(path: &Path) -> anyhow::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opened as any file is, so that it gets the usual mode and not 0600.
    let file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path));
    file.with_context(|| format!("cannot write in {}", folder.display()))
}
