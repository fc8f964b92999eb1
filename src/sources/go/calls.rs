//! The calls to controller-runtime that start an informer, and the places of all other requests.

use tree_sitter::Node;

use super::file::{File, ancestors, children, descendants};
use super::project::Project;
use super::types::{Resolver, Type, named};
use crate::model::Origin;

/// Found in the names of clients that bypass the cache, and of the calls that make them.
const UNCACHED: [&str; 8] = [
    "apireader",
    "uncached",
    "nocache",
    "noncach",
    "directclient",
    "liveclient",
    "client.new(",
    "client.newwithwatch(",
];
/// The options that turn the cache off for some kinds.
const CACHE_SWITCHES: [&str; 3] = ["disablefor", "disablecachefor", "uncachedobjects"];

/// The methods of clients that take a context and make a request of their own.
const REQUESTS: [&str; 15] = [
    "Get",
    "List",
    "Watch",
    "Create",
    "Update",
    "UpdateStatus",
    "Patch",
    "Apply",
    "ApplyStatus",
    "Delete",
    "DeleteAllOf",
    "DeleteCollection",
    "CreateOrUpdate",
    "CreateOrPatch",
    "Evict",
];
/// The ways into client-go that take none.
const CLIENT_GO: [&str; 6] = [
    "Informer",
    "Lister",
    "ForResource",
    "RESTClient",
    "NewListWatchFromClient",
    "NewFilteredListWatchFromClient",
];

pub struct Call<'a> {
    pub role: Role,
    /// Empty if they could not be told.
    pub types: Vec<Type<'a>>,
    pub origin: Origin,
}

/// In the order that they must be weighed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Uncached,
    Watch,
    Read,
    ConditionalWatch,
}

pub fn find<'a: 't, 't>(resolver: &Resolver<'a, 't>, root: Node<'t>) -> Vec<Call<'a>> {
    let nodes = descendants(root);
    nodes
        .filter_map(|node| match node.kind() {
            "call_expression" => call(resolver, node),
            "keyed_element" | "assignment_statement" | "short_var_declaration" => {
                cache_switch(resolver.file, node)
            }
            _ => None,
        })
        .collect()
}

/// Where the file writes, reads past the cache or uses client-go. What those calls need is not worked out.
pub fn unread<'a: 't, 't>(resolver: &Resolver<'a, 't>, root: Node<'t>) -> Vec<Origin> {
    let file = resolver.file;
    let mut places = Vec::new();
    if !file.imports.values().any(|path| path.contains("k8s.io/")) {
        return places;
    }
    for node in descendants(root).filter(|node| node.kind() == "call_expression") {
        let function = node.child_by_field_name("function");
        let Some(method) = function.and_then(|function| function.child_by_field_name("field")) else {
            continue;
        };
        let name = file.source(method);
        let is_request = REQUESTS.contains(&name) && takes_context(file, node);
        let is_cached_read = || ["Get", "List"].contains(&name) && call(resolver, node).is_some();
        if CLIENT_GO.contains(&name) || is_request && !is_cached_read() {
            places.push(file.origin(method));
        }
    }
    places
}

fn takes_context(file: &File, call: Node) -> bool {
    let first = call.child_by_field_name("arguments").and_then(|arguments| children(arguments).next());
    let text = first.map_or("", |first| file.source(first)).to_lowercase();
    text.contains("ctx") || text.contains("context")
}

