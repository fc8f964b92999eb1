//! What an account is granted beyond its needs.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::terminal::{BAD, DOUBTFUL, GOOD, PLAIN, Terminal, header, plain};
use super::{table, wording};
use crate::model::text::{count, list};
use crate::model::{API_VERSION, Assessment, Target};
use crate::rbac::{Excess, ExcessKind};
use crate::remedy::ExcessReport;
use crate::report::Report;

pub fn table(out: &mut dyn Write, terminal: &Terminal, found: &ExcessReport) -> io::Result<()> {
    for (position, (assessment, excess)) in found.accounts().enumerate() {
        if position > 0 {
            writeln!(out)?;
        }
        account(out, terminal, assessment, excess, found.has_complete_needs(assessment))?;
    }
    table::omissions(out, terminal, &found.report.omissions)
}

fn account(
    out: &mut dyn Write,
    terminal: &Terminal,
    assessment: &Assessment,
    excess: &[Excess],
    is_complete: bool,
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
    terminal.line(out, completeness(is_complete), PLAIN)?;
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
    table::omissions(out, terminal, &assessment.omissions)?;
    table::notes(out, terminal, &wording::notes(assessment))
}

pub fn document(found: &ExcessReport) -> Value {
    let items = found.accounts().flat_map(|(assessment, excess)| {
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
    let subjects = found.accounts().map(|(assessment, _)| {
        let is_complete = found.has_complete_needs(assessment);
        let notes = [vec![completeness(is_complete).to_owned()], wording::notes(assessment)].concat();
        json!({"subject": assessment.profile.subject.username(), "needsComplete": is_complete, "notes": notes})
    });
    json!({
        "apiVersion": API_VERSION, "kind": "Excess", "subjects": Vec::from_iter(subjects),
        "omissions": Report::head_of(&found.report).omissions, "excess": Vec::from_iter(items),
    })
}

fn completeness(is_complete: bool) -> &'static str {
    if is_complete {
        "The needs come from a source that claims to be complete for these settings. A feature that is off may use some of this."
    } else {
        "The needs come from a partial source, so each row is only a lead."
    }
}
