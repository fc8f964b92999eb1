//! The concrete types that an expression may have, as far as declarations show them.

use std::cell::Cell;
use std::fmt;

use tree_sitter::Node;

use super::project::{File, Project, ancestors, children, descendants, specs};

/// Bounds the work on one expression, since declarations can refer to each other.
const MAX_STEPS: usize = 100;
/// Interfaces say nothing of the kind; what is assigned to them may.
const INTERFACES: [&str; 4] = ["Object", "ObjectList", "any", "error"];

/// A named type, with the file whose imports its name is read by.
#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub file: &'a File<'a>,
    pub import: Option<&'a str>,
    pub name: &'a str,
}

pub struct Resolver<'a> {
    project: &'a Project<'a>,
    steps: Cell<usize>,
}

/// What a name was declared with.
#[derive(Clone, Copy, Default)]
pub struct Binding<'a> {
    pub declared: Option<Node<'a>>,
    pub value: Option<Node<'a>>,
}

impl<'a> Resolver<'a> {
    pub fn new(project: &'a Project<'a>) -> Self {
        Self { project, steps: Cell::new(0) }
    }

    /// A slice or map has the types of its items, which is what a loop over it wants.
    pub fn types(&self, file: &'a File<'a>, node: Node<'a>) -> Vec<Type<'a>> {
        if self.steps.replace(self.steps.get() + 1) > MAX_STEPS {
            return Vec::new();
        }
        let field = |name| node.child_by_field_name(name);
        let of = |inner: Option<Node<'a>>| inner.map(|inner| self.types(file, inner)).unwrap_or_default();
        match node.kind() {
            "unary_expression" | "index_expression" => of(field("operand")),
            "parenthesized_expression" | "literal_element" | "keyed_element" => {
                of(children(node).next_back())
            }
            "type_assertion_expression" => named(file, field("type")),
            "literal_value" => children(node).flat_map(|item| self.types(file, item)).collect(),
            "composite_literal" => match named(file, field("type"))[..] {
                // `source.Kind{Type: &T{}}` stands for its type.
                [Type { name: "Kind", .. }] | [] => of(field("body")),
                [found] => vec![found],
                _ => Vec::new(),
            },
            "identifier" => self.variable(file, node),
            "selector_expression" => {
                let fields = self.fields(file, node).into_iter();
                fields.flat_map(|(file, declared)| named(file, Some(declared))).collect()
            }
            "call_expression" => self.result(file, node).unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    fn variable(&self, file: &'a File<'a>, name: Node<'a>) -> Vec<Type<'a>> {
        let Binding { declared, value } = binding(file, name).unwrap_or_default();
        let mut types = named(file, declared);
        if types.is_empty() {
            let values = value.into_iter().chain(assigned(file, name).filter(|_| declared.is_some()));
            types.extend(values.flat_map(|value| self.types(file, value)));
        }
        types
    }

    /// The declared type of `operand.field`.
    pub fn fields(&self, file: &'a File<'a>, selector: Node<'a>) -> Vec<(&'a File<'a>, Node<'a>)> {
        let name = file.field(selector, "field");
        let owners = selector.child_by_field_name("operand").map(|operand| self.types(file, operand));
        let structs = owners
            .into_iter()
            .flatten()
            .flat_map(|owner| self.project.lookup(owner.file, owner.import, owner.name));
        structs
            .filter(|(_, spec)| spec.kind() == "type_spec")
            .filter_map(|(file, spec)| {
                let is_it =
                    |node: &Node| node.kind() == "field_declaration" && file.field(*node, "name") == name;
                Some((file, descendants(spec).find(is_it)?.child_by_field_name("type")?))
            })
            .collect()
    }

    fn result(&self, file: &'a File<'a>, call: Node<'a>) -> Option<Vec<Type<'a>>> {
        let mut function = call.child_by_field_name("function")?;
        if function.kind() == "index_expression" {
            function = function.child_by_field_name("operand")?;
        }
        let operand = function.child_by_field_name("operand");
        let name = file.field(function, "field").unwrap_or(file.source(function));
        let import = operand.and_then(|operand| file.imports.get(file.source(operand))).map(String::as_str);
        let argument = |index| children(call.child_by_field_name("arguments")?).nth(index);
        Some(match name {
            "new" => named(file, argument(0)),
            "DeepCopy" | "DeepCopyObject" => self.types(file, operand?),
            "Kind" | "TypedKind" if import.is_some() => self.types(file, argument(1)?),
            "NewKindWithCache" | "Object" if import.is_some() => self.types(file, argument(0)?),
            _ => {
                let [(file, declaration)] = self.project.lookup(file, import, name)[..] else { return None };
                let result = declaration.child_by_field_name("result")?;
                let first = children(result).next().filter(|_| result.kind() == "parameter_list");
                named(file, first.map_or(Some(result), |first| first.child_by_field_name("type")))
            }
        })
    }
}

/// The type that a type expression names, unless it is an interface.
pub fn named<'a>(file: &'a File<'a>, node: Option<Node<'a>>) -> Vec<Type<'a>> {
    let text = node.map_or("", |node| file.source(node)).trim_start_matches(['*', '[', ']']);
    let (import, name) = match text.split_once('.') {
        Some((package, name)) => (file.imports.get(package).map(String::as_str), name),
        None => (None, text),
    };
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let is_known = import.is_some() || !text.contains('.');
    Vec::from_iter((is_name && is_known && !INTERFACES.contains(&name)).then_some(Type {
        file,
        import,
        name,
    }))
}

/// The nearest declaration of an identifier that is in scope.
pub fn binding<'a>(file: &File, name: Node<'a>) -> Option<Binding<'a>> {
    let wanted = file.source(name);
    ancestors(name).find_map(|scope| {
        let is_visible = |node: &Node| scope.kind() == "source_file" || node.end_byte() <= name.start_byte();
        let mut earlier = children(scope).filter(is_visible).flat_map(|node| match node.kind() {
            "parameter_list" | "for_clause" => children(node).collect(),
            _ => specs(node),
        });
        earlier.by_ref().rev().find_map(|node| binds(file, node, wanted))
    })
}

fn binds<'a>(file: &File, node: Node<'a>, wanted: &str) -> Option<Binding<'a>> {
    let field = |name| node.child_by_field_name(name);
    let position = |names: Node| {
        children(names).position(|name| name.kind() == "identifier" && file.source(name) == wanted)
    };
    let nth = |values: Option<Node<'a>>, index| children(values?).nth(index);
    match node.kind() {
        "short_var_declaration" => {
            Some(Binding { declared: None, value: nth(field("right"), position(field("left")?)?) })
        }
        "range_clause" => position(field("left")?).map(|_| Binding { declared: None, value: field("right") }),
        "var_spec" | "parameter_declaration" => {
            Some(Binding { declared: field("type"), value: nth(field("value"), position(node)?) })
        }
        _ => None,
    }
}

/// What the enclosing function assigns to an identifier before this use of it.
fn assigned<'a>(file: &File, name: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    let function =
        ancestors(name).find(|node| ["function_declaration", "method_declaration"].contains(&node.kind()));
    let nodes = function
        .into_iter()
        .flat_map(descendants)
        .take_while(move |node| node.start_byte() < name.start_byte());
    nodes
        .filter(move |node| {
            node.kind() == "assignment_statement" && file.field(*node, "left") == Some(file.source(name))
        })
        .filter_map(|node| children(node.child_by_field_name("right")?).next())
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.import.unwrap_or(&self.file.folder), self.name)
    }
}
