//! Gets a verdict for every check from the live authorizer, with as few requests as is safe.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use futures::{StreamExt, stream};
use itertools::Itertools;
use regex::Regex;

use crate::cluster::{Reviewer, RulesReview};
use crate::model::{Check, Discovery, Evidence, Purpose, Scope, Verdict};
use crate::rbac::{Grants, Policy, RoleId};

/// Up to here, a review for each check takes no longer than the shortcut's extra rounds.
const SMALL_RUN: usize = 500;
/// How many of the checks that the rules allow are confirmed.
const SAMPLE: usize = 100;

static MISSING_ROLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(cluster)?role\.rbac\.authorization\.k8s\.io "([^"]+)" not found"#)
        .expect("the pattern is valid")
});

pub struct LiveAuthorizer<'a> {
    pub reviewer: Reviewer<'a>,
    discovery: &'a Discovery,
    /// `None` where the review failed.
    rules: HashMap<Scope, Option<Arc<RulesReview>>>,
    pub notes: Vec<String>,
}

impl<'a> LiveAuthorizer<'a> {
    pub fn new(reviewer: Reviewer<'a>, discovery: &'a Discovery) -> Self {
        Self { reviewer, discovery, rules: HashMap::new(), notes: Vec::new() }
    }

    pub async fn ask(&mut self, checks: &mut [Check], exact: bool, grants: Option<&Grants<'_>>) {
        let open = checks.iter().positions(|check| check.verdict.is_unknown());
        // A review of a URL has no namespace, yet a URL can be held in one.
        let is_askable = |check: &Check| check.access.resource().is_some() || check.scope == Scope::Cluster;
        let mut pending: Vec<usize> = open.filter(|at| is_askable(&checks[*at])).collect();
        if !exact && pending.len() > SMALL_RUN {
            pending = self.match_rules(checks, pending, grants).await;
        }
        self.review(checks, &pending).await;
        self.settle_held(checks, grants).await;
    }

