//! Why a request to the API server gave no answer.

use http::StatusCode;

use crate::model::RunError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    /// The server's own answer.
    #[error("{message}")]
    Status { code: StatusCode, message: String },
    /// No answer, or one that is not the API server's.
    #[error("{0}")]
    Transport(String),
    #[error("{0}")]
    Stopped(String),
}

impl ApiError {
    pub fn is(&self, wanted: StatusCode) -> bool {
        matches!(self, Self::Status { code, .. } if *code == wanted)
    }

    pub fn is_forbidden(&self) -> bool {
        self.is(StatusCode::FORBIDDEN)
    }
}

impl From<ApiError> for RunError {
    fn from(error: ApiError) -> Self {
        Self::Unanswered(error.to_string())
    }
}
