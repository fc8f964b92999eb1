//! The calls that code which is not followed makes back into the program.
//!
//! What has escaped can be called, so it is run, with arguments that only their types describe. A closure, and
//! a method of a library's interface, surely is called: that is why it was handed over. Any other method of an
//! escaped value may be, so it runs under the question [`NO_CALLER`] if some call could reach it: a call with a
//! lost receiver that fits it, or a library's assertion to another of its interfaces. As in rapid type analysis,
//! only a method that none of these reaches is dead.

use rustc_hash::FxHashSet;

use super::body::Shape;
use super::callees::{Callbacks, Run};
use super::context::{ContextId, Made, Words};
use super::escape::RESULTS;
use super::escaped::Callback;
use super::guard::Guard;
use super::interpreter::Interpreter;
use super::policy::Callers;
use super::value::{Atom, Case, Value};
use crate::analysis::go::executable::{FunctionId, Method, Type};

/// The question in the guard of code that nothing was seen to call.
pub const NO_CALLER: &str = "whether anything calls it";

impl Callbacks {
    pub(super) fn note_call(&mut self, function: FunctionId) {
        self.called.insert(function);
    }

    pub(super) fn note_unknown_call(&mut self, slot: u64, shape: Shape) {
        let shapes = self.unknown_calls.entry(slot).or_default();
        if !shapes.contains(&shape) {
            shapes.push(shape);
        }
    }

    /// A word that is called and holds nothing may yet be set. Once all else has settled, it is unknown instead.
    pub(super) fn give_up_on(&mut self, context: ContextId) -> bool {
        self.stuck.insert(context);
        self.has_given_up
    }
}

impl<'a> Interpreter<'a> {
    /// Starts the callbacks that have escaped since the last time. Says whether there is more to run.
    pub(super) fn start_callbacks(&mut self) -> bool {
        let first = self.callbacks.next;
        self.pass_on_results();
        while self.callbacks.next < self.machine.escapes.callbacks.len() && !self.machine.is_exhausted() {
            self.callbacks.next += 1;
            self.start_callback(self.callbacks.next - 1);
        }
        self.callbacks.next > first || !self.machine.queue.is_empty()
    }

    /// The same for those that may not be called, once all else has settled.
    pub(super) fn start_doubtful_callbacks(&mut self) -> bool {
        self.wake_waiting_methods();
        if !self.callbacks.doubtful.is_empty() {
            for (callback, function, signature) in std::mem::take(&mut self.callbacks.doubtful) {
                let is_nearby = matches!(self.callback(callback), Callback::NearbyClosure { .. });
                if !is_nearby || !self.callbacks.called.contains(&function) {
                    self.run_callback(
                        callback,
                        function,
                        signature.map(|ty| self.machine.types.get(ty)),
                        true,
                    );
                }
            }
            return true;
        }
        if std::mem::replace(&mut self.callbacks.has_given_up, true) {
            return false;
        }
        for context in std::mem::take(&mut self.callbacks.stuck) {
            self.machine.enqueue(context);
        }
        true
    }

    fn callback(&self, index: usize) -> Callback {
        self.machine
            .escapes
            .callbacks
            .get_index(index)
            .map(|(callback, _)| callback.clone())
            .expect("it has escaped")
    }

    fn start_callback(&mut self, index: usize) {
        match self.callback(index) {
            Callback::Closure { function, .. } | Callback::Hook { function, .. } => {
                self.run_callback(index, function, None, false)
            }
            Callback::Method { concrete, function, .. } => {
                let name = self.machine.executable.function(function).symbol().name;
                let signature =
                    self.machine.types.get(concrete).method(name).and_then(|method| method.signature);
                self.run_callback(index, function, signature, false);
            }
            Callback::NearbyClosure { function, .. } => self.callbacks.doubtful.push((index, function, None)),
            Callback::Methods { interface, concrete, receiver } => {
                let types = self.machine.types;
                self.start_methods(index, interface.map(|ty| types.get(ty)), types.get(concrete), receiver);
            }
        }
    }

    fn start_methods(
        &mut self,
        index: usize,
        interface: Option<Type<'a>>,
        concrete: Type<'a>,
        receiver: Atom,
    ) {
        let is_own = self.machine.policy.is_own(concrete.pointee().package());
        let callers = interface.map(|interface| self.machine.policy.callers_of(interface));
        if is_own {
            self.add_implementer(concrete, receiver);
        }
        if let Some(interface) = interface {
            for (slot, method) in interface.interface_methods().enumerate() {
                match (callers, self.machine.executable.implementation(concrete, method.name)) {
                    (Some(Callers::Library), Some(function)) => {
                        self.run_callback(index, function, method.signature, false)
                    }
                    (Some(Callers::Program), Some(_)) if is_own => {
                        self.callbacks.waiting.push((index, interface.id, slot as u64))
                    }
                    _ => {}
                }
            }
        }
        if !is_own || callers == Some(Callers::Program) {
            return;
        }
        for other in self.machine.policy.library_interfaces(concrete) {
            for method in other.interface_methods() {
                let is_run = callers == Some(Callers::Library)
                    && interface.is_some_and(|it| it.interface_method_named(method.name).is_some());
                if !is_run {
                    self.doubt(index, concrete, method);
                }
            }
        }
    }

