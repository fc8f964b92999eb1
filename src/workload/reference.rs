//! A workload as kubectl names it.

use std::fmt;
use std::str::FromStr;

use crate::manifests::Kind;

/// `deploy/NAME` and the like.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkloadRef {
    pub kind: Kind,
    pub name: String,
}

impl FromStr for WorkloadRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const SHORT_NAMES: [(Kind, &str); 8] = [
            (Kind::Deployment, "deploy"),
            (Kind::StatefulSet, "sts"),
            (Kind::DaemonSet, "ds"),
            (Kind::Job, "job"),
            (Kind::CronJob, "cj"),
            (Kind::Pod, "po"),
            (Kind::ClusterServiceVersion, "csv"),
            (Kind::ServiceAccount, "sa"),
        ];
        let usage = "write deploy/NAME, sts/NAME, ds/NAME, job/NAME, cronjob/NAME, pod/NAME, csv/NAME, sa/NAME or release/NAME";
        let (kind, name) =
            text.split_once('/').filter(|(_, name)| !name.is_empty() && !name.contains('/')).ok_or(usage)?;
        let word = kind.split('.').next().unwrap_or(kind).to_lowercase();
        let is_named = |(kind, short): &&(Kind, &str)| {
            [short, kind.api().plural, &kind.to_string().to_lowercase()].contains(&word.as_str())
        };
        SHORT_NAMES
            .iter()
            .find(is_named)
            .map(|&(kind, _)| Self { kind, name: name.into() })
            .ok_or(usage.into())
    }
}

impl fmt::Display for WorkloadRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}
