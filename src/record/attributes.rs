//! The attributes that the API server derives from a request line, by its own rules.

use http::{HeaderMap, Method, Uri};
use percent_encoding::percent_decode_str;

use crate::model::{Access, Resource, Scope, Subject};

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

/// What a request's impersonation headers need. The rest of that request is somebody else's.
pub fn impersonation(headers: &HeaderMap) -> Vec<(Access, Scope)> {
    let values = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    let of = |group, plural, name: &str| Access::new("impersonate", Resource::new(group, plural).named(name));
    let user = values("impersonate-user").take(1).map(|user| match Subject::from_username(user) {
        Subject::ServiceAccount { namespace, name } => {
            (of("", "serviceaccounts", &name), Scope::from_namespace(&namespace))
        }
        Subject::User { name, .. } => (of("", "users", &name), Scope::Cluster),
    });
    let groups = values("impersonate-group").map(|group| of("", "groups", group));
    let uids = values("impersonate-uid").map(|uid| of("authentication.k8s.io", "uids", uid));
    let extras = headers.iter().filter_map(|(name, value)| {
        let key = percent_decode_str(name.as_str().strip_prefix("impersonate-extra-")?).decode_utf8_lossy();
        Some(Access::new(
            "impersonate",
            Resource::new("authentication.k8s.io", &format!("userextras/{key}")).named(value.to_str().ok()?),
        ))
    });
    user.chain(groups.chain(uids).chain(extras).map(|access| (access, Scope::Cluster))).collect()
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
