//! Facts folded into a probe's entries, and those as YAML.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::context::Context;
use super::facts::{Fact, What};
use super::general::is_lock_request;
use crate::model::{
    Access, NeedScope, NeededBy, Requirement, Resolved, Resource, ResourceName, RoleKind, RoleWrite, Target,
};
use crate::yaml::{scalar, sequence};

const ELECTION: &str = "leader election";

/// An item of `informers` or `reconcilers`, with its needs if it is a reconciler.
pub struct Item {
    pairs: String,
    needs: Vec<String>,
}

/// Each entry is the inside of a flow mapping, with a newline wherever a long one may break.
#[derive(Default)]
pub struct Entries {
    informers: BTreeSet<(NeedScope, String)>,
    /// By reconciler. The number puts the kinds of need in order.
    needs: BTreeMap<String, BTreeSet<(u8, NeedScope, String)>>,
}

/// The requests that are not yet in an entry, each with the fact that speaks for it.
type Requests = BTreeMap<(NeedScope, Target, String), Fact>;

impl Entries {
    pub fn of(facts: Vec<Fact>, context: &Context) -> Self {
        let mut entries = Self::default();
        let mut requests = entries.take_wholes(facts, context);
        entries.take_informers(&mut requests, context);
        entries.take_locks(&mut requests);
        entries.take_events(&mut requests, context);
        entries.take_rest(requests, context);
        entries
    }

