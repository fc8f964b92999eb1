//! What a new cluster serves and holds, at each release of Kubernetes.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use super::object::{Kind, Object};
use crate::model::{ApiResource, Discovery, STANDARD_VERBS};

/// The minor versions that `releases.yaml` describes.
pub const KNOWN_MINORS: RangeInclusive<u32> = 25..=37;

/// What a new cluster serves, for those who only look it up.
pub static BUILT_IN_RESOURCES: LazyLock<Discovery> = LazyLock::new(|| built_ins(None).0);

/// One release, as `scripts/generate-built-ins` reads it from a real cluster.
#[derive(Deserialize)]
struct Recorded {
    minor: u32,
    resources: Vec<ApiResource>,
    objects: Vec<Value>,
}

/// How the other releases differ.
#[derive(Deserialize)]
struct Differences {
    versions: Vec<Version>,
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
struct Version {
    #[serde(default)]
    since: u32,
    until: Option<u32>,
    #[serde(flatten)]
    resource: ApiResource,
}

#[derive(Deserialize)]
struct Rule {
    since: u32,
    role: String,
    rule: Value,
}

/// With no `minor`, it is the recorded release, and what only a later one serves is no gap.
pub fn built_ins(minor: Option<u32>) -> (Discovery, Vec<Object>) {
    let mut recorded: Recorded =
        serde_json::from_str(include_str!("built-ins.json")).expect("the generated file is valid");
    let differences: Differences =
        serde_saphyr::from_str(include_str!("releases.yaml")).expect("a test reads this file");
    let wanted = minor.unwrap_or(recorded.minor);
    let mut discovery = Discovery::default();
    discovery.minor = Some(wanted);
    discovery.may_be_newer = minor.is_none_or(|minor| minor > *KNOWN_MINORS.end());
    let resources = recorded.resources.iter().chain(differences.versions.iter().map(|it| &it.resource));
    discovery.built_in_groups = Some(resources.map(|resource| resource.group.clone()).collect());

    for Version { since, until, mut resource } in differences.versions {
        let is_it = |it: &ApiResource| (&it.group, &it.plural) == (&resource.group, &resource.plural);
        if let Some(known) = recorded.resources.iter().find(|it| is_it(it)) {
            resource = ApiResource { versions: resource.versions.clone(), ..known.clone() };
        } else {
            resource.verbs = STANDARD_VERBS.map(Into::into).into();
        }
        if since <= wanted && until.is_none_or(|until| wanted <= until) {
            recorded.resources.push(resource);
        } else if let Some(at) = recorded.resources.iter().position(|it| *it == resource) {
            recorded.resources.remove(at);
        } else if since > wanted && minor.is_none() {
            discovery.later.push(resource);
        }
    }
    for resource in recorded.resources {
        discovery.add(resource);
    }
    for Rule { role, rule, .. } in differences.rules.into_iter().filter(|rule| rule.since <= wanted) {
        let role = recorded.objects.iter_mut().find(|object| object["metadata"]["name"] == json!(role));
        role.and_then(|role| role["rules"].as_array_mut()).expect("a test finds the role").push(rule);
    }
    let objects = recorded.objects.into_iter().filter_map(|body| {
        let kind = Kind::of_manifest(body["apiVersion"].as_str()?, body["kind"].as_str()?)?;
        Some(Object::new(kind, body))
    });
    (discovery, objects.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Resolved;

    fn resolve(minor: Option<u32>, name: &str) -> &'static str {
        match built_ins(minor).0.resolve(&name.parse().unwrap()) {
            Resolved::Served(_) => "served",
            Resolved::Assumed(_) => "assumed",
            _ => "absent",
        }
    }

    #[test]
    fn a_resource_is_served_from_the_release_that_added_it() {
        let at = |minor, name| resolve(Some(minor), name);
        assert_eq!([29, 30].map(|minor| at(minor, "validatingadmissionpolicies")), ["absent", "served"]);
        assert_eq!([35, 36].map(|minor| at(minor, "mutatingadmissionpolicies")), ["absent", "served"]);
    }

    #[test]
    fn a_version_is_served_until_the_release_that_removed_it() {
        let beta = "horizontalpodautoscalers.v2beta2.autoscaling";
        assert_eq!([25, 26].map(|minor| resolve(Some(minor), beta)), ["served", "absent"]);
    }

    #[test]
    fn with_no_release_named_what_may_be_newer_is_no_gap_but_a_typo_is() {
        assert_eq!(resolve(None, "mutatingadmissionpolicies.admissionregistration.k8s.io"), "served");
        assert_eq!(resolve(None, "inventions.networking.k8s.io"), "assumed");
        assert_eq!(resolve(Some(34), "inventions.networking.k8s.io"), "absent");
        for wrong in
            ["deploymnets.apps", "ingresses.apps", "podsecuritypolicies.policy", "cronjobs.v1beta1.batch"]
        {
            assert_eq!(resolve(None, wrong), "absent", "{wrong}");
        }
    }

    #[test]
    fn the_default_roles_gain_their_rules() {
        let has_events = |minor| {
            let (_, objects) = built_ins(Some(minor));
            let view = objects.iter().find(|object| object.name == "system:aggregate-to-view").unwrap();
            view.body["rules"].to_string().contains("events.k8s.io")
        };
        assert_eq!([34, 35].map(has_events), [false, true]);
    }
}
