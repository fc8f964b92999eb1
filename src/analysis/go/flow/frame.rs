//! One run of a function: its loads and stores, which may go to its own frame or to the heap.
//!
//! Slots follow the order of execution, so a store replaces what a slot held. A variable whose address other
//! functions get is *shared*: it has an object on the heap too, which holds all that the variable ever does.
//! The function itself then sees its slot, and whatever the others store in that object.

use std::ops::Range;
use std::rc::Rc;

use super::body::Body;
use super::bytes::split;
use super::cells::Cells;
use super::context::{Made, Site};
use super::escaped::Holder;
use super::guard::Guard;
use super::limits;
use super::machine::Machine;
use super::object::{Origin, Role};
use super::state::State;
use super::value::{Atom, ObjectId, Value};

pub struct Frame<'a> {
    pub body: Rc<Body<'a>>,
    pub state: State,
    /// In order.
    shared: Vec<Shared>,
    /// What the last call left on the stack, kept apart so that it is not taken for the next one's arguments.
    pub returned: Cells,
    /// How many registers surely hold results of the last call.
    pub result_words: usize,
    /// How far above the stack pointer the arguments of a call go.
    outgoing: i32,
    /// The last stores. Two of them may be the halves of a string.
    recent: [(Atom, Value); 4],
}

#[derive(Clone)]
struct Shared {
    slots: Range<i32>,
    object: ObjectId,
    /// Its size is a guess, since it has no pointers. Slots that hold one are therefore its neighbours.
    is_plain: bool,
}

impl<'a> Frame<'a> {
    pub fn new(body: Rc<Body<'a>>, state: State, outgoing: i32) -> Self {
        let recent = [(Atom::Unknown, Value::UNKNOWN); 4];
        Self {
            body,
            state,
            shared: Vec::new(),
            returned: Cells::default(),
            result_words: 0,
            outgoing,
            recent,
        }
    }

    fn shared_at(&self, offset: i32) -> Option<&Shared> {
        let after = self.shared.partition_point(|shared| shared.slots.start <= offset);
        self.shared[..after].last().filter(|shared| shared.slots.contains(&offset))
    }

    /// The same value as other functions may see it: pointers into this frame point to the heap.
    pub fn share(&mut self, machine: &mut Machine, value: Value) -> Value {
        if !machine.values.any(value, |atom| matches!(atom, Atom::Frame(_))) {
            return value;
        }
        let mut variables = Vec::new();
        let shared = self.point_to_heap(machine, value, &mut variables);
        // Each path here may have set the slots in its own way, so they are copied each time.
        let mut next = 0;
        while let Some(variable) = variables.get(next).cloned() {
            next += 1;
            let length = variable.slots.len().min(limits::COPY_BYTES as usize);
            for slot in variable.slots.clone().take(length).step_by(8) {
                let word = self.state.slots.get(slot).or(self.returned.get(slot)).unwrap_or(Value::UNKNOWN);
                self.copy_to_heap(machine, &variable, slot, word, &mut variables);
            }
            if length < variable.slots.len() {
                machine.values.dropped.push(Atom::Heap(variable.object, 0));
            }
        }
        shared
    }

    /// A pointer to a copy of the elements that an array on the stack has just now.
    pub fn copy_of(&mut self, machine: &mut Machine, start: i32, length: u32) -> Option<Value> {
        let slots = self
            .body
            .listed_local(start)
            .filter(|local| local.start == start && local.len() <= limits::COPY_BYTES as usize)?;
        let Site { context, pc, .. } = machine.site;
        let copy = machine.object(Origin::Copy { context, pc, start }, Role::Local, None);
        (machine.objects[copy].size, machine.objects[copy].length) = (slots.len() as i32, length);
        for slot in slots.step_by(8) {
            let word = self.word(machine, slot);
            let word = self.share(machine, word);
            machine.store_guarded(copy, slot - start, word, 8, Guard::ALWAYS);
        }
        Some(machine.pointer_to(copy))
    }

    fn copy_to_heap(
        &mut self,
        machine: &mut Machine,
        variable: &Shared,
        slot: i32,
        word: Value,
        more: &mut Vec<Shared>,
    ) {
        machine.fuel -= 2;
        let is_neighbour = variable.is_plain && machine.values.any(word, Atom::is_reference);
        let word = if is_neighbour { Value::UNKNOWN } else { self.point_to_heap(machine, word, more) };
        let born = machine.objects[variable.object].born.unwrap_or(machine.site);
        let guard = machine.values.guards.simplify(machine.site.guard, born.guard);
        machine.store_guarded(variable.object, slot - variable.slots.start, word, 8, guard);
    }

