//! How every input is decoded, and the limits that keep a hostile one from exhausting memory.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_saphyr::{DuplicateKeyPolicy, Options};

/// The most text that one manifest file may hold.
pub const MAX_FILE_BYTES: usize = 200 << 20;
/// CRD schemas are the deepest real documents, at about 40 levels.
pub const MAX_DEPTH: usize = 120;
/// The most nodes that the aliases of one file may expand to.
pub const MAX_ALIAS_NODES: usize = 1_000_000;

/// Drops a byte order mark, and turns the UTF-16 that PowerShell writes into UTF-8.
pub fn decoded<R: Read>(reader: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// Reads a whole input, up to the limit.
pub fn read_text(reader: impl Read) -> io::Result<String> {
    let mut limited = reader.take(MAX_FILE_BYTES as u64 + 1);
    let text = read_without_limit(&mut limited)?;
    check_size(MAX_FILE_BYTES as u64 + 1 - limited.limit())?;
    Ok(text)
}

/// Bytes that are not UTF-8 can only be in comments and descriptions, as every name that matters
/// is ASCII, so they are replaced.
pub fn read_without_limit(reader: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    decoded(reader).read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

pub fn check_size(bytes: u64) -> io::Result<()> {
    if bytes > MAX_FILE_BYTES as u64 {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(())
}

/// Parser options under which only the limits above apply.
pub fn options(duplicate_keys: DuplicateKeyPolicy) -> Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_documents: usize::MAX,
            max_merge_keys: usize::MAX,
            max_aliases: MAX_ALIAS_NODES,
            max_anchors: MAX_ALIAS_NODES,
            max_total_scalar_bytes: MAX_FILE_BYTES,
            max_recorded_anchor_bytes: MAX_FILE_BYTES,
            max_total_comment_bytes: MAX_FILE_BYTES,
            max_depth: MAX_DEPTH,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIAS_NODES },
        duplicate_keys: duplicate_keys,
        strict_booleans: true,
        emit_comments: false,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        // A snippet of a manifest could show a Secret's value.
        with_snippet: false,
    }
}

/// A parser error as its line (0 if unknown) and its cause, without the parser's own position.
pub fn explain(error: &serde_saphyr::Error) -> (u64, String) {
    let line = error.location().map_or(0, |location| location.line());
    let text = error.to_string();
    let cause = without_position(&text);
    let lowercase = cause.to_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| lowercase.contains(word));
    let cause = if has_any(&["depth", "recursion"]) {
        too_deep()
    } else if has_any(&["scalarbytes", "anchorbytes"]) {
        format!("its aliases expand past the limit of {} MiB", MAX_FILE_BYTES >> 20)
    } else if has_any(&["alias replay", "recordedanchor", "aliases {", "anchors {"]) {
        format!("its aliases expand past the limit of {MAX_ALIAS_NODES} nodes")
    } else {
        cause.to_owned()
    };
    (line, cause)
}

pub fn without_position(error: &str) -> &str {
    let cause = error.split_once(" at line ").map_or(error, |(cause, _)| cause);
    // What comes through an alias has the position of its anchor too.
    cause.trim_end_matches(" (defined")
}

pub fn too_deep() -> String {
    format!("it is nested deeper than the limit of {MAX_DEPTH} levels")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_is_decoded() {
        let bytes: Vec<u8> = "\u{feff}a: é".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read_text(bytes.as_slice()).unwrap(), "a: é");
    }
}
