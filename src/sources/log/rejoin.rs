//! Puts together the lines that a container runtime or a framed viewer has split.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::sources::input::pattern;

/// A longer line is passed on in parts, so that memory stays bounded.
const MAX_LINE_BYTES: usize = 1 << 20;

/// The file on a node, where `P` marks a part that the next one of its stream continues.
static CRI: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^.{0,300}?\d{4}-\d\d-\d\dT\S+ std(?:out|err) [PF] "));
/// Docker's file, where only the last part ends in a newline.
const DOCKER: (&[u8], &[u8]) = (br#"{"log":""#, br#"","stream":""#);
/// The sides of a pane in k9s, with their padding.
const FRAMES: [(&str, &str); 3] = [("│ ", " │"), ("║ ", " ║"), ("┃ ", " ┃")];

/// Whether the beginning of a log shows that its lines may be split.
pub fn is_needed(head: &[u8]) -> bool {
    static MARKS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^\{"log":"|(?u:[│║┃])\s*$"#));
    CRI.is_match(head) || MARKS.is_match(head)
}

/// Each part but the last becomes an empty line, so that line numbers stay true.
pub struct Rejoined<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    /// The parts so far of stdout, and of stderr.
    pending: [Vec<u8>; 2],
    ready: io::Cursor<Vec<u8>>,
}

struct Part<'a> {
    text: &'a [u8],
    is_stderr: bool,
    is_continued: bool,
}

impl<R: Read> Rejoined<R> {
    pub fn new(input: R) -> Self {
        Self {
            input: BufReader::new(input),
            line: Vec::new(),
            pending: Default::default(),
            ready: io::Cursor::default(),
        }
    }

    /// Leaves `ready` empty only at the end of the input.
    fn read_line(&mut self) -> io::Result<()> {
        self.line.clear();
        self.input.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut self.line)?;
        self.ready.set_position(0);
        let ready = self.ready.get_mut();
        ready.clear();
        if self.line.is_empty() {
            *ready = std::mem::take(&mut self.pending).join(&b'\n');
            ready.truncate(ready.trim_ascii_end().len());
            return Ok(());
        }
        let part = part_of(&self.line);
        let pending = &mut self.pending[usize::from(part.is_stderr)];
        pending.extend(part.text);
        if !part.is_continued || pending.len() > MAX_LINE_BYTES {
            ready.append(pending);
        }
        if self.line.ends_with(b"\n") || ready.is_empty() {
            ready.push(b'\n');
        }
        Ok(())
    }
}

impl<R: Read> Read for Rejoined<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.fill_buf()?.is_empty() {
            self.read_line()?;
        }
        self.ready.read(buffer)
    }
}

fn part_of(line: &[u8]) -> Part<'_> {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    if let Some(found) = CRI.find(line) {
        let prefix = found.as_bytes();
        let is_stderr = prefix[..prefix.len() - " P ".len()].ends_with(b"err");
        return Part { text: &line[found.end()..], is_stderr, is_continued: prefix.ends_with(b"P ") };
    }
    if let Some(rest) = line.strip_prefix(DOCKER.0)
        && let Some(end) = memchr::memmem::rfind(rest, DOCKER.1)
    {
        let (text, is_stderr) = (&rest[..end], rest[end + DOCKER.1.len()..].starts_with(b"stderr"));
        let whole = text.strip_suffix(br"\n");
        return Part { text: whole.unwrap_or(text), is_stderr, is_continued: whole.is_none() };
    }
    for (left, right) in FRAMES {
        if let Some(text) =
            line.trim_ascii().strip_prefix(left.as_bytes()).and_then(|it| it.strip_suffix(right.as_bytes()))
        {
            // A line that was wrapped fills the pane, though its last column may hold a space.
            let is_continued = !text.ends_with(b"  ");
            return Part {
                text: if is_continued { text } else { text.trim_ascii_end() },
                is_stderr: false,
                is_continued,
            };
        }
    }
    Part { text: line, is_stderr: false, is_continued: false }
}
