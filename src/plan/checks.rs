//! The planned checks, and which alternative of each choice a run relies on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::node::{Needs, Node};
use crate::model::{
    Access, BindingWrite, Check, Evidence, Failure, Finding, Level, Omission, Purpose, RoleWrite, Scope,
    Verdict,
};

/// Checks that await their verdicts. Until one has it, it is unknown.
#[derive(Default)]
pub struct Plan {
    pub checks: Vec<Check>,
    /// From this position, the checks are only there to be compared with.
    pub first_context: usize,
    /// The columns of the matrix.
    pub scopes: Vec<Scope>,
    /// The RBAC objects that the operator writes, for a dry run.
    pub writes: Vec<Write>,
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    pub notes: Vec<String>,
    /// Why the plan, even if every check is allowed, does not show that the operator will work.
    pub failure: Option<Failure>,
    /// Whether any check depends on which namespaces are watched.
    pub uses_watched: bool,
    pub after_authorization: HashMap<Arc<Access>, Verdict>,
    pub(super) choices: Vec<Node>,
    /// The needs of each check beyond its first, by its position.
    pub(super) further_needs: Vec<(usize, Needs)>,
    pub(super) unless_allowed: Vec<Unless>,
}

/// An omission that stands only if one of its checks, by position, is not allowed.
pub(super) struct Unless {
    pub checks: Vec<usize>,
    pub omission: Omission,
    /// A program relies on the grant that closes its omission, so that grant is no excess.
    pub used_by: Option<Needs>,
}

/// One RBAC object that the operator writes, in one scope.
pub struct Write {
    pub object: Written,
    pub scope: Scope,
    pub level: Level,
    /// The checks that predict whether it passes, by position: the rights, and the way around them.
    pub held: Vec<usize>,
    pub bypass: Vec<usize>,
}

pub enum Written {
    /// With the copied rules in place.
    Role(RoleWrite),
    Binding(BindingWrite),
}

impl Plan {
    /// Gives the checks of a node their level and needs. An any-of waits for the verdicts.
    /// [`Self::attach_further_needs`] must follow the last call.
    pub(super) fn rely_on(&mut self, node: Node) {
        match node {
            Node::Checks(_, needs) if needs[0].level == Level::Context => {}
            Node::Checks(checks, needs) => {
                for at in checks {
                    if self.checks[at].level == Level::Context {
                        attach(&mut self.checks[at], &needs);
                    } else {
                        self.further_needs.push((at, needs.clone()));
                    }
                }
            }
            Node::All(nodes) => {
                for node in nodes {
                    self.rely_on(node);
                }
            }
            choice @ Node::Any(_) => self.choices.push(choice),
        }
    }

    /// All at once, as each addition copies the needs that a check has.
    pub(super) fn attach_further_needs(&mut self) {
        let mut further = std::mem::take(&mut self.further_needs);
        further.sort_by_key(|(at, _)| *at);
        for of_one in further.chunk_by(|a, b| a.0 == b.0) {
            let needs = of_one.iter().flat_map(|(_, needs)| needs.iter().cloned()).collect();
            attach(&mut self.checks[of_one[0].0], &needs);
        }
    }

    /// Once the authorizer has answered: applies what discovery knows, and picks the alternatives.
    pub fn settle(&mut self) {
        if !self.after_authorization.is_empty() {
            for check in &mut self.checks {
                if check.purpose == Purpose::Request
                    && check.verdict.is_allowed()
                    && let Some(verdict) = self.after_authorization.get(&check.access)
                {
                    check.verdict = verdict.clone();
                    check.evidence = Evidence::Discovery;
                }
            }
        }
        self.choose(|node, checks| node.distance(checks, node.level()));
        self.require_allowed_undecided();
        self.settle_omissions();
    }

