//! A function as some of its callers see it. A helper gets several contexts, so that their kinds do not mix.

use rustc_hash::FxHashSet;

use super::cells::Cells;
use super::guard::Guard;
use super::value::{Value, Values};
use crate::gobinary::executable::{FunctionId, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ContextId(pub u32);

/// An instruction in a context, and the settings under which the function gets there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub context: ContextId,
    pub pc: u64,
    pub guard: Guard,
}

/// The arguments or the results of a call.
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
    pub callers: FxHashSet<ContextId>,
    /// What its latest run did.
    pub edges: Vec<Edge>,
    pub mentions: Vec<(Mention, Site)>,
    pub runs: u32,
    /// The round in which it last ran.
    pub round: Option<u32>,
    pub is_queued: bool,
    pub is_running: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub site: Site,
    pub callee: ContextId,
    /// An indirect call happens only if the closure or the receiver was made at all.
    pub needs: Option<Made>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Made {
    Closure(FunctionId),
    Type(TypeId),
}

/// Something that the code makes, which a library may call later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mention {
    Closure { function: FunctionId, closure: Value },
    Itab { interface: TypeId, concrete: TypeId },
    Type(TypeId),
}

impl Mention {
    pub fn made(self) -> Made {
        match self {
            Self::Closure { function, .. } => Made::Closure(function),
            Self::Itab { concrete, .. } | Self::Type(concrete) => Made::Type(concrete),
        }
    }
}

impl Context {
    pub fn new(function: FunctionId, arguments: Words) -> Self {
        Self {
            function,
            arguments,
            results: Words::default(),
            callers: FxHashSet::default(),
            edges: Vec::new(),
            mentions: Vec::new(),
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

    pub fn word(&self, index: usize) -> Value {
        self.registers.get(index).copied().unwrap_or(Value::UNKNOWN)
    }

    pub fn on_stack(&self, offset: u64) -> Value {
        self.stack.get(offset as i32).unwrap_or(Value::UNKNOWN)
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.registers
            .iter()
            .copied()
            .chain(self.stack.0.iter().map(|(_, value)| *value))
            .chain([self.closure])
    }

    pub fn map(&self, mut change: impl FnMut(Value) -> Value) -> Self {
        let registers = self.registers.iter().map(|value| change(*value)).collect();
        let stack = self.stack.0.iter().map(|(offset, value)| (*offset, change(*value)));
        let stack = Cells(stack.filter(|(_, value)| !value.is_empty()).collect());
        Self { registers, stack, closure: change(self.closure) }
    }

    pub fn union(&self, other: &Self, values: &mut Values) -> Self {
        let count = self.registers.len().max(other.registers.len());
        Self {
            registers: (0..count).map(|index| values.union(self.word(index), other.word(index))).collect(),
            stack: self.stack.join(&other.stack, |one, other| values.union(one, other)),
            closure: values.union(self.closure, other.closure),
        }
    }
}
