//! A function as some of its callers see it. A helper gets several contexts, so that their kinds do not mix.

use std::any::Any;

use rustc_hash::FxHashSet;

use super::cells::Cells;
use super::guard::Guard;
use super::value::{Value, Values};
use crate::analysis::go::executable::{FunctionId, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ContextId(pub u32);

/// An instruction in a context, and the settings under which the function gets there from its own entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub context: ContextId,
    pub pc: u64,
    pub guard: Guard,
}

/// The arguments or the results of a call. A word that is left out is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Words {
    pub registers: Vec<Value>,
    pub stack: Cells,
    pub closure: Value,
}

pub struct Context {
    pub function: FunctionId,
    pub arguments: Words,
    pub results: Words,
    /// How many registers surely hold results. The others may hold what the function happened to leave there.
    pub result_words: usize,
    /// Code that is not followed calls it, so its results escape.
    pub is_called_back: bool,
    /// Who must run again when its results change.
    pub callers: FxHashSet<ContextId>,
    /// What its latest run did.
    pub trace: Trace,
    pub runs: u32,
    /// The round in which it last ran.
    pub round: Option<u32>,
    pub is_queued: bool,
    pub is_running: bool,
}

/// What one run of a context did.
#[derive(Default)]
pub struct Trace {
    pub edges: Vec<Edge>,
    pub made: Vec<(Made, Site)>,
    /// What the models want to know once the analysis has settled. Each model has types of its own for that.
    pub notes: Vec<(Site, Box<dyn Any>)>,
    /// The ways out of a block that no setting leads along, each as the two blocks' numbers.
    pub refuted: Vec<(u32, u32)>,
    /// Whether each block was run.
    pub visited: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub site: Site,
    pub callee: ContextId,
    pub kind: EdgeKind,
    /// An indirect call happens only if its closure or its receiver was made at all.
    pub needs: [Option<Made>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    Direct,
    /// Through a closure or an interface.
    Dynamic,
    /// The site makes a closure or an interface value, and code that is not followed calls it.
    Callback,
}

/// Something that exists only if the program gets to a place that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Made {
    Closure(FunctionId),
    /// A value of this concrete type in an interface.
    Type(TypeId),
    /// An object that this context allocates.
    By(ContextId),
}

/// A note of the data flow's own: it could not account for the code there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Limit,
    UnreadCode,
}

impl Context {
    pub fn new(function: FunctionId, arguments: Words) -> Self {
        Self {
            function,
            arguments,
            results: Words::nothing(),
            result_words: 0,
            is_called_back: false,
            callers: FxHashSet::default(),
            trace: Trace::default(),
            runs: 0,
            round: None,
            is_queued: false,
            is_running: false,
        }
    }
}

impl Default for Words {
    fn default() -> Self {
        Self::of(&[])
    }
}

impl Words {
    pub fn of(registers: &[Value]) -> Self {
        Self { registers: registers.to_vec(), stack: Cells::default(), closure: Value::UNKNOWN }
    }

    /// The results of a call that has not been seen to return.
    pub fn nothing() -> Self {
        Self::of(&[Value::NOTHING; 16])
    }

    pub fn word(&self, index: usize) -> Value {
        self.registers.get(index).copied().unwrap_or(Value::UNKNOWN)
    }

    pub fn on_stack(&self, offset: u64) -> Value {
        self.stack.get(offset as i32).unwrap_or(Value::UNKNOWN)
    }

    pub fn set(&mut self, index: usize, value: Value) {
        if self.registers.len() <= index {
            self.registers.resize(index + 1, Value::UNKNOWN);
        }
        self.registers[index] = value;
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        let stack = self.stack.0.iter().map(|(_, value)| *value);
        self.registers.iter().copied().chain(stack).chain([self.closure])
    }

    pub fn map(&self, mut change: impl FnMut(Value) -> Value) -> Self {
        let registers = self.registers.iter().map(|value| change(*value)).collect();
        let stack = self.stack.0.iter().map(|(offset, value)| (*offset, change(*value)));
        let stack = Cells(stack.filter(|(_, value)| *value != Value::UNKNOWN).collect());
        Self { registers, stack, closure: change(self.closure) }
    }

    pub fn union(&self, other: &Self, values: &mut Values) -> Self {
        let is_nothing = |words: &Self| words.registers.len() == 16 && *words == Self::nothing();
        if is_nothing(self) || is_nothing(other) {
            return if is_nothing(self) { other.clone() } else { self.clone() };
        }
        let count = self.registers.len().max(other.registers.len());
        Self {
            registers: (0..count).map(|index| values.grow(self.word(index), other.word(index))).collect(),
            stack: self.stack.join(&other.stack, |one, other| values.grow(one, other)),
            closure: values.union(self.closure, other.closure),
        }
    }
}
