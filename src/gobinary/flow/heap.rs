//! Loads and stores outside the running function's frame.
//!
//! The order of stores is not kept: a field holds all that was ever stored in it, or something unknown.

use super::cells::Cells;
use super::context::Mention;
use super::machine::{Machine, Object, Origin, Role};
use super::scope::Tracking;
use super::value::{Atom, Choice, ObjectId, Value};
use crate::gobinary::executable::{Kind, Type, TypeId};
use crate::gobinary::when::{Measure, Setting};

/// Where the methods of an itab start.
pub const ITAB_METHODS: i64 = 24;
const PAGE: u64 = 512;
/// No struct that matters is larger.
pub(super) const MAX_OFFSET: i64 = 1 << 16;
const MAX_ELEMENTS: u32 = 128;

impl<'a> Machine<'a> {
    pub(super) fn object(&mut self, origin: Origin, ty: Option<Type>) -> ObjectId {
        if let Some(known) = self.origins.get(&origin) {
            return *known;
        }
        let ty = ty.map(|ty| if ty.kind() == Kind::Array { ty.element().unwrap_or(ty) } else { ty });
        let tracking = ty.map(|ty| self.scope.tracking(ty));
        let role = match (origin, ty, tracking) {
            (Origin::Any(_), _, Some(Tracking::Ignored | Tracking::TypeOnly | Tracking::Kind)) => Role::Inert,
            (Origin::Any(_), ..) => Role::Any,
            (_, Some(ty), Some(Tracking::Ignored | Tracking::TypeOnly | Tracking::Kind)) => {
                return self.any(ty);
            }
            _ => Role::Instance,
        };
        let id = ObjectId(self.objects.len() as u32);
        let stride = ty.map_or(0, |ty| ty.size().min(MAX_OFFSET as u64) as i32);
        let (cells, defaults, readers) = Default::default();
        self.objects.push(Object { ty: ty.map(|ty| ty.id), role, stride, cells, defaults, readers });
        self.origins.insert(origin, id);
        self.fuel -= 50;
        if let Some(ty) = ty.filter(|ty| role == Role::Instance && self.is_shared_by_type(*ty)) {
            self.instances.entry(ty.id).or_default().push(id);
        }
        id
    }

    /// Whether a pointer of unknown origin should see the fields of every object of this type.
    fn is_shared_by_type(&mut self, ty: Type) -> bool {
        !ty.name().is_empty() && matches!(self.scope.tracking(ty), Tracking::Fields | Tracking::Configuration)
    }

    pub(super) fn any(&mut self, ty: Type) -> ObjectId {
        self.object(Origin::Any(ty.id), Some(ty))
    }

    /// A pointer to an object of a type, whose origin is not known.
    pub fn pointer_to_any(&mut self, ty: Type) -> Value {
        let object = self.any(ty);
        self.values.one(Atom::Heap(object, 0))
    }

    /// A pointer to the object that the current instruction allocates.
    pub fn allocate(&mut self, ty: Option<Type>) -> Value {
        let origin =
            Origin::Allocation { context: self.site.context, pc: self.site.pc, ty: ty.map(|ty| ty.id) };
        let object = self.object(origin, ty);
        self.values.one(Atom::Heap(object, 0))
    }

    /// A pointer to an object that belongs to another, which has just one such.
    pub fn part_of(&mut self, whole: Atom, ty: Option<Type>) -> Value {
        let Atom::Heap(whole, _) = whole else { return Value::UNKNOWN };
        let part = self.object(Origin::Part(whole), ty);
        self.values.one(Atom::Heap(part, 0))
    }

    /// The pointers to objects whose origin is known.
    pub fn instances_in(&mut self, value: Value) -> Value {
        let is_instance = |atom| matches!(atom, Atom::Heap(object, _) if self.objects[object.0 as usize].role == Role::Instance);
        self.values.filter(value, is_instance)
    }

