//! Reads container images from registries and archives, and owns the disk cache.
//!
//! It knows nothing of needs, and of the rest of the crate only how to verify a certificate.
//! Nothing in an image is executed or unpacked.
//!
//! [`pull`] and [`Archive`] give an [`Image`], whose [`Files`] read layers on demand. A [`Launch`]
//! finds the program among them.

mod address;
mod archive;
mod authorities;
mod branches;
mod cache;
mod challenge;
mod client;
mod credentials;
mod digest;
mod downloads;
mod error;
mod expansion;
mod files;
mod launch;
mod layer;
pub mod limits;
mod lines;
mod manifest;
mod mirror;
mod opened;
mod process;
mod pull;
mod pull_secrets;
mod reference;
mod registry;
mod remote;
mod repository;
mod retry;
mod shell;
mod spool;
mod store;
mod word;

pub use archive::{Archive, is_layout};
pub use digest::Digest;
pub use downloads::{Downloads, Event};
pub use error::Error;
pub use files::{File, Files};
pub use launch::{Launch, Program};
pub use mirror::Mirror;
pub use opened::Image;
pub use process::Process;
pub use pull::{Request, pull};
pub use pull_secrets::PullSecrets;
pub use reference::{Running, parse_reference};
pub use shell::program_in;
pub use store::is_tar;
