//! What the last step of a chain of fabric8's DSL asks for. Releases 6 and 7 agree.

use super::super::files::{ClassId, Type};
use super::super::flow::{Finding, Handle, Invocation, Machine, Request, Selection, Token};
use crate::analysis::program::Operation::{self, *};
use crate::analysis::program::{Doubt, Name};

/// One request of a step. An empty subresource is the chain's own.
#[derive(Clone, Copy)]
enum Asks {
    Always(Operation, &'static str),
    Sometimes(Operation, &'static str),
    /// A `get`, unless the chain holds its object.
    Fetch,
    /// A stream from a Pod, which is first waited for.
    Stream(&'static str),
}
use Asks::*;

/// An update fetches its object first if that has no `resourceVersion`, and `replace` does after a conflict.
const STEPS: [(&[&str], &[Asks]); 24] = [
    (&["get", "require", "isReady"], &[Always(Get, "")]),
    (&["list", "resources"], &[Always(List, "")]),
    (&["watch"], &[Always(Watch, "")]),
    (&["inform", "runnableInformer"], &[Always(Inform, "")]),
    (&["informOnCondition", "waitUntilCondition", "waitUntilReady"], &[Always(List, ""), Always(Watch, "")]),
    (&["create", "createOr"], &[Always(Create, "")]),
    (&["update", "replace"], &[Always(Update, ""), Sometimes(Get, "")]),
    (&["createOrReplace"], &[Always(Create, ""), Always(Get, ""), Always(Update, "")]),
    (
        &["edit", "accept", "pause", "resume", "restart", "updateImage", "undo"],
        &[Always(Get, ""), Always(Patch, "")],
    ),
    (&["patch"], &[Always(Patch, ""), Always(Get, "")]),
    (&["serverSideApply"], &[Always(Apply, "")]),
    (&["updateStatus", "replaceStatus"], &[Always(Update, "status"), Sometimes(Get, "")]),
    (&["patchStatus", "editStatus"], &[Always(Patch, "status"), Fetch]),
    (&["delete"], &[Always(Delete, "")]),
    (&["scale"], &[Always(Get, "scale"), Always(Update, "scale"), Always(Get, "")]),
    (&["evict"], &[Always(Create, "eviction")]),
    (&["tokenRequest"], &[Always(Create, "token")]),
    (&["approve", "deny"], &[Always(Update, "approval"), Fetch]),
    (&["instantiate"], &[Always(Create, "instantiate")]),
    (&["fromFile", "fromInputStream"], &[Always(Create, "instantiatebinary")]),
    (&["exec", "upload", "copy", "read"], &[Stream("exec")]),
    (&["attach"], &[Stream("attach")]),
    (&["portForward"], &[Stream("portforward")]),
    (&["getLog", "watchLog", "getLogReader", "getLogInputStream"], &[Stream("log")]),
];

pub fn is_last_step(name: &str) -> bool {
    STEPS.iter().any(|(names, _)| names.contains(&name))
}

pub fn ask(machine: &mut Machine, operation: Operation, handle: &Handle, doubt: Option<Doubt>) {
    machine.report(Finding::Request(Request { operation, handle: handle.clone(), doubt, depends_on: None }));
}

pub fn end(machine: &mut Machine, invocation: &Invocation, handle: &Handle) {
    let name = &*invocation.call.name;
    let mut handle = handle.clone();
    let is_object = |declared: &Type| matches!(declared, Type::Class(ClassId::OBJECT) | Type::Array);
    let takes_object = invocation.call.parameters.iter().any(is_object)
        || name == "delete" && !invocation.arguments.is_empty();
    if takes_object && handle.selection != Selection::Given {
        handle.selection = Selection::Item;
    }
    let given = machine.values.join(invocation.arguments);
    let has = |wanted: &str| {
        machine.values.iter(given).any(|it| matches!(it, Token::Constant(name) if name.contains(wanted)))
    };
    let asks: &[Asks] = match name {
        "patch" if has("SERVER_SIDE_APPLY") => &[Always(Apply, ""), Fetch],
        "patch" if has("MERGE") => &[Always(Patch, ""), Fetch],
        "delete" if handle.selection == Selection::Collection => &[Always(DeleteCollection, "")],
        "scale" if invocation.arguments.is_empty() => &[Always(Get, "scale")],
        _ => STEPS.iter().find(|(names, _)| names.contains(&name)).map_or(&[], |(_, asks)| asks),
    };
    let wait: &[Asks] =
        if handle.waits && name == "delete" { &[Always(List, ""), Always(Watch, "")] } else { &[] };
    for asked in asks.iter().chain(wait) {
        match *asked {
            Always(operation, part) => {
                ask(machine, operation, &of_part(&handle, operation, part, name), None)
            }
            Sometimes(operation, part) => {
                ask(machine, operation, &of_part(&handle, operation, part, name), Some(Doubt::Sometimes))
            }
            Fetch if matches!(handle.selection, Selection::Item | Selection::Given) => {}
            Fetch => ask(machine, Get, &of_part(&handle, Get, "", name), None),
            Stream(part) => stream(machine, &handle, part),
        }
    }
}

/// What a write reads first is the object itself, even if it writes a subresource.
fn of_part(handle: &Handle, operation: Operation, part: &str, step: &str) -> Handle {
    let is_preparation = operation == Get && step != "get";
    if part.is_empty() && !is_preparation {
        handle.clone()
    } else {
        Handle { subresource: Some(part.into()), ..handle.clone() }
    }
}

/// The stream of a workload or a Service is that of one of its Pods.
fn stream(machine: &mut Machine, handle: &Handle, part: &str) {
    let mut pod = handle.clone();
    if handle.kind.is_some_and(|kind| !["Pod", "Build"].contains(&machine.kind(kind).name.as_str())) {
        ask(machine, Get, handle, None);
        let kind = machine.kind_named(Name::Kind("Pod".into(), None), Some(String::new()), None);
        pod = Handle::new(Some(kind), handle.namespace.clone(), Selection::Name(None));
    }
    ask(machine, List, &pod, None);
    ask(machine, Watch, &pod, Some(Doubt::Sometimes));
    ask(machine, Get, &Handle { subresource: Some(part.into()), ..pod }, None);
}
