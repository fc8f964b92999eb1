//! What the rest of a log record says about a message: who sent the request, where, and for what.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::cursor::joined;
use super::words::any_of;
use crate::model::{ResourceName, is_namespace_name};
use crate::sources::input::pattern;

const INFORMER_WORDS: [&str; 9] = [
    "eflector",
    "nformer",
    "ailed to watch",
    "ailed to list *",
    "watcher",
    "Watcher",
    "InitialListFailed",
    "watch list",
    "resourceVersion=0",
];
const ELECTION_WORDS: [&str; 5] =
    ["leaderelection", "leader election", "LeaderElect", "resource lock", "update lock"];
const APPLY_WORDS: [&str; 6] =
    ["fieldManager", "side apply", "to apply", "pplying", "apply failed", "Apply failed"];

/// Between a field's name and its value, in JSON, logfmt or Go's own formatting.
const IS: &str = r#"["']?\s*[:=]\s*["']?"#;

pub fn is_informer(record: &[u8]) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| any_of(&INFORMER_WORDS));
    has(&WORDS, record)
}

pub fn is_election(record: &[u8]) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| any_of(&ELECTION_WORDS));
    has(&WORDS, record)
}

pub fn is_apply(record: &[u8]) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| any_of(&APPLY_WORDS));
    has(&WORDS, record)
}

/// Whether the program says that it goes on.
pub fn is_only_a_warning(record: &[u8]) -> bool {
    static LEVEL: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\blevel{IS}(?i:warn|info|debug)")));
    LEVEL.is_match(record)
}

/// The subresource of a pod that is being opened as a stream.
pub fn stream(record: &[u8]) -> Option<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\b(exec|attach|port.?forward)(?:ing)?\b"));
    Some(capture(&WORD, record)?.to_lowercase().replace(['-', ' ', '_'], ""))
}

/// Whether a refusal on this raw line may imply more than it says.
pub fn hints_at_more(line: &[u8]) -> bool {
    static WORDS: LazyLock<Regex> =
        LazyLock::new(|| any_of(&[INFORMER_WORDS.as_slice(), &ELECTION_WORDS, &APPLY_WORDS].concat()));
    WORDS.is_match(line)
}

/// A line break may stand for a space, or for nothing.
fn has(words: &Regex, record: &[u8]) -> bool {
    let text = String::from_utf8_lossy(record);
    [" ", ""].iter().any(|gap| words.is_match(text.replace('\n', gap).as_bytes()))
}

/// The Kind of the Go type that a reflector was listing.
pub fn listed_kind(record: &[u8]) -> Option<String> {
    static TYPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"ailed to (?:list|watch) \*\w+\.([A-Z]\w*)"));
    capture(&TYPE, record)
}

/// The resource that controller-runtime says is being reconciled.
pub fn reconciled(record: &[u8]) -> Option<ResourceName> {
    static KIND: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"(?:controllerKind|reconciler ?[kK]ind){IS}([A-Z]\w*)")));
    static GROUP: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"(?:controllerGroup|reconciler ?[gG]roup){IS}([a-z0-9.-]*)")));
    Some(ResourceName {
        name: capture(&KIND, record)?,
        group: capture(&GROUP, record),
        subresource: String::new(),
    })
}

/// The name of the controller, which by default is its Kind in lower case.
pub fn controller(record: &[u8]) -> Option<ResourceName> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r#"(?:\bcontroller{IS}|\bcontroller_|\bcontrollers\.)([A-Za-z][A-Za-z0-9]*)(?:[-_]controller)?["'\s,]"#
        ))
    });
    Some(ResourceName { name: capture(&NAME, record)?, group: None, subresource: String::new() })
}

/// The namespace of the object of this name, or else of whatever the record is about.
pub fn namespace(record: &[u8], name: &str) -> Option<String> {
    static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"/namespaces/([a-z0-9-]+)/".into(),
            r#"\bin (?:the )?namespace ["']?([a-z0-9-]+)"#.into(),
            r"\s(?:-n|--namespace) ([a-z0-9-]+)".into(),
            format!(r"(?:\b|_)[Nn]amespace{IS}([a-z0-9-]+)"),
            format!(r"\b(?:request|key){IS}([a-z0-9-]+)/"),
        ]
        .map(|text: String| pattern(&text))
    });
    let text = String::from_utf8_lossy(record);
    let mut words = text.split(|c: char| !(c.is_ascii_alphanumeric() || "-./:".contains(c)));
    let beside_name = words.find_map(|word| {
        let (namespace, rest) = word.trim_end_matches([':', '.']).split_once('/')?;
        let is_kind = ["role", "roles", "rolebinding", "rolebindings"].contains(&namespace);
        (rest == name && !is_kind).then(|| namespace.to_owned())
    });
    let others = PATTERNS.iter().filter_map(|pattern| capture(pattern, record));
    beside_name.into_iter().chain(others).find(|name| is_namespace_name(name))
}

fn capture(pattern: &Regex, record: &[u8]) -> Option<String> {
    Some(joined(&pattern.captures(record)?[1])).filter(|value| value.len() <= 253)
}
