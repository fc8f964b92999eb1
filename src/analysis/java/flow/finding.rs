//! What a run of one context shows of the program.

use std::rc::Rc;

use super::super::files::ClassId;
use super::value::{Handle, Value};
use crate::analysis::program::{Doubt, Entry, Operation, Why};

pub struct Found {
    pub finding: Finding,
    pub op: usize,
    /// The class whose declaration it follows from, if it is not from the operation itself.
    pub declared_by: Option<(ClassId, Entry)>,
}

#[derive(Clone)]
pub enum Finding {
    Request(Request),
    Loss(Why),
    /// A leader election with this type of lock, which is renewed in these ways.
    Election {
        lock: &'static str,
        renewals: &'static [Operation],
        namespace: Value,
        name: Value,
    },
    /// The properties of a rule that is built, or of a binding's `roleRef`.
    Rule(Rc<[(&'static str, Value)]>),
    RoleRef {
        kind: Value,
        name: Value,
    },
    /// A reconciler is registered, whose annotation names these namespaces.
    Reconciler {
        name: String,
        namespaces: Vec<String>,
    },
    /// The SDK's controllers are told to watch these namespaces.
    Watches(Value),
    Fact(Fact),
}

#[derive(Clone)]
pub struct Request {
    pub operation: Operation,
    pub handle: Handle,
    pub doubt: Option<Doubt>,
    /// It is made only if the program has this fact somewhere, and then only perhaps.
    pub depends_on: Option<Fact>,
}

/// Something that is done in one place, and changes what is asked for in others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// A client is given a default namespace.
    MovesClient,
    /// The rules of a role are read, perhaps to be copied into another.
    CopiesRules,
    /// A workflow that is built in code has a precondition.
    HasPrecondition,
    /// The code decides whether dependent resources are applied or updated.
    ChoosesApply,
    BlocksOwnerDeletion,
}
