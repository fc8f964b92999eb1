//! Go source: what its markers promise, and which informers its controllers and cached reads start.
//!
//! Nothing is compiled. Types are followed through declarations as far as syntax shows them, and
//! whatever that leaves open is an omission. So are writes and client-go's calls, which only a binary shows.

mod calls;
mod election;
mod kinds;
mod markers;
mod project;
mod types;

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::extract::Extract;
use super::framework;
use super::input::Found;
use crate::model::text::list;
use crate::model::{
    Access, Basis, Finding, FindingCode, Need, NeedScope, NeededBy, Omission, OmissionKind, PolicyRule,
    Provenance, Requirement, Resource, ResourceName, STANDARD_VERBS, SourceKind,
};
use calls::{Call, Role};
use kinds::Kinds;
use project::{Project, descendants};

/// Each file is its path and its text.
pub fn read(files: &[(String, String)]) -> Found {
    let project = Project::parse(files);
    let mut extract = Extract::default();
    let rules = read_markers(&project, &mut extract);
    read_calls(&project, &rules, &mut extract);
    read_framework(&project, &mut extract);
    extract.omissions.extend(unread_calls(&project));
    let mut found = Found::of(extract);
    for election in project.shipped().flat_map(election::find) {
        found.sources.push(Box::new(election));
    }
    found
}

/// Event recorders, and the metrics endpoint's reviews.
fn read_framework(project: &Project, extract: &mut Extract) {
    let mut seen = BTreeSet::new();
    for file in project.shipped() {
        for node in descendants(file.root()).filter(|node| node.kind() == "field_identifier") {
            let by =
                |name| Provenance::new(SourceKind::GoSource, name, Basis::Stated).at(Some(file.origin(node)));
            let events = |group| vec![framework::events(group, None, NeedScope::Watched, &by("events"))];
            let needs = match file.source(node) {
                "GetEventRecorderFor" | "StartRecordingToSink" => events(""),
                "GetEventRecorder" => events("events.k8s.io"),
                "WithAuthenticationAndAuthorization" => framework::metrics_reviews(&by("metrics")).into(),
                _ => continue,
            };
            if seen.insert(file.source(node)) {
                extract.needs.extend(needs.into_iter().map(|need| (None, need)));
            }
        }
    }
}

fn unread_calls(project: &Project) -> Option<Omission> {
    let places: Vec<_> = project.shipped().flat_map(|file| calls::unread(project, file)).collect();
    let message = format!(
        "Writes, uncached reads and client-go's calls are not read from source, as at {}. \
         Give the operator's binary or image with --from.",
        list(&places, 3)
    );
    let omission = Omission::new(OmissionKind::UnresolvedCall, message).at(Some(places.first()?.clone()));
    Some(Omission { may_need: STANDARD_VERBS.map(String::from).into(), ..omission })
}

/// Returns the rules that controller-gen would write.
fn read_markers(project: &Project, extract: &mut Extract) -> Vec<PolicyRule> {
    let mut rules = Vec::new();
    for found in project.files.iter().flat_map(|file| markers::find(project, file)) {
        let mut provenance = Provenance {
            origin: Some(found.origin),
            ..Provenance::new(SourceKind::GoSource, "marker", Basis::Declared)
        };
        let fault = match (&found.marker, found.misplaced) {
            (_, Some(reason)) => Some(format!("controller-gen ignores this marker, because {reason}.")),
            (Err(fault), _) => Some(format!("controller-gen makes no rule of this marker, because {fault}.")),
            _ => None,
        };
        if let Some(fault) = &fault {
            extract
                .findings
                .push((None, Finding::new(FindingCode::IgnoredMarker, fault).at(provenance.origin.clone())));
            provenance = provenance.optional().because("its marker is ignored by controller-gen");
        }
        let Ok(marker) = found.marker else { continue };
        let need_scope = match marker.namespace.as_str() {
            "" => NeedScope::Watched,
            // The scaffold's placeholder, which kustomize replaces with the operator's namespace.
            "system" => NeedScope::Own,
            namespace => NeedScope::Namespaces(vec![namespace.into()]),
        };
        let needs = Need::from_rules(std::slice::from_ref(&marker.rule), &need_scope, &provenance);
        extract.needs.extend(needs.into_iter().map(|need| (None, need)));
        rules.extend(fault.is_none().then_some(marker.rule));
    }
    rules
}

fn read_calls(project: &Project, rules: &[PolicyRule], extract: &mut Extract) {
    let kinds = Kinds::new(project, rules);
    let mut calls: Vec<Call> = project.shipped().flat_map(|file| calls::find(project, file)).collect();
    // The surest reason for an informer is the one to keep.
    calls.sort_by_key(|call| call.role);
    let mut informers = IndexMap::<Resource, &Call>::new();
    let (mut uncached, mut unknown_types, mut unknown_calls) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for call in &calls {
        if call.types.is_empty() && call.role != Role::Uncached {
            unknown_calls.push(&call.origin);
        }
        for found in &call.types {
            match (kinds.resource(found), call.role) {
                (Some(resource), Role::Uncached) => drop(uncached.insert(resource)),
                (Some(resource), Role::Read) if uncached.contains(&resource) => {}
                (Some(resource), _) => drop(informers.entry(resource).or_insert(call)),
                (None, _) => drop(unknown_types.insert(found.to_string())),
            }
        }
    }
    for (resource, call) in informers {
        let by = if call.role == Role::Read { NeededBy::CachedRead } else { NeededBy::Informer };
        let mut provenance = Provenance {
            origin: Some(call.origin.clone()),
            ..Provenance::new(SourceKind::GoSource, by, Basis::Stated)
        };
        if call.role == Role::ConditionalWatch {
            provenance = provenance.optional().because("it is watched only under a condition");
        }
        let is_granted =
            |verb: &&str| rules.iter().any(|rule| rule.allows(&Access::new(verb, resource.clone())));
        let missing: Vec<&str> = ["list", "watch"].into_iter().filter(|verb| !is_granted(verb)).collect();
        if !missing.is_empty() && !rules.is_empty() {
            let what = if call.role == Role::Read { "a cached read starts" } else { "a controller starts" };
            let (origin, name, verbs) = (&call.origin, resource.qualified(), list(missing, 2));
            extract
                .notes
                .push(format!("{origin}: {what} an informer on {name}, and no marker grants {verbs}."));
        }
        let requirement =
            Requirement::verbs(ResourceName::exact(&resource.group, &resource.plural), &["list", "watch"]);
        extract.needs.push((None, Need::new(requirement, NeedScope::Watched, provenance)));
    }
    if !uncached.is_empty() {
        extract.notes.push(format!(
            "Taken to be read without an informer, as the source can turn their cache off: {}.",
            list(uncached.iter().map(Resource::qualified), 10)
        ));
    }
    if !unknown_types.is_empty() {
        let message = format!(
            "The API group of {} could not be told from the source. Give each one's needs with --need.",
            list(unknown_types, 10)
        );
        extract.omissions.push(Omission::new(OmissionKind::UnresolvedKind, message));
    }
    if let Some(&first) = unknown_calls.first() {
        let message = format!(
            "The kind that is read or watched at {} could not be told. Give its needs with --need.",
            list(&unknown_calls, 10)
        );
        extract.omissions.push(Omission::new(OmissionKind::UnresolvedCall, message).at(Some(first.clone())));
    }
}

#[cfg(test)]
mod tests;
