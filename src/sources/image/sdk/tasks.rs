//! The requests that Ansible's Kubernetes modules make, from the arguments of one task.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::modules;
use super::objects::{self, Object};
use super::step::{Action, Certainty, Kind, Namespace, group_of, is_literal};
use super::template::{self, Dialect};
use crate::image;

/// The operator's proxy, the API server, or a path that only they serve.
static API_URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r":8888\b|kubernetes\.default|KUBERNETES_|/apis/|/api/v1/(?:namespaces|nodes|pods)|^\{\{[^}]*\}\}$",
    )
    .unwrap()
});
static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{%[-+]?\s*(?:include|extends|import|from)\s+(?:['"]([^'"]*)['"]\s*(?:[a-z]|[-+]?%\}))?"#)
        .unwrap()
});
static LOOKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(?:lookup|query|q)\(\s*['"](?:[a-z_]+\.[a-z_]+\.)?k8s['"]([^)]*)"#).unwrap()
});
static KEYWORD_ARGUMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(\w+)\s*=\s*(?:'([^']*)'|"([^"]*)"|[^,]*)"#).unwrap());

/// What a template's file asks for, whichever task names it.
pub struct Written {
    pub lookups: Vec<Action>,
    pub objects: Vec<Object>,
    /// Those after its first `---`. If it is included, the lines before that continue another's object.
    pub further_objects: Vec<Object>,
    /// The names of the templates that it includes. One that is computed is empty.
    pub includes: Vec<String>,
}

impl Written {
    pub fn of(text: &str) -> Self {
        let lines = template::read(text, Dialect::Jinja).lines;
        let first_end = lines.iter().position(|line| line.text.starts_with("---")).unwrap_or(lines.len());
        let includes =
            INCLUDE.captures_iter(text).map(|tag| tag.get(1).map_or("", |name| name.as_str()).into());
        Self {
            lookups: lookups(text),
            objects: objects::find(&lines),
            further_objects: objects::find(&lines[first_end..]),
            includes: includes.collect(),
        }
    }
}

/// The objects that a template, or a definition within a task, writes out.
pub fn objects_in(text: &str) -> Vec<Object> {
    objects::find(&template::read(text, Dialect::Jinja).lines)
}

/// A definition as the text of a template, with the fields that say what it is and what it grants.
pub fn block_yaml(definition: &Value) -> String {
    let mut text = String::from("spec:\n");
    for key in ["apiVersion", "kind", "rules"].into_iter().filter(|key| !definition[key].is_null()) {
        text += &format!("{key}: {}\n", definition[key]);
    }
    for key in ["metadata", "roleRef"] {
        text += &format!("{key}:\n");
        for field in
            ["kind", "name", "namespace"].into_iter().filter(|field| !definition[key][field].is_null())
        {
            text += &format!("  {field}: {}\n", definition[key][field]);
        }
    }
    text
}

/// The object that a task's own `kind`, `api_version` and `namespace` name.
pub fn named_object(arguments: &Value) -> Object {
    let field = |names: &[&str]| names.iter().find_map(|name| arguments[name].as_str());
    let version = field(&["api_version", "api", "version"]).unwrap_or("v1");
    // The default version finds a kind of any group, if the core group has none of that name.
    let group = (is_literal(version) && version != "v1").then(|| group_of(version).into());
    let kind = field(&["kind"]).filter(|kind| is_literal(kind)).map(|name| Kind { group, name: name.into() });
    let namespace = field(&["namespace"])
        .map(|name| if is_literal(name) { Namespace::Named(name.into()) } else { Namespace::Reconciled });
    Object { kind, certainty: Certainty::On, line: 0, namespace, hook: None, limit: None, grant: None }
}

/// What the `k8s` module does to an object, each with how certain it is.
pub fn write(object: &Object, arguments: &Value) -> Vec<(Action, Certainty)> {
    let Some(kind) = &object.kind else { return vec![(object.unread(), Certainty::On)] };
    let change = if arguments["force"] == true { "update" } else { "patch" };
    let (present, absent) = match arguments["state"].as_str().unwrap_or("present") {
        "patched" => return vec![(kind.request("", &["get", "patch"]), Certainty::On)],
        "present" => (Certainty::On, Certainty::Off),
        "absent" => (Certainty::Off, Certainty::On),
        _ => (Certainty::Unknown, Certainty::Unknown),
    };
    let is_of_many = !arguments["label_selectors"].is_null() || arguments["delete_all"] == true;
    let read = if is_of_many && present == Certainty::Off { "list" } else { "get" };
    let mut actions = vec![(kind.request("", &[read]), Certainty::On)];
    if present != Certainty::Off {
        actions.push((kind.request("", &["create", change]), present));
        actions.extend(object.grant.clone().map(|grant| (grant, present)));
    }
    if absent != Certainty::Off {
        actions.push((kind.request("", &["delete"]), absent));
    }
    actions
}

