//! Gets a verdict for every check from the live authorizer, with as few requests as is safe.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::interface::{Authorizer, Caveats};
use super::rules::ReviewedRules;
use crate::cluster::Reviewer;
use crate::model::{AllowedBy, Check, Discovery, Evidence, Purpose, Scope, Verdict};
use crate::rbac::{Grant, Grants, Policy};

/// Up to this many needed checks, a review for each takes no longer than the shortcut's extra rounds.
const SMALL_RUN: usize = 500;
/// How many are confirmed of the context cells, and of the needed checks that the rules allow.
const CONTEXT_SAMPLE: usize = 8;
const ALLOWED_SAMPLE: usize = 100;
/// Past this many namespaces, those that are bound alike share a rules review.
const MANY_NAMESPACES: usize = 100;
/// For a caller who cannot read RBAC, each namespace costs a rules review.
const MOST_SCOPES_FOR_POLICY: usize = 200;

const DISAGREEMENT: &str =
    "The server's list of rules disagreed with an access review, so every check got its own.";

pub struct LiveAuthorizer<'a> {
    access: AccessReviews<'a>,
    rules: ReviewedRules,
    /// For a namespace without a rules review, one with the same rules bound in it.
    stand_ins: FxHashMap<Scope, Scope>,
    /// The subject's RBAC, if the caller may read it. It names the binding behind a rules review.
    grants: Option<Grants<'a>>,
    /// Every check gets its own access review, however large the run.
    is_exact: bool,
    caveats: Caveats,
}

#[derive(Clone, Copy)]
struct AccessReviews<'a> {
    reviewer: Reviewer<'a>,
    discovery: &'a Discovery,
}

#[async_trait(?Send)]
impl Authorizer for LiveAuthorizer<'_> {
    async fn authorize(&mut self, checks: &mut [Check], first_context: usize) {
        // A review of a URL has no namespace, yet a URL can be held in one.
        let is_askable = |check: &Check| check.access.resource().is_some() || check.scope == Scope::Cluster;
        let pending =
            checks.iter().positions(|check| check.verdict.is_unknown() && is_askable(check)).collect_vec();
        let mut reviewed = if self.is_exact {
            Vec::new()
        } else if pending.partition_point(|at| *at < first_context) <= SMALL_RUN {
            self.review_small_run(checks, &pending, first_context).await
        } else {
            self.review_large_run(checks, &pending, first_context).await
        };
        reviewed.sort_unstable();
        let mut rest = pending;
        rest.retain(|at| reviewed.binary_search(at).is_err());
        if reviewed.iter().all(|at| self.agrees_with_rules(&checks[*at])) {
            rest.retain(|at| !self.answer_from_rules(&mut checks[*at]));
        } else if !rest.is_empty() {
            self.caveats.notes.push(DISAGREEMENT.into());
        }
        self.access.review(checks, &rest).await;
        self.settle_held(checks).await;
    }

    async fn policy_from_rules(&mut self, scopes: &[Scope]) -> Option<Policy> {
        let scopes = scopes.iter().take(MOST_SCOPES_FOR_POLICY).cloned().chain([Scope::Cluster]);
        self.rules.load(self.access.reviewer, scopes).await;
        self.rules.policy(self.access.reviewer.subject)
    }

    fn reviewer(&self) -> Option<Reviewer<'_>> {
        Some(self.access.reviewer)
    }

    fn caveats(&self) -> Caveats {
        self.caveats.clone()
    }
}

impl<'a> LiveAuthorizer<'a> {
    pub fn new(
        reviewer: Reviewer<'a>,
        discovery: &'a Discovery,
        grants: Option<Grants<'a>>,
        is_exact: bool,
        caveats: Caveats,
    ) -> Self {
        let access = AccessReviews { reviewer, discovery };
        Self {
            access,
            rules: ReviewedRules::default(),
            stand_ins: FxHashMap::default(),
            grants,
            is_exact,
            caveats,
        }
    }

    /// Reviews each needed check and a sample of the context, while the rules for the rest are fetched.
    /// Returns those that it has reviewed.
    async fn review_small_run(
        &mut self,
        checks: &mut [Check],
        pending: &[usize],
        first_context: usize,
    ) -> Vec<usize> {
        let (needed, context) = pending.split_at(pending.partition_point(|at| *at < first_context));
        let (sampled, scopes) = if context.len() > 2 * CONTEXT_SAMPLE {
            (sample(context, CONTEXT_SAMPLE), worth_rules_review(checks, context))
        } else {
            (context.to_vec(), Vec::new())
        };
        let reviewed = [needed, &sampled].concat();
        let scopes = self.without_alike(scopes);
        tokio::join!(self.rules.load(self.access.reviewer, scopes), self.access.review(checks, &reviewed));
        reviewed
    }

    /// Fetches the rules, then reviews each needed check that they refuse and a sample of the others.
    async fn review_large_run(
        &mut self,
        checks: &mut [Check],
        pending: &[usize],
        first_context: usize,
    ) -> Vec<usize> {
        self.rules.load(self.access.reviewer, [Scope::Cluster]).await;
        if self.rules.complete(&Scope::Cluster).is_none() {
            return Vec::new();
        }
        let scopes = self.without_alike(worth_rules_review(checks, pending));
        self.rules.load(self.access.reviewer, scopes).await;
        let (mut reviewed, mut allowed, mut context) = (Vec::new(), Vec::new(), Vec::new());
        for &at in pending {
            match self.by_rules(&checks[at]) {
                Some(_) if at >= first_context => context.push(at),
                Some((true, _)) => allowed.push(at),
                Some((false, _)) => reviewed.push(at),
                None => {}
            }
        }
        reviewed.extend(sample(&allowed, ALLOWED_SAMPLE));
        reviewed.extend(sample(&context, CONTEXT_SAMPLE));
        self.access.review(checks, &reviewed).await;
        reviewed
    }

