//! The images of a workload's containers, as a source of needs.
//!
//! `fetcher` gets each image once. `contents` finds what a container runs of it, which is cached and
//! depends on no cluster. `containers` turns that into needs.

mod advice;
mod archives;
mod containers;
mod contents;
mod fetcher;
mod sdk;

pub use archives::Archives;
pub use containers::{ContainerImage, Images};
pub use contents::{Reading, launch};
pub use fetcher::{Fetcher, Wanted};
