//! Everything that the analysis knows: values, the heap, contexts, and what is left to do.

use std::any::Any;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Shape;
use super::context::{Context, ContextId, Made, Site};
use super::escaped::Escapes;
use super::guard::Guard;
use super::interner::Interner;
use super::limits;
use super::object::Objects;
use super::policy::Policy;
use super::value::{Atom, Case, Value, Values};
use crate::analysis::go::executable::{Executable, FunctionId, Kind, Type, TypeIndex, Types};
use crate::analysis::program::View;

pub struct Machine<'a> {
    pub executable: &'a Executable<'a>,
    pub types: Types<'a>,
    pub index: Rc<TypeIndex<'a>>,
    pub policy: Box<dyn Policy<'a> + 'a>,
    pub values: Values,
    /// The instruction that is being interpreted.
    pub site: Site,
    /// That of the last indirect call.
    pub shape: Shape,
    /// Closures that run only under a condition, such as a subcommand's.
    pub conditions: FxHashMap<FunctionId, Guard>,
    pub contexts: Vec<Context>,
    pub objects: Objects,
    pub escapes: Escapes,

    pub(super) queue: BTreeSet<ContextId>,
    pub(super) texts: Interner<String>,
    /// The parts of each [`Atom::Joined`], as the first word of each string.
    pub(super) joined: Interner<Vec<Value>>,
    pub(super) views: Interner<View>,
    /// The lengths of the strings and slices in the file. The linker gives each its own address.
    pub(super) lengths: FxHashMap<u64, u32>,
    /// The same for strings that are only ever seen beside other values.
    pub(super) likely_lengths: FxHashMap<u64, u32>,
    pub(super) assertion_caches: FxHashSet<u64>,
    addresses: FxHashMap<u64, (Value, Option<Made>)>,
    /// A library's function is being looked into for the types of its results, which must change nothing.
    pub(super) is_peeking: bool,
    /// For each context, whether the program never gets there. Empty until the analysis has settled.
    pub(super) dead: Vec<bool>,
    /// The work that may still be done, in rough operations.
    pub fuel: i64,
}

impl<'a> Machine<'a> {
    pub fn new(
        executable: &'a Executable<'a>,
        index: Rc<TypeIndex<'a>>,
        policy: Box<dyn Policy<'a> + 'a>,
    ) -> Self {
        Self {
            executable,
            types: executable.types(),
            index,
            policy,
            values: Values::default(),
            site: Site { context: ContextId(0), pc: 0, guard: Guard::ALWAYS },
            shape: Shape { registers: 0, uses_stack: false },
            conditions: FxHashMap::default(),
            contexts: Vec::new(),
            objects: Objects::default(),
            escapes: Escapes::default(),
            queue: BTreeSet::new(),
            texts: Interner::default(),
            joined: Interner::default(),
            views: Interner::default(),
            lengths: FxHashMap::default(),
            likely_lengths: FxHashMap::default(),
            assertion_caches: FxHashSet::default(),
            addresses: FxHashMap::default(),
            is_peeking: false,
            dead: Vec::new(),
            fuel: (executable.size as i64 * limits::FUEL_PER_BYTE).min(limits::FUEL),
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.fuel_left() < 0 || self.values.is_full()
    }

    pub fn fuel_left(&self) -> i64 {
        self.fuel - self.values.guards.work
    }

    pub fn function_of(&self, context: ContextId) -> FunctionId {
        self.contexts[context.0 as usize].function
    }

    /// The package of the function that is being interpreted.
    pub fn package_at_site(&self) -> &'a str {
        self.executable.function(self.function_of(self.site.context)).symbol().package
    }

    pub(super) fn context(&mut self, id: ContextId) -> &mut Context {
        &mut self.contexts[id.0 as usize]
    }

    pub(super) fn enqueue(&mut self, id: ContextId) {
        if !std::mem::replace(&mut self.context(id).is_queued, true) {
            self.queue.insert(id);
        }
    }

    /// Keeps something for when the analysis has settled. The next run of the context drops it.
    pub fn note<T: Any + PartialEq>(&mut self, note: T) {
        let site = self.site;
        let notes = &mut self.context(site.context).trace.notes;
        if !notes.iter().rev().take(8).any(|(at, known)| *at == site && known.downcast_ref() == Some(&note)) {
            notes.push((site, Box::new(note)));
        }
    }

