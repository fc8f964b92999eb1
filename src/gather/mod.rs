//! Decides who is checked, and collects their needs.

mod automatic;
mod collect;
mod csv;
mod find;
mod gatherer;
mod images;
mod in_manifests;
mod pods;
mod programs;
mod pulling;
mod rights;
mod several;
mod survey;
mod users;
mod watch;
mod who;

use std::collections::HashSet;

use futures::{StreamExt, stream};
use itertools::Itertools;

pub use gatherer::{Automatic, Credentials, Gathered, Gatherer, SubjectNeeds};
pub use pulling::{Pull, Pulling};
pub use who::{Several, Who};

use self::gatherer::WORKLOADS_AT_ONCE;
use crate::model::text::{count, list, suggestion};
use crate::model::{Finding, FindingCode, Omission, RunError};
use crate::olm::Csv;
use crate::sources::OWNERS_ENFORCED;
use crate::sources::formats::LOOKED_FOR;

impl Gatherer<'_> {
    /// The subjects that the arguments or the inputs name.
    pub async fn named(&self) -> Result<Gathered, RunError> {
        if self.who.all_namespaces && self.who.several.is_none() {
            return self.scanned(&HashSet::new()).await;
        }
        self.refuse_empty_inputs()?;
        let mut named = self.find().await?;
        named.omissions.extend(self.add_other_users(&mut named.operators).await?);
        self.read_programs(&mut named.operators).await?;
        let mut subjects = Vec::new();
        for operator in &named.operators {
            subjects.extend(self.collect(operator).await);
        }
        let has_csv = !named.csvs.is_empty();
        for csv in named.csvs {
            subjects.extend(self.collect_csv(&Csv::of(csv)?).await?);
        }
        if has_csv {
            self.add_bundled_grants(&mut subjects);
        }
        self.given.archives.refuse_unread()?;
        self.refuse_other_subject(&subjects)?;
        self.refuse_unknown_features(&subjects)?;
        if let Some(first) = subjects.first_mut() {
            let unread = self.overrides.unread_settings().into_iter();
            first.findings.extend(unread.map(|text| Finding::new(FindingCode::UnusedSetting, text)));
        }
        Ok(self.gathered(subjects, named.omissions))
    }

    /// Every workload that looks like an operator, among those that the arguments select.
    /// `judged` names more, which an earlier scan judged.
    pub async fn scanned(&self, judged: &HashSet<&str>) -> Result<Gathered, RunError> {
        if let Some(probe) = self.given.probes.first() {
            return Err(format!(
                "the probe {} names no image, so it is for no workload. Add operator.images",
                probe.name()
            )
            .into());
        }
        let survey = self.survey(judged).await?;
        let subjects = stream::iter(&survey.operators).map(|operator| self.collect(operator));
        let mut gathered =
            self.gathered(subjects.buffered(WORKLOADS_AT_ONCE).concat().await, survey.omissions);
        gathered.unreadable = survey.unreadable;
        for probe in &self.given.probes_by_image {
            if !gathered
                .subjects
                .iter()
                .flat_map(|it| &it.profile.probes)
                .any(|used| used.name == probe.name())
            {
                gathered.notes.push(format!("The probe {} was used for no workload.", probe.name()));
            }
        }
        if !survey.passed_over.is_empty() {
            let workloads = count(survey.passed_over.len(), "workload");
            gathered.notes.push(format!("Passed over {workloads} with no sign of an operator."));
        }
        Ok(Gathered { passed_over: Some(survey.passed_over), ..gathered })
    }

    fn gathered(&self, subjects: Vec<SubjectNeeds>, omissions: Vec<Omission>) -> Gathered {
        Gathered {
            subjects,
            omissions: self.given.omissions.iter().cloned().chain(omissions).unique().collect(),
            notes: self.given.notes.clone(),
            ..Gathered::default()
        }
    }

    fn refuse_empty_inputs(&self) -> Result<(), RunError> {
        if self.given.inputs.is_empty() || !self.given.is_empty() || self.who.names_workloads() {
            return Ok(());
        }
        let inputs = list(&self.given.inputs, 3);
        Err(RunError::Unanswered(match self.given.omissions.first() {
            Some(omission) => omission.message.clone(),
            None => format!("no need was found in {inputs}. It was searched for {LOOKED_FOR}"),
        }))
    }

    /// An account or a CSV brings its own subjects, and nobody else's verdict may stand for them.
    fn refuse_other_subject(&self, subjects: &[SubjectNeeds]) -> Result<(), String> {
        let checked = || subjects.iter().map(|subject| &subject.profile.subject);
        match &self.who.subject {
            Some(wanted) if !checked().contains(wanted) => Err(format!(
                "this checks {}, and not {wanted}. To name the account that installs a CSV, use --installer",
                list(checked().unique(), 4)
            )),
            _ => Ok(()),
        }
    }

    fn refuse_unknown_features(&self, subjects: &[SubjectNeeds]) -> Result<(), String> {
        let of_probes = subjects.iter().flat_map(|subject| &subject.features).map(String::as_str);
        let known = of_probes.chain([OWNERS_ENFORCED]).collect_vec();
        match self.overrides.features.iter().find(|feature| !known.contains(&feature.as_str())) {
            Some(feature) => {
                Err(format!("no probe of this run has the feature {feature:?}{}", suggestion(feature, known)))
            }
            None => Ok(()),
        }
    }
}
