//! What the registers and the frame hold at one instruction, and how two paths join.

use std::rc::Rc;

use super::cells::Cells;
use super::guard::Guard;
use super::machine::Machine;
use super::value::{Atom, Value};
use crate::gobinary::isa::{ALL_REGISTERS, GENERAL_REGISTERS, Register};

#[derive(Clone)]
pub struct State {
    registers: [Value; ALL_REGISTERS],
    /// Counted from its value at the function's entry, as the slots are.
    pub stack_pointer: i32,
    /// A missing slot is unknown. Shared until it is written, since most blocks write none.
    pub slots: Rc<Cells>,
    pub comparison: (Value, Value),
    /// The register that the left side was read from.
    pub compared: Register,
    pub guard: Guard,
}

/// Which way a path comes into a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    /// From the end of a loop.
    Back,
}

impl State {
    pub fn new() -> Self {
        let mut state = Self {
            registers: [Value::UNKNOWN; ALL_REGISTERS],
            stack_pointer: 0,
            slots: Rc::default(),
            comparison: (Value::UNKNOWN, Value::UNKNOWN),
            compared: Register::NOWHERE,
            guard: Guard::ALWAYS,
        };
        state.forget_registers();
        state
    }

    pub fn get(&self, register: Register) -> Value {
        self.registers[usize::from(register.0)]
    }

    pub fn set(&mut self, register: Register, value: Value) {
        if register != Register::ZERO && register != Register::NOWHERE {
            self.registers[usize::from(register.0)] = value;
        }
    }

    /// Go keeps no register across a call.
    pub fn forget_registers(&mut self) {
        self.registers.fill(Value::UNKNOWN);
        self.registers[usize::from(Register::ZERO.0)] = Value::ZERO;
        self.comparison = (Value::UNKNOWN, Value::UNKNOWN);
    }

    /// Adds another path. Says whether anything changed.
    pub fn join(&mut self, other: &Self, direction: Direction, machine: &mut Machine) -> bool {
        let guards = (self.guard, other.guard);
        machine.fuel -= 8 + self.slots.0.len() as i64 / 8;
        let mut join = |old, new| machine.join(old, new, guards, direction);
        let mut is_changed = false;
        for (old, new) in self.registers.iter_mut().zip(&other.registers).take(GENERAL_REGISTERS) {
            if old != new {
                let joined = join(*old, *new);
                is_changed |= joined != std::mem::replace(old, joined);
            }
        }
        if self.slots != other.slots {
            let joined = self.slots.join(&other.slots, join);
            machine.fuel -= joined.0.len() as i64 / 16;
            is_changed |= joined != *self.slots;
            self.slots = Rc::new(joined);
        }
        if self.comparison != other.comparison {
            self.comparison = (Value::UNKNOWN, Value::UNKNOWN);
        }
        self.guard = machine.guards.or(guards.0, guards.1);
        is_changed || self.guard != guards.0
    }
}

impl Machine<'_> {
    fn join(&mut self, old: Value, new: Value, guards: (Guard, Guard), direction: Direction) -> Value {
        if old == new {
            return old;
        }
        self.fuel -= 4;
        if let Some(boolean) = self.join_booleans(old, new, guards) {
            return boolean;
        }
        if direction == Direction::Back {
            let new = self.settle(old, new);
            return self.values.union(old, new);
        }
        let holds = |test: fn(&Atom) -> bool| self.values.any(old, test) || self.values.any(new, test);
        let (has_setting, has_label) =
            (holds(Atom::is_from_setting), holds(|atom| matches!(atom, Atom::Label(_))));
        if (has_setting || has_label)
            && guards.0 != guards.1
            && self.guards.and(guards.0, guards.1) == Guard::NEVER
        {
            return self.choose(guards.1, new, old);
        }
        if let Some(choice) = self.choice_in(old) {
            // A third path joins the side whose settings it comes under.
            let (with, opposite) = (self.guards.and(guards.1, choice.test), self.guards.not(choice.test));
            if with == Guard::NEVER {
                let before = self.guards.and(guards.0, opposite);
                let no = self.join(choice.no, new, (before, guards.1), direction);
                return self.choose(choice.test, choice.yes, no);
            } else if with == guards.1 {
                let before = self.guards.and(guards.0, choice.test);
                let yes = self.join(choice.yes, new, (before, guards.1), direction);
                return self.choose(choice.test, yes, choice.no);
            }
        }
        let has_boolean = |value| self.values.any(value, |atom| matches!(atom, Atom::Bool(_)));
        if has_boolean(old) || has_boolean(new) {
            return self.choose_at_run_time(new, old);
        }
        let either = self.values.union(old, new);
        if has_setting && (old.is_empty() || new.is_empty()) {
            // As when a flag overrides a file. The flag alone then says nothing.
            let lost = self.values.one(Atom::Lost);
            return self.values.union(either, lost);
        }
        either
    }

    /// `on := false; if flag { on = true }` makes `on` the flag.
    fn join_booleans(&mut self, old: Value, new: Value, (before, coming): (Guard, Guard)) -> Option<Value> {
        if before == coming {
            return None;
        }
        let (old, new) = (self.values.truth(old)?, self.values.truth(new)?);
        let both = self.guards.and(before, coming);
        if self.guards.and(both, old) != self.guards.and(both, new) {
            return None;
        }
        let (old, new) = (self.guards.and(before, old), self.guards.and(coming, new));
        let either = self.guards.or(old, new);
        Some(self.values.boolean(either))
    }

    /// Keeps a pointer that a loop steps through an array from running on for ever.
    fn settle(&mut self, old: Value, new: Value) -> Value {
        let before = self.values.atoms(old);
        let mut settled = Vec::new();
        for atom in self.values.atoms(new).iter().filter(|atom| !before.contains(atom)) {
            let stride = |start: &Atom| match (*start, *atom) {
                (Atom::Static(from), Atom::Static(to)) if !self.lengths.contains_key(&to) => {
                    to.checked_sub(from).filter(|stride| *stride < 4096).map(|stride| stride as u32)
                }
                (Atom::Heap(one, from), Atom::Heap(other, to)) if one == other => {
                    u32::try_from(to - from).ok()
                }
                (Atom::Frame(from), Atom::Frame(to)) => Some(to.abs_diff(from)),
                (Atom::Measure { setting: one, .. }, Atom::Measure { setting: other, .. })
                    if one == other =>
                {
                    Some(0)
                }
                _ => None,
            };
            match before.iter().filter_map(|start| Some((stride(start)?, *start))).min() {
                Some((stride, start @ Atom::Frame(_))) => {
                    settled.extend(self.stepped_in_frame(start, stride))
                }
                Some((stride, start)) => settled.extend(self.stepped(start, stride)),
                None => settled.push(*atom),
            }
        }
        if settled.is_empty() && !new.is_open() { old } else { self.values.set(settled, new.is_open()) }
    }

    /// Where a pointer into an array on the stack may be after any number of steps.
    pub(super) fn stepped_in_frame(&self, pointer: Atom, stride: u32) -> Vec<Atom> {
        match (pointer, &self.body) {
            (Atom::Frame(start), Some(body)) if stride >= 8 => (start..body.local_around(start).end)
                .step_by(stride as usize)
                .take(256)
                .map(Atom::Frame)
                .collect(),
            _ => Vec::new(),
        }
    }
}
