//! The smallest rules that allow a set of checks, and nothing else.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::objects::RoleId;
use crate::model::{Access, Basis, Check, PolicyRule, Scope, Subject, Target};

/// One role and its binding.
#[derive(Clone, Debug)]
pub struct Bundle {
    pub placement: Placement,
    pub rules: Vec<ExplainedRule>,
    /// A role that is there already, so that only the binding is new. It has no rules here.
    pub existing: Option<RoleId>,
}

#[derive(Clone, Debug)]
pub struct ExplainedRule {
    pub rule: PolicyRule,
    /// What a reviewer reads above it: what needs it, and any warning.
    pub comments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placement {
    /// A ClusterRole and a ClusterRoleBinding.
    Cluster,
    /// A Role and a RoleBinding.
    Namespace(String),
    /// A ClusterRole and a RoleBinding: a URL that must be held in one namespace fits no Role.
    UrlsIn(String),
}

pub fn synthesize<'a>(checks: impl IntoIterator<Item = &'a Check>) -> Vec<Bundle> {
    // One scope at a time, as a run may have a million gaps. Cluster scope sorts first.
    let checks = checks.into_iter().sorted_by_key(|check| &check.scope).collect_vec();
    let scopes = checks.chunk_by(|a, b| a.scope == b.scope);
    let wanted_in = |checks: &[&'a Check]| -> HashSet<Cow<'a, Access>> {
        checks.iter().map(|check| check.grantable()).collect()
    };
    let wide = wanted_in(&checks[..checks.partition_point(|check| check.scope == Scope::Cluster)]);
    let (mut cluster_wide, mut bundles) = (BTreeMap::<&Target, Wants>::new(), Vec::new());
    for checks in scopes {
        let local = wanted_in(checks);
        let (mut resources, mut urls) = (BTreeMap::new(), BTreeMap::new());
        for check in checks {
            // The widest grant that is wanted anyway stands for the narrower ones.
            let (own, unnamed) = (check.grantable(), check.access.unnamed());
            if let Some(access) = wide.get(&unnamed).or(wide.get(&own)) {
                cluster_wide.entry(&access.target).or_default().add(&access.verb, check);
            } else if let Some(access) = local.get(&unnamed).or(local.get(&own)) {
                let wants: &mut BTreeMap<_, Wants> =
                    if access.resource().is_some() { &mut resources } else { &mut urls };
                wants.entry(&access.target).or_default().add(&access.verb, check);
            }
        }
        let namespace = checks[0].scope.namespace().unwrap_or_default();
        bundles.extend(Bundle::of(Placement::Namespace(namespace.into()), resources));
        bundles.extend(Bundle::of(Placement::UrlsIn(namespace.into()), urls));
    }
    bundles.extend(Bundle::of(Placement::Cluster, cluster_wide));
    bundles.sort_by(|a, b| a.placement.cmp(&b.placement));
    bundles
}

/// The name of a role and its binding, which differs for another place or other rules.
pub fn object_name(subject: &Subject, place: &str, rules: &str) -> String {
    let digest = Sha256::digest(format!("{}\n{place}\n{rules}", subject.username()));
    let words =
        subject.name().split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("-");
    let account: String = words.to_lowercase().chars().take(40).collect();
    format!("rbac-probe-{}-{:02x}", account.trim_end_matches('-'), digest[..5].iter().format(""))
}

impl Bundle {
    fn of(placement: Placement, wants: BTreeMap<&Target, Wants>) -> Option<Self> {
        (!wants.is_empty()).then(|| Self { placement, rules: compact(wants), existing: None })
    }
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Wants<'a> {
    verbs: BTreeSet<(usize, &'a str)>,
    needed_by: BTreeSet<String>,
}

impl<'a> Wants<'a> {
    fn add(&mut self, verb: &'a str, check: &Check) {
        self.verbs.insert(Access::verb_order(verb));
        self.needed_by.extend(check.needs.iter().map(|provenance| match provenance.basis {
            Basis::Inferred => format!("{} (a guess)", provenance.by.as_str()),
            _ => provenance.by.as_str().into(),
        }));
    }
}

/// Joins the names of one resource, then the resources of one group, where all else is equal. A
/// rule grants the product of its lists, so joining anything more would grant more.
fn compact(wants: BTreeMap<&Target, Wants>) -> Vec<ExplainedRule> {
    let mut names = BTreeMap::<(&str, String, bool, &Wants), Vec<String>>::new();
    let mut rules = BTreeMap::<(bool, &str, Vec<String>, &Wants), Vec<String>>::new();
    for (target, wants) in &wants {
        match target {
            Target::Url(path) => rules.entry((true, "", Vec::new(), wants)).or_default().push(path.clone()),
            Target::Resource(resource) => {
                let is_named = !resource.name.is_empty();
                let entry = names.entry((&resource.group, resource.path(), is_named, wants)).or_default();
                entry.extend(is_named.then(|| resource.name.clone()));
            }
        }
    }
    for ((group, path, _, wants), names) in names {
        rules.entry((false, group, names, wants)).or_default().push(path);
    }
    let rules = rules.into_iter().map(|((is_url, group, resource_names, wants), entries)| {
        let verbs = wants.verbs.iter().map(|(_, verb)| verb.to_string()).collect();
        let mut rule = PolicyRule { verbs, resource_names, ..PolicyRule::default() };
        if is_url {
            rule.non_resource_urls = entries;
        } else {
            (rule.api_groups, rule.resources) = (vec![group.into()], entries);
        }
        ExplainedRule { rule, comments: vec![format!("needed by: {}", wants.needed_by.iter().join(", "))] }
    });
    rules
        .sorted_by_key(|explained| (explained.rule.non_resource_urls.clone(), explained.rule.clone()))
        .collect()
}
