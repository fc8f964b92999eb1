//! The RBAC engine: who is granted what and by which binding, why a check is refused, and the
//! smallest rules that would allow it. Nothing here does I/O.

mod diagnose;
mod excess;
#[cfg(test)]
pub mod fixtures;
mod grants;
mod index;
mod lint;
mod policy;
mod reach;
mod related;
mod risk;
mod synthesize;
#[cfg(test)]
mod tests;

pub use diagnose::Diagnosis;
pub use excess::{Excess, ExcessKind, beyond, excess, risk_of};
pub use grants::Grants;
pub use lint::lint;
pub use policy::{Policy, Role, RoleId, refusal};
pub use reach::{Reach, reach};
pub use related::{Likeness, Lookalike, RelatedRbac, unbound_watchers};
pub use risk::{danger, power};
pub use synthesize::{Bundle, ExplainedRule, Placement, synthesize};
