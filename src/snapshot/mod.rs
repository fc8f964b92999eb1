//! Reads the cluster or the manifests once, so that a whole run sees one state.

mod read;
mod state;
mod targets;

pub use state::Snapshot;
pub use targets::Targets;
