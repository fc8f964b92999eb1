//! What the interpreter remembers about the code that is called, by the program or by a library.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Shape;
use super::context::{ContextId, Made};
use super::policy::Treatment;
use super::runtime::Builtin;
use super::value::{ObjectId, Value};
use crate::analysis::go::executable::{FunctionId, TypeId};

/// What is remembered about a function that is called.
#[derive(Clone, Copy)]
pub struct Callee {
    pub builtin: Option<Builtin>,
    pub treatment: Treatment,
    pub has_model: bool,
    pub is_closure: bool,
    pub is_generic: bool,
    pub argument_words: usize,
    pub argument_bytes: i32,
    /// How many contexts it has at each level of detail.
    pub contexts: [usize; 4],
    /// The most fuel that one run took, with the runs inside it.
    pub cost: i64,
    /// Whether a model noted something in it, or in what it calls.
    pub is_notable: bool,
}

/// For each concrete type, its values.
type TypedValues = Vec<(TypeId, Value)>;

#[derive(Default)]
pub struct Callbacks {
    /// How many of the escaped callbacks have been looked at.
    pub(super) next: usize,
    /// The contexts that are called back, by what must be made for that.
    pub runs: FxHashMap<Made, Vec<Run>>,
    /// The methods that run only if a call with a lost receiver fits them.
    pub(super) waiting: Vec<(usize, TypeId, u64)>,
    /// Those that run in doubt, once all that surely does has settled.
    pub(super) doubtful: Vec<(usize, FunctionId, Option<TypeId>)>,
    pub(super) unknown_calls: FxHashMap<u64, Vec<Shape>>,
    /// The closures and methods that some call was seen to reach.
    pub(super) called: FxHashSet<FunctionId>,
    /// The escaped values of the program's own types.
    pub(super) escaped: TypedValues,
    /// For each interface that is called on an unknown value: who does that, and the escaped values that fit.
    pub(super) implementers: FxHashMap<TypeId, (FxHashSet<ContextId>, TypedValues)>,
    pub(super) hooks: Vec<(ContextId, ObjectId)>,
    /// The contexts that call through a word which holds nothing yet.
    pub(super) stuck: FxHashSet<ContextId>,
    pub(super) has_given_up: bool,
}

/// One context that code which is not followed calls.
#[derive(Clone, Copy)]
pub struct Run {
    pub context: ContextId,
    /// Its position among the escaped callbacks.
    pub callback: usize,
    pub is_doubtful: bool,
    pub needs: Option<Made>,
}
