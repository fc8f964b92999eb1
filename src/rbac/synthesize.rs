//! The smallest rules that allow a set of checks, and nothing else.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;

use crate::model::{Access, Basis, Check, PolicyRule, Scope, Target};

/// One role and its binding.
#[derive(Clone, Debug)]
pub struct Bundle {
    pub placement: Placement,
    pub rules: Vec<ExplainedRule>,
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
    let wanted: Vec<(Access, &Check)> = checks.into_iter().map(|check| (check.grantable(), check)).collect();
    let all: HashSet<(Access, Scope)> =
        wanted.iter().map(|(access, check)| (access.clone(), check.scope.clone())).collect();
    let mut placed = BTreeMap::<Placement, BTreeMap<&Target, Wants>>::new();
    for (access, check) in &wanted {
        // The widest grant that is wanted anyway stands for the narrower ones.
        let mut wider =
            itertools::iproduct!([Scope::Cluster, check.scope.clone()], [access.unnamed(), access.clone()]);
        let Some((access, scope)) = wider.find_map(|(scope, access)| all.get(&(access, scope))) else {
            continue;
        };
        let placement = match (scope.namespace(), &access.target) {
            (None, _) => Placement::Cluster,
            (Some(namespace), Target::Resource(_)) => Placement::Namespace(namespace.into()),
            (Some(namespace), Target::Url(_)) => Placement::UrlsIn(namespace.into()),
        };
        let wants = placed.entry(placement).or_default().entry(&access.target).or_default();
        wants.verbs.insert(Access::verb_order(&access.verb));
        wants.needed_by.extend(check.needs.iter().map(|provenance| match provenance.basis {
            Basis::Inferred => format!("{} (a guess)", provenance.by.as_str()),
            _ => provenance.by.as_str().into(),
        }));
    }
    placed.into_iter().map(|(placement, wants)| Bundle { placement, rules: compact(wants) }).collect()
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Wants<'a> {
    verbs: BTreeSet<(usize, &'a str)>,
    needed_by: BTreeSet<String>,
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
