//! How much an image may ask of us. Whoever writes a Deployment chooses the image and its host.

use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::error::Error;

/// A manifest, an index or a config. The distribution spec asks that 4 MB work.
pub const DOCUMENT_BYTES: u64 = 4 << 20;
/// The answer of a token service.
pub const TOKEN_BYTES: u64 = 1 << 20;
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
pub const PROGRAM_BYTES: u64 = crate::analysis::go::MAX_BYTES;
/// Several images are read at once, but a larger program than this is in memory only in its turn.
pub const SMALL_PROGRAM_BYTES: u64 = 128 << 20;
/// How many images are started at once, and how many small programs are analysed side by side.
pub const AT_ONCE: usize = 3;
/// A start-up script.
pub const SCRIPT_BYTES: u64 = 64 << 10;
/// What variables and arguments add to a script or a watches file.
pub const SUBSTITUTED_BYTES: u64 = 1 << 20;
/// A template or a list of tasks.
pub const TEXT_BYTES: u64 = 4 << 20;
/// Linux's own limit.
pub const LINKS: usize = 40;

/// For the name lookup, the connection and the TLS handshake. One dead name server costs 5 s.
pub const CONNECT_TIME: Duration = Duration::from_secs(30);
/// Until an answer starts. A pull-through mirror may first fetch for itself.
pub const ANSWER_TIME: Duration = Duration::from_secs(60);
/// A silence within an answer.
pub const STALL_TIME: Duration = Duration::from_secs(15);
/// The longest `Retry-After` that is waited for.
pub const PAUSE_TIME: Duration = Duration::from_secs(60);
pub const HELPER_TIME: Duration = Duration::from_secs(10);
pub const IMAGE_TIME: Duration = Duration::from_secs(300);

/// When the work on one image must end.
#[derive(Clone, Copy)]
pub struct Deadline {
    end: Instant,
    /// It is the run's, which comes before the image's own.
    is_of_run: bool,
}

impl Deadline {
    pub fn start() -> Self {
        Self { end: Instant::now() + IMAGE_TIME, is_of_run: false }
    }

    pub fn at_most(self, end_of_run: Instant) -> Self {
        if end_of_run < self.end { Self { end: end_of_run, is_of_run: true } } else { self }
    }

    /// The time that is left.
    pub fn check(self) -> Result<Duration, Error> {
        match self.end.checked_duration_since(Instant::now()) {
            Some(left) => Ok(left),
            None if self.is_of_run => Err(Error::OutOfTime),
            None => Err(Error::TooSlow { seconds: IMAGE_TIME.as_secs() }),
        }
    }

    /// `None` if `work` takes longer than `limit`. It blocks, since layers are read by blocking
    /// decoders, and so is for a runtime's blocking threads.
    pub(super) fn wait<T>(self, limit: Duration, work: impl Future<Output = T>) -> Result<Option<T>, Error> {
        let limit = limit.min(self.check()?);
        let done = Handle::current().block_on(async { tokio::time::timeout(limit, work).await });
        self.check()?;
        Ok(done.ok())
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
