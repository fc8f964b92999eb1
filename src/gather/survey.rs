//! Who a scan is about: every workload that looks like an operator.

use futures::future::try_join_all;

use super::gatherer::{Gatherer, Operator};
use crate::cluster::ApiError;
use crate::manifests::{Kind, Object};
use crate::model::{Assessment, Blocker, Failure, PolicyRule, Profile, Subject};
use crate::olm;
use crate::probe::catalogue;
use crate::rbac::{Grants, Policy, RelatedRbac, unused};

#[derive(Default)]
pub struct Survey {
    pub operators: Vec<Operator>,
    /// Those that cannot be read, and so may be operators.
    pub unreadable: Vec<Assessment>,
    pub passed_over: usize,
}

impl Gatherer<'_> {
    /// In one namespace, or in all if it is empty.
    pub(super) async fn survey(&self, namespace: &str) -> Result<Survey, ApiError> {
        let mut survey = Survey::default();
        for object in self.controllers(namespace).await? {
            match Operator::running(&object) {
                Ok(operator) if self.looks_like_operator(&operator) => survey.operators.push(operator),
                Ok(_) => survey.passed_over += 1,
                Err(cause) => survey.unreadable.push(unreadable(&object, &cause)),
            }
        }
        survey
            .operators
            .sort_by_key(|operator| operator.workload.as_ref().map(|workload| workload.id.clone()));
        Ok(survey)
    }

    pub(super) async fn controllers(&self, namespace: &str) -> Result<Vec<Object>, ApiError> {
        let lists = Kind::CONTROLLERS.map(|kind| self.snapshot.list(kind, namespace));
        Ok(try_join_all(lists).await?.concat())
    }

    pub(super) fn looks_like_operator(&self, operator: &Operator) -> bool {
        if let Some(workload) = &operator.workload
            && (olm::owner(&workload.labels).is_some()
                || workload.presents_as_operator()
                || !catalogue::matching(&workload.pod).is_empty())
        {
            return true;
        }
        let Some(policy) = &self.snapshot.policy else { return false };
        let grants = Grants::of(policy, &operator.subject);
        let mut own = grants.all().filter(|grant| !grant.is_for_everyone);
        // A binding whose role is gone may well have let it watch.
        own.any(|grant| grant.role.is_none() || allows_watching(grant.rules()))
            || has_lost_binding(operator, policy, &grants)
    }
}

/// Whether a role that was plainly meant for it would let it watch, but nothing binds that role.
fn has_lost_binding(operator: &Operator, policy: &Policy, grants: &Grants) -> bool {
    // The workloads of a chart share its labels, but one that needs the API server has an account.
    if operator.subject.name() == "default" {
        return false;
    }
    let labels = operator.workload.iter().flat_map(|it| [&it.labels, &it.pod.metadata.labels]).collect();
    let related = RelatedRbac { subject: &operator.subject, labels };
    unused(policy).iter().any(|role| allows_watching(&role.rules) && related.owns(role, grants))
}

fn allows_watching(rules: &[PolicyRule]) -> bool {
    rules.iter().any(|rule| rule.matches_verb("watch"))
}

fn unreadable(object: &Object, cause: &str) -> Assessment {
    let nobody = Profile::new(Subject::from_username("(not known)"), &object.namespace);
    Assessment {
        failure: Some(Failure::new(Blocker::Omitted, format!("{cause}."))),
        ..Assessment::new(Profile { workload: Some(object.workload_id()), ..nobody })
    }
}
