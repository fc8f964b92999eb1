//! Lists workloads, and finds all that run as an account.

use std::collections::{BTreeMap, HashSet};

use futures::future::join_all;
use itertools::Itertools;

use super::gatherer::{Gatherer, Operator};
use crate::cluster::ApiError;
use crate::manifests::{Kind, Object};
use crate::model::text::list;
use crate::model::{Omission, OmissionKind, Subject, WorkloadId};
use crate::sources::NamedBy;
use crate::workload::Token;

/// The Deployment controller puts this on its Pods.
const TEMPLATE_HASH: &str = "pod-template-hash";

/// What was found, and what may be missing from it.
pub struct Listed<T> {
    pub found: Vec<T>,
    pub omissions: Vec<Omission>,
}

impl Gatherer<'_> {
    /// What `keep` makes of each workload of a namespace, or of all if that is empty.
    /// A caller who may list only the controllers gets those, and an omission.
    pub(super) async fn workloads<T>(
        &self,
        namespace: &str,
        keep: impl Fn(Object) -> Option<T>,
    ) -> Result<Listed<T>, ApiError> {
        let keep = |object: Object| if self.counts(&object) { keep(object) } else { None };
        let lists = join_all(Kind::WORKLOADS.map(|kind| self.snapshot.list_as(kind, namespace, keep))).await;
        let (mut found, mut hidden) = (Vec::new(), Vec::new());
        for (kind, objects) in Kind::WORKLOADS.into_iter().zip(lists) {
            match objects {
                Err(error) if error.is_forbidden() && Kind::BATCH.contains(&kind) => hidden.push(kind),
                objects => found.extend(objects?.into_iter().flatten()),
            }
        }
        Ok(Listed { found, omissions: Vec::from_iter(unlisted(&hidden)) })
    }

    /// A CronJob stands for its Jobs. One that has succeeded needs no more, but as a hook it runs again at the
    /// next upgrade, so no right may be taken from it.
    pub(super) fn counts(&self, workload: &Object) -> bool {
        let is_scheduled = workload.controller().is_some_and(|(kind, _)| kind == "CronJob");
        !is_scheduled && (self.automatic.other_users || !workload.has_succeeded())
    }

    /// The workloads of a namespace that run as one of these accounts, and the Pods that are of none of them.
    pub(super) async fn users_of(
        &self,
        namespace: &str,
        accounts: &HashSet<&str>,
    ) -> Result<Users, ApiError> {
        let is_user = |object: &Object| accounts.contains(&*object.account());
        let if_stray = |pod: Object| {
            Some(pod).filter(|pod| is_user(pod) && !has_known_owner(pod) && !pod.has_succeeded())
        };
        let (workloads, pods) = tokio::join!(
            self.workloads(namespace, |object| Some(object).filter(is_user)),
            self.snapshot.list_as(Kind::Pod, namespace, if_stray)
        );
        let mut users = Users::default();
        match workloads {
            Err(error) if error.is_forbidden() => {
                users.unlisted.extend(unlisted(&Kind::CONTROLLERS));
                return Ok(users);
            }
            listed => {
                let Listed { found, omissions } = listed?;
                users.unlisted = omissions;
                found.iter().for_each(|workload| users.add(workload));
            }
        }
        let mut pods = match pods {
            Err(error) if error.is_forbidden() => {
                users.unlisted.extend(unlisted(&[Kind::Pod]));
                Vec::new()
            }
            pods => pods?.into_iter().flatten().collect(),
        };
        pods.retain(|pod| !users.operators.iter().flat_map(|it| &it.workload).any(|it| it.selects(pod)));
        // One Pod stands for the others of its controller.
        let maker = |pod: &&Object| {
            pod.controller().map_or(pod.name.clone(), |(kind, name)| format!("{kind}/{name}"))
        };
        pods.iter().unique_by(maker).for_each(|pod| users.add(pod));
        Ok(users)
    }

    /// Adds the other workloads that run as the operators' accounts, if the command counts those.
    /// Returns what is not known of them.
    pub(super) async fn add_other_users(
        &self,
        operators: &mut Vec<Operator>,
    ) -> Result<Vec<Omission>, ApiError> {
        if !self.automatic.other_users {
            return Ok(Vec::new());
        }
        let known: HashSet<WorkloadId> = operators.iter().filter_map(Operator::id).cloned().collect();
        let named = operators.iter().filter(|operator| operator.named_by == NamedBy::User);
        let named: HashSet<Subject> = named.map(|operator| operator.subject.clone()).collect();
        let mut accounts: BTreeMap<&str, HashSet<&str>> = BTreeMap::new();
        for subject in operators.iter().map(|operator| &operator.subject) {
            if let Some(namespace) = subject.namespace() {
                accounts.entry(namespace).or_default().insert(subject.name());
            }
        }
        let (mut others, mut omissions) = (Vec::new(), Vec::new());
        for (namespace, accounts) in accounts {
            let users = self.users_of(namespace, &accounts).await?;
            omissions.extend(users.unlisted.into_iter().chain(users.unreadable));
            others.extend(users.operators);
        }
        for other in others {
            let Some(workload) = &other.workload else { continue };
            if !known.contains(&workload.id) && workload.pod.token(None) != Token::Absent {
                let named_by = if named.contains(&other.subject) { NamedBy::User } else { NamedBy::Search };
                operators.push(Operator { named_by, came_along: true, ..other });
            }
        }
        Ok(omissions.into_iter().unique().collect())
    }
}

/// What runs as some accounts.
#[derive(Default)]
pub struct Users {
    pub operators: Vec<Operator>,
    /// The kinds that the caller may not list.
    pub unlisted: Vec<Omission>,
    pub unreadable: Vec<Omission>,
}

impl Users {
    fn add(&mut self, workload: &Object) {
        match Operator::running(workload) {
            Ok(operator) => self.operators.push(operator),
            Err(cause) => {
                let message = format!("A workload of this account cannot be read: {cause}. Correct it.");
                self.unreadable.push(
                    Omission::new(OmissionKind::UnrecognisedInput, message).at(workload.origin.clone()),
                );
            }
        }
    }
}

/// Whether a workload of a kind that is listed stands for this Pod.
fn has_known_owner(pod: &Object) -> bool {
    match pod.controller() {
        Some(("ReplicaSet", _)) => pod.labels.contains_key(TEMPLATE_HASH),
        Some((kind, _)) => Kind::WORKLOADS.iter().any(|known| known.to_string() == kind),
        None => false,
    }
}

fn unlisted(kinds: &[Kind]) -> Option<Omission> {
    let plurals = list(kinds.iter().map(|kind| kind.api().plural), 5);
    let message = format!("Some workloads may not have been found: the caller may not list {plurals}.");
    (!kinds.is_empty()).then(|| Omission::new(OmissionKind::Unavailable, message))
}
