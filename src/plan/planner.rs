//! Makes each check once, however many needs lead to it.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::checks::Plan;
use super::node::{Needs, Node};
use crate::model::{
    Access, Check, Discovery, Evidence, Level, Namespaces, NeedScope, Provenance, Purpose, RunError, Scope,
    Verdict, Watching,
};
use crate::rbac::Policy;

/// Twice a run over 10,000 namespaces, and within 1 GB in every format.
pub const MAX_CHECKS: usize = 2_000_000;

/// Each takes far more memory than one more check of it.
const MAX_ACCESSES: usize = 250_000;

/// Everything but the needs that a plan depends on.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub discovery: &'a Discovery,
    pub own: &'a str,
    pub watching: &'a Watching,
    /// Extra columns, for comparison.
    pub shown: &'a [String],
    pub namespaces: Namespaces<'a>,
    /// For the roles that the operator copies or binds, if they could be read.
    pub policy: Option<&'a Policy>,
    /// Whether OwnerReferencesPermissionEnforcement is known to be on.
    pub enforces_owners: bool,
}

/// What is true of an access wherever it is checked.
#[derive(Clone, Default)]
pub struct Traits {
    /// It can be asked in a namespace, so it gets a cell in every column.
    pub is_namespaced: bool,
    /// Set when its resource is absent, so that there is nothing to ask.
    pub not_served: Option<Arc<str>>,
}

pub struct Planner<'a> {
    pub layout: Layout<'a>,
    pub plan: Plan,
    pub accesses: IndexMap<Arc<Access>, Traits>,
    pub scopes: IndexSet<Scope, FxBuildHasher>,
    watched: Vec<Scope>,
    /// The position of each row's check, by scope.
    index: BTreeMap<Row, FxHashMap<u32, u32>>,
    not_asked: Verdict,
    pub assumed: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    access: usize,
    purpose: Purpose,
    /// Two needs may name two versions of one resource.
    is_served: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum TooLarge {
    #[error(
        "the run would have more than the limit of {MAX_CHECKS} checks; check fewer namespaces at a time"
    )]
    Checks,
    #[error(
        "the needs come to more than the limit of {MAX_ACCESSES} different requests; check fewer at a time"
    )]
    Accesses,
}

impl From<TooLarge> for RunError {
    fn from(error: TooLarge) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// The checks of all the subjects of a run.
#[derive(Default)]
pub struct Tally(Cell<usize>);

impl Tally {
    pub fn add(&self, checks: usize) -> Result<(), TooLarge> {
        self.0.update(|total| total + checks);
        if self.0.get() > MAX_CHECKS { Err(TooLarge::Checks) } else { Ok(()) }
    }
}

impl<'a> Planner<'a> {
    pub fn new(layout: Layout<'a>) -> Self {
        let watched = match layout.watching {
            Watching::Listed(namespaces) => namespaces.as_slice(),
            Watching::All | Watching::Unknown(_) => &[],
        };
        let others = watched.iter().chain(layout.shown).map(String::as_str);
        Self {
            layout,
            plan: Plan::default(),
            accesses: IndexMap::new(),
            scopes: ["", layout.own].into_iter().chain(others).map(Scope::from_namespace).collect(),
            watched: watched.iter().map(|name| Scope::from_namespace(name)).collect(),
            index: BTreeMap::new(),
            not_asked: Verdict::Unknown("not asked".into()),
            assumed: BTreeSet::new(),
        }
    }