    fn doubt(&mut self, index: usize, concrete: Type<'a>, method: Method<'a>) {
        let Some(function) = self.machine.executable.implementation(concrete, method.name) else { return };
        let run = (index, function, method.signature.map(|signature| signature.id));
        if !self
            .callbacks
            .doubtful
            .iter()
            .rev()
            .take_while(|known| known.0 == index)
            .any(|known| *known == run)
        {
            self.callbacks.doubtful.push(run);
        }
    }

    fn wake_waiting_methods(&mut self) {
        for (index, interface, slot) in std::mem::take(&mut self.callbacks.waiting) {
            let (Callback::Methods { concrete, .. }, Some(method)) =
                (self.callback(index), self.machine.types.get(interface).interface_method(slot))
            else {
                continue;
            };
            let mut shapes = self.callbacks.unknown_calls.get(&slot).into_iter().flatten();
            if method
                .signature
                .is_some_and(|signature| shapes.any(|shape| self.machine.fits(signature, *shape)))
            {
                self.doubt(index, self.machine.types.get(concrete), method);
            } else {
                self.callbacks.waiting.push((index, interface, slot));
            }
        }
    }

    fn run_callback(
        &mut self,
        index: usize,
        function: FunctionId,
        signature: Option<Type<'a>>,
        is_doubtful: bool,
    ) {
        let callback = self.callback(index);
        let (made, held, arguments) = match &callback {
            Callback::Closure { closure, .. } | Callback::NearbyClosure { closure, .. } => (
                Made::Closure(function),
                *closure,
                Words { closure: self.machine.values.one(*closure), ..Words::default() },
            ),
            Callback::Hook { closure, arguments, .. } => (
                Made::Closure(function),
                *closure,
                Words { closure: self.machine.values.one(*closure), ..arguments.clone() },
            ),
            Callback::Methods { concrete, receiver, .. } | Callback::Method { concrete, receiver, .. } => {
                let (word, parameters) =
                    (self.machine.values.one(*receiver), signature.into_iter().flat_map(Type::parameters));
                (Made::Type(*concrete), *receiver, self.machine.typed_words(&[word], parameters))
            }
        };
        if !self.is_followed(function, &arguments, 1) {
            return;
        }
        let context = self.context_for(function, arguments);
        let run =
            Run { context, callback: index, is_doubtful, needs: self.machine.maker_of(held).map(Made::By) };
        self.callbacks.runs.entry(made).or_default().push(run);
        if let Callback::Hook { results, .. } = callback {
            self.callbacks.hooks.push((context, results));
        } else if !std::mem::replace(&mut self.machine.context(context).is_called_back, true) {
            self.machine.enqueue(context);
        }
    }

    /// Attaches the results of hooks to the handles that their models named.
    fn pass_on_results(&mut self) {
        for (context, handle) in self.callbacks.hooks.clone() {
            let handle = self.machine.pointer_to(handle);
            for (index, key) in RESULTS.into_iter().enumerate() {
                let result = self.machine.context(context).results.word(index);
                self.machine.attach(handle, key, result);
            }
        }
    }

    /// The escaped values that a call through an interface may go to, by type. The caller runs again for new ones.
    pub(super) fn escaped_implementers(&mut self, interface: Type<'a>) -> Vec<(Type<'a>, Value)> {
        let (types, escaped) = (self.machine.types, &self.callbacks.escaped);
        let (callers, known) = self.callbacks.implementers.entry(interface.id).or_insert_with(|| {
            self.machine.fuel -= 4 * escaped.len() as i64;
            (
                FxHashSet::default(),
                escaped.iter().filter(|(ty, _)| types.get(*ty).implements(interface)).copied().collect(),
            )
        });
        callers.insert(self.machine.site.context);
        known.iter().map(|(ty, receivers)| (types.get(*ty), *receivers)).collect()
    }

    fn add_implementer(&mut self, concrete: Type<'a>, receiver: Atom) {
        let known = self.callbacks.escaped.iter().position(|(ty, _)| *ty == concrete.id);
        let before = known.map_or(Value::NOTHING, |at| self.callbacks.escaped[at].1);
        let mut cases = self.machine.values.cases(before).to_vec();
        cases.push(Case { atom: receiver, guard: Guard::ALWAYS });
        let all = (concrete.id, self.machine.values.set(cases));
        match known {
            _ if all.1 == before => return,
            Some(at) => self.callbacks.escaped[at] = all,
            None => self.callbacks.escaped.push(all),
        }
        for (interface, (callers, implementers)) in &mut self.callbacks.implementers {
            self.machine.fuel -= 4;
            match implementers.iter().position(|(ty, _)| *ty == concrete.id) {
                Some(at) => implementers[at] = all,
                None if known.is_none() && concrete.implements(self.machine.types.get(*interface)) => {
                    implementers.push(all)
                }
                None => continue,
            }
            callers.iter().for_each(|caller| self.machine.enqueue(*caller));
        }
    }
}
