//! The resources that an API server serves, and how a typed name resolves to one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use itertools::Either;
use serde::Deserialize;

use super::access::Resource;
use super::need::ResourceName;
use super::text::is_typo;

#[derive(Clone, Debug, Default)]
pub struct Discovery {
    /// In the server's order of preference, the core group first.
    resources: Vec<ApiResource>,
    /// Positions in `resources`, in order. A name is any that kubectl takes, as it is and in lower case.
    by_name: HashMap<String, Vec<usize>>,
    by_group: HashMap<String, Vec<usize>>,
    /// Groups that are registered but do not answer, such as a dead metrics API.
    pub unavailable: BTreeSet<String>,
    /// The minor version of Kubernetes, where it is known.
    pub minor: Option<u32>,
    /// Without a cluster: the groups that are built in. Any other may have a CRD we were not shown.
    pub built_in_groups: Option<BTreeSet<String>>,
    /// Without a cluster: the release is not known, so a built-in group may have more than is listed.
    pub may_be_newer: bool,
    /// Those that such a release is known to add. They are found by name, and not listed.
    pub later: Vec<ApiResource>,
}

/// One resource, over all of its versions.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiResource {
    pub group: String,
    pub plural: String,
    pub kind: String,
    pub singular: String,
    pub short_names: Vec<String>,
    pub namespaced: bool,
    pub versions: Vec<String>,
    pub verbs: Vec<String>,
    /// Each with its verbs.
    pub subresources: BTreeMap<String, Vec<String>>,
}

/// What a name stands for. Each variant but the first holds the best spelling that we have.
#[derive(Debug, PartialEq)]
pub enum Resolved<'a> {
    Served(&'a ApiResource),
    /// Its API does not answer, so we cannot tell.
    Unavailable(Resource),
    /// Without a cluster, a custom resource whose CRD is not in the input.
    Assumed(Resource),
    Absent(Resource),
}

/// Names that the API server authorizes but never lists. All are cluster-scoped.
static UNLISTED: LazyLock<[ApiResource; 5]> = LazyLock::new(|| {
    [
        ("", "users", "impersonate"),
        ("", "groups", "impersonate"),
        ("authentication.k8s.io", "uids", "impersonate"),
        ("authentication.k8s.io", "userextras", "impersonate"),
        ("certificates.k8s.io", "signers", "approve"),
    ]
    .map(|(group, plural, verb)| ApiResource {
        group: group.into(),
        plural: plural.into(),
        verbs: vec![verb.into()],
        ..ApiResource::default()
    })
});

impl Discovery {
    /// Adds a resource, or another version of one. A resource may exist in only one of them.
    pub fn add(&mut self, new: ApiResource) {
        fn unite(known: &mut Vec<String>, new: Vec<String>) {
            for item in new {
                if !known.contains(&item) {
                    known.push(item);
                }
            }
        }
        match self.position(&new.group, &new.plural) {
            None => self.replace(new),
            Some(at) => {
                let known = &mut self.resources[at];
                unite(&mut known.versions, new.versions);
                unite(&mut known.verbs, new.verbs);
                for (name, verbs) in new.subresources {
                    unite(known.subresources.entry(name).or_default(), verbs);
                }
            }
        }
    }

    /// Puts a resource in place of the one of its name, as applying a CRD does.
    pub fn replace(&mut self, new: ApiResource) {
        let at = self.position(&new.group, &new.plural).unwrap_or(self.resources.len());
        let note = |positions: &mut Vec<usize>| {
            if let Err(place) = positions.binary_search(&at) {
                positions.insert(place, at);
            }
        };
        note(self.by_group.entry(new.group.clone()).or_default());
        for name in [&new.plural, &new.singular, &new.kind].into_iter().chain(&new.short_names) {
            note(self.by_name.entry(name.to_lowercase()).or_default());
            note(self.by_name.entry(name.clone()).or_default());
        }
        match self.resources.get_mut(at) {
            Some(known) => *known = new,
            None => self.resources.push(new),
        }
    }

    /// Takes a resource away, as deleting its CRD does.
    pub fn remove(&mut self, group: &str, plural: &str) {
        let all = std::mem::take(&mut self.resources);
        self.by_name.clear();
        self.by_group.clear();
        for resource in all.into_iter().filter(|it| it.group != group || it.plural != plural) {
            self.replace(resource);
        }
    }

