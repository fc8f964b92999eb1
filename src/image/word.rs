//! A word of a command line. A variable may hold a password, so a word that one filled in is never shown.

use std::fmt;

const KEYWORDS: [&str; 12] =
    ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "{", "}", "!"];
/// What follows these are names and assignments.
pub const DECLARATIONS: [&str; 5] = ["export", "readonly", "local", "declare", "typeset"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// For finding the program and its settings, and not for messages.
    pub text: String,
    /// The first variable that filled in any of it.
    pub(super) variable: Option<String>,
}

impl Word {
    pub(super) fn push(&mut self, text: &str, variable: Option<&str>) {
        self.text += text;
        if self.variable.is_none() {
            self.variable = variable.map(Into::into);
        }
    }

    /// As a word of `script`. If a variable filled in the script, even its names may be part of a value.
    pub(super) fn within(self, script: &Self) -> Self {
        Self { variable: script.variable.clone().or(self.variable), ..self }
    }
}

/// One that is written out in the image or in the Pod's command.
impl<T: Into<String>> From<T> for Word {
    fn from(text: T) -> Self {
        Self { text: text.into(), variable: None }
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.variable {
            Some(name) => write!(f, "<from ${name}>"),
            None => f.write_str(&self.text),
        }
    }
}

/// An assignment or a keyword.
pub fn is_before_name(word: &Word) -> bool {
    let text = word.text.as_str();
    assignment(text).is_some() || KEYWORDS.contains(&text) || DECLARATIONS.contains(&text)
}

pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| is_name(name))
}

pub fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
