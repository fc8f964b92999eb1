//! The words of one command of a script, with its variables and arguments filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::error::Error;
use super::limits;
use super::word::{Word, is_before_name};

/// How far the end of a `${…}` is looked for, as a script may open any number.
const VARIABLE_BYTES: usize = 4 << 10;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\$(?:([A-Za-z_][A-Za-z0-9_]*|[0-9@*])|\{([A-Za-z0-9_]+|[@*])(?::?[-=]([^}]*))?\})").unwrap()
});

/// The variables of a process, with its working folder under `PWD`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Environment {
    pub values: BTreeMap<String, String>,
    /// Those that a script works out, removes, or sets in a branch that may be skipped.
    pub uncertain: BTreeSet<String>,
    /// Something on the way has removed them all.
    pub is_cleared: bool,
}

#[derive(Debug)]
pub struct Command {
    pub words: Vec<Word>,
    /// No word depends on what the script works out.
    pub is_exact: bool,
    /// How many of the first words depend on the environment neither.
    pub known: usize,
}

#[derive(Default)]
pub struct Expander {
    pub environment: Environment,
    /// The variables that the script has set from its arguments or to a constant.
    pub known: BTreeSet<String>,
    pub has_other_arguments: bool,
    /// The bytes that were filled in so far. A value that doubles on each line would fill memory.
    substituted: u64,
}

/// The words of a command, while they are put together.
#[derive(Default)]
struct Words {
    done: Vec<Word>,
    current: Option<Word>,
    /// Only keywords and assignments can come before the command's name.
    has_name: bool,
    is_in_assignment: bool,
}

impl Words {
    fn push(&mut self, text: &str, variable: Option<&str>) {
        self.current.get_or_insert_default().push(text, variable);
    }

    /// A value is text: its quotes and `>` mean nothing. Only its spaces do, outside quotes and assignments.
    fn push_value(&mut self, value: &Word, is_quoted: bool) {
        if is_quoted || self.is_in_assignment {
            return self.push(&value.text, value.variable.as_deref());
        }
        for (index, field) in value.text.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                self.end_word();
            }
            if !field.is_empty() {
                self.push(field, value.variable.as_deref());
            }
        }
    }

    fn end_word(&mut self) {
        self.is_in_assignment = false;
        if let Some(word) = self.current.take() {
            self.has_name |= !is_before_name(&word);
            self.done.push(word);
        }
    }

    /// Whether a `<` or a `>` here starts a redirection, with at most a file descriptor before it.
    fn is_at_redirection(&self) -> bool {
        let is_descriptor = |it: &Word| it.variable.is_none() && matches!(it.text.as_bytes(), [b'0'..=b'9']);
        self.current.as_ref().is_none_or(is_descriptor)
    }
}

impl Environment {
    pub fn get(&self, name: &str) -> Option<&String> {
        self.values.get(name)
    }

    /// Heeds an option of `env`, which may have taken the next word as its `value`.
    pub fn remove_by(&mut self, option: &str, value: Option<String>) {
        self.is_cleared |= ["-", "-i", "--ignore-environment"].contains(&option);
        let attached = option.strip_prefix("--unset=").or(option.strip_prefix("-u")).map(String::from);
        self.uncertain.extend(value.or(attached));
    }
}

impl Expander {
    pub fn new(environment: Environment) -> Self {
        Self { environment, ..Self::default() }
    }

