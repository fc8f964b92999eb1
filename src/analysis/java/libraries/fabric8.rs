//! fabric8's DSL, such as `client.apps().deployments().inNamespace(a).withName(b).delete()`.

use super::super::files::{ClassId, Type, classes_in, simple_name};
use super::super::flow::{
    Fact, Finding, Handle, Invocation, Machine, Namespace, Reach, Selection, Token, Value,
};
use super::{builders, requests};
use crate::analysis::program::{Operation, Why};

/// The methods of a client that ask only what every account may ask, or nothing.
const HARMLESS: [&str; 24] = [
    "adapt",
    "close",
    "getApiGroup",
    "getApiGroups",
    "getApiResources",
    "getApiVersion",
    "getConfiguration",
    "getHttpClient",
    "getKubernetesSerialization",
    "getKubernetesVersion",
    "getMasterUrl",
    "getOpenShiftV3Version",
    "getOpenshiftUrl",
    "getVersion",
    "getAPIVersions",
    "hasApiGroup",
    "informers",
    "isAdaptable",
    "isSupported",
    "leaderElector",
    "newClient",
    "rootPaths",
    "supports",
    "supportsApiPath",
];

pub fn call(machine: &mut Machine, invocation: &Invocation) -> Option<Value> {
    let (owner, name) = (machine.classes.name(invocation.declared_by), &*invocation.call.name);
    match (simple_name(&owner), name) {
        (lock @ ("LeaseLock" | "ConfigMapLock"), "<init>") => {
            let (namespace, name) = match *invocation.arguments {
                [namespace, name, _] => (namespace, name),
                _ => Default::default(),
            };
            let lock = if lock == "LeaseLock" { "leases" } else { "configmaps" };
            machine.report(Finding::Election { lock, renewals: &[Operation::Patch], namespace, name });
        }
        ("SharedInformerFactory", "inNamespace" | "withName") => {
            let namespaces = if name == "inNamespace" {
                namespaces(machine, invocation.argument(0))
            } else {
                vec![Namespace::Computed]
            };
            let handles =
                namespaces.into_iter().map(|it| Token::Handle(Handle::new(None, it, Selection::Collection)));
            return Some(machine.values.of(handles));
        }
        ("SharedInformerFactory", _) if name.starts_with("sharedIndexInformerFor") => {
            return Some(shared_informer(machine, invocation));
        }
        ("HttpClient", "sendAsync" | "consumeBytes" | "newWebSocketBuilder") => unknown(machine, invocation),
        (class, "withNamespace" | "setNamespace")
            if class.contains("Config") && owner.contains("/client/") =>
        {
            machine.report(Finding::Fact(Fact::MovesClient));
        }
        _ if !invocation.call.has_receiver() || name == "<init>" => {}
        _ if is_client(machine, invocation.call.owner) => return of_client(machine, invocation),
        _ if is_dsl(machine, invocation.call.owner) || is_dsl(machine, invocation.declared_by) => {
            return Some(step(machine, invocation));
        }
        _ => {}
    }
    None
}

fn is_client(machine: &mut Machine, class: ClassId) -> bool {
    machine.classes.is_a(class, "/client/Client")
}

/// The DSL is made of interfaces. A few lie outside its package, and its package has a few plain classes.
fn is_dsl(machine: &mut Machine, class: ClassId) -> bool {
    let name = machine.classes.name(class);
    let is_named_so = name.contains("/dsl/") && !name.contains("/dsl/base/")
        || name.ends_with("Configurable")
        || name.contains("/client/extension/");
    let is_stream = ["/ExecWatch", "/LogWatch", "/ExecListener"].iter().any(|part| name.contains(part));
    machine.classes.origin(class).is_modelled() && is_named_so && !is_stream
}

fn returns_dsl(machine: &mut Machine, invocation: &Invocation) -> bool {
    matches!(invocation.call.result, Type::Class(class) if is_dsl(machine, class) || is_client(machine, class))
}

