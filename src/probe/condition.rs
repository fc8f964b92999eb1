//! A probe's `when`, as it is written.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use semver::VersionReq;
use serde::Deserialize;

use super::scalars::{OneOrMany, Parsed};

/// Every key must hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Condition {
    /// The operator's version is in this range.
    pub version: Option<Parsed<VersionReq>>,
    /// `group` or `plural.group`, optionally with `/version`, is served.
    pub served: OneOrMany<String>,
    pub watching: Option<Mode>,
    /// The boolean setting is true.
    pub enabled: OneOrMany<String>,
    /// The setting is not empty.
    pub set: OneOrMany<String>,
    /// The setting has this value.
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub equals: BTreeMap<String, String>,
    /// The setting's comma-separated list has this item.
    pub contains: BTreeMap<String, String>,
    /// `--feature` names it.
    pub feature: OneOrMany<String>,
    pub not: Option<Box<Condition>>,
    pub any: Vec<Condition>,
    pub all: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    All,
    Listed,
}

impl Condition {
    pub fn reads_settings(&self) -> bool {
        self.settings().next().is_some()
    }

    /// Those that it names itself, without those of the conditions nested in it.
    pub fn settings(&self) -> impl Iterator<Item = &str> {
        let names =
            self.enabled.iter().chain(self.set.iter()).chain(self.equals.keys()).chain(self.contains.keys());
        names.map(String::as_str)
    }

    /// This condition and all those nested in it.
    pub fn parts(&self) -> Vec<&Self> {
        let nested = self.not.as_deref().into_iter().chain(&self.any).chain(&self.all);
        std::iter::once(self).chain(nested.flat_map(Self::parts)).collect()
    }
}
