//! What a reader found in one input, before it is known who is checked.

use crate::model::{Finding, Need, Omission, Subject};

/// An item has no subject where the input names none.
#[derive(Clone, Debug, Default)]
pub struct Extract {
    pub needs: Vec<(Option<Subject>, Need)>,
    pub findings: Vec<(Option<Subject>, Finding)>,
    pub omissions: Vec<Omission>,
    /// Those that can hide a need of only one subject.
    pub subjects_omissions: Vec<(Subject, Omission)>,
    /// What was assumed, or may help. Whatever could hide a need is an omission instead.
    pub notes: Vec<String>,
}

impl Extract {
    pub fn is_empty(&self) -> bool {
        self.needs.is_empty()
            && self.findings.is_empty()
            && self.omissions.is_empty()
            && self.subjects_omissions.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.needs.extend(other.needs);
        self.findings.extend(other.findings);
        self.omissions.extend(other.omissions);
        self.subjects_omissions.extend(other.subjects_omissions);
        self.notes.extend(other.notes);
    }
}
