//! Finds the RBAC gaps of a Kubernetes operator.

mod learn;
mod manifests;
mod model;
mod plan;
mod probe;
mod rbac;
mod sources;
mod workload;
mod yaml;
