//! What is known of the program in each container of a workload: by a probe, a binary or its image.
//!
//! The containers share the account, so each is decided by itself. What the caller gives adds to an image,
//! unless it is the program or claims to hold all of its needs.

use itertools::Itertools;

use super::gatherer::{Gatherer, Operator, Rights};
use crate::model::text::list;
use crate::model::{Coverage, Extent, Omission, OmissionKind, RunError};
use crate::probe::{Probe, catalogue};
use crate::sources::{AppliedProbe, ChosenBy, Installation, Source};
use crate::workload::{Container, PodTemplate, Token};

/// What the sources of one operator amount to.
pub struct Knowledge {
    pub coverage: Coverage,
    pub extent: Extent,
    /// Something speaks for a whole program other than a sidecar's.
    pub is_of_a_program: bool,
    /// For the containers that nothing speaks for, beside one that is known.
    pub omission: Option<Omission>,
}

impl Gatherer<'_> {
    /// Completes the operators of a run: the containers of their Pods, their probes, and their images.
    pub(super) async fn read_programs(&self, operators: &mut [Operator]) -> Result<(), RunError> {
        if operators.len() > 1 || self.who.several.is_some() {
            self.look_up_rights(operators).await;
            for operator in operators.iter_mut() {
                operator.is_one_of_several = true;
                operator.may_be_idle = self.is_idle(operator);
            }
        }
        self.substitute_image(operators)?;
        let running = self.read_pods(operators).await;
        for workload in operators.iter_mut().flat_map(|operator| &mut operator.workload) {
            self.mark_sidecars(&mut workload.pod);
        }
        self.assign_probes(operators);
        self.read_images(operators, running).await?;

        let users = operators.iter().counts_by(|operator| operator.subject.clone());
        for operator in operators {
            // Rights that another workload explains are no sign that this one makes requests in some other way.
            let is_explained = operator.rights == Some(Rights::None) || users[&operator.subject] > 1;
            let is_plain = operator.is_one_of_several && is_explained && !self.presents_as_operator(operator);
            operator.images.are_all_sidecars |= is_plain && !operator.images.show_operator();
        }
        Ok(())
    }

    fn given_probes(&self) -> impl Iterator<Item = &Probe> {
        self.given.probes.iter().chain(&self.given.probes_by_image)
    }

    fn mark_sidecars(&self, pod: &mut PodTemplate) {
        let probes = catalogue::candidates(pod).chain(self.given_probes().cloned()).collect_vec();
        for container in pod.all_containers_mut() {
            container.is_sidecar = probes.iter().any(|probe| probe.is_sidecar_for(container));
        }
    }

    /// A probe that names an image of the run is for the containers that have it. Any other is for the
    /// workloads that were asked about.
    fn assign_probes(&self, operators: &mut [Operator]) {
        let is_for_one = operators.iter().filter(|operator| !operator.came_along).count() == 1;
        for probe in &self.given.probes {
            let mut pods =
                operators.iter().flat_map(|operator| &operator.workload).map(|workload| &workload.pod);
            if pods.any(|pod| probe.container_by_image(pod).is_some()) {
                continue;
            }
            for operator in operators.iter_mut().filter(|operator| !operator.came_along) {
                let is_whole = is_for_one || operator.workload.is_none();
                let chosen_by = if is_whole { ChosenBy::Caller } else { ChosenBy::CallerForAll };
                operator.probes.push((probe.clone(), chosen_by));
            }
        }
    }

    /// Those that are given, and the built-in ones for the workload's images. Those of sidecars come last.
    pub(super) fn probes_for(&self, operator: &Operator) -> Vec<AppliedProbe> {
        let pod = operator.workload.as_ref().map(|workload| &workload.pod);
        let mut applied = Vec::new();
        let of_team = self.team.entry(operator.id()).into_iter().flat_map(|entry| &entry.probes);
        let of_team = of_team.map(|probe| (probe.clone(), ChosenBy::Caller));
        for (probe, chosen_by) in operator.probes.iter().cloned().chain(of_team) {
            let container = pod.and_then(|pod| probe.container(pod)).cloned();
            applied.push(AppliedProbe { probe, container, chosen_by });
        }
        let Some(pod) = pod else { return applied };
        let given = self.given_probes().map(|probe| (probe.clone(), ChosenBy::GivenImage));
        for (probe, chosen_by) in
            given.chain(catalogue::candidates(pod).map(|probe| (probe, ChosenBy::Catalogue)))
        {
            // A probe that is given takes the place of the built-in one of its name.
            let is_same = |earlier: &AppliedProbe| match chosen_by {
                ChosenBy::Catalogue => earlier.probe.name() == probe.name(),
                _ => earlier.probe.path == probe.path,
            };
            if applied.iter().any(is_same) {
                continue;
            }
            for container in probe.containers_in(pod) {
                applied.push(AppliedProbe {
                    probe: probe.clone(),
                    container: Some(container.clone()),
                    chosen_by,
                });
            }
        }
        applied.sort_by_key(AppliedProbe::is_sidecar);
        applied
    }

    /// The container that is taken for the operator.
    pub(super) fn main_container<'a>(&self, operator: &'a Operator) -> Option<&'a Container> {
        let pod = &operator.workload.as_ref()?.pod;
        let probed = self.probes_for(operator).into_iter().find(|probe| !probe.is_sidecar());
        probed.and_then(|probe| pod.container(&probe.container?.name)).or(pod.default_container())
    }

    /// The binary of `--from`, if it is this container's.
    pub(super) fn given_program(&self, operator: &Operator, container: &Container) -> Option<&dyn Source> {
        let pod = &operator.workload.as_ref()?.pod;
        self.given
            .others()
            .find(|source| source.is_program() && !operator.came_along && pod.is_default(container))
    }

    /// `probes` are those that cover their release.
    pub(super) fn knowledge(
        &self,
        operator: &Operator,
        installation: &Installation,
        probes: &[AppliedProbe],
    ) -> Knowledge {
        let has_team_needs = self.team.entry(operator.id()).is_some_and(|entry| !entry.needs.is_empty());
        let fallback =
            if self.given.states_needs() || has_team_needs || probes.iter().any(|it| !it.is_sidecar()) {
                Extent::Given
            } else {
                Extent::Logged
            };
        let Some(workload) = &operator.workload else {
            let programs = self.given.others().filter(|source| source.is_program()).collect_vec();
            // Each probe is about one program, so all must be complete for the account's needs to be.
            let of_probes = probes.iter().map(|probe| probe.coverage(installation)).min().unwrap_or_default();
            let of_programs =
                programs.iter().map(|source| source.coverage(installation)).min().unwrap_or_default();
            let has_program = !programs.is_empty() || operator.images.show_operator();
            return Knowledge {
                coverage: of_probes.max(of_programs).max(operator.images.coverage(installation)),
                extent: if has_program { Extent::Program } else { fallback },
                is_of_a_program: true,
                omission: None,
            };
        };
        let (mut coverage, mut extent) = (Coverage::Complete, fallback);
        let (mut is_any_known, mut unread) = (false, Vec::new());
        for container in self.containers(operator) {
            let own = probes.iter().filter(|probe| probe.is_about(container)).collect_vec();
            let (image, binary) = (operator.images.of(container), self.given_program(operator, container));
            let mut sources = own.iter().map(|probe| *probe as &dyn Source).chain(binary).collect_vec();
            sources.extend(image.map(|image| image as &dyn Source));
            let best = sources.iter().map(|source| source.coverage(installation)).max().unwrap_or_default();
            let is_built_in = own.iter().any(|probe| probe.chosen_by == ChosenBy::Catalogue);
            let is_examined = image.is_some() || binary.is_some() || is_built_in || best > Coverage::Partial;
            if !is_examined {
                unread.push(&container.name);
            } else if !container.is_sidecar || workload.pod.is_default(container) {
                is_any_known = true;
                if is_built_in || binary.is_some() || image.is_some_and(|image| image.is_read()) {
                    extent = Extent::Program;
                }
            }
            coverage = coverage.min(best);
        }
        let omission =
            (is_any_known && !unread.is_empty() && !operator.may_be_idle).then(|| unread_images(&unread));
        Knowledge { coverage, extent, is_of_a_program: is_any_known, omission }
    }

    /// Those that can act as the account. The one that is taken for the operator comes first.
    pub(super) fn containers<'a>(&self, operator: &'a Operator) -> Vec<&'a Container> {
        let Some((workload, main)) = operator.workload.as_ref().zip(self.main_container(operator)) else {
            return Vec::new();
        };
        let is_other =
            |it: &&Container| it.name != main.name && workload.pod.token(Some(it)) != Token::Absent;
        std::iter::once(main).chain(workload.pod.all_containers().filter(is_other)).collect()
    }
}

fn unread_images(containers: &[&String]) -> Omission {
    let (noun, names) = (if containers.len() == 1 { "container" } else { "containers" }, list(containers, 4));
    let message = format!(
        "Nothing says what the {noun} {names} may need of the same account. --pull always reads each image, \
         and -p takes a probe for it."
    );
    Omission::new(OmissionKind::UnreadImage, message)
}
