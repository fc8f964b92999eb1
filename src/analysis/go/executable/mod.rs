//! The tables of a Go executable. Stripping leaves them, because the runtime needs them.

mod build_info;
mod functions;
mod index;
mod layout;
mod memory;
mod symbol;
mod types;

pub use build_info::BuildInfo;
pub use functions::{Function, FunctionId};
pub use index::TypeIndex;
pub use memory::{Architecture, Memory};
pub use symbol::Symbol;
pub use types::{Field, Kind, Method, Type, TypeId, Types};

use super::unreadable::{MAX_BYTES, Unreadable};
use layout::{Format, Layout};

/// The Go releases that are known. A newer one is read if its tables check out.
const OLDEST_MINOR: u32 = 18;
const NEWEST_MINOR: u32 = 27;

const ELF_MAGIC: &[u8] = b"\x7fELF";

pub struct Executable<'a> {
    pub memory: Memory<'a>,
    pub build: BuildInfo,
    /// The size of the file.
    pub size: usize,
    layout: Layout,
    /// Where each function starts, in order, and where the last one ends.
    entries: Vec<u32>,
}

/// Whether a file starts as an executable of any system does. A few hundred bytes are enough.
pub fn is_executable(head: &[u8]) -> bool {
    head.starts_with(ELF_MAGIC) || other_system(head).is_some()
}

fn other_system(head: &[u8]) -> Option<&'static str> {
    match head {
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 1..=8, ..] => Some("macOS"),
        // Text may start with these letters too, but holds no zero.
        [b'M', b'Z', rest @ ..] if rest.iter().take(62).any(|byte| *byte == 0) => Some("Windows"),
        [0, b'a', b's', b'm', ..] => Some("WebAssembly"),
        _ => None,
    }
}

impl<'a> Executable<'a> {
    /// What it was built from, whichever release of Go built it.
    pub fn build_of(file: &[u8]) -> Option<BuildInfo> {
        BuildInfo::find(&Memory::load(file).ok()?)
    }

    pub fn open(file: &'a [u8]) -> Result<Self, Unreadable> {
        if file.len() as u64 > MAX_BYTES {
            return Err(Unreadable::TooLarge);
        }
        if !file.starts_with(ELF_MAGIC) {
            return Err(other_system(file).map_or(Unreadable::NotGo, Unreadable::OtherSystem));
        }
        // UPX signs the space after the program headers.
        if memchr::memmem::find(&file[..file.len().min(1024)], b"UPX!").is_some() {
            return Err(Unreadable::Packed);
        }
        let memory = Memory::load(file)?;
        let build = BuildInfo::find(&memory);
        let failure = match build.as_ref().map(|build| (build.minor(), build.go.clone())) {
            Some((Some(minor), go)) if minor < OLDEST_MINOR => return Err(Unreadable::TooOld(go)),
            Some((Some(minor), go)) if minor > NEWEST_MINOR => Unreadable::TooNew(go),
            Some(_) => Unreadable::Obfuscated,
            None => Unreadable::NotGo,
        };
        let Some(layout) = Layout::find(&memory) else { return Err(failure) };
        let entry = |index| memory.u32(layout.functions + 8 * index) as u32;
        let entries = (0..=layout.function_count).map(entry).collect();
        let executable = Self { build: build.unwrap_or_default(), size: file.len(), memory, layout, entries };
        match failure {
            _ if executable.checks_out() => Ok(executable),
            Unreadable::NotGo => Err(Unreadable::Obfuscated),
            failure => Err(failure),
        }
    }

    /// Whether things that every Go program has read as they should.
    fn checks_out(&self) -> bool {
        let goroutine = self.types().named().find(|ty| ty.is("runtime", "g"));
        let main = self.function_named("runtime.main").map(|id| self.function(id));
        self.entries.is_sorted()
            && goroutine.and_then(|ty| ty.field("stack.hi")).is_some_and(|field| field.offset == 8)
            && main.is_some_and(|main| main.inlined().any(|call| call.symbol.package == "runtime"))
    }

    pub fn types(&self) -> Types<'_> {
        let is_go_118 = self.layout.format == Format::Go118 && self.build.minor() == Some(18);
        let (start, end) = (self.layout.types.start, self.layout.types.end);
        Types { memory: &self.memory, start, end, field_offset_shift: is_go_118.into() }
    }

    pub fn function(&self, id: FunctionId) -> Function<'_> {
        Function::new(&self.memory, &self.layout, id)
    }

    pub fn functions(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.layout.function_count as u32).map(FunctionId)
    }

    pub fn function_named(&self, name: &str) -> Option<FunctionId> {
        self.functions().find(|id| self.function(*id).name() == name)
    }

    /// The function that an address lies in.
    pub fn function_around(&self, address: u64) -> Option<FunctionId> {
        let offset = u32::try_from(address.checked_sub(self.layout.text)?).ok()?;
        if offset >= *self.entries.last()? {
            return None;
        }
        let index = self.entries.partition_point(|entry| *entry <= offset).checked_sub(1)?;
        Some(FunctionId(index as u32))
    }

    /// The function that starts at an address.
    pub fn function_at(&self, address: u64) -> Option<FunctionId> {
        self.function_around(address).filter(|id| self.function(*id).entry() == address)
    }

    /// The code that an interface runs for a method of a concrete type.
    pub fn implementation(&self, concrete: Type, method: &str) -> Option<FunctionId> {
        self.function_at(self.layout.text + concrete.method(method)?.code?)
    }

    pub fn is_variable(&self, address: u64) -> bool {
        self.layout.variables.contains(&address)
    }

    /// Whether an address is among the variables that start as zero and hold no pointers.
    pub fn is_plain_variable(&self, address: u64) -> bool {
        self.layout.plain_variables.contains(&address)
    }

    /// Whether a number may be the address of something in the program.
    pub fn is_address(&self, number: u64) -> bool {
        number >= self.layout.text.min(self.layout.types.start)
            && (self.is_variable(number) || !self.memory.tail(number).is_empty())
    }
}
