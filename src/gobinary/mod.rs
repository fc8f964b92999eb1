//! Finds the calls to the API server in the bytes of a Go executable. It does no I/O, and executes nothing.
//!
//! Each folder uses only those before it:
//!
//! | Folder | Its one job |
//! |---|---|
//! | `executable/` | Read the tables that the Go runtime needs, so that stripping leaves them |
//! | `isa/` | Lower amd64 and arm64 to a few neutral operations |
//! | `flow/` | Work out what each register may hold at each call, and what settings it lies behind |
//! | `knowledge/` | Say what calls into client-go, controller-runtime and the flag packages mean |

mod executable;
mod flow;
mod isa;
mod knowledge;
mod program;
#[cfg(test)]
mod tests;
mod unreadable;
mod when;

pub use executable::is_executable;
pub use program::*;
pub use unreadable::Unreadable;
pub use when::*;

use crate::image::limits::PROGRAM_BYTES;

/// Goes up whenever the same executable may give another [`Program`], so that cached ones are dropped.
pub const ANALYSER_VERSION: u32 = 4;

/// Reads an executable. The work is bounded by its size.
pub fn read(bytes: &[u8]) -> Result<Program, Unreadable> {
    if bytes.len() as u64 > PROGRAM_BYTES {
        return Err(Unreadable::TooLarge);
    }
    let executable = executable::Executable::open(bytes)?;
    let module = executable.build.own_module().map(|module| (module.path.clone(), module.version.clone()));
    Ok(Program { module, ..knowledge::analyse(&executable)? })
}