fn unknown(machine: &mut Machine, invocation: &Invocation) {
    let owner = machine.classes.name(invocation.declared_by);
    machine.report(Finding::Loss(Why::UnknownMethod(format!(
        "{}.{}",
        simple_name(&owner),
        invocation.call.name
    ))));
}

fn of_client(machine: &mut Machine, invocation: &Invocation) -> Option<Value> {
    let given = machine.values.join(invocation.arguments);
    let (kinds, namespace, selection) = match &*invocation.call.name {
        "resource" | "resourceList" => (machine.kinds_in(given), Namespace::Computed, Selection::Given),
        "load" => (vec![None], Namespace::Computed, Selection::Item),
        "resources" | "customResources" => {
            (machine.kinds_in(invocation.argument(0)), Namespace::Default, Selection::Collection)
        }
        "genericKubernetesResources" => (
            builders::generic_kinds(machine, invocation.arguments),
            Namespace::Default,
            Selection::Collection,
        ),
        "getNamespace" => return Some(machine.values.one(Token::OwnNamespace)),
        "inNamespace" | "inAnyNamespace" => {
            machine.report(Finding::Fact(Fact::MovesClient));
            return None;
        }
        name if HARMLESS.contains(&name) => return None,
        _ if !returns_dsl(machine, invocation) && invocation.call.result != Type::Class(ClassId::OBJECT) => {
            unknown(machine, invocation);
            return None;
        }
        _ => return Some(by_signature(machine, invocation)),
    };
    Some(machine.values.of(
        kinds.into_iter().map(|kind| Token::Handle(Handle::new(kind, namespace.clone(), selection.clone()))),
    ))
}

/// `secrets()` returns a `MixedOperation<Secret, …>`. A group such as `apps()` has no kind.
fn by_signature(machine: &mut Machine, invocation: &Invocation) -> Value {
    for name in classes_in(invocation.signature).into_iter().flatten() {
        let class = machine.classes.id(name);
        if let Some(kind) = machine.kind_of(class) {
            return machine.values.one(Token::Handle(Handle::new(
                Some(kind),
                Namespace::Default,
                Selection::Collection,
            )));
        }
    }
    machine.foreign(invocation.call.result)
}

fn shared_informer(machine: &mut Machine, invocation: &Invocation) -> Value {
    let kinds = machine.kinds_in(invocation.argument(0));
    let mut namespaces: Vec<_> =
        handles(machine, invocation.receiver).into_iter().map(|it| it.namespace).collect();
    namespaces.retain(|namespace| *namespace != Namespace::Default);
    namespaces.extend(namespaces.is_empty().then_some(Namespace::All));
    for (kind, namespace) in
        kinds.iter().flat_map(|kind| namespaces.iter().map(move |it| (*kind, it.clone())))
    {
        requests::ask(machine, Operation::Inform, &Handle::new(kind, namespace, Selection::Collection), None);
    }
    machine.models(kinds)
}

/// The chains that a value may be. One that came from code which is not followed is of any kind.
pub fn handles(machine: &mut Machine, value: Value) -> Vec<Handle> {
    let mut handles = Vec::new();
    for token in machine.values.tokens(value) {
        match token {
            Token::Handle(handle) => handles.push(handle),
            Token::Foreign(class) if class == ClassId::OBJECT || is_dsl(machine, class) => {
                handles.push(Handle::new(None, Namespace::Computed, Selection::Name(None)));
            }
            _ => {}
        }
    }
    handles
}

/// The namespaces that a string may be.
pub fn namespaces(machine: &mut Machine, text: Value) -> Vec<Namespace> {
    let text = machine.flatten(text);
    let is_constant = machine.values.constants(text).is_some();
    let of_token = |token: &Token| match token {
        // Beside another source, it is only what the code falls back on.
        Token::Text(name) if !is_constant && ["default", "", "*"].contains(&&**name) => None,
        Token::Text(name) => Some(Namespace::Constant(name.clone())),
        Token::Variable(name) => Some(Namespace::Variable(name.clone())),
        Token::OwnNamespace => Some(Namespace::Own),
        token => {
            (token.is_text() || *token == Token::Foreign(ClassId::OBJECT)).then_some(Namespace::Computed)
        }
    };
    let namespaces: Vec<_> = machine.values.iter(text).filter_map(of_token).collect();
    if namespaces.is_empty() { vec![Namespace::Computed] } else { namespaces }
}

