//! Refusals that are gaps only if a guess about the operator's scope is right.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use crate::model::{
    Access, Check, Level, Profile, Provenance, RoleKind, STANDARD_VERBS, Scope, WatchBasis, Watching,
};
use crate::rbac::{Grants, Held, Policy};
use crate::snapshot::Snapshot;

const WHY_UNKNOWN: &str = "it is granted in some namespaces, and nothing says whether the operator watches \
    others. Say which with --cluster-wide or --watch-namespaces";

const MAY_DO_WITHOUT: &str = "only a Role lists it, and an operator that is confined to namespaces often does \
without what is cluster-scoped. Its image or its log would show";

const NAMESPACE_IS_OPEN: &str =
    "it is granted in some namespaces, and the code does not show in which it is used";
const NAME_IS_OPEN: &str = "it is granted for some names, and the code does not show which it uses";
/// Every operator has a Role for these, for its leader election, so that says nothing of where it watches.
const OF_ELECTIONS: [&str; 2] = ["events", "leases"];

/// Where nothing says which namespaces are watched, all are assumed. These are the refusals that rest on that
/// alone, while Roles speak against it: see [`crate::model::Assessment::maybe_confined`].
pub fn maybe_confined(
    checks: &[Check],
    profile: &Profile,
    snapshot: &Snapshot,
) -> HashMap<Arc<Access>, Vec<Scope>> {
    let is_assumed = profile.watch.as_ref().is_some_and(|watch| {
        watch.basis == WatchBasis::Assumed || matches!(watch.watching, Watching::Unknown(_))
    });
    if !is_assumed {
        return HashMap::new();
    }
    let wide = checks.iter().filter(|check| {
        check.scope == Scope::Cluster
            && check.level != Level::Context
            && check.needs.iter().all(|need| need.follows_watch_scope)
    });
    let has_wide_grant = wide.clone().any(|check| check.verdict.is_allowed());
    let refused = wide.filter(|check| check.verdict.is_forbidden()).map(|check| &check.access).collect_vec();

    let local = LocalGrants::of(checks, profile, snapshot.visible_policy());
    let targets = refused.iter().map(|access| &access.target).unique();
    let in_roles: HashSet<_> = targets
        .filter(|target| {
            let access = |verb: &&str| Access { verb: verb.to_string(), target: (*target).clone() };
            STANDARD_VERBS.iter().any(|verb| !local.allowing(&access(verb)).is_empty())
        })
        .collect();
    let is_telling = |access: &&Arc<Access>| {
        in_roles.contains(&access.target)
            && access.resource().is_some_and(|resource| !OF_ELECTIONS.contains(&resource.plural.as_str()))
    };
    // An install that is made of Roles is confined as a whole, and so may be one whose Roles cannot be seen.
    let is_all_confined = !has_wide_grant && (refused.iter().any(is_telling) || snapshot.policy.is_none());
    let confined = refused.iter().filter(|access| is_all_confined || in_roles.contains(&access.target));
    confined.map(|access| (Arc::clone(access), local.allowing(access))).collect()
}

/// What a subject may do in single namespaces, by the answers of the authorizer and by its RoleBindings.
struct LocalGrants<'a> {
    answered: HashMap<&'a Access, Vec<&'a Scope>>,
    grants: Option<Grants<'a>>,
}

impl<'a> LocalGrants<'a> {
    fn of(checks: &'a [Check], profile: &Profile, policy: Option<&'a Policy>) -> Self {
        let (wide, mut local): (Vec<_>, Vec<_>) = checks
            .iter()
            .filter(|check| check.verdict.is_allowed())
            .partition(|it| it.scope == Scope::Cluster);
        // What is granted cluster-wide is allowed in each namespace too, and says nothing of Roles.
        let wide: HashSet<&Access> = wide.into_iter().map(|check| &*check.access).collect();
        local.retain(|check| !wide.contains(&*check.access));
        Self {
            answered: local.into_iter().map(|check| (&*check.access, &check.scope)).into_group_map(),
            grants: policy.map(|policy| Grants::of(policy, &profile.subject)),
        }
    }

    fn allowing(&self, access: &Access) -> Vec<Scope> {
        let held = self.grants.iter().flat_map(|grants| grants.anywhere(access));
        let bound = held.filter(|held| !held.grant.is_for_everyone).map(|held| &held.grant.binding.scope);
        let answered = self.answered.get(access).into_iter().flatten().copied();
        bound.chain(answered).filter(|scope| **scope != Scope::Cluster).unique().cloned().collect()
    }
}

/// Makes undecided each need that the plugin worked out itself, and that a Role grants in some namespace.
pub fn doubt_assumed_scope(checks: &mut [Check], maybe_confined: &HashMap<Arc<Access>, Vec<Scope>>) {
    for check in checks {
        let counts = check.level == Level::Required || check.level == Level::Optional && check.is_inferred();
        if counts
            && check.scope == Scope::Cluster
            && maybe_confined.get(&check.access).is_some_and(|granted_in| !granted_in.is_empty())
            && check.needs.iter().all(|need| need.source.is_worked_out() && need.undecided.is_none())
        {
            doubt(check, WHY_UNKNOWN);
        }
    }
}

/// A chart often has one list of rules for its ClusterRole and for the Role of its namespaced mode.
pub fn doubt_cluster_scoped_guesses(checks: &mut [Check], profile: &Profile, policy: &Policy) {
    if !matches!(profile.watching(), Some(Watching::Listed(_))) {
        return;
    }
    let grants = Grants::of(policy, &profile.subject);
    for check in checks {
        if check.scope != Scope::Cluster
            || check.level == Level::Context
            || !check.is_inferred()
            || !check.verdict.is_forbidden()
        {
            continue;
        }
        let kind = grants.anywhere(&check.access).map(|held| held.role.id.kind()).all_equal_value();
        if matches!(kind, Ok(RoleKind::Role)) {
            doubt(check, MAY_DO_WITHOUT);
        }
    }
}

/// Where a program's code does not show a call's namespace or its object's name, the widest is checked. A refusal
/// of that is a gap only if the access is granted nowhere. A narrower grant may be just what the call needs, or not.
pub fn doubt_open_places(checks: &mut [Check], profile: &Profile, policy: &Policy) {
    let grants = Grants::of(policy, &profile.subject);
    for check in
        checks.iter_mut().filter(|check| check.level == Level::Required && check.verdict.is_forbidden())
    {
        if !check.deciding_needs().all(|need| need.namespace_is_open || need.name_is_open) {
            continue;
        }
        let narrower = grants.for_any_name(&check.access).collect_vec();
        let is_elsewhere =
            |held: &Held| ![&Scope::Cluster, &check.scope].contains(&&held.grant.binding.scope);
        let may_do = |need: &Provenance, held: &Held| {
            let is_for_other_names = !held.rule.allows(&check.access);
            (is_elsewhere(held) || is_for_other_names)
                && (need.namespace_is_open || !is_elsewhere(held))
                && (need.name_is_open || !is_for_other_names)
        };
        let found = check.deciding_needs().map(|need| narrower.iter().find(|held| may_do(need, held)));
        if let Some(found) = found.collect::<Option<Vec<_>>>() {
            doubt(check, if found.into_iter().any(is_elsewhere) { NAMESPACE_IS_OPEN } else { NAME_IS_OPEN });
        }
    }
}

fn doubt(check: &mut Check, reason: &str) {
    let doubted =
        |need: &Arc<Provenance>| Arc::new(Provenance { undecided: Some(reason.into()), ..need.optional() });
    check.needs = check.needs.iter().map(doubted).collect();
    check.level = Level::Optional;
}
