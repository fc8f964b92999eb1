//! One run of a function: its loads and stores, which may go to its own frame or to the heap.

use std::ops::Range;
use std::rc::Rc;

use super::body::Body;
use super::cells::Cells;
use super::context::Mention;
use super::heap::{MAX_OFFSET, truncate};
use super::machine::{Machine, Origin};
use super::state::State;
use super::value::{Atom, ObjectId, Value};

pub struct Frame {
    pub body: Rc<Body>,
    pub state: State,
    /// The variables whose address got out, in order. Each has a twin on the heap, which others see.
    shared: Vec<(Range<i32>, ObjectId)>,
    /// What the last call left on the stack, kept apart so that it is not taken for the next one's arguments.
    pub returned: Cells,
    /// The last stores. Two of them may be the halves of a string.
    recent: [(Atom, Value); 4],
}

/// Longer copies are of plain data.
const MAX_COPY: i64 = 4096;

impl Frame {
    pub fn new(body: Rc<Body>, state: State) -> Self {
        let recent = [(Atom::Lost, Value::UNKNOWN); 4];
        Self { body, state, shared: Vec::new(), returned: Cells::default(), recent }
    }

    fn twin(&self, offset: i32) -> Option<(ObjectId, i32)> {
        let after = self.shared.partition_point(|(range, _)| range.start <= offset);
        let (range, object) = self.shared[..after].last().filter(|(range, _)| range.contains(&offset))?;
        Some((*object, offset - range.start))
    }

    /// The same value as other functions may see it: pointers into this frame point to twins.
    pub fn share(&mut self, machine: &mut Machine, value: Value) -> Value {
        if !machine.values.any(value, |atom| matches!(atom, Atom::Frame(_))) {
            return value;
        }
        let mut unfilled = Vec::new();
        let shared = self.point_to_twins(machine, value, &mut unfilled);
        while let Some((range, twin)) = unfilled.pop() {
            for (offset, slot) in self.state.slots.cut(range).0 {
                let slot = self.point_to_twins(machine, slot, &mut unfilled);
                machine.store_to(Atom::Heap(twin, 0), offset.into(), slot);
            }
        }
        shared
    }

    fn point_to_twins(
        &mut self,
        machine: &mut Machine,
        value: Value,
        new: &mut Vec<(Range<i32>, ObjectId)>,
    ) -> Value {
        for atom in machine.values.atoms(value).iter() {
            let Atom::Frame(offset) = *atom else { continue };
            if self.twin(offset).is_none() {
                let range = self.body.local_around(offset);
                let twin =
                    machine.object(Origin::Local { context: machine.site.context, start: range.start }, None);
                let position = self.shared.partition_point(|(other, _)| other.start <= range.start);
                self.shared.insert(position, (range.clone(), twin));
                new.push((range, twin));
            }
        }
        machine.values.map(value, |atom| match atom {
            Atom::Frame(offset) => self.twin(offset).map(|(twin, offset)| Atom::Heap(twin, offset)),
            other => Some(other),
        })
    }

    pub fn load(&mut self, machine: &mut Machine, pointer: Value, offset: i64, width: u8) -> Value {
        let mut loaded = if pointer.is_open() { Value::UNKNOWN } else { Value::NOTHING };
        for atom in machine.values.atoms(pointer).iter() {
            let more = match machine.offset(*atom, offset) {
                Some(Atom::Frame(slot)) => self.load_slot(machine, slot, width),
                _ => machine.load_from(*atom, offset, width),
            };
            loaded = machine.values.union(loaded, more);
        }
        if loaded == Value::NOTHING { Value::UNKNOWN } else { loaded }
    }

    pub fn load_slot(&mut self, machine: &mut Machine, slot: i32, width: u8) -> Value {
        let range = slot..slot + i32::from(width);
        let own = match self.state.slots.within(range.clone()) {
            [(at, value)] if *at == slot => match machine.values.int(*value) {
                Some(number) if width < 8 => machine.values.one(Atom::Int(truncate(number, width))),
                _ => *value,
            },
            [] => self.returned.get(slot).unwrap_or(Value::UNKNOWN),
            _ => machine.pack(self.state.slots.cut(range)),
        };
        let Some((twin, offset)) = self.twin(slot) else { return own };
        let stored = machine.load_from(Atom::Heap(twin, 0), offset.into(), width);
        machine.values.union(own, stored)
    }

