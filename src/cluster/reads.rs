//! Objects and pod logs, read as the caller.

use bytes::Bytes;
use http::StatusCode;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::client::{Call, Cluster};
use super::error::ApiError;
use crate::manifests::{Kind, Object};

const PAGE_SIZE: &str = "500";
const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const LOG_LINES: &str = "10000";
const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b':');

/// Narrows a list. Each part is empty for no limit.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub namespace: &'a str,
    pub labels: &'a str,
    pub fields: &'a str,
}

#[derive(Deserialize)]
struct Page {
    metadata: PageMetadata,
    /// Parsed one by one, so that a page is never a tree as a whole.
    items: Option<Vec<Box<RawValue>>>,
}

#[derive(Deserialize)]
struct PageMetadata {
    #[serde(default, rename = "continue")]
    next: String,
}

impl Cluster {
    pub async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Object>, ApiError> {
        let path = format!("{}/{}", collection_path(kind, namespace), segment(name));
        let parse = |body: Bytes| {
            serde_json::from_slice::<Value>(&body).ok().filter(|object| object["metadata"].is_object())
        };
        match self.send(Call::get(&path), parse).await {
            Ok(body) => Ok(Some(Object::new(kind, body))),
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Reads page by page, and hands over each object. A kind that is not served has none.
    pub async fn list(
        &self,
        kind: Kind,
        filter: Filter<'_>,
        mut each: impl FnMut(Object),
    ) -> Result<(), ApiError> {
        let mut next = String::new();
        loop {
            let query = [
                ("limit", PAGE_SIZE),
                ("labelSelector", filter.labels),
                ("fieldSelector", filter.fields),
                ("continue", &next),
            ];
            let path = with_query(collection_path(kind, filter.namespace), &query);
            let accept = if kind == Kind::Namespace { METADATA_ONLY } else { Call::JSON };
            let page: Page = match self.json(Call { accept, ..Call::get(&path) }).await {
                Err(error) if error.is(StatusCode::NOT_FOUND) && kind.is_custom() => return Ok(()),
                page => page?,
            };
            for item in page.items.into_iter().flatten() {
                let body = serde_json::from_str(item.get());
                each(Object::new(
                    kind,
                    body.map_err(|_| ApiError::Transport(format!("a {kind} is nested too deeply")))?,
                ));
            }
            next = page.metadata.next;
            if next.is_empty() {
                return Ok(());
            }
        }
    }

    /// The end of a container's log, or of the log of its previous run.
    pub async fn log(
        &self,
        namespace: &str,
        pod: &str,
        container: &str,
        previous: bool,
    ) -> Result<Bytes, ApiError> {
        let path = format!("{}/{}/log", collection_path(Kind::Pod, namespace), segment(pod));
        let previous = if previous { "true" } else { "" };
        let path =
            with_query(path, &[("container", container), ("tailLines", LOG_LINES), ("previous", previous)]);
        self.send_once(Call { accept: "*/*", ..Call::get(&path) }).await
    }
}

pub(super) fn api_path(group: &str, version: &str) -> String {
    if group.is_empty() { format!("/api/{version}") } else { format!("/apis/{group}/{version}") }
}

pub(super) fn collection_path(kind: Kind, namespace: &str) -> String {
    let api = kind.api();
    match namespace {
        _ if namespace.is_empty() || !api.namespaced => {
            format!("{}/{}", api_path(api.group, api.version), api.plural)
        }
        _ => format!("{}/namespaces/{}/{}", api_path(api.group, api.version), segment(namespace), api.plural),
    }
}

pub(super) fn segment(name: &str) -> impl std::fmt::Display {
    utf8_percent_encode(name, IN_SEGMENT)
}

fn with_query(path: String, pairs: &[(&str, &str)]) -> String {
    let given = pairs.iter().filter(|(_, value)| !value.is_empty());
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}
