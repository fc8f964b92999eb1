//! Calls of code that is neither followed nor modelled. A collection hands back what it was given. Any other code
//! may hand back anything.

use super::super::files::{ClassId, Origin, Type, simple_name};
use super::finding::Finding;
use super::machine::{Cell, Invocation, Machine, Reach};
use super::value::{Token, Value};
use crate::analysis::program::{Entry, Why};

/// How the names of methods start that add to their collection.
const ADDING: [&str; 17] = [
    "<init>",
    "$plus",
    "add",
    "append",
    "complete",
    "compute",
    "getAndSet",
    "handle",
    "merge",
    "offer",
    "prepend",
    "push",
    "put",
    "replace",
    "set",
    "tryComplete",
    "update",
];
/// These copy from any of their arguments to any other.
const COPYING: [&str; 5] = ["arraycopy", "copy", "drainTo", "toArray", "addAll"];
/// The result of these holds only what their function returns.
const MAPPING: [&str; 9] = [
    "map",
    "flatMap",
    "mapToObj",
    "compose",
    "transform",
    "thenApply",
    "thenApplyAsync",
    "thenCompose",
    "thenComposeAsync",
];
/// The result of these does not hold their arguments.
const LOOKING_UP: [&str; 4] = ["get", "remove", "apply", "getProperty"];
const FUNCTIONS: [&str; 6] = ["Function", "Handler", "Runnable", "Callable", "Comparator", "Collector"];
const CLUSTER_TOOLS: [&str; 3] = ["kubectl", "oc", "helm"];

