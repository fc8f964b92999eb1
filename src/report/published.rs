//! The report's fields. The doc comments become the JSON Schema's descriptions.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::model::{
    API_VERSION, CallStep, ClusterName, Effect, Entry, Evidence, Level, Method, Origin, Outcome, ProbeUsed,
    Severity, Summary,
};
use crate::yaml;

/// The result of one run.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(title = "rbac-probe report")]
#[non_exhaustive]
pub struct Report {
    #[schemars(extend("const" = API_VERSION))]
    pub(super) api_version: String,
    #[schemars(extend("const" = "Report"))]
    pub(super) kind: String,
    /// What the run comes to.
    pub outcome: Outcome,
    /// The totals.
    pub summary: Summary,
    /// When the run ended, in RFC 3339.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// The cluster that was asked. Absent for manifests alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterName>,
    /// The path of the team's file, if one was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    /// Why the run as a whole could not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What a reader must know about the run as a whole.
    #[serde(default)]
    pub notes: Vec<String>,
    /// One entry per subject and workload.
    #[serde(default)]
    pub assessments: Vec<Assessment>,
    /// Problems that are not the verdict of one check.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// What a source of needs could not read.
    #[serde(default)]
    pub omissions: Vec<Omission>,
    /// Only in the report of a scan: the workloads that show no sign of being operators.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed_over: Option<Vec<String>>,
    /// Every cell of the matrix.
    pub checks: Vec<Check>,
}

/// One subject, checked on behalf of one workload.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Assessment {
    /// The user name that the API server sees.
    pub subject: String,
    /// `NAMESPACE/RESOURCE/NAME`, or empty.
    pub workload: String,
    /// What the subject is, where a workload has several: `operator`, `installer`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// What this subject alone comes to.
    pub outcome: Outcome,
    /// Its totals.
    pub summary: Summary,
    /// Why it could not be judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// How the API server was asked. Absent if it was not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// No program was read, so a pass covers only the needs that were given or logged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_given: bool,
    /// The operator's version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The probes that gave needs.
    #[serde(default)]
    pub probes: Vec<ProbeUsed>,
    /// What the operator watches, where a need depends on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watching: Option<Watching>,
    /// What was assumed.
    #[serde(default)]
    pub notes: Vec<String>,
}

/// The namespaces that an operator watches.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Watching {
    /// `all`, `listed` or `unknown`.
    pub mode: String,
    /// The namespaces, if they are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    /// How it is known.
    pub source: String,
}

/// One question to the authorizer. An attribute that does not apply is empty.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Check {
    /// The user name that the API server sees.
    pub subject: String,
    /// `NAMESPACE/RESOURCE/NAME`, or empty.
    #[serde(default)]
    pub workload: String,
    /// The verb; for a URL, the HTTP method.
    pub verb: String,
    /// The API group; empty for the core group.
    pub group: String,
    /// The plural.
    pub resource: String,
    /// Such as `status`.
    pub subresource: String,
    /// The object's name, where the request carries one.
    pub name: String,
    /// Empty for cluster scope.
    pub namespace: String,
    /// A non-resource URL.
    pub path: String,
    /// How much it matters.
    pub level: Level,
    /// What the real request would get.
    pub result: Verdict,
    /// What the result rests on.
    pub evidence: Evidence,
    /// The authorizer's reason, or why the result is `not-served` or `unknown`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The names of what needs it.
    #[serde(default)]
    pub needed_by: Vec<String>,
    /// Why it is needed, and where that was read. Empty for a context cell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<Need>,
    /// What a refusal does to the operator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    /// The need is a guess from the account's own roles.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inferred: bool,
    /// Why it is not known whether this is needed, and the flag that settles it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undecided: Option<String>,
    /// The gap is in the baseline, so it does not fail the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub baselined: bool,
    /// The reason for which the team's file accepts the refusal, which then stops no pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    /// The nearest miss behind a forbidden check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Changes to the operator, each of which would remove the need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub avoided_by: Vec<String>,
}

