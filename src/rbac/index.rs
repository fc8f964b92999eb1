//! Finds the few bindings that concern one subject, in a cluster that has a great many.

use std::collections::HashMap;

use itertools::Itertools;

use crate::model::Subject;

/// Positions in a list of bindings, under each name that their subjects go by.
#[derive(Clone, Debug, Default)]
pub struct BindingIndex {
    by_name: HashMap<Name, Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Name {
    /// A user, a group or an account's user name, in lower case.
    Full(String),
    /// An account, in whichever namespace, that a ClusterRoleBinding names.
    AccountAnywhere(String),
    /// The same for a RoleBinding, with the binding's namespace.
    AccountIn(String, String),
    /// Any account of this namespace.
    Neighbour(String),
}

impl BindingIndex {
    /// `place` is the binding's namespace.
    pub fn add_account(&mut self, at: usize, place: Option<&str>, namespace: &str, name: &str) {
        self.add(at, Name::Full(format!("system:serviceaccount:{namespace}:{name}").to_lowercase()));
        self.add(at, Name::Neighbour(namespace.to_lowercase()));
        self.add(
            at,
            match place {
                Some(place) => Name::AccountIn(place.into(), name.into()),
                None => Name::AccountAnywhere(name.into()),
            },
        );
    }

    pub fn add_user_or_group(&mut self, at: usize, name: &str) {
        self.add(at, Name::Full(name.to_lowercase()));
    }

    fn add(&mut self, at: usize, name: Name) {
        self.by_name.entry(name).or_default().push(at);
    }

    /// Every binding that names the subject is among these.
    pub fn naming(&self, subject: &Subject) -> Vec<usize> {
        let names = subject.groups().into_iter().chain([subject.username()]);
        self.find(names.map(|name| Name::Full(name.to_lowercase())))
    }

    /// Those that name a misspelling, a neighbour, or a namesake cluster-wide or in one of `places`.
    pub fn near(&self, subject: &Subject, misspellings: &[String], places: &[&str]) -> Vec<usize> {
        let mut names = misspellings.iter().map(|name| Name::Full(name.to_lowercase())).collect_vec();
        if let Subject::ServiceAccount { namespace, name } = subject {
            names.extend([Name::Neighbour(namespace.clone()), Name::AccountAnywhere(name.clone())]);
            names.extend(places.iter().map(|place| Name::AccountIn(place.to_string(), name.clone())));
        }
        self.find(names.into_iter())
    }

    fn find(&self, names: impl Iterator<Item = Name>) -> Vec<usize> {
        names.filter_map(|name| self.by_name.get(&name)).flatten().copied().sorted().dedup().collect()
    }
}
