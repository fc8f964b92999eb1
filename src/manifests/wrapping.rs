//! What tools print around manifests, and what is said of wrappings that are not taken off.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// The text with all but its manifests blanked, so that line numbers stay true.
pub fn unwrapped(text: &str) -> Cow<'_, str> {
    // Helm's and kubectl's warnings, and what `helm template oci://...` says first.
    static PREAMBLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\A(?:(?:(?i:warning):|Pulled:|Digest:|\w+\.go:\d+:|[WE]\d{4} |I\d{4} .*throttling|level=WARN).*\n|\s*\n)*",
        )
    });
    // `helm get all`, and `--dry-run` of an install or an upgrade.
    static RELEASE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"\A(?:Release ".*\n)?NAME: (?s:.*?)\n(?:HOOKS|MANIFEST):"#));
    static TITLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^MANIFEST:|^NOTES:(?s:.*)"));

    // A refusal makes it a log, which must be read and not blanked.
    let preamble = PREAMBLE.find(text).filter(|found| !found.as_str().contains("forbidden"));
    let mut start = preamble.map_or(0, |found| found.end());
    let header = RELEASE.find(&text[start..]);
    start += header.map_or(0, |found| found.end());
    let mut rest = Cow::Borrowed(&text[start..]);
    if header.is_some() {
        rest = TITLE.replace_all(&text[start..], "");
    }
    // Files that Windows saved keep their byte order marks when they are joined.
    if rest.contains('\u{feff}') {
        rest = rest.replace('\u{feff}', "").into();
    }
    match text[..start].matches('\n').count() {
        0 => rest,
        // Empty lines are blank already, and a dump is too large to copy for nothing.
        lines if lines == start && matches!(rest, Cow::Borrowed(_)) => text.into(),
        lines => ("\n".repeat(lines) + &rest).into(),
    }
}

/// For a text that could not be parsed: the line of something that shows why, and what to do.
pub fn likely_cause(text: &str) -> Option<(u64, &'static str)> {
    static CAUSES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            (TEMPLATE_ACTION.clone(), UNRENDERED),
            (
                pattern(r"(?m)^[ -]*(?:[\w./-]+:)?\xA0"),
                "this line has a no-break space, as text from a web page may. Replace each with a space",
            ),
            (pattern(r"(?m)^```"), "this is a Markdown code fence. Keep only what is between the fences"),
            (
                pattern(r"(?m)^(?:\S+@\S+.*|PS .*|\S*)[$#%>] +(?:kubectl|oc|helm|cat|k) "),
                "this is a shell prompt. Keep only the command's output",
            ),
        ]
    });
    let (found, cause) = CAUSES.iter().find_map(|(mark, cause)| Some((mark.find(text)?, *cause)))?;
    Some((text[..found.start()].matches('\n').count() as u64 + 1, cause))
}

pub const UNRENDERED: &str = "this is an unrendered Helm template. Render it first: helm template CHART | kubectl rbac-probe check --manifests -";

pub static TEMPLATE_ACTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\{\{-?\s*(\$?\.(Values|Release|Chart|Capabilities)\b|(include|template|tpl|toYaml|if|range|with|define|end)\b|/\*)",
    )
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