    pub fn resources(&self) -> &[ApiResource] {
        &self.resources
    }

    /// The resource of exactly this group and plural.
    pub fn get(&self, group: &str, plural: &str) -> Option<&ApiResource> {
        let listed = self.position(group, plural).map(|at| &self.resources[at]);
        listed.or_else(|| UNLISTED.iter().find(|r| r.plural == plural && r.group == group))
    }

    /// What a rule with this group and resource is about. Either may be `*`.
    pub fn matching(&self, group: &str, plural: &str) -> impl Iterator<Item = &ApiResource> {
        let (group, plural) = (Some(group).filter(|it| *it != "*"), Some(plural).filter(|it| *it != "*"));
        self.candidates(group, plural).map(|at| &self.resources[at]).filter(move |r| {
            group.is_none_or(|group| r.group == group) && plural.is_none_or(|plural| r.plural == plural)
        })
    }

    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &ApiResource> {
        self.candidates(None, Some(kind)).map(|at| &self.resources[at]).filter(move |r| r.kind == kind)
    }

    fn position(&self, group: &str, plural: &str) -> Option<usize> {
        let is_it = |r: &ApiResource| r.plural == plural && r.group == group;
        self.candidates(Some(group), Some(plural)).find(|at| is_it(&self.resources[*at]))
    }

    /// The positions of all that have this group and name, and of a few others.
    fn candidates(&self, group: Option<&str>, name: Option<&str>) -> impl Iterator<Item = usize> + use<'_> {
        let lists = [group.map(|it| self.by_group.get(it)), name.map(|it| self.by_name.get(it))];
        match lists.into_iter().flatten().min_by_key(|list| list.map(Vec::len)) {
            Some(shortest) => Either::Left(shortest.into_iter().flatten().copied()),
            None => Either::Right(0..self.resources.len()),
        }
    }

    /// Resolves a name as kubectl does: `name`, `name.group` or `name.version.group`.
    pub fn resolve(&self, typed: &ResourceName) -> Resolved<'_> {
        let name = typed.name.to_lowercase();
        let (version, group) = match typed.group.as_deref() {
            Some("core") => (None, Some("")),
            Some(group) if !self.has_group(group) => match group.split_once('.').unwrap_or((group, "")) {
                (version, group) if is_version(version) => (Some(version), Some(group)),
                _ => (None, Some(group)),
            },
            group => (None, group),
        };
        let find = |is_named: &dyn Fn(&ApiResource) -> bool| {
            let listed = self.candidates(group, Some(&name)).map(|at| &self.resources[at]);
            // `users` must mean the name that impersonation asks for, even beside a CRD.
            UNLISTED.iter().chain(listed).chain(&self.later).find(|r| {
                is_named(r)
                    && group.is_none_or(|group| r.group == group)
                    && version.is_none_or(|version| r.versions.iter().any(|v| v == version))
            })
        };
        let found = find(&|r| r.plural == name)
            .or_else(|| find(&|r| r.singular == name || r.kind.eq_ignore_ascii_case(&name)))
            .or_else(|| find(&|r| r.short_names.contains(&name)));
        let group = group.unwrap_or_default();
        let resource = Resource::new(group, &name);
        match (found, &self.built_in_groups) {
            (Some(found), _) => Resolved::Served(found),
            _ if self.unavailable.contains(group) => Resolved::Unavailable(resource),
            // A CRD's group has a dot, so `extensions` is a removed built-in.
            (_, Some(built_in)) if group.contains('.') && !built_in.contains(group) => {
                Resolved::Assumed(resource)
            }
            _ if version.is_none() && self.may_be_new(&resource) => Resolved::Assumed(resource),
            _ => Resolved::Absent(resource),
        }
    }

    /// Whether `group`, `plural.group`, or either with `/version`, is served.
    pub fn serves(&self, api: &str) -> bool {
        let (name, version) = api.split_once('/').map_or((api, None), |(n, v)| (n, Some(v)));
        let (plural, group) = name.split_once('.').unwrap_or((name, ""));
        let candidates = self.candidates(Some(name), None).chain(self.candidates(Some(group), Some(plural)));
        self.unavailable.contains(name)
            || candidates.map(|at| &self.resources[at]).any(|r| {
                (r.group == name || r.plural == plural && r.group == group)
                    && version.is_none_or(|version| r.versions.iter().any(|v| v == version))
            })
    }

    /// Why an API that [`Self::serves`] does not find may be served all the same.
    pub fn why_unknown(&self, api: &str) -> Option<String> {
        let name = api.split('/').next().unwrap_or(api);
        // `name` is a group, or a plural and its group.
        let groups = [name, name.split_once('.').map_or("", |(_, group)| group)];
        if let Some(group) = groups.iter().find(|group| self.unavailable.contains(**group)) {
            return Some(format!(
                "the API {group} is registered, but does not answer. Try again once it does"
            ));
        }
        let built_in = self.built_in_groups.as_ref()?;
        // OpenShift's APIs come with the cluster, and no chart leaves them out.
        let is_custom = name.contains('.')
            && !name.ends_with(".openshift.io")
            && !groups.iter().any(|group| built_in.contains(*group));
        is_custom.then(|| format!("the manifests have no CRD for {name}, which a cluster may have. Add the CRD (helm template --include-crds), or pass --set {name}=false"))
    }

    /// A typo, a resource of another group or one that was removed is not new.
    fn may_be_new(&self, resource: &Resource) -> bool {
        let is_near =
            |known: &ApiResource| known.plural == resource.plural || is_typo(&known.plural, &resource.plural);
        self.may_be_newer
            && !resource.group.is_empty()
            && self.has_group(&resource.group)
            && !resource.is("policy", "podsecuritypolicies")
            && !self.resources.iter().any(is_near)
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.by_group.contains_key(group)
    }
}

