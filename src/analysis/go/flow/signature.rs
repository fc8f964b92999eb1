//! Where a call's arguments and results are, given its signature. See `cmd/compile/abi-internal.md`.

use std::ops::Range;

use super::body::Shape;
use super::context::Words;
use super::machine::Machine;
use super::value::{Atom, Value};
use crate::analysis::go::executable::{Kind, Type};
use crate::analysis::go::isa::instruction_set;

/// The words of one argument.
#[derive(Clone)]
pub struct Argument<'a> {
    pub ty: Option<Type<'a>>,
    pub words: Vec<Value>,
    /// It is laid out as in memory. In registers, each field has a word of its own.
    is_on_stack: bool,
}

/// The type of a parameter, or the number of words of one that is known only by its shape.
#[derive(Clone, Copy)]
pub enum Parameter<'a> {
    Typed(Type<'a>),
    Words(usize),
}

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

fn register_words(ty: Type) -> usize {
    let mut words = Vec::new();
    flatten(ty, 0, &mut words);
    words.len()
}

impl<'a> Argument<'a> {
    pub fn word(&self, index: usize) -> Value {
        self.words.get(index).copied().unwrap_or(Value::UNKNOWN)
    }
}

impl<'a> Machine<'a> {
    fn register_count(&self) -> usize {
        instruction_set(self.executable.memory.architecture).arguments().len()
    }

    /// Where each parameter is, if the receiver and the dictionary take the registers before `register`.
    fn locations(&self, mut register: usize, parameters: &[Parameter<'a>]) -> Vec<Location> {
        let (mut locations, mut offset) = (Vec::new(), 0u64);
        for parameter in parameters {
            let (words, alignment, size) = match *parameter {
                Parameter::Typed(ty) => (register_words(ty), ty.alignment(), ty.size()),
                Parameter::Words(words) => (words, 8, 8 * words as u64),
            };
            if register + words <= self.register_count() {
                locations.push(Location::Registers(register..register + words));
                register += words;
            } else {
                let start = offset.next_multiple_of(alignment);
                offset = start + size.min(1 << 16);
                locations.push(Location::Stack(start..offset));
            }
        }
        locations
    }

    pub fn arguments(&self, first: usize, parameters: &[Parameter<'a>], words: &Words) -> Vec<Argument<'a>> {
        let mut arguments = Vec::new();
        for (parameter, location) in parameters.iter().zip(self.locations(first, parameters)) {
            let ty = if let Parameter::Typed(ty) = parameter { Some(*ty) } else { None };
            let is_on_stack = matches!(location, Location::Stack(_));
            let words = match location {
                Location::Registers(range) => range.map(|index| words.word(index)).collect(),
                Location::Stack(range) => range.step_by(8).map(|at| words.on_stack(at)).collect(),
            };
            arguments.push(Argument { ty, words, is_on_stack });
        }
        arguments
    }

    /// The arguments of a call by its signature. A method's receiver takes the first register.
    pub fn arguments_by(&self, signature: Type<'a>, first: usize, words: &Words) -> Vec<Argument<'a>> {
        self.arguments(first, &Vec::from_iter(signature.parameters().map(Parameter::Typed)), words)
    }

    /// The words of a call, given its arguments by their types. `None` leaves one unknown.
    pub fn lay_out(&mut self, signature: Type<'a>, arguments: &[Option<&Argument<'a>>]) -> Words {
        let parameters = Vec::from_iter(signature.parameters().map(Parameter::Typed));
        let mut words = self.typed_words(&[], signature.parameters());
        for (location, argument) in self.locations(0, &parameters).into_iter().zip(arguments) {
            let Some(argument) = argument else { continue };
            match location {
                Location::Registers(range) => {
                    range.zip(&argument.words).for_each(|(at, word)| words.set(at, *word))
                }
                Location::Stack(range) => range
                    .step_by(8)
                    .zip(&argument.words)
                    .for_each(|(at, word)| words.stack.set(at as i32, *word)),
            }
        }
        words
    }

    /// A field of a struct that is passed by value, by a path such as `Metrics.BindAddress`.
    pub fn part(&mut self, argument: &Argument<'a>, path: &str) -> Option<Argument<'a>> {
        let (mut ty, mut register) = (argument.ty?, 0);
        let field = ty.field(path)?;
        if argument.is_on_stack {
            let (start, byte) = (field.offset as usize / 8, field.offset as usize % 8);
            let mut words =
                Vec::from_iter((0..field.ty.size().div_ceil(8)).map(|at| argument.word(start + at as usize)));
            if field.ty.kind() == Kind::Bool {
                words[0] = self.values.byte(words[0], byte);
            }
            return Some(Argument { ty: Some(field.ty), words, is_on_stack: true });
        }
        for name in path.split('.') {
            register += ty
                .fields()
                .take_while(|field| field.name != name)
                .map(|field| register_words(field.ty))
                .sum::<usize>();
            ty = ty.field(name)?.ty;
        }
        let words = (register..register + register_words(ty)).map(|index| argument.word(index)).collect();
        Some(Argument { ty: Some(ty), words, is_on_stack: false })
    }

    /// Replaces the first word of a struct's field that holds a pointer.
    pub fn set_part(&mut self, argument: &mut Argument<'a>, name: &str, value: Value) -> Option<()> {
        let ty = argument.ty?;
        let before = ty.fields().take_while(|field| field.name != name);
        let index = match argument.is_on_stack {
            true => ty.field(name)?.offset as usize / 8,
            false => before.map(|field| register_words(field.ty)).sum(),
        };
        *argument.words.get_mut(index)? = value;
        Some(())
    }

    /// An argument of which only the type is known.
    pub fn unknown_argument(&mut self, ty: Type<'a>, is_on_stack: bool) -> Argument<'a> {
        let count =
            if is_on_stack { ty.size().min(1 << 12).div_ceil(8) as usize } else { register_words(ty) };
        Argument { ty: Some(ty), words: vec![Value::UNKNOWN; count], is_on_stack }
    }

    /// How many registers the arguments of a call take, with the `first` ones, and how many bytes of the stack.
    pub(super) fn extent(&self, signature: Type<'a>, first: usize) -> (usize, i32) {
        let (mut registers, mut bytes) = (first, 0);
        for location in self.locations(first, &Vec::from_iter(signature.parameters().map(Parameter::Typed))) {
            match location {
                Location::Registers(range) => registers = range.end,
                Location::Stack(range) => bytes = range.end as i32,
            }
        }
        (registers, bytes)
    }

    /// Whether a method could be what an indirect call of this shape calls.
    pub fn fits(&self, signature: Type<'a>, shape: Shape) -> bool {
        let (registers, bytes) = self.extent(signature, 1);
        registers >= shape.registers && (bytes > 0) == shape.uses_stack
    }

    /// The same, if the caller sets every register. It need not set one that still holds the right value, such as
    /// the receiver's.
    pub fn fits_exactly(&self, signature: Type<'a>, shape: Shape) -> bool {
        self.fits(signature, shape) && self.extent(signature, 1).0 <= shape.registers + 2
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
                if let Some(label) = ty.fields().next().and_then(|field| self.policy.label(ty, field.name))
                    && let Some(word) = registers.get_mut(first)
                {
                    *word = self.values.one(Atom::Label(label));
                }
            }
        }
        Words::of(&registers)
    }
}
