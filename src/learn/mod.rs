//! Needs turned into the text of a probe file, for a person to trim and keep.
//!
//! The needs are split into single facts, made general enough to hold for another installation,
//! and then folded into the fewest entries that say them.

mod context;
mod cover;
mod entries;
mod entry;
mod facts;
mod general;
mod splice;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::model::{API_VERSION, Level, Need, Provenance};
use crate::probe::Probe;
use crate::yaml;
pub use context::Context;
use cover::Covered;
use entries::Entries;

/// A probe with these needs. Their order makes no difference to the text.
pub fn probe_text(needs: &[Need], context: &Context) -> String {
    let mut head = json!({"apiVersion": API_VERSION, "kind": "Probe", "name": context.name});
    if let Some(image) = context.image {
        head["operator"]["images"] = json!([image]);
    }
    if let Some(version) = context.version {
        head["operator"]["versions"] = format!("={version}").into();
    }
    if let Some(version) = context.recorded {
        head["established"] = json!({"recorded": [version]});
    }
    if context.partial {
        head["partial"] = true.into();
    }
    if let Some(setting) = context.watch_setting {
        head["watch"] = json!([{"from": setting}]);
    }
    let mut text = yaml::block_down_to(2, &head);
    if !context.omissions.is_empty() {
        let entries = context.omissions.iter().map(|it| json!({"kind": it.kind, "message": it.message}));
        text += &format!("\nomissions:\n{}", entry::block(&Vec::from_iter(entries), "  "));
    }
    let mut sections: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    let mut left_out = BTreeSet::new();
    for (undecided, needs) in by_doubt(needs) {
        let (facts, unsayable) = facts::split(&needs, context.discovery);
        left_out.extend(unsayable);
        for (key, mut items) in Entries::of(general::generalise(&facts, context), context).sections() {
            if let Some(reason) = undecided {
                items.iter_mut().for_each(|item| item["undecided"] = reason.into());
            }
            sections.entry(key).or_default().extend(items);
        }
    }
    for (key, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
        text += &format!("\n{key}:\n{}", entry::block(&items, "  "));
    }
    for what in left_out {
        text += &format!("# Left out, as a probe cannot say it: {}\n", yaml::scalar(&what));
    }
    text
}

/// The needs by why it is not known whether they apply. Written as optional, those would let a run pass.
fn by_doubt(needs: &[Need]) -> BTreeMap<Option<&str>, Vec<Need>> {
    let required = |provenance: Provenance| match provenance.undecided {
        Some(_) => Provenance { level: Level::Required, undecided: None, ..provenance },
        None => provenance,
    };
    let mut groups: BTreeMap<_, Vec<Need>> = BTreeMap::new();
    for need in needs {
        let doubt = need.provenance.undecided.as_deref();
        let need = if doubt.is_some() { need.clone().with_provenance(&required) } else { need.clone() };
        groups.entry(doubt).or_default().push(need);
    }
    groups
}

/// The probe with entries added for the needs that it lacks. Every byte of it is kept.
pub fn extend(existing_text: &str, path: &str, needs: &[Need], context: &Context) -> Result<String, String> {
    let (facts, _) = facts::split(needs, context.discovery);
    let general = general::generalise(&facts, context);
    let lacking = |text: &str| {
        let covered = Covered::by(&Probe::parse(path, text).map_err(|error| error.to_string())?, context);
        let pairs =
            facts.iter().zip(&general).filter(|(seen, general)| !covered.has(seen) && !covered.has(general));
        Ok::<Vec<_>, String>(pairs.map(|(_, general)| general.clone()).collect())
    };
    let refusal =
        |what: &str| format!("{path}: cannot add {what} without changing what is there; save to a new file");
    let mut text = existing_text.to_owned();
    let entries = Entries::of(lacking(&text)?, context);
    for (key, items) in entries.sections().into_iter().filter(|(_, items)| !items.is_empty()) {
        text = splice::add(&text, key, &items).ok_or_else(|| refusal(&format!("to `{key}`")))?;
    }
    if lacking(&text)?.is_empty() { Ok(text) } else { Err(refusal("every need")) }
}

#[cfg(test)]
mod tests;
