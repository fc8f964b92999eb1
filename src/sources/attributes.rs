//! The attributes that the API server derives from a request line, by its own rules.

use http::{HeaderMap, HeaderValue, Method, Uri};
use percent_encoding::percent_decode_str;

use crate::model::{Access, Resource, Scope, Subject, Target};

const AUTHENTICATION: &str = "authentication.k8s.io";

pub fn of(method: &Method, uri: &Uri) -> (Access, Scope) {
    let path = percent_decode_str(uri.path()).decode_utf8_lossy();
    let parts: Vec<&str> = path.trim_matches('/').split('/').collect();
    let (group, rest) = match parts.as_slice() {
        ["api", _version, rest @ ..] if !rest.is_empty() => ("", rest),
        ["apis", group, _version, rest @ ..] if !rest.is_empty() => (*group, rest),
        _ => return (Access::url(&method.as_str().to_lowercase(), &path), Scope::Cluster),
    };
    let (verb, rest) = match (rest, method.as_str()) {
        ([verb @ ("watch" | "proxy"), rest @ ..], _) => (*verb, rest),
        (_, "GET" | "HEAD") => ("get", rest),
        (_, "POST") => ("create", rest),
        (_, "PUT") => ("update", rest),
        (_, "PATCH") => ("patch", rest),
        (_, "DELETE") => ("delete", rest),
        _ => ("", rest),
    };
    let (namespace, rest) = match rest {
        // A Namespace, and its own subresources, are authorized inside it.
        ["namespaces", namespace] | ["namespaces", namespace, "status" | "finalize", ..] => {
            (*namespace, rest)
        }
        ["namespaces", namespace, rest @ ..] => (*namespace, rest),
        _ => ("", rest),
    };
    let part = |at: usize| rest.get(at).copied().unwrap_or_default().to_owned();
    let subresource = if verb == "proxy" { String::new() } else { part(2) };
    let mut resource = Resource { plural: part(0), group: group.into(), subresource, name: part(1) };
    let parameter = |wanted: &str| {
        let mut pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        pairs.find(|(key, _)| key == wanted).map(|(_, value)| value)
    };
    let verb = match verb {
        "get" if resource.name.is_empty() => {
            resource.name =
                parameter("fieldSelector").and_then(|fields| selected_name(&fields)).unwrap_or_default();
            let is_watch =
                parameter("watch").is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"));
            if is_watch { "watch" } else { "list" }
        }
        "delete" if resource.name.is_empty() => "deletecollection",
        verb => verb,
    };
    (Access::new(verb, resource), Scope::from_namespace(namespace))
}

fn selected_name(fields: &str) -> Option<String> {
    let name = fields.split(',').find_map(|term| term.strip_prefix("metadata.name="))?;
    let name = name.strip_prefix('=').unwrap_or(name);
    (!name.contains(['/', '%']) && name != "." && name != "..").then(|| name.into())
}

/// Whether the default roles let every authenticated user do this.
pub fn is_open_to_all(access: &Access) -> bool {
    match &access.target {
        Target::Resource(resource) => {
            ["authorization.k8s.io", "authentication.k8s.io"].contains(&resource.group.as_str())
                && resource.plural.starts_with("selfsubject")
        }
        Target::Url(path) => {
            let (first, rest) =
                path.trim_matches('/').split_once('/').unwrap_or((path.trim_matches('/'), ""));
            access.verb == "get"
                && (["api", "apis", "openapi"].contains(&first)
                    || ["version", "healthz", "livez", "readyz"].contains(&first) && rest.is_empty())
        }
    }
}

/// An informer that streams its first list falls back to a plain one after any error.
pub fn streams_a_list(query: &str) -> bool {
    form_urlencoded::parse(query.as_bytes()).any(|(key, value)| key == "sendInitialEvents" && value == "true")
}

/// Who a request asks to be taken for. The rest of that request is theirs.
#[derive(Default)]
pub struct Impersonation {
    pub user: String,
    pub groups: Vec<String>,
    pub uids: Vec<String>,
    /// Each key with one of its values.
    pub extras: Vec<(String, String)>,
}

