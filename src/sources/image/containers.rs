//! The needs of every container of a Pod, since they share its account.

use itertools::Itertools;

use super::advice::{self, OTHER_SOURCES};
use super::contents::{Code, Contents, Reading};
use super::sdk::Operator;
use crate::model::{Coverage, Omission, OmissionKind, WatchBasis, Watching};
use crate::probe::{WatchRequest, Watched};
use crate::sources::installation::Installation;
use crate::sources::source::{Collected, Source};
use crate::workload::Container;

#[derive(Default)]
pub struct Images {
    /// The one that is taken for the operator comes first.
    pub containers: Vec<ContainerImage>,
    /// The containers whose images were not to be fetched.
    pub skipped: Vec<String>,
    /// The user named one of them, so no probe excuses what is not read.
    pub is_given: bool,
}

pub struct ContainerImage {
    /// Without a workload, one that sets nothing.
    pub container: Container,
    /// The image's, or its archive's.
    name: String,
    reading: Reading,
}

impl Images {
    /// Whether they show an operator's needs, so that nothing has to be guessed.
    pub fn show_operator(&self) -> bool {
        self.containers.iter().any(ContainerImage::is_operator)
    }

    /// The first that turns out to be an operator, which may be listed after its sidecars.
    fn operator(&self) -> usize {
        self.containers.iter().position(ContainerImage::is_operator).unwrap_or(0)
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
            let is_sidecar = index != self.operator();
            match image.own_watching(installation) {
                Some(own) if is_sidecar => {
                    let mut collected = image.collect(installation, &own);
                    collected.needs = collected.needs.into_iter().map(|need| need.pinned(&own)).collect();
                    all.extend(collected);
                }
                _ => all.extend(image.collect(installation, watching)),
            }
        }
        for container in &self.skipped {
            all.notes.push(format!(
                "The image of the container {container} was not read; --pull always reads it."
            ));
        }
        all.omissions = all.omissions.into_iter().unique().collect();
        all
    }
}

impl ContainerImage {
    pub fn new(mut container: Container, name: String, reading: Reading) -> Self {
        container.startup = reading.as_ref().ok().map(|contents| contents.startup.clone());
        Self { container, name, reading }
    }

    /// The installation as the program of this container sees it.
    fn within<'a>(&'a self, installation: &Installation<'a>) -> Installation<'a> {
        Installation { container: Some(&self.container), ..*installation }
    }

    fn contents(&self) -> Option<&Contents> {
        self.reading.as_deref().ok()
    }

    fn is_operator(&self) -> bool {
        matches!(self.contents().map(|contents| &contents.code), Some(Code::Sdk(..)))
    }

    fn program(&self) -> Option<Box<dyn Source + '_>> {
        match &self.contents()?.code {
            Code::Sdk(_, watches) => Some(Box::new(Operator(watches))),
            Code::Chores | Code::Unread(_) => None,
        }
    }

    fn watched(&self, installation: &Installation) -> Option<Watched> {
        self.program()?.watched(&self.within(installation))
    }

    /// Where its own settings have it watch.
    fn own_watching(&self, installation: &Installation) -> Option<Watching> {
        match self.watched(installation)? {
            Watched { basis: WatchBasis::Assumed, .. }
            | Watched { request: WatchRequest::Selected(_), .. } => None,
            Watched { request: WatchRequest::Known(watching), .. } => Some(watching),
        }
    }

    fn coverage(&self, installation: &Installation) -> Coverage {
        match (self.contents(), self.program()) {
            (_, Some(program)) => program.coverage(&self.within(installation)),
            (Some(Contents { code: Code::Chores, .. }), _) => Coverage::Complete,
            _ => Coverage::Partial,
        }
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected {
        let name = &self.name;
        let contents = match &self.reading {
            Ok(contents) => contents,
            Err(error) => {
                return Collected { omissions: vec![advice::omission(name, error)], ..Collected::default() };
            }
        };
        let mut collected =
            self.program().map(|it| it.collect(&self.within(installation), watching)).unwrap_or_default();
        let mut omit = |kind, message: String| collected.omissions.push(Omission::new(kind, message));
        if let Some(running) = &contents.stands_in_for {
            let message = format!(
                "The Pods run {}, which the registry does not have as {name}, so what that names now was read. \
                 Give --from what `docker save` writes, or confirm the name with --image.",
                running.short()
            );
            omit(OmissionKind::Unavailable, message);
        }
        let what = match &contents.code {
            Code::Unread(cause) => {
                let message = format!("The needs of {name} are not known: {cause}. {OTHER_SOURCES}");
                omit(OmissionKind::UnrecognisedInput, message);
                return collected;
            }
            Code::Chores => "nothing that calls the API server".into(),
            Code::Sdk(base, _) => format!("the {base:?} operator of the Operator SDK"),
        };
        if let Some(program) = &contents.also_runs {
            let message = format!(
                "The start-up script of {name} also runs {program}, which is not read. {OTHER_SOURCES}"
            );
            omit(OmissionKind::UnresolvedCall, message);
        }
        let repository = name.split('@').next().unwrap_or(name);
        collected.notes.insert(0, format!("Image {repository} ({}) runs {what}.", contents.digest.short()));
        collected
    }
}
