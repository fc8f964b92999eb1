//! An ELF file as the loader would lay it out. It uses program headers alone, since tools damage sections.

use object::LittleEndian;
use object::elf::{self, FileHeader64, Rela64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};

use crate::analysis::go::unreadable::Unreadable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    Amd64,
    Arm64,
}

impl Architecture {
    pub fn instruction_alignment(self) -> u64 {
        if self == Self::Arm64 { 4 } else { 1 }
    }
}

/// Reads outside the file give nothing or zero, so a wild pointer is harmless.
pub struct Memory<'a> {
    pub architecture: Architecture,
    pub segments: Vec<Segment<'a>>,
    /// The pointers that the loader fills in, sorted by where they go.
    relocations: Vec<(u64, u64)>,
}

pub struct Segment<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
}

/// Linkers write fewer than ten.
const MAX_SEGMENTS: usize = 32;
/// Sums of an address and a 32-bit offset cannot overflow below this.
const ADDRESS_MASK: u64 = (1 << 48) - 1;

impl<'a> Memory<'a> {
    pub fn load(file: &'a [u8]) -> Result<Self, Unreadable> {
        // The class and the byte order follow the magic.
        if matches!(file.get(4..6), Some([1, _] | [_, 2])) {
            return Err(Unreadable::OtherArchitecture);
        }
        let header = FileHeader64::<LittleEndian>::parse(file).map_err(|_| Unreadable::Damaged)?;
        let (architecture, relative) = match header.e_machine(LittleEndian) {
            elf::EM_X86_64 => (Architecture::Amd64, elf::R_X86_64_RELATIVE),
            elf::EM_AARCH64 => (Architecture::Arm64, elf::R_AARCH64_RELATIVE),
            _ => return Err(Unreadable::OtherArchitecture),
        };
        let headers = header.program_headers(LittleEndian, file).map_err(|_| Unreadable::Damaged)?;
        let mut memory = Self { architecture, segments: Vec::new(), relocations: Vec::new() };
        for header in headers.iter().filter(|header| header.p_type(LittleEndian) == elf::PT_LOAD) {
            let bytes = header.data(LittleEndian, file).map_err(|_| Unreadable::Damaged)?;
            let address = header.p_vaddr(LittleEndian);
            if address > ADDRESS_MASK || memory.segments.len() == MAX_SEGMENTS {
                return Err(Unreadable::Damaged);
            }
            memory.segments.push(Segment { address, bytes });
        }

        let dynamic = headers.iter().find_map(|header| header.dynamic(LittleEndian, file).ok().flatten());
        let entry = |tag| dynamic?.iter().find(|entry| entry.d_tag(LittleEndian) == tag);
        if let (Some(table), Some(size)) = (entry(elf::DT_RELA), entry(elf::DT_RELASZ)) {
            let table = memory.bytes(table.d_val(LittleEndian), size.d_val(LittleEndian));
            let entries = object::slice_from_all_bytes::<Rela64<LittleEndian>>(table.unwrap_or_default());
            for entry in entries.unwrap_or_default() {
                if entry.r_type(LittleEndian, false) == relative {
                    let value = entry.r_addend.get(LittleEndian) as u64;
                    memory.relocations.push((entry.r_offset.get(LittleEndian) & ADDRESS_MASK, value));
                }
            }
            memory.relocations.sort_unstable();
        }
        Ok(memory)
    }

    /// From an address to the end of its segment.
    pub fn tail(&self, address: u64) -> &'a [u8] {
        for segment in &self.segments {
            let offset = address.wrapping_sub(segment.address);
            if offset < segment.bytes.len() as u64 {
                return &segment.bytes[offset as usize..];
            }
        }
        &[]
    }

    pub fn bytes(&self, address: u64, length: u64) -> Option<&'a [u8]> {
        self.tail(address).get(..usize::try_from(length).ok()?)
    }

    fn array<const N: usize>(&self, address: u64) -> [u8; N] {
        self.tail(address).first_chunk().copied().unwrap_or([0; N])
    }

    pub fn u8(&self, address: u64) -> u8 {
        self.array::<1>(address)[0]
    }

    pub fn u16(&self, address: u64) -> u64 {
        u16::from_le_bytes(self.array(address)).into()
    }

    pub fn u32(&self, address: u64) -> u64 {
        u32::from_le_bytes(self.array(address)).into()
    }

    /// Eight bytes, after relocation.
    pub fn word(&self, address: u64) -> u64 {
        match u64::from_le_bytes(self.array(address)) {
            0 => match self.relocations.binary_search_by_key(&address, |(at, _)| *at) {
                Ok(index) => self.relocations[index].1,
                Err(_) => 0,
            },
            word => word,
        }
    }

    /// A word that is an address or a size, and so is safe to add to.
    pub fn pointer(&self, address: u64) -> u64 {
        self.word(address) & ADDRESS_MASK
    }

    /// The addresses at which these bytes are found. Data comes last in a file, so the search starts there.
    pub fn find<'s>(&'s self, needle: &'s [u8]) -> impl Iterator<Item = u64> + 's {
        self.segments.iter().rev().flat_map(move |segment| {
            memchr::memmem::find_iter(segment.bytes, needle).map(|offset| segment.address + offset as u64)
        })
    }

    /// The addresses of some of the words that point to `target`.
    pub fn pointers_to(&self, target: u64, limit: usize) -> Vec<u64> {
        let relocated = self.relocations.iter().filter(|(_, value)| *value == target).map(|(at, _)| *at);
        relocated.chain(self.find(&target.to_le_bytes())).take(limit).collect()
    }
}

/// Takes an unsigned LEB128 number from the front.
pub fn take_varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut number = 0;
    for shift in (0..35).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Takes bytes that follow their length from the front.
pub fn take_counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_varint(bytes)? as usize;
    bytes.split_off(..length)
}
