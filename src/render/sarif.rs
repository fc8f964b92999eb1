//! SARIF 2.1.0: a result per cause and resource, at the line to edit.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Component, Path};

use indexmap::IndexSet;
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::checkout::Checkout;
use super::options::{TOOL, VERSION};
use super::remarks::{self, About, Remark, Section, Weight};
use super::{data, wording};
use crate::model::text::{count, printable};
use crate::model::{Origin, Outcome, Report};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Code scanning services refuse a log with very many.
const MOST_RESULTS: usize = 5000;
const NO_FILE: &str = "kubernetes-cluster";
/// All but RFC 3986's unreserved characters.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let remarks = remarks::of(report);
    let mut parts = Vec::new();
    for section in &remarks.sections {
        let by_target = section.remarks.iter().flat_map(|remark| remark.parts(|check| &check.access.target));
        parts.extend(by_target.map(|(_, part)| (section, part)));
    }
    let wholes = remarks.sections.iter().flat_map(|section| {
        let others = section.remarks.iter().filter(|remark| !matches!(remark.about, About::Problem(_)));
        others.map(move |remark| (Some(section), remark))
    });
    let all = (remarks.of_run.iter().map(|remark| (None, remark)))
        .chain(wholes)
        .chain(parts.iter().map(|(section, part)| (Some(*section), part)))
        .sorted_by_key(|(_, remark)| Reverse(remark.weight));
    let left_out = all.len().saturating_sub(MOST_RESULTS);
    let mut log = Log::default();
    let results = all.take(MOST_RESULTS).map(|(section, remark)| log.result(section, remark)).collect_vec();

    let notes = (report.assessments.iter().flat_map(wording::notes).chain(wording::run_notes(report)))
        .chain((left_out > 0).then(|| format!("{}; -o json has all.", count(left_out, "more result"))))
        .unique()
        .map(|note| json!({"level": "note", "message": message(&printable(&note))}));
    let failure =
        remarks.of_run.iter().map(|remark| json!({"level": "error", "message": message(&remark.text())}));
    let rules = log.rules.iter().map(|code| json!({"id": code, "shortDescription": {"text": meaning(code)}}));
    let mut run = json!({
        "tool": {"driver": {"name": TOOL, "version": VERSION, "rules": rules.collect_vec()}},
        "invocations": [{
            "executionSuccessful": remarks.outcome != Outcome::Inconclusive && report.failure.is_none(),
            "exitCode": remarks.outcome.exit_code(),
            "toolExecutionNotifications": failure.chain(notes).collect_vec(),
        }],
        "results": results,
        "properties": {"outcome": remarks.outcome, "summary": report.summary(), "cluster": report.circumstances.cluster},
    });
    if let Some(time) = &report.circumstances.time {
        run["invocations"][0]["endTimeUtc"] = json!(time);
    }
    data::json(out, &json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

/// What the results so far have used.
#[derive(Default)]
struct Log<'a> {
    rules: IndexSet<String>,
    fingerprints: HashMap<String, usize>,
    uris: HashMap<&'a str, Option<String>>,
    checkout: Checkout,
}

impl<'a> Log<'a> {
    fn result(&mut self, section: Option<&Section>, remark: &'a Remark) -> Value {
        let name = section.map_or(TOOL.into(), |section| printable(&section.name()).into_owned());
        // GitHub rejects the whole log if one result has no file, so one is made up where none is known.
        let physical = origins(remark).into_iter().find_map(|origin| self.physical(origin));
        let physical = physical
            .unwrap_or_else(|| json!({"artifactLocation": {"uri": NO_FILE}, "region": {"startLine": 1}}));
        let location = json!({"logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}], "physicalLocation": physical});
        let level = match (remark.weight, &remark.about) {
            (Weight::Failing | Weight::Open, _) => "error",
            (_, About::Problem(_)) => "note",
            _ => "warning",
        };
        let subject = section.map(|_| format!("\nFor: {name}")).unwrap_or_default();
        json!({
            "ruleId": remark.code(),
            "ruleIndex": self.rules.insert_full(remark.code()).0,
            "level": level,
            "message": message(&(remark.text() + &subject)),
            "locations": [location],
            "partialFingerprints": {"rbacProbe/v1": self.fingerprint(&name, remark)},
        })
    }

    /// Lines, verbs and namespaces are no part of it, so an alert lasts until its cause is gone.
    fn fingerprint(&mut self, name: &str, remark: &Remark) -> String {
        let identity = match &remark.about {
            About::Overall(_) => json!([]),
            About::Finding(finding) => json!([finding.message]),
            About::Omission(omission) => json!([omission.message]),
            About::Problem(problem) => {
                json!([problem.checks[0].access.target.to_string(), problem.cause.map(|cause| &cause.object)])
            }
        };
        let digest = Sha256::digest(json!([name, remark.code(), identity]).to_string());
        let hash = digest.iter().take(16).map(|byte| format!("{byte:02x}")).join("");
        let seen = self.fingerprints.entry(hash.clone()).or_default();
        *seen += 1;
        format!("{hash}:{seen}")
    }

    fn physical(&mut self, origin: &'a Origin) -> Option<Value> {
        let uri = self
            .uris
            .entry(&origin.file)
            .or_insert_with(|| self.checkout.find(&origin.file).map(|path| uri(&path)))
            .as_ref()?;
        // A pull request is annotated only on a line, and that of a chart's template is not known.
        Some(json!({"artifactLocation": {"uri": uri}, "region": {"startLine": origin.line.max(1)}}))
    }
}

/// The manifest to edit, then the inputs that state the need.
fn origins<'a>(remark: &'a Remark) -> Vec<&'a Origin> {
    match &remark.about {
        About::Overall(_) => Vec::new(),
        About::Finding(finding) => finding.origin.iter().collect(),
        About::Omission(omission) => omission.origin.iter().collect(),
        About::Problem(problem) => {
            let needs = problem.checks.iter().flat_map(|check| check.needs.iter());
            problem
                .origin()
                .into_iter()
                .chain(needs.filter_map(|provenance| provenance.origin.as_ref()))
                .unique()
                .collect()
        }
    }
}

