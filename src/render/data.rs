//! JSON and YAML.

use std::io::{self, Write};

use serde::Serialize;

use crate::model::{self, text::is_active};
use crate::report::Report;

pub fn json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(Inert(out), value)?;
    writeln!(out)
}

pub fn yaml(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    out.write_all(crate::yaml::block(&serde_json::to_value(value)?).as_bytes())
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

/// For serde_json, which never splits a character between two writes.
struct Inert<'a>(&'a mut dyn Write);

impl Write for Inert<'_> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        write_inert(self.0, json)?;
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// serde_json escapes only ASCII's control characters, and JSON is read on terminals too.
fn write_inert(out: &mut dyn Write, json: &[u8]) -> io::Result<()> {
    if json.is_ascii() {
        return out.write_all(json);
    }
    for c in String::from_utf8_lossy(json).chars() {
        if !c.is_ascii() && is_active(c) {
            write!(out, "\\u{:04x}", u32::from(c))?;
        } else {
            write!(out, "{c}")?;
        }
    }
    Ok(())
}

pub fn report_yaml(out: &mut dyn Write, report: &model::Report) -> io::Result<()> {
    let mut head = serde_json::to_value(Report::head_of(report))?;
    if let Some(fields) = head.as_object_mut() {
        fields.shift_remove("checks");
    }
    yaml(out, &head)?;
    yaml_list(out, "checks", Report::checks_of(report))
}

/// A top-level key with its list. One item at a time is converted, since that takes many times its size.
pub(super) fn yaml_list(
    out: &mut dyn Write,
    key: &str,
    items: impl IntoIterator<Item = impl Serialize>,
) -> io::Result<()> {
    let mut items = items.into_iter().peekable();
    if items.peek().is_none() {
        return yaml(out, &serde_json::json!({key: []}));
    }
    writeln!(out, "{key}:")?;
    items.try_for_each(|item| yaml(out, &[item]))
}
