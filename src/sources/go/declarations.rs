//! What other files may ask of a file's declarations. It outlives the syntax tree, which is far larger.

use tree_sitter::Node;

use super::file::{File, children, descendants, specs};

/// A type, function, method, constant or variable at the top level. Each text is a part of the source.
pub struct Declaration<'a> {
    pub name: &'a str,
    /// The position of its file in the project.
    pub file: usize,
    pub is_type: bool,
    pub is_interface: bool,
    /// The name and the type of each field of a type.
    pub fields: Box<[(&'a str, &'a str)]>,
    /// The `path` of a `+kubebuilder:resource` marker between it and the declaration before it.
    pub plural: Option<&'a str>,
    /// The type of a function's first result.
    pub result: Option<&'a str>,
    pub value: Option<&'a str>,
}

pub fn find<'a>(file: &File<'a>, position: usize, root: Node) -> Vec<Declaration<'a>> {
    let (mut found, mut plural) = (Vec::new(), None);
    for node in root.named_children(&mut root.walk()) {
        if node.kind() == "comment" {
            plural = marked_plural(file.source(node)).or(plural);
            continue;
        }
        for spec in specs(node) {
            let Some(name) = file.field(spec, "name") else { continue };
            let is_type = spec.kind() == "type_spec";
            found.push(Declaration {
                name,
                file: position,
                is_type,
                is_interface: spec
                    .child_by_field_name("type")
                    .is_some_and(|it| it.kind() == "interface_type"),
                fields: if is_type { fields(file, spec) } else { Box::default() },
                plural,
                result: first_result(file, spec),
                value: file.field(spec, "value"),
            });
        }
        plural = None;
    }
    found
}

fn fields<'a>(file: &File<'a>, spec: Node) -> Box<[(&'a str, &'a str)]> {
    let fields = descendants(spec).filter(|node| node.kind() == "field_declaration");
    fields.filter_map(|field| file.field(field, "name").zip(file.field(field, "type"))).collect()
}

fn first_result<'a>(file: &File<'a>, function: Node) -> Option<&'a str> {
    let result = function.child_by_field_name("result")?;
    match children(result).next() {
        Some(first) if result.kind() == "parameter_list" => file.field(first, "type"),
        _ => Some(file.source(result)),
    }
}

fn marked_plural(comment: &str) -> Option<&str> {
    let (_, arguments) = comment.split_once("+kubebuilder:resource:")?;
    let path = arguments.split(',').find_map(|pair| pair.strip_prefix("path="))?;
    Some(path.trim().trim_matches('"'))
}

/// The expression for the group in the file's `schema.GroupVersion{Group: ...}`.
pub fn group<'a>(file: &File<'a>, root: Node) -> Option<&'a str> {
    const TYPE: &str = "schema.GroupVersion";
    if !file.text.contains(TYPE) {
        return None;
    }
    let is_it = |node: &Node| node.kind() == "composite_literal" && file.field(*node, "type") == Some(TYPE);
    let body = descendants(root).find(is_it)?.child_by_field_name("body")?;
    let group = children(body).find(|item| file.source(*item).starts_with("Group"))?;
    Some(file.source(children(group).next_back()?))
}
