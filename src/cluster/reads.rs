//! Objects and pod logs, read as the caller.

use bytes::Bytes;
use http::StatusCode;
use kube::core::params::{GetParams, ListParams};
use kube::core::subresource::LogParams;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request, Resource};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::client::{Call, Cluster};
use super::error::ApiError;
use crate::manifests::{self, Kind, Object};
use crate::model;
use crate::workload::{JOB_LABEL, Workload};

const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const PAGE_SIZE: u32 = 500;
const LOG_LINES: i64 = 10_000;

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
        let call = Call::of(collection(kind, namespace).get(name, &GetParams::default()))?;
        let parse = |body: Bytes| {
            serde_json::from_slice::<Value>(&body).ok().filter(|object| object["metadata"].is_object())
        };
        match self.send(call, parse).await {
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
        let mut params = ListParams::default().limit(page_size(kind));
        if !filter.labels.is_empty() {
            params = params.labels(filter.labels);
        }
        if !filter.fields.is_empty() {
            params = params.fields(filter.fields);
        }
        let is_metadata_only = matches!(kind, Kind::Namespace | Kind::CustomResourceDefinition);
        let request = collection(kind, filter.namespace);
        match self.pages(&request, params, is_metadata_only, |body| each(Object::new(kind, body))).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) && kind.is_custom() => Ok(()),
            listed => listed,
        }
    }

    /// Hands over each object of a resource that discovery names, in one namespace or, if it is empty, in all.
    pub async fn list_served(
        &self,
        served: &model::ApiResource,
        namespace: &str,
        each: impl FnMut(Value),
    ) -> Result<(), ApiError> {
        let version = served.versions.first().map_or("v1", String::as_str);
        let kind = GroupVersionKind::gvk(&served.group, version, &served.kind);
        let request = request_for(&kind, &served.plural, if served.namespaced { namespace } else { "" });
        self.pages(&request, ListParams::default().limit(PAGE_SIZE), false, each).await
    }

    async fn pages(
        &self,
        request: &Request,
        mut params: ListParams,
        is_metadata_only: bool,
        mut each: impl FnMut(Value),
    ) -> Result<(), ApiError> {
        loop {
            let call = Call::of(request.list(&params))?.in_bulk();
            let page: Page =
                self.json(if is_metadata_only { call.accepting(METADATA_ONLY) } else { call }).await?;
            for item in page.items.into_iter().flatten() {
                let unreadable = |error| {
                    ApiError::Transport(format!("an object of {} cannot be read: {error}", request.url_path))
                };
                each(manifests::from_json(item.get()).map_err(unreadable)?);
            }
            if page.metadata.next.is_empty() {
                return Ok(());
            }
            params = params.continue_token(&page.metadata.next);
        }
    }

    /// Hands over each Pod of a workload.
    pub async fn pods_of(&self, workload: &Workload, mut each: impl FnMut(Object)) -> Result<(), ApiError> {
        let (labels, fields) = match (&workload.selector, workload.kind) {
            (Some(selector), _) => (selector.to_string(), String::new()),
            (None, Kind::Job | Kind::CronJob) => (JOB_LABEL.into(), String::new()),
            (None, _) => (String::new(), format!("metadata.name={}", workload.id.name)),
        };
        let filter = Filter { namespace: &workload.id.namespace, labels: &labels, fields: &fields };
        let if_its_own = |pod: Object| {
            if workload.selects(&pod) {
                each(pod);
            }
        };
        self.list(Kind::Pod, filter, if_its_own).await
    }

    /// The end of a container's log, or of the log of its previous run.
    pub async fn log(
        &self,
        namespace: &str,
        pod: &str,
        container: &str,
        previous: bool,
    ) -> Result<Bytes, ApiError> {
        let params = LogParams {
            container: (!container.is_empty()).then(|| container.into()),
            previous,
            tail_lines: Some(LOG_LINES),
            ..LogParams::default()
        };
        let call = Call::of(collection(Kind::Pod, namespace).logs(pod, &params))?;
        self.send_once(call.accepting("*/*").in_bulk()).await
    }
}

/// Each page is a round trip, and is in memory whole.
fn page_size(kind: Kind) -> u32 {
    match kind {
        Kind::Namespace | Kind::RoleBinding | Kind::ClusterRoleBinding => 2000,
        Kind::ClusterServiceVersion => 100,
        _ => PAGE_SIZE,
    }
}

/// Builds the requests for a kind, in one namespace or, if it is empty, in all.
pub(super) fn collection(kind: Kind, namespace: &str) -> Request {
    let api = kind.api();
    let kind = GroupVersionKind::gvk(api.group, api.version, &kind.to_string());
    request_for(&kind, api.plural, if api.namespaced { namespace } else { "" })
}

fn request_for(kind: &GroupVersionKind, plural: &str, namespace: &str) -> Request {
    let namespace = (!namespace.is_empty()).then_some(namespace);
    Request::new(DynamicObject::url_path(&ApiResource::from_gvk_with_plural(kind, plural), namespace))
}
