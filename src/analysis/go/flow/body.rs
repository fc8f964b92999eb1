//! A function's operations, cut into blocks and put in the order in which they are best interpreted.

use std::ops::Range;

use super::limits;
use super::policy::Policy;
use crate::analysis::go::executable::{Executable, FunctionId};
use crate::analysis::go::isa::{Condition, InstructionSet, Op, Register};

pub struct Body<'a> {
    pub entry: u64,
    pub ops: Vec<Op>,
    /// Each operation's instruction, counted from `entry`.
    pub offsets: Vec<u32>,
    /// In reverse postorder: a block comes after all that lead to it, but for loops.
    pub blocks: Vec<Block>,
    /// The variables on the stack that hold pointers and whose address is taken, in order.
    pub locals: Vec<Range<i32>>,
    /// Inlined code whose stores the models want to see: its name, and the instruction that stands for its call.
    pub marked: Vec<(Range<u64>, &'a str, u64)>,
    /// The variables in which the runtime caches the outcomes of this function's type assertions.
    pub assertion_caches: Vec<u64>,
    /// A call that no block leads to, although it is no part of a panic. Some branch was then misread.
    pub unread: Option<u64>,
    /// The addresses of its jump tables.
    tables: Vec<u64>,
}

/// What the instructions before an indirect call show of the callee's signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The arguments take at least so many registers.
    pub registers: usize,
    pub uses_stack: bool,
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
    /// The program panics unless the two sides of the last comparison are equal, as in `x.(*T)`.
    Assert(usize),
    Branch {
        condition: Condition,
        taken: usize,
        otherwise: usize,
    },
    Switch {
        index: Register,
        cases: Vec<usize>,
    },
}

/// A longer loop is not run round by round.
const MAX_COUNTED_BLOCKS: usize = 12;
/// The compiler does not list a variable that has no pointers, so it is taken to be as large as this.
const PLAIN_LOCAL_BYTES: i32 = 64;

impl Exit {
    pub fn successors(&self) -> Vec<usize> {
        match self {
            Self::Stop | Self::Return => Vec::new(),
            Self::Goto(next) | Self::Assert(next) => vec![*next],
            Self::Branch { taken, otherwise, .. } => vec![*taken, *otherwise],
            Self::Switch { cases, .. } => cases.clone(),
        }
    }

    fn renumber(&mut self, number: impl Fn(usize) -> usize) {
        match self {
            Self::Stop | Self::Return => {}
            Self::Goto(next) | Self::Assert(next) => *next = number(*next),
            Self::Branch { taken, otherwise, .. } => {
                (*taken, *otherwise) = (number(*taken), number(*otherwise))
            }
            Self::Switch { cases, .. } => cases.iter_mut().for_each(|case| *case = number(*case)),
        }
    }
}

