//! Where and when a run took place, so that saved reports can be told apart.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default)]
pub struct Circumstances {
    pub grants: GrantSource,
    /// `None` if no cluster is configured, or none was to be asked.
    pub cluster: Option<ClusterName>,
    /// In RFC 3339, UTC.
    pub time: Option<String>,
    /// The path of the team's file.
    pub config: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum GrantSource {
    #[default]
    Cluster,
    /// The cluster, with the changes of `--with` and `--without`.
    WhatIf,
    Manifests,
}

/// The cluster that was asked.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ClusterName {
    /// The kubeconfig's context. A pod has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// The API server's scheme, host and port.
    pub server: String,
}

impl fmt::Display for ClusterName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.context {
            Some(context) => write!(f, "{context} ({})", self.server),
            None => f.write_str(&self.server),
        }
    }
}
