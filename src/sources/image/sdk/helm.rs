//! What the Operator SDK's Helm operator does with a chart.

use std::collections::BTreeMap;
use std::io::Read;

use itertools::Itertools;
use serde_json::Value;

use super::budget::Budget;
use super::expression::operands;
use super::objects::{self, Object};
use super::step::{Action, Certainty, Kind, Step, group_of, is_literal};
use super::template::{self, Dialect, Line};
use super::text;
use crate::image::{Error, Files, Process};

/// Of subcharts.
const MAX_DEPTH: usize = 8;
/// In one expression. Each costs a reading of it.
const MAX_LOOKUPS: usize = 8;

/// A chart's files, by their path within it.
type Chart = BTreeMap<String, Vec<u8>>;

/// The steps for one entry of the watches file, which is at `file`.
pub fn steps(
    entry: &Value,
    kind: &Kind,
    file: &str,
    process: &Process,
    files: &mut Files,
    budget: &mut Budget,
) -> Result<Vec<Step>, Error> {
    let secret = Kind::new("", "Secret");
    let own = [
        Action::Informer(kind.clone()),
        kind.request("", &["get", "update"]),
        kind.request("status", &["update"]),
        Action::Own(kind.clone()),
        // Helm keeps each release in Secrets.
        secret.request("", &["get", "list", "watch", "create", "update", "delete"]),
    ];
    let mut steps = Vec::new();
    for action in own {
        budget.push(&mut steps, Step::new(action, Certainty::On, file))?;
    }
    let overrides = entry["overrideValues"].as_object().cloned().unwrap_or_default();
    if !overrides.is_empty() {
        budget.push(&mut steps, Step::new(Action::RecordEvents, Certainty::On, file))?;
    }
    let mut values = Value::Null;
    for (path, value) in overrides {
        // They are parsed as `helm --set` parses its values.
        let value = value.as_str().and_then(|text| text.parse().ok()).map_or(value, Value::Bool);
        let keys = path.rsplit('.').take(crate::yaml::MAX_DEPTH);
        overlay(&mut values, &keys.fold(value, |value, key| serde_json::json!({key: value})));
    }
    let folder = process.absolute(entry["chart"].as_str().unwrap_or_default());
    let watches_dependents = entry["watchDependentResources"] != false;
    let mut reader = Reader { steps, watches_dependents, budget };
    let chart = reader.load(files, &folder)?;
    // A folder that is missing is not named, since a variable may have filled in the working folder.
    reader.chart(&chart, if chart.is_empty() { file } else { &folder }, &values, Certainty::On, 0)?;
    Ok(reader.steps)
}

struct Reader<'a> {
    steps: Vec<Step>,
    watches_dependents: bool,
    budget: &'a mut Budget,
}

