//! What an operator asks for, before it is matched with a cluster's resources and namespaces.

use std::fmt;
use std::str::FromStr;

use itertools::iproduct;

use super::access::{Access, Resource, Scope, Target};
use super::omission::Omission;
use super::provenance::Provenance;
use super::rule::PolicyRule;
use super::selector::Selector;

/// Every source of evidence produces these. A list of needs is an all-of.
#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub requirement: Requirement,
    pub scope: NeedScope,
    pub provenance: Provenance,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Requirement {
    /// Besides RBAC's verbs, `apply` and `upsert` stand for the two writes that can create.
    Resource {
        resource: ResourceName,
        verbs: Vec<String>,
        names: Vec<String>,
    },
    Url {
        path: String,
        verbs: Vec<String>,
    },
    /// Events about objects of this resource, recorded through the Events API in `group`.
    Events {
        group: String,
        about: Option<ResourceName>,
    },
    /// What OwnerReferencesPermissionEnforcement asks of whoever sets this owner on children.
    Owner {
        owner: ResourceName,
        adopts: Vec<ResourceName>,
    },
    /// Rights that the subject must hold because it grants them, unless it has `unless`.
    Hold {
        rules: Vec<PolicyRule>,
        unless: Option<Access>,
    },
    Role(RoleWrite),
    Binding(BindingWrite),
    /// An input shows this access only in part, as when it has more names than are kept. Only if the
    /// access is allowed as it stands here is nothing lost; otherwise the omission stands.
    OmittedUnless {
        access: Access,
        omission: Omission,
    },
    /// One of these sets. Each inner need has its own place and reason.
    AnyOf(Vec<Vec<Need>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RoleKind {
    Role,
    ClusterRole,
}

/// A Role or ClusterRole that the subject writes.
#[derive(Clone, Debug, PartialEq)]
pub struct RoleWrite {
    pub kind: RoleKind,
    pub name: String,
    pub verbs: Vec<String>,
    pub rules: Vec<PolicyRule>,
    /// A ClusterRole whose rules are added. Empty if its name is not known.
    pub copies: Option<String>,
    pub aggregation_rule: bool,
    /// The subject also binds it, where it lives.
    pub bound: bool,
}

/// A binding that the subject writes, to a role that exists already.
#[derive(Clone, Debug, PartialEq)]
pub struct BindingWrite {
    pub cluster_wide: bool,
    pub role_kind: RoleKind,
    pub role: String,
    pub verbs: Vec<String>,
}

/// Where a namespaced need applies. A cluster-scoped resource ignores it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum NeedScope {
    Watched,
    Own,
    Cluster,
    Namespaces(Vec<String>),
    Selector(Selector),
}

/// The namespaces that an operator's cache covers.
#[derive(Clone, Debug, PartialEq)]
pub enum Watching {
    All,
    Listed(Vec<String>),
    /// Checked cluster-wide, since that proves any value. Holds the reason and the way out.
    Unknown(String),
}

/// A resource as a person or a log names it: perhaps a Kind, a singular or a short name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceName {
    pub name: String,
    /// `None` is whichever group serves the name, as in kubectl. The core group is `Some("")`.
    pub group: Option<String>,
    pub subresource: String,
}

impl Need {
    pub fn new(requirement: Requirement, scope: NeedScope, provenance: Provenance) -> Self {
        Self { requirement, scope, provenance }
    }

    /// Whether it, or one of its alternatives, applies in namespaces that are picked by their labels.
    pub fn has_selector(&self) -> bool {
        match (&self.scope, &self.requirement) {
            (NeedScope::Selector(_), _) => true,
            (_, Requirement::AnyOf(sets)) => sets.iter().flatten().any(Self::has_selector),
            _ => false,
        }
    }

    /// The same need, with the namespaces that it means by "watched" written out.
    pub fn pinned(self, watching: &Watching) -> Self {
        let mut need = self;
        if let Requirement::AnyOf(sets) = need.requirement {
            let pin_all = |set: Vec<Self>| set.into_iter().map(|inner| inner.pinned(watching)).collect();
            need.requirement = Requirement::AnyOf(sets.into_iter().map(pin_all).collect());
        }
        if need.scope != NeedScope::Watched {
            return need;
        }
        match watching {
            Watching::All => Self { scope: NeedScope::Cluster, ..need },
            Watching::Listed(names) => Self { scope: NeedScope::Namespaces(names.clone()), ..need },
            Watching::Unknown(reason) => {
                Self::new(need.requirement, NeedScope::Cluster, need.provenance.undecided(reason))
            }
        }
    }

