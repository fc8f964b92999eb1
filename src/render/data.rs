//! JSON and YAML.

use std::io::{self, Write};

use serde::Serialize;

use crate::model::{self, text::is_active};
use crate::report::Report;

pub fn json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    write_inert(out, &serde_json::to_vec_pretty(value)?)?;
    writeln!(out)
}

pub fn yaml(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut text = String::new();
    block(&mut text, &serde_json::to_value(value)?, 0);
    out.write_all(text.trim_start().as_bytes())
}

/// One check a line, so that the report can be searched with grep and never sits in memory twice.
pub fn report_json(out: &mut dyn Write, report: &model::Report) -> io::Result<()> {
    let head = serde_json::to_string_pretty(&Report::head_of(report))?;
    write_inert(out, head.strip_suffix("]\n}").expect("the empty list of checks comes last").as_bytes())?;
    let mut line = Vec::new();
    for (check, number) in Report::checks_of(report).zip(0..) {
        line.clear();
        line.extend(if number == 0 { "\n    " } else { ",\n    " }.bytes());
        serde_json::to_writer(&mut line, &check)?;
        write_inert(out, &line)?;
    }
    writeln!(out, "\n  ]\n}}")
}

/// serde_json escapes only ASCII's control characters, and JSON is read on terminals too.
fn write_inert(out: &mut dyn Write, json: &[u8]) -> io::Result<()> {
    if json.is_ascii() {
        return out.write_all(json);
    }
    String::from_utf8_lossy(json).chars().try_for_each(|c| match !c.is_ascii() && is_active(c) {
        true => write!(out, "\\u{:04x}", u32::from(c)),
        false => write!(out, "{c}"),
    })
}

pub fn report_yaml(out: &mut dyn Write, report: &model::Report) -> io::Result<()> {
    let mut head = serde_json::to_value(Report::head_of(report))?;
    if report.checks().next().is_none() {
        return yaml(out, &head);
    }
    head.as_object_mut().map(|fields| fields.shift_remove("checks"));
    yaml(out, &head)?;
    writeln!(out, "checks:")?;
    Report::checks_of(report).try_for_each(|check| yaml(out, &[check]))
}

/// Written here because kubectl and Helm read YAML 1.1, where more words and numbers need quotes
/// than a YAML 1.2 writer gives.
fn block(text: &mut String, value: &serde_json::Value, depth: usize) {
    use serde_json::Value;
    let indent = "  ".repeat(depth);
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, value) in fields {
                let lead =
                    if text.ends_with('-') { " ".into() } else { format!("{}{indent}", newline(text)) };
                text.extend([&lead, key, ":"]);
                block(text, value, depth + usize::from(!value.is_array()));
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                text.extend([newline(text), &indent, "-"]);
                block(text, item, depth + 1);
            }
        }
        Value::String(string) => text.extend([" ", &crate::yaml::scalar(string), "\n"]),
        other => text.extend([" ", &other.to_string(), "\n"]),
    }
}

fn newline(text: &str) -> &'static str {
    if text.ends_with('\n') { "" } else { "\n" }
}

#[cfg(test)]
mod tests {
    #[test]
    fn yaml_reads_back_as_the_same_value() {
        let value =
            serde_json::json!({"a": [{"b": "no", "c": [1, "x\n-"], "d": {}}, {"e": {"f": []}}], "g": "-"});
        let mut text = Vec::new();
        super::yaml(&mut text, &value).unwrap();
        assert_eq!(serde_saphyr::from_slice::<serde_json::Value>(&text).unwrap(), value);
    }
}
