//! What the models note while the program is interpreted. Values are read only once the heap has settled.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::packages::TypeIndex;
use crate::gobinary::executable::{FunctionId, Method, Symbol, Type, TypeId};
use crate::gobinary::flow::{Atom, ContextId, Interner, Label, Machine, Site, Value, Words};
use crate::gobinary::program::{Doubt, Operation, Program, Route};

pub struct Models<'a> {
    pub index: Rc<TypeIndex<'a>>,
    pub facts: FxHashMap<ContextId, Vec<(Site, Fact)>>,
    pub tokens: Interner<Token>,
    /// Gets the flags and variables as they are found.
    pub program: Program,
    pub callees: FxHashMap<FunctionId, Callee<'a>>,
}

/// What a function's name says, which is the same at each call.
#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub symbol: Symbol<'a>,
    /// The interface and the method that it stands for, if the compiler made such a call direct.
    pub implements: Option<(Type<'a>, Method<'a>)>,
}

#[derive(Clone, PartialEq)]
pub enum Fact {
    Request(Request),
    /// `manager.New`, with its options among the arguments.
    Manager(Words),
    /// `cache.New`, with its options among the arguments.
    Cache(Words),
    /// A lock of client-go's leader election: its type's name, its namespace and its name.
    Lock([Value; 3]),
    /// Recorded events go to the API server, and not just to a log.
    EventSink,
    /// A scheme learns the group of some types, given as a slice of objects.
    Registration {
        group: Value,
        objects: Value,
    },
    /// A library's struct, whose fields say what it does.
    Source(Value),
    LeaseLock(Value),
    Subcommands {
        parent: Value,
        children: Value,
    },
    /// A slice of the namespaces to cache.
    Namespaces(Value),
    /// A key is put in a map of the namespaces to cache.
    NamespaceKey {
        map: Value,
        key: Value,
    },
    /// cert-controller's `CertRotator`.
    Rotator(Value),
}

#[derive(Clone, PartialEq)]
pub struct Request {
    pub operation: Operation,
    pub about: About,
    /// The first word of a string.
    pub subresource: Value,
    pub namespace: Value,
    pub through: Through,
    pub doubt: Option<Doubt>,
}

/// Where a request's kind or resource is to be found.
#[derive(Clone, Copy, PartialEq)]
pub enum About {
    Nothing,
    /// The two words of an interface that holds an object.
    Object(Value, Value),
    /// One word of an object that inlined code stores. The other may be in a fact of its own.
    Stored(Value),
    Type(TypeId),
    Kind {
        group: Value,
        kind: Value,
    },
    Resource {
        group: Value,
        resource: Value,
    },
    /// A dynamic or metadata client for one resource.
    DynamicClient(Value),
    /// A `rest.Request`, which also holds the verb and the subresource.
    RestRequest(Value),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Through {
    Known(Route),
    /// The data word of one of controller-runtime's clients.
    Client(Value),
}

/// What a library gave out, kept in an interface's data word so that conversions do not lose it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Token {
    Client(Route),
    Subresource(Value),
    /// A typed client of one kind.
    Typed {
        kind: TypeId,
        namespace: Value,
    },
    /// An informer factory, a part of one, or its option.
    Informers {
        namespace: Value,
    },
}

impl Request {
    pub fn new(operation: Operation, about: About) -> Self {
        let through = Through::Known(Route::Direct);
        Self { operation, about, subresource: Value::ZERO, namespace: Value::UNKNOWN, through, doubt: None }
    }
}

impl<'a> Models<'a> {
    pub fn new(index: Rc<TypeIndex<'a>>) -> Self {
        Self {
            index,
            facts: FxHashMap::default(),
            tokens: Interner::default(),
            program: Program::default(),
            callees: FxHashMap::default(),
        }
    }

    pub fn note(&mut self, machine: &Machine, fact: Fact) {
        let (facts, entry) = (self.facts.entry(machine.site.context).or_default(), (machine.site, fact));
        if !facts.iter().rev().take(8).any(|known| *known == entry) {
            facts.push(entry);
        }
    }

    pub fn request(&mut self, machine: &Machine, request: Request) {
        self.note(machine, Fact::Request(request));
    }

    pub fn token(&mut self, machine: &mut Machine, token: Token) -> Value {
        machine.values.one(Atom::Token(self.tokens.add(token)))
    }

    pub fn tokens_in(&self, machine: &Machine, value: Value) -> Vec<Token> {
        let token =
            |atom: &Atom| if let Atom::Token(token) = atom { Some(self.tokens[*token]) } else { None };
        machine.values.atoms(value).iter().filter_map(token).collect()
    }

    /// An interface of a library, by name, that holds some data.
    pub fn interface(&self, machine: &mut Machine, package: &str, name: &str, data: Value) -> Words {
        Words::of(&[self.index.get(package, name).map_or(Value::UNKNOWN, |ty| machine.typed(ty)), data])
    }
}

/// The first word of a constant string.
pub fn constant(machine: &mut Machine, text: &str) -> Value {
    if text.is_empty() {
        return Value::ZERO;
    }
    let atom = machine.make_text(text);
    machine.values.one(atom)
}

/// The results of a call that gives a string of known meaning.
pub fn labelled(machine: &mut Machine, label: Label) -> Words {
    Words::of(&[machine.values.one(Atom::Label(label))])
}

/// The first word of a field, in whatever struct a pointer leads to.
pub fn field(machine: &mut Machine, pointer: Value, ty: Option<Type>, path: &str) -> Value {
    match ty.and_then(|ty| ty.field(path)) {
        Some(field) => machine.load(pointer, field.offset),
        None => Value::UNKNOWN,
    }
}
