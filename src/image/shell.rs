//! Which command a start-up script ends in. The script is read, never run, so only the plain and
//! common forms are understood.

use std::ops::ControlFlow;

use super::branches::{Branches, Runs};
use super::error::Error;
use super::expansion::{Command, Environment, Expander};
use super::layer::base_name;
use super::lines::{self, Line};
use super::word::{DECLARATIONS, Word, assignment, is_before_name, is_name};

pub const SHELLS: [&str; 5] = ["sh", "bash", "ash", "dash", "zsh"];
/// Built-ins and utilities that never call the API server.
const CHORES: &str = ": [ [[ awk basename break case cat chmod chown cmp continue cp cut date dirname echo envsubst \
    esac exit expr false for getent getopts grep head hostname id install ln ls mkdir mktemp mv nc nproc nslookup pause printenv \
    printf pwd read readlink realpath return rm sed seq set shift sleep sort stat sysctl tail tee test touch tr trap true \
    ulimit umask uname uniq unset update-ca-certificates update-ca-trust wait wc which whoami";
const CLUSTER_TOOLS: [&str; 3] = ["kubectl", "oc", "helm"];

#[derive(Debug)]
pub struct Script {
    /// Each command that it may end in. There is none if it only does chores.
    pub endings: Vec<Command>,
    /// As it is at the end.
    pub environment: Environment,
    /// A program that it runs on the way, which may have needs of its own.
    pub also_runs: Option<Word>,
}

struct Reader<'a> {
    arguments: &'a [Word],
    expander: Expander,
    branches: Branches,
    endings: Vec<Command>,
    /// The commands that are no known chores. Any may call the API server.
    others: Vec<Command>,
    /// Likewise, the programs whose output it takes.
    substituted: Vec<Word>,
}

pub fn is_chore(command: &str) -> bool {
    command == "/pause" || is_of_system(command) && CHORES.split(' ').any(|chore| chore == base_name(command))
}

/// Whether a command can be one of the system's utilities, and not a program of the image's author.
fn is_of_system(command: &str) -> bool {
    command
        .rsplit_once('/')
        .is_none_or(|(folder, _)| ["/bin", "/sbin", "/usr/bin", "/usr/sbin"].contains(&folder))
}

pub fn is_cluster_tool(name: &str) -> bool {
    CLUSTER_TOOLS.contains(&name)
}

/// A program of this command line that is no known chore, for a message.
pub fn program_in(command: &str) -> Option<String> {
    let Ok(script) = read(command, &[], Environment::default()) else {
        return Some("a very long command".into());
    };
    let ending = script.endings.into_iter().find_map(|ending| ending.words.into_iter().next());
    Some(script.also_runs.or(ending)?.to_string())
}

/// `arguments` starts with `$0`.
pub fn read(text: &str, arguments: &[Word], environment: Environment) -> Result<Script, Error> {
    let (branches, endings, others, substituted) = Default::default();
    let mut reader =
        Reader { arguments, expander: Expander::new(environment), branches, endings, others, substituted };
    let lines = lines::split(text);
    for line in &lines.commands {
        if reader.line(line)?.is_break() {
            break;
        }
    }
    for line in &lines.documents {
        reader.document(line)?;
    }
    let Reader { mut endings, mut others, substituted, expander, .. } = reader;
    if endings.is_empty() {
        endings.extend(others.pop());
    }
    let programs = others.into_iter().map(|mut command| command.words.remove(0));
    let programs: Vec<Word> = substituted.into_iter().chain(programs).collect();
    let also_runs =
        programs.iter().find(|program| is_cluster_tool(base_name(&program.text))).or(programs.first());
    Ok(Script { endings, environment: expander.environment, also_runs: also_runs.cloned() })
}

