//! Finds the few bindings that concern one subject, in a cluster that has a great many.

use std::cmp::Ordering;
use std::sync::Arc;

use itertools::Itertools;

use super::hashed::{hash, under};
use super::objects::{Binding, BindingSubject};
use crate::model::Subject;

/// A binding, with those of its subjects that were looked for.
pub type Found<'a> = (&'a Binding, Vec<&'a BindingSubject>);

/// The position of a binding, and that of a subject in it.
type Mention = (u32, u32);

/// Where each name that a subject goes by is mentioned. It copies no name, as there may be millions.
#[derive(Clone, Debug, Default)]
pub struct BindingIndex {
    bindings: Vec<Arc<Binding>>,
    /// By a user, a group or an account's user name, in lower case.
    by_name: Vec<(u64, Mention)>,
    /// For each kind of family, by family and then by what differs, so that the likest are side by side.
    families: [Vec<(u64, Mention)>; 3],
}

#[derive(Clone, Copy)]
enum Family {
    /// The accounts of a namespace.
    Neighbours,
    /// The same with their names backwards, for those that differ at the start.
    NeighboursByEnd,
    /// The accounts of a name in the bindings of one place.
    Namesakes,
}

#[derive(Clone, Copy)]
struct Account<'a> {
    namespace: &'a str,
    name: &'a str,
    /// The namespace of the binding that names it. Empty if that is cluster-wide.
    place: &'a str,
}

impl BindingIndex {
    pub fn of(bindings: Vec<Arc<Binding>>) -> Self {
        let mut index = Self { bindings, ..Self::default() };
        let mut accounts = Vec::new();
        for (binding, position) in index.bindings.iter().zip(0..) {
            for (BindingSubject { kind, namespace, name, .. }, at) in binding.subjects.iter().zip(0..) {
                let key = if kind == "ServiceAccount" {
                    accounts.push((position, at));
                    let account =
                        Subject::ServiceAccount { namespace: namespace.clone(), name: name.clone() };
                    key_of_name(&account.username())
                } else {
                    key_of_name(name)
                };
                index.by_name.push((key, (position, at)));
            }
        }
        index.by_name.sort_unstable();
        for family in [Family::Neighbours, Family::NeighboursByEnd, Family::Namesakes] {
            let mut members = accounts.iter().map(|at| (family.key(index.account(*at)), *at)).collect_vec();
            members.sort_unstable_by(|a, b| {
                a.0.cmp(&b.0).then_with(|| family.compare(index.account(a.1), index.account(b.1)))
            });
            index.families[family as usize] = members;
        }
        index
    }

    /// Every mention of the subject is among these.
    pub fn naming(&self, subject: &Subject) -> Vec<Found<'_>> {
        let names = subject.groups().into_iter().chain([subject.username()]);
        self.found(names.flat_map(|name| self.of_name(&name)).collect())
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
    ) -> Vec<Found<'_>> {
        let mut mentions = misspellings.iter().flat_map(|name| self.of_name(name)).collect_vec();
        if let Subject::ServiceAccount { namespace, name } = subject {
            for name in names {
                for family in [Family::Neighbours, Family::NeighboursByEnd] {
                    mentions.extend(self.around(family, Account { namespace, name, place: "" }, window));
                }
            }
            for place in places.iter().chain(&[""]) {
                mentions.extend(self.around(Family::Namesakes, Account { namespace, name, place }, window));
            }
        }
        self.found(mentions)
    }

    fn of_name(&self, name: &str) -> impl Iterator<Item = Mention> + use<'_> {
        under(&self.by_name, key_of_name(name)).iter().map(|(_, at)| *at)
    }

    fn around(&self, family: Family, account: Account, window: usize) -> Vec<Mention> {
        let members = under(&self.families[family as usize], family.key(account));
        let is_before = |(_, at): &(u64, Mention)| family.compare(self.account(*at), account).is_lt();
        let (before, after) = members.split_at(members.partition_point(is_before));
        let is_same = |a: &(u64, Mention), b: &(u64, Mention)| {
            family.compare(self.account(a.1), self.account(b.1)).is_eq()
        };
        let nearest = before.chunk_by(is_same).rev().take(window).chain(after.chunk_by(is_same).take(window));
        nearest.flatten().map(|(_, at)| *at).collect()
    }

    fn account(&self, (position, at): Mention) -> Account<'_> {
        let binding = &self.bindings[position as usize];
        let BindingSubject { namespace, name, .. } = &binding.subjects[at as usize];
        Account { namespace, name, place: binding.scope.namespace().unwrap_or_default() }
    }

    /// In the order of the bindings.
    fn found(&self, mut mentions: Vec<Mention>) -> Vec<Found<'_>> {
        mentions.sort_unstable();
        mentions.dedup();
        let with_subjects = |mentions: &[Mention]| {
            let binding = &*self.bindings[mentions[0].0 as usize];
            (binding, mentions.iter().map(|(_, at)| &binding.subjects[*at as usize]).collect())
        };
        mentions.chunk_by(|a, b| a.0 == b.0).map(with_subjects).collect()
    }
}

impl Family {
    /// The same for all accounts of one family.
    fn key(self, account: Account) -> u64 {
        match self {
            Self::Neighbours | Self::NeighboursByEnd => key_of_name(account.namespace),
            Self::Namesakes => hash((account.name, account.place)),
        }
    }

    fn compare(self, a: Account, b: Account) -> Ordering {
        match self {
            Self::Neighbours => a.name.cmp(b.name),
            Self::NeighboursByEnd => a.name.bytes().rev().cmp(b.name.bytes().rev()),
            Self::Namesakes => a.namespace.cmp(b.namespace),
        }
    }
}

fn key_of_name(name: &str) -> u64 {
    hash(name.to_lowercase())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::rbac::fixtures::{binding_to, operator, policy};

    #[test]
    fn a_window_counts_accounts_however_often_each_is_named() {
        let accounts = [
            ("ops", "aaa"),
            ("ops", "widget"),
            ("ops", "widget"),
            ("ops", "widgetsa"),
            ("ops", "xidgets"),
            ("ops", "zzz"),
            ("dev", "widgets"),
            ("ci", "widgets"),
            ("dev", "widget"),
        ];
        let bindings = accounts.iter().zip(0..).map(|((namespace, name), number)| {
            let account = json!({"kind": "ServiceAccount", "namespace": namespace, "name": name});
            binding_to("", &format!("r{number}"), account)
        });
        let policy = policy(&bindings.collect::<Vec<_>>());
        let near = policy.bindings_near(&operator(), &[], &["widgets"], &[], 1);
        let names: Vec<_> = near.iter().map(|(binding, _)| binding.name.as_str()).collect();
        // Before and after by name, the same by the name's end, and the next namespace of the namesakes.
        assert_eq!(names, ["r1", "r2", "r3", "r4", "r6"]);
    }
}
