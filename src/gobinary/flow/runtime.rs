//! The runtime's functions that the compiler calls for `new`, `append`, maps, conversions and strings.

use super::context::Words;
use super::frame::Frame;
use super::machine::Machine;
use super::value::{Atom, Value};
use crate::gobinary::executable::{Kind, Type};
use crate::gobinary::when::Test;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    New,
    /// `mallocgc`, which takes a size before the type.
    Allocate,
    MakeSlice,
    MakeSliceCopy,
    GrowSlice,
    /// Moves a slice off the stack. The number is the argument that points to it.
    MoveSlice(usize),
    CopySlice,
    Move,
    MoveTyped,
    Box,
    BoxString,
    BoxSlice,
    /// A conversion to the interface in the first argument.
    Assert,
    /// The same, with the interface in a descriptor.
    AssertByDescriptor,
    InterfaceSwitch,
    MakeMap,
    MapAssign(Key),
    MapAccess(Key),
    MapIterate,
    /// So many strings in registers, or 0 for a slice of them.
    Concatenate(usize),
    BytesEqual,
    BytesToString,
    /// Changes nothing that matters.
    Nothing,
}

/// How a map's key is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    String,
    Word,
    Pointer,
}

const MAX_TEXTS: usize = 8;
const MAX_TEXT: usize = 128;

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.strip_prefix("runtime.")?;
        let key = match name.split_once("_fast") {
            Some((_, "str")) => Key::String,
            Some(_) => Key::Word,
            None => Key::Pointer,
        };
        Some(match name {
            "newobject" => Self::New,
            "makeslice" | "makeslice64" => Self::MakeSlice,
            "makeslicecopy" => Self::MakeSliceCopy,
            "typedslicecopy" => Self::CopySlice,
            "memmove" => Self::Move,
            "typedmemmove" => Self::MoveTyped,
            "convT" | "convTnoptr" => Self::Box,
            "convTstring" => Self::BoxString,
            "convTslice" => Self::BoxSlice,
            "convI2I" | "assertI2I" | "assertI2I2" | "assertE2I" | "assertE2I2" => Self::Assert,
            "typeAssert" => Self::AssertByDescriptor,
            "interfaceSwitch" => Self::InterfaceSwitch,
            "mapiterinit" | "mapIterStart" => Self::MapIterate,
            "concatstrings" => Self::Concatenate(0),
            "memequal" => Self::BytesEqual,
            "slicebytetostring" => Self::BytesToString,
            _ if name.starts_with("mallocgc") => Self::Allocate,
            _ if name.starts_with("growslice") => Self::GrowSlice,
            _ if name.starts_with("moveSlice") => Self::MoveSlice(1),
            _ if name.starts_with("makemap") => Self::MakeMap,
            _ if name.starts_with("mapassign") => Self::MapAssign(key),
            _ if name.starts_with("mapaccess") => Self::MapAccess(key),
            _ => match name.strip_prefix("concatstring").and_then(|count| count.parse().ok()) {
                Some(count @ 2..=5) => Self::Concatenate(count),
                _ => Self::Nothing,
            },
        })
    }

    /// The results. Arguments may point into the frame.
    pub fn call(self, machine: &mut Machine, frame: &mut Frame, arguments: &Words) -> Words {
        let word = |index| arguments.word(index);
        let ty = type_in(machine, word(0));
        let size = ty.map_or(0, |ty| ty.size() as i64);
        let result = match self {
            Self::New | Self::MakeSlice => allocate_each(machine, word(0)),
            Self::Allocate => allocate_each(machine, word(1)),
            Self::MakeSliceCopy => {
                let slice = machine.allocate(ty);
                copy_elements(machine, frame, slice, word(3), size);
                slice
            }
            Self::GrowSlice => grow_slice(machine, frame, arguments),
            Self::MoveSlice(index) => frame.share(machine, word(index)),
            Self::CopySlice => {
                copy_elements(machine, frame, word(1), word(3), size);
                Value::UNKNOWN
            }
            Self::Move => {
                let bytes = machine.values.int(word(2)).unwrap_or(0);
                frame.copy(machine, word(0), word(1), bytes);
                Value::UNKNOWN
            }
            Self::MoveTyped => {
                frame.copy(machine, word(1), word(2), size);
                Value::UNKNOWN
            }
            Self::Box => {
                let boxed = machine.allocate(ty);
                frame.copy(machine, boxed, word(1), size);
                boxed
            }
            Self::BoxString | Self::BoxSlice if word(0).is_empty() => Value::UNKNOWN,
            Self::BoxString | Self::BoxSlice => {
                let boxed = machine.allocate(None);
                frame.store(machine, boxed, 0, word(0), 8);
                frame.store(machine, boxed, 8, word(1), 8);
                boxed
            }
            Self::Assert => return Words::of(&[convert(machine, word(0), word(1)), word(2)]),
            Self::AssertByDescriptor => {
                let interface = machine.load(word(0), 8);
                convert(machine, interface, word(1))
            }
            Self::InterfaceSwitch => return Words::of(&[Value::UNKNOWN, switch(machine, word(0), word(1))]),
            Self::MakeMap => machine.allocate(None),
            Self::MapAssign(key) => assign(machine, frame, key, arguments),
            Self::MapAccess(key) => {
                let map = frame.share(machine, word(1));
                machine.map_access(map, ty, if key == Key::String { word(2) } else { Value::UNKNOWN })
            }
            Self::MapIterate => {
                let map = frame.share(machine, word(1));
                // An iterator starts with pointers to the key and to the value.
                for (offset, pointer) in
                    [(0, machine.map_keys(map, ty)), (8, machine.map_access(map, ty, Value::UNKNOWN))]
                {
                    let pointer = machine.values.opened(pointer);
                    frame.store(machine, word(2), offset, pointer, 8);
                }
                Value::UNKNOWN
            }
            Self::Concatenate(count) => concatenate(machine, frame, count, arguments),
            Self::BytesEqual => bytes_equal(machine, arguments),
            Self::BytesToString => machine.values.filter(word(1), |atom| matches!(atom, Atom::Label(_))),
            Self::Nothing => Value::UNKNOWN,
        };
        Words::of(&[result])
    }
}

