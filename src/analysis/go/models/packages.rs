//! The packages and types of Kubernetes that the models speak of.

use crate::analysis::go::executable::{Executable, Kind, Type};
use crate::analysis::go::flow::Label;

pub const CONTROLLER_RUNTIME: &str = "sigs.k8s.io/controller-runtime";
pub const META: &str = "k8s.io/apimachinery/pkg/apis/meta/v1";
pub const UNSTRUCTURED: &str = "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured";
pub const RUNTIME: &str = "k8s.io/apimachinery/pkg/runtime";
pub const REST: &str = "k8s.io/client-go/rest";

/// The namespace of an object that the program was handed, or has read.
pub const OBJECT_NAMESPACE: Label = Label(0, None);
/// The namespace that the program runs in.
pub const OWN_NAMESPACE: Label = Label(1, None);
/// The address of the program's own API server.
pub const OWN_SERVER: Label = Label(2, None);
/// With a type: the namespace of an object of that type which came from the manager's client.
pub const CACHED_NAMESPACE: u8 = 3;
/// With a type: the name of its kind.
pub const KIND_OF: u8 = 4;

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

pub fn is_under(package: &str, root: &str) -> bool {
    package.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn is_in_main_module(executable: &Executable, package: &str) -> bool {
    package == "main" || executable.build.own_module().is_some_and(|module| is_under(package, &module.path))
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

/// An API object, a list of them, or what server-side apply takes for one.
pub fn is_object(ty: Type) -> bool {
    let is_metadata = |name| matches!(name, "ObjectMeta" | "ListMeta" | "TypeMetaApplyConfiguration");
    // A struct may also hold metadata under another name, as a lock holds that of its Lease.
    let mut fields =
        ty.fields().take(4).filter(|field| !field.tags.is_empty() || field.name == field.ty.name());
    fields.any(|field| is_metadata(field.ty.name()))
}

/// The offset of the only boolean in a value.
pub fn switch_in(value: Type) -> Option<u64> {
    let mut booleans = value.fields().filter(|field| field.ty.kind() == Kind::Bool).map(|field| field.offset);
    if value.kind() == Kind::Bool { Some(0) } else { booleans.next().filter(|_| booleans.next().is_none()) }
}

/// Whether a value of this type makes requests that RBAC decides.
pub fn is_client(ty: Type) -> bool {
    let (package, name) = (ty.package(), ty.name());
    if ty.kind() != Kind::Interface {
        let is_of_group = package.contains("/typed/") && name.ends_with("Client");
        return is_of_group || matches!(name, "Clientset" | "DynamicClient");
    }
    let is_generated_client = package.contains("/typed/")
        || package.contains("/informers")
        || package.contains("/externalversions");
    match package.strip_prefix("k8s.io/client-go/").or(package.strip_prefix(CONTROLLER_RUNTIME)) {
        Some("kubernetes" | "dynamic" | "metadata" | "scale") => true,
        Some("rest") => name == "Interface",
        Some("/pkg/client") => {
            ["Client", "Reader", "Writer", "WithWatch", "FieldIndexer"].iter().any(|end| name.ends_with(end))
        }
        Some("/pkg/cache") => matches!(name, "Cache" | "Informers"),
        _ => is_generated_client || name == "Interface" && package.contains("/clientset"),
    }
}
