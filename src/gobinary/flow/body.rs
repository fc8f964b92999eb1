//! A function's operations, cut into blocks and put in the order in which they are best interpreted.

use std::ops::Range;

use super::scope::Scope;
use crate::gobinary::executable::{Executable, FunctionId};
use crate::gobinary::isa::{Condition, InstructionSet, Op, Register};

pub struct Body {
    pub entry: u64,
    pub ops: Vec<Op>,
    /// Each operation's instruction, counted from `entry`.
    pub offsets: Vec<u32>,
    /// In reverse postorder: a block comes after all that lead to it, but for loops.
    pub blocks: Vec<Block>,
    /// The variables on the stack whose address is taken, in order.
    pub locals: Vec<Range<i32>>,
    /// Inlined code whose stores the library's model wants to see, with the instruction that stands for its call.
    pub marked: Vec<(Range<u64>, u64)>,
}

pub struct Block {
    pub ops: Range<usize>,
    pub exit: Exit,
    pub is_in_loop: bool,
    /// It is in a loop with one way out and no other branch, which can be run round by round.
    pub is_counted: bool,
}

#[derive(Clone)]
pub enum Exit {
    Stop,
    Return,
    Goto(usize),
    Branch { condition: Condition, taken: usize, otherwise: usize },
    Switch { index: Register, cases: Vec<usize> },
}

const MAX_CODE: usize = 4 << 20;
const MAX_CASES: u16 = 1024;
const MAX_COUNTED_BLOCKS: usize = 12;

impl Exit {
    fn successors(&self) -> Vec<usize> {
        match self {
            Self::Stop | Self::Return => Vec::new(),
            Self::Goto(next) => vec![*next],
            Self::Branch { taken, otherwise, .. } => vec![*taken, *otherwise],
            Self::Switch { cases, .. } => cases.clone(),
        }
    }

    fn renumber(&mut self, number: impl Fn(usize) -> usize) {
        match self {
            Self::Stop | Self::Return => {}
            Self::Goto(next) => *next = number(*next),
            Self::Branch { taken, otherwise, .. } => {
                (*taken, *otherwise) = (number(*taken), number(*otherwise))
            }
            Self::Switch { cases, .. } => cases.iter_mut().for_each(|case| *case = number(*case)),
        }
    }
}

impl Body {
    pub fn read(
        executable: &Executable,
        isa: &dyn InstructionSet,
        scope: &dyn Scope,
        id: FunctionId,
    ) -> Self {
        let function = executable.function(id);
        let code = &function.code()[..function.code().len().min(MAX_CODE)];
        let wanted =
            function.inlined().filter(|call| scope.wants_stores_of(call.symbol.package, call.symbol.name));
        let mut body = Self {
            entry: function.entry(),
            ops: Vec::new(),
            offsets: Vec::new(),
            blocks: Vec::new(),
            locals: function.stack_objects(),
            marked: wanted.map(|call| (call.code, call.call)).collect(),
        };
        body.locals.sort_by_key(|local| local.start);
        let own = body.entry..body.entry + code.len() as u64;
        isa.lower(code, own.start, &mut |pc, op| match op {
            // A wrapper ends by jumping to the method that it wraps.
            Op::Jump { target } if !own.contains(&target) => body.push(pc, &[op, Op::Return]),
            Op::Call { target } => body.push_call(executable, isa, pc, target),
            _ => body.push(pc, &[op]),
        });
        body.push(own.end, &[Op::Stop]);
        body.ops.shrink_to_fit();
        body.cut(executable);
        body.drop_dead_ends();
        body.order();
        body.find_loops();
        body
    }

    fn push(&mut self, pc: u64, ops: &[Op]) {
        self.ops.extend(ops);
        self.offsets.resize(self.ops.len(), (pc - self.entry) as u32);
    }

    fn push_call(&mut self, executable: &Executable, isa: &dyn InstructionSet, pc: u64, target: u64) {
        let Some(callee) = executable.function_around(target).map(|id| executable.function(id)) else {
            return self.push(pc, &[Op::Call { target }]);
        };
        // Slow paths rejoin a fast one that does the same, so they can end here as panics do.
        const ENDS: [&str; 8] =
            ["morestack", "gcWriteBarrier", "wbMove", "wbZero", "panic", "goPanic", "gopanic", "throw"];
        match callee.name().strip_prefix("runtime.").unwrap_or(callee.name()) {
            "duffcopy" => self.push(pc, &isa.duff_copy(target - callee.entry())),
            "duffzero" => self.push(pc, &isa.duff_zero(target - callee.entry())),
            name if !name.contains('.') && ENDS.iter().any(|end| name.starts_with(end)) => {
                self.push(pc, &[Op::Stop])
            }
            _ => self.push(pc, &[Op::Call { target }]),
        }
    }