    /// Splits a command into words, fills in variables and arguments, and drops redirections.
    pub fn expand(&mut self, line: &str, arguments: &[Word]) -> Result<Command, Error> {
        let mut is_exact = !self.computes(line);
        let (mut words, mut known) = (Words::default(), usize::MAX);
        let mut quote = None;
        let mut chars = line.chars();
        loop {
            let rest = chars.as_str();
            let Some(c) = chars.next() else { break };
            if c == '$'
                && quote != Some('\'')
                && let Some(found) = VARIABLE.captures(&rest[..rest.floor_char_boundary(VARIABLE_BYTES)])
            {
                let (at, name) = (words.done.len(), name_of(&found));
                let is_certain = self.fill_in(&found, arguments, quote.is_some(), &mut words)?;
                is_exact &= is_certain;
                if !is_certain || self.environment.values.contains_key(name) && !self.known.contains(name) {
                    known = known.min(at);
                }
                chars = rest[found[0].len()..].chars();
                continue;
            }
            if c == '$' && quote != Some('\'') {
                // `${A#x}`, `$?` and the like.
                is_exact &= chars.as_str().starts_with(['(', ' ', '"']) || chars.as_str().is_empty();
                known = known.min(words.done.len());
            }
            match (c, quote) {
                ('\'' | '"', None) => {
                    quote = Some(c);
                    words.push("", None);
                }
                _ if quote == Some(c) => quote = None,
                ('\\', None) => words.push(&String::from_iter(chars.next()), None),
                ('\\', Some('"')) if chars.as_str().starts_with(['$', '`', '"', '\\']) => {
                    words.push(&String::from_iter(chars.next()), None);
                }
                ('=', None) => {
                    words.is_in_assignment = !words.has_name;
                    words.push("=", None);
                }
                (' ' | '\t', None) => words.end_word(),
                ('<' | '>', None) if words.is_at_redirection() => {
                    words.current = None;
                    break;
                }
                _ => words.push(c.encode_utf8(&mut [0; 4]), None),
            }
        }
        if quote.is_some() {
            // Quotes that do not pair up leave something that runs, but is not understood.
            return Ok(Command { words: vec![line.trim().into()], is_exact: false, known: 0 });
        }
        words.end_word();
        // The kubelet fills in `$(NAME)`.
        let known = words.done.iter().take(known).take_while(|word| !word.text.contains("$(")).count();
        Ok(Command { words: words.done, is_exact, known })
    }

    /// Adds what a match of [`VARIABLE`] stands for, and tells whether that is certain.
    fn fill_in(
        &mut self,
        found: &Captures,
        arguments: &[Word],
        is_quoted: bool,
        words: &mut Words,
    ) -> Result<bool, Error> {
        let (name, has_same_arguments) = (name_of(found), !self.has_other_arguments);
        let (mut values, is_exact): (Vec<Word>, bool) = match name.parse::<usize>() {
            Ok(index) => (arguments.get(index).into_iter().cloned().collect(), has_same_arguments),
            Err(_) if name == "@" || name == "*" => {
                (arguments.iter().skip(1).cloned().collect(), has_same_arguments)
            }
            Err(_) => match self.environment.values.get(name) {
                Some(value) => (
                    vec![Word { text: value.clone(), variable: Some(name.into()) }],
                    !self.environment.uncertain.contains(name),
                ),
                // It may come from a whole ConfigMap or Secret.
                None => (Vec::new(), false),
            },
        };
        if let Some(fallback) = found.get(3)
            && values.iter().all(|value| value.text.is_empty())
        {
            values = vec![fallback.as_str().trim_matches(['"', '\'']).into()];
            // `${A:=x}` assigns too.
            if found[0][..fallback.start() - found.get_match().start()].ends_with('=') {
                self.environment.values.insert(name.into(), values[0].text.clone());
                self.environment.uncertain.insert(name.into());
            }
        }
        if values.is_empty() && (name == "@" || name == "*") {
            // Without arguments, `"$@"` is no word at all.
            words.current.take_if(|word| word.text.is_empty());
        }
        for (index, value) in values.iter().enumerate() {
            self.substituted += value.text.len() as u64 + 1;
            self.check_size()?;
            if index > 0 {
                words.end_word();
            }
            words.push_value(value, is_quoted);
        }
        Ok(is_exact)
    }

    fn check_size(&self) -> Result<(), Error> {
        if self.substituted > limits::SUBSTITUTED_BYTES {
            return Err(limits::too_large("what its start-up script fills in", limits::SUBSTITUTED_BYTES));
        }
        Ok(())
    }

    /// Whether a line takes the output of a command. `$(NAME)` of a variable is the kubelet's instead.
    fn computes(&self, line: &str) -> bool {
        let is_variable = |rest: &str| {
            rest.split_once(')').is_some_and(|(name, _)| self.environment.values.contains_key(name))
        };
        line.contains('`') || line.contains("$$") || !line.split("$(").skip(1).all(is_variable)
    }
}

fn name_of<'t>(variable: &Captures<'t>) -> &'t str {
    variable.get(1).or(variable.get(2)).map_or("", |name| name.as_str())
}
