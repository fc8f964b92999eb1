//! The runtime's functions that the compiler calls for `new`, `append`, maps, channels, conversions and strings.

use super::context::{Made, Words};
use super::escaped::Holder;
use super::frame::Frame;
use super::guard::Guard;
use super::machine::Machine;
use super::object::{MAP, Role};
use super::value::{Atom, Case, Value};
use crate::analysis::go::executable::{Kind, Type};
use crate::analysis::program::Test;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    New,
    /// `mallocgc`, which takes a size before the type.
    Allocate,
    MakeSlice,
    MakeSliceCopy,
    GrowSlice,
    /// Moves a slice off the stack.
    MoveSlice,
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
    MakeChannel,
    Send,
    Receive,
    /// A receive in a `select` with a default, which takes its two arguments the other way round.
    TryReceive,
    Select,
    /// So many strings in registers, or 0 for a slice of them.
    Concatenate(usize),
    BytesEqual,
    BytesToString,
    /// `go` or `defer`, which call the closure in their first argument.
    Call,
    /// `defer` with a record on the stack, which holds the closure.
    DeferOnStack,
    /// Keeps its arguments.
    Keep,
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

/// The most cases of a `select` or a type switch, and strings of a concatenation, that are told apart.
const MAX_PARTS: i64 = 64;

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
            "makechan" | "makechan64" => Self::MakeChannel,
            "chansend1" | "selectnbsend" => Self::Send,
            "chanrecv1" | "chanrecv2" => Self::Receive,
            "selectnbrecv" => Self::TryReceive,
            "selectgo" => Self::Select,
            "concatstrings" => Self::Concatenate(0),
            "memequal" => Self::BytesEqual,
            "slicebytetostring" => Self::BytesToString,
            "newproc" | "deferproc" | "deferprocat" => Self::Call,
            "deferprocStack" => Self::DeferOnStack,
            "SetFinalizer" | "cgocall" => Self::Keep,
            _ if name.starts_with("AddCleanup") => Self::Keep,
            _ if name.starts_with("mallocgc") => Self::Allocate,
            _ if name.starts_with("growslice") => Self::GrowSlice,
            _ if name.starts_with("moveSlice") => Self::MoveSlice,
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
    pub fn call<'a>(self, machine: &mut Machine<'a>, frame: &mut Frame, arguments: &Words) -> Words {
        let word = |index| arguments.word(index);
        let ty = type_in(machine, word(0));
        let result = match self {
            Self::New => allocate_each(machine, word(0), Machine::allocate),
            Self::Allocate => allocate_each(machine, word(1), Machine::allocate),
            Self::MakeSlice => allocate_each(machine, word(0), allocate_array),
            Self::MakeSliceCopy => {
                let slice = allocate_each(machine, word(0), allocate_array);
                copy_elements(machine, frame, slice, word(3), ty);
                slice
            }
            Self::GrowSlice => grow_slice(machine, frame, arguments),
            Self::MoveSlice => frame.share(machine, word(1)),
            Self::CopySlice => {
                copy_elements(machine, frame, word(1), word(3), ty);
                Value::UNKNOWN
            }
            Self::Move => {
                match machine.values.int(word(2)) {
                    Some(bytes) => frame.copy(machine, word(0), word(1), bytes),
                    // Only data without pointers is moved by a length that the compiler does not know.
                    None => frame.store(machine, word(0), 0, Value::UNKNOWN, 8),
                }
                Value::UNKNOWN
            }
            Self::MoveTyped => {
                copy_typed(machine, frame, word(1), word(2), ty);
                Value::UNKNOWN
            }
            Self::Box => {
                let boxed = allocate_each(machine, word(0), Machine::allocate);
                copy_typed(machine, frame, boxed, word(1), ty);
                boxed
            }
            Self::BoxString | Self::BoxSlice if word(0) == Value::UNKNOWN => Value::UNKNOWN,
            Self::BoxString | Self::BoxSlice => {
                machine.learn_length(word(0), word(1));
                let boxed = machine.allocate(None);
                for (offset, word) in [(0, word(0)), (8, word(1)), (16, Value::UNKNOWN)] {
                    frame.store(machine, boxed, offset, word, 8);
                }
                boxed
            }
            Self::Assert => return Words::of(&[convert(machine, word(0), word(1)), word(2)]),
            Self::AssertByDescriptor => {
                let interface = descriptor_word(machine, word(0), 8);
                convert(machine, interface, word(1))
            }
            Self::InterfaceSwitch => return Words::of(&[Value::UNKNOWN, switch(machine, word(0), word(1))]),
            Self::MakeMap => machine.handle(MAP),
            Self::MapAssign(key) => assign(machine, frame, key, arguments),
            Self::MapAccess(key) => return access(machine, frame, key, arguments),
            Self::MapIterate => iterate(machine, frame, arguments),
            Self::MakeChannel => machine.make_channel(ty),
            Self::Send => communicate(machine, frame, word(0), word(1), true),
            Self::Receive => communicate(machine, frame, word(0), word(1), false),
            Self::TryReceive => communicate(machine, frame, word(1), word(0), false),
            Self::Select => select(machine, frame, arguments),
            Self::Concatenate(count) => concatenate(machine, frame, count, arguments),
            Self::BytesEqual => bytes_equal(machine, arguments),
            Self::BytesToString => {
                let is_label = |atom| matches!(atom, Atom::Label(_));
                machine.values.map(word(1), |atom| {
                    Some(if is_label(atom) || atom.is_zero() { atom } else { Atom::Unknown })
                })
            }
            Self::Keep => {
                let words = Vec::from_iter((0..4).map(|index| frame.share(machine, word(index))));
                machine.escape(&words, Holder::Unknown);
                Value::UNKNOWN
            }
            Self::Call | Self::DeferOnStack | Self::Nothing => Value::UNKNOWN,
        };
        Words::of(&[result])
    }
}

