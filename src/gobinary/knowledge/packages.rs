//! Which code is the operator's, which is Kubernetes' client libraries, and which is beside the point.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::gobinary::executable::{Executable, FunctionId, Kind, Symbol, Type, TypeId};
use crate::gobinary::flow::{Callers, Label, Scope, Tracking, Treatment};
use crate::gobinary::isa::{Op, instruction_set};

pub const CONTROLLER_RUNTIME: &str = "sigs.k8s.io/controller-runtime";
pub const META: &str = "k8s.io/apimachinery/pkg/apis/meta/v1";
pub const UNSTRUCTURED: &str = "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured";
pub const PFLAG: &str = "github.com/spf13/pflag";
pub const COBRA: &str = "github.com/spf13/cobra";

/// The namespace of an object that the program was handed, or has read.
pub const OBJECT_NAMESPACE: Label = Label(0);
/// The namespace that the program runs in.
pub const OWN_NAMESPACE: Label = Label(1);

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
/// Parts of the libraries that are simpler to follow than to model.
const FOLLOWED: [&str; 3] = [
    "k8s.io/apimachinery/pkg/runtime/schema",
    "sigs.k8s.io/controller-runtime/pkg/controller/controllerutil",
    "sigs.k8s.io/controller-runtime/pkg/scheme",
];
/// The ways to declare a flag, which all end in `Var`.
const FLAG_DECLARATIONS: [&str; 8] = ["Bool", "String", "Int", "Uint", "Float", "Duration", "Var", "new"];
/// Generated for each API type, and of no interest.
const BOILERPLATE: [&str; 7] =
    ["DeepCopyInto", "Marshal", "Unmarshal", "Size", "ProtoReflect", "XXX_", "SwaggerDoc"];
const LOGGING: [&str; 7] = ["Trace", "Debug", "Info", "Warn", "Error", "With", "FromContext"];
const CONFIGURATIONS: [&str; 6] = ["config", "configuration", "settings", "features", "flags", "gates"];
const MAX_CONFIGURATIONS: usize = 12;

/// Objects whose kind or resource is in their fields, and not in their type.
const IDENTITIES: [(&str, &str); 7] = [
    (UNSTRUCTURED, "Unstructured"),
    (UNSTRUCTURED, "UnstructuredList"),
    (META, "PartialObjectMetadata"),
    (META, "PartialObjectMetadataList"),
    ("k8s.io/client-go/dynamic", "dynamicResourceClient"),
    ("k8s.io/client-go/metadata", "client"),
    ("k8s.io/client-go/rest", "Request"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The main module, or a library that works with Kubernetes.
    Operator,
    /// A client library, or a generated clientset or informer.
    Client,
    /// The rest of Kubernetes' libraries.
    Support,
    /// A module that does not use Kubernetes.
    Unrelated,
    Standard,
}

/// The program's named types.
pub struct TypeIndex<'a> {
    by_package: FxHashMap<&'a str, Vec<Type<'a>>>,
    by_name: FxHashMap<(&'a str, &'a str), Type<'a>>,
}

pub struct Packages<'a> {
    executable: &'a Executable<'a>,
    index: Rc<TypeIndex<'a>>,
    modules: FxHashSet<&'a str>,
    /// The functions of each dependency that has not been looked at yet.
    unread: FxHashMap<&'a str, Vec<FunctionId>>,
    using_kubernetes: FxHashSet<&'a str>,
    owners: FxHashMap<String, Owner>,
    treatments: FxHashMap<FunctionId, Treatment>,
    trackings: FxHashMap<TypeId, Tracking>,
    /// By package. Each of its types asks, and the answer takes a look at all of them.
    has_objects: FxHashMap<String, bool>,
    has_few_configurations: FxHashMap<String, bool>,
}

impl<'a> TypeIndex<'a> {
    pub fn new(executable: &'a Executable<'a>) -> Self {
        let mut by_package: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut by_name = FxHashMap::default();
        for ty in executable.types().named() {
            by_name.entry((ty.package(), ty.name())).or_insert(ty);
            by_package.entry(ty.package()).or_default().push(ty);
        }
        Self { by_package, by_name }
    }

    pub fn types_in(&self, package: &str) -> impl Iterator<Item = Type<'a>> {
        self.by_package.get(&*unescaped(package)).into_iter().flatten().copied().take(8192)
    }

    pub fn get(&self, package: &str, name: &str) -> Option<Type<'a>> {
        if name.is_empty() {
            return None;
        }
        self.by_name.get(&(&*unescaped(package), name)).copied()
    }
}

/// Function names escape the dots in a path's last part, and types do not.
fn unescaped(package: &str) -> String {
    package.replace("%2e", ".")
}

pub fn is_under(package: &str, root: &str) -> bool {
    package.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `v1`, `v2beta1`
pub fn is_version(segment: &str) -> bool {
    matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..])
}

/// The folders that Kubernetes' code generators write. Hand-written ones are often called `informers` too.
pub fn is_generated(package: &str) -> bool {
    let ends_in_version = package.rsplit('/').next().is_some_and(is_version);
    package.contains("/externalversions")
        || package.contains("/applyconfiguration")
        || ends_in_version
            && ["/typed/", "/listers/", "/informers/"].iter().any(|part| package.contains(part))
}

/// Loggers and errors are called from everywhere, and with everything.
fn is_logging(package: &str, receiver: &str, name: &str) -> bool {
    let is_logger = receiver.ends_with("ogger")
        || matches!(package.rsplit('/').next(), Some("log" | "logging" | "logger"));
    name == "Error" && !receiver.is_empty()
        || is_logger && LOGGING.iter().any(|start| name.starts_with(start))
}

