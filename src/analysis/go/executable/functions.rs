//! The pclntab: each function's name, code, lines and inlined calls. See `runtime/symtab.go`.

use std::ops::Range;

use super::layout::{Format, Layout};
use super::memory::{Memory, take_varint};
use super::symbol::Symbol;

/// An index into the table of functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub u32);

#[derive(Clone, Copy)]
pub struct Function<'a> {
    memory: &'a Memory<'a>,
    layout: &'a Layout,
    /// Its entry in the table: an offset of code and an offset of a `_func`.
    slot: u64,
}

/// Code that the compiler copied in from another function.
pub struct Inlined<'a> {
    pub code: Range<u64>,
    pub symbol: Symbol<'a>,
    /// An instruction that has the line of the call.
    pub call: u64,
}

// Offsets in a `_func`.
const NAME: u64 = 4;
const ARGUMENT_BYTES: u64 = 8;
const FILE_TABLE: u64 = 20;
const LINE_TABLE: u64 = 24;
const TABLE_COUNT: u64 = 28;
const UNIT: u64 = 32;

// Indexes of its tables and data, from `internal/abi/symtab.go`.
const INLINE_INDEX_TABLE: u64 = 2;
const STACK_OBJECTS: u64 = 2;
const INLINE_TREE: u64 = 3;
const ARGUMENT_INFO: u64 = 5;

const MAX_NAME: usize = 1 << 16;
const MAX_STACK_OBJECTS: u64 = 4096;

impl<'a> Function<'a> {
    pub fn new(memory: &'a Memory<'a>, layout: &'a Layout, id: FunctionId) -> Self {
        Self { memory, layout, slot: layout.functions + 8 * u64::from(id.0) }
    }

    fn record(self) -> u64 {
        self.layout.functions + self.memory.u32(self.slot + 4)
    }

    fn field(self, offset: u64) -> u64 {
        self.memory.u32(self.record() + offset)
    }

    pub fn entry(self) -> u64 {
        self.layout.text + self.memory.u32(self.slot)
    }

    pub fn code(self) -> &'a [u8] {
        let length = self.memory.u32(self.slot + 8).saturating_sub(self.memory.u32(self.slot));
        self.memory.bytes(self.entry(), length).unwrap_or_default()
    }

    pub fn name(self) -> &'a str {
        self.string(self.layout.function_names + self.field(NAME))
    }

    pub fn symbol(self) -> Symbol<'a> {
        Symbol::parse(self.name())
    }

    fn string(self, address: u64) -> &'a str {
        let tail = self.memory.tail(address);
        let length = memchr::memchr(0, &tail[..tail.len().min(MAX_NAME)]).unwrap_or(0);
        str::from_utf8(&tail[..length]).unwrap_or_default()
    }

    /// The stack space for arguments and results, with room for those that come in registers.
    pub fn argument_bytes(self) -> i32 {
        (self.field(ARGUMENT_BYTES) as i32).clamp(0, 1 << 16)
    }

    /// At least as many as the registers that carry its arguments.
    pub fn argument_words(self) -> usize {
        // Small arguments share a word of stack but not a register. The list for tracebacks has each one.
        self.argument_slots().len().max(self.argument_bytes() as usize / 8)
    }

    /// Where its first arguments are on the stack, or are saved to if they come in registers.
    pub fn argument_slots(self) -> Vec<Range<i32>> {
        let mut slots = Vec::new();
        let mut info = self.data(ARGUMENT_INFO).map_or(&[][..], |at| self.memory.tail(at)).iter().take(171);
        while let Some(&byte) = info.next() {
            match byte {
                0xff => break,
                0xf0.. => {}
                offset => {
                    slots.extend(info.next().map(|size| offset.into()..i32::from(offset) + i32::from(*size)))
                }
            }
        }
        slots
    }

    /// The variables whose address is taken, as offsets from the stack pointer at entry.
    pub fn stack_objects(self) -> Vec<Range<i32>> {
        let Some(table) = self.data(STACK_OBJECTS) else { return Vec::new() };
        let object = |index: u64| {
            let record = table + 8 + 16 * index;
            let offset = (self.memory.u32(record) as i32).clamp(-1 << 24, 1 << 24);
            // Locals end below the saved frame pointer, and arguments start above the return address.
            let start = if offset < 0 { offset - 8 } else { offset + 8 };
            start..start + self.memory.u32(record + 4).min(1 << 24) as i32
        };
        (0..self.memory.word(table).min(MAX_STACK_OBJECTS)).map(object).collect()
    }

    /// The file and line of an instruction.
    pub fn line(self, pc: u64) -> (&'a str, u32) {
        let at = |table| self.ranges(self.field(table)).find(|(code, _)| code.contains(&pc));
        let (Some((_, file)), Some((_, line))) = (at(FILE_TABLE), at(LINE_TABLE)) else { return ("", 0) };
        let name = self.memory.u32(self.layout.units + 4 * (self.field(UNIT) + u64::from(file as u32)));
        (self.string(self.layout.files + name), line as u32)
    }

    /// Each stretch of inlined code, with the innermost function that it came from.
    pub fn inlined(self) -> impl Iterator<Item = Inlined<'a>> {
        self.inline_indexes().filter_map(move |(code, index)| self.inline_node(code, index))
    }

    pub fn inlined_at(self, pc: u64) -> Option<Inlined<'a>> {
        let (code, index) = self.inline_indexes().find(|(code, _)| code.contains(&pc))?;
        self.inline_node(code, index)
    }

    fn inline_indexes(self) -> impl Iterator<Item = (Range<u64>, i32)> {
        let has_table = self.field(TABLE_COUNT) > INLINE_INDEX_TABLE;
        self.ranges(if has_table { self.field(self.fixed_size() + 4 * INLINE_INDEX_TABLE) } else { 0 })
    }

    fn inline_node(self, code: Range<u64>, index: i32) -> Option<Inlined<'a>> {
        let (size, name) = if self.layout.format == Format::Go118 { (20, 12) } else { (16, 4) };
        let node = size * u64::try_from(index).ok()? + self.data(INLINE_TREE)?;
        let symbol = Symbol::parse(self.string(self.layout.function_names + self.memory.u32(node + name)));
        Some(Inlined { code, symbol, call: self.entry() + self.memory.u32(node + name + 4) })
    }

    fn fixed_size(self) -> u64 {
        if self.layout.format == Format::Go118 { 40 } else { 44 }
    }

    fn data(self, index: u64) -> Option<u64> {
        let count = self.memory.u8(self.record() + self.fixed_size() - 1);
        let offset = self.field(self.fixed_size() + 4 * (self.field(TABLE_COUNT) + index));
        (index < count.into() && offset != u64::from(u32::MAX)).then(|| self.layout.function_data + offset)
    }

    /// Decodes a table of values by instruction, which is stored as differences.
    fn ranges(self, table: u64) -> impl Iterator<Item = (Range<u64>, i32)> {
        let mut bytes = if table == 0 { &[] } else { self.memory.tail(self.layout.pc_tables + table) };
        let (mut pc, mut value) = (self.entry(), -1i32);
        let (entry, end) = (pc, pc + self.code().len() as u64);
        let quantum = self.memory.architecture.instruction_alignment();
        std::iter::from_fn(move || {
            let zigzag = take_varint(&mut bytes).filter(|change| *change != 0 || pc == entry)?;
            value = value.wrapping_add((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32));
            let start = pc;
            pc += quantum * u64::from(take_varint(&mut bytes)?);
            (start < pc && start < end).then_some((start..pc, value))
        })
    }
}