impl Reader<'_> {
    /// Breaks at an `exec` that is sure to be reached.
    fn line(&mut self, line: &Line) -> Result<ControlFlow<()>, Error> {
        let mut command = self.expander.expand(&line.text, self.arguments)?;
        if self.branches.is_in_function() && line.text.contains('$') {
            (command.is_exact, command.known) = (false, 0);
        }
        let is_known = command.known == command.words.len();
        let runs = self.branches.enter(&mut command.words, line.after, command.known);
        if runs == Runs::Never {
            return Ok(ControlFlow::Continue(()));
        }
        self.substitutions(line)?;
        for (name, value) in take_assignments(&mut command.words) {
            let is_certain = command.is_exact && runs == Runs::Surely;
            self.assign(name, value, is_certain, is_certain && is_known);
        }
        let words: Vec<&str> = command.words.iter().map(|word| word.text.as_str()).collect();
        let environment = &mut self.expander.environment;
        match words[..] {
            [] | ["exec"] => {}
            ["exec", ..] => {
                command.words.remove(0);
                self.endings.push(command);
                return Ok(if runs == Runs::Surely {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                });
            }
            ["cd", folder] => {
                let here = environment.values.get("PWD").map_or("/", String::as_str);
                environment.values.insert("PWD".into(), absolute(here, folder));
            }
            ["shift", ..] | ["set", "--", ..] => self.expander.has_other_arguments = true,
            ["unset" | "read" | "getopts", ref names @ ..] => {
                environment
                    .uncertain
                    .extend(names.iter().filter(|name| is_name(name)).map(|name| name.to_string()));
            }
            ["for", name, ..] | ["printf", "-v", name, ..] => _ = environment.uncertain.insert(name.into()),
            ["trap", action, ..] => {
                for line in lines::split(action).commands {
                    self.substitution(&line.text)?;
                }
            }
            [first, ..] if self.is_harmless(first) => {}
            _ => self.others.push(command),
        }
        Ok(ControlFlow::Continue(()))
    }

    fn assign(&mut self, name: String, value: String, is_certain: bool, is_known: bool) {
        let Expander { environment, known, .. } = &mut self.expander;
        if is_certain {
            environment.uncertain.remove(&name)
        } else {
            environment.uncertain.insert(name.clone())
        };
        if is_known {
            known.insert(name.clone())
        } else {
            known.remove(&name)
        };
        environment.values.insert(name, value);
    }

    /// The body of a function is read where it is defined.
    fn is_harmless(&self, command: &str) -> bool {
        is_chore(command) || self.branches.functions.iter().any(|function| function == command)
    }

    fn substitutions(&mut self, line: &Line) -> Result<(), Error> {
        line.substitutions.iter().try_for_each(|text| self.substitution(text))
    }

    /// A command in a shell of its own, which changes nothing in the script's.
    fn substitution(&mut self, text: &str) -> Result<(), Error> {
        // `$(NAME)` of a variable is the kubelet's.
        if self.expander.environment.values.contains_key(text) {
            return Ok(());
        }
        let mut words = self.expander.expand(text, self.arguments)?.words;
        take_assignments(&mut words);
        let program =
            words.into_iter().next().filter(|word| word.text != "cd" && !self.is_harmless(&word.text));
        self.substituted.extend(program);
        Ok(())
    }

    /// A line of a here-document is only text, unless it takes a command's output, or belongs to a script that is
    /// written out for the program to run.
    fn document(&mut self, text: &str) -> Result<(), Error> {
        let first = text.split_whitespace().next().map(base_name);
        self.substituted.extend(first.filter(|name| is_cluster_tool(name)).map(Word::from));
        let start = text.find("$(").into_iter().chain(text.find('`')).min().unwrap_or(text.len());
        lines::split(&text[start..]).commands.iter().try_for_each(|line| self.substitutions(line))
    }
}

/// Removes what comes before a command's name, and returns the assignments among that.
fn take_assignments(words: &mut Vec<Word>) -> Vec<(String, String)> {
    let mut end = words.iter().take_while(|word| is_before_name(word)).count();
    let is_declaration = words[..end].iter().any(|word| DECLARATIONS.contains(&word.text.as_str()));
    let is_array = words[..end].iter().any(|word| word.text.contains("=("));
    // `export $(cat FILE)` may set any variable, so it is left to be taken for a program.
    if is_array || is_declaration && words[end..].iter().all(|word| !word.text.starts_with('$')) {
        end = words.len();
    }
    let assigned = |word: Word| assignment(&word.text).map(|(name, value)| (name.into(), value.into()));
    words.drain(..end).filter_map(assigned).collect()
}

pub fn absolute(folder: &str, path: &str) -> String {
    if path.starts_with('/') {
        return path.into();
    }
    format!("{}/{}", folder.trim_end_matches('/'), path.trim_start_matches("./"))
}

#[cfg(test)]
mod tests;
