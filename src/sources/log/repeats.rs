//! Recognises a message that was parsed before from its raw bytes, since a failing operator logs
//! the same few refusals for days. Whatever is not recognised here is merely parsed again.

use std::hash::Hasher;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use rustc_hash::{FxHashSet, FxHasher};

use super::clues;

const MAX_KEYS: usize = 200_000;
/// Enough of a reason to tell one cause other than RBAC from any other wording.
const REASON_BYTES: usize = 40;

#[derive(Default)]
pub struct Repeats {
    keys: FxHashSet<u64>,
}

/// An unwrapped `NAME is forbidden: ...`, as far as it takes to tell it from any other.
pub struct Clause {
    named: u64,
    /// The same for every object name.
    unnamed: u64,
    pub is_refusal: bool,
    pub end: usize,
}

/// Which other lines with the same clause have nothing to add.
pub struct Reach {
    pub any_name: bool,
    /// Otherwise a line that hints at an informer or a lock is parsed again.
    pub any_context: bool,
}

impl Repeats {
    pub fn has(&self, key: u64) -> bool {
        self.keys.contains(&key)
    }

    pub fn has_clause(&self, clause: &Clause, line: &[u8]) -> bool {
        let keys = [clause.named, clause.unnamed];
        keys.iter().any(|key| self.has(*key))
            || keys.iter().any(|key| self.has(!key)) && !clues::hints_at_more(line)
    }

    pub fn add_clause(&mut self, clause: &Clause, reach: Reach) {
        let key = if reach.any_name { clause.unnamed } else { clause.named };
        self.add(if reach.any_context { key } else { !key });
    }

    pub fn add(&mut self, key: u64) {
        if self.keys.len() >= MAX_KEYS {
            self.keys.clear();
        }
        self.keys.insert(key);
    }
}

/// The clause whose `forbidden` is at this offset of the line.
pub fn clause(line: &[u8], at: usize) -> Option<Clause> {
    let before = line[..at].strip_suffix(b" is ")?;
    let reason = line[at..].strip_prefix(b"forbidden: ")?;
    let is_refusal = reason.starts_with(b"User ");
    let length = if is_refusal { end_of_scope(reason)? } else { reason.len().min(REASON_BYTES) };
    let quotes = before.iter().rev().take_while(|byte| is_quoting(byte)).count();
    let name = before[..before.len() - quotes].iter().rev().take_while(|byte| is_naming(byte)).count();
    let mut hasher = FxHasher::default();
    hasher.write(&reason[..length]);
    hasher.write_u64(u64::from(quotes > 0));
    let unnamed = hasher.finish();
    hasher.write(&before[before.len() - quotes - name..]);
    Some(Clause { named: hasher.finish(), unnamed, is_refusal, end: line.len() - reason.len() + length })
}

fn end_of_scope(reason: &[u8]) -> Option<usize> {
    static SCOPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(" the "));
    let scope = &reason[SCOPE.find(reason)?..];
    if let Some(rest) = scope.strip_prefix(b" the cluster scope") {
        return Some(reason.len() - rest.len());
    }
    let mut rest = scope.strip_prefix(b" the namespace ")?.iter();
    rest.find(|byte| !is_quoting(byte))?;
    rest.find(|byte| !is_naming(byte)).filter(|byte| is_quoting(byte))?;
    Some(reason.len() - rest.len())
}

fn is_quoting(byte: &u8) -> bool {
    matches!(byte, b'"' | b'\\')
}

fn is_naming(byte: &u8) -> bool {
    !is_quoting(byte) && *byte != b' '
}

/// A key for whole lines, without the times and request IDs that differ between repeats.
pub fn lines(text: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    let mut follows_id = false;
    for word in text.split(|byte| matches!(byte, b' ' | b'"' | b',' | b'\t' | b'=' | b'\\')) {
        // A name of digits alone is legal, so a time is told by its punctuation.
        let is_time = || {
            word.iter().all(|byte| byte.is_ascii_digit() || b"-:.+TZ[]".contains(byte))
                && word.iter().any(|byte| b":.".contains(byte))
        };
        let is_uuid = word.len() == 36 && [8, 13, 18, 23].iter().all(|dash| word[*dash] == b'-');
        // A namespace may be named by a UUID, but then the word before it says so.
        if !(word.is_empty() || is_time() || is_uuid && follows_id) {
            hasher.write(word);
            follows_id = word.ends_with(b"ID") || word.ends_with(b"id");
        }
    }
    hasher.finish()
}
