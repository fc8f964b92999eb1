//! API objects: their copies, and the kind of those that carry it as data, such as `Unstructured`.

use super::facts::{Fact, Models, constant, field, labelled};
use super::packages::{META, OBJECT_NAMESPACE, UNSTRUCTURED, is_object};
use crate::gobinary::executable::{Symbol, Type};
use crate::gobinary::flow::{Atom, Machine, Value, Words};

const RUNTIME: &str = "k8s.io/apimachinery/pkg/runtime";

/// What was said of an object's kind. It is kept under keys that no real map has.
#[derive(Clone, Copy)]
pub enum Note {
    Kind,
    Group,
    ApiVersion,
    /// The itab or type of the object that it was converted from.
    Type,
}

impl Note {
    fn key(self, machine: &mut Machine) -> Value {
        constant(machine, ["#kind", "#group", "#apiVersion", "#type"][self as usize])
    }

    fn write(self, machine: &mut Machine, object: Value, value: Value) {
        // A pointer of unknown origin stands for every such object, so what is said of it would hold for all.
        let instances = machine.instances_in(object);
        let key = self.key(machine);
        let entry = machine.map_assign(instances, None, key);
        machine.store(entry, 0, value);
    }

    pub fn read(self, machine: &mut Machine, object: Value) -> Value {
        // An `Unstructured` starts with its map.
        let content = machine.load(object, 0);
        let holders = machine.values.union(object, content);
        let key = self.key(machine);
        let entry = machine.map_entry(holders, key);
        let noted = machine.load(entry, 0);

        let (key, offset) = match self {
            Self::Kind => ("kind", 0),
            Self::ApiVersion => ("apiVersion", 16),
            Self::Group | Self::Type => return noted,
        };
        // A literal's entry is an interface that holds a string. Other objects start with a `TypeMeta`.
        let key = constant(machine, key);
        let entry = machine.map_entry(content, key);
        let boxed = machine.load(entry, 8);
        let (literal, in_type_meta) = (machine.load(boxed, 0), machine.load(object, offset));
        let either = machine.values.union(literal, in_type_meta);
        let either = machine.values.filter(either, |atom| matches!(atom, Atom::Static(_) | Atom::Text(_)));
        machine.values.union(noted, either)
    }
}

impl<'a> Models<'a> {
    pub fn call_on_object(
        &mut self,
        machine: &mut Machine<'a>,
        symbol: Symbol,
        arguments: &Words,
    ) -> Option<Words> {
        let word = |index| arguments.word(index);
        match (symbol.package, symbol.receiver, symbol.name) {
            (RUNTIME, "Scheme", "AddKnownTypes") => {
                self.note(machine, Fact::Registration { group: word(1), objects: word(5) });
            }
            (RUNTIME, "Scheme", "New") => {
                let object = machine.allocate(None);
                set_kind(machine, object, word(1), word(5));
                return Some(self.interface(machine, RUNTIME, "Object", object));
            }
            (_, "unstructuredConverter", "ToUnstructured") => {
                return Some(convert(machine, word(1), word(2)));
            }
            ("sigs.k8s.io/controller-runtime/pkg/client/apiutil", "", "GVKForObject") => {
                return Some(kind_of(machine, word(0), word(1)));
            }
            ("k8s.io/apimachinery/pkg/api/meta", "", "ExtractList" | "extractList") => {
                return self.items_of(machine, word(0), word(1));
            }
            (UNSTRUCTURED, _, "setNestedField") | (UNSTRUCTURED, "", "SetNestedField") => {
                let (key, text) = (machine.load(word(3), 0), machine.load(word(2), 0));
                match machine.only_text(key).as_deref() {
                    Some("kind") => self.set(machine, word(0), Note::Kind, text),
                    Some("apiVersion") => self.set(machine, word(0), Note::ApiVersion, text),
                    _ => {}
                }
            }
            (UNSTRUCTURED | META, _, name) => {
                return self.object_method(machine, Value::UNKNOWN, name, arguments);
            }
            (_, receiver, "DeepCopy") if !receiver.is_empty() => {
                let ty = self.index.get(symbol.package, receiver).filter(|ty| is_object(*ty))?;
                return Some(Words::of(&[machine.pointer_to_any(ty)]));
            }
            (package, receiver, "DeepCopyObject") => {
                let ty = self.index.get(package, receiver)?;
                let (interface, concrete) =
                    (self.index.get(RUNTIME, "Object")?.id, ty.pointer().map(|ty| ty.id));
                return Some(Words::of(&[machine.values.one(Atom::Itab { interface, concrete }), word(0)]));
            }
            _ => return None,
        }
        Some(Words::default())
    }

