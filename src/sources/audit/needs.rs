//! From one audited request to the rights that it took.

use super::event::{Event, Impersonated};
use crate::model::{Access, Need, Omission, OmissionKind, Provenance, Requirement, Resource, Scope, Subject};
use crate::sources::attributes::{constrained, is_open_to_all, streams_a_list};
use crate::sources::log;
use crate::sources::names::is_sample_name;
use crate::sources::need_set::NeedSet;

pub fn enter(event: &Event, provenance: &Provenance, need_set: &mut NeedSet) {
    let is_anonymous = event.user.name() == "system:anonymous" && event.code == 403;
    // The event shows the request that was meant, but no grant of that request would help.
    if event.message.contains(" cannot impersonate") || is_anonymous && !event.message.is_empty() {
        enter_message(event, &event.user, provenance, need_set);
        return;
    }
    if let Some(impersonated) = &event.impersonated {
        enter_impersonation(event, impersonated, provenance, need_set);
    }
    let subject = event.impersonated.as_ref().map_or(&event.user, |other| &other.subject);
    enter_later_refusal(event, subject, provenance, need_set);
    if is_open_to_all(&event.access) {
        return;
    }
    let mut request = |access: &Access| request(subject, access, &event.scope(), provenance, need_set);
    let whole = event.access.resource().filter(|resource| resource.subresource.is_empty());
    match (event.access.verb.as_str(), whole) {
        // The log takes this name from the body, which the authorizer never sees.
        ("create" | "deletecollection", Some(_)) => request(&event.access.unnamed()),
        ("update" | "patch", Some(resource)) if event.code == 201 => {
            request(&event.access);
            request(&Access::new("create", resource.clone()));
        }
        ("watch", Some(resource)) if streams_a_list(event.uri.split_once('?').unwrap_or_default().1) => {
            request(&event.access);
            request(&Access::new("list", resource.clone()));
        }
        _ => request(&event.access),
    }
}

fn request(
    subject: &Subject,
    access: &Access,
    scope: &Scope,
    provenance: &Provenance,
    need_set: &mut NeedSet,
) {
    let provenance = Provenance { name_is_sample: is_sample_name(access), ..provenance.clone() };
    need_set.request(Some(subject), access, &scope.into(), provenance);
}

fn enter_impersonation(event: &Event, other: &Impersonated, provenance: &Provenance, need_set: &mut NeedSet) {
    let plain = other.asked.accesses();
    let Some(mode) = &other.mode else {
        for (access, scope) in &plain {
            request(&event.user, access, scope, provenance, need_set);
        }
        return;
    };
    let need = |access: &Access, scope: &Scope| {
        let name_is_sample = access.verb.starts_with("impersonate-on:") && is_sample_name(&event.access);
        Need::new(access.into(), scope.into(), Provenance { name_is_sample, ..provenance.clone() })
    };
    let meant = if event.access.verb == "create" { event.access.unnamed() } else { event.access.clone() };
    let mut narrow = vec![need(
        &Access { verb: format!("impersonate-on:{mode}:{}", meant.verb), ..meant },
        &event.scope(),
    )];
    narrow.extend(plain.iter().map(|(access, scope)| need(&constrained(access, mode), scope)));
    let wide = plain.iter().map(|(access, scope)| need(access, scope)).collect();
    let either =
        Need::new(Requirement::AnyOf(vec![narrow, wide]), (&event.scope()).into(), provenance.clone());
    need_set.need(Some(&event.user), either);
}

/// A request can be authorized and still refused, for a right that only the message names.
fn enter_later_refusal(event: &Event, subject: &Subject, provenance: &Provenance, need_set: &mut NeedSet) {
    let is_the_authorizers = !event.is_authorized
        && event.message.contains(&format!("\" cannot {} ", event.access.verb))
        && !event.message.contains("ownerRef");
    // A webhook's denial is 400 unless it says otherwise, and a validation error is 422.
    if ![400, 403, 422].contains(&event.code) || is_the_authorizers {
        return;
    }
    if event.message.contains("cannot set blockOwnerDeletion") && !event.owners.is_empty() {
        for owner in &event.owners {
            let finalizers =
                Access::new("update", Resource { subresource: "finalizers".into(), ..owner.clone() });
            request(subject, &finalizers, &event.scope(), provenance, need_set);
        }
    } else if !enter_message(event, subject, provenance, need_set) && event.code == 403 && event.is_authorized
    {
        let line = provenance.origin.as_ref().map(ToString::to_string).unwrap_or_default();
        let message = format!(
            "{line} shows a request that was authorized and then refused, but not why. Give the client's log, which has the reason."
        );
        need_set.omit_for(
            subject,
            Omission::new(OmissionKind::UnreadableLine, message).at(provenance.origin.clone()),
        );
    }
}

/// Returns whether the message says anything.
fn enter_message(event: &Event, subject: &Subject, provenance: &Provenance, need_set: &mut NeedSet) -> bool {
    let subresource = event.access.resource().map_or("", |resource| &resource.subresource);
    let record = format!("namespace={} {subresource} {}", event.namespace, event.message);
    let Some(origin) = &provenance.origin else { return false };
    let found = log::read_line(origin, record.as_bytes());
    let is_understood = !found.is_empty();
    for (named, need) in found.needs {
        let need = need.with_provenance(&|of_log| Provenance {
            source: provenance.source,
            by: provenance.by.clone(),
            ..of_log
        });
        need_set.need(Some(named.as_ref().unwrap_or(subject)), need);
    }
    for (_, finding) in found.findings {
        need_set.finding(Some(subject), finding);
    }
    for omission in found.omissions {
        need_set.omit_for(subject, omission);
    }
    is_understood
}
