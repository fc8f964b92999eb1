//! An RBAC PolicyRule, and what it allows.

use std::fmt;

use itertools::iproduct;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::access::{Access, Resource, Target};
use crate::yaml;

/// A Kubernetes PolicyRule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct PolicyRule {
    #[serde(deserialize_with = "strings", skip_serializing_if = "Vec::is_empty")]
    pub api_groups: Vec<String>,
    #[serde(deserialize_with = "strings", skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    #[serde(deserialize_with = "strings", skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<String>,
    #[serde(rename = "nonResourceURLs")]
    #[serde(deserialize_with = "strings", skip_serializing_if = "Vec::is_empty")]
    pub non_resource_urls: Vec<String>,
    #[serde(deserialize_with = "strings")]
    pub verbs: Vec<String>,
}

/// Go reads a null list as empty, and a null item as `""`.
fn strings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let items = Option::<Vec<Option<String>>>::deserialize(deserializer)?;
    Ok(items.into_iter().flatten().map(Option::unwrap_or_default).collect())
}

impl PolicyRule {
    /// The RBAC authorizer's decision. A `*` in `access` is matched only by a `*` in the rule,
    /// which also makes this the test of whether a rule is held when it is granted to others.
    pub fn allows(&self, access: &Access) -> bool {
        self.matches_target(&access.target) && self.matches_verb(&access.verb)
    }

    /// Whether it allows the access to some object, whatever name the access has.
    pub fn allows_for_some_name(&self, access: &Access) -> bool {
        let is_of_resource = |resource| self.matches_resource(resource) && self.matches_group(resource);
        self.matches_verb(&access.verb) && access.resource().is_some_and(is_of_resource)
    }

    pub fn matches_verb(&self, verb: &str) -> bool {
        has(&self.verbs, verb)
    }

    pub fn matches_target(&self, target: &Target) -> bool {
        match target {
            Target::Resource(resource) => {
                self.matches_resource(resource) && self.matches_group(resource) && self.matches_name(resource)
            }
            Target::Url(path) => self
                .non_resource_urls
                .iter()
                .any(|url| url == path || url.ends_with('*') && path.starts_with(url.trim_end_matches('*'))),
        }
    }

    pub fn matches_group(&self, resource: &Resource) -> bool {
        has(&self.api_groups, &resource.group)
    }

    /// `*` and `*/scale` are wildcards; `pods/*` is not.
    pub fn matches_resource(&self, resource: &Resource) -> bool {
        if resource.subresource.is_empty() {
            return has(&self.resources, &resource.plural);
        }
        self.resources.iter().any(|entry| match entry.split_once('/') {
            None => entry == "*",
            Some((plural, subresource)) => {
                (plural == "*" || plural == resource.plural) && subresource == resource.subresource
            }
        })
    }

    pub fn matches_name(&self, resource: &Resource) -> bool {
        self.resource_names.is_empty() || self.resource_names.contains(&resource.name)
    }

    /// The rule split into single accesses, wildcards kept as they are.
    pub fn breakdown(&self) -> impl Iterator<Item = Access> {
        let names = match self.resource_names.as_slice() {
            [] => vec![""],
            names => names.iter().map(String::as_str).collect(),
        };
        let resources = iproduct!(&self.api_groups, &self.resources, names, &self.verbs)
            .map(|(group, path, name, verb)| Access::new(verb, Resource::new(group, path).named(name)));
        let urls = iproduct!(&self.non_resource_urls, &self.verbs).map(|(url, verb)| Access::url(verb, url));
        resources.chain(urls)
    }

    /// Why the API server would refuse to store the rule, if it would.
    pub fn defect(&self, in_role: bool) -> Option<&'static str> {
        let has_urls = !self.non_resource_urls.is_empty();
        let names_resources =
            !(self.api_groups.is_empty() && self.resources.is_empty() && self.resource_names.is_empty());
        if self.verbs.is_empty() {
            Some("has no verbs")
        } else if has_urls && in_role {
            Some("has nonResourceURLs, which only a ClusterRole may hold")
        } else if has_urls {
            names_resources.then_some("mixes nonResourceURLs with resources")
        } else if self.api_groups.is_empty() {
            Some("has no apiGroups (the core group is \"\")")
        } else if self.resources.is_empty() {
            Some("has no resources")
        } else {
            None
        }
    }
}

/// The rule that grants this access and no other.
impl From<&Access> for PolicyRule {
    fn from(access: &Access) -> Self {
        let verbs = vec![access.verb.clone()];
        match &access.target {
            Target::Url(path) => Self { non_resource_urls: vec![path.clone()], verbs, ..Self::default() },
            Target::Resource(resource) => Self {
                api_groups: vec![resource.group.clone()],
                resources: vec![resource.path()],
                resource_names: Vec::from_iter((!resource.name.is_empty()).then(|| resource.name.clone())),
                verbs,
                ..Self::default()
            },
        }
    }
}

/// One line of YAML.
impl fmt::Display for PolicyRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&yaml::flow(&serde_json::json!(self)))
    }
}

fn has(entries: &[String], wanted: &str) -> bool {
    entries.iter().any(|entry| entry == "*" || entry == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(rule: &str, verb: &str, path: &str, name: &str) -> bool {
        let access = if path.starts_with('/') {
            Access::url(verb, path)
        } else {
            Access::new(verb, Resource::new("", path).named(name))
        };
        serde_saphyr::from_str::<PolicyRule>(rule).unwrap().allows(&access)
    }

    #[test]
    fn a_star_before_the_slash_is_a_wildcard_but_not_after_it() {
        assert!(allows("{apiGroups: [''], resources: ['*/log'], verbs: [get]}", "get", "pods/log", ""));
        assert!(!allows("{apiGroups: [''], resources: ['pods/*'], verbs: [get]}", "get", "pods/log", ""));
        assert!(!allows("{apiGroups: [''], resources: ['pods/'], verbs: [get]}", "get", "pods", ""));
    }

    #[test]
    fn a_star_is_a_literal_name() {
        let rule = "{apiGroups: [''], resources: [pods], resourceNames: ['*'], verbs: [get]}";
        assert!(!allows(rule, "get", "pods", "web"));
        assert!(!allows(rule, "get", "pods", ""));
    }

    #[test]
    fn listing_every_verb_does_not_cover_a_star() {
        let verbs = crate::model::STANDARD_VERBS.join(", ");
        assert!(!allows(
            &format!("{{apiGroups: [''], resources: [pods], verbs: [{verbs}]}}"),
            "*",
            "pods",
            ""
        ));
    }

    #[test]
    fn a_url_takes_only_a_trailing_star() {
        let rule = "{nonResourceURLs: ['/metrics/*', '/a/*/b'], verbs: [get]}";
        assert!(allows(rule, "get", "/metrics/slis", ""));
        assert!(!allows(rule, "get", "/metrics", ""));
        assert!(!allows(rule, "get", "/a/x/b", ""));
    }

    #[test]
    fn a_null_group_is_the_core_group() {
        assert!(allows("{apiGroups: [null], resources: [pods], verbs: [get]}", "get", "pods", ""));
    }
}