/// What any module but `k8s` asks for.
pub fn other(module: &str, arguments: &Value) -> Vec<(Action, Certainty)> {
    let mut actions = Vec::new();
    // It looks for the Pod's first container, and goes on if it cannot.
    if module == "k8s_exec" && arguments["container"].is_null() {
        actions.push((Kind::new("", "Pod").request("", &["get"]), Certainty::Off));
    }
    actions.extend(required(module, arguments).into_iter().map(|action| (action, Certainty::On)));
    actions
}

fn required(module: &str, arguments: &Value) -> Vec<Action> {
    let pod = Kind::new("", "Pod");
    let of_kind = |actions: &dyn Fn(&Kind) -> Vec<Action>| {
        let object = named_object(arguments);
        object.kind.as_ref().map_or_else(|| vec![object.unread()], actions)
    };
    match module {
        "k8s_info" | "k8s_facts" => of_kind(&|kind| {
            vec![kind.request("", if arguments["name"].is_null() { &["list"] } else { &["get"] })]
        }),
        "k8s_status" => {
            let replaces = arguments["replace"] == true || arguments["force"] == true;
            of_kind(&|kind| {
                vec![
                    kind.request("", &["get"]),
                    kind.request("status", if replaces { &["update"] } else { &["patch"] }),
                ]
            })
        }
        "k8s_json_patch" => of_kind(&|kind| vec![kind.request("", &["get", "patch"])]),
        "k8s_scale" => of_kind(&|kind| vec![kind.request("", &["get"]), kind.request("scale", &["patch"])]),
        "k8s_service" => vec![Kind::new("", "Service").request("", &["get", "create", "patch"])],
        // The Python client opens a WebSocket, which is a GET.
        "k8s_exec" => vec![pod.request("exec", &["get"])],
        "k8s_cp" => vec![pod.request("", &["get"]), pod.request("exec", &["get"])],
        "k8s_log" => {
            // The Pods of another kind are found by its selector.
            let is_of_pod = arguments["kind"].as_str().is_none_or(|kind| kind == "Pod");
            let mut actions =
                if is_of_pod { Vec::new() } else { of_kind(&|kind| vec![kind.request("", &["get"])]) };
            if !is_of_pod || !arguments["label_selectors"].is_null() {
                actions.push(pod.request("", &["list"]));
            }
            actions.push(pod.request("log", &["get"]));
            actions
        }
        "shell" | "command" | "raw" => Vec::from_iter(
            program_in(arguments).map(|program| Action::Unread(format!("a task runs {program}"))),
        ),
        "script" => vec![Action::Unread("a task runs a script".into())],
        "uri" if arguments["url"].as_str().is_none_or(|url| API_URL.is_match(url)) => {
            vec![Action::Unread("a task may send a request to the API server".into())]
        }
        _ if module == "uri" || modules::is_local(module) => Vec::new(),
        _ => vec![Action::Unread(format!("a task uses the module {module}"))],
    }
}

/// The first program of a task's command that is no known chore.
fn program_in(arguments: &Value) -> Option<String> {
    let command = arguments.as_str().or(arguments["cmd"].as_str()).or(arguments["argv"][0].as_str());
    match command {
        Some(command) => image::program_in(command),
        None => Some("a command".into()),
    }
}

/// The reads that `lookup('k8s', kind='Pod')` and its like make anywhere in a text.
pub fn lookups(text: &str) -> Vec<Action> {
    let read = |call: regex::Captures| {
        let mut arguments = Value::Null;
        for found in KEYWORD_ARGUMENT.captures_iter(&call[1]) {
            let name = if &found[1] == "resource_name" { "name" } else { &found[1] };
            arguments[name] = found.get(2).or(found.get(3)).map_or("{{", |value| value.as_str()).into();
        }
        if arguments["cluster_info"].is_null() { required("k8s_info", &arguments) } else { Vec::new() }
    };
    LOOKUP.captures_iter(text).flat_map(read).collect()
}
