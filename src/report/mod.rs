//! A report as `-o json` prints it.

pub(crate) mod changes;
mod convert;
pub(crate) mod diff;
mod published;
pub(crate) mod sight;

pub use published::{Assessment, Cause, Check, Finding, Need, Omission, Report, Verdict, Watching};

pub use crate::model::{
    CallStep, ClusterName, Effect, Entry, Evidence, Level, Method, Origin, Outcome, ProbeUsed, Severity,
    Summary,
};
