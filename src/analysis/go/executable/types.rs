//! Type descriptors: names, fields, methods and signatures. See `internal/abi/type.go`.

use std::num::NonZeroU32;

use super::memory::{Memory, take_counted};

/// A descriptor's offset from the start of the types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(NonZeroU32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Integer,
    Float,
    Array,
    Channel,
    Function,
    Interface,
    Map,
    Pointer,
    Slice,
    String,
    Struct,
}

/// What it takes to read any descriptor.
#[derive(Clone, Copy)]
pub struct Types<'a> {
    pub memory: &'a Memory<'a>,
    pub start: u64,
    pub end: u64,
    /// Go 1.18 keeps a flag in the lowest bit of a field's offset.
    pub field_offset_shift: u32,
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    types: Types<'a>,
    pub id: TypeId,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: &'a str,
    pub ty: Type<'a>,
    pub offset: u64,
    /// Such as `json:"spec,omitempty"`.
    pub tags: &'a str,
    pub is_exported: bool,
}

#[derive(Clone, Copy)]
pub struct Method<'a> {
    pub name: &'a str,
    /// The linker drops it from a concrete method that no interface can call.
    pub signature: Option<Type<'a>>,
    /// A concrete method's code, as an offset into the text.
    pub code: Option<u64>,
}

/// The size of the part that every descriptor has.
const COMMON: u64 = 48;
/// What a map's descriptor adds to it: before Go 1.24, before Go 1.27, and since.
const MAP_SIZES: [u64; 3] = [40, 64, 88];
const HAS_UNCOMMON: u8 = 1;
const EXTRA_STAR: u8 = 2;
const IS_NAMED: u8 = 4;
/// Bounds fields, methods and parameters. The largest cloud clients have fewer.
const MAX_MEMBERS: u64 = 2048;
const MAX_NESTING: usize = 16;

impl<'a> Types<'a> {
    pub fn get(self, id: TypeId) -> Type<'a> {
        Type { types: self, id }
    }

    /// The descriptor at an address, if the bytes there look like one.
    pub fn at(self, address: u64) -> Option<Type<'a>> {
        if !(self.start..self.end).contains(&address) || !address.is_multiple_of(8) {
            return None;
        }
        let head = self.memory.bytes(address, COMMON)?;
        let [alignment, field_alignment, kind] = [head[21], head[22], head[23] & 31];
        let is_plausible = matches!(alignment, 1 | 2 | 4 | 8)
            && alignment == field_alignment
            && (1..=26).contains(&kind)
            && head[4..8] == [0; 4]
            && head[12..16] == [0; 4];
        let id = TypeId(NonZeroU32::new(u32::try_from(address - self.start).ok()?)?);
        (is_plausible && self.memory.u32(address + 40) < self.end - self.start).then(|| self.get(id))
    }

    /// Every named type. The list that the linker makes leaves them out, so this looks at each address.
    pub fn named(self) -> impl Iterator<Item = Type<'a>> {
        let section = self.memory.tail(self.start);
        let length = section.len().min(self.end.saturating_sub(self.start) as usize);
        let flags = section[..length].iter().skip(20).step_by(8);
        let named = flags.enumerate().filter(|(_, flags)| **flags & 0xc5 == HAS_UNCOMMON | IS_NAMED);
        named.filter_map(move |(index, _)| self.at(self.start + 8 * index as u64))
    }

    /// The interface and the concrete type of the itab at an address, if it is one.
    pub fn itab(self, address: u64) -> Option<(Type<'a>, Type<'a>)> {
        let interface = self.at(self.memory.pointer(address)).filter(|ty| ty.kind() == Kind::Interface)?;
        let concrete = self.at(self.memory.pointer(address + 8))?;
        let repeats_hash = self.memory.u32(address + 16) == self.memory.u32(concrete.address() + 16);
        repeats_hash.then_some((interface, concrete))
    }

    fn name(self, address: u64) -> &'a str {
        let name = take_counted(&mut self.memory.tail(address + 1)).filter(|name| name.len() < 1 << 14);
        str::from_utf8(name.unwrap_or_default()).unwrap_or_default()
    }

    /// A field's tags follow its name.
    fn tags(self, name: u64) -> &'a str {
        let mut rest = self.memory.tail(name + 1);
        if self.memory.u8(name) & 2 == 0 || take_counted(&mut rest).is_none() {
            return "";
        }
        let tags = take_counted(&mut rest).filter(|tags| tags.len() < 1 << 14);
        str::from_utf8(tags.unwrap_or_default()).unwrap_or_default()
    }

    /// The name whose offset is stored at an address.
    fn name_by_offset(self, address: u64) -> &'a str {
        match self.memory.u32(address) {
            0 => "",
            offset => self.name(self.start + offset),
        }
    }

    fn by_offset(self, address: u64) -> Option<Type<'a>> {
        self.at(self.start + self.memory.u32(address))
    }
}

