//! The needs of every container of a Pod, since they share its account.

use itertools::Itertools;

use super::container::{ContainerImage, Part};
use crate::model::{Coverage, Watching};
use crate::probe::Watched;
use crate::sources::installation::Installation;
use crate::sources::source::{Collected, Source};
use crate::workload::Container;

#[derive(Default)]
pub struct Images {
    /// The one that is taken for the operator comes first.
    pub containers: Vec<ContainerImage>,
    /// The operator is not among them, so each may watch other namespaces than it does, or make no request.
    pub are_all_sidecars: bool,
}

impl Images {
    pub fn of(&self, container: &Container) -> Option<&ContainerImage> {
        self.containers.iter().find(|image| image.container.name == container.name)
    }

    /// Whether they show an operator's needs, so that nothing has to be guessed.
    pub fn show_operator(&self) -> bool {
        self.operator().is_some_and(|at| self.containers[at].is_client())
    }

    /// An application may call the API server too, but only an operator runs a manager.
    pub fn run_manager(&self) -> bool {
        self.containers.iter().any(|image| image.part() == Part::Manager)
    }

    /// The groups and kinds for whose objects a chart is rendered.
    pub fn kinds_with_charts(&self) -> Vec<(&str, &str)> {
        let watches = self.containers.iter().flat_map(ContainerImage::watches);
        watches.filter(|watch| watch.chart.is_some()).map(|watch| watch.kind.parts()).unique().collect()
    }

    /// Its place among the containers. It may be listed after its sidecars.
    fn operator(&self) -> Option<usize> {
        if self.are_all_sidecars || self.containers.is_empty() {
            return None;
        }
        let parts = self.containers.iter().map(ContainerImage::part).collect_vec();
        let manager = parts.iter().position(|part| *part == Part::Manager);
        manager.or(parts.iter().position(|part| *part != Part::Bystander)).or(Some(0))
    }
}

impl Source for Images {
    fn watched(&self, installation: &Installation) -> Option<Watched> {
        self.containers[self.operator()?].watched(installation)
    }

    fn coverage(&self, installation: &Installation) -> Coverage {
        self.containers.iter().map(|image| image.coverage(installation)).min().unwrap_or_default()
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected {
        let mut all = Collected::default();
        for (index, image) in self.containers.iter().enumerate() {
            let mut collected = if Some(index) == self.operator() {
                image.collect(installation, watching)
            } else {
                image.collect_as_sidecar(installation, watching)
            };
            if image.is_supplementary {
                collected.mark_supplementary();
            }
            all.extend(collected);
        }
        all.omissions = all.omissions.into_iter().unique().collect();
        all.notes = all.notes.into_iter().unique().collect();
        all
    }
}
