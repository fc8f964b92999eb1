//! The expressions of a Go template, as far as a chart's default values settle them.

use std::borrow::Cow;

use serde_json::Value;

use super::step::Certainty;
use super::values;

const MAX_NESTING: usize = 32;

/// `.Values.a.b`. What is not set is null, and what is not known is `None`.
pub fn value_at<'a>(code: &str, values: &'a Value) -> Option<&'a Value> {
    let path = code.trim_start_matches('$').strip_prefix(".Values.")?;
    let is_path = path.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
    values::at(values, path).filter(|_| is_path)
}

/// Go's truth of a condition made of values, `not`, `and`, `or`, `eq` and `ne`.
pub fn truth(code: &str, values: &Value) -> Certainty {
    nested_truth(code, values, 0)
}

fn nested_truth(code: &str, values: &Value, depth: usize) -> Certainty {
    let words = operands(code);
    if depth > MAX_NESTING || words.contains(&"|") {
        return Certainty::Unknown;
    }
    let of = |code: &&str| nested_truth(code, values, depth + 1);
    let value = |code: &str| match value_at(code, values) {
        Some(value) => Some(Cow::Borrowed(value)),
        None => serde_json::from_str(code).ok().map(Cow::Owned),
    };
    match words[..] {
        [only] if only.starts_with('(') && only.ends_with(')') => of(&&only[1..only.len() - 1]),
        [only] => value(only).map_or(Certainty::Unknown, |value| Certainty::of(is_truthy(&value))),
        ["not" | "empty", operand] => of(&operand).negated(),
        ["and", ..] => words[1..].iter().map(of).min().unwrap_or(Certainty::Unknown),
        ["or", ..] => words[1..].iter().map(of).max().unwrap_or(Certainty::Unknown),
        [test @ ("eq" | "ne"), left, right] => match (value(left), value(right)) {
            (Some(left), Some(right)) => Certainty::of((left == right) == (test == "eq")),
            _ => Certainty::Unknown,
        },
        _ => Certainty::Unknown,
    }
}

fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(value) => *value,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}

/// Splits at spaces outside parentheses and quotes.
pub fn operands(code: &str) -> Vec<&str> {
    let (mut depth, mut is_quoted) = (0, false);
    let is_gap = |c: char| {
        match c {
            '"' => is_quoted = !is_quoted,
            '(' if !is_quoted => depth += 1,
            ')' if !is_quoted => depth -= 1,
            _ => {}
        }
        c.is_whitespace() && depth <= 0 && !is_quoted
    };
    code.split(is_gap).filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use Certainty::*;

    #[test]
    fn conditions_are_settled_by_the_default_values() {
        let values = json!({"a": {"on": true, "off": false}, "none": [], "mode": "x"});
        for (code, expected) in [
            (".Values.a.on", On),
            ("$.Values.missing.deep", Off),
            ("and .Values.a.on (not .Values.none)", On),
            ("and .Values.a.off (include \"x\" .)", Off),
            ("or .Values.a.off (include \"x\" .)", Unknown),
            ("eq .Values.mode \"x y\"", Off),
            (".Values.a.off | default true", Unknown),
        ] {
            assert_eq!(truth(code, &values), expected, "{code}");
        }
    }
}
