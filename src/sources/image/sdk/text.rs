//! Decodes the small files of a chart or a role.

use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

use crate::yaml;

/// Stands where an expression writes something.
pub const COMPUTED: char = '\u{fffc}';
/// Stands for a namespace that may be any, and not only the release's.
pub const ELSEWHERE: char = '\u{fffb}';

pub fn decoded(bytes: &[u8]) -> String {
    yaml::read_text(bytes).unwrap_or_default()
}

/// As Helm and Ansible read it: `yes` is true, and the last of two equal keys wins.
pub fn yaml(bytes: &[u8]) -> Result<Value, String> {
    let mut options = yaml::options(DuplicateKeyPolicy::LastWins);
    options.strict_booleans = false;
    serde_saphyr::from_str_with_options(&decoded(bytes), options).map_err(|error| {
        let (line, cause) = yaml::explain(&error);
        format!("line {line} is not YAML: {cause}")
    })
}

/// The items of a list, and none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
