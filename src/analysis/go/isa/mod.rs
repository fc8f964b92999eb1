//! Lowers machine code to a few neutral operations. Nothing outside this folder knows an instruction set.

mod amd64;
mod arm64;
mod op;

pub use op::{ALL_REGISTERS, Condition, GENERAL_REGISTERS, InstructionSet, Op, Register, Sign};

use super::executable::Architecture;

pub fn instruction_set(architecture: Architecture) -> &'static dyn InstructionSet {
    match architecture {
        Architecture::Amd64 => &amd64::Amd64,
        Architecture::Arm64 => &arm64::Arm64,
    }
}
