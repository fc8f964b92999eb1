//! Why an image could not be read. Each message is a clause that follows the image's name.
//!
//! None holds a URL or a registry's own words, since either can carry a credential.

use std::io;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it is not an image reference, such as registry.example/team/operator:1.2")]
    Reference,
    #[error("{host} cannot be reached: {cause}")]
    Unreachable { host: String, cause: String },
    /// The connection was made, and then reset or closed too early, or a download stalled.
    #[error("{host} cannot be reached: {cause}")]
    Dropped { host: String, cause: String },
    #[error("{host} cannot be reached: no answer in {seconds} s")]
    Silent { host: String, seconds: u64 },
    /// It answers, but in a way that is not followed.
    #[error("{host} cannot be used: {cause}")]
    Unusable { host: String, cause: String },
    #[error("{host} does not speak TLS")]
    NoTls { host: String },
    #[error("the certificate of {host} is not trusted: {cause}")]
    Untrusted { host: String, registry: String, cause: String },
    #[error("{host} is limiting the rate of pulls")]
    RateLimited { host: String, retry_after: Option<Duration> },
    /// Most registries do not tell a private image from one that does not exist.
    #[error("{host} refuses it {tried}, so it is private or does not exist")]
    Denied { host: String, tried: String },
    #[error("{host} does not have it")]
    NotFound { host: String },
    #[error("{host} answered with HTTP status {status}")]
    Status { host: String, status: u16, retry_after: Option<Duration> },
    #[error("{0}")]
    Limit(String),
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// It is sound, but not what was looked for.
    #[error("{0}")]
    Unsuitable(String),
    /// Other images have used up what the run may download.
    #[error("{0}")]
    Budget(String),
    #[error("it took longer than the limit of {seconds} s")]
    TooSlow { seconds: u64 },
    #[error("the time that the run has for images ran out")]
    OutOfTime,
    #[error("the plugin failed on it")]
    Panicked,
}

impl Error {
    /// Whether the registry or the network failed, so that a later try may go better.
    pub fn is_temporary(&self) -> bool {
        matches!(
            self,
            Self::Unreachable { .. }
                | Self::Dropped { .. }
                | Self::Silent { .. }
                | Self::RateLimited { .. }
                | Self::Status { status: 408 | 500.., .. }
                | Self::TooSlow { .. }
                | Self::OutOfTime
        )
    }
}

/// Our own errors pass through decompressors and the tar reader inside an `io::Error`.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::Damaged(error.to_string()))
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
