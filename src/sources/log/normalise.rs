//! Undoes what loggers and terminals do to a message: escaping, colours, prefixes and indentation.
//!
//! Line breaks stay, since only the wording can tell whether one replaced a space or split a word.

use std::ops::Range;

use memchr::{memchr, memrchr};

/// How many lines before a trigger its message may have begun, and how long they may be in all.
const LINES_BEHIND: usize = 6;
const BYTES_BEHIND: usize = 1024;
/// Enough for a namespace, a pod, a container and a timestamp.
const MAX_PREFIX_WORDS: usize = 4;

const REPLACED: [(&str, &str); 14] = [
    ("&quot;", "\""),
    ("&#34;", "\""),
    ("&#x22;", "\""),
    ("&#39;", "'"),
    ("&apos;", "'"),
    ("&amp;", "&"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("“", "\""),
    ("”", "\""),
    ("‘", "'"),
    ("’", "'"),
    ("\u{a0}", " "),
    ("│", " "),
];

/// A line with those around it, as plain ASCII where it matters.
pub struct Passage {
    pub text: Vec<u8>,
    /// The line with the trigger.
    pub focus: Range<usize>,
    lines: Vec<Line>,
}

struct Line {
    start: usize,
    /// What was taken off its front, besides the indentation.
    prefix: Vec<u8>,
    indent: usize,
    width: usize,
}

impl Passage {
    /// `line` of `raw`, a few lines before it, and up to `ahead` bytes after it.
    pub fn around(raw: &[u8], line: Range<usize>, ahead: usize) -> Self {
        let floor = line.start.saturating_sub(BYTES_BEHIND);
        let earlier = |start: &usize| {
            let end = start.checked_sub(1).filter(|end| *end >= floor)?;
            Some(memrchr(b'\n', &raw[floor..end]).map_or(floor, |offset| floor + offset + 1))
        };
        let from =
            std::iter::successors(Some(line.start), earlier).take(LINES_BEHIND + 1).last().unwrap_or(floor);
        let to = raw.len().min(line.end + ahead);
        let mut lines = Vec::new();
        let (mut start, mut focus) = (from, 0);
        while start < to {
            let end = memchr(b'\n', &raw[start..to]).map_or(to, |offset| start + offset);
            if start <= line.start {
                focus = lines.len();
            }
            lines.push(unescaped(&raw[start..end]));
            start = end + 1;
        }
        let mut passage = Self { text: Vec::new(), focus: 0..0, lines: Vec::new() };
        for (index, text) in lines.iter().enumerate() {
            let prefix = index.checked_sub(1).map_or(0, |previous| shared_prefix(&lines[previous], text));
            let content = text[prefix..].trim_ascii_start();
            let start = passage.text.len();
            let indent = text.len() - prefix - content.len();
            passage.lines.push(Line { start, prefix: text[..prefix].to_vec(), indent, width: text.len() });
            passage.text.extend(content);
            if index == focus {
                passage.focus = start..passage.text.len();
            }
            passage.text.push(b'\n');
        }
        passage
    }

    /// The whole lines that a message lies on. If those continue an earlier line, everything
    /// from that one on follows, so that a search finds what is nearest first.
    pub fn record(&self, message: &Range<usize>) -> Vec<u8> {
        let line_of = |offset| self.lines.partition_point(|line| line.start <= offset).saturating_sub(1);
        let (first, last) = (line_of(message.start), line_of(message.end.saturating_sub(1)));
        let end = self.lines.get(last + 1).map_or(self.text.len(), |line| line.start);
        let line = &self.lines[first];
        let earlier = self.lines[..first].iter().rev();
        // A terminal does not indent what it wraps, but it fills every line.
        let filled = earlier.clone().take_while(|head| last > first && head.width == line.width).last();
        let head = filled.or_else(|| earlier.clone().find(|head| head.indent < line.indent));
        let head = head.or_else(|| self.start_of_sentence(first).filter(|_| last > first));
        let parts = [Some(line), head].into_iter().flatten();
        parts.flat_map(|line| [&line.prefix, &self.text[line.start..end]]).collect::<Vec<_>>().concat()
    }

    /// A mail program wraps at spaces, so its lines differ in width. But no record starts with a small letter.
    fn start_of_sentence(&self, from: usize) -> Option<&Line> {
        let goes_on = |line: &Line| self.text[line.start].is_ascii_lowercase();
        self.lines[..from].iter().rev().find(|line| !goes_on(line)).filter(|_| goes_on(&self.lines[from]))
    }
}

/// The pod's name or timestamp that a tool has put before both lines: whole words, equal but for digits.
fn shared_prefix(previous: &[u8], line: &[u8]) -> usize {
    let is_alike = |(a, b): &(&u8, &u8)| a == b || a.is_ascii_digit() && b.is_ascii_digit();
    let shared = &line[..previous.iter().zip(line).take_while(is_alike).count()];
    let (mut length, mut follows_pod) = (0, false);
    for word in shared.split_inclusive(|byte| *byte == b' ').take(MAX_PREFIX_WORDS) {
        let has = |bytes: &[u8]| word.iter().any(|byte| bytes.contains(byte));
        let is_plain = word.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b' '));
        let is_label = has(b"0123456789/[|>-") && !has(b"\"'{*") || follows_pod && is_plain;
        // Lines that repeat a refusal share its resource too.
        let rest = &shared[length + word.len()..];
        let is_plural =
            word.trim_ascii_end().split(|byte| *byte == b'.').next().is_some_and(|head| head.ends_with(b"s"));
        let is_resource = is_plural && (rest.starts_with(b"\"") || rest.starts_with(b"is "));
        if word.len() < 2 || !word.ends_with(b" ") || !is_label || is_resource {
            break;
        }
        (length, follows_pod) = (length + word.len(), is_plain && has(b"-"));
    }
    length
}

