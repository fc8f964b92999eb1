//! Every cap of the analysis, with what happens when it is reached.
//!
//! A cap either *widens* the result, which then allows more than the program can do, or records a *loss* with
//! its place. None may drop anything in silence.

/// Work per byte of the file, in rough operations, and in all. Past it the analysis stops with a loss.
pub const FUEL_PER_BYTE: i64 = 16;
pub const FUEL: i64 = 1_200_000_000;
/// The memory of all sets of values. Fuel does not bound it, since one operation may make a large set.
/// Past it the analysis stops with a loss.
pub const VALUE_BYTES: usize = 160 << 20;
/// How often one context runs. Past it the context keeps its last result, and that is a loss.
pub const RUNS: u32 = 400;
/// From this run on, a context's new results are added to its old ones, so that they can only grow.
pub const EXACT_RUNS: u32 = 12;
/// The code of one function. The rest is a loss.
pub const CODE_BYTES: usize = 4 << 20;

/// The atoms of one value. Those past it escape, and the value may be anything.
pub const ATOMS: usize = 128;
/// The pointers of one value to objects of one type. Past it they escape, and the value may be any such object.
pub const INSTANCES: usize = 16;
/// The numbers of one value. Past it the value may be any number.
pub const INTS: usize = 8;
/// How often one run visits a block before whatever still changes there may be anything.
pub const VISITS: u8 = 12;
/// The blocks that a loop with a known count is run for, round by round, before it is treated as any other.
pub const COUNTED_STEPS: usize = 4096;
/// Runs inside one another. Deeper calls wait in the queue, so that this program's own stack stays small.
pub const DEPTH: usize = 40;

/// Offsets in one object. A pointer that is moved further escapes.
pub const OFFSET: i64 = 1 << 24;
/// The bytes of one copy. Past them the source escapes, and so does the destination.
pub const COPY_BYTES: i64 = 8192;
/// The elements of an array in the file or on the stack. With more, the array escapes.
pub const ELEMENTS: u32 = 128;
/// The strings that one concatenation gives, and the length of each. Past them the result is unknown.
pub const TEXTS: usize = 8;
pub const TEXT_BYTES: usize = 253;

/// The steps of one operation on guards, and the nodes of all. Past them the result is `Guard::MAYBE`.
pub const GUARD_STEPS: u32 = 1000;
pub const VALUE_GUARD_STEPS: u32 = 32;
pub const GUARD_NODES: usize = 500_000;
/// The nodes of a guard on the items of a list. Past them it is `Guard::MAYBE` outside its loop.
pub const ITEM_GUARD_NODES: usize = 200;
/// How often the guards in one cell may change. Past it they become `Guard::MAYBE`.
pub const CELL_CHANGES: u32 = 48;
/// How often the guard of one context may grow. Past it the context may run under any settings.
pub const GUARD_CHANGES: u16 = 400;

/// Library functions inside one another whose code is looked at for the types of results. Past it a result
/// is unknown.
pub const PEEK_DEPTH: usize = 4;
/// The entries of a table of results that were worked out before. A full one is emptied, which only costs time.
pub const MEMO: usize = 450_000;
