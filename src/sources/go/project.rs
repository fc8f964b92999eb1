//! The parsed files of a folder, and how a name in one leads to a declaration in another.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use tree_sitter::{Node, Parser, Tree};

use crate::model::Origin;

pub struct Project<'a> {
    pub files: Vec<File<'a>>,
}

pub struct File<'a> {
    path: Arc<str>,
    /// With forward slashes. A folder is a package.
    pub folder: String,
    pub text: &'a str,
    tree: Tree,
    /// From the name that the file uses to the import path.
    pub imports: HashMap<String, String>,
    /// The names of the types, functions, methods, constants and variables at its top level.
    declared: Vec<String>,
}

impl<'a> Project<'a> {
    pub fn parse(files: &'a [(String, String)]) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_go::LANGUAGE.into()).expect("the grammar matches the library");
        let files =
            files.iter().filter_map(|(path, text)| Some(File::new(path, text, parser.parse(text, None)?)));
        Self { files: files.collect() }
    }

    /// The files but for those that only tests run, though they are not named `_test.go`.
    pub fn shipped(&self) -> impl Iterator<Item = &File<'a>> {
        // The folders above the project may be called anything.
        let is_shared =
            |depth: &usize| self.files.iter().map(|file| file.folder.split('/').nth(*depth)).all_equal();
        let deepest = self.files.iter().map(|file| file.folder.split('/').count()).max().unwrap_or(0);
        let root = (0..deepest).take_while(is_shared).count();
        let is_for_tests = |name: &str| name.starts_with("test") || ["e2e", "mocks", "hack"].contains(&name);
        self.files.iter().filter(move |file| {
            !file.folder.split('/').skip(root).any(is_for_tests)
                && !file
                    .imports
                    .values()
                    .any(|path| path == "testing" || path.starts_with("github.com/onsi/"))
        })
    }

    /// The declarations of a name, in an imported package or else in that of `from`.
    pub fn lookup(&self, from: &File, import: Option<&str>, name: &str) -> Vec<(&File<'a>, Node<'_>)> {
        let declaring = || self.files.iter().filter(|file| file.declared.iter().any(|known| known == name));
        let folder = match import {
            None => Some(&from.folder),
            // The module's own path is not known, so the folder that ends most like the import wins.
            Some(path) => {
                let likeness = |file: &File| {
                    path.rsplit('/').zip(file.folder.rsplit('/')).take_while(|(a, b)| a == b).count()
                };
                let is_plausible = |file: &&File| likeness(file) > usize::from(is_versioned(path));
                declaring().filter(is_plausible).max_by_key(|file| likeness(file)).map(|file| &file.folder)
            }
        };
        let files = declaring().filter(|file| Some(&file.folder) == folder);
        files
            .flat_map(|file| {
                file.declarations().filter(|(known, _)| *known == name).map(move |(_, node)| (file, node))
            })
            .collect()
    }
}

impl<'a> File<'a> {
    fn new(path: &str, text: &'a str, tree: Tree) -> Self {
        let folder =
            path.replace('\\', "/").rsplit_once('/').map(|(folder, _)| folder.into()).unwrap_or_default();
        let mut file =
            Self { path: path.into(), folder, text, tree, imports: HashMap::new(), declared: Vec::new() };
        let lists = children(file.root()).filter(|node| node.kind() == "import_declaration");
        let imports = lists.flat_map(descendants).filter_map(|spec| {
            let path = file.field(spec, "path")?.trim_matches(['"', '`']);
            let name = file.field(spec, "name").or(path.rsplit('/').next())?;
            Some((name.into(), path.into()))
        });
        file.imports = imports.collect();
        file.declared = file.declarations().map(|(name, _)| name.into()).collect();
        file
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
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

    fn declarations(&self) -> impl Iterator<Item = (&'a str, Node<'_>)> {
        let nodes = children(self.root()).flat_map(specs);
        nodes.filter_map(|node| Some((self.field(node, "name")?, node)))
    }
}

/// Every project has a `v1`, so that alone says nothing.
fn is_versioned(path: &str) -> bool {
    let last = path.rsplit('/').next().unwrap_or(path);
    last.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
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
