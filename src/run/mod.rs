//! The one entry point, for the command line and the library alike: it opens the inputs and runs a
//! command on them.

pub mod files;
mod library;
mod manifest_files;
mod options;
mod started;
mod supervise;
mod wait;

pub use options::{GrantInput, Limits, Offline, Run, SourceInput, WhoInput};
pub use started::Started;
