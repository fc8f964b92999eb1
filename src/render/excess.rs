//! What an account is granted beyond its needs.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::terminal::{BAD, DOUBTFUL, GOOD, PLAIN, STRONG, Terminal, header, plain};
use super::{table, wording};
use crate::model::text::{count, list, printable};
use crate::model::{API_VERSION, Assessment, Target};
use crate::rbac::{ExcessKind, Reach};
use crate::remedy::{Account, ExcessReport};
use crate::report::Report;

pub fn table(out: &mut dyn Write, terminal: &Terminal, found: &ExcessReport) -> io::Result<()> {
    for (position, one) in found.accounts().enumerate() {
        if position > 0 {
            writeln!(out)?;
        }
        account(out, terminal, &one)?;
    }
    table::omissions(out, terminal, &found.report.omissions)
}

/// A line or two for each account, the riskiest first.
pub fn ranking(out: &mut dyn Write, terminal: &Terminal, found: &ExcessReport) -> io::Result<()> {
    let with_excess = found.accounts().filter(|one| !one.excess.is_empty()).count();
    let total = count(found.accounts().count(), "account");
    terminal.line(
        out,
        &format!(
            "Of {total}, {with_excess} may do more than is known to be needed. The riskiest come first."
        ),
        STRONG,
    )?;
    let rows = found.accounts().map(|Account { assessment, excess, reach, .. }| {
        let profile = &assessment.profile;
        let reach =
            if reach.is_confined() { ("confined".into(), GOOD) } else { ("everywhere".into(), DOUBTFUL) };
        let detail = match excess.first() {
            Some(worst) => format!(
                "{}, such as {} {} {}",
                count(excess.len(), "grant"),
                worst.verbs.join(" "),
                worst.target,
                worst.scope
            ),
            None if assessment.checks.is_empty() => "its needs are not known".into(),
            None => "none".into(),
        };
        vec![reach, plain(&profile.own), plain(wording::workload(profile)), plain(detail)]
    });
    writeln!(out)?;
    terminal.listing(out, header(["REACHES", "NAMESPACE", "WORKLOAD", "EXCESS"]), rows.collect())?;
    table::omissions(out, terminal, &found.report.omissions)?;
    let worst = found.accounts().next().and_then(|one| one.assessment.profile.workload.as_ref());
    let command = worst.map(|id| format!("kubectl rbac-probe excess {} -n {}", id.reference(), id.namespace));
    table::next(out, terminal, command.map(|command| printable(&command).into()))
}

fn account(out: &mut dyn Write, terminal: &Terminal, account: &Account) -> io::Result<()> {
    let Account { assessment, excess, reach, has_complete_needs } = *account;
    match excess.len() {
        0 if assessment.checks.is_empty() => {
            terminal.line(out, "Its needs are not known, so only its reach was judged", DOUBTFUL.bold())?
        }
        0 => terminal.line(out, "No excess: everything that is granted is needed", GOOD.bold())?,
        found => terminal.line(
            out,
            &format!("{} beyond the needs, riskiest first", count(found, "grant")),
            DOUBTFUL.bold(),
        )?,
    }
    terminal.line(out, &wording::who(&assessment.profile), PLAIN)?;
    terminal.line(out, &reach_in_words(reach), PLAIN)?;
    terminal.line(out, completeness(assessment, has_complete_needs), PLAIN)?;
    let rows = excess.iter().map(|item| {
        let reason = match (item.kind, item.enough.is_empty()) {
            (ExcessKind::Wildcard, true) => "an unused wildcard".into(),
            (ExcessKind::Wildcard, false) => format!("a wildcard, used for {}", list(&item.enough, 3)),
            (ExcessKind::UnusedResource, _) => "not used".into(),
            (ExcessKind::UnusedVerb, _) => "other verbs are enough".into(),
            (ExcessKind::ClusterWide, _) if assessment.checks.is_empty() => {
                format!("it watches only {}", list(&item.enough, 3))
            }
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
    let items = found.accounts().flat_map(|Account { assessment, excess, .. }| {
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
    let subjects = found.accounts().map(|Account { assessment, reach, has_complete_needs: is_complete, .. }| {
        let notes = [vec![completeness(assessment, is_complete).to_owned(), reach_in_words(reach)], wording::notes(assessment)].concat();
        json!({"subject": assessment.profile.subject.username(), "needsComplete": is_complete, "confined": reach.is_confined(), "notes": notes})
    });
    json!({
        "apiVersion": API_VERSION, "kind": "Excess", "subjects": Vec::from_iter(subjects),
        "omissions": Report::head_of(&found.report).omissions, "excess": Vec::from_iter(items),
    })
}

fn reach_in_words(reach: &Reach) -> String {
    match reach {
        Reach::Everywhere(binding) => format!("It is not confined: {binding} reaches into every namespace."),
        Reach::ByTakeover { binding, access } => {
            format!(
                "It is not confined: {binding} lets it {access}, by which it can become an administrator."
            )
        }
        Reach::Namespaces(names) if names.is_empty() => {
            "It is confined: it has no right in any namespace.".into()
        }
        Reach::Namespaces(names) => format!("It is confined to {}.", list(names, 5)),
    }
}

fn completeness(assessment: &Assessment, is_complete: bool) -> &'static str {
    if assessment.checks.is_empty() {
        "Nothing is known of what it needs. Give needs with -p, --from or --need."
    } else if is_complete {
        "The needs come from a source that claims to be complete for these settings. A feature that is off may use some of this."
    } else {
        "Not all that the account needs is known, so each row is only a lead."
    }
}
