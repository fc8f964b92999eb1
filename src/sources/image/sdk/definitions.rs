//! The named templates of a chart, which `include` and `template` call.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::step::{Certainty, is_literal};
use super::text::{COMPUTED, ELSEWHERE};
use super::values;

static DEFINE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\{\{-?\s*define\s+"([^"]*)""#).unwrap());
static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:^|[\s(])(?:include|template)\s+(?:"([^"]*)"|[($.])"#).unwrap());
static VALUE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\.Values\.([\w.]*\w)").unwrap());

/// A longer definition works out more than a name.
const NAMESPACE_BYTES: usize = 2000;

/// The text of each, by its name. A chart shares them with its subcharts.
#[derive(Default)]
pub struct Definitions<'a>(HashMap<&'a str, &'a str>);

/// The definitions that an expression calls. `None` stands for a computed name.
pub fn included(code: &str) -> impl Iterator<Item = Option<&str>> {
    INCLUDE.captures_iter(code).map(|call| Some(call.get(1)?.as_str()))
}

impl<'a> Definitions<'a> {
    pub fn of(templates: impl Iterator<Item = &'a str>) -> Self {
        let mut definitions = HashMap::new();
        for text in templates {
            let starts = DEFINE
                .captures_iter(text)
                .map(|found| (found.get_match().start(), found.extract::<1>().1[0]));
            for ((start, name), (end, _)) in starts.chain([(text.len(), "")]).tuple_windows() {
                definitions.insert(name, &text[start..end]);
            }
        }
        Self(definitions)
    }

    /// What an expression writes as an object's namespace: a name, or a mark. Charts take the first of some
    /// values that is set, and else the release's namespace.
    pub fn namespace(&self, code: &str, values: &Value) -> String {
        let mut text = code.to_owned();
        for name in included(code).take(4) {
            match name.and_then(|name| self.0.get(name)).filter(|body| body.len() < NAMESPACE_BYTES) {
                Some(body) => text += body,
                None => return ELSEWHERE.into(),
            }
        }
        let mentioned = VALUE.captures_iter(&text).map(|path| values::at(values, &path[1]));
        let is_set = |value: &Option<&Value>| {
            value.is_none_or(|value| value.as_str().is_some_and(|it| !it.is_empty()))
        };
        let names =
            mentioned.filter(is_set).map(|value| value.and_then(Value::as_str)).unique().collect_vec();
        match names[..] {
            [] if text.contains(".Release.Namespace") || VALUE.is_match(code) => COMPUTED.into(),
            [Some(name)] if is_literal(name) && name.len() < 64 && !text.contains("print") => name.into(),
            _ => ELSEWHERE.into(),
        }
    }
}

/// Who calls which definition, and how certainly.
#[derive(Default)]
pub struct Calls(HashMap<Option<String>, Vec<(Option<String>, Certainty)>>);

impl Calls {
    /// A caller without a name is a template that is rendered, and a callee without one is computed.
    pub fn add(&mut self, caller: Option<String>, callee: Option<String>, certainty: Certainty) {
        self.0.entry(caller).or_default().push((callee, certainty));
    }

    /// How certain each definition is to be called. One that is missing never is.
    pub fn reach<'a>(&self, definitions: &Definitions<'a>) -> HashMap<&'a str, Certainty> {
        let mut reach: HashMap<&str, Certainty> = HashMap::new();
        let mut pending = vec![(None, Certainty::On)];
        let mut of_computed = None;
        while let Some((caller, of_caller)) = pending.pop() {
            for (callee, of_call) in self.0.get(&caller).into_iter().flatten() {
                let mut certainty = of_caller.min(*of_call);
                let callees = match callee {
                    Some(name) => {
                        Vec::from_iter(definitions.0.get_key_value(name.as_str()).map(|(name, _)| *name))
                    }
                    None if of_computed >= Some(certainty) => Vec::new(),
                    None => {
                        (of_computed, certainty) = (Some(certainty), certainty.min(Certainty::Unknown));
                        definitions.0.keys().copied().collect()
                    }
                };
                for name in callees {
                    if reach.get(name) < Some(&certainty) {
                        reach.insert(name, certainty);
                        pending.push((Some(name.to_owned()), certainty));
                    }
                }
            }
        }
        reach
    }
}
