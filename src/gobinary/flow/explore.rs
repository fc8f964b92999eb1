//! Follows the program from its `init` functions and `main`, until no context learns anything new.

use super::context::{Context, ContextId, Edge, Made, Mention, Words};
use super::guard::Guard;
use super::interpreter::{Called, Callee, Interpreter};
use super::scope::{Callers, Treatment};
use super::value::{Atom, Value};
use crate::gobinary::executable::{FunctionId, Kind, TypeId};

/// How much of the arguments tells two contexts apart. A function that has used up one level goes to the next.
#[derive(Clone, Copy)]
enum Detail {
    Everything,
    /// Kinds, and constants such as strings and closures.
    Constants,
    /// Kinds, clients and the dictionaries of generic functions.
    Kinds,
    Nothing,
}

/// Each level with the contexts that any function gets, and the bytes of code that more of them may add up to.
const LEVELS: [(Detail, usize, usize); 4] = [
    (Detail::Everything, 2, 12_000),
    (Detail::Constants, 8, 200_000),
    (Detail::Kinds, 64, 400_000),
    (Detail::Nothing, 1, 0),
];

const KINDS: usize = 2;
/// The fuel of a helper that reads a setting or makes an object.
const CHEAP: i64 = 3000;

/// Deeper calls wait in the queue, so that this program's own stack stays small.
const MAX_DEPTH: usize = 40;
/// Values only grow, but conditions need not, so a context could swing between two answers for ever.
const MAX_RUNS: u32 = 40;
/// A costly function that has come near no client in so many runs only builds data.
const MAX_IDLE_RUNS: u32 = 2;
const COSTLY: i64 = 30_000;

/// The question in the guard of code that nothing was seen to call.
pub const NO_CALLER: &str = "whether anything calls it";

