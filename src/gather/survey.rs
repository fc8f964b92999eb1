//! Who a scan is about: every workload that looks like an operator.

use std::collections::HashSet;

use super::gatherer::{Gatherer, Operator, Rights};
use super::pulling::Pull;
use super::rights::{has_account, related};
use super::who::Several;
use crate::manifests::Object;
use crate::model::{Assessment, Blocker, Failure, Omission, Profile, RunError, Subject, WorkloadId};
use crate::rbac::{RoleId, unbound_watchers};

#[derive(Default)]
pub struct Survey {
    pub operators: Vec<Operator>,
    /// Those that cannot be read, and so may be operators.
    pub unreadable: Vec<Assessment>,
    pub passed_over: Vec<WorkloadId>,
    pub omissions: Vec<Omission>,
}

impl Gatherer<'_> {
    /// The operators come with their images. `judged` names the workloads that an earlier scan took for
    /// operators: one that has since lost every sign of it may have lost its role and its binding.
    pub(super) async fn survey(&self, judged: &HashSet<&str>) -> Result<Survey, RunError> {
        let read = |object: Object| match &self.who.several {
            Some(Several::Labelled(selector)) if !selector.matches(&object.labels) => None,
            _ => Some(Operator::found(&object).map_err(|cause| Box::new(unreadable(&object, &cause)))),
        };
        let listed = self.workloads(self.who.searched_namespace(), read).await?;
        let mut survey = Survey { omissions: listed.omissions, ..Survey::default() };
        let mut others = Vec::new();
        for found in listed.found {
            match found {
                Ok(operator) => others.push(operator),
                Err(assessment) => survey.unreadable.push(*assessment),
            }
        }
        self.look_up_rights(&mut others).await;
        for other in &mut others {
            other.was_judged = other.id().is_some_and(|id| judged.contains(&*id.to_string()));
        }
        survey.operators = others
            .extract_if(.., |it| {
                it.was_judged || self.team.entry(it.id()).is_some() || self.looks_like_operator(it)
            })
            .collect();
        survey.omissions.extend(self.add_other_users(&mut survey.operators).await?);
        self.read_programs(&mut survey.operators).await?;

        let taken: HashSet<&WorkloadId> = survey.operators.iter().filter_map(Operator::id).collect();
        others.retain(|other| other.id().is_none_or(|id| !taken.contains(id)));
        // They come second, so that they take nothing from the operators' download budget.
        let mut suspects = self.take_suspects(&mut others, &survey.operators);
        self.read_programs(&mut suspects).await?;
        for suspect in suspects {
            if suspect.images.run_manager() { survey.operators.push(suspect) } else { others.push(suspect) }
        }
        survey.passed_over = others.iter().filter_map(Operator::id).cloned().collect();
        survey.passed_over.sort();
        for operator in &mut survey.operators {
            operator.is_one_of_several = true;
        }
        survey.operators.sort_by_key(|operator| operator.id().cloned());
        Ok(survey)
    }

    /// Those whose image alone can tell whether they are operators: they have an account that is granted
    /// nothing. Many applications do, so it takes a stray role or `--pull always` to fetch their images.
    fn take_suspects(&self, others: &mut Vec<Operator>, operators: &[Operator]) -> Vec<Operator> {
        let Some(policy) = self.snapshot.visible_policy() else { return Vec::new() };
        let owned: HashSet<&RoleId> =
            operators.iter().flat_map(|it| related(policy, it).unused_roles()).map(|role| &role.id).collect();
        let strays = unbound_watchers(policy).into_iter().filter(|role| !owned.contains(&role.id));
        let with_strays: HashSet<Option<&str>> = strays.map(|role| role.id.scope.namespace()).collect();
        let is_suspect = |other: &mut Operator| {
            let may_have_stray =
                with_strays.contains(&None) || with_strays.contains(&other.subject.namespace());
            has_account(&other.subject)
                && (self.pulling.when == Pull::Always || may_have_stray)
                && other.rights == Some(Rights::None)
        };
        others.extract_if(.., is_suspect).collect()
    }
}

fn unreadable(object: &Object, cause: &str) -> Assessment {
    let nobody = Profile::new(Subject::from_username("(not known)"), &object.namespace);
    Assessment {
        failure: Some(Failure::new(Blocker::Omitted, format!("{cause}."))),
        ..Assessment::new(Profile { workload: Some(object.workload_id()), ..nobody })
    }
}
