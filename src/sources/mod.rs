//! Evidence other than a probe, turned into needs. One module per kind of input.

pub mod audit;
pub mod detect;
pub mod go;
pub mod infer;
pub mod log;
mod need_set;
pub mod roles;

use itertools::iproduct;

use crate::model::{
    Access, Finding, Need, NeedScope, PolicyRule, Provenance, Requirement, Resource, ResourceName,
    STANDARD_VERBS, Subject,
};

/// What an input says. An item has no subject where the input names none.
#[derive(Clone, Debug, Default)]
pub struct Collected {
    pub needs: Vec<(Option<Subject>, Need)>,
    pub findings: Vec<(Option<Subject>, Finding)>,
    /// What was seen but could not be used.
    pub notes: Vec<String>,
}

impl Collected {
    pub fn is_empty(&self) -> bool {
        self.needs.is_empty() && self.findings.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.needs.extend(other.needs);
        self.findings.extend(other.findings);
        self.notes.extend(other.notes);
    }
}

/// A role's rules as needs. Wildcards are kept for the planner to expand.
pub fn declared(rules: &[PolicyRule], need_scope: &NeedScope, provenance: &Provenance) -> Vec<Need> {
    let requirements = rules.iter().filter(|rule| !rule.verbs.is_empty()).flat_map(|rule| {
        let resources =
            iproduct!(&rule.api_groups, &rule.resources).map(|(group, path)| Requirement::Resource {
                resource: ResourceName::exact(group, path),
                verbs: rule.verbs.clone(),
                names: rule.resource_names.clone(),
            });
        let urls = rule.non_resource_urls.iter();
        resources.chain(urls.map(|path| Requirement::Url { path: path.clone(), verbs: rule.verbs.clone() }))
    });
    requirements.map(|requirement| Need::new(requirement, need_scope.clone(), provenance.clone())).collect()
}

/// Whether the name in a request that was seen is just one of many that the client may send.
///
/// A lock keeps its name, and a list or watch has one only by a field selector. For Secrets, and
/// for verbs such as `impersonate` and `bind`, the name is all that keeps a grant from being dangerous.
pub fn is_sample_name(access: &Access) -> bool {
    let verb = access.verb.as_str();
    access.resource().is_some_and(|resource| {
        !resource.name.is_empty()
            && STANDARD_VERBS.contains(&verb)
            && !["list", "watch"].contains(&verb)
            && !resource.is("", "secrets")
            && !is_lock(resource)
    })
}

/// A Lease, or a ConfigMap or Endpoints object that is named as locks are.
pub fn is_lock(resource: &Resource) -> bool {
    let is_telling = |word: &str| word == "lock" || word.contains("leader") || word.contains("election");
    resource.is("coordination.k8s.io", "leases")
        || can_be_lock(resource) && resource.name.split(['-', '.']).any(is_telling)
}

pub fn can_be_lock(resource: &Resource) -> bool {
    [("coordination.k8s.io", "leases"), ("", "configmaps"), ("", "endpoints")]
        .iter()
        .any(|(group, plural)| resource.is(group, plural))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::model::{Basis, Level};

    /// Each need on one line, for the tests of every source. A `~` marks a sample name.
    pub fn lines(collected: &Collected) -> Vec<String> {
        let line = |(subject, need): &(Option<Subject>, Need)| {
            let who = subject.as_ref().map(|subject| format!("{subject} ")).unwrap_or_default();
            let need_scope = match &need.scope {
                NeedScope::Namespaces(names) => names.join(","),
                need_scope => format!("{need_scope:?}"),
            };
            let sample = if need.provenance.name_is_sample { "~" } else { "" };
            let stated = if need.provenance.basis == Basis::Stated { " stated" } else { "" };
            let optional = if need.provenance.level == Level::Required { "" } else { " optional" };
            format!("{who}{}{sample} @{need_scope}{stated}{optional}", requirement(&need.requirement))
        };
        collected.needs.iter().map(line).collect()
    }

    fn requirement(required: &Requirement) -> String {
        match required {
            Requirement::Resource { resource, verbs, names } => {
                format!("{} {resource} {}", verbs.join(","), names.join(",")).trim_end().into()
            }
            Requirement::Url { path, verbs } => format!("{} {path}", verbs.join(",")),
            Requirement::Hold { rules, unless: Some(unless) } => {
                format!("hold {} unless {unless}", rules.iter().flat_map(PolicyRule::breakdown).join(", "))
            }
            Requirement::AnyOf(sets) => {
                sets.iter().flatten().map(|need| requirement(&need.requirement)).join(" or ")
            }
            other => format!("{other:?}"),
        }
    }

    /// The text with a few random cuts, repeats and stray bytes.
    pub fn mutated(text: &str, rng: &mut fastrand::Rng) -> Vec<u8> {
        const STRAYS: &[u8] = b"\"'`\\\n\r\t {}[](),;:=/.*&-\x1b\x00\xff\xe2\xc3u0";
        let mut bytes = text.as_bytes().to_vec();
        for _ in 0..rng.usize(1..6) {
            let start = rng.usize(..=bytes.len());
            let end = bytes.len().min(start + rng.usize(..40));
            match rng.u8(..8) {
                0 => bytes.truncate(start),
                1 | 2 => drop(bytes.drain(start..end)),
                3 => {
                    let (copy, at) = (bytes[start..end].to_vec(), rng.usize(..=bytes.len()));
                    bytes.splice(at..at, copy);
                }
                4 => drop(bytes.splice(start..start, "é“".bytes())),
                _ => bytes.insert(start, STRAYS[rng.usize(..STRAYS.len())]),
            }
        }
        bytes
    }

    /// `FUZZ_ROUNDS=1000000 cargo test mutated` runs the fuzz tests for longer.
    pub fn fuzz_rounds() -> u64 {
        std::env::var("FUZZ_ROUNDS").map_or(2_000, |rounds| rounds.parse().unwrap())
    }

    #[test]
    fn a_rule_is_a_need_per_resource_and_url() {
        let rules = "
            - {apiGroups: ['', apps], resources: [pods/log], resourceNames: [a], verbs: [get, list]}
            - {nonResourceURLs: [/metrics], verbs: [get]}";
        let rules: Vec<PolicyRule> = serde_saphyr::from_str(rules).unwrap();
        let needs = declared(&rules, &NeedScope::Own, &Provenance::new("role", Basis::Declared));
        let requirements: Vec<_> = needs.iter().map(|need| requirement(&need.requirement)).collect();
        assert_eq!(requirements, ["get,list pods/log a", "get,list pods.apps/log a", "get /metrics"]);
    }

    #[test]
    fn only_the_names_of_ordinary_objects_are_samples() {
        let is_sample = |verb, group, path, name| {
            is_sample_name(&Access::new(verb, Resource::new(group, path).named(name)))
        };
        assert!(is_sample("get", "", "pods", "web"));
        assert!(is_sample("get", "", "configmaps", "block-list"));
        assert!(!is_sample("get", "", "pods", ""));
        assert!(!is_sample("watch", "", "nodes", "worker"));
        assert!(!is_sample("get", "", "secrets", "db"));
        assert!(!is_sample("impersonate", "", "users", "ann"));
        assert!(!is_sample("update", "coordination.k8s.io", "leases", "a"));
        assert!(!is_sample("update", "", "configmaps", "app-lock"));
    }
}
