//! The needs of the program that one container runs, under that container's own settings.

use super::advice::{self, OTHER_SOURCES};
use super::contents::{Code, Contents, Reading};
use super::sdk::Watch;
use crate::model::{Coverage, Omission, OmissionKind, WatchBasis, Watching};
use crate::probe::{WatchRequest, Watched};
use crate::sources::installation::Installation;
use crate::sources::probes::Conventions;
use crate::sources::program::Binary;
use crate::sources::source::{Collected, Source};
use crate::workload::Container;

pub struct ContainerImage {
    /// Without a workload, one that sets nothing.
    pub container: Container,
    /// The image's, or its archive's.
    name: String,
    reading: Reading,
    /// The run can do without it, so what cannot be read of it stops no pass.
    pub is_supplementary: bool,
}

/// What a container is to the API server.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// It runs controller-runtime's manager, as the Helm and Ansible operators do too.
    Manager,
    /// It makes requests in another way.
    Client,
    /// It makes none.
    Bystander,
    Unread,
}

impl ContainerImage {
    pub fn new(mut container: Container, name: String, reading: Reading) -> Self {
        container.startup = reading.as_ref().ok().map(|contents| contents.startup.clone());
        Self { container, name, reading, is_supplementary: false }
    }

    /// Whether it shows requests to the API server.
    pub fn is_client(&self) -> bool {
        matches!(self.part(), Part::Manager | Part::Client)
    }

    pub fn is_read(&self) -> bool {
        self.part() != Part::Unread
    }

    /// What it watches, if it is a Helm or Ansible operator.
    pub(super) fn watches(&self) -> &[Watch] {
        match self.reading.as_ref().map(|contents| &contents.code) {
            Ok(Code::Sdk(operator)) => &operator.watches,
            _ => &[],
        }
    }

    pub(super) fn part(&self) -> Part {
        let Ok(contents) = &self.reading else { return Part::Unread };
        match &contents.code {
            Code::Sdk(..) => Part::Manager,
            Code::Go(program) | Code::Java(program) if !program.managers.is_empty() => Part::Manager,
            Code::Go(program) | Code::Java(program) if program.makes_requests() => Part::Client,
            Code::Go(program) if program.losses.iter().any(|loss| loss.why.stops_pass()) => Part::Unread,
            Code::Go(_) | Code::Chores => Part::Bystander,
            Code::Java(_) | Code::Unread(_) => Part::Unread,
        }
    }

    /// A sidecar may watch other namespaces than the operator, and may have no use for the API server.
    pub(super) fn collect_as_sidecar(&self, installation: &Installation, overall: &Watching) -> Collected {
        if self.part() == Part::Bystander {
            return self.remarks();
        }
        let collected = match self.watched(installation) {
            Some(Watched { request: WatchRequest::Known(own), basis, .. })
                if basis != WatchBasis::Assumed =>
            {
                let mut collected = self.collect(installation, &own);
                collected.needs = collected.needs.into_iter().map(|need| need.pinned(&own)).collect();
                collected
            }
            _ => self.collect(installation, overall),
        };
        // Advice names a setting and no container, so it is only about the operator's.
        Collected { what_ifs: Vec::new(), ..collected }
    }

    /// The installation as the program of this container sees it.
    fn within<'a>(&'a self, installation: &Installation<'a>) -> Installation<'a> {
        Installation { container: Some(&self.container), ..*installation }
    }

    fn program(&self) -> Option<Box<dyn Source + '_>> {
        match &self.reading.as_ref().ok()?.code {
            Code::Go(program) | Code::Java(program) => {
                Some(Box::new(Binary { name: self.name.clone(), program: program.clone() }))
            }
            Code::Sdk(operator) => Some(Box::new(operator.clone())),
            Code::Chores | Code::Unread(_) => None,
        }
    }

    /// What was read, and what could not be.
    fn remarks(&self) -> Collected {
        let mut remarks = Collected::default();
        match &self.reading {
            Ok(contents) => {
                remarks.notes.extend(self.description(contents));
                remarks.omissions = self.omissions(contents);
            }
            Err(error) => remarks.omissions.push(advice::omission(&self.name, error)),
        }
        remarks
    }

    fn description(&self, contents: &Contents) -> Option<String> {
        let what = match &contents.code {
            Code::Go(_) if self.part() == Part::Bystander => {
                "a Go program that makes no request of the API server".into()
            }
            Code::Go(_) => "a Go program".into(),
            Code::Java(_) => "a Java program".into(),
            Code::Sdk(operator) => format!("the {:?} operator of the Operator SDK", operator.base),
            Code::Chores => "nothing that calls the API server".into(),
            Code::Unread(_) => return None,
        };
        let name = self.name.split('@').next()?;
        Some(format!("Image {name} ({}) runs {what}.", contents.digest.short()))
    }

    fn omissions(&self, contents: &Contents) -> Vec<Omission> {
        let (name, mut omissions) = (&self.name, Vec::new());
        if let Some(running) = &contents.stands_in_for {
            let message = format!(
                "The Pods run {}, which the registry does not have as {name}, so what that names now was read. \
                 Give --from what `docker save` writes, or confirm the name with --image.",
                running.short()
            );
            omissions.push(Omission::new(OmissionKind::Unavailable, message));
        }
        if let Code::Unread(explanation) = &contents.code {
            let message = format!("The needs of {name} are not known: {explanation}");
            omissions.push(Omission::new(OmissionKind::UnrecognisedInput, message));
        } else if let Some(program) = &contents.also_runs {
            let message = format!(
                "The start-up script of {name} also runs {program}, which is not read. {OTHER_SOURCES}"
            );
            omissions.push(Omission::new(OmissionKind::UnresolvedCall, message));
        }
        omissions
    }
}

impl Source for ContainerImage {
    fn watched(&self, installation: &Installation) -> Option<Watched> {
        let installation = self.within(installation);
        self.program()?.watched(&installation).or_else(|| Conventions.watched(&installation))
    }

    fn coverage(&self, installation: &Installation) -> Coverage {
        match self.program() {
            _ if self.part() == Part::Bystander => Coverage::Complete,
            Some(program) => program.coverage(&self.within(installation)),
            None => Coverage::Partial,
        }
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected {
        let mut collected = self.remarks();
        if let Some(program) = self.program() {
            collected.extend(program.collect(&self.within(installation), watching));
        }
        collected
    }
}
