//! Whether an operator does something, and what that makes of the need. Every reader of programs shares this.

use serde::{Deserialize, Serialize};

use crate::model::Provenance;

/// The weaker of two conditions is the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Certainty {
    /// It is not done as things stand, or may fail at no cost.
    Off,
    Unknown,
    On,
}

impl Certainty {
    pub fn of(is_on: bool) -> Self {
        if is_on { Self::On } else { Self::Off }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Off => Self::On,
            Self::Unknown => Self::Unknown,
            Self::On => Self::Off,
        }
    }

    /// What may or may not be done is undecided, never optional: a refusal of it must not end in a pass.
    pub fn weigh(self, provenance: Provenance, why_unknown: &str) -> Provenance {
        match self {
            Self::On => provenance,
            Self::Unknown => provenance.undecided(why_unknown),
            Self::Off => provenance.optional(),
        }
    }
}
