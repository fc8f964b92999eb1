//! Refusals that are gaps only if a guess about the operator's scope is right.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use crate::model::{Access, Check, Level, Profile, Provenance, RoleKind, Scope, WatchBasis, Watching};
use crate::rbac::{Grants, Policy};

const WHY_UNKNOWN: &str = "it is granted in the operator's own namespace, and nothing says whether it watches \
    others. Say which with --cluster-wide or --watch-namespaces";

const MAY_DO_WITHOUT: &str = "only a Role lists it, and an operator that is confined to namespaces often does \
without what is cluster-scoped. Its image or its log would show";

/// What the subject may do in its own namespace, if it is only assumed to watch all of them.
pub fn allowed_at_home(checks: &[Check], profile: &Profile) -> HashSet<Arc<Access>> {
    if profile.watch.as_ref().is_none_or(|watch| watch.basis != WatchBasis::Assumed) {
        return HashSet::new();
    }
    let at_home = checks.iter().filter(|check| check.scope.namespace() == Some(&profile.own));
    at_home.filter(|check| check.verdict.is_allowed()).map(|check| check.access.clone()).collect()
}

/// Where nothing says which namespaces are watched, all are assumed. This makes undecided each need that
/// the plugin worked out itself, and that is refused only under the assumption.
pub fn doubt_assumed_scope(checks: &mut [Check], profile: &Profile) {
    let allowed = allowed_at_home(checks, profile);
    let is_assumed = |need: &Arc<Provenance>| need.follows_watch_scope && need.source.is_worked_out();
    for check in checks {
        let counts = check.level == Level::Required || check.level == Level::Optional && check.is_inferred();
        if counts
            && check.scope == Scope::Cluster
            && check.verdict.is_forbidden()
            && allowed.contains(&check.access)
            && check.needs.iter().all(is_assumed)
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

fn doubt(check: &mut Check, reason: &str) {
    let doubted =
        |need: &Arc<Provenance>| Arc::new(Provenance { undecided: Some(reason.into()), ..need.optional() });
    check.needs = check.needs.iter().map(doubted).collect();
    check.level = Level::Optional;
}
