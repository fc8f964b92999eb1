//! From the words that a row of `wordings.rs` found to the request or right that they stand for.

use std::net::IpAddr;
use std::sync::LazyLock;

use http::{Method, Uri};
use regex::bytes::Regex;

use super::message::{Credentials, Message, Right, Where};
use super::table::Found;
use crate::manifests::BUILT_IN_RESOURCES;
use crate::model::text::plural;
use crate::model::{Access, NeedScope, PolicyRule, Resolved, Resource, ResourceName, Scope};
use crate::sources::attributes;
use crate::sources::input::pattern;

const KUBELET_PORT: u16 = 10250;
pub const NO_REQUEST: &str = "a 403, but not its request. Name that with --need, or give the audit log";

/// The SecurityContextConstraints that OpenShift ships, from the one that allows least.
const STOCK_SCCS: [&str; 11] = [
    "restricted-v2",
    "restricted",
    "nonroot-v2",
    "nonroot",
    "anyuid",
    "hostnetwork-v2",
    "hostnetwork",
    "hostmount-anyuid",
    "hostaccess",
    "node-exporter",
    "privileged",
];

pub fn informer(found: &Found) -> Option<Message> {
    let name = [found.get("kind"), found.get("plural")].concat();
    let api_version = [found.get("api"), found.get("gv")].concat();
    if !api_version.is_empty() {
        return Some(Message::Source(ResourceName::exact(group_of(&api_version), &name)));
    }
    // These two stand for any kind.
    let is_a_kind = !["Unstructured", "PartialObjectMetadata"].contains(&name.as_str());
    is_a_kind.then(|| Message::Source(ResourceName { name, group: None, subresource: String::new() }))
}

/// client-go names the HTTP method, the resource and the name, but never the namespace.
pub fn go_request(found: &Found) -> Option<Message> {
    if !found.has("resource") {
        return Some(Message::Unclear(NO_REQUEST));
    }
    let verb = match (found.get("verb"), found.get("method")) {
        ("", "get") if !found.has("name") => "list",
        ("", "delete") if !found.has("name") => "deletecollection",
        ("", "post") => "create",
        ("", "put") => "update",
        ("", verb) | (verb, _) => verb,
    };
    let (plural, group) = found.get("resource").split_once('.').unwrap_or((found.get("resource"), ""));
    let resource = Resource::new(without_version(group), plural).named(found.get("name"));
    Some(Message::Refused { access: Access::new(verb, resource), scope: NeedScope::Watched })
}

/// The .NET client prints no body, but its stack has a method such as `ListNamespacedPodAsync`.
pub fn dotnet_request(found: &Found) -> Option<Message> {
    let api = found.get("api").to_lowercase();
    let namesakes = BUILT_IN_RESOURCES.of_kind(found.get("kind"));
    let Some(served) =
        namesakes.min_by_key(|served| api.is_empty() || !served.group.replace('.', "").starts_with(&api))
    else {
        return Some(Message::Unclear(NO_REQUEST));
    };
    let verb = match found.get("method") {
        "List" if found.has("watcher") => "watch".into(),
        "Read" => "get".into(),
        "Replace" => "update".into(),
        method => method.to_lowercase(),
    };
    let resource = Resource { subresource: found.get("subresource").to_lowercase(), ..served.resource() };
    let scope = if found.has("all") { NeedScope::Cluster } else { NeedScope::Watched };
    Some(Message::Refused { access: Access::new(&verb, resource), scope })
}

pub fn url_request(found: &Found) -> Option<Message> {
    let uri: Uri = found.get("url").parse().ok()?;
    let method = found.get("method").to_uppercase().parse().unwrap_or(Method::GET);
    if uri.port_u16() == Some(KUBELET_PORT) {
        let subresource = match uri.path().split('/').nth(1)? {
            "logs" => "log",
            path @ ("stats" | "metrics" | "spec" | "checkpoint") => path,
            _ => "proxy",
        };
        let verb = if method == Method::POST { "create" } else { "get" };
        let access = Access::new(verb, Resource::new("", &format!("nodes/{subresource}")));
        return Some(Message::Refused { access, scope: NeedScope::Cluster });
    }
    let (access, scope) = attributes::of(&method, &uri);
    if !is_api_server(&uri, access.resource()?) {
        return None;
    }
    let writes = if found.has("method") { Vec::new() } else { writes_to(&uri, &access, &scope) };
    let scope = NeedScope::from(&scope);
    Some(if writes.is_empty() {
        Message::Refused { access, scope }
    } else {
        Message::Guessed { access, writes, scope }
    })
}

