//! API objects: their metadata, their copies, and the schemes that name their kinds.

use metadata::{Meta, kind_of};
use packages::{META, RUNTIME, UNSTRUCTURED, is_object};

use super::prelude::*;
use crate::analysis::go::flow::Role;

const SCHEMA: &str = "k8s.io/apimachinery/pkg/runtime/schema";
const API_META: &str = "k8s.io/apimachinery/pkg/api/meta";

pub const MODEL: Model = Model {
    functions: &[
        Function::new(
            RUNTIME,
            "Scheme.AddKnownTypes",
            "group:string version:string objects:slice",
            Replace(register),
        ),
        Function::new(
            RUNTIME,
            "Scheme.AddKnownTypeWithName",
            "gvk:gvk object:interface",
            Replace(register_by_name),
        ),
        Function::new(RUNTIME, "Scheme.New", "gvk:gvk", Replace(new_object)),
        Function::new(RUNTIME, "Scheme.ObjectKinds", "object:interface", Replace(object_kinds)),
        Function::new(
            RUNTIME,
            "unstructuredConverter.ToUnstructured",
            "object:interface",
            Replace(to_unstructured),
        ),
        Function::new(
            "sigs.k8s.io/controller-runtime/pkg/client/apiutil",
            "GVKForObject",
            "object:interface",
            Replace(gvk_for),
        ),
        Function::new(
            API_META,
            "ExtractList ExtractListWithAlloc extractList",
            "list:interface",
            Replace(items_of),
        ),
        Function::new(API_META, "Accessor", "object:interface", Replace(accessor)),
        Function::new(
            UNSTRUCTURED,
            "SetNestedField",
            "map:word value:interface path:slice",
            Replace(set_nested),
        ),
        Function::new(UNSTRUCTURED, "*.setNestedField", "value:interface path:slice", Replace(set_nested)),
        Function::new(UNSTRUCTURED, "Unstructured*.*", "value:gvk", Replace(direct_method)),
        Function::new(META, "*Meta.* PartialObjectMetadata*.*", "value:gvk", Replace(direct_method)),
        Function::new("*", "*.DeepCopy *.DeepCopyObject *.DeepCopyInto", "out:word", Replace(copy)),
    ],
    method,
    followed: &[
        Pattern(SCHEMA, "* *.*"),
        Pattern("sigs.k8s.io/controller-runtime/pkg/scheme", "* *.*"),
        Pattern("*/applyconfiguration*", "* *.With* *.ensure*"),
    ],
    conclude,
    ..Model::NONE
};

/// A scheme learns the group of some types, and perhaps the name of their kind.
#[derive(Clone, PartialEq)]
struct Registration {
    group: Value,
    kind: Option<Value>,
    types: Value,
}

fn register(machine: &mut Machine, call: &Call) -> Option<Words> {
    for element in machine.elements(call.word("objects"), 16) {
        let types = machine.stored(element, 0, 8);
        machine.note(Registration { group: call.word("group"), kind: None, types });
    }
    Some(Words::default())
}

fn register_by_name(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (group, kind) = group_and_name(call.argument("gvk"));
    machine.note(Registration { group, kind: Some(kind), types: call.word("object") });
    Some(Words::default())
}

/// A scheme is often built by functions that only a library calls, so every note counts.
fn conclude(summary: &mut Summary) {
    for (_, Registration { group, kind, types }) in summary.machine.notes() {
        for (ty, _) in summary.machine.concrete_types(types) {
            let group = summary.machine.only_text(group);
            summary.kinds.groups.entry(ty.pointee().package()).or_default().extend(group);
            let kind = kind.and_then(|kind| summary.machine.only_text(kind));
            summary.kinds.names.extend(kind.map(|kind| (ty.pointee().id, kind)));
        }
    }
}

fn new_object(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (group, kind) = group_and_name(call.argument("gvk"));
    let object = machine.allocate(None);
    Meta::Group.set(machine, object, group);
    Meta::Kind.set(machine, object, kind);
    // The library fills it.
    machine.escape(&[object], Holder::Unknown);
    let object = machine.values.union(object, Value::UNSET);
    Some(interface(machine, RUNTIME, "Object", object))
}

