//! Makes the objects of the heap, and says what they are.

use super::context::Site;
use super::limits;
use super::machine::Machine;
use super::object::{INDEXED, MAP, MAX_ELEMENT, Object, Origin, PLACES, ROWS_PER_PLACE, Role};
use super::policy::Tracking;
use super::value::{Atom, ObjectId, Value};
use crate::analysis::go::executable::{Kind, Type};

impl<'a> Machine<'a> {
    pub(super) fn object(&mut self, origin: Origin, role: Role, ty: Option<Type>) -> ObjectId {
        if let Some(known) = self.objects.find(origin) {
            return known;
        }
        self.fuel -= 50;
        let is_allocated =
            matches!(origin, Origin::Allocation { .. } | Origin::Local { .. } | Origin::Handle { .. });
        let (cells, defaults, foreign, escaped, readers) = Default::default();
        let id = ObjectId(self.objects.all.len() as u32);
        self.objects.all.push(Object {
            ty: ty.map(|ty| ty.id),
            role,
            size: ty.map_or(8, |ty| ty.size().clamp(1, limits::OFFSET as u64) as i32),
            keeps_rows: role == Role::Array && ty.is_some_and(|ty| self.policy.keeps_rows(ty)),
            is_own: ty.is_some_and(|ty| self.policy.is_own(ty.package())),
            length: u32::MAX,
            is_plain: false,
            born: is_allocated.then_some(self.site),
            cells,
            defaults,
            foreign,
            escaped,
            readers,
            last_reader: (self.site.context, 0),
        });
        self.objects.origins.insert(origin, id);
        self.values.stand_ins.push(None);
        self.values.stand_ins[id.0 as usize] = self.stand_in(role, ty);
        id
    }

    /// API objects, closures and what the models give out have none, since each of them counts.
    fn stand_in(&mut self, role: Role, ty: Option<Type>) -> Option<Atom> {
        match (role, ty) {
            (Role::Struct, Some(ty)) if ty.kind() == Kind::Struct && ty.name().is_empty() => None,
            (Role::Struct | Role::Array | Role::Bag, Some(ty))
                if self.policy.tracking(ty) != Tracking::Client && ty.kind() != Kind::Interface
                    || ty.name().is_empty() =>
            {
                Some(Atom::Heap(self.any(ty), 0))
            }
            (Role::Inert, Some(ty))
                if !matches!(self.policy.tracking(ty), Tracking::Kind | Tracking::Identity) =>
            {
                Some(Atom::Unknown)
            }
            (Role::Handle(MAP), _) => Some(Atom::Unknown),
            _ => None,
        }
    }

    /// An object in the role that suits its type. One whose fields are not tracked is any of its type.
    pub(super) fn typed_object(&mut self, origin: Origin, role: Role, ty: Option<Type>) -> ObjectId {
        let Some(ty) = ty else { return self.object(origin, role, None) };
        let is_plain_data = !ty.has_pointers() || ty.size() == 0 || ty.size() > MAX_ELEMENT;
        match self.policy.tracking(ty) {
            _ if self.is_peeking => self.any(ty),
            Tracking::Kind | Tracking::Identity => self.object(origin, Role::Api, Some(ty)),
            Tracking::TypeOnly => self.any(ty),
            _ if role == Role::Array && is_plain_data => self.any(ty),
            _ => self.object(origin, role, Some(ty)),
        }
    }

    pub(super) fn any(&mut self, ty: Type) -> ObjectId {
        let is_tracked = matches!(self.policy.tracking(ty), Tracking::Fields | Tracking::Configuration);
        let role = if is_tracked && !ty.name().is_empty() && ty.kind() == Kind::Struct {
            Role::Any
        } else {
            Role::Inert
        };
        self.object(Origin::Any(ty.id), role, Some(ty))
    }

    pub fn pointer_to(&mut self, object: ObjectId) -> Value {
        self.values.one(Atom::Heap(object, 0))
    }

    /// A pointer to an object of a type, whose origin is not known.
    pub fn pointer_to_any(&mut self, ty: Type) -> Value {
        let object = self.any(ty);
        self.pointer_to(object)
    }

    /// A pointer to the object that the current instruction allocates.
    pub fn allocate(&mut self, ty: Option<Type>) -> Value {
        match ty {
            Some(array) if array.kind() == Kind::Array => self.allocate_as(Role::Array, array.element()),
            _ => self.allocate_as(Role::Struct, ty),
        }
    }

    pub fn allocate_as(&mut self, role: Role, ty: Option<Type>) -> Value {
        let Site { context, pc, .. } = self.site;
        let object = self.typed_object(Origin::Allocation { context, pc, ty: ty.map(|ty| ty.id) }, role, ty);
        self.pointer_to(object)
    }

