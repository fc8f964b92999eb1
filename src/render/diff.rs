//! The gaps that opened and closed between two reports.

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use super::data;
use super::terminal::{BAD, DOUBTFUL, GOOD, PLAIN, Terminal, header, plain};
use crate::model::text::{count, list};
use crate::model::{API_VERSION, Resource, Subject, Target};
use crate::report::Check;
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
    let Diff { opened, closed, unknown, still_open, new_errors, omissions, no_longer_judged, is_blind: _ } =
        diff;
    data::yaml(out, &serde_json::json!({"apiVersion": API_VERSION, "kind": KIND}))?;
    data::yaml_list(out, "opened", opened)?;
    data::yaml_list(out, "closed", closed)?;
    data::yaml_list(out, "unknown", unknown)?;
    data::yaml_list(out, "stillOpen", still_open)?;
    data::yaml_list(out, "newErrors", new_errors)?;
    data::yaml_list(out, "omissions", omissions)?;
    data::yaml_list(out, "noLongerJudged", no_longer_judged)
}

pub fn table(out: &mut dyn Write, terminal: &Terminal, diff: &Diff) -> io::Result<()> {
    let Diff { opened, closed, unknown, still_open, new_errors, omissions, no_longer_judged, is_blind } =
        diff;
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
            let places = list(
                same.map(|check| if check.namespace.is_empty() { "cluster-wide" } else { &check.namespace }),
                3,
            );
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
    for finding in new_errors {
        terminal.paragraph(out, ("new error: ".into(), BAD), &finding.message, PLAIN)?;
    }
    for workload in no_longer_judged {
        terminal.paragraph(out, ("no longer judged: ".into(), DOUBTFUL), workload, PLAIN)?;
    }
    for omission in omissions {
        terminal.paragraph(out, ("not checked: ".into(), DOUBTFUL), &omission.message, PLAIN)?;
    }
    Ok(())
}

fn access(check: &Check) -> String {
    let Check { verb, group, resource, subresource, name, path, .. } = check.clone();
    let target = if path.is_empty() {
        Target::Resource(Resource { plural: resource, group, subresource, name })
    } else {
        Target::Url(path)
    };
    format!("{verb} {target}")
}
