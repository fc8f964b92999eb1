//! A namespace's Warning events, indexed so that each workload of a scan reads only its own.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::manifests::Object;

const ACCOUNT: &str = "system:serviceaccount:";

#[derive(Default)]
pub struct Warnings {
    events: Vec<Object>,
    by_involved_name: BTreeMap<String, Vec<usize>>,
    by_username: HashMap<String, Vec<usize>>,
}

impl Warnings {
    pub fn add(&mut self, event: Object) {
        let (at, message) = (self.events.len(), event.text("/message"));
        self.by_involved_name.entry(event.text("/involvedObject/name").into()).or_default().push(at);
        for (start, _) in message.match_indices(ACCOUNT) {
            let mut words =
                message[start..].split(|c: char| !c.is_ascii_alphanumeric() && !":.-".contains(c));
            let username = words.next().unwrap_or_default().trim_end_matches([':', '.']);
            self.by_username.entry(username.into()).or_default().push(at);
        }
        self.events.push(event);
    }

    /// Those about the object of this name, or about one that is named after it, as its Pods are.
    pub fn about(&self, name: &str) -> impl Iterator<Item = &Object> {
        self.at(self.positions_about(name))
    }

    /// Those about any other object, whose message has this account's user name.
    pub fn naming(&self, username: &str, but_about: &str) -> impl Iterator<Item = &Object> {
        let own = self.positions_about(but_about);
        let mut positions = self.by_username.get(username).cloned().unwrap_or_default();
        positions.retain(|at| own.binary_search(at).is_err());
        self.at(positions)
    }

    fn positions_about(&self, name: &str) -> Vec<usize> {
        // A dot is the character after the dash.
        let derived = self.by_involved_name.range(format!("{name}-")..format!("{name}."));
        let lists = derived.map(|(_, positions)| positions).chain(self.by_involved_name.get(name));
        lists.flatten().copied().sorted().collect()
    }

    fn at(&self, positions: Vec<usize>) -> impl Iterator<Item = &Object> + use<'_> {
        positions.into_iter().dedup().map(|at| &self.events[at])
    }
}