    /// The notes of one type, whether or not the program gets to them.
    pub fn notes<T: Any + Clone>(&self) -> Vec<(Site, T)> {
        let all = self.contexts.iter().flat_map(|context| &context.trace.notes);
        all.filter_map(|(site, note)| Some((*site, note.downcast_ref::<T>()?.clone()))).collect()
    }

    /// Records that the current instruction makes something.
    pub(super) fn make(&mut self, made: Made) {
        let site = self.site;
        let known = &mut self.context(site.context).trace.made;
        if !known.iter().rev().take(8).any(|(same, at)| *same == made && at.guard == site.guard) {
            known.push((made, site));
        }
    }

    /// What an address in the file is: code, a type, an itab or plain data.
    pub fn address(&mut self, address: u64) -> Value {
        let (value, made) = match self.addresses.get(&address) {
            Some(known) => *known,
            None => {
                let (atom, made) = self.classify(address);
                let value = self.values.one(atom);
                *self.addresses.entry(address).or_insert((value, made))
            }
        };
        if let Some(made) = made {
            self.make(made);
        }
        value
    }

    pub(super) fn classify(&self, address: u64) -> (Atom, Option<Made>) {
        if let Some(function) = self.executable.function_at(address) {
            return (Atom::Code(function), None);
        }
        if self.executable.is_variable(address) || !address.is_multiple_of(8) {
            return (Atom::Static(address), None);
        }
        if let Some((interface, concrete)) = self.types.itab(address) {
            let itab = Atom::Itab { interface: interface.id, concrete: Some(concrete.id) };
            return (itab, Some(Made::Type(concrete.id)));
        }
        if let Some(ty) = self.types.at(address) {
            return (Atom::Type(ty.id), ty.method_names().next().map(|_| Made::Type(ty.id)));
        }
        (Atom::Static(address), self.static_closure(address).map(Made::Closure))
    }

    /// A function that captures nothing has a constant closure, which is just a pointer to its code.
    pub(super) fn static_closure(&self, address: u64) -> Option<FunctionId> {
        self.executable.function_at(self.executable.memory.word(address))
    }

    /// The types that a type word or an itab is known to stand for, each with its guard.
    pub fn concrete_types(&self, value: Value) -> Vec<(Type<'a>, Guard)> {
        let mut types = Vec::new();
        for case in self.values.cases(value).iter() {
            if let Atom::Type(ty) | Atom::Itab { concrete: Some(ty), .. } = case.atom {
                types.push((self.types.get(ty), case.guard));
            }
        }
        types
    }

    /// All that the type of a word says about it.
    pub fn typed(&mut self, ty: Type) -> Value {
        match (ty.kind(), ty.element()) {
            (Kind::Interface, _) if ty.interface_method(0).is_some() => {
                self.values.one(Atom::Itab { interface: ty.id, concrete: None })
            }
            (Kind::Function, _) => self.values.one(Atom::Function(ty.id)),
            (Kind::Pointer | Kind::Slice, Some(element)) if leads_somewhere(element) => {
                self.pointer_to_any(element)
            }
            _ => Value::UNKNOWN,
        }
    }

    /// Whether a pointer is to an object that the program never allocates. A context is left behind once its
    /// caller learns more, but the heap keeps the half-known objects that it made.
    pub fn is_stale(&self, pointer: Atom) -> bool {
        !self.dead.is_empty()
            && self.maker_of(pointer).is_some_and(|maker| self.dead.get(maker.0 as usize) == Some(&true))
    }

    pub fn without_stale(&mut self, value: Value) -> Value {
        self.flat_map(value, |machine, atom| machine.values.one(atom))
    }

    /// Replaces each case by a value, under the case's guard.
    pub fn flat_map(&mut self, value: Value, mut change: impl FnMut(&mut Self, Atom) -> Value) -> Value {
        let cases = self.values.cases(value);
        if let [Case { atom, guard }] = *cases {
            let only = if self.is_stale(atom) { Value::NOTHING } else { change(self, atom) };
            return self.values.restrict(only, guard);
        }
        let mut parts = Vec::with_capacity(cases.len());
        for case in cases.iter() {
            if !self.is_stale(case.atom) {
                let part = change(self, case.atom);
                parts.push(self.values.restrict(part, case.guard));
            }
        }
        self.values.union_of(parts)
    }
}

fn leads_somewhere(ty: Type) -> bool {
    matches!(ty.pointee().kind(), Kind::Struct | Kind::Interface | Kind::Function)
}
