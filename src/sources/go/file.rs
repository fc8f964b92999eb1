//! One Go file, and the ways through its syntax tree.

use std::collections::HashMap;
use std::sync::Arc;

use tree_sitter::{Node, Parser, Tree};

use crate::model::Origin;

pub struct File<'a> {
    path: Arc<str>,
    /// With forward slashes. A folder is a package.
    pub folder: String,
    pub text: &'a str,
    /// From the name that the file uses to the import path.
    pub imports: HashMap<&'a str, &'a str>,
    /// The expression that it gives for its API group.
    pub group: Option<&'a str>,
    pub is_main: bool,
}

impl<'a> File<'a> {
    pub fn new(path: &str, text: &'a str, root: Node) -> Self {
        let folder =
            path.replace('\\', "/").rsplit_once('/').map(|(folder, _)| folder.into()).unwrap_or_default();
        let mut file =
            Self { path: path.into(), folder, text, imports: HashMap::new(), group: None, is_main: false };
        let lists = children(root).filter(|node| node.kind() == "import_declaration");
        let imports = lists.flat_map(descendants).filter_map(|spec| {
            let path = file.field(spec, "path")?.trim_matches(['"', '`']);
            let name = match file.field(spec, "name") {
                // Several imports may have these, and no expression names them.
                Some("_" | ".") => path,
                name => name.or(path.rsplit('/').next())?,
            };
            Some((name, path))
        });
        file.imports = imports.collect();
        let clause = children(root).find(|node| node.kind() == "package_clause");
        file.is_main =
            clause.and_then(|it| it.named_child(0)).is_some_and(|name| file.source(name) == "main");
        file
    }

    pub fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub fn field(&self, node: Node, name: &str) -> Option<&'a str> {
        node.child_by_field_name(name).map(|child| self.source(child))
    }

    pub fn origin(&self, node: Node) -> Origin {
        Origin { file: self.path.clone(), line: node.start_position().row as u64 + 1 }
    }

    pub fn uses_test_framework(&self) -> bool {
        self.imports.values().any(|path| *path == "testing" || path.starts_with("github.com/onsi/"))
    }
}

pub fn parse(text: &str) -> Tree {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_go::LANGUAGE.into()).expect("the grammar matches the library");
    parser.parse(text, None).expect("the parser has a language, and is never cancelled")
}

/// The parts of a `type`, `const` or `var` declaration; any other node stands for itself.
pub fn specs(node: Node<'_>) -> Vec<Node<'_>> {
    match node.kind() {
        "type_declaration" | "const_declaration" | "var_declaration" | "var_spec_list" => {
            children(node).flat_map(specs).collect()
        }
        _ => vec![node],
    }
}

/// Without comments and punctuation.
pub fn children(node: Node<'_>) -> impl DoubleEndedIterator<Item = Node<'_>> {
    let all: Vec<Node> = node.named_children(&mut node.walk()).collect();
    all.into_iter().filter(|child| child.kind() != "comment")
}

/// The node and all below it, in the order of the text, without recursion.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = Some(node.walk());
    std::iter::from_fn(move || {
        let walker = cursor.as_mut()?;
        let current = walker.node();
        if !walker.goto_first_child() {
            while !walker.goto_next_sibling() {
                if !walker.goto_parent() {
                    cursor = None;
                    break;
                }
            }
        }
        Some(current)
    })
}

pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}
