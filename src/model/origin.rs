//! Where in an input something was read.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The place in an input that something was read from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Origin {
    /// The path as it was given, or a name for an input that is not a file.
    pub file: Arc<str>,
    /// Counted from 1; 0 when it is not known.
    pub line: u64,
}

impl Origin {
    pub(crate) const STANDARD_INPUT: &str = "(standard input)";
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}