    fn settle_omissions(&mut self) {
        if self.unless_allowed.is_empty() {
            return;
        }
        // A refused sample stands for every object, as its fix grants the access on all of them.
        let unmet =
            self.checks.iter().filter(|check| check.level == Level::Required && !check.verdict.is_allowed());
        let to_be_granted: HashSet<_> = unmet.map(|check| (check.grantable(), &check.scope)).collect();
        let mut used = Vec::new();
        for Unless { checks, omission, used_by } in std::mem::take(&mut self.unless_allowed) {
            let is_open = checks.iter().map(|at| &self.checks[*at]).any(|check| {
                !check.verdict.is_allowed() && !to_be_granted.contains(&(check.grantable(), &check.scope))
            });
            if is_open {
                self.omissions.push(omission);
            } else if let Some(needs) = used_by {
                used.push(Node::Checks(checks, needs));
            }
        }
        self.rely_on(Node::All(used));
        self.attach_further_needs();
    }

    /// Picks the first alternative that is allowed already, is served, and is confined to namespaces, as far
    /// as any is. Checks need have no verdict.
    pub fn settle_least_privilege(&mut self) {
        self.choose(|node, checks| {
            let mut own = node.checks().into_iter().map(|at| &checks[at]);
            let is_new = own.clone().any(|check| !check.verdict.is_allowed());
            let is_absent = own.clone().any(|check| matches!(check.verdict, Verdict::NotServed(_)));
            (is_new, is_absent, own.any(|check| check.scope == Scope::Cluster))
        });
        self.require_allowed_undecided();
        self.settle_omissions();
    }

    /// Whether such a need applies no longer matters, as it is allowed either way.
    fn require_allowed_undecided(&mut self) {
        for check in self.checks.iter_mut().filter(|check| check.level == Level::Optional) {
            if check.verdict.is_allowed() && check.needs.iter().any(|need| need.undecided.is_some()) {
                check.level = Level::Required;
            }
        }
    }

    fn choose<K: Ord>(&mut self, rank: impl Fn(&Node, &[Check]) -> K) {
        while let Some(Node::Any(alternatives)) = self.choices.pop() {
            if let Some(best) = alternatives.into_iter().min_by_key(|node| rank(node, &self.checks)) {
                self.rely_on(best);
            }
        }
        self.attach_further_needs();
    }

    /// The checks in a fixed order, with a held right and the same request as one where they agree.
    pub fn take_checks(&mut self) -> Vec<Check> {
        let mut checks = std::mem::take(&mut self.checks);
        // Each access is one allocation, so its address ranks it without comparing its strings.
        let address = |check: &Check| std::ptr::from_ref::<Access>(&check.access) as usize;
        let accesses =
            checks.iter().dedup_by(|a, b| address(a) == address(b)).unique_by(|check| address(check));
        let accesses =
            accesses.sorted_by_key(|check| (&check.access.target, Access::verb_order(&check.access.verb)));
        let rows: FxHashMap<usize, usize> = accesses.map(address).zip(0..).collect();
        let columns: FxHashMap<&Scope, usize> = self.scopes.iter().zip(0..).collect();
        checks.sort_by_cached_key(|check| (rows[&address(check)], columns[&check.scope], check.purpose));
        checks.dedup_by(|held, request| {
            let is_twin = address(held) == address(request)
                && held.scope == request.scope
                && std::mem::discriminant(&held.verdict) == std::mem::discriminant(&request.verdict);
            if is_twin && held.level != Level::Context {
                if held.level >= request.level && held.verdict.is_forbidden()
                    || request.level == Level::Context
                {
                    (request.purpose, request.evidence) = (held.purpose, held.evidence);
                }
                attach(request, &held.needs);
                request.level = request.level.max(held.level);
            }
            is_twin
        });
        checks
    }
}

fn attach(check: &mut Check, needs: &Needs) {
    check.needs = match check.level {
        Level::Context => needs.clone(),
        _ => check.needs.iter().chain(needs.iter()).unique().cloned().collect(),
    };
    check.level = needs.iter().map(|provenance| provenance.level).fold(check.level, Level::max);
}
