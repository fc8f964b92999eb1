//! YAML in and out. It knows nothing of the rest of the program.

mod read;
mod write;

pub use read::*;
pub use write::{block, block_down_to, flow, scalar};
