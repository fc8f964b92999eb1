//! The rights that lead to more power than they say. `fix`, `generate` and `excess` share this one list.

use crate::model::{Access, RBAC_GROUP, Resource, Scope, Subject, Target};

/// Its accounts run the control plane, so it is nobody's own namespace.
pub const KUBE_SYSTEM: &str = "kube-system";

/// What a grant lets its holder do that a reviewer must know about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Risk {
    pub power: Power,
    /// It completes "granting this ...".
    pub effect: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Power {
    /// Harmless in the account's own namespace, and [`Power::More`] beyond it.
    MoreAbroad,
    /// It leads to more power than it says.
    More,
    /// It amounts to cluster-admin.
    Admin,
}

#[derive(Clone, Copy)]
enum Verbs {
    Any,
    Writes,
    Only(&'static [&'static str]),
}

struct Right {
    verbs: Verbs,
    groups: &'static [&'static str],
    /// Each as a rule spells it. `pods/*` is every subresource, and `*` every resource.
    resources: &'static [&'static str],
    power: Power,
    /// Its holder can come by the rights of others: of any account of the namespace that it is granted
    /// in, or of an administrator if it is granted cluster-wide.
    is_takeover: bool,
    effect: &'static str,
}

const CORE: &[&str] = &[""];
const WORKLOAD_GROUPS: &[&str] = &["", "apps", "batch", "extensions", "apps.openshift.io"];
const WORKLOADS: &[&str] = &[
    "pods",
    "pods/ephemeralcontainers",
    "deployments",
    "deploymentconfigs",
    "daemonsets",
    "statefulsets",
    "replicasets",
    "replicationcontrollers",
    "jobs",
    "cronjobs",
];
const CREATE_OR_CHANGE: Verbs = Verbs::Only(&["create", "update", "patch"]);

/// The first entry that matches a grant names its risk.
#[rustfmt::skip]
const RIGHTS: [Right; 21] = {
    use Power::{Admin, More, MoreAbroad};
    use Verbs::{Any, Only, Writes};
    const fn takeover(verbs: Verbs, groups: &'static [&str], resources: &'static [&str], power: Power, effect: &'static str) -> Right {
        Right { verbs, groups, resources, power, is_takeover: true, effect }
    }
    const fn right(verbs: Verbs, groups: &'static [&str], resources: &'static [&str], power: Power, effect: &'static str) -> Right {
        Right { verbs, groups, resources, power, is_takeover: false, effect }
    }
    [
        takeover(Only(&["escalate"]), &[RBAC_GROUP], &["roles", "clusterroles"], Admin,
            "lets it write a role with any right"),
        takeover(Only(&["bind"]), &[RBAC_GROUP], &["roles", "clusterroles"], Admin,
            "lets it bind a role whose rights it does not hold"),
        takeover(Only(&["impersonate"]), &["", "authentication.k8s.io"],
            &["users", "groups", "serviceaccounts", "uids", "userextras", "userextras/*"], Admin,
            "lets it act as somebody else"),
        takeover(Only(&["create"]), CORE, &["serviceaccounts/token"], Admin,
            "lets it act as another account"),
        takeover(Only(&["approve", "sign"]), &["certificates.k8s.io"], &["signers"], More,
            "lets it issue credentials"),
        right(Writes, &["certificates.k8s.io"], &["certificatesigningrequests/*"], More,
            "lets it issue credentials"),
        takeover(Any, CORE, &["nodes/proxy"], More,
            "reaches the kubelet, which runs commands in pods"),
        takeover(CREATE_OR_CHANGE, &["admissionregistration.k8s.io"],
            &["mutatingwebhookconfigurations", "mutatingadmissionpolicies"], More,
            "lets it rewrite any object on its way in"),
        right(Writes, &["admissionregistration.k8s.io"], &["*"], More,
            "lets it change what is admitted"),
        right(Writes, &[RBAC_GROUP], &["*"], More,
            "lets it change who may do what"),
        right(Writes, &["apiregistration.k8s.io", "apiextensions.k8s.io"], &["*"], More,
            "lets it change or remove an API"),
        right(Writes, CORE, &["nodes", "nodes/*"], More,
            "lets it steer where pods run"),
        right(Writes, CORE, &["namespaces", "namespaces/*"], More,
            "lets it delete a namespace, or relabel it past Pod Security"),
        right(Writes, CORE, &["persistentvolumes", "persistentvolumes/*"], More,
            "reaches the files of nodes and the volumes of others"),
        right(Writes, &["storage.k8s.io"], &["*"], More,
            "reaches the volumes of others"),
        right(Only(&["use"]), &["security.openshift.io", "policy"],
            &["securitycontextconstraints", "podsecuritypolicies"], More,
            "lets its pods run with more privilege"),
        takeover(Any, CORE, &["secrets"], MoreAbroad,
            "reaches Secrets outside its own namespace"),
        takeover(Any, CORE, &["pods/exec", "pods/attach"], MoreAbroad,
            "lets it run commands in the pods of others"),
        right(Any, CORE, &["pods/portforward", "pods/proxy", "services/proxy"], MoreAbroad,
            "lets it reach into the pods of others"),
        takeover(CREATE_OR_CHANGE, WORKLOAD_GROUPS, WORKLOADS, MoreAbroad,
            "lets it run code as any account there"),
        right(Writes, WORKLOAD_GROUPS,
            &["pods", "pods/*", "deployments", "deploymentconfigs", "daemonsets", "statefulsets", "replicasets",
              "replicationcontrollers", "jobs", "cronjobs", "*/scale"], MoreAbroad,
            "lets it stop the workloads of others"),
    ]
};

