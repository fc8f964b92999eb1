//! A call of a known function: the runtime's, one that has a model, one that is followed, or any other.

use std::ops::Range;
use std::rc::Rc;

use super::callees::Callee;
use super::cells::Cells;
use super::context::{EdgeKind, Made, Words};
use super::escaped::Holder;
use super::frame::Frame;
use super::interpreter::Interpreter;
use super::object::Role;
use super::policy::{Tracking, Treatment};
use super::runtime::Builtin;
use super::value::{Atom, Case, Value};
use crate::analysis::go::executable::{FunctionId, Type};

/// How a call gets to its callee.
#[derive(Clone, Copy)]
pub struct Route {
    pub kind: EdgeKind,
    pub needs: [Option<Made>; 2],
}

impl Route {
    pub const DIRECT: Self = Self { kind: EdgeKind::Direct, needs: [None; 2] };
}

/// Where `runtime._defer` has its closure.
const DEFERRED_CLOSURE: i64 = 24;
/// How many pointers deep a library's struct is searched for a client.
const CLIENT_DEPTH: usize = 2;

impl<'a> Interpreter<'a> {
    pub(super) fn callee(&mut self, id: FunctionId) -> &mut Callee {
        let Self { machine, library, .. } = self;
        self.callees.entry(id).or_insert_with(|| {
            let function = machine.executable.function(id);
            let name = function.name();
            Callee {
                builtin: Builtin::named(name),
                treatment: machine.policy.treatment(id),
                has_model: library.has_model(machine, id),
                is_closure: [".func", ".deferwrap", ".gowrap", "-range", "-fm"]
                    .iter()
                    .any(|part| name.contains(part)),
                is_generic: name.contains('['),
                argument_words: function.argument_words(),
                argument_bytes: function.argument_bytes(),
                contexts: [0; 4],
                cost: 0,
                is_notable: false,
            }
        })
    }

    /// `outgoing` is how far above the stack pointer the arguments on the stack are.
    pub(super) fn call_address(&mut self, frame: &mut Frame<'a>, target: u64, outgoing: i32) {
        let start = frame.state.stack_pointer + outgoing;
        let Some(function) = self.machine.executable.function_at(target) else {
            // Code outside Go's tables is C's, which cgo lets keep no pointer.
            return frame.state.forget_registers();
        };
        let Callee { argument_bytes, is_closure, .. } = *self.callee(function);
        let mut arguments = self.arguments(frame, start..start + argument_bytes);
        // The compiler calls a closure directly when it knows which one it is.
        arguments.closure =
            if is_closure { self.closures_of(frame, function, arguments.closure) } else { Value::UNKNOWN };
        frame.result_words = 0;
        let results = self.call_function(frame, function, arguments, Route::DIRECT);
        self.finish(frame, start, argument_bytes, &results);
    }

    /// The closures of a function that a word may point to. One that is not known has escaped.
    fn closures_of(&mut self, frame: &mut Frame<'a>, function: FunctionId, closure: Value) -> Value {
        let is_on_stack = |atom| matches!(atom, Atom::Frame(_));
        let code = frame.load(&mut self.machine, closure, 0, 8);
        if self.machine.values.any(closure, is_on_stack)
            && !self.machine.values.any(code, |it| it == Atom::Code(function))
        {
            return Value::UNKNOWN;
        }
        let closure = frame.share(&mut self.machine, closure);
        self.machine.flat_map(closure, |machine, atom| match atom {
            _ if machine.code_of(atom).contains(&function) => machine.values.one(atom),
            Atom::Unknown | Atom::Function(_) => Value::UNKNOWN,
            _ => Value::NOTHING,
        })
    }

    pub(super) fn arguments(&mut self, frame: &Frame, stack: Range<i32>) -> Words {
        let registers = self.isa.arguments().iter().map(|register| frame.state.get(*register)).collect();
        Words { registers, stack: frame.state.slots.cut(stack), closure: frame.state.get(self.isa.closure()) }
    }

    /// The most registers that the next call can take.
    pub(super) fn live_registers(&self, frame: &Frame) -> usize {
        self.isa.arguments().iter().take_while(|register| frame.state.is_live & 1 << register.0 != 0).count()
    }

