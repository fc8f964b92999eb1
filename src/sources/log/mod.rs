//! Logs and pasted errors.
//!
//! There are countless loggers but few wordings, so a log goes through five steps:
//!
//! 1. `rejoin` puts split lines together.
//! 2. `scan` finds the lines with a trigger word, and `repeats` drops those that were seen before.
//! 3. `normalise` undoes escaping, colours and prefixes.
//! 4. `server` reads the API server's sentences, and the table of `wordings` all others.
//! 5. `needs` turns each message into needs, with the `clues` in the rest of its line.

mod clues;
mod cursor;
mod meanings;
mod message;
mod needs;
mod normalise;
mod rejoin;
mod repeats;
mod scan;
mod server;
mod table;
mod wordings;
mod words;

use std::io::{self, Read};
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::extract::Extract;
use super::input::{Found, Input, pattern};
use super::names::can_be_lock;
use crate::model::{Omission, OmissionKind, Origin};
use message::Message;
use needs::Collector;
use normalise::Passage;
use rejoin::Rejoined;
use repeats::{Reach, Repeats};
use scan::Hit;
use wordings::WORDINGS;

/// How much after a line is read for the rest of a wrapped refusal, and for an escalation's rules.
const WRAPPED_BYTES: usize = 2048;
const ESCALATION_BYTES: usize = 56 << 10;

/// Whatever no other format recognises is searched as a log.
pub fn read_input(input: Input) -> anyhow::Result<Found> {
    let (name, is_binary, is_log) = (input.name, input.head.is_binary(), looks_like_log(&input));
    let mut extract = if rejoin::is_needed(&input.head.text) {
        read(name, Rejoined::new(input.text()))?
    } else {
        read(name, input.text())?
    };
    if is_binary {
        let message = format!("{name} is not text. If it is an archive, unpack it and name the folder.");
        extract.omissions.push(Omission::new(OmissionKind::UnrecognisedInput, message));
    }
    Ok(Found { is_recognised: is_log || !extract.is_empty(), extract, ..Found::default() })
}

/// A log without a refusal is good news. Any other text without one was probably named by mistake.
fn looks_like_log(input: &Input) -> bool {
    static TIME_OR_LEVEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"\d\d:\d\d:\d\d|\b(?:level|severity|msg)["']?[:=]|\b(?:DEBUG|INFO|WARN|WARNING|ERROR)\b"#)
    });
    static EVENT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"kind"?: *"?Event"#));
    let head = &input.head;
    if head.starts_as_object() && head.has_object() {
        return EVENT.is_match(&head.text);
    }
    // A command that failed leaves an empty pipe.
    let is_empty = head.text.trim_ascii().is_empty();
    !is_empty && (input.path.is_none() || is_named_as_log(input.name) || TIME_OR_LEVEL.is_match(&head.text))
}

/// `operator.log`, also once it is rotated and compressed.
pub fn is_named_as_log(name: &str) -> bool {
    let file = name.rsplit(['/', '\\']).next().unwrap_or(name);
    file.split(['.', '-', '_']).any(|part| ["log", "logs"].contains(&part.to_lowercase().as_str()))
}

pub fn read(file: &str, reader: impl Read) -> io::Result<Extract> {
    let mut collector = Collector::new(file);
    let mut repeats = Repeats::default();
    scan::each_hit(reader, |hit| visit(hit, &mut repeats, &mut collector))?;
    Ok(collector.close())
}

/// For a message that is one line of something else, such as an audit log.
pub fn read_line(origin: &Origin, line: &[u8]) -> Extract {
    let mut collector = Collector::new(&origin.file);
    let (passage, messages) = parse(line, 0..memchr::memchr(b'\n', line).unwrap_or(line.len()));
    for (message, extent) in messages {
        collector.add(message, &passage.record(&extent), origin.line);
    }
    collector.close()
}

