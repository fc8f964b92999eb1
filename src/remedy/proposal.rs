//! RBAC that is offered to the user, with what a reviewer of it must know.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::caution;
use crate::model::text::list;
use crate::model::{Check, Purpose, Report, Scope, Subject, Trust};
use crate::rbac::{Bundle, Placement, Role, RoleId, risk, synthesize};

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
    /// The rules that are needed, and too risky to grant on the word that they rest on.
    pub withheld: Vec<(Subject, Vec<Bundle>)>,
    pub advice: Vec<Advice>,
}

#[derive(Debug, PartialEq)]
pub enum Advice {
    Warning(String),
    Note(String),
}

/// The checks to grant, by subject.
#[derive(Default)]
pub struct Wanted {
    allows_risky: bool,
    granted: BTreeMap<Subject, Vec<Check>>,
    withheld: BTreeMap<Subject, Vec<Check>>,
    /// The roles that lack only a binding, with the scopes to bind them in.
    bound: BTreeMap<(Subject, RoleId), BTreeSet<Scope>>,
    /// Whether a role may be bound in a scope on some word. A thousand checks ask the same.
    may_bind: HashMap<(Subject, RoleId, Scope, Trust), bool>,
}

#[derive(PartialEq)]
pub enum Decision {
    Granted,
    Withheld,
}

impl Wanted {
    pub fn new(allows_risky: bool) -> Self {
        Self { allows_risky, ..Self::default() }
    }

    /// No check gets into a proposal without being held against the list of risks.
    pub fn add(&mut self, subject: &Subject, check: Check) -> Decision {
        let (checks, decision) = if self.allows_risky || caution::undue_risk(subject, &check).is_none() {
            (&mut self.granted, Decision::Granted)
        } else {
            (&mut self.withheld, Decision::Withheld)
        };
        checks.entry(subject.clone()).or_default().push(check);
        decision
    }

    /// A binding grants the whole role, which anybody may have named their workload after. So it is given only
    /// if each right of that role could be granted on the check's word. Otherwise the check gets its own rule.
    pub fn add_by_binding(&mut self, subject: &Subject, check: Check, role: &Role) -> Decision {
        let key = (subject.clone(), role.id.clone(), check.scope.clone(), check.trust());
        let is_safe = *self.may_bind.entry(key).or_insert_with(|| caution::may_bind(subject, &check, role));
        if !is_safe && !self.allows_risky {
            return self.add(subject, check);
        }
        self.bound.entry((subject.clone(), role.id.clone())).or_default().insert(check.scope);
        Decision::Granted
    }

    pub fn granted(&self) -> impl Iterator<Item = &Check> {
        self.granted.values().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.granted.is_empty() && self.withheld.is_empty() && self.bound.is_empty()
    }
}

impl Proposal {
    /// `report` is the one that the checks come from.
    pub fn of(wanted: &Wanted, report: &Report) -> Self {
        let profiles = report.assessments.iter().map(|assessment| &assessment.profile);
        let named_by_input: HashSet<&Subject> =
            profiles.filter(|it| it.is_named_by_input).map(|it| &it.subject).collect();
        let mut proposal = Self::default();
        for (subject, checks) in &wanted.granted {
            let mut bundles = synthesize(checks);
            caution::explain_risks(subject, checks, "WARNING", &mut bundles);
            if named_by_input.contains(subject) && checks.iter().all(Check::rests_on_logs) {
                caution::warn_of_account(subject, checks, named_by_input.len() > 1, &mut bundles);
            }
            proposal.accounts.push((subject.clone(), bundles));
        }
        for ((subject, role), scopes) in &wanted.bound {
            // Cluster scope sorts first, and a binding there reaches every namespace.
            let most = if scopes.contains(&Scope::Cluster) { 1 } else { scopes.len() };
            let binding = |scope: &Scope| Bundle {
                placement: scope
                    .namespace()
                    .map_or(Placement::Cluster, |name| Placement::Namespace(name.into())),
                rules: Vec::new(),
                existing: Some(role.clone()),
            };
            proposal.accounts.push((subject.clone(), scopes.iter().take(most).map(binding).collect()));
            proposal.note(format!(
                "{role} is meant for {subject} and lacks a binding, so this binds it, with all its rules."
            ));
        }
        proposal.advise_reviewer(wanted);
        for (subject, checks) in &wanted.withheld {
            let mut bundles = synthesize(checks);
            caution::explain_risks(subject, checks, "withheld", &mut bundles);
            proposal.withheld.push((subject.clone(), bundles));
        }
        for (effect, checks) in by_risk(&wanted.withheld) {
            proposal.warn(format!(
                "withheld {}: it {effect}, and only {} asks for it.",
                describe(checks.iter().copied()),
                caution::sources(checks)
            ));
        }
        if !wanted.withheld.is_empty() {
            proposal
                .note("The withheld rules are commented out. If you trust their source, add --allow-risky.");
        }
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
            if omission.may_hide_need() {
                self.warn(format!("more may be needed. {omission}"));
            } else {
                self.note(omission.to_string());
            }
        }
    }

    fn advise_reviewer(&mut self, wanted: &Wanted) {
        for (effect, checks) in by_risk(&wanted.granted) {
            self.warn(format!("granting {} {effect}.", describe(checks)));
        }
        let checks = wanted.granted().collect_vec();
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

/// The checks that have a risk, by its effect.
fn by_risk(accounts: &BTreeMap<Subject, Vec<Check>>) -> BTreeMap<&'static str, Vec<&Check>> {
    let mut risky: BTreeMap<_, Vec<&Check>> = BTreeMap::new();
    for (subject, checks) in accounts {
        for check in checks {
            if let Some(risk) = risk(&check.grantable(), &check.scope, subject) {
                risky.entry(risk.effect).or_default().push(check);
            }
        }
    }
    risky
}

/// Why these checks are not granted cluster-wide.
pub fn why_not_widened(checks: &[Check]) -> String {
    format!(
        "left out {}: that it watches all namespaces is only assumed, and Roles may confine it on purpose. \
         Say which it is with --cluster-wide or --watch-namespaces.",
        describe(checks)
    )
}

pub fn describe<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    let checks = checks.into_iter().collect_vec();
    let scopes: Vec<&Scope> = checks.iter().map(|check| &check.scope).unique().collect();
    format!("{} {}", list(checks.iter().map(|check| &check.access).unique(), 3), list(scopes, 2))
}
