//! Completion for a shell and for kubectl, and the man pages.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::{Arg, Args, Command, FromArgMatches, ValueHint};
use itertools::Itertools;

use super::output;
use crate::cluster::{Cluster, ConnectOptions, Control, DEFAULT_CONCURRENCY, Filter};
use crate::manifests::Kind;
use crate::probe::catalogue;
use crate::workload::WorkloadRef;

/// A person is waiting at the prompt.
const PATIENCE: Duration = Duration::from_secs(3);
/// Directives of kubectl's completion.
const WITH_FILES: u8 = 0;
const NO_SPACE: u8 = 2;
const NO_FILES: u8 = 4;
const KINDS: [&str; 9] = ["deploy/", "sts/", "ds/", "job/", "cronjob/", "pod/", "csv/", "sa/", "release/"];

/// Print a shell's completion script for kubectl-rbac_probe
#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(kubectl rbac-probe completion bash)

To complete `kubectl rbac-probe` itself, with probes and workloads, put a link to the plugin on the PATH:
  ln -s \"$(command -v kubectl-rbac_probe)\" ~/.local/bin/kubectl_complete-rbac_probe")]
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

pub fn script(cli: Command, args: ScriptArgs) -> anyhow::Result<u8> {
    let name = cli.get_name().to_owned();
    // The generators would offer the hidden commands too.
    let mut shown = Command::new(&name)
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_flag(true)
        .args(cli.get_arguments())
        .subcommands(visible(&cli));
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut shown, &name, &mut script);
    // The bash generator spells a hyphen in the program's name in two ways, so no command matches.
    let script =
        String::from_utf8(script)?.replace(&name.replace('-', "__subcmd__"), &name.replace('-', "__"));
    output::print(|out| out.write_all(script.as_bytes())).map(|()| 0)
}

pub fn man_pages(cli: Command, args: ManArgs) -> anyhow::Result<u8> {
    let mut cli = cli.disable_help_subcommand(true);
    cli.build();
    std::fs::create_dir_all(&args.folder)
        .and_then(|()| write_pages(&cli, &args.folder))
        .with_context(|| format!("cannot write to {}", args.folder.display()))?;
    Ok(0)
}

