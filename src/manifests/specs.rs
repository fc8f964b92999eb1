//! The `spec` of custom objects. A Helm operator renders its chart with that of each object that it watches.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// Different ones, of one kind. Each costs a reading of the chart.
const MAX_SPECS: usize = 200;
/// Of all kinds together.
const MAX_BYTES: usize = 4 << 20;

/// By group and kind, each as JSON. An error says why those of a kind are not all known.
#[derive(Clone, Debug, Default)]
pub struct Specs {
    by_kind: BTreeMap<(String, String), Result<BTreeSet<String>, String>>,
    bytes: usize,
}

impl Specs {
    pub fn add(&mut self, group: &str, kind: &str, spec: &Value) {
        let entry = self.by_kind.entry((group.into(), kind.into())).or_insert_with(|| Ok(BTreeSet::new()));
        let Ok(specs) = entry else { return };
        let json = spec.to_string();
        if specs.contains(&json) {
            return;
        }
        self.bytes += json.len();
        specs.insert(json);
        if specs.len() > MAX_SPECS || self.bytes > MAX_BYTES {
            self.bytes -= specs.iter().map(String::len).sum::<usize>();
            *entry = Err(format!("they are more than the limit of {MAX_SPECS} different ones, or of 4 MiB"));
        }
    }

    pub fn set_unknown(&mut self, group: &str, kind: &str, why: String) {
        self.by_kind.insert((group.into(), kind.into()), Err(why));
    }

    pub fn of(&self, group: &str, kind: &str) -> Result<Vec<Value>, String> {
        match self.by_kind.get(&(group.into(), kind.into())) {
            Some(Ok(specs)) => Ok(specs.iter().filter_map(|json| serde_json::from_str(json).ok()).collect()),
            Some(Err(why)) => Err(why.clone()),
            None => Ok(Vec::new()),
        }
    }
}
