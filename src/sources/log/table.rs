//! How a row of `wordings.rs` is matched.

use std::ops::Range;
use std::sync::OnceLock;

use memchr::memmem;
use regex::bytes::{Captures, Regex};

use super::message::Message;
use crate::sources::input::pattern;

pub struct Wording {
    /// A line is looked at only if it has one of these. They hold nothing that a logger escapes.
    pub triggers: &'static [&'static str],
    /// A space stands for any blanks, and `"` for any quotes, or for none. So in a character class,
    /// write `\s` and `\x22`.
    pattern: &'static str,
    meaning: fn(&Found) -> Option<Message>,
    regex: OnceLock<Regex>,
}

/// The named groups of a match.
pub struct Found<'a>(Captures<'a>);

pub const fn wording(
    triggers: &'static [&'static str],
    pattern: &'static str,
    meaning: fn(&Found) -> Option<Message>,
) -> Wording {
    Wording { triggers, pattern, meaning, regex: OnceLock::new() }
}

impl Wording {
    /// The messages in this wording that touch `focus`, each with its extent.
    pub fn find(&self, text: &[u8], focus: &Range<usize>) -> Vec<(Message, Range<usize>)> {
        if !self
            .triggers
            .iter()
            .any(|trigger| memmem::find(&text[focus.clone()], trigger.as_bytes()).is_some())
        {
            return Vec::new();
        }
        let found = self.matches(text, focus, |at| at);
        if !found.is_empty() {
            return found;
        }
        // A terminal may have broken the line inside a word.
        let kept: Vec<usize> = (0..text.len()).filter(|at| text[*at] != b'\n').collect();
        let unbroken: Vec<u8> = kept.iter().map(|at| text[*at]).collect();
        self.matches(&unbroken, focus, |at| kept[at])
    }

    /// `offset` turns a position in `text` into one in the text that `focus` is a part of.
    fn matches(
        &self,
        text: &[u8],
        focus: &Range<usize>,
        offset: impl Fn(usize) -> usize,
    ) -> Vec<(Message, Range<usize>)> {
        let regex =
            self.regex.get_or_init(|| pattern(&self.pattern.replace(' ', r"\s*").replace('"', "[\"'`]*")));
        let mut found = Vec::new();
        for captures in regex.captures_iter(text) {
            let whole = captures.get_match();
            let extent = offset(whole.start())..offset(whole.end() - 1) + 1;
            if extent.start < focus.end
                && extent.end > focus.start
                && let Some(message) = (self.meaning)(&Found(captures))
            {
                found.push((message, extent));
            }
        }
        found
    }
}

impl Found<'_> {
    /// Empty if the group took no part in the match.
    pub fn get(&self, group: &str) -> &str {
        self.0.name(group).and_then(|found| str::from_utf8(found.as_bytes()).ok()).unwrap_or_default()
    }

    pub fn has(&self, group: &str) -> bool {
        !self.get(group).is_empty()
    }
}
