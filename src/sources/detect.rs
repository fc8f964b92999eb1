//! Tells what kind of evidence an input is, from its beginning.

use std::io::{self, Cursor, Read};
use std::sync::LazyLock;

use flate2::read::MultiGzDecoder;
use regex::bytes::Regex;

use crate::yaml;

/// Completes "Looked for ...".
pub const LOOKED_FOR: &str = "refusals by the API server (\"... is forbidden: User ... cannot ...\"), \
    controller-runtime's start-up lines, audit events, Roles, ClusterRoles, a ClusterServiceVersion, \
    a probe, or a folder of Go source";

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const PREFIX_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Log,
    Audit,
    Manifests,
    Probe,
}

/// The kind of an input, and all of it as UTF-8.
pub fn open<'a>(reader: impl Read + 'a) -> io::Result<(Kind, Box<dyn Read + 'a>)> {
    let (is_gzip, reader) = peek(reader, GZIP_MAGIC.len(), |start| start == GZIP_MAGIC)?;
    let plain: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(reader)) } else { Box::new(reader) };
    let (kind, reader) = peek(yaml::decoded(plain), PREFIX_BYTES, kind_of)?;
    Ok((kind, Box::new(reader)))
}

fn peek<R: Read, T>(mut reader: R, bytes: usize, judge: fn(&[u8]) -> T) -> io::Result<(T, impl Read)> {
    let mut prefix = Vec::new();
    reader.by_ref().take(bytes as u64).read_to_end(&mut prefix)?;
    Ok((judge(&prefix), Cursor::new(prefix).chain(reader)))
}

fn kind_of(prefix: &[u8]) -> Kind {
    static PATTERNS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
        [
            // Comments and document marks, then a key that an object can start with.
            r#"\A(\s*(#.*\n|---|%YAML.*\n))*[\s\[{-]*["']?(apiVersion|kind|metadata|items|rules|spec|data|name|aggregationRule|roleRef|subjects)["']?\s*:"#,
            r#"apiVersion["']?\s*:\s*["']?rbac-probe/"#,
            r#"kind["']?\s*:\s*["']?Probe\b"#,
            r#"kind["']?\s*:\s*["']?(Role|ClusterRole|ClusterServiceVersion)(List)?["']?\s*([,}#]|(?m:$))"#,
            r#"(?m)^(apiVersion|kind):|\A\s*\{\s*"apiVersion""#,
            r#"(?i)"(auditID|requestURI|objectRef)\\*"\s*:|"methodName"\s*:\s*"io\.k8s\."#,
            r#""(username|principalEmail)\\*"\s*:"#,
        ]
        .map(|pattern| Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid"))
    });
    let [starts_as_object, is_ours, is_probe, has_role, has_object, has_request, has_user] =
        PATTERNS.each_ref().map(|pattern| pattern.is_match(prefix));
    // A chart's roles may come after megabytes of CRDs.
    let may_have_role = has_role || has_object && prefix.len() == PREFIX_BYTES;
    let is_yaml = !prefix.trim_ascii_start().starts_with(b"{") && starts_as_object && has_object;
    if is_ours && is_probe && (starts_as_object || has_object) {
        Kind::Probe
    } else if has_request && has_user && !is_yaml {
        Kind::Audit
    } else if starts_as_object && may_have_role {
        Kind::Manifests
    } else {
        Kind::Log
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzEncoder;

    use super::*;

    const ROLE: &str = "# Source: a\n---\napiVersion: rbac.authorization.k8s.io/v1\nkind: Role\n";
    const EVENT: &str =
        r#"{"kind":"Event","auditID":"1","user":{"username":"a"},"requestObject":{"kind":"Role"}}"#;

    fn opened(bytes: &[u8]) -> (Kind, String) {
        let (kind, reader) = open(bytes).unwrap();
        (kind, io::read_to_string(reader).unwrap())
    }

    fn kind(text: &str) -> Kind {
        let (kind, read) = opened(text.as_bytes());
        assert_eq!(read, text);
        kind
    }

    #[test]
    fn each_kind_is_told_apart() {
        assert_eq!(kind(""), Kind::Log);
        assert_eq!(kind(ROLE), Kind::Manifests);
        assert_eq!(kind(r#"{"apiVersion": "v1", "items": [{"kind": "ClusterRole"}]}"#), Kind::Manifests);
        assert_eq!(kind("apiVersion: rbac-probe/v1\nkind: Probe\n"), Kind::Probe);
        assert_eq!(kind(EVENT), Kind::Audit);
        assert_eq!(kind(&serde_json::json!({"message": EVENT}).to_string()), Kind::Audit);
    }

    #[test]
    fn a_log_that_mentions_a_role_is_a_log() {
        assert_eq!(kind(&format!("I0101 applying\n{ROLE}")), Kind::Log);
        assert_eq!(kind(r#"{"level":"info","kind":"Role"}"#), Kind::Log);
    }

    #[test]
    fn other_objects_are_read_as_a_log() {
        assert_eq!(kind(r#"{"kind":"Status","apiVersion":"v1","code":403}"#), Kind::Log);
        assert_eq!(kind("apiVersion: monitoring.coreos.com/v1\nkind: Probe\n"), Kind::Log);
    }

    #[test]
    fn roles_may_come_after_the_prefix() {
        let filler = "# filler\n".repeat(PREFIX_BYTES / 8);
        assert_eq!(kind(&format!("apiVersion: v1\nkind: ConfigMap\n{filler}{ROLE}")), Kind::Manifests);
    }

    #[test]
    fn every_gzip_member_is_read_and_utf16_is_decoded() {
        let utf16: Vec<u8> = format!("\u{feff}{ROLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let members = utf16.chunks(40).flat_map(|part| {
            let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(part).unwrap();
            encoder.finish().unwrap()
        });
        assert_eq!(opened(&members.collect::<Vec<u8>>()), (Kind::Manifests, ROLE.into()));
    }
}
