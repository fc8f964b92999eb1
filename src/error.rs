//! The library's public error.

/// Why there is no report: a bad argument, an unreadable input, or no connection.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
}

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self { message }
    }
}
