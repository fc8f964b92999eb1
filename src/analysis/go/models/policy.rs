//! Which code is the operator's, which is Kubernetes' client libraries, and which is beside the point.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::configuration::{Configurations, is_named_so};
use super::interfaces::Interfaces;
use super::model::{Model, is_match};
use super::packages::*;
use crate::analysis::go::executable::{Executable, FunctionId, Kind, Symbol, Type, TypeId, TypeIndex};
use crate::analysis::go::flow::{Callers, Label, Policy, Tracking, Treatment};
use crate::analysis::go::isa::{Op, instruction_set};

/// The client libraries. Their entry points are modelled, and their code is not followed.
const CLIENTS: [&str; 2] = ["k8s.io/client-go", CONTROLLER_RUNTIME];
/// A module that uses one of these, or a client, is an operator's library, and counts as its code.
const APIS: [&str; 2] = ["k8s.io/api", "k8s.io/apimachinery"];
/// They are linked into most operators, and call the API server only for programs that are API servers.
const SUPPORT: [&str; 7] = [
    "k8s.io/apiextensions-apiserver",
    "k8s.io/apiserver",
    "k8s.io/component-base",
    "k8s.io/klog",
    "k8s.io/kube-aggregator",
    "k8s.io/kube-openapi",
    "k8s.io/utils",
];
/// Generic containers and helpers, which an API object may pass through.
const CONTAINERS: [&str; 5] =
    ["slices", "maps", "cmp", "k8s.io/utils/ptr", "k8s.io/apimachinery/pkg/util/sets"];
/// Packages whose functions neither keep their arguments nor write through them.
const READ_ONLY: [&str; 14] = [
    "bytes",
    "errors",
    "fmt",
    "log",
    "math",
    "path",
    "path/filepath",
    "regexp",
    "sort",
    "strings",
    "time",
    "unicode/utf8",
    "github.com/pkg/errors",
    "k8s.io/apimachinery/pkg/api/errors",
];
/// Loggers, whose methods do not either.
const LOGGERS: [&str; 9] = [
    "log/slog",
    "k8s.io/klog",
    "github.com/go-logr",
    "github.com/golang/glog",
    "github.com/sirupsen/logrus",
    "github.com/rs/zerolog",
    "github.com/go-kit/log",
    "github.com/hashicorp/go-hclog",
    "go.uber.org/zap",
];
/// Generated for each API type, and of no interest.
const BOILERPLATE: [&str; 7] =
    ["DeepCopyInto", "Marshal", "Unmarshal", "Size", "ProtoReflect", "XXX_", "SwaggerDoc"];
const OF_OBJECTS: [&str; 7] =
    ["Object", "ObjectList", "ObjectKind", "Accessor", "Common", "ListInterface", "Type"];
const LOGGING: [&str; 7] = ["Trace", "Debug", "Info", "Warn", "Error", "With", "FromContext"];

/// Objects whose kind is in their fields, and not in their type.
const IDENTITIES: [(&str, &str); 4] = [
    (UNSTRUCTURED, "Unstructured"),
    (UNSTRUCTURED, "UnstructuredList"),
    (META, "PartialObjectMetadata"),
    (META, "PartialObjectMetadataList"),
];
/// Clients of which the same is true.
const RESOURCE_CLIENTS: [(&str, &str); 3] = [
    ("k8s.io/client-go/dynamic", "dynamicResourceClient"),
    ("k8s.io/client-go/metadata", "client"),
    (REST, "Request"),
];
/// The parts of API objects whose fields are tracked.
const TRACKED_PARTS: [&str; 6] = [
    "ObjectMeta",
    "ObjectMetaApplyConfiguration",
    "OwnerReference",
    "OwnerReferenceApplyConfiguration",
    "PolicyRule",
    "ListOptions",
];

pub struct Packages<'a> {
    executable: &'a Executable<'a>,
    index: Rc<TypeIndex<'a>>,
    models: &'static [Model],
    modules: FxHashSet<&'a str>,
    /// The functions of each dependency that has not been looked at yet.
    unread: FxHashMap<&'a str, Vec<FunctionId>>,
    using_kubernetes: FxHashSet<&'a str>,
    owners: FxHashMap<String, Owner>,
    treatments: FxHashMap<FunctionId, Treatment>,
    trackings: FxHashMap<TypeId, Tracking>,
    /// By package. Each of its types asks, and the answer takes a look at all of them.
    has_objects: FxHashMap<String, bool>,
    configurations: Rc<Configurations<'a>>,
    clients: FxHashMap<TypeId, bool>,
    interfaces: Interfaces<'a>,
    has_library_implementer: FxHashMap<TypeId, bool>,
    implemented: FxHashMap<TypeId, Vec<Type<'a>>>,
}

