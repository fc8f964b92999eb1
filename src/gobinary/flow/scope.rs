//! What the data flow asks about code and types, to spend its work where it matters.

use super::value::Label;
use crate::gobinary::executable::{FunctionId, Type, TypeId};

pub trait Scope {
    fn treatment(&mut self, function: FunctionId) -> Treatment;

    fn tracking(&mut self, ty: Type) -> Tracking;

    /// Whether a package is the program's own, and not a library's.
    fn is_own(&mut self, package: &str) -> bool;

    fn type_named(&self, package: &str, name: &str) -> Option<TypeId>;

    /// Who calls the methods of a program's type that is made into this interface.
    fn callers_of(&mut self, interface: Type) -> Callers;

    /// What a field of a type means, whatever was stored in it.
    fn label(&self, owner: Type, field: &str) -> Option<Label>;

    /// Whether what an inlined function stores should be shown to the library's model.
    fn wants_stores_of(&self, package: &str, function: &str) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Follow,
    /// Followed only when it is handed a client or an object.
    FollowIfHandedSomething,
    /// Looked into only for the types of its results.
    Peek,
    Skip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracking {
    /// Nothing of this type matters.
    Ignored,
    /// Each place that allocates it has fields of its own.
    Fields,
    /// The same, and a boolean field that no code sets is taken for a setting.
    Configuration,
    /// The same as `Fields`, and callers that pass different ones are always kept apart.
    Identity,
    /// Only the type matters, as for a part of an API object.
    TypeOnly,
    /// The same, and callers that pass different types are always kept apart.
    Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callers {
    /// A library, whose calls are not seen: a reconciler, a handler.
    Library,
    /// The program. Its calls are seen, unless the value was lost on the way.
    Program,
    /// Only the calls that are seen count: a client has methods that nothing uses.
    OnlySeen,
}
