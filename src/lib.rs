//! Finds the RBAC gaps of a Kubernetes operator.

mod model;
mod probe;
mod sources;
mod workload;
mod yaml;
