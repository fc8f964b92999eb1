//! The few fields of a written object that bear on authorization, from JSON, YAML or protobuf.
//!
//! No other field is decoded, so a Secret's data is never held beyond the request.

use prost::Message;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::PolicyRule;

/// Kubernetes' protobuf starts with this, and then an envelope.
const PROTOBUF_MAGIC: &[u8] = b"k8s\0";

#[derive(Deserialize, Message)]
#[serde(default)]
pub struct Object {
    #[prost(message, optional, tag = "1")]
    metadata: Option<Metadata>,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    #[prost(string, optional, tag = "1")]
    name: Option<String>,
    #[prost(message, repeated, tag = "13")]
    #[serde(deserialize_with = "or_empty")]
    owner_references: Vec<Owner>,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    #[prost(string, tag = "1")]
    pub kind: String,
    #[prost(string, tag = "5")]
    pub api_version: String,
    #[prost(bool, optional, tag = "7")]
    pub block_owner_deletion: Option<bool>,
}

/// A Role or ClusterRole.
#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
pub struct Role {
    #[prost(message, repeated, tag = "2")]
    #[serde(deserialize_with = "or_empty")]
    rules: Vec<WireRule>,
    #[prost(message, optional, tag = "3")]
    pub aggregation_rule: Option<Present>,
}

#[derive(Deserialize, Message)]
pub struct Present {}

#[derive(Deserialize, Message)]
#[serde(from = "PolicyRule")]
struct WireRule {
    #[prost(string, repeated, tag = "1")]
    verbs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    api_groups: Vec<String>,
    #[prost(string, repeated, tag = "3")]
    resources: Vec<String>,
    #[prost(string, repeated, tag = "4")]
    resource_names: Vec<String>,
    #[prost(string, repeated, tag = "5")]
    non_resource_urls: Vec<String>,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
pub struct Binding {
    #[prost(message, optional, tag = "3")]
    pub role_ref: Option<RoleRef>,
}

#[derive(Deserialize, Message)]
#[serde(default)]
pub struct RoleRef {
    #[prost(string, tag = "2")]
    pub kind: String,
    #[prost(string, tag = "3")]
    pub name: String,
}

#[derive(Message)]
struct Envelope {
    #[prost(bytes = "bytes", tag = "2")]
    raw: bytes::Bytes,
}

/// `None` for a body that is no object, such as a JSON patch.
pub fn read<T: Message + Default + DeserializeOwned>(body: &[u8]) -> Option<T> {
    match body.strip_prefix(PROTOBUF_MAGIC) {
        Some(envelope) => T::decode(Envelope::decode(envelope).ok()?.raw).ok(),
        None if body.trim_ascii_start().starts_with(b"[") => None,
        None => serde_json::from_slice(body).ok().or_else(|| serde_saphyr::from_slice(body).ok()),
    }
}

impl Object {
    pub fn name(&self) -> &str {
        self.metadata.as_ref().and_then(|metadata| metadata.name.as_deref()).unwrap_or_default()
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.metadata.iter().flat_map(|metadata| &metadata.owner_references)
    }
}

impl Role {
    pub fn into_rules(self) -> Vec<PolicyRule> {
        let rules = self.rules.into_iter().map(
            |WireRule { verbs, api_groups, resources, resource_names, non_resource_urls }| PolicyRule {
                api_groups,
                resources,
                resource_names,
                non_resource_urls,
                verbs,
            },
        );
        rules.collect()
    }
}

impl From<PolicyRule> for WireRule {
    fn from(
        PolicyRule { api_groups, resources, resource_names, non_resource_urls, verbs }: PolicyRule,
    ) -> Self {
        Self { verbs, api_groups, resources, resource_names, non_resource_urls }
    }
}

fn or_empty<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
