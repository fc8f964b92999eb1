//! Needs split into single facts, each of which a probe can say.

use std::collections::BTreeSet;

use itertools::iproduct;

use crate::model::{
    Access, Basis, Discovery, Level, Need, NeedScope, OmissionKind, PolicyRule, Provenance, RBAC_GROUP,
    Requirement, Resolved, Resource, ResourceName, RoleKind, RoleWrite, STANDARD_VERBS, Target,
    is_namespace_name,
};
use crate::probe::{validate_url, validate_verb};

#[derive(Clone, Debug)]
pub struct Fact {
    pub what: What,
    /// With at most one namespace.
    pub scope: NeedScope,
    pub provenance: Provenance,
}

#[derive(Clone, Debug)]
pub enum What {
    /// The verb may be `apply` or `upsert`, and any part but the name may be `*`.
    Request(Access),
    /// Events, an owner, a role or a binding, which stay whole.
    Whole(Requirement),
    AnyOf(Vec<Vec<Fact>>),
}

impl Fact {
    pub fn is_optional(&self) -> bool {
        self.provenance.level != Level::Required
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

    fn need(&mut self, Need { requirement, scope: need_scope, provenance }: &Need) -> Vec<Fact> {
        let mut provenance = provenance.clone();
        let whats = match requirement {
            Requirement::Resource { resource, verbs, names } => {
                // A log may name a Go type that is no resource, which must not become a gap.
                let is_served = matches!(self.discovery.resolve(resource), Resolved::Served(_));
                if resource.group.is_none() && provenance.basis == Basis::Observed && !is_served {
                    provenance = provenance.optional();
                }
                self.requests(resource, verbs, names)
            }
            Requirement::Url { path, verbs } => {
                let path = path.split('?').next().unwrap_or(path);
                let accesses = verbs.iter().map(|verb| Access::url(&verb.to_lowercase(), path));
                accesses.filter_map(|access| self.request(access)).collect()
            }
            // Code names a few objects, so one that meets this many may meet any.
            Requirement::OmittedUnless { access, omission }
                if omission.kind == OmissionKind::LimitReached =>
            {
                Vec::from_iter(self.request(access.clone()))
            }
            Requirement::OmittedUnless { .. } => Vec::new(),
            Requirement::Hold { rules, unless } => {
                return self.hold(rules, unless.as_ref(), need_scope, &provenance);
            }
            Requirement::AnyOf(sets) => {
                let sets: Vec<_> =
                    sets.iter().map(|set| self.all(set)).filter(|set| !set.is_empty()).collect();
                let fact = (!sets.is_empty()).then_some(Fact {
                    what: What::AnyOf(sets),
                    scope: NeedScope::Watched,
                    provenance,
                });
                return Vec::from_iter(fact);
            }
            whole => Vec::from_iter(self.whole(whole.clone()).map(What::Whole)),
        };
        let mut facts = Vec::new();
        for (what, scope) in iproduct!(whats, self.scopes(need_scope)) {
            let is_idle = provenance.basis == Basis::Declared
                && matches!(&what, What::Request(access) if self.has_no_effect(access, need_scope, requirement));
            facts.push(Fact {
                what,
                scope,
                provenance: if is_idle { provenance.optional() } else { provenance.clone() },
            });
        }
        facts
    }

    /// Charts grant much that nothing can use. As a probe's need, each would be a gap.
    fn has_no_effect(&self, granted: &Access, scope: &NeedScope, rule: &Requirement) -> bool {
        let is_in_role = matches!(scope, NeedScope::Own | NeedScope::Namespaces(_));
        let Some(resource) = granted.resource() else { return is_in_role };
        let lost_its_name = resource.name.is_empty()
            && matches!(rule, Requirement::Resource { names, .. } if !names.is_empty());
        if resource.group == "*" || resource.plural == "*" {
            let is_served = self.discovery.has_group(&resource.group);
            return is_in_role || lost_its_name || resource.group != "*" && !is_served;
        }
        let served = match self.discovery.resolve(&ResourceName::exact(&resource.group, &resource.plural)) {
            Resolved::Served(served) => served,
            Resolved::Assumed(_) => return lost_its_name,
            Resolved::Absent(_) | Resolved::Unavailable(_) => return true,
        };
        let verbs = match resource.subresource.as_str() {
            "" => Some(&served.verbs),
            subresource => served.subresources.get(subresource),
        };
        let lacks_verb = match verbs {
            Some(verbs) => STANDARD_VERBS.contains(&granted.verb.as_str()) && !verbs.contains(&granted.verb),
            None => ["status", "scale", "*"].contains(&resource.subresource.as_str()),
        };
        lost_its_name || lacks_verb || is_in_role && !served.namespaced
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

    fn whole(&mut self, mut requirement: Requirement) -> Option<Requirement> {
        let (resources, verbs): (Vec<&mut ResourceName>, &[String]) = match &mut requirement {
            Requirement::Events { about, .. } => (about.iter_mut().collect(), &[]),
            Requirement::Owner { owner, adopts } => (std::iter::once(owner).chain(adopts).collect(), &[]),
            Requirement::Binding(binding) => (Vec::new(), &binding.verbs),
            Requirement::Role(role) => {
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
        is_valid.then_some(requirement)
    }

    /// A probe says that a role is written. For a binding to a role that is not known, it has a choice.
    fn hold(
        &mut self,
        rules: &[PolicyRule],
        unless: Option<&Access>,
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Vec<Fact> {
        let held =
            Need::from_rules(rules, need_scope, &Provenance { name_is_sample: false, ..provenance.clone() });
        let Some(unless) = unless else { return self.all(&held) };
        let requirement = match unless.resource() {
            Some(role) if unless.verb == "escalate" => Requirement::Role(RoleWrite {
                kind: if role.is(RBAC_GROUP, "roles") { RoleKind::Role } else { RoleKind::ClusterRole },
                name: role.name.clone(),
                verbs: vec!["create".into()],
                rules: rules.to_vec(),
                copies: None,
                aggregation_rule: false,
                bound: false,
            }),
            _ => Requirement::AnyOf(vec![
                held,
                vec![Need::new(unless.into(), need_scope.clone(), provenance.clone())],
            ]),
        };
        self.need(&Need::new(requirement, need_scope.clone(), provenance.clone()))
    }

    fn scopes(&mut self, scope: &NeedScope) -> Vec<NeedScope> {
        let NeedScope::Namespaces(names) = scope else { return vec![scope.clone()] };
        let mut scopes = Vec::new();
        for name in names {
            if self.admit(is_namespace_name(name), &format!("the namespace {name}")) {
                scopes.push(NeedScope::namespace(name));
            }
        }
        scopes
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
