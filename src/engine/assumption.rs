//! Where nothing says which namespaces are watched, all are assumed. That alone proves no gap.

use std::collections::HashSet;
use std::sync::Arc;

use crate::model::{Access, Check, Level, Profile, Provenance, Scope, WatchBasis};

const WHY_UNKNOWN: &str = "it is granted in the operator's own namespace, and nothing says whether it watches \
    others. Say which with --cluster-wide or --watch-namespaces";

/// Makes undecided each need that the plugin worked out itself, and that is refused only under the assumption.
pub fn doubt_assumed_scope(checks: &mut [Check], profile: &Profile) {
    if profile.watch.as_ref().is_none_or(|watch| watch.basis != WatchBasis::Assumed) {
        return;
    }
    let at_home = checks.iter().filter(|check| check.scope.namespace() == Some(&profile.own));
    let allowed: HashSet<Arc<Access>> =
        at_home.filter(|check| check.verdict.is_allowed()).map(|check| check.access.clone()).collect();
    let is_assumed = |need: &Arc<Provenance>| need.follows_watch_scope && need.source.is_worked_out();
    for check in checks {
        let counts = check.level == Level::Required || check.level == Level::Optional && check.is_inferred();
        if counts
            && check.scope == Scope::Cluster
            && check.verdict.is_forbidden()
            && allowed.contains(&check.access)
            && check.needs.iter().all(is_assumed)
        {
            let doubted = |need: &Arc<Provenance>| {
                Arc::new(Provenance { undecided: Some(WHY_UNKNOWN.into()), ..need.optional() })
            };
            check.needs = check.needs.iter().map(doubted).collect();
            check.level = Level::Optional;
        }
    }
}
