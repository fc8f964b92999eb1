//! Which workloads of the manifests are checked, when the arguments name none.

use std::collections::HashSet;

use super::gatherer::{Gatherer, Operator};
use super::pulling::Pull;
use crate::manifests::Kind;
use crate::model::text::list;
use crate::model::{Omission, OmissionKind, OmissionStatus, RunError};
use crate::olm;
use crate::probe::catalogue;
use crate::workload::Image;

impl Gatherer<'_> {
    pub(super) fn in_manifests(&self, has_csv: bool) -> Result<Vec<Operator>, RunError> {
        let manifests = self.snapshot.manifests;
        let has_controllers = Kind::CONTROLLERS.into_iter().any(|kind| manifests.has(kind));
        let kinds = if has_controllers { Kind::CONTROLLERS.as_slice() } else { &[Kind::Pod] };
        let mut all = Vec::new();
        for object in kinds.iter().flat_map(|kind| manifests.all(*kind)) {
            // A CSV stands for the Deployments that it made.
            if !has_csv || olm::owner(&object.labels).is_none() {
                all.push(Operator::running(&object)?);
            }
        }
        let has_any_source = all.iter().any(|operator| self.has_source(operator));
        let reads_every_image = self.pulling.when == Pull::Always && !self.given.states_needs();
        let is_only = all.len() == 1 && !has_csv;
        let (mut chosen, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|operator| {
            if has_any_source {
                self.has_source(operator) || reads_every_image && self.looks_like_operator(operator)
            } else {
                is_only || self.looks_like_operator(operator)
            }
        });
        let is_unclear =
            chosen.is_empty() && !others.is_empty() || chosen.len() > 1 && self.given.states_needs();
        if is_unclear && !has_csv && !has_any_source {
            chosen.extend(others);
            return Err(format!("name the workload to check; the manifests have {}", names(&chosen)).into());
        }
        if !chosen.is_empty() {
            self.tell_who_is_left_out(&mut chosen, others);
        }
        Ok(chosen)
    }

    /// A second operator must not pass by being shipped beside the first. The other parts of the same
    /// product, such as its webhook, stop no pass as long as they are granted something. One that runs the
    /// operator's own image may need nothing, unless it has lost a role.
    fn tell_who_is_left_out(&self, chosen: &mut [Operator], others: Vec<Operator>) {
        let (operators, bystanders): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|other| self.looks_like_operator(other));
        let ours: HashSet<String> = chosen.iter().flat_map(publishers).collect();
        let our_images: HashSet<String> = chosen.iter().flat_map(images).collect();
        let (parts, strangers): (Vec<_>, Vec<_>) = operators.into_iter().partition(|other| {
            if self.has_own_grants(other) {
                publishers(other).iter().any(|publisher| ours.contains(publisher))
            } else {
                images(other).iter().all(|image| our_images.contains(image)) && !self.has_lost_rights(other)
            }
        });
        for (left_out, status) in [(strangers, OmissionStatus::Open), (parts, OmissionStatus::Excused)] {
            if !left_out.is_empty() {
                let message = format!(
                    "No probe of this run is about {}, also in the manifests. Check each by its name.",
                    names(&left_out)
                );
                chosen[0]
                    .omissions
                    .push(Omission::new(OmissionKind::UnrecognisedInput, message).with_status(status));
            }
        }
        if !bystanders.is_empty() {
            chosen[0].notes.push(format!("Also in the manifests, and not checked: {}.", names(&bystanders)));
        }
    }

    fn has_source(&self, operator: &Operator) -> bool {
        self.has_probe(operator) || self.has_given_image(operator)
    }

    /// Whether a probe that is given, or else a built-in one, is about its image.
    fn has_probe(&self, operator: &Operator) -> bool {
        let Some(workload) = &operator.workload else { return false };
        match self.given.probes.as_slice() {
            [] => !catalogue::matching(&workload.pod).is_empty(),
            probes => probes.iter().any(|probe| probe.container_by_image(&workload.pod).is_some()),
        }
    }
}

fn names(operators: &[Operator]) -> String {
    list(operators.iter().flat_map(|operator| &operator.workload).map(|workload| workload.id.reference()), 6)
}

fn images(operator: &Operator) -> Vec<String> {
    let containers = operator.workload.iter().flat_map(|workload| &workload.pod.spec.containers);
    containers.map(|container| container.image.clone()).collect()
}

fn publishers(operator: &Operator) -> Vec<String> {
    images(operator).iter().filter_map(|image| Image::parse(image).publisher().map(Into::into)).collect()
}
