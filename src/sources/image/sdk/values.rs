//! A chart's values, as Helm lays them over each other. A value that cannot be told is a mark.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::text::COMPUTED;

static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    let functions = "set|unset|merge|mergeOverwrite|mustMerge|mustMergeOverwrite";
    Regex::new(&format!(r#"\b(?:{functions})\s+\(?(\$?\.Values|\$\w+)([\w.]*)\)?(?:\s+"([\w-]+)")?"#))
        .unwrap()
});
static ALIAS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\$\w+)\s*:?=\s*\$?\.Values([\w.]*)\s*-?\}\}").unwrap());

pub fn unknown() -> Value {
    Value::String(COMPUTED.into())
}

fn is_unknown(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(COMPUTED))
}

/// The value at `a.b`. What is not set is null, and what is not known is `None`.
pub fn at<'a>(values: &'a Value, path: &str) -> Option<&'a Value> {
    let known = |value: &'a Value| (!is_unknown(value)).then_some(value);
    path.split('.').try_fold(known(values)?, |value, key| known(&value[key]))
}

/// A null within `top` deletes the value beneath it.
pub fn overlay(values: &mut Value, top: &Value) {
    match (values, top) {
        (_, Value::Null) => {}
        (values, Value::Object(_)) if is_unknown(values) => {}
        (Value::Object(fields), Value::Object(top)) => {
            for (key, value) in top {
                let field = fields.entry(key).or_insert(Value::Null);
                if value.is_null() { *field = Value::Null } else { overlay(field, value) }
            }
        }
        (values, top) => *values = top.clone(),
    }
}

/// Sets the value at `a.b`. A list is not known once one of its items is set.
pub fn set(values: &mut Value, path: &str, value: Value) {
    let (path, value) = path.split_once('[').map_or((path, value), |(list, _)| (list, unknown()));
    let keys = path.rsplit('.').filter(|key| !key.is_empty()).take(crate::yaml::MAX_DEPTH);
    overlay(values, &keys.fold(value, |value, key| json!({key: value})));
}

/// Forgets each value that a template changes, as `set .Values "a" true` does for every other template too.
pub fn forget_changed(values: &mut Value, template: &str) {
    let aliases: std::collections::HashMap<_, _> = ALIAS
        .captures_iter(template)
        .map(|found| found.extract())
        .map(|(_, [name, path])| (name, path))
        .collect();
    for change in CHANGE.captures_iter(template) {
        let start = if change[1].ends_with(".Values") { Some(&"") } else { aliases.get(&change[1]) };
        if let Some(start) = start {
            let key = change.get(3).map_or("", |key| key.as_str());
            set(values, &format!("{start}{}.{key}", &change[2]), unknown());
        }
    }
}
