//! The dynamic and the metadata client, whose resource is data.
//!
//! The compiler often inlines the functions that fill their struct, so the model fills the same struct.

use metadata::Meta;

use super::prelude::*;
use super::{servers, typed};
use crate::analysis::go::executable::Symbol;

const DYNAMIC: &str = "k8s.io/client-go/dynamic";
const METADATA: &str = "k8s.io/client-go/metadata";

/// Offsets in either struct. One that stays on the stack has no type to look them up in.
const PARENT: u64 = 0;
const NAMESPACE: u64 = 8;
const GROUP: u64 = 24;
const RESOURCE: u64 = 56;

pub const MODEL: Model = Model {
    functions: &[
        Function::new(DYNAMIC, "dynamicResourceClient.*", "", Replace(without_interface)),
        Function::new(METADATA, "client.*", "", Replace(without_interface)),
    ],
    method,
    interface_of,
    ..Model::NONE
};

fn interface_of<'a>(machine: &Machine<'a>, symbol: Symbol) -> Option<Type<'a>> {
    let name = match (symbol.package, symbol.receiver) {
        (DYNAMIC, "dynamicResourceClient") => "NamespaceableResourceInterface",
        (METADATA, "client") => "Getter",
        (DYNAMIC | METADATA, _) => "Interface",
        _ => return None,
    };
    machine.index.get(symbol.package, name)
}

fn allocate(machine: &mut Machine, group: Value, resource: Value, namespace: Value) -> Value {
    let ty = machine.index.get(DYNAMIC, "dynamicResourceClient").or(machine.index.get(METADATA, "client"));
    let client = machine.allocate(ty);
    for (offset, word) in [(GROUP, group), (RESOURCE, resource), (NAMESPACE, namespace)] {
        machine.store(client, offset as i64, word);
    }
    client
}

fn method<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    let gives_client = call.result().is_some_and(|ty| matches!(ty.package(), DYNAMIC | METADATA));
    if gives_client && let Some(resource) = call.of_type(&["GroupVersionResource"]) {
        let (group, resource) = group_and_name(resource);
        let client = allocate(machine, group, resource, Value::ZERO);
        return Some(call.returning(machine, client));
    }
    if gives_client && call.method.name == "Namespace" {
        let client = in_namespace(machine, call.receiver, call.string(0)?);
        return Some(call.returning(machine, client));
    }
    let get = call.interface.interface_method_named("Get").and_then(|get| get.signature?.results().next());
    let is_dynamic = matches!(call.interface.package(), DYNAMIC | METADATA)
        || get.is_some_and(|ty| ty.pointee().package() == packages::UNSTRUCTURED);
    let meaning =
        typed::meaning_of(call.method.name).filter(|_| is_dynamic && typed::takes_options(call.signature))?;
    let request = Request { doubt: call.doubt, ..typed::request_of(machine, call, meaning) };
    let namespace = send(machine, call.receiver, request);
    let results = typed::answer(machine, call, namespace, request.name);
    Meta::Kind.set(machine, results.word(0), Value::UNKNOWN);
    Some(results)
}

fn is_for_other_server(machine: &mut Machine, client: Value) -> bool {
    let parent = machine.stored(client, PARENT, 8);
    servers::is_other(machine, parent)
}

fn in_namespace(machine: &mut Machine, client: Value, namespace: Value) -> Value {
    if is_for_other_server(machine, client) {
        return servers::other(machine);
    }
    let [group, resource] = [GROUP, RESOURCE].map(|offset| machine.stored(client, offset, 8));
    allocate(machine, group, resource, namespace)
}

/// Notes a request for each client that a word may hold, and gives their namespaces.
fn send(machine: &mut Machine, clients: Value, request: Request) -> Value {
    for case in
        machine.values.cases(clients).iter().filter(|case| !case.atom.is_zero() && !case.atom.is_filler())
    {
        let client = machine.values.one(case.atom);
        if !is_for_other_server(machine, client) {
            let [group, resource, namespace] =
                [GROUP, RESOURCE, NAMESPACE].map(|offset| machine.stored(client, offset, 8));
            let resource = machine.values.restrict(resource, case.guard);
            machine.note(Request { about: About::Resource { group, resource }, ..request.within(namespace) });
        }
    }
    machine.stored(clients, NAMESPACE, 8)
}

/// The compiler made the call direct. If it made every call so, it also left the interface out.
fn without_interface<'a>(machine: &mut Machine<'a>, call: &Call<'a>) -> Option<Words> {
    let interface = interface_of(machine, call.symbol);
    if let Some((interface, named)) =
        interface.and_then(|ty| Some((ty, ty.interface_method_named(call.symbol.name)?)))
    {
        return method(machine, &Invocation::new(machine, interface, None, named, &call.words)?);
    }
    if call.symbol.name == "Namespace" {
        return Some(Words::of(&[Value::UNKNOWN, in_namespace(machine, call.receiver, call.words.word(1))]));
    }
    let (operation, subresource) = typed::meaning_of(call.symbol.name)?;
    let subresource = machine.constant(subresource);
    send(machine, call.receiver, Request { subresource, ..Request::new(operation, About::Anything) });
    Some(Words::default())
}
