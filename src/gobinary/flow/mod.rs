//! Abstract interpretation of a Go program: what each word may hold, and which settings lead to each call.
//!
//! It knows Go and its runtime, and nothing of Kubernetes. A [`Scope`] says which code to follow,
//! and a [`Library`] stands in for the rest.
//!
//! - A register or a slot holds a [`Value`], which is a set of [`Atom`]s.
//! - A function is interpreted once for each context, and again whenever something that it read changes.
//! - Objects are told apart by where they are allocated. A pointer of unknown origin stands for all of its type.
//! - A branch on a flag or a variable of the environment adds to the [`Guard`] of the code behind it.
//! - All work is paid for from one supply of fuel, so that no input runs for long.

mod arithmetic;
mod body;
mod calls;
mod cells;
mod choice;
mod compare;
mod context;
mod explore;
mod frame;
mod guard;
mod heap;
mod interner;
mod interpreter;
mod library;
mod machine;
mod maps;
mod reach;
mod runtime;
mod scope;
mod signature;
mod state;
mod value;

pub use context::{ContextId, Made, Site, Words};
pub use explore::NO_CALLER;
pub use guard::Guard;
pub use interner::Interner;
pub use library::Library;
pub use machine::Machine;
pub use reach::{Graph, Reach};
pub use scope::{Callers, Scope, Tracking, Treatment};
pub use value::{Atom, Label, Value};

use super::executable::FunctionId;

/// Interprets the functions that the runtime starts, and all that they lead to.
pub fn explore<'a>(machine: &mut Machine<'a>, library: &mut dyn Library<'a>, starts: &[FunctionId]) -> Graph {
    let mut interpreter = interpreter::Interpreter::new(machine, library);
    let roots = interpreter.explore(starts);
    interpreter.graph(roots)
}
