//! The team's file: what a team has decided about each of its workloads.

mod accept;
mod entries;
mod format;

pub use entries::{DEFAULT_PATH, Team};
pub use format::TeamFile;
