//! What the calls of fabric8 and the Java Operator SDK mean, and the [`Program`](crate::analysis::program::Program)
//! that they add up to.
//!
//! | File | Its one job |
//! |---|---|
//! | `fabric8.rs` | Start a chain of the client's DSL, and take it a step on |
//! | `requests.rs` | Say what the last step of a chain asks for |
//! | `builders.rs` | Follow the builders of rules, role references and generic resources |
//! | `sdk.rs` | The calls of the SDK |
//! | `declarations.rs` | What the SDK does for a reconciler or a dependent resource |
//! | `passing.rs` | Every other method of theirs, which only passes objects on |
//! | `reach.rs`, `keys.rs`, `grants.rs`, `summary.rs` | Turn the findings into a program |

mod builders;
mod declarations;
mod fabric8;
mod grants;
mod keys;
mod passing;
mod reach;
mod requests;
mod sdk;
mod summary;

pub use declarations::{ALL_NAMESPACES, CURRENT_NAMESPACE};
pub use summary::summarise;

use super::files::{Origin, simple_name};
use super::flow::{Finding, Invocation, Machine, Models, Value};
use crate::analysis::program::Why;

pub const MODELS: Models =
    Models { call, manage: declarations::manage, entry: declarations::entry, is_bean: declarations::is_bean };

fn call(machine: &mut Machine, invocation: &Invocation) -> Value {
    let result = match machine.classes.origin(invocation.declared_by) {
        Origin::Fabric8 => builders::call(machine, invocation).or_else(|| fabric8::call(machine, invocation)),
        Origin::Sdk => sdk::call(machine, invocation),
        _ => official_client(machine, invocation),
    };
    result.unwrap_or_else(|| passing::call(machine, invocation))
}

/// All but its models and a few helpers may make a request.
fn official_client(machine: &mut Machine, invocation: &Invocation) -> Option<Value> {
    let owner = machine.classes.name(invocation.declared_by);
    if !["/models/", "/custom/", "/common/", "Exception", "/Yaml", "/JSON"]
        .iter()
        .any(|part| owner.contains(part))
    {
        let class = simple_name(&owner);
        machine.report(Finding::Loss(Why::UnknownMethod(format!("{class} of the official Java client"))));
    }
    None
}