    /// Arguments as other functions see them.
    pub(super) fn shared(&mut self, frame: &mut Frame, arguments: &Words) -> Words {
        for pair in arguments.registers.windows(2) {
            self.machine.learn_length(pair[0], pair[1]);
        }
        arguments.map(|value| frame.share(&mut self.machine, value))
    }

    /// Gives each slice that is built on the stack for a library's call, as variadic arguments are, an array of its
    /// own. The compiler uses one place for many of them, so a shared variable would hold them all at once.
    pub(super) fn copy_slices(&mut self, frame: &mut Frame, arguments: &mut Words) {
        let on_stack = arguments.stack.0.iter_mut().map(|(_, word)| word);
        let mut words = Vec::from_iter(arguments.registers.iter_mut().chain(on_stack));
        for index in 2..words.len() {
            if let Some(Atom::Frame(start)) = self.machine.values.exact(*words[index - 2])
                && let Some(length @ 1..64) = self.machine.values.int(*words[index - 1])
                && *words[index - 1] == *words[index]
                && let Some(copy) = frame.copy_of(&mut self.machine, start, length as u32)
            {
                *words[index - 2] = copy;
            }
        }
    }

    pub(super) fn finish(&mut self, frame: &mut Frame, start: i32, bytes: i32, results: &Words) {
        self.machine.fuel -= 16;
        frame.state.forget_registers();
        for (register, value) in self.isa.arguments().iter().zip(&results.registers) {
            frame.state.set(*register, *value);
        }
        // A followed function leaves something in every register. The count of its results can be one short.
        let is_followed = results.registers.len() >= self.isa.arguments().len();
        let live = if is_followed { frame.result_words + 1 } else { usize::MAX };
        frame.state.is_live =
            self.isa.arguments().iter().take(live).fold(0, |bits, register| bits | 1 << register.0);

        let used = results.stack.0.last().map_or(0, |(offset, _)| offset + 1).max(bytes);
        if !frame.state.slots.within(start..start + used).is_empty() {
            Rc::make_mut(&mut frame.state.slots).clear(start..start + used);
        }
        frame.returned =
            Cells(results.stack.0.iter().map(|(offset, value)| (start + offset, *value)).collect());
    }

    pub(super) fn call_function(
        &mut self,
        frame: &mut Frame<'a>,
        function: FunctionId,
        mut arguments: Words,
        route: Route,
    ) -> Words {
        let callee = *self.callee(function);
        if self.machine.is_peeking {
            return self.call_while_peeking(frame, function, callee.builtin, &arguments);
        }
        if let Some(builtin) = callee.builtin {
            return self.call_builtin(frame, builtin, &arguments);
        }
        // The other registers hold what the caller happened to leave there.
        arguments.registers.truncate(callee.argument_words);
        arguments.stack.clear(callee.argument_bytes..i32::MAX);
        let live = self.live_registers(frame);
        if callee.treatment == Treatment::Ignore && !callee.has_model {
            self.escape_closures(frame, &arguments.registers[..live.min(arguments.registers.len())]);
            return Words::default();
        }
        if callee.treatment != Treatment::Follow {
            self.copy_slices(frame, &mut arguments);
        }
        let arguments = self.shared(frame, &arguments);
        if callee.has_model
            && let Some(results) = self.library.call(&mut self.machine, function, &arguments)
        {
            return results;
        }
        let mut results = if self.is_followed(function, &arguments, live) {
            let (results, words) = self.follow(function, arguments.clone(), route);
            frame.result_words = frame.result_words.max(words);
            results
        } else if callee.treatment == Treatment::Ignore {
            self.escape_closures(frame, &arguments.registers);
            Words::default()
        } else {
            let holder = if callee.is_generic { Holder::Unknown } else { Holder::Library };
            self.machine.escape_arguments(&arguments, live, holder);
            self.peek(function, 0)
        };
        if callee.has_model {
            self.library.returned(&mut self.machine, function, &arguments, &mut results);
        }
        results
    }