impl Reader<'_> {
    fn load(&mut self, files: &mut Files, folder: &str) -> Result<Chart, Error> {
        let mut chart = Chart::new();
        for path in files.list(folder)? {
            let folders: Vec<&str> = path.rsplit('/').skip(1).collect();
            let is_template = folders.contains(&"templates") && !path.ends_with("NOTES.txt");
            let is_read = is_template
                || !folders.contains(&"crds") && path.ends_with(".yaml")
                || path.ends_with(".tgz");
            let bytes = if is_read { files.small(&format!("{folder}/{path}"))? } else { None };
            let bytes = bytes.unwrap_or_default();
            self.budget.count_bytes((path.len() + bytes.len()) as u64)?;
            chart.insert(path, bytes);
        }
        Ok(chart)
    }

    fn unpack(&mut self, archive: &[u8]) -> Result<Chart, Error> {
        let mut chart = Chart::new();
        let mut tar = Vec::new();
        flate2::read::GzDecoder::new(archive).take(self.budget.bytes_left() + 1).read_to_end(&mut tar)?;
        self.budget.count_bytes(tar.len() as u64)?;
        for entry in tar::Archive::new(&tar[..]).entries()? {
            let mut entry = entry?;
            if entry.header().entry_type().is_gnu_sparse() {
                self.budget.count_bytes(entry.size())?;
            }
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            if let Some((_, path)) = String::from_utf8_lossy(&entry.path_bytes()).split_once('/') {
                chart.insert(path.into(), bytes);
            }
        }
        Ok(chart)
    }

    fn push(&mut self, step: Step) -> Result<(), Error> {
        self.budget.push(&mut self.steps, step)
    }

    fn unread(&mut self, what: &str, certainty: Certainty, file: &str) -> Result<(), Error> {
        self.push(Step::new(Action::Unread(what.into()), certainty, file))
    }

    /// Null if the chart has no such file.
    fn yaml(&mut self, chart: &Chart, name: &str) -> Result<Result<Value, String>, Error> {
        chart.get(name).map_or(Ok(Ok(Value::Null)), |bytes| self.budget.parse(bytes))
    }

    /// `given` are the values that a parent chart or the watches file sets.
    fn chart(
        &mut self,
        chart: &Chart,
        folder: &str,
        given: &Value,
        certainty: Certainty,
        depth: usize,
    ) -> Result<(), Error> {
        if !chart.contains_key("Chart.yaml") {
            return self.unread("its chart is missing", certainty, folder);
        }
        if depth > MAX_DEPTH {
            let what = format!("subcharts are nested deeper than the limit of {MAX_DEPTH}");
            return self.unread(&what, certainty, folder);
        }
        let values = self.yaml(chart, "values.yaml")?;
        if let Err(cause) = &values {
            self.unread(cause, certainty, &format!("{folder}/values.yaml"))?;
        }
        let mut values = values.unwrap_or_default();
        overlay(&mut values, given);
        for (path, bytes) in chart {
            let file = format!("{folder}/{path}");
            if path.starts_with("crds/")
                && [".yaml", ".yml", ".json"].iter().any(|ending| path.ends_with(ending))
            {
                let create =
                    Kind::new("apiextensions.k8s.io", "CustomResourceDefinition").request("", &["create"]);
                self.push(Step::new(create, certainty, &file))?;
            } else if path.starts_with("templates/") && !path.ends_with("NOTES.txt") {
                self.template(&text::decoded(bytes), &file, &values, certainty)?;
            }
        }
        self.dependencies(chart, folder, &values, certainty, depth)
    }

    /// Reads each subchart once for each time that the chart uses it.
    fn dependencies(
        &mut self,
        chart: &Chart,
        folder: &str,
        values: &Value,
        certainty: Certainty,
        depth: usize,
    ) -> Result<(), Error> {
        let lists = [self.yaml(chart, "Chart.yaml")?, self.yaml(chart, "requirements.yaml")?];
        let listed = lists.iter().flatten().flat_map(|list| text::items(&list["dependencies"]));
        let by_name = listed.into_group_map_by(|dependency| dependency["name"].as_str());
        for (path, subchart) in self.subcharts(chart)? {
            let about = self.yaml(&subchart, "Chart.yaml")?.unwrap_or_default();
            let defaults = self.yaml(&subchart, "values.yaml")?.unwrap_or_default();
            let name = about["name"].as_str();
            let uses = by_name.get(&name).map_or(&[&Value::Null][..], Vec::as_slice);
            for (index, dependency) in uses.iter().enumerate() {
                // Its first reading was counted with its parent's.
                if index > 0 {
                    let sizes = subchart.iter().map(|(path, bytes)| (path.len() + bytes.len()) as u64);
                    self.budget.count_bytes(sizes.sum())?;
                }
                let key = dependency["alias"].as_str().or(name).unwrap_or_default();
                let mut given = serde_json::json!({"global": values["global"]});
                overlay(&mut given, &values[key]);
                self.budget.count_nodes(&given)?;
                let certainty = certainty.min(Certainty::of(is_enabled(dependency, key, values, &defaults)));
                self.chart(&subchart, &format!("{folder}/charts/{path}"), &given, certainty, depth + 1)?;
            }
        }
        Ok(())
    }

    fn subcharts(&mut self, chart: &Chart) -> Result<BTreeMap<String, Chart>, Error> {
        let mut subcharts = BTreeMap::<String, Chart>::new();
        for (path, bytes) in chart {
            // Helm passes over names that start so.
            let Some(path) = path.strip_prefix("charts/").filter(|path| !path.starts_with(['_', '.'])) else {
                continue;
            };
            if let Some((name, path)) = path.split_once('/') {
                subcharts.entry(name.into()).or_default().insert(path.into(), bytes.clone());
            } else if path.ends_with(".tgz") {
                subcharts.insert(path.into(), self.unpack(bytes)?);
            }
        }
        Ok(subcharts)
    }

    fn template(
        &mut self,
        text: &str,
        file: &str,
        values: &Value,
        certainty: Certainty,
    ) -> Result<(), Error> {
        let template = template::read(text, Dialect::Go(values));
        for step in template.lookups.iter().flat_map(|call| lookup(call, file)) {
            self.push(Step { certainty: step.certainty.min(certainty), ..step })?;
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
        if self.watches_dependents {
            actions.push(Action::Informer(kind.clone()));
        }
        actions
    }
}

