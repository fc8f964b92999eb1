//! The words of the command line: where the command stands, and how to repeat a run as `fix`.

use std::ffi::OsString;
use std::path::Path;

use itertools::Itertools;

use crate::gather::Several;
use crate::workload::WorkloadRef;

/// kubectl runs a program of this name to complete the plugin's arguments.
const COMPLETER: &str = "kubectl_complete-rbac_probe";
/// Secrets, and the flags that only a report has.
const NOT_REPEATED: [&str; 6] = ["token", "password", "output", "wait", "termination-log", "verbose"];
/// A longer command would push the report off the screen.
const LONGEST_COMMAND: usize = 400;

pub struct Argv {
    command: Option<OsString>,
    items: Vec<Item>,
}

/// A flag with its value, or a positional argument.
struct Item {
    /// The flag's long name.
    flag: Option<String>,
    words: Vec<OsString>,
}

impl Argv {
    /// As in kubectl, flags may come before the command. With none, it is `check`.
    pub fn new(cli: &clap::Command, mut words: impl Iterator<Item = OsString>) -> Self {
        let program = words.next().unwrap_or_default();
        let mut words = words.peekable();
        if Path::new(&program).file_stem().is_some_and(|name| name == COMPLETER)
            || words.next_if(|word| word == "__complete").is_some()
        {
            let words = std::iter::once("--".into()).chain(words).collect();
            return Self { command: Some("__complete".into()), items: vec![Item { flag: None, words }] };
        }

        let mut items = split(cli, words);
        join_kind_and_name(&mut items);
        let is_command = |word: &OsString| word == "help" || cli.find_subcommand(word).is_some();
        let is_about_plugin =
            |item: &Item| ["-h", "--help", "-V", "--version"].iter().any(|flag| item.words[0] == *flag);
        let command = match items.iter().position(|item| item.flag.is_none() && !is_about_plugin(item)) {
            // A word that is nearly a command is taken for one, so that clap says which was meant.
            Some(at) if is_command(&items[at].words[0]) || is_near_command(cli, &items[at].words[0]) => {
                items.remove(at).words.pop()
            }
            None if items.iter().all(is_about_plugin) => None,
            _ => Some("check".into()),
        };
        Self { command, items }
    }

    pub fn words(&self) -> impl Iterator<Item = OsString> {
        let rest = self.items.iter().flat_map(|item| &item.words);
        std::iter::once("kubectl-rbac_probe".into()).chain(self.command.iter().chain(rest).cloned())
    }

    /// The arguments, quoted for a shell, without secrets and without the flags in `dropped`.
    /// `None` if they cannot be pasted, as when an input was a pipe, which is gone.
    pub fn repeatable(&self, dropped: &[&str]) -> Option<String> {
        let is_kept = |item: &&Item| {
            item.flag.as_deref().is_none_or(|flag| !NOT_REPEATED.contains(&flag) && !dropped.contains(&flag))
        };
        let words = self
            .items
            .iter()
            .filter(is_kept)
            .flat_map(|item| &item.words)
            .map(|word| word.to_string_lossy().into_owned())
            .collect_vec();
        if words.iter().any(|word| is_pipe(word)) {
            return None;
        }
        let quoted = words.into_iter().map(|word| {
            if word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:,=@".contains(c)) && !word.is_empty() {
                word
            } else {
                shlex::try_quote(&word).unwrap_or_default().into_owned()
            }
        });
        Some(quoted.collect_vec().join(" ")).filter(|line| line.len() < LONGEST_COMMAND)
    }
}

/// Standard input, or what a shell makes of `<(...)`, as a flag's value in any of its spellings.
fn is_pipe(word: &str) -> bool {
    let value = match word.strip_prefix("--") {
        Some(long) => long.split_once('=').map_or("", |(_, value)| value),
        None if word.starts_with('-') && word.len() > 2 => {
            word.get(2..).unwrap_or_default().trim_start_matches('=')
        }
        None => word,
    };
    value == "-" || ["/dev/stdin", "/dev/fd/", "/proc/self/fd/"].iter().any(|start| value.starts_with(start))
}

fn split(cli: &clap::Command, mut words: impl Iterator<Item = OsString>) -> Vec<Item> {
    let known = || cli.get_arguments().chain(cli.get_subcommands().flat_map(clap::Command::get_arguments));
    let mut items = Vec::new();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let (arg, has_value) = match (text.strip_prefix("--"), text.strip_prefix('-')) {
            (Some(""), _) => {
                items.push(Item {
                    flag: Some(String::new()),
                    words: std::iter::once(word).chain(words).collect(),
                });
                break;
            }
            (Some(long), _) => {
                (known().find(|arg| arg.get_long() == long.split('=').next()), long.contains('='))
            }
            (_, Some(short)) if !short.is_empty() => {
                (known().find(|arg| arg.get_short() == short.chars().next()), short.len() > 1)
            }
            _ => (None, false),
        };
        let takes_next = arg
            .is_some_and(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set())
            && !has_value;
        let words = std::iter::once(word).chain(takes_next.then(|| words.next()).flatten()).collect();
        items.push(Item { flag: arg.and_then(clap::Arg::get_long).map(Into::into), words });
    }
    items
}

/// kubectl takes `deployment NAME` for `deployment/NAME`.
fn join_kind_and_name(items: &mut Vec<Item>) {
    let is_positional =
        |item: &Item| item.flag.is_none() && !item.words[0].to_string_lossy().starts_with('-');
    let Some((kind, name)) = items.iter().positions(is_positional).tuple_windows().last() else { return };
    let joined = format!("{}/{}", items[kind].words[0].display(), items[name].words[0].display());
    if joined.parse::<WorkloadRef>().is_ok() || Several::release(&joined).is_some() {
        items[kind].words[0] = joined.into();
        items.remove(name);
    }
}

fn is_near_command(cli: &clap::Command, word: &OsString) -> bool {
    word.to_str().is_some_and(|word| {
        cli.get_subcommands().any(|command| crate::model::text::is_typo(word, command.get_name()))
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    fn argv(line: &str) -> Argv {
        Argv::new(
            &Cli::command(),
            std::iter::once("p".into()).chain(shlex::split(line).unwrap().into_iter().map(Into::into)),
        )
    }

    #[test]
    fn the_command_is_found_after_flags_and_defaults_to_check() {
        let cases = [
            ("-n fix deploy/a", "check -n fix deploy/a"),
            ("-n ops --strict fix deploy/a", "fix -n ops --strict deploy/a"),
            ("--need get:pods", "check --need get:pods"),
            ("--save x record -- make fix", "record --save x -- make fix"),
            ("deployment -n ops a", "check deployment/a -n ops"),
            ("fix release a", "fix release/a"),
            ("probes show sa", "probes show sa"),
            ("--help", "--help"),
            ("", ""),
        ];
        for (typed, expected) in cases {
            assert_eq!(
                argv(typed).words().skip(1).map(|word| word.into_string().unwrap()).join(" "),
                expected
            );
        }
    }

    #[test]
    fn a_repeated_run_has_no_secret() {
        let typed = "check deploy/a --token s3cret -ojson --password=s3cret --set 'A=b c' -n ops";
        assert_eq!(argv(typed).repeatable(&[]).unwrap(), "deploy/a --set 'A=b c' -n ops");
    }

    #[test]
    fn a_run_that_read_a_pipe_cannot_be_repeated() {
        for typed in ["--with -", "--from=-", "-f-", "-f=-", "-f /dev/fd/63", "-p /dev/stdin"] {
            assert_eq!(argv(typed).repeatable(&[]), None, "{typed}");
        }
    }
}
