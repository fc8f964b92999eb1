//! The team's file as it is written. The doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::image::Mirror;
use crate::manifests::Kind;
use crate::model::{OmissionKind, WorkloadId, check_namespace_name};
use crate::probe::{ApiVersion, Located, Parsed, TypedNeed};
use crate::workload::WorkloadRef;

/// A team's settings and decisions for its workloads.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "rbac-probe team's file")]
pub struct TeamFile {
    #[serde(rename = "apiVersion")]
    _api_version: ApiVersion,
    #[serde(rename = "kind")]
    _kind: FileKind,
    /// Each as `--registry-mirror` takes it.
    #[serde(default)]
    pub registry_mirrors: Vec<Parsed<Mirror>>,
    #[serde(default)]
    pub workloads: Vec<Located<Workload>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum FileKind {
    Config,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Workload {
    /// `NAMESPACE/TYPE/NAME`, with the type in any of kubectl's spellings.
    pub name: Parsed<WorkloadName>,
    /// Its variables and flags, as `--set` gives them.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub set: BTreeMap<String, String>,
    /// As `--feature`.
    #[serde(default)]
    pub features: Vec<String>,
    /// As `--watch-namespaces`.
    #[serde(default)]
    pub watch_namespaces: Vec<Parsed<NamespaceName>>,
    /// Probe files, relative to this file, or the names of built-in probes.
    #[serde(default)]
    pub probes: Vec<Located<String>>,
    /// More needs, each as `--need` spells it.
    #[serde(default)]
    pub needs: Vec<Located<Parsed<TypedNeed>>>,
    /// What is shown with its reason, and stops no pass.
    #[serde(default)]
    pub accept: Vec<Located<Acceptance>>,
}

/// It has either `need` or `omission`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    /// A gap or an undecided need, as `--need` spells it.
    pub need: Option<Parsed<TypedNeed>>,
    /// A kind of omission.
    pub omission: Option<OmissionKind>,
    /// The omission's file. Without it, every omission of that kind is accepted.
    pub at: Option<String>,
    /// Why it does not matter here.
    pub reason: String,
    /// The last day on which the entry counts, in UTC: `2027-06-30`.
    pub until: Option<Parsed<Day>>,
}

#[derive(Debug)]
pub struct WorkloadName(pub WorkloadId);

#[derive(Debug)]
pub struct NamespaceName(pub String);

#[derive(Clone, Debug)]
pub struct Day {
    pub text: String,
    pub end: SystemTime,
}

impl Acceptance {
    /// What the types cannot say.
    pub fn validate(&self) -> Result<(), &'static str> {
        if self.need.is_some() == self.omission.is_some() {
            Err("an entry of `accept` has either `need` or `omission`")
        } else if self.at.is_some() && self.need.is_some() {
            Err("`at` goes with `omission`, and not with `need`")
        } else if self.reason.trim().is_empty() {
            Err("`reason` is empty; say why this does not matter here")
        } else {
            Ok(())
        }
    }
}

impl FromStr for WorkloadName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage =
            || format!("{text:?} names no workload; write NAMESPACE/TYPE/NAME, such as ops/deploy/widgets");
        let (namespace, rest) = text.split_once('/').ok_or_else(usage)?;
        let WorkloadRef { kind, name } = rest.parse().map_err(|_| usage())?;
        check_namespace_name(namespace)?;
        if kind == Kind::ServiceAccount {
            return Err(usage());
        }
        Ok(Self(WorkloadId { namespace: namespace.into(), resource: kind.api().plural, name }))
    }
}

impl FromStr for NamespaceName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        check_namespace_name(text).map(|()| Self(text.into()))
    }
}

impl FromStr for Day {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let start = humantime::parse_rfc3339(&format!("{text}T00:00:00Z"));
        let start = start.map_err(|_| format!("{text:?} is no date; write one such as 2027-06-30"))?;
        Ok(Self { text: text.into(), end: start + Duration::from_secs(24 * 3600) })
    }
}