/// What a real request would get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// It is authorized.
    Allowed,
    /// It is refused with 403.
    Forbidden,
    /// The API server has no such resource.
    NotServed,
    /// The question got no answer.
    Unknown,
}

/// One reason for a check.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Need {
    /// An entry of `neededBy`.
    pub by: String,
    /// Why, in a few words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The upstream file that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The line of the probe, log or manifest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// For a need that is read from a program: what starts the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<Entry>,
    /// For such a need: the functions from that entry to the call.
    #[serde(default, rename = "callPath", skip_serializing_if = "Vec::is_empty")]
    pub call_path: Vec<CallStep>,
}

/// Why a check is forbidden.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Cause {
    /// The kind of near miss, such as `namespaced-grant`. Codes may be added.
    pub code: String,
    /// The near miss, in a sentence.
    pub message: String,
    /// The smallest edit that grants the check.
    #[serde(default)]
    pub repair: String,
    /// The role or binding to edit, as `Kind [NAMESPACE/]NAME`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// The rule's position in that role, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<usize>,
    /// Where a manifest defines that object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

/// A problem that is not the verdict of one check.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// The kind of problem, such as `dangling-binding`. Codes may be added.
    pub code: String,
    /// How much it matters.
    pub severity: Severity,
    /// The problem, in a sentence or two.
    pub message: String,
    /// The subject that it was found for.
    #[serde(default)]
    pub subject: String,
    /// `NAMESPACE/RESOURCE/NAME`, or empty.
    #[serde(default)]
    pub workload: String,
    /// Where an input shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

/// Something that was not checked, because a source of needs could not read it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Omission {
    /// Such as `unreadable-line`, as `--accept` takes it. Kinds may be added.
    pub kind: String,
    /// What was left out, and how to close the omission.
    pub message: String,
    /// Whether it stops a pass. It does not if it was accepted, or its source can be done without.
    pub blocking: bool,
    /// The reason for which the team's file accepts it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    /// The subject that it concerns; empty for an input that all subjects share.
    #[serde(default)]
    pub subject: String,
    /// `NAMESPACE/RESOURCE/NAME`, or empty.
    #[serde(default)]
    pub workload: String,
    /// Where an input shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

impl Report {
    /// Reads a report that was saved as JSON or YAML.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        // Whatever a release has written must open.
        let text =
            std::fs::File::open(path).and_then(yaml::read_without_limit).map_err(|error| error.to_string());
        text.and_then(|text| Self::parse(&text)).map_err(|cause| Error::new(format!("{name}: {cause}")))
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Head {
            api_version: String,
            kind: String,
        }
        let not_a_report = |cause: String| format!("this is not a report of `check -o json`: {cause}");
        let head: Head = from_text(text).map_err(not_a_report)?;
        match (head.kind.as_str(), head.api_version.as_str()) {
            ("Report", API_VERSION) => from_text(text).map_err(not_a_report),
            ("Report", other) => {
                Err(format!("its apiVersion is {other:?}, and this release reads {API_VERSION}"))
            }
            _ => Err(not_a_report("its kind is not Report".into())),
        }
    }
}

fn from_text<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).map_err(|error| error.to_string());
    }
    let mut options = yaml::options(serde_saphyr::DuplicateKeyPolicy::Error);
    if let Some(budget) = &mut options.budget {
        budget.max_total_scalar_bytes += text.len();
    }
    serde_saphyr::from_str_with_options(text, options).map_err(|error| match yaml::explain(&error) {
        (0, cause) => cause,
        (line, cause) => format!("{cause} at line {line}"),
    })
}

impl Check {
    /// What makes it the same check in another report. The workload is no part of that, so renaming a
    /// Deployment opens nothing.
    pub(super) fn key(&self) -> [&str; 8] {
        let Self { subject, verb, group, resource, subresource, name, namespace, path, .. } = self;
        [subject, verb, group, resource, subresource, name, namespace, path].map(String::as_str)
    }

    /// A required check that is forbidden or not served.
    pub fn is_gap(&self) -> bool {
        self.level == Level::Required && matches!(self.result, Verdict::Forbidden | Verdict::NotServed)
    }
}
