//! Searching for several words at once.

use itertools::Itertools;
use regex::bytes::Regex;

/// Plain words, which the regex engine searches for all at once with vector instructions.
pub fn any_of(words: &[&str]) -> Regex {
    Regex::new(&words.iter().map(|word| regex::escape(word)).join("|")).expect("escaped words are valid")
}
