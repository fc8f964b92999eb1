//! What a cluster knows of a workload's Pods: the containers that were injected, and how images are pulled.
//! Each right is extra: without it the template and the tag are read, or the image is tried without the Secret.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, stream};

use super::gatherer::{Gatherer, Operator, WORKLOADS_AT_ONCE};
use crate::cluster::{ApiError, Cluster};
use crate::image::{PullSecrets, Running};
use crate::manifests::{Kind, Object};
use crate::model::{Omission, OmissionKind, OmissionStatus};
use crate::snapshot::Snapshot;
use crate::workload::{Reference, Workload};

/// By container, the image that a workload's Pods run.
pub type RunningImages = HashMap<String, Running>;

impl Gatherer<'_> {
    /// Adds the injected containers to each operator's workload, and returns what each runs.
    pub(super) async fn read_pods(&self, operators: &mut [Operator]) -> Vec<RunningImages> {
        let reads = stream::iter(operators).map(async |operator| {
            let Some((cluster, workload)) = self.snapshot.cluster.zip(operator.workload.as_mut()) else {
                return RunningImages::new();
            };
            read(cluster, workload).await.unwrap_or_else(|error| {
                let message = format!("Its Pods could not be listed, and may have more containers: {error}.");
                let is_excused = error.is_forbidden() || operator.may_be_idle;
                let status = if is_excused { OmissionStatus::Excused } else { OmissionStatus::ServerFault };
                operator
                    .omissions
                    .push(Omission::new(OmissionKind::Unavailable, message).with_status(status));
                RunningImages::new()
            })
        });
        reads.buffered(WORKLOADS_AT_ONCE).collect().await
    }
}

async fn read(cluster: &Cluster, workload: &mut Workload) -> Result<RunningImages, ApiError> {
    let declared = workload.clone();
    // What the next release drops from its template is in the Pods too, and was not injected.
    let live = match declared.is_from_file {
        true => cluster.get(declared.kind, &declared.id.namespace, &declared.id.name).await?,
        false => None,
    };
    let live = live.and_then(|live| Workload::of(&live).ok());
    let source = live.as_ref().unwrap_or(&declared);
    let mut newest: HashMap<String, (String, Running)> = HashMap::new();
    let note = |pod: Object| {
        let has_ended = ["Failed", "Succeeded"].contains(&pod.text("/status/phase"));
        // Selectors may overlap, so a Pod must also have what the template gave it.
        if (!has_ended || Kind::BATCH.contains(&declared.kind))
            && let Ok(made) = Workload::of(&pod)
            && made.pod.service_account() == source.pod.service_account()
            && source.pod.all_containers().all(|container| made.pod.has_container(&container.name))
        {
            workload.pod.add_injected(&source.pod, made.pod);
        }
        let created = pod.text("/metadata/creationTimestamp");
        for container in workload.pod.all_containers() {
            // During a rollout Pods differ, so it is the newest that has the workload's image.
            if let Some(running) = running_image(&pod, &container.name, &container.image)
                && newest.get(&container.name).is_none_or(|(earlier, _)| earlier.as_str() < created)
            {
                newest.insert(container.name.clone(), (created.into(), running));
            }
        }
    };
    cluster.pods_of(&declared, note).await?;
    // The Pods that are yet to be made get what the tag names then.
    if declared.is_from_file || declared.kind == Kind::CronJob {
        for container in declared.pod.all_containers().filter(|container| container.is_always_pulled()) {
            newest.remove(&container.name);
        }
    }
    Ok(newest.into_iter().map(|(container, (_, running))| (container, running)).collect())
}

/// What a container of this Pod runs, if its spec names this image.
fn running_image(pod: &Object, container: &str, image: &str) -> Option<Running> {
    let field = |lists: [&str; 2], field: &str| {
        let mut entries = lists.into_iter().filter_map(|list| pod.body.pointer(list)?.as_array()).flatten();
        entries.find(|entry| entry["name"] == container)?[field].as_str()
    };
    if field(["/spec/containers", "/spec/initContainers"], "image") != Some(image) {
        return None;
    }
    Running::parse(field(["/status/containerStatuses", "/status/initContainerStatuses"], "imageID")?)
}

/// Those of the Pod, or else of its ServiceAccount, which admission would copy to it.
pub async fn pull_secrets(snapshot: &Snapshot<'_>, workload: &Workload) -> PullSecrets {
    let namespace = &workload.id.namespace;
    let mut references = workload.pod.spec.image_pull_secrets.clone();
    if references.is_empty()
        && let Ok(Some(account)) =
            snapshot.get(Kind::ServiceAccount, namespace, workload.pod.service_account()).await
    {
        references = account.part("/imagePullSecrets").unwrap_or_default();
    }
    let mut secrets = PullSecrets::default();
    for Reference { name, .. } in references {
        match snapshot.get(Kind::Secret, namespace, &name).await {
            Ok(Some(secret)) => {
                for key in ["/data/.dockerconfigjson", "/data/.dockercfg"] {
                    secrets.add(&name, &BASE64_STANDARD.decode(secret.text(key)).unwrap_or_default());
                }
            }
            Ok(None) => secrets.trouble = Some(format!("Secret {name} does not exist")),
            Err(error) if error.is_forbidden() => {
                secrets.trouble = Some(format!("the caller may not get Secret {name}"))
            }
            Err(error) => secrets.trouble = Some(format!("Secret {name} cannot be read: {error}")),
        }
    }
    secrets
}
