//! The marks that OLM and its bundles leave on objects.

use std::collections::HashSet;

use itertools::Itertools;
use semver::Version;

use crate::manifests::{Kind, Manifests, Object};
use crate::model::Labels;
use crate::workload::parse_version;

/// OLM puts the name of the ClusterServiceVersion on what it installs.
pub const OWNER: &str = "olm.owner";
const COPIED_FROM: &str = "olm.copiedFrom";

/// The ClusterServiceVersion that installed an object.
pub fn owner(labels: &Labels) -> Option<&str> {
    labels.get(OWNER).map(String::as_str)
}

/// The version in that ClusterServiceVersion's name.
pub fn packaged_version(labels: &Labels) -> Option<Version> {
    parse_version(owner(labels)?.split_once(".v")?.1)
}

/// OLM leaves a copy of a CSV in every target namespace. This is the namespace of the real one.
pub fn copied_from(csv: &Object) -> Option<&str> {
    csv.labels.get(COPIED_FROM).map(String::as_str)
}

/// The CSVs of the manifests that are still to be installed, and not part of a cluster dump.
pub fn pending(manifests: &Manifests) -> Vec<Object> {
    let mut csvs =
        manifests.all(Kind::ClusterServiceVersion).filter(|csv| copied_from(csv).is_none()).collect_vec();
    if !csvs.is_empty() {
        let rbac = Kind::RBAC.into_iter().flat_map(|kind| manifests.all(kind));
        let owners: HashSet<String> = rbac.filter_map(|mut object| object.labels.remove(OWNER)).collect();
        csvs.retain(|csv| !owners.contains(&csv.name));
    }
    csvs
}

/// What OLM reports of an install, one message a line.
pub fn status_messages(csv: &Object) -> String {
    let status = &csv.body["status"];
    let conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.chain([status]).filter_map(|part| part["message"].as_str()).join("\n")
}