fn write_pages(command: &Command, folder: &Path) -> std::io::Result<()> {
    // clap_mangen prints no text for a flag that only the long help shows.
    let mut full = command.clone().mut_args(|arg| arg.hide_short_help(false));
    let usage = full.render_usage().to_string();
    let man = clap_mangen::Man::new(full).source(concat!("rbac-probe ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    // An empty date would shift the fields of the title.
    let man = man.date("\"\"");
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    verbatim(&mut page, "SYNOPSIS", usage.trim_start_matches("Usage: "))?;
    man.render_options_section(&mut page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
    }
    if let Some(text) = command.get_after_help().map(ToString::to_string) {
        let examples = text.trim_start_matches("Examples:\n").trim_start_matches("Example:\n");
        verbatim(&mut page, "EXAMPLES", examples)?;
    }
    std::fs::write(folder.join(man.get_filename()), page)?;
    visible(command).try_for_each(|command| write_pages(command, folder))
}

/// A section that can be pasted into a shell.
fn verbatim(page: &mut Vec<u8>, title: &str, text: &str) -> std::io::Result<()> {
    let escaped = text.replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq").replace('`', r"\(ga");
    let lines = escaped.replace('~', r"\(ti").lines().map(|line| format!(r"\&{}", line.trim())).join("\n");
    writeln!(page, ".SH {title}\n.nf\n{lines}\n.fi")
}

fn visible(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|command| !command.is_hide_set())
}

/// Answers kubectl: one candidate a line, then a directive.
pub async fn candidates(mut cli: Command, args: CompleteArgs) -> anyhow::Result<u8> {
    let (current, before) = args.words.split_last().map_or(("", &[][..]), |(last, before)| (last, before));

    cli.build();
    let line = Line::read(&cli, before);
    // The shell keeps `--flag=` by itself, and expects only the value.
    let inline = current.split_once('=').and_then(|(name, value)| Some((line.flag(name)?, value)));
    let (typed, (found, directive)) = match line.awaiting.map(|arg| (arg, current)).or(inline) {
        _ if line.is_foreign => (current, (Vec::new(), WITH_FILES)),
        Some((arg, typed)) => (typed, line.values(arg, typed).await),
        None if current.starts_with('-') => (current, (line.flag_names(), NO_FILES)),
        None => (current, line.operands(current).await),
    };
    let found = found.into_iter().filter(|candidate| candidate.starts_with(typed)).collect_vec();
    let is_prefix = !found.is_empty() && found.iter().all(|candidate| KINDS.contains(&candidate.as_str()));
    let directive = if is_prefix { directive | NO_SPACE } else { directive };
    output::print(|out| writeln!(out, "{}", found.into_iter().chain([format!(":{directive}")]).join("\n")))
        .map(|()| 0)
}

fn described(word: &str, help: Option<&clap::builder::StyledStr>) -> String {
    help.map_or(word.into(), |help| format!("{word}\t{help}"))
}

/// The words before the cursor. clap's own parser gives up on a line that is not finished.
struct Line<'a> {
    /// The last command that was typed, or the plugin itself.
    named: &'a Command,
    /// Whose arguments apply: `check` until another is named.
    command: &'a Command,
    flags: Vec<(&'a Arg, Option<&'a str>)>,
    operands: usize,
    /// The flag whose value is being typed.
    awaiting: Option<&'a Arg>,
    /// After `--`, the words are another program's.
    is_foreign: bool,
}

impl<'a> Line<'a> {
    fn read(cli: &'a Command, words: &'a [String]) -> Self {
        let command = cli.find_subcommand("check").unwrap_or(cli);
        let mut line =
            Self { named: cli, command, flags: Vec::new(), operands: 0, awaiting: None, is_foreign: false };
        for word in words {
            if let Some(arg) = line.awaiting.take() {
                line.flags.push((arg, Some(word)));
            } else if word == "--" {
                line.is_foreign = true;
                break;
            } else if word.starts_with('-') {
                line.read_flag(word);
            } else if line.operands == 0
                && let Some(command) = line.named.find_subcommand(word)
            {
                (line.named, line.command) = (command, command);
            } else {
                line.operands += 1;
            }
        }
        line
    }

    fn read_flag(&mut self, word: &'a str) {
        let with_value = if word.starts_with("--") {
            word.split_once('=')
        } else {
            word.split_at_checked(2).filter(|(_, value)| !value.is_empty())
        };
        let (name, value) =
            with_value.map_or((word, None), |(name, value)| (name, Some(value.trim_start_matches('='))));
        match self.flag(name) {
            Some(arg)
                if value.is_none() && arg.get_action().takes_values() && !arg.is_require_equals_set() =>
            {
                self.awaiting = Some(arg)
            }
            Some(arg) => self.flags.push((arg, value)),
            None => {}
        }
    }

    fn flag(&self, word: &str) -> Option<&'a Arg> {
        self.command.get_arguments().find(|arg| {
            arg.get_long().is_some_and(|long| word == format!("--{long}"))
                || arg.get_short().is_some_and(|short| word == format!("-{short}"))
        })
    }

    fn flag_names(&self) -> Vec<String> {
        let flags = self.command.get_arguments().filter(|arg| !arg.is_hide_set());
        flags.filter_map(|arg| Some(described(&format!("--{}", arg.get_long()?), arg.get_help()))).collect()
    }

    async fn operands(&self, typed: &str) -> (Vec<String>, u8) {
        let commands = if self.operands == 0 { visible(self.named).collect() } else { Vec::new() };
        let commands = commands.into_iter().map(|command| described(command.get_name(), command.get_about()));
        let repeats = |arg: &&Arg| arg.get_num_args().is_some_and(|range| range.max_values() > 1);
        let positionals = || self.command.get_positionals();
        let (more, directive) = match positionals().nth(self.operands).or(positionals().find(repeats)) {
            Some(arg) => self.values(arg, typed).await,
            None => (Vec::new(), NO_FILES),
        };
        (commands.chain(more).collect(), directive)
    }

    async fn values(&self, arg: &Arg, typed: &str) -> (Vec<String>, u8) {
        // What is already settled of `deploy/NAME`, `NAMESPACE:NAME` or `a,b`.
        let (settled, found) = match (arg.get_id().as_str(), typed.split_once(['/', ':'])) {
            ("probe" | "name", _) => ("", catalogue::names().map(Into::into).collect()),
            ("workload", None) => ("", KINDS.map(String::from).to_vec()),
            ("workload", Some((kind, _))) => match format!("{kind}/any").parse::<WorkloadRef>() {
                Ok(workload) => (&typed[..=kind.len()], self.names(workload.kind, None).await),
                Err(_) => ("", Vec::new()),
            },
            ("sa" | "installer", None) => ("", self.names(Kind::ServiceAccount, None).await),
            ("sa" | "installer", Some((namespace, _))) => {
                (&typed[..=namespace.len()], self.names(Kind::ServiceAccount, Some(namespace)).await)
            }
            (id, _) => {
                let comma = arg.get_value_delimiter().and_then(|comma| typed.rfind(comma));
                let found = match id {
                    "namespace" | "watch_namespaces" | "show_namespaces" => {
                        self.names(Kind::Namespace, None).await
                    }
                    _ => (arg.get_possible_values().iter().filter(|value| !value.is_hide_set()))
                        .map(|value| described(value.get_name(), value.get_help()))
                        .collect(),
                };
                (comma.map_or("", |at| &typed[..=at]), found)
            }
        };
        let is_path = arg.get_value_hint() == ValueHint::AnyPath
            || arg.get_value_names().into_iter().flatten().any(|name| name.contains("FILE"));
        let found = found.iter().map(|rest| format!("{settled}{rest}")).collect();
        (found, if is_path { WITH_FILES } else { NO_FILES })
    }

    /// From the cluster that the words so far select. Any failure means no candidates.
    async fn names(&self, kind: Kind, namespace: Option<&str>) -> Vec<String> {
        let list = async {
            let endpoint = self.connection()?.resolve().ok()?;
            let namespace = namespace.unwrap_or(&endpoint.config.default_namespace).to_owned();
            let cluster = Cluster::connect(endpoint, DEFAULT_CONCURRENCY, Control::default()).await.ok()?;
            let (filter, mut names) = (Filter { namespace: &namespace, ..Filter::default() }, Vec::new());
            cluster.list(kind, filter, |object| names.push(object.name)).await.ok()?;
            Some(names)
        };
        tokio::time::timeout(PATIENCE, list).await.ok().flatten().unwrap_or_default()
    }

    fn connection(&self) -> Option<ConnectOptions> {
        let parser =
            ConnectOptions::augment_args(Command::new("").no_binary_name(true).args_override_self(true));
        let words = self.flags.iter().filter_map(|(arg, value)| {
            let long = parser.get_arguments().find(|known| known.get_id() == arg.get_id())?.get_long()?;
            Some(value.map_or(format!("--{long}"), |value| format!("--{long}={value}")))
        });
        ConnectOptions::from_arg_matches(&parser.clone().try_get_matches_from(words).ok()?).ok()
    }
}
