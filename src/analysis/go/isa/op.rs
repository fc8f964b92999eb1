//! The neutral operations, and what an instruction set must say about itself.

/// Numbers below [`GENERAL_REGISTERS`] are the machine's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u8);

pub const GENERAL_REGISTERS: usize = 32;
pub const ALL_REGISTERS: usize = 102;

impl Register {
    pub const STACK: Self = Self(96);
    /// Reads as zero. As a base, it makes the offset an address.
    pub const ZERO: Self = Self(97);
    /// These hold the parts of one instruction.
    pub const LEFT: Self = Self(98);
    pub const RIGHT: Self = Self(99);
    pub const PLACE: Self = Self(100);
    /// Takes results that nothing reads.
    pub const NOWHERE: Self = Self(101);

    /// The two words of a vector register. The compiler copies structs through them.
    pub fn vector(number: u8) -> [Self; 2] {
        let low = GENERAL_REGISTERS as u8 + 2 * (number % 32);
        [Self(low), Self(low + 1)]
    }
}

/// How the two sides of the last comparison relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Less(Sign),
    LessOrEqual(Sign),
    Greater(Sign),
    GreaterOrEqual(Sign),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Constant {
        to: Register,
        value: i64,
    },
    Address {
        to: Register,
        address: u64,
    },
    Move {
        to: Register,
        from: Register,
    },
    Add {
        to: Register,
        from: Register,
        amount: i64,
    },
    /// `to = base + index * scale`
    Sum {
        to: Register,
        base: Register,
        index: Register,
        scale: u32,
    },
    /// Flips a boolean.
    Not {
        to: Register,
        from: Register,
    },
    /// Any other result.
    Forget {
        to: Register,
    },
    Load {
        to: Register,
        base: Register,
        offset: i64,
        width: u8,
    },
    Store {
        from: Register,
        base: Register,
        offset: i64,
        width: u8,
    },
    /// Copies `count` words. Both pointers end up past them.
    CopyWords {
        to: Register,
        from: Register,
        count: Register,
    },
    ZeroWords {
        to: Register,
        count: Register,
    },
    Compare {
        left: Register,
        right: Register,
    },
    ForgetComparison,
    /// `to = if condition { yes } else { no }`
    Select {
        to: Register,
        condition: Condition,
        yes: Register,
        no: Register,
    },
    Branch {
        condition: Condition,
        target: u64,
    },
    Jump {
        target: u64,
    },
    /// Jumps through a table of addresses.
    Switch {
        table: u64,
        index: Register,
    },
    Call {
        target: u64,
    },
    CallIndirect {
        code: Register,
    },
    Return,
    /// Execution does not go on from here.
    Stop,
}

impl Op {
    /// The register that it sets, but for those that a call does.
    pub fn written(self) -> Option<Register> {
        match self {
            Self::Constant { to, .. }
            | Self::Address { to, .. }
            | Self::Move { to, .. }
            | Self::Add { to, .. }
            | Self::Sum { to, .. }
            | Self::Not { to, .. }
            | Self::Forget { to }
            | Self::Load { to, .. }
            | Self::Select { to, .. } => Some(to),
            _ => None,
        }
    }

    pub fn reads(self, register: Register) -> bool {
        match self {
            Self::Move { from, .. } | Self::Add { from, .. } | Self::Not { from, .. } => from == register,
            Self::Load { base, .. } => base == register,
            Self::Switch { index, .. } => index == register,
            Self::CallIndirect { code } => code == register,
            Self::Sum { base: one, index: other, .. }
            | Self::Store { from: one, base: other, .. }
            | Self::ZeroWords { to: one, count: other }
            | Self::Compare { left: one, right: other }
            | Self::Select { yes: one, no: other, .. } => one == register || other == register,
            Self::CopyWords { to, from, count } => [to, from, count].contains(&register),
            _ => false,
        }
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call { .. } | Self::CallIndirect { .. })
    }
}

/// An instruction set, with Go's conventions for it. See `cmd/compile/abi-internal.md`.
pub trait InstructionSet {
    /// Calls `emit` with each operation of the code, and the address of its instruction.
    fn lower(&self, code: &[u8], address: u64, emit: &mut dyn FnMut(u64, Op));

    /// The registers that carry integer arguments and results, in order.
    fn arguments(&self) -> &'static [Register];

    /// The register that points to a closure while it is called.
    fn closure(&self) -> Register;

    /// How far above the stack pointer a caller puts the arguments that go on the stack.
    fn outgoing_offset(&self) -> i32;

    /// What a call does that enters `runtime.duffcopy` so many bytes after its start.
    fn duff_copy(&self, skipped: u64) -> Vec<Op>;

    /// The same for `runtime.duffzero`.
    fn duff_zero(&self, skipped: u64) -> Vec<Op>;
}
