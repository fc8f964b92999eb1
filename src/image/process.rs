//! A command line on its way through init processes, shells and scripts.

use itertools::Itertools;

use super::error::Error;
use super::expansion::{Command, Environment};
use super::layer::base_name;
use super::shell::{self, SHELLS, absolute};
use super::word::{Word, assignment};

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Programs that run the rest of their command line: their name, their options that take a value,
/// and how many operands come before the command.
const WRAPPERS: [(&str, &[&str], usize); 14] = [
    ("tini", &["-p", "-e"], 0),
    ("tini-static", &["-p", "-e"], 0),
    ("dumb-init", &["-r", "--rewrite"], 0),
    ("catatonit", &[], 0),
    ("docker-init", &[], 0),
    ("env", &["-u", "--unset"], 0),
    ("busybox", &[], 0),
    ("nohup", &[], 0),
    ("nice", &["-n"], 0),
    ("gosu", &[], 1),
    ("su-exec", &[], 1),
    ("go-runner", &["-log-file", "--log-file"], 0),
    ("kube-log-runner", &["-log-file", "--log-file"], 0),
    ("linkerd-await", &["-p", "--port", "-b", "--backoff", "-t", "--timeout"], 0),
];

/// The process that does a container's work.
#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    /// Its first word is the program, as it was named.
    pub words: Vec<Word>,
    pub env: Environment,
    /// The first script on the way, by its path.
    pub script: Option<String>,
    /// No script on the way works out any of the words.
    pub is_exact: bool,
    /// Another program that a script on the way runs.
    pub also_runs: Option<Word>,
}

/// What came of reading a script.
pub enum Step {
    /// The words are now those of the command that it ends in.
    Entered,
    Chores,
    Unclear,
}

impl Process {
    pub fn absolute(&self, path: &str) -> String {
        absolute(self.env.get("PWD").map_or("/", String::as_str), path)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|word| word.text.as_str())
    }

    /// The last value of `--name=VALUE` or `--name VALUE`.
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.words.iter().enumerate().rev().find_map(|(index, word)| match word.text.strip_prefix(name)? {
            "" => self.words.get(index + 1).map(|value| value.text.as_str()),
            rest => rest.strip_prefix('='),
        })
    }

    /// Where the first word may be, in order.
    pub fn candidates(&self) -> Vec<String> {
        let first = &self.words[0].text;
        if first.contains('/') {
            return vec![self.absolute(first)];
        }
        let folders = self.env.get("PATH").map_or(DEFAULT_PATH, String::as_str).split(':');
        folders.map(|folder| absolute(&self.absolute(folder), first)).collect()
    }

    pub(super) fn is_shell(&self) -> bool {
        SHELLS.contains(&base_name(&self.words[0].text))
    }

    pub(super) fn drop_wrappers(&mut self) {
        let mut words = std::mem::take(&mut self.words).into_iter().peekable();
        while let Some(Word { text: first, .. }) = words.peek() {
            if base_name(first) == "dlv" {
                // `dlv [OPTIONS] exec [OPTIONS] PROGRAM [-- ARGUMENTS]`.
                let rest = words.skip_while(|word| word.text != "exec").skip(1);
                self.words = rest
                    .skip_while(|word| word.text.starts_with('-'))
                    .filter(|word| word.text != "--")
                    .collect();
                return;
            }
            let Some(&(wrapper, valued, operands)) =
                WRAPPERS.iter().find(|(name, ..)| *name == base_name(first))
            else {
                break;
            };
            words.next();
            while let Some(word) =
                words.next_if(|word| word.text.starts_with('-') || assignment(&word.text).is_some())
            {
                if let Some((name, value)) = assignment(&word.text) {
                    self.env.values.insert(name.into(), value.into());
                    continue;
                }
                let value = if valued.contains(&word.text.as_str()) { words.next() } else { None };
                if wrapper == "env" {
                    self.env.remove_by(&word.text, value.map(|value| value.text));
                }
            }
            words.by_ref().take(operands).for_each(drop);
        }
        self.words = words.collect();
    }

    /// `sh -c TEXT [ARGUMENTS]`, or `sh FILE [ARGUMENTS]`.
    pub(super) fn enter_shell(&mut self) -> Result<Step, Error> {
        let mut words = self.words.iter().skip(1).cloned();
        let mut is_inline = false;
        let operand = loop {
            let Some(word) = words.next() else { return Ok(Step::Unclear) };
            match word.text.strip_prefix('-') {
                None => break word,
                Some(long) if long.starts_with('-') => {}
                Some(letters) => {
                    is_inline |= letters.contains('c');
                    // `-o pipefail`.
                    if letters.ends_with('o') {
                        words.next();
                    }
                }
            }
        };
        let arguments = words.collect_vec();
        if is_inline {
            return self.run(&operand, &arguments);
        }
        // A shell does not look for its script in the PATH.
        let text = if operand.text.contains('/') { operand.text } else { format!("./{}", operand.text) };
        self.words = [vec![Word { text, ..operand }], arguments].concat();
        Ok(Step::Entered)
    }

    pub(super) fn enter_script(&mut self, text: &str) -> Result<Step, Error> {
        let line = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or("sh");
        let interpreter: Vec<Word> = line.split_whitespace().map(Into::into).collect();
        if interpreter.iter().any(|word| SHELLS.contains(&base_name(&word.text))) {
            return self.run(&text.into(), &self.words.clone());
        }
        self.words.splice(..0, interpreter);
        Ok(Step::Entered)
    }

    /// Branches may end in different commands, as long as the program is the same.
    fn run(&mut self, source: &Word, arguments: &[Word]) -> Result<Step, Error> {
        let script = shell::read(&source.text, arguments, self.env.clone())?;
        self.env = script.environment;
        self.also_runs = self.also_runs.take().or(script.also_runs.map(|program| program.within(source)));
        let mut ending: Option<Self> = None;
        for Command { words, is_exact, .. } in script.endings {
            let is_exact = self.is_exact && is_exact;
            let words = words.into_iter().map(|word| word.within(source)).collect();
            let mut next =
                Self { words, env: std::mem::take(&mut self.env), script: None, is_exact, also_runs: None };
            next.drop_wrappers();
            self.env = std::mem::take(&mut next.env);
            if let Some(earlier) = ending {
                if earlier.texts().next() != next.texts().next() {
                    return Ok(Step::Unclear);
                }
                next.is_exact &= earlier.is_exact && earlier.texts().eq(next.texts());
            }
            ending = Some(next);
        }
        let Some(ending) = ending else { return Ok(Step::Chores) };
        (self.words, self.is_exact) = (ending.words, ending.is_exact);
        Ok(Step::Entered)
    }
}
