//! Why a run ends without a report.

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// An argument or an input is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The workload does not exist, or not yet.
    #[error("{0}")]
    NotFound(String),
    /// The cluster could not be asked, or there was nothing to ask it.
    #[error("{0}")]
    Unanswered(String),
}

impl From<String> for RunError {
    fn from(cause: String) -> Self {
        Self::Invalid(cause)
    }
}