    pub fn store(&mut self, machine: &mut Machine, pointer: Value, offset: i64, value: Value, width: u8) {
        if let Some(place) = machine.values.exact(pointer).and_then(|atom| machine.offset(atom, offset)) {
            return self.store_exactly(machine, place, value, width);
        }
        let atoms = machine.values.atoms(pointer);
        for (index, place) in atoms.iter().enumerate() {
            let Some(place) = machine.offset(*place, offset) else { continue };
            if index == 0 {
                self.pair_up(machine, place, value);
            }
            if let Atom::Frame(slot) = place {
                let old = self.state.slots.get(slot).unwrap_or(Value::UNKNOWN);
                let either = machine.values.union(old, value);
                self.store_slot(machine, slot, either, width);
            } else {
                let value = self.share(machine, value);
                machine.store_to(place, 0, value);
            }
        }
    }

    /// Stores at a place that is certain, so that a slot loses what it held.
    pub fn store_exactly(&mut self, machine: &mut Machine, place: Atom, mut value: Value, width: u8) {
        self.pair_up(machine, place, value);
        if let Some(number @ 256..) = machine.values.int(value) {
            value = machine.number(number);
        }
        match place {
            Atom::Frame(slot) => self.store_slot(machine, slot, value, width),
            _ => {
                let value = self.share(machine, value);
                machine.store_to(place, 0, value);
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
                other.0 = Atom::Lost;
            }
            None => {
                self.recent.rotate_right(1);
                self.recent[0] = (place, value);
            }
        }
    }

    fn store_slot(&mut self, machine: &mut Machine, slot: i32, value: Value, width: u8) {
        let range = slot..slot + i32::from(width);
        if !value.is_empty() || !self.state.slots.within(range.clone()).is_empty() {
            machine.fuel -= self.state.slots.0.len() as i64 / 64;
            let slots = Rc::make_mut(&mut self.state.slots);
            match machine.unpack(value) {
                Some(parts) => {
                    slots.clear(range);
                    parts.0.iter().for_each(|(offset, part)| slots.set(slot + offset, *part));
                }
                None if value.is_empty() => slots.clear(range),
                None => {
                    slots.clear(slot + 1..range.end);
                    slots.set(slot, value);
                }
            }
        }
        if let Some((twin, offset)) = self.twin(slot) {
            let value = self.share(machine, value);
            machine.store_to(Atom::Heap(twin, 0), offset.into(), value);
        } else if let Some(Atom::Code(function)) = machine.values.exact(value)
            && self.body.local_around(slot).start == slot
        {
            // A closure that does not escape is built on the stack, with its code first.
            let pointer = machine.values.one(Atom::Frame(slot));
            let closure = self.share(machine, pointer);
            machine.mention(Mention::Closure { function, closure });
        }
    }

    pub fn copy(&mut self, machine: &mut Machine, to: Value, from: Value, bytes: i64) {
        if to.is_empty() {
            return;
        }
        for offset in (0..bytes.min(MAX_COPY)).step_by(8) {
            machine.fuel -= 2;
            let width = (bytes - offset).min(8) as u8;
            let word = self.load(machine, from, offset, width);
            self.store(machine, to, offset, word, width);
        }
    }

    pub fn clear(&mut self, machine: &mut Machine, to: Value, bytes: i64) {
        let Some(Atom::Frame(start)) = machine.values.exact(to) else { return };
        let bytes = bytes.clamp(0, MAX_OFFSET) as i32;
        let slots = Rc::make_mut(&mut self.state.slots);
        slots.clear(start..start + bytes);
        for offset in (0..bytes.min(MAX_COPY as i32)).step_by(8) {
            machine.fuel -= 1;
            slots.set(start + offset, Value::ZERO);
        }
    }
}
