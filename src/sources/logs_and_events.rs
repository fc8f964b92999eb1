//! The refusals that a cluster shows of a workload: in its logs, its events and its CSV's status.

use std::cmp::Reverse;

use futures::future::join_all;
use http::StatusCode;
use itertools::{Itertools, iproduct};

use super::by_subject::BySubject;
use super::extract::Extract;
use super::log;
use crate::cluster::{ApiError, Cluster};
use crate::manifests::{Kind, Object};
use crate::model::{Omission, OmissionKind, OmissionStatus};
use crate::olm;
use crate::snapshot::Snapshot;
use crate::workload::Workload;

/// Only the leader works, and it may be any replica. A DaemonSet can have thousands.
const MOST_PODS: usize = 10;

/// In the order in which their logs are worth reading.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pod {
    /// An evicted pod stays listed, but its log is gone.
    has_ended: bool,
    restarts: Reverse<u64>,
    is_pending: bool,
    name: String,
}

pub async fn of(
    snapshot: &Snapshot<'_>,
    cluster: &Cluster,
    workload: &Workload,
    container: &str,
) -> BySubject {
    let (mut extract, events, status) = tokio::join!(
        logs(cluster, workload, container),
        snapshot.warnings(cluster, &workload.id.namespace),
        csv_status(cluster, workload)
    );
    match events {
        Ok(events) => {
            for event in events.about(&workload.id.name) {
                extract.extend(of_event(event));
            }
            // An operator also reports on the objects that it reconciles. There, only what names its account counts.
            if let Ok(subject) = workload.subject() {
                for event in events.naming(&subject.username(), &workload.id.name) {
                    let needs = of_event(event).needs.into_iter();
                    extract.needs.extend(needs.filter(|(named, _)| named.as_ref() == Some(&subject)));
                }
            }
        }
        Err(error) => extract.extend(unavailable("Its events", &error)),
    }
    extract.extend(status);
    extract.omissions = extract.omissions.into_iter().unique().collect();
    BySubject::new("What the cluster shows of it", extract)
}

pub fn of_csv(csv: &Object) -> Extract {
    read(&format!("status of csv/{}", csv.name), olm::status_messages(csv).as_bytes())
}

async fn csv_status(cluster: &Cluster, workload: &Workload) -> Extract {
    let Some(name) = olm::owner(&workload.labels) else { return Extract::default() };
    match cluster.get(Kind::ClusterServiceVersion, &workload.id.namespace, name).await {
        Ok(csv) => csv.as_ref().map(of_csv).unwrap_or_default(),
        Err(error) => unavailable("The status of its ClusterServiceVersion", &error),
    }
}

async fn logs(cluster: &Cluster, workload: &Workload, container: &str) -> Extract {
    let pods = match pods(cluster, workload).await {
        Ok(pods) => pods,
        Err(error) => return unavailable("Its logs", &error),
    };
    let reads = iproduct!(pods.iter().take(MOST_PODS), [false, true]).map(|(pod, previous)| async move {
        let name = format!("{}log of pod/{}", if previous { "previous " } else { "" }, pod.name);
        match cluster.log(&workload.id.namespace, &pod.name, container, previous).await {
            Ok(text) => read(&name, &text),
            // There is no such log: the container has not started, or has not run before, or is gone.
            Err(error) if error.is(StatusCode::BAD_REQUEST) || error.is(StatusCode::NOT_FOUND) => {
                Extract::default()
            }
            Err(_) if pod.has_ended || previous && pod.restarts.0 == 0 => Extract::default(),
            Err(error) => unavailable("Its logs", &error),
        }
    });
    let mut extract = Extract::default();
    for found in join_all(reads).await {
        extract.extend(found);
    }
    // The pods of a DaemonSet all do the same work.
    let running = pods.iter().filter(|pod| !pod.has_ended).count();
    if running > MOST_PODS && workload.id.resource != Kind::DaemonSet.api().plural {
        let message = format!(
            "Only the logs of {MOST_PODS} of its {running} pods were read. Give the leader's with --from."
        );
        extract.omissions.push(Omission::new(OmissionKind::LimitReached, message));
    }
    extract
}

async fn pods(cluster: &Cluster, workload: &Workload) -> Result<Vec<Pod>, ApiError> {
    let mut pods = Vec::new();
    cluster.pods_of(workload, |pod| pods.push(Pod::of(&pod))).await?;
    pods.sort();
    Ok(pods)
}

impl Pod {
    fn of(object: &Object) -> Self {
        let statuses = object.body["status"]["containerStatuses"].as_array().into_iter().flatten();
        let phase = object.text("/status/phase");
        Self {
            has_ended: ["Failed", "Succeeded"].contains(&phase),
            restarts: Reverse(statuses.filter_map(|status| status["restartCount"].as_u64()).sum()),
            is_pending: phase == "Pending",
            name: object.name.clone(),
        }
    }
}

fn of_event(event: &Object) -> Extract {
    read(&format!("event/{}", event.name), event.text("/message").as_bytes())
}

fn read(name: &str, text: &[u8]) -> Extract {
    log::read(name, text).expect("reading from memory does not fail")
}

/// Reading these is an extra right, which a caller may well lack. A fault is different: another try
/// could show a refusal.
fn unavailable(what: &str, error: &ApiError) -> Extract {
    let (message, status) = if error.is_forbidden() {
        (format!("{what} could not be read: the caller may not."), OmissionStatus::Excused)
    } else {
        (
            format!("{what} could not be read: {error}. Try again, or pass --no-logs."),
            OmissionStatus::ServerFault,
        )
    };
    let omission = Omission::new(OmissionKind::Unavailable, message).with_status(status);
    Extract { omissions: vec![omission], ..Extract::default() }
}
