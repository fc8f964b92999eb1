//! Which settings the sources of a run have asked for, so that a mistyped `--set` can be reported.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Its clones share one record. The names have no dashes in front.
#[derive(Clone, Debug, Default)]
pub struct SettingsRead(Arc<Mutex<BTreeSet<String>>>);

impl SettingsRead {
    pub(super) fn add(&self, name: &str) {
        let mut names = self.names();
        if !names.contains(name) {
            names.insert(name.into());
        }
    }

    pub fn names(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
