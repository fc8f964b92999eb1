//! Loads and stores outside the running function's frame.
//!
//! The heap is flow-insensitive: a field holds all that is ever stored in it, and zero. That is complete until
//! the object escapes. From then on, code that is not followed may write it too.
//!
//! There is one exception to "all that is ever stored". Programs give an option a default and then overwrite it
//! with a flag, so a constant that is stored first is dropped under the settings that store a setting later.

use super::bytes::{split, truncate};
use super::cells::Cells;
use super::context::Made;
use super::escaped::Holder;
use super::guard::Guard;
use super::limits;
use super::machine::Machine;
use super::object::{CHANNEL, INDEXED, MAP, Origin, Role};
use super::value::{Atom, ObjectId, Value};
use crate::analysis::go::executable::FunctionId;
use crate::analysis::program::Measure;

/// Where the methods of an itab start.
pub const ITAB_METHODS: i64 = 24;
pub(super) const PAGE: u64 = 512;

impl<'a> Machine<'a> {
    pub fn load(&mut self, pointer: Value, offset: u64) -> Value {
        self.flat_map(pointer, |machine, atom| machine.load_from(atom, offset as i64, 8))
    }

    pub fn load_from(&mut self, base: Atom, offset: i64, width: u8) -> Value {
        self.fuel -= 2;
        let loaded = match (base, self.offset(base, offset)) {
            // A load through nil panics, and a number is never loaded through.
            (Atom::Int(_) | Atom::Multiple(_) | Atom::Unset, _) => return Value::NOTHING,
            (Atom::Reassigned, _) => return Value::REASSIGNED,
            (Atom::EmptyCache, _) => return Value::ZERO,
            (_, Some(Atom::Static(address))) => return self.load_static(address, width),
            (_, Some(Atom::Heap(object, offset))) => return self.load_field(object, offset, width),
            (Atom::Function(_), _) if offset == 0 => base,
            (Atom::Itab { concrete: Some(concrete), .. }, _) if offset == 8 => Atom::Type(concrete),
            (Atom::Itab { interface, concrete }, _) if (ITAB_METHODS..1 << 16).contains(&offset) => {
                Atom::Method { interface, concrete, index: ((offset - ITAB_METHODS) / 8) as u16 }
            }
            (Atom::Setting(view), _) if (0..256).contains(&offset) => {
                Atom::Measure { view, measure: Measure::Bytes { offset: offset as u8, width }, bias: 0 }
            }
            (Atom::Text(text), _)
                if (0..=self.texts[text].len() as i64 - i64::from(width)).contains(&offset) =>
            {
                let bytes = &self.texts[text].as_bytes()[offset as usize..][..width.into()];
                Atom::Int(bytes.iter().rev().fold(0, |number, byte| number << 8 | i64::from(*byte)))
            }
            _ => return Value::UNKNOWN,
        };
        self.values.one(loaded)
    }

    /// What the file holds at an address.
    pub(super) fn initial(&mut self, address: u64, width: u8) -> Value {
        let word = truncate(self.executable.memory.word(address) as i64, width);
        if width < 8 || !self.executable.is_address(word as u64) {
            return self.values.one(Atom::Int(word));
        }
        self.set_length(word as u64, self.executable.memory.word(address.saturating_add(8)) as i64);
        self.address(word as u64)
    }

    pub(super) fn load_static(&mut self, address: u64, width: u8) -> Value {
        if self.assertion_caches.contains(&address) {
            return self.values.one(Atom::EmptyCache);
        }
        if !self.executable.is_variable(address) {
            return self.initial(address, width);
        }
        let (page, offset) = self.page(address);
        self.subscribe(page, offset);
        self.load_bytewise(page, offset, width, |machine, offset, width| {
            let stored = machine.extract(machine.objects[page].cells.get(split(offset).0), offset, width);
            let initial = machine.initial(address / PAGE * PAGE + offset as u64, width);
            let default = machine.extract(machine.objects[page].defaults.get(split(offset).0), offset, width);
            let default =
                machine.values.union(if initial == Value::ZERO { Value::NOTHING } else { initial }, default);
            // A variable that the followed code never sets may be a library's.
            if stored == Value::NOTHING && default == Value::NOTHING {
                return Value::UNKNOWN;
            }
            let value = machine.with_default(stored, default);
            let is_open = machine.objects[page].has_escaped(offset) && !machine.is_trusted(stored);
            machine.values.union(value, if is_open { Value::UNKNOWN } else { Value::REASSIGNED })
        })
    }

