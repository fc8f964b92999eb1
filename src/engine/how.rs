//! How a run checks, whoever it checks.

use crate::authorizer::Asking;
use crate::gather::Gathered;
use crate::model::OmissionKind;
use crate::plan::Tally;

#[derive(Clone, Debug, Default)]
pub struct How {
    pub asking: Asking,
    /// Optional checks count as required, and warnings as errors.
    pub strict: bool,
    /// The omissions that do not stop a pass.
    pub accept: Vec<OmissionKind>,
    pub dry_run_roles: bool,
    /// The user says that the OwnerReferencesPermissionEnforcement admission plugin is on.
    pub enforces_owners: bool,
    /// More columns, for comparison.
    pub shown: Vec<String>,
}

/// What the subjects of one run share.
pub struct Batch {
    pub subjects: usize,
    pub planned: Tally,
}

impl Batch {
    pub fn of(gathered: &Gathered) -> Self {
        Self { subjects: gathered.subjects.len(), planned: Tally::default() }
    }
}
