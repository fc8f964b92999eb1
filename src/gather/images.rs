//! Decides which images are read, and from where. It sees all operators at once, as they may share some.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::gatherer::{Gatherer, Operator, WORKLOADS_AT_ONCE};
use super::pods;
use super::pulling::Pull;
use crate::image::PullSecrets;
use crate::model::{Coverage, RunError};
use crate::sources::image::{ContainerImage, Reading, Wanted, launch};
use crate::workload::{Container, Image, Workload};

/// One container's image.
struct Planned {
    container: Container,
    /// The image's, or its archive's.
    name: String,
    step: Step,
}

enum Step {
    Fetch(Box<Wanted>),
    Done(Reading),
    Skip,
}

impl Gatherer<'_> {
    /// Gives each operator its images, and each container what its image adds to its settings.
    pub(super) async fn read_images(&self, operators: &mut [Operator]) -> Result<(), RunError> {
        self.substitute_image(operators)?;
        let is_alone = operators.len() == 1;
        let plans = stream::iter(&*operators).map(|operator| self.plan(operator, is_alone));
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
            operator.images.is_given = self.is_image_given();
            for Planned { container, name, step } in plan {
                match step {
                    Step::Fetch(image) => {
                        add(operator, ContainerImage::new(container, name, self.fetcher.reading(&image)))
                    }
                    Step::Done(reading) => add(operator, ContainerImage::new(container, name, reading)),
                    Step::Skip => operator.images.skipped.push(container.name),
                }
            }
        }
        Ok(())
    }

    fn is_image_given(&self) -> bool {
        self.pulling.image.is_some() || !self.given.archives.is_empty()
    }

    /// Whether `--image`, or an archive, has an image of the same name as one of the workload's.
    pub(super) fn has_given_image(&self, operator: &Operator) -> bool {
        let mut containers = operator.workload.iter().flat_map(|workload| &workload.pod.spec.containers);
        containers.any(|Container { image, .. }| {
            self.pulling.image.as_ref().is_some_and(|given| is_namesake(given, image))
                || self.given.archives.find(image).is_some()
        })
    }

    /// Whether the images that a workload names are fetched.
    fn is_pull_due(&self, operator: &Operator) -> bool {
        match self.pulling.when {
            _ if operator.workload.is_none() => false,
            Pull::Always => true,
            Pull::Never => false,
            Pull::Auto => {
                self.snapshot.cluster.is_some()
                    && !self.given.states_needs()
                    && self.coverage_by_probes(operator) != Coverage::Complete
            }
        }
    }

    /// `--image` takes the place of each image of the same name, or else of the only operator's.
    fn substitute_image(&self, operators: &mut [Operator]) -> Result<(), String> {
        let Some(image) = &self.pulling.image else { return Ok(()) };
        let is_alone = operators.len() == 1;
        let mut is_placed = operators.len() <= 1;
        for workload in operators.iter_mut().flat_map(|operator| &mut operator.workload) {
            let mut replaced = self.containers(workload);
            if replaced.iter().any(|container| is_namesake(&container.image, image)) {
                replaced.retain(|container| is_namesake(&container.image, image));
            } else {
                replaced.truncate(usize::from(is_alone));
            }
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

    /// The one that is taken for the operator comes first.
    fn containers(&self, workload: &Workload) -> Vec<Container> {
        let own = match self.probes_for(Some(workload)).first() {
            Some(probe) => probe.container(&workload.pod),
            None => workload.pod.default_container(),
        };
        let is_other = |container: &Container| own.is_none_or(|own| own.name != container.name);
        workload.pod.all_containers().cloned().sorted_by_key(is_other).collect()
    }

    async fn plan(&self, operator: &Operator, is_alone: bool) -> Result<(Vec<Planned>, PullSecrets), String> {
        let (mut plan, mut secrets, mut running) = (Vec::new(), PullSecrets::default(), HashMap::new());
        let is_due = self.is_pull_due(operator);
        if !is_due && !self.is_image_given() {
            return Ok((plan, secrets));
        }
        let containers = match &operator.workload {
            Some(workload) => self.containers(workload),
            None => vec![Container {
                image: self.pulling.image.clone().unwrap_or_default(),
                ..Container::default()
            }],
        };
        if let Some(workload) = &operator.workload {
            if is_due {
                running = pods::running_images(self.snapshot, workload).await;
            }
            if self.pulling.reads_secrets {
                secrets = pods::pull_secrets(self.snapshot, workload).await;
            }
        }
        // An image is often built under another name than it is deployed with.
        let names = containers.iter().map(|container| container.image.as_str()).collect_vec();
        let mut stand_in = self.given.archives.only_other(&names).filter(|_| is_alone);
        for container in containers {
            let (mut name, launch) = (container.image.clone(), launch(&container));
            let is_named = self.pulling.image.as_ref() == Some(&name);
            let pod = operator.workload.as_ref().map(|workload| &workload.pod);
            let architectures = pod.map(|pod| pod.spec.nodes.architectures()).unwrap_or_default();
            let step = if let Some(archived) = self.given.archives.find(&name).or(stand_in.take()) {
                name = archived.name().into();
                Step::Done(archived.read(launch, architectures)?)
            } else if !is_due && !is_named {
                Step::Skip
            } else if self.pulling.when == Pull::Never {
                return Err(format!(
                    "--image {name} has to be fetched, but --pull or RBAC_PROBE_PULL is never"
                ));
            } else {
                let running = running.remove(&container.name).filter(|_| !is_named);
                Step::Fetch(Box::new(Wanted { name: name.clone(), running, architectures, launch }))
            };
            plan.push(Planned { container, name, step });
        }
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
