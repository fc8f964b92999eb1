//! Audit logs: every request is a need of the user that it was authorized for.

mod event;
mod stream;

use std::io::{self, Read};
use std::sync::Arc;

use super::ledger::Ledger;
use super::{Gathered, is_sample_name, log};
use crate::model::text::count;
use crate::model::{Access, Basis, Origin, Place, Resource, Subject, Target, Why};
use event::Event;

pub fn read(file: &str, reader: impl Read) -> io::Result<Gathered> {
    let name: Arc<str> = file.into();
    let mut ledger = Ledger::default();
    let broken = stream::each_record(reader, &mut |fields, line| {
        if let Some(event) = Event::from_fields(fields) {
            let origin = Some(Origin { file: name.clone(), line });
            enter(&event, &Why { origin, ..Why::new("audit", Basis::Observed) }, &mut ledger);
        }
    })?;
    if let Some((first, total)) = broken {
        let lines = count(total, "line");
        ledger.note(format!("Skipped {lines} of {file} with broken JSON, the first at line {first}."));
    }
    Ok(ledger.close(file))
}

fn enter(event: &Event, why: &Why, ledger: &mut Ledger) {
    // The event shows the request that was meant, but it never reached the authorizer.
    if event.message.contains(" cannot impersonate ") {
        for (subject, mut need) in log::read("", event.message.as_bytes()).unwrap_or_default().needs {
            need.why = why.clone();
            ledger.need(subject.as_ref(), need);
        }
        return;
    }
    let mut request = |subject: &Subject, access: &Access, namespace: &str| {
        let place =
            if namespace.is_empty() { Place::Cluster } else { Place::Namespaces(vec![namespace.into()]) };
        let why = Why { name_is_sample: is_sample_name(access), ..why.clone() };
        ledger.request(Some(subject), access, &place, why);
    };
    if let Some(other) = &event.impersonated {
        let plural = if other.namespace().is_some() { "serviceaccounts" } else { "users" };
        let access = Access::new("impersonate", Resource::new("", plural).named(other.name()));
        request(&event.user, &access, other.namespace().unwrap_or_default());
    }
    if is_open_to_all(&event.access) {
        return;
    }
    let subject = event.impersonated.as_ref().unwrap_or(&event.user);
    let whole = event.access.resource().filter(|resource| resource.subresource.is_empty());
    match (event.access.verb.as_str(), whole) {
        // The log takes this name from the body, which the authorizer never sees.
        ("create" | "deletecollection", Some(_)) => {
            request(subject, &event.access.unnamed(), &event.namespace)
        }
        ("update" | "patch", Some(resource)) if event.has_created => {
            request(subject, &event.access, &event.namespace);
            request(subject, &Access::new("create", resource.clone()), &event.namespace);
        }
        _ => request(subject, &event.access, &event.namespace),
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