impl Machine<'_> {
    /// A value with all that has been added to the collections in it.
    pub fn flatten(&mut self, value: Value) -> Value {
        let sites: Vec<_> = self
            .values
            .iter(value)
            .filter_map(|it| if let Token::Container(site) = it { Some(*site) } else { None })
            .collect();
        self.steps += sites.len();
        sites.into_iter().fold(value, |all, site| {
            let contents = self.read(Cell::Contents(site));
            self.values.union(all, contents)
        })
    }

    pub(super) fn add_to(&mut self, containers: Value, items: Value) {
        let items = self.flatten(items);
        for token in self.values.tokens(containers) {
            if let Token::Container(site) = token {
                self.write(Cell::Contents(site), items);
            }
        }
    }

    /// A value that arrives with this type. A collection gets a place for what is added to it from here on.
    pub(super) fn received(&mut self, value: Value, declared: Type) -> Value {
        let value = self.narrow(value, declared);
        let is_container = match declared {
            Type::Class(class) => {
                self.classes.origin(class) == Origin::Container && !self.is_function(declared)
            }
            other => other == Type::Array,
        };
        if !is_container || self.values.iter(value).any(|token| matches!(token, Token::Container(_))) {
            return value;
        }
        let place = self.values.one(Token::Container(self.site));
        self.values.union(value, place)
    }

    pub(super) fn is_function(&mut self, declared: Type) -> bool {
        let Type::Class(class) = declared else { return false };
        let name = self.classes.name(class);
        name.starts_with("java/util/function/")
            || FUNCTIONS.iter().any(|word| simple_name(&name).contains(word))
    }

    pub(super) fn call_container(&mut self, invocation: &Invocation) -> Value {
        let Invocation { call, receiver, arguments, .. } = *invocation;
        let (name, owner) = (&*call.name, self.classes.name(call.owner));
        if self.is_function(Type::Class(call.owner)) && !self.is_function(call.result)
            || owner.ends_with("/ServiceLoader")
        {
            return self.call_elsewhere(invocation);
        }
        let (mut functions, mut given) = (Value::EMPTY, Value::EMPTY);
        for (argument, declared) in arguments.iter().zip(&call.parameters) {
            let part = if self.is_function(*declared) && !self.is_function(call.result) {
                &mut functions
            } else {
                &mut given
            };
            *part = self.values.union(*part, *argument);
        }
        let (mut held, mut given) = (self.flatten(receiver), self.flatten(given));
        // A map's keys would be taken for its values.
        if owner.contains("Map") || owner.contains("Properties") || owner.starts_with("scala/") {
            given = self.without_constants(given);
        }
        // What the program's own subclass of a collection holds is not kept.
        let is_subclass = |token: &Token| match token {
            Token::Object { class, .. } | Token::Foreign(class) => self.classes.descends(*class, call.owner),
            _ => false,
        };
        if self.values.iter(receiver).any(is_subclass) {
            held = self.anything();
        }
        let inputs = self.values.union(held, given);
        let reach = if name.starts_with("schedule") { Reach::Callback(Entry::Other) } else { Reach::Direct };
        let mut answers = self.call_back(functions, inputs, &reach).unwrap_or_default();
        if self.values.iter(functions).any(|token| matches!(token, Token::Object { .. } | Token::Foreign(_)))
        {
            let anything = self.anything();
            answers = self.values.union(answers, anything);
        }
        let added = self.values.union(given, answers);
        if COPYING.contains(&name) && !call.has_receiver() || name == "toArray" || name == "drainTo" {
            let all = self.values.join(arguments);
            self.add_to(all, inputs);
        } else if ADDING.iter().any(|start| name.starts_with(start)) {
            self.add_to(receiver, added);
        }
        match name {
            _ if MAPPING.contains(&name) && !functions.is_empty() => answers,
            _ if LOOKING_UP.contains(&name) && call.has_receiver() && !owner.ends_with('$') => held,
            _ => self.values.union(held, added),
        }
    }

    pub(super) fn without_constants(&mut self, value: Value) -> Value {
        let blur = |token: &Token| {
            if let Token::Text(_) = token { Token::Foreign(ClassId::STRING) } else { token.clone() }
        };
        let tokens: Vec<_> = self.values.iter(value).map(blur).collect();
        self.values.of(tokens)
    }

    pub(super) fn call_elsewhere(&mut self, invocation: &Invocation) -> Value {
        let Invocation { call, receiver, arguments, .. } = *invocation;
        let (given, anything) = (self.values.join(arguments), self.anything());
        match (&*self.classes.name(call.owner), &*call.name) {
            ("java/lang/System", "getenv") if let Some(names) = self.values.constants(given) => {
                return self.values.of(names.into_iter().map(Token::Variable));
            }
            ("java/lang/System", "arraycopy") => return self.call_container(invocation),
            ("java/lang/String", "trim" | "strip" | "split")
                if self.values.iter(receiver).all(|it| matches!(it, Token::Variable(_))) =>
            {
                return receiver;
            }
            ("java/lang/Class", "cast") => return given,
            (_, "checkNotNull" | "notNull" | "requireNonNull") if !arguments.is_empty() => {
                return arguments[0];
            }
            ("java/lang/Class", "newInstance") => return self.instances_of(receiver).unwrap_or(anything),
            ("java/lang/ProcessBuilder", "<init>" | "command") | ("java/lang/Runtime", "exec") => {
                self.start_process(given)
            }
            (_, "clone") if call.parameters.is_empty() && !receiver.is_empty() => return receiver,
            (_, "getClass") if call.parameters.is_empty() => return self.classes_of(receiver),
            _ => {}
        }
        // A helper such as `unchecked(f)` wraps a function in another.
        let is_lambda = |token: &Token| matches!(token, Token::Lambda(_));
        if !call.has_receiver()
            && self.is_function(call.result)
            && !given.is_empty()
            && self.values.iter(given).all(is_lambda)
        {
            return given;
        }
        let is_later = ["schedule", "setPeriodic", "setTimer", "<init>"]
            .iter()
            .any(|start| call.name.starts_with(start));
        self.call_back(
            given,
            anything,
            &if is_later { Reach::Callback(Entry::Other) } else { Reach::Direct },
        );
        // A parser, or a container of beans, returns an instance of the class that it is given.
        let typed = self.instances_of(given).filter(|_| call.result == Type::Class(ClassId::OBJECT));
        typed.unwrap_or_else(|| self.by_signature(call.result, invocation.signature, anything))
    }

    /// An instance of each class that a value names, if it names any.
    pub fn instances_of(&mut self, literals: Value) -> Option<Value> {
        let mut instances = Vec::new();
        for token in self.values.tokens(literals) {
            match token {
                Token::Literal(class) => instances.push(self.foreign(Type::Class(class))),
                Token::Foreign(class) if &*self.classes.name(class) == "java/lang/Class" => {
                    instances.push(self.anything());
                }
                _ => {}
            }
        }
        (!instances.is_empty()).then(|| self.values.join(&instances))
    }

    fn classes_of(&mut self, objects: Value) -> Value {
        let any = Token::Foreign(self.classes.id("java/lang/Class"));
        let class_of = |token: &Token| match token {
            Token::Model(kind) => self.kind(*kind).class.map_or(any.clone(), Token::Literal),
            Token::Object { class, .. } => Token::Literal(*class),
            _ => any.clone(),
        };
        let classes: Vec<_> = self.values.iter(objects).map(class_of).collect();
        self.values.of(classes)
    }

    fn start_process(&mut self, words: Value) {
        let words = self.flatten(words);
        let tool = self.values.iter(words).find_map(|token| match token {
            Token::Text(word) => CLUSTER_TOOLS.into_iter().find(|tool| *tool == simple_name(word)),
            _ => None,
        });
        self.report(Finding::Loss(tool.map_or(Why::ChildProcess, |tool| Why::ClusterTool(tool.into()))));
    }
}
