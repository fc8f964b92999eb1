//! A probe as a source, and the conventions that stand in where there is none.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::input::{Format, Found, Head, Input, pattern, unlabelled};
use super::installation::Installation;
use super::source::{Collected, Source, WhatIf};
use crate::model::text::list;
use crate::model::{Coverage, Omission, Origin, Watching};
use crate::probe::{Facts, Probe, WatchRequest, Watched};

pub const FORMAT: Format = Format { recognises, read };

/// Each what-if reads the whole probe again, and holds all its needs. They only give advice.
const MOST_WHAT_IFS: usize = 64;
const MOST_WHAT_IF_NEEDS: usize = 100_000;

fn recognises(head: &Head) -> bool {
    static API_VERSION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"apiVersion["']?\s*:\s*["']?rbac-probe/"#));
    static KIND: LazyLock<Regex> = LazyLock::new(|| pattern(r#"kind["']?\s*:\s*["']?Probe\b"#));
    API_VERSION.is_match(&head.text)
        && KIND.is_match(&head.text)
        && (head.starts_as_object() || head.has_object())
}

fn read(input: Input) -> anyhow::Result<Found> {
    let name = input.name;
    let probe = Probe::parse(name, &input.whole_text()?).map_err(|error| unlabelled(error, name))?;
    Ok(Found { probes: vec![probe], ..Found::recognised() })
}

impl Source for Probe {
    fn watched(&self, installation: &Installation) -> Option<Watched> {
        let facts = installation.facts(self);
        let mut watched = self.watched_by(&facts).unwrap_or_else(Watched::assumed);
        // Without a workload, a setting that is not set was merely not seen.
        let is_unseen = installation.workload.is_none()
            && self.watch_setting(&facts).is_some_and(|name| facts.settings.overridden(name).is_none());
        if is_unseen && watched.request == WatchRequest::Known(Watching::All) {
            watched = Watched::assumed();
        }
        // A probe that names no image may only add needs to those of another, for the same program.
        let has_container =
            installation.workload.is_some_and(|workload| self.container_by_image(&workload.pod).is_some());
        let has_sidecars =
            installation.workload.is_some_and(|workload| workload.pod.spec.containers.len() > 1);
        watched.is_of_one_program |= has_container && has_sidecars;
        let setting = self.watch_setting(&facts).map(String::from);
        Some(Watched { adds_own: self.adds_own(&facts), setting, ..watched })
    }

    fn coverage(&self, installation: &Installation) -> Coverage {
        self.coverage_of(installation.facts(self).version.as_ref().ok())
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected {
        let facts = installation.facts(self);
        let needs = self.needs(&facts, watching);
        let mut collected = Collected {
            needs: needs.own,
            second_accounts: needs.others,
            probes: vec![self.usage()],
            omissions: self.omissions(),
            features: self.file.features.keys().cloned().collect(),
            ..version_and_what_ifs(self, &facts, watching)
        };
        if let (Err(_), Some(range), Some(_)) =
            (&facts.version, &self.file.operator.versions, installation.workload)
        {
            collected.notes.push(format!(
                "The operator's version is not known, so it is taken to be one that the probe {} covers ({range}). \
                 --operator-version says which.",
                self.name()
            ));
        }
        let off = list(self.file.features.keys().filter(|feature| !facts.features.contains(feature)), 8);
        if !off.is_empty() {
            collected.notes.push(format!("Not checked unless --feature names it: {off}."));
        }
        let reads_settings = self.file.conditions().iter().any(|(_, condition)| condition.reads_settings());
        if installation.workload.is_none() && reads_settings {
            collected.notes.push(
                "No workload was read, so the operator's settings are its defaults, but for those of --set."
                    .into(),
            );
        }
        collected
    }
}

impl Probe {
    fn omissions(&self) -> Vec<Omission> {
        let omissions = self.file.omissions.iter().map(|entry| {
            let message = format!("The probe {} may lack needs. {}", self.name(), entry.message);
            Omission::new(entry.kind, message).at(Some(Origin { file: self.path.clone(), line: entry.line }))
        });
        omissions.collect()
    }
}

/// What most operators have in common: the settings that say where they watch. It gives no need.
pub struct Conventions;

static BLANK: LazyLock<Probe> = LazyLock::new(Probe::blank);

impl Source for Conventions {
    fn watched(&self, installation: &Installation) -> Option<Watched> {
        BLANK.watched(installation)
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected {
        version_and_what_ifs(&BLANK, &installation.facts(&BLANK), watching)
    }
}

/// The release alone, of an operator whose program says better than `Conventions` how it is confined.
pub struct Release;

impl Source for Release {
    fn collect(&self, installation: &Installation, _: &Watching) -> Collected {
        let version = installation.facts(&BLANK).version.ok().map(|version| version.to_string());
        Collected { version, ..Collected::default() }
    }
}

fn version_and_what_ifs(probe: &Probe, facts: &Facts, watching: &Watching) -> Collected {
    let mut collected =
        Collected { version: facts.version.as_ref().ok().map(ToString::to_string), ..Collected::default() };
    let mut held = 0;
    for what_if in probe.what_ifs(facts, watching) {
        if collected.what_ifs.len() == MOST_WHAT_IFS || held > MOST_WHAT_IF_NEEDS {
            collected.notes.push(format!(
                "The probe {} is too large to try every setting, so one that avoids a need may go unnamed.",
                probe.name()
            ));
            break;
        }
        let needs = probe.needs(&what_if.facts, &what_if.watching).own;
        held += needs.len();
        collected.what_ifs.push(WhatIf {
            needs,
            change: what_if.change,
            watching: what_if.watching,
            replaces: [probe.path.clone()].into(),
        });
    }
    collected
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifests::BUILT_IN_RESOURCES;

    /// How many what-ifs and notes a probe gets, with this many informers behind each of its settings.
    fn tried(settings: usize, informers: usize) -> (usize, usize) {
        let mut text = "apiVersion: rbac-probe/v1\nkind: Probe\nname: a\ninformers:\n".to_owned();
        let resources = vec!["pods"; informers].join(", ");
        for n in 0..settings {
            text += &format!("- {{resource: [{resources}], when: {{not: {{enabled: OFF_{n}}}}}}}\n");
        }
        let facts = Facts {
            version: Err(String::new()),
            settings: Default::default(),
            own: "ops",
            discovery: &BUILT_IN_RESOURCES,
            features: &[],
            phases: &[],
        };
        let probe = Probe::parse("a.yaml", &text).unwrap();
        let collected = version_and_what_ifs(&probe, &facts, &Watching::Listed(Vec::new()));
        (collected.what_ifs.len(), collected.notes.len())
    }

    #[test]
    fn a_note_says_when_not_every_setting_is_tried() {
        assert_eq!(tried(MOST_WHAT_IFS, 1), (MOST_WHAT_IFS, 0));
        assert_eq!(tried(MOST_WHAT_IFS + 1, 1), (MOST_WHAT_IFS, 1));
        assert_eq!(tried(41, MOST_WHAT_IF_NEEDS / 800), (11, 1));
    }
}
