//! amd64, as Go's compiler writes it.

use iced_x86::{
    ConditionCode, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register as X86,
};

use super::op::{Condition, InstructionSet, Op, Register, Sign};

pub struct Amd64;

const AX: Register = Register(0);
const CX: Register = Register(1);
const DX: Register = Register(2);
const BX: Register = Register(3);
const SI: Register = Register(6);
const DI: Register = Register(7);

impl InstructionSet for Amd64 {
    fn lower(&self, code: &[u8], address: u64, emit: &mut dyn FnMut(u64, Op)) {
        let mut decoder = Decoder::with_ip(64, code, address, DecoderOptions::NONE);
        let mut lowering = Lowering { emit, instruction: Instruction::default(), table: 0 };
        while decoder.can_decode() {
            decoder.decode_out(&mut lowering.instruction);
            lowering.lower();
        }
    }

    fn arguments(&self) -> &'static [Register] {
        &[AX, BX, CX, DI, SI, Register(8), Register(9), Register(10), Register(11)]
    }

    fn closure(&self) -> Register {
        DX
    }

    fn outgoing_offset(&self) -> i32 {
        0
    }

    fn duff_copy(&self, skipped: u64) -> Vec<Op> {
        // It has 64 rounds of 14 bytes, and each copies two words.
        let count = Op::Constant { to: Register::LEFT, value: (64 - skipped as i64 / 14) * 2 };
        vec![count, Op::CopyWords { to: DI, from: SI, count: Register::LEFT }]
    }

    fn duff_zero(&self, skipped: u64) -> Vec<Op> {
        // It has 16 rounds of 23 bytes, and each clears eight words by four stores.
        // A caller that enters in the middle of a round moves DI back for the stores that it skips.
        let stores = (skipped as i64 % 23 + 1) / 5;
        vec![
            Op::Add { to: DI, from: DI, amount: 16 * stores },
            Op::Constant { to: Register::LEFT, value: (16 - skipped as i64 / 23) * 8 - 2 * stores },
            Op::ZeroWords { to: DI, count: Register::LEFT },
        ]
    }
}

struct Lowering<'a> {
    emit: &'a mut dyn FnMut(u64, Op),
    instruction: Instruction,
    /// The last address taken. The compiler takes that of a jump table right before the jump.
    table: u64,
}

