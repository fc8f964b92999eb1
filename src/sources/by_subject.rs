//! An extract as a source: each subject gets what is said of it.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::extract::Extract;
use super::installation::{Installation, NamedBy};
use super::source::{Collected, Source};
use crate::model::text::list;
use crate::model::{Need, SourceKind, Subject, Watching};

#[derive(Default)]
pub struct BySubject {
    /// What it was read from, to start a sentence with.
    title: &'static str,
    named: BTreeMap<Subject, Collected>,
    /// How many of those have each user name.
    usernames: HashMap<String, usize>,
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
        for (subject, omission) in extract.subjects_omissions {
            sorted.part_of(Some(subject)).omissions.push(omission);
        }
        sorted.usernames = sorted.named.keys().map(Subject::username).counts();
        sorted
    }

    fn part_of(&mut self, subject: Option<Subject>) -> &mut Collected {
        match subject {
            Some(subject) => self.named.entry(subject).or_default(),
            None => &mut self.unnamed,
        }
    }

    /// Only what names this subject. A user is known by name, since only some inputs give groups.
    pub fn about(&self, subject: &Subject) -> Collected {
        let Subject::User { name, .. } = subject else { return self.exactly(subject) };
        let first = Subject::User { name: name.clone(), groups: Vec::new() };
        let mut collected = Collected::default();
        for (_, part) in self.named.range(first..).take_while(|(other, _)| other.name() == name) {
            collected.extend(part.clone());
        }
        collected
    }

    fn exactly(&self, subject: &Subject) -> Collected {
        self.named.get(subject).cloned().unwrap_or_default()
    }

    /// The other subjects, in words. A scan asks for each of its accounts, so the rest are not gone through.
    fn others_than(&self, username: &str) -> String {
        const SHOWN: usize = 3;
        let total = self.named.len() - self.usernames.get(username).unwrap_or(&0);
        let others = self.named.keys().filter(|other| other.username() != username);
        let mut words = others.take(SHOWN + 1).map(Subject::to_string).collect_vec();
        if total > words.len() {
            words[SHOWN] = format!("{} more", total - SHOWN);
        }
        list(words, SHOWN)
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
        self.named.keys().cloned().collect()
    }

    fn collect(&self, installation: &Installation, _: &Watching) -> Collected {
        let subject = installation.subject;
        // The input may show one user with two sets of groups, and each is then a subject of its own.
        let is_from_input = matches!(installation.named_by, NamedBy::Input | NamedBy::SharedInput);
        let mut collected = if is_from_input { self.exactly(subject) } else { self.about(subject) };
        if installation.named_by == NamedBy::SharedInput {
            collected.findings.extend(self.unnamed.findings.iter().cloned());
        } else {
            collected.extend(self.unnamed.clone());
        }
        if !is_from_input {
            let others = self.others_than(&subject.username());
            if !others.is_empty() {
                collected.notes.push(format!("{} also names {others}, which was not checked.", self.title));
            }
        } else if matches!(subject, Subject::User { groups, .. } if groups.is_empty())
            && collected.needs.iter().any(|need| need.provenance.source == SourceKind::Log)
        {
            collected.notes.push(
                "The input does not give this user's groups. Pass them with --subject-user and --subject-group."
                    .into(),
            );
        }
        collected
    }
}
