//! What is never granted on a log's word, and what is granted only with a warning.
//!
//! An operator logs fields that any tenant can write, so a refusal in a log may never have
//! happened. People pipe the output into `kubectl apply`, so a warning must stand in the YAML.

use std::collections::HashMap;

use itertools::Itertools;

use crate::model::text::list;
use crate::model::{Check, Subject};
use crate::rbac::{Bundle, Placement, power};

/// Why a check is not granted, although that would close its gap.
pub fn why_withheld(subject: &Subject, check: &Check) -> Option<String> {
    if !check.rests_on_logs() {
        return None;
    }
    let access = check.grantable();
    let is_built_in_group = access.verb == "impersonate"
        && access
            .resource()
            .is_some_and(|it| it.is("", "groups") && (it.name.is_empty() || it.name.starts_with("system:")));
    // RBAC takes a name literally, and cert-manager names every issuer of a kind with a `*`.
    let is_signer = access.resource().is_some_and(|it| it.plural == "signers");
    let spelled = if is_signer { access.unnamed().to_string() } else { access.to_string() };
    let what = if spelled.contains('*') {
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
        lines([check])
    ))
}

fn is_everybody(subject: &Subject) -> bool {
    const NAMES: [&str; 5] = ["anonymous", "unauthenticated", "authenticated", "masters", "nodes"];
    let username = subject.username();
    username
        .strip_prefix("system:")
        .is_some_and(|name| NAMES.contains(&name) || name.starts_with("serviceaccounts"))
}

/// Puts a warning above each rule that leads to more power and rests on a log alone.
pub fn warn_of_power(subject: &Subject, checks: &[Check], bundles: &mut [Bundle]) {
    // By the namespace and the API group of a rule that could grant it.
    let mut powerful = HashMap::<(Option<&str>, &str), Vec<(&Check, &str)>>::new();
    for check in checks.iter().filter(|check| check.rests_on_logs()) {
        if let Some(power) = power(&check.grantable(), &check.scope, subject.namespace())
            && let Some(resource) = check.access.resource()
        {
            for group in [resource.group.as_str(), "*"] {
                powerful.entry((check.scope.namespace(), group)).or_default().push((check, power));
            }
        }
    }
    for bundle in bundles {
        let namespace = match &bundle.placement {
            Placement::Cluster => None,
            Placement::Namespace(namespace) | Placement::UrlsIn(namespace) => Some(namespace.as_str()),
        };
        for explained in &mut bundle.rules {
            let mut granted: Vec<(&Check, &str)> = Vec::new();
            for group in &explained.rule.api_groups {
                let candidates = powerful.get(&(namespace, group)).into_iter().flatten();
                granted.extend(candidates.filter(|(check, _)| explained.rule.allows(&check.access)));
            }
            if !granted.is_empty() {
                let powers = list(granted.iter().map(|(_, power)| power).unique(), 3);
                let lines = lines(granted.iter().map(|(check, _)| *check));
                explained.comments.push(format!("WARNING: this {powers}, and only {lines} asks for it."));
                explained
                    .comments
                    .push("Anybody may have written that line. Review it before you apply this.".into());
            }
        }
    }
}

/// For an account that nothing but a log names.
pub fn warn_of_account(subject: &Subject, checks: &[Check], is_one_of_several: bool, bundles: &mut [Bundle]) {
    let lines = lines(checks.iter().take(1));
    let comment = if is_one_of_several {
        format!(
            "WARNING: the log names several accounts, and anybody may have written {lines}. Review whether {subject} is yours."
        )
    } else {
        format!("Review the account: only {lines} says that it is {subject}.")
    };
    for first in bundles.iter_mut().filter_map(|bundle| bundle.rules.first_mut()) {
        first.comments.insert(0, comment.clone());
    }
}

fn lines<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    let origins =
        checks.into_iter().flat_map(|check| check.needs.iter()).filter_map(|need| need.origin.as_ref());
    list(origins.unique(), 3)
}
