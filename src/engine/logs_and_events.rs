//! The refusals that a cluster shows of a workload: in its logs, its events and its CSV's status.

use futures::future::join_all;
use itertools::Itertools;

use super::snapshot::Snapshot;
use crate::cluster::{ApiError, Cluster, Filter};
use crate::manifests::{Kind, Object};
use crate::sources::{Collected, log};
use crate::workload::{OLM_OWNER, Workload};

/// Replicas fail alike, and a DaemonSet has thousands.
const MOST_PODS: usize = 3;

pub async fn of(snapshot: &Snapshot<'_>, workload: &Workload, container: &str) -> Collected {
    let mut seen = Collected::default();
    let Some(cluster) = snapshot.cluster else { return seen };
    let namespace = &workload.id.namespace;
    let csv = async {
        cluster.get(Kind::ClusterServiceVersion, namespace, workload.labels.get(OLM_OWNER)?).await.ok()?
    };
    let (logs, events, csv) =
        tokio::join!(logs(cluster, workload, container), snapshot.warnings(cluster, namespace), csv);
    for log in logs {
        match log {
            Ok(found) => seen.extend(found),
            Err(error) => seen.notes.push(format!("Its logs could not be read: {}.", briefly(&error))),
        }
    }
    match events {
        Ok(events) => events.iter().for_each(|event| seen.extend(of_event(event, workload))),
        Err(error) => seen.notes.push(format!("Its events could not be read: {}.", briefly(&error))),
    }
    seen.extend(csv.as_ref().map(of_csv).unwrap_or_default());
    seen.notes = seen.notes.into_iter().unique().collect();
    seen
}

pub fn of_csv(csv: &Object) -> Collected {
    let status = &csv.body["status"];
    let conditions = status["conditions"].as_array().into_iter().flatten();
    let messages = conditions.chain([status]).filter_map(|at| at["message"].as_str()).join("\n");
    read(&format!("status of csv/{}", csv.name), messages.as_bytes())
}

async fn logs(cluster: &Cluster, workload: &Workload, container: &str) -> Vec<Result<Collected, ApiError>> {
    let namespace = &workload.id.namespace;
    let (labels, fields) = match &workload.selector {
        Some(selector) => (selector.to_string(), String::new()),
        None => (String::new(), format!("metadata.name={}", workload.id.name)),
    };
    let mut pods = Vec::new();
    let listed = cluster.list(Kind::Pod, Filter { namespace, labels: &labels, fields: &fields }, |pod| {
        let statuses = pod.body["status"]["containerStatuses"].as_array().into_iter().flatten();
        let restarts: u64 = statuses.filter_map(|status| status["restartCount"].as_u64()).sum();
        pods.push((std::cmp::Reverse(restarts), pod.name));
    });
    if let Err(error) = listed.await {
        return vec![Err(error)];
    }
    pods.sort();
    let reads = itertools::iproduct!(pods.iter().take(MOST_PODS), [false, true]).map(
        |((_, pod), previous)| async move {
            let name = format!("{}log of pod/{pod}", if previous { "previous " } else { "" });
            match cluster.log(namespace, pod, container, previous).await {
                Ok(text) => Ok(read(&name, &text)),
                // Most containers have had no previous run.
                Err(_) if previous => Ok(Collected::default()),
                Err(error) => Err(error),
            }
        },
    );
    join_all(reads).await
}

/// An operator also reports on the objects that it reconciles, so any event that names its
/// account counts. One that names nobody counts only if it is about the workload.
fn of_event(event: &Object, workload: &Workload) -> Collected {
    let mut found = read(&format!("event/{}", event.name), event.text("/message").as_bytes());
    let about = event.text("/involvedObject/name").strip_prefix(&workload.id.name);
    if !about.is_some_and(|rest| rest.is_empty() || rest.starts_with('-')) {
        let subject = workload.subject().ok();
        found.needs.retain(|(named, _)| named.is_some() && *named == subject);
        (found.findings, found.notes) = (Vec::new(), Vec::new());
    }
    found
}

fn read(name: &str, text: &[u8]) -> Collected {
    log::read(name, text).expect("reading from memory does not fail")
}

fn briefly(error: &ApiError) -> String {
    if error.is_forbidden() { "the caller may not".into() } else { error.to_string() }
}
