//! What a Helm or Ansible operator does for one kind that it watches. It is plain data, so that it
//! can be cached before a cluster or a workload's settings have a say.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::model::PolicyRule;
pub use crate::sources::certainty::Certainty;

/// Where an object is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub enum Namespace {
    /// That of the object that is reconciled.
    #[default]
    Reconciled,
    Named(String),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Kind {
    /// `None` where the `apiVersion` is computed.
    pub group: Option<String>,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Step {
    pub action: Action,
    pub certainty: Certainty,
    pub namespace: Namespace,
    pub file: String,
    /// 0 when it is not known.
    pub line: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub enum Action {
    Request {
        kind: Kind,
        subresource: String,
        verbs: Vec<String>,
    },
    Informer(Kind),
    /// The informer that Ansible's proxy starts when it gives a new object its owner.
    Dependent(Kind),
    /// Helm rolls a failed upgrade back by force, which replaces objects.
    Rollback(Kind),
    /// Sets owner references that block the deletion of this kind.
    Own(Kind),
    RecordEvents,
    /// Creates a Role or a ClusterRole. Its name is empty where it is computed.
    CreateRole {
        kind: String,
        name: String,
        rules: Vec<PolicyRule>,
    },
    /// Creates a binding. The role's name is empty where it is computed.
    Bind {
        kind: String,
        role_kind: String,
        role: String,
    },
    /// Something that could not be read, as a clause.
    Unread(String),
}

/// The rules of roles, by the kind and the name that a binding gives. Either is empty where it is computed.
pub type Roles<'a> = HashMap<(&'a str, &'a str), IndexSet<&'a PolicyRule>>;

/// The roles that these steps deploy.
pub fn roles<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Roles<'a> {
    let mut roles = Roles::new();
    for step in steps.into_iter().filter(|step| step.certainty != Certainty::Off) {
        if let Action::CreateRole { kind, name, rules } = &step.action {
            roles.entry((kind, name)).or_default().extend(rules);
            roles.entry(("", name)).or_default().extend(rules);
        }
    }
    roles
}

impl Kind {
    pub fn new(group: &str, name: &str) -> Self {
        Self { group: Some(group.into()), name: name.into() }
    }

    /// Its group and its name.
    pub fn parts(&self) -> (&str, &str) {
        (self.group.as_deref().unwrap_or_default(), &self.name)
    }

    pub fn is(&self, group: &str, name: &str) -> bool {
        self.name == name && self.group.as_ref().is_none_or(|own| own == group)
    }

    pub fn request(&self, subresource: &str, verbs: &[&str]) -> Action {
        let verbs = verbs.iter().map(|verb| verb.to_string()).collect();
        Action::Request { kind: self.clone(), subresource: subresource.into(), verbs }
    }
}

impl Step {
    pub fn new(action: Action, certainty: Certainty, file: &str) -> Self {
        Self { action, certainty, namespace: Namespace::Reconciled, file: file.into(), line: 0 }
    }
}

pub fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

/// Whether a word can be the name of a kind, a group or a namespace, and so holds no expression.
pub fn is_literal(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "./-:_".contains(c))
}

/// Each step on one line, for tests.
#[cfg(test)]
pub fn lines(steps: &[Step]) -> Vec<String> {
    let named = |kind: &Kind| match kind.group.as_deref() {
        Some("") => kind.name.clone(),
        group => format!("{}.{}", kind.name, group.unwrap_or("?")),
    };
    let line = |step: &Step| {
        let action = match &step.action {
            Action::Request { kind, subresource, verbs } => {
                format!("{} {}/{subresource}", verbs.join(","), named(kind)).trim_end_matches('/').into()
            }
            Action::Informer(kind) => format!("informer {}", named(kind)),
            Action::Dependent(kind) => format!("dependent {}", named(kind)),
            Action::Rollback(kind) => format!("rollback {}", named(kind)),
            Action::Own(kind) => format!("own {}", named(kind)),
            Action::RecordEvents => "events".into(),
            Action::CreateRole { kind, rules, .. } => format!("{kind} with {} rules", rules.len()),
            Action::Bind { role_kind, role, .. } => format!("bind {role_kind} {role}"),
            Action::Unread(what) => format!("unread: {what}"),
        };
        let namespace = match &step.namespace {
            Namespace::Reconciled => String::new(),
            Namespace::Named(name) => format!(" in {name}"),
            Namespace::Unknown => " in ?".into(),
        };
        let certainty =
            if step.certainty == Certainty::On { String::new() } else { format!(" {:?}", step.certainty) };
        format!("{action}{namespace}{certainty}")
    };
    steps.iter().map(line).collect()
}
