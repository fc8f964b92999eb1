//! The images of a workload's containers, as a source of needs.
//!
//! `fetcher` gets each image once, when `schedule` says. `contents` finds what a container runs of it,
//! which is cached and depends on no cluster. `container` turns that into needs, and `pod` adds them up.

mod advice;
mod archives;
mod container;
mod contents;
mod fetcher;
mod java;
mod pod;
mod schedule;
mod sdk;

pub use archives::Archives;
pub use container::ContainerImage;
pub use contents::{Reading, launch};
pub use fetcher::{Fetcher, Wanted};
pub use pod::Images;