    /// Changes its provenance, and that of each need inside it.
    pub fn with_provenance(mut self, change: &impl Fn(Provenance) -> Provenance) -> Self {
        if let Requirement::AnyOf(sets) = &mut self.requirement {
            for set in sets {
                *set = set.drain(..).map(|inner| inner.with_provenance(change)).collect();
            }
        }
        Self { provenance: change(self.provenance), ..self }
    }

    /// A role's rules as needs. Wildcards are kept for the planner to expand.
    pub fn from_rules(rules: &[PolicyRule], scope: &NeedScope, provenance: &Provenance) -> Vec<Self> {
        let requirements = rules.iter().filter(|rule| !rule.verbs.is_empty()).flat_map(|rule| {
            let resources =
                iproduct!(&rule.api_groups, &rule.resources).map(|(group, path)| Requirement::Resource {
                    resource: ResourceName::exact(group, path),
                    verbs: rule.verbs.clone(),
                    names: rule.resource_names.clone(),
                });
            let urls = rule.non_resource_urls.iter();
            resources
                .chain(urls.map(|path| Requirement::Url { path: path.clone(), verbs: rule.verbs.clone() }))
        });
        requirements.map(|requirement| Self::new(requirement, scope.clone(), provenance.clone())).collect()
    }
}

impl Requirement {
    /// These verbs on any object of the resource.
    pub fn verbs(resource: ResourceName, verbs: &[&str]) -> Self {
        let verbs = verbs.iter().map(|verb| verb.to_string()).collect();
        Self::Resource { resource, verbs, names: Vec::new() }
    }
}

impl From<&Access> for Requirement {
    fn from(access: &Access) -> Self {
        let verbs = vec![access.verb.clone()];
        match &access.target {
            Target::Url(path) => Self::Url { path: path.clone(), verbs },
            Target::Resource(resource) => Self::Resource {
                resource: ResourceName::exact(&resource.group, &resource.path()),
                verbs,
                names: Vec::from_iter((!resource.name.is_empty()).then(|| resource.name.clone())),
            },
        }
    }
}

impl NeedScope {
    pub fn namespace(name: &str) -> Self {
        Self::Namespaces(vec![name.into()])
    }
}

impl From<&Scope> for NeedScope {
    fn from(scope: &Scope) -> Self {
        scope.namespace().map_or(Self::Cluster, Self::namespace)
    }
}

impl RoleKind {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Role => "roles",
            Self::ClusterRole => "clusterroles",
        }
    }
}

impl ResourceName {
    /// `path` is `name` or `name/subresource`, in exactly this group.
    pub fn exact(group: &str, path: &str) -> Self {
        let Resource { plural, group, subresource, .. } = Resource::new(group, path);
        Self { name: plural, group: Some(group), subresource }
    }
}

impl FromStr for ResourceName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (head, subresource) = text.split_once('/').unwrap_or((text, ""));
        let (name, group) = head.split_once('.').map_or((head, None), |(n, g)| (n, Some(g)));
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "-._*/:".contains(c);
        if name.is_empty() || text.ends_with('/') || !text.chars().all(is_legal) {
            return Err(format!("{text:?} is not a resource: write plural[.group][/subresource]"));
        }
        // `userextras/example.com/key` is the one subresource that holds a domain.
        if name != "userextras"
            && let Some((subresource, group)) = subresource.split_once('.')
        {
            return Err(format!("{text:?} has its group last: write {name}.{group}/{subresource}"));
        }
        Ok(Self {
            name: name.into(),
            group: group.map(str::to_lowercase),
            subresource: subresource.to_lowercase(),
        })
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let resource = Resource {
            plural: self.name.clone(),
            group: self.group.clone().unwrap_or_default(),
            subresource: self.subresource.clone(),
            name: String::new(),
        };
        f.write_str(&resource.qualified())
    }
}

impl fmt::Display for RoleKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
