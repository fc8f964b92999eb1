//! Decides which images are read, and from where. It sees all operators at once, as they may share some.

use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::gatherer::{Gatherer, Operator, WORKLOADS_AT_ONCE};
use super::pods::{self, RunningImages};
use super::pulling::Pull;
use crate::image::PullSecrets;
use crate::model::{Coverage, RunError};
use crate::sources::Source;
use crate::sources::image::{ContainerImage, Reading, Wanted, launch};
use crate::workload::{ConfigMaps, Container, Image};

/// One container's image.
struct Planned {
    container: Container,
    /// The image's, or its archive's.
    name: String,
    /// The caller gave it, so nothing excuses what cannot be read of it.
    is_given: bool,
    step: Step,
}

enum Step {
    Fetch(Box<Wanted>),
    Done(Reading),
}

impl Gatherer<'_> {
    /// Gives each operator its images, and each container what its image adds to its settings.
    pub(super) async fn read_images(
        &self,
        operators: &mut [Operator],
        running: Vec<RunningImages>,
    ) -> Result<(), RunError> {
        let is_alone = operators.iter().filter(|operator| !operator.came_along).count() == 1;
        let plans = stream::iter(operators.iter().zip(running));
        let plans =
            plans.map(|(operator, running)| self.plan(operator, running, is_alone && !operator.came_along));
        let plans: Vec<(Vec<Planned>, PullSecrets)> = plans.buffered(WORKLOADS_AT_ONCE).try_collect().await?;
        let mut wanted = Vec::new();
        for (plan, secrets) in &plans {
            for planned in plan {
                if let Step::Fetch(image) = &planned.step {
                    wanted.push((&**image, secrets));
                }
            }
        }
        self.fetcher.fetch(&wanted).await;
        for (operator, (plan, _)) in operators.iter_mut().zip(plans) {
            let mut unasked = Vec::new();
            for Planned { container, name, is_given, step } in plan {
                let reading = match step {
                    Step::Fetch(image) => self.fetcher.reading(&image),
                    Step::Done(reading) => reading,
                };
                unasked.push(!is_given);
                add(operator, ContainerImage::new(container, name, reading));
            }
            self.weigh_images(operator, &unasked);
        }
        Ok(())
    }

    /// Settles what the run can do without. An image may show that a probe is for it, so this comes last.
    fn weigh_images(&self, operator: &mut Operator, unasked: &[bool]) {
        operator.may_be_idle &= !operator.images.containers.iter().any(ContainerImage::is_client);
        let config_maps = ConfigMaps::new();
        let installation = self.installation(operator, &config_maps);
        let mut complete = self.probes_for(operator);
        complete.retain(|probe| probe.coverage(&installation) == Coverage::Complete);
        operator.images.are_all_sidecars =
            self.main_container(operator).is_some_and(|main| operator.images.of(main).is_none());
        for (image, is_unasked) in operator.images.containers.iter_mut().zip(unasked) {
            let is_covered = complete.iter().any(|probe| probe.is_about(&image.container));
            image.is_supplementary = *is_unasked && (is_covered || operator.may_be_idle);
        }
    }

    /// Whether `--image`, or an archive, has an image of the same name as one of the workload's.
    pub(super) fn has_given_image(&self, operator: &Operator) -> bool {
        let mut containers = operator.workload.iter().flat_map(|workload| &workload.pod.spec.containers);
        containers.any(|Container { image, .. }| {
            self.pulling.image.as_ref().is_some_and(|given| is_namesake(given, image))
                || self.given.archives.find(image).is_some()
        })
    }

    /// The containers whose images are fetched unasked. It depends on the release alone, so no ConfigMap is read.
    fn due<'a>(&self, operator: &'a Operator) -> Vec<&'a Container> {
        let mut containers = self.containers(operator);
        match self.pulling.when {
            Pull::Always => {}
            Pull::Auto if self.snapshot.cluster.is_some() => {
                let config_maps = ConfigMaps::new();
                let installation = self.installation(operator, &config_maps);
                let mut probes = self.probes_for(operator);
                probes.retain(|probe| probe.spares_image(&installation));
                containers.retain(|container| {
                    !probes.iter().any(|probe| probe.is_about(container))
                        && self.given_program(operator, container).is_none()
                });
            }
            Pull::Auto | Pull::Never => containers.clear(),
        }
        containers
    }

    /// `--image` takes the place of each image of the same name, or else of the only operator's.
    pub(super) fn substitute_image(&self, operators: &mut [Operator]) -> Result<(), String> {
        let Some(image) = &self.pulling.image else { return Ok(()) };
        let asked_about = operators.iter().filter(|operator| !operator.came_along).count();
        let mut is_placed = asked_about <= 1;
        for operator in operators {
            let mut replaced = self.containers(operator).into_iter().cloned().collect_vec();
            if replaced.iter().any(|container| is_namesake(&container.image, image)) {
                replaced.retain(|container| is_namesake(&container.image, image));
            } else {
                replaced.truncate(usize::from(asked_about == 1 && !operator.came_along));
            }
            let Some(workload) = &mut operator.workload else { continue };
            for container in replaced {
                workload.replace_image(&container.name, image);
                is_placed = true;
            }
        }
        if is_placed {
            Ok(())
        } else {
            Err("--image could be for several workloads or accounts; name one".into())
        }
    }

    async fn plan(
        &self,
        operator: &Operator,
        mut running: RunningImages,
        is_alone: bool,
    ) -> Result<(Vec<Planned>, PullSecrets), String> {
        let without_workload =
            Container { image: self.pulling.image.clone().unwrap_or_default(), ..Container::default() };
        let containers =
            if operator.workload.is_some() { self.containers(operator) } else { vec![&without_workload] };
        let due = self.due(operator);
        // An image is often built under another name than it is deployed with.
        let names = containers.iter().map(|container| container.image.as_str()).collect_vec();
        let mut stand_in = self.given.archives.only_other(&names).filter(|_| is_alone);
        let nodes = operator.workload.as_ref().map(|workload| &workload.pod.spec.nodes);
        let architectures = nodes.map(|nodes| nodes.architectures()).unwrap_or_default();
        let mut plan = Vec::new();
        for container in containers {
            let (mut name, launch) = (container.image.clone(), launch(container));
            let is_named = self.pulling.image.as_ref() == Some(&name);
            let archived = self.given.archives.find(&name).or(stand_in.take());
            let is_given = is_named || archived.is_some();
            let step = if let Some(archived) = archived {
                name = archived.name().into();
                Step::Done(archived.read(launch, architectures.clone())?)
            } else if !is_named && due.iter().all(|due| due.name != container.name) {
                continue;
            } else if self.pulling.when == Pull::Never {
                return Err(format!(
                    "--image {name} has to be fetched, but --pull or RBAC_PROBE_PULL is never"
                ));
            } else {
                let running = running.remove(&container.name).filter(|_| !is_named);
                let architectures = architectures.clone();
                Step::Fetch(Box::new(Wanted { name: name.clone(), running, architectures, launch }))
            };
            plan.push(Planned { container: container.clone(), name, is_given, step });
        }
        let fetches = plan.iter().any(|planned| matches!(planned.step, Step::Fetch(_)));
        let secrets = match &operator.workload {
            Some(workload) if fetches && self.pulling.reads_secrets => {
                pods::pull_secrets(self.snapshot, workload).await
            }
            _ => PullSecrets::default(),
        };
        Ok((plan, secrets))
    }
}

fn add(operator: &mut Operator, image: ContainerImage) {
    if let Some(workload) = &mut operator.workload
        && let Some(container) = workload.pod.container_mut(&image.container.name)
    {
        container.startup.clone_from(&image.container.startup);
    }
    operator.images.containers.push(image);
}

/// Whether two images have the same name, on any registry and under any prefix.
fn is_namesake(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|image| Image::parse(image).repository.rsplit('/').next());
    a == b
}
