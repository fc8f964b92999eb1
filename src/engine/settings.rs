//! Finds the changes to an operator's settings after which it would no longer need a check.

use std::collections::HashSet;
use std::sync::Arc;

use crate::gather::SubjectNeeds;
use crate::model::{Basis, Check, Level, Need, RunError, Verdict};
use crate::plan::{self, Layout};
use crate::sources::WhatIf;

/// Each what-if is a plan of its own.
const MOST_CHECKS: usize = 20_000;

/// Notes the changes on each check that is `unwanted`.
pub fn suggest(
    checks: &mut [Check],
    subject: &SubjectNeeds,
    layout: Layout,
    unwanted: impl Fn(&Check) -> bool,
) -> Result<(), RunError> {
    if checks.len() > MOST_CHECKS || !checks.iter().any(&unwanted) {
        return Ok(());
    }
    let key = |check: &Check| (check.access.clone(), check.scope.clone());
    let refused: HashSet<_> = checks.iter().filter(|check| check.verdict.is_refusal()).map(key).collect();
    let unserved = checks.iter().filter(|check| matches!(check.verdict, Verdict::NotServed(_)));
    let unserved: HashSet<_> = unserved.map(|check| check.access.clone()).collect();
    for what_if in &subject.what_ifs {
        let mut plan =
            plan::plan(&needs_after(what_if, subject), Layout { watching: &what_if.watching, ..layout })?;
        plan.settle_least_privilege();
        // Do not suggest a setting that needs an API which the cluster does not serve.
        if plan.checks.iter().any(|check| check.is_gap() && !unserved.contains(&check.access)) {
            continue;
        }
        let (mut still_needed, mut still_refused) = (HashSet::new(), HashSet::new());
        for left in plan.checks.iter().filter(|check| check.level != Level::Context) {
            still_needed.insert(key(left));
            if refused.contains(&key(left)) {
                still_refused.insert(&left.access);
            }
        }
        let change: Arc<str> = what_if.change.as_str().into();
        for check in checks.iter_mut().filter(|check| unwanted(check)) {
            let is_only_seen = check.needs.iter().all(|need| need.basis == Basis::Observed);
            let remains = still_needed.contains(&key(check)) || still_refused.contains(&check.access);
            if !is_only_seen && !remains {
                check.avoided_by.push(change.clone());
            }
        }
    }
    Ok(())
}

/// What a log shows is left out, as it belongs to the installation as it is now.
fn needs_after(what_if: &WhatIf, subject: &SubjectNeeds) -> Vec<Need> {
    let kept = subject.needs.iter().filter(|need| {
        let is_replaced =
            need.provenance.origin.as_ref().is_some_and(|origin| what_if.replaces.contains(&origin.file));
        need.provenance.basis != Basis::Observed && !is_replaced
    });
    kept.chain(&what_if.needs).cloned().collect()
}
