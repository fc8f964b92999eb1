//! What gets out of sight.
//!
//! The analysis may trust the stores and the calls that it sees only because of one invariant: a pointer that it
//! does not know can point only to what has *escaped*. So every reference that is handed to code which is not
//! followed, is stored through an unknown pointer, or is dropped by a cap, comes here.
//!
//! - The fields of an escaped object may hold anything, and what they hold escapes too.
//! - An escaped closure is called by somebody, with arguments that are not known. What it captured stays in
//!   sight, since only its own code can reach that.
//! - The same goes for the program's value in a library's interface, such as a reconciler: the library can call
//!   its methods, but cannot name its type to get at its fields.

use std::ops::Range;
use std::rc::Rc;

use super::context::{ContextId, Made, Words};
use super::escaped::{Callback, Holder};
use super::guard::Guard;
use super::heap::PAGE;
use super::limits;
use super::machine::Machine;
use super::object::Role;
use super::policy::Callers;
use super::value::{Atom, Case, ObjectId, Value};
use crate::analysis::go::executable::{FunctionId, Kind, Type, TypeId};

/// The names under which a hook's results are attached.
pub const RESULTS: [&str; 2] = ["first result", "second result"];
/// The program's values that escaped in an interface are attached to a handle of this tag.
const ESCAPED: &str = "escaped";
/// Stripping leaves no sizes of package-level variables. Where the type is not at hand either, this much is
/// searched for closures, and so is what it points to, a few levels deep.
const NEARBY_BYTES: u64 = 256;
const NEARBY_DEPTH: usize = 3;

impl<'a> Machine<'a> {
    /// Lets consecutive words escape, such as a call's arguments. An interface is two of them.
    pub fn escape(&mut self, words: &[Value], holder: Holder) {
        let mut before = Value::NOTHING;
        for word in words.iter().copied().chain([Value::UNKNOWN]) {
            self.push(before, word, holder);
            before = word;
        }
        self.drain();
    }

    pub fn escape_arguments(&mut self, arguments: &Words, registers: usize, holder: Holder) {
        self.escape(&arguments.registers[..registers.min(arguments.registers.len())], holder);
        for run in arguments.stack.0.chunk_by(|one, next| one.0 + 8 == next.0) {
            self.escape(&Vec::from_iter(run.iter().map(|(_, value)| *value)), holder);
        }
    }

    /// A word is stored where the analysis does not see it again.
    pub(super) fn escape_stored(&mut self, value: Value) {
        if self.is_peeking || !self.values.any(value, Atom::is_reference) {
            return;
        }
        for atom in self.values.atoms(value) {
            if let Atom::Itab { interface, .. } = atom {
                let (handle, itab) =
                    (self.only_handle(ESCAPED, Some(self.types.get(interface))), self.values.one(atom));
                self.attach(handle, "stored", itab);
            }
        }
        self.escape(&[value], Holder::Unknown);
    }

    /// The itabs of an interface that were stored through an unknown pointer, and so may be in any escaped field.
    pub(super) fn stored_unseen(&mut self, interface: TypeId) -> Value {
        let handle = self.only_handle(ESCAPED, Some(self.types.get(interface)));
        self.attached(handle, "stored")
    }

    /// Lets a cell escape with its neighbours, which may be the other word of an interface.
    pub(super) fn escape_cell(&mut self, id: ObjectId, offset: i32, holder: Holder) {
        let [before, word, after] =
            [-8, 0, 8].map(|step| self.objects[id].cells.get(offset + step).unwrap_or(Value::NOTHING));
        self.push(before, word, holder);
        if self.values.any(word, is_head) {
            self.push(word, after, holder);
        }
        self.drain();
    }

    fn push(&mut self, head: Value, data: Value, holder: Holder) {
        let matters = self.values.any(data, Atom::is_pointer) || self.values.any(head, is_head);
        if matters && !self.is_peeking {
            self.escapes.pending.push(([head, data], holder));
        }
    }

    fn drain(&mut self) {
        while let Some(([head, data], holder)) = self.escapes.pending.pop() {
            self.fuel -= 8;
            self.escape_pair(head, data, holder);
        }
    }

