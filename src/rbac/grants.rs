//! What one subject is granted, with the binding that each rule comes through.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::objects::{Binding, Role};
use super::policy::Policy;
use super::rule_index::{About, RuleIndex};
use crate::model::{Access, AllowedBy, PolicyRule, Scope, Subject, Verdict};

const EVERYONE: [&str; 3] = ["system:authenticated", "system:unauthenticated", "system:serviceaccounts"];

pub struct Grants<'a> {
    /// Sorted by scope.
    grants: Vec<Grant<'a>>,
    all: Span,
    cluster_wide: Span,
    by_namespace: FxHashMap<&'a str, Span>,
    no_reason: Arc<str>,
}

/// Some grants that are next to each other.
#[derive(Default)]
struct Span {
    positions: Range<usize>,
    /// A place is a grant's position, and that of a rule in it.
    index: OnceCell<RuleIndex<(u32, u32)>>,
}

pub struct Grant<'a> {
    pub binding: &'a Binding,
    /// `None` when the binding dangles.
    pub role: Option<&'a Role>,
    /// It reaches the subject only as one of all users or all accounts, so it was not written for it.
    pub is_for_everyone: bool,
    /// Worded as the API server's own reason begins.
    reason: Arc<str>,
}

/// One rule that the subject is granted.
#[derive(Clone, Copy)]
pub struct Held<'a> {
    pub grant: &'a Grant<'a>,
    pub role: &'a Role,
    pub rule: &'a PolicyRule,
    /// From 1.
    pub number: usize,
}

impl<'a> Grants<'a> {
    pub fn of(policy: &'a Policy, subject: &Subject) -> Self {
        let (mut grants, mut by_namespace) = (Vec::new(), FxHashMap::<_, Span>::default());
        for (binding, names) in policy.bindings_for(subject) {
            let at = grants.len();
            let first = || Span { positions: at..at, ..Span::default() };
            by_namespace
                .entry(binding.scope.namespace().unwrap_or_default())
                .or_insert_with(first)
                .positions
                .end += 1;
            grants.push(Grant {
                binding,
                role: policy.role(&binding.role),
                is_for_everyone: names.iter().all(|named| EVERYONE.contains(&named.name.as_str())),
                reason: format!("RBAC: allowed by {binding} of {}", binding.role).into(),
            });
        }
        let all = Span { positions: 0..grants.len(), ..Span::default() };
        let cluster_wide = by_namespace.remove("").unwrap_or_default();
        Self { grants, all, cluster_wide, by_namespace, no_reason: "".into() }
    }

    pub fn all(&self) -> impl Iterator<Item = &Grant<'a>> + Clone {
        self.grants.iter()
    }

    /// Those that were written for the subject.
    pub fn own(&self) -> impl Iterator<Item = &Grant<'a>> + Clone {
        self.all().filter(|grant| !grant.is_for_everyone)
    }

    /// The grants that count for a request in this scope.
    pub fn in_scope(&self, scope: &Scope) -> impl Iterator<Item = &Grant<'a>> + Clone {
        self.spans(scope).flat_map(|span| &self.grants[span.positions.clone()])
    }

    /// Those whose bindings are in exactly this scope.
    pub fn bound_in(&self, scope: &Scope) -> &[Grant<'a>] {
        let span = scope.namespace().map_or(Some(&self.cluster_wide), |name| self.by_namespace.get(name));
        span.map_or(&[], |span| &self.grants[span.positions.clone()])
    }

    /// In order, the rules of a scope that are about each of these, and perhaps others.
    pub fn near<const N: usize>(&self, scope: &Scope, about: [About; N]) -> impl Iterator<Item = Held<'_>> {
        self.spans(scope).flat_map(move |span| self.candidates(span, &about))
    }

    /// The rules that allow an access, wherever they are bound.
    pub fn anywhere(&self, access: &Access) -> impl Iterator<Item = Held<'_>> {
        self.candidates(&self.all, &About::target(&access.target)).filter(|held| held.rule.allows(access))
    }

    /// The same, with those that allow it only for some objects.
    pub fn for_any_name(&self, access: &Access) -> impl Iterator<Item = Held<'_>> {
        let near = self.candidates(&self.all, &About::target(&access.target));
        near.filter(|held| !held.grant.is_for_everyone && held.rule.allows_for_some_name(access))
    }

    pub fn allowing(&self, access: &Access, scope: &Scope) -> Option<&Grant<'_>> {
        let held = self.near(scope, About::target(&access.target)).find(|held| held.rule.allows(access))?;
        Some(held.grant)
    }

    /// What the RBAC authorizer would answer.
    pub fn verdict(&self, access: &Access, scope: &Scope) -> Verdict {
        match self.allowing(access, scope) {
            Some(grant) => Verdict::Allowed(AllowedBy::Rbac, grant.reason.clone()),
            None => Verdict::Forbidden(self.no_reason.clone()),
        }
    }

    fn spans(&self, scope: &Scope) -> impl Iterator<Item = &Span> + Clone + use<'_> {
        let local = scope.namespace().and_then(|name| self.by_namespace.get(name));
        std::iter::once(&self.cluster_wide).chain(local)
    }

    fn candidates<'s>(&'s self, span: &'s Span, about: &[About]) -> impl Iterator<Item = Held<'s>> + use<'s> {
        let grants: &[Grant<'s>] = &self.grants[span.positions.clone()];
        let places = grants
            .iter()
            .zip(0..)
            .flat_map(|(grant, at)| (0..grant.rules().len() as u32).map(move |n| (at, n)));
        let held = move |(at, n): (u32, u32)| {
            let grant = &grants[at as usize];
            let role = grant.role.expect("it has a rule");
            Held { grant, role, rule: &role.rules[n as usize], number: n as usize + 1 }
        };
        let index =
            span.index.get_or_init(|| RuleIndex::of(places.clone().map(|place| (place, held(place).rule))));
        index.candidates(about, places).map(held)
    }
}

impl<'a> Grant<'a> {
    pub fn rules(&self) -> &'a [PolicyRule] {
        self.role.map_or(&[], |role| &role.rules)
    }
}
