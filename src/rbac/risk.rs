//! How much harm a grant can do in the wrong hands.

use crate::model::{Access, RBAC_GROUP, Scope, Target};

const WORKLOADS: [&str; 8] = [
    "pods",
    "deployments",
    "daemonsets",
    "statefulsets",
    "replicasets",
    "replicationcontrollers",
    "jobs",
    "cronjobs",
];

/// What a grant lets its holder do that a reviewer must know about, if anything.
pub fn danger(access: &Access, scope: &Scope) -> Option<&'static str> {
    let verb = access.verb.as_str();
    let Target::Resource(resource) = &access.target else { return None };
    let is_wide = *scope == Scope::Cluster && resource.name.is_empty();
    let is_write = !["get", "list", "watch"].contains(&verb);
    Some(match (resource.path().as_str(), verb) {
        ("*", _) | (_, "*") => "includes whatever the wildcard comes to match",
        (_, "escalate") => "lets it write a role with any right",
        (_, "bind") => "lets it bind a role whose rights it does not hold",
        (_, verb) if verb.starts_with("impersonate") => "lets it act as somebody else",
        ("secrets", _) if is_wide && resource.group.is_empty() => "reaches the Secrets of every namespace",
        ("serviceaccounts/token", _) if resource.name.is_empty() => "lets it act as any account there",
        ("nodes/proxy", _) => "reaches the kubelet, which runs commands in pods",
        ("pods/exec" | "pods/attach", _) => "lets it run commands in pods",
        ("mutatingwebhookconfigurations", _) if is_write && is_wide => {
            "lets it rewrite any object on its way in"
        }
        _ => return None,
    })
}

/// The same, and also the ordinary rights of an operator that lead to more than they say. `own` is
/// the namespace of whoever gets them.
pub fn power(access: &Access, scope: &Scope, own: Option<&str>) -> Option<&'static str> {
    let resource = access.resource()?;
    let is_write = !["get", "list", "watch"].contains(&access.verb.as_str());
    let is_at_home = own.is_some() && scope.namespace() == own;
    danger(access, scope).or(match (resource.plural.as_str(), resource.subresource.as_str()) {
        ("serviceaccounts", "token") => Some("lets it act as that account"),
        ("secrets", _) if !is_at_home => Some("reaches Secrets outside its own namespace"),
        ("pods", "portforward" | "proxy") | ("services", "proxy") => Some("lets it reach into pods"),
        ("signers", _) | ("certificatesigningrequests", "approval") => Some("lets it issue credentials"),
        ("securitycontextconstraints", "") if access.verb == "use" => {
            Some("lets its pods run with more privilege")
        }
        (_, "status" | "finalizers" | "scale") => None,
        _ if !is_write => None,
        _ if resource.group == RBAC_GROUP => Some("lets it change who may do what"),
        _ if resource.group == "admissionregistration.k8s.io" => Some("lets it change what is admitted"),
        (plural, _) if WORKLOADS.contains(&plural) && !is_at_home && !access.verb.starts_with("delete") => {
            Some("lets it run code as any account there")
        }
        _ => None,
    })
}

/// Higher is riskier. It only orders a list.
pub fn score(access: &Access, scope: &Scope) -> u8 {
    let is_write = !["get", "list", "watch"].contains(&access.verb.as_str());
    let is_potent = access.resource().is_some_and(|resource| {
        let is_control = resource.group == RBAC_GROUP || WORKLOADS.contains(&resource.plural.as_str());
        resource.is("", "secrets") || is_write && is_control
    });
    let is_everything =
        access.resource().is_some_and(|resource| resource.plural == "*" && resource.group == "*");
    let factors =
        [is_everything, danger(access, scope).is_some(), is_potent, is_write, *scope == Scope::Cluster];
    factors.into_iter().fold(0, |score, holds| score << 1 | u8::from(holds))
}
