//! What the registers and the frame hold at one instruction, and how two paths join.

use std::rc::Rc;

use super::body::Body;
use super::cells::Cells;
use super::guard::Guard;
use super::machine::Machine;
use super::value::{Atom, Value};
use crate::analysis::go::isa::{ALL_REGISTERS, GENERAL_REGISTERS, Register};

#[derive(Clone)]
pub struct State {
    registers: [Value; ALL_REGISTERS],
    /// Counted from its value at the function's entry, as the slots are.
    pub stack_pointer: i32,
    /// A missing slot is unknown. Shared until it is written, since most blocks write none.
    pub slots: Rc<Cells>,
    pub comparison: (Value, Value),
    /// The registers that the two sides were read from.
    pub compared: (Register, Register),
    /// The register that the block last loaded, and the place that it was loaded from.
    pub last_load: Option<(Register, Atom)>,
    pub guard: Guard,
    /// A bit for each register that holds something of the function's own: what was set since the last call,
    /// or is among that call's results. The others cannot be arguments of the next call.
    pub is_live: u32,
    /// An argument has been put on the stack since the last call.
    pub has_stack_arguments: bool,
    /// How many variables had been shared. A loop goes round again when that grows, as they may then change.
    pub shared: usize,
}

/// Which way a path comes into a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    /// From the end of a loop.
    Back,
    /// Into a block that has been visited so often that whatever still differs is given up.
    GivingUp,
}

impl State {
    pub fn new() -> Self {
        let mut state = Self {
            registers: [Value::UNKNOWN; ALL_REGISTERS],
            stack_pointer: 0,
            slots: Rc::default(),
            comparison: (Value::UNKNOWN, Value::UNKNOWN),
            compared: (Register::NOWHERE, Register::NOWHERE),
            last_load: None,
            guard: Guard::ALWAYS,
            is_live: 0,
            has_stack_arguments: false,
            shared: 0,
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
            self.is_live |= 1u32.checked_shl(register.0.into()).unwrap_or(0);
        }
    }

    /// Go keeps no register across a call.
    pub fn forget_registers(&mut self) {
        self.registers.fill(Value::UNKNOWN);
        self.registers[usize::from(Register::ZERO.0)] = Value::ZERO;
        self.comparison = (Value::UNKNOWN, Value::UNKNOWN);
        (self.is_live, self.has_stack_arguments, self.last_load) = (0, false, None);
    }

    /// Changes every register and slot.
    pub fn change_all(&mut self, mut change: impl FnMut(Value) -> Value) {
        for value in &mut self.registers[..GENERAL_REGISTERS] {
            *value = change(*value);
        }
        for index in 0..self.slots.0.len() {
            let changed = change(self.slots.0[index].1);
            if changed != self.slots.0[index].1 {
                Rc::make_mut(&mut self.slots).0[index].1 = changed;
            }
        }
    }

    /// Adds another path. Says whether anything changed.
    ///
    /// Where the two come under different settings, a word that differs keeps each side's cases under that
    /// side's settings. So `on := false; if flag { on = true }` makes `on` the flag.
    pub fn join(&mut self, other: &Self, direction: Direction, machine: &mut Machine, body: &Body) -> bool {
        machine.fuel -= 8 + self.slots.0.len() as i64 / 8;
        let before = self.guard;
        self.guard = machine.values.guards.or(before, other.guard);
        if direction == Direction::GivingUp && self.guard != before {
            self.guard = Guard::ALWAYS;
        }
        let sides = [before, other.guard].map(|side| machine.values.guards.simplify(side, self.guard));
        let mut join = |old, new| machine.join(body, [old, new], sides, direction);

        let mut is_changed = self.guard != before || other.shared > self.shared;
        for (index, (old, new)) in self.registers.iter_mut().zip(&other.registers).enumerate() {
            if old != new {
                // No value lives in any other register from one block to the next.
                let joined = if index < GENERAL_REGISTERS { join(*old, *new) } else { Value::UNKNOWN };
                is_changed |= joined != std::mem::replace(old, joined) && index < GENERAL_REGISTERS;
            }
        }
        if !Rc::ptr_eq(&self.slots, &other.slots) && self.slots != other.slots {
            let joined = self.slots.join(&other.slots, join);
            machine.fuel -= joined.0.len() as i64 / 16;
            is_changed |= joined != *self.slots;
            self.slots = Rc::new(joined);
        }
        if self.comparison != other.comparison {
            is_changed |= self.comparison != (Value::UNKNOWN, Value::UNKNOWN);
            self.comparison = (Value::UNKNOWN, Value::UNKNOWN);
        }
        self.is_live &= other.is_live;
        self.has_stack_arguments |= other.has_stack_arguments;
        self.shared = self.shared.max(other.shared);
        is_changed
    }
}

impl Machine<'_> {
    fn join(
        &mut self,
        body: &Body,
        [old, new]: [Value; 2],
        sides: [Guard; 2],
        direction: Direction,
    ) -> Value {
        if old == new {
            return old;
        }
        self.fuel -= 4;
        let new = if direction == Direction::Forward { new } else { self.widen(body, old, new) };
        let mut joined = self.values.either(sides, [old, new]);
        if self.values.any(joined, |atom| matches!(atom, Atom::Frame(_))) && self.leads_to_pointers(joined) {
            joined = self.without_empty_slices(body, joined);
        }
        if direction == Direction::GivingUp && joined != old { self.values.give_up(joined) } else { joined }
    }
}