    /// The type of the object that a pointer points to the start of.
    pub fn pointee(&self, atom: Atom) -> Option<Type<'a>> {
        let Atom::Heap(object, 0) = atom else { return None };
        self.objects[object.0 as usize].ty.map(|ty| self.types.get(ty))
    }

    /// All that the type of a word says about it.
    pub fn typed(&mut self, ty: Type) -> Value {
        match (ty.kind(), ty.element()) {
            (Kind::Interface, _) if ty.interface_method(0).is_some() && self.matters(ty) => {
                self.values.one(Atom::Itab { interface: ty.id, concrete: None })
            }
            (Kind::Pointer | Kind::Slice, Some(element)) if self.leads_somewhere(element) => {
                self.pointer_to_any(element)
            }
            _ => Value::UNKNOWN,
        }
    }

    fn matters(&mut self, ty: Type) -> bool {
        self.scope.tracking(ty) != Tracking::Ignored
    }

    fn leads_somewhere(&mut self, ty: Type) -> bool {
        let inner = ty.pointee();
        matches!(inner.kind(), Kind::Struct | Kind::Interface) && self.matters(inner)
    }

    /// A pointer moved by a number of bytes.
    pub fn offset(&self, atom: Atom, amount: i64) -> Option<Atom> {
        if !(-MAX_OFFSET << 8..MAX_OFFSET << 8).contains(&amount) {
            return None;
        }
        match atom {
            _ if amount == 0 => Some(atom),
            Atom::Static(address) => Some(Atom::Static(address.checked_add_signed(amount)?)),
            Atom::Frame(offset) if offset.abs() < 1 << 28 => Some(Atom::Frame(offset + amount as i32)),
            Atom::Heap(object, offset) => {
                Some(Atom::Heap(object, self.wrap(object, i64::from(offset) + amount)?))
            }
            Atom::Measure { setting, measure, bias } => {
                Some(Atom::Measure { setting, measure, bias: bias.checked_add(amount.try_into().ok()?)? })
            }
            _ => None,
        }
    }

    fn wrap(&self, object: ObjectId, offset: i64) -> Option<i32> {
        match self.objects[object.0 as usize].stride {
            0 => (0..MAX_OFFSET).contains(&offset).then_some(offset as i32),
            stride => Some(offset.rem_euclid(stride.into()) as i32),
        }
    }

    pub fn load(&mut self, pointer: Value, offset: u64) -> Value {
        self.load_bytes(pointer, offset as i64, 8)
    }

    pub fn load_bytes(&mut self, pointer: Value, offset: i64, width: u8) -> Value {
        let mut loaded = if pointer.is_open() { Value::UNKNOWN } else { Value::NOTHING };
        for atom in self.values.atoms(pointer).iter() {
            let more = self.load_from(*atom, offset, width);
            loaded = self.values.union(loaded, more);
        }
        if loaded == Value::NOTHING { Value::UNKNOWN } else { loaded }
    }

    pub(super) fn load_from(&mut self, base: Atom, offset: i64, width: u8) -> Value {
        self.fuel -= 2;
        let loaded = match (base, self.offset(base, offset)) {
            // Nothing is loaded through nil.
            (Atom::Int(0), _) => return Value::NOTHING,
            (_, Some(Atom::Static(address))) => return self.load_static(address, width),
            (_, Some(Atom::Heap(object, offset))) => return self.load_field(object, offset, width),
            (Atom::Itab { concrete: Some(concrete), .. }, _) if offset == 8 => Atom::Type(concrete),
            (Atom::Itab { interface, concrete }, _) if (ITAB_METHODS..MAX_OFFSET).contains(&offset) => {
                Atom::Method { interface, concrete, index: ((offset - ITAB_METHODS) / 8) as u16 }
            }
            (Atom::Setting(setting), _) if (0..256).contains(&offset) => {
                Atom::Measure { setting, measure: Measure::Bytes { offset: offset as u8, width }, bias: 0 }
            }
            (Atom::Choice(choice), _) => {
                let Choice { test, yes, no, .. } = self.choices[choice];
                let [yes, no] = [yes, no].map(|side| self.load_bytes(side, offset, width));
                return self.choose(test, yes, no);
            }
            (Atom::Lost, _) => Atom::Lost,
            _ => return Value::UNKNOWN,
        };
        self.values.one(loaded)
    }

    pub(super) fn load_static(&mut self, address: u64, width: u8) -> Value {
        let memory = &self.executable.memory;
        let word = truncate(memory.word(address) as i64, width);
        let initial = if width == 8 && self.executable.is_address(word as u64) {
            let length = memory.word(address.saturating_add(8));
            if (1..0x10000).contains(&length) {
                self.lengths.entry(word as u64).or_insert(length as u32);
            }
            self.address(word as u64)
        } else {
            self.number(word)
        };
        if !self.executable.is_variable(address) {
            return initial;
        }
        let (page, offset) = self.page(address);
        let stored = self.read_cells(page, offset, width);
        // A flag's variable starts as its default, which the flag itself accounts for.
        if self.values.any(stored, Atom::is_from_setting) {
            return self.values.opened(stored);
        }
        let either = self.values.union(initial, stored);
        self.values.opened(either)
    }

    fn page(&mut self, address: u64) -> (ObjectId, i32) {
        (self.object(Origin::Page(address / PAGE), None), (address % PAGE) as i32)
    }

    /// The object and the offset that a pointer leads to, if it can be stored through.
    pub(super) fn place(&mut self, pointer: Atom) -> Option<(ObjectId, i32)> {
        match pointer {
            Atom::Heap(object, offset) => Some((object, offset)),
            Atom::Static(address) if self.executable.is_variable(address) => Some(self.page(address)),
            _ => None,
        }
    }

    fn load_field(&mut self, object: ObjectId, offset: i32, width: u8) -> Value {
        let mut value = self.read_cells(object, offset, width);
        if let Some(ty) = self.objects[object.0 as usize].ty
            && value.is_empty()
        {
            let (typed, setting) = self.typed_field(ty, offset);
            value = if value == Value::NOTHING && !setting.is_empty() { setting } else { typed };
        }
        self.values.opened(value)
    }

    /// What a field's type says about it, and the setting that it is if no code sets it.
    fn typed_field(&mut self, ty: TypeId, offset: i32) -> (Value, Value) {
        if let Some(known) = self.typed_fields.get(&(ty, offset)) {
            return *known;
        }
        self.fuel -= 100;
        let outer = self.types.get(ty);
        let typed = match outer.leaf_at(offset as u64) {
            Some((field, owner)) => match self.scope.label(owner, field.name) {
                Some(label) => self.values.one(Atom::Label(label)),
                None => self.typed(field.ty),
            },
            None => Value::UNKNOWN,
        };
        let setting = self.field_setting(outer, offset as u64).unwrap_or(Value::UNKNOWN);
        *self.typed_fields.entry((ty, offset)).or_insert((typed, setting))
    }

    fn field_setting(&mut self, outer: Type, offset: u64) -> Option<Value> {
        // A string's or a slice's length is its second word.
        let (word, (field, owner)) = match outer.leaf_at(offset) {
            Some(leaf) => (0, leaf),
            None => (1, outer.leaf_at(offset.checked_sub(8)?)?),
        };
        if self.scope.tracking(owner) != Tracking::Configuration {
            return None;
        }
        let setting = Setting::Field { owner: owner.name().into(), name: field.name.into() };
        match (field.ty.kind(), field.ty.element().map(Type::kind)) {
            (Kind::Bool, _) if word == 0 => {
                let guard = self.guards.is_on(setting);
                Some(self.values.boolean(guard))
            }
            (Kind::String, _) => Some(self.setting_string(setting)[word]),
            (Kind::Slice, Some(Kind::String)) => Some(self.setting_list(setting)[word]),
            _ => None,
        }
    }

    /// What was stored at an offset. The reader runs again if that changes.
    pub(super) fn read_cells(&mut self, id: ObjectId, offset: i32, width: u8) -> Value {
        let object = &mut self.objects[id.0 as usize];
        if object.role == Role::Inert {
            return Value::NOTHING;
        }
        *object.readers.entry(self.site.context).or_default() |= word_bit(offset);
        match object.cells.within(offset..offset + i32::from(width)) {
            [] => Value::NOTHING,
            [(at, value)] if *at == offset => *value,
            _ => {
                let parts = object.cells.cut(offset..offset + i32::from(width));
                self.pack(parts)
            }
        }
    }

    /// What was stored at a place, without making it open.
    pub fn stored_at(&mut self, pointer: Atom) -> Option<Value> {
        let (object, offset) = self.place(pointer)?;
        self.objects[object.0 as usize].cells.get(offset)
    }

    pub(super) fn pack(&mut self, parts: Cells) -> Value {
        let packed = self.packed.add(parts);
        self.values.one(Atom::Packed(packed))
    }

    /// A constant. The compiler writes neighbouring booleans as one number, so such a number is taken apart.
    pub(super) fn number(&mut self, number: i64) -> Value {
        if number <= 1 || number & !0x0101_0101_0101_0101 != 0 {
            return self.values.one(Atom::Int(number));
        }
        let set = (0..8).filter(|byte| number >> (8 * byte) & 1 == 1);
        self.pack(Cells(set.map(|byte| (byte, Value::ONE)).collect()))
    }

    /// The fields that a word holds, by their offset in it.
    pub(super) fn unpack(&mut self, value: Value) -> Option<Cells> {
        let is_packed = |atom: &Atom| matches!(atom, Atom::Packed(_));
        if !self.values.any(value, is_packed) {
            return None;
        }
        let mut parts = Cells::default();
        if self.values.single(value).is_none() {
            parts.set(0, self.values.filter(value, |atom| !is_packed(&atom)));
        }
        for atom in self.values.atoms(value).iter() {
            let Atom::Packed(packed) = *atom else { continue };
            for (offset, part) in self.packed[packed].0.clone() {
                let part = if self.values.exact(value).is_some() { part } else { self.values.opened(part) };
                parts.set(offset, self.values.union(parts.get(offset).unwrap_or(Value::NOTHING), part));
            }
        }
        Some(parts)
    }

    pub fn store(&mut self, pointer: Value, offset: i64, value: Value) {
        for atom in self.values.atoms(pointer).iter() {
            self.store_to(*atom, offset, value);
        }
    }

    pub(super) fn store_to(&mut self, base: Atom, offset: i64, value: Value) {
        self.fuel -= 2;
        // Memory starts as zero.
        if value == Value::ZERO {
            return;
        }
        let Some(pointer) = self.offset(base, offset) else { return };
        let Some((object, offset)) = self.place(pointer) else { return };
        if let Some(Atom::Code(function)) = self.values.exact(value) {
            let closure = self.values.one(pointer);
            self.mention(Mention::Closure { function, closure });
        }
        match self.unpack(value) {
            Some(parts) => {
                parts.0.iter().for_each(|(at, part)| self.store_shared(object, offset + at, *part))
            }
            None => self.store_shared(object, offset, value),
        }
    }

    /// Stores in an object, and in those that may be the same one.
    fn store_shared(&mut self, id: ObjectId, offset: i32, value: Value) {
        let Object { role, ty, .. } = self.objects[id.0 as usize];
        if role == Role::Inert || value == Value::ZERO || !self.add_to_cell(id, offset, value) {
            return;
        }
        let Some(ty) = ty.filter(|ty| self.instances.contains_key(ty)) else { return };
        let others = match role {
            Role::Any => self.instances[&ty].clone(),
            _ => vec![self.any(self.types.get(ty))],
        };
        for other in others {
            self.add_to_cell(other, offset, value);
        }
    }

    /// Whether the cell changed.
    pub(super) fn add_to_cell(&mut self, id: ObjectId, offset: i32, value: Value) -> bool {
        self.fuel -= 2;
        if let Some(default) = self.objects[id.0 as usize].defaults.get(offset)
            && self.values.union(default, value) == default
        {
            return false;
        }
        let old = self.objects[id.0 as usize].cells.get(offset).unwrap_or(Value::NOTHING);
        let mut new = self.values.union(old, value);
        // A field that is set from a flag often starts as `true`, the flag's default.
        if self.values.any(new, |atom| matches!(atom, Atom::Bool(_))) {
            new = self.values.filter(new, |atom| atom != Atom::Int(1));
        }
        self.set_cell(id, offset, old, new)
    }

    fn set_cell(&mut self, id: ObjectId, offset: i32, old: Value, new: Value) -> bool {
        if new == old {
            return false;
        }
        self.objects[id.0 as usize].cells.set(offset, new);
        if self.values.opened(old) != self.values.opened(new) {
            let readers = self.objects[id.0 as usize].readers.iter();
            let stale: Vec<_> =
                readers.filter(|(_, read)| *read & word_bit(offset) != 0).map(|(at, _)| *at).collect();
            self.fuel -= stale.len() as i64;
            stale.into_iter().for_each(|reader| self.enqueue(reader));
        }
        true
    }

    /// Binds a flag to a variable. What the variable held is the flag's default, and is dropped.
    pub fn bind(&mut self, pointer: Value, offset: i64, value: Value) {
        for atom in self.values.atoms(pointer).iter() {
            let Some((object, at)) = self.offset(*atom, offset).and_then(|atom| self.place(atom)) else {
                continue;
            };
            let ty = self.objects[object.0 as usize].ty.filter(|ty| self.instances.contains_key(ty));
            let any = ty.map(|ty| self.any(self.types.get(ty)));
            for id in [Some(object), any].into_iter().flatten() {
                let object = &mut self.objects[id.0 as usize];
                let old = object.cells.get(at).unwrap_or(Value::NOTHING);
                // On a later run, the variable also holds what is stored in it after the flags are parsed.
                let mut kept = old;
                if object.defaults.get(at).is_none() {
                    object.defaults.set(at, old);
                    kept = self.values.filter(old, |atom| atom.is_from_setting());
                }
                let new = self.values.union(kept, value);
                self.set_cell(id, at, old, new);
            }
        }
    }

    /// Pointers to the elements of a slice.
    pub fn elements(&mut self, slice: Value, size: u64) -> Vec<Value> {
        let mut elements = Vec::new();
        for atom in self.values.atoms(slice).iter() {
            for element in self.stepped(*atom, size as u32) {
                elements.push(self.values.one(element));
            }
        }
        elements
    }

    /// Where a pointer may be after any number of steps.
    pub(super) fn stepped(&self, pointer: Atom, stride: u32) -> Vec<Atom> {
        let count = match pointer {
            _ if stride < 8 => 1,
            Atom::Static(address) => self.lengths.get(&address).copied().unwrap_or(1),
            // A variable from the stack has no type to wrap around by.
            Atom::Heap(object, _) if self.objects[object.0 as usize].stride == 0 => {
                let last = self.objects[object.0 as usize].cells.0.last();
                last.map_or(0, |(offset, _)| offset.unsigned_abs()) / stride + 1
            }
            Atom::Heap(..) | Atom::Lost => return vec![pointer],
            _ => 0,
        };
        let step = |index| self.offset(pointer, i64::from(index) * i64::from(stride));
        (0..count.min(MAX_ELEMENTS))
            .filter_map(step)
            .chain((count > MAX_ELEMENTS).then_some(Atom::Lost))
            .collect()
    }
}

pub(super) fn truncate(number: i64, width: u8) -> i64 {
    if width >= 8 { number } else { number & ((1 << (8 * width)) - 1) }
}

fn word_bit(offset: i32) -> u64 {
    1 << (offset / 8).rem_euclid(64)
}