    /// Answers what it can from rules reviews, and returns the checks that still need a review.
    async fn match_rules(
        &mut self,
        checks: &mut [Check],
        pending: Vec<usize>,
        grants: Option<&Grants<'_>>,
    ) -> Vec<usize> {
        self.load([Scope::Cluster]).await;
        if self.complete_rules(&Scope::Cluster).is_none() {
            return pending;
        }
        let per_scope = pending.iter().counts_by(|at| &checks[*at].scope);
        self.load(per_scope.into_iter().filter(|(_, checks)| *checks > 2).map(|(scope, _)| scope.clone()))
            .await;
        let (mut allowed, mut refused, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for at in pending {
            // A namespace's list also has cluster-scoped rules that do nothing. Those checks have
            // cluster scope, so they meet only the cluster-wide list.
            match self.complete_rules(&checks[at].scope) {
                Some(review) if review.rules.iter().any(|rule| rule.allows(&checks[at].access)) => {
                    allowed.push(at)
                }
                Some(_) => refused.push(at),
                None => rest.push(at),
            }
        }
        let sample: Vec<usize> = fastrand::Rng::with_seed(0).choose_multiple(allowed.iter().copied(), SAMPLE);
        self.review(checks, &[&refused[..], &sample].concat()).await;
        let agrees = refused
            .iter()
            .all(|at| matches!(checks[*at].verdict, Verdict::Forbidden(_) | Verdict::Unknown(_)))
            && sample.iter().all(|at| !checks[*at].verdict.is_forbidden());
        let sample: HashSet<usize> = sample.into_iter().collect();
        allowed.retain(|at| !sample.contains(at));
        if !agrees {
            self.notes.push(
                "The server's list of rules disagreed with an access review, so every check got its own."
                    .into(),
            );
            return [rest, allowed].concat();
        }
        let no_reason = Verdict::Allowed("".into());
        for at in allowed {
            let check = &mut checks[at];
            let with_binding = grants.map(|grants| grants.verdict(&check.access, &check.scope));
            check.verdict = with_binding.filter(Verdict::is_allowed).unwrap_or_else(|| no_reason.clone());
            check.evidence = Evidence::RulesReview;
        }
        rest
    }

    async fn review(&self, checks: &mut [Check], which: &[usize]) {
        let cluster = self.reviewer.cluster;
        cluster.progress.planned.fetch_add(which.len() as u64, Relaxed);
        let questions: Vec<_> =
            which.iter().map(|&at| (at, checks[at].access.clone(), checks[at].scope.clone())).collect();
        let answers = stream::iter(questions).map(|(at, access, scope)| async move {
            let served =
                access.resource().and_then(|resource| self.discovery.get(&resource.group, &resource.plural));
            let version = served.and_then(|served| served.versions.first());
            (at, self.reviewer.access(&access, &scope, version.map(String::as_str)).await)
        });
        let mut answers = answers.buffer_unordered(cluster.concurrency());
        let mut distinct = HashSet::new();
        while let Some((at, verdict)) = answers.next().await {
            checks[at].verdict = shared(&mut distinct, verdict);
        }
    }

    /// Only RBAC's own rules count as held. Where another authorizer answered, they are looked up.
    async fn settle_held(&mut self, checks: &mut [Check], grants: Option<&Grants<'_>>) {
        let is_open = |check: &Check| match &check.verdict {
            _ if check.purpose != Purpose::Hold || check.evidence == Evidence::RulesReview => false,
            Verdict::Allowed(reason) => !reason.starts_with("RBAC:"),
            Verdict::Forbidden(_) => false,
            _ => true,
        };
        self.load(checks.iter().filter(|check| is_open(check)).map(|check| check.scope.clone())).await;
        for check in checks.iter_mut().filter(|check| is_open(check)) {
            (check.verdict, check.evidence) = match (&self.rules[&check.scope], grants) {
                (Some(review), _) if review.rules.iter().any(|rule| rule.allows(&check.access)) => {
                    (Verdict::Allowed("".into()), Evidence::RulesReview)
                }
                (Some(_), _) => (Verdict::Forbidden("".into()), Evidence::RulesReview),
                (None, _) if check.verdict.is_unknown() && check.access.resource().is_some() => continue,
                (None, Some(grants)) => (grants.verdict(&check.access, &check.scope), Evidence::Manifests),
                (None, None) => (
                    Verdict::Unknown("only RBAC's rules count as held, and they could not be read".into()),
                    check.evidence,
                ),
            };
        }
    }

    /// What the subject's own rules reviews show of its RBAC, for a caller who cannot read it.
    pub async fn policy_from_rules(&mut self, scopes: &[Scope]) -> Option<Policy> {
        self.load(scopes.iter().cloned().chain([Scope::Cluster])).await;
        let everywhere = self.rules[&Scope::Cluster].as_ref()?;
        let mut policy = Policy::default();
        for (scope, review) in self.rules.iter().filter_map(|(scope, review)| Some((scope, review.as_ref()?)))
        {
            let is_wide = *scope == Scope::Cluster;
            let rules = review.rules.iter().filter(|rule| is_wide || !everywhere.rules.contains(rule));
            let missing = MISSING_ROLE
                .captures_iter(&review.error)
                .filter(|found| is_wide || !everywhere.error.contains(&found[0]));
            let missing = missing.map(|found| RoleId {
                scope: found.get(1).map_or(scope.clone(), |_| Scope::Cluster),
                name: found[2].into(),
            });
            policy.add_reviewed_rules(
                self.reviewer.subject,
                scope,
                rules.cloned().collect(),
                missing.collect(),
            );
        }
        Some(policy)
    }

    async fn load(&mut self, scopes: impl IntoIterator<Item = Scope>) {
        let (reviewer, cluster) = (self.reviewer, self.reviewer.cluster);
        let new: Vec<Scope> =
            scopes.into_iter().unique().filter(|scope| !self.rules.contains_key(scope)).collect();
        cluster
            .progress
            .planned
            .fetch_add(if reviewer.acts_as_subject() { new.len() as u64 } else { 0 }, Relaxed);
        let reviews = stream::iter(new).map(|scope| async move { (reviewer.rules(&scope).await, scope) });
        let mut reviews = reviews.buffer_unordered(cluster.concurrency());
        let mut distinct = HashSet::new();
        while let Some((review, scope)) = reviews.next().await {
            self.rules.insert(scope, review.map(|review| shared(&mut distinct, Arc::new(review))));
        }
    }

    fn complete_rules(&self, scope: &Scope) -> Option<&RulesReview> {
        self.rules.get(scope)?.as_deref().filter(|review| review.is_complete)
    }
}

/// The equal value that is kept already, so that a thousand namespaces share one.
fn shared<T: Clone + Eq + std::hash::Hash>(distinct: &mut HashSet<T>, value: T) -> T {
    distinct.get(&value).cloned().unwrap_or_else(|| {
        distinct.insert(value.clone());
        value
    })
}
