//! What the roles and bindings that a program writes grant.
//!
//! A rule is not followed from its builder into its role. So each role that is written is taken to hold every rule
//! that the program builds.

use super::super::flow::{Machine, Value};
use super::builders::{Draft, property};
use crate::analysis::program::{Call, Doubt, Grant, Granted, Rule, Source, Text};

#[derive(Default)]
pub struct Built {
    pub rules: Vec<(Source, Draft)>,
    /// The kind and the name of each.
    pub role_refs: Vec<(Source, Value, Value)>,
    pub copies_rules: bool,
}

impl Built {
    pub fn grants(&self, machine: &Machine, calls: &[Call]) -> Vec<Grant> {
        let write_of = |kind: &str| {
            let is_of_kind = |call: &&Call| {
                call.target
                    .as_ref()
                    .is_some_and(|it| it.name.as_str() == kind && it.groups == ["rbac.authorization.k8s.io"])
            };
            calls
                .iter()
                .filter(is_of_kind)
                .filter(|call| call.operation.is_write())
                .min_by_key(|call| call.source.doubt)
        };
        let [roles, bindings] =
            [["Role", "ClusterRole"], ["RoleBinding", "ClusterRoleBinding"]].map(|kinds| kinds.map(write_of));
        let mut grants = Vec::new();
        for (write, namespace) in placed(roles) {
            let mut add = |source: &Source, granted| {
                grants.push(Grant { source: source.clone(), namespace: namespace.clone(), granted })
            };
            if self.rules.is_empty() || self.copies_rules {
                add(&write.source, Granted::UnreadRules);
            }
            for (source, draft) in &self.rules {
                add(
                    source,
                    rule(machine, draft, roles.iter().all(Option::is_some))
                        .map_or(Granted::UnreadRules, Granted::Rule),
                );
            }
        }
        for (write, namespace) in placed(bindings) {
            let text = |value| {
                machine.values.constant(value).map_or(Text::Unknown, |text| Text::Constant(text.to_string()))
            };
            let mut role_refs: Vec<_> = self
                .role_refs
                .iter()
                .map(|(source, kind, name)| (source.clone(), text(*kind), text(*name)))
                .collect();
            role_refs.retain(|(_, kind, _)| namespace.is_some() || *kind != Text::Constant("Role".into()));
            role_refs
                .extend(role_refs.is_empty().then(|| (write.source.clone(), Text::Unknown, Text::Unknown)));
            for (mut source, kind, name) in role_refs {
                // A ClusterRole may be for either kind of binding.
                if bindings.iter().all(Option::is_some) && kind != Text::Constant("Role".into()) {
                    source.doubt = source.doubt.or(Some(Doubt::Sometimes));
                }
                grants.push(Grant {
                    source,
                    namespace: namespace.clone(),
                    granted: Granted::Role { kind, name },
                });
            }
        }
        grants
    }
}

/// The write of a namespaced kind and that of its cluster-wide twin, each with its namespace.
fn placed([namespaced, cluster_wide]: [Option<&Call>; 2]) -> impl Iterator<Item = (&Call, Option<Text>)> {
    namespaced
        .map(|call| (call, Some(call.namespace.clone())))
        .into_iter()
        .chain(cluster_wide.map(|call| (call, None)))
}

/// `None` if a part of it is computed.
fn rule(machine: &Machine, draft: &Draft, is_mixed: bool) -> Option<Rule> {
    let list = |name| match property(draft, name) {
        Some(value) => Some(machine.values.constants(value)?.iter().map(ToString::to_string).collect()),
        None => Some(Vec::<String>::new()),
    };
    let names = list("ResourceNames")
        .map_or(vec![Text::Unknown], |names| names.into_iter().map(Text::Constant).collect());
    let rule = Rule {
        verbs: list("Verbs")?,
        groups: list("ApiGroups")?,
        resources: list("Resources")?,
        urls: list("NonResourceURLs")?,
        names,
        is_mixed,
    };
    let is_whole = !rule.verbs.is_empty()
        && (!rule.urls.is_empty() || !rule.groups.is_empty() && !rule.resources.is_empty());
    is_whole.then_some(rule)
}
