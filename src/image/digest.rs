//! Content digests, and a reader that holds its input to one.

use std::fmt;
use std::io::{self, Read};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::digest::DynDigest;
use sha2::{Sha256, Sha512};

use super::error::Error;

/// `sha256:HEX` or `sha512:HEX`, and so safe in a URL or a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub fn parse(text: &str) -> Option<Self> {
        let hex = match text.split_once(':')? {
            ("sha256", hex) if hex.len() == 64 => hex,
            ("sha512", hex) if hex.len() == 128 => hex,
            _ => return None,
        };
        hex.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f')).then(|| Self(text.into()))
    }

    pub fn of(bytes: &[u8]) -> Self {
        Self(format!("sha256:{}", hex(&<Sha256 as sha2::Digest>::digest(bytes))))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn hex(&self) -> &str {
        &self.0["sha256:".len()..]
    }

    /// As `docker images` abbreviates it.
    pub fn short(&self) -> &str {
        &self.0[.."sha256:".len() + 12]
    }

    pub fn verify(&self, bytes: &[u8]) -> Result<(), Error> {
        io::copy(&mut self.verifying(bytes), &mut io::sink())?;
        Ok(())
    }

    /// The reader fails at its end if what it gave does not match.
    pub fn verifying<R: Read>(&self, input: R) -> Verifying<R> {
        let hasher: Box<dyn DynDigest> = if self.0.starts_with("sha512") {
            Box::new(Sha512::default())
        } else {
            Box::new(Sha256::default())
        };
        Verifying { input, expected: self.clone(), hasher }
    }

    fn mismatch(&self) -> Error {
        Error::Damaged(format!("{} does not match its digest", self.short()))
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).join("")
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not a SHA-256 or SHA-512 digest")
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub struct Verifying<R> {
    input: R,
    expected: Digest,
    hasher: Box<dyn DynDigest>,
}

impl<R: Read> Read for Verifying<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        let is_at_end = count == 0 && !buffer.is_empty();
        if is_at_end && hex(&self.hasher.box_clone().finalize()) != self.expected.hex() {
            return Err(self.expected.mismatch().into());
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_bytes_do_not_verify() {
        let digest = Digest::of(b"abc");
        assert_eq!(digest.short(), "sha256:ba7816bf8f01");
        assert_eq!(digest.verify(b"abc"), Ok(()));
        assert_eq!(digest.verify(b"abd"), Err(digest.mismatch()));
    }

    #[test]
    fn a_digest_cannot_hold_a_path() {
        assert_eq!(Digest::parse(&format!("sha256:../{}", "a".repeat(61))), None);
    }
}
