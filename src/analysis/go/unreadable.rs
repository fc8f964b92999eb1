//! Why a file cannot be read as a Go program.

/// The largest file that is read.
pub const MAX_BYTES: u64 = 512 << 20;

/// Each message is one sentence that follows the file's name, and says what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it is not a Go program, so give its needs with --probe, or its log with --from")]
    NotGo,
    #[error("it is a {0} executable, so give the Linux one from the operator's image instead")]
    OtherSystem(&'static str),
    #[error("it is built for neither amd64 nor arm64, so give the operator's build for one of those")]
    OtherArchitecture,
    #[error("it is packed with UPX, so unpack a copy with `upx -d` and give that")]
    Packed,
    #[error("it is cut short or damaged, so copy it from the operator's image again")]
    Damaged,
    #[error("its Go tables are obfuscated or damaged, so give a plain build, or its needs with --probe")]
    Obfuscated,
    #[error("it was built with {0}, older than Go 1.18, so give its source or its log with --from")]
    TooOld(String),
    #[error("it was built with {0}, whose tables this release cannot read, so upgrade rbac-probe")]
    TooNew(String),
    #[error("it is larger than the limit of {} MiB, so give its needs with --probe", MAX_BYTES >> 20)]
    TooLarge,
}
