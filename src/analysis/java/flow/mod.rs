//! An abstract interpreter for bytecode. A value is the set of things that a reference may be.
//!
//! A method is interpreted once for each *context*: the kinds and objects that its arguments hold. So a generic
//! helper is read anew for each kind, and kinds do not mix. Contexts share *cells*, such as fields and results,
//! and a context runs again whenever a cell that it has read grows.
//!
//! What comes from code that is not followed is an explicit [`Token::Foreign`], never the empty set. So a call
//! that is resolved for one kind still shows that it may have others.
//!
//! | File | Its one job |
//! |---|---|
//! | `value.rs`, `narrowing.rs` | What a value is, and what a declared type leaves of it |
//! | `machine.rs` | Contexts, cells, and the work list |
//! | `interpreter.rs` | Run one context |
//! | `calls.rs` | Find the code that a call runs |
//! | `objects.rs` | Create objects, with the methods that others call back, and keep their fields |
//! | `platform.rs` | Calls of collections, and of all other code that is neither followed nor modelled |
//! | `solver.rs` | Start from the program's entries, and go on until nothing changes |

mod calls;
mod finding;
mod interpreter;
mod machine;
mod narrowing;
mod objects;
mod platform;
mod solver;
mod value;

pub use finding::{Fact, Finding, Found, Request};
pub use machine::{ContextId, Invocation, Machine, Models, Reach};
pub use value::{Handle, KindId, Namespace, Selection, Token, Value};