impl<'a> Packages<'a> {
    pub fn new(
        executable: &'a Executable<'a>,
        index: Rc<TypeIndex<'a>>,
        configurations: Rc<Configurations<'a>>,
        models: &'static [Model],
    ) -> Self {
        let mut packages = Self {
            executable,
            interfaces: Interfaces::new(index.clone()),
            index,
            models,
            modules: executable.build.dependencies.iter().map(|module| module.path.as_str()).collect(),
            unread: FxHashMap::default(),
            using_kubernetes: FxHashSet::default(),
            owners: FxHashMap::default(),
            treatments: FxHashMap::default(),
            trackings: FxHashMap::default(),
            has_objects: FxHashMap::default(),
            configurations,
            clients: FxHashMap::default(),
            has_library_implementer: FxHashMap::default(),
            implemented: FxHashMap::default(),
        };
        let mut last = ("", "");
        for function in executable.functions() {
            let package = executable.function(function).symbol().package;
            if package != last.0 {
                last = (package, packages.module_of(package));
            }
            packages.unread.entry(last.1).or_default().push(function);
        }
        packages
    }

    /// Without build info, as Bazel leaves it out, the first three parts of a path stand for its module.
    fn module_of<'p>(&self, package: &'p str) -> &'p str {
        let ends = package.match_indices('/').map(|(end, _)| end).take(16).chain([package.len()]);
        let prefixes: Vec<&str> = ends.map(|end| &package[..end]).collect();
        let listed = prefixes.iter().rev().find(|prefix| self.modules.contains(**prefix));
        listed.or(prefixes.get(2)).copied().unwrap_or(package)
    }

    pub fn owner(&mut self, package: &str) -> Owner {
        if let Some(known) = self.owners.get(package) {
            return *known;
        }
        let mut named = self.models.iter().flat_map(|model| model.owners);
        let is_among = |roots: &[&str]| roots.iter().any(|root| is_under(package, root));
        let owner = match package {
            _ if let Some((_, owner)) = named.find(|(pattern, _)| is_match(pattern, package)) => *owner,
            _ if is_generated(package) => Owner::Client,
            _ if self.is_in_main(package) => Owner::Operator,
            _ if is_among(&CLIENTS) => Owner::Client,
            _ if is_among(&SUPPORT) && package.contains("/pkg/client/") => Owner::Client,
            _ if is_among(&APIS) || is_among(&SUPPORT) => Owner::Support,
            _ if !package.split('/').next().unwrap_or_default().contains('.')
                && !self.modules.contains(self.module_of(package)) =>
            {
                Owner::Standard
            }
            _ if self.uses_kubernetes(self.module_of(package)) => Owner::Operator,
            _ => Owner::Unrelated,
        };
        *self.owners.entry(package.into()).or_insert(owner)
    }

    fn is_in_main(&self, package: &str) -> bool {
        is_in_main_module(self.executable, package)
    }

    fn uses_kubernetes(&mut self, module: &str) -> bool {
        if let Some((module, functions)) = self.unread.remove_entry(module)
            && functions.iter().any(|function| self.names_kubernetes(*function))
        {
            self.using_kubernetes.insert(module);
        }
        self.using_kubernetes.contains(module)
    }

    /// Whether a function calls into Kubernetes' libraries, or makes one of their interfaces.
    fn names_kubernetes(&self, function: FunctionId) -> bool {
        let (executable, function) = (self.executable, self.executable.function(function));
        let is_kubernetes = |name: &str| CLIENTS.iter().chain(&APIS).any(|root| is_under(name, root));
        let mut is_found = false;
        instruction_set(executable.memory.architecture).lower(
            function.code(),
            function.entry(),
            &mut |_, op| {
                is_found |= match op {
                    Op::Call { target } => executable
                        .function_around(target)
                        .is_some_and(|id| is_kubernetes(executable.function(id).name())),
                    Op::Address { address, .. } => executable
                        .types()
                        .itab(address)
                        .is_some_and(|(interface, _)| is_kubernetes(interface.package())),
                    _ => false,
                };
            },
        );
        is_found
    }

    fn treat(&mut self, symbol: Symbol) -> Treatment {
        let Symbol { package, receiver, name } = symbol;
        let is_boilerplate =
            !receiver.is_empty() && !name.contains('.') && BOILERPLATE.iter().any(|it| name.starts_with(it));
        let mut followed = self.models.iter().flat_map(|model| model.followed);
        match self.owner(package) {
            _ if is_boilerplate && name != "DeepCopyInto" && !name.starts_with("Unmarshal") => {
                Treatment::Ignore
            }
            _ if is_boilerplate => Treatment::Skip,
            _ if followed.any(|pattern| pattern.matches(symbol)) => Treatment::Follow,
            Owner::Operator if is_logging(package, receiver, name) => Treatment::Ignore,
            Owner::Operator => Treatment::Follow,
            // The wrapper of a method value only passes on its receiver.
            _ if name.ends_with("-fm") => Treatment::Follow,
            _ if is_read_only(symbol) => Treatment::Ignore,
            _ if CONTAINERS.contains(&package) => Treatment::FollowWithObject,
            // The manager and its parts are handed clients only to do what their models say.
            Owner::Client
                if is_under(package, CONTROLLER_RUNTIME)
                    && !package.contains("/pkg/client")
                    && !package.ends_with("/reconcile") =>
            {
                Treatment::Peek
            }
            Owner::Client | Owner::Support => Treatment::FollowWithClient,
            Owner::Unrelated => Treatment::FollowWithObject,
            Owner::Standard => Treatment::Skip,
        }
    }

    fn track(&mut self, ty: Type) -> Tracking {
        let (package, name) = (ty.package(), ty.name());
        if package.is_empty() || ty.kind() != Kind::Struct {
            return Tracking::Fields;
        }
        let mut tracked = self.models.iter().flat_map(|model| model.tracked);
        match self.owner(package) {
            _ if IDENTITIES.contains(&(package, name)) => Tracking::Identity,
            _ if RESOURCE_CLIENTS.contains(&(package, name)) => Tracking::Client,
            _ if is_object(ty) => Tracking::Kind,
            _ if tracked.any(|pattern| is_match(pattern, package)) => Tracking::Fields,
            Owner::Standard | Owner::Unrelated => Tracking::TypeOnly,
            _ if package.starts_with("k8s.io/") && TRACKED_PARTS.contains(&name) => Tracking::Fields,
            _ if self.configurations.contains(ty) => Tracking::Configuration,
            _ if self.is_part_of_object(ty) => Tracking::TypeOnly,
            // A library that the program is made of may parse a configuration of its own.
            Owner::Operator
                if is_named_so(ty) && !self.is_in_main(package) && !self.configurations.is_data(ty) =>
            {
                Tracking::Configuration
            }
            _ => Tracking::Fields,
        }
    }

    fn is_part_of_object(&mut self, ty: Type) -> bool {
        let has_objects = || self.index.types_in(ty.package()).any(is_object);
        ty.fields().next().is_some_and(|field| !field.tags.is_empty())
            && !ty.name().starts_with("Group")
            && *self.has_objects.entry(ty.package().into()).or_insert_with(has_objects)
    }

    /// The functions that the runtime calls: those that set up each followed package, and then `main`.
    pub fn starts(&mut self) -> Vec<FunctionId> {
        let (mut variables, mut inits, mut main) = (Vec::new(), Vec::new(), None);
        for id in self.executable.functions() {
            let full = self.executable.function(id).name();
            let is_numbered = full.ends_with(|c: char| c.is_ascii_digit());
            let Some(package) =
                full.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').strip_suffix(".init")
            else {
                main = main.or((full == "main.main").then_some(id));
                continue;
            };
            if Symbol::parse(full).package == package && self.owner(package) == Owner::Operator {
                if is_numbered { inits.push(id) } else { variables.push(id) }
            }
        }
        variables.into_iter().chain(inits).chain(main).collect()
    }
}

