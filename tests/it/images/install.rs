//! An operator on the shared control plane, whose images are on the shared registry.

use std::sync::Once;

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::{Answer, Image, Output, Plane, Plugin, Registry, Relay, account, deployment, rule};

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.images.test}
spec:
  group: images.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object}}}]
";
pub const WATCHES_OWN: &str =
    "env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]";

/// An operator in a namespace of its own, whose images come through a relay that counts.
pub struct Install {
    namespace: &'static str,
    pub relay: Relay,
    pub home: TempDir,
}

pub fn plane() -> &'static Plane {
    static SERVED: Once = Once::new();
    SERVED.call_once(|| Plane::shared().apply(CRD));
    Plane::shared()
}

/// All that [`Image::helm`] needs for Services.
pub fn helm_rules() -> String {
    [rule("images.test", "widgets,widgets/status,widgets/finalizers", "*"), rule("", "secrets,services", "*")]
        .join(",")
}

impl Install {
    pub fn new(namespace: &'static str, rules: &str) -> Self {
        plane().apply(&account(namespace, rules));
        Self { namespace, relay: Registry::shared().relay(|_| Answer::Pass), home: tempdir().unwrap() }
    }

    /// A Helm operator that has all that it needs.
    pub fn healthy(namespace: &'static str) -> Self {
        let install = Self::new(namespace, &helm_rules());
        install.deploy(&install.push("operator:1", &Image::helm("Service")), WATCHES_OWN);
        install
    }

    pub fn push(&self, name: &str, image: &Image) -> String {
        let name = format!("{}/{name}", self.namespace);
        Registry::shared().push(&name, image);
        format!("{}/{name}", self.relay.host)
    }

    pub fn deploy(&self, image: &str, fields: &str) {
        plane().apply(&deployment(self.namespace, &format!("image: '{image}', {fields}")));
    }

    pub fn patch_pod(&self, spec: Value) {
        let patch = json!({"spec": {"template": {"spec": spec}}}).to_string();
        plane().kubectl(&format!("patch deploy/operator -n {} -p", self.namespace)).arg(patch).exits(0);
    }

    pub fn start_pod(&self, name: &str, image: &str, image_id: &str) {
        let (plane, path) = (plane(), format!("/api/v1/namespaces/{}/pods", self.namespace));
        let spec =
            json!({"serviceAccountName": "operator", "containers": [{"name": "main", "image": image}]});
        let pod = json!({"metadata": {"name": name, "labels": {"app": "operator"}}, "spec": spec});
        let (_, mut pod) = plane.request(&plane.admin_token, "POST", &path, &pod);
        let status =
            json!({"name": "main", "image": image, "imageID": image_id, "ready": true, "restartCount": 0});
        pod["status"]["containerStatuses"] = json!([status]);
        assert_eq!(plane.request(&plane.admin_token, "PUT", &format!("{path}/{name}/status"), &pod).0, 200);
    }

    pub fn run(&self, arguments: &str) -> Plugin {
        plane().plugin(&format!("{arguments} -n {}", self.namespace)).pulling(&self.home)
    }

    #[track_caller]
    pub fn check(&self, arguments: &str, code: i32) -> Output {
        self.run(&format!("deploy/operator -o json {arguments}")).exits(code)
    }

    pub fn requests(&self) -> usize {
        self.relay.count(|_| true)
    }

    pub fn blobs(&self) -> usize {
        self.relay.count(|request| request.is_for_blob())
    }
}

pub fn resources(checks: Vec<String>) -> Vec<String> {
    checks.iter().map(|line| line.split(' ').nth(1).unwrap().to_owned()).sorted().dedup().collect()
}
