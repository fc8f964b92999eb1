//! What an executable shows, as plain data. It depends on neither a workload nor a cluster, so it can be cached.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::when::{Setting, When};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Program {
    /// The path and the version of the module that it was built from.
    pub module: Option<(String, String)>,
    /// Sorted by place.
    pub calls: Vec<Call>,
    /// Each subcommand may start its own.
    pub managers: Vec<Manager>,
    pub elections: Vec<Election>,
    pub flags: BTreeMap<String, Flag>,
    /// The variables of the environment that it reads by name.
    pub variables: BTreeSet<String>,
    /// The defaults of its feature gates.
    pub gates: BTreeMap<String, bool>,
    /// The analysis ran into its limit on work, so calls may be missing.
    pub is_cut_short: bool,
}

/// How the cache of controller-runtime's manager is set up.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Manager {
    pub when: When,
    /// The namespaces that it covers. Where none applies, it covers all.
    pub namespaces: Vec<(Text, When)>,
    /// Kinds for which it may cover other namespaces, or only some names.
    pub cached_apart: Vec<Target>,
    /// Kinds that the manager's client reads from the API server instead.
    pub uncached: Vec<(Target, When)>,
    pub caches_unstructured: bool,
}

/// One thing that the code does, at one place, to one kind of object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Call {
    pub place: Place,
    pub operation: Operation,
    /// `None` makes this an unresolved call.
    pub target: Option<Target>,
    /// Empty for the resource itself, and `None` if it is not a constant.
    pub subresource: Option<String>,
    pub namespace: Text,
    pub route: Route,
    pub when: When,
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Place {
    /// As the compiler recorded it, which may be a path on the machine that built it.
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Operation {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    /// Server-side apply: a patch that may create.
    Apply,
    Delete,
    DeleteCollection,
    /// Starts an informer, which lists and watches.
    Inform,
    /// Makes the target the controlling owner of another object.
    Own,
    /// Records a core event. The target is what it is about, and may be missing.
    RecordEvent,
    /// The same, through `events.k8s.io`.
    RecordNewEvent,
    /// The metrics endpoint reviews its callers' tokens and rights. It has no target.
    ReviewScrapes,
    /// A request whose verb is not a constant.
    Unknown,
}

/// How a call reaches the API server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Route {
    /// As a request of its own, or by an informer whose namespaces are not the manager's.
    Direct,
    /// By the manager's client, whose reads use its cache but for [`Manager::uncached`].
    Client,
    /// By the manager's client with an `Unstructured`, which is cached only with [`Manager::caches_unstructured`].
    Unstructured,
    /// By the manager's cache.
    Cache,
    /// By a cache that the program made itself, whose namespaces are its own.
    OtherCache,
    /// By a client that may or may not have a cache.
    Unknown,
}

/// Why a call may not be what it seems.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Doubt {
    /// The receiver's type is a guess from the shape of the call.
    GuessedType,
    /// The code is linked in, but nothing was seen to call it.
    NoCaller,
    /// The kind comes from a table, of which the program may use only a part.
    OneOfSeveral,
    /// A helper makes it only for some objects, as `CreateOrPatch` patches a status.
    Sometimes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Target {
    pub name: Name,
    /// The groups that it may be in: one as a rule, and none if the code does not show it.
    pub groups: Vec<String>,
    /// Its type is declared in the main module, so its CRD ships with the operator.
    pub is_own: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Name {
    Kind(String),
    /// A plural, as in a URL.
    Resource(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Election {
    pub place: Place,
    pub locks: Vec<Lock>,
    pub name: Text,
    /// Empty for the pod's own.
    pub namespace: Text,
    pub when: When,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Lock {
    Lease,
    ConfigMap,
    Endpoints,
}

/// What is known of a string before the program runs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Text {
    Constant(String),
    Setting(Setting),
    /// The namespace that the program runs in.
    OwnNamespace,
    /// The namespace of an object that the program handles.
    ObjectNamespace,
    /// The first if the condition holds, and otherwise the second.
    Either(When, Box<[Text; 2]>),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Flag {
    pub kind: FlagKind,
    /// `None` if it is computed.
    pub default: Option<String>,
    pub shorthand: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum FlagKind {
    /// Takes no value from the next argument.
    Bool,
    Text,
    Number,
    /// May be repeated.
    List,
    /// A type of the program's own.
    Other,
}

impl Operation {
    pub fn is_write(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Patch | Self::Apply)
    }
}

impl Text {
    /// Whether no setting changes it.
    pub fn is_fixed(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::OwnNamespace)
    }
}

impl Name {
    pub fn as_str(&self) -> &str {
        let (Self::Kind(name) | Self::Resource(name)) = self;
        name
    }
}

/// The file's own name and the line: `poller.go:112`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.rsplit('/').next().unwrap_or_default(), self.line)
    }
}
