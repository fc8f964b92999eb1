//! What an account is granted beyond its needs.

use std::io::{self, Write};

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value, json};

use super::terminal::{BAD, DOUBTFUL, GOOD, PLAIN, STRONG, Terminal, header, plain};
use super::{table, wording};
use crate::model::text::{count, list, printable};
use crate::model::{API_VERSION, Assessment, Resource, Target};
use crate::rbac::{Danger, Excess, ExcessKind, Reach};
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

/// A line or two for each account, the riskiest first. `arguments` are those that the next command repeats.
pub fn ranking(
    out: &mut dyn Write,
    terminal: &Terminal,
    found: &ExcessReport,
    arguments: Option<&str>,
) -> io::Result<()> {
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
    let Some((id, arguments)) = worst.zip(arguments) else { return Ok(()) };
    let command = format!("kubectl rbac-probe excess {} -n {} {arguments}", id.reference(), id.namespace);
    writeln!(out)?;
    table::next(out, terminal, &printable(command.trim_end()))
}

fn account(out: &mut dyn Write, terminal: &Terminal, account: &Account) -> io::Result<()> {
    let Account { assessment, dangers, excess, reach, has_complete_needs } = *account;
    let in_use = format!("{} in use", count(dangers.len(), "dangerous right"));
    let (headline, style) = match excess.len() {
        0 if assessment.checks.is_empty() => {
            ("Its needs are not known, so only its reach was judged".into(), DOUBTFUL)
        }
        0 => (format!("No excess: everything that is granted is needed; {in_use}"), GOOD),
        found => (format!("{} beyond the needs; {in_use}", count(found, "grant")), DOUBTFUL),
    };
    terminal.line(out, &headline, style.bold())?;
    terminal.line(out, &wording::who(&assessment.profile), PLAIN)?;
    match excess.iter().find(|item| item.is_cluster_admin()) {
        Some(item) => terminal.line(out, &format!("It is cluster-admin, through {}.", item.binding), BAD)?,
        None => terminal.line(out, &reach_in_words(reach), PLAIN)?,
    }
    terminal.line(out, &completeness(assessment, has_complete_needs), PLAIN)?;
    dangers_in_use(out, terminal, dangers)?;
    let mut by_role: IndexMap<_, Vec<&Excess>> = IndexMap::new();
    for item in excess {
        by_role.entry((&item.role, &item.binding)).or_default().push(item);
    }
    for ((role, binding), items) in by_role {
        writeln!(out)?;
        terminal.line(out, &format!("Not needed in {role}, bound by {binding}:"), STRONG)?;
        let rows = items.into_iter().map(|item| {
            let reason = why_excess(item, assessment);
            let reason = item.danger.map_or(plain(&reason), |danger| (format!("{reason}; {danger}"), BAD));
            vec![
                plain(item.target.to_string()),
                plain(item.verbs.join(" ")),
                plain(item.rule.to_string()),
                reason,
            ]
        });
        terminal.table(
            out,
            std::iter::once(header(["RESOURCE", "VERBS", "RULE", "WHY"])).chain(rows).collect(),
        )?;
    }
    table::omissions(out, terminal, &assessment.omissions)?;
    table::notes(out, terminal, &wording::notes(assessment))
}

fn dangers_in_use(out: &mut dyn Write, terminal: &Terminal, dangers: &[Danger]) -> io::Result<()> {
    for effect in dangers.iter().map(|danger| danger.effect).unique() {
        writeln!(out)?;
        terminal.line(out, &format!("In use, and {effect}:"), BAD)?;
        for Danger { verbs, target, scopes, origins, needed_by, .. } in
            dangers.iter().filter(|it| it.effect == effect)
        {
            let by = if origins.is_empty() {
                format!("by {}", list(needed_by, 2))
            } else {
                format!("at {}", list(origins, 1))
            };
            let text = format!("{} {target} {}, {by}", verbs.join(" "), list(scopes, 2));
            terminal.paragraph(out, plain("  - "), &text, PLAIN)?;
        }
    }
    Ok(())
}

fn why_excess(item: &Excess, assessment: &Assessment) -> String {
    match item.kind {
        ExcessKind::Wildcard if item.enough.is_empty() => "an unused wildcard".into(),
        ExcessKind::Wildcard if item.enough.len() > 3 => {
            format!("a wildcard, used for {} rights", item.enough.len())
        }
        ExcessKind::Wildcard => format!("a wildcard, used for {}", list(&item.enough, 3)),
        ExcessKind::UnusedResource => "not used".into(),
        ExcessKind::UnusedVerb => "verbs not used".into(),
        ExcessKind::ClusterWide if assessment.checks.is_empty() => {
            format!("it watches only {}", list(&item.enough, 3))
        }
        ExcessKind::ClusterWide => format!("needed only in {}", list(&item.enough, 3)),
    }
}

pub fn document(found: &ExcessReport) -> Value {
    let items = found.accounts().flat_map(|Account { assessment, excess, .. }| {
        excess.iter().map(|item| {
            let (resource, path) = attributes(&item.target);
            json!({
                "subject": assessment.profile.subject.username(), "code": item.kind, "verbs": item.verbs,
                "group": resource.group, "resource": resource.plural, "subresource": resource.subresource,
                "name": resource.name, "namespace": item.scope.namespace().unwrap_or_default(), "path": path,
                "enough": item.enough, "danger": item.danger.unwrap_or_default(),
                "binding": item.binding, "role": item.role, "rule": item.rule, "origin": item.origin,
            })
        })
    });
    let dangerous = found.accounts().flat_map(|Account { assessment, dangers, .. }| {
        dangers.iter().map(|danger| {
            let (resource, path) = attributes(&danger.target);
            let namespaces =
                Vec::from_iter(danger.scopes.iter().map(|scope| scope.namespace().unwrap_or_default()));
            json!({
                "subject": assessment.profile.subject.username(), "verbs": danger.verbs,
                "group": resource.group, "resource": resource.plural, "subresource": resource.subresource,
                "name": resource.name, "namespaces": namespaces, "path": path,
                "danger": danger.effect, "origins": Vec::from_iter(&danger.origins),
            })
        })
    });
    let subjects = found.accounts().map(|Account { assessment, reach, has_complete_needs: is_complete, .. }| {
        let notes = [vec![completeness(assessment, is_complete), reach_in_words(reach)], wording::notes(assessment)].concat();
        json!({"subject": assessment.profile.subject.username(), "needsComplete": is_complete, "confined": reach.is_confined(), "notes": notes})
    });
    let head = Report::head_of(&found.report);
    json!({
        "apiVersion": API_VERSION, "kind": "Excess", "time": head.time, "cluster": head.cluster, "config": head.config,
        "subjects": Vec::from_iter(subjects), "omissions": head.omissions,
        "dangerous": Vec::from_iter(dangerous), "excess": Vec::from_iter(items),
    })
}

fn attributes(target: &Target) -> (Resource, &str) {
    match target {
        Target::Resource(resource) => (resource.clone(), ""),
        Target::Url(path) => (Resource::default(), path),
    }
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

fn completeness(assessment: &Assessment, is_complete: bool) -> String {
    if assessment.checks.is_empty() {
        "Nothing is known of what it needs. Give needs with -p, --from or --need.".into()
    } else if is_complete {
        format!(
            "Its needs are from its {}, for today's settings. A feature that is off may use more.",
            wording::sources(assessment)
        )
    } else {
        "Not all that the account needs is known, so each row is only a lead.".into()
    }
}