    fn escape_pair(&mut self, head: Value, data: Value, mut holder: Holder) {
        let (mut is_opaque, mut size) = (None, None);
        for case in self.values.cases(head).iter().filter(|case| is_head(case.atom)) {
            let (interface, concrete) = match case.atom {
                Atom::Itab { interface, concrete: Some(concrete) } => {
                    (Some(interface), self.types.get(concrete))
                }
                Atom::Type(concrete) => (None, self.types.get(concrete)),
                _ => continue,
            };
            is_opaque = Some(
                is_opaque.unwrap_or(true) && interface.is_some_and(|it| self.hides_fields(it, concrete)),
            );
            size = size.max(Some((concrete.pointee().size(), concrete.id)));
            holder = Holder::Unknown;
            self.escape_methods(interface, concrete, data, case.guard);
        }
        for case in self.values.cases(data).iter().filter(|case| case.atom.is_pointer()) {
            if self.escape_closure(*case) || is_opaque == Some(true) {
                continue;
            }
            match case.atom {
                Atom::Heap(id, offset) => {
                    let range = self.reachable_from(id, offset, holder);
                    self.escape_range(id, range);
                }
                Atom::Static(address) => self.escape_static(address, size.map(|(_, ty)| self.types.get(ty))),
                _ => {}
            }
        }
    }

    /// Whether the holder of an interface value can only call its methods. A struct with tags is meant for a
    /// decoder, which gets at its fields by reflection.
    fn hides_fields(&mut self, interface: TypeId, concrete: Type) -> bool {
        self.policy.is_own(concrete.pointee().package())
            && self.policy.callers_of(self.types.get(interface)) != Callers::Program
            && concrete.pointee().fields().all(|field| field.tags.is_empty())
    }

    /// Lets a library call the methods of its own interface on a value of the program's, and do no more with it.
    pub(super) fn lend(&mut self, itab: Value, data: Value) {
        for case in self.values.cases(itab).iter() {
            if let Atom::Itab { interface, concrete: Some(concrete) } = case.atom
                && self.policy.callers_of(self.types.get(interface)) == Callers::Library
                && self.policy.is_own(self.types.get(concrete).pointee().package())
            {
                self.escape_methods(Some(interface), self.types.get(concrete), data, case.guard);
            }
        }
    }

    fn escape_methods(&mut self, interface: Option<TypeId>, concrete: Type<'a>, data: Value, guard: Guard) {
        if concrete.method_names().next().is_none() {
            return;
        }
        if let Some(interface) = interface.filter(|ty| self.policy.is_client(self.types.get(*ty))) {
            let (all, client) = (self.only_handle(ESCAPED, None), self.values.one(Atom::Type(interface)));
            self.attach(all, "clients", client);
        }
        let receivers = self.receiver(concrete, data);
        for case in self.values.cases(receivers).iter() {
            let guard = self.values.guards.and(guard, case.guard);
            self.add_callback(
                Callback::Methods { interface, concrete: concrete.id, receiver: case.atom },
                guard,
            );
        }
    }