    /// The scopes of a place. One that cannot be told is checked cluster-wide, which proves any
    /// answer if it is allowed, and proves nothing if it is not.
    pub fn scopes_of(&mut self, need_scope: &NeedScope, provenance: &Provenance) -> (Vec<Scope>, Provenance) {
        let each = |names: &[String]| names.iter().map(|name| Scope::from_namespace(name)).collect();
        let follows_watch_scope = *need_scope == NeedScope::Watched;
        self.plan.uses_watched |= follows_watch_scope;
        let scopes = match (need_scope, self.layout.watching) {
            (NeedScope::Cluster, _) | (NeedScope::Watched, Watching::All) => Ok(vec![Scope::Cluster]),
            (NeedScope::Own, _) => Ok(vec![Scope::from_namespace(self.layout.own)]),
            (NeedScope::Namespaces(names), _) => Ok(each(names)),
            (NeedScope::Watched, Watching::Listed(_)) => Ok(self.watched.clone()),
            (NeedScope::Watched, Watching::Unknown(why_unknown)) => Err(why_unknown.clone()),
            (NeedScope::Selector(selector), _) => {
                self.layout.namespaces.select(selector).map(|names| each(&names))
            }
        };
        let provenance = Provenance { follows_watch_scope, ..provenance.clone() };
        match scopes {
            Ok(scopes) => (scopes, provenance),
            Err(why_unknown) => (vec![Scope::Cluster], provenance.undecided(&why_unknown)),
        }
    }

    /// The checks of one access in several scopes, each planned once however often it is needed.
    pub fn checks(
        &mut self,
        access: Access,
        traits: Traits,
        purpose: Purpose,
        scopes: &[Scope],
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let needs: Needs = Arc::new([Arc::new(provenance.clone())]);
        let entry = self.accesses.entry(Arc::new(access));
        let access = entry.index();
        if access >= MAX_ACCESSES {
            return Err(TooLarge::Accesses);
        }
        let known = entry.or_default();
        if purpose == Purpose::Request {
            *known = traits;
        }
        let checks = scopes.iter().map(|scope| {
            let scope =
                self.scopes.get_index_of(scope).unwrap_or_else(|| self.scopes.insert_full(scope.clone()).0);
            self.check(access, scope, purpose, &needs)
        });
        Ok(Node::Checks(checks.collect::<Result<_, _>>()?, needs))
    }

    fn check(
        &mut self,
        access: usize,
        scope: usize,
        purpose: Purpose,
        needs: &Needs,
    ) -> Result<usize, TooLarge> {
        let checks = &mut self.plan.checks;
        if checks.len() >= MAX_CHECKS {
            return Err(TooLarge::Checks);
        }
        let (shared, traits) = self.accesses.get_index(access).expect("the index came from this map");
        let not_served = if purpose == Purpose::Request { traits.not_served.as_ref() } else { None };
        let row = self.index.entry(Row { access, purpose, is_served: not_served.is_none() }).or_default();
        let at = row.entry(scope as u32).or_insert_with(|| {
            let (verdict, evidence) = match not_served {
                Some(reason) => (Verdict::NotServed(reason.clone()), Evidence::Discovery),
                None => (self.not_asked.clone(), Evidence::AccessReview),
            };
            checks.push(Check {
                access: shared.clone(),
                scope: self.scopes[scope].clone(),
                purpose,
                level: Level::Context,
                needs: needs.clone(),
                verdict,
                evidence,
                cause: None,
                avoided_by: Vec::new(),
                baselined: false,
                accepted: None,
            });
            checks.len() as u32 - 1
        });
        Ok(*at as usize)
    }

    /// Fills the first columns of every namespaced row, so that both scopes are always shown.
    pub fn add_context(&mut self, columns: usize) -> Result<(), TooLarge> {
        let is_shown = |row: &Row| row.purpose == Purpose::Request && self.accesses[row.access].is_namespaced;
        let rows = self.index.iter().filter(|(row, _)| is_shown(row));
        let firsts = rows.filter_map(|(row, checks)| Some((row.access, *checks.values().min()?)));
        for (access, first) in firsts.collect::<Vec<_>>() {
            let needs = self.plan.checks[first as usize].needs.clone();
            for scope in 0..columns {
                self.check(access, scope, Purpose::Request, &needs)?;
            }
        }
        Ok(())
    }
}
