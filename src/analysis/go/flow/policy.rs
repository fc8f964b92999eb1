//! What the data flow asks about code and types, to spend its work where it matters.

use super::value::Label;
use crate::analysis::go::executable::{FunctionId, Symbol, Type};

pub trait Policy<'a> {
    fn treatment(&mut self, function: FunctionId) -> Treatment;

    fn tracking(&mut self, ty: Type) -> Tracking;

    /// Whether a field is tracked in an object that is otherwise known only by its type.
    fn keeps(&self, owner: Type, field: &str) -> bool;

    /// Whether a model may read the elements of an array one by one. A load mixes them in any case.
    fn keeps_rows(&self, element: Type) -> bool;

    /// Whether a package is the program's own, and not a library's.
    fn is_own(&mut self, package: &str) -> bool;

    /// Whether a value of this type makes requests.
    fn is_client(&mut self, ty: Type) -> bool;

    /// Who calls the methods of a program's type that is made into this interface.
    fn callers_of(&mut self, interface: Type) -> Callers;

    /// The libraries' interfaces that a program's type implements. A library can assert it to any of them.
    fn library_interfaces(&mut self, concrete: Type) -> Vec<Type<'a>>;

    /// Whether a value of an interface may be of a type that is not the program's own.
    fn has_library_implementer(&mut self, interface: Type) -> bool;

    /// For the type of a map of feature gates, where a value has the boolean that says whether its gate is on.
    fn switch_of_gates(&self, map: Type) -> Option<u64>;

    /// What a field of a type means, whatever was stored in it.
    fn label(&self, owner: Type, field: &str) -> Option<Label>;

    /// Whether what an inlined function stores should be shown to the models.
    fn wants_stores_of(&self, function: Symbol) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Follow,
    /// Followed if it is handed a client. Otherwise it is looked into only for the types of its results.
    FollowWithClient,
    /// Followed if it is handed a client or an API object, and otherwise skipped.
    FollowWithObject,
    /// Looked into only for the types of its results. Its arguments escape.
    Peek,
    /// Its arguments escape, and its results are unknown.
    Skip,
    /// It neither keeps nor changes its arguments, as a logger does not. It may call closures and methods.
    Ignore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracking {
    /// Only the type is known. What is stored in it escapes, and what is loaded is unknown.
    TypeOnly,
    /// Each place that allocates it has fields of its own.
    Fields,
    /// The same, and a field that a parser may fill is taken for a setting.
    Configuration,
    /// The same as `Fields`, and callers that pass different objects are kept apart.
    Client,
    /// An API object. Only the fields that the policy keeps are tracked, and callers that pass different types
    /// are kept apart.
    Kind,
    /// The same, but its kind is data, so callers that pass different objects are kept apart.
    Identity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callers {
    /// A library, whose calls are not seen: a reconciler, a handler.
    Library,
    /// The program. Its calls are seen, unless the value escaped on the way.
    Program,
    /// Only the calls that are seen count: a client has methods that nothing uses.
    OnlySeen,
}
