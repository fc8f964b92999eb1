//! Calls: direct, through a closure or through an interface.

use std::rc::Rc;

use super::cells::Cells;
use super::context::{Context, ContextId, Made, Words};
use super::frame::Frame;
use super::heap::ITAB_METHODS;
use super::interpreter::{Called, Callee, Interpreter, Mode};
use super::runtime::{Builtin, Key};
use super::scope::{Callers, Tracking, Treatment};
use super::value::{Atom, Value};
use crate::gobinary::executable::{FunctionId, Kind, Method, Type, TypeId};
use crate::gobinary::isa::{Op, Register};

/// How much of the stack is taken for arguments when the callee is not known yet.
const UNKNOWN_ARGUMENT_BYTES: i32 = 1024;
const MAX_PEEK_DEPTH: usize = 4;
/// An interface with more implementations than this says too little about the receiver.
const MAX_IMPLEMENTERS: usize = 64;

impl<'a> Interpreter<'a, '_> {
    pub fn callee(&mut self, id: FunctionId) -> &mut Callee {
        let function = self.machine.executable.function(id);
        self.callees.entry(id).or_insert_with(|| Callee {
            builtin: Builtin::named(function.name()),
            argument_words: function.argument_words(),
            contexts: [0; 4],
            cost: 0,
            is_notable: false,
        })
    }

    /// `outgoing` is how far above the stack pointer the arguments on the stack are.
    pub fn call_address(&mut self, frame: &mut Frame, target: u64, outgoing: i32) {
        let start = frame.state.stack_pointer + outgoing;
        let Some(function) = self.machine.executable.function_at(target) else {
            return frame.state.forget_registers();
        };
        let bytes = self.machine.executable.function(function).argument_bytes();
        let arguments = self.arguments(frame, start..start + bytes);
        let results = self.call_function(frame, function, arguments, None);
        self.finish(frame, start, bytes, &results);
    }

    /// `before` holds the operations of the block that lead up to the call.
    pub fn call_indirect(&mut self, frame: &mut Frame, code: Register, before: &[Op]) {
        let start = frame.state.stack_pointer + self.isa.outgoing_offset();
        let arguments = self.arguments(frame, start..start + UNKNOWN_ARGUMENT_BYTES);
        let targets = self.machine.values.atoms(frame.state.get(code));
        let is_concrete = |atom: &Atom| matches!(atom, Atom::Method { concrete: Some(_), .. });

        let mut all: Vec<Words> = Vec::new();
        for target in targets.iter() {
            match *target {
                Atom::Code(function) => all.push(self.call_closure(frame, function, &arguments)),
                Atom::Method { concrete: None, .. } if targets.iter().any(is_concrete) => {}
                Atom::Method { interface, concrete, index } => {
                    all.extend(self.call_method(frame, interface, concrete, index, &arguments));
                }
                _ => {}
            }
        }
        if all.is_empty()
            && self.mode == Mode::Follow
            && let Some(index) = method_index(before, code)
        {
            let arguments = self.shared(frame, &Words::of(&arguments.registers));
            all.push(self.library.invoke_unknown(self.machine, index, &arguments));
        }
        let results = all.into_iter().reduce(|one, other| one.union(&other, &mut self.machine.values));
        let mut results = results.unwrap_or_default();
        // Other callees may be unknown, so the numbers that these return prove nothing.
        if frame.state.get(code).is_open() {
            results = results.map(|value| self.machine.values.opened(value));
        }
        self.finish(frame, start, 0, &results);
    }

    fn arguments(&mut self, frame: &Frame, stack: std::ops::Range<i32>) -> Words {
        let registers = self.isa.arguments().iter().map(|register| frame.state.get(*register)).collect();
        Words { registers, stack: frame.state.slots.cut(stack), closure: frame.state.get(self.isa.closure()) }
    }

    fn shared(&mut self, frame: &mut Frame, arguments: &Words) -> Words {
        for pair in arguments.registers.windows(2) {
            self.machine.learn_length(pair[0], pair[1]);
        }
        arguments.map(|value| frame.share(self.machine, value))
    }

    fn finish(&mut self, frame: &mut Frame, start: i32, bytes: i32, results: &Words) {
        self.machine.fuel -= 16;
        frame.state.forget_registers();
        for (register, value) in self.isa.arguments().iter().zip(&results.registers) {
            frame.state.set(*register, *value);
        }
        let used = results.stack.0.last().map_or(0, |(offset, _)| offset + 1).max(bytes);
        if !frame.state.slots.within(start..start + used).is_empty() {
            Rc::make_mut(&mut frame.state.slots).clear(start..start + used);
        }
        frame.returned =
            Cells(results.stack.0.iter().map(|(offset, value)| (start + offset, *value)).collect());
    }

    fn call_closure(&mut self, frame: &mut Frame, function: FunctionId, arguments: &Words) -> Words {
        let mut closures = Vec::new();
        let shared = frame.share(self.machine, arguments.closure);
        for closure in self.machine.values.atoms(shared).iter() {
            let code = self.machine.load_from(*closure, 0, 8);
            if self.machine.values.any(code, |atom| *atom == Atom::Code(function)) {
                closures.push(*closure);
                if self.machine.function_of(self.machine.site.context) != function {
                    self.called.insert(Called::Closure(function, *closure));
                }
            }
        }
        let closure = self.machine.values.set(closures, false);
        self.call_function(
            frame,
            function,
            Words { closure, ..arguments.clone() },
            Some(Made::Closure(function)),
        )
    }

    fn call_function(
        &mut self,
        frame: &mut Frame,
        function: FunctionId,
        mut arguments: Words,
        needs: Option<Made>,
    ) -> Words {
        let Callee { builtin, argument_words, .. } = *self.callee(function);
        match (builtin, self.mode) {
            (Some(Builtin::New | Builtin::Allocate), Mode::Peek) => {
                let types = [0, 1].map(|index| self.machine.concrete_types(arguments.word(index)));
                let ty = &types[usize::from(builtin == Some(Builtin::Allocate))];
                return Words::of(&Vec::from_iter(ty.first().map(|ty| self.machine.pointer_to_any(*ty))));
            }
            (Some(Builtin::Assert | Builtin::AssertByDescriptor), _) | (Some(_), Mode::Follow) => {}
            (Some(_), Mode::Peek) => return Words::default(),
            (None, Mode::Peek) => {
                return Words::of(
                    &[0, 1, 2].map(|index| self.machine.values.one(Atom::Returned(function, index))),
                );
            }
            (None, Mode::Follow) => {}
        }
        if let Some(builtin) = builtin {
            return self.call_builtin(frame, builtin, &arguments);
        }

        // The other registers hold what the caller happened to leave there.
        arguments.registers.truncate(argument_words);
        arguments.stack.clear(self.machine.executable.function(function).argument_bytes()..i32::MAX);
        if !matches!(needs, Some(Made::Closure(_))) && !self.is_closure(function, arguments.closure, frame) {
            arguments.closure = Value::UNKNOWN;
        }
        let arguments = self.shared(frame, &arguments);
        if let Some(results) = self.library.call(self.machine, function, &arguments) {
            return results;
        }
        match self.machine.scope.treatment(function) {
            Treatment::Follow => self.follow(function, arguments, needs),
            Treatment::FollowIfHandedSomething if self.hands_something(&arguments) => {
                self.follow(function, arguments, needs)
            }
            Treatment::Peek => self.peek(function, 0),
            _ => Words::default(),
        }
    }

    /// The compiler calls a closure directly when it knows which one it is.
    fn is_closure(&mut self, function: FunctionId, closure: Value, frame: &mut Frame) -> bool {
        if closure.is_empty() || !self.machine.executable.function(function).name().contains(".func") {
            return false;
        }
        let code = frame.load(self.machine, closure, 0, 8);
        if !self.machine.values.any(code, |atom| *atom == Atom::Code(function)) {
            return false;
        }
        let shared = frame.share(self.machine, closure);
        self.called
            .extend(self.machine.values.atoms(shared).iter().map(|atom| Called::Closure(function, *atom)));
        true
    }

    fn call_builtin(&mut self, frame: &mut Frame, builtin: Builtin, arguments: &Words) -> Words {
        if matches!(
            builtin,
            Builtin::BoxString | Builtin::MapAssign(_) | Builtin::MapAccess(_) | Builtin::Concatenate(_)
        ) {
            let strings = match builtin {
                Builtin::BoxString => 0..2,
                Builtin::Concatenate(count) => 1..1 + 2 * count,
                _ => 2..4,
            };
            for index in strings.step_by(2) {
                self.machine.learn_length(arguments.word(index), arguments.word(index + 1));
            }
        }
        let results = builtin.call(self.machine, frame, arguments);
        if builtin == Builtin::MapAssign(Key::String)
            && let Some(element) =
                self.machine.concrete_types(arguments.word(0)).first().and_then(|map| map.element())
        {
            let map = frame.share(self.machine, arguments.word(1));
            self.library.assigned(self.machine, element, map, arguments.word(2));
        }
        if matches!(builtin, Builtin::New | Builtin::Allocate)
            && let Some(ty) =
                self.machine.values.single(results.word(0)).and_then(|atom| self.machine.pointee(atom))
        {
            self.library.allocated(self.machine, ty, results.word(0));
        }
        results
    }

    fn hands_something(&mut self, arguments: &Words) -> bool {
        let atoms = arguments.values().flat_map(|value| self.machine.values.atoms(value).to_vec());
        atoms.collect::<Vec<_>>().into_iter().any(|atom| match atom {
            Atom::Token(_) => true,
            Atom::Itab { concrete: Some(ty), .. } => self.is_kind(self.machine.types.get(ty)),
            _ => false,
        })
    }

    pub fn is_kind(&mut self, ty: Type) -> bool {
        matches!(self.machine.scope.tracking(ty.pointee()), Tracking::Kind | Tracking::Identity)
    }

    fn call_method(
        &mut self,
        frame: &mut Frame,
        interface: TypeId,
        concrete: Option<TypeId>,
        index: u16,
        arguments: &Words,
    ) -> Vec<Words> {
        let interface = self.machine.types.get(interface);
        let Some(method) = interface.interface_method(index.into()) else { return Vec::new() };
        if self.mode == Mode::Peek {
            return Vec::from_iter(
                method.signature.map(|signature| self.machine.typed_words(&[], signature.results())),
            );
        }
        let is_token = self.machine.values.any(arguments.word(0), |atom| matches!(atom, Atom::Token(_)));
        let candidates = match concrete {
            Some(concrete) => vec![concrete],
            None if is_token => Vec::new(),
            None => self.implementers(interface),
        };
        let mut all = Vec::new();
        for candidate in candidates {
            let ty = self.machine.types.get(candidate);
            let Some(function) = self.own_method(ty, method.name) else { continue };
            self.called.insert(Called::Method(function));
            let mut arguments = arguments.clone();
            let receiver = frame.share(self.machine, arguments.word(0));
            arguments.registers[0] = self.receiver(ty, receiver);
            all.push(self.call_function(frame, function, arguments, Some(Made::Type(candidate))));
        }
        if all.is_empty() || concrete.is_none() {
            let used = method.signature.map(|signature| self.machine.used_by(signature, arguments));
            let arguments = self.shared(frame, &used.unwrap_or_default());
            let concrete = concrete.map(|ty| self.machine.types.get(ty));
            all.push(self.library.invoke(self.machine, interface, concrete, method, &arguments));
        }
        all
    }

    pub fn own_method(&mut self, ty: Type, name: &str) -> Option<FunctionId> {
        let function = self.machine.executable.implementation(ty, name)?;
        (self.machine.scope.treatment(function) == Treatment::Follow).then_some(function)
    }

    /// The data words that fit a concrete type. Joined paths lose which itab came with which.
    pub fn receiver(&mut self, ty: Type, data: Value) -> Value {
        let expected = ty.pointee();
        let is_pointer_shaped =
            expected.kind() != Kind::Struct || ty.kind() != Kind::Pointer && ty.size() == 8;
        if is_pointer_shaped {
            return data;
        }
        let atoms = self.machine.values.atoms(data);
        let fits = |atom: &&Atom| match **atom {
            Atom::Heap(..) => {
                self.machine.pointee(**atom).is_none_or(|ty| ty.id == expected.id || is_outer(ty, expected))
            }
            Atom::Static(_) => true,
            _ => false,
        };
        let fitting: Vec<Atom> = atoms.iter().filter(fits).copied().collect();
        if fitting.is_empty() {
            self.machine.pointer_to_any(expected)
        } else {
            self.machine.values.set(fitting, false)
        }
    }

    /// The program's types that have all the methods of one of its own interfaces.
    fn implementers(&mut self, interface: Type<'a>) -> Vec<TypeId> {
        if let Some(known) = self.implementers.get(&interface.id) {
            return known.clone();
        }
        let mut found = Vec::new();
        if self.machine.scope.callers_of(interface) == Callers::Program {
            for id in self.own_types() {
                let ty = self.machine.types.get(id);
                self.machine.fuel -= 4;
                let fits = |wanted: Method| {
                    let signature = ty.method(wanted.name).and_then(|method| method.signature);
                    signature.is_some_and(|found| Some(found.id) == wanted.signature.map(|wanted| wanted.id))
                };
                if interface.interface_methods().all(fits) {
                    found.push(id);
                }
            }
        }
        found.truncate(MAX_IMPLEMENTERS);
        self.implementers.entry(interface.id).or_insert(found).clone()
    }

    fn own_types(&mut self) -> Vec<TypeId> {
        let machine = &mut *self.machine;
        let list = || {
            let named = machine.types.named().filter(|ty| ty.kind() != Kind::Interface);
            let own = named.filter(|ty| machine.scope.is_own(ty.package()));
            own.flat_map(|ty| [Some(ty.id), ty.pointer().map(|pointer| pointer.id)]).flatten().collect()
        };
        self.own_types.get_or_insert_with(list).clone()
    }

    /// The types of a library function's results, from its code.
    fn peek(&mut self, function: FunctionId, depth: usize) -> Words {
        if let Some(known) = self.peeked.get(&function) {
            return known.clone();
        }
        if depth > MAX_PEEK_DEPTH || self.machine.scope.treatment(function) == Treatment::Skip {
            return Words::default();
        }
        self.peeked.insert(function, Words::default());
        let context = ContextId(self.machine.contexts.len() as u32);
        let arguments = Words::of(&[self.named_receiver(function)]);
        // It is never queued, since it looks as if it were already.
        self.machine.contexts.push(Context { is_queued: true, ..Context::new(function, arguments) });
        self.mode = Mode::Peek;
        let returned = self.interpret(context);
        self.mode = Mode::Follow;

        let mut registers = Vec::new();
        for value in returned.registers.iter().take(4) {
            let mut types = Value::UNKNOWN;
            for atom in self.machine.values.atoms(*value).iter() {
                let more = match *atom {
                    Atom::Returned(callee, index) => self.peek(callee, depth + 1).word(index.into()),
                    Atom::Itab { interface, .. } => self.machine.typed(self.machine.types.get(interface)),
                    _ => self
                        .machine
                        .pointee(*atom)
                        .map_or(Value::UNKNOWN, |ty| self.machine.pointer_to_any(ty)),
                };
                types = self.machine.values.union(types, more);
            }
            registers.push(types);
        }
        self.peeked.insert(function, Words::of(&registers));
        Words::of(&registers)
    }

    /// What a method's name says about its receiver.
    pub fn named_receiver(&mut self, function: FunctionId) -> Value {
        let function = self.machine.executable.function(function);
        let symbol = function.symbol();
        match self.machine.scope.type_named(symbol.package, symbol.receiver) {
            Some(ty) if function.name().contains("(*") => {
                self.machine.pointer_to_any(self.machine.types.get(ty))
            }
            _ => Value::UNKNOWN,
        }
    }
}

/// Whether a struct starts with another, so that one pointer serves for both.
fn is_outer(outer: Type, inner: Type) -> bool {
    let firsts = std::iter::successors(Some(outer), |ty| ty.fields().next().map(|field| field.ty));
    firsts.take(4).any(|ty| ty.id == inner.id)
}

/// The place in an itab that the called address was loaded from.
fn method_index(before: &[Op], code: Register) -> Option<u64> {
    let offset = before.iter().rev().take(64).find_map(|op| match *op {
        Op::Load { to, base, offset, .. } if to == code => {
            Some(offset).filter(|_| base != Register::STACK).or(Some(0))
        }
        _ => None,
    })?;
    (ITAB_METHODS..4096).contains(&offset).then(|| (offset - ITAB_METHODS) as u64 / 8)
}
