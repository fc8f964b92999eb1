//! Writes that the API server judges in full and then discards.

use http::{Method, StatusCode};
use serde_json::Value;

use super::client::Call;
use super::error::ApiError;
use super::reads::{collection_path, segment};
use super::review::Reviewer;
use crate::manifests::Kind;

pub enum DryRun {
    Passes,
    /// With the server's message.
    Refused(String),
    Unknown(String),
}

impl Reviewer<'_> {
    /// Tries a write as the subject. `verb` is `create`, `update` or `patch`.
    pub async fn dry_run(&self, verb: &str, kind: Kind, namespace: &str, object: &Value) -> DryRun {
        let collection = collection_path(kind, namespace);
        let named =
            format!("{collection}/{}", segment(object["metadata"]["name"].as_str().unwrap_or_default()));
        let (method, path, content_type, options) = match verb {
            "create" => (Method::POST, collection, Call::JSON, ""),
            "update" => (Method::PUT, named, Call::JSON, ""),
            _ => {
                (Method::PATCH, named, "application/apply-patch+yaml", "&fieldManager=rbac-probe&force=true")
            }
        };
        // The server ignores a misspelt parameter, and then stores the object.
        let path = format!("{path}?dryRun=All{options}");
        let call =
            Call { method, content_type, impersonate: self.impersonated(), ..Call::post(&path, object) };
        let is_object =
            |body: bytes::Bytes| serde_json::from_slice::<Value>(&body).ok()?.get("metadata").map(drop);
        match self.cluster.send(call, is_object).await {
            Ok(()) => DryRun::Passes,
            // A name that is taken is found only after every check.
            Err(error) if error.is(StatusCode::CONFLICT) => DryRun::Passes,
            Err(ApiError::Status { code, message }) if [400, 403, 422].contains(&code.as_u16()) => {
                DryRun::Refused(message)
            }
            Err(error) => DryRun::Unknown(error.to_string()),
        }
    }
}