/// Whether a dependency is on. Its own `defaults` lie beneath what its parent's `values` have at `key`.
fn is_enabled(dependency: &Value, key: &str, values: &Value, defaults: &Value) -> bool {
    let condition = |path: &str| {
        let given = path.split('.').fold(values, |value, key| &value[key]);
        match path.split_once('.') {
            Some((first, rest)) if first == key && given.is_null() => {
                rest.split('.').fold(defaults, |value, key| &value[key]).as_bool()
            }
            _ => given.as_bool(),
        }
    };
    // The first condition that is set decides; failing that, any tag that is on.
    let paths = dependency["condition"].as_str().unwrap_or_default().split(',');
    let tags =
        text::items(&dependency["tags"]).iter().filter_map(|tag| values["tags"][tag.as_str()?].as_bool());
    paths.map(str::trim).find_map(condition).or(tags.max()).unwrap_or(true)
}

/// `lookup APIVERSION KIND NAMESPACE NAME` gets an object, or lists them if the name is empty.
fn lookup(call: &Line, file: &str) -> Vec<Step> {
    let action = |arguments: &str| {
        let words: Vec<&str> = operands(arguments).iter().flat_map(|word| word.split(')').next()).collect();
        let literal = |index: usize| {
            words.get(index)?.strip_prefix('"')?.strip_suffix('"').filter(|word| is_literal(word))
        };
        let Some(name) = literal(1) else { return Action::Unread("the kind of a lookup is computed".into()) };
        let kind = Kind { group: literal(0).map(|version| group_of(version).into()), name: name.into() };
        kind.request("", if words.get(3) == Some(&"\"\"") { &["list"] } else { &["get"] })
    };
    let starts = call.text.match_indices("lookup ").map(|(start, _)| start);
    let mut calls = starts.filter(|&start| start == 0 || call.text[..start].ends_with([' ', '(', '=']));
    let mut actions: Vec<Action> =
        calls.by_ref().take(MAX_LOOKUPS).map(|start| action(&call.text[start + "lookup ".len()..])).collect();
    if calls.next().is_some() {
        actions
            .push(Action::Unread(format!("an expression has more than the limit of {MAX_LOOKUPS} lookups")));
    }
    let step = |action| Step { line: call.number, ..Step::new(action, call.certainty, file) };
    actions.into_iter().map(step).collect()
}

