//! Where OLM has the operator of a ClusterServiceVersion watch.

use super::state::Snapshot;
use crate::manifests::Kind;
use crate::model::{RunError, WatchBasis, WatchScope, Watching};
use crate::olm::{Csv, OperatorGroup};
use crate::probe::Watched;

pub struct Targets {
    pub scope: WatchScope,
    /// The account that the OperatorGroup has run the install.
    pub scoped_account: Option<String>,
    /// The caller may not list OperatorGroups.
    pub is_group_hidden: bool,
}

impl Snapshot<'_> {
    /// By the flags of the run, or else the OperatorGroup, or else the CSV itself.
    pub async fn targets(&self, csv: &Csv, given: Option<&Watched>) -> Result<Targets, RunError> {
        let (groups, is_group_hidden) = match self.list(Kind::OperatorGroup, &csv.object.namespace).await {
            Err(error) if error.is_forbidden() => (Vec::new(), true),
            groups => (groups?, false),
        };
        let group = groups.first().map(OperatorGroup::of).transpose()?;
        let scope = match (given, &group) {
            (Some(given), _) => WatchScope {
                watching: self.watching(&given.request),
                basis: given.basis,
                source: given.source.clone(),
            },
            (None, Some(group)) => WatchScope {
                watching: self.watching(&group.targets),
                basis: WatchBasis::Stated,
                source: format!("OperatorGroup {}", group.name),
            },
            (None, None) => csv.own_targets(),
        };
        if let Watching::Unknown(reason) = scope.watching {
            return Err(RunError::Unanswered(reason));
        }
        Ok(Targets { scope, scoped_account: group.and_then(|group| group.scoped_account), is_group_hidden })
    }
}
