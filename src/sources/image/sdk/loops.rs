//! The loop of an Ansible task, and its `item` filled in.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

static ITEM: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{\s*(item(?:\.\w+)?)\s*\}\}").unwrap());

pub fn loop_of(task: &Value) -> Option<&Value> {
    task.as_object()?.iter().find(|(key, _)| is_loop(key)).map(|(_, items)| items)
}

pub fn is_loop(key: &str) -> bool {
    key == "loop" || key.starts_with("with_")
}

/// `item` or `item.field`.
fn item_value<'a>(expression: &str, item: &'a Value) -> Option<&'a str> {
    match expression.strip_prefix("item")? {
        "" => item.as_str(),
        field => item[field.strip_prefix('.')?].as_str(),
    }
}

/// The value with `{{ item }}` filled in. `visit` sees each of its strings.
pub fn with_item(value: &Value, item: &Value, visit: &mut impl FnMut(&str)) -> Value {
    match value {
        Value::String(text) => {
            let filled = |found: &Captures| {
                item_value(&found[1], item).filter(|it| it.len() < 256).unwrap_or(&found[0]).to_owned()
            };
            let text = ITEM.replace_all(text, filled);
            visit(&text);
            text.into()
        }
        Value::Array(values) => values.iter().map(|value| with_item(value, item, visit)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), with_item(value, item, visit))).collect()
        }
        other => other.clone(),
    }
}

/// The value of `'folder/' + item + '.j2'`.
pub fn concatenation(expression: &str, item: &Value) -> String {
    let parts = expression.split(['+', '~']).map(str::trim);
    parts
        .map(|part| {
            if part.starts_with(['\'', '"']) {
                part.trim_matches(['\'', '"'])
            } else {
                item_value(part, item).unwrap_or("{{")
            }
        })
        .collect()
}