    /// Of many namespaces with the same rules bound in them, leaves one to stand in for the others.
    fn without_alike(&mut self, mut scopes: Vec<Scope>) -> Vec<Scope> {
        let Some(grants) = self.grants.as_ref().filter(|_| scopes.len() > MANY_NAMESPACES) else {
            return scopes;
        };
        let mut firsts = FxHashMap::default();
        scopes.retain(|scope| {
            if *scope == Scope::Cluster {
                return true;
            }
            let bound = grants.bound_in(scope).iter().map(Grant::rules).collect_vec();
            let first = firsts.entry(bound).or_insert_with(|| scope.clone());
            if first != scope {
                self.stand_ins.insert(scope.clone(), first.clone());
            }
            first == scope
        });
        scopes
    }

    /// Whether the rules allow a check, and what that rests on. `None` if they are not all known.
    fn by_rules(&self, check: &Check) -> Option<(bool, Evidence)> {
        let (scope, evidence) = match self.stand_ins.get(&check.scope) {
            Some(alike) => (alike, Evidence::Manifests),
            None => (&check.scope, Evidence::RulesReview),
        };
        Some((self.rules.complete(scope)?.allow(&check.access), evidence))
    }

    fn agrees_with_rules(&self, reviewed: &Check) -> bool {
        match (&reviewed.verdict, self.by_rules(reviewed)) {
            (Verdict::Unknown(_), _) | (_, None) => true,
            (verdict, Some((true, _))) => verdict.is_allowed(),
            (verdict, Some((false, _))) => matches!(verdict, Verdict::Forbidden(_)),
        }
    }

    /// Returns whether the rules have an answer.
    fn answer_from_rules(&self, check: &mut Check) -> bool {
        let Some((is_allowed, evidence)) = self.by_rules(check) else { return false };
        let with_binding = self.grants.as_ref().map(|grants| grants.verdict(&check.access, &check.scope));
        let agreeing = with_binding.filter(|verdict| verdict.is_allowed() == is_allowed);
        // The stand-in may be alike only in the bindings that are known to be the subject's.
        if agreeing.is_none() && evidence == Evidence::Manifests {
            return false;
        }
        (check.verdict, check.evidence) = (agreeing.unwrap_or_else(|| without_reason(is_allowed)), evidence);
        true
    }

    /// Only RBAC's own rules count as held. Where another authorizer answered, they are looked up.
    async fn settle_held(&mut self, checks: &mut [Check]) {
        let is_open = |check: &Check| match &check.verdict {
            _ if check.purpose != Purpose::Hold || check.evidence == Evidence::RulesReview => false,
            Verdict::Allowed(by, _) => *by != AllowedBy::Rbac,
            Verdict::Forbidden(_) => false,
            _ => true,
        };
        let scopes = checks.iter().filter(|check| is_open(check)).map(|check| check.scope.clone());
        self.rules.load(self.access.reviewer, scopes).await;
        for check in checks.iter_mut().filter(|check| is_open(check)) {
            (check.verdict, check.evidence) = match (self.rules.get(&check.scope), &self.grants) {
                (Some(rules), _) => (without_reason(rules.allow(&check.access)), Evidence::RulesReview),
                (None, _) if check.verdict.is_unknown() && check.access.resource().is_some() => continue,
                (None, Some(grants)) => (grants.verdict(&check.access, &check.scope), Evidence::Manifests),
                (None, None) => (
                    Verdict::Unknown("only RBAC's rules count as held, and they could not be read".into()),
                    check.evidence,
                ),
            };
        }
    }
}

impl AccessReviews<'_> {
    async fn review(self, checks: &mut [Check], which: &[usize]) {
        let cluster = self.reviewer.cluster;
        cluster.control.progress.planned.fetch_add(which.len() as u64, Relaxed);
        let questions =
            which.iter().map(|&at| (at, checks[at].access.clone(), checks[at].scope.clone())).collect_vec();
        let answers = stream::iter(questions).map(|(at, access, scope)| async move {
            let served =
                access.resource().and_then(|resource| self.discovery.get(&resource.group, &resource.plural));
            let version = served.and_then(|served| served.versions.first());
            (at, self.reviewer.access(&access, &scope, version.map(String::as_str)).await)
        });
        let mut answers = answers.buffer_unordered(cluster.concurrency());
        // Equal verdicts share one reason.
        let mut distinct = HashSet::new();
        while let Some((at, verdict)) = answers.next().await {
            checks[at].verdict = distinct.get(&verdict).unwrap_or(&verdict).clone();
            distinct.insert(verdict);
        }
    }
}

/// The scopes of these checks in which a rules review saves more than it costs.
fn worth_rules_review(checks: &[Check], which: &[usize]) -> Vec<Scope> {
    let mut per_scope = FxHashMap::<&Scope, usize>::default();
    for at in which {
        *per_scope.entry(&checks[*at].scope).or_default() += 1;
    }
    per_scope.into_iter().filter(|(_, checks)| *checks > 2).map(|(scope, _)| scope.clone()).sorted().collect()
}

/// The same in every run, so that two reports can be compared.
fn sample(positions: &[usize], size: usize) -> Vec<usize> {
    fastrand::Rng::with_seed(0).choose_multiple(positions.iter().copied(), size)
}

fn without_reason(is_allowed: bool) -> Verdict {
    if is_allowed {
        Verdict::Allowed(AllowedBy::Rbac, Default::default())
    } else {
        Verdict::Forbidden(Default::default())
    }
}
