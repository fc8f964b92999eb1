//! Finds the records in a stream of JSON, whatever lists and envelopes are around them.
//!
//! Exports differ only in their wrapping, so none is known by name: every object is offered as a
//! record, and every string that holds one is opened. One record is in memory at a time.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::event::FIELDS;
use crate::sources::input::pattern;

/// Bodies are large, and may hold anything, even an audit event.
const SKIPPED: [&str; 2] = ["requestobject", "responseobject"];
const MAX_STRING_DEPTH: u8 = 4;
/// Of a record's kept fields and the string that is being read. The API server takes no body over 3 MiB.
pub const MAX_HELD_BYTES: usize = 8 << 20;
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| pattern("is forbidden: |in API group"));

/// Takes the `FIELDS` of one object, by their lower-case keys, and the line that it starts on.
type Sink<'a> = dyn FnMut(&Map<String, Value>, u64) + 'a;

/// What a stream holds besides its records.
pub struct Unread {
    /// The first line with broken JSON, and how many there were.
    pub broken: Option<(u64, usize)>,
    /// The first line with a record that holds more than `MAX_HELD_BYTES`.
    pub first_too_large: Option<u64>,
    /// The first line that speaks of a refusal outside the fields of an event.
    pub first_stray_refusal: Option<u64>,
}

pub fn each_record(reader: impl Read, sink: &mut Sink) -> io::Result<Unread> {
    let progress = Progress {
        line: Cell::new(1),
        has_failed: Cell::new(false),
        room: Cell::new(0),
        first_stray_refusal: Cell::new(None),
    };
    let mut input =
        Counted { reader: BufReader::with_capacity(64 << 10, reader), progress: &progress, last: b'\n' };
    let (mut broken, mut first_too_large) = (None, None);
    // A list needs no parsing, and what else comes before an object is a timestamp or a pod's name.
    while input.skip_to(b'{')? {
        let start = progress.line.get();
        progress.room.set(MAX_HELD_BYTES);
        let walker = Walker { sink, progress: &progress, string_depth: 0 };
        match walker.deserialize(&mut serde_json::Deserializer::from_reader(&mut input)) {
            Ok(()) => {}
            Err(error) if error.is_io() => return Err(error.into()),
            Err(_) => {
                progress.has_failed.set(false);
                if progress.room.get() == 0 {
                    first_too_large.get_or_insert(progress.line.get());
                } else {
                    broken.get_or_insert((start, 0)).1 += 1;
                }
                if input.last != b'\n' {
                    input.skip_to(b'\n')?;
                }
            }
        }
    }
    Ok(Unread { broken, first_too_large, first_stray_refusal: progress.first_stray_refusal.get() })
}

struct Progress {
    line: Cell<u64>,
    /// After an error the parser looks for closing brackets, which would take from the next line.
    has_failed: Cell<bool>,
    /// How many more bytes the parser may take. What is read and not kept is given back.
    room: Cell<usize>,
    first_stray_refusal: Cell<Option<u64>>,
}

impl Progress {
    /// For text that is passed over, and that starts on the current line.
    fn look_for_refusal(&self, text: &[u8]) {
        if self.first_stray_refusal.get().is_none()
            && let Some(found) = REFUSAL.find(text)
        {
            let lines_before = memchr::memchr_iter(b'\n', &text[..found.start()]).count();
            self.first_stray_refusal.set(Some(self.line.get() + lines_before as u64));
        }
    }

    fn add_lines(&self, lines: usize) {
        self.line.set(self.line.get() + lines as u64);
    }
}

struct Counted<'a, R> {
    reader: BufReader<R>,
    progress: &'a Progress,
    last: u8,
}

impl<R: Read> Counted<'_, R> {
    /// Stops before the byte, and returns whether there is one.
    fn skip_to(&mut self, wanted: u8) -> io::Result<bool> {
        loop {
            let buffer = self.reader.fill_buf()?;
            let found = memchr::memchr(wanted, buffer);
            let skipped = found.unwrap_or(buffer.len());
            self.progress.look_for_refusal(&buffer[..skipped]);
            self.progress.add_lines(memchr::memchr_iter(b'\n', &buffer[..skipped]).count());
            self.reader.consume(skipped);
            if found.is_some() || skipped == 0 {
                return Ok(found.is_some());
            }
        }
    }
}

/// One byte at a time, which is how the JSON parser asks.
impl<R: Read> Read for Counted<'_, R> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.progress.has_failed.get() || self.progress.room.get() == 0 {
            return Ok(0);
        }
        let (Some(slot), Some(&byte)) = (buffer.first_mut(), self.reader.fill_buf()?.first()) else {
            return Ok(0);
        };
        self.reader.consume(1);
        self.progress.room.update(|room| room - 1);
        self.progress.add_lines(usize::from(byte == b'\n'));
        (*slot, self.last) = (byte, byte);
        Ok(1)
    }
}

struct Walker<'a, 'b> {
    sink: &'a mut Sink<'b>,
    progress: &'a Progress,
    string_depth: u8,
}

impl<'b> Walker<'_, 'b> {
    fn inner(&mut self) -> Walker<'_, 'b> {
        Walker { sink: self.sink, progress: self.progress, string_depth: self.string_depth }
    }

    fn noted<E>(&self, result: Result<(), E>) -> Result<(), E> {
        self.progress.has_failed.set(result.is_err() && self.string_depth == 0);
        result
    }
}

impl<'de> DeserializeSeed<'de> for Walker<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walker<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        let line = self.progress.line.get();
        let mut fields: Map<String, Value> = Map::new();
        let mut read = || {
            let mut room = self.progress.room.get();
            while let Some(mut key) = map.next_key::<String>()? {
                key.make_ascii_lowercase();
                // The body of a refused request may show what was lacking.
                let is_refused = || fields.get("responsestatus").is_some_and(|status| status["code"] == 403);
                if FIELDS.contains(&key.as_str()) || key == "requestobject" && is_refused() {
                    fields.insert(key, map.next_value()?);
                    room = self.progress.room.get();
                } else if SKIPPED.contains(&key.as_str()) {
                    // The parser holds none of it.
                    self.progress.room.set(usize::MAX);
                    map.next_value::<IgnoredAny>()?;
                } else {
                    map.next_value_seed(self.inner())?;
                }
                self.progress.room.set(room);
            }
            Ok(())
        };
        let result = read();
        // Exporters cut long events short, in the bodies, which come after all that matters.
        if result.is_ok() && !fields.is_empty() || fields.contains_key("objectref") {
            (self.sink)(&fields, line);
        }
        self.noted(result)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let mut read = || {
            let room = self.progress.room.get();
            while items.next_element_seed(self.inner())?.is_some() {
                self.progress.room.set(room);
            }
            Ok(())
        };
        let result = read();
        self.noted(result)
    }

    fn visit_str<E>(mut self, text: &str) -> Result<(), E> {
        if text.starts_with('{') && self.string_depth < MAX_STRING_DEPTH {
            self.string_depth += 1;
            // A string need not be JSON just because it starts with a brace.
            self.deserialize(&mut serde_json::Deserializer::from_str(text)).ok();
        } else {
            self.progress.look_for_refusal(text.as_bytes());
        }
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}
