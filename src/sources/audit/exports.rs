//! Exports of an audit log that are not JSON events. Read as a log, they would lose every allowed request.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::sources::input::{Format, Found, Head, Input, pattern};

pub const FORMAT: Format = Format { recognises: |head| advice(head).is_some(), read };

/// What marks each export, what it is called, and how to get JSON.
const EXPORTS: [(&str, &str); 4] = [
    (r#"""(?:auditID|username)"":"#, "CSV. Export it as JSON"),
    (r"(?m)^ +serviceName: k8s\.io\s*$", "YAML. Export it with gcloud logging read --format=json"),
    (
        r#""(?:objectRef\.resource|user\.username)""#,
        "flattened fields. Export each event whole, as JSON: fields @message",
    ),
    (
        r#"(?s)"tables"\s*:.*"columns"\s*:.*(?:ObjectRef|auditID)"#,
        "tables and rows. Export it with az monitor log-analytics query -o json",
    ),
];

fn advice(head: &Head) -> Option<&'static str> {
    static MARKS: LazyLock<[Regex; 4]> = LazyLock::new(|| EXPORTS.map(|(mark, _)| pattern(mark)));
    let at = MARKS.iter().position(|mark| mark.is_match(&head.text))?;
    // An export may have flattened fields beside the whole event.
    let has_events = memchr::memmem::find(&head.text, br#"\"auditID\""#).is_some();
    (at != 2 || !has_events).then_some(EXPORTS[at].1)
}

fn read(input: Input) -> anyhow::Result<Found> {
    anyhow::bail!("this is an audit log in {}", advice(&input.head).unwrap_or_default())
}