/// What a request for this URL was, if it was not `read`.
fn writes_to(uri: &Uri, read: &Access, scope: &Scope) -> Vec<Access> {
    let Some(resource) = read.resource() else { return Vec::new() };
    let query = uri.query().unwrap_or_default();
    let is_paged = ["limit=", "continue=", "resourceVersion="].iter().any(|word| query.contains(word));
    let served = BUILT_IN_RESOURCES.get(&resource.group, &resource.plural);
    let spans_namespaces = *scope == Scope::Cluster && served.is_some_and(|served| served.namespaced);
    let methods: &[Method] = match resource.subresource.as_str() {
        _ if read.verb == "watch" || is_paged || spans_namespaces => &[],
        "log" => &[],
        "" if resource.name.is_empty() => &[Method::POST, Method::DELETE],
        "" => &[Method::PUT, Method::PATCH, Method::DELETE],
        "status" | "scale" => &[Method::PUT, Method::PATCH],
        _ => &[Method::POST],
    };
    methods.iter().map(|method| attributes::of(method, uri).0).collect()
}

/// Other services answer 403 too, so the line must name the API server or a client of it.
pub fn unexplained(found: &Found) -> Option<Message> {
    static SERVER: LazyLock<Regex> = LazyLock::new(|| {
        let address =
            r"https://(?:[\d.]+|\[[\da-f:]+\]):6?443(?:/(?:apis?|version|openapi)\b|/?(?:[^\w/]|$))";
        let client = r"Kubernetes(?:Client|Api)|kubernetes(?:_asyncio)?\.client|k8s\.Autorest";
        pattern(&format!(
            r"{address}|{client}|kubernetes\.default|(?i:kube-?apiserver|(?:kubernetes|k8s) api)"
        ))
    });
    SERVER.is_match(found.get("line").as_bytes()).then_some(Message::Unexplained)
}

/// OLM v1 lists what its installer lacks, as rules.
pub fn preflight(found: &Found) -> Option<Message> {
    let items = |group| found.get(group).split(',').map(|item| item.trim().to_owned()).collect::<Vec<_>>();
    let given = |group| if found.has(group) { items(group) } else { Vec::new() };
    let rule = PolicyRule {
        api_groups: if found.has("resources") { items("groups") } else { Vec::new() },
        resources: given("resources"),
        resource_names: given("names"),
        non_resource_urls: given("urls"),
        verbs: items("verbs"),
    };
    let rights = rule.breakdown().map(|access| Right {
        user: None,
        any_of: vec![access],
        scope: Where::Known(namespace_or_cluster(found)),
        why: "OLM asks this of the account that installs an extension",
    });
    Some(Message::Lacks(rights.collect()))
}

pub fn kopf_definitions(_: &Found) -> Option<Message> {
    let access = Access::new("watch", Resource::new("apiextensions.k8s.io", "customresourcedefinitions"));
    Some(Message::Refused { access, scope: NeedScope::Cluster })
}

/// Many services have an `/api/v1`, and operators call them too.
fn is_api_server(uri: &Uri, resource: &Resource) -> bool {
    let host = uri.host().unwrap_or_default();
    let is_usual_host = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || host.split('.').next() == Some("kubernetes")
        || uri.port_u16() == Some(6443);
    let is_built_in = matches!(
        BUILT_IN_RESOURCES.resolve(&ResourceName::exact(&resource.group, &resource.plural)),
        Resolved::Served(_)
    );
    if resource.group.is_empty() {
        is_usual_host && is_built_in
    } else {
        is_built_in || resource.group.contains('.')
    }
}

pub fn unscoped(found: &Found) -> Option<Message> {
    // With half of a namespace's name it is in one that cannot be told.
    if found.has("namespaced") {
        return None;
    }
    let resource = Resource::new(found.get("group"), found.get("path")).named(found.get("name"));
    Some(Message::Unscoped {
        user: found.get("user").into(),
        access: Access::new(found.get("verb"), resource),
    })
}

pub fn kubelet(found: &Found) -> Option<Message> {
    let access =
        |subresource| Access::new(found.get("verb"), Resource::new("", &format!("nodes/{subresource}")));
    let any_of = found.get("subresources").split_whitespace().map(access).collect();
    lacks(found, any_of, Where::Known(NeedScope::Cluster), "the kubelet asks this of its callers")
}

/// Prometheus Operator's library puts a subresource, or else a name, after the slash.
pub fn self_review(found: &Found) -> Option<Message> {
    let mut resource = Resource::new(found.get("group"), found.get("path"));
    if !["status", "finalizers", "scale"].contains(&resource.subresource.as_str()) {
        resource.name = std::mem::take(&mut resource.subresource);
    }
    Some(Message::SelfReview {
        access: Access::new(found.get("verb"), resource),
        scope: namespace_or_cluster(found),
    })
}

