//! Finds the calls to the API server in a Go executable.
//!
//! Each folder uses only those before it:
//!
//! | Folder | Its one job |
//! |---|---|
//! | `executable/` | Read the tables that the Go runtime needs, so that stripping leaves them |
//! | `isa/` | Lower amd64 and arm64 to a few neutral operations |
//! | `flow/` | Work out what each register may hold at each call, and which settings lead there |
//! | `models/` | Say what calls into Kubernetes' libraries and the flag packages mean |

pub mod executable;
pub mod flow;
pub mod isa;
pub mod models;
mod unreadable;

pub use executable::is_executable;
pub use unreadable::{MAX_BYTES, Unreadable};

use super::program::Program;

/// Reads an executable. The work is bounded by its size.
pub fn read(bytes: &[u8]) -> Result<Program, Unreadable> {
    let executable = executable::Executable::open(bytes)?;
    let mut analysis = models::Analysis::run(&executable)?;
    Ok(analysis.summarise())
}
