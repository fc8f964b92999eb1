//! Finds the few lines worth parsing, at the speed of a text search and in constant memory.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memrchr};
use regex::bytes::Regex;

use super::server;
use super::wordings::WORDINGS;
use super::words::any_of;

static TRIGGERS: LazyLock<Regex> = LazyLock::new(|| {
    let of_table = WORDINGS.iter().flat_map(|wording| wording.triggers);
    any_of(&server::TRIGGERS.iter().chain(of_table).copied().collect::<Vec<_>>())
});

const BLOCK: usize = 256 << 10;
/// How much of a line is looked at, on each side of a trigger.
const REACH: usize = 8 << 10;
/// How far a message may go on after its trigger. An escalation lists whole roles.
const AHEAD: usize = 64 << 10;
const BUFFER: usize = 2 * REACH + BLOCK + AHEAD;
const PAGE: usize = 4096;

/// A trigger, and the text around it.
pub struct Hit<'a> {
    pub text: &'a [u8],
    pub at: usize,
    /// The trigger's line, or the part of a very long one that is within reach.
    pub line: Range<usize>,
    lines: &'a mut LineCount,
}

/// `number` is the line that `offset` is on. Lines are counted only when one is asked for.
struct LineCount {
    offset: usize,
    number: u64,
}

impl LineCount {
    fn advance(&mut self, text: &[u8], to: usize) -> u64 {
        if to > self.offset {
            self.number += memchr_iter(b'\n', &text[self.offset..to]).count() as u64;
            self.offset = to;
        }
        self.number
    }
}

impl Hit<'_> {
    pub fn line_number(&mut self) -> u64 {
        self.lines.advance(self.text, self.at)
    }
}

/// Calls `visit` for each trigger. It returns the offset that it has dealt with the text up to.
pub fn each_hit(mut reader: impl Read, mut visit: impl FnMut(&mut Hit) -> usize) -> io::Result<()> {
    let mut storage = vec![0; PAGE + BUFFER];
    // On some processors the kernel copies a file several times faster to an aligned address.
    let padding = storage.as_ptr().align_offset(PAGE).min(PAGE);
    let buffer = &mut storage[padding..padding + BUFFER];
    let (mut filled, mut next) = (0, 0);
    let mut lines = LineCount { offset: 0, number: 1 };
    loop {
        filled += fill(&mut reader, &mut buffer[filled..])?;
        let (text, is_last) = (&buffer[..filled], filled < buffer.len());
        let limit = if is_last { filled } else { filled - AHEAD };
        // Far enough for a trigger that starts just before the limit.
        let searched = &text[..filled.min(limit + 32)];
        while next < limit
            && let Some(at) =
                TRIGGERS.find_at(searched, next).map(|found| found.start()).filter(|at| *at < limit)
        {
            let (from, to) = (at.saturating_sub(REACH), filled.min(at + REACH));
            let start = memrchr(b'\n', &text[from..at]).map_or(from, |offset| from + offset + 1);
            let end = memchr(b'\n', &text[at..to]).map_or(to, |offset| at + offset);
            next = visit(&mut Hit { text, at, line: start..end, lines: &mut lines }).max(at + 1);
        }
        if is_last {
            return Ok(());
        }
        let dropped = limit - 2 * REACH;
        lines.advance(text, dropped);
        buffer.copy_within(dropped.., 0);
        (filled, next, lines.offset) = (filled - dropped, next.max(limit) - dropped, lines.offset - dropped);
    }
}

/// Reads less than the whole buffer only at the end of the input.
fn fill(reader: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match reader.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(bytes) => filled += bytes,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}
