//! A method's bytecode, lowered to the few operations that move references.

use std::rc::Rc;

use noak::reader::attributes::RawInstruction;

use super::names::{ClassId, Type};

pub struct Code {
    pub ops: Vec<Op>,
    /// The line of each operation, or 0.
    pub lines: Vec<u16>,
    pub handlers: Vec<Handler>,
    pub locals: usize,
    /// For each operation, whether a jump or an exception can lead there.
    pub is_target: Vec<bool>,
    /// For each operation, whether the method can return without it.
    pub is_conditional: Vec<bool>,
}

/// Positions among the operations.
pub struct Handler {
    pub range: std::ops::Range<usize>,
    pub target: usize,
}

pub enum Op {
    /// It pops and pushes so many slots, which hold no reference.
    Plain(usize, usize),
    Load(usize),
    Store(usize),
    Text(Rc<str>),
    Literal(ClassId),
    New,
    /// It pops the length of so many dimensions.
    NewArray(usize),
    ArrayLoad,
    ArrayStore,
    Cast(Type),
    /// Copies the top `count` slots to beneath `depth` more.
    Dup {
        count: usize,
        depth: usize,
    },
    Swap,
    Read(Field),
    Write(Field),
    Invoke(Rc<Call>),
    /// Makes a function object, whose one method has this name, from values of these types.
    Lambda {
        method: Rc<str>,
        body: Rc<Call>,
        captures: Vec<Type>,
    },
    /// Any other `invokedynamic`, such as one that joins strings.
    Computed {
        pops: usize,
        result: Type,
    },
    Jump {
        pops: usize,
        targets: Vec<usize>,
        may_go_on: bool,
    },
    /// With a reference, or without.
    Return(bool),
    Throw,
}

pub struct Field {
    pub owner: ClassId,
    pub name: Rc<str>,
    pub of_type: Type,
    pub is_static: bool,
}

