//! Sums, as far as pointers and indexes need them.

use super::machine::Machine;
use super::value::{Atom, Value};

impl Machine<'_> {
    /// Moves pointers. Numbers become unknown, so that a loop's counter settles at once.
    pub fn add(&mut self, value: Value, amount: i64) -> Value {
        if value.is_empty() {
            return Value::UNKNOWN;
        }
        let atoms = self.values.atoms(value);
        let moved = |atom: &Atom| match *atom {
            Atom::Multiple(_) | Atom::Lost => Some(*atom),
            other => self.offset(other, amount),
        };
        if let Some(atom) = self.values.exact(value) {
            return moved(&atom).map_or(Value::UNKNOWN, |atom| self.values.one(atom));
        }
        let moved: Vec<Atom> = atoms.iter().filter_map(moved).collect();
        let is_open = value.is_open() || moved.len() < atoms.len();
        self.values.set(moved, is_open)
    }

    /// `base + index * scale`. With a scale of 1, either may be the pointer.
    pub(super) fn sum(&mut self, base: Value, index: Value, scale: u32) -> Value {
        if scale == 1 && self.values.any(index, is_pointer) && !self.values.any(base, is_pointer) {
            return self.sum(index, base, 1);
        }
        let amount = self.values.int(index).and_then(|index| index.checked_mul(scale.into()));
        match (self.values.int(base), amount) {
            (Some(base), Some(amount)) => return self.values.one(Atom::Int(base.wrapping_add(amount))),
            (None, Some(amount)) => return self.add(base, amount),
            _ => {}
        }
        let stride = self.factor(index).saturating_mul(scale);
        if base == Value::ZERO {
            return self.multiple(stride);
        }
        let mut reached = Vec::new();
        for atom in self.values.atoms(base).iter() {
            reached.extend(self.stepped(*atom, stride));
            reached.extend(self.stepped_in_frame(*atom, stride));
        }
        self.fuel -= reached.len() as i64;
        self.values.set(reached, true)
    }

    /// `index * factor`
    pub(super) fn product(&mut self, index: Value, factor: u32) -> Value {
        self.sum(Value::ZERO, index, factor)
    }

    fn multiple(&mut self, stride: u32) -> Value {
        if stride < 1 << 16 { self.values.one(Atom::Multiple(stride)) } else { Value::UNKNOWN }
    }

    /// A number that the value is a multiple of.
    fn factor(&self, value: Value) -> u32 {
        let factor = |atom: &Atom| if let Atom::Multiple(factor) = atom { Some(*factor) } else { None };
        self.values.atoms(value).iter().find_map(factor).unwrap_or(1)
    }
}

fn is_pointer(atom: &Atom) -> bool {
    matches!(atom, Atom::Static(_) | Atom::Frame(_) | Atom::Heap(..))
}
