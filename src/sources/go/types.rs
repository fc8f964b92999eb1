//! The concrete types that an expression may have, as far as declarations show them.

use std::cell::Cell;
use std::fmt;

use tree_sitter::Node;

use super::file::{File, children};
use super::project::Project;
use super::scopes::{Binding, Scopes};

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

/// For the expressions of one file. The types that it finds outlive the file's tree, `'t`.
pub struct Resolver<'a, 't> {
    pub project: &'a Project<'a>,
    pub file: &'a File<'a>,
    pub scopes: Scopes<'t>,
    steps: Cell<usize>,
}

impl<'a: 't, 't> Resolver<'a, 't> {
    pub fn new(project: &'a Project<'a>, file: &'a File<'a>, root: Node<'t>) -> Self {
        Self { project, file, scopes: Scopes::new(file, root), steps: Cell::new(0) }
    }

    /// A slice or map has the types of its items, which is what a loop over it wants.
    pub fn types(&self, expression: Node<'t>) -> Vec<Type<'a>> {
        self.steps.set(0);
        self.follow(expression)
    }

    fn follow(&self, node: Node<'t>) -> Vec<Type<'a>> {
        if self.steps.replace(self.steps.get() + 1) > MAX_STEPS {
            return Vec::new();
        }
        let field = |name| node.child_by_field_name(name);
        let of = |inner: Option<Node<'t>>| inner.map(|inner| self.follow(inner)).unwrap_or_default();
        match node.kind() {
            "unary_expression" | "index_expression" => of(field("operand")),
            "parenthesized_expression" | "literal_element" | "keyed_element" => {
                of(children(node).next_back())
            }
            "type_assertion_expression" => self.named(field("type")),
            "literal_value" => children(node).flat_map(|item| self.follow(item)).collect(),
            "composite_literal" => match self.named(field("type"))[..] {
                // `source.Kind{Type: &T{}}` stands for its type.
                [Type { name: "Kind", .. }] | [] => of(field("body")),
                [found] => vec![found],
                _ => Vec::new(),
            },
            "identifier" => self.variable(node),
            "selector_expression" => self.field(node).unwrap_or_default(),
            "call_expression" => self.result(node).unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    fn named(&self, node: Option<Node>) -> Vec<Type<'a>> {
        named(self.file, node.map(|node| self.file.source(node)))
    }

    fn variable(&self, name: Node<'t>) -> Vec<Type<'a>> {
        let Binding { declared, value } = self.scopes.binding(name).unwrap_or_default();
        let mut types = self.named(declared);
        if types.is_empty() {
            let assigned = declared.into_iter().flat_map(|_| self.scopes.assigned(name));
            let values = value.into_iter().chain(assigned).take(MAX_STEPS);
            types.extend(values.flat_map(|value| self.follow(value)));
        }
        types
    }

    /// The declared type of `operand.field`.
    fn field(&self, selector: Node<'t>) -> Option<Vec<Type<'a>>> {
        let wanted = self.file.field(selector, "field")?;
        let mut types = Vec::new();
        for owner in self.follow(selector.child_by_field_name("operand")?) {
            for declaration in self.project.lookup(owner.file, owner.import, owner.name) {
                let field = declaration.fields.iter().find(|(name, _)| *name == wanted);
                types.extend(named(self.project.file_of(declaration), field.map(|(_, declared)| *declared)));
            }
        }
        Some(types)
    }

    fn result(&self, call: Node<'t>) -> Option<Vec<Type<'a>>> {
        let file = self.file;
        let mut function = call.child_by_field_name("function")?;
        if function.kind() == "index_expression" {
            function = function.child_by_field_name("operand")?;
        }
        let operand = function.child_by_field_name("operand");
        let name = file.field(function, "field").unwrap_or(file.source(function));
        let import = operand.and_then(|operand| file.imports.get(file.source(operand))).copied();
        let argument = |index| children(call.child_by_field_name("arguments")?).nth(index);
        Some(match name {
            "new" => self.named(argument(0)),
            "DeepCopy" | "DeepCopyObject" => self.follow(operand?),
            "Kind" | "TypedKind" if import.is_some() => self.follow(argument(1)?),
            "NewKindWithCache" | "Object" if import.is_some() => self.follow(argument(0)?),
            _ => {
                let [declaration] = self.project.lookup(file, import, name) else { return None };
                named(self.project.file_of(declaration), declaration.result)
            }
        })
    }
}

/// The type that a type expression names, unless it is an interface.
pub fn named<'a>(file: &'a File<'a>, expression: Option<&'a str>) -> Vec<Type<'a>> {
    let text = expression.unwrap_or_default().trim_start_matches(['*', '[', ']']);
    let (import, name) = match text.split_once('.') {
        Some((package, name)) => (file.imports.get(package).copied(), name),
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

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.import.unwrap_or(&self.file.folder), self.name)
    }
}