fn step(machine: &mut Machine, invocation: &Invocation) -> Value {
    let (name, argument) = (&*invocation.call.name, invocation.argument(0));
    let mut handles = handles(machine, invocation.receiver);
    if returns_dsl(machine, invocation) && handles.iter().all(|handle| handle.kind.is_none()) {
        let fresh = by_signature(machine, invocation);
        if machine.values.iter(fresh).any(|token| matches!(token, Token::Handle(_))) {
            return fresh;
        }
    }
    if requests::is_last_step(name) {
        // A chain that never arrives is not dropped. If it arrives later, this run is replaced.
        handles.extend(
            handles.is_empty().then(|| Handle::new(None, Namespace::Computed, Selection::Name(None))),
        );
        handles.iter().for_each(|handle| requests::end(machine, invocation, handle));
        return result(machine, invocation, &handles);
    }
    let subresource = match name {
        "status" => Some(Some("status".into())),
        "ephemeralContainers" => Some(Some("ephemeralcontainers".into())),
        "subresource" => Some(machine.values.constant(argument)),
        _ => None,
    };
    let namespaces = match name {
        "inNamespace" => namespaces(machine, argument),
        "inAnyNamespace" => vec![Namespace::All],
        _ => Vec::new(),
    };
    let mut next = Vec::new();
    for mut handle in handles {
        match name {
            "withName" => handle.selection = Selection::Name(machine.values.constant(argument)),
            "resource" | "load" => {
                handle.selection = Selection::Item;
                if matches!(handle.namespace, Namespace::Default | Namespace::All) {
                    handle.namespace = Namespace::Computed;
                }
            }
            "withTimeout" | "withTimeoutInMillis" => handle.waits = true,
            "item" | "items" => return result(machine, invocation, &[handle]),
            _ => handle.subresource = subresource.clone().unwrap_or(handle.subresource),
        }
        next.extend(
            namespaces.iter().map(|namespace| Handle { namespace: namespace.clone(), ..handle.clone() }),
        );
        next.extend(namespaces.is_empty().then_some(handle));
    }
    // A step with a generic result is declared to return `Object`.
    if !returns_dsl(machine, invocation) && !is_generic_step(invocation) {
        unknown(machine, invocation);
    }
    machine.values.of(next.into_iter().map(Token::Handle))
}

fn is_generic_step(invocation: &Invocation) -> bool {
    let starts = [
        "with",
        "in",
        "resource",
        "load",
        "from",
        "dry",
        "using",
        "writing",
        "redirecting",
        "reading",
        "tailing",
        "since",
    ];
    let others = [
        "limitBytes",
        "terminated",
        "terminateOnError",
        "exitCode",
        "fieldValidation",
        "fieldManager",
        "forceConflicts",
        "cascading",
        "lockResourceVersion",
        "unlock",
        "file",
        "dir",
    ];
    let name = &*invocation.call.name;
    invocation.call.result == Type::Class(ClassId::OBJECT)
        && (starts.iter().any(|it| name.starts_with(it)) || others.contains(&name))
}

/// The objects that the last step returns, and hands to its functions.
fn result(machine: &mut Machine, invocation: &Invocation, handles: &[Handle]) -> Value {
    let given = machine.values.join(invocation.arguments);
    let of_items = |handle: &Handle| Token::Handle(Handle { selection: Selection::Item, ..handle.clone() });
    let (models, items) =
        (machine.models(handles.iter().map(|it| it.kind)), machine.values.of(handles.iter().map(of_items)));
    let name = &*invocation.call.name;
    machine.call_back(given, if name == "createOr" { items } else { models }, &Reach::Direct);
    match invocation.call.result {
        _ if name == "resources" => items,
        Type::Class(ClassId::STRING) => machine.foreign(invocation.call.result),
        _ => models,
    }
}
