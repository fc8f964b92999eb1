//! What the Operator SDK's Helm operator does with a chart.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::budget::Budget;
use super::chart::{Chart, MAX_DEPTH, is_template};
use super::definitions::{Calls, Definitions};
use super::expression::operands;
use super::objects::{self, Object};
use super::step::{Action, Certainty, Kind, Step, group_of, is_literal};
use super::template::{self, Dialect, EffectKind};
use super::text::COMPUTED;
use super::{text, values};
use crate::image::Error;

/// In one expression. Each costs a reading of it.
const MAX_LOOKUPS: usize = 8;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{(\w+)\}|\$(\w+)").unwrap());

/// The texts of a chart or a subchart, by their path within it.
type Texts<'a> = BTreeMap<&'a str, &'a str>;

/// What the operator does for a kind, whatever its chart holds.
pub fn own_actions(kind: &Kind, chart: &Chart) -> Vec<Action> {
    let mut actions = vec![
        Action::Informer(kind.clone()),
        kind.request("", &["get", "update"]),
        kind.request("status", &["update"]),
        Action::Own(kind.clone()),
        // Helm keeps each release in Secrets.
        Kind::new("", "Secret").request("", &["get", "list", "watch", "create", "update", "delete"]),
    ];
    actions.extend((!chart.overrides.is_empty()).then_some(Action::RecordEvents));
    actions
}

/// The values that `overrideValues` sets. The operator fills in variables, runs each as a template, and sets it as
/// `helm --set-string` does. So `"false"` is true to a chart. `variable` is `None` for one that is not known.
pub fn overrides(chart: &Chart, variable: impl Fn(&str) -> Option<String>) -> Value {
    let mut overrides = Value::Null;
    for (path, written) in &chart.overrides {
        let value = |found: &Captures| {
            let value = variable(found.extract::<1>().1[0]).filter(|value| value.len() < 256);
            value.unwrap_or(COMPUTED.into())
        };
        let text = VARIABLE.replace_all(written, value);
        let is_known = !text.contains(COMPUTED) && !text.starts_with('{') && !text.contains("{{");
        values::set(&mut overrides, path, if is_known { text.into() } else { values::unknown() });
    }
    overrides
}

/// What the release of an object with this `spec` takes. Without one, the chart has its default values.
pub fn steps(
    chart: &Chart,
    spec: &Value,
    overrides: &Value,
    budget: &mut Budget,
) -> Result<Vec<Step>, Error> {
    let texts: Texts = chart.texts.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let definitions = Definitions::of(templates(&texts));
    let (steps, calls, of_definitions) = Default::default();
    let watches_dependents = chart.watches_dependents;
    let mut reader = Reader { steps, watches_dependents, budget, definitions, calls, of_definitions };
    let mut given = spec.clone();
    values::overlay(&mut given, overrides);
    reader.chart(&texts, &chart.folder, &given, Certainty::On, 0)?;
    let reach = reader.calls.reach(&reader.definitions);
    for (name, step) in reader.of_definitions {
        if let Some(called) = reach.get(name.as_str()) {
            reader.steps.push(Step { certainty: step.certainty.min(*called), ..step });
        }
    }
    Ok(reader.steps)
}

fn templates<'a>(texts: &Texts<'a>) -> impl Iterator<Item = &'a str> {
    texts.iter().filter(|(path, _)| is_template(path)).map(|(_, text)| *text)
}

struct Reader<'a> {
    steps: Vec<Step>,
    watches_dependents: bool,
    budget: &'a mut Budget,
    definitions: Definitions<'a>,
    calls: Calls,
    /// The steps that are taken only if the definition of this name is called.
    of_definitions: Vec<(String, Step)>,
}

/// One use of a subchart. A chart may use it several times, under aliases.
struct Dependency<'a> {
    path: &'a str,
    texts: Texts<'a>,
    /// Where its parent has its values.
    key: String,
    /// Its entry in the parent's list.
    entry: Value,
}

