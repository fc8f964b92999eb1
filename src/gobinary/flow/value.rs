//! What a word may hold: a set of atoms, and perhaps something unknown besides.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::guard::Guard;
use super::interner::Interner;
use crate::gobinary::executable::{FunctionId, TypeId};
use crate::gobinary::when::Measure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub u32);

/// Only the library's model knows what the number means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u8);

/// A setting, or one item of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SettingId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    Int(i64),
    /// An index times the size of an element.
    Multiple(u32),
    /// 1 where the guard holds, and otherwise 0.
    Bool(Guard),
    /// Fields smaller than a word that are copied together.
    Packed(u32),

    /// A pointer into the file: a constant, a string's bytes or a package-level variable.
    Static(u64),
    /// A pointer into the running function's frame, counted from the stack pointer at its entry.
    Frame(i32),
    Heap(ObjectId, i32),
    /// The bytes of a string that the code put together from constants.
    Text(u32),

    Code(FunctionId),
    Type(TypeId),
    /// The first word of an interface value.
    Itab {
        interface: TypeId,
        concrete: Option<TypeId>,
    },
    /// An entry of an itab.
    Method {
        interface: TypeId,
        concrete: Option<TypeId>,
        index: u16,
    },

    /// The bytes of a setting.
    Setting(SettingId),
    /// A number taken from a setting, plus `bias`.
    Measure {
        setting: SettingId,
        measure: Measure,
        bias: i16,
    },

    /// Says which of the other atoms the word holds under which settings.
    Choice(u32),
    /// The bytes of a string whose text is not known, but whose meaning is.
    Label(Label),

    /// Something that a library gave out. Only the library's model knows what the number means.
    Token(u32),
    /// A result of a call that was not looked into.
    Returned(FunctionId, u8),
    /// Something that would have mattered, and was not kept.
    Lost,
}

impl Atom {
    pub fn is_from_setting(&self) -> bool {
        matches!(self, Self::Bool(_) | Self::Setting(_) | Self::Measure { .. } | Self::Choice(_))
    }
}

/// `if test { yes } else { no }`
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Choice {
    pub test: Guard,
    pub yes: Value,
    pub no: Value,
    /// How many choices it holds, itself included.
    pub size: u8,
}

/// A set's number, with the lowest bit set if the word may also hold something else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    /// What no path gives. It is where a union starts.
    pub const NOTHING: Self = Self(0);
    pub const UNKNOWN: Self = Self(1);
    pub const ZERO: Self = Self(2);
    pub const ONE: Self = Self(4);

    pub fn is_open(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 < 2
    }
}

pub struct Values {
    sets: Interner<Rc<[Atom]>>,
    /// Roughly the memory that `sets` takes.
    bytes: usize,
    unions: FxHashMap<(Value, Value), Value>,
}

const MAX_ATOMS: usize = 128;
const MAX_INTS: usize = 4;
/// Fuel does not bound the sets, since one operation may make a large one.
const MAX_BYTES: usize = 192 << 20;
const MAX_UNIONS: usize = 3_000_000;

