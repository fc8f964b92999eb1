//! arm64, as Go's compiler writes it.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{
    InstDecoder, Instruction, Opcode, Operand, SIMDSizeCode, ShiftStyle, SizeCode,
};

use super::op::{Condition, GENERAL_REGISTERS, InstructionSet, Op, Register, Sign};

pub struct Arm64;

const ARGUMENTS: [Register; 16] = {
    let mut registers = [Register(0); 16];
    let mut number = 0;
    while number < registers.len() {
        registers[number] = Register(number as u8);
        number += 1;
    }
    registers
};

impl InstructionSet for Arm64 {
    fn lower(&self, code: &[u8], address: u64, emit: &mut dyn FnMut(u64, Op)) {
        let decoder = InstDecoder::default();
        let mut lowering = Lowering { emit, pc: address, known: Default::default(), table: None };
        for word in code.chunks_exact(4) {
            match decoder.decode(&mut U8Reader::new(word)) {
                Ok(instruction) => lowering.lower(&instruction),
                Err(_) => lowering.emit(Op::Stop),
            }
            lowering.pc += 4;
        }
    }

    fn arguments(&self) -> &'static [Register] {
        &ARGUMENTS
    }

    fn closure(&self) -> Register {
        Register(26)
    }

    fn outgoing_offset(&self) -> i32 {
        8
    }

    fn duff_copy(&self, skipped: u64) -> Vec<Op> {
        // It has 64 rounds of two instructions, and each copies two words.
        let count = Op::Constant { to: Register::LEFT, value: (64 - skipped as i64 / 8) * 2 };
        vec![count, Op::CopyWords { to: Register(21), from: Register(20), count: Register::LEFT }]
    }

    fn duff_zero(&self, skipped: u64) -> Vec<Op> {
        // It has 64 instructions, and each clears two words.
        let count = Op::Constant { to: Register::LEFT, value: (64 - skipped as i64 / 4) * 2 };
        vec![count, Op::ZeroWords { to: Register(20), count: Register::LEFT }]
    }
}

/// Addresses and long constants take several instructions, so their first parts are remembered.
#[derive(Clone, Copy, Default)]
enum Known {
    #[default]
    Nothing,
    Page(u64),
    Address(u64),
    Constant(i64),
}

struct Lowering<'a> {
    emit: &'a mut dyn FnMut(u64, Op),
    pc: u64,
    known: [Known; GENERAL_REGISTERS],
    /// The address and the index of the last load from a table.
    table: Option<(u64, Register)>,
}