fn type_in<'a>(machine: &Machine<'a>, value: Value) -> Option<Type<'a>> {
    let Atom::Type(ty) = machine.values.single(value)? else { return None };
    Some(machine.types.get(ty))
}

/// Generic code takes the type from its dictionary, so there may be several.
fn allocate_each(machine: &mut Machine, types: Value) -> Value {
    let types = machine.concrete_types(types);
    let mut pointers = if types.is_empty() { machine.allocate(None) } else { Value::NOTHING };
    for ty in types {
        let pointer = machine.allocate(Some(ty));
        pointers = machine.values.union(pointers, pointer);
    }
    pointers
}

fn copy_elements(machine: &mut Machine, frame: &mut Frame, to: Value, from: Value, size: i64) {
    let elements = machine.sum(from, Value::UNKNOWN, size as u32);
    frame.copy(machine, to, elements, size);
}

fn grow_slice(machine: &mut Machine, frame: &mut Frame, arguments: &Words) -> Value {
    // Go 1.20 moved the type from the first argument to the fifth.
    let (ty, old) = match type_in(machine, arguments.word(0)) {
        Some(ty) => (Some(ty), arguments.word(1)),
        None => (type_in(machine, arguments.word(4)), arguments.word(0)),
    };
    let new = machine.allocate(ty);
    copy_elements(machine, frame, new, old, ty.map_or(0, |ty| ty.size() as i64));
    new
}