/// Any run of backslashes counts as one, which undoes every depth of escaping at once.
fn unescaped(raw: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(raw.len());
    let mut rest = raw;
    while let Some((&byte, tail)) = rest.split_first() {
        let (byte, tail) = match byte {
            b'\\' => {
                rest = &tail[tail.iter().take_while(|byte| **byte == b'\\').count()..];
                let Some((byte, length)) = escape(rest) else { continue };
                (byte, &rest[length..])
            }
            b'&' | 0xc2 | 0xe2 => match REPLACED.iter().find(|(from, _)| rest.starts_with(from.as_bytes())) {
                Some((from, to)) => (to.as_bytes()[0], &rest[from.len()..]),
                None => (byte, tail),
            },
            _ => (byte, tail),
        };
        rest = tail;
        match byte {
            0x1b => {
                let parameters = tail.iter().skip(1).take_while(|byte| matches!(byte, b'0'..=b'?')).count();
                if tail.starts_with(b"[") {
                    rest = tail.get(parameters + 2..).unwrap_or_default();
                }
            }
            b'\r' => {}
            b'\t' => text.push(b' '),
            // JSON escapes the ampersand of an entity too.
            b'&' if tail.starts_with(b"amp;") => {
                text.push(byte);
                rest = &tail["amp;".len()..];
            }
            _ => text.push(byte),
        }
    }
    text
}

/// The byte that the text after a backslash stands for, and that text's length.
fn escape(text: &[u8]) -> Option<(u8, usize)> {
    let hex = |digits: usize| {
        let code = u8::from_str_radix(str::from_utf8(text.get(1..=digits)?).ok()?, 16).ok()?;
        Some((code, digits + 1))
    };
    match text {
        [b'n', ..] => Some((b'\n', 1)),
        [b'r', ..] => Some((b'\r', 1)),
        [b't', ..] => Some((b'\t', 1)),
        [b'u', ..] => hex(4),
        [b'x', ..] => hex(2),
        [b'0', b'3', b'3', ..] => Some((0x1b, 3)),
        [b'e', b'[', ..] => Some((0x1b, 1)),
        _ => None,
    }
}
