//! A method of a modelled library that makes no request. Where its signature is generic, it returns the kinds
//! that it was given.

use super::super::files::{ClassId, Type};
use super::super::flow::{Invocation, Machine, Reach, Token, Value};

pub fn call(machine: &mut Machine, invocation: &Invocation) -> Value {
    let Invocation { call, receiver, arguments, signature, declared_by } = *invocation;
    let given = machine.values.join(arguments);
    let inputs = machine.values.union(receiver, given);
    let mut kinds = machine.kinds_in(inputs);
    kinds.extend(
        machine
            .values
            .iter(inputs)
            .filter_map(|it| if let Token::Handle(handle) = it { Some(handle.kind) } else { None }),
    );
    // `new SecretBuilder()`.
    if let Some(built) = machine.classes.name(call.owner).strip_suffix("Builder") {
        let built = machine.classes.id(built);
        kinds = machine.kind_of(built).map_or(kinds, |kind| vec![Some(kind)]);
    }
    // The type variables of a model are its spec and its status.
    if kinds.is_empty() || machine.classes.name(declared_by).ends_with("/CustomResource") {
        kinds = vec![None];
    }
    let carried = machine.models(kinds);
    let carried = machine.instances_of(given).unwrap_or(carried);
    let answers = machine.call_back(given, carried, &Reach::Direct).unwrap_or_default();
    let typed = machine.by_signature(call.result, signature, carried);
    let constants =
        machine.values.filter(inputs, |token| matches!(token, Token::Constant(_) | Token::Draft(_)));
    match call.result {
        Type::Class(ClassId::STRING) => machine.foreign(call.result),
        Type::Class(class) if machine.classes.origin(class).is_modelled() && !machine.may_be_model(class) => {
            let known =
                machine.values.filter(carried, |token| !matches!(token, Token::Foreign(ClassId::OBJECT)));
            machine.values.join(&[typed, known, constants])
        }
        _ => machine.values.join(&[typed, answers, constants]),
    }
}
