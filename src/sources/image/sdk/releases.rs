//! The steps of a chart in one installation: with its default values, and with those of each object.

use indexmap::IndexSet;
use serde_json::Value;

use super::budget::Budget;
use super::chart::Chart;
use super::helm;
use super::step::{Action, Certainty, Step};

/// How much of a chart's text is read for all objects together.
const BYTES: usize = 64 << 20;
const STEPS: usize = 50_000;

#[derive(Default)]
pub struct Releases {
    /// A new object may leave every value as it is, so these always count.
    pub by_default: Vec<Step>,
    /// What only the values of an object lead to.
    pub of_objects: Vec<Step>,
    /// Why the objects' values are not known, so that one may turn on what is off.
    pub doubt: Option<String>,
}

impl Releases {
    pub fn of(chart: &Chart, overrides: &Value, specs: Result<Vec<Value>, String>) -> Self {
        let steps = |spec: &Value| {
            let budget = &mut Budget::default();
            let steps = helm::steps(chart, spec, overrides, budget);
            let steps = steps.and_then(|steps| budget.count_bound_rules(&steps).map(|()| steps));
            steps.unwrap_or_else(|error| {
                vec![Step::new(Action::Unread(error.to_string()), Certainty::On, &chart.folder)]
            })
        };
        let mut all = IndexSet::<Step>::from_iter(steps(&Value::Null));
        let (defaults, bytes) = (all.len(), chart.texts.values().map(String::len).sum::<usize>());
        let mut doubt = specs.as_ref().err().cloned();
        for (index, spec) in specs.iter().flatten().enumerate() {
            if index * bytes > BYTES || all.len() > STEPS {
                doubt = Some("they are too many for a chart of this size".into());
                break;
            }
            all.extend(steps(spec));
        }
        let of_objects = all.split_off(defaults).into_iter().collect();
        Self { by_default: all.into_iter().collect(), of_objects, doubt }
    }
}