impl Lowering<'_> {
    fn emit(&mut self, op: Op) {
        (self.emit)(self.instruction.ip(), op);
    }

    fn lower(&mut self) {
        match self.instruction.flow_control() {
            FlowControl::Next => self.compute(),
            FlowControl::ConditionalBranch => {
                let target = self.instruction.near_branch_target();
                self.emit(Op::Branch { condition: self.condition(), target });
            }
            FlowControl::UnconditionalBranch => {
                self.emit(Op::Jump { target: self.instruction.near_branch_target() });
            }
            FlowControl::IndirectBranch if self.instruction.memory_index_scale() == 8 => {
                let index = general(self.instruction.memory_index());
                self.emit(Op::Switch { table: self.table, index });
            }
            FlowControl::Call => self.emit(Op::Call { target: self.instruction.near_branch_target() }),
            FlowControl::IndirectCall => {
                let code = self.read(0, Register::LEFT);
                self.emit(Op::CallIndirect { code });
            }
            FlowControl::IndirectBranch => {
                let code = self.read(0, Register::LEFT);
                self.emit(Op::CallIndirect { code });
                self.emit(Op::Return);
            }
            FlowControl::Return => self.emit(Op::Return),
            _ => self.emit(Op::Stop),
        }
    }

    fn compute(&mut self) {
        use Mnemonic::*;
        let instruction = self.instruction;
        match instruction.mnemonic() {
            Nop => {}
            Mov | Movzx | Movsx | Movsxd => self.transfer(),
            Movups | Movaps | Movdqu | Movdqa => self.transfer_vector(),
            Lea => self.take_address(),
            Cmp => {
                let (left, right) = (self.read(0, Register::LEFT), self.read(1, Register::RIGHT));
                self.emit(Op::Compare { left, right });
            }
            Test if self.repeats_register() => {
                self.emit(Op::Compare { left: general(instruction.op0_register()), right: Register::ZERO });
            }
            Test | Bt | Ucomisd | Ucomiss => self.emit(Op::ForgetComparison),
            Push => self.emit(Op::Add { to: Register::STACK, from: Register::STACK, amount: -8 }),
            Pop => {
                self.emit(Op::Add { to: Register::STACK, from: Register::STACK, amount: 8 });
                self.forget();
            }
            Xchg if instruction.op0_kind() == OpKind::Register
                && instruction.op1_kind() == OpKind::Register =>
            {
                let (one, other) = (general(instruction.op0_register()), general(instruction.op1_register()));
                self.emit(Op::Move { to: Register::LEFT, from: one });
                self.emit(Op::Move { to: one, from: other });
                self.emit(Op::Move { to: other, from: Register::LEFT });
            }
            // An atomic operation writes both memory and a register.
            Xchg | Xadd | Cmpxchg => {
                self.forget();
                let to =
                    if instruction.mnemonic() == Cmpxchg { AX } else { general(instruction.op1_register()) };
                self.emit(Op::Forget { to });
                self.emit(Op::ForgetComparison);
            }
            Movsq if instruction.has_rep_prefix() => self.emit(Op::CopyWords { to: DI, from: SI, count: CX }),
            Stosq if instruction.has_rep_prefix() => self.emit(Op::ZeroWords { to: DI, count: CX }),
            _ if instruction.condition_code() != ConditionCode::None => self.select(),
            Mul | Div | Idiv | Imul if instruction.op_count() == 1 => {
                self.emit(Op::Forget { to: AX });
                self.emit(Op::Forget { to: DX });
                self.emit(Op::ForgetComparison);
            }
            _ => self.arithmetic(),
        }
    }

    fn arithmetic(&mut self) {
        use Mnemonic::*;
        let instruction = self.instruction;
        let to = general(instruction.op0_register());
        let other = general(instruction.op1_register());
        let scaled = |index, scale| Op::Sum { to, base: Register::ZERO, index, scale };
        let op = match (instruction.mnemonic(), self.immediate(instruction.op_count().saturating_sub(1))) {
            _ if to == Register::NOWHERE => None,
            (Xor, _) if self.repeats_register() => Some(Op::Constant { to, value: 0 }),
            (Xor, Some(1)) => Some(Op::Not { to, from: to }),
            (Add, Some(amount)) => Some(Op::Add { to, from: to, amount }),
            (Sub, Some(amount)) => Some(Op::Add { to, from: to, amount: amount.wrapping_neg() }),
            (Inc, _) => Some(Op::Add { to, from: to, amount: 1 }),
            (Dec, _) => Some(Op::Add { to, from: to, amount: -1 }),
            (Add, None) => Some(Op::Sum { to, base: to, index: self.read(1, Register::RIGHT), scale: 1 }),
            (Shl, Some(bits @ 0..16)) => Some(scaled(to, 1 << bits)),
            (Imul, Some(scale @ 0..65536)) => Some(scaled(other, scale as u32)),
            _ => None,
        };
        match op {
            Some(op) => self.emit(op),
            None => self.forget(),
        }
        // A loop that copies or clears a struct counts down to zero.
        if instruction.mnemonic() == Dec {
            self.emit(Op::Compare { left: to, right: Register::ZERO });
        } else if instruction.rflags_modified() != 0 {
            self.emit(Op::ForgetComparison);
        }
    }

    /// SETcc and CMOVcc.
    fn select(&mut self) {
        let condition = self.condition();
        if self.instruction.op_count() == 2 {
            let (to, yes) = (general(self.instruction.op0_register()), self.read(1, Register::RIGHT));
            return self.emit(Op::Select { to, condition, yes, no: to });
        }
        self.emit(Op::Constant { to: Register::RIGHT, value: 1 });
        self.emit(Op::Select { to: Register::LEFT, condition, yes: Register::RIGHT, no: Register::ZERO });
        self.write(Register::LEFT);
    }

    fn transfer(&mut self) {
        if self.instruction.op0_kind() == OpKind::Memory {
            let from = self.read(1, Register::LEFT);
            return self.write(from);
        }
        let to = general(self.instruction.op0_register());
        let from = self.read(1, to);
        if from != to {
            self.emit(Op::Move { to, from });
        }
    }

    fn transfer_vector(&mut self) {
        let (to, from) = (vector(self.instruction.op0_register()), vector(self.instruction.op1_register()));
        let operands = (self.instruction.op0_kind(), self.instruction.op1_kind());
        let is_move = operands == (OpKind::Register, OpKind::Register);
        let (base, start) = if is_move { (Register::ZERO, 0) } else { self.place() };
        for (half, (to, from)) in to.into_iter().zip(from).enumerate() {
            let offset = start.wrapping_add(8 * half as i64);
            self.emit(match operands {
                (OpKind::Memory, _) => Op::Store { from, base, offset, width: 8 },
                (_, OpKind::Memory) => Op::Load { to, base, offset, width: 8 },
                _ => Op::Move { to, from },
            });
        }
    }

    fn take_address(&mut self) {
        let to = general(self.instruction.op0_register());
        match self.place() {
            (Register::ZERO, address) => {
                self.table = address as u64;
                self.emit(Op::Address { to, address: address as u64 });
            }
            (from, amount) => self.emit(Op::Add { to, from, amount }),
        }
    }

    /// The memory operand, as a base and an offset.
    fn place(&mut self) -> (Register, i64) {
        let instruction = self.instruction;
        let offset = instruction.memory_displacement64() as i64;
        let base = match instruction.memory_base() {
            _ if instruction.has_segment_prefix() => Register::NOWHERE,
            X86::RIP | X86::None => Register::ZERO,
            base => general(base),
        };
        if instruction.memory_index() == X86::None {
            return (base, offset);
        }
        // The offset goes first, since it decides which variable on the stack is indexed.
        let (index, scale) = (general(instruction.memory_index()), instruction.memory_index_scale());
        if base == Register::STACK {
            self.emit(Op::Add { to: Register::PLACE, from: base, amount: offset });
            self.emit(Op::Sum { to: Register::PLACE, base: Register::PLACE, index, scale });
            return (Register::PLACE, 0);
        }
        self.emit(Op::Sum { to: Register::PLACE, base, index, scale });
        (Register::PLACE, offset)
    }

    /// The register that holds an operand: its own, or `spare`.
    fn read(&mut self, operand: u32, spare: Register) -> Register {
        if self.instruction.op_kind(operand) == OpKind::Register {
            return general(self.instruction.op_register(operand));
        }
        let op = match self.immediate(operand) {
            Some(value) => Op::Constant { to: spare, value },
            None => {
                let (base, offset) = self.place();
                Op::Load { to: spare, base, offset, width: self.width() }
            }
        };
        self.emit(op);
        spare
    }

    /// Puts a register's value in the first operand.
    fn write(&mut self, from: Register) {
        if self.instruction.op0_kind() == OpKind::Memory {
            let (base, offset) = self.place();
            self.emit(Op::Store { from, base, offset, width: self.width() });
        } else {
            self.emit(Op::Move { to: general(self.instruction.op0_register()), from });
        }
    }

    fn forget(&mut self) {
        match self.instruction.op0_register() {
            _ if self.instruction.op_count() == 0 => {}
            register if register.is_xmm() => {
                vector(register).into_iter().for_each(|to| self.emit(Op::Forget { to }))
            }
            _ => self.write(Register::NOWHERE),
        }
    }

    fn width(&self) -> u8 {
        self.instruction.memory_size().size().clamp(1, 8) as u8
    }

    fn immediate(&self, operand: u32) -> Option<i64> {
        self.instruction.try_immediate(operand).ok().map(|value| value as i64)
    }

    fn repeats_register(&self) -> bool {
        self.instruction.op0_register() != X86::None
            && self.instruction.op0_register() == self.instruction.op1_register()
    }

    fn condition(&self) -> Condition {
        match self.instruction.condition_code() {
            ConditionCode::e => Condition::Equal,
            ConditionCode::ne => Condition::NotEqual,
            ConditionCode::l => Condition::Less(Sign::Signed),
            ConditionCode::b => Condition::Less(Sign::Unsigned),
            ConditionCode::le => Condition::LessOrEqual(Sign::Signed),
            ConditionCode::be => Condition::LessOrEqual(Sign::Unsigned),
            ConditionCode::g => Condition::Greater(Sign::Signed),
            ConditionCode::a => Condition::Greater(Sign::Unsigned),
            ConditionCode::ge => Condition::GreaterOrEqual(Sign::Signed),
            ConditionCode::ae => Condition::GreaterOrEqual(Sign::Unsigned),
            _ => Condition::Other,
        }
    }
}

fn general(register: X86) -> Register {
    match register.full_register() {
        X86::RSP => Register::STACK,
        full if full.is_gpr64() => Register(full.number() as u8),
        _ => Register::NOWHERE,
    }
}

fn vector(register: X86) -> [Register; 2] {
    match register {
        // Go keeps it zero.
        X86::XMM15 => [Register::ZERO; 2],
        _ if register.is_xmm() => Register::vector(register.number() as u8),
        _ => [Register::NOWHERE; 2],
    }
}
