//! What a field's type says where its stores do not say all, and the fields as the models read them.

use super::bytes::split;
use super::guard::Guard;
use super::limits;
use super::machine::Machine;
use super::object::{Role, TypedWord};
use super::policy::Tracking;
use super::value::{Atom, Case, ObjectId, Value};
use crate::analysis::go::executable::{Field, Kind, Type};
use crate::analysis::program::{Question, Setting, Test, View};

impl<'a> Machine<'a> {
    pub(super) fn typed_word(&mut self, id: ObjectId, offset: i32) -> TypedWord {
        let Some(ty) = self.objects[id].ty else {
            return TypedWord { value: Value::UNKNOWN, setting: None, is_kept: false };
        };
        let offset = self.objects[id].field_offset(offset);
        self.word_of(self.types.get(ty), offset)
    }

    pub(super) fn word_of(&mut self, outer: Type<'a>, offset: i32) -> TypedWord {
        if let Some(known) = self.objects.words.get(&(outer.id, offset)) {
            return *known;
        }
        self.fuel -= 100;
        let mut word = TypedWord { value: Value::UNKNOWN, setting: None, is_kept: false };
        if let Some((field, owner)) = outer.leaf_at(offset as u64) {
            word.is_kept = self.policy.keeps(owner, field.name);
            word.setting = self.field_setting(owner, field).map(|(words, is_given)| (words[0], is_given));
            word.value = match self.policy.label(owner, field.name) {
                Some(label) => self.values.one(Atom::Label(label)),
                None => self.typed(field.ty),
            };
        } else if let Some((field, owner)) =
            (offset as u64).checked_sub(8).and_then(|start| outer.leaf_at(start))
        {
            // The length of a string or a slice.
            word.setting = self
                .field_setting(owner, field)
                .and_then(|(words, is_given)| Some((*words.get(1)?, is_given)));
        }
        *self.objects.words.entry((outer.id, offset)).or_insert(word)
    }

    /// The words of a configuration's field, if a parser fills it.
    fn field_setting(&mut self, owner: Type<'a>, field: Field<'a>) -> Option<(Vec<Value>, Guard)> {
        if !field.is_exported || self.policy.tracking(owner) != Tracking::Configuration {
            return None;
        }
        let key = field.key().filter(|key| !key.is_empty()).unwrap_or(field.name).into();
        let setting = Setting::Field { owner: owner.name().into(), name: field.name.into(), key };
        let is_set = self.values.guards.ask(Question::About(View::whole(setting.clone()), Test::IsSet));
        if field.ty.kind() != Kind::Pointer {
            return Some((self.setting_words(field.ty, setting)?, is_set));
        }
        // An optional field is nil unless it is given.
        let element = field.ty.element()?;
        let pointer = match self.setting_words(element, setting.clone()) {
            Some(words) => {
                let origin = super::object::Origin::Items(self.view_id(View::whole(setting.clone())));
                let object = self.object(origin, Role::Struct, None);
                for (index, word) in words.into_iter().enumerate() {
                    self.add_to_cell(object, 8 * index as i32, word);
                }
                self.pointer_to(object)
            }
            None if element.kind() == Kind::Struct && !field.tags.is_empty() => self.typed(field.ty),
            None => return None,
        };
        let guards = [is_set, self.values.guards.not(is_set)];
        Some((vec![self.values.either(guards, [pointer, Value::ZERO])], is_set))
    }

    /// The words of a boolean, a string or a list of strings that holds a setting.
    pub fn setting_words(&mut self, ty: Type, setting: Setting) -> Option<Vec<Value>> {
        match (ty.kind(), ty.element().map(Type::kind)) {
            (Kind::Bool, _) => Some(vec![self.setting_bool(setting)]),
            (Kind::String, _) => Some(self.setting_string(View::whole(setting)).into()),
            (Kind::Slice, Some(Kind::String)) => Some(self.setting_list(View::whole(setting)).into()),
            _ => None,
        }
    }

    /// Whether some of these bytes are booleans that a parser may fill.
    pub(super) fn has_small_settings(&mut self, id: ObjectId, offset: i32, width: u8) -> bool {
        let Some(ty) = self.objects[id].ty.filter(|_| self.objects[id].role != Role::Api) else {
            return false;
        };
        let (ty, offset) = (self.types.get(ty), self.objects[id].field_offset(offset));
        (offset..offset + i32::from(width)).any(|at| {
            let setting = self.word_of(ty, at).setting;
            setting.is_some_and(|(word, _)| self.values.any(word, |atom| atom == Atom::Int(1)))
        })
    }

