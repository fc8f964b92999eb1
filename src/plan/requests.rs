//! From a need to the attributes that the API server derives from the real request.
//!
//! An access review answers whatever it is asked, so each rule here stops it from saying yes to a
//! request that would be refused, or no to one that would pass.

use std::sync::Arc;

use super::checks::Unless;
use super::node::{Needs, Node};
use super::planner::{Planner, TooLarge, Traits};
use crate::model::text::suggestion;
use crate::model::{
    Access, ApiResource, Basis, Level, NeedScope, Omission, OmissionKind, OmissionStatus, Provenance,
    Purpose, Requirement, Resolved, Resource, ResourceName, STANDARD_VERBS, Scope, Verdict,
};

/// Opened by POST (`create`) or as a WebSocket (`get`), as the client chooses.
const STREAMS: [&str; 3] = ["exec", "attach", "portforward"];
/// From this version a WebSocket to a stream needs `create` as well.
const WEBSOCKETS_NEED_CREATE: u32 = 35;

/// A resource, and what discovery says of it.
struct Found<'a> {
    resource: Resource,
    served: Option<&'a ApiResource>,
    not_served: Option<Arc<str>>,
    is_unavailable: bool,
}

impl<'a> Planner<'a> {
    pub(super) fn resource(
        &mut self,
        typed: &ResourceName,
        verbs: &[String],
        names: &[String],
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        // A `*` in a log is one request with that very word, and must not become every right there is.
        let expands = !provenance.source.is_log();
        let is_wildcard =
            expands && (typed.name == "*" || typed.group.as_deref() == Some("*") || typed.subresource == "*");
        let matches = if is_wildcard { self.matching(typed) } else { Vec::new() };
        let mut found =
            if matches.is_empty() { Vec::from_iter(self.find(typed, provenance)) } else { matches };
        // A wildcard in a Role promises only what a Role can grant.
        if is_wildcard
            && provenance.basis == Basis::Declared
            && matches!(need_scope, NeedScope::Own | NeedScope::Namespaces(_))
        {
            found.retain(|found| found.served.is_none_or(|served| served.namespaced));
        }
        let names = if names.is_empty() { &[String::new()] } else { names };
        let mut nodes = Vec::new();
        for found in found {
            let provenance = match (&found.not_served, provenance.basis) {
                (Some(_), Basis::Declared | Basis::Inferred) => provenance.optional(),
                (_, Basis::Observed) if self.is_ambiguous(typed) => {
                    provenance.optional().because("several groups have this kind")
                }
                _ => provenance.clone(),
            };
            let served = found.served_verbs();
            let expanded = verbs.iter().flat_map(|verb| match (verb.as_str(), served) {
                (verb, _) if !expands => vec![verb],
                ("*", Some(served)) => served.iter().map(String::as_str).collect(),
                ("*", None) => STANDARD_VERBS.to_vec(),
                (verb, _) if is_wildcard && found.lacks(verb) => Vec::new(),
                (verb, _) => vec![verb],
            });
            for (verb, name) in itertools::iproduct!(expanded, names) {
                nodes.push(self.call(&found, verb, name, need_scope, &provenance)?);
            }
        }
        Ok(Node::All(nodes))
    }

    pub(super) fn url(
        &mut self,
        path: &str,
        verbs: &[String],
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let path = path.split('?').next().unwrap_or(path);
        let methods = verbs.iter().flat_map(|verb| match verb.as_str() {
            "*" if !provenance.source.is_log() => vec!["get", "post", "put", "patch", "delete"],
            verb => vec![verb],
        });
        let nodes = methods.map(|method| {
            let access = Access::url(&method.to_lowercase(), path);
            self.checks(access, Traits::default(), Purpose::Request, &[Scope::Cluster], provenance)
        });
        nodes.collect::<Result<_, _>>().map(Node::All)
    }

    /// The check is only context: it is no need, but it settles whether the omission matters.
    pub(super) fn omitted_unless(
        &mut self,
        access: &Access,
        omission: &Omission,
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let Requirement::Resource { resource, verbs, names } = access.into() else {
            unreachable!("a URL has neither names nor a namespace that could be left out")
        };
        let context = Provenance { level: Level::Context, ..provenance.clone() };
        let node = if resource.name == "*" {
            // Only a rule with that very wildcard covers every kind, those that are installed later too.
            let (scopes, context) = self.scopes_of(need_scope, &context);
            self.checks(access.clone(), Traits::default(), Purpose::Request, &scopes, &context)?
        } else {
            self.resource(&resource, &verbs, &names, need_scope, &context)?
        };
        self.plan.unless_allowed.push(Unless {
            checks: node.checks(),
            omission: omitted_by(provenance, omission.clone()),
            used_by: provenance.source.is_worked_out().then(|| Needs::from([Arc::new(provenance.clone())])),
        });
        Ok(node)
    }

