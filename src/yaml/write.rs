//! Writes YAML that kubectl reads as it was meant, and that is safe to show on a terminal.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{DoubleQuoted, FlowMap, FlowSeq};

/// One key or item a line, at every depth.
pub fn block(value: &Value) -> String {
    block_down_to(usize::MAX, value)
}

/// Block style for this many levels. What lies deeper goes on one line, unless it holds a list of
/// several mappings, such as the rules of a role.
pub fn block_down_to(levels: usize, value: &Value) -> String {
    write(Styled { value, block_levels: levels, is_one_line: false })
}

/// `{a: [b, c]}`, with no newline.
pub fn flow(value: &Value) -> String {
    write(Styled { value, block_levels: 0, is_one_line: true }).trim_end().into()
}

/// A string that is safe in any place of a document.
pub fn scalar(text: &str) -> String {
    flow(&text.into())
}

fn write(styled: Styled) -> String {
    let options = serde_saphyr::ser_options! { compact_list_indent: true, prefer_block_scalars: false };
    let text = serde_saphyr::to_string_with_options(&styled, options).expect("any JSON value is YAML");
    if text.is_ascii() {
        return text;
    }
    // The crate keeps characters that can reorder text. They are all inside double quotes.
    let mut ascii = String::new();
    for c in text.chars() {
        if c.is_ascii() { ascii.push(c) } else { ascii += &format!("\\U{:08x}", u32::from(c)) }
    }
    ascii
}

#[derive(Clone, Copy)]
struct Styled<'a> {
    value: &'a Value,
    block_levels: usize,
    is_one_line: bool,
}

impl Serialize for Styled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let block_levels = self.block_levels.saturating_sub(1);
        let inner = |value| Styled { value, block_levels, ..*self };
        let starts_line = !self.is_one_line && (self.block_levels > 0 || holds_mappings(self.value));
        match self.value {
            // Older versions of kubectl refuse a bare `a:b` between brackets.
            Value::String(text) if !is_word(text) => DoubleQuoted(text).serialize(serializer),
            Value::Array(items) => {
                let items: Vec<Styled> = items.iter().map(inner).collect();
                if starts_line { items.serialize(serializer) } else { FlowSeq(items).serialize(serializer) }
            }
            Value::Object(fields) => {
                let fields = Fields(fields.iter().map(|(key, value)| (key, inner(value))).collect());
                if starts_line { fields.serialize(serializer) } else { FlowMap(fields).serialize(serializer) }
            }
            other => other.serialize(serializer),
        }
    }
}

/// A mapping that keeps its order.
struct Fields<'a>(Vec<(&'a String, Styled<'a>)>);

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
}

fn holds_mappings(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.len() > 1 && items[0].is_object() || items.iter().any(holds_mappings),
        Value::Object(fields) => fields.values().any(holds_mappings),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_value_reads_back_the_same_in_every_style() {
        let words =
            ["", "*", "no", "y", "1.0", "a: b", "a\nb", "\"\\", "é\u{85}\u{202e}", "pods/log", "x]", "-"];
        let value = json!({"a": [{"b": words, "c": [1, [true]], "d": {}}, {"e": {"f": []}}], "g": null});
        for text in [block(&value), block_down_to(1, &value), block_down_to(3, &value), flow(&value)] {
            assert!(text.is_ascii(), "{text}");
            assert_eq!(serde_saphyr::from_str::<Value>(&text).unwrap(), value, "{text}");
        }
    }

    #[test]
    fn what_yaml_1_1_takes_for_a_boolean_is_quoted() {
        assert_eq!(flow(&json!(["on", "n", "pods"])), r#"["on", "n", pods]"#);
    }

    #[test]
    fn a_list_of_several_mappings_gets_a_line_for_each() {
        assert_eq!(block_down_to(1, &json!({"a": [{"b": 1}]})), "a: [{b: 1}]\n");
        assert_eq!(block_down_to(1, &json!({"a": [{"b": 1}, {"b": 2}]})), "a:\n- {b: 1}\n- {b: 2}\n");
    }
}
