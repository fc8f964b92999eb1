//! Contexts, the cells that they share, and the list of those that have to run.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::super::files::{Call, ClassId, Classes, MethodId};
use super::finding::{Finding, Found};
use super::value::{KindId, Site, Token, Value, Values};
use crate::analysis::program::{Entry, Name, Why};

/// Of one method on one receiver. Further calls share one context.
const MAX_CONTEXTS: usize = 48;
/// A library may call a function that is itself a method of a library, and so on.
const MAX_NESTING: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ContextId(pub u32);

/// What the modelled libraries do.
#[derive(Clone, Copy)]
pub struct Models {
    /// A call of one of their methods.
    pub call: fn(&mut Machine, &Invocation) -> Value,
    /// An object of the program has been created, which they may manage.
    pub manage: fn(&mut Machine, ClassId, Value),
    /// When they call the methods of such an object.
    pub entry: fn(&mut Machine, ClassId) -> Entry,
    /// Whether a framework creates this class, although nothing marks it as a bean.
    pub is_bean: fn(&mut Machine, ClassId) -> bool,
}

/// A call of a method that is not followed.
pub struct Invocation<'a> {
    pub call: &'a Call,
    /// The class that declares the method, as far as that is known.
    pub declared_by: ClassId,
    /// The generic signature of its result, or nothing.
    pub signature: &'a str,
    /// Empty for a static method.
    pub receiver: Value,
    pub arguments: &'a [Value],
}

pub struct Machine<'a> {
    pub classes: Classes<'a>,
    pub values: Values,
    pub(super) models: Models,
    pub contexts: Vec<Context>,
    /// The program's main classes or, without any, its beans.
    pub starts: Vec<ClassId>,
    /// The work was cut short.
    pub is_exhausted: bool,
    pub(super) kinds: IndexSet<Kind, FxBuildHasher>,
    pub(super) caches: Caches,
    pub(super) queue: VecDeque<ContextId>,
    /// The operation that is being interpreted.
    pub(super) site: Site,
    pub(super) steps: usize,
    nesting: usize,
    by_key: FxHashMap<(MethodId, Box<[Value]>), ContextId>,
    counts: FxHashMap<(MethodId, Value), usize>,
    cells: FxHashMap<Cell, (Value, BTreeSet<ContextId>)>,
    /// Each lack that was asked about, and whether it is taken for real.
    pub(super) lacks: IndexMap<Lack, bool, FxBuildHasher>,
    pub(super) supplied: FxHashSet<Lack>,
}

/// The methods of an object that code which is not followed may call. For each, whether a modelled library declares
/// it, and so surely calls it.
pub(super) type Callbacks = Rc<[(MethodId, bool)]>;

#[derive(Default)]
pub(super) struct Caches {
    pub kinds: FxHashMap<ClassId, Option<KindId>>,
    pub narrowed: FxHashMap<(Value, ClassId), Value>,
    pub resolved: FxHashMap<(ClassId, Rc<str>, Rc<str>), Option<MethodId>>,
    pub callbacks: FxHashMap<(ClassId, bool), Callbacks>,
    pub implementations: FxHashMap<ClassId, Vec<ClassId>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub name: Name,
    /// `None` if the code does not show it.
    pub group: Option<String>,
    /// `None` for a generic resource, which is named by strings.
    pub class: Option<ClassId>,
}

/// One method, with the arguments that set it apart. Its edges and findings are those of its last run.
#[derive(Default)]
pub struct Context {
    /// `None` for the first context, which stands for whatever starts the program.
    pub method: Option<MethodId>,
    pub edges: Vec<Edge>,
    pub found: Vec<Found>,
    pub(super) is_queued: bool,
}

pub struct Edge {
    pub op: usize,
    pub callee: ContextId,
    pub reach: Reach,
}

/// How a call comes about.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    Direct,
    /// Its receiver is one of several objects, which have different methods of that name.
    OneOfSeveral,
    /// Its receiver was lost, and several objects have its type.
    Guessed,
    /// A library calls it, at this time.
    Callback(Entry),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Cell {
    Argument(ContextId, usize),
    Result(ContextId),
    /// A field of one object, or of any whose identity is not known if that is empty.
    Field(ClassId, Rc<str>, Value),
    /// A field of all objects together.
    AllFields(ClassId, Rc<str>),
    Captured(Site, usize),
    Contents(Site),
    /// The objects of a class or of its subclasses that were created.
    Instances(ClassId),
    Lack(Lack),
}

/// Something that followed code has not supplied so far. If it never does, other code must, and the worst is assumed.
/// They are given up on in this order, since each may yet supply those after it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Lack {
    /// A write to this field.
    Writer(ClassId, Rc<str>),
    /// A call of this lambda.
    Use(Site),
    /// A call of this method on this object.
    Caller(MethodId, Value),
    /// A receiver for the call at this operation, in any context.
    Receiver(Option<MethodId>, u32),
    Instance(ClassId),
}

impl Invocation<'_> {
    /// Empty if the method has no such parameter.
    pub fn argument(&self, position: usize) -> Value {
        self.arguments.get(position).copied().unwrap_or_default()
    }
}