    /// What a library gives out at the current instruction. It is kept in an interface's data word, so that no
    /// conversion loses it.
    pub fn handle(&mut self, tag: &'static str) -> Value {
        let Site { context, pc, .. } = self.site;
        let object = self.object(Origin::Handle { context, pc, tag }, Role::Handle(tag), None);
        self.pointer_to(object)
    }

    /// The one handle that the whole program has for a tag and a type.
    pub fn only_handle(&mut self, tag: &'static str, ty: Option<Type>) -> Value {
        let object = self.object(Origin::Only(tag, ty.map(|ty| ty.id)), Role::Handle(tag), None);
        self.pointer_to(object)
    }

    pub fn tag_of(&self, atom: Atom) -> Option<&'static str> {
        let Atom::Heap(object, _) = atom else { return None };
        if let Role::Handle(tag) = self.objects[object].role { Some(tag) } else { None }
    }

    /// The handles of one tag that a word may hold.
    pub fn handles(&mut self, value: Value, tag: &'static str) -> Value {
        let objects = &self.objects;
        self.values
            .filter(value, |atom| matches!(atom, Atom::Heap(id, _) if objects[id].role == Role::Handle(tag)))
    }

    /// A pointer to an object that belongs to another, which has just one of that name.
    pub fn part_of(&mut self, whole: ObjectId, name: &'static str, ty: Option<Type>) -> Value {
        let part = self.typed_object(Origin::Part(whole, name), Role::Bag, ty);
        self.pointer_to(part)
    }

    /// An array whose every element is these words.
    pub(super) fn array_of(&mut self, origin: Origin, words: &[Value]) -> Value {
        let array = self.object(origin, Role::Array, None);
        self.objects[array].size = 8 * words.len() as i32;
        for (index, word) in words.iter().enumerate() {
            self.add_to_cell(array, INDEXED * self.objects[array].size + 8 * index as i32, *word);
        }
        self.pointer_to(array)
    }

    /// Whether a pointer is to an object whose origin is known.
    pub fn is_instance(&self, atom: Atom) -> bool {
        matches!(atom, Atom::Heap(object, _) if !matches!(self.objects[object].role, Role::Any | Role::Inert))
    }

    /// The type of the object or the element that a pointer points to the start of.
    pub fn pointee(&self, atom: Atom) -> Option<Type<'a>> {
        let Atom::Heap(object, offset) = atom else { return None };
        let object = &self.objects[object];
        object.ty.filter(|_| object.field_offset(offset) == 0).map(|ty| self.types.get(ty))
    }

    /// A pointer moved by a number of bytes.
    pub fn offset(&self, atom: Atom, amount: i64) -> Option<Atom> {
        if !(-limits::OFFSET..limits::OFFSET).contains(&amount) {
            return None;
        }
        match atom {
            _ if amount == 0 => Some(atom),
            Atom::Static(address) => Some(Atom::Static(address.checked_add_signed(amount)?)),
            Atom::Frame(offset) if offset.abs() < 1 << 28 => Some(Atom::Frame(offset + amount as i32)),
            Atom::Heap(id, offset) => {
                let (object, moved) = (&self.objects[id], i64::from(offset) + amount);
                let moved = match object.role {
                    Role::Handle(_) => 0,
                    // The pointer may be to an array of these, and every element is the same to the analysis.
                    Role::Api | Role::Any | Role::Inert => moved.rem_euclid(object.size.into()),
                    _ => moved,
                };
                (0..limits::OFFSET).contains(&moved).then_some(Atom::Heap(id, moved as i32))
            }
            _ => None,
        }
    }

    /// A pointer into an array, moved to an element whose index is not known. `place` tells appends apart.
    pub(super) fn indexed(&self, array: ObjectId, offset: i32, place: u64) -> Atom {
        let object = &self.objects[array];
        let place = if object.keeps_rows { place } else { 0 };
        let row = INDEXED + ROWS_PER_PLACE * (place % PLACES) as i32 + ROWS_PER_PLACE / 2;
        Atom::Heap(array, row * object.size + object.field_offset(offset))
    }

    /// A pointer into an array, moved to the middle of the rows that its place has.
    pub(super) fn in_same_place(&self, array: ObjectId, offset: i32) -> Atom {
        let row = offset / self.objects[array].size;
        self.indexed(array, offset, ((row - INDEXED).max(0) / ROWS_PER_PLACE) as u64)
    }

    /// Leaves out the API objects of other types, if a word may hold one of this type.
    pub fn narrow_to(&mut self, value: Value, ty: Type) -> Value {
        let objects = &self.objects;
        let kind_of = |atom| match atom {
            Atom::Heap(id, 0) if objects[id].role == Role::Api => objects[id].ty,
            _ => None,
        };
        if !self.values.any(value, |atom| kind_of(atom) == Some(ty.id)) {
            return value;
        }
        self.values.filter(value, |atom| kind_of(atom).is_none_or(|kind| kind == ty.id))
    }
}
