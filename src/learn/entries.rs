//! Facts folded into a probe's entries.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;
use serde_json::{Value, json};

use super::context::Context;
use super::entry::{Entry, spelled};
use super::facts::{Fact, What};
use super::general::is_lock_request;
use crate::model::{Access, NeedScope, NeededBy, Requirement, Resource, RoleWrite, Target};

const ELECTION: &str = "leader election";

#[derive(Default)]
pub struct Entries {
    informers: BTreeMap<(NeedScope, String), Value>,
    /// By reconciler. An entry's text is part of its key, so that equal ones are kept once.
    needs: BTreeMap<String, BTreeMap<(Place, NeedScope, String), Value>>,
}

/// The kinds of need, in the order in which a reconciler lists them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Resource,
    Url,
    Events,
    Other,
    AnyOf,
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

    /// The top-level lists of a probe, with their items.
    pub fn sections(&self) -> [(&'static str, Vec<Value>); 2] {
        let reconcilers = self
            .needs
            .iter()
            .map(|(name, needs)| json!({"name": name, "needs": needs.values().collect_vec()}));
        [("informers", self.informers.values().cloned().collect()), ("reconcilers", reconcilers.collect())]
    }

    fn add(&mut self, by: &str, place: Place, scope: &NeedScope, entry: Entry) {
        let key = (place, scope.clone(), entry.to_string());
        self.needs.entry(by.into()).or_default().insert(key, entry.into());
    }

    /// Returns the other facts, each once, and without names where any object is needed as well.
    fn take_wholes(&mut self, facts: Vec<Fact>, context: &Context) -> Requests {
        let mut requests = Requests::new();
        let rank = |fact: &Fact| (fact.is_optional(), fact.provenance.by.clone());
        for fact in without_rebound_roles(facts).into_iter().sorted_by_cached_key(rank) {
            let (scope, is_optional) = (&fact.scope, fact.is_optional());
            let (place, entry) = match &fact.what {
                What::Request(Access { verb, target }) => {
                    requests.entry((scope.clone(), target.clone(), verb.clone())).or_insert(fact);
                    continue;
                }
                What::Whole(requirement @ Requirement::Events { .. }) => {
                    // Events are optional unless they say otherwise.
                    let entry = Entry::of(requirement, context).scope(scope, &NeedScope::Watched);
                    (Place::Events, entry.with_if(!is_optional, "optional", false))
                }
                What::Whole(requirement) => {
                    (Place::Other, Entry::of(requirement, context).qualified(scope, is_optional))
                }
                What::AnyOf(sets) => (Place::AnyOf, any_of(sets, context).optional(is_optional)),
            };
            self.add(fact.provenance.by.as_str(), place, scope, entry);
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
            let entry = Entry::new("resource", spelled(&resource, context))
                .names([&resource.name])
                .with_if(is_lazy, "lazy", true)
                .qualified(&scope, is_optional);
            self.informers.insert((scope, entry.to_string()), entry.into());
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
            let entry = Entry::new("leaderElection", json!({"lock": kind, "name": lock.name}));
            self.add(
                ELECTION,
                Place::Resource,
                &scope,
                entry.scope(&scope, &NeedScope::Own).optional(is_optional),
            );
        }
    }

    /// A recorder's failure is never fatal, so these take the default and are optional.
    fn take_events(&mut self, requests: &mut Requests, context: &Context) {
        requests.retain(|(scope, target, verb), fact| {
            let Target::Resource(resource) = target else { return true };
            let is_events = ["events", "events.events.k8s.io"].contains(&resource.qualified().as_str());
            if !is_events || !["create", "patch"].contains(&verb.as_str()) {
                return true;
            }
            let entry =
                Entry::of(&Requirement::Events { group: resource.group.clone(), about: None }, context);
            self.add(
                fact.provenance.by.as_str(),
                Place::Events,
                scope,
                entry.scope(scope, &NeedScope::Watched),
            );
            false
        });
    }

    fn take_rest(&mut self, requests: Requests, context: &Context) {
        let mut names_by_verb = BTreeMap::<_, BTreeSet<String>>::new();
        for ((scope, target, verb), fact) in requests {
            let (place, what, name) = match target {
                Target::Url(path) => (Place::Url, path, String::new()),
                Target::Resource(resource) => (Place::Resource, spelled(&resource, context), resource.name),
            };
            let line = (fact.is_optional(), fact.provenance.by, scope, place, what);
            names_by_verb.entry((line, verb)).or_default().insert(name);
        }
        let mut verbs_by_names = BTreeMap::<_, Vec<String>>::new();
        for ((line, verb), names) in names_by_verb {
            verbs_by_names.entry((line, names)).or_default().push(verb);
        }
        for (((is_optional, by, scope, place, what), names), mut verbs) in verbs_by_names {
            verbs.sort_by(|a, b| Access::verb_order(a).cmp(&Access::verb_order(b)));
            let entry = Entry::new(if place == Place::Url { "path" } else { "resource" }, what);
            self.add(
                by.as_str(),
                place,
                &scope,
                entry.with("verbs", verbs).names(&names).qualified(&scope, is_optional),
            );
        }
    }
}

/// A role that is written and then bound is seen twice, and the bound one says it all.
fn without_rebound_roles(mut facts: Vec<Fact>) -> Vec<Fact> {
    let role = |fact: &Fact| {
        let What::Whole(Requirement::Role(role)) = &fact.what else { return None };
        let RoleWrite { kind, name, verbs, rules, copies, aggregation_rule, bound } = role.clone();
        let write = (kind, name, verbs, rules, copies, aggregation_rule);
        Some((bound, (write, fact.scope.clone(), fact.is_optional())))
    };
    let roles: HashSet<_> = facts.iter().filter_map(role).collect();
    facts.retain(|fact| role(fact).is_none_or(|(bound, rest)| bound || !roles.contains(&(true, rest))));
    facts
}

fn with_verb(requests: &Requests, wanted: &str) -> Vec<(NeedScope, Resource)> {
    let keys = requests.keys().filter_map(|(scope, target, verb)| match target {
        Target::Resource(resource) if verb == wanted => Some((scope.clone(), resource.clone())),
        _ => None,
    });
    keys.collect()
}

fn any_of(sets: &[Vec<Fact>], context: &Context) -> Entry {
    let set = |facts: &Vec<Fact>| {
        let mut entries = Entries::default();
        let requests = entries.take_wholes(facts.clone(), context);
        entries.take_rest(requests, context);
        entries.needs.into_values().flat_map(BTreeMap::into_values).collect_vec()
    };
    Entry::new("anyOf", sets.iter().map(set).collect_vec())
}
