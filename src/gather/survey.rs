//! Who a scan is about: every workload that looks like an operator.

use std::collections::HashSet;

use futures::future::try_join_all;

use super::gatherer::{Gatherer, Operator};
use super::pulling::Pull;
use super::who::Several;
use crate::cluster::ApiError;
use crate::manifests::{Kind, Object};
use crate::model::{Assessment, Blocker, Failure, Profile, RunError, Subject};
use crate::olm;
use crate::probe::catalogue;
use crate::rbac::{Grants, Policy, RelatedRbac, RoleId, unbound_watchers};

#[derive(Default)]
pub struct Survey {
    pub operators: Vec<Operator>,
    /// Those that cannot be read, and so may be operators.
    pub unreadable: Vec<Assessment>,
    pub passed_over: usize,
}

impl Gatherer<'_> {
    /// The operators come with their images.
    pub(super) async fn survey(&self) -> Result<Survey, RunError> {
        let (mut survey, mut others) = (Survey::default(), Vec::new());
        let read = |object: Object| match &self.who.several {
            Some(Several::Labelled(selector)) if !selector.matches(&object.labels) => None,
            _ => Some(Operator::running(&object).map_err(|cause| Box::new(unreadable(&object, &cause)))),
        };
        let lists =
            Kind::CONTROLLERS.map(|kind| self.snapshot.list_as(kind, self.who.searched_namespace(), read));
        for found in try_join_all(lists).await?.into_iter().flatten().flatten() {
            match found {
                Ok(operator) if self.looks_like_operator(&operator) => survey.operators.push(operator),
                Ok(other) => others.push(other),
                Err(assessment) => survey.unreadable.push(*assessment),
            }
        }
        self.read_images(&mut survey.operators).await?;
        survey.passed_over = others.len();
        // They come second, so that they take nothing from the operators' download budget.
        let mut suspects = self.suspects(others, &survey.operators);
        self.read_images(&mut suspects).await?;
        for operator in suspects.into_iter().filter(|suspect| suspect.images.run_manager()) {
            survey.passed_over -= 1;
            survey.operators.push(operator);
        }
        survey
            .operators
            .sort_by_key(|operator| operator.workload.as_ref().map(|workload| workload.id.clone()));
        Ok(survey)
    }

    /// Those whose image alone can tell whether they are operators: they have an account that is granted
    /// nothing. Many applications do, so it takes a stray role or `--pull always` to fetch their images.
    fn suspects(&self, mut others: Vec<Operator>, operators: &[Operator]) -> Vec<Operator> {
        let Some(policy) = self.snapshot.visible_policy() else { return Vec::new() };
        let owned: HashSet<&RoleId> =
            operators.iter().flat_map(|it| related(policy, it).unused_roles()).map(|role| &role.id).collect();
        let strays = unbound_watchers(policy).into_iter().filter(|role| !owned.contains(&role.id));
        let with_strays: HashSet<Option<&str>> = strays.map(|role| role.id.scope.namespace()).collect();
        others.retain(|other| {
            let may_have_stray =
                with_strays.contains(&None) || with_strays.contains(&other.subject.namespace());
            has_account(other)
                && (self.pulling.when == Pull::Always || may_have_stray)
                && !self.has_own_grants(other)
        });
        others
    }

    pub(super) fn has_own_grants(&self, operator: &Operator) -> bool {
        let Some(policy) = self.snapshot.visible_policy() else { return false };
        Grants::of(policy, &operator.subject).own().any(|grant| grant.role.is_some())
    }

    pub(super) async fn controllers(&self, namespace: &str) -> Result<Vec<Object>, ApiError> {
        let lists = Kind::CONTROLLERS.map(|kind| self.snapshot.list(kind, namespace));
        Ok(try_join_all(lists).await?.concat())
    }

    pub(super) fn looks_like_operator(&self, operator: &Operator) -> bool {
        if let Some(workload) = &operator.workload
            && (olm::owner(&workload.labels).is_some()
                || workload.presents_as_operator()
                || !catalogue::matching(&workload.pod).is_empty()
                || self
                    .given
                    .probes_by_image
                    .iter()
                    .any(|probe| probe.container_by_image(&workload.pod).is_some()))
        {
            return true;
        }
        let Some(policy) = self.snapshot.visible_policy() else { return false };
        let grants = Grants::of(policy, &operator.subject);
        grants.own().any(|grant| grant.rules().iter().any(|rule| rule.matches_verb("watch")))
            || self.has_lost_rights(operator)
    }

    /// Whether the role of one of its bindings is gone, or the binding of one of its roles.
    pub(super) fn has_lost_rights(&self, operator: &Operator) -> bool {
        let Some(policy) = self.snapshot.visible_policy() else { return false };
        let related = related(policy, operator);
        related.grants.own().any(|grant| grant.role.is_none()) || !related.lost_roles().is_empty()
    }
}

/// The workloads of a chart share its labels, but one that needs the API server has an account.
fn has_account(operator: &Operator) -> bool {
    operator.subject.name() != "default"
}

fn related<'a>(policy: &'a Policy, operator: &'a Operator) -> RelatedRbac<'a> {
    RelatedRbac::of(policy, &operator.subject, operator.workload.as_ref())
}

fn unreadable(object: &Object, cause: &str) -> Assessment {
    let nobody = Profile::new(Subject::from_username("(not known)"), &object.namespace);
    Assessment {
        failure: Some(Failure::new(Blocker::Omitted, format!("{cause}."))),
        ..Assessment::new(Profile { workload: Some(object.workload_id()), ..nobody })
    }
}
