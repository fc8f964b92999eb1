//! A probe's `when`, in three-valued logic.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use semver::VersionReq;
use serde::Deserialize;

use super::facts::Context;
use super::scalars::{OneOrMany, Parsed};
use crate::model::Watching;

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

/// True, false, or the reason why it cannot be told.
pub type Truth = Result<bool, String>;

/// One false settles it, whatever else is unknown.
pub fn all(truths: impl IntoIterator<Item = Truth>) -> Truth {
    let mut result = Ok(true);
    for truth in truths {
        match truth {
            Ok(false) => return Ok(false),
            Err(why_unknown) if result.is_ok() => result = Err(why_unknown),
            _ => {}
        }
    }
    result
}

pub fn any(truths: impl IntoIterator<Item = Truth>) -> Truth {
    not(all(truths.into_iter().map(not)))
}

/// An entry without a `when` always applies.
pub fn applies(when: &Option<Condition>, context: &Context) -> Truth {
    when.as_ref().map_or(Ok(true), |when| when.holds(context))
}

fn not(truth: Truth) -> Truth {
    truth.map(|holds| !holds)
}

impl Condition {
    pub fn holds(&self, context: &Context) -> Truth {
        let facts = context.facts;
        let text = |name| context.setting(name, false).map(Option::unwrap_or_default);
        let mut truths: Vec<Truth> = Vec::new();
        truths.extend(self.version.iter().map(|range| Ok(range.matches(&facts.version.clone()?))));
        truths.extend(self.served.iter().map(|api| Ok(facts.discovery.serves(api))));
        truths.extend(self.feature.iter().map(|name| Ok(facts.features.contains(name))));
        truths.extend(self.watching.map(|mode| match context.watching {
            Watching::All => Ok(mode == Mode::All),
            Watching::Listed(_) => Ok(mode == Mode::Listed),
            Watching::Unknown(why_unknown) => Err(why_unknown.clone()),
        }));
        truths.extend(self.enabled.iter().map(|name| context.is_enabled(name)));
        truths.extend(self.set.iter().map(|name| Ok(!text(name)?.is_empty())));
        truths.extend(self.equals.iter().map(|(name, value)| Ok(text(name)?.eq_ignore_ascii_case(value))));
        truths.extend(self.contains.iter().map(|(name, item)| {
            Ok(text(name)?.split(',').any(|given| given.trim().eq_ignore_ascii_case(item)))
        }));
        truths.extend(self.not.iter().map(|inner| not(inner.holds(context))));
        truths.extend(self.all.iter().map(|inner| inner.holds(context)));
        if !self.any.is_empty() {
            truths.push(any(self.any.iter().map(|inner| inner.holds(context))));
        }
        all(truths)
    }

    pub fn reads_settings(&self) -> bool {
        self.enabled
            .iter()
            .chain(self.set.iter())
            .chain(self.equals.keys())
            .chain(self.contains.keys())
            .next()
            .is_some()
    }

    /// This condition and all those nested in it.
    pub fn parts(&self) -> Vec<&Self> {
        let nested = self.not.as_deref().into_iter().chain(&self.any).chain(&self.all);
        std::iter::once(self).chain(nested.flat_map(Self::parts)).collect()
    }
}
