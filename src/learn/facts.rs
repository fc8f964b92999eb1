//! Needs split into single facts, each of which a probe can say.

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};

use crate::model::{
    Access, Basis, Demand, Discovery, Level, Need, Place, RBAC_GROUP, Resolved, Resource, ResourceName,
    RoleKind, RoleWrite, Rule, Target, Why, is_namespace_name,
};
use crate::probe::{validate_url, validate_verb};
use crate::sources::declared;

#[derive(Clone, Debug)]
pub struct Fact {
    pub what: What,
    pub spot: Spot,
    pub why: Why,
}

#[derive(Clone, Debug)]
pub enum What {
    /// The verb may be `apply` or `upsert`, and any part but the name may be `*`.
    Request(Access),
    /// Events, an owner, a role or a binding, which stay whole.
    Whole(Demand),
    AnyOf(Vec<Vec<Fact>>),
}

/// A [`Place`] with at most one namespace, in the order that entries are written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Spot {
    Watched,
    Own,
    Cluster,
    Namespace(String),
    Selector(String),
}

impl Fact {
    pub fn is_optional(&self) -> bool {
        self.why.level != Level::Required
    }
}

/// The facts, and words for whatever a probe file would refuse.
pub fn split(needs: &[Need], discovery: &Discovery) -> (Vec<Fact>, BTreeSet<String>) {
    let mut splitter = Splitter { discovery, left_out: BTreeSet::new() };
    (splitter.all(needs), splitter.left_out)
}

struct Splitter<'a> {
    discovery: &'a Discovery,
    left_out: BTreeSet<String>,
}

