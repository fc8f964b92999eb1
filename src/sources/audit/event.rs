//! One audited request, from Kubernetes' own format or from the one that GKE rewrites it into.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use crate::model::{Access, Resource, Scope, Subject};
use crate::sources::attributes::Impersonation;

/// In lower case, since AKS's tables capitalise them.
pub const FIELDS: [&str; 10] = [
    "stage",
    "verb",
    "user",
    "impersonateduser",
    "objectref",
    "requesturi",
    "responsestatus",
    "protopayload",
    "annotations",
    "authenticationmetadata",
];

const GRPC_PERMISSION_DENIED: u64 = 7;

pub struct Event {
    pub user: Subject,
    pub impersonated: Option<Impersonated>,
    pub access: Access,
    /// Empty at cluster scope.
    pub namespace: String,
    /// The HTTP status, or 0 if it is not known.
    pub code: u64,
    /// The text of the response's status.
    pub message: String,
    pub uri: String,
    /// The authorizer allowed the request itself, whatever became of it then.
    pub is_authorized: bool,
    /// The owners that a refused body sets with `blockOwnerDeletion`, by their Kind.
    pub owners: Vec<Resource>,
}

pub struct Impersonated {
    pub subject: Subject,
    /// What the request's headers must have asked for.
    pub asked: Impersonation,
    /// The constrained mode that allowed it, such as `serviceaccount`.
    pub mode: Option<String>,
}

impl Event {
    pub fn scope(&self) -> Scope {
        Scope::from_namespace(&self.namespace)
    }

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
        let user = object("user");
        Some(Self {
            user: subject(&user["username"], &user["groups"])?,
            impersonated: impersonated(&object("impersonateduser"), &object("authenticationmetadata")),
            access,
            namespace: text(&target["namespace"]).into(),
            code: status["code"].as_u64().unwrap_or_default(),
            message: text(&status["message"]).into(),
            uri: word("requesturi").unwrap_or_default().into(),
            is_authorized: object("annotations")["authorization.k8s.io/decision"] == "allow",
            owners: blocking_owners(&object("requestobject")),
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
            impersonated: impersonated(&json!({"username": identity["authoritySelector"]}), &Value::Null),
            access,
            namespace: namespace.into(),
            code: if payload["status"]["code"] == GRPC_PERMISSION_DENIED { 403 } else { 0 },
            message: text(&payload["status"]["message"]).into(),
            uri: path.into(),
            is_authorized: payload["authorizationInfo"][0]["granted"] == true,
            owners: blocking_owners(&payload["request"]),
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

fn impersonated(info: &Value, metadata: &Value) -> Option<Impersonated> {
    let user = info["username"].as_str().filter(|name| !name.is_empty())?;
    let mode = text(&metadata["impersonationConstraint"]).strip_prefix("impersonate:");
    let mut groups = texts(&info["groups"]);
    // The server adds these two by itself, and an account's or a node's own if the request names none.
    groups.retain(|group| group != "system:authenticated" && group != "system:unauthenticated");
    let plain = Subject::from_username(user);
    let usual = plain.groups();
    let is_plain = groups.len() + 1 == usual.len() && groups.iter().all(|group| usual.contains(group));
    let subject = if is_plain { plain } else { Subject::with_groups(user, groups.clone()) };
    if is_plain || mode.is_some_and(|mode| mode.ends_with("-node")) {
        groups.clear();
    }
    let mut asked = Impersonation { user: user.into(), groups, ..Impersonation::default() };
    asked.uids.extend(info["uid"].as_str().map(String::from));
    for (key, values) in info["extra"].as_object().into_iter().flatten() {
        asked.extras.extend(texts(values).into_iter().map(|value| (key.clone(), value)));
    }
    Some(Impersonated { subject, asked, mode: mode.map(Into::into) })
}

fn blocking_owners(body: &Value) -> Vec<Resource> {
    let mut owners = Vec::new();
    for owner in body["metadata"]["ownerReferences"].as_array().into_iter().flatten() {
        if owner["blockOwnerDeletion"] == true {
            let group = text(&owner["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
            owners.push(Resource::new(group, text(&owner["kind"])).named(text(&owner["name"])));
        }
    }
    owners
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().map(|item| text(item).into()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
