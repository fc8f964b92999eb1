//! The words that every other module shares. Nothing here does I/O.

mod access;
mod assessment;
mod call_path;
mod check;
mod circumstances;
mod discovery;
mod error;
mod finding;
mod namespaces;
mod need;
mod omission;
mod origin;
mod outcome;
mod profile;
mod provenance;
mod report;
mod rule;
mod selector;
mod subject;
pub mod text;

pub use access::{Access, Resource, STANDARD_VERBS, Scope, Target};
pub use assessment::{Assessment, Method, NOTHING_REQUIRED, Summary};
pub use call_path::{CallPath, CallStep, Entry};
pub use check::{AllowedBy, Cause, CauseCode, Check, Evidence, Purpose, Verdict};
pub use circumstances::{Circumstances, ClusterName, GrantSource};
pub use discovery::{ApiResource, Discovery, Resolved};
pub use error::RunError;
pub use finding::{Finding, FindingCode, Severity};
pub use namespaces::Namespaces;
pub use need::{BindingWrite, Need, NeedScope, Requirement, ResourceName, RoleKind, RoleWrite, Watching};
pub use omission::{Omission, OmissionKind, OmissionStatus};
pub use origin::Origin;
pub use outcome::{Blocker, Failure, Outcome, outcome};
pub use profile::{AccountKind, Coverage, Extent, ProbeUsed, Profile, WatchBasis, WatchScope, WorkloadId};
pub use provenance::{Basis, Effect, Level, NeededBy, Provenance, SourceKind, Trust};
pub use report::Report;
pub use rule::PolicyRule;
pub use selector::{Labels, Selector};
pub use subject::{Subject, check_namespace_name, is_dns_subdomain, is_namespace_name};

/// The `apiVersion` of probe files and reports.
pub const API_VERSION: &str = "rbac-probe/v1";

/// The API group of Roles and their bindings.
pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