/// Relative to the working directory where it can be, which in CI is the repository's root.
fn uri(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(here).unwrap_or(path);
    let mut segments = path.components().filter_map(|component| match component {
        Component::RootDir | Component::CurDir => None,
        Component::Prefix(drive) => Some(drive.as_os_str().to_string_lossy().replace('\\', "/")),
        name => Some(utf8_percent_encode(&name.as_os_str().to_string_lossy(), RESERVED).to_string()),
    });
    format!("{}{}", if path.has_root() { "file:///" } else { "" }, segments.join("/"))
}

/// Even in plain text, SARIF reads `[text](target)` as a link and `{0}` as a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        json!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")})
    } else {
        json!({"text": text})
    }
}

fn meaning(code: &str) -> &str {
    match code {
        "denied-by-authorizer" => "Another authorizer refuses it, so no RBAC rule will help",
        "escalation" => "The operator grants a right that it does not hold",
        "namespaced-grant" => "Granted in a namespace, but needed cluster-wide",
        "other-namespace" => "Granted in other namespaces, not this one",
        "resource-names" => "The rule's resourceNames exclude the request",
        "wrong-subject" => "The binding that was meant for it names another account",
        "missing-role" => "The binding's role does not exist",
        "aggregation" => "The ClusterRole that grants it lacks the aggregation label",
        "unbound-role" => "A role grants it, but nothing binds that role",
        "wrong-api-group" => "The rule names the resource under another API group",
        "misspelled-resource" => "The rule misspells the resource",
        "missing-verb" => "The resource is granted, but not this verb",
        "missing-subresource" => "The resource is granted, but not this subresource",
        "no-rule" => "No rule grants it, or anything near it",
        "forbidden" => "The API server refuses it, for a cause that is not known",
        "not-served" => "The API server does not serve the resource",
        "unknown" => "A check got no answer",
        "inconclusive" => "The run could not tell whether there are gaps",
        "missing-service-account" => "The ServiceAccount does not exist",
        "no-token" => "The pod does not get its account's token",
        "invalid-role-copy" => "The operator copies rules that a Role cannot hold",
        "role-refused" => "A dry run of a role that the operator writes was refused",
        "refused-install" => "OLM will not install the ClusterServiceVersion",
        "invalid-setting" => "The operator refuses to start with its settings",
        "missing-namespace" => "A namespace that the operator uses does not exist",
        "dangling-binding" => "A binding refers to something that does not exist",
        "ineffective-rule" => "A rule cannot grant what it names",
        "invalid-object" => "The API server would refuse an RBAC object",
        "ignored-marker" => "controller-gen ignores an RBAC marker",
        "not-rbac" => "A refusal in a log does not come from RBAC",
        "uncovered-version" => "The probe does not cover the operator's version",
        "unused-setting" => "No need depends on a setting that was given",
        "unused-entry" => "An entry of the team's file matches nothing",
        "expired-entry" => "An acceptance in the team's file has ended",
        "always-allow" => "The cluster allows every request",
        "unreadable-line" => "A line shows a request that could not be checked",
        "limit-reached" => "An input holds more needs than are kept",
        "unresolved-kind" => "An input names a kind or a role that could not be found",
        "unresolved-call" => "The operator makes a call whose kind could not be told",
        "unrecognised-input" => "An input is nothing that can be read",
        "uncovered-release" => "Nothing gave the needs of a release that its probe does not cover",
        "not-authenticated" => "A log shows requests that never reached the authorizer",
        "unavailable" => "A source of needs could not be fetched",
        code => code,
    }
}
