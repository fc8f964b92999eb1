//! Sets of tokens. Each token and each set is kept once, and is known by its number.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::super::files::ClassId;

/// More constants than this in one value are taken for any text.
const MAX_TEXTS: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KindId(pub(super) u32);

/// An operation in one context, by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub context: u32,
    pub op: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Token {
    /// A Kubernetes object of this kind.
    Model(KindId),
    /// A chain of fabric8's DSL, as far as it has got.
    Handle(Handle),
    /// An instance of a class that names a client. Those of one class are told apart by the kinds that their
    /// constructor was given, as in `new Operator<>(Secret.class)`.
    Object {
        class: ClassId,
        kinds: Value,
    },
    /// Some instance of this class, of which nothing more is known.
    Foreign(ClassId),
    /// `Thing.class`.
    Literal(ClassId),
    Lambda(Site),
    /// A collection stands for what it holds. This stands for what is added to it later.
    Container(Site),
    /// The result of `new`, until its constructor has run.
    Unconstructed(Site),
    Text(Rc<str>),
    /// Any text. It takes the place of every constant beside it.
    ManyTexts,
    /// The value of this variable of the environment.
    Variable(Rc<str>),
    OwnNamespace,
    /// A constant of one of fabric8's enums, by its name.
    Constant(Rc<str>),
    /// What a builder has been told so far, by the name of each property.
    Draft(Rc<[(&'static str, Value)]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    /// `None` is any kind.
    pub kind: Option<KindId>,
    pub namespace: Namespace,
    pub selection: Selection,
    /// Empty for the resource itself, and `None` if it is computed.
    pub subresource: Option<Rc<str>>,
    /// A delete waits until the object is gone.
    pub waits: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    /// That of the client's configuration.
    Default,
    All,
    Own,
    Constant(Rc<str>),
    Variable(Rc<str>),
    /// As a rule, that of an object that the operator watches.
    Computed,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Selection {
    Collection,
    /// `None` if the name is computed.
    Name(Option<Rc<str>>),
    /// An object that the program holds.
    Item,
    /// The same, where that object also gave the chain its kind.
    Given,
}

pub struct Values {
    tokens: IndexSet<Token, FxBuildHasher>,
    /// Each is sorted.
    sets: IndexSet<Rc<[u32]>, FxBuildHasher>,
    unions: FxHashMap<(Value, Value), Value>,
    /// How many tokens all sets hold together.
    pub size: usize,
}

impl Value {
    pub const EMPTY: Self = Self(0);

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }
}

impl Token {
    pub fn is_text(&self) -> bool {
        matches!(
            self,
            Self::Text(_)
                | Self::ManyTexts
                | Self::Variable(_)
                | Self::OwnNamespace
                | Self::Foreign(ClassId::STRING)
        )
    }
}

impl Handle {
    pub fn new(kind: Option<KindId>, namespace: Namespace, selection: Selection) -> Self {
        Self { kind, namespace, selection, subresource: Some("".into()), waits: false }
    }

    /// An object that the program holds, wherever that is.
    pub fn item(kind: Option<KindId>, subresource: &str) -> Self {
        Self {
            subresource: Some(subresource.into()),
            ..Self::new(kind, Namespace::Computed, Selection::Item)
        }
    }
}

impl Default for Values {
    fn default() -> Self {
        let (tokens, unions) = Default::default();
        Self { tokens, sets: IndexSet::from_iter([Rc::from([])]), unions, size: 0 }
    }
}

impl Values {
    pub fn one(&mut self, token: Token) -> Value {
        self.of([token])
    }

    pub fn of(&mut self, tokens: impl IntoIterator<Item = Token>) -> Value {
        let numbers = tokens.into_iter().map(|token| self.tokens.insert_full(token).0 as u32).collect();
        self.intern(numbers)
    }

    fn intern(&mut self, mut numbers: Vec<u32>) -> Value {
        numbers.sort_unstable();
        numbers.dedup();
        let is_constant = |number: &u32| matches!(self.tokens[*number as usize], Token::Text(_));
        let has_many = numbers.iter().any(|number| matches!(self.tokens[*number as usize], Token::ManyTexts));
        let constants = numbers.iter().filter(|number| is_constant(number)).count();
        if constants > if has_many { 0 } else { MAX_TEXTS } {
            numbers.retain(|number| !is_constant(number));
            numbers.push(self.tokens.insert_full(Token::ManyTexts).0 as u32);
            return self.intern(numbers);
        }
        let at = self.sets.get_index_of(&numbers[..]).unwrap_or_else(|| {
            self.size += numbers.len() + 16;
            self.sets.insert_full(numbers.into()).0
        });
        Value(at as u32)
    }

    pub fn iter(&self, value: Value) -> impl Iterator<Item = &Token> {
        self.sets[value.0 as usize].iter().map(|number| &self.tokens[*number as usize])
    }

    pub fn tokens(&self, value: Value) -> Vec<Token> {
        self.iter(value).cloned().collect()
    }

    pub fn filter(&mut self, value: Value, keeps: impl Fn(&Token) -> bool) -> Value {
        let all = &self.sets[value.0 as usize];
        let kept: Vec<u32> =
            all.iter().copied().filter(|number| keeps(&self.tokens[*number as usize])).collect();
        if kept.len() == all.len() { value } else { self.intern(kept) }
    }

    pub fn union(&mut self, one: Value, other: Value) -> Value {
        let (one, other) = (one.min(other), one.max(other));
        if one == other || one.is_empty() {
            return other;
        }
        if let Some(known) = self.unions.get(&(one, other)) {
            return *known;
        }
        let union = self
            .intern([one, other].iter().flat_map(|it| self.sets[it.0 as usize].iter().copied()).collect());
        self.size += 4;
        self.unions.insert((one, other), union);
        union
    }

    pub fn join(&mut self, values: &[Value]) -> Value {
        values.iter().fold(Value::EMPTY, |all, value| self.union(all, *value))
    }

    /// The texts that a value is, if it is nothing but constants.
    pub fn constants(&self, value: Value) -> Option<Vec<Rc<str>>> {
        let tokens = self.iter(value).filter(|token| !matches!(token, Token::Container(_)));
        let texts: Option<Vec<_>> =
            tokens.map(|it| if let Token::Text(text) = it { Some(text.clone()) } else { None }).collect();
        texts.filter(|texts| !texts.is_empty())
    }

    pub fn constant(&self, value: Value) -> Option<Rc<str>> {
        self.constants(value).filter(|texts| texts.len() == 1)?.pop()
    }
}
