//! Evidence other than a probe, turned into needs. One module per kind of input.

use crate::model::{Finding, Need, Subject};

/// What an input says. An item has no subject where the input names none.
#[derive(Debug, Default)]
pub struct Gathered {
    pub needs: Vec<(Option<Subject>, Need)>,
    pub findings: Vec<(Option<Subject>, Finding)>,
    /// What was seen but could not be used.
    pub notes: Vec<String>,
}

impl Gathered {
    pub fn is_empty(&self) -> bool {
        self.needs.is_empty() && self.findings.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.needs.extend(other.needs);
        self.findings.extend(other.findings);
        self.notes.extend(other.notes);
    }
}
