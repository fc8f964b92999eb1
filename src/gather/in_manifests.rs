//! Which workloads of the manifests are checked, when the arguments name none.

use super::gatherer::{Gatherer, Operator};
use super::pulling::Pull;
use crate::manifests::Kind;
use crate::model::text::list;
use crate::model::{Omission, OmissionKind, RunError};
use crate::olm;
use crate::probe::{Probe, catalogue};

impl Gatherer<'_> {
    pub(super) async fn in_manifests(&self, has_csv: bool) -> Result<Vec<Operator>, RunError> {
        let mut others = self.all_in_manifests(has_csv)?;
        self.look_up_rights(&mut others).await;
        let mut chosen = self.take_main_ones(&mut others, has_csv)?;
        if chosen.is_empty() && !has_csv {
            return Ok(chosen);
        }
        let (mut unread, mut idle) = (Vec::new(), Vec::new());
        for other in others {
            let has_probe =
                other.workload.as_ref().is_some_and(|it| !catalogue::matching(&it.pod).is_empty());
            if self.is_idle(&other) {
                idle.push(other);
            } else if has_probe || self.pulling.when == Pull::Always || chosen.is_empty() {
                chosen.push(Operator { came_along: true, ..other });
            } else {
                unread.push(other);
            }
        }
        // No workload may pass by being shipped beside one that is checked.
        if let Some(first) = chosen.first_mut() {
            if !unread.is_empty() {
                let message = format!(
                    "No probe of this run is about {}, also in the manifests. --pull always reads its image.",
                    names(&unread)
                );
                first.omissions.push(Omission::new(OmissionKind::UnrecognisedInput, message));
            }
            if !idle.is_empty() {
                first.notes.push(format!("Also in the manifests, and granted nothing: {}.", names(&idle)));
            }
        }
        Ok(chosen)
    }

    fn all_in_manifests(&self, has_csv: bool) -> Result<Vec<Operator>, String> {
        let manifests = self.snapshot.manifests;
        let has_workloads = Kind::WORKLOADS.into_iter().any(|kind| manifests.has(kind));
        let kinds = if has_workloads { Kind::WORKLOADS.as_slice() } else { &[Kind::Pod] };
        let mut all = Vec::new();
        for object in kinds.iter().flat_map(|kind| manifests.all(*kind)).filter(|it| self.counts(it)) {
            // A CSV stands for the Deployments that it made.
            if has_csv && olm::owner(&object.labels).is_some() {
                continue;
            }
            // A dump of a cluster holds the workloads of all its tenants.
            let is_dumped = !object.text("/metadata/uid").is_empty();
            all.push(if is_dumped { Operator::found(&object)? } else { Operator::running(&object)? });
        }
        Ok(all)
    }

    /// Those that the run is about, and so that the needs and settings of the arguments are for.
    fn take_main_ones(&self, all: &mut Vec<Operator>, has_csv: bool) -> Result<Vec<Operator>, String> {
        let with_source: Vec<_> = all.extract_if(.., |operator| self.has_source(operator)).collect();
        if !with_source.is_empty() {
            return Ok(with_source);
        }
        // Jobs and a product's lesser workloads are meant only if nothing else is there.
        let rank = |operator: &Operator| {
            let is_batch = operator.workload.as_ref().is_some_and(|it| Kind::BATCH.contains(&it.kind));
            (is_batch, is_auxiliary(operator))
        };
        let best = all.iter().map(rank).min();
        let is_only = all.iter().filter(|operator| Some(rank(operator)) == best).count() == 1 && !has_csv;
        let is_main = |it: &mut Operator| Some(rank(it)) == best && (is_only || self.looks_like_operator(it));
        let mut chosen: Vec<_> = all.extract_if(.., is_main).collect();
        let is_unclear =
            chosen.is_empty() && !all.is_empty() || chosen.len() > 1 && self.given.states_needs();
        if is_unclear && !has_csv {
            chosen.append(all);
            return Err(format!("name the workload to check; the manifests have {}", names(&chosen)));
        }
        Ok(chosen)
    }

    /// Whether its image is given, or a probe for it: one of the caller's, or else a product's main one.
    fn has_source(&self, operator: &Operator) -> bool {
        let Some(workload) = &operator.workload else { return false };
        let is_main = |probe: &Probe| !probe.file.operator.auxiliary;
        let is_for_it =
            |probe: &Probe| !probe.file.operator.sidecar && probe.container_by_image(&workload.pod).is_some();
        self.has_given_image(operator)
            || match self.given.probes.as_slice() {
                [] => catalogue::matching(&workload.pod).iter().any(is_main),
                probes => probes.iter().any(is_for_it),
            }
    }
}

/// Whether the catalogue knows it as one of a product's lesser workloads.
pub fn is_auxiliary(operator: &Operator) -> bool {
    let probes = operator.workload.as_ref().map(|it| catalogue::matching(&it.pod)).unwrap_or_default();
    !probes.is_empty() && probes.iter().all(|probe| probe.file.operator.auxiliary)
}

fn names(operators: &[Operator]) -> String {
    list(operators.iter().filter_map(Operator::id).map(|id| id.reference()), 6)
}
