//! The objects of the heap, and where their pointers may point.
//!
//! An object stands for all that one instruction allocates in one context.

use std::ops::{Index, IndexMut, Range};

use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::Cells;
use super::context::{ContextId, Site};
use super::guard::Guard;
use super::interner::Interner;
use super::value::{ObjectId, Value, ViewId};
use crate::analysis::go::executable::TypeId;

#[derive(Default)]
pub struct Objects {
    pub(super) all: Vec<Object>,
    pub(super) origins: FxHashMap<Origin, ObjectId>,
    /// The names under which models attach values to objects.
    keys: Interner<&'static str>,
    /// The variables that a setting is bound to.
    pub(super) bound: FxHashSet<(ObjectId, i32)>,
    /// The stores that have been made: each one's object, offset, value, width and guard.
    pub(super) stores: FxHashSet<(ObjectId, i32, Value, u8, Guard)>,
    /// How often a cell has changed in nothing but its guards.
    pub(super) guard_changes: FxHashMap<(ObjectId, i32), u32>,
    /// The booleans whose default an option has turned off.
    pub(super) switched_off: FxHashSet<(ObjectId, i32)>,
    /// What a type says about each of its words.
    pub(super) words: FxHashMap<(TypeId, i32), TypedWord>,
}

pub struct Object {
    /// Of an array, the type of its elements.
    pub ty: Option<TypeId>,
    pub role: Role,
    /// The size of an array's element, or of a variable on the stack.
    pub(super) size: i32,
    /// Its type is the program's own.
    pub(super) is_own: bool,
    /// What different places append to an array is kept apart.
    pub(super) keeps_rows: bool,
    /// The most elements that a variable on the stack has.
    pub(super) length: u32,
    /// It is a variable on the stack that holds no pointers. Its size is then a guess.
    pub(super) is_plain: bool,
    /// Where it was first allocated. An object that no instruction allocates has none.
    pub born: Option<Site>,
    /// What was stored, but for the defaults. Models attach their values at negative offsets.
    pub cells: Cells,
    /// The constant that a field was given first. A setting that is stored later takes its place.
    pub defaults: Cells,
    /// For a variable on the stack, what other functions stored in it. For any object of a type, what was stored
    /// through a pointer of unknown origin.
    pub(super) foreign: Cells,
    /// The parts that have escaped, each with the place where it did.
    pub escaped: Vec<(Range<i32>, Site)>,
    /// Who must run again when it changes, each with a bit for the words that it read.
    pub(super) readers: FxHashMap<ContextId, u64>,
    pub(super) last_reader: (ContextId, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Struct,
    /// The elements of a literal are kept apart, and so are those that different places append.
    Array,
    /// The values of a map's key, or what is sent on a channel. None takes the place of another.
    Bag,
    /// A variable on the stack whose address other functions have.
    Local,
    /// A stretch of the package-level variables.
    Page,
    /// An API object, or an array of them. It tracks only the fields that the policy keeps.
    Api,
    /// Stands for any object of its type that escaped or is a library's.
    Any,
    /// The same, for a type whose fields are not tracked.
    Inert,
    /// A map, a channel, or what a model gives out, with its tag. It has no fields.
    Handle(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Allocation {
        context: ContextId,
        pc: u64,
        ty: Option<TypeId>,
    },
    Local {
        context: ContextId,
        start: i32,
    },
    Copy {
        context: ContextId,
        pc: u64,
        start: i32,
    },
    Handle {
        context: ContextId,
        pc: u64,
        tag: &'static str,
    },
    Only(&'static str, Option<TypeId>),
    Any(TypeId),
    Page(u64),
    /// A map's value for a constant key, or for all other keys.
    Entry {
        map: ObjectId,
        key: Option<u32>,
    },
    EntryOfType(ObjectId, TypeId),
    /// What belongs to an object, which has just one such.
    Part(ObjectId, &'static str),
    Items(ViewId),
}

/// What a struct's type says about one of its words.
#[derive(Clone, Copy)]
pub(super) struct TypedWord {
    /// What the word holds if nothing else is known.
    pub value: Value,
    /// What it holds if a parser fills it, and the guard that the setting is given.
    pub setting: Option<(Value, Guard)>,
    pub is_kept: bool,
}

pub(super) const MAP: &str = "map";
pub(super) const CHANNEL: &str = "channel";

/// The rows of an array from here on are for elements whose index is not known. Each place that computes such
/// an index has rows of its own, and a load from one gives what any row holds.
pub(super) const INDEXED: i32 = 1024;
/// `append(s, a, b)` stores on both sides of the index that it computes.
pub(super) const ROWS_PER_PLACE: i32 = 16;
pub(super) const PLACES: u64 = 61;
/// Larger elements are not kept apart.
pub(super) const MAX_ELEMENT: u64 = 4096;

impl Index<ObjectId> for Objects {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.all[id.0 as usize]
    }
}

impl IndexMut<ObjectId> for Objects {
    fn index_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.all[id.0 as usize]
    }
}

impl Objects {
    pub fn iter(&self) -> impl Iterator<Item = (ObjectId, &Object)> {
        self.all.iter().enumerate().map(|(index, object)| (ObjectId(index as u32), object))
    }

    pub(super) fn find(&self, origin: Origin) -> Option<ObjectId> {
        self.origins.get(&origin).copied()
    }

    /// The offset of what is attached under a name.
    pub(super) fn attachment(&mut self, key: &'static str) -> i32 {
        -8 - 8 * self.keys.add(key) as i32
    }
}

impl Object {
    pub fn has_escaped(&self, offset: i32) -> bool {
        let field = self.field_offset(offset);
        self.escaped.iter().any(|(range, _)| range.contains(&field))
    }

    /// An offset, counted from the start of its element.
    pub(super) fn field_offset(&self, offset: i32) -> i32 {
        if self.role == Role::Array && offset >= 0 { offset % self.size } else { offset }
    }
}