impl Lack {
    pub fn rank(&self) -> u8 {
        match self {
            Self::Writer(..) => 0,
            Self::Use(_) => 1,
            Self::Caller(..) => 2,
            Self::Receiver(..) => 3,
            Self::Instance(_) => 4,
        }
    }
}

impl ContextId {
    pub const ROOT: Self = Self(0);
}

impl<'a> Machine<'a> {
    pub fn new(classes: Classes<'a>, models: Models) -> Self {
        let (values, starts, kinds, caches, by_key, counts, cells, lacks, supplied) = Default::default();
        let (contexts, queue, site) =
            (vec![Context::default()], [ContextId::ROOT].into(), Site { context: 0, op: 0 });
        let (steps, nesting, is_exhausted) = (0, 0, false);
        Self {
            classes,
            values,
            models,
            contexts,
            starts,
            is_exhausted,
            kinds,
            caches,
            queue,
            site,
            steps,
            nesting,
            by_key,
            counts,
            cells,
            lacks,
            supplied,
        }
    }

    pub fn kind(&self, kind: KindId) -> &Kind {
        &self.kinds[kind.0 as usize]
    }

    pub fn kind_named(&mut self, name: Name, group: Option<String>, class: Option<ClassId>) -> KindId {
        KindId(self.kinds.insert_full(Kind { name, group, class }).0 as u32)
    }

    pub(super) fn current(&mut self) -> &mut Context {
        &mut self.contexts[self.site.context as usize]
    }

    pub fn report(&mut self, finding: Finding) {
        let op = self.site.op as usize;
        self.current().found.push(Found { finding, op, declared_by: None });
    }

    /// For what a library does because of how a class is declared.
    pub fn report_for(&mut self, class: ClassId, entry: Entry, finding: Finding) {
        let op = self.site.op as usize;
        self.current().found.push(Found { finding, op, declared_by: Some((class, entry)) });
    }

    pub(super) fn read(&mut self, cell: Cell) -> Value {
        let (value, readers) = self.cells.entry(cell).or_default();
        readers.insert(ContextId(self.site.context));
        *value
    }

    pub(super) fn write(&mut self, cell: Cell, value: Value) {
        if value.is_empty() {
            return;
        }
        let (held, readers) = self.cells.entry(cell).or_default();
        let grown = self.values.union(*held, value);
        if std::mem::replace(held, grown) != grown {
            for reader in readers.iter() {
                if !std::mem::replace(&mut self.contexts[reader.0 as usize].is_queued, true) {
                    self.queue.push_back(*reader);
                }
            }
        }
    }

    /// Whether the solver has given up waiting for it.
    pub(super) fn lacks(&mut self, lack: Lack) -> bool {
        if let Some(true) = self.lacks.get(&lack) {
            return true;
        }
        if !self.supplied.contains(&lack) {
            self.lacks.insert(lack.clone(), false);
            self.read(Cell::Lack(lack));
        }
        false
    }

    /// Calls a method that is followed, and returns its result so far. A receiver is the first argument.
    pub(super) fn enter(
        &mut self,
        method: MethodId,
        is_static: bool,
        arguments: &[Value],
        reach: Reach,
    ) -> Value {
        let sets_apart = |token: &Token| {
            matches!(token, Token::Model(_) | Token::Handle(_) | Token::Object { .. } | Token::Literal(_))
        };
        let mut key: Box<[Value]> =
            arguments.iter().map(|value| self.values.filter(*value, sets_apart)).collect();
        let receiver = if is_static { Value::EMPTY } else { key.first().copied().unwrap_or_default() };
        let count = self.counts.entry((method, receiver)).or_default();
        if *count >= MAX_CONTEXTS && !self.by_key.contains_key(&(method, key.clone())) {
            key = [receiver; 1].repeat(arguments.len() + 1).into();
        }
        let callee = *self.by_key.entry((method, key)).or_insert_with(|| {
            *count += 1;
            self.contexts.push(Context { method: Some(method), is_queued: true, ..Context::default() });
            let new = ContextId(self.contexts.len() as u32 - 1);
            // A callee runs before its caller runs again.
            self.queue.push_front(new);
            new
        });
        for (position, value) in arguments.iter().enumerate() {
            self.write(Cell::Argument(callee, position), *value);
        }
        let op = self.site.op as usize;
        self.steps += 10;
        self.current().edges.push(Edge { op, callee, reach });
        self.read(Cell::Result(callee))
    }

    /// For work that may lead to itself.
    pub(super) fn nested(&mut self, work: impl FnOnce(&mut Self) -> Value) -> Value {
        self.steps += 10;
        if self.nesting == MAX_NESTING || self.is_over_budget() {
            self.report(Finding::Loss(Why::Limit));
            return Value::EMPTY;
        }
        self.nesting += 1;
        let result = work(self);
        self.nesting -= 1;
        result
    }

    /// The largest operator that is known takes a tenth of this.
    pub(super) fn is_over_budget(&self) -> bool {
        self.steps > 200_000_000 || self.values.size > 60_000_000 || self.contexts.len() > 500_000
    }
}
