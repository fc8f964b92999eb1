//! One entry of a probe file, with no key that would only repeat its default.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::context::Context;
use crate::model::{NeedScope, Requirement, Resolved, Resource, ResourceName, RoleKind, RoleWrite};
use crate::yaml;

/// A mapping, in the order in which its keys were added.
pub struct Entry(Value);

impl Entry {
    pub fn new(key: &str, value: impl Serialize) -> Self {
        Self(json!({key: value}))
    }

    /// For a requirement that is not a plain request.
    pub fn of(requirement: &Requirement, context: &Context) -> Self {
        let spell = |typed: &ResourceName| {
            let resource = Resource::new(typed.group.as_deref().unwrap_or_default(), &typed.name);
            spelled(&Resource { subresource: typed.subresource.clone(), ..resource }, context)
        };
        let role_key = |kind| if kind == RoleKind::Role { "role" } else { "clusterRole" };
        match requirement {
            Requirement::Events { group, about } => {
                let entry = Self::new("events", if group.is_empty() { "core" } else { "events.k8s.io" });
                entry.with_if(about.is_some(), "about", about.as_ref().map(spell))
            }
            Requirement::Owner { owner, adopts } => {
                let children = adopts.iter().map(spell).collect_vec();
                Self::new("owner", spell(owner)).with_if(!adopts.is_empty(), "adopts", children)
            }
            Requirement::Role(written) => {
                Self::new(role_key(written.kind), role(written).0).write_verbs(&written.verbs)
            }
            Requirement::Binding(binding) => {
                let key = if binding.cluster_wide { "clusterRoleBinding" } else { "roleBinding" };
                Self::new(key, json!({role_key(binding.role_kind): binding.role})).write_verbs(&binding.verbs)
            }
            _ => unreachable!("every other requirement is split into facts"),
        }
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.0[key] = json!(value);
        self
    }

    pub fn with_if(self, is_wanted: bool, key: &str, value: impl Serialize) -> Self {
        if is_wanted { self.with(key, value) } else { self }
    }

    /// An empty name stands for any object, and then no name is written.
    pub fn names<'a>(self, names: impl IntoIterator<Item = &'a String>) -> Self {
        let names = names.into_iter().collect_vec();
        self.with_if(names.iter().all(|name| !name.is_empty()), "names", &names)
    }

    pub fn qualified(self, scope: &NeedScope, is_optional: bool) -> Self {
        self.scope(scope, &NeedScope::Watched).optional(is_optional)
    }

    pub fn optional(self, is_optional: bool) -> Self {
        self.with_if(is_optional, "optional", true)
    }

    pub fn scope(self, scope: &NeedScope, default: &NeedScope) -> Self {
        match scope {
            _ if scope == default => self,
            NeedScope::Watched => self.with("scope", "watched"),
            NeedScope::Own => self.with("scope", "own"),
            NeedScope::Cluster => self.with("scope", "cluster"),
            NeedScope::Namespaces(names) => self.with("namespaces", names),
            NeedScope::Selector(selector) => self.with("namespaceSelector", selector.to_string()),
        }
    }

    fn write_verbs(self, verbs: &[String]) -> Self {
        self.with_if(verbs != ["create"], "verbs", verbs)
    }
}

fn role(role: &RoleWrite) -> Entry {
    Entry(json!({}))
        .with_if(!role.name.is_empty(), "name", &role.name)
        .with_if(!role.rules.is_empty(), "rules", &role.rules)
        .with_if(role.copies.is_some(), "copies", &role.copies)
        .with_if(role.aggregation_rule, "aggregationRule", true)
        .with_if(role.bound, "bound", true)
}

/// A bare name means whichever group serves it, so the core group is spelt out where that is another.
pub fn spelled(resource: &Resource, context: &Context) -> String {
    let bare = ResourceName { name: resource.plural.clone(), group: None, subresource: String::new() };
    let is_taken =
        matches!(context.discovery.resolve(&bare), Resolved::Served(served) if !served.group.is_empty());
    let group = if resource.group.is_empty() && is_taken { "core" } else { &resource.group };
    Resource { group: group.into(), ..resource.clone() }.qualified()
}

/// Informers or reconcilers as a block sequence, with one need a line, each line after this indentation.
pub fn block(items: &[Value], indent: &str) -> String {
    let mut text = String::new();
    for item in items {
        let has_one_key = item.as_object().is_some_and(|fields| fields.len() == 1);
        let block_levels = if has_one_key || item["needs"].is_array() { 3 } else { 1 };
        text += &yaml::block_down_to(block_levels, &json!([item]));
    }
    textwrap::indent(&text, indent)
}

impl From<Entry> for Value {
    fn from(entry: Entry) -> Self {
        entry.0
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&yaml::flow(&self.0))
    }
}
