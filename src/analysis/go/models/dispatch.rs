//! Hands each call that the data flow meets to the model that knows it.

use rustc_hash::FxHashMap;

use super::model::{Action, Call, Function, Invocation, Model};
use crate::analysis::go::executable::{FunctionId, Method, Type};
use crate::analysis::go::flow::{Atom, Library, Machine, Parameter, Shape, Value, Words};
use crate::analysis::program::Doubt;

pub struct Models<'a> {
    all: &'static [Model],
    callees: FxHashMap<FunctionId, Callee<'a>>,
}

/// What a function's name says, which is the same at each call.
struct Callee<'a> {
    functions: Vec<(&'static Function, Vec<Parameter<'a>>)>,
    /// The interface and the method that it stands for, if the compiler made such a call direct.
    implements: Option<(Type<'a>, Method<'a>)>,
}

impl<'a> Models<'a> {
    pub fn new(all: &'static [Model]) -> Self {
        Self { all, callees: FxHashMap::default() }
    }

    fn invoke_with(
        &self,
        machine: &mut Machine<'a>,
        (interface, concrete): (Type<'a>, Option<Type<'a>>),
        method: Method<'a>,
        words: &Words,
        doubt: Option<Doubt>,
    ) -> Option<Words> {
        let invocation =
            Invocation { doubt, ..Invocation::new(machine, interface, concrete, method, words)? };
        self.all.iter().find_map(|model| (model.method)(machine, &invocation))
    }
}

fn call_of<'a>(
    machine: &Machine<'a>,
    id: FunctionId,
    (function, parameters): &(&Function, Vec<Parameter<'a>>),
    words: &Words,
) -> Call<'a> {
    let (name, symbol) = (machine.executable.function(id).name(), machine.executable.function(id).symbol());
    let mut first = usize::from(!symbol.receiver.is_empty());
    let receiver = if first == 1 { words.word(0) } else { Value::UNKNOWN };
    // The code of a generic function takes a dictionary after any receiver, and the wrapper of an instance does
    // not. Before Go 1.21 their names are the same.
    let is_table = machine.values.any(words.word(first), |atom| matches!(atom, Atom::Static(_)));
    let has_dictionary = name.contains("go.shape.") || name.contains("[...]") && is_table;
    let dictionary = if has_dictionary { words.word(first) } else { Value::UNKNOWN };
    first += usize::from(has_dictionary);
    let arguments = machine.arguments(first, parameters, words);
    Call { symbol, receiver, dictionary, declared: function.parameters, arguments, words: words.clone() }
}

impl<'a> Library<'a> for Models<'a> {
    fn has_model(&mut self, machine: &mut Machine<'a>, id: FunctionId) -> bool {
        let symbol = machine.executable.function(id).symbol();
        // A closure or a method value has its function's name at the start of its own.
        if symbol.name.contains(['.', '-']) || symbol.name.starts_with("func") {
            return false;
        }
        let functions =
            self.all.iter().flat_map(|model| model.functions).filter(|it| it.pattern.matches(symbol));
        let functions = Vec::from_iter(functions.map(|function| (function, function.parameters(machine))));
        let mut implements = None;
        if functions.is_empty() && !symbol.receiver.is_empty() && !machine.policy.is_own(symbol.package) {
            let interface = self.all.iter().find_map(|model| (model.interface_of)(machine, symbol));
            implements = interface
                .and_then(|interface| Some((interface, interface.interface_method_named(symbol.name)?)));
        }
        let has_model = !functions.is_empty() || implements.is_some();
        if has_model {
            self.callees.insert(id, Callee { functions, implements });
        }
        has_model
    }

    fn call(&mut self, machine: &mut Machine<'a>, id: FunctionId, words: &Words) -> Option<Words> {
        let callee = self.callees.get(&id)?;
        if let Some((interface, method)) = callee.implements {
            return self.invoke_with(machine, (interface, None), method, words, None);
        }
        let mut results = None;
        for function in &callee.functions {
            match function.0.action {
                Action::Observe(observe) => observe(machine, &call_of(machine, id, function, words)),
                Action::Replace(replace) if results.is_none() => {
                    results = replace(machine, &call_of(machine, id, function, words))
                }
                Action::Replace(_) | Action::Amend(_) => {}
            }
        }
        results
    }

    fn returned(&mut self, machine: &mut Machine<'a>, id: FunctionId, words: &Words, results: &mut Words) {
        for function in self.callees.get(&id).into_iter().flat_map(|callee| &callee.functions) {
            if let Action::Amend(amend) = function.0.action {
                amend(machine, &call_of(machine, id, function, words), results);
            }
        }
    }

    fn invoke(
        &mut self,
        machine: &mut Machine<'a>,
        interface: Type<'a>,
        concrete: Option<Type<'a>>,
        method: Method<'a>,
        words: &Words,
    ) -> Option<Words> {
        self.invoke_with(machine, (interface, concrete), method, words, None)
    }

    fn guess(&mut self, machine: &mut Machine<'a>, slot: u64, shape: Shape, words: &Words) -> Option<Words> {
        self.all.iter().find_map(|model| {
            let (interface, doubt) = (model.guess)(machine, slot, shape, words)?;
            self.invoke_with(machine, (interface, None), interface.interface_method(slot)?, words, doubt)
        })
    }

    fn allocated(&mut self, machine: &mut Machine<'a>, ty: Type<'a>, pointer: Value) {
        self.all.iter().for_each(|model| (model.allocated)(machine, ty, pointer));
    }

    fn stored(&mut self, machine: &mut Machine<'a>, function: &str, value: Value) {
        for (_, stored) in self.all.iter().filter_map(|model| model.inlined) {
            stored(machine, function, value);
        }
    }
}