impl Verbs {
    fn include(self, verb: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Writes => is_write(verb),
            // Constrained impersonation has verbs such as `impersonate:user-info`.
            Self::Only(verbs) => {
                let base = if verb.starts_with("impersonate") { "impersonate" } else { verb };
                verb == "*" || verbs.contains(&base)
            }
        }
    }
}

impl Right {
    /// Whether a grant holds some of this right. Either may have wildcards.
    fn is_in(&self, verb: &str, granted: &Resource) -> bool {
        let overlaps = |path: &&str| {
            let (plural, subresource) = path.split_once('/').unwrap_or((path, ""));
            let is_everything = *path == "*" || granted.path() == "*";
            let has_plural = plural == "*" || granted.plural == "*" || plural == granted.plural;
            let has_subresource =
                subresource == granted.subresource || subresource == "*" && !granted.subresource.is_empty();
            is_everything || has_plural && has_subresource
        };
        self.verbs.include(verb)
            && (granted.group == "*" || self.groups.contains(&granted.group.as_str()))
            && self.resources.iter().any(overlaps)
    }
}

pub fn is_write(verb: &str) -> bool {
    !["get", "list", "watch"].contains(&verb)
}

/// RBAC takes a `*` in an object's name literally, so that is none.
pub fn is_wildcard(access: &Access) -> bool {
    access.verb == "*"
        || match &access.target {
            Target::Resource(resource) => resource.group == "*" || resource.plural == "*",
            Target::Url(path) => path.ends_with('*'),
        }
}

/// The risk of granting an access to a subject, if it has one. Its power is never `MoreAbroad`.
pub fn risk(access: &Access, scope: &Scope, holder: &Subject) -> Option<Risk> {
    if is_wildcard(access) {
        return Some(Risk { power: Power::Admin, effect: "includes whatever the wildcard comes to match" });
    }
    let (verb, resource) = (access.verb.as_str(), access.resource()?);
    let is_own_namespace = scope.namespace().is_some() && scope.namespace() == holder.namespace();
    if is_own_namespace && resource.path() == "serviceaccounts/token" && resource.name == holder.name() {
        return None;
    }
    let is_at_home = is_own_namespace && scope.namespace() != Some(KUBE_SYSTEM);
    let applies =
        |right: &&Right| right.is_in(verb, resource) && !(is_at_home && right.power == Power::MoreAbroad);
    // Only an admission plugin asks for this subresource, about the owner of an object.
    let is_for_owner = resource.subresource == "finalizers";
    match RIGHTS.iter().find(applies) {
        Some(right) if !is_for_owner => {
            Some(Risk { power: right.power.max(Power::More), effect: right.effect })
        }
        _ if is_write(verb) && writes_in_kube_system(resource, scope) => {
            Some(Risk { power: Power::More, effect: "lets it change what the control plane relies on" })
        }
        _ => None,
    }
}

/// A cluster-wide grant holds in kube-system too. There it counts only for Kubernetes' own resources,
/// as nothing in the control plane reads a custom one, an event or a review.
fn writes_in_kube_system(resource: &Resource, scope: &Scope) -> bool {
    if let Some(namespace) = scope.namespace() {
        return namespace == KUBE_SYSTEM;
    }
    let is_built_in = !resource.group.contains('.') || resource.group.ends_with(".k8s.io");
    let is_passive = resource.plural == "events"
        || resource.plural.ends_with("reviews")
        || resource.subresource == "finalizers";
    is_built_in && !is_passive
}

/// Whether a granted access lets its holder come by the rights of others, wherever it is granted.
pub fn is_takeover(granted: &Access) -> bool {
    let Some(resource) = granted.resource() else { return false };
    // Only the API server trusts the certificates of Kubernetes' own signers.
    if resource.plural == "signers"
        && !resource.name.is_empty()
        && !resource.name.starts_with("kubernetes.io/")
    {
        return false;
    }
    RIGHTS.iter().any(|right| right.is_takeover && right.is_in(&granted.verb, resource))
}

/// Higher is riskier. It only orders a list.
pub fn score(access: &Access, scope: &Scope, holder: &Subject) -> u8 {
    let is_everything =
        access.resource().is_some_and(|resource| resource.plural == "*" && resource.group == "*");
    let mut power = risk(access, scope, holder).map(|risk| risk.power);
    // A wildcard is ranked by what it matches today, so that `list` on `apps/*` stays below Secrets.
    if is_wildcard(access) && !is_takeover(access) {
        power = (*scope == Scope::Cluster).then_some(Power::More);
    }
    let factors = [
        is_everything,
        power == Some(Power::Admin),
        power.is_some() && is_takeover(access),
        power.is_some(),
        is_takeover(access),
        is_write(&access.verb),
        *scope == Scope::Cluster,
    ];
    factors.into_iter().fold(0, |score, holds| score << 1 | u8::from(holds))
}
