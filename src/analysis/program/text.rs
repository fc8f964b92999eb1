//! What is known of a string before the program runs.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::when::{Setting, When};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Text {
    Constant(String),
    Setting(Setting),
    /// Each item of a setting that is a list.
    Items(Setting),
    /// The namespace that the program runs in.
    OwnNamespace,
    /// A namespace that the program watches: its cache's, or that of an object which it was handed.
    Watched,
    /// Its parts, one after the other.
    Joined(Vec<Text>),
    /// One of those whose condition holds. The code does not show which.
    OneOf(Vec<(When, Text)>),
    /// Every one whose condition holds, as with the namespaces of a cache. With none, it is empty.
    Each(Vec<(When, Text)>),
    /// A setting that the code does not name. Holds the reason, and the way out.
    Unreadable(String),
    Unknown,
}

impl Text {
    pub fn empty() -> Self {
        Self::Constant(String::new())
    }

    /// Whether no setting changes it.
    pub fn is_fixed(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::OwnNamespace)
    }
}

/// For developers: `--namespace|own`.
impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let join =
            |parts: Vec<&Self>, between| Vec::from_iter(parts.iter().map(|it| it.to_string())).join(between);
        match self {
            Self::Constant(text) => write!(f, "{text:?}"),
            Self::Setting(setting) => setting.fmt(f),
            Self::Items(setting) => write!(f, "{setting}[]"),
            Self::OwnNamespace => f.write_str("own"),
            Self::Watched => f.write_str("watched"),
            Self::Joined(parts) => f.write_str(&join(parts.iter().collect(), "+")),
            Self::OneOf(cases) => f.write_str(&join(cases.iter().map(|(_, text)| text).collect(), "|")),
            Self::Each(cases) => write!(f, "[{}]", join(cases.iter().map(|(_, text)| text).collect(), ",")),
            Self::Unreadable(_) | Self::Unknown => f.write_str("?"),
        }
    }
}
