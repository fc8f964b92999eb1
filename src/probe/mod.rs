//! The probe file format, the built-in catalogue, and how a probe turns into needs.

pub mod catalogue;
mod condition;
mod facts;
pub mod format;
mod load;
mod needs;
mod scalars;
mod truth;
mod validate;
mod watch;
mod what_if;

pub use facts::Facts;
pub use format::{Phase, ProbeFile};
pub use load::{Probe, ProbeError};
pub use needs::SecondAccount;
pub use validate::{url as validate_url, verb as validate_verb};
pub use watch::{WatchRequest, Watched};

#[cfg(test)]
mod tests;