    /// `variables` gets those that the value points to.
    fn point_to_heap(&mut self, machine: &mut Machine, value: Value, variables: &mut Vec<Shared>) -> Value {
        if !machine.values.any(value, |atom| matches!(atom, Atom::Frame(_))) {
            return value;
        }
        for atom in machine.values.atoms(value) {
            let Atom::Frame(offset) = atom else { continue };
            let shared =
                self.shared_at(offset).cloned().unwrap_or_else(|| self.start_sharing(machine, offset));
            if !variables.iter().any(|known| known.object == shared.object) {
                variables.push(shared);
            }
        }
        machine.values.map(value, |atom| match atom {
            Atom::Frame(offset) => {
                self.shared_at(offset).map(|it| Atom::Heap(it.object, offset - it.slots.start))
            }
            other => Some(other),
        })
    }

    fn start_sharing(&mut self, machine: &mut Machine, offset: i32) -> Shared {
        let position = self.shared.partition_point(|other| other.slots.start <= offset);
        let mut slots = self.body.local_around(offset);
        slots.end = slots.end.min(self.shared.get(position).map_or(i32::MAX, |next| next.slots.start));
        let origin = Origin::Local { context: machine.site.context, start: slots.start };
        let object = machine.object(origin, Role::Local, None);
        machine.objects[object].size = slots.len() as i32;
        let shared = Shared { slots, object, is_plain: self.body.listed_local(offset).is_none() };
        machine.objects[object].is_plain = shared.is_plain;
        self.shared.insert(position, shared.clone());
        self.state.shared = self.shared.len();
        shared
    }

    /// Lets the references escape that values have dropped.
    pub fn escape_dropped(&mut self, machine: &mut Machine) {
        while let Some(atom) = machine.values.dropped.pop() {
            if atom.is_reference() && (matches!(atom, Atom::Frame(_)) || machine.escapes.dropped.insert(atom))
            {
                let value = machine.values.one(atom);
                let value = self.share(machine, value);
                machine.escape(&[value], Holder::Unknown);
            }
        }
    }

    pub fn load(&mut self, machine: &mut Machine, pointer: Value, offset: i64, width: u8) -> Value {
        if pointer == Value::UNKNOWN {
            return pointer;
        }
        machine.flat_map(pointer, |machine, atom| match machine.offset(atom, offset) {
            Some(Atom::Frame(slot)) => self.load_slot(machine, slot, width),
            _ => machine.load_from(atom, offset, width),
        })
    }

    pub fn load_slot(&mut self, machine: &mut Machine, slot: i32, width: u8) -> Value {
        let (start, index) = split(slot);
        let word = self.word(machine, start);
        match (index, width) {
            (0, 8) => word,
            (_, 1) => machine.values.byte(word, index),
            (0, _) if !machine.values.is_packed(word) => machine.values.truncated(word, width),
            _ => {
                let bytes =
                    Vec::from_iter((0..width).map(|byte| self.load_slot(machine, slot + i32::from(byte), 1)));
                machine.values.combine(&bytes)
            }
        }
    }

    fn word(&mut self, machine: &mut Machine, slot: i32) -> Value {
        let own = self.state.slots.get(slot).or_else(|| self.returned.get(slot)).unwrap_or(Value::UNKNOWN);
        let Some(shared) = self.shared_at(slot) else { return own };
        if shared.is_plain && machine.values.any(own, Atom::is_reference) {
            return own;
        }
        let offset = slot - shared.slots.start;
        machine.subscribe(shared.object, offset);
        let object = &machine.objects[shared.object];
        let (foreign, has_escaped) = (object.foreign.get(offset), object.has_escaped(offset));
        let word = machine.values.union(own, foreign.unwrap_or(Value::NOTHING));
        if !has_escaped {
            return word;
        }
        let more = if machine.is_trusted(word) { Value::REASSIGNED } else { Value::UNKNOWN };
        machine.values.union(word, more)
    }

    pub fn store(&mut self, machine: &mut Machine, pointer: Value, offset: i64, value: Value, width: u8) {
        if let Some(place) = machine.values.exact(pointer).and_then(|atom| machine.offset(atom, offset)) {
            // A boolean that is set through a pointer which only a setting gives lies behind that setting.
            let guard = machine.values.cases(pointer)[0].guard;
            let is_switch = width == 1 && matches!(place, Atom::Heap(..));
            let value = if is_switch { machine.values.restrict(value, guard) } else { value };
            return self.store_exactly(machine, place, value, width);
        }
        let mut shared = None;
        for (index, case) in machine.values.cases(pointer).iter().enumerate() {
            let place = machine.offset(case.atom, offset);
            if let (0, Some(place)) = (index, place) {
                self.pair_up(machine, place, value);
            }
            if let Some(Atom::Frame(slot)) = place {
                let value = machine.values.restrict(value, case.guard);
                let old = self.load_slot(machine, slot, width);
                let either = machine.values.union(old, value);
                self.store_slot(machine, slot, either, width);
            } else if !case.atom.is_zero() {
                let value = *shared.get_or_insert_with(|| self.share(machine, value));
                let value = machine.values.restrict(value, case.guard);
                machine.store_to(case.atom, offset, value, width);
            }
        }
    }

