//! All that is known of the Operator Lifecycle Manager. Nothing here does I/O.

mod csv;
mod group;
mod installer;
mod labels;

pub use csv::Csv;
pub use group::OperatorGroup;
pub use installer::Install;
pub use labels::{OWNER, copied_from, is_pending, owner, packaged_version, place_bundle, status_messages};
