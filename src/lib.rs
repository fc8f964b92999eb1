//! Finds the RBAC gaps of a Kubernetes operator.
//!
//! This is the library behind `kubectl rbac-probe`. It lets a program load a [`Probe`], make a
//! [`Run`] and read a [`report::Report`].

#[doc(hidden)]
#[allow(missing_docs)]
pub mod analysis;
mod authorizer;
mod cli;
mod cluster;
mod engine;
mod error;
mod gather;
mod image;
mod learn;
mod manifests;
mod model;
mod olm;
mod plan;
mod probe;
mod rbac;
mod record;
mod remedy;
mod render;
pub mod report;
mod run;
mod snapshot;
mod sources;
mod team;
mod workload;
mod yaml;

#[doc(hidden)]
pub use cli::main;
pub use error::Error;
pub use probe::{Probe, ProbeError};
pub use run::Run;
