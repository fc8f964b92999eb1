//! One audited request, from Kubernetes' own format or from the one that GKE rewrites it into.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::model::{Access, Resource, Subject};

/// In lower case, since AKS's tables capitalise them.
pub const FIELDS: [&str; 8] = [
    "stage",
    "verb",
    "user",
    "impersonateduser",
    "objectref",
    "requesturi",
    "responsestatus",
    "protopayload",
];

const GRPC_PERMISSION_DENIED: u64 = 7;

pub struct Event {
    pub user: Subject,
    pub impersonated: Option<Subject>,
    pub access: Access,
    /// Empty at cluster scope.
    pub namespace: String,
    /// The HTTP status, or 0 if it is not known.
    pub code: u64,
    /// The text of the response's status.
    pub message: String,
}

impl Event {
    pub fn from_fields(fields: &Map<String, Value>) -> Option<Self> {
        if let Some(payload) = fields.get("protopayload") {
            return Self::from_gke(payload);
        }
        let word = |key: &str| fields.get(key).and_then(Value::as_str);
        // AKS's tables hold each object as a string of JSON.
        let object = |key: &str| match fields.get(key) {
            Some(Value::String(json)) => Cow::Owned(serde_json::from_str(json).unwrap_or_default()),
            value => Cow::Borrowed(value.unwrap_or(&Value::Null)),
        };
        // This stage is logged before impersonation is applied, and a later one always follows.
        if word("stage") == Some("RequestReceived") {
            return None;
        }
        let (verb, target, status) = (word("verb")?, object("objectref"), object("responsestatus"));
        let access = match text(&target["resource"]) {
            "" => Access::url(verb, word("requesturi")?.split('?').next()?),
            plural => Access::new(
                verb,
                Resource {
                    plural: plural.into(),
                    group: text(&target["apiGroup"]).into(),
                    subresource: text(&target["subresource"]).into(),
                    name: text(&target["name"]).into(),
                },
            ),
        };
        let user = |key| {
            let info = object(key);
            subject(&info["username"], &info["groups"])
        };
        Some(Self {
            user: user("user")?,
            impersonated: user("impersonateduser"),
            access,
            namespace: text(&target["namespace"]).into(),
            code: status["code"].as_u64().unwrap_or_default(),
            message: text(&status["message"]).into(),
        })
    }

    /// The verb ends the method's name, and the resource is `GROUP/VERSION/` and the request's path.
    fn from_gke(payload: &Value) -> Option<Self> {
        let method = text(&payload["methodName"]);
        if payload["serviceName"] != "k8s.io" && !method.starts_with("io.k8s.") {
            return None;
        }
        let (api, verb) = method.rsplit_once('.')?;
        let path =
            payload["resourceName"].as_str().or(payload["authorizationInfo"][0]["resource"].as_str())?;
        let parts: Vec<&str> = path.split('/').collect();
        let (namespace, access) = match parts[..] {
            [group, _, ref rest @ ..] if api != "io.k8s" => {
                let (namespace, rest) = match rest {
                    ["namespaces", name] | ["namespaces", name, "status" | "finalize"] => (*name, rest),
                    ["namespaces", name, inner @ ..] => (*name, inner),
                    _ => ("", rest),
                };
                let part = |index| rest.get(index).map(|part: &&str| part.to_string());
                let resource = Resource {
                    plural: part(0)?,
                    group: if group == "core" { String::new() } else { group.into() },
                    subresource: part(2).unwrap_or_default(),
                    name: part(1).unwrap_or_default(),
                };
                (namespace, Access::new(verb, resource))
            }
            _ => ("", Access::url(verb, &format!("/{}", path.trim_start_matches('/')))),
        };
        let identity = &payload["authenticationInfo"];
        Some(Self {
            user: subject(&identity["principalEmail"], &Value::Null)?,
            impersonated: subject(&identity["authoritySelector"], &Value::Null),
            access,
            namespace: namespace.into(),
            code: if payload["status"]["code"] == GRPC_PERMISSION_DENIED { 403 } else { 0 },
            message: text(&payload["status"]["message"]).into(),
        })
    }
}

/// `None` for a request that was not authenticated.
fn subject(username: &Value, groups: &Value) -> Option<Subject> {
    let mut subject = Subject::from_username(username.as_str().filter(|name| !name.is_empty())?);
    if let Subject::User { groups: known, .. } = &mut subject {
        let names = groups.as_array().into_iter().flatten().map(text);
        known.extend(names.filter(|name| *name != "system:authenticated").map(String::from));
        known.sort();
    }
    Some(subject)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
