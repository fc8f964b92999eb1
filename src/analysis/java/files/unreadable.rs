//! Why a class path cannot be read.

/// Each is a clause about the program.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unreadable {
    #[error("{file} is damaged: {cause}")]
    Damaged { file: String, cause: String },
    #[error("it is past the limit of {0}")]
    Limit(&'static str),
    #[error("its main class {0} is not on its class path")]
    NoMain(String),
    #[error("it uses the official Java client, whose calls are not read")]
    OfficialClient,
    #[error("its class path has no fabric8, which is the Java client that is read")]
    NoClient,
}

impl Unreadable {
    pub(super) fn damaged(file: &str, cause: impl ToString) -> Self {
        Self::Damaged { file: file.chars().take(300).collect(), cause: cause.to_string() }
    }
}
