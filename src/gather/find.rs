//! Who a check is about: whoever the arguments name, or else the inputs, the manifests or the caller.

use futures::future::join_all;
use itertools::Itertools;

use super::gatherer::{Gatherer, Operator, read_workload};
use super::in_manifests::is_auxiliary;
use super::users::Users;
use crate::manifests::{Kind, Object};
use crate::model::text::{count, list, suggestion};
use crate::model::{
    Basis, Method, Need, Omission, OmissionKind, OmissionStatus, RunError, SourceKind, Subject,
};
use crate::olm;
use crate::sources::NamedBy;
use crate::workload::WorkloadRef;

#[derive(Default)]
pub struct Named {
    pub operators: Vec<Operator>,
    /// Each brings its own subjects.
    pub csvs: Vec<Object>,
    /// What may be missing from them.
    pub omissions: Vec<Omission>,
}

impl Gatherer<'_> {
    pub(super) async fn find(&self) -> Result<Named, RunError> {
        let namespace = &self.who.namespace;
        let mut named = Named { csvs: self.given.csvs.clone(), ..Named::default() };
        if let Some(several) = &self.who.several {
            let listed = self.several(several).await?;
            return Ok(Named { operators: listed.found, omissions: listed.omissions, ..named });
        }
        let workload = match &self.who.name {
            Some(name) => Some(self.by_name(name).await?),
            None => self.who.workload.clone(),
        };
        match (&workload, &self.who.subject) {
            (Some(WorkloadRef { kind: Kind::ServiceAccount, name }), _) => {
                named.operators = self.of_subject(Subject::service_account(namespace, name)?).await?;
            }
            (Some(wanted @ WorkloadRef { kind: Kind::ClusterServiceVersion, .. }), _) => {
                let csv = self.fetch(wanted, namespace).await?;
                named.csvs.push(match olm::copied_from(&csv) {
                    Some(home) => self.fetch(wanted, home).await?,
                    None => csv,
                });
            }
            (Some(wanted), None) => {
                named.operators.push(Operator::running(&self.fetch(wanted, namespace).await?)?)
            }
            (Some(wanted), Some(subject)) => {
                let workload = read_workload(&self.fetch(wanted, namespace).await?)?;
                named.operators.push(Operator::new(subject.clone(), Some(workload), NamedBy::User));
            }
            (None, _) if !named.csvs.is_empty() => {}
            (None, Some(subject)) => named.operators = self.of_subject(subject.clone()).await?,
            (None, None) => named = self.unnamed().await?,
        }
        Ok(named)
    }

    /// The one workload of the namespace that has this name.
    async fn by_name(&self, name: &str) -> Result<WorkloadRef, RunError> {
        let namespace = &self.who.namespace;
        let answers = join_all(Kind::WORKLOADS.map(|kind| self.snapshot.get(kind, namespace, name))).await;
        let mut found = Vec::new();
        for answer in answers {
            match answer {
                // Another kind, which the caller may read, may have it.
                Err(error) if error.is_forbidden() => {}
                answer => found.extend(answer?),
            }
        }
        let kind = match &found[..] {
            // Looking for a Deployment gives the hints about a near name or another namespace.
            [] => Kind::Deployment,
            [only] => only.kind,
            several => {
                let names = list(several.iter().map(|it| it.workload_id().reference()), 5);
                return Err(format!("{namespace} has {names}; name one of them").into());
            }
        };
        Ok(WorkloadRef { kind, name: name.into() })
    }

    async fn unnamed(&self) -> Result<Named, RunError> {
        let operators = self.in_inputs();
        if !operators.is_empty() {
            return Ok(Named { operators, ..Named::default() });
        }
        let csvs = self.snapshot.manifests.all(Kind::ClusterServiceVersion);
        let csvs = csvs.filter(|csv| olm::copied_from(csv).is_none()).collect_vec();
        let mut operators = self.in_manifests(!csvs.is_empty()).await?;
        if operators.is_empty() && csvs.is_empty() {
            operators.push(self.by_default().await?);
        }
        Ok(Named { operators, csvs, ..Named::default() })
    }

    async fn fetch(&self, wanted: &WorkloadRef, namespace: &str) -> Result<Object, RunError> {
        let snapshot = self.snapshot;
        match snapshot.get(wanted.kind, namespace, &wanted.name).await {
            Ok(Some(object)) => return Ok(object),
            Ok(None) => {}
            Err(error) if error.is_forbidden() => {
                let message =
                    format!("{error}. Without that right, name the account with --sa and the needs with -p");
                return Err(RunError::Unanswered(message));
            }
            Err(error) => return Err(error.into()),
        }
        let all = match snapshot.list(wanted.kind, "").await {
            Ok(all) => all,
            Err(_) => snapshot.list(wanted.kind, namespace).await.unwrap_or_default(),
        };
        let hint = match all.iter().find(|object| object.name == wanted.name) {
            Some(elsewhere) => format!("; did you mean -n {}?", elsewhere.namespace),
            None => {
                let neighbours = all.iter().filter(|object| object.namespace == namespace);
                suggestion(&wanted.name, neighbours.map(|object| object.name.as_str()))
            }
        };
        let within = if snapshot.cluster.is_some() { "" } else { " of the manifests" };
        Err(RunError::NotFound(format!("there is no {wanted} in the namespace {namespace}{within}{hint}")))
    }

    /// An account is checked through the workloads that run as it.
    async fn of_subject(&self, subject: Subject) -> Result<Vec<Operator>, RunError> {
        let Users { mut operators, unlisted, unreadable } = match subject.namespace() {
            Some(namespace) if self.automatic.workloads => {
                self.users_of(namespace, &[subject.name()].into()).await?
            }
            _ => Users::default(),
        };
        if !operators.iter().all(is_auxiliary) {
            for operator in &mut operators {
                operator.came_along = is_auxiliary(operator);
            }
        }
        if operators.is_empty() {
            operators.push(Operator::new(subject, None, NamedBy::User));
        }
        // An account that checks itself may not list its workloads, and a pass then says what it covers.
        let unlisted = unlisted.into_iter().map(|omission| omission.with_status(OmissionStatus::Excused));
        operators[0].omissions = unlisted.chain(unreadable).collect();
        Ok(operators)
    }

    fn in_inputs(&self) -> Vec<Operator> {
        let subjects = self
            .given
            .inputs_as_sources()
            .flat_map(|source| source.subjects())
            .sorted()
            .dedup()
            .collect_vec();
        let named_by = if subjects.len() == 1 { NamedBy::Input } else { NamedBy::SharedInput };
        let mut operators =
            subjects.into_iter().map(|subject| Operator::new(subject, None, named_by)).collect_vec();
        let unnamed = self.given.extract.unnamed_needs();
        if let ([first, _, ..], [need, ..]) = (operators.as_mut_slice(), unnamed) {
            let message = format!(
                "The input names several accounts, and has {} that may be anybody's. Name one account with --sa.",
                count(unnamed.len(), "need")
            );
            first.omissions.push(
                Omission::new(OmissionKind::UnreadableLine, message).at(need.provenance.origin.clone()),
            );
        }
        operators
    }

    /// When nothing at all names a subject: the caller, or without a cluster a probe's account.
    async fn by_default(&self) -> Result<Operator, RunError> {
        if let Some(subject) = &self.who.default_subject {
            return Ok(Operator::new(subject.clone(), None, NamedBy::User));
        }
        let Some(cluster) = self.snapshot.cluster else {
            let account =
                self.given.probes.iter().find_map(|probe| probe.file.operator.service_account.as_deref());
            let account =
                account.ok_or("nothing says who is checked: name the account with --sa".to_owned())?;
            return Ok(Operator::new(
                Subject::parse_account(account, &self.who.namespace)?,
                None,
                NamedBy::User,
            ));
        };
        // An operator's log, checked against the person who reads it, would pass for any admin.
        let is_seen = |need: &Need| {
            need.provenance.basis == Basis::Observed || need.provenance.source == SourceKind::Log
        };
        if self.asking.method != Some(Method::Caller)
            && self.given.extract.unnamed_needs().iter().any(is_seen)
        {
            return Err(RunError::Unanswered(
                "the input does not say whose requests these are: name the workload, or the account with --sa".into(),
            ));
        }
        let caller =
            cluster.caller().await?.cloned().unwrap_or_else(|| Subject::from_username("(the caller)"));
        let mut operator = Operator::new(caller, None, NamedBy::Nothing);
        if !self.given.states_needs() {
            let (caller, namespace) = (&operator.subject, &self.who.namespace);
            operator.notes.push(format!("No workload was named, so this checked you, {caller}. For the operators in {namespace}: kubectl rbac-probe scan -n {namespace}"));
        }
        Ok(operator)
    }
}
