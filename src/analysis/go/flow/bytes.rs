//! Fields that are smaller than a word. Memory is kept by the word, and the compiler copies neighbouring
//! booleans as one number, so a word can be taken apart into bytes and put together again.

use super::value::{Atom, Value, Values};

impl Values {
    /// One byte of a word, counted from the lowest.
    pub(super) fn byte(&mut self, word: Value, index: usize) -> Value {
        if word == Value::UNKNOWN || word == Value::NOTHING || word.is_zero() {
            return word;
        }
        let mut byte = self.map(word, |atom| match atom {
            Atom::Int(number) => Some(Atom::Int(number >> (8 * index) & 0xff)),
            Atom::Packed(_) => None,
            _ if index == 0 && !atom.needs_word() || atom.is_filler() => Some(atom),
            _ => Some(Atom::Unknown),
        });
        for case in self.cases(word).iter() {
            if let Atom::Packed(packed) = case.atom {
                let more = self.restrict(self.packed[packed][index], case.guard);
                byte = self.union(byte, more);
            }
        }
        byte
    }

    pub(super) fn is_packed(&self, word: Value) -> bool {
        self.any(word, |atom| matches!(atom, Atom::Packed(_)))
    }

    /// The first `width` bytes of a word that has no small fields.
    pub(super) fn truncated(&mut self, word: Value, width: u8) -> Value {
        self.map(word, |atom| match atom {
            Atom::Int(number) => Some(Atom::Int(truncate(number, width))),
            other => Some(other),
        })
    }

    /// What a register holds once these bytes are loaded into it.
    pub(super) fn combine(&mut self, bytes: &[Value]) -> Value {
        if bytes[1..].iter().all(|byte| byte.is_zero()) || bytes.iter().all(|byte| *byte == Value::UNKNOWN) {
            return bytes[0];
        }
        let numbers: Option<Vec<i64>> = bytes.iter().map(|byte| self.int(*byte)).collect();
        if let Some(numbers) = numbers {
            return self
                .one(Atom::Int(numbers.iter().rev().fold(0, |number, byte| number << 8 | byte & 0xff)));
        }
        self.pack(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(Value::ZERO)))
    }

    pub(super) fn pack(&mut self, bytes: [Value; 8]) -> Value {
        let packed = self.packed.add(bytes);
        self.one(Atom::Packed(packed))
    }

    /// A word with one byte replaced.
    pub(super) fn with_byte(&mut self, word: Value, index: usize, byte: Value) -> Value {
        let bytes: [Value; 8] =
            std::array::from_fn(|at| if at == index { byte } else { self.byte(word, at) });
        if bytes.iter().all(|byte| *byte == word) { word } else { self.pack(bytes) }
    }
}

pub fn truncate(number: i64, width: u8) -> i64 {
    if width >= 8 { number } else { number & ((1 << (8 * width)) - 1) }
}

/// The offset of the word that a byte lies in, and the byte's place in it.
pub fn split(offset: i32) -> (i32, usize) {
    (offset & !7, (offset & 7) as usize)
}