impl Values {
    pub fn new() -> Self {
        let mut sets = Interner::default();
        for atoms in [&[][..], &[Atom::Int(0)], &[Atom::Int(1)]] {
            sets.add(atoms.into());
        }
        Self { sets, bytes: 0, unions: FxHashMap::default() }
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    pub fn atoms(&self, value: Value) -> Rc<[Atom]> {
        self.sets[value.0 >> 1].clone()
    }

    /// The only atom that is known, whether or not there may be something else.
    pub fn single(&self, value: Value) -> Option<Atom> {
        match *self.sets[value.0 >> 1] {
            [atom] => Some(atom),
            _ => None,
        }
    }

    /// The atom that the word must hold.
    pub fn exact(&self, value: Value) -> Option<Atom> {
        if value.is_open() { None } else { self.single(value) }
    }

    pub fn int(&self, value: Value) -> Option<i64> {
        match self.exact(value)? {
            Atom::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn any(&self, value: Value, test: impl Fn(&Atom) -> bool) -> bool {
        self.sets[value.0 >> 1].iter().any(test)
    }

    pub fn one(&mut self, atom: Atom) -> Value {
        self.intern(&[atom], false)
    }

    pub fn boolean(&mut self, guard: Guard) -> Value {
        match guard {
            Guard::NEVER => Value::ZERO,
            Guard::ALWAYS => Value::ONE,
            _ => self.one(Atom::Bool(guard)),
        }
    }

    /// The condition under which a word that must be 0 or 1 is 1.
    pub fn truth(&self, value: Value) -> Option<Guard> {
        match self.exact(value)? {
            Atom::Int(0) => Some(Guard::NEVER),
            Atom::Int(1) => Some(Guard::ALWAYS),
            Atom::Bool(guard) => Some(guard),
            _ => None,
        }
    }

    fn intern(&mut self, atoms: &[Atom], is_open: bool) -> Value {
        let set = self.sets.find(atoms).unwrap_or_else(|| {
            self.bytes += 64 + size_of_val(atoms);
            self.sets.add(atoms.into())
        });
        Value(set << 1 | u32::from(is_open))
    }

    pub fn set(&mut self, mut atoms: Vec<Atom>, mut is_open: bool) -> Value {
        // The stable sort merges runs that are in order, as the two halves of a union are.
        atoms.sort();
        atoms.dedup();
        is_open |= atoms.iter().filter(|atom| matches!(atom, Atom::Int(_))).count() > MAX_INTS;
        if is_open {
            // Numbers decide nothing beside an unknown. A 1 stays, since it may be a `true` that was set.
            atoms.retain(|atom| !matches!(atom, Atom::Int(number) if *number != 1));
        }
        if atoms.len() > MAX_ATOMS {
            atoms.truncate(MAX_ATOMS - 1);
            atoms.push(Atom::Lost);
        }
        self.intern(&atoms, is_open || atoms.is_empty())
    }

    /// The same atoms, or something else.
    pub fn opened(&mut self, value: Value) -> Value {
        self.union(value, Value::UNKNOWN)
    }

    pub fn union(&mut self, one: Value, other: Value) -> Value {
        if one == other || other == Value::NOTHING {
            return one;
        }
        if one == Value::NOTHING {
            return other;
        }
        let key = (one.min(other), one.max(other));
        if let Some(known) = self.unions.get(&key) {
            return *known;
        }
        let atoms = [&self.sets[one.0 >> 1][..], &self.sets[other.0 >> 1]].concat();
        let union = self.set(atoms, one.is_open() || other.is_open());
        if self.unions.len() == MAX_UNIONS {
            self.unions.clear();
        }
        self.unions.insert(key, union);
        union
    }

    /// Changes each atom. One that gives `None` becomes unknown.
    pub fn map(&mut self, value: Value, mut change: impl FnMut(Atom) -> Option<Atom>) -> Value {
        match *self.sets[value.0 >> 1] {
            [] => Value::UNKNOWN,
            [atom] if !value.is_open() => match change(atom) {
                Some(same) if same == atom => value,
                Some(atom) => self.one(atom),
                None => Value::UNKNOWN,
            },
            ref atoms => {
                let changed: Vec<Atom> = atoms.iter().filter_map(|atom| change(*atom)).collect();
                if changed == atoms {
                    return value;
                }
                let is_open = value.is_open() || changed.len() < atoms.len();
                self.set(changed, is_open)
            }
        }
    }

    pub fn filter(&mut self, value: Value, mut keep: impl FnMut(Atom) -> bool) -> Value {
        self.map(value, |atom| keep(atom).then_some(atom))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_new_sets_fill_the_memory() {
        let mut values = Values { bytes: MAX_BYTES, ..Values::new() };
        values.one(Atom::Int(1));
        assert!(!values.is_full());
        values.union(Value::ZERO, Value::ONE);
        assert!(values.is_full());
    }
}