impl Interpreter<'_, '_> {
    /// Gives the contexts that the program starts in.
    pub fn explore(&mut self, starts: &[FunctionId]) -> Vec<ContextId> {
        let mut roots = Vec::new();
        for function in starts {
            if Some(function) == starts.last() {
                self.library.initialised(self.machine);
            }
            let root = self.context_for(*function, Words::default());
            self.run(root);
            roots.push(root);
        }
        // What is made and never seen to be called is called by a library, or by `go` or `defer`.
        let (mut next, mut doubtful) = (0, Vec::new());
        while !self.machine.is_exhausted() {
            if !self.machine.queue.is_empty() {
                self.run_round();
            } else if self.machine.mentions.get(next).is_some() {
                while let Some(mention) = self.machine.mentions.get(next).copied()
                    && !self.machine.is_exhausted()
                {
                    next += 1;
                    match mention {
                        Mention::Itab { interface, .. } if self.callers_of(interface) == Callers::Program => {
                            doubtful.push(mention)
                        }
                        _ => self.call_back(mention, Guard::ALWAYS),
                    }
                }
            } else if !doubtful.is_empty() {
                let guard = self.machine.guards.hidden(NO_CALLER);
                for mention in std::mem::take(&mut doubtful) {
                    self.call_back(mention, guard);
                }
            } else {
                break;
            }
        }
        roots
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

    fn callers_of(&mut self, interface: TypeId) -> Callers {
        self.machine.scope.callers_of(self.machine.types.get(interface))
    }

    /// Whether calls that were seen account for a callback, so that it needs no caller of its own.
    pub fn is_accounted_for(&mut self, mention: Mention, function: FunctionId) -> bool {
        match mention {
            Mention::Closure { closure, .. } => self
                .machine
                .values
                .any(closure, |atom| self.called.contains(&Called::Closure(function, *atom))),
            Mention::Itab { interface, .. } => {
                self.callers_of(interface) != Callers::Library
                    && self.called.contains(&Called::Method(function))
            }
            Mention::Type(_) => true,
        }
    }

    fn call_back(&mut self, mention: Mention, guard: Guard) {
        let mut calls = Vec::new();
        match mention {
            Mention::Closure { function, closure }
                if self.machine.scope.treatment(function) == Treatment::Follow =>
            {
                calls.push((function, Words { closure, ..Words::default() }));
            }
            Mention::Itab { interface, concrete } if self.callers_of(interface) != Callers::OnlySeen => {
                let (interface, concrete) =
                    (self.machine.types.get(interface), self.machine.types.get(concrete));
                if !self.machine.scope.is_own(concrete.pointee().package()) {
                    return;
                }
                for method in interface.interface_methods() {
                    let (Some(function), Some(signature)) =
                        (self.own_method(concrete, method.name), method.signature)
                    else {
                        continue;
                    };
                    let receiver = self.receiver(concrete, Value::UNKNOWN);
                    calls.push((function, self.machine.typed_words(&[receiver], signature.parameters())));
                }
            }
            _ => {}
        }
        for (function, arguments) in calls {
            if !self.is_accounted_for(mention, function) {
                let context = self.context_for(function, arguments);
                // It runs at once, since it may turn out to call those that are mentioned after it.
                if self.machine.context(context).round.is_none() {
                    self.run(context);
                }
                self.callbacks.entry(mention).or_default().push((context, guard));
            }
        }
    }

    /// A call into the program's own code.
    pub fn follow(&mut self, function: FunctionId, mut arguments: Words, needs: Option<Made>) -> Words {
        if arguments.word(0).is_empty() && !arguments.registers.is_empty() {
            arguments.registers[0] = self.named_receiver(function);
        }
        let site = self.machine.site;
        let callee = self.context_for(function, arguments);
        let context = self.machine.context(callee);
        if context.is_queued
            && !context.is_running
            && context.round != Some(self.round)
            && self.depth < MAX_DEPTH
        {
            // The caller is about to read the results, so it need not hear that they changed.
            context.callers.remove(&site.context);
            self.run(callee);
        }
        self.machine.context(callee).callers.insert(site.context);
        self.machine.context(site.context).edges.push(Edge { site, callee, needs });
        self.machine.context(callee).results.clone()
    }

    fn run(&mut self, id: ContextId) {
        self.machine.queue.remove(&id);
        let Callee { cost, is_notable, .. } = *self.callee(self.machine.function_of(id));
        let limit = if cost > COSTLY && !is_notable { MAX_IDLE_RUNS } else { MAX_RUNS };
        let context = self.machine.context(id);
        context.is_queued = false;
        context.round = Some(self.round);
        context.runs += 1;
        if context.runs > limit {
            return;
        }
        context.is_running = true;
        context.edges.clear();
        context.mentions.clear();
        self.library.restart(id);
        let fuel = self.machine.fuel;
        let results = self.interpret(id);
        self.weigh(id, fuel - self.machine.fuel);
        let results = results.map(|value| self.passable(value));

        let context = self.machine.context(id);
        context.is_running = false;
        if context.results != results {
            context.results = results;
            for caller in Vec::from_iter(context.callers.iter().copied()) {
                self.machine.enqueue(caller);
            }
        }
    }

    fn weigh(&mut self, id: ContextId, cost: i64) {
        let mut callees = self.machine.contexts[id.0 as usize]
            .edges
            .iter()
            .map(|edge| self.machine.function_of(edge.callee));
        let is_notable = self.library.has_noted(id)
            || callees.any(|function| self.callees.get(&function).is_some_and(|callee| callee.is_notable));
        let callee = self.callee(self.machine.function_of(id));
        callee.cost = callee.cost.max(cost);
        callee.is_notable |= is_notable;
    }

    /// A value without what means nothing to another function.
    fn passable(&mut self, value: Value) -> Value {
        self.machine
            .values
            .filter(value, |atom| !matches!(atom, Atom::Multiple(_) | Atom::Method { .. } | Atom::Code(_)))
    }

    /// The context for some arguments, queued if it is new or they are new to it.
    fn context_for(&mut self, function: FunctionId, arguments: Words) -> ContextId {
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
        let joined = known.union(&arguments, &mut self.machine.values);
        if joined != std::mem::replace(known, joined.clone()) {
            self.machine.enqueue(id);
        }
        id
    }

    fn seen_at(&mut self, detail: Detail, value: Value) -> Value {
        match detail {
            Detail::Everything => return value,
            Detail::Nothing => return Value::UNKNOWN,
            _ if value.is_empty() => return value,
            _ => {}
        }
        let atoms = self.machine.values.atoms(value);
        let is_seen = |atom: &&Atom| {
            self.tells_kind(**atom) || matches!(detail, Detail::Constants) && self.is_constant(**atom)
        };
        let seen = atoms.iter().filter(is_seen).copied().collect();
        self.machine.values.set(seen, true)
    }

    fn tells_kind(&mut self, atom: Atom) -> bool {
        match atom {
            Atom::Token(_) => true,
            Atom::Type(ty) | Atom::Itab { concrete: Some(ty), .. } => {
                self.is_kind(self.machine.types.get(ty))
            }
            // A dictionary or a closure starts with a pointer, which a string does not.
            Atom::Static(address) => {
                self.machine.executable.is_address(self.machine.executable.memory.word(address))
            }
            _ => self.machine.pointee(atom).is_some_and(|ty| self.is_kind(ty)),
        }
    }

    fn is_constant(&self, atom: Atom) -> bool {
        match atom {
            Atom::Static(_)
            | Atom::Text(_)
            | Atom::Setting(_)
            | Atom::Bool(_)
            | Atom::Label(_)
            | Atom::Int(1) => true,
            // The compiler's struct for a closure has no name.
            _ => {
                self.machine.pointee(atom).is_some_and(|ty| ty.kind() == Kind::Struct && ty.name().is_empty())
            }
        }
    }
}
