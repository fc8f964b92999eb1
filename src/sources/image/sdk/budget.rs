//! What the charts or roles of one image may cost. All of its watches share it, since a line of the
//! watches file is enough to have a chart read again.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use super::step::{Action, Step, roles};
use super::text;
use crate::image::{Error, limits};

/// The files that are read, once they are decompressed.
const BYTES: u64 = 16 << 20;
/// Parsed YAML can take a hundred times the room of its text, and far more through aliases.
const NODES: usize = 1_000_000;
/// Tasks and requests.
const STEPS: usize = 50_000;
/// A step that is longer than this as JSON, such as a role with its rules, counts as several.
const STEP_BYTES: usize = 512;
/// Likewise for a string among the nodes.
const NODE_BYTES: usize = 64;

#[derive(Default)]
pub struct Budget {
    bytes: u64,
    nodes: usize,
    steps: usize,
}

impl Budget {
    pub fn bytes_left(&self) -> u64 {
        BYTES.saturating_sub(self.bytes)
    }

    pub fn count_bytes(&mut self, bytes: u64) -> Result<(), Error> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > BYTES {
            return Err(limits::too_large("the text of its charts or roles", BYTES));
        }
        Ok(())
    }

    /// For each value that is parsed or copied.
    pub fn count_nodes(&mut self, value: &Value) -> Result<(), Error> {
        self.nodes += nodes(value);
        if self.nodes > NODES {
            return Err(limits::too_many("YAML nodes in its charts or roles", NODES));
        }
        Ok(())
    }

    /// The inner error says why it is not YAML.
    pub fn parse(&mut self, bytes: &[u8]) -> Result<Result<Value, String>, Error> {
        let parsed = text::yaml(bytes);
        if let Ok(value) = &parsed {
            self.count_nodes(value)?;
        }
        Ok(parsed)
    }

    pub fn count_steps(&mut self, count: usize) -> Result<(), Error> {
        self.steps += count;
        if self.steps > STEPS {
            return Err(limits::too_many("tasks and requests", STEPS));
        }
        Ok(())
    }

    /// The need of each binding has a copy of the rules that it grants.
    pub fn count_bound_rules(&mut self, steps: &[Step]) -> Result<(), Error> {
        let weights: HashMap<_, _> =
            roles(steps).into_iter().map(|(role, rules)| (role, weight(&Vec::from_iter(rules)))).collect();
        for step in steps {
            if let Action::Bind { role_kind, role, .. } = &step.action {
                self.count_steps(weights.get(&(role_kind.as_str(), role.as_str())).copied().unwrap_or(0))?;
            }
        }
        Ok(())
    }

    pub fn push(&mut self, steps: &mut Vec<Step>, step: Step) -> Result<(), Error> {
        self.count_steps(weight(&step))?;
        steps.push(step);
        Ok(())
    }
}

/// How many steps a step, or a part of one, counts as.
fn weight(step: &impl Serialize) -> usize {
    serde_json::to_vec(step).map_or(1, |json| json.len().div_ceil(STEP_BYTES))
}

fn nodes(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / NODE_BYTES,
        Value::Array(items) => items.iter().map(nodes).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| 1 + key.len() / NODE_BYTES + nodes(value)).sum()
        }
        _ => 0,
    }
}