/// An API object, a list of them, or what server-side apply takes for one.
pub fn is_object(ty: Type) -> bool {
    let is_metadata = |name| matches!(name, "ObjectMeta" | "ListMeta" | "TypeMetaApplyConfiguration");
    // A struct may also hold metadata under another name, as a lock holds that of its Lease.
    let mut fields = ty.fields().take(4).filter(|field| field.is_tagged || field.name == field.ty.name());
    fields.any(|field| is_metadata(field.ty.name()))
}

impl<'a> Packages<'a> {
    pub fn new(executable: &'a Executable<'a>, index: Rc<TypeIndex<'a>>) -> Self {
        let mut packages = Self {
            executable,
            index,
            modules: executable.build.dependencies.iter().map(|module| module.path.as_str()).collect(),
            unread: FxHashMap::default(),
            using_kubernetes: FxHashSet::default(),
            owners: FxHashMap::default(),
            treatments: FxHashMap::default(),
            trackings: FxHashMap::default(),
            has_objects: FxHashMap::default(),
            has_few_configurations: FxHashMap::default(),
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
        let main = &self.executable.build.main.path;
        let is_among = |roots: &[&str]| roots.iter().any(|root| is_under(package, root));
        let owner = match package {
            _ if is_generated(package) => Owner::Client,
            "main" => Owner::Operator,
            _ if !main.is_empty() && is_under(package, main) => Owner::Operator,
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

    fn treat(&mut self, Symbol { package, receiver, name }: Symbol) -> Treatment {
        let starts_with_any = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        if package == "flag" || package == PFLAG {
            let is_declaration = matches!(receiver, "" | "FlagSet") && starts_with_any(&FLAG_DECLARATIONS);
            return if is_declaration { Treatment::Follow } else { Treatment::Skip };
        }
        match self.owner(package) {
            _ if FOLLOWED.contains(&package) => Treatment::Follow,
            Owner::Operator
                if !receiver.is_empty() && starts_with_any(&BOILERPLATE) && !name.contains('.') =>
            {
                Treatment::Skip
            }
            Owner::Operator if is_logging(package, receiver, name) => Treatment::Skip,
            Owner::Operator => Treatment::Follow,
            Owner::Client => Treatment::Peek,
            Owner::Unrelated => Treatment::FollowIfHandedSomething,
            Owner::Support | Owner::Standard => Treatment::Skip,
        }
    }

    fn track(&mut self, ty: Type) -> Tracking {
        let (package, name) = (ty.package(), ty.name());
        if package.is_empty() || !matches!(ty.kind(), Kind::Struct | Kind::Interface) {
            return if name == "error" { Tracking::Ignored } else { Tracking::Fields };
        }
        match self.owner(package) {
            _ if IDENTITIES.contains(&(package, name)) => Tracking::Identity,
            _ if is_object(ty) => Tracking::Kind,
            _ if package == COBRA || package == PFLAG => Tracking::Fields,
            Owner::Standard | Owner::Unrelated => Tracking::Ignored,
            _ if self.is_part_of_object(ty) => Tracking::TypeOnly,
            Owner::Operator if self.is_configuration(ty) => Tracking::Configuration,
            _ => Tracking::Fields,
        }
    }

    /// A package with dozens of such structs writes another program's configuration.
    fn is_configuration(&mut self, ty: Type) -> bool {
        let is_named_so = |ty: &Type| {
            ty.kind() == Kind::Struct
                && CONFIGURATIONS.iter().any(|end| ty.name().to_lowercase().ends_with(end))
        };
        let has_few =
            || self.index.types_in(ty.package()).filter(is_named_so).nth(MAX_CONFIGURATIONS).is_none();
        is_named_so(&ty) && *self.has_few_configurations.entry(ty.package().into()).or_insert_with(has_few)
    }

    fn is_part_of_object(&mut self, ty: Type) -> bool {
        let has_objects = || self.index.types_in(ty.package()).any(is_object);
        ty.fields().next().is_some_and(|field| field.is_tagged)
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

impl Scope for Packages<'_> {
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

    fn type_named(&self, package: &str, name: &str) -> Option<TypeId> {
        self.index.get(package, name).map(|ty| ty.id)
    }

    fn callers_of(&mut self, interface: Type) -> Callers {
        let package = interface.package();
        let is_client = package.ends_with("controller-runtime/pkg/client")
            || package.ends_with("controller-runtime/pkg/cache")
            || ["/typed/", "/informers", "/listers/", "client-go/dynamic", "client-go/kubernetes"]
                .iter()
                .any(|part| package.contains(part));
        match self.owner(package) {
            _ if package.is_empty() && interface.name().is_empty() => Callers::Program,
            Owner::Operator => Callers::Program,
            Owner::Client if is_client => Callers::OnlySeen,
            _ if interface.name() == "error" || interface.name() == "Object" => Callers::OnlySeen,
            _ => Callers::Library,
        }
    }

    fn label(&self, owner: Type, field: &str) -> Option<Label> {
        let is_namespace =
            matches!((owner.name(), field), ("ObjectMeta", "Namespace") | ("Request", "NamespacedName"));
        is_namespace.then_some(OBJECT_NAMESPACE)
    }

    fn wants_stores_of(&self, package: &str, function: &str) -> bool {
        is_watch_of_builder(package, function)
    }
}

pub fn is_watch_of_builder(package: &str, function: &str) -> bool {
    matches!(function, "For" | "Owns" | "Watches" | "WatchesMetadata")
        && package == "sigs.k8s.io/controller-runtime/pkg/builder"
}
