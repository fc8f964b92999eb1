//! Libraries that only pass control or values along: contexts, queues, and helpers that retry a function.

use super::prelude::*;
use crate::analysis::go::flow::Shape;
use crate::analysis::go::models::paths::{RunsInline, TakesWork};

const CONTEXT_VALUE: &str = "value of a context";
const WORDS: [&str; 2] = ["type", "data"];

pub const MODEL: Model = Model {
    functions: &[
        Function::new(
            "context",
            "WithValue",
            "parent:interface key:interface value:interface",
            Replace(with_value),
        ),
        Function::new(
            "k8s.io/apimachinery/pkg/util/wait",
            "Poll* ExponentialBackoff* poll",
            "",
            Observe(run_inline),
        ),
        Function::new("k8s.io/client-go/util/retry", "*", "", Observe(run_inline)),
        Function::new("golang.org/x/sync/errgroup", "Group.Go", "", Observe(run_inline)),
        Function::new("sync", "Once.doSlow", "", Observe(run_inline)),
    ],
    method,
    guess,
    ..Model::NONE
};

/// Says that the closures among a call's arguments are part of the caller's work.
pub fn run_inline(machine: &mut Machine, call: &Call) {
    for word in call.words.values() {
        run_closures_inline(machine, word);
    }
}

pub fn run_closures_inline(machine: &mut Machine, closures: Value) {
    for function in machine.functions_of(closures) {
        machine.note(RunsInline(function));
    }
}

/// Only the program can name a key of its own type, so what it stores under one is all that it gets back. That is
/// how Knative hands its clients and informers around.
fn holder<'a>(machine: &mut Machine<'a>, key: Value) -> Option<Value> {
    let Atom::Type(key) = machine.values.single(key)? else { return None };
    let key = machine.types.get(key);
    machine.policy.is_own(key.package()).then(|| machine.only_handle(CONTEXT_VALUE, Some(key)))
}

fn with_value(machine: &mut Machine, call: &Call) -> Option<Words> {
    let holder = holder(machine, call.word("key"))?;
    for (name, word) in WORDS.into_iter().zip(&call.argument("value").words) {
        machine.attach(holder, name, *word);
    }
    Some(interface(machine, "context", "Context", Value::UNKNOWN))
}

fn method<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    if call.method.name == "Get" && call.interface.interface_method_named("ShuttingDown").is_some() {
        machine.note(TakesWork);
    }
    if call.method.name != "Value" || !call.interface.is("context", "Context") {
        return None;
    }
    let holder = holder(machine, call.arguments.first()?.word(0))?;
    Some(Words::of(&WORDS.map(|name| {
        let word = machine.attached(holder, name);
        machine.values.union(word, Value::UNSET)
    })))
}

/// A context's type is seldom known, but nothing else is asked for a key of the program's that a context holds.
fn guess<'a>(
    machine: &mut Machine<'a>,
    slot: u64,
    _: Shape,
    words: &Words,
) -> Option<(Type<'a>, Option<Doubt>)> {
    let context = machine
        .index
        .get("context", "Context")
        .filter(|it| it.interface_method(slot).is_some_and(|it| it.name == "Value"))?;
    let holder = holder(machine, words.word(1))?;
    (machine.attached(holder, WORDS[0]) != Value::NOTHING).then_some((context, None))
}
