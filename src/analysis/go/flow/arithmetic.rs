//! Sums, as far as pointers and indexes need them, and the widening of pointers that a loop moves.

use super::body::Body;
use super::limits;
use super::machine::Machine;
use super::object::Role;
use super::value::{Atom, Case, Value};
use crate::analysis::go::executable::Type;

/// Larger steps between two addresses of the file are no walk through an array.
const MAX_STRIDE: u64 = 4096;
/// How many elements an array on the stack is taken to have if the compiler does not list it.
const UNLISTED_ELEMENTS: i32 = 16;

impl Machine<'_> {
    /// Moves pointers. A number becomes some number, so that a loop's counter settles at once.
    pub fn add(&mut self, value: Value, amount: i64) -> Value {
        if value == Value::UNKNOWN || amount == 0 {
            return value;
        }
        let has_pointer = self.values.any(value, Atom::is_pointer);
        let mut cases = self.values.cases(value).to_vec();
        for case in &mut cases {
            case.atom = match case.atom {
                Atom::Int(0) | Atom::Unset if has_pointer => Atom::Unset,
                Atom::Int(_) | Atom::Unset | Atom::NonNegative | Atom::Packed(_) => Atom::Multiple(1),
                Atom::Multiple(_) | Atom::Reassigned | Atom::EmptyCache => case.atom,
                // A jump table's index is one step from the number. More could go on for ever.
                Atom::Measure { view, measure, bias: 0 } if let Ok(bias) = i16::try_from(amount) => {
                    Atom::Measure { view, measure, bias }
                }
                Atom::Measure { .. } => Atom::Multiple(1),
                atom if atom.is_pointer() => match self.offset(atom, amount) {
                    Some(moved) => self.within_bounds(moved),
                    None => self.lose(atom),
                },
                _ => Atom::Unknown,
            };
        }
        self.values.set(cases)
    }

    /// Keeps a pointer that is moved, stored and moved again from growing for ever. Go loads nothing through one
    /// that has left its variable, and an array has only so many rows.
    fn within_bounds(&self, pointer: Atom) -> Atom {
        let Atom::Heap(id, offset) = pointer else { return pointer };
        let object = &self.objects[id];
        match object.role {
            Role::Array if offset / object.size >= limits::ELEMENTS as i32 => self.in_same_place(id, offset),
            Role::Local if offset >= object.size => Atom::Unset,
            Role::Struct | Role::Bag if object.ty.is_some() && offset >= object.size => Atom::Unset,
            _ => pointer,
        }
    }

    fn lose(&mut self, pointer: Atom) -> Atom {
        self.values.dropped.push(pointer);
        Atom::Unknown
    }

    /// `base + index * scale`. With a scale of 1, either may be the pointer. `place` tells appends apart.
    pub(super) fn sum(&mut self, body: &Body, base: Value, index: Value, scale: u32, place: u64) -> Value {
        let is_base = |atom: Atom| atom.is_pointer() || atom == Atom::EmptyCache;
        if scale == 1 && self.values.any(index, is_base) && !self.values.any(base, is_base) {
            return self.sum(body, index, base, 1, place);
        }
        let amount = self.values.int(index).and_then(|index| index.checked_mul(scale.into()));
        match (self.values.int(base), amount) {
            (Some(base), Some(amount)) => return self.values.one(Atom::Int(base.wrapping_add(amount))),
            (None, Some(amount)) => return self.add(base, amount),
            _ => {}
        }
        let stride = self.factor(index).saturating_mul(scale);
        let number = match base {
            _ if self.values.any(base, Atom::is_pointer) => Atom::Unset,
            _ if scale == 1 && self.values.has_unknown(index) => Atom::Unknown,
            Value::ZERO if stride < 1 << 16 => Atom::Multiple(stride),
            _ => Atom::Multiple(1),
        };
        let mut cases = Vec::new();
        for case in self.values.cases(base).iter() {
            let atoms = match case.atom {
                Atom::Int(_) | Atom::Unset | Atom::Multiple(_) | Atom::NonNegative | Atom::Measure { .. } => {
                    vec![number]
                }
                Atom::Reassigned | Atom::EmptyCache => vec![case.atom],
                Atom::Frame(start)
                    if body.listed_local(start).is_none() && self.values.exact(base).is_some() =>
                {
                    unlisted_elements(start, stride).unwrap_or_else(|| vec![self.lose(case.atom)])
                }
                pointer if pointer.is_pointer() => self.any_element(body, pointer, stride, place),
                _ => vec![Atom::Unknown],
            };
            cases.extend(atoms.into_iter().map(|atom| Case { atom, ..*case }));
        }
        self.fuel -= cases.len() as i64;
        self.values.set(cases)
    }

    /// A number that the value is a multiple of.
    fn factor(&self, value: Value) -> u32 {
        let factor = |atom| if let Atom::Multiple(factor) = atom { Some(factor) } else { None };
        self.values.atoms(value).find_map(factor).unwrap_or(1)
    }

    /// Where a pointer into an array may be after any number of steps.
    fn any_element(&mut self, body: &Body, pointer: Atom, stride: u32, place: u64) -> Vec<Atom> {
        let known = match pointer {
            Atom::Heap(id, offset) => match self.objects[id].role {
                Role::Array => Some(vec![self.indexed(id, offset, place)]),
                Role::Api | Role::Any | Role::Inert | Role::Handle(_) => Some(vec![pointer]),
                _ => self.stepped(pointer, stride),
            },
            Atom::Frame(start) if (8..MAX_STRIDE as u32).contains(&stride) => {
                let elements =
                    body.listed_local(start).map(|local| (start..local.end).step_by(stride as usize));
                elements
                    .filter(|it| it.len() <= limits::ELEMENTS as usize)
                    .map(|it| it.map(Atom::Frame).collect())
            }
            _ => self.stepped(pointer, stride),
        };
        known.unwrap_or_else(|| vec![self.lose(pointer)])
    }

    /// What comes back to the head of a loop, in a form that cannot grow for ever. A pointer that has moved
    /// along an array is replaced by all of the array's elements.
    pub(super) fn widen(&mut self, body: &Body, old: Value, new: Value) -> Value {
        let before = Vec::from_iter(self.values.atoms(old));
        let mut cases = Vec::new();
        for case in self.values.cases(new).iter() {
            if before.binary_search(&case.atom).is_ok() || self.is_whole(case.atom) {
                cases.push(*case);
                continue;
            }
            let steps = before.iter().filter_map(|start| Some((step_between(*start, case.atom)?, *start)));
            let atoms = match (steps.min(), case.atom) {
                (None, _) => vec![case.atom],
                (Some(_), Atom::Measure { .. }) => vec![Atom::Multiple(1)],
                // The nearest element gives the stride, but only the first has the length.
                (Some((stride, nearest)), Atom::Static(to)) => {
                    let has_length = |start: &&Atom| matches!(start, Atom::Static(at) if *at < to && self.lengths.contains_key(at));
                    let first = before.iter().rfind(has_length).copied().unwrap_or(nearest);
                    self.any_element(body, first, stride, 0)
                }
                (Some((stride, nearest)), moved) => self.any_element(body, nearest.min(moved), stride, 0),
            };
            cases.extend(atoms.into_iter().map(|atom| Case { atom, ..*case }));
        }
        self.values.set(cases)
    }

    /// Whether a pointer into the file is the start of a string, a slice or a closure.
    fn is_whole(&self, pointer: Atom) -> bool {
        matches!(pointer, Atom::Static(at) if self.lengths.contains_key(&at) || self.static_closure(at).is_some())
    }

    /// `[]T{}` points to a variable on the stack that has no size, which the compiler does not list. One that
    /// has room for pointers is always listed, so a word whose elements have pointers can do without the others.
    pub(super) fn without_empty_slices(&mut self, body: &Body, slice: Value) -> Value {
        let is_unlisted = |atom| matches!(atom, Atom::Frame(at) if body.listed_local(at).is_none());
        self.values.map(slice, |atom| Some(if is_unlisted(atom) { Atom::Unset } else { atom }))
    }

    /// Whether a word points into the heap, to something that holds pointers.
    pub(super) fn leads_to_pointers(&self, word: Value) -> bool {
        self.values.any(word, |atom| self.pointee(atom).is_some_and(Type::has_pointers))
    }
}

/// An array that is indexed in place has no address taken, so the compiler does not list it, and its size is a guess.
fn unlisted_elements(start: i32, stride: u32) -> Option<Vec<Atom>> {
    let elements = (0..UNLISTED_ELEMENTS).map(|index| Atom::Frame(start + index * stride as i32));
    (8..MAX_STRIDE as u32).contains(&stride).then(|| elements.chain([Atom::Unknown]).collect())
}

/// How far a loop may have moved one atom to give the other.
fn step_between(from: Atom, to: Atom) -> Option<u32> {
    match (from, to) {
        (Atom::Static(from), Atom::Static(to)) => {
            to.checked_sub(from).filter(|step| *step < MAX_STRIDE).map(|step| step as u32)
        }
        (Atom::Heap(one, from), Atom::Heap(other, to)) if one == other => Some(to.abs_diff(from)),
        (Atom::Frame(from), Atom::Frame(to)) => Some(to.abs_diff(from)),
        (Atom::Measure { view: one, .. }, Atom::Measure { view: other, bias, .. })
            if one == other && bias != 0 =>
        {
            Some(0)
        }
        _ => None,
    }
}