impl<'a> Field<'a> {
    /// Its key in a file, by its tags. That of an inline field is empty.
    pub fn key(self) -> Option<&'a str> {
        let tags = ["json", "yaml", "mapstructure", "toml"].into_iter().filter_map(|tag| self.tag(tag));
        tags.filter_map(|tag| tag.split(',').next()).find(|key| *key != "-")
    }

    /// The value of one tag: `spec,omitempty` for `json`.
    pub fn tag(self, key: &str) -> Option<&'a str> {
        let mut rest = self.tags;
        while let Some((name, after)) = rest.trim_start().split_once(":\"") {
            let mut quotes = after.match_indices('"').map(|(at, _)| at);
            let end = quotes.find(|at| !after[..*at].ends_with('\\'))?;
            if name == key {
                return Some(&after[..end]);
            }
            rest = &after[end + 1..];
        }
        None
    }
}

impl<'a> Type<'a> {
    fn address(self) -> u64 {
        self.types.start + u64::from(self.id.0.get())
    }

    fn word(self, offset: u64) -> u64 {
        self.types.memory.pointer(self.address() + offset)
    }

    fn has(self, flag: u8) -> bool {
        self.types.memory.u8(self.address() + 20) & flag != 0
    }

    pub fn size(self) -> u64 {
        self.word(0)
    }

    pub fn has_pointers(self) -> bool {
        self.word(8) != 0
    }

    pub fn alignment(self) -> u64 {
        self.types.memory.u8(self.address() + 21).max(1).into()
    }

    pub fn kind(self) -> Kind {
        match self.types.memory.u8(self.address() + 23) & 31 {
            1 => Kind::Bool,
            13..=16 => Kind::Float,
            17 => Kind::Array,
            18 => Kind::Channel,
            19 => Kind::Function,
            20 => Kind::Interface,
            21 => Kind::Map,
            22 => Kind::Pointer,
            23 => Kind::Slice,
            24 => Kind::String,
            25 => Kind::Struct,
            _ => Kind::Integer,
        }
    }

