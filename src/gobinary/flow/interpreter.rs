//! Runs a function on sets of values, block by block, until no block learns anything new.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Block, Body, Exit};
use super::context::{ContextId, Mention, Site, Words};
use super::frame::Frame;
use super::guard::Guard;
use super::library::Library;
use super::machine::Machine;
use super::runtime::Builtin;
use super::state::{Direction, State};
use super::value::{Atom, Value};
use crate::gobinary::executable::{FunctionId, TypeId};
use crate::gobinary::isa::{Condition, InstructionSet, Op, Register, instruction_set};

pub struct Interpreter<'a, 'run> {
    pub machine: &'run mut Machine<'a>,
    pub library: &'run mut dyn Library<'a>,
    pub isa: &'static dyn InstructionSet,
    pub mode: Mode,
    /// How many runs are under way, one inside the other.
    pub depth: usize,
    /// How often the queue has been gone through.
    pub round: u32,
    bodies: FxHashMap<FunctionId, Rc<Body>>,
    pub callees: FxHashMap<FunctionId, Callee>,
    /// Contexts by function, level of detail and what the level sees of the arguments.
    pub contexts: FxHashMap<(FunctionId, usize, Words), ContextId>,
    pub peeked: FxHashMap<FunctionId, Words>,
    /// The closures and methods that some call was seen to reach.
    pub called: FxHashSet<Called>,
    pub implementers: FxHashMap<TypeId, Vec<TypeId>>,
    pub own_types: Option<Vec<TypeId>>,
    pub callbacks: FxHashMap<Mention, Vec<(ContextId, Guard)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Follow,
    /// In a library's function, only to learn the types of its results.
    Peek,
}

/// What is remembered about a function that is called.
#[derive(Clone, Copy)]
pub struct Callee {
    pub builtin: Option<Builtin>,
    pub argument_words: usize,
    /// How many contexts it has at each level of detail.
    pub contexts: [usize; 4],
    /// The most fuel that one run took, with the runs inside it.
    pub cost: i64,
    /// Whether the library's model noted something in it, or in what it calls.
    pub is_notable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Called {
    Closure(FunctionId, Atom),
    Method(FunctionId),
}

/// The blocks of one run that are yet to be interpreted.
struct Agenda {
    states: Vec<Option<Box<State>>>,
    waiting: BTreeSet<usize>,
    visits: Vec<u8>,
    exit: Option<State>,
}

/// Where a function finds the arguments that are on the stack.
pub const INCOMING: i32 = 8;
const MAX_VISITS: u8 = 24;
const MAX_COUNTED_STEPS: usize = 2048;

impl<'a, 'run> Interpreter<'a, 'run> {
    pub fn new(machine: &'run mut Machine<'a>, library: &'run mut dyn Library<'a>) -> Self {
        Self {
            isa: instruction_set(machine.executable.memory.architecture),
            machine,
            library,
            mode: Mode::Follow,
            depth: 0,
            round: 0,
            bodies: FxHashMap::default(),
            callees: FxHashMap::default(),
            contexts: FxHashMap::default(),
            peeked: FxHashMap::default(),
            called: FxHashSet::default(),
            implementers: FxHashMap::default(),
            own_types: None,
            callbacks: FxHashMap::default(),
        }
    }

    fn body(&mut self, function: FunctionId) -> Rc<Body> {
        let Self { machine, isa, .. } = self;
        let read = || {
            let body = Body::read(machine.executable, *isa, &*machine.scope, function);
            machine.fuel -= 4 * body.ops.len() as i64;
            Rc::new(body)
        };
        self.bodies.entry(function).or_insert_with(read).clone()
    }

