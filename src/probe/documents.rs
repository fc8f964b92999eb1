//! Reads a file that people write by hand, and words each mistake for them.

use serde::de::DeserializeOwned;
use serde_saphyr::DuplicateKeyPolicy;
use serde_saphyr::budget::BudgetBreach;

use crate::manifests::likely_cause;
use crate::model::text::suggestion;
use crate::yaml;

/// The largest probe that `learn` writes is within this.
const MAX_NODES: usize = 400_000;

/// An error is its line, or 0, and its cause. `what` names the kind of file.
pub fn documents<T: DeserializeOwned>(text: &str, what: &str) -> Result<Vec<T>, (u64, String)> {
    let mut options = yaml::options(DuplicateKeyPolicy::Error);
    if let Some(budget) = &mut options.budget {
        budget.max_nodes = MAX_NODES;
    }
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        if matches!(error, serde_saphyr::Error::Budget { breach: BudgetBreach::Nodes { .. }, .. }) {
            return (0, format!("it has more than the limit of {MAX_NODES} YAML nodes for {what}"));
        }
        if let Some((line, cause)) = likely_cause(text) {
            return (line, cause.to_owned());
        }
        let (line, cause) = yaml::explain(&error);
        (line, without_value(text, line).unwrap_or_else(|| with_suggestion(cause)))
    })
}

/// Names the key on this line, if neither that line nor an indented one gives it a value.
fn without_value(text: &str, line: u64) -> Option<String> {
    let mut lines = text.lines().skip(usize::try_from(line).ok()?.checked_sub(1)?);
    let first = lines.next()?;
    let key = first.split('#').next()?.trim_end().strip_suffix(':')?.trim_start_matches([' ', '-']);
    let indent = first.find(key)?;
    let next =
        lines.find(|next| !next.trim().is_empty() && !next.trim_start().starts_with('#')).unwrap_or_default();
    let depth = next.len() - next.trim_start().len();
    let has_value = depth > indent || depth == indent && next.trim_start().starts_with('-');
    (!has_value).then(|| format!("`{key}` has no value; give it one, or remove the line"))
}

/// Rewords serde's ``unknown field `x`, expected one of a, b`` to lead with the likely slip.
fn with_suggestion(cause: String) -> String {
    let parts = cause.strip_prefix("unknown ").and_then(|rest| {
        let (what, rest) = rest.split_once(" `")?;
        let (word, expected) = rest.split_once("`, expected ")?;
        Some((if what == "field" { "key" } else { "value" }, word, expected))
    });
    let Some((what, word, expected)) = parts else {
        return cause.replace("missing field", "missing key");
    };
    let expected = expected.trim_start_matches("one of ").replace('`', "").replace(" or ", ", ");
    match suggestion(word, expected.split(", ")) {
        hint if hint.is_empty() => format!("unknown {what} `{word}`; expected one of {expected}"),
        hint => format!("unknown {what} `{word}`{hint}"),
    }
}
