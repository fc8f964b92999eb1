//! A Go executable as a source. `gobinary` finds its calls, and here they meet one installation.
//!
//! | File | Its one job |
//! |---|---|
//! | `startup.rs` | Settle the conditions on a call from the workload's settings |
//! | `resources.rs` | Name the resource of a Go type |
//! | `scopes.rs` | Say where a call goes, and what the operator watches |
//! | `requests.rs` | Turn calls into requests, and leave omissions where that fails |
//! | `weigh.rs` | Decide what is required, with the operator's roles as further evidence |

mod grants;
mod requests;
mod resources;
mod scopes;
mod source;
mod startup;
mod weigh;

pub use source::{Binary, FORMAT};