    fn escape_closures(&mut self, frame: &mut Frame<'a>, words: &[Value]) {
        for pair in words.windows(2) {
            // `sort.Sort` keeps nothing, but calls the methods of what it is given.
            let is_called = |atom| matches!(atom, Atom::Itab { concrete: Some(_), .. });
            if self.machine.values.any(pair[0], is_called) {
                let receiver = frame.share(&mut self.machine, pair[1]);
                self.machine.lend(pair[0], receiver);
            }
        }
        for word in words.iter().copied().filter(|word| *word != Value::UNKNOWN) {
            for case in self.machine.values.cases(word).iter() {
                let mut closure = case.atom;
                if let Atom::Frame(slot) = closure {
                    let first = frame.load_slot(&mut self.machine, slot, 8);
                    if self.machine.values.any(first, |atom| matches!(atom, Atom::Code(_))) {
                        let pointer = self.machine.values.one(closure);
                        let shared = frame.share(&mut self.machine, pointer);
                        closure = self.machine.values.exact(shared).unwrap_or(closure);
                    }
                }
                self.machine.escape_closure(Case { atom: closure, ..*case });
            }
        }
    }

    fn call_builtin(&mut self, frame: &mut Frame<'a>, builtin: Builtin, arguments: &Words) -> Words {
        if matches!(builtin, Builtin::Call | Builtin::DeferOnStack) {
            let mut closure = arguments.word(0);
            if builtin == Builtin::DeferOnStack {
                closure = frame.load(&mut self.machine, closure, DEFERRED_CLOSURE, 8);
            }
            self.call_closures(frame, &Words { closure, ..Words::default() });
            return Words::default();
        }
        let results = builtin.call(&mut self.machine, frame, arguments);
        if matches!(builtin, Builtin::New | Builtin::Allocate | Builtin::Box | Builtin::GrowSlice)
            && let Some(ty) =
                self.machine.values.atoms(results.word(0)).find_map(|atom| self.machine.pointee(atom))
        {
            self.library.allocated(&mut self.machine, ty, results.word(0));
        }
        results
    }

    /// Whether a call with these arguments goes into the function's code. `live` bounds their registers.
    pub(super) fn is_followed(&mut self, function: FunctionId, arguments: &Words, live: usize) -> bool {
        let counts_objects = match self.callee(function).treatment {
            Treatment::Follow => return true,
            Treatment::FollowWithClient => false,
            Treatment::FollowWithObject => true,
            Treatment::Peek | Treatment::Skip | Treatment::Ignore => return false,
        };
        let on_stack = arguments.stack.0.iter().map(|(_, value)| *value);
        let mut words =
            arguments.registers.iter().copied().take(live).chain(on_stack).chain([arguments.closure]);
        words.any(|word| self.holds_client(word, counts_objects, CLIENT_DEPTH))
    }

    /// Whether a word is a client, or points to a library's struct that holds one.
    fn holds_client(&mut self, word: Value, counts_objects: bool, depth: usize) -> bool {
        self.machine.values.atoms(word).any(|atom| {
            let types = self.machine.types;
            let machine = &mut self.machine;
            match atom {
                Atom::Itab { interface, .. } if machine.policy.is_client(types.get(interface)) => true,
                Atom::Itab { concrete: Some(ty), .. } => counts_objects && self.is_kind(types.get(ty)),
                Atom::Heap(id, _) => {
                    let (ty, role) =
                        (machine.objects[id].ty.map(|ty| types.get(ty)), machine.objects[id].role);
                    if ty.is_some_and(|ty| machine.policy.is_client(ty)) {
                        return true;
                    }
                    if depth == 0
                        || machine.objects[id].is_own
                        || !matches!(role, Role::Struct | Role::Local | Role::Array)
                    {
                        return false;
                    }
                    machine.subscribe_to_all(id);
                    machine.fuel -= machine.objects[id].cells.0.len() as i64;
                    let cells = machine.objects[id].cells.within(0..i32::MAX).to_vec();
                    cells.into_iter().any(|(_, word)| self.holds_client(word, counts_objects, depth - 1))
                }
                _ => false,
            }
        })
    }

    pub(super) fn is_kind(&mut self, ty: Type) -> bool {
        matches!(self.machine.policy.tracking(ty.pointee()), Tracking::Kind | Tracking::Identity)
    }
}
