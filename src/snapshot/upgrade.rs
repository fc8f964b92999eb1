//! When `--with` holds the next revision of a Helm release, the release's other objects are deleted.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::state::Snapshot;
use crate::cluster::{ApiError, Cluster, Filter};
use crate::manifests::{Kind, Object, Release};
use crate::model::text::list;
use crate::model::{Omission, OmissionKind, OmissionStatus};

/// The live roles and bindings that belong to a release, by kind, namespace and name.
pub type Managed = BTreeMap<(Kind, String, String), Object>;

impl Snapshot<'_> {
    /// Finds the releases that the manifests upgrade. Each file is judged by itself, except that
    /// a chart's files go together, as `helm template --output-dir` writes one per template.
    pub(super) async fn find_upgrades(
        &mut self,
        cluster: &Cluster,
        managed: &Managed,
    ) -> Result<(), ApiError> {
        let kinds = Kind::RBAC
            .into_iter()
            .chain(Kind::CONTROLLERS)
            .chain([Kind::ServiceAccount, Kind::CustomResourceDefinition]);
        let rendered =
            kinds.flat_map(|kind| self.manifests.all(kind)).filter(|object| object.is_rendered_by_helm());
        let files = rendered.into_group_map_by(|object| match &object.origin {
            Some(origin) if !object.is_from_chart => Some(origin.file.clone()),
            _ => None,
        });
        for objects in files.into_values() {
            for release in releases_of(cluster, &objects, managed).await? {
                if is_whole_revision(cluster, &objects, &release).await? {
                    self.upgraded.insert(release);
                }
            }
        }
        Ok(())
    }

    pub(super) async fn delete_what_upgrades_lack(
        &mut self,
        cluster: &Cluster,
        managed: &Managed,
    ) -> Result<(), ApiError> {
        if self.upgraded.is_empty() {
            return Ok(());
        }
        let crds = self.deleted_crds(cluster).await?;
        for (plural, group) in crds.iter().filter_map(|crd| crd.name.split_once('.')) {
            self.discovery.remove(group, plural);
        }
        let grants = managed.values().filter(|object| self.is_deleted(object)).collect_vec();
        if let Some(policy) = self.visible_policy_mut() {
            for object in &grants {
                policy.remove(object.kind, &object.namespace, &object.name);
            }
        }
        let deleted = list(crds.iter().chain(grants), 4);
        let which = if deleted.is_empty() { deleted } else { format!(", such as {deleted}") };
        self.removals.push(format!(
            "--with is taken for the next revision of the Helm release {}, so what it lacks is deleted{which}.",
            list(&self.upgraded, 3)
        ));
        Ok(())
    }

    /// Helm marks and deletes the CRDs of a chart's templates. It leaves those of `crds/` alone.
    async fn deleted_crds(&mut self, cluster: &Cluster) -> Result<Vec<Object>, ApiError> {
        let mut deleted = Vec::new();
        let note = |crd: Object| {
            if self.is_deleted(&crd) {
                deleted.push(crd);
            }
        };
        match cluster.list(Kind::CustomResourceDefinition, Filter::default(), note).await {
            Err(error) if error.is_forbidden() => {
                let message = "Whether the upgrade deletes a CRD is not known: the caller may not list them.";
                // The upgrade of a tenant, who has no right on CRDs, cannot delete one.
                let status =
                    if self.tenancy.is_some() { OmissionStatus::Excused } else { OmissionStatus::Open };
                self.omissions.push(Omission::new(OmissionKind::Unavailable, message).with_status(status));
            }
            listed => listed?,
        }
        Ok(deleted)
    }

    /// Whether a live object is gone after the upgrade.
    pub(super) fn is_deleted(&self, live: &Object) -> bool {
        let next = self.manifests.get(live.kind, &live.namespace, &live.name);
        // A hook is no part of a release's manifest.
        let is_lacking = next.is_none_or(|next| next.is_passing_hook(true));
        is_lacking
            && !live.is_kept_by_helm()
            && live.release().is_some_and(|release| self.upgraded.contains(&release))
    }
}

/// `helm template` does not name the release, but the live objects of the same names do.
async fn releases_of(
    cluster: &Cluster,
    objects: &[Object],
    managed: &Managed,
) -> Result<BTreeSet<Release>, ApiError> {
    let key = |object: &Object| (object.kind, object.namespace.clone(), object.name.clone());
    let mut releases: BTreeSet<Release> =
        objects.iter().filter_map(|object| managed.get(&key(object))?.release()).collect();
    if !releases.is_empty() {
        return Ok(releases);
    }
    for object in objects.iter().filter(|object| !Kind::RBAC.contains(&object.kind)) {
        match cluster.get(object.kind, &object.namespace, &object.name).await {
            Err(error) if error.is_forbidden() && object.kind == Kind::CustomResourceDefinition => {}
            live => releases.extend(live?.and_then(|live| live.release())),
        }
    }
    if releases.is_empty() {
        // Everything was renamed, or this is a first install.
        let is_installed =
            |release: &Release| managed.values().any(|live| live.release().as_ref() == Some(release));
        releases.extend(objects.iter().filter_map(|object| object.labelled_release()).filter(is_installed));
    }
    Ok(releases)
}

/// One template of a chart, or one object that somebody edits, is an overlay like any other.
async fn is_whole_revision(
    cluster: &Cluster,
    objects: &[Object],
    release: &Release,
) -> Result<bool, ApiError> {
    let workloads = objects.iter().filter(|object| Kind::CONTROLLERS.contains(&object.kind)).count();
    if !objects[0].is_from_chart {
        return Ok(workloads > 0 && workloads < objects.len());
    }
    if workloads > 0 {
        return Ok(true);
    }
    // Some charts hold nothing but RBAC.
    let mut has_workload = false;
    for kind in Kind::CONTROLLERS {
        let filter = Filter { namespace: &release.namespace, ..Filter::default() };
        cluster.list(kind, filter, |live| has_workload |= live.release().as_ref() == Some(release)).await?;
    }
    Ok(!has_workload)
}