    /// Interprets a context once, and gives its results.
    pub fn interpret(&mut self, context: ContextId) -> Words {
        let function = self.machine.function_of(context);
        let body = self.body(function);
        let outer_body = self.machine.body.replace(body.clone());
        let outer_site = self.machine.site;
        self.machine.site = Site { context, pc: body.entry, guard: Guard::ALWAYS };
        self.depth += 1;

        let mut frame = Frame::new(body.clone(), self.entry_state(context));
        let mut agenda = Agenda {
            states: vec![None; body.blocks.len()],
            waiting: BTreeSet::from([0]),
            visits: vec![0; body.blocks.len()],
            exit: None,
        };
        self.machine.fuel -= body.blocks.len() as i64;
        agenda.states[0] = Some(Box::new(frame.state.clone()));
        while let Some(block) = agenda.waiting.pop_first().filter(|_| !self.machine.is_exhausted()) {
            // A block outside any loop comes up once, so its state need not be kept.
            let waiting = &mut agenda.states[block];
            let state = if body.blocks[block].is_in_loop { waiting.clone() } else { waiting.take() };
            agenda.visits[block] = agenda.visits[block].saturating_add(1);
            if let Some(state) = state.filter(|_| agenda.visits[block] <= MAX_VISITS) {
                frame.state = *state;
                self.run_from(block, &mut frame, &mut agenda);
            }
        }
        let results = agenda.exit.map(|exit| self.results(function, &mut frame, exit));

        self.depth -= 1;
        (self.machine.body, self.machine.site) = (outer_body, outer_site);
        results.unwrap_or_default()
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

    fn results(&mut self, function: FunctionId, frame: &mut Frame, exit: State) -> Words {
        let function = self.machine.executable.function(function);
        let registers = self.isa.arguments().iter().map(|register| exit.get(*register)).collect();
        let mut stack = exit.slots.cut(INCOMING..INCOMING + function.argument_bytes());
        // Arguments lie beside the results. If they counted, every caller would run again for each new one.
        for slot in function.argument_slots() {
            stack.clear(slot);
        }
        let results = Words { registers, stack, closure: Value::UNKNOWN };
        frame.state = exit;
        // Only a register that is not a result can still point into the frame.
        results.map(|value| self.machine.values.filter(value, |atom| !matches!(atom, Atom::Frame(_))))
    }

    /// Runs a block, and goes round and round if it is in a loop whose count is known.
    fn run_from(&mut self, mut index: usize, frame: &mut Frame, agenda: &mut Agenda) {
        let body = frame.body.clone();
        for steps in 0.. {
            let block = &body.blocks[index];
            self.run_block(block, frame);
            let mut ways = self.ways_out(block, frame, agenda);
            if let [(next, guard)] = ways[..]
                && guard == frame.state.guard
                && block.is_counted
                && body.blocks[next].is_counted
                && steps < MAX_COUNTED_STEPS
            {
                index = next;
                continue;
            }
            let (compared, nil_way) =
                (frame.state.get(frame.state.compared), self.nil_way(block, &frame.state));
            while let Some((next, guard)) = ways.pop() {
                frame.state.guard = guard;
                frame
                    .state
                    .set(frame.state.compared, if nil_way == Some(next) { Value::ZERO } else { compared });
                let direction = if next <= index { Direction::Back } else { Direction::Forward };
                let is_changed = match &mut agenda.states[next] {
                    Some(state) => state.join(&frame.state, direction, self.machine),
                    empty => empty.replace(Box::new(frame.state.clone())).is_none(),
                };
                if is_changed {
                    agenda.waiting.insert(next);
                }
            }
            return;
        }
    }

    /// The block that comes next if an itab is nil. A conversion leaves a nil itab as it is,
    /// so without this the result would seem to be of the old interface too.
    fn nil_way(&self, block: &Block, state: &State) -> Option<usize> {
        let (left, right) = state.comparison;
        let is_itab = self.machine.values.any(left, |atom| matches!(atom, Atom::Itab { .. }));
        match block.exit {
            _ if !is_itab || right != Value::ZERO || state.get(state.compared) != left => None,
            Exit::Branch { condition: Condition::Equal, taken, .. } => Some(taken),
            Exit::Branch { condition: Condition::NotEqual, otherwise, .. } => Some(otherwise),
            _ => None,
        }
    }

    /// The blocks that may come next, each with the settings under which it does.
    fn ways_out(&mut self, block: &Block, frame: &mut Frame, agenda: &mut Agenda) -> Vec<(usize, Guard)> {
        let state = &frame.state;
        let mut ways = match &block.exit {
            Exit::Stop => Vec::new(),
            Exit::Return => {
                for pair in self.isa.arguments().windows(2).take(7) {
                    self.machine.learn_length(state.get(pair[0]), state.get(pair[1]));
                }
                match &mut agenda.exit {
                    Some(exit) => _ = exit.join(state, Direction::Forward, self.machine),
                    None => agenda.exit = Some(state.clone()),
                }
                Vec::new()
            }
            Exit::Goto(next) => vec![(*next, Guard::ALWAYS)],
            Exit::Branch { condition, taken, otherwise } => match self.test(state, *condition) {
                Some(holds) => vec![(*taken, holds), (*otherwise, self.machine.guards.not(holds))],
                None => vec![(*taken, Guard::ALWAYS), (*otherwise, Guard::ALWAYS)],
            },
            Exit::Switch { index, cases } => {
                let index = state.get(*index);
                cases.iter().enumerate().map(|(case, next)| (*next, self.machine.case(index, case))).collect()
            }
        };
        for (_, guard) in &mut ways {
            let possible = self.machine.guards.possible(*guard);
            *guard = self.machine.guards.and(state.guard, possible);
        }
        ways.retain(|(_, guard)| *guard != Guard::NEVER);
        ways
    }

    fn test(&mut self, state: &State, condition: Condition) -> Option<Guard> {
        self.machine.compare(state.comparison.0, condition, state.comparison.1)
    }

    fn run_block(&mut self, block: &Block, frame: &mut Frame) {
        let body = frame.body.clone();
        self.machine.site.guard = frame.state.guard;
        self.machine.fuel -= 4 + block.ops.len() as i64;
        for index in block.ops.clone() {
            self.machine.site.pc = body.entry + u64::from(body.offsets[index]);
            match body.ops[index] {
                Op::Call { target } => self.call_address(frame, target, self.isa.outgoing_offset()),
                // A jump out of the function hands on the function's own arguments.
                Op::Jump { target } if matches!(block.exit, Exit::Return) => {
                    self.call_address(frame, target, INCOMING)
                }
                Op::CallIndirect { code } => {
                    self.call_indirect(frame, code, &body.ops[block.ops.start..index])
                }
                Op::Add { to, from, amount } if block.is_counted => {
                    match self.machine.values.int(frame.state.get(from)) {
                        Some(number) => frame
                            .state
                            .set(to, self.machine.values.one(Atom::Int(number.wrapping_add(amount)))),
                        None => self.step(frame, body.ops[index]),
                    }
                }
                op => self.step(frame, op),
            }
            if self.machine.is_exhausted() {
                return;
            }
        }
    }

    fn read(&mut self, frame: &Frame, register: Register) -> Value {
        match register {
            Register::STACK => self.machine.values.one(Atom::Frame(frame.state.stack_pointer)),
            _ => frame.state.get(register),
        }
    }

    fn write(&mut self, frame: &mut Frame, register: Register, value: Value) {
        if register != Register::STACK {
            frame.state.set(register, value);
        } else if let Some(Atom::Frame(offset)) = self.machine.values.exact(value) {
            frame.state.stack_pointer = offset;
        }
    }

    fn step(&mut self, frame: &mut Frame, op: Op) {
        let (to, value) = match op {
            Op::Constant { to, value } => (to, self.machine.values.one(Atom::Int(value))),
            Op::Address { to, address } => (to, self.machine.address(address)),
            Op::Move { to, from } => (to, self.read(frame, from)),
            Op::Forget { to } => (to, Value::UNKNOWN),
            Op::Add { to, from, amount } => {
                let from = self.read(frame, from);
                (to, self.machine.add(from, amount))
            }
            Op::Sum { to, base, index, scale } if base == index => {
                (to, self.machine.product(frame.state.get(index), scale + 1))
            }
            Op::Sum { to, base, index, scale } => {
                let base = self.read(frame, base);
                (to, self.machine.sum(base, frame.state.get(index), scale))
            }
            Op::Not { to, from } => {
                let opposite = self.machine.compare(frame.state.get(from), Condition::Equal, Value::ZERO);
                (to, opposite.map_or(Value::UNKNOWN, |guard| self.machine.values.boolean(guard)))
            }
            Op::Select { to, condition, yes, no } => (to, self.select(&frame.state, condition, yes, no)),
            Op::Load { to, base, offset, width } => (to, self.load(frame, base, offset, width)),
            Op::Store { from, base, offset, width } => return self.store(frame, from, base, offset, width),
            Op::CopyWords { to, from, count } => {
                let bytes = self.machine.values.int(frame.state.get(count)).unwrap_or(0).saturating_mul(8);
                frame.copy(self.machine, frame.state.get(to), frame.state.get(from), bytes);
                self.step(frame, Op::Add { to: from, from, amount: bytes });
                (to, self.machine.add(frame.state.get(to), bytes))
            }
            Op::ZeroWords { to, count } => {
                let bytes = self.machine.values.int(frame.state.get(count)).unwrap_or(0).saturating_mul(8);
                frame.clear(self.machine, frame.state.get(to), bytes);
                (to, self.machine.add(frame.state.get(to), bytes))
            }
            Op::Compare { left, right } => {
                frame.state.compared = left;
                return frame.state.comparison = (frame.state.get(left), frame.state.get(right));
            }
            Op::ForgetComparison => return frame.state.comparison = (Value::UNKNOWN, Value::UNKNOWN),
            _ => return,
        };
        self.write(frame, to, value);
    }

    fn select(&mut self, state: &State, condition: Condition, yes: Register, no: Register) -> Value {
        let (yes, no) = (state.get(yes), state.get(no));
        match (self.test(state, condition), self.machine.values.truth(yes), self.machine.values.truth(no)) {
            (Some(Guard::ALWAYS), ..) => yes,
            (Some(Guard::NEVER), ..) => no,
            (Some(test), Some(yes), Some(no)) => {
                let chosen = self.machine.guards.choose(test, yes, no);
                self.machine.values.boolean(chosen)
            }
            (Some(test), ..) => self.machine.choose(test, yes, no),
            _ => self.machine.values.union(yes, no),
        }
    }

    fn load(&mut self, frame: &mut Frame, base: Register, offset: i64, width: u8) -> Value {
        match base {
            Register::ZERO => self.machine.load_static(offset as u64, width),
            Register::STACK => frame.load_slot(self.machine, slot(frame, offset), width),
            _ if frame.state.get(base).is_empty() => Value::UNKNOWN,
            _ => frame.load(self.machine, frame.state.get(base), offset, width),
        }
    }

    fn store(&mut self, frame: &mut Frame, from: Register, base: Register, offset: i64, width: u8) {
        let value = self.read(frame, from);
        let site = self.machine.site;
        let marked = &frame.body.marked;
        if let Some((code, call)) = marked.get(marked.partition_point(|(code, _)| code.end <= site.pc))
            && code.contains(&site.pc)
            && self.mode == Mode::Follow
        {
            self.machine.site.pc = *call;
            self.library.stored(self.machine, value);
            self.machine.site = site;
        }
        match base {
            Register::STACK => {
                frame.store_exactly(self.machine, Atom::Frame(slot(frame, offset)), value, width)
            }
            _ if self.mode == Mode::Peek => {}
            Register::ZERO => frame.store_exactly(self.machine, Atom::Static(offset as u64), value, width),
            _ => frame.store(self.machine, frame.state.get(base), offset, value, width),
        }
    }
}

fn slot(frame: &Frame, offset: i64) -> i32 {
    frame.state.stack_pointer + offset.clamp(-1 << 24, 1 << 24) as i32
}
