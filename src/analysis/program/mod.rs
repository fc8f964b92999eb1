//! What a program shows, as plain data. It depends on neither a workload nor a cluster, so it can be cached.

mod text;
mod when;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

pub use text::Text;
pub use when::*;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Program {
    /// The path and the version of the module that it was built from.
    pub module: Option<(String, String)>,
    /// Sorted by place.
    pub calls: Vec<Call>,
    pub elections: Vec<Election>,
    /// The rights that it grants to others, and so must hold.
    pub grants: Vec<Grant>,
    /// What may hide further calls.
    pub losses: Vec<Loss>,
    /// Each subcommand may start its own.
    pub managers: Vec<Manager>,
    /// What must hold for it to make any call at all, such as that `--version` is off. Every other condition
    /// takes this for granted.
    pub premise: When,
    pub flags: BTreeMap<String, Flag>,
    /// The variables of the environment that it reads by name.
    pub variables: BTreeSet<String>,
    pub gates: BTreeMap<String, Gate>,
    /// The settings that hold a list of feature gates, besides `--feature-gates`.
    pub gate_lists: BTreeSet<Setting>,
    /// The structs that a parser may fill, by name.
    pub configurations: BTreeMap<String, Configuration>,
    /// The steps of all call paths. See [`Program::path`].
    pub frames: Vec<Frame>,
}

/// Where a struct of settings lies in the whole configuration.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Configuration {
    /// The names of the structs that hold the whole, among which may be its own.
    pub roots: BTreeSet<String>,
    /// The keys that a file has it under. That of a root is empty.
    pub sections: BTreeSet<String>,
    /// The keys of its fields.
    pub keys: BTreeSet<String>,
}

/// controller-runtime's manager.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Manager {
    pub when: When,
    /// What its cache covers, but for the kinds that have namespaces of their own.
    pub namespaces: Text,
}

/// One thing that the code does, at one place, to one kind of object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Call {
    pub source: Source,
    pub operation: Operation,
    /// `None` is any kind.
    pub target: Option<Target>,
    /// Empty for the resource itself, and `None` if it is not a constant.
    pub subresource: Option<String>,
    pub namespace: Text,
    /// Empty if the request names no object.
    pub name: Text,
}

/// Where the code does something, how it gets there, and under which settings.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Source {
    /// In the operator's own code, though a library or a wrapper may lie between it and the request.
    pub place: Place,
    pub entry: Entry,
    /// The last step of its call path, as a position in [`Program::frames`].
    pub frame: usize,
    pub when: When,
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Place {
    /// From the root of the program's module, or of its library.
    pub file: String,
    pub line: u32,
    /// The library that the file belongs to, unless it is the program's own.
    pub library: Option<String>,
}

/// What starts a call path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Entry {
    Startup,
    /// With the kind that is reconciled, where the code shows it.
    Reconcile(Option<String>),
    /// A handler, a webhook, a timer, or code whose caller was not seen.
    Other,
}

/// A function, and the line at which it makes the next call of a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Frame {
    pub function: String,
    pub place: Place,
    /// The step before it, which has a lower position. The first step has none.
    pub caller: Option<usize>,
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
    /// Reads from a cache, which starts an informer at the first read.
    ReadCached,
    /// A question that only the authorizer is asked, about a signer.
    Approve,
    Sign,
    Attest,
    /// Makes the target an owner that blocks the deletion of another object.
    Own,
    /// Records a core event. The target is what it is about, and may be missing.
    RecordEvent,
    /// The same, through `events.k8s.io`.
    RecordNewEvent,
    /// A request whose verb is not known.
    Unknown,
}

