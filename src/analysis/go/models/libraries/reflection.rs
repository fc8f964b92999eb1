//! The idiom that makes an empty object of another's type: `reflect.New(reflect.TypeOf(x).Elem()).Interface()`.
//!
//! A `reflect.Type` holds the type's descriptor, and a `reflect.Value` starts with it and a pointer, as `any` does.
//! Only API objects are followed through these. Any other value escapes, since reflection can set its fields.

use super::prelude::*;
use crate::analysis::go::flow::Tracking;

pub const MODEL: Model = Model {
    functions: &[
        Function::new(
            "reflect",
            "rtype.Elem",
            "",
            Replace(|machine, call| element_type(machine, call.receiver)),
        ),
        Function::new("reflect", "elem TypeOf", "type:word", Replace(of_type)),
        Function::new("reflect", "New", "type:interface", Replace(new)),
        Function::new("reflect", "ValueOf valueInterface packEface", "value:interface", Replace(same_value)),
        Function::new(
            "reflect",
            "Value.Interface Value.Elem Value.Addr Value.Type Value.typeSlow Value.abiTypeSlow",
            "pointer:word",
            Replace(of_value),
        ),
        Function::new("reflect", "Indirect", "type:word pointer:word", Replace(indirect)),
    ],
    method: |machine, call| {
        let is_elem = call.interface.is("reflect", "Type") && call.method.name == "Elem";
        is_elem.then(|| element_type(machine, call.receiver))?
    },
    ..Model::NONE
};

/// Changes each type of a word, if all that are known are those of API objects or of pointers to them.
fn each_type<'a>(
    machine: &mut Machine<'a>,
    types: Value,
    change: impl Fn(Type<'a>) -> Option<Type<'a>>,
) -> Option<Value> {
    let known = machine.concrete_types(types);
    let is_object = |ty: &(Type, Guard)| {
        matches!(machine.policy.tracking(ty.0.pointee()), Tracking::Kind | Tracking::Identity)
    };
    if types != Value::NOTHING && (known.is_empty() || !known.iter().all(is_object)) {
        return None;
    }
    let all = machine.types;
    Some(machine.values.map(types, |atom| match atom {
        Atom::Type(ty) => Some(change(all.get(ty)).map_or(Atom::Unknown, |ty| Atom::Type(ty.id))),
        _ if atom.is_zero() || atom.is_filler() => None,
        _ => Some(Atom::Unknown),
    }))
}

fn element_type(machine: &mut Machine, types: Value) -> Option<Words> {
    let elements = each_type(machine, types, |ty| Some(ty.pointee()))?;
    Some(interface(machine, "reflect", "Type", elements))
}

fn of_type(machine: &mut Machine, call: &Call) -> Option<Words> {
    if call.symbol.name == "elem" {
        return Some(Words::of(&[each_type(machine, call.word("type"), |ty| Some(ty.pointee()))?]));
    }
    let types = each_type(machine, call.word("type"), Some)?;
    Some(interface(machine, "reflect", "Type", types))
}

fn new(machine: &mut Machine, call: &Call) -> Option<Words> {
    let types = call.second_word("type");
    let pointer_types = each_type(machine, types, Type::pointer)?;
    let objects = machine.flat_map(types, |machine, atom| match atom {
        Atom::Type(ty) => machine.allocate(Some(machine.types.get(ty))),
        _ if atom.is_zero() || atom.is_filler() => Value::NOTHING,
        _ => Value::UNKNOWN,
    });
    Some(Words::of(&[pointer_types, objects]))
}

fn same_value(machine: &mut Machine, call: &Call) -> Option<Words> {
    Some(Words::of(&[each_type(machine, call.word("value"), Some)?, call.second_word("value")]))
}

fn indirect(machine: &mut Machine, call: &Call) -> Option<Words> {
    Some(Words::of(&[each_type(machine, call.word("type"), |ty| Some(ty.pointee()))?, call.word("pointer")]))
}

fn of_value(machine: &mut Machine, call: &Call) -> Option<Words> {
    let types = match call.symbol.name {
        "Elem" => each_type(machine, call.receiver, |ty| Some(ty.pointee()))?,
        "Addr" => each_type(machine, call.receiver, Type::pointer)?,
        _ => each_type(machine, call.receiver, Some)?,
    };
    Some(match call.symbol.name {
        "Type" | "typeSlow" => interface(machine, "reflect", "Type", types),
        _ => Words::of(&[types, call.word("pointer")]),
    })
}
