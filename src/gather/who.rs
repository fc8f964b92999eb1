//! Who the arguments name.

use crate::manifests::{Focus, Kind};
use crate::model::{Selector, Subject};
use crate::workload::WorkloadRef;

/// What the arguments say about who is checked.
#[derive(Clone, Debug, Default)]
pub struct Who {
    pub workload: Option<WorkloadRef>,
    /// A workload that was named without its kind.
    pub name: Option<String>,
    pub several: Option<Several>,
    pub subject: Option<Subject>,
    /// Stands in for the caller, where no cluster is asked.
    pub default_subject: Option<Subject>,
    /// The account that installs a ClusterServiceVersion.
    pub installer: Option<Subject>,
    /// From `-n` or the kubeconfig.
    pub namespace: String,
    pub all_namespaces: bool,
}

/// Workloads that are named together.
#[derive(Clone, Debug)]
pub enum Several {
    /// A Helm release, by its name.
    Release(String),
    Labelled(Selector),
}

impl Who {
    /// Empty for all of them.
    pub fn searched_namespace(&self) -> &str {
        if self.all_namespaces { "" } else { &self.namespace }
    }

    /// Where the workloads and ConfigMaps of the run are.
    pub fn focus(&self, is_scan: bool, with_other_users: bool) -> Focus {
        let kind = self.workload.as_ref().map(|workload| workload.kind);
        let names_nobody = !is_scan && !self.names_workloads() && self.subject.is_none();
        let is_anywhere = names_nobody
            || self.all_namespaces
            || matches!(self.several, Some(Several::Release(_)))
            || kind == Some(Kind::ClusterServiceVersion);
        let of_subject = self.subject.as_ref().and_then(Subject::namespace).map(String::from);
        Focus {
            namespaces: (!is_anywhere)
                .then(|| of_subject.into_iter().chain([self.namespace.clone()]).collect()),
            name: self.workload.as_ref().map(|workload| workload.name.clone()).or(self.name.clone()),
            has_pods: names_nobody || kind == Some(Kind::Pod) || with_other_users,
        }
    }

    pub fn names_workloads(&self) -> bool {
        self.workload.is_some() || self.name.is_some() || self.several.is_some() || self.all_namespaces
    }
}

impl Several {
    /// `release/NAME`.
    pub fn release(text: &str) -> Option<Self> {
        let (kind, name) = text.split_once('/')?;
        (["release", "releases"].contains(&kind) && !name.is_empty()).then(|| Self::Release(name.into()))
    }
}
