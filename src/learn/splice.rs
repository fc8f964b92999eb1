//! Adds items to a top-level list of a YAML file by inserting text, so that nothing else can change.
//!
//! The text is not parsed to find the place. Each likely place is tried, and the first that the
//! parser then reads as the old document plus the items is taken.

use regex::Regex;
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

use super::entry::block;
use crate::yaml;
use itertools::Itertools;

pub fn add(text: &str, key: &str, items: &[Value]) -> Option<String> {
    let old = parse(text)?;
    let added = items.to_vec();
    let known = old[key].as_array().cloned().unwrap_or_default();
    let expected = [[known.clone(), added.clone()], [added, known]].map(|parts| {
        let mut document = old.clone();
        document[key] = parts.concat().into();
        document
    });
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let candidates = insertions(text, key, items).into_iter();
    let mut texts =
        candidates.map(|(at, new)| [&text[..at], &new.replace('\n', newline), &text[at..]].concat());
    texts.find(|text| parse(text).is_some_and(|document| expected.contains(&document)))
}

fn parse(text: &str) -> Option<Value> {
    let mut documents =
        serde_saphyr::from_multiple_with_options(text, yaml::options(DuplicateKeyPolicy::Error)).ok()?;
    if documents.len() == 1 { documents.pop() } else { None }
}

/// Each an offset and what to put there.
fn insertions(text: &str, key: &str, items: &[Value]) -> Vec<(usize, String)> {
    let pattern = |pattern: String| Regex::new(&pattern).expect("the pattern is valid");
    let on_new_line =
        |at: usize, new: String| (at, if text[..at].ends_with('\n') { new } else { format!("\n{new}") });
    let mut found = Vec::new();
    for head in pattern(format!(r#"(?m)^( *)["']?{key}["']? *:[ \t]*(&\S+[ \t]*)?(#.*)?\r?(\n|\z)"#))
        .captures_iter(text)
    {
        let (depth, start) = (head[1].len(), head.get_match().end());
        let is_inside = |line: &Line| {
            line.indent > depth || line.indent == depth && line.text.split_whitespace().next() == Some("-")
        };
        let body: Vec<Line> = lines(text, start).take_while(is_inside).collect();
        let indent = " ".repeat(body.first().map_or(depth + 2, |line| line.indent));
        found.push(on_new_line(body.last().map_or(start, |line| line.end), block(items, &indent)));
    }
    // The front of a flow list can be found without matching its brackets.
    for head in pattern(format!(r#"{key}["']?\s*:(\s|#.*\n|&\S+)*\["#)).find_iter(text) {
        let is_empty = text[head.end()..].trim_start().starts_with(']');
        found.push((head.end(), flow(items) + if is_empty { "" } else { ", " }));
    }
    let body: Vec<Line> = lines(text, 0)
        .filter(|line| !["---", "...", "%"].iter().any(|mark| line.text.starts_with(mark)))
        .collect();
    if let Some((first, last)) = body.first().zip(body.last()) {
        let indent = " ".repeat(first.indent);
        let section = format!("\n{indent}{key}:\n{}", block(items, &format!("{indent}  ")));
        found.extend([text.len(), last.end].map(|at| on_new_line(at, section.clone())));
    }
    let braces = text.match_indices('{').take(8);
    found.extend(braces.map(|(at, _)| (at + 1, format!("{key}: [{}], ", flow(items)))));
    found
}

/// The items as the inside of a flow sequence.
fn flow(items: &[Value]) -> String {
    items.iter().map(yaml::flow).join(", ")
}

struct Line<'a> {
    indent: usize,
    text: &'a str,
    end: usize,
}

/// The lines from an offset on that are neither blank nor comments.
fn lines(text: &str, start: usize) -> impl Iterator<Item = Line<'_>> {
    let all = text[start..].split_inclusive('\n').scan(start, |end, line| {
        *end += line.len();
        let text = line.trim_start_matches(' ');
        Some(Line { indent: line.len() - text.len(), text, end: *end })
    });
    all.filter(|line| !line.text.trim().is_empty() && !line.text.starts_with('#'))
}
