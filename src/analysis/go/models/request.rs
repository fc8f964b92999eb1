//! The note that most models leave: the program makes a request here.

use crate::analysis::go::executable::TypeId;
use crate::analysis::go::flow::Value;
use crate::analysis::program::{Doubt, Operation};

/// A string is given by its first word. All are read only once the heap has settled.
#[derive(Clone, Copy, PartialEq)]
pub struct Request {
    pub operation: Operation,
    pub about: About,
    pub subresource: Value,
    /// `None` is the object's own.
    pub namespace: Option<Value>,
    pub name: Option<Value>,
    /// A pointer to the object that is sent, if one is.
    pub object: Value,
    pub doubt: Option<Doubt>,
}

/// Where a request's kind or resource is to be found.
#[derive(Clone, Copy, PartialEq)]
pub enum About {
    /// The two words of an interface that holds an object.
    Object(Value, Value),
    Type(TypeId),
    Kind {
        group: Value,
        kind: Value,
    },
    Resource {
        group: Value,
        resource: Value,
    },
    /// A resource that the model knows, by its group and plural.
    Known(&'static str, &'static str),
    Anything,
}

impl Request {
    /// For any object of its kind, in a namespace that is not known.
    pub fn new(operation: Operation, about: About) -> Self {
        let unknown = Some(Value::UNKNOWN);
        Self {
            operation,
            about,
            subresource: Value::ZERO,
            namespace: unknown,
            name: unknown,
            object: Value::UNKNOWN,
            doubt: None,
        }
    }

    /// For one object, which holds its namespace and its name.
    pub fn on_object(operation: Operation, itab: Value, object: Value) -> Self {
        Self { namespace: None, name: None, object, ..Self::new(operation, About::Object(itab, object)) }
    }

    pub fn within(self, namespace: Value) -> Self {
        Self { namespace: Some(namespace), ..self }
    }
}