fn call<'a: 't, 't>(resolver: &Resolver<'a, 't>, node: Node<'t>) -> Option<Call<'a>> {
    let file = resolver.file;
    let function = node.child_by_field_name("function")?;
    let (receiver, method) =
        (function.child_by_field_name("operand")?, function.child_by_field_name("field")?);
    let arguments: Vec<Node> = children(node.child_by_field_name("arguments")?).collect();
    let has_context = takes_context(file, node);
    let (role, index) = match file.source(method) {
        "For" | "Owns" | "Watches" | "WatchesMetadata" | "WatchesRawSource" | "Watch" if !has_context => {
            (Role::Watch, 0)
        }
        "IndexField" | "GetInformer" if has_context => (Role::Watch, 1),
        "Get" if has_context && is_cached(resolver, receiver) => (Role::Read, 2),
        "List" if has_context && is_cached(resolver, receiver) => (Role::Read, 1),
        "CreateOrUpdate" | "CreateOrPatch" if has_context && is_cached(resolver, *arguments.get(1)?) => {
            (Role::Read, 2)
        }
        _ => return None,
    };
    // A webhook is registered with `For` too, and a channel is a source with no informer.
    let argument = *arguments.get(index)?;
    if file.source(receiver).contains("NewWebhookManagedBy")
        || file.source(argument).contains("source.Channel")
    {
        return None;
    }
    let mut types = resolver.types(argument);
    let is_resolved = !types.is_empty();
    // Typed clients take options here. Unstructured objects are read past the cache.
    types.retain(|found| {
        !found.name.ends_with("Options") && (role != Role::Read || !found.name.starts_with("Unstructured"))
    });
    if is_resolved && types.is_empty() {
        return None;
    }
    types.retain(|found| {
        !found.name.starts_with("Unstructured") && !found.name.starts_with("PartialObjectMetadata")
    });
    // A single letter is a type parameter, which tells as little as an interface.
    types.retain(|found| found.name.len() > 1 && !is_interface(resolver.project, found));
    // Other libraries have methods of these names, but no Kubernetes object to pass them.
    types.retain(|found| {
        found.import.is_none_or(|path| path.contains('.')) && found.name.starts_with(char::is_uppercase)
    });
    let uses_runtime = file.imports.values().any(|path| path.contains("controller-runtime"));
    if types.is_empty() && !uses_runtime {
        return None;
    }
    let role = if role == Role::Watch && is_conditional(node) { Role::ConditionalWatch } else { role };
    Some(Call { role, types, origin: file.origin(method) })
}

/// A client is taken to be the manager's, unless its name, its origin or its type says otherwise.
fn is_cached<'a: 't, 't>(resolver: &Resolver<'a, 't>, client: Node<'t>) -> bool {
    let file = resolver.file;
    let text = file.source(client);
    if client.kind() == "call_expression" {
        return text.ends_with("Client()") || text.ends_with("GetCache()");
    }
    let bound = resolver.scopes.binding(client).unwrap_or_default();
    let words = format!("{text} {}", bound.value.map_or("", |value| file.source(value))).to_lowercase();
    let is_package = file.imports.contains_key(text) && bound.declared.or(bound.value).is_none();
    let is_foreign = |found: &Type| found.import.is_some_and(|path| path.starts_with("k8s.io/client-go"));
    !UNCACHED.iter().any(|word| words.contains(word))
        && !is_package
        && !resolver.types(client).iter().any(is_foreign)
}

fn is_interface(project: &Project, found: &Type) -> bool {
    project.lookup(found.file, found.import, found.name).iter().any(|declaration| declaration.is_interface)
}

/// In the body of an `if` or a `case`, as the watch of an API that may not be installed is.
fn is_conditional(call: Node) -> bool {
    ancestors(call).any(|node| {
        node.kind() == "expression_case"
            || node.kind() == "block" && node.parent().is_some_and(|parent| parent.kind() == "if_statement")
    })
}

fn cache_switch<'a>(file: &'a File<'a>, node: Node) -> Option<Call<'a>> {
    let target = file.source(node.named_child(0)?).to_lowercase();
    CACHE_SWITCHES.iter().find(|switch| target.ends_with(*switch))?;
    let literals = descendants(node).filter(|inner| inner.kind() == "composite_literal");
    let types = literals.flat_map(|literal| named(file, file.field(literal, "type"))).collect();
    Some(Call { role: Role::Uncached, types, origin: file.origin(node) })
}
