//! The single changes to an installation that could remove one of its needs.

use itertools::Itertools;
use semver::{Op, Version};

use super::facts::{Context, Facts};
use super::load::Probe;
use crate::model::Watching;

/// One change, and the installation after it.
pub struct WhatIf<'a> {
    /// In the imperative: `set WATCH_NAMESPACE=ops`.
    pub change: String,
    pub facts: Facts<'a>,
    pub watching: Watching,
}

impl Probe {
    pub(crate) fn what_ifs<'a>(&self, facts: &Facts<'a>, watching: &Watching) -> Vec<WhatIf<'a>> {
        let context = Context { probe: &self.file, facts, watching };
        let conditions = self.file.conditions();
        let conditions = || conditions.iter().map(|(_, condition)| *condition);
        let with = |name: &str, value: &str, watching: &Watching| {
            let mut facts = facts.clone();
            facts.settings.set(name, value);
            WhatIf { change: format!("set {name}={value}"), facts, watching: watching.clone() }
        };
        let mut changes = Vec::new();
        if *watching == Watching::All
            && let Some(name) = self.watch_setting(facts)
        {
            changes.push(with(name, facts.own, &Watching::Listed(vec![facts.own.into()])));
        }
        for name in conditions().flat_map(|condition| condition.enabled.iter()).unique() {
            if let Ok(is_enabled) = context.is_enabled(name) {
                changes.push(with(name, &(!is_enabled).to_string(), watching));
            }
        }
        if let Ok(current) = &facts.version {
            let bounds = conditions().flat_map(|c| &c.version).flat_map(|range| &range.comparators);
            let ends = bounds
                .filter(|bound| matches!(bound.op, Op::Less | Op::GreaterEq))
                .map(|bound| Version::new(bound.major, bound.minor.unwrap_or(0), bound.patch.unwrap_or(0)));
            let covered = self.file.operator.versions.as_ref();
            let later = ends.filter(|end| end > current && covered.is_none_or(|range| range.matches(end)));
            changes.extend(later.sorted().dedup().map(|version| WhatIf {
                change: format!("upgrade to {version}"),
                facts: Facts { version: Ok(version), ..facts.clone() },
                watching: watching.clone(),
            }));
        }
        changes
    }
}
