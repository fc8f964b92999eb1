//! All that is known of the Operator Lifecycle Manager. Nothing here does I/O.

mod bundle;
mod csv;
mod group;
mod installer;
mod labels;
pub mod subscription;

pub use bundle::{is_bundle, objects_of};
pub use csv::Csv;
pub use group::OperatorGroup;
pub use installer::Install;
pub use labels::{OWNER, copied_from, owner, packaged_version, pending, status_messages};
