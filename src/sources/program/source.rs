//! The entry in the list of formats, and the source that it gives.

use std::io::Read;
use std::sync::Arc;

use super::needs::Needs;
use super::scopes;
use super::startup::Startup;
use crate::analysis::go::{self, MAX_BYTES, Unreadable};
use crate::analysis::program::Program;
use crate::model::{Coverage, Omission, OmissionKind, Watching};
use crate::probe::Watched;
use crate::sources::input::{Format, Found, Input};
use crate::sources::installation::Installation;
use crate::sources::source::{Collected, Source};

pub const FORMAT: Format = Format { recognises: |head| go::is_executable(&head.bytes), read };

pub struct Binary {
    /// For messages.
    pub name: String,
    pub program: Arc<Program>,
}

fn read(input: Input) -> anyhow::Result<Found> {
    let size = input.path.and_then(|path| path.metadata().ok()).map_or(0, |metadata| metadata.len());
    if size > MAX_BYTES {
        return Err(Unreadable::TooLarge.into());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    input.bytes.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    let binary = Binary { name: input.name.into(), program: go::read(&bytes)?.into() };
    Ok(Found { sources: vec![Box::new(binary)], ..Found::recognised() })
}

impl Binary {
    fn startup(&self, installation: &Installation) -> Startup<'_> {
        let settings = installation.settings(installation.default_container());
        Startup::new(&self.program, settings, installation.workload.is_some(), installation.own)
    }
}

impl Source for Binary {
    fn watched(&self, installation: &Installation) -> Option<Watched> {
        scopes::watched(&self.startup(installation), installation.discovery)
    }

    fn coverage(&self, _: &Installation) -> Coverage {
        Coverage::Claimed
    }

    fn is_program(&self) -> bool {
        true
    }

    fn collect(&self, installation: &Installation, _: &Watching) -> Collected {
        let startup = self.startup(installation);
        let mut collected = Needs::of(&startup, installation);
        if !self.program.makes_requests() && !collected.omissions.iter().any(|it| it.blocker().is_some()) {
            let message = format!(
                "{} makes no call through client-go or controller-runtime. If it is the operator, give its needs with -p, or its log with --from.",
                self.name
            );
            collected.omissions.push(Omission::new(OmissionKind::UnrecognisedInput, message));
        }
        collected
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_past_the_limit_is_refused_by_its_size() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(MAX_BYTES + 1).unwrap();
        let input = Input::open("manager", Some(file.path()), &b"\x7fELF"[..]).unwrap();
        assert!(read(input).err().unwrap().to_string().contains("limit of 512 MiB"));
    }
}
