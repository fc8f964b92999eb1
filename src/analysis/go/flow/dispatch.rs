//! A call through a closure or an interface.
//!
//! Where the word is known, the call goes to just its closures and concrete types. Where only its interface is,
//! it goes to the library's model and to each escaped value that implements the interface. Where nothing is
//! known, the models may guess from the call's shape, and `callbacks.rs` runs the escaped methods that fit it.

use super::body::{Shape, unread_registers};
use super::calls::Route;
use super::cells::Cells;
use super::context::{EdgeKind, Made, Words};
use super::escaped::Holder;
use super::frame::Frame;
use super::guard::Guard;
use super::heap::ITAB_METHODS;
use super::interpreter::Interpreter;
use super::policy::{Callers, Treatment};
use super::value::{Atom, Value};
use crate::analysis::go::executable::{Method, Type};
use crate::analysis::go::isa::{Op, Register};

/// How much of the stack is taken for arguments when the callee is not known yet.
const UNKNOWN_ARGUMENT_BYTES: i32 = 4096;

impl<'a> Interpreter<'a> {
    /// `before` holds the operations of the block that lead up to the call.
    pub(super) fn call_indirect(&mut self, frame: &mut Frame<'a>, code: Register, before: &[Op]) {
        let start = frame.state.stack_pointer + self.isa.outgoing_offset();
        let bytes = if frame.state.has_stack_arguments { UNKNOWN_ARGUMENT_BYTES } else { 0 };
        let arguments = self.arguments(frame, start..start + bytes);
        let (site, mut targets) = (self.machine.site, frame.state.get(code));
        frame.result_words = 0;
        let set_up =
            Vec::from_iter(before.iter().copied().chain([Op::Move { to: Register::NOWHERE, from: code }]));
        let shape =
            Shape { registers: unread_registers(&set_up, self.isa.arguments()), uses_stack: bytes > 0 };

        let values = &mut self.machine.values;
        targets = values.filter(targets, |atom| {
            matches!(atom, Atom::Code(_) | Atom::Function(_) | Atom::Method { .. } | Atom::Unknown)
        });
        // Beside a method, what is unknown is another value of the same interface.
        if let Some(Atom::Method { interface, index, .. }) =
            values.atoms(targets).find(|it| matches!(it, Atom::Method { .. }))
        {
            let unknown = Atom::Method { interface, concrete: None, index };
            targets = values.map(targets, |atom| Some(if atom == Atom::Unknown { unknown } else { atom }));
        }
        if targets == Value::NOTHING && self.callbacks.give_up_on(site.context) {
            targets = Value::UNKNOWN;
        }

        let mut results = Words::nothing();
        if self.machine.values.any(targets, |atom| matches!(atom, Atom::Code(_))) {
            results = self.call_closures(frame, &arguments);
        }
        for case in self.machine.values.cases(targets).iter() {
            self.machine.site.guard = self.machine.values.guards.and(site.guard, case.guard);
            self.machine.shape = shape;
            let more = match case.atom {
                _ if self.machine.site.guard == Guard::NEVER => continue,
                Atom::Method { interface, concrete, index } => {
                    let [interface, concrete] =
                        [Some(interface), concrete].map(|ty| ty.map(|ty| self.machine.types.get(ty)));
                    interface.map(|interface| self.call_method(frame, interface, concrete, index, &arguments))
                }
                Atom::Function(signature) => {
                    Some(self.call_unseen(frame, self.machine.types.get(signature), 0, &arguments))
                }
                Atom::Unknown => Some(self.call_unknown(frame, code, before, &arguments)),
                _ => None,
            };
            if let Some(more) = more {
                let more = more.map(|value| self.machine.values.restrict(value, case.guard));
                results = results.union(&more, &mut self.machine.values);
            }
        }
        self.machine.site = site;
        self.finish(frame, start, 0, &results);
    }

    /// Calls each closure that `arguments.closure` is known to point to.
    pub(super) fn call_closures(&mut self, frame: &mut Frame<'a>, arguments: &Words) -> Words {
        let (site, mut results) = (self.machine.site, Words::nothing());
        let closures = frame.share(&mut self.machine, arguments.closure);
        for case in self.machine.values.cases(closures).iter() {
            self.machine.site.guard = self.machine.values.guards.and(site.guard, case.guard);
            if self.machine.site.guard == Guard::NEVER {
                continue;
            }
            for function in self.machine.code_of(case.atom) {
                self.callbacks.note_call(function);
                let needs = [Some(Made::Closure(function)), self.machine.maker_of(case.atom).map(Made::By)];
                let mut arguments =
                    Words { closure: self.machine.values.one(case.atom), ..arguments.clone() };
                // An option that a setting adds to a list stores through its argument, and only under that setting.
                arguments.set(0, self.machine.values.restrict(arguments.word(0), case.guard));
                let more =
                    self.call_function(frame, function, arguments, Route { kind: EdgeKind::Dynamic, needs });
                let more = more.map(|value| self.machine.values.restrict(value, case.guard));
                results = results.union(&more, &mut self.machine.values);
            }
        }
        self.machine.site = site;
        results
    }

