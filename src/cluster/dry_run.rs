//! Writes that the API server judges in full and then discards.

use http::StatusCode;
use kube::core::params::{Patch, PatchParams, PostParams};
use serde_json::Value;

use super::client::Call;
use super::error::ApiError;
use super::reads::collection;
use super::review::Reviewer;
use crate::manifests::Kind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WriteVerb {
    Create,
    Update,
    Apply,
}

pub enum DryRun {
    Passes,
    /// With the server's message.
    Refused(String),
    Unknown(String),
}

impl Reviewer<'_> {
    /// Tries a write as the subject.
    pub async fn dry_run(&self, verb: WriteVerb, kind: Kind, namespace: &str, object: &Value) -> DryRun {
        let (objects, name) =
            (collection(kind, namespace), object["metadata"]["name"].as_str().unwrap_or_default());
        let post = PostParams { dry_run: true, field_manager: None };
        let patch = PatchParams::apply("rbac-probe").force().dry_run();
        let built = match verb {
            WriteVerb::Create => objects.create(&post, object.to_string().into()),
            WriteVerb::Update => objects.replace(name, &post, object.to_string().into()),
            WriteVerb::Apply => objects.patch(name, &patch, &Patch::Apply(object)),
        };
        let call = match Call::of(built) {
            Ok(call) => Call { impersonate: self.impersonated(), ..call },
            Err(error) => return DryRun::Unknown(error.to_string()),
        };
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
