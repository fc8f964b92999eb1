//! The abstract domain: what a word may hold.
//!
//! A [`Value`] is a set of [`Case`]s. Each says that the word may hold one [`Atom`] under some settings. The
//! join of two values is their union, and the empty set, [`Value::NOTHING`], is what no path gives. A boolean
//! flag is `{1 if it is on, 0 if it is off}`, and `ns := ""; if scoped { ns = own }` is `{"" if not scoped, own
//! if scoped}`.
//!
//! A value is complete: whatever the word may hold besides is a case too, [`Atom::Unknown`]. So a set without
//! it decides a branch, and names all the kinds of a call.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::guard::{Guard, Guards};
use super::interner::Interner;
use super::limits;
use crate::analysis::go::executable::{FunctionId, TypeId};
use crate::analysis::program::Measure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub u32);

/// A string whose text is not known, but whose meaning is. Only the models know what the parts mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u8, pub Option<TypeId>);

/// A setting, as the code looks at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ViewId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    Int(i64),
    /// Some multiple of this, such as an index times the size of an element. It is no pointer.
    Multiple(u32),
    /// Some number from zero up.
    NonNegative,
    /// Fields smaller than a word, as a value for each byte.
    Packed(u32),

    /// A pointer into the file: a constant, a string's bytes or a package-level variable.
    Static(u64),
    /// A pointer into the running function's frame, counted from the stack pointer at its entry.
    Frame(i32),
    Heap(ObjectId, i32),
    /// The bytes of a string that the code put together from constants.
    Text(u32),
    /// The bytes of a string that the code put together from constants and settings.
    Joined(u32),
    Label(Label),

    Code(FunctionId),
    /// Some function of this type that escaped, or is a library's.
    Function(TypeId),
    Type(TypeId),
    /// The first word of an interface value. Without a concrete type, it escaped or is a library's.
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
    Setting(ViewId),
    /// A number taken from a setting, plus `bias`.
    Measure {
        view: ViewId,
        measure: Measure,
        bias: i16,
    },

    /// The runtime's cache of a type assertion. It is taken to be empty, so the assertion itself is followed.
    EmptyCache,
    /// A result of a call that was not looked into.
    Returned(FunctionId, u8),

    /// The zero that memory holds before its first store. It counts in a branch, but not as a namespace or a
    /// kind where the word has others, since programs set a field before they use it.
    Unset,
    /// Code that is not followed could assign the word, as it could a package-level variable. So the other
    /// atoms decide no branch, but they are taken to be all the kinds and names.
    Reassigned,
    /// Anything. If it is a pointer, its object has escaped.
    Unknown,
}

impl Atom {
    pub fn is_from_setting(self) -> bool {
        matches!(self, Self::Setting(_) | Self::Measure { .. })
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Static(_) | Self::Frame(_) | Self::Heap(..))
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Self::Int(0) | Self::Unset)
    }

    /// Whether it only qualifies the other atoms of its value.
    pub fn is_filler(self) -> bool {
        matches!(self, Self::Unset | Self::Reassigned)
    }

    /// Whether it is an address of any sort, which no smaller field can hold.
    pub fn needs_word(self) -> bool {
        let is_number = matches!(
            self,
            Self::Int(_) | Self::Multiple(_) | Self::NonNegative | Self::Packed(_) | Self::Measure { .. }
        );
        !is_number && !self.is_filler() && self != Self::Unknown
    }

    /// Whether memory or code of the program can be reached through it.
    pub fn is_reference(self) -> bool {
        self.is_pointer() || matches!(self, Self::Type(_) | Self::Itab { concrete: Some(_), .. })
    }
}

/// An atom, and the settings without which the word does not hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Case {
    pub atom: Atom,
    pub guard: Guard,
}

impl From<Atom> for Case {
    fn from(atom: Atom) -> Self {
        Self { atom, guard: Guard::ALWAYS }
    }
}

/// A set's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    pub const NOTHING: Self = Self(0);
    pub const UNKNOWN: Self = Self(1);
    pub const UNSET: Self = Self(2);
    pub const ZERO: Self = Self(3);
    pub const ONE: Self = Self(4);
    pub const REASSIGNED: Self = Self(5);

    pub fn is_zero(self) -> bool {
        self == Self::ZERO || self == Self::UNSET
    }
}

pub struct Values {
    pub guards: Guards,
    /// Each is sorted, and has an atom at most once.
    sets: Interner<Rc<[Case]>>,
    pub(super) packed: Interner<[Value; 8]>,
    /// Roughly the memory that `sets` takes.
    bytes: usize,
    singles: FxHashMap<Atom, Value>,
    unions: FxHashMap<(Value, Value), Value>,
    long_unions: FxHashMap<Vec<Value>, Value>,
    restrictions: FxHashMap<(Value, Guard), Value>,
    /// For each object, what may take its place in a crowd.
    pub(super) stand_ins: Vec<Option<Atom>>,
    /// References that were replaced by [`Atom::Unknown`]. The interpreter lets them escape.
    pub(super) dropped: Vec<Atom>,
}

