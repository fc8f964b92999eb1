//! Requests turned into needs, each kept once.

use std::collections::{HashMap, HashSet};

use http::request::Parts;
use http::{StatusCode, header};

use super::body;
use crate::model::{
    Access, Basis, BindingWrite, Discovery, Need, Omission, PolicyRule, Provenance, RBAC_GROUP, Requirement,
    Resolved, Resource, ResourceName, RoleKind, RoleWrite, Scope, SourceKind,
};
use crate::sources::attributes::{self, is_open_to_all};
use crate::sources::{NeedSet, is_sample_name};

pub struct Recording {
    need_set: NeedSet,
    /// The place, name and rules of each role that is kept.
    role_contents: HashSet<(Scope, String, Vec<PolicyRule>)>,
    /// The position among the needs of each role's latest write.
    latest_roles: HashMap<(Scope, RoleKind, String), usize>,
    pub requests: u64,
}

impl Default for Recording {
    fn default() -> Self {
        Self {
            need_set: NeedSet::new("The recording"),
            role_contents: HashSet::new(),
            latest_roles: HashMap::new(),
            requests: 0,
        }
    }
}

impl Recording {
    /// Called before the request is sent, since a watch may not answer for a long time.
    pub fn note_request(&mut self, head: &Parts, content: &[u8]) {
        self.requests += 1;
        if let Some(impersonation) = attributes::Impersonation::in_headers(&head.headers) {
            for (access, scope) in impersonation.accesses() {
                self.note_access(access, scope);
            }
            return;
        }
        let (access, scope) = attributes::of(&head.method, &head.uri);
        if is_open_to_all(&access) {
            return;
        }
        self.note_access(access.clone(), scope.clone());
        if access.verb == "watch" && attributes::streams_a_list(head.uri.query().unwrap_or_default()) {
            self.note_access(Access { verb: "list".into(), ..access.clone() }, scope.clone());
        }
        let Some(resource) = access.resource().filter(|resource| resource.subresource.is_empty()) else {
            return;
        };
        let is_apply = head
            .headers
            .get(header::CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/apply-patch"));
        let verb = match access.verb.as_str() {
            "patch" if is_apply => "apply",
            verb @ ("create" | "update" | "patch") => verb,
            _ => return,
        };
        if is_apply {
            self.note_creating("apply", resource, &scope);
        }
        let Some(object) = body::read::<body::Object>(content) else { return };
        // An update repeats the owners that are there already, which needs nothing.
        if verb != "update" {
            self.note_owners(&object, (verb == "patch").then_some(resource), &scope);
        }
        if resource.group == RBAC_GROUP {
            let name = if resource.name.is_empty() { object.name() } else { &resource.name };
            self.note_rbac(verb, &resource.plural, name, content, &scope);
        }
    }

    /// A PUT that creates is also authorized as a create.
    pub fn note_response(&mut self, head: &Parts, status: StatusCode) {
        if head.method == http::Method::PUT
            && status == StatusCode::CREATED
            && !head.headers.contains_key("impersonate-user")
        {
            let (access, scope) = attributes::of(&head.method, &head.uri);
            if let Some(resource) = access.resource() {
                self.note_creating("upsert", resource, &scope);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.need_set.kept().needs.len()
    }

    pub fn omissions(&self) -> &[Omission] {
        &self.need_set.kept().omissions
    }

    fn kept(&self) -> impl Iterator<Item = &Need> {
        self.need_set.kept().needs.iter().map(|(_, need)| need)
    }

    /// The needs from a position on. Asking for what is not served is how operators detect it.
    pub fn needs(&self, from: usize, discovery: &Discovery) -> Vec<Need> {
        let needs = self.kept().skip(from).cloned().map(|need| match &need.requirement {
            Requirement::Resource { resource, .. }
                if matches!(discovery.resolve(resource), Resolved::Absent(_)) =>
            {
                Need {
                    provenance: need.provenance.optional().because("not served where it was recorded"),
                    ..need
                }
            }
            _ => need,
        });
        needs.collect()
    }

    fn note_access(&mut self, access: Access, scope: Scope) {
        self.need_set.request(None, &access, &(&scope).into(), provenance(Basis::Observed, &access));
    }

    fn note_creating(&mut self, verb: &str, resource: &Resource, scope: &Scope) {
        let provenance = provenance(Basis::Stated, &Access::new("patch", resource.clone()));
        self.need_set.request(None, &Access::new(verb, resource.clone()), &scope.into(), provenance);
    }

    fn note_owners(&mut self, object: &body::Object, adopted: Option<&Resource>, scope: &Scope) {
        for owner in object.owners().filter(|owner| owner.block_owner_deletion == Some(true)) {
            let group = owner.api_version.split_once('/').map_or("", |(group, _)| group);
            let adopts =
                Vec::from_iter(adopted.map(|child| ResourceName::exact(&child.group, &child.plural)));
            self.note(Requirement::Owner { owner: ResourceName::exact(group, &owner.kind), adopts }, scope);
        }
    }

    fn note_rbac(&mut self, verb: &str, plural: &str, name: &str, content: &[u8], scope: &Scope) {
        let verbs = vec![verb.to_owned()];
        let kind_of = |is_cluster| if is_cluster { RoleKind::ClusterRole } else { RoleKind::Role };
        if !plural.ends_with("bindings") {
            let Some(role) = body::read::<body::Role>(content) else { return };
            let aggregation_rule = role.aggregation_rule.is_some();
            let (kind, rules) = (kind_of(plural == "clusterroles"), role.into_rules());
            if aggregation_rule || !rules.is_empty() {
                let name = name.into();
                let role =
                    RoleWrite { kind, name, verbs, rules, copies: None, aggregation_rule, bound: false };
                self.note_role(role, scope);
            }
        } else if let Some(body::RoleRef { kind, name: role }) =
            body::read::<body::Binding>(content).and_then(|binding| binding.role_ref)
        {
            let role_kind = kind_of(kind == "ClusterRole");
            // A role that the operator wrote itself will not be there when a probe is checked.
            let written = self.latest_roles.get(&(scope.clone(), role_kind, role.clone()));
            let requirement = match written.map(|at| &self.need_set.kept().needs[*at].1.requirement) {
                Some(Requirement::Role(known)) => {
                    Requirement::Role(RoleWrite { bound: true, ..known.clone() })
                }
                _ => Requirement::Binding(BindingWrite {
                    cluster_wide: *scope == Scope::Cluster,
                    role_kind,
                    role,
                    verbs,
                }),
            };
            self.note(requirement, scope);
        }
    }

    fn note_role(&mut self, role: RoleWrite, scope: &Scope) {
        let content = (scope.clone(), role.name.clone(), role.rules.clone());
        if self.role_contents.contains(&content) {
            return;
        }
        let (key, position) = ((scope.clone(), role.kind, role.name.clone()), self.len());
        self.note(Requirement::Role(role), scope);
        // A full recording keeps no more.
        if self.len() > position {
            self.role_contents.insert(content);
            self.latest_roles.insert(key, position);
        }
    }

    fn note(&mut self, requirement: Requirement, scope: &Scope) {
        let provenance = Provenance::new(SourceKind::Recording, "recorded", Basis::Stated);
        self.need_set.need(None, Need::new(requirement, scope.into(), provenance));
    }
}

/// A log names the one Secret that failed; a recording, whichever ones the sample happened to use.
fn provenance(basis: Basis, access: &Access) -> Provenance {
    let is_one_secret = access.resource().is_some_and(|r| r.is("", "secrets"))
        && !["list", "watch"].contains(&access.verb.as_str());
    Provenance {
        name_is_sample: is_sample_name(access) || is_one_secret || access.verb == "impersonate",
        ..Provenance::new(SourceKind::Recording, "recorded", basis)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binding_is_to_the_latest_role_of_its_name_and_namespace() {
        let mut recording = Recording::default();
        let mut post = |path: &str, body: &str| {
            let request = http::Request::post(format!("/apis/{RBAC_GROUP}/v1/namespaces/{path}"));
            recording.note_request(&request.body(()).unwrap().into_parts().0, body.as_bytes());
        };
        for verb in ["get", "list", "get"] {
            let rule = serde_json::json!({"apiGroups": [""], "resources": ["pods"], "verbs": [verb]});
            post("a/roles", &serde_json::json!({"metadata": {"name": "r"}, "rules": [rule]}).to_string());
        }
        for path in ["a/rolebindings", "b/rolebindings"] {
            post(path, r#"{"roleRef": {"kind": "Role", "name": "r"}}"#);
        }
        let roles = recording.kept().filter_map(|need| match &need.requirement {
            Requirement::Role(role) => Some((role.rules[0].verbs[0].as_str(), role.bound)),
            _ => None,
        });
        assert_eq!(Vec::from_iter(roles), [("get", false), ("list", false), ("list", true)]);
    }

    #[test]
    fn a_streaming_list_also_needs_list() {
        let mut recording = Recording::default();
        let request = http::Request::get("/api/v1/pods?watch=true&sendInitialEvents=true").body(()).unwrap();
        recording.note_request(&request.into_parts().0, &[]);
        let requirements: Vec<_> = recording.kept().map(|need| need.requirement.clone()).collect();
        assert_eq!(
            requirements,
            ["watch", "list"].map(|verb| Requirement::from(&Access::new(verb, Resource::new("", "pods"))))
        );
    }
}