fn type_in<'a>(machine: &Machine<'a>, value: Value) -> Option<Type<'a>> {
    let Atom::Type(ty) = machine.values.single(value)? else { return None };
    Some(machine.types.get(ty))
}

fn allocate_array<'a>(machine: &mut Machine<'a>, element: Option<Type>) -> Value {
    machine.allocate_as(Role::Array, element)
}

/// Generic code takes the type from its dictionary, so there may be several, or it may be unknown.
fn allocate_each<'a>(
    machine: &mut Machine<'a>,
    types: Value,
    allocate: fn(&mut Machine<'a>, Option<Type>) -> Value,
) -> Value {
    machine.flat_map(types, |machine, atom| match atom {
        Atom::Type(ty) => allocate(machine, Some(machine.types.get(ty))),
        // The compiler puts a function's small variables without pointers in one object, which has no type.
        Atom::Int(0) => allocate(machine, None),
        _ => Value::UNKNOWN,
    })
}

fn copy_typed(machine: &mut Machine, frame: &mut Frame, to: Value, from: Value, ty: Option<Type>) {
    match ty {
        Some(ty) => frame.copy(machine, to, from, ty.size() as i64),
        None => _ = [to, from].map(|pointer| machine.values.give_up(pointer)),
    }
}

/// Copies each element of a slice to a row of its own, as far as there are rows.
fn copy_elements(machine: &mut Machine, frame: &mut Frame, to: Value, from: Value, ty: Option<Type>) {
    let (body, pc) = (frame.body.clone(), machine.site.pc);
    let Some(size) = ty.filter(|ty| ty.has_pointers() && ty.size() < 1 << 16).map(Type::size) else {
        machine.values.give_up(to);
        machine.values.give_up(from);
        return;
    };
    let from = machine.without_empty_slices(&body, from);
    let from = frame.share(machine, from);
    for (row, element) in machine.elements(from, size).into_iter().enumerate() {
        let target = machine.sum(&body, to, Value::UNKNOWN, size as u32, pc + row as u64);
        for offset in (0..size).step_by(8) {
            let word = machine.element_word(element, offset);
            frame.store(machine, target, offset as i64, word, 8);
        }
        if element == Value::UNKNOWN {
            machine.values.give_up(from);
        }
    }
}

