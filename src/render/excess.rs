//! What an account is granted beyond its needs.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::terminal::{BAD, DOUBTFUL, GOOD, PLAIN, Terminal, header, plain};
use super::{table, wording};
use crate::model::text::{count, list};
use crate::model::{API_VERSION, Assessment, Target};
use crate::rbac::{Excess, ExcessKind};

pub fn table(
    out: &mut dyn Write,
    terminal: &Terminal,
    assessment: &Assessment,
    excess: &[Excess],
) -> io::Result<()> {
    match excess.len() {
        0 => terminal.line(out, "No excess: everything that is granted is needed", GOOD.bold())?,
        found => terminal.line(
            out,
            &format!("{} beyond the needs, riskiest first", count(found, "grant")),
            DOUBTFUL.bold(),
        )?,
    }
    terminal.line(out, &wording::who(&assessment.profile), PLAIN)?;
    terminal.line(out, completeness(assessment), PLAIN)?;
    let rows = excess.iter().map(|item| {
        let reason = match (item.kind, item.enough.is_empty()) {
            (ExcessKind::Wildcard, true) => "an unused wildcard".into(),
            (ExcessKind::Wildcard, false) => format!("a wildcard, used for {}", list(&item.enough, 3)),
            (ExcessKind::UnusedResource, _) => "not used".into(),
            (ExcessKind::UnusedVerb, _) => "other verbs are enough".into(),
            (ExcessKind::ClusterWide, _) => format!("needed only in {}", list(&item.enough, 3)),
        };
        let reason = item.danger.map_or(plain(&reason), |danger| (format!("{reason}; {danger}"), BAD));
        let from = format!("{}, rule {} of {}", item.binding, item.rule, item.role);
        vec![
            plain(format!("{} {}", item.verbs.join(" "), item.target)),
            plain(item.scope.to_string()),
            reason,
            plain(from),
        ]
    });
    if !excess.is_empty() {
        writeln!(out)?;
        terminal.table(
            out,
            std::iter::once(header(["GRANTED", "WHERE", "WHY IT IS EXCESS", "FROM"])).chain(rows).collect(),
        )?;
    }
    table::notes(out, terminal, &wording::notes(assessment))
}

pub fn document(accounts: &[(Assessment, Vec<Excess>)]) -> Value {
    let items = accounts.iter().flat_map(|(assessment, excess)| {
        excess.iter().map(|item| {
            let (resource, path) = match &item.target {
                Target::Resource(resource) => (resource.clone(), ""),
                Target::Url(path) => (Default::default(), path.as_str()),
            };
            json!({
                "subject": assessment.profile.subject.username(), "code": item.kind, "verbs": item.verbs,
                "group": resource.group, "resource": resource.plural, "subresource": resource.subresource,
                "name": resource.name, "namespace": item.scope.namespace().unwrap_or_default(), "path": path,
                "enough": item.enough, "danger": item.danger.unwrap_or_default(),
                "binding": item.binding, "role": item.role, "rule": item.rule, "origin": item.origin,
            })
        })
    });
    let subjects = accounts.iter().map(|(assessment, _)| {
        let notes: Vec<String> = std::iter::once(completeness(assessment).into()).chain(wording::notes(assessment)).collect();
        json!({"subject": assessment.profile.subject.username(), "needsComplete": is_complete(assessment), "notes": notes})
    });
    json!({"apiVersion": API_VERSION, "kind": "Excess", "subjects": Vec::from_iter(subjects), "excess": Vec::from_iter(items)})
}

fn is_complete(assessment: &Assessment) -> bool {
    let probes = &assessment.profile.probes;
    let is_uncovered =
        assessment.findings.iter().any(|finding| finding.code == crate::model::FindingCode::UncoveredVersion);
    !probes.is_empty() && probes.iter().all(|probe| !probe.partial) && !is_uncovered
}

fn completeness(assessment: &Assessment) -> &'static str {
    match is_complete(assessment) {
        true => {
            "The needs come from a probe that claims to be complete for these settings. A feature that is off may use some of this."
        }
        false => "The needs come from a partial source, so each row is only a lead.",
    }
}
