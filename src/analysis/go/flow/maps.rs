//! Maps and channels. Each constant string key of a map has an entry of its own, and all other keys share one.
//! A channel has one entry for all that is sent.

use super::escaped::Holder;
use super::guard::Guard;
use super::machine::Machine;
use super::object::{CHANNEL, Origin, Role};
use super::value::{Atom, ObjectId, Value};
use crate::analysis::go::executable::{FunctionId, Kind, Type};
use crate::analysis::program::{Setting, Test};

const ENTRIES: &str = "entries";
const KEYS: &str = "keys";
/// An entry's constant key.
const KEY: &str = "key";
const TYPE_KEY: &str = "type of key";
/// What is attached to a map or a channel, and escapes with it.
pub(super) const CONTENTS: [&str; 2] = [ENTRIES, KEYS];

impl<'a> Machine<'a> {
    /// Applies `get` to each map that a word may hold. For a map that is not known, it gives any object of a type.
    fn in_each_map(
        &mut self,
        map: Value,
        ty: Option<Type>,
        mut get: impl FnMut(&mut Self, ObjectId) -> Value,
    ) -> Value {
        self.flat_map(map, |machine, atom| match atom {
            Atom::Heap(map, _) if machine.is_instance(atom) => get(machine, map),
            Atom::Int(_) | Atom::Unset | Atom::Reassigned | Atom::Multiple(_) => Value::NOTHING,
            _ => ty.map_or(Value::UNKNOWN, |ty| machine.pointer_to_any(ty)),
        })
    }

    fn content(&mut self, map: ObjectId, origin: Origin, ty: Option<Type>) -> Value {
        let content = self.typed_object(origin, Role::Bag, ty);
        let pointer = self.pointer_to(content);
        // A small map lies on the stack, and the program reads a map's length from its first word.
        self.subscribe(map, 0);
        if self.objects[map].has_escaped(0) {
            self.escape(&[pointer], Holder::Unknown);
        }
        pointer
    }

    fn entry(&mut self, map: ObjectId, key: Option<&str>, ty: Option<Type>) -> Value {
        let key = key.map(|key| self.texts.add(key.into()));
        self.content(map, Origin::Entry { map, key }, ty.and_then(Type::element))
    }

    /// A pointer to where `map[key]` is stored. `key` is the first word of a string, or unknown.
    pub fn map_assign(&mut self, map: Value, ty: Option<Type>, key: Value) -> Value {
        let constant = self.only_text(key);
        self.in_each_map(map, None, |machine, id| {
            let (map, entry) = (machine.pointer_to(id), machine.entry(id, constant.as_deref(), ty));
            machine.attach(map, ENTRIES, entry);
            if let Some(key) = &constant {
                let key = machine.constant(key);
                machine.attach(entry, KEY, key);
            }
            entry
        })
    }

    /// The same for a key that is no string, given its first word. Where that is a type, as in a map of API objects,
    /// each type has an entry of its own.
    pub(super) fn map_assign_by_type(&mut self, map: Value, ty: Option<Type>, key: Value) -> Value {
        let is_type = |atom| matches!(atom, Atom::Itab { concrete: Some(_), .. });
        if !self.values.atoms(key).all(|atom| is_type(atom) || atom.is_filler())
            || !self.values.any(key, is_type)
        {
            return self.map_assign(map, ty, Value::UNKNOWN);
        }
        self.flat_map(key, |machine, atom| {
            let Atom::Itab { concrete: Some(concrete), .. } = atom else { return Value::NOTHING };
            machine.in_each_map(map, None, |machine, id| {
                let entry =
                    machine.content(id, Origin::EntryOfType(id, concrete), ty.and_then(Type::element));
                let (map, key) = (machine.pointer_to(id), machine.values.one(atom));
                machine.attach(map, ENTRIES, entry);
                let key = machine.values.restrict(key, machine.site.guard);
                machine.attach(entry, TYPE_KEY, key);
                entry
            })
        })
    }

