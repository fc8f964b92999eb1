//! Where OLM has the operator of a ClusterServiceVersion watch.

use super::state::Snapshot;
use crate::manifests::Kind;
use crate::model::{Finding, FindingCode, RunError, Severity, WatchBasis, WatchScope, Watching};
use crate::olm::{Csv, OperatorGroup};
use crate::probe::Watched;

pub struct Targets {
    pub scope: WatchScope,
    /// The account that the OperatorGroup has run the install.
    pub scoped_account: Option<String>,
    /// The caller may not list OperatorGroups.
    pub is_group_hidden: bool,
    /// Why OLM would not install it.
    pub refusal: Option<Finding>,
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
                watching: self.watching(&given.request).await,
                basis: given.basis,
                source: given.source.clone(),
            },
            (None, Some(group)) => WatchScope {
                watching: self.watching(&group.targets).await,
                basis: WatchBasis::Stated,
                source: format!("OperatorGroup {}", group.name),
            },
            (None, None) => csv.own_targets(),
        };
        if let Watching::Unknown(reason) = scope.watching {
            return Err(RunError::Unanswered(reason));
        }
        let cause = match csv.unsupported_mode(&scope.watching) {
            _ if groups.len() > 1 => {
                Some(format!("its namespace has {} OperatorGroups, and may have one", groups.len()))
            }
            Some(mode) if scope.basis != WatchBasis::Assumed => {
                Some(format!("it does not support the install mode {mode} ({})", scope.source))
            }
            _ => None,
        };
        let refusal = cause.map(|cause| {
            let message = format!("OLM fails {} and never starts its operator: {cause}.", csv.object);
            // A flag may only be asking what the operator would need there.
            let severity =
                if given.is_some() && groups.len() < 2 { Severity::Warning } else { Severity::Error };
            Finding {
                severity,
                ..Finding::new(FindingCode::RefusedInstall, message).at(csv.object.origin.clone())
            }
        });
        Ok(Targets {
            refusal,
            scope,
            scoped_account: group.and_then(|group| group.scoped_account),
            is_group_hidden,
        })
    }
}
