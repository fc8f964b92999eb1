//! The RBAC engine: who is granted what and by which binding, why a check is refused, and the
//! smallest rules that would allow it. Nothing here does I/O.

mod diagnose;
mod excess;
#[cfg(test)]
pub mod fixtures;
mod grants;
mod lint;
mod policy;
mod related;
mod risk;
mod synthesize;
#[cfg(test)]
mod tests;

pub use diagnose::Diagnosis;
pub use excess::{Excess, ExcessKind, excess};
pub use grants::Grants;
pub use lint::lint;
pub use policy::{Policy, Role, RoleId, refusal};
pub use related::{Likeness, Lookalike, RelatedRbac, is_for_others, unused};
pub use risk::{danger, power};
pub use synthesize::{Bundle, ExplainedRule, Placement, synthesize};
