//! An extract as a source: each subject gets what is said of it.

use std::collections::{BTreeMap, BTreeSet};

use super::extract::Extract;
use super::installation::{Installation, NamedBy};
use super::source::{Collected, Source};
use crate::model::text::list;
use crate::model::{Basis, Need, Subject, Watching};

#[derive(Default)]
pub struct BySubject {
    /// What it was read from, to start a sentence with.
    title: &'static str,
    subjects: BTreeSet<Subject>,
    /// By user name, since only some inputs give a user's groups.
    named: BTreeMap<String, Collected>,
    unnamed: Collected,
}

impl BySubject {
    pub fn new(title: &'static str, extract: Extract) -> Self {
        let unnamed =
            Collected { omissions: extract.omissions, notes: extract.notes, ..Collected::default() };
        let mut sorted = Self { title, unnamed, ..Self::default() };
        for (subject, need) in extract.needs {
            sorted.part_of(subject).needs.push(need);
        }
        for (subject, finding) in extract.findings {
            sorted.part_of(subject).findings.push(finding);
        }
        sorted
    }

    fn part_of(&mut self, subject: Option<Subject>) -> &mut Collected {
        let Some(subject) = subject else { return &mut self.unnamed };
        let part = self.named.entry(subject.username()).or_default();
        self.subjects.insert(subject);
        part
    }

    /// Only what names this subject.
    pub fn about(&self, subject: &Subject) -> Collected {
        self.named.get(&subject.username()).cloned().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && self.unnamed.needs.is_empty() && self.unnamed.findings.is_empty()
    }

    pub fn unnamed_needs(&self) -> &[Need] {
        &self.unnamed.needs
    }
}

impl Source for BySubject {
    fn subjects(&self) -> Vec<Subject> {
        self.subjects.iter().cloned().collect()
    }

    fn collect(&self, installation: &Installation, _: &Watching) -> Collected {
        let subject = installation.subject;
        let mut collected = self.about(subject);
        if installation.named_by == NamedBy::SharedInput {
            collected.findings.extend(self.unnamed.findings.iter().cloned());
        } else {
            collected.extend(self.unnamed.clone());
        }
        if matches!(installation.named_by, NamedBy::User | NamedBy::Nothing) {
            let username = subject.username();
            let others = list(self.subjects.iter().filter(|other| other.username() != username), 3);
            if !others.is_empty() {
                collected.notes.push(format!("{} also names {others}, which was not checked.", self.title));
            }
        } else if subject.namespace().is_none()
            && collected.needs.iter().any(|need| need.provenance.basis == Basis::Observed)
        {
            collected.notes.push(
                "The input does not give this user's groups. Pass them with --subject-user and --subject-group."
                    .into(),
            );
        }
        collected
    }
}
