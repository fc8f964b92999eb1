//! Audit logs: every request is a need of the user that it was authorized for.

mod event;
mod stream;

use std::io::{self, Read};
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::extract::Extract;
use super::input::{Format, Found, Head, pattern};
use super::log;
use super::names::is_sample_name;
use super::need_set::NeedSet;
use crate::model::text::count;
use crate::model::{
    Access, Basis, NeedScope, Omission, OmissionKind, Origin, Provenance, Resource, SourceKind, Subject,
    Target,
};
use event::Event;

pub const FORMAT: Format =
    Format { recognises, read: |input| Ok(Found::of(read(input.name, input.text())?)) };

fn recognises(head: &Head) -> bool {
    static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
        // An operator's own log may have a `requestURI` too, but not an event's other fields.
        pattern(
            r#"(?i)"(auditID|objectRef)\\*"\s*:|"(ResponseComplete|ResponseStarted)\\*"|"methodName"\s*:\s*"io\.k8s\."#,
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
            enter(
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
    if let Some((first, total)) = unread.broken {
        let lines = count(total, "line");
        let message =
            format!("{file} has {lines} with broken JSON, the first at line {first}. Export it again.");
        let origin = Origin { file: name, line: first };
        need_set.omit(Omission::new(OmissionKind::UnreadableLine, message).at(Some(origin)));
    }
    Ok(need_set.close())
}

fn enter(event: &Event, provenance: &Provenance, need_set: &mut NeedSet) {
    // The event shows the request that was meant, but it never reached the authorizer.
    if event.message.contains(" cannot impersonate ") {
        return enter_message(event, &event.user, provenance, need_set);
    }
    let subject = event.impersonated.as_ref().unwrap_or(&event.user);
    // A request can be authorized and still refused, for a right that only the message names.
    let is_the_authorizers = event.message.contains("\" cannot ") && !event.message.contains("ownerRef");
    if event.code == 403 && !is_the_authorizers {
        enter_message(event, subject, provenance, need_set);
    }
    let mut request = |subject: &Subject, access: &Access, namespace: &str| {
        let need_scope = if namespace.is_empty() {
            NeedScope::Cluster
        } else {
            NeedScope::Namespaces(vec![namespace.into()])
        };
        let provenance = Provenance { name_is_sample: is_sample_name(access), ..provenance.clone() };
        need_set.request(Some(subject), access, &need_scope, provenance);
    };
    if let Some(other) = &event.impersonated {
        let plural = if other.namespace().is_some() { "serviceaccounts" } else { "users" };
        let access = Access::new("impersonate", Resource::new("", plural).named(other.name()));
        request(&event.user, &access, other.namespace().unwrap_or_default());
    }
    if is_open_to_all(&event.access) {
        return;
    }
    let whole = event.access.resource().filter(|resource| resource.subresource.is_empty());
    match (event.access.verb.as_str(), whole) {
        // The log takes this name from the body, which the authorizer never sees.
        ("create" | "deletecollection", Some(_)) => {
            request(subject, &event.access.unnamed(), &event.namespace)
        }
        ("update" | "patch", Some(resource)) if event.code == 201 => {
            request(subject, &event.access, &event.namespace);
            request(subject, &Access::new("create", resource.clone()), &event.namespace);
        }
        _ => request(subject, &event.access, &event.namespace),
    }
}

fn enter_message(event: &Event, subject: &Subject, provenance: &Provenance, need_set: &mut NeedSet) {
    let file = provenance.origin.as_ref().map_or("", |origin| &origin.file);
    let record = format!("namespace={} {}", event.namespace, event.message);
    let found = log::read(file, record.as_bytes()).expect("reading from memory does not fail");
    for (named, mut need) in found.needs {
        need.provenance =
            Provenance { reason: need.provenance.reason, basis: need.provenance.basis, ..provenance.clone() };
        need_set.need(Some(named.as_ref().unwrap_or(subject)), need);
    }
    for (_, finding) in found.findings {
        need_set.finding(Some(subject), finding.at(provenance.origin.clone()));
    }
    for omission in found.omissions {
        need_set.omit(omission.at(provenance.origin.clone()));
    }
}

/// Whether the default roles let every authenticated user do this.
pub fn is_open_to_all(access: &Access) -> bool {
    match &access.target {
        Target::Resource(resource) => {
            ["authorization.k8s.io", "authentication.k8s.io"].contains(&resource.group.as_str())
                && resource.plural.starts_with("selfsubject")
        }
        Target::Url(path) => {
            let (first, rest) =
                path.trim_matches('/').split_once('/').unwrap_or((path.trim_matches('/'), ""));
            access.verb == "get"
                && (["api", "apis", "openapi"].contains(&first)
                    || ["version", "healthz", "livez", "readyz"].contains(&first) && rest.is_empty())
        }
    }
}

#[cfg(test)]
mod tests;