impl Reader<'_> {
    fn push(&mut self, step: Step) -> Result<(), Error> {
        self.budget.push(&mut self.steps, step)
    }

    fn unread(&mut self, what: &str, certainty: Certainty, file: &str) -> Result<(), Error> {
        self.push(Step::new(Action::Unread(what.into()), certainty, file))
    }

    /// Null if the chart has no such file.
    fn yaml(&mut self, texts: &Texts, name: &str) -> Result<Result<Value, String>, Error> {
        texts.get(name).map_or(Ok(Ok(Value::Null)), |text| self.budget.parse(text.as_bytes()))
    }

    /// `given` are the values that a parent chart, an object or the watches file sets.
    fn chart(
        &mut self,
        texts: &Texts,
        folder: &str,
        given: &Value,
        certainty: Certainty,
        depth: usize,
    ) -> Result<(), Error> {
        if !texts.contains_key("Chart.yaml") {
            return self.unread("its chart is missing", certainty, folder);
        }
        if depth > MAX_DEPTH {
            let what = format!("subcharts are nested deeper than the limit of {MAX_DEPTH}");
            return self.unread(&what, certainty, folder);
        }
        let own = self.yaml(texts, "values.yaml")?;
        if let Err(cause) = &own {
            self.unread(cause, certainty, &format!("{folder}/values.yaml"))?;
        }
        let (own, dependencies) = (own.unwrap_or_default(), self.dependencies(texts)?);
        let of_all = self.coalesced(dependencies.iter(), [&own, given])?;
        let enabled =
            dependencies.iter().map(|dependency| is_enabled(&dependency.entry, &of_all)).collect_vec();
        let in_use = dependencies.iter().zip(&enabled).filter(|(_, enabled)| **enabled != Certainty::Off);
        let mut values = self.coalesced(in_use.map(|(dependency, _)| dependency), [&own, given])?;
        let own_texts = texts.iter().filter(|(path, _)| !path.starts_with("charts/"));
        for (_, text) in own_texts.clone().filter(|(path, _)| is_template(path)) {
            values::forget_changed(&mut values, text);
        }
        for (path, text) in own_texts {
            let file = format!("{folder}/{path}");
            if path.starts_with("crds/")
                && [".yaml", ".yml", ".json"].iter().any(|ending| path.ends_with(ending))
            {
                let create =
                    Kind::new("apiextensions.k8s.io", "CustomResourceDefinition").request("", &["create"]);
                self.push(Step::new(create, certainty, &file))?;
            } else if path.starts_with("templates/") && is_template(path) {
                self.template(text, &file, &values, certainty)?;
            }
        }
        for (Dependency { path, texts, key, .. }, enabled) in dependencies.iter().zip(enabled) {
            let part = |key| values::at(&values, key).map_or_else(values::unknown, Value::clone);
            let mut given = part(key);
            if !part("global").is_null() {
                values::set(&mut given, "global", part("global"));
            }
            self.budget.count_nodes(&given)?;
            self.chart(texts, &format!("{folder}/charts/{path}"), &given, certainty.min(enabled), depth + 1)?;
        }
        Ok(())
    }

    /// A chart sees the defaults of its subcharts, beneath these `layers`. Those of a subchart that is off count
    /// only for the conditions.
    fn coalesced<'t>(
        &mut self,
        subcharts: impl Iterator<Item = &'t Dependency<'t>>,
        layers: [&Value; 2],
    ) -> Result<Value, Error> {
        let mut values = json!({});
        for subchart in subcharts {
            values[&subchart.key] = self.yaml(&subchart.texts, "values.yaml")?.unwrap_or_default();
        }
        for layer in layers {
            values::overlay(&mut values, layer);
        }
        Ok(values)
    }

    fn dependencies<'t>(&mut self, texts: &Texts<'t>) -> Result<Vec<Dependency<'t>>, Error> {
        let lists = [self.yaml(texts, "Chart.yaml")?, self.yaml(texts, "requirements.yaml")?];
        let listed = lists.iter().flatten().flat_map(|list| text::items(&list["dependencies"]));
        let by_name = listed.into_group_map_by(|entry| entry["name"].as_str());
        let mut subcharts = BTreeMap::<&str, Texts>::new();
        for (path, text) in texts {
            // Helm passes over names that start so.
            let inner = path.strip_prefix("charts/").filter(|path| !path.starts_with(['_', '.']));
            if let Some((name, path)) = inner.and_then(|path| path.split_once('/')) {
                subcharts.entry(name).or_default().insert(path, text);
            }
        }
        let mut dependencies = Vec::new();
        for (path, texts) in subcharts {
            let about = self.yaml(&texts, "Chart.yaml")?.unwrap_or_default();
            let name = about["name"].as_str();
            for (index, entry) in
                by_name.get(&name).map_or(&[&Value::Null][..], Vec::as_slice).iter().enumerate()
            {
                // Its first reading was counted with its parent's.
                if index > 0 {
                    self.budget.count_bytes(
                        texts.iter().map(|(path, text)| (path.len() + text.len()) as u64).sum(),
                    )?;
                }
                let key = entry["alias"].as_str().or(name).unwrap_or_default().into();
                dependencies.push(Dependency { path, texts: texts.clone(), key, entry: (*entry).clone() });
            }
        }
        Ok(dependencies)
    }

    fn template(
        &mut self,
        text: &str,
        file: &str,
        values: &Value,
        certainty: Certainty,
    ) -> Result<(), Error> {
        let template = template::read(text, Dialect::Go(values, &self.definitions));
        for effect in template.effects {
            // A definition may be called from a chart that is on, though its own is off.
            let certainty =
                if effect.within.is_some() { effect.certainty } else { effect.certainty.min(certainty) };
            let actions = match effect.kind {
                EffectKind::Lookup(code) => lookups(&code),
                EffectKind::Document => vec![Action::Unread("it writes objects that are not read".into())],
                EffectKind::Include(name) => {
                    self.calls.add(effect.within, name, certainty);
                    continue;
                }
            };
            for action in actions {
                let step = Step { line: effect.number, ..Step::new(action, certainty, file) };
                self.budget.count_steps(1)?;
                match &effect.within {
                    Some(name) => self.of_definitions.push((name.clone(), step)),
                    None => self.steps.push(step),
                }
            }
        }
        // A file whose name starts with `_` only defines things.
        if file.rsplit('/').next().is_some_and(|name| name.starts_with('_')) {
            return Ok(());
        }
        for object in objects::find(&template.lines) {
            for action in self.deploy(&object) {
                self.push(Step { certainty: object.certainty.min(certainty), ..object.step(action, file) })?;
            }
        }
        Ok(())
    }

    fn deploy(&self, object: &Object) -> Vec<Action> {
        // The operator never runs a chart's tests.
        if object
            .hook
            .as_ref()
            .is_some_and(|hooks| hooks.split(',').all(|hook| hook.trim().starts_with("test")))
        {
            return Vec::new();
        }
        let Some(kind) = &object.kind else { return vec![object.unread()] };
        let mut actions = Vec::from_iter(object.grant.clone());
        if object.hook.is_some() {
            // A hook is replaced, not patched, and Helm waits for one that runs.
            let runs = kind.is("batch", "Job") || kind.is("", "Pod");
            actions.push(kind.request(
                "",
                if runs { &["create", "delete", "list", "watch"] } else { &["create", "delete"] },
            ));
            return actions;
        }
        actions.push(kind.request("", &["get", "create", "patch", "delete"]));
        actions.push(Action::Rollback(kind.clone()));
        if self.watches_dependents {
            actions.push(Action::Informer(kind.clone()));
        }
        actions
    }
}

