//! Follows the program from its `init` functions and `main`, until no context learns anything new.

use super::callees::Callee;
use super::calls::Route;
use super::context::{Context, ContextId, Edge, Gap, Site, Trace, Words};
use super::escaped::Holder;
use super::guard::Guard;
use super::interpreter::Interpreter;
use super::limits;
use super::object::{CHANNEL, MAP, Role};
use super::policy::Tracking;
use super::value::{Atom, Case, Value};
use crate::analysis::go::executable::{FunctionId, Kind};

/// How much of the arguments tells two contexts apart. A function that has used up one level goes to the next,
/// where the arguments of more callers are joined.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Everything,
    /// Kinds, and constants such as strings and closures.
    Constants,
    /// Kinds, clients and the dictionaries of generic functions.
    Kinds,
    Nothing,
}

/// Each level with the contexts that any function gets, and the bytes of code that more of them may add up to.
/// A function that leads to no model gets an eighth of those bytes.
const LEVELS: [(Detail, usize, usize); 4] = [
    (Detail::Everything, 2, 12_000),
    (Detail::Constants, 8, 200_000),
    (Detail::Kinds, 24, 400_000),
    (Detail::Nothing, 1, 0),
];

const KINDS: usize = 2;
/// The fuel of a helper that reads a setting or makes an object.
const CHEAP: i64 = 3000;

