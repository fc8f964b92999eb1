//! Small helpers for sentences.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Duration;

use itertools::Itertools;

/// `1 gap`, `2 gaps`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `a, b and c`, or `a, b and 7 more` past `most` items.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut words: Vec<String> = items.by_ref().take(most).map(|i| i.to_string()).collect();
    match (items.next(), items.count()) {
        (None, _) => {}
        (Some(last), 0) => words.push(last.to_string()),
        (Some(_), rest) => words.push(format!("{} more", rest + 1)),
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.iter().join(", ")),
        _ => words.concat(),
    }
}

/// The plural of a Kind, as controller-gen forms it, irregular nouns aside.
pub fn plural(kind: &str) -> String {
    let word = kind.to_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word.strip_suffix('y') {
        Some(stem) if !ends(&["ay", "ey", "oy", "uy"]) => format!("{stem}ies"),
        _ if ends(&["ss", "us", "is", "as", "x", "ch", "sh"]) => word + "es",
        _ if ends(&["s"]) => word,
        _ => word + "s",
    }
}

/// The text with a capital, to start a sentence.
pub fn sentence(text: impl Display) -> String {
    let mut text = text.to_string();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

/// Whether a character could move a terminal's cursor, start a new line or reorder text.
pub fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Escapes active characters. Names and reasons come from clusters, logs and probes, none of which
/// we control.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_active(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// Reads `90s`, `2m`, `1h30m`, or a bare number of seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
    let parsed = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    parsed
        .ok()
        .filter(|length| *length <= LONGEST)
        .ok_or("write a duration such as 30s or 2m, up to a year".into())
}

/// Whether two different words are a slip of the finger apart.
pub fn is_typo(a: &str, b: &str) -> bool {
    let slips = if a.len().min(b.len()) < 6 { 1 } else { 2 };
    a != b
        && a.len().abs_diff(b.len()) <= slips
        && strsim::osa_distance(&a.to_lowercase(), &b.to_lowercase()) <= slips
}

/// `; did you mean X?` when a candidate is close to `word`, and otherwise nothing.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity > 0.85)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, nearest)| format!("; did you mean {nearest}?"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_never_ends_in_one_more() {
        assert_eq!(list(["a"], 2), "a");
        assert_eq!(list(["a", "b", "c"], 2), "a, b and c");
        assert_eq!(list(["a", "b", "c", "d"], 2), "a, b and 2 more");
    }

    #[test]
    fn escapes_and_newlines_become_text() {
        assert_eq!(printable("a\x1b[2J\nb\u{202e}é"), "a\\u{1b}[2J\\nb\\u{202e}é");
    }
}
