//! The roles that nothing uses, by what can tie one to a subject.

use std::collections::HashMap;

use itertools::Itertools;

use super::objects::{Role, RoleId};
use crate::model::{Labels, Scope};

/// Labels whose value says which application an object belongs to.
pub const APP_LABELS: [&str; 5] =
    ["app.kubernetes.io/name", "app.kubernetes.io/instance", "app.kubernetes.io/part-of", "app", "olm.owner"];

#[derive(Clone, Debug, Default)]
pub struct UnusedRoles {
    pub all: Vec<RoleId>,
    by_tie: HashMap<Tie, Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tie {
    Label(&'static str, String),
    /// A word of the role's name.
    Word(String),
    /// The same, for a role of this scope.
    WordIn(Scope, String),
}

impl UnusedRoles {
    pub fn add(&mut self, role: &Role) {
        let by_word = |word: &str| [Tie::Word(word.into()), Tie::WordIn(role.id.scope.clone(), word.into())];
        for tie in Tie::labels(&role.labels).chain(words(&role.id.name).flat_map(by_word)) {
            self.by_tie.entry(tie).or_default().push(self.all.len());
        }
        self.all.push(role.id.clone());
    }

    pub fn count(&self, tie: &Tie) -> usize {
        self.by_tie.get(tie).map_or(0, Vec::len)
    }

    /// Those with any of the ties, in order.
    pub fn with<'t>(&self, ties: impl Iterator<Item = &'t Tie>) -> Vec<&RoleId> {
        let positions = ties.filter_map(|tie| self.by_tie.get(tie)).flatten();
        positions.sorted().dedup().map(|at| &self.all[*at]).collect()
    }
}

impl Tie {
    pub fn labels(labels: &Labels) -> impl Iterator<Item = Self> {
        APP_LABELS.into_iter().filter_map(|key| Some(Self::Label(key, labels.get(key)?.clone())))
    }
}

pub fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['-', ':', '.'])
}