    /// Such as `Secret`, without type arguments. Empty for a type that has no name.
    pub fn name(self) -> &'a str {
        if !self.has(IS_NAMED) {
            return "";
        }
        let full = self.types.name_by_offset(self.address() + 40);
        let full = if self.has(EXTRA_STAR) { full.trim_start_matches('*') } else { full };
        full.split('[').next().and_then(|plain| plain.rsplit('.').next()).unwrap_or_default()
    }

    /// The import path. Empty for a type that has no name and no methods.
    pub fn package(self) -> &'a str {
        self.uncommon().map_or("", |uncommon| self.types.name_by_offset(uncommon))
    }

    pub fn is(self, package: &str, name: &str) -> bool {
        self.name() == name && self.package() == package
    }

    fn uncommon(self) -> Option<u64> {
        let extra = match self.kind() {
            Kind::Struct | Kind::Interface => 32,
            Kind::Array => 24,
            Kind::Channel => 16,
            Kind::Pointer | Kind::Slice | Kind::Function => 8,
            Kind::Map => MAP_SIZES.into_iter().find(|size| self.is_uncommon_part(COMMON + size))?,
            Kind::Bool | Kind::Integer | Kind::Float | Kind::String => 0,
        };
        self.has(HAS_UNCOMMON).then(|| self.address() + COMMON + extra)
    }

    /// That part starts with the offset of a package's name, and has its methods 16 bytes after its start. A
    /// larger descriptor of a map has the size of a slot there, which is at most 256.
    fn is_uncommon_part(self, offset: u64) -> bool {
        self.word(offset) as u32 > 256 && self.word(offset + 8) == 16
    }

    /// What a pointer points to, or what an array, slice, channel or map holds.
    pub fn element(self) -> Option<Self> {
        match self.kind() {
            Kind::Array | Kind::Channel | Kind::Pointer | Kind::Slice => self.types.at(self.word(COMMON)),
            Kind::Map => self.types.at(self.word(COMMON + 8)),
            _ => None,
        }
    }

    pub fn key(self) -> Option<Self> {
        self.types.at(self.word(COMMON)).filter(|_| self.kind() == Kind::Map)
    }

    /// `T` for both `*T` and `T`.
    pub fn pointee(self) -> Self {
        if self.kind() == Kind::Pointer { self.element().unwrap_or(self) } else { self }
    }

    /// `*T`, if the program has it.
    pub fn pointer(self) -> Option<Self> {
        self.types.by_offset(self.address() + 44)
    }

    /// The address and the count of a struct's fields or an interface's methods.
    fn members(self, kind: Kind) -> (u64, u64) {
        let count = if self.kind() == kind { self.word(COMMON + 16).min(MAX_MEMBERS) } else { 0 };
        (self.word(COMMON + 8), count)
    }

    pub fn fields(self) -> impl Iterator<Item = Field<'a>> {
        let (table, count) = self.members(Kind::Struct);
        let Types { memory, field_offset_shift, .. } = self.types;
        (0..count).map(move |index| table + 24 * index).filter_map(move |entry| {
            let ty = self.types.at(memory.pointer(entry + 8))?;
            let offset = memory.u32(entry + 16) >> field_offset_shift;
            let name = memory.pointer(entry);
            let is_exported = memory.u8(name) & 1 != 0;
            Some(Field { name: self.types.name(name), ty, offset, tags: self.types.tags(name), is_exported })
        })
    }

    fn as_field(self) -> Field<'a> {
        Field { name: "", ty: self, offset: 0, tags: "", is_exported: true }
    }

    /// The field at a path such as `Metrics.BindAddress`, with its offset from the start of this struct.
    pub fn field(self, path: &str) -> Option<Field<'a>> {
        let mut found = self.as_field();
        for name in path.split('.') {
            let inner = found.ty.fields().find(|field| field.name == name)?;
            found = Field { offset: found.offset + inner.offset, ..inner };
        }
        Some(found)
    }

    /// The innermost field that starts at an offset, and the struct that declares it.
    pub fn leaf_at(self, mut offset: u64) -> Option<(Field<'a>, Self)> {
        let (mut leaf, mut owner) = (self.as_field(), self);
        for _ in 0..MAX_NESTING {
            match leaf.ty.kind() {
                Kind::Struct => {
                    owner = leaf.ty;
                    leaf = owner.fields().find(|f| (f.offset..f.offset + f.ty.size()).contains(&offset))?;
                    offset -= leaf.offset;
                }
                Kind::Array => {
                    leaf.ty = leaf.ty.element()?;
                    offset = offset.checked_rem(leaf.ty.size())?;
                }
                _ => return (offset == 0).then_some((leaf, owner)),
            }
        }
        None
    }

    /// An interface's method, by its place in an itab.
    pub fn interface_method(self, index: u64) -> Option<Method<'a>> {
        let (table, count) = self.members(Kind::Interface);
        let entry = (index < count).then(|| table + 8 * index)?;
        let signature = self.types.by_offset(entry + 4);
        Some(Method { name: self.types.name_by_offset(entry), signature, code: None })
    }

    pub fn interface_methods(self) -> impl Iterator<Item = Method<'a>> {
        (0..).map_while(move |index| self.interface_method(index))
    }

    pub fn interface_method_named(self, name: &str) -> Option<Method<'a>> {
        self.interface_methods().find(|method| method.name == name)
    }

    /// A concrete type's method, as an interface calls it.
    pub fn method(self, name: &str) -> Option<Method<'a>> {
        let memory = self.types.memory;
        let entry = self.method_entries().find(|entry| self.types.name_by_offset(*entry) == name)?;
        let code = Some(memory.u32(entry + 8)).filter(|code| *code != u64::from(u32::MAX));
        Some(Method {
            name: self.types.name_by_offset(entry),
            signature: self.types.by_offset(entry + 4),
            code,
        })
    }

    /// The names of a concrete type's methods.
    pub fn method_names(self) -> impl Iterator<Item = &'a str> {
        self.method_entries().map(move |entry| self.types.name_by_offset(entry))
    }

    fn method_entries(self) -> impl Iterator<Item = u64> {
        let (uncommon, memory) = (self.uncommon(), self.types.memory);
        let table = uncommon.map_or(0, |uncommon| uncommon + memory.u32(uncommon + 8));
        let count = uncommon.map_or(0, |uncommon| memory.u16(uncommon + 4).min(MAX_MEMBERS));
        (0..count).map(move |index| table + 16 * index)
    }

    /// Whether a concrete type has every method of an interface.
    pub fn implements(self, interface: Self) -> bool {
        interface.interface_methods().all(|wanted| {
            let signature = self.method(wanted.name).and_then(|method| method.signature);
            signature.is_some_and(|found| Some(found.id) == wanted.signature.map(|wanted| wanted.id))
        })
    }

    pub fn parameters(self) -> impl Iterator<Item = Self> {
        self.signature_part(0, self.types.memory.u16(self.address() + COMMON))
    }

    pub fn results(self) -> impl Iterator<Item = Self> {
        let count = |offset| self.types.memory.u16(self.address() + COMMON + offset);
        // The top bit marks a variadic function.
        self.signature_part(count(0), count(2) & 0x7fff)
    }

    fn signature_part(self, first: u64, count: u64) -> impl Iterator<Item = Self> {
        let count = if self.kind() == Kind::Function { count.min(64) } else { 0 };
        let table = COMMON + 8 + if self.has(HAS_UNCOMMON) { 16 } else { 0 };
        (first..first + count).filter_map(move |index| self.types.at(self.word(table + 8 * index)))
    }
}