impl<'a> Body<'a> {
    pub fn read(
        executable: &'a Executable,
        isa: &dyn InstructionSet,
        policy: &dyn Policy,
        id: FunctionId,
    ) -> Self {
        let function = executable.function(id);
        let code = &function.code()[..function.code().len().min(limits::CODE_BYTES)];
        let wanted = function.inlined().filter(|call| policy.wants_stores_of(call.symbol));
        let mut body = Self {
            entry: function.entry(),
            ops: Vec::new(),
            offsets: Vec::new(),
            blocks: Vec::new(),
            locals: function.stack_objects(),
            marked: wanted.map(|call| (call.code, call.symbol.name, call.call)).collect(),
            assertion_caches: Vec::new(),
            unread: (code.len() < function.code().len()).then(|| function.entry()),
            tables: Vec::new(),
        };
        body.locals.sort_by_key(|local| local.start);
        let own = body.entry..body.entry + code.len() as u64;
        isa.lower(code, own.start, &mut |pc, op| match op {
            // A wrapper ends by jumping to the method that it wraps.
            Op::Jump { target } if !own.contains(&target) => body.push(pc, &[op, Op::Return]),
            Op::Call { target } => body.push_call(executable, isa, pc, target),
            Op::Switch { table, .. } => {
                body.tables.push(table);
                body.push(pc, &[op]);
            }
            _ => body.push(pc, &[op]),
        });
        body.push(own.end, &[Op::Stop]);
        body.ops.shrink_to_fit();
        body.tables.sort_unstable();
        body.cut(executable);
        body.drop_dead_ends();
        body.order(executable);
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
            "typeAssert" | "interfaceSwitch" => {
                let first = isa.arguments()[0];
                let descriptor = self.ops.iter().rev().take(32).find(|op| op.written() == Some(first));
                if let Some(Op::Address { address, .. }) = descriptor {
                    self.assertion_caches.push(*address);
                }
                self.push(pc, &[Op::Call { target }]);
            }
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
            Op::Switch { table, index } => Some(Exit::Switch { index, cases: self.cases(executable, table) }),
            _ => None,
        }
    }

    /// The operations that a jump table leads to. Its size cannot be taken from the code: a type switch masks a
    /// hash, and compares nothing. So it ends where the next table starts, or an entry leaves the function.
    fn cases(&self, executable: &Executable, table: u64) -> Vec<usize> {
        let next = self.tables.get(self.tables.partition_point(|start| *start <= table));
        let entries = (table..next.copied().unwrap_or(u64::MAX)).step_by(8);
        // Each case needs an instruction, but for those that share the default.
        let entries = entries.take(self.ops.len().max(256) * 4 / self.tables.len());
        entries.map_while(|entry| self.op_at(executable.memory.word(entry))).collect()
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
        let is_dead = |block: &Block| {
            matches!(block.exit, Exit::Stop) && !self.ops[block.ops.clone()].iter().any(|op| op.is_call())
        };
        let dead: Vec<bool> = self.blocks.iter().map(is_dead).collect();
        for block in &mut self.blocks {
            match block.exit {
                Exit::Branch { condition: Condition::Equal, taken: equal, otherwise: other }
                | Exit::Branch { condition: Condition::NotEqual, otherwise: equal, taken: other }
                    if dead[other] =>
                {
                    block.exit = Exit::Assert(equal)
                }
                Exit::Branch { taken, otherwise, .. } if dead[taken] => block.exit = Exit::Goto(otherwise),
                Exit::Branch { taken, otherwise, .. } if dead[otherwise] => block.exit = Exit::Goto(taken),
                _ => {}
            }
        }
    }

    fn order(&mut self, executable: &Executable) {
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
        let left_out = self.blocks.iter().zip(&is_seen).filter(|(_, is_seen)| !**is_seen);
        let mut ops = left_out.flat_map(|(block, _)| block.ops.clone());
        let unread = ops.find(|op| is_call_of_program(executable, self.ops[*op]));
        self.unread = self.unread.or(unread.map(|op| self.pc(op)));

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
                Exit::Goto(next) | Exit::Assert(next) => path.push(next),
                _ => break,
            }
        }
        None
    }

    /// Each address of text that is set right beside a number, which is then its length.
    pub fn likely_strings(&self, executable: &Executable) -> Vec<(u64, u32)> {
        let mut strings = Vec::new();
        for (index, op) in self.ops.iter().enumerate() {
            let Op::Address { address, .. } = *op else { continue };
            // On arm64 an address takes two operations, and the scheduler may put others between them.
            let beside = [1, -1, 2, -2, 3, -3]
                .into_iter()
                .filter_map(|by| self.ops.get(index.checked_add_signed(by)?));
            let mut lengths = beside.filter_map(|op| {
                if let Op::Constant { value: length @ 1..254, .. } = op { Some(*length as u32) } else { None }
            });
            let is_text = |length: &u32| {
                executable
                    .memory
                    .bytes(address, (*length).into())
                    .is_some_and(|it| it.iter().all(u8::is_ascii_graphic))
            };
            strings.extend(lengths.next().filter(is_text).map(|length| (address, length)));
        }
        strings
    }

    pub fn pc(&self, op: usize) -> u64 {
        self.entry + u64::from(self.offsets[op])
    }

    /// The variable with pointers that an offset of the frame lies in.
    pub fn listed_local(&self, offset: i32) -> Option<Range<i32>> {
        let after = self.locals.partition_point(|local| local.start <= offset);
        self.locals[..after].last().filter(|local| local.contains(&offset)).cloned()
    }

    /// The same, or the most that a variable without pointers may take from there.
    pub fn local_around(&self, offset: i32) -> Range<i32> {
        self.listed_local(offset).unwrap_or_else(|| {
            let next = self.locals.get(self.locals.partition_point(|local| local.start <= offset));
            let start = offset & !7;
            start..next.map_or(i32::MAX, |next| next.start).min(start + PLAIN_LOCAL_BYTES)
        })
    }
}

/// The runtime is also called on the paths that only a recovered panic or a growing stack takes.
fn is_call_of_program(executable: &Executable, op: Op) -> bool {
    let Op::Call { target } = op else { return op.is_call() };
    executable.function_around(target).is_some_and(|id| executable.function(id).symbol().package != "runtime")
}

/// How many of the registers for arguments and results surely hold one at the end of some operations. The
/// compiler sets no register for nothing, so one that is set and then not read is for the call or the return
/// that follows, and so are all before it.
pub fn unread_registers(ops: &[Op], registers: &[Register]) -> usize {
    let since_call = &ops[ops.iter().rposition(|op| op.is_call()).map_or(0, |call| call + 1)..];
    let is_unread = |register: &Register| {
        let last = since_call.iter().rev().find(|op| op.written() == Some(*register) || op.reads(*register));
        last.is_some_and(|op| op.written() == Some(*register))
    };
    registers.iter().rposition(is_unread).map_or(0, |last| last + 1)
}
