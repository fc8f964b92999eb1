//! The entry in the list of formats, and the source that it gives.

use std::io::Read;
use std::sync::Arc;

use super::needs::Needs;
use super::scopes;
use super::startup::Startup;
use crate::analysis::go::{self, MAX_BYTES, Unreadable};
use crate::analysis::program::Program;
use crate::model::{Coverage, Need, Omission, OmissionKind, Watching};
use crate::probe::{WatchRequest, Watched};
use crate::sources::input::{Format, Found, Input};
use crate::sources::installation::Installation;
use crate::sources::source::{Collected, Source, WhatIf};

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

    /// The program's start with a setting changed, if it then watches just these namespaces.
    fn confined(&self, installation: &Installation, setting: &str, names: &[String]) -> Option<Startup<'_>> {
        let mut startup = self.startup(installation);
        startup.settings.set(setting, &names.join(","));
        let watched = scopes::watched(&startup, installation.discovery)?;
        (watched.request == WatchRequest::Known(Watching::Listed(names.into()))).then_some(startup)
    }

    /// The flag or variable that confines the program, as it is typed.
    fn watch_setting(&self, installation: &Installation) -> Option<String> {
        let candidates = scopes::settings_of_caches(&self.startup(installation), installation.discovery);
        let own = [installation.own.to_owned()];
        let mut typed = candidates.into_iter().map(|setting| setting.to_string().replace('$', ""));
        typed.find(|it| self.confined(installation, it, &own).is_some())
    }

    fn what_ifs(&self, installation: &Installation, needs: &[Need]) -> Vec<WhatIf> {
        let Some(setting) = self.watch_setting(installation) else { return Vec::new() };
        let files = needs.iter().filter_map(|need| Some(need.provenance.origin.as_ref()?.file.clone()));
        let mut what_ifs = Vec::new();
        for names in installation.confinements() {
            if let Some(startup) = self.confined(installation, &setting, &names) {
                let (needs, replaces) = (Needs::of(&startup, installation).needs, files.clone().collect());
                what_ifs.push(WhatIf { needs, replaces, ..WhatIf::confined(&setting, names) });
            }
        }
        what_ifs
    }
}

impl Source for Binary {
    fn watched(&self, installation: &Installation) -> Option<Watched> {
        let mut watched = scopes::watched(&self.startup(installation), installation.discovery)?;
        watched.setting = self.watch_setting(installation);
        if let (WatchRequest::Known(Watching::All), Some(setting)) = (&watched.request, &watched.setting) {
            watched.source = format!("{setting} is empty");
        }
        Some(watched)
    }

    fn coverage(&self, _: &Installation) -> Coverage {
        Coverage::Claimed
    }

    fn is_program(&self) -> bool {
        true
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected {
        let startup = self.startup(installation);
        let mut collected = Needs::of(&startup, installation);
        if *watching == Watching::All {
            collected.what_ifs = self.what_ifs(installation, &collected.needs);
        }
        if !self.program.makes_requests() && !collected.omissions.iter().any(|it| it.blocker().is_some()) {
            let message = format!(
                "{} makes no call through client-go, controller-runtime or fabric8. If it is the operator, give its needs with -p, or its log with --from.",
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
