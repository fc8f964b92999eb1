//! What a source has to say.

use crate::model::{Finding, Need, Subject};

/// What an input says. An item has no subject where the input names none.
#[derive(Clone, Debug, Default)]
pub struct Collected {
    pub needs: Vec<(Option<Subject>, Need)>,
    pub findings: Vec<(Option<Subject>, Finding)>,
    /// What was seen but could not be used.
    pub notes: Vec<String>,
}

impl Collected {
    pub fn is_empty(&self) -> bool {
        self.needs.is_empty() && self.findings.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.needs.extend(other.needs);
        self.findings.extend(other.findings);
        self.notes.extend(other.notes);
    }
}