impl ApiResource {
    pub fn resource(&self) -> Resource {
        Resource::new(&self.group, &self.plural)
    }

    /// Whether a rule that says `word` was meant to name this resource, as kubectl would take it.
    pub fn is_also_called(&self, word: &str) -> bool {
        let qualified = self.resource().qualified();
        let names = [&self.plural, &self.singular, &self.kind, &qualified];
        names.into_iter().chain(&self.short_names).any(|name| name.eq_ignore_ascii_case(word))
    }
}

/// `v1`, `v2beta1`.
fn is_version(text: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    text.strip_prefix('v').is_some_and(|rest| {
        match rest.split_once("alpha").or_else(|| rest.split_once("beta")) {
            Some((major, minor)) => is_number(major) && is_number(minor),
            None => is_number(rest),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn discovery() -> Discovery {
        let mut discovery = Discovery::default();
        let resources = "
            - {plural: events, kind: Event, versions: [v1]}
            - {plural: pods, kind: Pod, shortNames: [po], versions: [v1]}
            - {plural: deployments, group: apps, kind: Deployment, versions: [v1]}
            - {plural: deployments, group: apps, kind: Deployment, versions: [v2]}
            - {plural: events, group: events.k8s.io, kind: Event, versions: [v1]}";
        for resource in serde_saphyr::from_str::<Vec<ApiResource>>(resources).unwrap() {
            discovery.add(resource);
        }
        discovery.unavailable.insert("metrics.k8s.io".into());
        discovery
    }

    fn resolve(text: &str) -> String {
        match discovery().resolve(&text.parse().unwrap()) {
            Resolved::Served(found) => found.resource().qualified(),
            Resolved::Unavailable(_) => "unavailable".into(),
            Resolved::Assumed(_) => "assumed".into(),
            Resolved::Absent(_) => "absent".into(),
        }
    }

    #[test]
    fn names_resolve_as_in_kubectl() {
        for text in ["Pods", "pod", "po", "Pod", "pods.core", "pods.v1"] {
            assert_eq!(resolve(text), "pods", "{text}");
        }
        assert_eq!(resolve("events"), "events");
        assert_eq!(resolve("deployments"), "deployments.apps");
        assert_eq!(resolve("deployments.v2.apps"), "deployments.apps");
    }

    #[test]
    fn a_wrong_group_or_version_is_absent() {
        assert_eq!(resolve("deployments.extensions"), "absent");
        assert_eq!(resolve("deployments.v1beta1.apps"), "absent");
    }

    #[test]
    fn a_dead_api_is_not_absent() {
        assert_eq!(resolve("pods.metrics.k8s.io"), "unavailable");
    }

    #[test]
    fn authorization_only_names_are_known() {
        assert_eq!(resolve("signers"), "signers.certificates.k8s.io");
    }
}
