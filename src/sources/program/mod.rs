//! A program as a source. `analysis` finds its calls, and here they meet one installation.
//!
//! Nothing here looks at what the account is granted, since that is what is under test.
//!
//! | File | Its one job |
//! |---|---|
//! | `settings.rs` | Look up a setting of the program in the workload |
//! | `startup.rs` | Say whether this start of the program gets to a call |
//! | `resources.rs` | Name the resource of a kind |
//! | `scopes.rs` | Say where a call goes, and what the operator watches |
//! | `needs.rs` | Gather the needs, each with its call path |
//! | `calls.rs`, `elections.rs`, `grants.rs`, `losses.rs` | Turn each part of a program into needs or omissions |

mod calls;
mod elections;
mod grants;
mod jars;
mod losses;
mod needs;
mod resources;
mod scopes;
mod settings;
mod source;
mod startup;

pub use jars::{JAR_FORMAT, read_jars};
pub use source::{Binary, FORMAT};