    pub(super) fn page(&mut self, address: u64) -> (ObjectId, i32) {
        (self.object(Origin::Page(address / PAGE), Role::Page, None), (address % PAGE) as i32)
    }

    /// The object and the offset that a pointer leads to, if it can be stored through.
    pub(super) fn place(&mut self, pointer: Atom) -> Option<(ObjectId, i32)> {
        match pointer {
            Atom::Heap(object, offset) => Some((object, offset)),
            Atom::Static(address) if self.executable.is_variable(address) => Some(self.page(address)),
            _ => None,
        }
    }

    /// The running context runs again when this word changes.
    pub(super) fn subscribe(&mut self, id: ObjectId, offset: i32) {
        let object = &mut self.objects[id];
        let bit = word_bit(object.field_offset(offset));
        // Most loads follow another by the same context.
        let (last, words) = &mut object.last_reader;
        if *last == self.site.context && *words & bit != 0 {
            return;
        }
        *words =
            if std::mem::replace(last, self.site.context) == self.site.context { *words | bit } else { bit };
        *object.readers.entry(self.site.context).or_default() |= bit;
    }

    pub(super) fn subscribe_to_all(&mut self, id: ObjectId) {
        self.objects[id].readers.insert(self.site.context, u64::MAX);
    }

    /// Loads a word as a whole or, if it has small fields, byte by byte.
    fn load_bytewise(
        &mut self,
        id: ObjectId,
        offset: i32,
        width: u8,
        load: impl Fn(&mut Self, i32, u8) -> Value,
    ) -> Value {
        let object = &self.objects[id];
        let is_packed = |cells: &Cells| cells.get(offset).is_some_and(|word| self.values.is_packed(word));
        if width == 1 || offset % 8 == 0 && !is_packed(&object.cells) && !is_packed(&object.defaults) {
            return load(self, offset, width);
        }
        self.subscribe(id, offset + i32::from(width) - 1);
        let bytes = Vec::from_iter((0..width).map(|byte| load(self, offset + i32::from(byte), 1)));
        let (combined, whole) =
            (self.values.combine(&bytes), self.objects[id].cells.get(offset).filter(|_| width == 8));
        let addresses = self.values.filter(whole.unwrap_or(Value::NOTHING), Atom::needs_word);
        self.values.union(combined, addresses)
    }

    /// The part of a cell's word at an offset: one byte, or the start of the word.
    pub(super) fn extract(&mut self, word: Option<Value>, offset: i32, width: u8) -> Value {
        match (word, width) {
            (None, _) => Value::NOTHING,
            (Some(word), 1) => self.values.byte(word, split(offset).1),
            (Some(word), 8) => word,
            (Some(word), _) => self.values.truncated(word, width),
        }
    }

    fn load_field(&mut self, id: ObjectId, offset: i32, width: u8) -> Value {
        match self.objects[id].role {
            Role::Handle(MAP | CHANNEL) => return Value::UNKNOWN,
            // Inlined code reads a client's fields to get at the clients inside it, which the handle stands for too.
            Role::Handle(_) => return self.pointer_to(id),
            Role::Inert => return self.unseen(id, offset, width, Value::NOTHING),
            _ => {}
        }
        if self.objects[id].role == Role::Api && !self.typed_word(id, offset).is_kept {
            return self.unseen(id, offset, width, Value::NOTHING);
        }
        self.subscribe(id, offset);
        // A parser's settings are found field by field.
        let is_parsed = width > 1 && self.is_open(id, offset) && self.has_small_settings(id, offset, width);
        if is_parsed {
            let bytes =
                Vec::from_iter((0..width).map(|byte| self.load_part(id, offset + i32::from(byte), 1)));
            return self.values.combine(&bytes);
        }
        self.load_bytewise(id, offset, width, |machine, offset, width| machine.load_part(id, offset, width))
    }

    /// Whether code that is not followed may write there.
    fn is_open(&self, id: ObjectId, offset: i32) -> bool {
        matches!(self.objects[id].role, Role::Any | Role::Api) || self.objects[id].has_escaped(offset)
    }

