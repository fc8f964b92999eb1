//! A probe as the source for one container: whether it covers the release there, and on whose word.

use super::installation::{Installation, NamedBy};
use super::source::{Collected, Source};
use crate::model::{
    Coverage, Finding, FindingCode, Need, Omission, OmissionKind, Provenance, Trust, WatchBasis, Watching,
};
use crate::probe::{Probe, Watched};
use crate::workload::Container;

/// A probe, applied to one container.
pub struct AppliedProbe {
    pub probe: Probe,
    /// `None` without a workload.
    pub container: Option<Container>,
    pub chosen_by: ChosenBy,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ChosenBy {
    /// The caller gave it for this workload alone, or for no workload.
    Caller,
    /// The caller gave it for several, without saying whose program it describes.
    CallerForAll,
    /// The caller gave it, and the container has its image.
    GivenImage,
    /// It is built in, and the container has its image.
    Catalogue,
}

impl AppliedProbe {
    pub fn is_sidecar(&self) -> bool {
        self.probe.file.operator.sidecar && self.container.is_some()
    }

    pub fn is_about(&self, container: &Container) -> bool {
        self.container.as_ref().is_some_and(|own| own.name == container.name)
    }

    /// Whether it is for other releases than the one that runs.
    pub fn is_uncovered(&self, installation: &Installation) -> bool {
        let version = self.within(installation).facts(&self.probe).version.ok();
        self.probe.file.operator.versions.as_ref().zip(version).is_some_and(|(range, it)| !range.matches(&it))
    }

    /// Whether its container's image need not be read. A probe that is given for any release is the
    /// caller's word on the one that runs.
    pub fn spares_image(&self, installation: &Installation) -> bool {
        match self.coverage(installation) {
            Coverage::Complete => true,
            Coverage::Claimed => {
                self.chosen_by != ChosenBy::Catalogue && self.probe.file.operator.versions.is_none()
            }
            Coverage::Partial => false,
        }
    }

    /// Whether nothing but a label says which release runs.
    fn rests_on_label(&self, installation: &Installation) -> bool {
        let Some((workload, container)) = installation.workload.zip(self.container.as_ref()) else {
            return false;
        };
        installation.overrides.version.is_none()
            && workload.sure_version(container).is_none()
            && workload.version(container).is_some()
    }

    fn within<'a>(&'a self, installation: &Installation<'a>) -> Installation<'a> {
        Installation { container: self.container.as_ref(), ..*installation }
    }
}

impl Source for AppliedProbe {
    fn watched(&self, installation: &Installation) -> Option<Watched> {
        if self.is_sidecar() { None } else { self.probe.watched(&self.within(installation)) }
    }

    fn coverage(&self, installation: &Installation) -> Coverage {
        match self.probe.coverage(&self.within(installation)) {
            _ if self.chosen_by == ChosenBy::CallerForAll => Coverage::Partial,
            // What a sidecar asks hardly changes between releases, and many are injected by digest.
            Coverage::Claimed if self.is_sidecar() => Coverage::Complete,
            Coverage::Complete if !self.is_sidecar() && self.rests_on_label(installation) => {
                Coverage::Claimed
            }
            coverage => coverage,
        }
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected {
        let mut collected = self.probe.collect(&self.within(installation), watching);
        if self.is_sidecar() {
            collected = Collected { version: None, notes: Vec::new(), what_ifs: Vec::new(), ..collected };
        } else if self.rests_on_label(installation) && self.probe.file.operator.versions.is_some() {
            collected.notes.push(
                "Only a label gives the operator's version, and it may be stale. --operator-version confirms it."
                    .into(),
            );
        }
        let trust = match self.chosen_by {
            ChosenBy::Caller | ChosenBy::CallerForAll => Trust::Caller,
            // Whoever wrote a workload that a search came upon chose the probe, by the name of its image.
            ChosenBy::GivenImage if installation.named_by != NamedBy::Search => Trust::Caller,
            ChosenBy::GivenImage | ChosenBy::Catalogue => return collected,
        };
        let vouch = |needs: &mut Vec<Need>| {
            *needs =
                needs.drain(..).map(|need| need.with_provenance(&|it| Provenance { trust, ..it })).collect();
        };
        vouch(&mut collected.needs);
        for account in &mut collected.second_accounts {
            vouch(&mut account.needs);
        }
        collected
    }
}

/// A probe for other releases than the one that runs. It proves nothing, so it gives no need.
pub struct Uncovered<'a> {
    pub applied: &'a AppliedProbe,
    /// The image or another source gives the needs instead.
    pub is_replaced: bool,
}

impl Source for Uncovered<'_> {
    /// Its setting is still a better guess than none.
    fn watched(&self, installation: &Installation) -> Option<Watched> {
        let Watched { request, basis, source, .. } = self.applied.watched(installation)?;
        Some(Watched::new(request, basis.min(WatchBasis::Convention), source))
    }

    fn collect(&self, installation: &Installation, _: &Watching) -> Collected {
        let probe = &self.applied.probe;
        let (name, range) = (probe.name(), probe.usage().versions.unwrap_or_default());
        let version = self.applied.within(installation).facts(probe).version;
        let version = version.map(|it| it.to_string()).unwrap_or_default();
        let unused = format!("The probe {name} covers {range}, and this is {version}, so it was not used.");
        let unknown = format!(
            "What {name} {version} needs is not known. Read its image with --pull always, give a probe for it \
             with -p, or check it as a covered release with --operator-version."
        );
        let mut collected = Collected {
            version: Some(version),
            features: probe.file.features.keys().cloned().collect(),
            ..Collected::default()
        };
        if self.is_replaced {
            collected.notes.push(unused);
        } else {
            collected.findings.push(Finding::new(FindingCode::UncoveredVersion, unused));
            collected.omissions.push(Omission::new(OmissionKind::UncoveredRelease, unknown));
        }
        collected
    }
}
