//! What the Operator SDK's Ansible operator does with a role or a playbook: follows what they
//! include, as far as it is written out.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::budget::Budget;
use super::loops::{concatenation, is_loop, loop_of, with_item};
use super::modules;
use super::objects::Object;
use super::operator::Watch;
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

/// Reads one entry of the watches file, which is at `file`.
pub fn watch(
    entry: &Value,
    kind: Kind,
    file: &str,
    process: &Process,
    files: &mut Files,
    budget: &mut Budget,
) -> Result<Watch, Error> {
    let mut own = vec![Action::Informer(kind.clone()), kind.request("", &["get"])];
    if !entry["finalizer"].is_null() {
        own.push(kind.request("", &["update"]));
    }
    if entry["manageStatus"] != false {
        own.push(kind.request("status", &["update"]));
    }
    let (steps, seen, paths, variables, parsed, templates) = Default::default();
    let mut reader =
        Reader { entry, process, files, budget, steps, seen, paths, variables, parsed, templates };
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
    Ok(Watch { kind, steps: reader.steps, chart: None, paths: reader.paths })
}

struct Reader<'a, 'f> {
    entry: &'a Value,
    process: &'a Process,
    files: &'a mut Files<'f>,
    budget: &'a mut Budget,
    steps: Vec<Step>,
    seen: BTreeSet<(String, Certainty)>,
    /// The files and the roles' folders that were read.
    paths: BTreeSet<String>,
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
        self.paths.insert(file.into());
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
            self.templates.insert(file.into(), Written::of(&text).into());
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
            self.lookups_in(&play["vars"], place)?;
            for name in one_or_many(&play["vars_files"]) {
                self.variables_file(name.as_str().unwrap_or_default(), place)?;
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
        self.paths.insert(base.clone());
        if self.first(&paths("meta", "main"))?.is_some() {
            self.include(&paths("meta", "main"), name, &place, Content::Meta)?;
        }
        for folder in ["defaults", "vars"] {
            // `main` is a file, or a folder of them.
            let inside = self.files.list(&format!("{base}/{folder}/main"))?;
            let inside = inside.iter().map(|name| format!("{base}/{folder}/main/{name}"));
            for file in self.first(&paths(folder, "main"))?.into_iter().chain(inside) {
                self.variables_file(&file, &place)?;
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

    fn variables_file(&mut self, name: &str, from: &Place) -> Result<(), Error> {
        let Some(file) = self.first(&from.candidates(name, &["vars"]))? else {
            return self.unread(not_found(name), from);
        };
        let place = Place { file, ..from.clone() };
        match &*self.yaml(&place.file)? {
            Ok(variables) => {
                self.set(variables);
                self.lookups_in(variables, &place)
            }
            Err(cause) => self.unread(cause.clone(), &place),
        }
    }

    /// A lookup in a variable runs if the variable is used, which is not followed.
    fn lookups_in(&mut self, variables: &Value, place: &Place) -> Result<(), Error> {
        self.budget.count_nodes(variables)?;
        let mut lookups = Vec::new();
        with_item(variables, &Value::Null, &mut |text| lookups.extend(tasks::lookups(text)));
        for action in lookups {
            self.push(Step::new(action, place.certainty.min(Certainty::Unknown), &place.file))?;
        }
        Ok(())
    }

    /// Adds the lookups of a template and of those that it includes. Returns the objects that they write, each
    /// with its place.
    fn render(&mut self, name: &str, from: &Place) -> Result<Vec<(Object, Place)>, Error> {
        let (mut objects, mut seen) = (Vec::new(), BTreeSet::new());
        let mut pending = vec![(name.to_owned(), from.clone())];
        while let Some((name, from)) = pending.pop() {
            self.budget.count_steps(1)?;
            let Some(file) = self.first(&from.candidates(&name, &["templates", "files"]))? else {
                self.unread(not_found(&name), &from)?;
                continue;
            };
            let is_included = !seen.is_empty();
            if !seen.insert(file.clone()) {
                continue;
            }
            let (written, place) = (self.template(&file)?, Place { file, ..from });
            let perhaps = place.at_most(Certainty::Unknown);
            for action in &written.lookups {
                self.push(Step::new(action.clone(), perhaps.certainty, &place.file))?;
            }
            let own = if is_included { &written.further_objects } else { &written.objects };
            objects.extend(own.iter().map(|object| (object.clone(), place.clone())));
            pending.extend(written.includes.iter().map(|name| (name.clone(), perhaps.clone())));
        }
        Ok(objects)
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
            // What a block is refused ends in its rescue, unless that fails in turn.
            let rescue = text::items(&task["rescue"]);
            let is_rescued =
                !rescue.is_empty() && !rescue.iter().any(|task| modules::of(task).any(|it| it == "fail"));
            self.tasks(&task["block"], &place.at_most(Certainty::of(!is_rescued)))?;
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
            if modules::is_keyword(key) {
                continue;
            }
            self.fill_in_kind(&mut arguments);
            match modules::module_name(key) {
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
                "include_vars" => {
                    let name = arguments.as_str().or(arguments["file"].as_str());
                    self.variables_file(name.unwrap_or_default(), place)?;
                }
                "template" => _ = self.render(arguments["src"].as_str().unwrap_or_default(), place)?,
                "k8s" | "k8s_raw" => self.write(&arguments, item, place)?,
                "action" | "local_action" => {
                    self.unread("a task names its module as an action".into(), place)?
                }
                module => {
                    let object = tasks::named_object(&arguments);
                    for (action, certainty) in tasks::other(module, &arguments) {
                        self.request(&object, action, &place.at_most(certainty))?;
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
            for (object, place) in self.render(name, place)? {
                self.write_object(object, &named, arguments, &place)?;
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
            let (informer, certainty) = match is_dependent {
                true => (Action::Dependent(kind.clone()), place.certainty),
                false => (Action::Informer(kind.clone()), Certainty::Off),
            };
            self.push(Step { certainty, ..object.step(informer, &place.file) })?;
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
mod tests;