/// The itab that a value has as another interface.
fn convert(machine: &mut Machine, interface: Value, from: Value) -> Value {
    let Some(interface) = type_in(machine, interface).filter(|ty| ty.kind() == Kind::Interface) else {
        return Value::UNKNOWN;
    };
    let concrete = machine.concrete_types(from);
    if concrete.is_empty() {
        let unknown = machine.typed(interface);
        let lost = machine.values.filter(from, |atom| atom == Atom::Lost);
        return machine.values.union(unknown, lost);
    }
    let first = interface.interface_method(0).map_or("", |method| method.name);
    let fitting = concrete.iter().filter(|ty| ty.method(first).is_some());
    let itabs = fitting.map(|ty| Atom::Itab { interface: interface.id, concrete: Some(ty.id) }).collect();
    machine.values.set(itabs, true)
}

/// A type switch's descriptor holds a cache, a count, and the interface of each case.
fn switch(machine: &mut Machine, descriptor: Value, from: Value) -> Value {
    let Some(Atom::Static(address)) = machine.values.exact(descriptor) else { return Value::UNKNOWN };
    let mut itabs = Value::UNKNOWN;
    for case in 0..machine.executable.memory.word(address.saturating_add(8)).min(16) {
        let interface = machine.load(descriptor, 16 + 8 * case);
        let itab = convert(machine, interface, from);
        itabs = machine.values.union(itabs, itab);
    }
    itabs
}

fn assign(machine: &mut Machine, frame: &mut Frame, key: Key, arguments: &Words) -> Value {
    let ty = type_in(machine, arguments.word(0));
    // Labels and annotations are most maps, and say nothing.
    if ty.and_then(Type::element).is_some_and(|element| element.kind() == Kind::String) {
        return Value::UNKNOWN;
    }
    let map = frame.share(machine, arguments.word(1));
    let keys = machine.map_keys(map, ty);
    match key {
        Key::Pointer => frame.copy(
            machine,
            keys,
            arguments.word(2),
            ty.and_then(Type::key).map_or(0, |key| key.size() as i64),
        ),
        Key::String | Key::Word => frame.store(machine, keys, 0, arguments.word(2), 8),
    }
    machine.map_assign(map, ty, if key == Key::String { arguments.word(2) } else { Value::UNKNOWN })
}

fn concatenate(machine: &mut Machine, frame: &mut Frame, count: usize, arguments: &Words) -> Value {
    let parts: Vec<Value> = match count {
        0 => {
            let count = machine.values.int(arguments.word(2)).unwrap_or(0).min(16);
            (0..count).map(|index| frame.load(machine, arguments.word(1), 16 * index, 8)).collect()
        }
        _ => (0..count).map(|index| arguments.word(1 + 2 * index)).collect(),
    };
    let mut texts = vec![String::new()];
    for part in &parts {
        // Text that was put together is not added to, or a loop would never settle.
        let ends = machine.values.filter(*part, |atom| !matches!(atom, Atom::Text(_)));
        let ends = machine.texts(ends);
        texts = texts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}"))).collect();
        if texts.len() > MAX_TEXTS || texts.iter().any(|text| text.len() > MAX_TEXT) {
            return Value::UNKNOWN;
        }
    }
    let texts = texts.iter().filter(|text| !text.is_empty()).map(|text| machine.make_text(text)).collect();
    machine.values.set(texts, true)
}

fn bytes_equal(machine: &mut Machine, arguments: &Words) -> Value {
    for (one, other) in [(arguments.word(0), arguments.word(1)), (arguments.word(1), arguments.word(0))] {
        machine.learn_length(other, arguments.word(2));
        let Some(text) = machine.only_text(other).filter(|_| !other.is_open()) else { continue };
        if let Some(guard) = machine.test_string(one, &Test::Equals(text.clone())) {
            return machine.values.boolean(guard);
        }
        if let Some(constant) = machine.only_text(one).filter(|_| !one.is_open()) {
            return if constant == text { Value::ONE } else { Value::ZERO };
        }
    }
    Value::UNKNOWN
}
