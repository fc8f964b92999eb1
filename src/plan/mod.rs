//! Needs, namespaces and discovery turned into checks: the attributes of each real request.

mod choice;
mod requests;
mod writes;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use choice::Node;
pub use writes::{Write, Written};

use crate::model::text::list;
use crate::model::{
    Access, Check, Discovery, Evidence, Finding, Labels, Level, Need, NeedScope, Provenance, Purpose,
    Requirement, Scope, Verdict, Watching,
};
use crate::rbac::Policy;

/// Ten times a run over 10,000 namespaces.
pub const MAX_CHECKS: usize = 10_000_000;
/// From here, a plan is sized before it is made.
const MANY_COLUMNS: usize = 100;

/// Everything but the needs that a plan depends on.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub discovery: &'a Discovery,
    pub own: &'a str,
    pub watching: &'a Watching,
    /// Extra columns, for comparison.
    pub shown: &'a [String],
    /// The cluster's namespaces, if they could be listed.
    pub namespaces: Option<&'a BTreeMap<String, Labels>>,
    /// For the roles that the operator copies or binds, if they could be read.
    pub policy: Option<&'a Policy>,
    /// Whether OwnerReferencesPermissionEnforcement is known to be on.
    pub enforces_owners: bool,
}

/// Checks that await their verdicts. Until one has it, it is unknown.
#[derive(Default)]
pub struct Plan {
    pub checks: Vec<Check>,
    /// The columns of the matrix.
    pub scopes: Vec<Scope>,
    /// The RBAC objects that the operator writes, for a dry run.
    pub writes: Vec<Write>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    /// Why the plan, even if every check is allowed, does not show that the operator will work.
    pub unjudged: Option<String>,
    /// Whether any check depends on which namespaces are watched.
    pub uses_watched: bool,
    pub after_authorization: HashMap<Arc<Access>, Verdict>,
    choices: Vec<Node>,
}

/// The needs of one check, shared by every namespace that it is planned in.
type Needs = Arc<[Arc<Provenance>]>;

/// What is true of an access wherever it is checked.
#[derive(Clone, Default)]
struct Traits {
    /// It can be asked in a namespace, so it gets a cell in every column.
    is_namespaced: bool,
    /// Set when its resource is absent, so that there is nothing to ask.
    not_served: Option<Arc<str>>,
}

struct Planner<'a> {
    layout: Layout<'a>,
    plan: Plan,
    accesses: IndexMap<Arc<Access>, Traits>,
    scopes: IndexSet<Scope>,
    watched: Vec<Scope>,
    /// The position of each row's check, by scope.
    index: BTreeMap<Row, Vec<Option<u32>>>,
    not_asked: Verdict,
    assumed: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    access: usize,
    purpose: Purpose,
    /// Two needs may name two versions of one resource.
    is_served: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("the run would have more than the limit of {MAX_CHECKS} checks; check fewer namespaces at a time")]
pub struct TooLarge;

pub fn plan(needs: &[Need], layout: Layout) -> Result<Plan, TooLarge> {
    let mut planner = Planner::new(layout);
    let columns = planner.scopes.len();
    if columns > MANY_COLUMNS && namespaced_rows(needs, layout)? * columns > MAX_CHECKS {
        return Err(TooLarge);
    }
    for need in needs {
        let node = planner.need(need)?;
        planner.plan.rely_on(node);
    }
    planner.add_context(columns)?;
    let Planner { mut plan, scopes, assumed, .. } = planner;
    if !assumed.is_empty() {
        let resources = list(assumed, 6);
        plan.notes.push(format!(
            "Assumed to be served and namespaced, as the input has no CRD for them: {resources}."
        ));
    }
    plan.scopes = scopes.into_iter().collect();
    Ok(plan)
}

/// How many accesses get a cell in every column.
fn namespaced_rows(needs: &[Need], layout: Layout) -> Result<usize, TooLarge> {
    let mut planner = Planner::new(Layout { watching: &Watching::All, shown: &[], ..layout });
    needs.iter().try_for_each(|need| planner.need(need).map(drop))?;
    Ok(planner.accesses.values().filter(|traits| traits.is_namespaced).count())
}