/// An object's `GroupVersionKind`, as the six words of its three strings.
fn gvk_of(machine: &mut Machine, itab: Value, object: Value) -> Words {
    let group = Meta::Group.get(machine, object);
    let group = if group == Value::NOTHING { Value::UNKNOWN } else { group };
    Words::of(&[group, Value::UNKNOWN, Value::UNKNOWN, Value::UNKNOWN, kind_of(machine, itab, object)])
}

fn gvk_for(machine: &mut Machine, call: &Call) -> Option<Words> {
    Some(gvk_of(machine, call.word("object"), call.second_word("object")))
}

fn object_kinds(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (gvk, slice) = (
        gvk_for(machine, call)?,
        machine.allocate_as(Role::Array, machine.index.get(SCHEMA, "GroupVersionKind")),
    );
    for index in 0..6 {
        machine.store(slice, 8 * index as i64, gvk.word(index));
    }
    Some(Words::of(&[machine.values.union(slice, Value::UNSET)]))
}

fn to_unstructured(machine: &mut Machine, call: &Call) -> Option<Words> {
    Some(convert(machine, call.word("object"), call.second_word("object")))
}

/// The map that `ToUnstructured` makes of an object.
fn convert(machine: &mut Machine, itab: Value, object: Value) -> Words {
    let map = machine.handle("map");
    for meta in Meta::ALL {
        let value =
            if meta == Meta::Kind { kind_of(machine, itab, object) } else { meta.get(machine, object) };
        meta.set(machine, map, value);
    }
    machine.escape(&[map], Holder::Unknown);
    Words::of(&[map])
}

fn accessor(machine: &mut Machine, call: &Call) -> Option<Words> {
    Some(same_object(machine, (META, "Object"), call.word("object"), call.second_word("object")))
}

/// The same object in another interface.
fn same_object(machine: &mut Machine, (package, name): (&str, &str), itab: Value, object: Value) -> Words {
    let Some(interface) = machine.index.get(package, name).map(|ty| ty.id) else {
        return Words::of(&[itab, object]);
    };
    let itab = machine.values.map(itab, |atom| match atom {
        Atom::Type(ty) => Some(Atom::Itab { interface, concrete: Some(ty) }),
        Atom::Itab { concrete, .. } => Some(Atom::Itab { interface, concrete }),
        Atom::Unknown => Some(Atom::Itab { interface, concrete: None }),
        other => Some(other),
    });
    Words::of(&[itab, object])
}

/// A slice of the items of a list, each as a `runtime.Object`.
fn items_of(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (object, list) = (machine.index.get(RUNTIME, "Object")?, call.second_word("list"));
    let slice = machine.allocate_as(Role::Array, Some(object));
    let itabs = machine.flat_map(call.word("list"), |machine, atom| {
        let (Atom::Type(ty) | Atom::Itab { concrete: Some(ty), .. }) = atom else {
            return if atom.is_filler() { Value::NOTHING } else { machine.typed(object) };
        };
        let ty = machine.types.get(ty).pointee();
        let Some(items) = ty.field("Items") else { return machine.typed(object) };
        let list = machine.narrow_to(list, ty);
        let item = machine.load(list, items.offset);
        machine.store_indexed(slice, 8, item);
        let concrete = items.ty.element().and_then(Type::pointer).map(|pointer| pointer.id);
        machine.values.one(Atom::Itab { interface: object.id, concrete })
    });
    machine.store_indexed(slice, 0, itabs);
    if machine.values.any(itabs, |atom| matches!(atom, Atom::Itab { concrete: None, .. })) {
        machine.store_indexed(slice, 8, list);
    }
    Some(Words::of(&[machine.values.union(slice, Value::UNSET)]))
}

