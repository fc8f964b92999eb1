//! Finds the pclntab by its magic, and the moduledata by its pointer to it. See `runtime/symtab.go`.

use std::ops::Range;

use super::memory::Memory;

/// The formats of the pclntab that are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Go118,
    Go120,
}

/// Where the runtime's tables are.
pub struct Layout {
    pub format: Format,
    pub function_count: u64,
    pub function_names: u64,
    pub units: u64,
    pub files: u64,
    pub pc_tables: u64,
    pub functions: u64,
    pub text: u64,
    pub types: Range<u64>,
    /// What a function's data offsets count from.
    pub function_data: u64,
    /// The package-level variables. All other memory is constant.
    pub variables: Range<u64>,
    /// Those of them that start as zero and hold no pointers.
    pub plain_variables: Range<u64>,
}

/// A program that reads Go binaries, or embeds one, holds the magic more than once.
const MAX_CANDIDATES: usize = 16;

impl Layout {
    pub fn find(memory: &Memory) -> Option<Self> {
        for (format, magic) in [(Format::Go120, 0xf1), (Format::Go118, 0xf0)] {
            let magic = [magic, 0xff, 0xff, 0xff, 0, 0];
            let headers = memory.find(&magic).filter(|at| memory.u8(at + 7) == 8);
            for header in headers.take(MAX_CANDIDATES) {
                let modules = memory.pointers_to(header, MAX_CANDIDATES);
                if let Some(layout) = modules.iter().find_map(|at| Self::read(memory, format, header, *at)) {
                    return Some(layout);
                }
            }
        }
        None
    }

    fn read(memory: &Memory, format: Format, header: u64, module: u64) -> Option<Self> {
        let table = |index: u64| header + memory.pointer(header + 8 * index);
        let field = |index: u64| memory.pointer(module + 8 * index);
        if field(1) != table(4) {
            return None;
        }
        // Go 1.20 put two words for coverage before these.
        let end = if format == Format::Go118 { 32 } else { 34 };
        let (types, after_types) = (field(end + 3), end + 4);
        // Go 1.27 put a length between the two ends of the types, and two words for itabs after them.
        let (types_end, function_data) = match field(after_types) < types {
            true => (field(after_types + 1), field(after_types + 5)),
            false => (field(after_types), field(after_types + 2)),
        };
        let layout = Self {
            format,
            function_count: memory.pointer(header + 8),
            function_names: table(4),
            units: table(5),
            files: table(6),
            pc_tables: table(7),
            functions: table(8),
            text: field(22),
            types: types..types_end,
            function_data,
            variables: field(24).min(field(26))..field(end).max(field(31)),
            plain_variables: field(30)..field(31),
        };
        memory.bytes(layout.functions, 8 * layout.function_count + 4)?;
        Some(layout)
    }
}
