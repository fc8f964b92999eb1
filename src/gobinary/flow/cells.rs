//! Values by offset: the slots of a frame, or the fields of an object.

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
        let (mut ours, mut theirs) = (self.0.iter().peekable(), other.0.iter().peekable());
        let mut joined = Vec::with_capacity(self.0.len());
        while let Some(offset) = [ours.peek(), theirs.peek()].into_iter().flatten().map(|(at, _)| *at).min() {
            let one = ours.next_if(|(at, _)| *at == offset).map_or(Value::UNKNOWN, |(_, value)| *value);
            let other = theirs.next_if(|(at, _)| *at == offset).map_or(Value::UNKNOWN, |(_, value)| *value);
            let value = if one == other { one } else { join(one, other) };
            if !value.is_empty() {
                joined.push((offset, value));
            }
        }
        Self(joined)
    }
}
