//! From a Go type to the resource that it is stored as.

use itertools::Itertools;
use tree_sitter::Node;

use super::project::{File, Project, children, descendants};
use super::types::Type;
use crate::manifests::BUILT_IN_RESOURCES;
use crate::model::text::plural;
use crate::model::{PolicyRule, Resource};

pub struct Kinds<'a> {
    project: &'a Project<'a>,
    /// The markers' rules, which often spell the group of a type from another module.
    rules: &'a [PolicyRule],
}

impl<'a> Kinds<'a> {
    pub fn new(project: &'a Project<'a>, rules: &'a [PolicyRule]) -> Self {
        Self { project, rules }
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
        let (file, spec) = declarations.into_iter().find(|(_, node)| node.kind() == "type_spec")?;
        let package = || self.project.package(&file.folder);
        let marked = package()
            .find_map(|file| Some(file.text.split_once("+groupName=")?.1.split_whitespace().next()?.into()));
        let group: String = marked.or_else(|| package().find_map(|file| self.group_version(file)))?;
        Some(Resource::new(&group, &marked_plural(file, spec).unwrap_or_else(|| plural(kind))))
    }

    /// The group of the file's `schema.GroupVersion{Group: ...}`.
    fn group_version(&self, file: &File) -> Option<String> {
        let is_it = |node: &Node| {
            node.kind() == "composite_literal" && file.field(*node, "type") == Some("schema.GroupVersion")
        };
        let body = descendants(file.root()).find(is_it)?.child_by_field_name("body")?;
        let group = children(body).find(|item| file.source(*item).starts_with("Group"))?;
        self.constant(file, file.source(children(group).next_back()?), 4)
    }

    fn constant(&self, file: &File, expression: &str, depth: u8) -> Option<String> {
        if let Some(literal) = expression.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            return Some(literal.into()).filter(|_| !literal.contains('"'));
        }
        let (import, name) = match expression.split_once('.') {
            Some((package, name)) => (Some(file.imports.get(package)?.as_str()), name),
            None => (None, expression),
        };
        let (file, spec) = self.project.lookup(file, import, name).into_iter().next()?;
        self.constant(file, file.field(spec, "value")?, depth.checked_sub(1)?)
    }

    /// The one group in which a marker names this plural. Of several, the import path may hint at one.
    fn marked(&self, path: &str, kind: &str) -> Option<Resource> {
        let plural = plural(kind);
        let rules = self.rules.iter().filter(|rule| rule.resources.contains(&plural));
        // A type from elsewhere is not the built-in one, whatever it is called.
        let is_custom =
            |group: &&String| group.contains('.') && BUILT_IN_RESOURCES.get(group, &plural).is_none();
        let groups: Vec<&String> =
            rules.flat_map(|rule| &rule.api_groups).filter(is_custom).unique().collect();
        let is_hinted = |group: &&String| group.split('.').next().is_some_and(|label| path.contains(label));
        let group = groups
            .iter()
            .copied()
            .filter(|group| groups.len() == 1 || is_hinted(group))
            .exactly_one()
            .ok()?;
        Some(Resource::new(group, &plural))
    }
}

/// The `path` of a `+kubebuilder:resource` marker between this type and the declaration before it.
fn marked_plural(file: &File, spec: Node) -> Option<String> {
    let comments = std::iter::successors(spec.parent()?.prev_named_sibling(), Node::prev_named_sibling);
    comments.take_while(|node| node.kind() == "comment").find_map(|comment| {
        let (_, arguments) = file.source(comment).split_once("+kubebuilder:resource:")?;
        let path = arguments.split(',').find_map(|pair| pair.strip_prefix("path="))?;
        Some(path.trim().trim_matches('"').into())
    })
}
