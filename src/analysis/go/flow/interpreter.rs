//! Runs a function on sets of values, block by block, until no block learns anything new.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::body::{Block, Body, Exit, unread_registers};
use super::callees::{Callbacks, Callee};
use super::compare::Outcome;
use super::context::{ContextId, Gap, Site, Words};
use super::frame::Frame;
use super::guard::Guard;
use super::library::Library;
use super::limits;
use super::machine::Machine;
use super::object::Role;
use super::policy::Tracking;
use super::state::{Direction, State};
use super::value::{Atom, Value};
use crate::analysis::go::executable::{FunctionId, Kind};
use crate::analysis::go::isa::{Condition, InstructionSet, Op, instruction_set};

pub struct Interpreter<'a> {
    pub machine: Machine<'a>,
    pub(super) library: Box<dyn Library<'a> + 'a>,
    pub(super) isa: &'static dyn InstructionSet,
    /// How many runs are under way, one inside the other.
    pub(super) depth: usize,
    /// How often the queue has been gone through.
    pub(super) round: u32,
    bodies: FxHashMap<FunctionId, Rc<Body<'a>>>,
    pub(super) callees: FxHashMap<FunctionId, Callee>,
    /// Contexts by function, level of detail and what the level sees of the arguments.
    pub(super) contexts: FxHashMap<(FunctionId, usize, Words), ContextId>,
    pub(super) peeked: FxHashMap<FunctionId, Words>,
    pub(super) callbacks: Callbacks,
    /// For a developer: gets the value that each operation of one context gives.
    watch: Option<(ContextId, Vec<Replayed>)>,
}

/// An operation's index, with the guard and the words there.
type Replayed = (usize, Guard, Words);

/// The blocks of one run that are yet to be interpreted.
struct Agenda {
    states: Vec<Option<Box<State>>>,
    waiting: BTreeSet<usize>,
    visits: Vec<u8>,
    /// The state at each return, by its block.
    returns: Vec<(usize, State)>,
    /// How many registers surely hold results.
    result_words: usize,
    refuted: Vec<(u32, u32)>,
}

/// Where a function finds the arguments that are on the stack.
pub const INCOMING: i32 = 8;

impl<'a> Interpreter<'a> {
    pub fn new(machine: Machine<'a>, library: Box<dyn Library<'a> + 'a>) -> Self {
        Self {
            isa: instruction_set(machine.executable.memory.architecture),
            machine,
            library,
            depth: 0,
            round: 0,
            bodies: FxHashMap::default(),
            callees: FxHashMap::default(),
            contexts: FxHashMap::default(),
            peeked: FxHashMap::default(),
            callbacks: Callbacks::default(),
            watch: None,
        }
    }

