//! RBAC that is offered to the user, with what a reviewer of it must know.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::caution;
use crate::model::text::list;
use crate::model::{Check, Purpose, Report, Scope, Subject};
use crate::rbac::{Bundle, danger, synthesize};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Form {
    /// Roles and bindings for kubectl apply
    #[default]
    Yaml,
    /// The same as a template to add to a Helm chart
    Helm,
    /// +kubebuilder:rbac markers
    Kubebuilder,
    /// The permissions and clusterPermissions of a ClusterServiceVersion
    Csv,
}

#[derive(Default)]
pub struct Proposal {
    pub accounts: Vec<(Subject, Vec<Bundle>)>,
    pub advice: Vec<Advice>,
}

#[derive(Debug, PartialEq)]
pub enum Advice {
    Warning(String),
    Note(String),
}

/// The checks to grant, by subject.
pub type Wanted = BTreeMap<Subject, Vec<Check>>;

impl Proposal {
    /// `report` is the one that the checks come from.
    pub fn of(wanted: &Wanted, report: &Report) -> Self {
        let profiles = report.assessments.iter().map(|assessment| &assessment.profile);
        let named_by_input: HashSet<&Subject> =
            profiles.filter(|it| it.is_named_by_input).map(|it| &it.subject).collect();
        let mut proposal = Self::default();
        for (subject, checks) in wanted {
            let mut bundles = synthesize(checks);
            caution::warn_of_power(subject, checks, &mut bundles);
            if named_by_input.contains(subject) && checks.iter().all(Check::rests_on_logs) {
                caution::warn_of_account(subject, checks, named_by_input.len() > 1, &mut bundles);
            }
            proposal.accounts.push((subject.clone(), bundles));
        }
        proposal.advise_reviewer(&wanted.values().flatten().collect_vec());
        proposal
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.advice.push(Advice::Warning(text.into()));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.advice.push(Advice::Note(text.into()));
    }

    pub fn tell_omissions(&mut self, report: &Report) {
        for omission in report.all_omissions().unique() {
            match omission.blocker() {
                Some(_) => self.warn(format!("more may be needed. {omission}")),
                None => self.note(omission.to_string()),
            }
        }
    }

    fn advise_reviewer(&mut self, checks: &[&Check]) {
        let mut dangers: BTreeMap<&str, Vec<&Check>> = BTreeMap::new();
        for check in checks {
            if let Some(danger) = danger(&check.grantable(), &check.scope) {
                dangers.entry(danger).or_default().push(check);
            }
        }
        for (danger, checks) in dangers {
            self.warn(format!("granting {} {danger}.", describe(checks)));
        }
        let samples = checks.iter().filter(|check| *check.grantable() != *check.access);
        let samples = list(samples.map(|check| &check.access.target).unique(), 3);
        if !samples.is_empty() {
            self.note(format!(
                "The rules are not limited to {samples}: an object that was seen is only the first of many."
            ));
        }
        if checks.iter().any(|check| check.purpose == Purpose::Hold) {
            self.note(
                "The account must hold what it grants to others. The broader choice is escalate on the roles that it writes, and bind on those that it binds.",
            );
        }
        if checks.iter().any(|check| check.is_inferred()) {
            self.warn(
                "the rules marked as a guess are inferred from the account's own roles. Read them before you apply them.",
            );
        }
    }
}

pub fn describe<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    let checks = checks.into_iter().collect_vec();
    let scopes: Vec<&Scope> = checks.iter().map(|check| &check.scope).unique().collect();
    format!("{} {}", list(checks.iter().map(|check| &check.access).unique(), 3), list(scopes, 2))
}
