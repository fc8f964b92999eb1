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

/// The 28 of the client-go v0.28 that an executable was built with. Its code is not read.
pub fn client_go_minor(bytes: &[u8]) -> Option<u32> {
    let build = executable::Executable::build_of(bytes)?;
    // A build from before Go 1.18 lists its modules in another way, and is older than client-go v0.24.
    let Some(version) = build.version_of("k8s.io/client-go") else {
        return (build.minor()? < 18).then_some(0);
    };
    version.strip_prefix("v0.")?.split('.').next()?.parse().ok()
}