/// The result may be the old array or a new one. An array on the heap is not copied, since the slice still
/// points to it.
fn grow_slice(machine: &mut Machine, frame: &mut Frame, arguments: &Words) -> Value {
    // Go 1.20 moved the type from the first argument to the fifth.
    let (types, old) = match type_in(machine, arguments.word(0)) {
        Some(_) => (arguments.word(0), arguments.word(1)),
        None => (arguments.word(4), arguments.word(0)),
    };
    // A row of appends would otherwise give a slice as many arrays, and each would store in all before it.
    let cases = machine.values.cases(old);
    let is_array =
        |case: &&Case| matches!(case.atom, Atom::Heap(id, 0) if machine.objects[id].role == Role::Array);
    let new = match cases.iter().filter(is_array).find(|case| case.guard == Guard::ALWAYS) {
        Some(array) => machine.values.one(array.atom),
        None => allocate_each(machine, types, allocate_array),
    };
    let objects = &machine.objects;
    let is_kept = |atom| matches!(atom, Atom::Heap(id, _) if objects[id].role != Role::Local);
    let kept = machine.values.filter(old, is_kept);
    let copied = machine.values.filter(old, |atom| !is_kept(atom));
    copy_elements(machine, frame, new, copied, type_in(machine, types));
    machine.values.union(new, kept)
}

/// The descriptors of assertions are variables, but only their caches change.
fn descriptor_word(machine: &mut Machine, descriptor: Value, offset: u64) -> Value {
    match machine.values.exact(descriptor) {
        Some(Atom::Static(address)) => machine.initial(address.saturating_add(offset), 8),
        _ => Value::UNKNOWN,
    }
}

/// The itab that a value has as another interface, or nil.
fn convert(machine: &mut Machine, interface: Value, from: Value) -> Value {
    let Some(interface) = type_in(machine, interface).filter(|ty| ty.kind() == Kind::Interface) else {
        machine.values.give_up(from);
        return Value::UNKNOWN;
    };
    machine.flat_map(from, |machine, atom| match atom {
        Atom::Type(ty) | Atom::Itab { concrete: Some(ty), .. } => {
            let concrete = machine.types.get(ty);
            if !interface.interface_methods().all(|method| concrete.method(method.name).is_some()) {
                return Value::UNSET;
            }
            machine.make(Made::Type(ty));
            machine.values.one(Atom::Itab { interface: interface.id, concrete: Some(ty) })
        }
        Atom::Int(_) | Atom::Unset => Value::UNSET,
        Atom::Reassigned => Value::REASSIGNED,
        _ => machine.typed(interface),
    })
}

/// A type switch's descriptor holds a cache, a count, and the interface of each case.
fn switch(machine: &mut Machine, descriptor: Value, from: Value) -> Value {
    let count = descriptor_word(machine, descriptor, 8);
    let Some(count @ 0..MAX_PARTS) = machine.values.int(count) else { return machine.values.give_up(from) };
    let mut itabs = Value::UNSET;
    for case in 0..count as u64 {
        let interface = descriptor_word(machine, descriptor, 16 + 8 * case);
        let itab = convert(machine, interface, from);
        itabs = machine.values.union(itabs, itab);
    }
    itabs
}

/// Labels and annotations are most maps, and say nothing.
fn is_map_of_strings(ty: Option<Type>) -> bool {
    ty.and_then(Type::element).is_some_and(|element| element.kind() == Kind::String)
}

fn assign(machine: &mut Machine, frame: &mut Frame, key: Key, arguments: &Words) -> Value {
    let (ty, map) = (type_in(machine, arguments.word(0)), frame.share(machine, arguments.word(1)));
    machine.map_grows(map);
    if is_map_of_strings(ty) {
        return Value::UNKNOWN;
    }
    let keys = machine.map_keys(map, ty);
    match key {
        Key::Pointer => copy_typed(machine, frame, keys, arguments.word(2), ty.and_then(Type::key)),
        Key::Word => frame.store(machine, keys, 0, arguments.word(2), 8),
        Key::String => {
            machine.learn_length(arguments.word(2), arguments.word(3));
            frame.store(machine, keys, 0, arguments.word(2), 8);
            frame.store(machine, keys, 8, arguments.word(3), 8);
        }
    }
    if key == Key::String {
        return machine.map_assign(map, ty, arguments.word(2));
    }
    let first_word =
        if key == Key::Pointer { frame.load(machine, arguments.word(2), 0, 8) } else { Value::UNKNOWN };
    machine.map_assign_by_type(map, ty, first_word)
}