/// Returns the offset to search on from.
fn visit(hit: &mut Hit, repeats: &mut Repeats, collector: &mut Collector) -> usize {
    let (text, line) = (hit.text, hit.line.clone());
    let clause = repeats::clause(&text[line.clone()], hit.at - line.start);
    if let Some(clause) = &clause
        && (repeats.has_clause(clause, &text[line.clone()]) || clause.is_refusal && collector.is_full())
    {
        return line.start + clause.end;
    }
    // Plenty of other things are forbidden, but only the server's wording goes on like this.
    if let Some([next, ..]) = text[hit.at..].strip_prefix(b"forbidden")
        && !b":\x1b\\\r\n".contains(next)
    {
        return hit.at + 1;
    }
    let end = end_of_rules(text, &line);
    let key = repeats::lines(&text[line.start..end]);
    if repeats.has(key) {
        return end;
    }
    let (passage, messages) = parse(text, line.clone());
    let is_one_line = messages.iter().all(|(message, extent)| {
        let is_listed = end > line.end && matches!(message, Message::Escalation { .. });
        extent.start >= passage.focus.start && (extent.end <= passage.focus.end || is_listed)
    });
    let is_not_rbac = matches!(messages[..], [(Message::NotRbac { .. }, _)]);
    let any_context =
        clues::hints_at_more(&text[line.clone()]) || !messages.iter().any(|(message, _)| may_imply(message));
    let (number, mut has_room) = (hit.line_number(), messages.len() != 1);
    for (message, extent) in messages {
        has_room |= collector.add(message, &passage.record(&extent), number);
    }
    // Only what was decided by this line alone may be skipped when the line comes again.
    if is_one_line {
        repeats.add(key);
        if let Some(clause) = clause.filter(|clause| clause.is_refusal || is_not_rbac) {
            repeats.add_clause(&clause, Reach { any_name: is_not_rbac || !has_room, any_context });
        }
    }
    line.end
}

/// Whether an informer, an apply or an election may be behind it.
fn may_imply(message: &Message) -> bool {
    matches!(message, Message::Refusal { access, .. }
        if ["list", "watch", "patch"].contains(&access.verb.as_str()) || access.resource().is_some_and(can_be_lock))
}

fn parse(text: &[u8], line: Range<usize>) -> (Passage, Vec<(Message, Range<usize>)>) {
    let mut passage = Passage::around(text, line.clone(), WRAPPED_BYTES);
    let mut messages = server::messages(&passage.text, &passage.focus);
    if messages.iter().any(|(message, _)| matches!(message, Message::Escalation { .. } | Message::Garbled)) {
        passage = Passage::around(text, line, ESCALATION_BYTES);
        messages = server::messages(&passage.text, &passage.focus);
    }
    for wording in &WORDINGS {
        messages.extend(wording.find(&passage.text, &passage.focus));
    }
    let mut messages = most_exact(messages);
    // An escalation is read from the line where it starts. From a later one, its object may be out of sight.
    let focus = &passage.text[passage.focus.clone()];
    if !server::TRIGGERS.iter().any(|trigger| memmem::find(focus, trigger.as_bytes()).is_some()) {
        messages
            .retain(|(it, at)| !matches!(it, Message::Escalation { .. }) || at.start >= passage.focus.start);
    }
    let is_unexplained = |(message, _): &(Message, _)| matches!(message, Message::Unexplained);
    if messages.iter().any(is_unexplained) && is_explained_nearby(&passage.text) {
        messages.retain(|found| !is_unexplained(found));
    }
    (passage, messages)
}

/// Clients print a status, a stack and the server's sentence on lines of their own.
fn is_explained_nearby(text: &[u8]) -> bool {
    let whole = 0..text.len();
    let mut messages = server::messages(text, &whole);
    messages.extend(WORDINGS.iter().flat_map(|wording| wording.find(text, &whole)));
    messages.iter().any(|(message, _)| message.exactness() > Message::Unexplained.exactness())
}

fn most_exact(mut messages: Vec<(Message, Range<usize>)>) -> Vec<(Message, Range<usize>)> {
    let best = messages.iter().filter_map(|(message, _)| message.exactness()).max();
    messages.retain(|(message, _)| message.exactness().is_none() || message.exactness() == best);
    // What only looked garbled is a sentence that a row of the table has read.
    let understood: Vec<_> =
        messages.iter().filter(|(it, _)| it.exactness().is_some()).map(|(_, at)| at.clone()).collect();
    let is_understood = |at: &Range<usize>| {
        understood.iter().any(|it| it.start <= at.end + 2 && at.start < it.end && it.end > at.end)
    };
    messages.retain(|(message, extent)| !matches!(message, Message::Garbled) || !is_understood(extent));
    messages.sort_by_key(|(_, extent)| extent.start);
    messages
}

/// The end of the line, or of the lines after it that each hold one rule of an escalation.
fn end_of_rules(text: &[u8], line: &Range<usize>) -> usize {
    if !text[line.clone()].trim_ascii_end().ends_with(b"currently held:") {
        return line.end;
    }
    let rest = &text[line.end..text.len().min(line.end + ESCALATION_BYTES)];
    let lines = rest.split(|byte| *byte == b'\n').skip(1);
    let rules = lines
        .take_while(|line| memmem::find(line, b"Verbs:").is_some() && line.trim_ascii_end().ends_with(b"]}"));
    line.end + rules.map(|rule| rule.len() + 1).sum::<usize>()
}

#[cfg(test)]
mod tests;
