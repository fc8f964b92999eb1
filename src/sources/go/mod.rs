//! Go source: what its markers promise, and which informers its controllers and cached reads start.
//!
//! Nothing is compiled. Types are followed through declarations as far as syntax shows them, and
//! whatever that leaves open is an omission. So are writes and client-go's calls, which only a binary shows.

mod calls;
mod declarations;
mod election;
mod file;
mod kinds;
mod markers;
mod project;
mod scopes;
mod types;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use tree_sitter::Node;

use super::extract::Extract;
use super::framework;
use super::input::Found;
use crate::model::text::list;
use crate::model::{
    Basis, Finding, FindingCode, Need, NeedScope, NeededBy, Omission, OmissionKind, Origin, PolicyRule,
    Provenance, Requirement, Resource, ResourceName, STANDARD_VERBS, SourceKind,
};
use calls::{Call, Role};
use file::{File, descendants};
use kinds::Kinds;
use project::Project;
use types::Resolver;

/// The text of a project is held whole, with its declarations, and the syntax tree of one file.
/// These keep that within 1 GB.
const MAX_BYTES: usize = 64 << 20;
const MAX_FILES: usize = 50_000;
const MAX_FILE_BYTES: usize = 4 << 20;

/// For the files that have been read so far, and their text.
pub fn check_size(files: usize, bytes: usize) -> anyhow::Result<()> {
    anyhow::ensure!(
        files <= MAX_FILES && bytes <= MAX_BYTES,
        "it has more Go source than the limit of {} MiB or {MAX_FILES} files; give the operator's binary instead",
        MAX_BYTES >> 20
    );
    Ok(())
}

/// Each file is its path and its text.
pub fn read(files: &[(String, String)]) -> Found {
    let (files, too_large): (Vec<_>, Vec<_>) =
        files.iter().partition(|(_, text)| text.len() <= MAX_FILE_BYTES);
    let project = Project::parse(files);
    let mut found = Found::recognised();
    let (mut markers, mut calls, mut unread) = (Vec::new(), Vec::new(), Vec::new());
    let mut framework = IndexMap::new();
    for (file, is_shipped) in project.files_and_shipping() {
        let tree = file::parse(file.text);
        let root = tree.root_node();
        markers.extend(markers::find(&project, file, root));
        if is_shipped {
            let resolver = Resolver::new(&project, file, root);
            calls.extend(calls::find(&resolver, root));
            unread.extend(calls::unread(&resolver, root));
            read_framework(file, root, &mut framework);
            for election in election::find(file, root) {
                found.sources.push(Box::new(election));
            }
        }
    }
    let extract = &mut found.extract;
    let rules = read_markers(markers, extract);
    read_calls(&project, calls, &rules, extract);
    extract.needs.extend(framework.into_values().flatten().map(|need| (None, need)));
    extract.omissions.extend(unread_calls(&unread));
    extract.omissions.extend(too_large.into_iter().map(|(path, _)| unread_file(path)));
    found
}

/// Event recorders, and the metrics endpoint's reviews, by the name that shows each. The first use is kept.
fn read_framework<'a>(file: &File<'a>, root: Node, found: &mut IndexMap<&'a str, Vec<Need>>) {
    for node in descendants(root).filter(|node| node.kind() == "field_identifier") {
        let by =
            |name| Provenance::new(SourceKind::GoSource, name, Basis::Stated).at(Some(file.origin(node)));
        let events = |group| vec![framework::events(group, None, NeedScope::Watched, &by("events"))];
        let needs = match file.source(node) {
            "GetEventRecorderFor" | "StartRecordingToSink" => events(""),
            "GetEventRecorder" => events("events.k8s.io"),
            "WithAuthenticationAndAuthorization" => framework::metrics_reviews(&by("metrics")).into(),
            _ => continue,
        };
        found.entry(file.source(node)).or_insert(needs);
    }
}

fn unread_file(path: &str) -> Omission {
    let message = format!(
        "{path} is larger than the limit of {} MiB for a Go file, and was not read. \
         Give the operator's binary or image with --from.",
        MAX_FILE_BYTES >> 20
    );
    let omission = Omission::new(OmissionKind::LimitReached, message);
    Omission { may_need: STANDARD_VERBS.map(String::from).into(), is_closed_by_program: true, ..omission }
}

fn unread_calls(places: &[Origin]) -> Option<Omission> {
    let message = format!(
        "Writes, uncached reads and client-go's calls are not read from source, as at {}. \
         Give the operator's binary or image with --from.",
        list(places, 3)
    );
    let omission = Omission::new(OmissionKind::UnresolvedCall, message).at(Some(places.first()?.clone()));
    Some(Omission {
        may_need: STANDARD_VERBS.map(String::from).into(),
        is_closed_by_program: true,
        ..omission
    })
}

/// Returns the rules that controller-gen would write.
fn read_markers(markers: Vec<markers::Found>, extract: &mut Extract) -> Vec<PolicyRule> {
    let mut rules = Vec::new();
    for found in markers {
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

fn read_calls(project: &Project, mut calls: Vec<Call>, rules: &[PolicyRule], extract: &mut Extract) {
    let kinds = Kinds::new(project, rules);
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
        let missing: Vec<&str> =
            ["list", "watch"].into_iter().filter(|verb| !kinds.has_marker_for(verb, &resource)).collect();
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
