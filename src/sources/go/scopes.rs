//! What the variables of one file were declared with, and what is assigned to them.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use tree_sitter::Node;

use super::file::{File, ancestors, children, descendants, specs};

/// What a name was declared with.
#[derive(Clone, Copy, Default)]
pub struct Binding<'t> {
    pub declared: Option<Node<'t>>,
    pub value: Option<Node<'t>>,
}

/// The bindings of each name in one scope, in order, each with the offset from which it is visible.
type Scope<'t> = HashMap<&'t str, Vec<(usize, Binding<'t>)>>;

/// Each part is worked out when it is first asked for.
pub struct Scopes<'t> {
    file: &'t File<'t>,
    root: Node<'t>,
    /// By the id of the scope's node.
    scopes: RefCell<HashMap<usize, Scope<'t>>>,
    /// The statements, in order, by the text that they assign to.
    assignments: OnceCell<HashMap<&'t str, Vec<Node<'t>>>>,
}

impl<'t> Scopes<'t> {
    pub fn new(file: &'t File<'t>, root: Node<'t>) -> Self {
        Self { file, root, scopes: RefCell::default(), assignments: OnceCell::new() }
    }

    /// The nearest declaration of an identifier that is in scope.
    pub fn binding(&self, name: Node<'t>) -> Option<Binding<'t>> {
        let mut scopes = self.scopes.borrow_mut();
        ancestors(name).find_map(|node| {
            let scope = scopes.entry(node.id()).or_insert_with(|| self.scope(node));
            let bindings = scope.get(self.file.source(name))?;
            let visible = bindings.partition_point(|(from, _)| *from <= name.start_byte());
            bindings[..visible].last().map(|(_, binding)| *binding)
        })
    }

    fn scope(&self, node: Node<'t>) -> Scope<'t> {
        let mut scope = Scope::new();
        for child in children(node) {
            let visible_from = if node.kind() == "source_file" { 0 } else { child.end_byte() };
            let declarations = match child.kind() {
                "parameter_list" | "for_clause" => children(child).collect(),
                _ => specs(child),
            };
            for (name, binding) in declarations.into_iter().flat_map(bindings) {
                scope.entry(self.file.source(name)).or_default().push((visible_from, binding));
            }
        }
        scope
    }

    /// What the enclosing function assigns to an identifier before this use of it.
    pub fn assigned(&self, name: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        let assignments = self.assignments.get_or_init(|| {
            let mut by_target = HashMap::<_, Vec<_>>::new();
            for node in descendants(self.root).filter(|node| node.kind() == "assignment_statement") {
                by_target.entry(self.file.field(node, "left").unwrap_or_default()).or_default().push(node);
            }
            by_target
        });
        let all = assignments.get(self.file.source(name)).map(Vec::as_slice).unwrap_or_default();
        let function = ancestors(name)
            .find(|node| ["function_declaration", "method_declaration"].contains(&node.kind()));
        let before = |place: Node| all.partition_point(|node| node.start_byte() < place.start_byte());
        let earlier = &all[before(function.unwrap_or(name))..before(name)];
        earlier.iter().filter_map(|node| children(node.child_by_field_name("right")?).next())
    }
}

/// The identifiers that a node declares.
fn bindings(node: Node<'_>) -> Vec<(Node<'_>, Binding<'_>)> {
    let field = |name| node.child_by_field_name(name);
    let items = |list| field(list).into_iter().flat_map(children).collect::<Vec<_>>();
    let (names, declared, values) = match node.kind() {
        "short_var_declaration" => (items("left"), None, items("right")),
        // Both the key and the item stand for what is ranged over.
        "range_clause" => (items("left"), None, Vec::from_iter(field("right")).repeat(2)),
        "var_spec" | "parameter_declaration" => (children(node).collect(), field("type"), items("value")),
        _ => return Vec::new(),
    };
    let names = names.into_iter().enumerate().filter(|(_, name)| name.kind() == "identifier");
    names.map(|(at, name)| (name, Binding { declared, value: values.get(at).copied() })).collect()
}
