//! Go's maps. Each constant string key has an entry of its own, and all other keys share one.

use super::guard::Guard;
use super::machine::{Machine, Origin};
use super::value::{Atom, ObjectId, Value};
use crate::gobinary::executable::{FunctionId, Kind, Type};
use crate::gobinary::when::Test;

/// A cell of the map's own object, below any real field, that points to its entries.
const ENTRIES: i32 = -8;
/// A cell of an entry that holds its constant key.
const KEY: i32 = -16;

impl Machine<'_> {
    /// The objects that stand for a map. One of unknown origin is known by its type.
    fn maps(&mut self, map: Value, ty: Option<Type>) -> Vec<ObjectId> {
        let atoms = self.values.atoms(map);
        let mut maps: Vec<_> =
            atoms.iter().filter_map(|atom| self.place(*atom)).map(|(map, _)| map).collect();
        if let Some(ty) = ty.filter(|ty| maps.is_empty() && holds_more_than_data(*ty)) {
            maps.push(self.object(Origin::Any(ty.id), None));
        }
        maps
    }

    fn constant_keys(&mut self, key: Value) -> Vec<u32> {
        self.texts(key).into_iter().map(|text| self.texts.add(text)).collect()
    }

    /// A pointer to where `map[key]` is stored. `key` is the first word of a string, or unknown.
    pub fn map_assign(&mut self, map: Value, ty: Option<Type>, key: Value) -> Value {
        let keys = match self.constant_keys(key)[..] {
            [key] => Some(key),
            _ => None,
        };
        let mut entries = Vec::new();
        for map in self.maps(map, ty) {
            let entry = self.object(Origin::Entry { map, key: keys }, ty.and_then(Type::element));
            let pointer = self.values.one(Atom::Heap(entry, 0));
            self.add_to_cell(map, ENTRIES, pointer);
            if let Some(key) = keys {
                let key = self.values.one(Atom::Text(key));
                self.add_to_cell(entry, KEY, key);
            }
            entries.push(Atom::Heap(entry, 0));
        }
        self.values.set(entries, false)
    }

    /// A pointer to the values that `map[key]` may give.
    pub fn map_access(&mut self, map: Value, ty: Option<Type>, key: Value) -> Value {
        let keys = self.constant_keys(key);
        let is_constant = !keys.is_empty() && keys.len() == self.values.atoms(key).len();
        let mut found = Vec::new();
        for map in self.maps(map, ty) {
            let entries = self.read_cells(map, ENTRIES, 1);
            if !is_constant {
                found.extend(self.values.atoms(entries).iter());
                continue;
            }
            for key in keys.iter().copied().map(Some).chain([None]) {
                found
                    .extend(self.origins.get(&Origin::Entry { map, key }).map(|entry| Atom::Heap(*entry, 0)));
            }
        }
        let element = ty.and_then(Type::element);
        if !is_constant && element.is_some_and(|element| element.kind() == Kind::Function) {
            self.select_by_key(&found, key);
        }
        match element {
            Some(element) if found.is_empty() && element.kind() != Kind::String => {
                self.pointer_to_any(element)
            }
            _ => self.values.set(found, true),
        }
    }

    /// A table of functions by name is how programs offer optional parts. Each runs only if it is named.
    fn select_by_key(&mut self, entries: &[Atom], key: Value) {
        for entry in entries {
            let Atom::Heap(object, _) = *entry else { continue };
            let Some(name) =
                self.objects[object.0 as usize].cells.get(KEY).and_then(|key| self.only_text(key))
            else {
                continue;
            };
            let named = match self.test_string(key, &Test::Equals(name.clone())) {
                Some(guard) => guard,
                None => self.guards.hidden(&format!("whether its part {name:?} is chosen")),
            };
            let closure = self.load_from(*entry, 0, 8);
            self.run_only_if(closure, named);
        }
    }

    /// Puts closures behind a condition, or widens the one that they are behind.
    pub fn run_only_if(&mut self, closures: Value, condition: Guard) {
        for function in self.functions_of(closures) {
            let old = self.conditions.get(&function).copied().unwrap_or(condition);
            self.conditions.insert(function, self.guards.or(old, condition));
        }
    }

    /// A pointer to the value of one constant key, without those of keys that are not known.
    pub fn map_entry(&mut self, map: Value, key: Value) -> Value {
        let key = self.constant_keys(key).first().copied();
        let mut found = Vec::new();
        for map in self.maps(map, None) {
            self.read_cells(map, ENTRIES, 1);
            found.extend(self.origins.get(&Origin::Entry { map, key }).map(|entry| Atom::Heap(*entry, 0)));
        }
        self.values.set(found, true)
    }

    /// The code of the closures that a word may point to.
    pub fn functions_of(&mut self, closure: Value) -> Vec<FunctionId> {
        let code = self.load(closure, 0);
        let function = |atom: &Atom| if let Atom::Code(function) = atom { Some(*function) } else { None };
        self.values.atoms(code).iter().filter_map(function).collect()
    }

    /// A pointer to one key that stands for all of a map's.
    pub fn map_keys(&mut self, map: Value, ty: Option<Type>) -> Value {
        let maps = self.maps(map, ty);
        let keys =
            maps.into_iter().map(|map| Atom::Heap(self.object(Origin::Keys(map), ty.and_then(Type::key)), 0));
        let keys = keys.collect();
        self.values.set(keys, false)
    }

    /// The constant keys of maps with values of some type, each with a pointer to its value.
    pub fn entries_of(&mut self, is_wanted: impl Fn(Type) -> bool) -> Vec<(String, Value)> {
        let mut entries = Vec::new();
        for (index, object) in self.objects.iter().enumerate() {
            if let Some(key) = object.cells.get(KEY).and_then(|key| self.only_text(key))
                && object.ty.is_some_and(|ty| is_wanted(self.types.get(ty)))
            {
                entries.push((key, self.values.one(Atom::Heap(ObjectId(index as u32), 0))));
            }
        }
        entries
    }
}

/// Maps such as labels are everywhere, so their type says nothing about which one is meant.
fn holds_more_than_data(map: Type) -> bool {
    map.element()
        .is_some_and(|element| element.kind() == Kind::Function || !element.pointee().package().is_empty())
}