    pub(super) fn events(
        &mut self,
        group: &str,
        about: Option<&ResourceName>,
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let about = about.map(|about| self.layout.discovery.resolve(about));
        let need_scope = match about {
            Some(Resolved::Served(served)) if !served.namespaced => {
                &NeedScope::Namespaces(vec!["default".into()])
            }
            _ => need_scope,
        };
        self.resource(
            &ResourceName::exact(group, "events"),
            &["create".into(), "patch".into()],
            &[],
            need_scope,
            provenance,
        )
    }

    pub(super) fn owner(
        &mut self,
        owner: &ResourceName,
        adopts: &[ResourceName],
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let provenance = if self.layout.enforces_owners { provenance.clone() } else { provenance.optional() };
        let provenance = provenance.because("where owner references are enforced, as on OpenShift");
        let finalizers = ResourceName { subresource: "finalizers".into(), ..owner.clone() };
        let mut nodes = vec![self.resource(&finalizers, &["update".into()], &[], need_scope, &provenance)?];
        for child in adopts {
            nodes.push(self.resource(child, &["delete".into()], &[], need_scope, &provenance)?);
        }
        Ok(Node::All(nodes))
    }

    fn find(&mut self, typed: &ResourceName, provenance: &Provenance) -> Option<Found<'a>> {
        let discovery = self.layout.discovery;
        let resolved = discovery.resolve(typed);
        let mut found = match &resolved {
            Resolved::Served(served) => Found::served(served, ""),
            Resolved::Unavailable(resource) | Resolved::Assumed(resource) | Resolved::Absent(resource) => {
                Found { resource: resource.clone(), served: None, not_served: None, is_unavailable: false }
            }
        };
        match resolved {
            Resolved::Served(_) => {}
            Resolved::Unavailable(_) => found.is_unavailable = true,
            Resolved::Assumed(resource) => drop(self.assumed.insert(resource.qualified())),
            // A log may name a Go type that is no resource at all, so this is not a proven gap.
            Resolved::Absent(_) if typed.group.is_none() && provenance.basis == Basis::Observed => {
                let message = format!(
                    "A log names the kind {typed}, but no served resource has that name. Install its CRD, or add it to the manifests."
                );
                self.plan
                    .omissions
                    .push(omitted_by(provenance, Omission::new(OmissionKind::UnresolvedKind, message)));
                return None;
            }
            Resolved::Absent(resource) => {
                let hint = match discovery.matching("*", &resource.plural).next() {
                    Some(served) => format!(
                        "; it has {} at {}",
                        served.resource().qualified(),
                        served.versions.join(", ")
                    ),
                    None if typed.group.is_none() => {
                        let names: Vec<String> =
                            discovery.resources().iter().map(|r| r.resource().qualified()).collect();
                        suggestion(&resource.plural, names.iter().map(String::as_str))
                    }
                    None => String::new(),
                };
                let parent = ResourceName { subresource: String::new(), ..typed.clone() };
                found.not_served = Some(format!("the API server does not serve {parent}{hint}").into());
            }
        }
        found.resource.subresource.clone_from(&typed.subresource);
        Some(found)
    }

    /// A log gives a Go type's name, and not its group.
    fn is_ambiguous(&self, typed: &ResourceName) -> bool {
        typed.group.is_none() && self.layout.discovery.of_kind(&typed.name).nth(1).is_some()
    }

    /// A review takes `*` literally, so a wildcard stands for each thing that is served.
    fn matching(&self, typed: &ResourceName) -> Vec<Found<'a>> {
        let group = typed.group.as_deref().unwrap_or_default();
        let resources = self.layout.discovery.matching(group, &typed.name);
        let wanted = typed.subresource.as_str();
        resources
            .flat_map(|served| {
                let parts = std::iter::once("").chain(served.subresources.keys().map(String::as_str));
                let parts = parts.filter(move |part| match wanted {
                    "*" => !part.is_empty(),
                    _ => *part == wanted,
                });
                parts.map(move |part| Found::served(served, part))
            })
            .collect()
    }

    /// The requests that one call of a client comes to.
    fn call(
        &mut self,
        found: &Found,
        verb: &str,
        name: &str,
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let resource = &found.resource;
        let is_stream = resource.is("", "pods") && STREAMS.contains(&resource.subresource.as_str());
        let is_stated = provenance.basis == Basis::Stated;
        let needs_create = self.layout.discovery.minor >= Some(WEBSOCKETS_NEED_CREATE);
        let mut request = |verb, name: &str, provenance: &Provenance| {
            self.request(found, verb, name, need_scope, provenance)
        };
        Ok(match verb {
            "get" if is_stream && needs_create && provenance.basis == Basis::Observed => {
                let other = provenance.clone().because("a WebSocket needs it too");
                Node::All(vec![request(verb, name, provenance)?, request("create", name, &other)?])
            }
            _ if provenance.basis == Basis::Observed => request(verb, name, provenance)?,
            "apply" | "upsert" => {
                let write = request(if verb == "apply" { "patch" } else { "update" }, name, provenance)?;
                if resource.subresource.is_empty() {
                    Node::All(vec![write, request("create", name, provenance)?])
                } else {
                    write
                }
            }
            "create" | "deletecollection" if resource.subresource.is_empty() => {
                request(verb, "", provenance)?
            }
            "create" if is_stream && is_stated => {
                let other = provenance.optional().because("if the client opens a WebSocket");
                Node::All(vec![request(verb, name, provenance)?, request("get", name, &other)?])
            }
            "get" if is_stream && is_stated => {
                let own = request(verb, name, provenance)?;
                let other = if needs_create {
                    provenance.clone().because("a WebSocket needs it too")
                } else {
                    provenance.optional().because("if the client falls back to POST")
                };
                Node::All(vec![own, self.request(found, "create", name, need_scope, &other)?])
            }
            // The API server asks about a signer by its name, then by its domain.
            _ if resource.is("certificates.k8s.io", "signers") && name.contains('/') => {
                let domain = format!("{}/*", name.split('/').next().unwrap_or_default());
                Node::Any(vec![request(verb, name, provenance)?, request(verb, &domain, provenance)?])
            }
            _ => request(verb, name, provenance)?,
        })
    }

    fn request(
        &mut self,
        found: &Found,
        verb: &str,
        name: &str,
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let is_namespaced = match verb {
            // Binding a ClusterRole, or using a pod policy, is authorized in the namespace at hand.
            "bind" | "use" => true,
            "approve" | "sign" | "attest" => found.served.is_some_and(|served| served.namespaced),
            _ => found.served.is_none_or(|served| served.namespaced),
        };
        let is_one_namespace =
            found.resource.is("", "namespaces") && !name.is_empty() && !["list", "watch"].contains(&verb);
        let (scopes, provenance) = match (is_namespaced, is_one_namespace) {
            (true, _) => self.scopes_of(need_scope, provenance),
            (false, true) => (vec![Scope::from_namespace(name)], provenance.clone()),
            (false, false) => (vec![Scope::Cluster], provenance.clone()),
        };
        let access = Access::new(verb, found.resource.clone().named(name));
        if let Some(verdict) = found.after_authorization(verb, provenance.basis) {
            self.plan.after_authorization.insert(Arc::new(access.clone()), verdict);
        }
        // Any other verb is a question that only an authorizer is asked, so nothing need serve it.
        let not_served = if STANDARD_VERBS.contains(&verb) { found.not_served.clone() } else { None };
        let traits = Traits { is_namespaced, not_served };
        self.checks(access, traits, Purpose::Request, &scopes, &provenance)
    }
}