fn set_nested(machine: &mut Machine, call: &Call) -> Option<Words> {
    let holder = if call.symbol.receiver.is_empty() { call.word("map") } else { call.receiver };
    let mut path = Vec::new();
    for element in machine.elements(call.word("path"), 16) {
        let key = machine.stored(element, 0, 8);
        path.push(machine.only_text(key).unwrap_or_default());
    }
    let meta = match path.join(".").as_str() {
        "kind" => Meta::Kind,
        "apiVersion" => Meta::ApiVersion,
        "metadata.namespace" => Meta::Namespace,
        "metadata.name" => Meta::Name,
        _ => return Some(Words::default()),
    };
    let text = machine.load(call.second_word("value"), 0);
    meta.set(machine, holder, text);
    Some(Words::default())
}

fn direct_method(machine: &mut Machine, call: &Call) -> Option<Words> {
    object_method(machine, call.symbol.name, Value::UNKNOWN, call.receiver, &call.argument("value").words)
}

fn method<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    let first = call.arguments.first().map_or(&[][..], |argument| &argument.words);
    match (call.method.name, first) {
        ("ToUnstructured", [itab, object]) => Some(convert(machine, *itab, *object)),
        ("GroupVersionKindFor", [itab, object]) => Some(gvk_of(machine, *itab, *object)),
        (name, _)
            if ["GetObjectKind", "GetNamespace", "SetGroupVersionKind"]
                .iter()
                .any(|it| call.interface.interface_method_named(it).is_some()) =>
        {
            let itab = machine
                .values
                .one(Atom::Itab { interface: call.interface.id, concrete: call.concrete.map(|ty| ty.id) });
            object_method(machine, name, itab, call.receiver, first)
        }
        _ => None,
    }
}

/// A method that every object has. `words` are those of its first argument.
fn object_method(
    machine: &mut Machine,
    name: &str,
    itab: Value,
    object: Value,
    words: &[Value],
) -> Option<Words> {
    let word = |index: usize| words.get(index).copied().unwrap_or(Value::UNKNOWN);
    let meta = match name.get(3..) {
        Some("Namespace") => Some(Meta::Namespace),
        Some("Name") => Some(Meta::Name),
        Some("Kind") => Some(Meta::Kind),
        Some("APIVersion") => Some(Meta::ApiVersion),
        _ => None,
    };
    match (name, meta) {
        (_, Some(meta)) if name.starts_with("Get") => return Some(Words::of(&[meta.get(machine, object)])),
        (_, Some(meta)) if name.starts_with("Set") => meta.set(machine, object, word(0)),
        ("SetGroupVersionKind", _) => {
            Meta::Group.set(machine, object, word(0));
            Meta::Kind.set(machine, object, word(4));
        }
        ("GroupVersionKind", _) => return Some(gvk_of(machine, itab, object)),
        ("DeepCopyObject", _) => return Some(same_object(machine, (RUNTIME, "Object"), itab, object)),
        ("GetObjectKind", _) => return Some(same_object(machine, (SCHEMA, "ObjectKind"), itab, object)),
        _ => return None,
    }
    Some(Words::default())
}

/// A copy is taken for the object itself, so that it keeps its kind, its namespace and its rules.
fn copy(machine: &mut Machine, call: &Call) -> Option<Words> {
    let ty = machine.index.get(call.symbol.package, call.symbol.receiver)?;
    if !is_object(ty) && ty.package() != UNSTRUCTURED {
        return None;
    }
    let any = machine.pointer_to_any(ty);
    let object =
        machine.flat_map(
            call.receiver,
            |machine, atom| if atom == Atom::Unknown { any } else { machine.values.one(atom) },
        );
    match call.symbol.name {
        "DeepCopy" => Some(Words::of(&[object])),
        "DeepCopyObject" => {
            let itab =
                ty.pointer().map_or(Value::UNKNOWN, |pointer| machine.values.one(Atom::Type(pointer.id)));
            Some(same_object(machine, (RUNTIME, "Object"), itab, object))
        }
        _ => {
            for meta in Meta::ALL {
                let value = meta.get(machine, object);
                meta.set(machine, call.word("out"), value);
            }
            for field in
                ["Rules", "RoleRef.Kind", "RoleRef.Name"].into_iter().filter_map(|name| ty.field(name))
            {
                let value = machine.stored(object, field.offset, 8);
                machine.store(call.word("out"), field.offset as i64, value);
            }
            Some(Words::default())
        }
    }
}
