//! The needs of every container of a Pod, since they share its account.

use itertools::Itertools;

use super::container::{ContainerImage, Part};
use crate::model::{Coverage, Watching};
use crate::probe::Watched;
use crate::sources::installation::Installation;
use crate::sources::source::{Collected, Source};

#[derive(Default)]
pub struct Images {
    /// The one that is taken for the operator comes first.
    pub containers: Vec<ContainerImage>,
    /// The containers whose images were not to be fetched.
    pub skipped: Vec<String>,
    /// The user named one of them, so no probe excuses what is not read.
    pub is_given: bool,
}

impl Images {
    /// Whether they show an operator's needs, so that nothing has to be guessed.
    pub fn show_operator(&self) -> bool {
        let operator = self.containers.get(self.operator());
        operator.is_some_and(|image| matches!(image.part(), Part::Manager | Part::Client))
    }

    /// An application may call the API server too, but only an operator runs a manager.
    pub fn run_manager(&self) -> bool {
        self.containers.iter().any(|image| image.part() == Part::Manager)
    }

    /// Its place among the containers. It may be listed after its sidecars.
    fn operator(&self) -> usize {
        let parts = self.containers.iter().map(ContainerImage::part).collect_vec();
        let manager = parts.iter().position(|part| *part == Part::Manager);
        manager.or(parts.iter().position(|part| *part != Part::Bystander)).unwrap_or(0)
    }
}

impl Source for Images {
    fn watched(&self, installation: &Installation) -> Option<Watched> {
        self.containers.get(self.operator())?.watched(installation)
    }

    fn coverage(&self, installation: &Installation) -> Coverage {
        let least = self.containers.iter().map(|image| image.coverage(installation)).min();
        if self.skipped.is_empty() { least.unwrap_or_default() } else { Coverage::Partial }
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected {
        let mut all = Collected::default();
        for (index, image) in self.containers.iter().enumerate() {
            if index == self.operator() {
                all.extend(image.collect(installation, watching));
            } else {
                all.extend(image.collect_as_sidecar(installation, watching));
            }
        }
        for container in &self.skipped {
            all.notes.push(format!(
                "The image of the container {container} was not read; --pull always reads it."
            ));
        }
        all.omissions = all.omissions.into_iter().unique().collect();
        all.notes = all.notes.into_iter().unique().collect();
        if !self.is_given {
            // Following that advice would otherwise turn the image off, and check next to nothing.
            for omission in all.omissions.iter_mut().filter(|omission| omission.message.ends_with("--need."))
            {
                omission.message += " Add --pull always, so that the image is still read.";
            }
        }
        all
    }
}
