//! Reads the cluster or the manifests once, so that a whole run sees one state.

mod fate;
mod hooks;
mod memo;
mod namespaces;
mod objects;
mod read;
mod state;
mod targets;
mod tenant;
mod upgrade;
mod warnings;

pub use namespaces::Closed;
pub use state::Snapshot;
pub use targets::Targets;
