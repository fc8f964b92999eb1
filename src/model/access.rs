//! The attributes that the API server authorizes.

use std::fmt;
use std::sync::Arc;

/// The verbs that stand for an HTTP request on a resource, in the order that people write them.
pub const STANDARD_VERBS: [&str; 8] =
    ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];

/// A verb on a resource or URL. Where it happens is its [`Scope`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub verb: String,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    Resource(Resource),
    Url(String),
}

/// A resource as RBAC spells it. As in a review, a part that does not apply is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Resource {
    pub plural: String,
    pub group: String,
    pub subresource: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    Cluster,
    Namespace(Arc<str>),
}

impl Access {
    pub fn new(verb: &str, resource: Resource) -> Self {
        Self { verb: verb.into(), target: Target::Resource(resource) }
    }

    pub fn url(verb: &str, path: &str) -> Self {
        Self { verb: verb.into(), target: Target::Url(path.into()) }
    }

    pub fn resource(&self) -> Option<&Resource> {
        match &self.target {
            Target::Resource(resource) => Some(resource),
            Target::Url(_) => None,
        }
    }

    /// The same access on any object.
    pub fn unnamed(&self) -> Self {
        match self.resource() {
            Some(resource) => Self::new(&self.verb, resource.clone().named("")),
            None => self.clone(),
        }
    }

    /// Sorts verbs as people write them: reads, writes, then the special ones.
    pub fn verb_order(verb: &str) -> (usize, &str) {
        (STANDARD_VERBS.iter().position(|v| *v == verb).unwrap_or(usize::MAX), verb)
    }
}

impl Resource {
    /// `path` is `plural` or `plural/subresource`, as in a rule.
    pub fn new(group: &str, path: &str) -> Self {
        let (plural, subresource) = path.split_once('/').unwrap_or((path, ""));
        Self {
            plural: plural.into(),
            group: group.into(),
            subresource: subresource.into(),
            name: String::new(),
        }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// How a rule's `resources` spells it.
    pub fn path(&self) -> String {
        match self.subresource.as_str() {
            "" => self.plural.clone(),
            subresource => format!("{}/{subresource}", self.plural),
        }
    }

    pub fn is(&self, group: &str, plural: &str) -> bool {
        self.group == group && self.plural == plural
    }

    /// `plural[.group][/subresource]`, without the name.
    pub fn qualified(&self) -> String {
        let dot = if self.group.is_empty() { "" } else { "." };
        let slash = if self.subresource.is_empty() { "" } else { "/" };
        format!("{}{dot}{}{slash}{}", self.plural, self.group, self.subresource)
    }
}

impl Scope {
    /// Reads a review's `namespace`, where empty means cluster scope.
    pub fn from_namespace(namespace: &str) -> Self {
        match namespace {
            "" => Self::Cluster,
            namespace => Self::Namespace(namespace.into()),
        }
    }

    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Cluster => None,
            Self::Namespace(namespace) => Some(namespace),
        }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.target)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Url(path) => f.write_str(path),
            Self::Resource(resource) if resource.name.is_empty() => f.write_str(&resource.qualified()),
            Self::Resource(resource) => write!(f, "{} \"{}\"", resource.qualified(), resource.name),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cluster => f.write_str("cluster-wide"),
            Self::Namespace(namespace) => write!(f, "in {namespace}"),
        }
    }
}