impl<'a> Planner<'a> {
    fn new(layout: Layout<'a>) -> Self {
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

    fn need(&mut self, need: &Need) -> Result<Node, TooLarge> {
        let Need { requirement, scope: need_scope, provenance } = need;
        match requirement {
            Requirement::Resource { resource, verbs, names } => {
                self.resource(resource, verbs, names, need_scope, provenance)
            }
            Requirement::Url { path, verbs } => self.url(path, verbs, provenance),
            Requirement::Events { group, about } => {
                self.events(group, about.as_ref(), need_scope, provenance)
            }
            Requirement::Owner { owner, adopts } => self.owner(owner, adopts, need_scope, provenance),
            Requirement::Hold { rules, unless } => self.hold(rules, unless.as_ref(), need_scope, provenance),
            Requirement::Role(role) => self.role(role, need_scope, provenance),
            Requirement::Binding(binding) => self.binding(binding, need_scope, provenance),
            Requirement::AnyOf(sets) => {
                let mut all_of =
                    |set: &Vec<Need>| set.iter().map(|need| self.need(need)).collect::<Result<_, _>>();
                Ok(Node::Any(sets.iter().map(|set| all_of(set).map(Node::All)).collect::<Result<_, _>>()?))
            }
        }
    }

    /// The scopes of a place. One that cannot be told is checked cluster-wide, which proves any
    /// answer if it is allowed, and proves nothing if it is not.
    fn scopes_of(&mut self, need_scope: &NeedScope, provenance: &Provenance) -> (Vec<Scope>, Provenance) {
        let each = |names: &[String]| names.iter().map(|name| Scope::from_namespace(name)).collect();
        self.plan.uses_watched |= *need_scope == NeedScope::Watched;
        let scopes = match (need_scope, self.layout.watching) {
            (NeedScope::Cluster, _) | (NeedScope::Watched, Watching::All) => Ok(vec![Scope::Cluster]),
            (NeedScope::Own, _) => Ok(vec![Scope::from_namespace(self.layout.own)]),
            (NeedScope::Namespaces(names), _) => Ok(each(names)),
            (NeedScope::Watched, Watching::Listed(_)) => Ok(self.watched.clone()),
            (NeedScope::Watched, Watching::Unknown(why_unknown)) => Err(why_unknown.clone()),
            (NeedScope::Selector(selector), _) => match self.layout.namespaces {
                Some(all) => {
                    let selected = all.iter().filter(|(_, labels)| selector.matches(labels));
                    Ok(selected.map(|(name, _)| Scope::from_namespace(name)).collect())
                }
                None => Err(format!(
                    "the namespaces labelled {selector} are not known. Run as a caller who may list namespaces"
                )),
            },
        };
        match scopes {
            Ok(scopes) => (scopes, provenance.clone()),
            Err(why_unknown) => (vec![Scope::Cluster], provenance.clone().undecided(&why_unknown)),
        }
    }

    /// The checks of one access in several scopes, each planned once however often it is needed.
    fn checks(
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
        let known = entry.or_default();
        if purpose == Purpose::Request {
            *known = traits;
        }
        let checks = scopes.iter().map(|scope| {
            let scope = self.scopes.insert_full(scope.clone()).0;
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
            return Err(TooLarge);
        }
        let (shared, traits) = self.accesses.get_index(access).expect("the index came from this map");
        let not_served = traits.not_served.as_ref().filter(|_| purpose == Purpose::Request);
        let row = self.index.entry(Row { access, purpose, is_served: not_served.is_none() }).or_default();
        row.resize(row.len().max(scope + 1), None);
        let at = row[scope].get_or_insert_with(|| {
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
            });
            checks.len() as u32 - 1
        });
        Ok(*at as usize)
    }

    /// Fills the first columns of every namespaced row, so that both scopes are always shown.
    fn add_context(&mut self, columns: usize) -> Result<(), TooLarge> {
        let is_shown = |row: &Row| row.purpose == Purpose::Request && self.accesses[row.access].is_namespaced;
        let rows = self.index.iter().filter(|(row, _)| is_shown(row));
        let firsts = rows.filter_map(|(row, checks)| Some((row.access, *checks.iter().flatten().min()?)));
        for (access, first) in firsts.collect::<Vec<_>>() {
            let needs = self.plan.checks[first as usize].needs.clone();
            for scope in 0..columns {
                self.check(access, scope, Purpose::Request, &needs)?;
            }
        }
        Ok(())
    }
}