/// The method that an instruction names.
#[derive(Clone)]
pub struct Call {
    pub dispatch: Dispatch,
    pub owner: ClassId,
    pub name: Rc<str>,
    pub descriptor: Rc<str>,
    pub parameters: Vec<Type>,
    pub result: Type,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dispatch {
    Static,
    /// A constructor, a private method, or `super`'s.
    Direct,
    Virtual,
    /// `Thing::new`.
    Constructor,
}

impl Call {
    pub fn has_receiver(&self) -> bool {
        matches!(self.dispatch, Dispatch::Direct | Dispatch::Virtual)
    }
}

impl Code {
    pub(super) fn new(ops: Vec<Op>, lines: Vec<u16>, handlers: Vec<Handler>, locals: usize) -> Self {
        let mut is_target = vec![false; ops.len() + 1];
        for handler in &handlers {
            (is_target[handler.range.start], is_target[handler.target]) = (true, true);
        }
        let (mut is_conditional, mut skipped_until) = (Vec::new(), 0);
        for (at, op) in ops.iter().enumerate() {
            is_conditional.push(at < skipped_until);
            match op {
                Op::Jump { targets, .. } => {
                    for target in targets {
                        (is_target[*target], skipped_until) = (true, skipped_until.max(*target));
                    }
                }
                Op::Return(_) => skipped_until = ops.len(),
                _ => {}
            }
        }
        Self { ops, lines, handlers, locals, is_target, is_conditional }
    }
}

/// What an instruction comes to if it names no constant. `target` gives the position at an offset from it.
pub(super) fn lower(instruction: &RawInstruction, target: impl Fn(i32) -> Option<usize>) -> Option<Op> {
    use RawInstruction::*;
    let jump = |pops, offsets: Vec<i32>, may_go_on| {
        Some(Op::Jump { pops, targets: offsets.into_iter().map(&target).collect::<Option<_>>()?, may_go_on })
    };
    Some(match *instruction {
        ALoad { index } => Op::Load(index.into()),
        ALoadW { index } => Op::Load(index.into()),
        ALoad0 => Op::Load(0),
        ALoad1 => Op::Load(1),
        ALoad2 => Op::Load(2),
        ALoad3 => Op::Load(3),
        AStore { index } => Op::Store(index.into()),
        AStoreW { index } => Op::Store(index.into()),
        AStore0 => Op::Store(0),
        AStore1 => Op::Store(1),
        AStore2 => Op::Store(2),
        AStore3 => Op::Store(3),
        AALoad => Op::ArrayLoad,
        AAStore => Op::ArrayStore,
        ANewArray { .. } => Op::NewArray(1),
        MultiANewArray { dimensions, .. } => Op::NewArray(dimensions.into()),
        Dup => Op::Dup { count: 1, depth: 0 },
        DupX1 => Op::Dup { count: 1, depth: 1 },
        DupX2 => Op::Dup { count: 1, depth: 2 },
        Dup2 => Op::Dup { count: 2, depth: 0 },
        Dup2X1 => Op::Dup { count: 2, depth: 1 },
        Dup2X2 => Op::Dup { count: 2, depth: 2 },
        Swap => Op::Swap,
        AReturn => Op::Return(true),
        Return | IReturn | LReturn | FReturn | DReturn => Op::Return(false),
        AThrow => Op::Throw,
        Goto { offset } => jump(0, vec![offset.into()], false)?,
        GotoW { offset } => jump(0, vec![offset], false)?,
        // Before Java 6, `finally` was a subroutine. It is taken for a branch, whose `ret` ends it.
        JSr { offset } => jump(0, vec![offset.into()], true)?,
        JSrW { offset } => jump(0, vec![offset], true)?,
        Ret { .. } | RetW { .. } => Op::Throw,
        IfEq { offset }
        | IfNe { offset }
        | IfLt { offset }
        | IfGe { offset }
        | IfGt { offset }
        | IfLe { offset }
        | IfNull { offset }
        | IfNonNull { offset } => jump(1, vec![offset.into()], true)?,
        IfACmpEq { offset }
        | IfACmpNe { offset }
        | IfICmpEq { offset }
        | IfICmpNe { offset }
        | IfICmpLt { offset }
        | IfICmpGe { offset }
        | IfICmpGt { offset }
        | IfICmpLe { offset } => jump(2, vec![offset.into()], true)?,
        LookupSwitch(ref table) => {
            jump(1, table.pairs().map(|it| it.offset()).chain([table.default_offset()]).collect(), false)?
        }
        TableSwitch(ref table) => {
            jump(1, table.pairs().map(|it| it.offset()).chain([table.default_offset()]).collect(), false)?
        }
        _ => {
            let (pops, pushes) = slots_of_plain(instruction);
            Op::Plain(pops, pushes)
        }
    })
}

/// The slots that it pops and pushes, from chapter 6 of the JVM's specification.
#[rustfmt::skip]
fn slots_of_plain(instruction: &RawInstruction) -> (usize, usize) {
    use RawInstruction::*;
    match instruction {
        AConstNull | IConstM1 | IConst0 | IConst1 | IConst2 | IConst3 | IConst4 | IConst5 | FConst0 | FConst1 | FConst2
        | BIPush { .. } | SIPush { .. } | ILoad { .. } | ILoadW { .. } | ILoad0 | ILoad1 | ILoad2 | ILoad3
        | FLoad { .. } | FLoadW { .. } | FLoad0 | FLoad1 | FLoad2 | FLoad3 => (0, 1),
        LConst0 | LConst1 | DConst0 | DConst1 | LdC2W { .. } | LLoad { .. } | LLoadW { .. } | LLoad0 | LLoad1 | LLoad2
        | LLoad3 | DLoad { .. } | DLoadW { .. } | DLoad0 | DLoad1 | DLoad2 | DLoad3 => (0, 2),
        Pop | MonitorEnter | MonitorExit | IStore { .. } | IStoreW { .. } | IStore0 | IStore1 | IStore2 | IStore3
        | FStore { .. } | FStoreW { .. } | FStore0 | FStore1 | FStore2 | FStore3 => (1, 0),
        INeg | FNeg | I2B | I2C | I2S | I2F | F2I | ArrayLength | InstanceOf { .. } | NewArray { .. } => (1, 1),
        I2L | I2D | F2L | F2D => (1, 2),
        Pop2 | LStore { .. } | LStoreW { .. } | LStore0 | LStore1 | LStore2 | LStore3
        | DStore { .. } | DStoreW { .. } | DStore0 | DStore1 | DStore2 | DStore3 => (2, 0),
        IALoad | FALoad | BALoad | CALoad | SALoad | IAdd | ISub | IMul | IDiv | IRem | IAnd | IOr | IXor | IShL | IShR
        | IUShR | FAdd | FSub | FMul | FDiv | FRem | FCmpG | FCmpL | L2I | L2F | D2I | D2F => (2, 1),
        LALoad | DALoad | LNeg | DNeg | L2D | D2L => (2, 2),
        IAStore | FAStore | BAStore | CAStore | SAStore => (3, 0),
        LShL | LShR | LUShR => (3, 2),
        LAStore | DAStore => (4, 0),
        LCmp | DCmpG | DCmpL => (4, 1),
        LAdd | LSub | LMul | LDiv | LRem | LAnd | LOr | LXor | DAdd | DSub | DMul | DDiv | DRem => (4, 2),
        _ => (0, 0),
    }
}