impl Splitter<'_> {
    fn all(&mut self, needs: &[Need]) -> Vec<Fact> {
        needs.iter().flat_map(|need| self.need(need)).collect()
    }

    fn need(&mut self, Need { demand, place, why }: &Need) -> Vec<Fact> {
        let mut why = why.clone();
        let whats = match demand {
            Demand::Resource { resource, verbs, names } => {
                // A log may name a Go type that is no resource, which must not become a gap.
                let is_served = matches!(self.discovery.resolve(resource), Resolved::Served(_));
                if resource.group.is_none() && why.basis == Basis::Observed && !is_served {
                    why = why.optional();
                }
                self.requests(resource, verbs, names)
            }
            Demand::Url { path, verbs } => {
                let path = path.split('?').next().unwrap_or(path);
                let accesses = verbs.iter().map(|verb| Access::url(&verb.to_lowercase(), path));
                accesses.filter_map(|access| self.request(access)).collect()
            }
            Demand::Hold { rules, unless } => return self.hold(rules, unless.as_ref(), place, &why),
            Demand::AnyOf(sets) => {
                let sets: Vec<_> =
                    sets.iter().map(|set| self.all(set)).filter(|set| !set.is_empty()).collect();
                let fact =
                    (!sets.is_empty()).then_some(Fact { what: What::AnyOf(sets), spot: Spot::Watched, why });
                return Vec::from_iter(fact);
            }
            whole => Vec::from_iter(self.whole(whole.clone()).map(What::Whole)),
        };
        let spots = self.spots(place);
        iproduct!(whats, spots).map(|(what, spot)| Fact { what, spot, why: why.clone() }).collect()
    }

    fn requests(&mut self, typed: &ResourceName, verbs: &[String], names: &[String]) -> Vec<What> {
        let resource = self.resolved(typed);
        let names = if names.is_empty() { &[String::new()] } else { names };
        let accesses = iproduct!(verbs, names).map(|(verb, name)| {
            let verb = verb.to_lowercase();
            let is_nameless =
                ["create", "deletecollection"].contains(&verb.as_str()) && resource.subresource.is_empty();
            Access::new(&verb, resource.clone().named(if is_nameless { "" } else { name }))
        });
        accesses.filter_map(|access| self.request(access)).collect()
    }

    fn request(&mut self, access: Access) -> Option<What> {
        let is_valid = match &access.target {
            Target::Url(path) => validate_url(path, std::slice::from_ref(&access.verb)).is_ok(),
            Target::Resource(resource) => validate_verb(&access.verb).is_ok() && is_sayable(resource),
        };
        self.admit(is_valid, &access.to_string()).then_some(What::Request(access))
    }

    fn whole(&mut self, mut demand: Demand) -> Option<Demand> {
        let (resources, verbs): (Vec<&mut ResourceName>, &[String]) = match &mut demand {
            Demand::Events { about, .. } => (about.iter_mut().collect(), &[]),
            Demand::Owner { owner, adopts } => (std::iter::once(owner).chain(adopts).collect(), &[]),
            Demand::Binding(binding) => (Vec::new(), &binding.verbs),
            Demand::Role(role) => {
                role.rules.retain(|rule| self.admit(rule.defect(false).is_none(), "a malformed rule"));
                (Vec::new(), &role.verbs)
            }
            _ => return None,
        };
        let mut is_valid = verbs.iter().all(|verb| self.admit(validate_verb(verb).is_ok(), verb));
        for typed in resources {
            let resource = self.resolved(typed);
            is_valid &= self.admit(is_sayable(&resource), &resource.qualified());
            *typed = ResourceName::exact(&resource.group, &resource.path());
        }
        is_valid.then_some(demand)
    }

    /// A probe says that a role is written. For a binding to a role that is not known, it has a choice.
    fn hold(&mut self, rules: &[Rule], unless: Option<&Access>, place: &Place, why: &Why) -> Vec<Fact> {
        let held = declared(rules, place, &Why { name_is_sample: false, ..why.clone() });
        let Some(unless) = unless else { return self.all(&held) };
        let demand = match unless.resource().filter(|_| unless.verb == "escalate") {
            Some(role) => Demand::Role(RoleWrite {
                kind: if role.is(RBAC_GROUP, "roles") { RoleKind::Role } else { RoleKind::ClusterRole },
                name: role.name.clone(),
                verbs: vec!["create".into()],
                rules: rules.to_vec(),
                copies: None,
                aggregation_rule: false,
                bound: false,
            }),
            None => Demand::AnyOf(vec![held, vec![Need::new(unless.into(), place.clone(), why.clone())]]),
        };
        self.need(&Need::new(demand, place.clone(), why.clone()))
    }

    fn spots(&mut self, place: &Place) -> Vec<Spot> {
        match place {
            Place::Watched => vec![Spot::Watched],
            Place::Own => vec![Spot::Own],
            Place::Cluster => vec![Spot::Cluster],
            Place::Selector(selector) => vec![Spot::Selector(selector.to_string())],
            Place::Namespaces(names) => {
                let is_valid =
                    |name: &&String| self.admit(is_namespace_name(name), &format!("the namespace {name}"));
                names.iter().filter(is_valid).cloned().map(Spot::Namespace).collect_vec()
            }
        }
    }

    /// One spelling for all the names of a resource.
    fn resolved(&self, typed: &ResourceName) -> Resource {
        let resource = match self.discovery.resolve(typed) {
            Resolved::Served(served) => served.resource(),
            _ => Resource::new(
                typed.group.as_deref().filter(|group| *group != "core").unwrap_or_default(),
                &typed.name,
            ),
        };
        Resource { subresource: typed.subresource.clone(), ..resource }
    }

    /// Notes what is not valid, and passes the verdict on.
    fn admit(&mut self, is_valid: bool, what: &str) -> bool {
        if !is_valid {
            self.left_out.insert(what.into());
        }
        is_valid
    }
}

/// Whether a probe that names this resource would be read back as the same one.
fn is_sayable(resource: &Resource) -> bool {
    resource.qualified().parse::<ResourceName>().is_ok_and(|read| {
        read.name == resource.plural
            && read.group.unwrap_or_default() == resource.group
            && read.subresource == resource.subresource
    })
}
