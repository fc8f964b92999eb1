//! Completion for a shell and for kubectl, and the man pages.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, Args, CommandFactory, FromArgMatches};
use itertools::Itertools;

use super::args::Cli;
use super::output;
use crate::cluster::{Cluster, ConnectOptions, DEFAULT_CONCURRENCY, Filter, Stop};
use crate::engine::WorkloadRef;
use crate::manifests::Kind;
use crate::probe::catalogue;

/// A person is waiting at the prompt.
const PATIENCE: Duration = Duration::from_secs(3);
/// Directives of kubectl's completion.
const WITH_FILES: u8 = 0;
const NO_SPACE: u8 = 2;
const NO_FILES: u8 = 4;

/// Print a shell's completion script for kubectl-rbac_probe
#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(kubectl rbac-probe completion bash)

To complete `kubectl rbac-probe` itself, with probes and workloads, put a link to the plugin on the PATH:
  ln -s kubectl-rbac_probe ~/.local/bin/kubectl_complete-rbac_probe")]
pub struct ScriptArgs {
    /// The shell
    shell: clap_complete::Shell,
}

/// Write the man pages into a folder
#[derive(Args)]
pub struct ManArgs {
    folder: PathBuf,
}

#[derive(Args)]
pub struct CompleteArgs {
    words: Vec<String>,
}

pub fn script(args: ScriptArgs) -> anyhow::Result<u8> {
    let mut script = Vec::new();
    let mut cli = Cli::command();
    let name = cli.get_name().to_owned();
    clap_complete::generate(args.shell, &mut cli, name, &mut script);
    output::print(|out| out.write_all(&script)).map(|()| 0)
}

pub fn man_pages(args: ManArgs) -> anyhow::Result<u8> {
    std::fs::create_dir_all(&args.folder)?;
    clap_mangen::generate_to(Cli::command(), &args.folder)?;
    Ok(0)
}

/// Answers kubectl: one candidate a line, then a directive.
pub async fn candidates(args: CompleteArgs) -> anyhow::Result<u8> {
    let (current, before) = args.words.split_last().map_or(("", &[][..]), |(last, before)| (last, before));
    let mut cli = Cli::command();
    cli.build();
    let named = before.iter().fold(&cli, |command, word| command.find_subcommand(word).unwrap_or(command));
    let is_top = std::ptr::eq(named, &cli);
    let command = if is_top { cli.find_subcommand("check").unwrap_or(named) } else { named };
    let flag = |word: &str| {
        let is_named = |arg: &&Arg| {
            arg.get_long().is_some_and(|long| word == format!("--{long}"))
                || arg.get_short().is_some_and(|short| word == format!("-{short}"))
        };
        command
            .get_arguments()
            .find(is_named)
            .filter(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set())
    };
    let inline = current.split_once('=').and_then(|(name, value)| Some((flag(name)?, value)));
    let (found, typed, directive) = match inline.or_else(|| Some((flag(before.last()?)?, current))) {
        Some((arg, typed)) => {
            let (found, directive) = values(arg, before).await;
            (found, typed, directive)
        }
        None if current.starts_with('-') => {
            let flags = command.get_arguments().filter(|arg| !arg.is_hide_set());
            (
                flags
                    .filter_map(|arg| Some(described(&format!("--{}", arg.get_long()?), arg.get_help())))
                    .collect(),
                current,
                NO_FILES,
            )
        }
        None => {
            let commands = named.get_subcommands().filter(|command| !command.is_hide_set());
            let mut found =
                commands.map(|command| described(command.get_name(), command.get_about())).collect_vec();
            let (more, directive) = positional(command, current, before).await;
            found.extend(more);
            (found, current, directive)
        }
    };
    let found = found.into_iter().filter(|candidate| candidate.starts_with(typed)).collect_vec();
    let is_prefix = !found.is_empty() && found.iter().all(|candidate| candidate.ends_with('/'));
    let directive = if is_prefix { directive | NO_SPACE } else { directive };
    output::print(|out| writeln!(out, "{}", found.into_iter().chain([format!(":{directive}")]).join("\n")))
        .map(|()| 0)
}

fn described(word: &str, help: Option<&clap::builder::StyledStr>) -> String {
    format!("{word}\t{}", help.map(ToString::to_string).unwrap_or_default())
}

async fn values(arg: &Arg, before: &[String]) -> (Vec<String>, u8) {
    let possible = arg
        .get_possible_values()
        .iter()
        .map(|value| described(value.get_name(), value.get_help()))
        .collect_vec();
    match arg.get_id().as_str() {
        "probe" | "name" => (catalogue::names().map(Into::into).collect(), WITH_FILES),
        "namespace" | "watch_namespaces" | "show_namespaces" => {
            (names(Kind::Namespace, before).await, NO_FILES)
        }
        "sa" | "installer" => (names(Kind::ServiceAccount, before).await, NO_FILES),
        _ if possible.is_empty() => (possible, WITH_FILES),
        _ => (possible, NO_FILES),
    }
}

async fn positional(command: &clap::Command, current: &str, before: &[String]) -> (Vec<String>, u8) {
    match command.get_positionals().next() {
        Some(arg) if arg.get_id() != "workload" => values(arg, before).await,
        Some(_) => match current
            .split_once('/')
            .and_then(|(kind, _)| Some((kind, format!("{kind}/-").parse::<WorkloadRef>().ok()?)))
        {
            Some((typed, named)) => (
                names(named.kind, before).await.iter().map(|name| format!("{typed}/{name}")).collect(),
                NO_FILES,
            ),
            None => (["deploy/", "sts/", "ds/", "pod/", "csv/", "sa/"].map(String::from).to_vec(), NO_FILES),
        },
        None => (Vec::new(), NO_FILES),
    }
}

/// From the cluster that the words so far select. Any failure means no candidates.
async fn names(kind: Kind, before: &[String]) -> Vec<String> {
    let list = async {
        let parser =
            ConnectOptions::augment_args(clap::Command::new("").no_binary_name(true).ignore_errors(true));
        let is_connection_flag = |word: &String| {
            let name = word.split('=').next().unwrap_or_default();
            name == "-n"
                || name == "-s"
                || parser.get_arguments().any(|arg| name.strip_prefix("--") == arg.get_long())
        };
        let is_value = |at: usize| {
            at > 0
                && is_connection_flag(&before[at - 1])
                && !before[at - 1].contains('=')
                && !before[at].starts_with('-')
        };
        let words = (0..before.len())
            .filter(|&at| is_connection_flag(&before[at]) || is_value(at))
            .map(|at| &before[at])
            .collect_vec();
        let endpoint = ConnectOptions::from_arg_matches(&parser.clone().try_get_matches_from(words).ok()?)
            .ok()?
            .resolve()
            .ok()?;
        let namespace = endpoint.config.default_namespace.clone();
        let cluster = Cluster::connect(endpoint, DEFAULT_CONCURRENCY, Stop::default()).await.ok()?;
        let mut names = Vec::new();
        cluster
            .list(kind, Filter { namespace: &namespace, ..Filter::default() }, |object| {
                names.push(object.name)
            })
            .await
            .ok()?;
        Some(names)
    };
    tokio::time::timeout(PATIENCE, list).await.ok().flatten().unwrap_or_default()
}