    pub fn body(&mut self, function: FunctionId) -> Rc<Body<'a>> {
        let Self { machine, isa, .. } = self;
        let read = || {
            let body = Body::read(machine.executable, *isa, &*machine.policy, function);
            machine.fuel -= 4 * body.ops.len() as i64;
            machine.assertion_caches.extend(&body.assertion_caches);
            machine.likely_lengths.extend(body.likely_strings(machine.executable));
            Rc::new(body)
        };
        self.bodies.entry(function).or_insert_with(read).clone()
    }

    /// Runs a context once more, and gives each operation that it gets to, with the guard there. The words are
    /// a call's arguments, or what any other operation sets or stores.
    pub fn replay(&mut self, context: ContextId) -> Vec<Replayed> {
        self.watch = Some((context, Vec::new()));
        self.machine.context(context).trace = Default::default();
        self.interpret(context);
        self.watch.take().map(|(_, steps)| steps).unwrap_or_default()
    }

    /// Interprets a context once, and gives its results.
    pub(super) fn interpret(&mut self, context: ContextId) -> Words {
        let function = self.machine.function_of(context);
        let body = self.body(function);
        let outer_site = self.machine.site;
        self.machine.site = Site { context, pc: body.unread.unwrap_or(body.entry), guard: Guard::ALWAYS };
        if body.unread.is_some() {
            self.machine.note(Gap::UnreadCode);
        }
        self.depth += 1;

        let mut frame = Frame::new(body.clone(), self.entry_state(context), self.isa.outgoing_offset());
        let mut agenda = Agenda {
            states: vec![None; body.blocks.len()],
            waiting: BTreeSet::from([0]),
            visits: vec![0; body.blocks.len()],
            returns: Vec::new(),
            result_words: 0,
            refuted: Vec::new(),
        };
        self.machine.fuel -= body.blocks.len() as i64;
        agenda.states[0] = Some(Box::new(frame.state.clone()));
        while let Some(block) = agenda.waiting.pop_first().filter(|_| !self.machine.is_exhausted()) {
            // A block outside any loop comes up once, so its state need not be kept.
            let waiting = &mut agenda.states[block];
            if let Some(state) = if body.blocks[block].is_in_loop { waiting.clone() } else { waiting.take() }
            {
                frame.state = *state;
                self.run_from(block, &mut frame, &mut agenda);
            }
        }
        let results = self.results(function, &mut frame, agenda.returns);
        let context = self.machine.context(context);
        context.result_words = agenda.result_words;
        context.trace.refuted = agenda.refuted;
        context.trace.visited = agenda.visits.iter().map(|visits| *visits > 0).collect();

        self.depth -= 1;
        self.machine.site = outer_site;
        results
    }

    fn entry_state(&mut self, context: ContextId) -> State {
        let arguments = &self.machine.context(context).arguments;
        let mut state = State::new();
        for (register, value) in self.isa.arguments().iter().zip(&arguments.registers) {
            state.set(*register, *value);
        }
        state.set(self.isa.closure(), arguments.closure);
        state.slots = Rc::new(arguments.stack.cut(-INCOMING..i32::MAX));
        state
    }

    fn results(
        &mut self,
        function: FunctionId,
        frame: &mut Frame<'a>,
        mut returns: Vec<(usize, State)>,
    ) -> Words {
        self.unset_results_beside_errors(&mut returns);
        let Some((_, mut exit)) = returns.pop() else { return Words::nothing() };
        for (_, state) in &returns {
            exit.join(state, Direction::Forward, &mut self.machine, &frame.body);
        }
        let function = self.machine.executable.function(function);
        let registers = self.isa.arguments().iter().map(|register| exit.get(*register)).collect();
        let mut stack = exit.slots.cut(INCOMING..INCOMING + function.argument_bytes());
        // Arguments lie beside the results. If they counted, every caller would run again for each new one.
        for slot in function.argument_slots() {
            stack.clear(slot);
        }
        frame.escape_dropped(&mut self.machine);
        // Only a register that is not a result can still point into the frame.
        let forget_frame = |atom| Some(if matches!(atom, Atom::Frame(_)) { Atom::Unknown } else { atom });
        Words { registers, stack, closure: Value::UNKNOWN }
            .map(|value| self.machine.values.map(value, forget_frame))
    }

    /// The `""` of `return "", err` is no namespace that anybody uses. Such a return is known by its zeros, which
    /// end where another return has the two zeros of a nil error.
    fn unset_results_beside_errors(&self, returns: &mut [(usize, State)]) {
        let registers = self.isa.arguments();
        for index in 0..returns.len() {
            let zeros = registers
                .iter()
                .take_while(|register| returns[index].1.get(**register) == Value::ZERO)
                .count();
            let Some(error) = registers.get(zeros..zeros + 2) else { continue };
            if returns
                .iter()
                .any(|(_, other)| error.iter().all(|register| other.get(*register) == Value::ZERO))
            {
                registers[..zeros].iter().for_each(|register| returns[index].1.set(*register, Value::UNSET));
            }
        }
    }

    /// Runs a block, and goes round and round if it is in a loop whose count is known.
    fn run_from(&mut self, mut index: usize, frame: &mut Frame<'a>, agenda: &mut Agenda) {
        let body = frame.body.clone();
        agenda.visits[index] = agenda.visits[index].saturating_add(1);
        let mut has_gone_round = false;
        for steps in 0.. {
            let block = &body.blocks[index];
            self.run_block(block, frame);
            let ways = self.ways_out(index, frame, agenda);
            if let [(next, guard)] = ways[..]
                && guard == frame.state.guard
                && block.is_counted
                && body.blocks[next].is_counted
                && steps < limits::COUNTED_STEPS
            {
                has_gone_round |= next <= index;
                index = next;
                agenda.visits[index] = agenda.visits[index].max(1);
                continue;
            }
            for (next, guard) in ways {
                let direction = match agenda.visits[next] {
                    _ if next > index && !(has_gone_round && body.blocks[next].is_counted) => {
                        Direction::Forward
                    }
                    limits::VISITS.. => Direction::GivingUp,
                    _ => Direction::Back,
                };
                self.go_on([index, next], direction, guard, frame, agenda);
            }
            return frame.escape_dropped(&mut self.machine);
        }
    }

    /// Takes the frame's state along one way out of a block.
    fn go_on(
        &mut self,
        [from, to]: [usize; 2],
        direction: Direction,
        guard: Guard,
        frame: &Frame<'a>,
        agenda: &mut Agenda,
    ) {
        let (block, next) = (&frame.body.blocks[from], &frame.body.blocks[to]);
        let mut state = Box::new(frame.state.clone());
        state.guard = guard;
        if block.is_in_loop && !next.is_in_loop {
            state.guard = self.machine.values.guards.after_loop(guard);
        }
        match block.exit {
            Exit::Branch { condition: Condition::Equal, taken: equal, otherwise: other }
            | Exit::Branch { condition: Condition::NotEqual, otherwise: equal, taken: other }
                if equal == to && other != to =>
            {
                self.assume_equal(&mut state)
            }
            Exit::Assert(_) => self.assume_equal(&mut state),
            _ => {}
        }
        let is_changed = match &mut agenda.states[to] {
            Some(known) => known.join(&state, direction, &mut self.machine, &frame.body),
            empty => empty.replace(state).is_none(),
        };
        if is_changed {
            agenda.waiting.insert(to);
        }
    }

    /// What follows once an interface's first word has turned out to be nil, or to be of some type.
    fn assume_equal(&mut self, state: &mut State) {
        let (mut register, (mut tested, mut constant)) = (state.compared.0, state.comparison);
        let is_type = |atom| matches!(atom, Atom::Itab { .. } | Atom::Type(_));
        if state.get(state.compared.1) == constant
            && self.machine.values.exact(constant).is_none_or(|it| it == Atom::Unknown)
        {
            (register, tested, constant) = (state.compared.1, constant, tested);
        }
        if state.get(register) != tested {
            return;
        }
        // A conversion leaves a nil itab as it is, so without this the result would seem to be of the old interface.
        if constant == Value::ZERO && self.machine.values.any(tested, is_type) {
            return state.set(register, Value::ZERO);
        }
        let Some(Atom::Type(ty) | Atom::Itab { concrete: Some(ty), .. }) =
            self.machine.values.exact(constant)
        else {
            return;
        };
        let pointer = self.machine.types.get(ty);
        if pointer.kind() != Kind::Pointer {
            return;
        }
        // Which word is the interface's data is not known. If it has just come from a call, it is the next.
        let (asserted, arguments) = (pointer.pointee(), self.isa.arguments());
        if let Some(data) = arguments.iter().skip_while(|it| **it != register).nth(1)
            && state.get(*data) == Value::UNKNOWN
            && state.is_live & 1 << data.0 != 0
        {
            state.set(*data, self.machine.pointer_to_any(asserted));
        }
        // A word that may be this API object or others is taken to be the one that was asserted.
        if self.machine.policy.tracking(asserted) == Tracking::Kind {
            state.change_all(|value| self.machine.narrow_to(value, asserted));
        }
    }

    /// The blocks that may come next, each with the settings under which it does.
    fn ways_out(&mut self, index: usize, frame: &mut Frame<'a>, agenda: &mut Agenda) -> Vec<(usize, Guard)> {
        let (state, block) = (&frame.state, &frame.body.blocks[index]);
        let mut ways = match &block.exit {
            Exit::Stop => Vec::new(),
            Exit::Return => {
                self.leave(index, frame, agenda);
                Vec::new()
            }
            Exit::Goto(next) | Exit::Assert(next) => vec![(*next, Guard::ALWAYS)],
            Exit::Branch { condition, taken, otherwise } => {
                let mut outcome = self.test(state, *condition);
                if outcome == Outcome::EITHER {
                    outcome = self.test_of_data(state, *condition).unwrap_or(outcome);
                }
                let Outcome { yes, no } = outcome;
                vec![(*taken, yes), (*otherwise, no)]
            }
            Exit::Switch { index, cases } => {
                let index = state.get(*index);
                cases
                    .iter()
                    .enumerate()
                    .map(|(case, next)| (*next, self.machine.takes_case(index, case)))
                    .collect()
            }
        };
        ways.retain_mut(|(next, guard)| {
            *guard = self.machine.values.guards.and(state.guard, *guard);
            if *guard == Guard::NEVER && !agenda.refuted.contains(&(index as u32, *next as u32)) {
                agenda.refuted.push((index as u32, *next as u32));
            }
            *guard != Guard::NEVER
        });
        ways
    }

    fn leave(&mut self, index: usize, frame: &Frame<'a>, agenda: &mut Agenda) {
        let (registers, ops) = (self.isa.arguments(), &frame.body.ops[frame.body.blocks[index].ops.clone()]);
        for pair in registers.windows(2).take(7) {
            self.machine.learn_length(frame.state.get(pair[0]), frame.state.get(pair[1]));
        }
        // `return f()` sets no register at all.
        let mut since_call = ops.iter().rev().take_while(|op| !op.is_call());
        let passes_on =
            ops.iter().any(|op| op.is_call()) && since_call.all(|op| op.written() != Some(registers[0]));
        let passed_on = if passes_on { frame.result_words } else { 0 };
        agenda.result_words = agenda.result_words.max(unread_registers(ops, registers)).max(passed_on);
        agenda.returns.retain(|(block, _)| *block != index);
        agenda.returns.push((index, frame.state.clone()));
    }

    pub(super) fn test(&mut self, state: &State, condition: Condition) -> Outcome {
        self.machine.compare(state.comparison.0, condition, state.comparison.1)
    }

    /// A test of whether a field of an API object is set. It matters only beside a setting, and refutes no way by
    /// itself, since the object may have changed since the last test.
    fn test_of_data(&mut self, state: &State, condition: Condition) -> Option<Outcome> {
        let (register, Atom::Heap(object, offset)) = state.last_load? else { return None };
        let is_test = register == state.compared.0 && state.comparison.1 == Value::ZERO;
        let guards = &mut self.machine.values.guards;
        if !is_test || self.machine.objects[object].role != Role::Api || state.guard == Guard::ALWAYS {
            return None;
        }
        let is_set = guards.ask_of_data(format!("{} {offset}", object.0));
        let [set, unset] = [is_set, guards.not(is_set)]
            .map(|it| if guards.and(state.guard, it) == Guard::NEVER { Guard::ALWAYS } else { it });
        match condition {
            Condition::Equal => Some(Outcome { yes: unset, no: set }),
            Condition::NotEqual => Some(Outcome { yes: set, no: unset }),
            _ => None,
        }
    }

    fn run_block(&mut self, block: &Block, frame: &mut Frame<'a>) {
        let body = frame.body.clone();
        self.machine.site.guard = self.machine.values.guards.forget_data(frame.state.guard);
        frame.state.last_load = None;
        self.machine.fuel -= 4 + block.ops.len() as i64;
        for index in block.ops.clone() {
            self.machine.site.pc = body.pc(index);
            let (op, before) = (body.ops[index], &body.ops[block.ops.start..index]);
            let is_watched =
                self.watch.as_ref().is_some_and(|(context, _)| *context == self.machine.site.context);
            let mut seen = is_watched.then(|| self.operands(frame, op));
            match op {
                Op::Call { target } => self.call_address(frame, target, self.isa.outgoing_offset()),
                // A jump out of the function hands on the function's own arguments.
                Op::Jump { target } if matches!(block.exit, Exit::Return) => {
                    self.call_address(frame, target, INCOMING)
                }
                Op::CallIndirect { code } => self.call_indirect(frame, code, before),
                _ => self.step(frame, op, block),
            }
            if let (Some(seen), Some((_, steps))) = (&mut seen, &mut self.watch) {
                seen.registers.extend(op.written().map(|register| frame.state.get(register)));
                steps.push((index, self.machine.site.guard, seen.clone()));
            }
            if op.is_call() && self.machine.is_exhausted() {
                return;
            }
        }
    }

    fn operands(&self, frame: &Frame, op: Op) -> Words {
        let registers = match op {
            Op::Call { .. } => self.isa.arguments().to_vec(),
            Op::CallIndirect { code } => [&[code], self.isa.arguments()].concat(),
            Op::Store { from, base, .. } => vec![from, base],
            Op::Compare { left, right } => vec![left, right],
            _ => Vec::new(),
        };
        Words::of(&Vec::from_iter(registers.into_iter().map(|register| frame.state.get(register))))
    }
}
