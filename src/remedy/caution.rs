//! What is granted on whose word.
//!
//! People pipe the output into `kubectl apply`, where nobody reads a comment. A tenant can write a line
//! of an operator's log, and can choose the image of their own Deployment.

use std::collections::HashMap;

use itertools::Itertools;

use crate::model::text::list;
use crate::model::{Check, Provenance, Subject, Trust};
use crate::rbac::{Bundle, Placement, Power, Risk, Role, is_wildcard, risk};

/// Why a check is never granted, even under `--allow-risky`.
pub fn why_refused(subject: &Subject, check: &Check) -> Option<String> {
    if !check.rests_on_logs() {
        return None;
    }
    let access = check.grantable();
    let is_built_in_group = access.verb == "impersonate"
        && access
            .resource()
            .is_some_and(|it| it.is("", "groups") && (it.name.is_empty() || it.name.starts_with("system:")));
    // The API server reads a `*` in the name of a signer as a wildcard, but only within one domain.
    let has_starred_name =
        access.resource().is_some_and(|it| it.plural != "signers" && it.name.contains('*'));
    let what = if is_wildcard(&access) || has_starred_name {
        "a wildcard"
    } else if is_everybody(subject) {
        "a grant to callers at large"
    } else if is_built_in_group {
        "the rights of a built-in group"
    } else {
        return None;
    };
    Some(format!(
        "only {} asks for {what}, and anybody may have written that line. If it is true, state it with --need",
        sources([check])
    ))
}

fn is_everybody(subject: &Subject) -> bool {
    const NAMES: [&str; 5] = ["anonymous", "unauthenticated", "authenticated", "masters", "nodes"];
    let username = subject.username();
    username
        .strip_prefix("system:")
        .is_some_and(|name| NAMES.contains(&name) || name.starts_with("serviceaccounts"))
}

/// The risk of granting a check, if it is more than the word that the check rests on is good for.
pub fn undue_risk(subject: &Subject, check: &Check) -> Option<Risk> {
    let least = least_withheld(check.trust())?;
    risk(&check.grantable(), &check.scope, subject).filter(|risk| risk.power >= least)
}

/// Whether every right of a role could be granted where a check is, on its word. The caller vouches for a need,
/// and not for the rest of a role.
pub fn may_bind(subject: &Subject, check: &Check, role: &Role) -> bool {
    let least = least_withheld(check.trust()).unwrap_or(Power::Admin);
    let mut rights = role.rules.iter().flat_map(|rule| rule.breakdown());
    rights.all(|access| risk(&access, &check.scope, subject).is_none_or(|risk| risk.power < least))
}

fn least_withheld(trust: Trust) -> Option<Power> {
    match trust {
        Trust::Caller => None,
        Trust::Workload => Some(Power::Admin),
        Trust::Stranger => Some(Power::More),
    }
}

/// Says above each rule that has an undue risk what that is, and who asks for the rule.
pub fn explain_risks(subject: &Subject, checks: &[Check], label: &str, bundles: &mut [Bundle]) {
    // By the namespace and the API group of a rule that could grant it.
    let mut risky = HashMap::<(Option<&str>, Option<&str>), Vec<(&Check, &str)>>::new();
    for check in checks {
        if let Some(risk) = undue_risk(subject, check) {
            let group = check.access.resource().map(|resource| resource.group.as_str());
            risky.entry((check.scope.namespace(), group)).or_default().push((check, risk.effect));
        }
    }
    for bundle in bundles {
        let namespace = match &bundle.placement {
            Placement::Cluster => None,
            Placement::Namespace(namespace) | Placement::UrlsIn(namespace) => Some(namespace.as_str()),
        };
        for explained in &mut bundle.rules {
            let group = explained.rule.api_groups.first().map(String::as_str);
            let candidates = risky.get(&(namespace, group)).into_iter().flatten();
            let granted = candidates.filter(|(check, _)| explained.rule.allows(&check.access)).collect_vec();
            if !granted.is_empty() {
                let effects = list(granted.iter().map(|(_, effect)| effect).unique(), 3);
                let sources = sources(granted.iter().map(|(check, _)| *check));
                explained.comments.push(format!("{label}: this {effects}, and only {sources} asks for it."));
            }
        }
    }
}

/// For an account that nothing but a log names.
pub fn warn_of_account(subject: &Subject, checks: &[Check], is_one_of_several: bool, bundles: &mut [Bundle]) {
    let line = sources(checks.iter().take(1));
    let comment = if is_one_of_several {
        format!(
            "WARNING: the log names several accounts, and anybody may have written {line}. Review whether {subject} is yours."
        )
    } else {
        format!("Review the account: only {line} says that it is {subject}.")
    };
    for first in bundles.iter_mut().filter_map(|bundle| bundle.rules.first_mut()) {
        first.comments.insert(0, comment.clone());
    }
}

/// The files and lines that ask for these checks.
pub fn sources<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    let place = |need: &Provenance| need.origin.as_ref().map_or(need.source.to_string(), ToString::to_string);
    list(checks.into_iter().flat_map(Check::deciding_needs).map(place).unique(), 3)
}
