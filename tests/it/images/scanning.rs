//! Which images a scan fetches, and which operators it finds by them.

use serde_json::json;

use super::install::{Install, plane};
use crate::support::image::layer;
use crate::support::{Image, Plane};

/// Only its image shows what it is. Its arguments differ from every other's.
fn workload(namespace: &str, name: &str, image: &str) -> String {
    let spec =
        json!({"serviceAccountName": name, "containers": [{"name": "main", "image": image, "args": [name]}]});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
    let metadata = json!({"name": name, "namespace": namespace});
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    let deployment =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec});
    format!("---\n{account}\n---\n{deployment}\n")
}

fn unbound_role(namespace: &str, name: &str) -> String {
    format!(
        "---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: {name}, namespace: {namespace}}}, \
         rules: [{{apiGroups: [''], resources: [services], verbs: [list, watch]}}]}}\n"
    )
}

#[test]
fn an_image_is_fetched_once_and_an_operator_that_lost_its_binding_is_found() {
    let install = Install::new("img-scan", "");
    let image = install.push("app:1", &Image::helm("Service"));
    let workloads = ["syncer", "second-operator"].map(|name| workload("img-scan", name, &image));
    plane().apply(&(workloads.concat() + &unbound_role("img-scan", "syncer")));

    // Without a cache, only the run itself can save the second download.
    let output = install.run("scan").env("HOME", "/dev/null").exits(1);
    output.says("2 failed").says("deploy/syncer 17 gaps");
    assert_eq!((install.requests(), install.blobs()), (4, 3), "a manifest, a config and two layers");
}

#[test]
fn an_account_without_rights_has_its_image_read_when_a_role_is_astray() {
    // Of its own, as other tests leave ClusterRoles unbound.
    let plane = Plane::start(&[], &[]);
    let install = Install::new("img-stray", "");
    let shop = Image::new(json!({"Entrypoint": ["java"]}), [layer()]);
    let workloads = [("syncer", Image::helm("Service")), ("shop", shop)]
        .map(|(name, image)| workload("default", name, &install.push(&format!("{name}:1"), &image)));
    plane.apply(&workloads.concat());
    let scan = |arguments: &str| plane.plugin(&format!("scan {arguments}")).pulling(&install.home).run();
    scan("").says("Passed over 2 workloads");
    assert_eq!(install.requests(), 0);

    scan("--pull always").says("deploy/syncer 17 gaps").says("Passed over 1 workload");
    plane.apply(&unbound_role("default", "reader"));
    scan("").says("deploy/syncer 17 gaps").says("Passed over 1 workload");
}
