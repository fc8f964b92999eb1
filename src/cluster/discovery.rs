//! Reads what the server serves, in whichever of three forms it speaks.

use futures::future::join_all;
use serde::Deserialize;

use super::client::{Call, Cluster};
use super::error::ApiError;
use crate::model::{ApiResource, Discovery};

const ANY_FORM: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// The answer to `/api` or `/apis`.
#[derive(Deserialize)]
#[serde(tag = "kind")]
enum Root {
    #[serde(rename = "APIGroupDiscoveryList")]
    Aggregated { items: Option<Vec<Group>> },
    #[serde(rename = "APIVersions")]
    Core { versions: Vec<String> },
    #[serde(rename = "APIGroupList")]
    Groups { groups: Vec<LegacyGroup> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: Metadata,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    freshness: String,
    resources: Vec<Entry>,
}

/// A resource, or one of its subresources.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    resource: String,
    subresource: String,
    response_kind: Option<ResponseKind>,
    scope: String,
    singular_resource: String,
    short_names: Vec<String>,
    verbs: Option<Vec<String>>,
    subresources: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseKind {
    kind: String,
}

#[derive(Deserialize)]
struct LegacyGroup {
    name: String,
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct LegacyList {
    resources: Option<Vec<LegacyEntry>>,
    #[serde(rename = "groupVersion")]
    _group_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LegacyEntry {
    name: String,
    singular_name: String,
    kind: String,
    namespaced: bool,
    short_names: Vec<String>,
    verbs: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ServerVersion {
    minor: String,
}

impl Cluster {
    pub async fn discovery(&self) -> Result<Discovery, ApiError> {
        let root = |path| self.json::<Root>(Call { accept: ANY_FORM, ..Call::get(path) });
        let (core, groups, version) =
            tokio::join!(root("/api"), root("/apis"), self.json::<ServerVersion>(Call::get("/version")));
        let mut discovery = Discovery::default();
        // Managed clusters say `34+`.
        discovery.minor = version.ok().and_then(|version| version.minor.trim_end_matches('+').parse().ok());
        for root in [core?, groups?] {
            let legacy: Vec<(String, String)> = match root {
                Root::Aggregated { items } => {
                    items.into_iter().flatten().for_each(|group| add_group(&mut discovery, group));
                    continue;
                }
                Root::Core { versions } => {
                    versions.into_iter().map(|version| (String::new(), version)).collect()
                }
                Root::Groups { groups } => (groups.iter())
                    .flat_map(|group| group.versions.iter().map(|v| (group.name.clone(), v.version.clone())))
                    .collect(),
            };
            let lists = join_all(legacy.iter().map(|(group, version)| async move {
                self.json::<LegacyList>(Call::get(&super::reads::api_path(group, version))).await
            }));
            for ((group, version), list) in legacy.iter().zip(lists.await) {
                match list {
                    Ok(list) => {
                        add_legacy(&mut discovery, group, version, list.resources.unwrap_or_default())
                    }
                    // A dead APIService must not stop a run, but a lost request must not pass for one.
                    Err(ApiError::Status { code, .. })
                        if [404, 503].contains(&code.as_u16()) && group.contains('.') =>
                    {
                        discovery.unavailable.insert(group.clone());
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(discovery)
    }
}

fn add_group(discovery: &mut Discovery, group: Group) {
    for version in group.versions {
        // A stale version may still list what it served when it last answered.
        if version.freshness == "Stale" {
            discovery.unavailable.insert(group.metadata.name.clone());
            continue;
        }
        for entry in version.resources {
            discovery.add(ApiResource {
                group: group.metadata.name.clone(),
                plural: entry.resource,
                kind: entry.response_kind.unwrap_or_default().kind,
                singular: entry.singular_resource,
                short_names: entry.short_names,
                namespaced: entry.scope == "Namespaced",
                versions: vec![version.version.clone()],
                verbs: entry.verbs.unwrap_or_default(),
                subresources: entry
                    .subresources
                    .into_iter()
                    .map(|sub| (sub.subresource, sub.verbs.unwrap_or_default()))
                    .collect(),
            });
        }
    }
}

fn add_legacy(discovery: &mut Discovery, group: &str, version: &str, mut entries: Vec<LegacyEntry>) {
    // A parent must come first, as the first entry names the resource.
    entries.sort_by_key(|entry| entry.name.contains('/'));
    for entry in entries {
        let verbs = entry.verbs.unwrap_or_default();
        let (plural, verbs, subresources) = match entry.name.split_once('/') {
            Some((plural, subresource)) => (plural.into(), Vec::new(), [(subresource.into(), verbs)].into()),
            None => (entry.name, verbs, Default::default()),
        };
        discovery.add(ApiResource {
            group: group.into(),
            plural,
            kind: entry.kind,
            singular: entry.singular_name,
            short_names: entry.short_names,
            namespaced: entry.namespaced,
            versions: vec![version.into()],
            verbs,
            subresources,
        });
    }
}
