//! Which lines of a start-up script run. Only a test of its arguments is settled.

use super::lines::Separator;
use super::word::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runs {
    Never,
    Maybe,
    Surely,
}

/// An `if`, a `case`, a loop, a group or a function that is open.
struct Block {
    /// Of the branch that is being read, the enclosing blocks included.
    runs: Runs,
    /// That no earlier branch was taken.
    rest: Runs,
    state: State,
    is_in_function: bool,
}

enum State {
    Body,
    /// Between `if` and `then`, with the result so far.
    Condition(Option<Runs>),
    /// In a `case` on this text, if it is known. `matched` is the result so far, while patterns are being read.
    Case {
        subject: Option<String>,
        matched: Option<Runs>,
    },
}

#[derive(Default)]
pub struct Branches {
    blocks: Vec<Block>,
    pub functions: Vec<String>,
    /// The next group is the body of a function.
    is_before_body: bool,
}

impl Runs {
    fn of(holds: bool) -> Self {
        if holds { Self::Surely } else { Self::Never }
    }

    fn negated(self) -> Self {
        if self == Self::Maybe { self } else { Self::of(self == Self::Never) }
    }
}

impl Branches {
    fn runs(&self) -> Runs {
        self.blocks.last().map_or(Runs::Surely, |block| block.runs)
    }

    /// There, `$1` is not the script's.
    pub fn is_in_function(&self) -> bool {
        self.blocks.last().is_some_and(|block| block.is_in_function)
    }

    /// Takes the keywords and patterns off the front of a command, and tells whether the rest runs.
    /// Only the first `known` words depend neither on the environment nor on what the script works out.
    pub fn enter(&mut self, words: &mut Vec<Word>, after: Separator, known: usize) -> Runs {
        if after == Separator::CaseEnd
            && let Some(Block { state: State::Case { matched, .. }, .. }) = self.blocks.last_mut()
        {
            *matched = Some(Runs::Never);
        }
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        let mut rest = &texts[..];
        while let Some(taken) = self.keyword(rest, known.saturating_sub(texts.len() - rest.len())) {
            rest = &rest[taken..];
        }
        if let Some(Block { state: State::Condition(result), .. }) = self.blocks.last_mut()
            && !rest.is_empty()
        {
            *result = Some(if result.is_none() && known >= texts.len() { test(rest) } else { Runs::Maybe });
        }
        words.drain(..texts.len() - rest.len());
        self.runs().min(if after == Separator::Operator { Runs::Maybe } else { Runs::Surely })
    }

    /// How many of these words are one keyword, with what belongs to it.
    fn keyword(&mut self, words: &[&str], known: usize) -> Option<usize> {
        match *words {
            [] => return None,
            ["fi" | "esac" | "done" | "}", ..] => drop(self.blocks.pop()),
            [pattern, ..] if self.take_pattern(pattern, known > 0) => {}
            ["if", ..] => self.open(Runs::Surely, State::Condition(None)),
            ["then" | "elif" | "else", ..] => self.next_branch(words[0]),
            ["case", subject, "in", ..] => {
                let subject = (known > 2).then(|| subject.into());
                self.open(Runs::Surely, State::Case { subject, matched: Some(Runs::Never) });
                return Some(3);
            }
            ["case", ..] => {
                self.open(Runs::Surely, State::Case { subject: None, matched: Some(Runs::Never) });
                return Some(words.iter().position(|word| *word == "in").map_or(words.len(), |at| at + 1));
            }
            ["do" | "{", ..] => self.open(Runs::Maybe, State::Body),
            ["function", name, ..] | [name, "()", ..] => {
                self.define(name);
                return Some(2);
            }
            [name, ..] if name.ends_with("(){") => {
                self.define(name);
                self.open(Runs::Maybe, State::Body);
            }
            [name, ..] if name.ends_with("()") && !name.contains(['=', '$']) => self.define(name),
            _ => return None,
        }
        Some(1)
    }

    fn define(&mut self, name: &str) {
        self.functions.push(name.trim_end_matches(['(', ')', '{']).into());
        self.is_before_body = true;
    }

    fn open(&mut self, runs: Runs, state: State) {
        let runs = self.runs().min(runs);
        let is_in_function = std::mem::take(&mut self.is_before_body) || self.is_in_function();
        self.blocks.push(Block { runs, rest: runs, state, is_in_function });
    }

    fn next_branch(&mut self, keyword: &str) {
        let Some(block) = self.blocks.last_mut() else { return };
        match (keyword, &block.state) {
            ("then", State::Condition(result)) => block.take(result.unwrap_or(Runs::Maybe)),
            ("then", _) => block.take(Runs::Maybe),
            _ => block.runs = block.rest,
        }
        block.state = if keyword == "elif" { State::Condition(None) } else { State::Body };
    }

    /// Whether a `case` is waiting for a pattern, and so takes this word.
    fn take_pattern(&mut self, word: &str, is_known: bool) -> bool {
        let Some(block) = self.blocks.last_mut() else { return false };
        let State::Case { subject, matched: matched @ Some(_) } = &mut block.state else { return false };
        let pattern = word.trim_matches(['(', ')']);
        let is_plain = !pattern.contains(['*', '?', '[', '$']) && is_known;
        let result = match subject {
            _ if pattern == "*" => Runs::Surely,
            Some(subject) if is_plain => Runs::of(subject == pattern),
            _ => Runs::Maybe,
        };
        *matched = (*matched).max(Some(result));
        if word.ends_with(')')
            && let Some(result) = matched.take()
        {
            block.take(result);
        }
        true
    }
}

impl Block {
    /// Enters a branch that has this condition.
    fn take(&mut self, condition: Runs) {
        self.runs = self.rest.min(condition);
        self.rest = self.rest.min(condition.negated());
    }
}

/// The result of `[ … ]` and its like.
fn test(words: &[&str]) -> Runs {
    let (["[", operands @ .., "]"] | ["[[", operands @ .., "]]"] | ["test", operands @ ..]) = words else {
        return Runs::Maybe;
    };
    match *operands {
        [_, _, pattern] if pattern.contains(['*', '?', '[']) => Runs::Maybe,
        [left, "=" | "==", right] => Runs::of(left == right),
        [left, "!=", right] => Runs::of(left != right),
        ["-z", text] => Runs::of(text.is_empty()),
        ["-n", text] => Runs::of(!text.is_empty()),
        _ => Runs::Maybe,
    }
}
