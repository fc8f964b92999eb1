//! What a declared type says of a value, and which kind a class stands for.

use super::super::files::{ClassId, Origin, Type, classes_in, simple_name};
use super::machine::Machine;
use super::value::{KindId, Token, Value};
use crate::analysis::program::Name;

/// The types of the platform whose unknown instances matter.
const OF_NOTE: [&str; 2] = ["java/lang/Class", "java/lang/Runnable"];

/// What a variable of a class can hold.
#[derive(Clone, Copy, PartialEq)]
enum Sort {
    /// `Object`, or a collection.
    Anything,
    Text,
    Model(KindId),
    /// A library's object that stands for the models in it, such as an informer or a builder.
    Carrier,
    /// Its own instances.
    Instances,
}

impl Machine<'_> {
    /// The kind of a model class, from the annotations by which fabric8 finds its URL.
    pub fn kind_of(&mut self, class: ClassId) -> Option<KindId> {
        if let Some(known) = self.caches.kinds.get(&class) {
            return *known;
        }
        let kind = self.read_kind(class);
        *self.caches.kinds.entry(class).or_insert(kind)
    }

    fn read_kind(&mut self, class: ClassId) -> Option<KindId> {
        let name = self.classes.name(class);
        let is_generic = name.ends_with("/GenericKubernetesResource");
        if !self.classes.is_a(class, "/HasMetadata") || self.classes.get(class)?.is_abstract || is_generic {
            return None;
        }
        let lineage = self.classes.lineage(class);
        let mut annotated = |annotation: &str| {
            lineage.iter().find_map(|it| {
                Some(self.classes.get(*it)?.annotation(annotation)?.texts("value").next()?.to_owned())
            })
        };
        // A base class of several kinds has no version.
        annotated("Version")?;
        let kind = annotated("Kind")
            .unwrap_or_else(|| simple_name(&name).rsplit('$').next().unwrap_or_default().into());
        let (name, group) = (Name::Kind(kind, annotated("Plural")), annotated("Group"));
        Some(self.kind_named(name, group, Some(class)))
    }

    /// Whether an instance of this class may be a Kubernetes object.
    pub fn may_be_model(&mut self, class: ClassId) -> bool {
        class == ClassId::OBJECT
            || self.classes.is_a(class, "/HasMetadata")
            || self.classes.origin(class).is_modelled()
                && self.classes.name(class).ends_with("/KubernetesResource")
    }

    fn sort(&mut self, class: ClassId) -> Sort {
        if let Some(kind) = self.kind_of(class) {
            return Sort::Model(kind);
        }
        let name = self.classes.name(class);
        match self.classes.origin(class) {
            Origin::Container => Sort::Anything,
            Origin::Platform if ["java/lang/Object", "java/io/Serializable"].contains(&&*name) => {
                Sort::Anything
            }
            Origin::Platform if ["java/lang/String", "java/lang/CharSequence"].contains(&&*name) => {
                Sort::Text
            }
            Origin::Fabric8 | Origin::Sdk if self.may_be_model(class) => Sort::Instances,
            Origin::Fabric8
                if name.contains("/api/model/") && !is_builder(&name) && !name.ends_with("List") =>
            {
                Sort::Instances
            }
            Origin::Fabric8 | Origin::Sdk => Sort::Carrier,
            _ => Sort::Instances,
        }
    }

    /// What is left of a value that has this type.
    pub fn narrow(&mut self, value: Value, declared: Type) -> Value {
        let class = match declared {
            Type::Primitive(_) => return Value::EMPTY,
            Type::Array | Type::Class(ClassId::OBJECT) => return value,
            Type::Class(class) => class,
        };
        if let Some(known) = self.caches.narrowed.get(&(value, class)) {
            return *known;
        }
        let narrowed = match self.sort(class) {
            Sort::Anything => value,
            Sort::Model(kind) => self.values.one(Token::Model(kind)),
            sort => {
                let tokens = self.values.tokens(value).into_iter();
                let kept: Vec<_> = tokens.filter_map(|token| self.narrow_token(token, class, sort)).collect();
                self.values.of(kept)
            }
        };
        self.values.size += 4;
        *self.caches.narrowed.entry((value, class)).or_insert(narrowed)
    }

    fn narrow_token(&mut self, token: Token, class: ClassId, sort: Sort) -> Option<Token> {
        let is_kept = match (&token, sort) {
            (Token::Foreign(ClassId::OBJECT), Sort::Text) => return Some(Token::Foreign(ClassId::STRING)),
            (_, Sort::Text) => token.is_text(),
            (Token::Foreign(known), _) if self.classes.descends(*known, class) => true,
            (Token::Foreign(known), _) if self.classes.descends(class, *known) => {
                return self.is_of_note(class, sort).then_some(Token::Foreign(class));
            }
            (Token::Foreign(known), _) => sort == Sort::Carrier && self.may_be_model(*known),
            (Token::Object { class: own, .. }, _) => self.classes.descends(*own, class),
            (Token::Lambda(_), _) => self.classes.get(class).is_none_or(|it| it.is_abstract),
            (Token::Literal(_), _) => &*self.classes.name(class) == OF_NOTE[0],
            (Token::Model(_) | Token::Handle(_), Sort::Carrier) => true,
            (Token::Model(kind), _) => match self.kind(*kind).class {
                Some(own) => self.classes.descends(own, class),
                None => self.may_be_model(class),
            },
            (Token::Draft(_) | Token::Constant(_), _) => self.classes.origin(class).is_modelled(),
            _ => false,
        };
        is_kept.then_some(token)
    }

    /// Nothing follows from an unknown `Duration` or `ObjectMeta`, so those are not kept.
    fn is_of_note(&mut self, class: ClassId, sort: Sort) -> bool {
        match self.classes.origin(class) {
            Origin::Platform => OF_NOTE.contains(&&*self.classes.name(class)),
            Origin::Fabric8 => sort == Sort::Carrier || self.may_be_model(class),
            _ => true,
        }
    }

    /// Any value at all.
    pub fn anything(&mut self) -> Value {
        self.values.one(Token::Foreign(ClassId::OBJECT))
    }

    /// Any value of this type.
    pub fn foreign(&mut self, declared: Type) -> Value {
        let anything = self.anything();
        self.narrow(anything, declared)
    }

    /// A value of this type and generic signature, in which each type variable stands for `variable`.
    pub fn by_signature(&mut self, declared: Type, signature: &str, variable: Value) -> Value {
        let mut parts = Vec::new();
        for name in classes_in(signature) {
            let class = name.map(|name| self.classes.id(name));
            parts.push(match class {
                Some(class) if self.classes.origin(class) == Origin::Container => continue,
                Some(class) if !self.may_be_model(class) || self.kind_of(class).is_some() => {
                    self.foreign(Type::Class(class))
                }
                Some(class) => self.narrow(variable, Type::Class(class)),
                None => variable,
            });
        }
        let value = if parts.is_empty() { variable } else { self.values.join(&parts) };
        self.narrow(value, declared)
    }

    /// The kinds that a value may have, as an object or as a class. `None` among them is any kind.
    pub fn kinds_in(&mut self, value: Value) -> Vec<Option<KindId>> {
        let (value, mut kinds) = (self.flatten(value), Vec::new());
        for token in self.values.tokens(value) {
            match token {
                Token::Model(kind) => kinds.push(Some(kind)),
                Token::Literal(class) if self.may_be_model(class) => kinds.push(self.kind_of(class)),
                Token::Foreign(class)
                    if self.may_be_model(class) || &*self.classes.name(class) == OF_NOTE[0] =>
                {
                    kinds.push(None)
                }
                _ => {}
            }
        }
        kinds
    }

    /// An object of each of these kinds.
    pub fn models(&mut self, kinds: impl IntoIterator<Item = Option<KindId>>) -> Value {
        self.values
            .of(kinds.into_iter().map(|kind| kind.map_or(Token::Foreign(ClassId::OBJECT), Token::Model)))
    }
}

fn is_builder(name: &str) -> bool {
    name.ends_with("Builder") || name.contains("Fluent")
}