impl Interpreter<'_> {
    /// Runs the functions that the runtime starts, and all that they lead to. Gives their contexts.
    pub fn explore(&mut self, starts: &[FunctionId]) -> Vec<ContextId> {
        let mut roots = Vec::new();
        for function in starts {
            let root = self.context_for(*function, Words::default());
            self.run(root);
            roots.push(root);
        }
        while !self.machine.is_exhausted() {
            if !self.machine.queue.is_empty() {
                self.run_round();
            } else if !self.start_callbacks() && !self.start_doubtful_callbacks() {
                return roots;
            }
        }
        if let Some(main) = roots.last() {
            self.note_limit(*main);
        }
        roots
    }

    fn note_limit(&mut self, context: ContextId) {
        let pc = self.machine.executable.function(self.machine.function_of(context)).entry();
        let outer = std::mem::replace(&mut self.machine.site, Site { context, pc, guard: Guard::ALWAYS });
        self.machine.note(Gap::Limit);
        self.machine.site = outer;
    }

    /// Runs each context that waits, callees before their callers, so that a caller runs once for all of them.
    fn run_round(&mut self) {
        self.round += 1;
        let mut next = ContextId(u32::MAX);
        while let Some(context) = self.machine.queue.range(..next).next_back().copied()
            && !self.machine.is_exhausted()
        {
            self.run(context);
            next = context;
        }
    }

    /// A call into code that is followed. Gives its results, and how many registers surely hold them.
    pub(super) fn follow(
        &mut self,
        function: FunctionId,
        mut arguments: Words,
        route: Route,
    ) -> (Words, usize) {
        if self.machine.values.has_unknown(arguments.word(0)) && !arguments.registers.is_empty() {
            let typed = self.named_receiver(function);
            let receiver = self.machine.values.exact(typed).unwrap_or(Atom::Unknown);
            let replace = |atom| Some(if atom == Atom::Unknown { receiver } else { atom });
            arguments.registers[0] = self.machine.values.map(arguments.word(0), replace);
        }
        let site = self.machine.site;
        let callee = self.context_for(function, arguments);
        let context = self.machine.context(callee);
        if context.is_queued
            && !context.is_running
            && context.round != Some(self.round)
            && self.depth < limits::DEPTH
        {
            // The caller is about to read the results, so it need not hear that they changed.
            context.callers.remove(&site.context);
            self.run(callee);
        }
        self.machine.context(callee).callers.insert(site.context);
        self.machine.context(site.context).trace.edges.push(Edge {
            site,
            callee,
            kind: route.kind,
            needs: route.needs,
        });
        let context = self.machine.context(callee);
        (context.results.clone(), context.result_words)
    }

    fn run(&mut self, id: ContextId) {
        self.machine.queue.remove(&id);
        let context = self.machine.context(id);
        context.is_queued = false;
        context.round = Some(self.round);
        context.runs += 1;
        if context.runs > limits::RUNS {
            return self.note_limit(id);
        }
        context.is_running = true;
        context.trace = Trace::default();
        let fuel = self.machine.fuel;
        let results = self.interpret(id);
        self.weigh(id, fuel - self.machine.fuel);
        let mut results = results.map(|value| self.passable(value));

        let context = &mut self.machine.contexts[id.0 as usize];
        context.is_running = false;
        if context.runs > limits::EXACT_RUNS {
            results = context.results.union(&results, &mut self.machine.values);
        }
        if context.is_called_back {
            self.escape_results(id, &results);
        }
        let context = self.machine.context(id);
        if context.results != results {
            context.results = results;
            for caller in Vec::from_iter(context.callers.iter().copied()) {
                self.machine.enqueue(caller);
            }
        }
    }

    fn escape_results(&mut self, id: ContextId, results: &Words) {
        let pc = self.machine.executable.function(self.machine.function_of(id)).entry();
        let outer = std::mem::replace(&mut self.machine.site, Site { context: id, pc, guard: Guard::ALWAYS });
        // The function may have read a result that it had set, which leaves the count short. That is the data of
        // an interface, or a closure that it has just filled.
        let mut count = self.machine.context(id).result_words;
        let last = results.word(count.wrapping_sub(1));
        let is_interface =
            self.machine.values.any(last, |atom| matches!(atom, Atom::Itab { .. } | Atom::Type(_)));
        count +=
            usize::from(is_interface || count == 0 && !self.machine.functions_of(results.word(0)).is_empty());
        self.machine.escape_arguments(results, count, Holder::Unknown);
        self.machine.site = outer;
    }

    fn weigh(&mut self, id: ContextId, cost: i64) {
        let trace = &self.machine.contexts[id.0 as usize].trace;
        let mut callees = trace.edges.iter().map(|edge| self.machine.function_of(edge.callee));
        let is_notable = !trace.notes.is_empty()
            || callees.any(|function| self.callees.get(&function).is_some_and(|callee| callee.is_notable));
        let callee = self.callee(self.machine.function_of(id));
        callee.cost = callee.cost.max(cost);
        callee.is_notable |= is_notable;
    }

    /// A value without what means nothing to another function.
    fn passable(&mut self, value: Value) -> Value {
        self.machine.values.map(value, |atom| match atom {
            Atom::Multiple(_) => Some(Atom::Multiple(1)),
            Atom::Method { .. } | Atom::Code(_) | Atom::EmptyCache => Some(Atom::Unknown),
            other => Some(other),
        })
    }

    /// The context for some arguments, queued if it is new or they are new to it.
    pub(super) fn context_for(&mut self, function: FunctionId, arguments: Words) -> ContextId {
        let arguments = arguments.map(|value| self.passable(value));
        let size = self.machine.executable.function(function).code().len();
        let Callee { cost, is_notable, .. } = *self.callee(function);
        // Code that only builds data, such as another program's configuration, is most of an operator.
        let mut level = if cost > CHEAP && !is_notable { KINDS } else { 0 };
        let id = loop {
            let (detail, count, bytes) = LEVELS[level];
            let key = (function, level, arguments.map(|value| self.seen_at(detail, value)));
            if let Some(known) = self.contexts.get(&key) {
                break *known;
            }
            let bytes = if is_notable { bytes } else { bytes / 8 };
            let used = &mut self.callee(function).contexts[level];
            if *used < count || *used * size.max(256) < bytes || level + 1 == LEVELS.len() {
                *used += 1;
                let id = ContextId(self.machine.contexts.len() as u32);
                self.machine.contexts.push(Context::new(function, arguments));
                self.machine.fuel -= 200;
                self.contexts.insert(key, id);
                self.machine.enqueue(id);
                return id;
            }
            level += 1;
        };
        let known = &mut self.machine.contexts[id.0 as usize].arguments;
        if *known != arguments {
            let joined = known.union(&arguments, &mut self.machine.values);
            if joined != std::mem::replace(known, joined.clone()) {
                self.machine.enqueue(id);
            }
        }
        id
    }

    fn seen_at(&mut self, detail: Detail, value: Value) -> Value {
        match detail {
            Detail::Everything => return value,
            Detail::Nothing => return Value::UNKNOWN,
            _ if value == Value::UNKNOWN => return value,
            _ => {}
        }
        let mut seen = Vec::new();
        for atom in self.machine.values.atoms(value) {
            let is_constant = detail == Detail::Constants && self.is_constant(atom);
            seen.extend(if is_constant { Some(atom) } else { self.kind_told_by(atom) }.map(Case::from));
        }
        if seen.is_empty() { Value::UNKNOWN } else { self.machine.values.set(seen) }
    }

    /// What an atom says about the kinds that a function handles.
    fn kind_told_by(&mut self, atom: Atom) -> Option<Atom> {
        match atom {
            Atom::Type(ty) | Atom::Itab { concrete: Some(ty), .. } => {
                self.is_kind(self.machine.types.get(ty)).then_some(atom)
            }
            // A dictionary or a closure starts with a pointer, which a string does not.
            Atom::Static(address) => self
                .machine
                .executable
                .is_address(self.machine.executable.memory.word(address))
                .then_some(atom),
            Atom::Heap(id, _) if matches!(self.machine.objects[id].role, Role::Handle(tag) if tag != MAP && tag != CHANNEL) => {
                Some(atom)
            }
            _ => {
                let ty = self.machine.pointee(atom)?;
                match self.machine.policy.tracking(ty) {
                    Tracking::Kind => Some(Atom::Type(ty.id)),
                    Tracking::Identity | Tracking::Client => Some(atom),
                    _ => None,
                }
            }
        }
    }

    fn is_constant(&self, atom: Atom) -> bool {
        match atom {
            Atom::Static(_) | Atom::Text(_) | Atom::Joined(_) | Atom::Setting(_) | Atom::Label(_) => true,
            Atom::Int(1) => true,
            // The compiler's struct for a closure has no name.
            _ => {
                self.machine.pointee(atom).is_some_and(|ty| ty.kind() == Kind::Struct && ty.name().is_empty())
            }
        }
    }
}
