//! Abstract interpretation of a Go program: what each word may hold, and which settings lead to each call.
//!
//! It knows Go and its runtime, and nothing of Kubernetes. A [`Policy`] says which code to follow, and a
//! [`Library`] stands in for the rest. docs/maintainers/reader.md explains the method, and which way each approximation errs.
//!
//! | Files | Their job |
//! |---|---|
//! | `guard`, `value`, `bytes` | The domain: conditions on settings, and sets of atoms under such conditions |
//! | `object`, `allocation`, `heap`, `fields`, `maps`, `strings` | Memory outside the running function |
//! | `escape`, `escaped` | What gets out of sight, so that the rest can be trusted |
//! | `body`, `state`, `frame`, `arithmetic`, `compare`, `operations`, `interpreter` | One run of one function |
//! | `calls`, `callees`, `dispatch`, `runtime`, `signature`, `peek` | Calls |
//! | `context`, `explore`, `callbacks` | The fixed point over all functions |
//! | `reach` | Which contexts the program gets to, once that is reached |
//! | `limits` | Every cap |

mod allocation;
mod arithmetic;
mod body;
mod bytes;
mod callbacks;
mod callees;
mod calls;
mod cells;
mod compare;
mod context;
mod dispatch;
mod escape;
mod escaped;
mod explore;
mod fields;
mod frame;
mod guard;
mod heap;
mod interner;
mod interpreter;
mod library;
pub mod limits;
mod machine;
mod maps;
mod object;
mod operations;
mod peek;
mod policy;
mod reach;
mod runtime;
mod signature;
mod state;
mod strings;
mod value;

pub use body::{Body, Exit, Shape};
pub use callbacks::NO_CALLER;
pub use compare::Outcome;
pub use context::{ContextId, Edge, EdgeKind, Gap, Made, Site, Words};
pub use escape::RESULTS;
pub use escaped::{Callback, Holder};
pub use guard::Guard;
pub use interner::Interner;
pub use interpreter::Interpreter;
pub use library::Library;
pub use machine::Machine;
pub use object::Role;
pub use policy::{Callers, Policy, Tracking, Treatment};
pub use reach::{Graph, Reach};
pub use signature::{Argument, Parameter};
pub use value::{Atom, Case, Label, Value};