/// Why a call that is reached may still be no need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Doubt {
    /// The receiver was lost, and its type is a guess from the shape of the call.
    GuessedType,
    /// The types allow a call of this code, but none was seen.
    NoCaller,
    /// The client was lost, so a read may go through a cache or not.
    UnknownClient,
    /// A helper makes it only for some objects, as `CreateOrPatch` patches a status.
    Sometimes,
    /// It only guards the metrics endpoint.
    ForScrapes,
    /// The library goes on if it is refused.
    Tolerated,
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
    /// With the plural that its generated client uses, if it has one.
    Kind(String, Option<String>),
    /// A plural, as in a URL.
    Resource(String),
    /// A URL that is no resource's, such as `/metrics`.
    Path(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Election {
    pub source: Source,
    /// As client-go names it, such as `leases` or `configmapsleases`.
    pub lock: Text,
    pub name: Text,
    /// Empty for the pod's own.
    pub namespace: Text,
    /// How the lock is written once it exists.
    pub renewals: Vec<Operation>,
}

/// A role or a binding that the program writes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Grant {
    pub source: Source,
    /// `None` for a ClusterRole or a ClusterRoleBinding.
    pub namespace: Option<Text>,
    pub granted: Granted,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Granted {
    /// One rule of a role.
    Rule(Rule),
    /// Rules of a role that are computed, decoded or copied.
    UnreadRules,
    /// A binding, to the role of this kind and name.
    Role { kind: Text, name: Text },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Rule {
    pub verbs: Vec<String>,
    pub groups: Vec<String>,
    pub resources: Vec<String>,
    pub urls: Vec<String>,
    pub names: Vec<Text>,
    /// It holds the lists of several rules that could not be told apart, so it may be more than they grant.
    pub is_mixed: bool,
}

/// A place behind which calls may hide.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Loss {
    pub source: Source,
    pub why: Why,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Why {
    /// The analysis reached a limit on its work there.
    Limit,
    /// No branch that was understood leads to the calls there.
    UnreadCode,
    /// A client's method that no model knows, by its name.
    UnknownMethod(String),
    /// A leader elector runs, and its lock was not found.
    UnknownLock,
    /// It starts a program that calls the API server, such as kubectl.
    ClusterTool(String),
    /// It starts some other program, which gets the account's token too.
    ChildProcess,
    /// It makes requests of its own with the account's credentials, as to kubelets.
    OwnTransport,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Flag {
    pub kind: FlagKind,
    pub default: Text,
    /// Its other names, such as a shorthand.
    pub aliases: Vec<String>,
    /// The variables that its parser reads if the flag is not given.
    pub variables: Vec<String>,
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

/// A feature gate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Gate {
    pub default: bool,
    /// The gate that switches all of its stage: `AllAlpha` or `AllBeta`.
    pub group: Option<String>,
}

impl Program {
    /// The steps from an entry to a call, given the last.
    pub fn path(&self, frame: usize) -> Vec<&Frame> {
        let (mut path, mut next) = (Vec::new(), Some(frame));
        while let Some(position) = next
            && let Some(step) = self.frames.get(position)
        {
            path.push(step);
            next = step.caller.filter(|caller| *caller < position);
        }
        path.reverse();
        path
    }

    pub fn makes_requests(&self) -> bool {
        !self.calls.is_empty() || !self.elections.is_empty()
    }
}

impl Operation {
    pub fn is_write(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Patch | Self::Apply)
    }

    /// Whether its request can be for all namespaces at once.
    pub fn is_on_collection(self) -> bool {
        matches!(self, Self::List | Self::Watch | Self::Inform | Self::ReadCached)
    }
}

impl Why {
    /// Most child processes and transports never reach the API server's authorizer, so they stop no pass.
    /// They only keep the needs from being called complete.
    pub fn stops_pass(&self) -> bool {
        !matches!(self, Self::ChildProcess | Self::OwnTransport)
    }
}

impl Target {
    pub fn resource(group: &str, plural: &str) -> Self {
        Self { name: Name::Resource(plural.into()), groups: vec![group.into()], is_own: false }
    }
}

impl Name {
    pub fn as_str(&self) -> &str {
        let (Self::Kind(name, _) | Self::Resource(name) | Self::Path(name)) = self;
        name
    }
}

impl Place {
    pub fn file_name(&self) -> &str {
        self.file.rsplit('/').next().unwrap_or_default()
    }

    /// The file, after its library's name if it has one.
    pub fn path(&self) -> String {
        self.library.as_ref().map_or_else(|| self.file.clone(), |library| format!("{library}/{}", self.file))
    }
}

/// `internal/poller.go:112`, or `controller.go:1390 of the library example.com/provisioner`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.library.iter().try_for_each(|library| write!(f, " of the library {library}"))
    }
}
