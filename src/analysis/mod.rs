//! Finds what a program asks of the API server, from its bytes. It does no I/O, executes nothing, and imports
//! nothing from the rest of the crate, so `tests/reader` compiles it alone.
//!
//! [`program`] is the result: plain data that depends on no workload and no cluster. [`go`] reads it from a Go
//! executable, and [`java`] from jars. docs/maintainers/ explains both methods.

pub mod go;
pub mod java;
pub mod program;
