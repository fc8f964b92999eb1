//! One input of `--from`: its beginning, which tells its format, and what reading it gives.

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::anyhow;
use flate2::read::MultiGzDecoder;
use regex::bytes::Regex;

use super::extract::Extract;
use super::image::Archives;
use super::source::Source;
use crate::manifests::{Parsed, unwrapped};
use crate::probe::Probe;
use crate::yaml;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
pub const HEAD_BYTES: usize = 256 << 10;

/// A kind of input. `formats.rs` lists them.
pub struct Format {
    pub recognises: fn(&Head) -> bool,
    pub read: fn(Input) -> anyhow::Result<Found>,
}

pub struct Input<'a> {
    /// For messages.
    pub name: &'a str,
    /// `None` for standard input.
    pub path: Option<&'a Path>,
    pub head: Head,
    /// All of it, the head included, with any gzip undone.
    pub bytes: Box<dyn Read + 'a>,
}

/// The beginning of an input.
pub struct Head {
    pub bytes: Vec<u8>,
    /// The same, as UTF-8.
    pub text: Vec<u8>,
}

/// What one input, or several, turned out to hold.
#[derive(Default)]
pub struct Found {
    /// Whether it is of a known format, even if it shows no need.
    pub is_recognised: bool,
    pub extract: Extract,
    pub probes: Vec<Probe>,
    /// Roles, bindings and ClusterServiceVersions, which make sense only with those of other inputs.
    pub manifests: Vec<Parsed>,
    /// Those whose needs depend on the installation.
    pub sources: Vec<Box<dyn Source>>,
    pub archives: Archives,
}

impl<'a> Input<'a> {
    pub fn open(name: &'a str, path: Option<&'a Path>, reader: impl Read + 'a) -> io::Result<Self> {
        let (magic, reader) = peek(reader, GZIP_MAGIC.len())?;
        let plain: Box<dyn Read> =
            if magic == GZIP_MAGIC { Box::new(MultiGzDecoder::new(reader)) } else { Box::new(reader) };
        let (bytes, reader) = peek(plain, HEAD_BYTES)?;
        let mut text = Vec::new();
        yaml::decoded(bytes.as_slice()).read_to_end(&mut text)?;
        Ok(Self { name, path, head: Head { bytes, text }, bytes: Box::new(reader) })
    }

    /// All of it as a stream of UTF-8.
    pub fn text(self) -> impl Read {
        yaml::decoded(self.bytes)
    }

    pub fn whole_text(self) -> io::Result<String> {
        yaml::read_text(self.bytes)
    }
}

/// The first bytes, and a reader that still starts with them.
fn peek<R: Read>(mut reader: R, count: usize) -> io::Result<(Vec<u8>, impl Read)> {
    let mut first = Vec::new();
    reader.by_ref().take(count as u64).read_to_end(&mut first)?;
    Ok((first.clone(), Cursor::new(first).chain(reader)))
}

impl Head {
    /// Whether more follows.
    pub fn is_cut(&self) -> bool {
        self.bytes.len() == HEAD_BYTES
    }

    /// Whether it opens, after comments and document marks, with a key that an object can start with.
    pub fn starts_as_object(&self) -> bool {
        static START: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"\A(\s*(#.*\n|---|%YAML.*\n))*[\s\[{-]*["']?(apiVersion|kind|metadata|items|rules|spec|data|name|aggregationRule|roleRef|subjects)["']?\s*:"#,
            )
        });
        START.is_match(unwrapped(&String::from_utf8_lossy(&self.text)).as_bytes())
    }

    pub fn has_object(&self) -> bool {
        static OBJECT: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?m)^(apiVersion|kind):|\A\s*\{\s*"apiVersion""#));
        OBJECT.is_match(&self.text)
    }

    /// Compressed data has a control character in every nine bytes, and text next to none.
    pub fn is_binary(&self) -> bool {
        // A log that was truncated while it was being written starts with zeros.
        let text = self.text.iter().skip_while(|byte| **byte == 0);
        let controls = text.clone().filter(|byte| byte.is_ascii_control() && !b"\t\n\r\x1b".contains(byte));
        controls.count() * 50 > text.count()
    }
}

impl Found {
    pub fn recognised() -> Self {
        Self { is_recognised: true, ..Self::default() }
    }

    pub fn of(extract: Extract) -> Self {
        Self { extract, ..Self::recognised() }
    }

    pub fn extend(&mut self, other: Self) {
        self.is_recognised |= other.is_recognised;
        self.extract.extend(other.extract);
        self.probes.extend(other.probes);
        self.manifests.extend(other.manifests);
        self.sources.extend(other.sources);
        self.archives.extend(other.archives);
    }
}

/// A pattern over bytes, which need not be valid UTF-8.
pub fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the pattern is valid")
}

/// For an error that names its file already.
pub fn unlabelled(error: impl ToString, name: &str) -> anyhow::Error {
    let text = error.to_string();
    match text.strip_prefix(name).and_then(|rest| rest.strip_prefix(':')) {
        Some(rest) if rest.starts_with(' ') => anyhow!("{}", rest.trim_start()),
        Some(rest) => anyhow!("line {rest}"),
        None => anyhow!(text),
    }
}
