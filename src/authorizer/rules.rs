//! What rules reviews have shown of one subject.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, stream};
use itertools::Itertools;
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::cluster::{Reviewer, RulesReview};
use crate::model::{Access, Scope, Subject};
use crate::rbac::{About, Policy, RoleId, RuleIndex};

static MISSING_ROLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?<cluster>cluster)?role\.rbac\.authorization\.k8s\.io "(?<name>[^"]+)" not found"#)
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct ReviewedRules {
    /// `None` where the review failed.
    by_scope: FxHashMap<Scope, Option<Rc<Rules>>>,
}

pub struct Rules {
    review: Rc<RulesReview>,
    index: RuleIndex<usize>,
}

impl ReviewedRules {
    /// Asks about each scope that is not known yet.
    pub async fn load(&mut self, reviewer: Reviewer<'_>, scopes: impl IntoIterator<Item = Scope>) {
        let new =
            scopes.into_iter().unique().filter(|scope| !self.by_scope.contains_key(scope)).collect_vec();
        if reviewer.acts_as_subject() {
            reviewer.cluster.control.progress.planned.fetch_add(new.len() as u64, Relaxed);
        }
        let reviews = stream::iter(new).map(|scope| async move { (reviewer.rules(&scope).await, scope) });
        let mut reviews = reviews.buffer_unordered(reviewer.cluster.concurrency());
        // A thousand namespaces may have the same.
        let mut distinct = HashMap::new();
        while let Some((review, scope)) = reviews.next().await {
            let rules =
                review.map(|review| distinct.entry(Rc::new(review)).or_insert_with_key(Rules::new).clone());
            self.by_scope.insert(scope, rules);
        }
    }

    pub fn get(&self, scope: &Scope) -> Option<&Rules> {
        self.by_scope.get(scope)?.as_deref()
    }

    /// Only if no authorizer has rules beyond them.
    pub fn complete(&self, scope: &Scope) -> Option<&Rules> {
        self.get(scope).filter(|rules| rules.review.is_complete)
    }

    /// As roles without names. `None` if the cluster-wide rules are not known.
    pub fn policy(&self, subject: &Subject) -> Option<Policy> {
        let everywhere = &self.get(&Scope::Cluster)?.review;
        let mut policy = Policy::default();
        for (scope, rules) in &self.by_scope {
            let Some(review) = rules.as_ref().map(|rules| &rules.review) else { continue };
            // A namespace's review repeats what holds cluster-wide.
            let is_wide = *scope == Scope::Cluster;
            let rules =
                review.rules.iter().filter(|rule| is_wide || everywhere.rules.binary_search(rule).is_err());
            let mut missing = Vec::new();
            for found in MISSING_ROLE.captures_iter(&review.error) {
                if is_wide || !everywhere.error.contains(&found[0]) {
                    let home = if found.name("cluster").is_some() { Scope::Cluster } else { scope.clone() };
                    missing.push(RoleId { scope: home, name: found["name"].into() });
                }
            }
            policy.add_reviewed_rules(subject, scope, rules.cloned().collect(), missing);
        }
        Some(policy)
    }
}

impl Rules {
    fn new(review: &Rc<RulesReview>) -> Rc<Self> {
        Rc::new(Self { index: RuleIndex::of(review.rules.iter().enumerate()), review: review.clone() })
    }

    /// A namespace's list also has cluster-scoped rules that do nothing. Those checks have cluster
    /// scope, so they meet only the cluster-wide list.
    pub fn allow(&self, access: &Access) -> bool {
        let rules = &self.review.rules;
        self.index
            .candidates(&About::target(&access.target), 0..rules.len())
            .any(|at| rules[at].allows(access))
    }
}