    fn load_part(&mut self, id: ObjectId, offset: i32, width: u8) -> Value {
        let (object, word) = (&self.objects[id], split(offset).0);
        let role = object.role;
        let default = object
            .defaults
            .get(word)
            .filter(|_| width > 1 || !self.objects.switched_off.contains(&(id, offset)));
        let stored = if role == Role::Array { Some(self.in_rows(id, word)) } else { object.cells.get(word) };
        let (stored, default) = (self.extract(stored, offset, width), self.extract(default, offset, width));
        let known = match role {
            _ if stored == Value::NOTHING && default == Value::NOTHING => Value::NOTHING,
            Role::Array | Role::Bag => self.values.union(stored, Value::UNSET),
            _ => self.with_default(stored, default),
        };
        if self.is_open(id, offset) {
            return self.unseen(id, offset, width, known);
        }
        if known == Value::NOTHING { Value::UNSET } else { self.with_types(id, offset, width, known) }
    }

    /// What an array's row holds. A known row may also be one that an unknown index wrote, and the reverse.
    fn in_rows(&mut self, id: ObjectId, offset: i32) -> Value {
        let (size, mut value) = (self.objects[id].size, Value::NOTHING);
        self.fuel -= self.objects[id].cells.0.len() as i64 / 4;
        for index in 0..self.objects[id].cells.0.len() {
            let (at, word) = self.objects[id].cells.0[index];
            if at >= 0 && (at == offset || at.max(offset) >= INDEXED * size && (at - offset) % size == 0) {
                value = self.values.union(value, word);
            }
        }
        value
    }

    /// What a field holds, given what was stored in it and the constant that was stored before that.
    pub(super) fn with_default(&mut self, stored: Value, default: Value) -> Value {
        let cases = self.values.cases(stored);
        let is_setting = self.is_setting(stored);
        let mut covered = Guard::NEVER;
        for case in cases.iter().filter(|case| case.guard != Guard::ALWAYS || case.atom.is_from_setting()) {
            covered = self.values.guards.or(covered, case.guard);
        }
        let uncovered = self.values.guards.not(covered);
        let before = match default {
            Value::NOTHING if is_setting => self.values.restrict(Value::ZERO, uncovered),
            _ if is_setting => self.values.restrict(default, uncovered),
            // A store behind a setting may be behind other tests too, so it need not take the default's place.
            _ => {
                let guard = self.values.guards.or(uncovered, Guard::MAYBE);
                let default = self.values.restrict(default, guard);
                self.values.union(default, Value::UNSET)
            }
        };
        self.values.union(stored, before)
    }

    /// Whether a word holds a setting, or a boolean that settings decide.
    pub fn is_setting(&self, value: Value) -> bool {
        let cases = self.values.cases(value);
        let is_guarded = |atom| cases.iter().any(|case| case.atom == atom && case.guard != Guard::ALWAYS);
        cases.iter().any(|case| case.atom.is_from_setting())
            || is_guarded(Atom::Int(0)) && is_guarded(Atom::Int(1))
    }

    pub fn store(&mut self, pointer: Value, offset: i64, value: Value) {
        self.store_bytes(pointer, offset, value, 8);
    }

    /// Stores in an element of an array whose index is not known.
    pub fn store_indexed(&mut self, array: Value, offset: i32, value: Value) {
        if let Some(Atom::Heap(id, _)) = self.values.exact(array) {
            self.store_to(self.indexed(id, offset, 0), 0, value, 8);
        }
    }

    pub fn store_bytes(&mut self, pointer: Value, offset: i64, value: Value, width: u8) {
        for case in self.values.cases(pointer).iter() {
            let value = self.values.restrict(value, case.guard);
            self.store_to(case.atom, offset, value, width);
        }
    }

    pub(super) fn store_to(&mut self, base: Atom, offset: i64, value: Value, width: u8) {
        self.fuel -= 2;
        let pointer = self.offset(base, offset);
        let Some((id, offset)) = pointer.and_then(|pointer| self.place(pointer)) else {
            if matches!(base, Atom::Unknown | Atom::Reassigned | Atom::Heap(..)) {
                self.escape_stored(value);
            }
            return;
        };
        let role = self.objects[id].role;
        if matches!(role, Role::Inert | Role::Handle(_))
            || role == Role::Api && !self.typed_word(id, offset).is_kept
        {
            return self.escape_stored(value);
        }
        if let Some(Atom::Code(function)) = self.values.exact(value) {
            self.make(Made::Closure(function));
        }
        // The settings that lead to the allocation need not be repeated for each field.
        let born = self.objects[id].born.filter(|born| born.context == self.site.context);
        let guard =
            self.values.guards.simplify(self.site.guard, born.map_or(Guard::ALWAYS, |born| born.guard));
        if matches!(role, Role::Local | Role::Any) {
            let value = self.values.restrict(value, guard);
            self.store_foreign(id, offset, value, width);
        }
        self.store_guarded(id, offset, value, width, guard);
    }

