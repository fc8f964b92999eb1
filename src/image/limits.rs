//! How much an image may ask of us. Whoever writes a Deployment chooses the image and its host.

use std::time::{Duration, Instant};

use super::error::Error;

/// A manifest, an index or a config. The distribution spec asks that 4 MB work.
pub const DOCUMENT_BYTES: u64 = 4 << 20;
/// The most manifests that are read to find the one for Linux.
pub const MANIFESTS: usize = 16;
/// overlayfs stops at 128.
pub const LAYERS: usize = 256;
/// What is downloaded of one image.
pub const IMAGE_BYTES: u64 = 2 << 30;
/// What is downloaded in one run.
pub const RUN_BYTES: u64 = 4 << 30;
/// What the layers that are read may expand to.
pub const EXPANDED_BYTES: u64 = 8 << 30;
pub const ENTRIES: usize = 500_000;
/// The names and link targets of all entries, which are kept in memory.
pub const NAME_BYTES: usize = 64 << 20;
/// One name or link target. Linux's own limit.
pub const PATH_BYTES: usize = 4 << 10;
/// The tar reader holds long names and extended headers in memory, whatever their size.
pub const HEADER_BYTES: u64 = 1 << 20;
/// An executable, in an image or by itself. It is read into memory.
pub const PROGRAM_BYTES: u64 = 512 << 20;
/// Several images are read at once, but a larger program than this is in memory only in its turn.
pub const SMALL_PROGRAM_BYTES: u64 = 128 << 20;
/// A start-up script.
pub const SCRIPT_BYTES: u64 = 64 << 10;
/// What variables and arguments add to a script or a watches file.
pub const SUBSTITUTED_BYTES: u64 = 1 << 20;
/// A template or a list of tasks.
pub const TEXT_BYTES: u64 = 4 << 20;
/// Linux's own limit.
pub const LINKS: usize = 40;

/// For a registry's first answer.
pub const ANSWER_TIME: Duration = Duration::from_secs(5);
/// Once it has answered, it may be silent for this long, as a mirror is while it fetches for itself.
pub const STALL_TIME: Duration = Duration::from_secs(15);
pub const HELPER_TIME: Duration = Duration::from_secs(10);
pub const IMAGE_TIME: Duration = Duration::from_secs(300);

/// When the work on one image must end.
#[derive(Clone, Copy)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn start() -> Self {
        Self(Instant::now() + IMAGE_TIME)
    }

    pub fn check(self) -> Result<(), Error> {
        if Instant::now() > self.0 {
            return Err(Error::Limit(format!("it took longer than the limit of {} s", IMAGE_TIME.as_secs())));
        }
        Ok(())
    }
}

pub fn too_large(what: &str, limit: u64) -> Error {
    let limit = match limit.ilog2() {
        30.. => format!("{} GiB", limit >> 30),
        20.. => format!("{} MiB", limit >> 20),
        _ => format!("{} KiB", limit >> 10),
    };
    Error::Limit(format!("{what} is larger than the limit of {limit}"))
}

pub fn too_many(things: &str, limit: usize) -> Error {
    Error::Limit(format!("it has more than the limit of {limit} {things}"))
}