fn overlay(values: &mut Value, top: &Value) {
    match (values, top) {
        (_, Value::Null) => {}
        (Value::Object(fields), Value::Object(top)) => {
            for (key, value) in top {
                overlay(fields.entry(key).or_insert(Value::Null), value);
            }
        }
        (values, top) => *values = top.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::step::lines;
    use super::*;
    use crate::image::{Image, Launch};

    const SERVICE: &str = "apiVersion: v1\nkind: Service";

    /// The steps that come from the chart at `/c`.
    fn read(mut entry: Value, entries: &[&str]) -> Vec<String> {
        entry["chart"] = "c".into();
        let mut image = Image::of(json!({}), &[&["c/Chart.yaml=name: c"], entries].concat());
        let process = Launch::default().process(&image.config);
        let mut steps = image
            .remember(&(), |files| {
                steps(&entry, &Kind::new("g", "K"), "w", &process, files, &mut Budget::default())
            })
            .unwrap();
        steps.retain(|step| step.file != "w");
        lines(&steps)
    }

    fn unwatched(entries: &[&str]) -> Vec<String> {
        read(json!({"watchDependentResources": false}), entries)
    }

    #[test]
    fn what_a_chart_deploys_is_written_and_watched() {
        let steps =
            read(json!({}), &[&format!("c/templates/a.yaml={SERVICE}"), "c/templates/NOTES.txt=Hello"]);
        assert_eq!(steps, ["get,create,patch,delete Service", "informer Service"]);
    }

    #[test]
    fn the_watches_file_overrides_the_default_values() {
        let template = format!("c/templates/a.yaml={{{{ if .Values.a.b }}}}\n{SERVICE}\n{{{{ end }}}}");
        let entries = [template.as_str(), "c/values.yaml=a: {b: true}"];
        assert_eq!(read(json!({}), &entries)[1], "informer Service");
        assert_eq!(read(json!({"overrideValues": {"a.b": "false"}}), &entries)[1], "informer Service Off");
    }

    #[test]
    fn a_test_is_not_deployed_and_another_hook_is_not_patched() {
        let hook = |name| {
            format!(
                "c/templates/a.yaml=apiVersion: batch/v1\nkind: Job\nmetadata:\n  annotations:\n    \"helm.sh/hook\": {name}"
            )
        };
        assert_eq!(read(json!({}), &[&hook("test")]), [""; 0]);
        assert_eq!(read(json!({}), &[&hook("pre-install")]), ["create,delete,list,watch Job.batch"]);
    }

    #[test]
    fn a_subchart_follows_its_condition() {
        let entries = [
            "c/Chart.yaml=dependencies: [{name: db, condition: db.enabled}]",
            "c/charts/db/Chart.yaml=name: db",
            "c/charts/db/values.yaml=enabled: false",
            &format!("c/charts/db/templates/a.yaml={SERVICE}"),
        ];
        assert_eq!(unwatched(&entries), ["get,create,patch,delete Service Off"]);
        assert_eq!(
            unwatched(&[&entries[..], &["c/values.yaml=db: {enabled: true}"]].concat()),
            ["get,create,patch,delete Service"]
        );
    }

    #[test]
    fn crds_and_lookups_are_requests_too() {
        let entries = [
            "c/crds/a.yaml=",
            "c/templates/a.yaml={{ $all := (lookup \"v1\" \"Node\" \"\" \"\").items }}{{ $b := lookup $v $k $n $n }}",
        ];
        let expected = [
            "create CustomResourceDefinition.apiextensions.k8s.io",
            "list Node",
            "unread: the kind of a lookup is computed",
        ];
        assert_eq!(unwatched(&entries), expected);
    }

    #[test]
    fn lookups_past_the_limit_are_not_dropped_in_silence() {
        let template =
            format!("c/templates/_a={{{{ list {} }}}}", r#"(lookup "v1" "Pod" "" "a") "#.repeat(9));
        let steps = unwatched(&[&template]);
        assert_eq!(steps[7..], ["get Pod", "unread: an expression has more than the limit of 8 lookups"]);
    }

    #[test]
    fn kinds_past_the_limit_are_not_dropped_in_silence() {
        let kinds = (0..40).map(|number| format!("kind: K{number}")).join("\n");
        let steps = unwatched(&[&format!("c/templates/a.yaml={kinds}")]);
        assert_eq!(steps[32..], ["unread: a document has more than the limit of 32 kinds"]);
    }

    #[test]
    fn subcharts_past_the_limit_name_it() {
        let entries =
            (1..=9).map(|depth| format!("c/{}Chart.yaml=", "charts/a/".repeat(depth))).collect_vec();
        let entries = entries.iter().map(String::as_str).collect_vec();
        assert_eq!(unwatched(&entries[..8]), [""; 0]);
        assert_eq!(unwatched(&entries), ["unread: subcharts are nested deeper than the limit of 8"]);
    }
}