    /// The first operation at or after an address of this function.
    fn op_at(&self, address: u64) -> Option<usize> {
        let offset = u32::try_from(address.checked_sub(self.entry)?).ok()?;
        Some(self.offsets.partition_point(|at| *at < offset)).filter(|index| *index + 1 < self.ops.len())
    }

    /// How an operation ends its block, if it does, with operations in place of blocks.
    fn exit_at(&self, executable: &Executable, index: usize) -> Option<Exit> {
        match self.ops[index] {
            Op::Stop => Some(Exit::Stop),
            Op::Return => Some(Exit::Return),
            Op::Jump { target } => self.op_at(target).map(Exit::Goto),
            Op::Branch { condition, target } => {
                self.op_at(target).map(|taken| Exit::Branch { condition, taken, otherwise: index + 1 })
            }
            Op::Switch { table, index, cases } => {
                let case =
                    |number| self.op_at(executable.memory.word(table.wrapping_add(8 * u64::from(number))));
                Some(Exit::Switch { index, cases: (0..cases.min(MAX_CASES)).map_while(case).collect() })
            }
            _ => None,
        }
    }

    fn cut(&mut self, executable: &Executable) {
        let mut starts = vec![0, self.ops.len()];
        for index in 0..self.ops.len() {
            if let Some(exit) = self.exit_at(executable, index) {
                starts.push(index + 1);
                starts.extend(exit.successors());
            }
        }
        starts.sort_unstable();
        starts.dedup();
        for pair in starts.windows(2) {
            let mut exit = self.exit_at(executable, pair[1] - 1).unwrap_or(Exit::Goto(pair[1]));
            exit.renumber(|op| starts.partition_point(|start| *start < op));
            self.blocks.push(Block { ops: pair[0]..pair[1], exit, is_in_loop: false, is_counted: false });
        }
    }

    /// Takes out the branches to bounds checks and write barriers, which are most branches.
    fn drop_dead_ends(&mut self) {
        let is_call = |op: &Op| matches!(op, Op::Call { .. } | Op::CallIndirect { .. });
        let is_dead = |block: &Block| {
            matches!(block.exit, Exit::Stop) && !self.ops[block.ops.clone()].iter().any(is_call)
        };
        let dead: Vec<bool> = self.blocks.iter().map(is_dead).collect();
        for block in &mut self.blocks {
            match block.exit {
                Exit::Branch { taken, otherwise, .. } if dead[taken] => block.exit = Exit::Goto(otherwise),
                Exit::Branch { taken, otherwise, .. } if dead[otherwise] => block.exit = Exit::Goto(taken),
                _ => {}
            }
        }
    }

    fn order(&mut self) {
        let mut is_seen = vec![false; self.blocks.len()];
        let mut postorder = Vec::new();
        let mut path = vec![(0, self.blocks[0].exit.successors())];
        is_seen[0] = true;
        while let Some((block, successors)) = path.last_mut() {
            match successors.pop() {
                Some(next) if is_seen[next] => {}
                Some(next) => {
                    is_seen[next] = true;
                    path.push((next, self.blocks[next].exit.successors()));
                }
                None => {
                    postorder.push(*block);
                    path.pop();
                }
            }
        }
        let mut numbers = vec![0; self.blocks.len()];
        for (number, block) in postorder.iter().rev().enumerate() {
            numbers[*block] = number;
        }
        let renumbered = |old: &usize| {
            let mut exit = self.blocks[*old].exit.clone();
            exit.renumber(|block| numbers[block]);
            Block { ops: self.blocks[*old].ops.clone(), exit, is_in_loop: false, is_counted: false }
        };
        self.blocks = postorder.iter().rev().map(renumbered).collect();
    }

    fn find_loops(&mut self) {
        let mut first_in_loop = usize::MAX;
        for index in (0..self.blocks.len()).rev() {
            let successors = self.blocks[index].exit.successors();
            first_in_loop = successors.iter().copied().fold(first_in_loop, usize::min);
            self.blocks[index].is_in_loop = first_in_loop <= index;
            if matches!(self.blocks[index].exit, Exit::Branch { .. }) {
                let round = successors.iter().find_map(|next| self.straight_path(*next, index));
                round.into_iter().flatten().for_each(|block| self.blocks[block].is_counted = true);
            }
        }
    }

    /// The blocks from one to another, if no branch lies between.
    fn straight_path(&self, from: usize, to: usize) -> Option<Vec<usize>> {
        let mut path = vec![from];
        while path.len() < MAX_COUNTED_BLOCKS {
            match self.blocks[*path.last()?].exit {
                _ if path.last() == Some(&to) => return Some(path),
                Exit::Goto(next) => path.push(next),
                _ => break,
            }
        }
        None
    }

    /// The variable that an offset of the frame lies in. One without pointers is not listed, and is small.
    pub fn local_around(&self, offset: i32) -> Range<i32> {
        let after = self.locals.partition_point(|local| local.start <= offset);
        let listed = self.locals[..after].last().filter(|local| local.contains(&offset));
        listed.cloned().unwrap_or(offset..offset + 1)
    }
}
