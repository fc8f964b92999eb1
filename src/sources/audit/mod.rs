//! Audit logs: every request is a need of the user that it was authorized for.

mod event;
pub mod exports;
mod needs;
mod stream;

use std::io::{self, Read};
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::extract::Extract;
use super::input::{Format, Found, Head, pattern};
use super::need_set::NeedSet;
use crate::model::text::count;
use crate::model::{Basis, Omission, OmissionKind, Origin, Provenance, SourceKind};
use event::Event;

pub const FORMAT: Format =
    Format { recognises, read: |input| Ok(Found::of(read(input.name, input.text())?)) };

fn recognises(head: &Head) -> bool {
    static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
        // An operator's own log may have a `requestURI` too, but not an event's other fields.
        pattern(
            r#"(?i)"(auditID|objectRef)\\*"\s*:|"(ResponseComplete|ResponseStarted)\\*"|"methodName"\s*:\s*"io\.k8s\.|"serviceName"\s*:\s*"k8s\.io""#,
        )
    });
    static USER: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(username|principalEmail)\\*"\s*:"#));
    let is_yaml =
        !head.text.trim_ascii_start().starts_with(b"{") && head.starts_as_object() && head.has_object();
    REQUEST.is_match(&head.text) && USER.is_match(&head.text) && !is_yaml
}

pub fn read(file: &str, reader: impl Read) -> io::Result<Extract> {
    let name: Arc<str> = file.into();
    let mut need_set = NeedSet::new(file);
    let unread = stream::each_record(reader, &mut |fields, line| {
        if let Some(event) = Event::from_fields(fields) {
            let origin = Some(Origin { file: name.clone(), line });
            needs::enter(
                &event,
                &Provenance { origin, ..Provenance::new(SourceKind::Audit, "audit", Basis::Observed) },
                &mut need_set,
            );
        }
    })?;
    if let Some(line) = unread.first_stray_refusal {
        let message = format!(
            "{file}:{line} has a refusal outside any audit event. Give the operator's log and the audit log as two files."
        );
        need_set.omit(
            Omission::new(OmissionKind::UnreadableLine, message)
                .at(Some(Origin { file: name.clone(), line })),
        );
    }
    if let Some(line) = unread.first_too_large {
        let message = format!(
            "{file}:{line} has an event or a string larger than the limit of {} MiB, and the rest of that line \
             is not checked. Export the log with one event a line, and without bodies.",
            stream::MAX_HELD_BYTES >> 20
        );
        let origin = Origin { file: name.clone(), line };
        need_set.omit(Omission::new(OmissionKind::LimitReached, message).at(Some(origin)));
    }
    if let Some((first, total)) = unread.broken {
        let lines = count(total, "line");
        let message =
            format!("{file} has {lines} with broken JSON, the first at line {first}. Export it again.");
        let origin = Origin { file: name, line: first };
        need_set.omit(Omission::new(OmissionKind::UnreadableLine, message).at(Some(origin)));
    }
    Ok(need_set.close())
}

#[cfg(test)]
mod tests;
