//! Gets a verdict for every check from the live authorizer, with as few requests as is safe.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use futures::{StreamExt, stream};
use itertools::Itertools;
use regex::Regex;

use super::interface::{Authorizer, Caveats};
use crate::cluster::{Reviewer, RulesReview};
use crate::model::{AllowedBy, Check, Discovery, Evidence, Purpose, Scope, Verdict};
use crate::rbac::{Grants, Policy, RoleId};

/// Up to here, a review for each check takes no longer than the shortcut's extra rounds.
const SMALL_RUN: usize = 500;
/// How many of the checks that the rules allow are confirmed.
const SAMPLE: usize = 100;
/// For a caller who cannot read RBAC, each namespace costs a rules review.
const MOST_SCOPES_FOR_POLICY: usize = 200;

static MISSING_ROLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?<cluster>cluster)?role\.rbac\.authorization\.k8s\.io "(?<name>[^"]+)" not found"#)
        .expect("the pattern is valid")
});

pub struct LiveAuthorizer<'a> {
    reviewer: Reviewer<'a>,
    discovery: &'a Discovery,
    /// The subject's RBAC, if the caller may read it. It names the binding behind a rules review.
    grants: Option<Grants<'a>>,
    /// Every check gets its own access review, however large the run.
    is_exact: bool,
    /// `None` where the review failed.
    rules: HashMap<Scope, Option<Arc<RulesReview>>>,
    caveats: Caveats,
}

#[async_trait(?Send)]
impl Authorizer for LiveAuthorizer<'_> {
    async fn authorize(&mut self, checks: &mut [Check]) {
        // A review of a URL has no namespace, yet a URL can be held in one.
        let is_askable = |check: &Check| check.access.resource().is_some() || check.scope == Scope::Cluster;
        let mut pending: Vec<usize> =
            checks.iter().positions(|check| check.verdict.is_unknown() && is_askable(check)).collect();
        if !self.is_exact && pending.len() > SMALL_RUN {
            pending = self.match_rules(checks, pending).await;
        }
        self.review(checks, &pending).await;
        self.settle_held(checks).await;
    }

    async fn policy_from_rules(&mut self, scopes: &[Scope]) -> Option<Policy> {
        self.load(scopes.iter().take(MOST_SCOPES_FOR_POLICY).cloned().chain([Scope::Cluster])).await;
        let everywhere = self.rules[&Scope::Cluster].as_ref()?;
        let mut policy = Policy::default();
        for (scope, review) in &self.rules {
            let Some(review) = review else { continue };
            // A namespace's review repeats what holds cluster-wide.
            let is_wide = *scope == Scope::Cluster;
            let rules = review.rules.iter().filter(|rule| is_wide || !everywhere.rules.contains(rule));
            let mut missing = Vec::new();
            for found in MISSING_ROLE.captures_iter(&review.error) {
                if is_wide || !everywhere.error.contains(&found[0]) {
                    let home = if found.name("cluster").is_some() { Scope::Cluster } else { scope.clone() };
                    missing.push(RoleId { scope: home, name: found["name"].into() });
                }
            }
            policy.add_reviewed_rules(self.reviewer.subject, scope, rules.cloned().collect(), missing);
        }
        Some(policy)
    }

    fn reviewer(&self) -> Option<Reviewer<'_>> {
        Some(self.reviewer)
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
        Self { reviewer, discovery, grants, is_exact, rules: HashMap::new(), caveats }
    }

    /// Answers what it can from rules reviews, and returns the checks that still need a review.
    async fn match_rules(&mut self, checks: &mut [Check], pending: Vec<usize>) -> Vec<usize> {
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
            self.caveats.notes.push(
                "The server's list of rules disagreed with an access review, so every check got its own."
                    .into(),
            );
            return [rest, allowed].concat();
        }
        let no_reason = Verdict::Allowed(AllowedBy::Rbac, "".into());
        for at in allowed {
            let check = &mut checks[at];
            let with_binding = self.grants.as_ref().map(|grants| grants.verdict(&check.access, &check.scope));
            check.verdict = with_binding.filter(Verdict::is_allowed).unwrap_or_else(|| no_reason.clone());
            check.evidence = Evidence::RulesReview;
        }
        rest
    }

    async fn review(&self, checks: &mut [Check], which: &[usize]) {
        let cluster = self.reviewer.cluster;
        cluster.control.progress.planned.fetch_add(which.len() as u64, Relaxed);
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
    async fn settle_held(&mut self, checks: &mut [Check]) {
        let is_open = |check: &Check| match &check.verdict {
            _ if check.purpose != Purpose::Hold || check.evidence == Evidence::RulesReview => false,
            Verdict::Allowed(by, _) => *by != AllowedBy::Rbac,
            Verdict::Forbidden(_) => false,
            _ => true,
        };
        self.load(checks.iter().filter(|check| is_open(check)).map(|check| check.scope.clone())).await;
        for check in checks.iter_mut().filter(|check| is_open(check)) {
            (check.verdict, check.evidence) = match (&self.rules[&check.scope], &self.grants) {
                (Some(review), _) if review.rules.iter().any(|rule| rule.allows(&check.access)) => {
                    (Verdict::Allowed(AllowedBy::Rbac, "".into()), Evidence::RulesReview)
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

    async fn load(&mut self, scopes: impl IntoIterator<Item = Scope>) {
        let (reviewer, cluster) = (self.reviewer, self.reviewer.cluster);
        let new: Vec<Scope> =
            scopes.into_iter().unique().filter(|scope| !self.rules.contains_key(scope)).collect();
        if reviewer.acts_as_subject() {
            cluster.control.progress.planned.fetch_add(new.len() as u64, Relaxed);
        }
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