impl Default for Values {
    fn default() -> Self {
        let mut sets = Interner::default();
        sets.add(Rc::from([]));
        for atom in [Atom::Unknown, Atom::Unset, Atom::Int(0), Atom::Int(1), Atom::Reassigned] {
            sets.add(Rc::from([Case::from(atom)]));
        }
        let (guards, packed, singles, unions, long_unions, restrictions, stand_ins, dropped) =
            Default::default();
        Self {
            guards,
            sets,
            packed,
            bytes: 0,
            singles,
            unions,
            long_unions,
            restrictions,
            stand_ins,
            dropped,
        }
    }
}

impl Values {
    pub fn is_full(&self) -> bool {
        self.bytes > limits::VALUE_BYTES
    }

    pub fn cases(&self, value: Value) -> Rc<[Case]> {
        self.sets[value.0].clone()
    }

    pub fn atoms(&self, value: Value) -> impl Iterator<Item = Atom> + use<> {
        let cases = self.cases(value);
        (0..cases.len()).map(move |index| cases[index].atom)
    }

    pub fn any(&self, value: Value, test: impl Fn(Atom) -> bool) -> bool {
        self.sets[value.0].iter().any(|case| test(case.atom))
    }

    pub fn has_unknown(&self, value: Value) -> bool {
        self.sets[value.0].last().is_some_and(|case| case.atom == Atom::Unknown)
    }

    /// The only atom, but for fillers.
    pub fn single(&self, value: Value) -> Option<Atom> {
        let mut atoms = self.sets[value.0].iter().filter(|case| !case.atom.is_filler());
        atoms.next().filter(|_| atoms.next().is_none()).map(|case| case.atom)
    }

    /// The atom that the word must hold.
    pub fn exact(&self, value: Value) -> Option<Atom> {
        match *self.sets[value.0] {
            [case] => Some(case.atom),
            _ => None,
        }
    }