    /// The interfaces of the clients that have escaped. A receiver that is lost can be only one of these.
    pub fn escaped_clients(&mut self) -> Vec<Type<'a>> {
        let all = self.only_handle(ESCAPED, None);
        let clients = self.attached(all, "clients");
        self.concrete_types(clients).into_iter().map(|(ty, _)| ty).collect()
    }

    /// Says whether the pointer is a closure's.
    pub(super) fn escape_closure(&mut self, case: Case) -> bool {
        let functions = self.code_of(case.atom);
        for function in &functions {
            self.add_callback(Callback::Closure { function: *function, closure: case.atom }, case.guard);
        }
        !functions.is_empty()
    }

    /// The code of the closure that a pointer points to. A closure starts with it.
    pub fn code_of(&self, closure: Atom) -> Vec<FunctionId> {
        match closure {
            Atom::Static(address) if !self.executable.is_variable(address) => {
                Vec::from_iter(self.static_closure(address))
            }
            Atom::Heap(id, offset) => {
                let code = self.values.atoms(self.objects[id].cells.get(offset).unwrap_or(Value::NOTHING));
                code.filter_map(|atom| if let Atom::Code(function) = atom { Some(function) } else { None })
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Has a library call closures with arguments that its model knows. Their results are attached to a handle.
    pub fn call_back(&mut self, closures: Value, arguments: &Words, handle: Value) {
        let Some(Atom::Heap(results, _)) = self.values.single(handle) else { return };
        for case in self.values.cases(closures).iter() {
            for function in self.code_of(case.atom) {
                let hook =
                    Callback::Hook { function, closure: case.atom, arguments: arguments.clone(), results };
                self.add_callback(hook, case.guard);
            }
        }
    }

    /// Has a library call a struct's method by reflection, under some settings.
    pub fn call_method_back(&mut self, ty: Type<'a>, name: &str, receivers: Value, guard: Guard) {
        let Some((concrete, function)) =
            ty.pointer().and_then(|it| Some((it.id, self.executable.implementation(it, name)?)))
        else {
            return;
        };
        self.make(Made::Type(concrete));
        for receiver in self.values.atoms(receivers) {
            self.add_callback(Callback::Method { concrete, function, receiver }, guard);
        }
    }

    fn add_callback(&mut self, callback: Callback, guard: Guard) {
        if !self.is_peeking {
            let known = self.escapes.callbacks.entry(callback).or_insert(Guard::NEVER);
            *known = self.values.guards.or(*known, guard);
        }
    }

    /// The part of an object that the holder of a pointer into it can get at.
    fn reachable_from(&mut self, id: ObjectId, offset: i32, holder: Holder) -> Range<i32> {
        let (whole, object) = (0..i32::MAX, &self.objects[id]);
        let Some(mut ty) = object.ty.filter(|_| object.role == Role::Struct).map(|ty| self.types.get(ty))
        else {
            return if object.role == Role::Local { offset..i32::MAX } else { whole };
        };
        let mut start = 0;
        while ty.kind() == Kind::Struct {
            let is_named_by_holder = holder == Holder::Unknown || !self.policy.is_own(ty.package());
            if start == offset && is_named_by_holder {
                break;
            }
            let inside = (offset - start) as u64;
            let Some(field) = ty.fields().find(|it| (it.offset..it.offset + it.ty.size()).contains(&inside))
            else {
                break;
            };
            (ty, start) = (field.ty, start + field.offset as i32);
        }
        let is_whole = start == 0 && Some(ty.id) == self.objects[id].ty;
        if is_whole { whole } else { start..start + ty.size().min(limits::OFFSET as u64) as i32 }
    }

    pub(super) fn escape_range(&mut self, id: ObjectId, range: Range<i32>) {
        let object = &mut self.objects[id];
        let is_known =
            object.escaped.iter().any(|(known, _)| known.start <= range.start && range.end <= known.end);
        // These are open to begin with. An API object keeps its name and its kind, wherever it goes.
        if is_known || matches!(object.role, Role::Api | Role::Any | Role::Inert) {
            return;
        }
        object.escaped.push((range.clone(), self.site));
        let cells = object.cells.within(range.start & !7..range.end).to_vec();
        self.fuel -= cells.len() as i64;
        self.wake(id, u64::MAX);
        self.escape_contents_of_handle(id);

        let mut before = (i32::MIN, Value::NOTHING);
        for (offset, word) in cells.iter().copied().chain([(i32::MAX, Value::NOTHING)]) {
            let is_next = before.0 + 8 == offset;
            if !is_next {
                self.push(before.1, Value::NOTHING, Holder::Unknown);
            }
            self.push(if is_next { before.1 } else { Value::NOTHING }, word, Holder::Unknown);
            before = (offset, word);
        }
        if range == (0..i32::MAX) {
            self.publish(id, &cells);
        }
    }

    /// A map or a channel keeps what it holds in objects of their own.
    fn escape_contents_of_handle(&mut self, id: ObjectId) {
        for key in super::maps::CONTENTS {
            let offset = self.objects.attachment(key);
            let contents = self.objects[id].cells.get(offset).unwrap_or(Value::NOTHING);
            self.push(Value::NOTHING, contents, Holder::Unknown);
        }
    }

    /// Joins an escaped struct with the object that stands for any of its type, in both directions.
    fn publish(&mut self, id: ObjectId, cells: &[(i32, Value)]) {
        let Some(ty) = self.objects[id].ty.filter(|_| self.objects[id].role == Role::Struct) else { return };
        let any = self.any(self.types.get(ty));
        if self.objects[any].role != Role::Any {
            return;
        }
        self.escapes.instances.entry(ty).or_default().push(id);
        let defaults = self.objects[id].defaults.0.clone();
        for (offset, value) in self.objects[any].foreign.0.clone() {
            self.add_to_cell(id, offset, value);
        }
        for (offset, value) in cells.iter().chain(&defaults) {
            self.add_to_cell(any, *offset, *value);
        }
    }

    /// The objects that a store in this one may also be a store in.
    pub(super) fn aliases(&mut self, id: ObjectId) -> Vec<ObjectId> {
        let Some(ty) = self.objects[id].ty else { return Vec::new() };
        let Some(instances) = self.escapes.instances.get(&ty) else { return Vec::new() };
        match self.objects[id].role {
            Role::Any => instances.clone(),
            Role::Struct => vec![self.any(self.types.get(ty))],
            _ => Vec::new(),
        }
    }

    /// `ty` is the concrete type of the interface that holds the pointer, if one does.
    fn escape_static(&mut self, address: u64, ty: Option<Type<'a>>) {
        let is_variable = self.executable.is_variable(address);
        if !is_variable && ty.is_none_or(|ty| !ty.pointee().has_pointers()) {
            return;
        }
        let size = ty.map(|ty| ty.pointee().size().min(limits::COPY_BYTES as u64));
        for (callback, made) in self.in_static_data(address, size).iter() {
            self.make(*made);
            self.add_callback(callback.clone(), Guard::ALWAYS);
        }
        if !is_variable {
            return;
        }
        // Without a type, it is at least a string's two words.
        let (mut start, end) = (address, address + size.unwrap_or(16));
        while start < end {
            let (page, offset) = self.page(start);
            let length = (end - start).min(PAGE - offset as u64);
            self.escape_range(page, offset..offset + length as i32);
            start += length;
        }
        if let Some(ty) = ty.filter(|ty| ty.kind() == Kind::Pointer) {
            self.bind_fields(address, ty.pointee());
        }
    }

    /// A package-level configuration that escapes may be filled by a parser, as one on the heap may.
    fn bind_fields(&mut self, address: u64, ty: Type<'a>) {
        if self.policy.tracking(ty) != super::policy::Tracking::Configuration {
            return;
        }
        for offset in 0..ty.size().min(limits::COPY_BYTES as u64) {
            let Some((setting, _)) = self.word_of(ty, offset as i32).setting else { continue };
            let width = if self.values.any(setting, |atom| atom == Atom::Int(1)) { 1 } else { 8 };
            let (page, at) = self.page(address + offset);
            let stored = self.extract(self.objects[page].cells.get(at & !7), at, width);
            if !self.is_setting(stored) {
                self.store_guarded(page, at, setting, width, Guard::ALWAYS);
            }
        }
    }

    /// The closures and the interface values that the file holds at an address, and behind the pointers there.
    fn in_static_data(&mut self, address: u64, size: Option<u64>) -> Rc<[(Callback, Made)]> {
        let key = (address, size.unwrap_or(u64::MAX));
        if let Some(known) = self.escapes.in_static_data.get(&key) {
            return known.clone();
        }
        let (mut found, mut open, mut seen) = (Vec::new(), vec![(address, size, 0)], vec![address]);
        while let Some((start, size, depth)) = open.pop() {
            for at in (start..start + size.unwrap_or(NEARBY_BYTES)).step_by(8) {
                self.fuel -= 4;
                let word = self.executable.memory.word(at);
                if !self.executable.is_address(word) {
                    continue;
                }
                match self.classify(word) {
                    (closure, Some(made @ Made::Closure(function))) if size.is_some() => {
                        found.push((Callback::Closure { function, closure }, made))
                    }
                    (closure, Some(made @ Made::Closure(function))) => {
                        found.push((Callback::NearbyClosure { function, closure }, made))
                    }
                    (Atom::Itab { interface, concrete: Some(concrete) }, Some(made)) => {
                        let receiver = Atom::Static(self.executable.memory.word(at + 8));
                        // Without its interface, one that is merely nearby is called only in doubt.
                        let interface = size.map(|_| interface);
                        found.push((Callback::Methods { interface, concrete, receiver }, made));
                    }
                    _ if self.executable.is_variable(word)
                        && depth < NEARBY_DEPTH
                        && !seen.contains(&word) =>
                    {
                        seen.push(word);
                        open.push((word, None, depth + 1));
                    }
                    _ => {}
                }
            }
        }
        self.escapes.in_static_data.entry(key).or_insert(found.into()).clone()
    }

    /// The data words that fit a concrete type. Joined paths lose which itab came with which.
    pub fn receiver(&mut self, ty: Type<'a>, data: Value) -> Value {
        let expected = ty.pointee();
        let is_in_data_word = expected.kind() != Kind::Struct
            || ty.kind() != Kind::Pointer && ty.size() == 8 && ty.has_pointers();
        if is_in_data_word {
            return data;
        }
        let any = self.any(expected);
        let fitting = self.flat_map(data, |machine, atom| match atom {
            Atom::Unknown => machine.pointer_to(any),
            Atom::Heap(..) if machine.tag_of(atom).is_some() => Value::NOTHING,
            Atom::Heap(..) if machine.pointee(atom).is_some_and(|ty| !starts_with(ty, expected)) => {
                Value::NOTHING
            }
            Atom::Heap(..) | Atom::Static(_) => machine.values.one(atom),
            _ => Value::NOTHING,
        });
        if fitting == Value::NOTHING && data != Value::NOTHING { self.pointer_to(any) } else { fitting }
    }

    /// The context that allocates what a pointer points to.
    pub(super) fn maker_of(&self, atom: Atom) -> Option<ContextId> {
        let Atom::Heap(id, _) = atom else { return None };
        self.objects[id].born.map(|site| site.context)
    }
}

/// Whether an atom says what the next word is.
fn is_head(atom: Atom) -> bool {
    matches!(atom, Atom::Type(_) | Atom::Itab { concrete: Some(_), .. })
}

/// Whether a struct is another or starts with it, so that one pointer serves for both.
fn starts_with(outer: Type, inner: Type) -> bool {
    let firsts = std::iter::successors(Some(outer), |ty| ty.fields().next().map(|field| field.ty));
    firsts.take(8).any(|ty| ty.id == inner.id)
}