    pub(super) fn store_guarded(&mut self, id: ObjectId, offset: i32, value: Value, width: u8, guard: Guard) {
        if value.is_zero() && guard == Guard::ALWAYS {
            return self.switch_off(id, offset, width);
        }
        // A store only adds, so the same one again changes nothing. Most stores are such.
        if self.objects.stores.len() == limits::MEMO {
            self.objects.stores.clear();
        }
        if !self.objects.stores.insert((id, offset, value, width, guard)) {
            return;
        }
        if width < 8 || offset % 8 != 0 || self.values.is_packed(value) {
            // Paths that use one slot for different variables leave addresses beside small fields.
            let addresses = self.values.filter(value, Atom::needs_word);
            let value = self.values.filter(value, |atom| !atom.needs_word());
            if width == 8 && offset % 8 == 0 {
                self.store_part(id, offset, addresses, 8, guard);
            }
            for index in 0..width {
                let byte = self.values.byte(value, index.into());
                self.store_part(id, offset + i32::from(index), byte, 1, guard);
            }
        } else {
            self.store_part(id, offset, value, 8, guard);
        }
    }

    /// An option such as `LeaderElection(false)` turns off what a constructor has turned on. One that is written
    /// among the constructor's arguments surely does. One that is appended to a list may lie behind any test.
    fn switch_off(&mut self, id: ObjectId, offset: i32, width: u8) {
        let (object, function) = (&self.objects[id], self.function_of(self.site.context));
        let Some(constructor) =
            object.born.map(|born| born.context).filter(|it| width == 1 && *it != self.site.context)
        else {
            return;
        };
        let default = self.extract(object.defaults.get(split(offset).0), offset, 1);
        if default != Value::ONE || !self.executable.function(function).name().contains(".func") {
            return;
        }
        let mut arguments =
            Vec::from_iter(self.contexts[constructor.0 as usize].arguments.values()).into_iter();
        if !arguments.any(|slice| self.is_written_in(slice, function)) {
            let is_on = self.values.guards.hidden("whether an option in its code leaves that on");
            let value = self.values.boolean(is_on);
            self.store_part(id, offset, value, 1, Guard::ALWAYS);
        } else if self.objects.switched_off.insert((id, offset)) {
            self.wake(id, word_bit(offset));
        }
    }

    /// Whether a word points to one array, in a place of which only a closure of some function is stored.
    fn is_written_in(&self, slice: Value, function: FunctionId) -> bool {
        let Some(Atom::Heap(id, 0)) = self.values.exact(slice) else { return false };
        let array = &self.objects[id];
        let mut literal =
            array.cells.within(0..INDEXED * 8).iter().filter_map(|(_, word)| self.values.exact(*word));
        matches!(array.role, Role::Array | Role::Local)
            && literal.any(|closure| self.code_of(closure) == [function])
    }

    fn store_part(&mut self, id: ObjectId, offset: i32, value: Value, width: u8, guard: Guard) {
        // Memory starts as zero, and a load says so. A zero behind a setting is kept, as it may turn an option off.
        let value = self.values.filter(value, |atom| atom != Atom::Unset);
        if value == Value::NOTHING || value == Value::ZERO && guard == Guard::ALWAYS {
            return;
        }
        let (object, word) = (&self.objects[id], split(offset).0);
        let has_defaults = matches!(object.role, Role::Struct | Role::Local | Role::Page);
        let (stored, default) = (object.cells.get(word), object.defaults.get(word));
        let (stored, default) = (self.extract(stored, offset, width), self.extract(default, offset, width));
        if default != Value::NOTHING && self.values.union(default, value) == default {
            return;
        }
        let is_constant = |machine: &Self, atom| matches!(atom, Atom::Int(_)) || machine.text(atom).is_some();
        let is_first = stored == Value::NOTHING && default == Value::NOTHING && guard == Guard::ALWAYS;
        if has_defaults && is_first && self.values.single(value).is_some_and(|atom| is_constant(self, atom)) {
            return self.add_default(id, offset, value, width);
        }
        let value = self.values.restrict(value, guard);
        let value = self.placed(value, offset, width);
        if self.add_to_cell(id, word, value) {
            self.spread(id, word, value);
        }
    }

    /// A word that holds a value at an offset, and nothing elsewhere.
    fn placed(&mut self, value: Value, offset: i32, width: u8) -> Value {
        if width == 8 { value } else { self.values.with_byte(Value::NOTHING, split(offset).1, value) }
    }