    /// Whether what a word holds is of a sort that no decoder makes or replaces: a setting, code or a client.
    pub(super) fn is_trusted(&self, value: Value) -> bool {
        let is_behind_setting = |case: &Case| case.guard != Guard::ALWAYS && case.atom == Atom::Int(1);
        self.is_setting(value)
            || self.values.cases(value).iter().any(is_behind_setting)
            || self.values.any(value, |atom| match atom {
                Atom::Itab { .. } | Atom::Label(_) | Atom::Joined(_) => true,
                Atom::Static(address) => self.static_closure(address).is_some(),
                _ => self.tag_of(atom).is_some(),
            })
    }

    /// What a field holds that code which is not followed may write too, given what is `known` to be stored.
    pub(super) fn unseen(&mut self, id: ObjectId, offset: i32, width: u8, known: Value) -> Value {
        let word = self.typed_word(id, offset);
        let role = self.objects[id].role;
        let more = match (word.setting, self.values.single(word.value)) {
            (Some(setting), _) if !self.is_setting(known) => return self.setting_or_default(setting, known),
            // An API object that the program makes has the namespace that the program gives it.
            (_, Some(Atom::Label(_))) if role == Role::Api && known == Value::NOTHING => Value::UNKNOWN,
            _ if known == Value::NOTHING => word.value,
            _ if role == Role::Api => Value::REASSIGNED,
            (_, Some(Atom::Itab { interface, .. })) => match self.stored_unseen(interface) {
                _ if role == Role::Any && !self.objects[id].is_own => word.value,
                Value::NOTHING => Value::REASSIGNED,
                _ => word.value,
            },
            _ if self.is_trusted(known) => Value::REASSIGNED,
            _ => word.value,
        };
        let known = self.with_types(id, offset, width, known);
        self.values.union(known, more)
    }

    /// A parser leaves a field as it is unless the setting is given.
    fn setting_or_default(&mut self, (setting, is_given): (Value, Guard), known: Value) -> Value {
        let default = self.values.filter(known, |atom| !atom.is_filler());
        if default == Value::NOTHING {
            return setting;
        }
        let guards = [is_given, self.values.guards.not(is_given)];
        self.values.either(guards, [setting, default])
    }

    /// Replaces "anything" by what the field's type allows.
    pub(super) fn with_types(&mut self, id: ObjectId, offset: i32, width: u8, known: Value) -> Value {
        if width < 8 || !self.values.has_unknown(known) {
            return known;
        }
        let typed = self.typed_word(id, offset).value;
        match self.values.exact(typed) {
            Some(Atom::Label(_)) | None => known,
            Some(typed) => {
                self.values.map(known, |atom| Some(if atom == Atom::Unknown { typed } else { atom }))
            }
        }
    }

    /// What the followed code stored at a place, whether or not its object has escaped. This is how a model reads
    /// a library's struct, which is the library's to keep. A field that was never set gives `Value::UNSET`.
    pub fn stored(&mut self, pointer: Value, offset: u64, width: u8) -> Value {
        self.flat_map(pointer, |machine, base| {
            let Some((id, at)) = machine.offset(base, offset as i64).and_then(|atom| machine.place(atom))
            else {
                return machine.load_from(base, offset as i64, width);
            };
            let role = machine.objects[id].role;
            if matches!(role, Role::Any | Role::Inert | Role::Handle(_)) {
                return machine.load_from(base, offset as i64, width);
            }
            machine.subscribe(id, at);
            let object = &machine.objects[id];
            let [stored, default] = [&object.cells, &object.defaults].map(|cells| cells.get(split(at).0));
            let (stored, mut default) =
                (machine.extract(stored, at, width), machine.extract(default, at, width));
            if let Atom::Static(address) = base {
                let initial = machine.initial(address + offset, width);
                default =
                    if initial == Value::ZERO { default } else { machine.values.union(default, initial) };
            }
            match role {
                Role::Array | Role::Bag => machine.values.union(stored, Value::UNSET),
                _ => machine.with_default(stored, default),
            }
        })
    }

    /// A word of an element that [`Self::elements`] gave. Unlike a load, it does not mix an array's rows.
    pub(super) fn element_word(&mut self, element: Value, offset: u64) -> Value {
        match self.values.single(element) {
            Some(Atom::Heap(id, _))
                if self.objects[id].role == Role::Array && self.objects[id].escaped.is_empty() =>
            {
                self.stored(element, offset, 8)
            }
            _ => self.load(element, offset),
        }
    }

