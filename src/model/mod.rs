//! The words that every other module shares. Nothing here does I/O.

mod access;
mod check;
mod discovery;
mod finding;
mod need;
mod origin;
mod provenance;
mod report;
mod rule;
mod selector;
mod subject;
pub mod text;

pub use access::{Access, Resource, STANDARD_VERBS, Scope, Target};
pub use check::{Cause, CauseCode, Check, Evidence, Purpose, Verdict};
pub use discovery::{ApiResource, Discovery, Resolved};
pub use finding::{Finding, FindingCode, Severity};
pub use need::{BindingWrite, Need, NeedScope, Requirement, ResourceName, RoleKind, RoleWrite, Watching};
pub use origin::Origin;
pub use provenance::{Basis, Effect, Level, Provenance};
pub use report::{Assessment, Method, Outcome, ProbeUsed, Profile, Report, Summary, WorkloadId};
pub use rule::PolicyRule;
pub use selector::{Labels, Selector};
pub use subject::{Subject, is_namespace_name};

/// The `apiVersion` of probe files and reports.
pub const API_VERSION: &str = "rbac-probe/v1";

/// The API group of Roles and their bindings.
pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
