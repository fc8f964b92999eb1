//! The list of what `--from` reads.

use super::input::{Format, Found, Input};
use super::{archive, audit, log, probes, program, roles};

/// The first that recognises an input reads it.
const FORMATS: [Format; 7] = [
    program::FORMAT,
    program::JAR_FORMAT,
    archive::FORMAT,
    probes::FORMAT,
    audit::exports::FORMAT,
    audit::FORMAT,
    roles::FORMAT,
];

/// Completes "It was searched for ...".
pub const LOOKED_FOR: &str = "refusals by the API server (\"... is forbidden: User ... cannot ...\"), \
    controller-runtime's start-up lines, audit events, Roles, ClusterRoles, a ClusterServiceVersion, \
    a probe, a Go executable, jars, an image, or a folder of Go source";

pub fn read(input: Input) -> anyhow::Result<Found> {
    match FORMATS.iter().find(|format| (format.recognises)(&input.head)) {
        Some(format) => (format.read)(input),
        // A log has no mark of its own.
        None => log::read_input(input),
    }
}

/// For a file beside Go source. A project's own roles are what is under test, and its other files
/// are no evidence, so only logs and audit logs are read.
pub fn read_if_log(input: Input) -> anyhow::Result<Found> {
    if (audit::FORMAT.recognises)(&input.head) {
        (audit::FORMAT.read)(input)
    } else if input.head.is_binary() && !log::is_named_as_log(input.name) {
        Ok(Found::default())
    } else {
        log::read_input(input)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::path::Path;

    use flate2::write::GzEncoder;

    use super::*;
    use crate::model::{OmissionKind, SourceKind};
    use crate::sources::input::HEAD_BYTES;

    const ROLE: &str =
        "# Source: a\n---\napiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: a}\n";
    const EVENT: &str = r#"{"kind":"Event","auditID":"1","verb":"get","objectRef":{"resource":"pods"},
        "user":{"username":"a"},"requestObject":{"kind":"Role"}}"#;
    const REFUSAL: &str =
        r#"pods is forbidden: User "a" cannot list resource "pods" in API group "" at the cluster scope"#;

    fn named(name: &str, bytes: impl AsRef<[u8]>) -> Found {
        read(Input::open(name, Some(Path::new(name)), bytes.as_ref()).unwrap()).unwrap()
    }

    fn found(bytes: impl AsRef<[u8]>) -> Found {
        named("input", bytes)
    }

    fn source_of(text: &str) -> SourceKind {
        found(text).extract.needs[0].1.provenance.source
    }

    #[test]
    fn each_format_is_told_apart() {
        let list = r#"{"apiVersion": "v1", "kind": "List", "items": [
            {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "a"}}]}"#;
        assert_eq!((found(ROLE).manifests.len(), found(list).manifests.len()), (1, 1));
        assert_eq!(found("apiVersion: rbac-probe/v1\nkind: Probe\nname: a\n").probes.len(), 1);
        assert_eq!(source_of(EVENT), SourceKind::Audit);
        assert_eq!(source_of(&serde_json::json!({"message": EVENT}).to_string()), SourceKind::Audit);
        assert_eq!(source_of(REFUSAL), SourceKind::Log);
    }

    #[test]
    fn a_log_that_mentions_a_role_is_a_log() {
        for text in [&format!("I0101 10:00:00.0 applying\n{ROLE}"), r#"{"level":"info","kind":"Role"}"#] {
            assert!(found(text).is_recognised && found(text).manifests.is_empty(), "{text}");
        }
    }

    #[test]
    fn other_objects_are_searched_for_refusals() {
        let status = serde_json::json!({"kind": "Status", "apiVersion": "v1", "message": REFUSAL});
        assert_eq!(source_of(&status.to_string()), SourceKind::Log);
        assert!(!found("apiVersion: monitoring.coreos.com/v1\nkind: Probe\n").is_recognised);
    }

    #[test]
    fn a_text_without_refusals_is_a_clean_log_only_if_it_looks_like_a_log() {
        assert!(found("2026-01-01T10:00:00Z started\n").is_recognised);
        assert!(named("operator.log.1", "started\n").is_recognised);
        assert!(!named("values.yaml", "replicas: 1\n").is_recognised);
        assert!(!named("operator.log", "\n").is_recognised);
    }

    #[test]
    fn an_archive_is_an_omission_whatever_its_name() {
        let mut rng = fastrand::Rng::with_seed(0);
        let packed: Vec<u8> = b"PK\x03\x04".iter().copied().chain((0..500).map(|_| rng.u8(..))).collect();
        assert_eq!(named("operator.log", packed).extract.omissions[0].kind, OmissionKind::UnrecognisedInput);
    }

    #[test]
    fn roles_may_come_after_the_head() {
        let filler = "# filler\n".repeat(HEAD_BYTES / 8);
        assert_eq!(found(format!("apiVersion: v1\nkind: Secret\n{filler}{ROLE}")).manifests.len(), 1);
    }

    #[test]
    fn every_gzip_member_is_read_and_utf16_is_decoded() {
        let utf16: Vec<u8> = format!("\u{feff}{ROLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let members = utf16.chunks(40).flat_map(|part| {
            let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(part).unwrap();
            encoder.finish().unwrap()
        });
        assert_eq!(found(members.collect::<Vec<u8>>()).manifests[0].objects[0].name, "a");
    }
}