    /// The entries of a map whose keys are told apart by their type, each with its key's itab. The last is
    /// unknown if there may be others.
    pub fn entries_by_type(&mut self, map: Value) -> Vec<[Value; 2]> {
        let entries = self.attached(map, ENTRIES);
        let mut found = Vec::new();
        for case in self.values.cases(entries).iter() {
            let entry = self.values.one(case.atom);
            let key = self.attached(entry, TYPE_KEY);
            let key = if key == Value::NOTHING { Value::UNKNOWN } else { key };
            found.push([self.values.restrict(key, case.guard), entry]);
        }
        found.extend(self.values.has_unknown(map).then_some([Value::UNKNOWN; 2]));
        found
    }

    /// The first word of each key that the followed code puts in a map.
    pub fn stored_keys(&mut self, map: Value) -> Value {
        self.in_each_map(map, None, |machine, id| {
            let map = machine.pointer_to(id);
            let keys = machine.attached(map, KEYS);
            let keys = machine.stored(keys, 0, 8);
            machine.values.filter(keys, |atom| atom != Atom::Unset)
        })
    }

    /// Says that a map is no longer empty.
    pub(super) fn map_grows(&mut self, map: Value) {
        let objects = &self.objects;
        let on_stack = self
            .values
            .filter(map, |atom| matches!(atom, Atom::Heap(id, _) if objects[id].role == Role::Local));
        let length = self.values.one(Atom::NonNegative);
        self.store(on_stack, 0, length);
    }

    /// A pointer to the values that `map[key]` may give. `Value::NOTHING` is a key that is no string.
    pub fn map_access(&mut self, map: Value, ty: Option<Type>, key: Value) -> Value {
        let constant = self.only_text(key);
        let element = ty.and_then(Type::element);
        self.in_each_map(map, element, |machine, id| {
            let mut found = machine.entry(id, None, ty);
            if let Some(key) = &constant {
                let may_have = machine.may_have_key(id, key);
                let (others, own) =
                    (machine.values.restrict(found, may_have), machine.entry(id, Some(key), ty));
                return machine.values.union(others, own);
            }
            let map = machine.pointer_to(id);
            let entries = machine.attached(map, ENTRIES);
            let is_by_name = key != Value::NOTHING
                && (key != Value::UNKNOWN || element.is_some_and(|it| it.kind() == Kind::Function));
            let chosen = if is_by_name {
                machine.flat_map(entries, |machine, entry| machine.if_chosen(entry, key, element))
            } else {
                entries
            };
            found = machine.values.union(found, chosen);
            found
        })
    }

    /// A pointer to what a map of feature gates holds for a constant key. A parser fills it from a flag.
    pub(super) fn gate_in(&mut self, map: Type, key: Value) -> Option<Value> {
        let (offset, name) = (self.policy.switch_of_gates(map)?, self.only_text(key)?);
        let (gate, is_on) = (self.allocate(None), self.setting_bool(Setting::Gate(name)));
        self.store_bytes(gate, offset as i64, is_on, 1);
        self.escape(&[gate], Holder::Unknown);
        Some(gate)
    }

    /// An entry, under the settings that make a key its own.
    fn if_chosen(&mut self, entry: Atom, key: Value, element: Option<Type>) -> Value {
        let entry = self.values.one(entry);
        let name = self.attached(entry, KEY);
        let Some(name) = self.only_text(name) else { return entry };
        let is_table_of_parts = element.is_some_and(|element| element.kind() == Kind::Function);
        let guard = match key {
            // A table of functions by name is how programs offer optional parts.
            Value::UNKNOWN if is_table_of_parts => {
                self.values.guards.hidden(&format!("whether its part {name:?} is chosen"))
            }
            _ => self.test_string(key, &Test::Equals(name)).yes,
        };
        self.values.restrict(entry, guard)
    }