    /// A method that every object has. `itab` is the receiver's, if it is called through an interface.
    pub fn object_method(
        &mut self,
        machine: &mut Machine<'a>,
        itab: Value,
        name: &str,
        arguments: &Words,
    ) -> Option<Words> {
        let (object, word) = (arguments.word(0), |index| arguments.word(index));
        match name {
            "SetGroupVersionKind" => {
                self.set(machine, object, Note::Group, word(1));
                self.set(machine, object, Note::Kind, word(5));
            }
            "SetKind" => self.set(machine, object, Note::Kind, word(1)),
            "SetAPIVersion" => self.set(machine, object, Note::ApiVersion, word(1)),
            "GroupVersionKind" => return Some(kind_of(machine, itab, object)),
            "GetNamespace" => return Some(labelled(machine, OBJECT_NAMESPACE)),
            "GetKind" => return Some(Words::of(&[Note::Kind.read(machine, object)])),
            "GetAPIVersion" => return Some(Words::of(&[Note::ApiVersion.read(machine, object)])),
            "DeepCopy" => return Some(Words::of(&[object])),
            "DeepCopyObject" => return Some(self.same_object(machine, (RUNTIME, "Object"), itab, object)),
            "GetObjectKind" => {
                return Some(self.same_object(
                    machine,
                    ("k8s.io/apimachinery/pkg/runtime/schema", "ObjectKind"),
                    itab,
                    object,
                ));
            }
            "ToUnstructured" => return Some(convert(machine, word(1), word(2))),
            "GroupVersionKindFor" => return Some(kind_of(machine, word(1), word(2))),
            _ => return None,
        }
        Some(Words::default())
    }

    fn same_object(
        &self,
        machine: &mut Machine,
        (package, name): (&str, &str),
        itab: Value,
        object: Value,
    ) -> Words {
        let Some(interface) = self.index.get(package, name).map(|ty| ty.id) else {
            return Words::of(&[itab, object]);
        };
        let mut itabs: Vec<_> = machine
            .concrete_types(itab)
            .iter()
            .map(|ty| Atom::Itab { interface, concrete: Some(ty.id) })
            .collect();
        if itabs.is_empty() {
            itabs.push(Atom::Itab { interface, concrete: None });
        }
        Words::of(&[machine.values.set(itabs, true), object])
    }

    /// A slice of the items of a list, each as a `runtime.Object`.
    fn items_of(&self, machine: &mut Machine<'a>, itab: Value, list: Value) -> Option<Words> {
        let object = self.index.get(RUNTIME, "Object")?;
        let slice = machine.allocate(Some(object));
        for ty in machine.concrete_types(itab) {
            let Some(items) = ty.pointee().field("Items") else { continue };
            let concrete = items.ty.element().and_then(Type::pointer).map(|pointer| pointer.id);
            let (itab, item) = (
                machine.values.one(Atom::Itab { interface: object.id, concrete }),
                machine.load(list, items.offset),
            );
            machine.store(slice, 0, itab);
            machine.store(slice, 8, item);
        }
        Some(Words::of(&[slice]))
    }

    /// The items of a list are of its kind.
    fn set(&mut self, machine: &mut Machine<'a>, object: Value, note: Note, value: Value) {
        note.write(machine, object, value);
        for atom in machine.values.atoms(object).iter() {
            let Some(items) = machine.pointee(*atom).and_then(|list| list.field("Items")) else { continue };
            let list = machine.values.one(*atom);
            let item = machine.part_of(*atom, items.ty.element());
            machine.store(list, items.offset as i64, item);
            note.write(machine, item, value);
        }
    }

    /// The objects that a struct of a library wraps, in its first field.
    pub fn unwrapped(machine: &mut Machine, pointer: Value, ty: Type) -> Value {
        match ty.name() {
            "unstructuredApplyConfiguration" => field(machine, pointer, Some(ty), "Unstructured"),
            _ => pointer,
        }
    }
}

fn set_kind(machine: &mut Machine, object: Value, group: Value, kind: Value) {
    Note::Group.write(machine, object, group);
    Note::Kind.write(machine, object, kind);
}

/// The map that `ToUnstructured` makes of an object.
fn convert(machine: &mut Machine, ty: Value, object: Value) -> Words {
    let map = machine.allocate(None);
    Note::Type.write(machine, map, ty);
    for note in [Note::Kind, Note::Group, Note::ApiVersion] {
        let value = note.read(machine, object);
        note.write(machine, map, value);
    }
    Words::of(&[map])
}

/// An object's `GroupVersionKind`, as the six words of its three strings.
fn kind_of(machine: &mut Machine, itab: Value, object: Value) -> Words {
    let mut kind = Note::Kind.read(machine, object);
    let pointees =
        machine.values.atoms(object).iter().filter_map(|atom| machine.pointee(*atom)).collect::<Vec<_>>();
    for ty in machine.concrete_types(itab).into_iter().map(Type::pointee).chain(pointees) {
        if is_object(ty) && ty.package() != META {
            let name = constant(machine, ty.name());
            kind = machine.values.union(kind, name);
        }
    }
    let unknown = Value::UNKNOWN;
    Words::of(&[Note::Group.read(machine, object), unknown, unknown, unknown, kind])
}
