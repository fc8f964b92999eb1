//! Reads container images from registries and archives, and owns the disk cache.
//!
//! It knows nothing of needs, and imports nothing from the rest of the crate. Nothing in an image
//! is executed or unpacked.
//!
//! [`pull`] and [`Archive`] give an [`Image`], whose [`Files`] read layers on demand. A [`Launch`]
//! finds the program among them.

mod archive;
mod cache;
mod challenge;
mod credentials;
mod digest;
mod downloads;
mod error;
mod files;
mod launch;
mod layer;
pub mod limits;
mod manifest;
mod opened;
mod process;
mod pull;
mod pull_secrets;
mod reference;
mod registry;
mod remote;
mod repository;
mod shell;
mod spool;
mod store;

pub use archive::{Archive, is_layout};
pub use digest::Digest;
pub use downloads::{Downloads, Event};
pub use error::Error;
pub use files::Files;
pub use launch::{Launch, Program};
pub use opened::Image;
pub use process::Process;
pub use pull::pull;
pub use pull_secrets::PullSecrets;
pub use reference::{Mirror, Reference, Running, parse_reference};
pub use store::is_tar;