    pub fn sections(&self) -> [(&'static str, Vec<Item>); 2] {
        let informers =
            self.informers.iter().map(|(_, pairs)| Item { pairs: pairs.clone(), needs: Vec::new() });
        let reconcilers = self.needs.iter().map(|(name, needs)| Item {
            pairs: format!("name: {}", scalar(name)),
            needs: needs.iter().map(|(.., pairs)| pairs.clone()).collect(),
        });
        [("informers", informers.collect()), ("reconcilers", reconcilers.collect())]
    }

    fn add(&mut self, by: &str, order: u8, scope: &NeedScope, pairs: String) {
        self.needs.entry(by.into()).or_default().insert((order, scope.clone(), pairs));
    }

    /// Returns the other facts, each once, and without names where any object is needed as well.
    fn take_wholes(&mut self, facts: Vec<Fact>, context: &Context) -> Requests {
        let mut requests = Requests::new();
        let rank = |fact: &Fact| (fact.is_optional(), fact.provenance.by.clone());
        for fact in without_rebound_roles(facts).into_iter().sorted_by_cached_key(rank) {
            let (order, pairs) = match &fact.what {
                What::Request(Access { verb, target }) => {
                    requests.entry((fact.scope.clone(), target.clone(), verb.clone())).or_insert(fact);
                    continue;
                }
                What::Whole(requirement @ Requirement::Events { .. }) => {
                    let required = if fact.is_optional() { "" } else { ", optional: false" };
                    (
                        2,
                        format!(
                            "{}{}{required}",
                            whole(requirement, context),
                            place(&fact.scope, &NeedScope::Watched)
                        ),
                    )
                }
                What::Whole(requirement) => {
                    (3, whole(requirement, context) + &qualifiers(&fact.scope, fact.is_optional()))
                }
                What::AnyOf(sets) => {
                    (4, any_of(sets, context) + &qualifiers(&NeedScope::Watched, fact.is_optional()))
                }
            };
            self.add(fact.provenance.by.as_str(), order, &fact.scope, pairs);
        }
        let all = requests.clone();
        requests.retain(|(scope, target, verb), fact| {
            let any = Access { verb: verb.clone(), target: target.clone() }.unnamed().target;
            let is_wider = |other: &Fact| fact.is_optional() || !other.is_optional();
            any == *target || !all.get(&(scope.clone(), any, verb.clone())).is_some_and(is_wider)
        });
        requests
    }

    fn take_informers(&mut self, requests: &mut Requests, context: &Context) {
        for (scope, resource) in with_verb(requests, "list") {
            let key = |verb: &str| (scope.clone(), Target::Resource(resource.clone()), verb.to_owned());
            let is_optional = requests[&key("list")].is_optional();
            let is_watched =
                requests.get(&key("watch")).is_some_and(|watch| watch.is_optional() == is_optional);
            if !is_watched || !resource.subresource.is_empty() {
                continue;
            }
            requests.remove(&key("watch"));
            let is_lazy =
                requests.remove(&key("list")).is_some_and(|list| list.provenance.by == NeededBy::CachedRead);
            let lazy = if is_lazy { ", lazy: true" } else { "" };
            let (spelling, names) = (spelled(&resource, context), names([&resource.name]));
            let pairs = format!("resource: {spelling}{names}{lazy}{}", qualifiers(&scope, is_optional));
            self.informers.insert((scope, pairs));
        }
    }

    /// A lock that exists already is never created, so `get` and `update` are enough to tell.
    fn take_locks(&mut self, requests: &mut Requests) {
        for (scope, lock) in with_verb(requests, "update") {
            let key = |verb: &str, name: &str| {
                (scope.clone(), Target::Resource(lock.clone().named(name)), verb.to_owned())
            };
            let update = &requests[&key("update", &lock.name)];
            let (is_optional, is_lock) =
                (update.is_optional(), is_lock_request(&Access::new("update", lock.clone()), update));
            let kind = match lock.path().as_str() {
                "leases" => "lease",
                "configmaps" => "configmap",
                _ => continue,
            };
            let get = requests.get(&key("get", &lock.name)).or(requests.get(&key("get", "")));
            if !is_lock || lock.name.is_empty() || get.is_none() {
                continue;
            }
            for key in [key("get", &lock.name), key("update", &lock.name), key("create", "")] {
                if requests.get(&key).is_some_and(|fact| fact.is_optional() || !is_optional) {
                    requests.remove(&key);
                }
            }
            let (name, place) = (scalar(&lock.name), place(&scope, &NeedScope::Own));
            let pairs =
                format!("leaderElection: {{lock: {kind}, name: {name}}}{place}{}", optional(is_optional));
            self.add(ELECTION, 0, &scope, pairs);
        }
    }

    /// A recorder's failure is never fatal, so these take the default and are optional.
    fn take_events(&mut self, requests: &mut Requests, context: &Context) {
        requests.retain(|(scope, target, verb), fact| {
            let is_events = |group: &&str| matches!(target, Target::Resource(events) if events.is(group, "events") && events.subresource.is_empty());
            let group = ["", "events.k8s.io"].into_iter().find(is_events);
            let Some(group) = group.filter(|_| verb == "create" || verb == "patch") else { return true };
            let pairs = whole(&Requirement::Events { group: group.into(), about: None }, context) + &place(scope, &NeedScope::Watched);
            self.add(fact.provenance.by.as_str(), 2, scope, pairs);
            false
        });
    }

    fn take_rest(&mut self, requests: Requests, context: &Context) {
        let mut names_by_verb = BTreeMap::<_, BTreeSet<String>>::new();
        for ((scope, target, verb), fact) in requests {
            let (subject, name) = match &target {
                Target::Url(path) => ((1, format!("path: {}", scalar(path))), ""),
                Target::Resource(resource) => {
                    ((0, format!("resource: {}", spelled(resource, context))), resource.name.as_str())
                }
            };
            let line = (fact.is_optional(), fact.provenance.by, scope, subject);
            names_by_verb.entry((line, verb)).or_default().insert(name.into());
        }
        let mut verbs_by_names = BTreeMap::<_, Vec<String>>::new();
        for ((line, verb), names) in names_by_verb {
            verbs_by_names.entry((line, names)).or_default().push(verb);
        }
        for (((is_optional, by, scope, (order, subject)), named), mut verbs) in verbs_by_names {
            verbs.sort_by(|a, b| Access::verb_order(a).cmp(&Access::verb_order(b)));
            let pairs = format!(
                "{subject}, verbs: {}{}{}",
                sequence(verbs),
                names(&named),
                qualifiers(&scope, is_optional)
            );
            self.add(by.as_str(), order, &scope, pairs);
        }
    }
}

/// A role that is written and then bound is seen twice, and the bound one says it all.
fn without_rebound_roles(mut facts: Vec<Fact>) -> Vec<Fact> {
    let role = |fact: &Fact| match &fact.what {
        What::Whole(Requirement::Role(role)) => Some((role.clone(), fact.scope.clone(), fact.is_optional())),
        _ => None,
    };
    let roles = facts.iter().filter_map(role).collect_vec();
    facts.retain(|fact| {
        role(fact).is_none_or(|(role, scope, is_optional)| {
            role.bound || !roles.contains(&(RoleWrite { bound: true, ..role }, scope, is_optional))
        })
    });
    facts
}

/// The items as a block sequence, each line after this indentation.
pub fn block(items: &[Item], indent: &str) -> String {
    let item = |Item { pairs, needs }: &Item| match needs.as_slice() {
        [] if pairs.contains(", ") => format!("{indent}- {{{pairs}}}\n"),
        [] => format!("{indent}- {pairs}\n"),
        _ => {
            let needs = needs.iter().map(|need| need.replace('\n', &format!("\n{indent}        ")));
            let needs = needs.map(|need| format!("{indent}    - {{{need}}}\n")).join("");
            format!("{indent}- {pairs}\n{indent}  needs:\n{needs}")
        }
    };
    items.iter().map(item).collect()
}

/// The items as the inside of a flow sequence.
pub fn flow(items: &[Item]) -> String {
    let item = |Item { pairs, needs }: &Item| match needs.as_slice() {
        [] => format!("{{{pairs}}}"),
        _ => format!("{{{pairs}, needs: {}}}", mappings(needs)),
    };
    items.iter().map(item).join(", ").replace("[\n", "[").replace('\n', " ")
}

fn mappings(entries: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    format!("[{}]", entries.into_iter().map(|pairs| format!("{{{pairs}}}")).join(", "))
}

fn with_verb(requests: &Requests, wanted: &str) -> Vec<(NeedScope, Resource)> {
    let keys = requests.keys().filter_map(|(scope, target, verb)| match target {
        Target::Resource(resource) if verb == wanted => Some((scope.clone(), resource.clone())),
        _ => None,
    });
    keys.collect()
}

fn any_of(sets: &[Vec<Fact>], context: &Context) -> String {
    let set = |facts: &Vec<Fact>| {
        let mut entries = Entries::default();
        let requests = entries.take_wholes(facts.clone(), context);
        entries.take_rest(requests, context);
        mappings(entries.needs.values().flatten().map(|(.., pairs)| pairs))
    };
    format!("anyOf: [{}]", sets.iter().map(set).join(", "))
}

fn whole(requirement: &Requirement, context: &Context) -> String {
    let spell = |typed: &ResourceName| {
        let resource = Resource::new(typed.group.as_deref().unwrap_or_default(), &typed.name);
        spelled(&Resource { subresource: typed.subresource.clone(), ..resource }, context)
    };
    let verbs = |verbs: &[String]| {
        if verbs == ["create"] { String::new() } else { format!(", verbs: {}", sequence(verbs)) }
    };
    let role_key = |kind| if kind == RoleKind::Role { "role" } else { "clusterRole" };
    match requirement {
        Requirement::Events { group, about } => {
            let about = about.iter().map(|about| format!(", about: {}", spell(about))).join("");
            format!("events: {}{about}", if group.is_empty() { "core" } else { "events.k8s.io" })
        }
        Requirement::Owner { owner, adopts } if adopts.is_empty() => format!("owner: {}", spell(owner)),
        Requirement::Owner { owner, adopts } => {
            format!("owner: {}, adopts: [{}]", spell(owner), adopts.iter().map(spell).join(", "))
        }
        Requirement::Role(written) => {
            format!("{}: {{{}}}{}", role_key(written.kind), role(written), verbs(&written.verbs))
        }
        Requirement::Binding(binding) => {
            let key = if binding.cluster_wide { "clusterRoleBinding" } else { "roleBinding" };
            format!(
                "{key}: {{{}: {}}}{}",
                role_key(binding.role_kind),
                scalar(&binding.role),
                verbs(&binding.verbs)
            )
        }
        _ => unreachable!("every other demand is split into facts"),
    }
}

fn role(role: &RoleWrite) -> String {
    let rules = role.rules.iter().map(|rule| format!("\n{{{}}}", rule.yaml_fields().join(", "))).join(",");
    let pairs = [
        (!role.name.is_empty()).then(|| format!("name: {}", scalar(&role.name))),
        (!role.rules.is_empty()).then(|| format!("rules: [{rules}]")),
        role.copies.as_ref().map(|name| format!("copies: {}", scalar(name))),
        role.aggregation_rule.then(|| "aggregationRule: true".into()),
        role.bound.then(|| "bound: true".into()),
    ];
    pairs.into_iter().flatten().join(", ")
}

/// A bare name means whichever group serves it, so the core group is spelt out where that is another.
fn spelled(resource: &Resource, context: &Context) -> String {
    let bare = ResourceName { name: resource.plural.clone(), group: None, subresource: String::new() };
    let is_taken =
        matches!(context.discovery.resolve(&bare), Resolved::Served(served) if !served.group.is_empty());
    let group = if resource.group.is_empty() && is_taken { "core" } else { &resource.group };
    scalar(&Resource { group: group.into(), ..resource.clone() }.qualified())
}

fn names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<&String> = names.into_iter().collect();
    if names.iter().any(|name| name.is_empty()) {
        String::new()
    } else {
        format!(", names: {}", sequence(names))
    }
}

fn qualifiers(scope: &NeedScope, is_optional: bool) -> String {
    place(scope, &NeedScope::Watched) + optional(is_optional)
}

fn optional(is_optional: bool) -> &'static str {
    if is_optional { ", optional: true" } else { "" }
}

fn place(scope: &NeedScope, default: &NeedScope) -> String {
    match scope {
        _ if scope == default => String::new(),
        NeedScope::Watched => ", scope: watched".into(),
        NeedScope::Own => ", scope: own".into(),
        NeedScope::Cluster => ", scope: cluster".into(),
        NeedScope::Namespaces(names) => format!(", namespaces: {}", sequence(names)),
        NeedScope::Selector(selector) => format!(", namespaceSelector: {}", scalar(&selector.to_string())),
    }
}
