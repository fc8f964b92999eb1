//! From a Go type to the resource that it is stored as.

use std::collections::HashMap;

use itertools::Itertools;

use super::file::File;
use super::project::Project;
use super::types::Type;
use crate::manifests::BUILT_IN_RESOURCES;
use crate::model::text::plural;
use crate::model::{Access, PolicyRule, Resource};

pub struct Kinds<'a> {
    project: &'a Project<'a>,
    /// The API group of each folder that has one.
    groups: HashMap<&'a str, String>,
    /// The markers' rules, by resource and then by group. They often spell the group of another module's type.
    rules: HashMap<&'a str, HashMap<&'a str, Vec<&'a PolicyRule>>>,
}

impl<'a> Kinds<'a> {
    pub fn new(project: &'a Project<'a>, rules: &'a [PolicyRule]) -> Self {
        let mut kinds = Self { project, groups: HashMap::new(), rules: HashMap::new() };
        for rule in rules {
            for (resource, group) in rule.resources.iter().cartesian_product(&rule.api_groups) {
                kinds.rules.entry(resource).or_default().entry(group).or_default().push(rule);
            }
        }
        // A marker in any file of a folder comes before a `GroupVersion`.
        let marked = project.files.iter().filter_map(|file| Some((file, marked_group(file)?)));
        let declared =
            project.files.iter().filter_map(|file| Some((file, kinds.constant(file, file.group?, 4)?)));
        for (file, group) in marked.chain(declared).collect_vec() {
            kinds.groups.entry(&file.folder).or_insert(group);
        }
        kinds
    }

    pub fn has_marker_for(&self, verb: &str, resource: &Resource) -> bool {
        let access = Access::new(verb, resource.clone());
        let keys =
            [resource.plural.as_str(), "*"].into_iter().cartesian_product([resource.group.as_str(), "*"]);
        let mut rules = keys.filter_map(|(plural, group)| self.rules.get(plural)?.get(group)).flatten();
        rules.any(|rule| rule.allows(&access))
    }

    pub fn resource(&self, found: &Type) -> Option<Resource> {
        let kind = found.name.strip_suffix("List").filter(|kind| !kind.is_empty()).unwrap_or(found.name);
        let path = found.import.unwrap_or_default();
        if path.starts_with("k8s.io/") {
            return self.built_in(path, kind).or_else(|| self.marked(path, kind));
        }
        self.own(found, kind).or_else(|| self.marked(path, kind)).or_else(|| {
            let (name, _) = path.strip_prefix("github.com/openshift/api/")?.split_once('/')?;
            Some(Resource::new(&format!("{name}.openshift.io"), &plural(kind)))
        })
    }

    /// The package is named for the group's first label, as in `k8s.io/api/rbac/v1`.
    fn built_in(&self, path: &str, kind: &str) -> Option<Resource> {
        let package = path.rsplit('/').nth(1)?;
        let is_package =
            |group: &str| group.split('.').next() == Some(if package == "core" { "" } else { package });
        let served = BUILT_IN_RESOURCES
            .resources()
            .iter()
            .find(|served| served.kind == kind && is_package(&served.group));
        let removed =
            || ["extensions", "policy"].contains(&package).then(|| Resource::new(package, &plural(kind)));
        served.map(|served| served.resource()).or_else(removed)
    }

    fn own(&self, found: &Type, kind: &str) -> Option<Resource> {
        let declarations = self.project.lookup(found.file, found.import, kind);
        let declaration = declarations.iter().find(|declaration| declaration.is_type)?;
        let group = self.groups.get(self.project.file_of(declaration).folder.as_str())?;
        Some(Resource::new(group, declaration.plural.unwrap_or(&plural(kind))))
    }

    fn constant(&self, file: &File, expression: &str, depth: u8) -> Option<String> {
        if let Some(literal) = expression.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            return Some(literal.into()).filter(|_| !literal.contains('"'));
        }
        let (import, name) = match expression.split_once('.') {
            Some((package, name)) => (Some(*file.imports.get(package)?), name),
            None => (None, expression),
        };
        let declaration = self.project.lookup(file, import, name).first()?;
        self.constant(self.project.file_of(declaration), declaration.value?, depth.checked_sub(1)?)
    }

    /// The one group in which a marker names this plural. Of several, the import path may hint at one.
    fn marked(&self, path: &str, kind: &str) -> Option<Resource> {
        let plural = plural(kind);
        // A type from elsewhere is not the built-in one, whatever it is called.
        let is_custom =
            |group: &&str| group.contains('.') && BUILT_IN_RESOURCES.get(group, &plural).is_none();
        let groups = self.rules.get(plural.as_str())?.keys().copied().filter(is_custom).collect_vec();
        let is_hinted = |group: &&str| group.split('.').next().is_some_and(|label| path.contains(label));
        let group = groups
            .iter()
            .copied()
            .filter(|group| groups.len() == 1 || is_hinted(group))
            .exactly_one()
            .ok()?;
        Some(Resource::new(group, &plural))
    }
}

fn marked_group(file: &File) -> Option<String> {
    Some(file.text.split_once("+groupName=")?.1.split_whitespace().next()?.into())
}
