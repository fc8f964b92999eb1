//! Finds the few bindings that concern one subject, in a cluster that has a great many.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::model::Subject;

/// The position of a binding, and that of a subject in it.
pub type Mention = (usize, usize);

/// Where each name that a subject goes by is mentioned.
#[derive(Clone, Debug, Default)]
pub struct BindingIndex {
    /// A user, a group or an account's user name, in lower case.
    by_name: HashMap<String, Vec<Mention>>,
    /// The accounts of each family, sorted by what differs, so that the likest are side by side.
    families: BTreeMap<(Family, String), Vec<Mention>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Family {
    /// The accounts of a namespace.
    Neighbours(String),
    /// The same with their names backwards, for those that differ at the start.
    NeighboursByEnd(String),
    /// The accounts of a name in the bindings of a namespace, or cluster-wide if that is empty.
    Namesakes { name: String, place: String },
}

impl BindingIndex {
    /// `place` is the binding's namespace.
    pub fn add_account(&mut self, at: Mention, place: &str, namespace: &str, name: &str) {
        self.add_user_or_group(at, &format!("system:serviceaccount:{namespace}:{name}"));
        for key in neighbourhood(&namespace.to_lowercase(), name)
            .into_iter()
            .chain([namesakes(place, namespace, name)])
        {
            self.families.entry(key).or_default().push(at);
        }
    }

    pub fn add_user_or_group(&mut self, at: Mention, name: &str) {
        self.by_name.entry(name.to_lowercase()).or_default().push(at);
    }

    /// Every mention of the subject is among these.
    pub fn naming(&self, subject: &Subject) -> Vec<Mention> {
        let names = subject.groups().into_iter().chain([subject.username()]);
        names.flat_map(|name| self.of_name(&name)).sorted().dedup().collect()
    }

    /// Those of a misspelling, of a neighbour with a name like one of `names`, and of a namesake
    /// cluster-wide or in one of `places`. Of each family, `window` accounts are taken on each side.
    pub fn near(
        &self,
        subject: &Subject,
        misspellings: &[String],
        names: &[&str],
        places: &[&str],
        window: usize,
    ) -> Vec<Mention> {
        let mut mentions = misspellings.iter().flat_map(|name| self.of_name(name)).collect_vec();
        if let Subject::ServiceAccount { namespace, name } = subject {
            let neighbours = names.iter().flat_map(|name| neighbourhood(namespace, name));
            let namesakes = places.iter().chain(&[""]).map(|place| namesakes(place, namespace, name));
            for key in neighbours.chain(namesakes) {
                let is_kin = |((family, _), _): &(&(Family, String), _)| *family == key.0;
                let before = self.families.range(..&key).rev().take_while(is_kin).take(window);
                let after = self.families.range(&key..).take_while(is_kin).take(window);
                mentions.extend(before.chain(after).flat_map(|(_, mentions)| mentions));
            }
        }
        mentions.into_iter().sorted().dedup().collect()
    }

    fn of_name(&self, name: &str) -> impl Iterator<Item = Mention> + use<'_> {
        self.by_name.get(&name.to_lowercase()).into_iter().flatten().copied()
    }
}

fn neighbourhood(namespace: &str, name: &str) -> [(Family, String); 2] {
    [
        (Family::Neighbours(namespace.into()), name.into()),
        (Family::NeighboursByEnd(namespace.into()), name.chars().rev().collect()),
    ]
}

fn namesakes(place: &str, namespace: &str, name: &str) -> (Family, String) {
    (Family::Namesakes { name: name.into(), place: place.into() }, namespace.into())
}
