//! What to change: the grants that close the gaps, the least that would do, and those to take away.

mod caution;
mod excess;
mod fix;
mod generate;
mod proposal;

pub use excess::{Account, ExcessReport, excess};
pub use fix::{FixOptions, fix};
pub use generate::{GenerateOptions, generate};
pub use proposal::{Advice, Form, Proposal};