impl Impersonation {
    pub fn in_headers(headers: &HeaderMap) -> Option<Self> {
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let values = |name| headers.get_all(name).into_iter().map(text).collect();
        let mut extras = Vec::new();
        for (name, value) in headers {
            if let Some(key) = name.as_str().strip_prefix("impersonate-extra-") {
                extras.push((percent_decode_str(key).decode_utf8_lossy().into(), text(value)));
            }
        }
        let user = text(headers.get("impersonate-user")?);
        Some(Self { user, groups: values("impersonate-group"), uids: values("impersonate-uid"), extras })
    }

    /// Each part is authorized by itself.
    pub fn accesses(&self) -> Vec<(Access, Scope)> {
        let of = |group, path: &str, name: &str| {
            Access::new("impersonate", Resource::new(group, path).named(name))
        };
        let user = match Subject::from_username(&self.user) {
            Subject::ServiceAccount { namespace, name } => {
                (of("", "serviceaccounts", &name), Scope::from_namespace(&namespace))
            }
            Subject::User { name, .. } => (of("", "users", &name), Scope::Cluster),
        };
        let groups = self.groups.iter().map(|group| of("", "groups", group));
        let uids = self.uids.iter().map(|uid| of(AUTHENTICATION, "uids", uid));
        let extras =
            self.extras.iter().map(|(key, value)| of(AUTHENTICATION, &format!("userextras/{key}"), value));
        let others = groups.chain(uids).chain(extras).map(|access| (access, Scope::Cluster));
        std::iter::once(user).chain(others).collect()
    }
}

/// An access of plain impersonation, as a constrained mode such as `serviceaccount` asks for it.
pub fn constrained(access: &Access, mode: &str) -> Access {
    let mut resource =
        Resource { group: AUTHENTICATION.into(), ..access.resource().cloned().unwrap_or_default() };
    if let Some(node) = resource.name.strip_prefix("system:node:").filter(|_| resource.plural == "users") {
        resource = Resource::new(AUTHENTICATION, "nodes").named(node);
    }
    Access::new(&format!("impersonate:{mode}"), resource)
}

/// The wider right that the API server also accepts, although its refusal names only the narrow one.
pub fn alternative(access: &Access) -> Option<Access> {
    let mut resource = access.resource()?.clone();
    if let Some(verb) = access.verb.strip_prefix("associated-node:") {
        return Some(Access::new(&format!("arbitrary-node:{verb}"), resource));
    }
    access.verb.strip_prefix("impersonate:")?;
    match resource.plural.as_str() {
        "nodes" => resource = Resource::new("", "users").named(&format!("system:node:{}", resource.name)),
        "users" | "groups" | "serviceaccounts" => resource.group.clear(),
        _ => {}
    }
    Some(Access::new("impersonate", resource))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_read_as_the_api_server_reads_them() {
        let cases = [
            ("GET /api/v1/pods?watch=true", "watch pods cluster-wide"),
            (
                "GET /api/v1/pods?watch=false&fieldSelector=a%3Db,metadata.name%3D%3Dweb",
                "list pods \"web\" cluster-wide",
            ),
            ("GET /api/v1/pods?fieldSelector=metadata.name!%3Dweb", "list pods cluster-wide"),
            ("GET /api/v1/watch/namespaces/a/pods/web", "watch pods \"web\" in a"),
            ("GET /api/v1/namespaces/a/pods/web?watch=true", "get pods \"web\" in a"),
            ("GET /api/v1/namespaces/a", "get namespaces \"a\" in a"),
            ("PUT /api/v1/namespaces/a/finalize", "update namespaces/finalize \"a\" in a"),
            ("POST /apis/apps/v1/namespaces/a/deployments/", "create deployments.apps in a"),
            ("DELETE /apis/apps/v1/namespaces/a/deployments", "deletecollection deployments.apps in a"),
            ("GET /api/v1/nodes/n/proxy/stats/summary", "get nodes/proxy \"n\" cluster-wide"),
            ("PATCH /apis/g/v1/things/a%3Ab", "patch things.g \"a:b\" cluster-wide"),
            ("GET /apis/apps/v1?timeout=32s", "get /apis/apps/v1 cluster-wide"),
            ("POST /metrics", "post /metrics cluster-wide"),
        ];
        for (line, expected) in cases {
            let (method, uri) = line.split_once(' ').unwrap();
            let (access, scope) = of(&method.parse().unwrap(), &uri.parse().unwrap());
            assert_eq!(format!("{access} {scope}"), expected, "{line}");
        }
    }
}
