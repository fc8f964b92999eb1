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

/// How the two sides of the last comparison relate. Signs are not told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Other,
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
    /// Jumps through a table of `cases` addresses.
    Switch {
        table: u64,
        index: Register,
        cases: u16,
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
