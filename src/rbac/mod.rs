//! The RBAC engine: who is granted what and by which binding, why a check is refused, and the
//! smallest rules that would allow it. Nothing here does I/O.

mod aggregation;
mod dangers;
mod diagnose;
mod excess;
#[cfg(test)]
pub mod fixtures;
mod grants;
mod hashed;
mod index;
mod lint;
mod near_misses;
mod objects;
mod policy;
mod reach;
mod related;
mod risk;
mod rule_index;
mod synthesize;
#[cfg(test)]
mod tests;
mod unused;

pub use dangers::{Danger, dangers, power};
pub use diagnose::Diagnosis;
pub use excess::{Excess, ExcessKind, beyond, excess, risk_of};
pub use grants::{Grant, Grants, Held};
pub use lint::lint;
pub use objects::{Binding, Role, RoleId};
pub use policy::{Policy, refusal};
pub use reach::{Administrators, Reach, reach};
pub use related::{Likeness, Lookalike, RelatedRbac, unbound_watchers};
pub use risk::{Power, Risk, is_wildcard, risk};
pub use rule_index::{About, RuleIndex};
pub use synthesize::{Bundle, ExplainedRule, Placement, object_name, synthesize};