/// The first of a dependency's conditions that is a boolean decides; failing that, any of its tags that is on.
fn is_enabled(entry: &Value, values: &Value) -> Certainty {
    let state = |path: &str| match values::at(values, path) {
        Some(value) => value.as_bool().map(Certainty::of),
        None => Some(Certainty::Unknown),
    };
    let paths = entry["condition"].as_str().unwrap_or_default().split_terminator(',');
    let tags = text::items(&entry["tags"]).iter().filter_map(|tag| state(&format!("tags.{}", tag.as_str()?)));
    paths.map(str::trim).find_map(state).or(tags.max()).unwrap_or(Certainty::On)
}

/// `lookup APIVERSION KIND NAMESPACE NAME` gets an object, or lists them if the name is empty.
fn lookups(code: &str) -> Vec<Action> {
    let action = |arguments: &str| {
        let words: Vec<&str> = operands(arguments).iter().flat_map(|word| word.split(')').next()).collect();
        let literal = |index: usize| {
            words.get(index)?.strip_prefix('"')?.strip_suffix('"').filter(|word| is_literal(word))
        };
        let Some(name) = literal(1) else { return Action::Unread("the kind of a lookup is computed".into()) };
        let kind = Kind { group: literal(0).map(|version| group_of(version).into()), name: name.into() };
        kind.request("", if words.get(3) == Some(&"\"\"") { &["list"] } else { &["get"] })
    };
    let starts = code.match_indices("lookup ").map(|(start, _)| start);
    let mut calls = starts.filter(|&start| start == 0 || code[..start].ends_with([' ', '(', '=']));
    let mut actions: Vec<Action> =
        calls.by_ref().take(MAX_LOOKUPS).map(|start| action(&code[start + "lookup ".len()..])).collect();
    if calls.next().is_some() {
        actions
            .push(Action::Unread(format!("an expression has more than the limit of {MAX_LOOKUPS} lookups")));
    }
    actions
}

#[cfg(test)]
mod tests;
