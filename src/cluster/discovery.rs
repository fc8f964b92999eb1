//! Reads what the server serves, in whichever of three forms it speaks.

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList, APIVersions};
use kube::core::discovery::v2::{ACCEPT_AGGREGATED_DISCOVERY_V2, APIGroupDiscovery, APIGroupDiscoveryList};
use serde::Deserialize;
use serde_json::Value;

use super::client::{Call, Cluster};
use super::error::ApiError;
use crate::model::{ApiResource, Discovery};

/// The answer to `/api` or `/apis`.
enum Root {
    Aggregated(Vec<APIGroupDiscovery>),
    /// An older server names each group and version, whose resources take a request of their own.
    Legacy(Vec<(String, String)>),
}

#[derive(Deserialize)]
struct ServerVersion {
    minor: String,
}

impl Cluster {
    pub async fn discovery(&self) -> Result<Discovery, ApiError> {
        let root = |path| {
            self.send(Call::get(path).accepting(ACCEPT_AGGREGATED_DISCOVERY_V2), |body| parse_root(&body))
        };
        let (core, groups, version) =
            tokio::join!(root("/api"), root("/apis"), self.json::<ServerVersion>(Call::get("/version")));
        let mut discovery = Discovery::default();
        // Managed clusters say `34+`.
        discovery.minor = version.ok().and_then(|version| version.minor.trim_end_matches('+').parse().ok());
        for root in [core?, groups?] {
            match root {
                Root::Aggregated(groups) => add_aggregated(&mut discovery, groups),
                Root::Legacy(apis) => self.read_legacy(&mut discovery, &apis).await?,
            }
        }
        Ok(discovery)
    }

    async fn read_legacy(
        &self,
        discovery: &mut Discovery,
        apis: &[(String, String)],
    ) -> Result<(), ApiError> {
        let lists = apis.iter().map(|(group, version)| {
            let path =
                if group.is_empty() { format!("/api/{version}") } else { format!("/apis/{group}/{version}") };
            // k8s-openapi would take any JSON object for an empty list.
            let parse = |body: bytes::Bytes| {
                serde_json::from_slice::<APIResourceList>(&body)
                    .ok()
                    .filter(|list| !list.group_version.is_empty())
            };
            self.send(Call::get(&path), parse)
        });
        for ((group, version), list) in apis.iter().zip(join_all(lists).await) {
            match list {
                Ok(list) => add_legacy(discovery, group, version, list),
                // A dead APIService must not stop a run, but a lost request must not pass for one.
                Err(ApiError::Status { code, .. })
                    if [404, 503].contains(&code.as_u16()) && group.contains('.') =>
                {
                    discovery.unavailable.insert(group.clone());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

fn parse_root(body: &[u8]) -> Option<Root> {
    let mut root: Value = serde_json::from_slice(body).ok()?;
    drop_nulls(&mut root);
    Some(match root["kind"].as_str()? {
        "APIGroupDiscoveryList" => Root::Aggregated(APIGroupDiscoveryList::deserialize(&root).ok()?.items),
        "APIVersions" => {
            let versions = APIVersions::deserialize(&root).ok()?.versions;
            Root::Legacy(versions.into_iter().map(|version| (String::new(), version)).collect())
        }
        "APIGroupList" => {
            let mut apis = Vec::new();
            for group in APIGroupList::deserialize(&root).ok()?.groups {
                apis.extend(group.versions.into_iter().map(|it| (group.name.clone(), it.version)));
            }
            Root::Legacy(apis)
        }
        _ => return None,
    })
}

/// Go writes an empty list as `null`, which kube's types refuse.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn add_aggregated(discovery: &mut Discovery, groups: Vec<APIGroupDiscovery>) {
    for group in groups {
        let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
        for version in group.versions {
            // A stale version may still list what it served when it last answered.
            if version.freshness.as_deref() == Some("Stale") {
                discovery.unavailable.insert(name.clone());
                continue;
            }
            for entry in version.resources {
                let subresources = entry.subresources.into_iter();
                discovery.add(ApiResource {
                    group: name.clone(),
                    plural: entry.resource.unwrap_or_default(),
                    kind: entry.response_kind.and_then(|response| response.kind).unwrap_or_default(),
                    singular: entry.singular_resource.unwrap_or_default(),
                    short_names: entry.short_names,
                    namespaced: entry.scope.as_deref() == Some("Namespaced"),
                    versions: Vec::from_iter(version.version.clone()),
                    verbs: entry.verbs,
                    subresources: subresources
                        .map(|it| (it.subresource.unwrap_or_default(), it.verbs))
                        .collect(),
                });
            }
        }
    }
}

fn add_legacy(discovery: &mut Discovery, group: &str, version: &str, list: APIResourceList) {
    let mut entries = list.resources;
    // A parent must come first, as the first entry names the resource.
    entries.sort_by_key(|entry| entry.name.contains('/'));
    for entry in entries {
        let (plural, verbs, subresources) = match entry.name.split_once('/') {
            Some((plural, subresource)) => {
                (plural.into(), Vec::new(), [(subresource.into(), entry.verbs)].into())
            }
            None => (entry.name, entry.verbs, Default::default()),
        };
        discovery.add(ApiResource {
            group: group.into(),
            plural,
            kind: entry.kind,
            singular: entry.singular_name,
            short_names: entry.short_names.unwrap_or_default(),
            namespaced: entry.namespaced,
            versions: vec![version.into()],
            verbs,
            subresources,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_without_verbs_does_not_spoil_discovery() {
        let body =
            br#"{"kind": "APIGroupDiscoveryList", "items": [{"metadata": {"name": "a.io"}, "versions": [
            {"version": "v1", "resources": [{"resource": "things", "verbs": null}]}]}]}"#;
        let Some(Root::Aggregated(groups)) = parse_root(body) else { panic!() };
        let mut discovery = Discovery::default();
        add_aggregated(&mut discovery, groups);
        assert!(discovery.serves("things.a.io/v1"));
    }

    #[test]
    fn an_answer_of_another_kind_is_no_empty_discovery() {
        assert!(parse_root(b"{}").is_none() && parse_root(br#"{"kind": "Status"}"#).is_none());
    }
}
