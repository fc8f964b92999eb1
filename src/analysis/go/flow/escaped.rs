//! The record of what has escaped. `escape.rs` keeps it.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::context::{Made, Words};
use super::guard::Guard;
use super::value::{Atom, ObjectId, Value};
use crate::analysis::go::executable::{FunctionId, TypeId};

#[derive(Default)]
pub struct Escapes {
    /// Each with the settings under which it escapes, in the order in which they first did.
    pub callbacks: IndexMap<Callback, Guard, FxBuildHasher>,
    /// The references that escaped because a value dropped them.
    pub(super) dropped: FxHashSet<Atom>,
    /// The escaped objects of each type.
    pub(super) instances: FxHashMap<TypeId, Vec<ObjectId>>,
    /// The words that are yet to be looked at, each after the word before it.
    pub(super) pending: Vec<([Value; 2], Holder)>,
    pub(super) in_static_data: FxHashMap<(u64, u64), StaticCallbacks>,
}

type StaticCallbacks = Rc<[(Callback, Made)]>;

/// Who gets a reference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    /// A library's function that cannot name the program's types. Given a bare pointer into one of the program's
    /// structs, it has a field.
    Library,
    Unknown,
}

/// Code of the program that code which is not followed can call.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Callback {
    Closure {
        function: FunctionId,
        closure: Atom,
    },
    /// The same, for one that lies near package-level data that escaped, and may or may not be part of it.
    NearbyClosure {
        function: FunctionId,
        closure: Atom,
    },
    /// A value in an interface, or in `any`.
    Methods {
        interface: Option<TypeId>,
        concrete: TypeId,
        receiver: Atom,
    },
    /// One method, which a library calls by reflection.
    Method {
        concrete: TypeId,
        function: FunctionId,
        receiver: Atom,
    },
    /// A model knows the arguments, and wants the first two words of the results attached to a handle.
    Hook {
        function: FunctionId,
        closure: Atom,
        arguments: Words,
        results: ObjectId,
    },
}
