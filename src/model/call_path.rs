//! When a program makes a call, and by which way through its code.

use std::fmt;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallPath {
    pub entry: Entry,
    /// The kind that is reconciled, where the code shows it.
    pub kind: Option<String>,
    /// Empty for a chart or a playbook.
    pub steps: Vec<CallStep>,
}

/// What starts a call path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Entry {
    /// The program's start.
    StartUp,
    /// The reconciliation of an object.
    Reconcile,
    /// A handler, a webhook, a timer, or code whose caller was not seen.
    Other,
}

/// A function, and the line at which it makes the next call of a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CallStep {
    /// Its package, any receiver and its name.
    pub function: String,
    /// From the root of the program's module. A library's file starts with the library's name.
    pub file: String,
    /// Counted from 1.
    pub line: u64,
}

impl CallPath {
    /// `at start-up`, `when it reconciles a RayService`.
    pub fn when(&self) -> String {
        match (self.entry, &self.kind) {
            (Entry::StartUp, _) => "at start-up".into(),
            (Entry::Reconcile, Some(kind)) if kind.starts_with(['A', 'E', 'I', 'O']) => {
                format!("when it reconciles an {kind}")
            }
            (Entry::Reconcile, Some(kind)) => format!("when it reconciles a {kind}"),
            (Entry::Reconcile, None) => "when it reconciles".into(),
            (Entry::Other, _) => "while it runs".into(),
        }
    }
}

/// `at start-up: main.main (main.go:12) > main.run (run.go:40)`
impl fmt::Display for CallPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let step = |step: &CallStep| format!("{} ({}:{})", step.function, step.file, step.line);
        if self.steps.is_empty() {
            return f.write_str(&self.when());
        }
        write!(f, "{}: {}", self.when(), self.steps.iter().map(step).join(" > "))
    }
}
