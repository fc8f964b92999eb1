//! One class, decoded.

use std::rc::Rc;

use super::code::Code;
use super::names::{ClassId, Type};

pub struct Class {
    pub id: ClassId,
    /// Its superclass, and then its interfaces.
    pub parents: Vec<ClassId>,
    /// An interface is abstract too.
    pub is_abstract: bool,
    /// Its generic signature, or nothing.
    pub signature: String,
    pub source_file: Option<String>,
    pub annotations: Vec<Annotation>,
    /// The name and the generic signature of each.
    pub fields: Vec<(Rc<str>, Rc<str>)>,
    pub methods: Vec<Rc<Method>>,
}

pub struct Method {
    pub name: Rc<str>,
    pub descriptor: Rc<str>,
    /// Its generic signature, or else its descriptor.
    pub signature: Rc<str>,
    pub parameters: Vec<Type>,
    pub is_static: bool,
    pub is_private: bool,
    /// Public or protected.
    pub is_exported: bool,
    /// It, or a parameter, has an annotation by which a framework may find it.
    pub is_annotated: bool,
    /// Only that of a class that is followed.
    pub code: Option<Code>,
}

#[derive(Clone)]
pub struct Annotation {
    /// Without its package.
    pub name: String,
    pub elements: Vec<(String, Element)>,
}

#[derive(Clone)]
pub enum Element {
    /// A string, or the name of an enum's constant.
    Text(String),
    Class(ClassId),
    Annotation(Annotation),
    Array(Vec<Element>),
    Number,
}

impl Class {
    pub fn annotation(&self, name: &str) -> Option<&Annotation> {
        self.annotations.iter().find(|annotation| annotation.name == name)
    }
}

impl Method {
    /// The generic signature of its result.
    pub fn result_signature(&self) -> &str {
        let result = self.signature.split_once(')').map_or("", |(_, result)| result);
        result.split('^').next().unwrap_or(result)
    }
}

impl Annotation {
    /// The items of an element that is an array, and otherwise the element itself.
    pub fn all(&self, name: &str) -> &[Element] {
        match self.elements.iter().find(|(key, _)| key == name) {
            Some((_, Element::Array(items))) => items,
            Some((_, element)) => std::slice::from_ref(element),
            None => &[],
        }
    }

    pub fn texts(&self, name: &str) -> impl Iterator<Item = &str> {
        self.all(name)
            .iter()
            .filter_map(|it| if let Element::Text(text) = it { Some(text.as_str()) } else { None })
    }

    pub fn class(&self, name: &str) -> Option<ClassId> {
        if let Element::Class(class) = self.all(name).first()? { Some(*class) } else { None }
    }

    pub fn inner(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.all(name)
            .iter()
            .filter_map(|it| if let Element::Annotation(inner) = it { Some(inner) } else { None })
    }
}