fn access(machine: &mut Machine, frame: &mut Frame, key: Key, arguments: &Words) -> Words {
    let (ty, map) = (type_in(machine, arguments.word(0)), frame.share(machine, arguments.word(1)));
    if is_map_of_strings(ty) {
        return Words::default();
    }
    if key != Key::String {
        return Words::of(&[machine.map_access(map, ty, Value::NOTHING)]);
    }
    machine.learn_length(arguments.word(2), arguments.word(3));
    if let Some(gate) = ty.and_then(|ty| machine.gate_in(ty, arguments.word(2))) {
        return Words::of(&[gate]);
    }
    Words::of(&[machine.map_access(map, ty, arguments.word(2)), machine.map_has(map, arguments.word(2))])
}

/// An iterator starts with pointers to the key and to the value. The loop ends when the first is nil.
fn iterate(machine: &mut Machine, frame: &mut Frame, arguments: &Words) -> Value {
    let (ty, map) = (type_in(machine, arguments.word(0)), frame.share(machine, arguments.word(1)));
    let mut pointers = [Value::UNKNOWN; 2];
    if !is_map_of_strings(ty) {
        pointers = [machine.map_keys(map, ty), machine.map_access(map, ty, Value::NOTHING)];
    }
    for (offset, pointer) in [0, 8].into_iter().zip(pointers) {
        let pointer = machine.values.union(pointer, Value::UNSET);
        frame.store(machine, arguments.word(2), offset, pointer, 8);
    }
    Value::UNKNOWN
}

/// Copies between a channel and the variable that is sent or received.
fn communicate(
    machine: &mut Machine,
    frame: &mut Frame,
    channel: Value,
    variable: Value,
    is_send: bool,
) -> Value {
    let entries = machine.channel_entry(channel);
    // A `select` may take another case, and then the variable keeps what it held.
    let variable = machine.values.union(variable, Value::UNSET);
    for atom in machine.values.atoms(entries) {
        let (entry, ty) = (machine.values.one(atom), machine.pointee(atom));
        let (to, from) = if is_send { (entry, variable) } else { (variable, entry) };
        copy_typed(machine, frame, to, from, ty);
    }
    Value::UNKNOWN
}

/// `selectgo(cases, order, pcs, sends, receives, block)`. Each case is a channel and a variable, sends first.
fn select(machine: &mut Machine, frame: &mut Frame, arguments: &Words) -> Value {
    let [sends, receives] = [3, 4].map(|index| machine.values.int(arguments.word(index)));
    let (Some(sends @ 0..MAX_PARTS), Some(receives @ 0..MAX_PARTS)) = (sends, receives) else {
        return machine.values.give_up(arguments.word(0));
    };
    for case in 0..sends + receives {
        let [channel, variable] =
            [0, 8].map(|offset| frame.load(machine, arguments.word(0), 16 * case + offset, 8));
        communicate(machine, frame, channel, variable, case < sends);
    }
    Value::UNKNOWN
}

fn concatenate(machine: &mut Machine, frame: &mut Frame, count: usize, arguments: &Words) -> Value {
    let mut parts = Vec::new();
    for index in 0..count {
        machine.learn_length(arguments.word(1 + 2 * index), arguments.word(2 + 2 * index));
        parts.push(arguments.word(1 + 2 * index));
    }
    if count == 0 {
        let Some(count @ 0..MAX_PARTS) = machine.values.int(arguments.word(2)) else { return Value::UNKNOWN };
        parts.extend((0..count).map(|index| frame.load(machine, arguments.word(1), 16 * index, 8)));
    }
    machine.concatenate(&parts)
}

/// `==` compares lengths first and `HasPrefix` cuts, so either only asks how the string starts.
fn bytes_equal(machine: &mut Machine, arguments: &Words) -> Value {
    let (one, other) = (arguments.word(0), arguments.word(1));
    for (string, constant) in [(one, other), (other, one)] {
        // The length may be that of a prefix of the other string, so it is learnt only for the second.
        if constant == other {
            machine.learn_length(constant, arguments.word(2));
        }
        let Some(text) = machine.values.exact(constant).and_then(|atom| machine.text(atom)).map(String::from)
        else {
            continue;
        };
        if machine.values.int(arguments.word(2)).is_none_or(|length| length == text.len() as i64) {
            let outcome = machine.test_string(string, &Test::StartsWith(text));
            return machine.truth(outcome);
        }
    }
    Value::UNKNOWN
}
