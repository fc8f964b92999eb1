//! Where a call's arguments and results are, given its signature. See `cmd/compile/abi-internal.md`.

use std::ops::Range;

use super::context::Words;
use super::machine::Machine;
use super::value::{Atom, Value};
use crate::gobinary::executable::{Kind, Type};
use crate::gobinary::isa::instruction_set;

enum Location {
    Registers(Range<usize>),
    Stack(Range<u64>),
}

/// More words than any machine has registers for.
const TOO_MANY: usize = 17;

/// Adds the type of each word that a value takes in registers. Only the first word of a part has one.
fn flatten<'a>(ty: Type<'a>, depth: usize, words: &mut Vec<Option<Type<'a>>>) {
    match ty.kind() {
        _ if words.len() >= TOO_MANY => {}
        Kind::Float => {}
        Kind::String | Kind::Interface => words.extend([Some(ty), None]),
        Kind::Slice => words.extend([Some(ty), None, None]),
        Kind::Struct if depth < 4 => {
            ty.fields().take(TOO_MANY).for_each(|field| flatten(field.ty, depth + 1, words))
        }
        Kind::Array if ty.size() == 0 => {}
        Kind::Struct | Kind::Array => words.resize(TOO_MANY, None),
        _ => words.push(Some(ty)),
    }
}

impl<'a> Machine<'a> {
    fn register_count(&self) -> usize {
        instruction_set(self.executable.memory.architecture).arguments().len()
    }

    /// Where each parameter of a method is. The receiver is not among them.
    fn locations(&self, signature: Type<'a>) -> Vec<(Type<'a>, Location)> {
        let (mut register, mut offset) = (1, 0u64);
        let mut locations = Vec::new();
        for ty in signature.parameters() {
            let mut words = Vec::new();
            flatten(ty, 0, &mut words);
            if register + words.len() <= self.register_count() {
                locations.push((ty, Location::Registers(register..register + words.len())));
                register += words.len();
            } else {
                let start = offset.next_multiple_of(ty.alignment());
                offset = start + ty.size();
                locations.push((ty, Location::Stack(start..offset)));
            }
        }
        locations
    }

    /// Each parameter of a method, with its words.
    pub fn parameters(&self, signature: Type<'a>, arguments: &Words) -> Vec<(Type<'a>, Vec<Value>)> {
        let words = |location| match location {
            Location::Registers(range) => range.map(|index| arguments.word(index)).collect(),
            Location::Stack(range) => range.step_by(8).take(64).map(|at| arguments.on_stack(at)).collect(),
        };
        self.locations(signature).into_iter().map(|(ty, location)| (ty, words(location))).collect()
    }

    /// The arguments of a method, without what the caller happened to leave beside them.
    pub(super) fn used_by(&self, signature: Type<'a>, arguments: &Words) -> Words {
        let (mut registers, mut bytes) = (1, 0);
        for (_, location) in self.locations(signature) {
            match location {
                Location::Registers(range) => registers = range.end,
                Location::Stack(range) => bytes = range.end.min(1 << 16) as i32,
            }
        }
        let registers = arguments.registers.iter().copied().take(registers).collect();
        Words { registers, stack: arguments.stack.cut(0..bytes), closure: Value::UNKNOWN }
    }

    /// What the types of a list of parameters or results say about the registers that carry them.
    pub fn typed_words(&mut self, before: &[Value], types: impl Iterator<Item = Type<'a>>) -> Words {
        let mut registers = before.to_vec();
        for ty in types {
            let mut words = Vec::new();
            flatten(ty, 0, &mut words);
            if registers.len() + words.len() <= self.register_count() {
                let first = registers.len();
                registers.extend(words.iter().map(|word| word.map_or(Value::UNKNOWN, |ty| self.typed(ty))));
                if let Some(label) = ty.fields().next().and_then(|field| self.scope.label(ty, field.name))
                    && let Some(word) = registers.get_mut(first)
                {
                    *word = self.values.one(Atom::Label(label));
                }
            }
        }
        Words::of(&registers)
    }
}
