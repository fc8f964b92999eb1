//! The reader of programs on its own, with what only its developers need.

#[path = "../../../src/analysis/mod.rs"]
pub mod analysis;
pub mod show;
