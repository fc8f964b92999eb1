//! The entry in the list of formats, and the source that it gives.

use std::io::Read;
use std::sync::Arc;

use super::requests::Requests;
use super::startup::Startup;
use super::weigh::weigh;
use super::{grants, scopes};
use crate::gobinary::{self, Program, Unreadable};
use crate::image::limits::PROGRAM_BYTES;
use crate::model::{Coverage, Omission, OmissionKind, Watching};
use crate::probe::Watched;
use crate::sources::input::{Format, Found, Input};
use crate::sources::installation::Installation;
use crate::sources::source::{Collected, Source};

pub const FORMAT: Format = Format { recognises: |head| gobinary::is_executable(&head.bytes), read };

pub struct Binary {
    /// For messages.
    pub name: String,
    pub program: Arc<Program>,
}

fn read(input: Input) -> anyhow::Result<Found> {
    let size = input.path.and_then(|path| path.metadata().ok()).map_or(0, |metadata| metadata.len());
    if size > PROGRAM_BYTES {
        return Err(Unreadable::TooLarge.into());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    input.bytes.take(PROGRAM_BYTES + 1).read_to_end(&mut bytes)?;
    let binary = Binary { name: input.name.into(), program: gobinary::read(&bytes)?.into() };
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

    fn coverage(&self, installation: &Installation) -> Coverage {
        let startup = self.startup(installation);
        let writes_rbac = Requests::of(&startup, installation).rbac_writes().next().is_some();
        if writes_rbac { Coverage::Partial } else { Coverage::Claimed }
    }

    fn is_program(&self) -> bool {
        true
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected {
        let startup = self.startup(installation);
        let requests = Requests::of(&startup, installation);
        let mut collected =
            Collected { omissions: requests.omissions(), notes: requests.notes(), ..Collected::default() };
        if self.program.is_cut_short {
            let message = format!("{} is too tangled to be read in full. Give its needs with -p.", self.name);
            collected.omissions.push(Omission::new(OmissionKind::LimitReached, message));
        } else if self.program.calls.is_empty() && self.program.elections.is_empty() {
            let message = format!(
                "{} makes no call through client-go or controller-runtime. If it is the operator, give its needs with -p, or its log with --from.",
                self.name
            );
            collected.omissions.push(Omission::new(OmissionKind::UnrecognisedInput, message));
        }
        let unread = grants::unread_rules(&requests.rbac_writes().collect::<Vec<_>>());
        collected.needs = weigh(requests.all, installation, watching);
        collected.needs.extend(unread);
        collected.needs.extend(requests.framework);
        collected
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_past_the_limit_is_refused_by_its_size() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(PROGRAM_BYTES + 1).unwrap();
        let input = Input::open("manager", Some(file.path()), &b"\x7fELF"[..]).unwrap();
        assert!(read(input).err().unwrap().to_string().contains("limit of 512 MiB"));
    }
}