    pub fn int(&self, value: Value) -> Option<i64> {
        match self.exact(value)? {
            Atom::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn one(&mut self, atom: Atom) -> Value {
        if let Some(known) = self.singles.get(&atom) {
            return *known;
        }
        let single = self.intern(&[atom.into()]);
        *self.singles.entry(atom).or_insert(single)
    }

    /// 1 where a guard holds, and otherwise 0.
    pub fn boolean(&mut self, guard: Guard) -> Value {
        let opposite = self.guards.not(guard);
        self.either([guard, opposite], [Value::ONE, Value::ZERO])
    }

    /// Each of two values under its own guard.
    pub fn either(&mut self, guards: [Guard; 2], values: [Value; 2]) -> Value {
        let [one, other] = [0, 1].map(|side| self.restrict(values[side], guards[side]));
        self.union(one, other)
    }

    fn intern(&mut self, cases: &[Case]) -> Value {
        Value(self.sets.find(cases).unwrap_or_else(|| {
            self.bytes += 64 + size_of_val(cases);
            self.sets.add(cases.into())
        }))
    }

    pub fn set(&mut self, mut cases: Vec<Case>) -> Value {
        self.guards.work += 8 + 2 * cases.len() as i64;
        cases.retain(|case| case.guard != Guard::NEVER);
        self.merge_equal_atoms(&mut cases);
        self.merge_packed(&mut cases);
        let is_int = |case: &Case| matches!(case.atom, Atom::Int(_));
        if cases.iter().take_while(|case| is_int(case)).count() > limits::INTS {
            cases.iter_mut().filter(|case| is_int(case)).for_each(|case| case.atom = Atom::Unknown);
            self.merge_equal_atoms(&mut cases);
        }
        self.summarise_crowds(&mut cases);
        if cases.len() > limits::ATOMS {
            self.dropped.extend(cases.drain(limits::ATOMS - 1..).map(|case| case.atom));
            cases.push(Atom::Unknown.into());
        }
        if cases.last() == Some(&Atom::Unknown.into()) {
            // These add nothing to "anything". A number with a guard stays, as it shows that a setting matters.
            cases.retain(|case| match case.atom {
                Atom::Int(_) => case.guard != Guard::ALWAYS,
                Atom::Multiple(_) | Atom::NonNegative | Atom::Unset | Atom::Reassigned => false,
                _ => true,
            });
        }
        self.intern(&cases)
    }

    /// Where a word may point to many objects of one sort, they escape, and one stand-in takes their place.
    /// Most such objects are the parts of some document that the program builds, and cost far more than they tell.
    fn summarise_crowds(&mut self, cases: &mut Vec<Case>) {
        if cases.len() <= limits::INSTANCES {
            return;
        }
        let stand_in = |case: &Case| match case.atom {
            Atom::Heap(id, _) => self.stand_ins.get(id.0 as usize).copied().flatten(),
            _ => None,
        };
        let mut sorts = Vec::from_iter(cases.iter().filter_map(stand_in));
        sorts.sort_unstable();
        let crowds = Vec::from_iter(
            sorts.chunk_by(Atom::eq).filter(|it| it.len() > limits::INSTANCES).map(|it| it[0]),
        );
        if crowds.is_empty() {
            return;
        }
        for case in cases.iter_mut() {
            if let (Some(sort), Atom::Heap(_, offset)) =
                (stand_in(case).filter(|it| crowds.contains(it)), case.atom)
            {
                self.dropped.push(case.atom);
                case.atom = if offset == 0 { sort } else { Atom::Unknown };
            }
        }
        self.merge_equal_atoms(cases);
    }

    fn merge_equal_atoms(&mut self, cases: &mut Vec<Case>) {
        // The stable sort merges runs that are in order, as the two halves of a union are.
        cases.sort();
        cases.dedup_by(|later, earlier| {
            let is_same = later.atom == earlier.atom;
            if is_same {
                earlier.guard = self.guards.or_for_value(earlier.guard, later.guard);
            }
            is_same
        });
    }

    /// Two words of small fields become one, byte by byte, so that their number stays bounded.
    fn merge_packed(&mut self, cases: &mut Vec<Case>) {
        let is_packed = |case: &Case| matches!(case.atom, Atom::Packed(_));
        let Some(first) = cases.iter().position(is_packed) else { return };
        let count = cases[first..].iter().take_while(|case| is_packed(case)).count();
        if count == 1 {
            return;
        }
        let mut bytes = [Value::NOTHING; 8];
        for case in cases.drain(first..first + count) {
            let Atom::Packed(packed) = case.atom else { continue };
            for (byte, more) in bytes.iter_mut().zip(self.packed[packed]) {
                let more = self.restrict(more, case.guard);
                *byte = self.union(*byte, more);
            }
        }
        cases.insert(first, Atom::Packed(self.packed.add(bytes)).into());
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
        let union = self.set([&self.sets[one.0][..], &self.sets[other.0]].concat());
        if self.unions.len() == limits::MEMO {
            self.unions.clear();
        }
        self.unions.insert(key, union);
        union
    }

    pub fn union_of(&mut self, mut values: Vec<Value>) -> Value {
        values.sort_unstable();
        values.dedup();
        values.retain(|value| *value != Value::NOTHING);
        // Unions of two are remembered, but a long row of them would make every set on the way.
        if values.len() <= 3 {
            return values.into_iter().fold(Value::NOTHING, |all, value| self.union(all, value));
        }
        if let Some(known) = self.long_unions.get(&values) {
            return *known;
        }
        let union = self.set(values.iter().flat_map(|value| self.sets[value.0].iter().copied()).collect());
        if self.long_unions.len() == limits::MEMO / 16 {
            self.long_unions.clear();
        }
        *self.long_unions.entry(values).or_insert(union)
    }

    /// A union that is sure to reach a fixed point. A plain one may drop numbers that "anything" covers, which the
    /// next could add again.
    pub fn grow(&mut self, old: Value, more: Value) -> Value {
        let union = self.union(old, more);
        if union == old { old } else { self.union(union, old) }
    }

    /// The same atoms, with guards that can change only once more. Conditions that are fed back into themselves,
    /// as in `url = check(url)`, would otherwise be refined for ever.
    pub fn blur(&mut self, value: Value) -> Value {
        let blurred = |case: &Case| Case {
            guard: if case.guard == Guard::ALWAYS { case.guard } else { Guard::MAYBE },
            ..*case
        };
        let cases = self.sets[value.0].iter().map(blurred).collect();
        self.set(cases)
    }

    /// The same cases, each only under a further condition.
    pub fn restrict(&mut self, value: Value, guard: Guard) -> Value {
        if guard == Guard::ALWAYS || value == Value::NOTHING {
            return value;
        }
        if let Some(known) = self.restrictions.get(&(value, guard)) {
            return *known;
        }
        let outside = self.guards.for_some_item(guard);
        let mut cases = self.sets[value.0].to_vec();
        for case in &mut cases {
            case.guard = self.guards.and_for_value(case.guard, outside);
        }
        let restricted = self.set(cases);
        if self.restrictions.len() == limits::MEMO {
            self.restrictions.clear();
        }
        *self.restrictions.entry((value, guard)).or_insert(restricted)
    }

    /// Changes each atom, and leaves out those that give `None`.
    pub fn map(&mut self, value: Value, mut change: impl FnMut(Atom) -> Option<Atom>) -> Value {
        let cases = &self.sets[value.0];
        self.guards.work += cases.len() as i64 / 2;
        let mut changes = cases.iter().map(|case| change(case.atom)).enumerate();
        let Some((first, atom)) = changes.find(|(index, atom)| *atom != Some(cases[*index].atom)) else {
            return value;
        };
        let mut changed = cases[..first].to_vec();
        for (index, atom) in [(first, atom)].into_iter().chain(changes) {
            changed.extend(atom.map(|atom| Case { atom, ..cases[index] }));
        }
        self.set(changed)
    }

    pub fn filter(&mut self, value: Value, mut keep: impl FnMut(Atom) -> bool) -> Value {
        self.map(value, |atom| keep(atom).then_some(atom))
    }

    /// The top of the lattice, for a value that cannot be kept.
    pub fn give_up(&mut self, value: Value) -> Value {
        self.dropped.extend(self.sets[value.0].iter().map(|case| case.atom));
        Value::UNKNOWN
    }
}