impl Lowering<'_> {
    fn emit(&mut self, op: Op) {
        match op {
            Op::Constant { to, value } => self.remember(to, Known::Constant(value)),
            Op::Address { to, address } => self.remember(to, Known::Address(address)),
            Op::Call { .. } | Op::CallIndirect { .. } | Op::Jump { .. } | Op::Return => {
                self.known = Default::default();
            }
            _ => self.remember(op.written().unwrap_or(Register::NOWHERE), Known::Nothing),
        }
        (self.emit)(self.pc, op);
    }

    fn remember(&mut self, register: Register, known: Known) {
        if let Some(slot) = self.known.get_mut(usize::from(register.0)) {
            *slot = known;
        }
    }

    fn known(&self, register: Register) -> Known {
        self.known.get(usize::from(register.0)).copied().unwrap_or_default()
    }

    fn lower(&mut self, instruction: &Instruction) {
        use Opcode::*;
        let [first, second, third, _] = instruction.operands;
        let table = self.table.take();
        match instruction.opcode {
            B => self.emit(Op::Jump { target: self.target(first) }),
            BL => self.emit(Op::Call { target: self.target(first) }),
            BLR => self.emit(Op::CallIndirect { code: register(first) }),
            BR => match table {
                Some((table, index)) => self.emit(Op::Switch { table, index }),
                None => {
                    self.emit(Op::CallIndirect { code: register(first) });
                    self.emit(Op::Return);
                }
            },
            RET => self.emit(Op::Return),
            BRK | UDF => self.emit(Op::Stop),
            Bcc(code) => self.emit(Op::Branch { condition: condition(code), target: self.target(first) }),
            CBZ => self.branch_on_zero(first, Condition::Equal, second),
            CBNZ => self.branch_on_zero(first, Condition::NotEqual, second),
            // The lowest bit is a boolean.
            TBZ if immediate(second) == Some(0) => self.branch_on_zero(first, Condition::Equal, third),
            TBNZ if immediate(second) == Some(0) => self.branch_on_zero(first, Condition::NotEqual, third),
            // The highest bit is the sign.
            TBZ if immediate(second) == Some(63) => {
                self.branch_on_zero(first, Condition::GreaterOrEqual(Sign::Signed), third)
            }
            TBNZ if immediate(second) == Some(63) => {
                self.branch_on_zero(first, Condition::Less(Sign::Signed), third)
            }
            TBZ | TBNZ => self.emit(Op::Branch { condition: Condition::Other, target: self.target(third) }),

            LDR | LDUR => self.access(Access::Load, &[first], second, None),
            LDRB | LDURB | LDRSB | LDURSB => self.access(Access::Load, &[first], second, Some(1)),
            LDRH | LDURH | LDRSH | LDURSH => self.access(Access::Load, &[first], second, Some(2)),
            LDRSW | LDURSW => self.access(Access::Load, &[first], second, Some(4)),
            LDP => self.access(Access::Load, &[first, second], third, None),
            LDAR => self.access(Access::Load, &[first], second, None),
            STR | STUR | STLR => self.access(Access::Store, &[first], second, None),
            STRB | STURB | STLRB => self.access(Access::Store, &[first], second, Some(1)),
            STRH | STURH => self.access(Access::Store, &[first], second, Some(2)),
            STP => self.access(Access::Store, &[first, second], third, None),

            // An atomic operation writes both memory and a register. A program has each in two forms, for
            // processors with and without these, so the other form need not be known.
            SWP(_) | SWPB(_) | CAS(_) | LDADD(_) | LDSET(_) | LDCLR(_) => {
                self.emit(Op::Forget { to: register(first) });
                self.emit(Op::Forget { to: register(second) });
                self.access(
                    Access::Store,
                    &[first],
                    third,
                    matches!(instruction.opcode, SWPB(_)).then_some(1),
                );
            }

            HINT | DMB(_) | PRFM => {}
            CCMP | CCMN | FCMP | FCMPE => self.emit(Op::ForgetComparison),
            _ => self.compute(instruction),
        }
    }

    fn compute(&mut self, instruction: &Instruction) {
        use Opcode::*;
        let [first, second, third, fourth] = instruction.operands;
        let (to, from) = (register(first), register(second));
        let op = match (instruction.opcode, immediate(third)) {
            (ADRP, _) => {
                self.emit(Op::Forget { to });
                return self.remember(to, Known::Page(self.target(second).wrapping_sub(self.pc & 0xfff)));
            }
            (MOVZ, _) => immediate(second).map(|value| Op::Constant { to, value }),
            (MOVN, _) => immediate(second).map(|value| Op::Constant { to, value: !value }),
            (MOVK, _) => match (self.known(to), second) {
                (Known::Constant(old), Operand::ImmShift(part, shift @ 0..64)) => {
                    Some(Op::Constant { to, value: old & !(0xffff << shift) | i64::from(part) << shift })
                }
                _ => None,
            },
            (ORR, Some(value)) if from == Register::ZERO => Some(Op::Constant { to, value }),
            (ORR, None) if from == Register::ZERO && scale(third) == Some(1) => {
                Some(Op::Move { to, from: register(third) })
            }
            (EOR, Some(1)) => Some(Op::Not { to, from }),
            (ADD, Some(amount)) => Some(match self.known(from) {
                Known::Page(page) => Op::Address { to, address: page.wrapping_add_signed(amount) },
                _ => Op::Add { to, from, amount },
            }),
            (ADD, None) => {
                scale(third).map(|scale| Op::Sum { to, base: from, index: register(third), scale })
            }
            (SUB, Some(amount)) => Some(Op::Add { to, from, amount: amount.wrapping_neg() }),
            (SUB, None) => match self.known(register(third)) {
                // A large frame's size does not fit in the instruction.
                Known::Constant(size) if from == Register::STACK => {
                    Some(Op::Add { to, from, amount: size.wrapping_neg() })
                }
                _ => None,
            },
            (SUBS, _) => return self.subtract_and_compare(to, from, third),
            // Zero extension, and a shift to the left.
            (UBFM, Some(0)) => Some(Op::Move { to, from }),
            (UBFM, Some(rotation @ 49..64)) if immediate(fourth) == Some(rotation - 1) => {
                Some(Op::Sum { to, base: Register::ZERO, index: from, scale: 1 << (64 - rotation) })
            }
            (CSEL, _) => Some(Op::Select { to, condition: selector(fourth), yes: from, no: register(third) }),
            (CSINC, _) if register(third) == Register::ZERO => {
                self.emit(Op::Constant { to: Register::RIGHT, value: 1 });
                Some(Op::Select { to, condition: selector(fourth), yes: from, no: Register::RIGHT })
            }
            _ => None,
        };
        self.emit(op.unwrap_or(Op::Forget { to }));
        if matches!(instruction.opcode, ADDS | ANDS | BICS | ADCS | SBCS) {
            self.emit(Op::ForgetComparison);
        }
    }

    fn subtract_and_compare(&mut self, to: Register, left: Register, right: Operand) {
        if let Some(value) = immediate(right) {
            self.emit(Op::Constant { to: Register::RIGHT, value });
            self.emit(Op::Compare { left, right: Register::RIGHT });
            return self.emit(Op::Add { to, from: left, amount: value.wrapping_neg() });
        }
        self.emit(match scale(right) {
            Some(1) => Op::Compare { left, right: register(right) },
            _ => Op::ForgetComparison,
        });
        self.emit(Op::Forget { to });
    }

    fn branch_on_zero(&mut self, tested: Operand, condition: Condition, target: Operand) {
        self.emit(Op::Compare { left: register(tested), right: Register::ZERO });
        self.emit(Op::Branch { condition, target: self.target(target) });
    }

    fn target(&self, operand: Operand) -> u64 {
        let Operand::PCOffset(offset) = operand else { return 0 };
        self.pc.wrapping_add_signed(offset)
    }

    fn access(&mut self, access: Access, registers: &[Operand], place: Operand, width: Option<u8>) {
        let (mut base, mut offset, step) = self.place(place);
        let stepped = base;
        if let Known::Page(page) = self.known(base) {
            (base, offset) = (Register::ZERO, offset.wrapping_add(page as i64));
        } else if access == Access::Load && registers.len() == 2 && register(registers[0]) == base {
            self.emit(Op::Move { to: Register::PLACE, from: base });
            base = Register::PLACE;
        }
        for (register, own_width) in registers.iter().flat_map(|operand| words(*operand)).flatten() {
            let width = width.unwrap_or(own_width);
            self.emit(match access {
                Access::Load => Op::Load { to: register, base, offset, width },
                Access::Store => Op::Store { from: register, base, offset, width },
            });
            offset = offset.wrapping_add(width.into());
        }
        if step != 0 {
            self.emit(Op::Add { to: stepped, from: stepped, amount: step });
        }
    }

    /// A memory operand as a base, an offset, and what is added to the base afterwards.
    fn place(&mut self, operand: Operand) -> (Register, i64, i64) {
        let base = |number| register(Operand::RegisterOrSP(SizeCode::X, number));
        match operand {
            Operand::RegPreIndex(number, offset, false) => (base(number), offset.into(), 0),
            Operand::RegPreIndex(number, offset, true) => (base(number), offset.into(), offset.into()),
            Operand::RegPostIndex(number, step) => (base(number), 0, step.into()),
            Operand::RegRegOffset(number, index, size, _, shift @ 0..16) => {
                let index = register(Operand::Register(size, index));
                if let Known::Address(table) = self.known(base(number)) {
                    self.emit(Op::Move { to: Register::LEFT, from: index });
                    self.table = Some((table, Register::LEFT));
                }
                self.emit(Op::Sum { to: Register::PLACE, base: base(number), index, scale: 1 << shift });
                (Register::PLACE, 0, 0)
            }
            _ => (Register::NOWHERE, 0, 0),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Load,
    Store,
}

fn register(operand: Operand) -> Register {
    match operand {
        Operand::RegisterOrSP(_, 31) => Register::STACK,
        Operand::Register(_, 31) | Operand::RegShift(_, _, _, 31) => Register::ZERO,
        Operand::Register(_, number @ 0..31)
        | Operand::RegisterOrSP(_, number @ 0..31)
        | Operand::RegShift(_, _, _, number @ 0..31) => Register(number as u8),
        Operand::SIMDRegister(_, number) => Register::vector(number as u8)[0],
        _ => Register::NOWHERE,
    }
}

/// The one or two words of a register that is loaded or stored, each with its width.
fn words(operand: Operand) -> [Option<(Register, u8)>; 2] {
    match operand {
        Operand::SIMDRegister(SIMDSizeCode::Q, number) => {
            Register::vector(number as u8).map(|half| Some((half, 8)))
        }
        Operand::Register(SizeCode::W, _) | Operand::SIMDRegister(SIMDSizeCode::S, _) => {
            [Some((register(operand), 4)), None]
        }
        _ => [Some((register(operand), 8)), None],
    }
}

fn immediate(operand: Operand) -> Option<i64> {
    match operand {
        Operand::Immediate(value) => Some(value.into()),
        Operand::Imm16(value) => Some(value.into()),
        Operand::Imm64(value) => Some(value as i64),
        Operand::ImmShift(value, shift) => i64::from(value).checked_shl(shift.into()),
        _ => None,
    }
}

/// What a register operand is multiplied by.
fn scale(operand: Operand) -> Option<u32> {
    match operand {
        Operand::Register(..) => Some(1),
        Operand::RegShift(ShiftStyle::LSL | ShiftStyle::UXTX, shift @ 0..16, ..) => Some(1 << shift),
        _ => None,
    }
}

fn selector(operand: Operand) -> Condition {
    let Operand::ConditionCode(code) = operand else { return Condition::Other };
    condition(code)
}

fn condition(code: u8) -> Condition {
    match code {
        0 => Condition::Equal,
        1 => Condition::NotEqual,
        2 => Condition::GreaterOrEqual(Sign::Unsigned),
        3 => Condition::Less(Sign::Unsigned),
        8 => Condition::Greater(Sign::Unsigned),
        9 => Condition::LessOrEqual(Sign::Unsigned),
        10 => Condition::GreaterOrEqual(Sign::Signed),
        11 => Condition::Less(Sign::Signed),
        12 => Condition::Greater(Sign::Signed),
        13 => Condition::LessOrEqual(Sign::Signed),
        _ => Condition::Other,
    }
}
