//! Words by offset: the slots of a frame, or the fields of an object.

use std::ops::Range;

use super::value::Value;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cells(pub Vec<(i32, Value)>);

impl Cells {
    fn position(&self, offset: i32) -> usize {
        self.0.partition_point(|(at, _)| *at < offset)
    }

    pub fn get(&self, offset: i32) -> Option<Value> {
        self.0.get(self.position(offset)).filter(|(at, _)| *at == offset).map(|(_, value)| *value)
    }

    pub fn within(&self, range: Range<i32>) -> &[(i32, Value)] {
        let rest = &self.0[self.position(range.start)..];
        &rest[..rest.iter().take_while(|(at, _)| *at < range.end).count()]
    }

    pub fn set(&mut self, offset: i32, value: Value) {
        let position = self.position(offset);
        match self.0.get_mut(position) {
            Some(cell) if cell.0 == offset => cell.1 = value,
            _ => self.0.insert(position, (offset, value)),
        }
    }

    pub fn clear(&mut self, range: Range<i32>) {
        let start = self.position(range.start);
        let count = self.within(range).len();
        self.0.drain(start..start + count);
    }

    /// The cells in a range, counted from its start.
    pub fn cut(&self, range: Range<i32>) -> Self {
        Self(self.within(range.clone()).iter().map(|(at, value)| (at - range.start, *value)).collect())
    }

    /// Joins each offset's two values. A missing one is unknown.
    pub fn join(&self, other: &Self, mut join: impl FnMut(Value, Value) -> Value) -> Self {
        let (mut ours, mut theirs) = (&self.0[..], &other.0[..]);
        let mut joined = Vec::with_capacity(ours.len());
        loop {
            // Two paths through a large frame differ in few of its slots.
            let same = ours.iter().zip(theirs).take_while(|(one, other)| one == other).count();
            joined.extend_from_slice(&ours[..same]);
            (ours, theirs) = (&ours[same..], &theirs[same..]);

            let Some(offset) = ours.first().into_iter().chain(theirs.first()).map(|(at, _)| *at).min() else {
                break;
            };
            let value = join(take(&mut ours, offset), take(&mut theirs, offset));
            if value != Value::UNKNOWN {
                joined.push((offset, value));
            }
        }
        Self(joined)
    }
}

/// Takes the first cell's value if it is at this offset.
fn take(cells: &mut &[(i32, Value)], offset: i32) -> Value {
    match cells {
        [(at, value), rest @ ..] if *at == offset => {
            *cells = rest;
            *value
        }
        _ => Value::UNKNOWN,
    }
}
