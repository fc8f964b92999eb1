//! What a cluster knows of how a workload's images are pulled. Each right is extra: without it the
//! tag is read, or the image is tried without the Secret.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::image::{PullSecrets, Running};
use crate::manifests::{Kind, Object};
use crate::snapshot::Snapshot;
use crate::workload::{Reference, Workload};

/// By container. During a rollout Pods differ, so it is the newest that has the workload's image.
pub async fn running_images(snapshot: &Snapshot<'_>, workload: &Workload) -> HashMap<String, Running> {
    let mut newest: HashMap<String, (String, Running)> = HashMap::new();
    let note = |pod: Object| {
        let created = pod.text("/metadata/creationTimestamp");
        for container in workload.pod.all_containers() {
            let field = |lists: [&str; 2], field: &str| {
                let mut entries =
                    lists.into_iter().filter_map(|list| pod.body.pointer(list)?.as_array()).flatten();
                entries.find(|entry| entry["name"] == container.name)?[field].as_str()
            };
            let image = field(["/spec/containers", "/spec/initContainers"], "image");
            let id = field(["/status/containerStatuses", "/status/initContainerStatuses"], "imageID");
            if image == Some(&container.image)
                && let Some(running) = id.and_then(Running::parse)
                && newest.get(&container.name).is_none_or(|(earlier, _)| earlier.as_str() < created)
            {
                newest.insert(container.name.clone(), (created.into(), running));
            }
        }
    };
    if let Some(cluster) = snapshot.cluster
        && let Err(error) = cluster.pods_of(workload, note).await
    {
        tracing::debug!("the digests that {} runs are not known: {error}", workload.id);
    }
    newest.into_iter().map(|(container, (_, running))| (container, running)).collect()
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
