//! The namespace, the name and the kind of API objects, wherever each sort of object keeps them.

use super::packages::{KIND_OF, META, OBJECT_NAMESPACE, is_object};
use crate::analysis::go::executable::{Kind, Type};
use crate::analysis::go::flow::{Atom, Label, Machine, Role, Tracking, Value};

/// What is said of an object that has no field for it, such as an `Unstructured`, is attached to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meta {
    Namespace,
    Name,
    Kind,
    Group,
    ApiVersion,
}

impl Meta {
    pub const ALL: [Self; 5] = [Self::Namespace, Self::Name, Self::Kind, Self::Group, Self::ApiVersion];

    fn field(self) -> &'static str {
        match self {
            Self::Namespace => "ObjectMeta.Namespace",
            Self::Name => "ObjectMeta.Name",
            Self::Kind => "TypeMeta.Kind",
            Self::Group => "group",
            Self::ApiVersion => "TypeMeta.APIVersion",
        }
    }

    /// Says it of some objects, and of the items of those that are lists.
    pub fn set(self, machine: &mut Machine, objects: Value, value: Value) {
        for atom in machine.values.atoms(objects) {
            let (Atom::Heap(id, _), true) = (atom, machine.is_instance(atom)) else { continue };
            let (object, ty) =
                (machine.pointer_to(id), machine.objects[id].ty.map(|ty| machine.types.get(ty)));
            if let Some(items) = ty.and_then(|ty| ty.field("Items")) {
                let item = machine.part_of(id, "item", items.ty.element());
                machine.store(object, items.offset as i64, item);
                self.set_one(machine, item, items.ty.element(), value);
            }
            self.set_one(machine, object, ty, value);
        }
    }

    fn set_one(self, machine: &mut Machine, object: Value, ty: Option<Type>, value: Value) {
        match ty.and_then(|ty| ty.field(self.field())) {
            Some(field) => machine.store(object, field.offset as i64, value),
            None => machine.attach(object, self.field(), value),
        }
    }

    /// The first word of the string, for each object that a word may point to.
    pub fn get(self, machine: &mut Machine, objects: Value) -> Value {
        machine.flat_map(objects, |machine, atom| match atom {
            Atom::Int(_) | Atom::Unset | Atom::Reassigned | Atom::Multiple(_) => Value::NOTHING,
            Atom::Heap(id, _) if machine.is_instance(atom) => {
                let (object, ty) =
                    (machine.pointer_to(id), machine.objects[id].ty.map(|ty| machine.types.get(ty)));
                let said = self.of_instance(machine, object, ty);
                let said = machine.values.filter(said, |atom| !atom.is_filler());
                if said == Value::NOTHING && self != Self::Group { Value::UNKNOWN } else { said }
            }
            // One that the program did not make is one that it was handed.
            _ if self == Self::Namespace => machine.values.one(Atom::Label(OBJECT_NAMESPACE)),
            _ => Value::UNKNOWN,
        })
    }

    fn of_instance(self, machine: &mut Machine, object: Value, ty: Option<Type>) -> Value {
        if ty.is_some_and(|ty| ty.field(self.field()).is_some()) {
            return machine.field(object, ty, self.field());
        }
        if let Some(metadata) = ty.and_then(|ty| ty.field("ObjectMetaApplyConfiguration")) {
            let pointer = machine.stored(object, metadata.offset, 8);
            let name = self.field().trim_start_matches("ObjectMeta.");
            let string = machine.field(pointer, Some(metadata.ty.pointee()), name);
            return machine.stored(string, 0, 8);
        }
        // An `Unstructured` starts with its map, which may have been made from another object, or be a literal.
        let content = machine.stored(object, 0, 8);
        let holders = machine.values.union(object, content);
        let attached = machine.attached(holders, self.field());
        let in_literal = self.in_literal(machine, content);
        machine.values.union(attached, in_literal)
    }

    fn in_literal(self, machine: &mut Machine, mut map: Value) -> Value {
        let path: &[&str] = match self {
            Self::Namespace => &["metadata", "namespace"],
            Self::Name => &["metadata", "name"],
            Self::Kind => &["kind"],
            Self::ApiVersion => &["apiVersion"],
            Self::Group => return Value::NOTHING,
        };
        // Each value is an interface, whose data is the next map or points to the string.
        for key in path {
            let entry = machine.map_entry(map, key);
            map = machine.stored(entry, 8, 8);
        }
        machine.stored(map, 0, 8)
    }
}

/// The kind of an object in an interface, as the first word of a string.
pub fn kind_of(machine: &mut Machine, itab: Value, object: Value) -> Value {
    let of_type = |machine: &mut Machine, ty: Type| {
        let is_typed = machine.policy.tracking(ty) == Tracking::Kind;
        is_typed.then(|| machine.values.one(Atom::Label(Label(KIND_OF, Some(ty.id)))))
    };
    let mut is_in_data = false;
    let declared = machine.flat_map(itab, |machine, atom| {
        let kind = match atom {
            Atom::Type(ty) | Atom::Itab { concrete: Some(ty), .. } => {
                of_type(machine, machine.types.get(ty).pointee())
            }
            Atom::Unknown | Atom::Itab { .. } => None,
            // No other atom is an itab.
            _ => Some(Value::NOTHING),
        };
        is_in_data |= kind.is_none();
        kind.unwrap_or(Value::NOTHING)
    });
    if !is_in_data {
        return declared;
    }
    let has_lost_type =
        machine.values.any(itab, |atom| matches!(atom, Atom::Unknown | Atom::Itab { concrete: None, .. }));
    let in_data = machine.flat_map(object, |machine, atom| {
        let ty = if let Atom::Heap(id, _) = atom {
            machine.objects[id].ty.map(|ty| machine.types.get(ty))
        } else {
            None
        };
        match ty.and_then(|ty| of_type(machine, ty)) {
            Some(kind) if has_lost_type => kind,
            // It belongs to one of the other itabs.
            Some(_) => Value::NOTHING,
            None => {
                let object = machine.values.one(atom);
                let object = unwrapped(machine, object, ty);
                Meta::Kind.get(machine, object)
            }
        }
    });
    machine.values.union(
        declared,
        if in_data == Value::NOTHING && object != Value::NOTHING { Value::UNKNOWN } else { in_data },
    )
}

/// The object that a struct of controller-runtime's wraps.
fn unwrapped(machine: &mut Machine, pointer: Value, ty: Option<Type>) -> Value {
    match ty.map(Type::name) {
        Some("unstructuredApplyConfiguration") => machine.field(pointer, ty, "Unstructured"),
        _ => pointer,
    }
}

/// A pointer to the object, or the list, that a request gives back.
pub fn fetched<'a>(machine: &mut Machine<'a>, ty: Type<'a>, namespace: Value, name: Value) -> Value {
    if ty.kind() != Kind::Pointer
        || !matches!(machine.policy.tracking(ty.pointee()), Tracking::Kind | Tracking::Identity)
    {
        return machine.typed(ty);
    }
    let object = machine.allocate_as(Role::Struct, Some(ty.pointee()));
    let watched = Atom::Label(OBJECT_NAMESPACE);
    let namespace =
        machine.values.map(namespace, |atom| Some(if atom == Atom::Int(0) { watched } else { atom }));
    Meta::Namespace.set(machine, object, if namespace == Value::UNSET { Value::UNKNOWN } else { namespace });
    Meta::Name.set(machine, object, name);
    machine.values.union(object, Value::UNSET)
}

/// Whether a type is that of one kind.
pub fn is_typed_object(ty: Type) -> bool {
    is_object(ty) && ty.package() != META
}
