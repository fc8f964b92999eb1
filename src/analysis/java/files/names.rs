//! The names of classes, as numbers, and what a name alone says of its class.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// The packages of the SDK itself. Its samples, and some operators, are beside them.
const SDK_PACKAGES: [&str; 6] = ["api/", "processing/", "config/", "health/", "monitoring/", "springboot/"];
const PLATFORM: [&str; 6] = ["java/", "javax/", "jakarta/", "jdk/", "scala/", "kotlin/"];
/// Collections, futures and their like. Such an object stands for what it holds.
const CONTAINERS: [&str; 13] = [
    "java/util/",
    "java/lang/Iterable",
    "java/lang/ThreadLocal",
    "java/lang/ref/",
    "scala/",
    "kotlin/",
    "com/google/common/collect/",
    "io/vertx/core/Future",
    "io/vertx/core/Promise",
    "io/vertx/core/AsyncResult",
    "io/vertx/core/CompositeFuture",
    "io/smallrye/mutiny/",
    "reactor/core/publisher/",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClassId(pub(super) u32);

/// Whose a class is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Fabric8,
    /// The Java Operator SDK, or Quarkus's extension for it.
    Sdk,
    OfficialClient,
    Container,
    /// The rest of a language's own library.
    Platform,
    /// The program's, or another library's.
    Other,
}

/// A type in a descriptor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    /// A number, which takes this many slots of the stack. `void` takes none.
    Primitive(usize),
    Class(ClassId),
    Array,
}

pub struct Names {
    names: IndexSet<Rc<str>, FxBuildHasher>,
    origins: Vec<Origin>,
}

impl ClassId {
    pub const OBJECT: Self = Self(0);
    pub const STRING: Self = Self(1);
}

impl Origin {
    /// A shaded copy of a library has a prefix before each name.
    pub fn of(name: &str) -> Self {
        let after = |prefix: &str| name.split_once(prefix).map(|(_, rest)| rest);
        if let Some(rest) = after("io/javaoperatorsdk/operator/") {
            let is_own = !rest.contains('/') || SDK_PACKAGES.iter().any(|package| rest.starts_with(package));
            return if is_own { Self::Sdk } else { Self::Other };
        }
        match name {
            _ if after("io/fabric8/").is_some_and(|rest| !rest.contains("sample")) => Self::Fabric8,
            _ if after("io/quarkiverse/operatorsdk/").is_some_and(|rest| !rest.contains("sample")) => {
                Self::Sdk
            }
            _ if name.contains("io/kubernetes/client/") => Self::OfficialClient,
            _ if CONTAINERS.iter().any(|prefix| name.starts_with(prefix)) => Self::Container,
            _ if PLATFORM.iter().any(|prefix| name.starts_with(prefix)) => Self::Platform,
            _ => Self::Other,
        }
    }

    /// Whether `libraries/` says what its calls mean.
    pub fn is_modelled(self) -> bool {
        matches!(self, Self::Fabric8 | Self::Sdk | Self::OfficialClient)
    }
}

impl Type {
    pub fn slots(self) -> usize {
        if let Self::Primitive(slots) = self { slots } else { 1 }
    }
}

impl Default for Names {
    fn default() -> Self {
        let mut names = Self { names: IndexSet::default(), origins: Vec::new() };
        for name in ["java/lang/Object", "java/lang/String"] {
            names.id(name);
        }
        names
    }
}

impl Names {
    pub fn id(&mut self, name: &str) -> ClassId {
        let at = self.names.get_index_of(name).unwrap_or_else(|| {
            self.origins.push(Origin::of(name));
            self.names.insert_full(name.into()).0
        });
        ClassId(at as u32)
    }

    pub fn name(&self, class: ClassId) -> &Rc<str> {
        &self.names[class.0 as usize]
    }

    pub fn origin(&self, class: ClassId) -> Origin {
        self.origins[class.0 as usize]
    }

    /// The types in a descriptor, such as `(ILjava/lang/String;)V`. A method's result is the last.
    pub fn types(&mut self, descriptor: &str) -> Vec<Type> {
        let (mut types, mut rest) = (Vec::new(), descriptor);
        loop {
            rest = rest.trim_start_matches(['(', ')']);
            let element = rest.trim_start_matches('[');
            let mut letters = element.chars();
            let (of_element, after) = match letters.next() {
                None => return types,
                Some('L') => {
                    let (name, after) = letters.as_str().split_once(';').unwrap_or_default();
                    (Type::Class(self.id(name)), after)
                }
                Some('V') => (Type::Primitive(0), letters.as_str()),
                Some('J' | 'D') => (Type::Primitive(2), letters.as_str()),
                Some(_) => (Type::Primitive(1), letters.as_str()),
            };
            types.push(if element.len() < rest.len() { Type::Array } else { of_element });
            rest = after;
        }
    }
}

/// `a/b` of `a/b/C`.
pub fn package_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(package, _)| package)
}

/// `C` of `a/b/C`.
pub fn simple_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}