    /// The settings under which a map may have a key.
    fn may_have_key(&mut self, map: ObjectId, key: &str) -> Guard {
        if self.objects[map].has_escaped(0) {
            return Guard::ALWAYS;
        }
        let map = self.pointer_to(map);
        let keys = self.stored_keys(map);
        if keys == Value::NOTHING {
            return Guard::NEVER;
        }
        let may_have = self.test_string(keys, &Test::Equals(key.into())).yes;
        self.values.guards.for_some_item(may_have)
    }

    /// The second result of `map[key]`. It may always be false, since the order of stores is not kept.
    pub fn map_has(&mut self, map: Value, key: Value) -> Value {
        let Some(key) = self.only_text(key) else { return Value::UNKNOWN };
        let has = self.in_each_map(map, None, |machine, map| {
            let may_have = machine.may_have_key(map, &key);
            machine.values.restrict(Value::ONE, may_have)
        });
        self.values.union(has, Value::ZERO)
    }

    /// A pointer to the value of one constant key, without those of keys that are not known.
    pub fn map_entry(&mut self, map: Value, key: &str) -> Value {
        let entries = self.attached(map, ENTRIES);
        let key = self.texts.add(key.into());
        let own = Vec::from_iter(self.values.atoms(map).filter_map(|atom| match atom {
            Atom::Heap(map, _) => self.objects.find(Origin::Entry { map, key: Some(key) }),
            _ => None,
        }));
        self.values.filter(entries, |atom| matches!(atom, Atom::Heap(entry, _) if own.contains(&entry)))
    }

    /// A pointer to one key that stands for all of a map's.
    pub fn map_keys(&mut self, map: Value, ty: Option<Type>) -> Value {
        let key = ty.and_then(Type::key);
        self.in_each_map(map, key, |machine, id| {
            let (map, keys) = (machine.pointer_to(id), machine.content(id, Origin::Part(id, KEYS), key));
            machine.attach(map, KEYS, keys);
            keys
        })
    }

    /// The constant keys of all maps with values of some types, each with a pointer to its value and that type.
    pub fn entries_of(&mut self, is_wanted: impl Fn(Type) -> bool) -> Vec<(String, Value, Type<'a>)> {
        let offset = self.objects.attachment(KEY);
        let mut entries = Vec::new();
        for (id, object) in self.objects.iter() {
            if let Some(ty) = object.ty.map(|ty| self.types.get(ty))
                && let Some(key) = object.cells.get(offset).and_then(|key| self.only_text(key))
                && is_wanted(ty)
            {
                entries.push((key, self.values.one(Atom::Heap(id, 0)), ty));
            }
        }
        entries
    }

    pub(super) fn make_channel(&mut self, ty: Option<Type>) -> Value {
        let channel = self.handle(CHANNEL);
        if let Some(Atom::Heap(id, _)) = self.values.exact(channel) {
            let entry = self.entry(id, None, ty);
            self.attach(channel, ENTRIES, entry);
        }
        channel
    }

    /// A pointer to what is sent on a channel.
    pub(super) fn channel_entry(&mut self, channel: Value) -> Value {
        self.in_each_map(channel, None, |machine, id| {
            let channel = machine.pointer_to(id);
            machine.attached(channel, ENTRIES)
        })
    }

    /// The code of the closures that a word may point to.
    pub fn functions_of(&self, closures: Value) -> Vec<FunctionId> {
        self.values.atoms(closures).flat_map(|closure| self.code_of(closure)).collect()
    }

    /// Puts closures behind a condition, or widens the one that they are behind.
    pub fn run_only_if(&mut self, closures: Value, condition: Guard) {
        for function in self.functions_of(closures) {
            let old = self.conditions.get(&function).copied().unwrap_or(condition);
            self.conditions.insert(function, self.values.guards.or(old, condition));
        }
    }
}