    fn add_default(&mut self, id: ObjectId, offset: i32, value: Value, width: u8) {
        let (word, value) = (split(offset).0, self.placed(value, offset, width));
        let all = self.values.union(self.objects[id].defaults.get(word).unwrap_or(Value::NOTHING), value);
        self.objects[id].defaults.set(word, all);
        self.wake(id, word_bit(word));
    }

    fn store_foreign(&mut self, id: ObjectId, offset: i32, value: Value, width: u8) {
        let (word, mut placed) = (split(offset).0, value);
        if width < 8 {
            placed = Value::NOTHING;
            for index in 0..usize::from(width).min(8 - split(offset).1) {
                let byte = self.values.byte(value, index);
                placed = self.values.with_byte(placed, split(offset).1 + index, byte);
            }
        }
        let old = self.objects[id].foreign.get(word).unwrap_or(Value::NOTHING);
        let new = self.values.grow(old, placed);
        if new != old {
            self.objects[id].foreign.set(word, new);
            self.wake(id, word_bit(word));
        }
    }

    /// What is stored in an escaped object escapes too. It is also seen through, and may have been stored
    /// through, any pointer of that type whose origin is not known.
    fn spread(&mut self, id: ObjectId, offset: i32, value: Value) {
        if self.objects[id].role == Role::Any || self.objects[id].has_escaped(offset) {
            self.escape_cell(id, offset, Holder::Unknown);
            for other in self.aliases(id) {
                self.add_to_cell(other, offset, value);
            }
        }
    }

    /// Whether the cell changed.
    pub(super) fn add_to_cell(&mut self, id: ObjectId, offset: i32, value: Value) -> bool {
        self.fuel -= 2;
        let old = self.objects[id].cells.get(offset).unwrap_or(Value::NOTHING);
        let mut new = self.values.grow(old, value);
        if new != old && self.values.atoms(new).eq(self.values.atoms(old)) {
            let changes = self.objects.guard_changes.entry((id, offset)).or_default();
            *changes += 1;
            if *changes > limits::CELL_CHANGES {
                new = self.values.blur(new);
            }
        }
        if new == old {
            return false;
        }
        self.objects[id].cells.set(offset, new);
        self.wake(id, word_bit(self.objects[id].field_offset(offset)));
        true
    }

    /// Queues those who read one of these words.
    pub(super) fn wake(&mut self, id: ObjectId, words: u64) {
        let readers = self.objects[id].readers.iter();
        let stale = Vec::from_iter(readers.filter(|(_, read)| *read & words != 0).map(|(reader, _)| *reader));
        self.fuel -= self.objects[id].readers.len() as i64 / 4;
        stale.into_iter().for_each(|reader| self.enqueue(reader));
    }

    /// Binds a setting to a variable, and gives what the variable held: the setting's default. That is dropped
    /// from the variable, since the setting accounts for it.
    pub fn bind(&mut self, pointer: Value, offset: i64, value: Value, width: u8) -> Value {
        let mut defaults = Value::NOTHING;
        for atom in self.values.atoms(pointer) {
            let Some((id, offset)) = self.offset(atom, offset).and_then(|atom| self.place(atom)) else {
                continue;
            };
            let word = split(offset).0;
            // Only the first time. Later the variable also holds what is stored after the flags are parsed.
            if self.objects.bound.insert((id, offset))
                && let Some(before) = self.objects[id].cells.get(word)
            {
                let stored = self.extract(Some(before), offset, width);
                let rest = if width == 8 {
                    Value::NOTHING
                } else {
                    self.values.with_byte(before, split(offset).1, Value::NOTHING)
                };
                self.objects[id].cells.set(word, rest);
                self.add_default(id, offset, stored, width);
            }
            let mut default = self.extract(self.objects[id].defaults.get(word), offset, width);
            if let (Value::NOTHING, Atom::Static(address)) = (default, atom) {
                default = self.initial(address / PAGE * PAGE + offset as u64, width);
            }
            defaults =
                self.values.union(defaults, if default == Value::NOTHING { Value::ZERO } else { default });
            if self.objects[id].role == Role::Local {
                self.store_foreign(id, offset, value, width);
            }
            self.store_part(id, offset, value, width, Guard::ALWAYS);
        }
        defaults
    }
}

fn word_bit(offset: i32) -> u64 {
    1 << (offset >> 3).rem_euclid(64)
}
