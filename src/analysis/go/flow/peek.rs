//! The types of a library function's results. A binary has no signatures of functions, so they are read from its
//! code, which is run once on unknown arguments with the heap left alone.

use super::context::{Context, ContextId, Words};
use super::frame::Frame;
use super::interpreter::Interpreter;
use super::limits;
use super::policy::Treatment;
use super::runtime::Builtin;
use super::value::{Atom, Value};
use crate::analysis::go::executable::FunctionId;

/// An interface and an error.
const RESULT_WORDS: usize = 4;

impl<'a> Interpreter<'a> {
    pub(super) fn peek(&mut self, function: FunctionId, depth: usize) -> Words {
        if let Some(known) = self.peeked.get(&function) {
            return known.clone();
        }
        let is_wanted = matches!(
            self.callee(function).treatment,
            Treatment::Peek | Treatment::FollowWithClient | Treatment::Follow
        );
        if depth > limits::PEEK_DEPTH || !is_wanted {
            return Words::default();
        }
        self.peeked.insert(function, Words::default());
        let context = ContextId(self.machine.contexts.len() as u32);
        let arguments = Words::of(&[self.named_receiver(function)]);
        // A context that is marked as queued is never added to the queue, so this one runs only here.
        self.machine.contexts.push(Context { is_queued: true, ..Context::new(function, arguments) });
        self.machine.is_peeking = true;
        let returned = self.interpret(context);
        self.machine.is_peeking = false;

        let registers = Vec::from_iter(
            returned.registers.iter().take(RESULT_WORDS).map(|word| self.types_in(*word, depth)),
        );
        self.peeked.insert(function, Words::of(&registers));
        Words::of(&registers)
    }

    fn types_in(&mut self, word: Value, depth: usize) -> Value {
        let mut types = Value::NOTHING;
        for atom in self.machine.values.atoms(word) {
            let more = match atom {
                Atom::Returned(callee, index) => self.peek(callee, depth + 1).word(index.into()),
                Atom::Itab { interface, .. } => self.machine.typed(self.machine.types.get(interface)),
                _ => self.machine.pointee(atom).map_or(Value::UNKNOWN, |ty| self.machine.pointer_to_any(ty)),
            };
            types = self.machine.values.union(types, more);
        }
        // A result has one type on every path, so one path that shows it is enough.
        match self.machine.values.filter(types, |atom| atom != Atom::Unknown) {
            Value::NOTHING => Value::UNKNOWN,
            types => types,
        }
    }

    pub(super) fn call_while_peeking(
        &mut self,
        frame: &mut Frame<'a>,
        function: FunctionId,
        builtin: Option<Builtin>,
        arguments: &Words,
    ) -> Words {
        match builtin {
            Some(
                builtin @ (Builtin::New | Builtin::Allocate | Builtin::Assert | Builtin::AssertByDescriptor),
            ) => builtin.call(&mut self.machine, frame, arguments),
            Some(_) => Words::default(),
            None => {
                Words::of(&[0, 1, 2].map(|index| self.machine.values.one(Atom::Returned(function, index))))
            }
        }
    }

    /// What a method's name says about its receiver.
    pub(super) fn named_receiver(&mut self, function: FunctionId) -> Value {
        let function = self.machine.executable.function(function);
        let symbol = function.symbol();
        let is_method = function.name().contains("(*") && !symbol.name.contains(['.', '-']);
        match self.machine.index.get(symbol.package, symbol.receiver) {
            Some(ty) if is_method && !function.name().contains('[') => self.machine.pointer_to_any(ty),
            _ => Value::UNKNOWN,
        }
    }
}