    /// Stores at a place that is certain, so that a slot loses what it held.
    pub fn store_exactly(&mut self, machine: &mut Machine, place: Atom, value: Value, width: u8) {
        self.pair_up(machine, place, value);
        match place {
            Atom::Frame(slot) => self.store_slot(machine, slot, value, width),
            _ => {
                let value = self.share(machine, value);
                machine.store_to(place, 0, value, width);
            }
        }
    }

    fn pair_up(&mut self, machine: &mut Machine, place: Atom, value: Value) {
        let (step, is_pointer) = match machine.values.exact(value) {
            Some(Atom::Static(_)) => (8, true),
            Some(Atom::Int(1..)) => (-8, false),
            _ => return,
        };
        let neighbour = machine.offset(place, step);
        match self.recent.iter_mut().find(|(at, _)| Some(*at) == neighbour) {
            Some(other) => {
                let (pointer, length) = if is_pointer { (value, other.1) } else { (other.1, value) };
                machine.learn_length(pointer, length);
                other.0 = Atom::Unknown;
            }
            None => {
                self.recent.rotate_right(1);
                self.recent[0] = (place, value);
            }
        }
    }

    fn store_slot(&mut self, machine: &mut Machine, slot: i32, value: Value, width: u8) {
        let (start, index) = split(slot);
        if (index, width) == (0, 8) {
            return self.set_word(machine, slot, value);
        }
        // It may reach into the next word.
        for (start, skipped) in [(start, -(index as i32)), (start + 8, 8 - index as i32)] {
            let old = self.state.slots.get(start).unwrap_or(Value::UNKNOWN);
            if skipped >= i32::from(width) || old == value && (old == Value::UNKNOWN || old == Value::ZERO) {
                continue;
            }
            let bytes = std::array::from_fn(|byte| match usize::try_from(byte as i32 + skipped) {
                Ok(from) if from < width.into() => machine.values.byte(value, from),
                _ => machine.values.byte(old, byte),
            });
            let word = if bytes == [Value::UNKNOWN; 8] { Value::UNKNOWN } else { machine.values.pack(bytes) };
            self.set_word(machine, start, word);
        }
    }

    fn set_word(&mut self, machine: &mut Machine, slot: i32, value: Value) {
        self.state.has_stack_arguments |= slot == self.state.stack_pointer + self.outgoing;
        self.returned.clear(slot..slot + 1);
        if self.state.slots.get(slot).unwrap_or(Value::UNKNOWN) != value {
            machine.fuel -= self.state.slots.0.len() as i64 / 64;
            let slots = Rc::make_mut(&mut self.state.slots);
            if value == Value::UNKNOWN { slots.clear(slot..slot + 1) } else { slots.set(slot, value) }
        }
        // A closure that does not escape is built on the stack, with its code first.
        if let Some(Atom::Code(function)) = machine.values.exact(value) {
            machine.make(Made::Closure(function));
        }
        if let Some(variable) = self.shared_at(slot).cloned() {
            let value = self.share(machine, value);
            self.copy_to_heap(machine, &variable, slot, value, &mut Vec::new());
        }
    }

    pub fn copy(&mut self, machine: &mut Machine, to: Value, from: Value, bytes: i64) {
        if from == Value::UNKNOWN && to == Value::UNKNOWN {
            return;
        }
        for offset in (0..bytes.min(limits::COPY_BYTES)).step_by(8) {
            machine.fuel -= 2;
            let width = (bytes - offset).min(8) as u8;
            let word = self.load(machine, from, offset, width);
            self.store(machine, to, offset, word, width);
        }
        if bytes > limits::COPY_BYTES {
            machine.values.give_up(from);
            machine.values.give_up(to);
        }
    }

    pub fn clear(&mut self, machine: &mut Machine, to: Value, bytes: i64) {
        let Some(Atom::Frame(start)) = machine.values.exact(to) else { return };
        let end = start + bytes.clamp(0, limits::OFFSET) as i32;
        self.state.has_stack_arguments |= start == self.state.stack_pointer + self.outgoing;
        self.returned.clear(start..end);
        let slots = Rc::make_mut(&mut self.state.slots);
        slots.clear(start & !7..end);
        // What is not known to be zero is unknown.
        let zeros =
            (start..end).take(limits::COPY_BYTES as usize).filter(|slot| slot % 8 == 0 && slot + 8 <= end);
        let position = slots.0.partition_point(|(at, _)| *at < start);
        slots.0.splice(position..position, zeros.map(|slot| (slot, Value::ZERO)));
        machine.fuel -= i64::from(end - start).min(limits::COPY_BYTES) / 8;
    }
}