/// cert-manager asks about every issuer of the kind, and then about this one.
pub fn issuer_approval(found: &Found) -> Option<Message> {
    let kind = if found.has("kind") { found.get("kind") } else { "Issuer" };
    let group = if found.has("group") { found.get("group") } else { "cert-manager.io" };
    let approve = |issuer: &str| {
        let signer = format!("{}.{group}/{issuer}", plural(kind));
        Access::new("approve", Resource::new("cert-manager.io", "signers").named(&signer))
    };
    let mut any_of = vec![approve("*")];
    // A namespaced issuer goes by `NAMESPACE.NAME`, and the message has no namespace.
    if kind.contains("Cluster") {
        any_of.push(approve(found.get("name")));
    }
    lacks(
        found,
        any_of,
        Where::Known(NeedScope::Cluster),
        "cert-manager's webhook asks this of whoever approves",
    )
}

/// A namespace that is a variable of the policy may be any.
pub fn policy_target(found: &Found) -> Option<Message> {
    let kind = Resource::new(group_of(found.get("api")), found.get("kind"));
    let resource = Resource { subresource: found.get("subresource").into(), ..kind };
    let rights = found.get("verbs").split(',').map(|verb| Right {
        user: Some(found.get("user").into()),
        any_of: vec![Access::new(verb, resource.clone())],
        scope: Where::Known(namespace_or_cluster(found)),
        why: "Kyverno's webhook asks this of the controller that would run the policy",
    });
    Some(Message::Lacks(rights.collect()))
}

pub fn clone_source(found: &Found) -> Option<Message> {
    let any_of = [Resource::new("cdi.kubevirt.io", "datavolumes/source"), Resource::new("", "pods")];
    let any_of = any_of.map(|resource| Access::new("create", resource)).into();
    lacks(
        found,
        any_of,
        Where::Known(namespace_or_cluster(found)),
        "CDI asks this of whoever clones a volume",
    )
}

/// OpenShift lists every constraint that it could not use, whether or not it would admit the pod.
pub fn security_context_constraint(found: &Found) -> Option<Message> {
    let entries = found.get("providers").split("provider").filter(|entry| entry.contains("not usable"));
    let mut names: Vec<&str> = entries
        .filter_map(|entry| entry.split(':').next())
        .map(|name| name.trim().trim_matches(['"', '\'']))
        .collect();
    let custom: Vec<&str> = names.iter().copied().filter(|name| !STOCK_SCCS.contains(name)).collect();
    if names.len() > 1 && custom.len() < names.len() {
        names = custom;
    }
    let [name] = names[..] else {
        return Some(Message::Unclear(
            "that a pod fits no SecurityContextConstraint that its account may use. Give a probe with the verb use on the one that it needs",
        ));
    };
    let access =
        Access::new("use", Resource::new("security.openshift.io", "securitycontextconstraints").named(name));
    lacks(found, vec![access], Where::NearbyOr(NeedScope::Own), "OpenShift admits its pods only with this")
}

pub fn restricted_endpoints(found: &Found) -> Option<Message> {
    let resource = Resource::new(found.get("group"), &format!("{}/restricted", found.get("plural")));
    let why = "OpenShift asks this for an address in the cluster's own networks";
    Some(Message::lacks(Access::new("create", resource.named(found.get("name"))), why))
}

pub fn custom_host(_: &Found) -> Option<Message> {
    let access = Access::new("create", Resource::new("route.openshift.io", "routes/custom-host"));
    Some(Message::lacks(access, "OpenShift asks this for a Route with a host or a certificate of its own"))
}

/// The API server asks with `*` for both the name and the namespace.
pub fn param_kind(found: &Found) -> Option<Message> {
    let access = Access::new("get", Resource::new(group_of(found.get("api")), found.get("kind")));
    lacks(
        found,
        vec![access],
        Where::Known(NeedScope::Cluster),
        "it writes an admission policy with this paramKind",
    )
}

pub fn rejected(_: &Found) -> Option<Message> {
    Some(Message::Unauthenticated(Credentials::Rejected))
}

fn lacks(found: &Found, any_of: Vec<Access>, scope: Where, why: &'static str) -> Option<Message> {
    let user = found.has("user").then(|| found.get("user").into());
    Some(Message::Lacks(vec![Right { user, any_of, scope, why }]))
}

fn namespace_or_cluster(found: &Found) -> NeedScope {
    if found.has("namespace") { NeedScope::namespace(found.get("namespace")) } else { NeedScope::Cluster }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// `apps` of `v1.apps`.
fn without_version(group: &str) -> &str {
    let (first, rest) = group.split_once('.').unwrap_or((group, ""));
    let is_version =
        first.strip_prefix('v').is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()));
    if is_version { rest } else { group }
}
