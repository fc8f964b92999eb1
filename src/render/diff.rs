//! What changed between two reports.

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use super::data;
use super::terminal::{BAD, DOUBTFUL, GOOD, PLAIN, Terminal, header, plain};
use crate::model::text::{count, list};
use crate::model::{API_VERSION, Resource, Subject, Target};
use crate::report::Check;
use crate::report::changes::{Changes, VersionChange};
use crate::report::diff::Diff;

const KIND: &str = "Diff";

pub fn json(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Document<'a> {
        api_version: &'a str,
        kind: &'a str,
        #[serde(flatten)]
        diff: &'a Diff<'a>,
    }
    data::json(out, &Document { api_version: API_VERSION, kind: KIND, diff })
}

pub fn yaml(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    let Diff {
        opened, closed, unknown, still_open, new_errors, omissions, no_longer_judged, changes, ..
    } = diff;
    data::yaml(out, &serde_json::json!({"apiVersion": API_VERSION, "kind": KIND}))?;
    data::yaml_list(out, "opened", opened)?;
    data::yaml_list(out, "closed", closed)?;
    data::yaml_list(out, "unknown", unknown)?;
    data::yaml_list(out, "stillOpen", still_open)?;
    data::yaml_list(out, "newErrors", new_errors)?;
    data::yaml_list(out, "omissions", omissions)?;
    data::yaml_list(out, "noLongerJudged", no_longer_judged)?;
    data::yaml_list(out, "needsAdded", &changes.needs_added)?;
    data::yaml_list(out, "needsDropped", &changes.needs_dropped)?;
    data::yaml_list(out, "versions", &changes.versions)?;
    data::yaml_list(out, "workloadsAdded", &changes.workloads_added)?;
    data::yaml_list(out, "workloadsGone", &changes.workloads_gone)
}

pub fn table(out: &mut dyn Write, terminal: &Terminal, diff: &Diff) -> io::Result<()> {
    let Diff {
        opened,
        closed,
        unknown,
        still_open,
        new_errors,
        omissions,
        no_longer_judged,
        changes,
        is_blind,
    } = diff;
    if closed.is_empty() && unknown.is_empty() && changes.is_empty() && diff.blockers().is_empty() {
        let open =
            (!still_open.is_empty()).then(|| format!(", with {} still open", count(still_open.len(), "gap")));
        return terminal.line(out, &format!("No change{}", open.unwrap_or_default()), PLAIN.bold());
    }
    let totals = format!(
        "{} opened, {} closed, {} now unknown, {} still open",
        count(opened.len(), "gap"),
        closed.len(),
        unknown.len(),
        still_open.len()
    );
    terminal.line(
        out,
        &totals,
        if opened.is_empty() && new_errors.is_empty() { PLAIN.bold() } else { BAD },
    )?;
    if *is_blind || !omissions.is_empty() {
        terminal.line(
            out,
            "The new report could not answer everything, so more may have opened.",
            DOUBTFUL,
        )?;
    }
    let mut rows = vec![header(["CHANGE", "SUBJECT", "ACCESS", "WHERE", "CAUSE"])];
    for (change, style, checks) in
        [("opened", BAD, opened), ("unknown", DOUBTFUL, unknown), ("closed", GOOD, closed)]
    {
        let key = |check: &&&Check| {
            (check.subject.clone(), access(check), check.cause.as_ref().map(|cause| cause.code.clone()))
        };
        for ((subject, access, cause), same) in &checks.iter().chunk_by(key) {
            let places = places(same.copied());
            let subject = Subject::from_username(&subject).to_string();
            rows.push(vec![
                (change.into(), style),
                plain(subject),
                plain(access),
                plain(places),
                plain(cause.unwrap_or_default()),
            ]);
        }
    }
    if rows.len() > 1 {
        writeln!(out)?;
        terminal.table(out, rows)?;
    }
    changes_of_workloads(out, terminal, changes)?;
    for finding in new_errors {
        terminal.paragraph(out, ("new error: ".into(), BAD), &finding.message, PLAIN)?;
    }
    for workload in no_longer_judged {
        terminal.paragraph(out, ("no longer judged: ".into(), DOUBTFUL), workload, PLAIN)?;
    }
    for omission in omissions {
        terminal.paragraph(out, ("omission: ".into(), DOUBTFUL), &omission.message, PLAIN)?;
    }
    Ok(())
}

fn changes_of_workloads(out: &mut dyn Write, terminal: &Terminal, changes: &Changes) -> io::Result<()> {
    if !changes.is_empty() {
        writeln!(out)?;
    }
    for VersionChange { workload, old, new } in &changes.versions {
        let [old, new] = [old, new].map(|version| version.unwrap_or("an unknown version"));
        terminal.paragraph(
            out,
            plain("version: "),
            &format!("{workload} went from {old} to {new}"),
            PLAIN,
        )?;
    }
    for (label, workloads) in [("new: ", &changes.workloads_added), ("gone: ", &changes.workloads_gone)] {
        workloads.iter().try_for_each(|workload| terminal.paragraph(out, plain(label), workload, PLAIN))?;
    }
    let mut rows = vec![header(["NEED", "SUBJECT", "RESOURCE", "VERBS", "WHERE"])];
    for (change, style, checks) in
        [("+ added", DOUBTFUL, &changes.needs_added), ("- dropped", GOOD, &changes.needs_dropped)]
    {
        for ((subject, target), same) in &checks.iter().chunk_by(|check| (&check.subject, target(check))) {
            let same = same.copied().collect_vec();
            let verbs = same.iter().map(|check| &check.verb).unique().join(" ");
            let names =
                [Subject::from_username(subject).to_string(), target.to_string(), verbs, places(same)];
            rows.push([(change.into(), style)].into_iter().chain(names.map(plain)).collect());
        }
    }
    if rows.len() > 1 { terminal.table(out, rows) } else { Ok(()) }
}

fn places<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    let places = checks
        .into_iter()
        .map(|check| if check.namespace.is_empty() { "cluster-wide" } else { &check.namespace });
    list(places.unique(), 3)
}

fn access(check: &Check) -> String {
    format!("{} {}", check.verb, target(check))
}

fn target(check: &Check) -> Target {
    let Check { group, resource, subresource, name, path, .. } = check.clone();
    if path.is_empty() {
        Target::Resource(Resource { plural: resource, group, subresource, name })
    } else {
        Target::Url(path)
    }
}
