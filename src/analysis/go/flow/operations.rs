//! What each operation that is no call does to the registers, the stack and the heap.

use super::body::Block;
use super::frame::Frame;
use super::interpreter::Interpreter;
use super::limits;
use super::value::{Atom, Value};
use crate::analysis::go::isa::{Op, Register};

impl<'a> Interpreter<'a> {
    fn read(&mut self, frame: &Frame, register: Register) -> Value {
        match register {
            Register::STACK => self.machine.values.one(Atom::Frame(frame.state.stack_pointer)),
            _ => frame.state.get(register),
        }
    }

    fn write(&mut self, frame: &mut Frame, register: Register, value: Value) {
        if register != Register::STACK {
            frame.state.set(register, value);
        } else if let Some(Atom::Frame(offset)) = self.machine.values.exact(value) {
            frame.state.stack_pointer = offset;
        }
    }

    pub(super) fn step(&mut self, frame: &mut Frame<'a>, op: Op, block: &Block) {
        let (to, value) = match op {
            Op::Constant { to, value } => (to, self.machine.values.one(Atom::Int(value))),
            Op::Address { to, address } => (to, self.machine.address(address)),
            Op::Move { to, from } => (to, self.read(frame, from)),
            Op::Forget { to } => (to, Value::UNKNOWN),
            Op::Add { to, from, amount } => {
                let from = self.read(frame, from);
                match self.machine.values.int(from).filter(|_| block.is_counted) {
                    Some(number) => (to, self.machine.values.one(Atom::Int(number.wrapping_add(amount)))),
                    None => (to, self.machine.add(from, amount)),
                }
            }
            Op::Sum { to, base, index, scale } => {
                let (base, scale) =
                    if base == index { (Value::ZERO, scale + 1) } else { (self.read(frame, base), scale) };
                let place = frame.body.pc(block.ops.start) + u64::from(self.machine.site.context.0);
                (to, self.machine.sum(&frame.body, base, frame.state.get(index), scale, place))
            }
            Op::Not { to, from } => {
                let flip = |atom| match atom {
                    Atom::Int(number) => Some(Atom::Int(number ^ 1)),
                    Atom::Unset => Some(Atom::Int(1)),
                    Atom::Reassigned => Some(atom),
                    _ => Some(Atom::Unknown),
                };
                (to, self.machine.values.map(frame.state.get(from), flip))
            }
            Op::Select { to, condition, yes, no } => {
                let (outcome, sides) =
                    (self.test(&frame.state, condition), [yes, no].map(|it| frame.state.get(it)));
                (to, self.machine.values.either([outcome.yes, outcome.no], sides))
            }
            Op::Load { to, base, offset, width } => {
                let place = self.machine.values.single(frame.state.get(base));
                frame.state.last_load =
                    place.and_then(|place| Some((to, self.machine.offset(place, offset)?)));
                (to, self.load(frame, base, offset, width))
            }
            Op::Store { from, base, offset, width } => return self.store(frame, from, base, offset, width),
            Op::CopyWords { to, from, count } => {
                let bytes = self.bytes_in(frame, count);
                frame.copy(&mut self.machine, frame.state.get(to), frame.state.get(from), bytes);
                self.step(frame, Op::Add { to: from, from, amount: bytes }, block);
                (to, self.machine.add(frame.state.get(to), bytes))
            }
            Op::ZeroWords { to, count } => {
                let bytes = self.bytes_in(frame, count);
                frame.clear(&mut self.machine, frame.state.get(to), bytes);
                (to, self.machine.add(frame.state.get(to), bytes))
            }
            Op::Compare { left, right } => {
                frame.state.compared = (left, right);
                return frame.state.comparison = (frame.state.get(left), frame.state.get(right));
            }
            Op::ForgetComparison => return frame.state.comparison = (Value::UNKNOWN, Value::UNKNOWN),
            _ => return,
        };
        self.write(frame, to, value);
    }

    /// The compiler copies and clears only by counts that it knows. Any other is taken to be past the limit.
    fn bytes_in(&self, frame: &Frame, count: Register) -> i64 {
        self.machine
            .values
            .int(frame.state.get(count))
            .map_or(limits::COPY_BYTES + 8, |words| words.saturating_mul(8))
    }

    fn load(&mut self, frame: &mut Frame, base: Register, offset: i64, width: u8) -> Value {
        match base {
            Register::ZERO => self.machine.load_static(offset as u64, width),
            Register::STACK => frame.load_slot(&mut self.machine, slot(frame, offset), width),
            _ => frame.load(&mut self.machine, frame.state.get(base), offset, width),
        }
    }

    fn store(&mut self, frame: &mut Frame<'a>, from: Register, base: Register, offset: i64, width: u8) {
        let value = self.read(frame, from);
        let (machine, marked) = (&mut self.machine, &frame.body.marked);
        let site = machine.site;
        if let Some((code, function, call)) =
            marked.get(marked.partition_point(|(code, ..)| code.end <= site.pc))
            && code.contains(&site.pc)
            && !machine.is_peeking
        {
            machine.site.pc = *call;
            self.library.stored(machine, function, value);
            machine.site = site;
        }
        match base {
            Register::STACK => frame.store_exactly(machine, Atom::Frame(slot(frame, offset)), value, width),
            _ if machine.is_peeking => {}
            Register::ZERO => frame.store_exactly(machine, Atom::Static(offset as u64), value, width),
            _ => frame.store(machine, frame.state.get(base), offset, value, width),
        }
    }
}

fn slot(frame: &Frame, offset: i64) -> i32 {
    frame.state.stack_pointer + offset.clamp(-limits::OFFSET, limits::OFFSET) as i32
}