fn omitted_by(provenance: &Provenance, omission: Omission) -> Omission {
    let omission = omission.at(provenance.origin.clone());
    if provenance.is_supplementary { omission.with_status(OmissionStatus::Excused) } else { omission }
}

impl<'a> Found<'a> {
    fn served(served: &'a ApiResource, subresource: &str) -> Self {
        let resource = Resource { subresource: subresource.into(), ..served.resource() };
        Self { resource, served: Some(served), not_served: None, is_unavailable: false }
    }

    /// `None` for a subresource that discovery does not list, such as `nodes/metrics`.
    fn served_verbs(&self) -> Option<&'a [String]> {
        let served = self.served?;
        match self.resource.subresource.as_str() {
            "" => Some(&served.verbs),
            subresource => served.subresources.get(subresource).map(Vec::as_slice),
        }
    }

    fn lacks(&self, verb: &str) -> bool {
        let has = |verbs: &[String]| verbs.is_empty() || verbs.iter().any(|served| served == verb);
        STANDARD_VERBS.contains(&verb) && !self.served_verbs().is_none_or(has)
    }

    /// How a request fails even though it is authorized: with 503, 404 or 405.
    fn after_authorization(&self, verb: &str, basis: Basis) -> Option<Verdict> {
        let (resource, subresource) = (self.resource.qualified(), self.resource.subresource.as_str());
        if self.is_unavailable {
            let group = &self.resource.group;
            return Some(Verdict::Unknown(
                format!("it is granted, but the API {group} is unavailable").into(),
            ));
        }
        // Roles grant what is not served all the time, and nothing ever asks for it.
        if matches!(basis, Basis::Declared | Basis::Inferred) || self.served.is_none() {
            return None;
        }
        // These two are listed whenever they are served. Others are authorized without a listing.
        let reason = match self.served_verbs() {
            None if ["status", "scale"].contains(&subresource) => {
                format!("the API server does not serve {resource}")
            }
            _ if self.lacks(verb) => format!("the API server has no {verb} for {resource}"),
            _ => return None,
        };
        Some(Verdict::NotServed(reason.into()))
    }
}