impl<'a> Policy<'a> for Packages<'a> {
    fn treatment(&mut self, function: FunctionId) -> Treatment {
        if let Some(known) = self.treatments.get(&function) {
            return *known;
        }
        let treatment = self.treat(self.executable.function(function).symbol());
        *self.treatments.entry(function).or_insert(treatment)
    }

    fn tracking(&mut self, ty: Type) -> Tracking {
        if let Some(known) = self.trackings.get(&ty.id) {
            return *known;
        }
        let tracking = self.track(ty);
        *self.trackings.entry(ty.id).or_insert(tracking)
    }

    fn is_own(&mut self, package: &str) -> bool {
        self.owner(package) == Owner::Operator
    }

    fn keeps(&self, owner: Type, field: &str) -> bool {
        matches!(
            (owner.name(), field),
            ("ObjectMeta", "Name" | "Namespace")
                | ("TypeMeta", "Kind" | "APIVersion")
                | ("Unstructured" | "UnstructuredList", "Object")
                | ("Role" | "ClusterRole", "Rules" | "AggregationRule")
                | ("RoleRef", "Kind" | "Name")
                | (_, "ObjectMetaApplyConfiguration")
        ) || field == "Items" && owner.name().ends_with("List")
    }

    fn keeps_rows(&self, element: Type) -> bool {
        element.kind() == Kind::Interface && element.package().contains("k8s.io/")
            || element.kind() == Kind::Struct && !self.is_in_main(element.package())
    }

    fn is_client(&mut self, ty: Type) -> bool {
        let is_declared = |models: &[Model]| {
            let symbol = Symbol { package: ty.package(), receiver: "", name: ty.name() };
            models.iter().flat_map(|model| model.clients).any(|pattern| pattern.matches(symbol))
        };
        *self.clients.entry(ty.id).or_insert_with(|| is_client(ty) || is_declared(self.models))
    }

    fn library_interfaces(&mut self, concrete: Type) -> Vec<Type<'a>> {
        if let Some(known) = self.implemented.get(&concrete.id) {
            return known.clone();
        }
        let mut found = self.interfaces.asserted_of(concrete);
        found.retain(|interface| self.callers_of(*interface) == Callers::Library);
        self.implemented.entry(concrete.id).or_insert(found).clone()
    }

    fn has_library_implementer(&mut self, interface: Type) -> bool {
        if let Some(known) = self.has_library_implementer.get(&interface.id) {
            return *known;
        }
        let has = !self.is_own(interface.package())
            || self
                .interfaces
                .implementers(interface)
                .into_iter()
                .any(|ty| !self.is_own(ty.pointee().package()));
        *self.has_library_implementer.entry(interface.id).or_insert(has)
    }

    fn callers_of(&mut self, interface: Type) -> Callers {
        let package = interface.package();
        match self.owner(package) {
            _ if package.is_empty() && interface.name().is_empty() => Callers::Program,
            Owner::Operator => Callers::Program,
            _ if self.is_client(interface) || package.contains("/listers/") => Callers::OnlySeen,
            // What every API object has.
            _ if package.contains("k8s.io/")
                && OF_OBJECTS.iter().any(|end| interface.name().ends_with(end)) =>
            {
                Callers::OnlySeen
            }
            _ if interface.name() == "error" => Callers::OnlySeen,
            _ => Callers::Library,
        }
    }

    fn switch_of_gates(&self, map: Type) -> Option<u64> {
        let is_about_gates = |ty: Type| {
            ty.name().contains("Feature") || ty.name().contains("Gate") && !ty.name().contains("Gateway")
        };
        let value =
            map.element().filter(|value| [map, *value].into_iter().chain(map.key()).any(is_about_gates))?;
        switch_in(value)
    }

    fn label(&self, owner: Type, field: &str) -> Option<Label> {
        match (owner.name(), field) {
            ("ObjectMeta", "Namespace") | ("Request", "NamespacedName") => Some(OBJECT_NAMESPACE),
            ("Config", "Host") if owner.package() == REST => Some(OWN_SERVER),
            _ => None,
        }
    }

    fn wants_stores_of(&self, symbol: Symbol) -> bool {
        self.models.iter().filter_map(|model| model.inlined).any(|(pattern, _)| pattern.matches(symbol))
    }
}

/// Loggers and errors are called from everywhere, and with everything.
fn is_logging(package: &str, receiver: &str, name: &str) -> bool {
    let is_logger = receiver.ends_with("ogger")
        || matches!(package.rsplit('/').next(), Some("log" | "logging" | "logger"));
    name == "Error" && !receiver.is_empty()
        || is_logger && LOGGING.iter().any(|start| name.starts_with(start))
}

fn is_read_only(Symbol { package, receiver, name }: Symbol) -> bool {
    // A method of these may change its receiver, and `errors.As` and `fmt.Sscan` write what they are given.
    let is_plain = receiver.is_empty() && name != "As" && !name.contains("can");
    READ_ONLY.contains(&package) && is_plain
        || LOGGERS.iter().any(|root| is_under(package, root))
        || matches!(
            (package, name),
            ("reflect", "DeepEqual") | ("encoding/json", "Marshal" | "MarshalIndent")
        )
        || package.starts_with("k8s.io/apimachinery/") && name.starts_with("Deep") && receiver == "Equalities"
}
