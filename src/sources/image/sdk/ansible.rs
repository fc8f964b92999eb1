//! What the Operator SDK's Ansible operator does with a role or a playbook: follows what they
//! include, as far as it is written out.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::budget::Budget;
use super::loops::{concatenation, is_loop, loop_of, with_item};
use super::objects::Object;
use super::place::Place;
use super::step::{Action, Certainty, Kind, Step, is_literal};
use super::tasks::{self, Written};
use super::text;
use crate::image::{Error, Files, Process};

static FILE_LOOKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*\{\{\s*lookup\(\s*['"](?:ansible\.builtin\.)?(?:template|file)['"]\s*,\s*([^,)]*)"#)
        .unwrap()
});
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{\s*(\w+)\s*\}\}").unwrap());

/// The steps for one entry of the watches file, which is at `file`.
pub fn steps(
    entry: &Value,
    kind: &Kind,
    file: &str,
    process: &Process,
    files: &mut Files,
    budget: &mut Budget,
) -> Result<Vec<Step>, Error> {
    let mut own = vec![Action::Informer(kind.clone()), kind.request("", &["get"])];
    if !entry["finalizer"].is_null() {
        own.push(kind.request("", &["update"]));
    }
    if entry["manageStatus"] != false {
        own.push(kind.request("status", &["update"]));
    }
    let (steps, seen, variables, parsed, templates) = Default::default();
    let mut reader = Reader { entry, process, files, budget, steps, seen, variables, parsed, templates };
    for action in own {
        reader.push(Step::new(action, Certainty::On, file))?;
    }
    let top = Place { file: file.into(), base: process.absolute(""), certainty: Certainty::On, depth: 0 };
    for content in [entry, &entry["finalizer"]] {
        if let Some(playbook) = content["playbook"].as_str() {
            reader.include(&[process.absolute(playbook)], playbook, &top, Content::Plays)?;
        } else if let Some(role) = content["role"].as_str() {
            reader.role(role, "main", &top)?;
        }
    }
    Ok(reader.steps)
}

struct Reader<'a, 'f> {
    entry: &'a Value,
    process: &'a Process,
    files: &'a mut Files<'f>,
    budget: &'a mut Budget,
    steps: Vec<Step>,
    seen: BTreeSet<(String, Certainty)>,
    /// What roles and `set_fact` have set so far, where it is short enough to be part of a kind.
    variables: HashMap<String, String>,
    /// By file, since a loop may come to one again and again.
    parsed: HashMap<String, Rc<Result<Value, String>>>,
    templates: HashMap<String, Rc<Written>>,
}

#[derive(Clone, Copy)]
enum Content {
    Plays,
    Tasks,
    Meta,
}

impl Reader<'_, '_> {
    fn push(&mut self, step: Step) -> Result<(), Error> {
        self.budget.push(&mut self.steps, step)
    }

    fn unread(&mut self, what: String, place: &Place) -> Result<(), Error> {
        self.push(Step::new(Action::Unread(what), place.certainty, &place.file))
    }

    /// The first of these files that exists, by its real path.
    fn first(&mut self, paths: &[String]) -> Result<Option<String>, Error> {
        for path in paths {
            if let Some(file) = self.files.file(path)? {
                return Ok(Some(file.path));
            }
        }
        Ok(None)
    }

    fn bytes(&mut self, file: &str) -> Result<Vec<u8>, Error> {
        let bytes = self.files.small(file)?.unwrap_or_default();
        self.budget.count_bytes(bytes.len() as u64)?;
        Ok(bytes)
    }

    fn yaml(&mut self, file: &str) -> Result<Rc<Result<Value, String>>, Error> {
        if !self.parsed.contains_key(file) {
            let bytes = self.bytes(file)?;
            self.parsed.insert(file.into(), self.budget.parse(&bytes)?.into());
        }
        Ok(self.parsed[file].clone())
    }

    fn template(&mut self, file: &str) -> Result<Rc<Written>, Error> {
        if !self.templates.contains_key(file) {
            let text = text::decoded(&self.bytes(file)?);
            let written = Written { lookups: tasks::lookups(&text), objects: tasks::objects_in(&text) };
            self.templates.insert(file.into(), written.into());
        }
        Ok(self.templates[file].clone())
    }

    fn include(&mut self, paths: &[String], name: &str, from: &Place, content: Content) -> Result<(), Error> {
        let Some(file) = self.first(paths)? else { return self.unread(not_found(name), from) };
        if !self.seen.insert((file.clone(), from.certainty)) {
            return Ok(());
        }
        let place = Place { file, ..from.deeper()? };
        match (&*self.yaml(&place.file)?, content) {
            (Err(cause), _) => self.unread(cause.clone(), &place),
            (Ok(tasks), Content::Tasks) => self.tasks(tasks, &place),
            (Ok(plays), Content::Plays) => {
                self.plays(plays, &Place { base: place.folder().into(), ..place.clone() })
            }
            (Ok(meta), Content::Meta) => self.roles(&meta["dependencies"], &place),
        }
    }

    fn plays(&mut self, plays: &Value, place: &Place) -> Result<(), Error> {
        for play in text::items(plays) {
            if let Some(name) =
                play["import_playbook"].as_str().or(play["ansible.builtin.import_playbook"].as_str())
            {
                self.include(&place.candidates(name, &[]), name, &place.within(play), Content::Plays)?;
            }
            self.roles(&play["roles"], place)?;
            for section in ["pre_tasks", "tasks", "post_tasks"] {
                self.tasks(&play[section], place)?;
            }
            self.tasks(&play["handlers"], &place.at_most(Certainty::Unknown))?;
        }
        Ok(())
    }

    fn roles(&mut self, roles: &Value, place: &Place) -> Result<(), Error> {
        for role in text::items(roles) {
            let name = role.as_str().or(role["role"].as_str()).or(role["name"].as_str());
            self.role(name.unwrap_or_default(), "main", &place.within(role))?;
        }
        Ok(())
    }

    fn role(&mut self, name: &str, tasks: &str, from: &Place) -> Result<(), Error> {
        let Some(base) = self.find_role(name, from)? else {
            return self.unread(not_found(&format!("the role {name}")), from);
        };
        let paths = |folder: &str, name: &str| {
            ["", ".yml", ".yaml"].map(|ending| format!("{base}/{folder}/{name}{ending}"))
        };
        let place = Place { base: base.clone(), ..from.clone() };
        if self.first(&paths("meta", "main"))?.is_some() {
            self.include(&paths("meta", "main"), name, &place, Content::Meta)?;
        }
        for folder in ["defaults", "vars"] {
            if let Some(file) = self.first(&paths(folder, "main"))?
                && let Ok(variables) = &*self.yaml(&file)?
            {
                self.set(variables);
            }
        }
        if self.first(&paths("handlers", "main"))?.is_some() {
            self.include(
                &paths("handlers", "main"),
                name,
                &place.at_most(Certainty::Unknown),
                Content::Tasks,
            )?;
        }
        // A role may have only variables or dependencies.
        if tasks != "main" || self.first(&paths("tasks", tasks))?.is_some() {
            self.include(&paths("tasks", tasks), tasks, &place, Content::Tasks)?;
        }
        Ok(())
    }

    fn find_role(&mut self, name: &str, from: &Place) -> Result<Option<String>, Error> {
        let variable =
            |name: &str| self.process.env.get(name).map(String::as_str).filter(|value| !value.is_empty());
        let home = variable("HOME").unwrap_or("/root");
        let mut paths = Vec::new();
        if let [namespace, collection, role] = name.split('.').collect::<Vec<_>>()[..] {
            let default = format!("/usr/share/ansible/collections:{home}/.ansible/collections");
            for folder in variable("ANSIBLE_COLLECTIONS_PATH").unwrap_or(&default).split(':') {
                paths.push(format!("{folder}/ansible_collections/{namespace}/{collection}/roles/{role}"));
            }
        }
        for folder in
            variable("ANSIBLE_ROLES_PATH").unwrap_or_default().split(':').filter(|folder| !folder.is_empty())
        {
            paths.extend([format!("{folder}/{name}"), format!("{folder}/roles/{name}")]);
        }
        paths.push(self.process.absolute(&format!("roles/{name}")));
        paths.extend(from.candidates(name, &["roles", ".."]));
        paths.push(format!("{home}/.ansible/roles/{name}"));
        for path in paths {
            if is_literal(name) && self.files.is_folder(&path)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    fn tasks(&mut self, tasks: &Value, place: &Place) -> Result<(), Error> {
        for task in text::items(tasks) {
            let place = place.within(task);
            self.tasks(&task["block"], &place)?;
            self.tasks(&task["always"], &place)?;
            self.tasks(&task["rescue"], &place.at_most(Certainty::Unknown))?;
            let items = loop_of(task).and_then(Value::as_array).map_or(&[Value::Null][..], Vec::as_slice);
            for (index, item) in items.iter().enumerate() {
                self.budget.count_steps(1)?;
                self.task(task, item, index == 0, &place)?;
            }
        }
        Ok(())
    }

    fn task(&mut self, task: &Value, item: &Value, is_first: bool, place: &Place) -> Result<(), Error> {
        self.set(&task["vars"]);
        for (key, arguments) in task.as_object().into_iter().flatten() {
            // The items may hold lookups, which one reading finds.
            if ["block", "always", "rescue"].contains(&key.as_str()) || is_loop(key) && !is_first {
                continue;
            }
            let mut lookups = Vec::new();
            let mut arguments = with_item(arguments, item, &mut |text| lookups.extend(tasks::lookups(text)));
            self.budget.count_nodes(&arguments)?;
            for action in lookups {
                self.push(Step::new(action, place.certainty, &place.file))?;
            }
            self.fill_in_kind(&mut arguments);
            match tasks::module_name(key) {
                "set_fact" => self.set(&arguments),
                "include" | "include_tasks" | "import_tasks" => {
                    let name = arguments.as_str().or(arguments["file"].as_str()).unwrap_or_default();
                    let paths =
                        [vec![format!("{}/{name}", place.folder())], place.candidates(name, &["tasks"])];
                    self.include(&paths.concat(), name, place, Content::Tasks)?;
                }
                "include_role" | "import_role" => {
                    let tasks = arguments["tasks_from"].as_str().unwrap_or("main");
                    self.role(arguments["name"].as_str().unwrap_or_default(), tasks, place)?;
                }
                "k8s" | "k8s_raw" => self.write(&arguments, item, place)?,
                "action" | "local_action" => {
                    self.unread("a task names its module as an action".into(), place)?
                }
                module => {
                    let object = tasks::named_object(&arguments);
                    for action in tasks::other(module, &arguments) {
                        self.request(&object, action, place)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn set(&mut self, variables: &Value) {
        for (name, value) in variables.as_object().into_iter().flatten() {
            match value.as_str().filter(|value| value.len() < 256) {
                Some(value) => self.variables.insert(name.clone(), value.into()),
                None => self.variables.remove(name),
            };
        }
    }

    /// Roles often name their own kind by a variable. No other variable is followed, since the
    /// object that is reconciled may set any of them.
    fn fill_in_kind(&self, arguments: &mut Value) {
        let value =
            |found: &Captures| self.variables.get(&found[1]).map_or(&found[0], String::as_str).to_owned();
        for field in ["/kind", "/api_version", "/definition/kind", "/definition/apiVersion"] {
            if let Some(Value::String(text)) = arguments.pointer_mut(field)
                && text.len() < 256
            {
                // One variable may be made of another.
                *text = VARIABLE.replace_all(&VARIABLE.replace_all(text, value), value).into();
            }
        }
    }

    /// A task of the `k8s` module.
    fn write(&mut self, arguments: &Value, item: &Value, place: &Place) -> Result<(), Error> {
        let definitions = ["definition", "resource_definition", "inline"].map(|name| &arguments[name]);
        let definition = definitions.into_iter().find(|value| !value.is_null()).unwrap_or(&Value::Null);
        let mut names = Vec::new();
        for value in [&arguments["template"], &arguments["src"]].into_iter().flat_map(one_or_many) {
            names.push(value.as_str().or(value["path"].as_str()).unwrap_or_default().to_owned());
        }
        let mut texts = Vec::new();
        for value in one_or_many(definition) {
            match value.as_str().map(|text| (text, FILE_LOOKUP.captures(text))) {
                Some((_, Some(call))) => names.push(concatenation(&call[1], item)),
                Some((text, None)) => texts.push(text.to_owned()),
                None => texts.push(tasks::block_yaml(value)),
            }
        }
        let named = tasks::named_object(arguments);
        if names.is_empty() && texts.is_empty() {
            self.write_object(named.clone(), &named, arguments, place)?;
        }
        for object in texts.iter().flat_map(|text| tasks::objects_in(text)) {
            self.write_object(Object { line: 0, ..object }, &named, arguments, place)?;
        }
        for name in &names {
            let Some(file) = self.first(&place.candidates(name, &["templates", "files"]))? else {
                self.unread(not_found(name), place)?;
                continue;
            };
            let (written, place) = (self.template(&file)?, Place { file, ..place.clone() });
            for action in &written.lookups {
                self.push(Step::new(action.clone(), place.certainty.min(Certainty::Unknown), &place.file))?;
            }
            for object in &written.objects {
                self.write_object(object.clone(), &named, arguments, &place)?;
            }
        }
        Ok(())
    }

    /// What the object leaves out is taken from the one that the task has `named`.
    fn write_object(
        &mut self,
        mut object: Object,
        named: &Object,
        arguments: &Value,
        place: &Place,
    ) -> Result<(), Error> {
        if object.limit.is_none() {
            object.kind = object.kind.or(named.kind.clone());
        }
        object.namespace = object.namespace.or(named.namespace.clone());
        for (action, certainty) in tasks::write(&object, arguments) {
            self.request(&object, action, &place.at_most(certainty.min(object.certainty)))?;
        }
        Ok(())
    }

    /// Adds a request, and the informer that the operator's proxy starts for it.
    fn request(&mut self, object: &Object, action: Action, place: &Place) -> Result<(), Error> {
        if let Action::Request { kind, subresource, verbs } = &action
            && subresource.is_empty()
            && !text::items(&self.entry["blacklist"]).iter().any(|entry| entry["kind"] == kind.name)
        {
            let is_dependent = verbs.iter().any(|verb| verb == "create")
                && self.entry["watchDependentResources"] != false
                && (object.namespace.is_some() || self.entry["watchClusterScopedResources"] == true);
            // A read that the cache cannot answer goes to the API server after a few seconds.
            let certainty = if is_dependent { place.certainty } else { Certainty::Off };
            self.push(Step { certainty, ..object.step(Action::Informer(kind.clone()), &place.file) })?;
        }
        self.push(Step { certainty: place.certainty, ..object.step(action, &place.file) })
    }
}

fn not_found(name: &str) -> String {
    if name.is_empty() || name.contains("{{") {
        "the name of a file or role is computed".into()
    } else {
        format!("{name} is not in the image")
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::step::lines;
    use super::*;
    use crate::image::{Image, Launch};

    fn read(entry: Value, entries: &[&str]) -> Result<Vec<Step>, Error> {
        let mut image = Image::of(json!({"Env": ["HOME=/h"]}), entries);
        let process = Launch::default().process(&image.config);
        image.remember(&(), |files| {
            steps(&entry, &Kind::new("g", "K"), "/w", &process, files, &mut Budget::default())
        })
    }

    fn all(entry: Value, entries: &[&str]) -> Vec<Step> {
        read(entry, entries).unwrap()
    }

    /// What the role `r` asks for with these tasks, informers aside.
    fn role(tasks: &str, entries: &[&str]) -> Vec<String> {
        let main = format!("roles/r/tasks/main.yml={tasks}");
        let mut steps = all(json!({"role": "r"}), &[&[main.as_str()], entries].concat());
        steps.retain(|step| step.file != "/w" && !matches!(step.action, Action::Informer(_)));
        lines(&steps)
    }

    #[test]
    fn the_base_updates_only_for_a_finalizer_and_a_managed_status() {
        assert_eq!(lines(&all(json!({}), &[])), ["informer K.g", "get K.g", "update K.g/status"]);
        let entry = json!({"manageStatus": false, "finalizer": {"name": "f"}});
        assert_eq!(lines(&all(entry, &[])), ["informer K.g", "get K.g", "update K.g"]);
    }

    #[test]
    fn a_dependent_is_watched_unless_it_is_blacklisted() {
        let tasks = [
            "roles/r/tasks/main.yml=- k8s: {definition: {apiVersion: v1, kind: Pod, metadata: {namespace: '{{ n }}'}}}",
        ];
        assert!(lines(&all(json!({"role": "r"}), &tasks)).contains(&"informer Pod".into()));
        let steps = lines(&all(json!({"role": "r", "blacklist": [{"kind": "Pod"}]}), &tasks));
        assert_eq!(steps[3..], ["get Pod", "create,patch Pod"]);
    }

    #[test]
    fn templates_are_followed_through_a_literal_loop() {
        let tasks = "- kubernetes.core.k8s:\n    state: absent\n    definition: \"{{ lookup('template', item + '.j2') | from_yaml }}\"\n  loop: [a, '{{ b }}']";
        let expected =
            ["get Job.batch", "delete Job.batch", "unread: the name of a file or role is computed"];
        assert_eq!(role(tasks, &["roles/r/templates/a.j2=apiVersion: batch/v1\nkind: Job"]), expected);
    }

    #[test]
    fn a_condition_holds_for_all_that_it_includes() {
        let entries = ["roles/r/tasks/b.yml=[{k8s_exec: {}}, {include_tasks: b.yml}]"];
        let tasks = "- block: [{include_tasks: b.yml}]\n  when: x";
        assert_eq!(role(tasks, &entries), ["get Pod Unknown", "get Pod/exec Unknown"]);
    }

    #[test]
    fn a_playbook_leads_to_roles_collections_and_dependencies() {
        let entries = [
            "p/site.yml=- roles: [{role: a.b.c}]",
            "h/.ansible/collections/ansible_collections/a/b/roles/c/meta/main.yml=dependencies: [d]",
            "roles/d/tasks/main.yaml=- k8s_info: {api_version: apps/v1, kind: Deployment, namespace: x}",
        ];
        assert!(
            lines(&all(json!({"playbook": "p/site.yml"}), &entries))
                .contains(&"list Deployment.apps in x".into())
        );
    }

    #[test]
    fn a_kind_may_come_from_the_roles_variables() {
        let task = "- k8s_info: {kind: '{{ kind }}', api_version: '{{ version }}'}\n";
        let defaults = ["roles/r/defaults/main.yml={kind: K, group: g, version: '{{ group }}/v1'}"];
        let tasks = format!("{task}- set_fact: {{kind: '{{{{ found.kind }}}}'}}\n{task}");
        assert_eq!(role(&tasks, &defaults), ["list K.g", "unread: the kind of an object is computed"]);
    }

    #[test]
    fn a_lookup_is_a_read() {
        let tasks = "- set_fact:\n    a: \"{{ query('k8s', kind='Node', resource_name=n) }} {{ lookup('k8s', cluster_info='version') }}\"";
        assert_eq!(role(tasks, &[]), ["get Node.?"]);
    }

    #[test]
    fn what_cannot_be_read_is_said() {
        let tasks = "[{shell: 'kubectl get pods'}, {shell: 'echo doc x'}, {helm: {}}, {k8s: {definition: '{{ x }}'}}, {import_role: {name: z}}]";
        let expected = [
            "a task runs kubectl",
            "a task uses the module helm",
            "the kind of an object is computed",
            "the role z is not in the image",
        ];
        assert_eq!(role(tasks, &[]), expected.map(|what| format!("unread: {what}")));
    }

    #[test]
    fn a_lookup_among_the_items_of_a_loop_is_read_once() {
        assert_eq!(role("- loop: [a, \"{{ q('k8s', kind='Node') }}\"]", &[]), ["list Node.?"]);
    }

    #[test]
    fn dependencies_that_cannot_be_read_are_not_dropped_in_silence() {
        assert!(role("[]", &["roles/r/meta/main.yml=dependencies: ["])[0].contains("is not YAML"));
        let chain: Vec<_> =
            (0..33).map(|n| format!("roles/r{n}/meta/main.yml=dependencies: [r{}]", n + 1)).collect();
        let chain: Vec<_> = chain.iter().map(String::as_str).collect();
        assert!(read(json!({"role": "r1"}), &chain).is_ok());
        assert!(read(json!({"role": "r0"}), &chain).unwrap_err().to_string().contains("limit of 32 files"));
    }
}