    fn call_method(
        &mut self,
        frame: &mut Frame<'a>,
        interface: Type<'a>,
        concrete: Option<Type<'a>>,
        index: u16,
        arguments: &Words,
    ) -> Words {
        // An itab of another interface, which a join has left in the word.
        let Some(method @ Method { signature: Some(signature), .. }) =
            interface.interface_method(index.into())
        else {
            return Words::nothing();
        };
        if self.machine.is_peeking {
            return self.machine.typed_words(&[], signature.results());
        }
        let data = frame.share(&mut self.machine, arguments.word(0));
        let implementation = concrete.and_then(|ty| self.machine.executable.implementation(ty, method.name));
        if let (Some(ty), Some(function)) = (concrete, implementation)
            && self.callee(function).treatment == Treatment::Follow
        {
            return self.call_on(frame, ty, method, data, arguments);
        }

        let mut results = Words::nothing();
        let is_handle = self
            .machine
            .values
            .atoms(data)
            .all(|atom| self.machine.tag_of(atom).is_some() || atom.is_filler());
        if concrete.is_none() && !is_handle && self.machine.policy.callers_of(interface) != Callers::Library {
            for (ty, receivers) in self.escaped_implementers(interface) {
                let more = self.call_on(frame, ty, method, receivers, arguments);
                results = results.union(&more, &mut self.machine.values);
            }
            if !self.machine.policy.has_library_implementer(interface) {
                return results;
            }
        }
        let mut used = self.used_by(signature, 1, arguments);
        self.copy_slices(frame, &mut used);
        let used = self.shared(frame, &used);
        let more = match (
            self.library.invoke(&mut self.machine, interface, concrete, method, &used),
            concrete,
            implementation,
        ) {
            (Some(results), ..) => results,
            (None, Some(ty), Some(function)) if self.is_followed(function, &used, usize::MAX) => {
                self.call_on(frame, ty, method, data, arguments)
            }
            (None, _, Some(function)) if self.callee(function).treatment == Treatment::Ignore => {
                self.machine.typed_words(&[], signature.results())
            }
            (None, ..) => self.call_unseen(frame, signature, 1, &used),
        };
        results.union(&more, &mut self.machine.values)
    }

    fn call_on(
        &mut self,
        frame: &mut Frame<'a>,
        ty: Type<'a>,
        method: Method<'a>,
        data: Value,
        arguments: &Words,
    ) -> Words {
        let Some(function) = self.machine.executable.implementation(ty, method.name) else {
            return Words::nothing();
        };
        let mut arguments = Words { closure: Value::UNKNOWN, ..arguments.clone() };
        arguments.set(0, self.machine.receiver(ty, data));
        self.callbacks.note_call(function);
        let route = Route { kind: EdgeKind::Dynamic, needs: [Some(Made::Type(ty.id)), None] };
        self.call_function(frame, function, arguments, route)
    }

    /// The arguments of a call, without what the caller happened to leave beside them.
    fn used_by(&self, signature: Type<'a>, first: usize, arguments: &Words) -> Words {
        let (registers, bytes) = self.machine.extent(signature, first);
        let registers = arguments.registers.iter().copied().take(registers).collect();
        Words { registers, stack: arguments.stack.cut(0..bytes), closure: Value::UNKNOWN }
    }

    /// A call of code that is not followed, whose signature is known. Its arguments start at the register `first`.
    fn call_unseen(
        &mut self,
        frame: &mut Frame<'a>,
        signature: Type<'a>,
        first: usize,
        arguments: &Words,
    ) -> Words {
        for argument in self.machine.arguments_by(signature, first, arguments) {
            // A method that names the program's type is the program's. It has escaped, and runs with that type.
            let is_own = argument.ty.is_some_and(|ty| self.machine.policy.is_own(ty.pointee().package()));
            if first == 0 || !is_own {
                let words =
                    Vec::from_iter(argument.words.iter().map(|word| frame.share(&mut self.machine, *word)));
                self.machine.escape(&words, Holder::Unknown);
            }
        }
        self.machine.typed_words(&[], signature.results())
    }

    fn call_unknown(
        &mut self,
        frame: &mut Frame<'a>,
        code: Register,
        before: &[Op],
        arguments: &Words,
    ) -> Words {
        if self.machine.is_peeking {
            return Words::default();
        }
        let (registers, shape) = (self.isa.arguments(), self.machine.shape);
        let mut arguments = arguments.clone();
        arguments.registers.truncate(self.live_registers(frame));
        arguments.stack = contiguous(&arguments);
        let arguments = self.shared(frame, &Words { closure: Value::UNKNOWN, ..arguments });

        let slot = itab_slot(before, code);
        if let Some(slot) = slot {
            if let Some(results) = self.library.guess(&mut self.machine, slot, shape, &arguments) {
                return results;
            }
            self.callbacks.note_unknown_call(slot, shape);
        }
        // With no register set for it, it takes what the last call or the caller left there, if anything.
        let sets_first =
            before.iter().rev().take_while(|op| !op.is_call()).any(|op| op.written() == Some(registers[0]));
        let count = if shape.registers > 0 || sets_first { shape.registers } else { frame.result_words };
        self.machine.escape_arguments(&arguments, count, Holder::Unknown);
        Words::default()
    }
}

/// The arguments on the stack of a callee that is not known. They lie at its bottom, and the caller's own slots
/// follow after the space for the callee's spills, which the caller never writes.
fn contiguous(arguments: &Words) -> Cells {
    const LARGEST_GAP: i32 = 32;
    let (mut cells, mut end) = (Cells::default(), 0);
    for (offset, value) in &arguments.stack.0 {
        if offset - end >= LARGEST_GAP {
            break;
        }
        cells.0.push((*offset, *value));
        end = offset + 8;
    }
    cells
}

/// The place in an itab that the called address was loaded from.
fn itab_slot(before: &[Op], code: Register) -> Option<u64> {
    match before.iter().rev().find(|op| op.written() == Some(code))? {
        Op::Load { base, offset: offset @ ITAB_METHODS..4096, .. } if *base != Register::STACK => {
            Some((offset - ITAB_METHODS) as u64 / 8)
        }
        _ => None,
    }
}