    /// The first word of a field, by a path such as `LeaseMeta.Name`. A struct that lacks it never sets it.
    pub fn field(&mut self, pointer: Value, ty: Option<Type>, path: &str) -> Value {
        self.field_word(pointer, ty, path, 0)
    }

    pub fn field_word(&mut self, pointer: Value, ty: Option<Type>, path: &str, word: u64) -> Value {
        match ty.map(|ty| ty.field(path)) {
            Some(Some(field)) => {
                self.stored(pointer, field.offset + 8 * word, if field.ty.size() == 1 { 1 } else { 8 })
            }
            Some(None) => Value::UNSET,
            None => Value::UNKNOWN,
        }
    }

    /// Pointers to the elements of a slice, which hold pointers, in order as far as that is known. The last is `Value::UNKNOWN` if
    /// there may be others.
    pub fn elements(&mut self, slice: Value, size: u64) -> Vec<Value> {
        let (mut elements, mut is_partial) = (Vec::new(), false);
        for case in self.values.cases(slice).iter() {
            let pointers = match case.atom {
                stale if self.is_stale(stale) => continue,
                Atom::Int(_) | Atom::Unset | Atom::Reassigned | Atom::Multiple(_) => continue,
                Atom::Heap(id, start) if self.objects[id].role == Role::Array => {
                    self.subscribe_to_all(id);
                    let object = &self.objects[id];
                    let mut rows = Vec::from_iter(
                        object.cells.within(start..i32::MAX).iter().map(|(at, _)| at - at % object.size),
                    );
                    rows.dedup();
                    Some(rows.into_iter().map(|row| Atom::Heap(id, row)).collect())
                }
                // The elements hold pointers, so this is the variable without a size that `[]T{}` points to.
                Atom::Heap(id, _) if self.objects[id].is_plain => continue,
                // One object stands for every element.
                Atom::Heap(id, _) if matches!(self.objects[id].role, Role::Api | Role::Any | Role::Inert) => {
                    Some(vec![case.atom])
                }
                atom => self.stepped(atom, size as u32),
            };
            is_partial |= pointers.is_none();
            for pointer in pointers.unwrap_or_default() {
                let pointer = self.values.one(pointer);
                elements.push(self.values.restrict(pointer, case.guard));
            }
        }
        elements.extend(is_partial.then_some(Value::UNKNOWN));
        elements
    }

    /// Where a pointer to an array in the file or on a stack may be after any number of steps, if that is known.
    pub(super) fn stepped(&self, pointer: Atom, stride: u32) -> Option<Vec<Atom>> {
        let count = match pointer {
            _ if stride < 8 => return None,
            // An empty slice points to a variable of the runtime's that has no size.
            Atom::Static(address) if self.executable.is_plain_variable(address) => 0,
            Atom::Static(address) => *self.lengths.get(&address)?,
            Atom::Heap(id, offset) if self.objects[id].role == Role::Local => {
                u32::try_from(self.objects[id].size - offset)
                    .ok()?
                    .div_ceil(stride)
                    .min(self.objects[id].length)
            }
            _ => return None,
        };
        let step = |index| self.offset(pointer, i64::from(index) * i64::from(stride));
        (0..count).map(step).collect::<Option<Vec<_>>>().filter(|_| count <= limits::ELEMENTS)
    }

    /// Keeps a value with each object that a word points to, under a name of the model's own.
    pub fn attach(&mut self, objects: Value, key: &'static str, value: Value) {
        let offset = self.objects.attachment(key);
        for atom in self.values.atoms(objects) {
            // A pointer of unknown origin stands for every such object, so what is said of it would hold for all.
            if let Atom::Heap(id, _) = atom
                && self.is_instance(atom)
            {
                self.add_to_cell(id, offset, value);
            }
        }
    }

    /// What is attached to the objects that a word points to. Where nothing is, that is `Value::NOTHING`.
    pub fn attached(&mut self, objects: Value, key: &'static str) -> Value {
        let offset = self.objects.attachment(key);
        self.flat_map(objects, |machine, atom| {
            let Atom::Heap(id, _) = atom else { return Value::NOTHING };
            machine.subscribe(id, offset);
            machine.objects[id].cells.get(offset).unwrap_or(Value::NOTHING)
        })
    }
}
