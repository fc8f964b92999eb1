//! The probe file format, the built-in catalogue, and how a probe turns into needs.

pub mod catalogue;
mod condition;
mod documents;
mod facts;
pub mod format;
mod load;
mod needs;
mod scalars;
mod truth;
mod typed_need;
mod validate;
mod watch;
mod what_if;

pub use documents::documents;
pub use facts::Facts;
pub use format::{ApiVersion, Phase, ProbeFile};
pub use load::{Probe, ProbeError};
pub use needs::SecondAccount;
pub use scalars::{Located, Parsed};
pub use typed_need::TypedNeed;
pub use validate::{url as validate_url, verb as validate_verb};
pub use watch::{WatchRequest, Watched};

#[cfg(test)]
mod tests;
