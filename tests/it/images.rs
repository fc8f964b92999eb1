//! The image of a live workload: when it is read, which one, and what its needs come to.

use std::path::Path;
use std::sync::Once;

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::image::layer;
use crate::support::registry::{self, PASSWORD, encoded_login};
use crate::support::{
    Answer, Image, Output, Plane, Plugin, Registry, Relay, account, deployment, plugin, rule,
};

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
const WATCHES_OWN: &str =
    "env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]";

/// An operator in a namespace of its own, whose images come through a relay that counts.
struct Install {
    namespace: &'static str,
    relay: Relay,
    home: TempDir,
}

fn plane() -> &'static Plane {
    static SERVED: Once = Once::new();
    SERVED.call_once(|| Plane::shared().apply(CRD));
    Plane::shared()
}

/// All that [`Image::helm`] needs for Services.
fn helm_rules() -> String {
    [rule("images.test", "widgets,widgets/status,widgets/finalizers", "*"), rule("", "secrets,services", "*")]
        .join(",")
}

impl Install {
    fn new(namespace: &'static str, rules: &str) -> Self {
        plane().apply(&account(namespace, rules));
        Self { namespace, relay: Registry::shared().relay(|_| Answer::Pass), home: tempdir().unwrap() }
    }

    /// A Helm operator that has all that it needs.
    fn healthy(namespace: &'static str) -> Self {
        let install = Self::new(namespace, &helm_rules());
        install.deploy(&install.push("operator:1", &Image::helm("Service")), WATCHES_OWN);
        install
    }

    fn push(&self, name: &str, image: &Image) -> String {
        let name = format!("{}/{name}", self.namespace);
        Registry::shared().push(&name, image);
        format!("{}/{name}", self.relay.host)
    }

    fn deploy(&self, image: &str, fields: &str) {
        plane().apply(&deployment(self.namespace, &format!("image: '{image}', {fields}")));
    }

    fn patch_pod(&self, spec: Value) {
        let patch = json!({"spec": {"template": {"spec": spec}}}).to_string();
        plane().kubectl(&format!("patch deploy/operator -n {} -p", self.namespace)).arg(patch).exits(0);
    }

    fn start_pod(&self, name: &str, image: &str, image_id: &str) {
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

    fn run(&self, arguments: &str) -> Plugin {
        plane().plugin(&format!("{arguments} -n {}", self.namespace)).pulling(&self.home)
    }

    #[track_caller]
    fn check(&self, arguments: &str, code: i32) -> Output {
        self.run(&format!("deploy/operator -o json {arguments}")).exits(code)
    }

    fn requests(&self) -> usize {
        self.relay.count(|_| true)
    }

    fn blobs(&self) -> usize {
        self.relay.count(|request| request.is_for_blob())
    }
}

fn resources(checks: Vec<String>) -> Vec<String> {
    checks.iter().map(|line| line.split(' ').nth(1).unwrap().to_owned()).sorted().dedup().collect()
}

#[test]
fn an_unknown_operator_fails_is_fixed_and_passes_with_nothing_written() {
    let install = Install::new("img-story", &rule("", "secrets", "*"));
    install.deploy(&install.push("operator:1", &Image::helm("Service")), WATCHES_OWN);
    let failed = install.check("", 1);
    assert_eq!(resources(failed.gaps()), ["services", "widgets.images.test", "widgets.images.test/status"]);
    assert!(failed.stderr.starts_with(&format!("Contacting {} ", install.relay.host)), "{}", failed.stderr);
    failed.says("/opt/helm/charts/widget/templates/object.yaml");

    plane().apply(&install.run("fix deploy/operator").exits(0).stdout);
    install.check("", 0).says("runs the Helm operator");
    install.run("excess deploy/operator -o json").exits(0).says(r#""needsComplete": true"#);
    install.run("learn deploy/operator").exits(0).says("widgets.images.test");
}

#[test]
fn no_registry_is_contacted_when_needs_are_given_or_pulling_is_off() {
    let install = Install::healthy("img-quiet");
    install.check("--pull never", 3).says("--pull");
    install.run("deploy/operator").env("RBAC_PROBE_PULL", "never").exits(3);
    install.check("--need get:secrets", 0);
    let manifests = plane().kubectl("get deploy,sa,role,rolebinding -n img-quiet -o yaml").exits(0).stdout;
    let offline = |arguments: &str| {
        plugin(&format!("--manifests - {arguments}")).stdin(&manifests).pulling(&install.home)
    };
    offline("").exits(3);
    assert_eq!(install.requests(), 0);

    offline("--pull always").exits(0).says("widgets.images.test");
    let both =
        install.run("deploy/operator -o json --need get:pods").env("RBAC_PROBE_PULL", "always").exits(1);
    assert!(resources(both.checks("allowed")).contains(&"services".into()));
}

#[test]
fn a_probe_spares_the_pull_only_for_a_release_that_it_covers() {
    let install = Install::new("img-probed", "");
    let image = |tag: &str| format!("{}/1password/onepassword-operator:{tag}", install.relay.host);
    install.deploy(&image("1.8.1"), "");
    assert_eq!((install.check("", 1).omissions().len(), install.requests()), (0, 0));
    install.deploy(&image("99.0.0"), "");
    assert_eq!(install.check("", 1).omissions(), ["unavailable"]);
}

#[test]
fn the_digest_that_runs_outranks_a_tag_that_has_moved() {
    let install = Install::new("img-digest", &helm_rules());
    let running = Image::helm("Service");
    let name = install.push("operator:1", &running);
    install.push("operator:1", &Image::helm("ConfigMap"));
    install.deploy(&name, WATCHES_OWN);
    install.start_pod("of-an-older-release", "example.test/operator:0", &format!("old@{}", running.digest()));
    assert_eq!(resources(install.check("", 1).gaps()), ["configmaps"]);

    install.start_pod("current", &name, &format!("node.test/any-name@{}", running.digest()));
    install.check("", 0);
    let before = install.requests();
    assert_eq!(install.check("", 0).stderr, "");
    assert_eq!(install.requests(), before);
}

#[test]
fn an_image_that_only_the_node_has_cannot_pass_by_its_namesake() {
    let install = Install::healthy("img-loaded");
    let name = format!("{}/img-loaded/operator:1", install.relay.host);
    install.start_pod("loaded", &name, &Image::helm("Pod").digest());
    assert_eq!(install.check("", 3).says("The Pods run sha256:").omissions(), ["unavailable"]);
    install.check(&format!("--image {name}"), 0);
}

#[test]
fn the_next_release_is_checked_before_the_upgrade() {
    let install = Install::healthy("img-next");
    let next = install.push("operator:2", &Image::helm("ConfigMap"));
    assert_eq!(resources(install.check(&format!("--image {next}"), 1).gaps()), ["configmaps"]);
    let release =
        plane().file(&account("img-next", &format!("{},{}", helm_rules(), rule("", "configmaps", "*"))));
    install.check(&format!("--image {next} --with {}", release.display()), 0);
    install.run(&format!("deploy/operator --image {next} --pull never")).exits(2).says("has to be fetched");
}

#[test]
fn a_second_run_fetches_no_blob_and_a_bad_cache_does_no_harm() {
    let install = Install::healthy("img-cache");
    let parallel = [(); 3].map(|()| install.run("deploy/operator").spawn());
    assert_eq!(parallel.map(|child| Output::of(child).code), [0; 3]);
    let (first, blobs) = (install.check("", 0), install.blobs());
    assert_eq!((install.check("", 0).stdout, install.blobs()), (first.stdout.clone(), blobs));

    for entry in std::fs::read_dir(install.home.path().join(".cache/rbac-probe/images")).unwrap() {
        let path = entry.unwrap().path();
        std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("Service", "Pod")).unwrap();
    }
    assert_eq!(install.check("", 0).stdout, first.stdout);
    // Not even root can make a folder there.
    let homeless = install.run("deploy/operator -o json").env("HOME", "/dev/null").env("TMPDIR", "/dev/null");
    assert_eq!(homeless.exits(0).stdout, first.stdout);
}

#[test]
fn the_images_env_is_a_default_that_the_pod_overrides() {
    let install = Install::new("img-env", &helm_rules());
    let name = install
        .push("operator:1", &Image::helm_with("apiVersion: v1\nkind: Service", &["WATCH_NAMESPACE=img-env"]));
    install.deploy(&name, "");
    install.check("", 0);
    install.deploy(&name, "env: [{name: WATCH_NAMESPACE, value: ''}]");
    assert!(install.check("", 1).gaps().contains(&"list services @ namespaced-grant".into()));
}

#[test]
fn flags_are_read_through_a_script_and_an_init_process() {
    let install = Install::new("img-script", &helm_rules());
    let tasks = "- kubernetes.core.k8s: {definition: {apiVersion: v1, kind: Service, metadata: {namespace: '{{ n }}'}}}";
    let files = layer()
        .file(
            "usr/bin/start",
            "#!/bin/sh\ncd /opt/ansible\nexec tini -- ansible-operator run --leader-elect \"$@\"",
        )
        .symlink("bin", "usr/bin")
        .file("opt/ansible/watches.yaml", "- {group: images.test, version: v1, kind: Widget, role: widget}")
        .file("opt/ansible/roles/widget/tasks/main.yml", tasks);
    let name = install.push("operator:1", &Image::new(json!({"Entrypoint": ["/bin/start"]}), [files]));
    install.deploy(&name, &format!("{WATCHES_OWN}, args: ['--leader-election-id=$(WATCH_NAMESPACE)-lock']"));
    let lease = [
        "create leases.coordination.k8s.io",
        "get leases.coordination.k8s.io img-script-lock",
        "update leases.coordination.k8s.io img-script-lock",
    ];
    assert_eq!(install.check("", 1).gaps(), lease.map(|access| format!("{access} @img-script no-rule")));
}

#[test]
fn a_role_that_a_chart_deploys_must_be_held() {
    let writes =
        rule("rbac.authorization.k8s.io", "roles,rolebindings", "get,list,watch,create,patch,delete");
    let install = Install::new("img-role", &format!("{},{writes}", helm_rules()));
    let template = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: {{ .Release.Name }}\n\
        rules:\n- {apiGroups: [''], resources: [pods], verbs: [get]}\n---\n\
        apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nroleRef:\n  kind: Role\n  name: {{ .Release.Name }}\n";
    install.deploy(&install.push("operator:1", &Image::helm_with(template, &[])), WATCHES_OWN);
    assert_eq!(install.check("", 1).gaps(), ["get pods @img-role escalation"]);
}

#[test]
fn what_a_chart_computes_is_an_omission() {
    let install = Install::new("img-computed", &helm_rules());
    install.deploy(&install.push("operator:1", &Image::helm("{{ include \"kind\" . }}")), WATCHES_OWN);
    assert_eq!(install.check("", 3).says("object.yaml:2").omissions(), ["unresolved-call"]);
    install.check("--accept unresolved-call", 0);
}

#[test]
fn every_container_counts_and_another_language_is_named() {
    let install = Install::healthy("img-sidecars");
    let empty = install.push("tools:1", &Image::new(json!({}), [layer()]));
    let container =
        |name: &str, command: &[&str]| json!([{"name": name, "image": empty, "command": command}]);
    install.patch_pod(json!({"initContainers": container("init", &["sh", "-c", "chown 1 /data"])}));
    install.check("", 0);

    install.patch_pod(json!({"containers": container("sidecar", &["python3.12", "sync.py"])}));
    let output = install.check("", 3);
    output.says("its language, Python, is not read").says("audit log");
    assert_eq!(output.omissions(), ["unrecognised-input"]);
    assert!(resources(output.checks("allowed")).contains(&"services".into()));
}

#[test]
fn a_go_program_without_a_client_is_a_harmless_sidecar_but_no_operator() {
    let install = Install::healthy("img-bystander");
    let name = install.push("registry:1", &Image::of_program(Path::new(&*registry::PROGRAM), &[]));
    install.patch_pod(json!({"containers": [{"name": "a-sidecar", "image": name}]}));
    install.check("", 0).says("a Go program with no Kubernetes client");
    install.patch_pod(json!({"containers": [{"name": "main", "$patch": "delete"}]}));
    assert_eq!(install.check("", 3).says("makes no call").omissions(), ["unrecognised-input"]);
}

#[test]
fn a_compiled_program_of_another_language_is_named_and_fetched_once() {
    let install = Install::new("img-rust", "");
    install.deploy(&install.push("operator:1", &Image::of_program(Path::new("/bin/sh"), &[])), "");
    install.check("", 3).says("/manager is not a Go program").says("audit log");
    let blobs = install.blobs();
    assert_eq!(
        (install.check("", 3).omissions(), install.blobs()),
        (vec!["unrecognised-input".into()], blobs)
    );
}

#[test]
fn an_unreachable_registry_leaves_the_rest_of_the_report() {
    let install = Install::new("img-away", &rule("", "pods", "list,watch"));
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    install.deploy(&format!("{closed}/operator:1"), "");
    let (without, with) = (install.check("--pull never", 3), install.check("", 3));
    assert_eq!(with.says("cannot be reached").says("--registry-mirror").omissions(), ["unavailable"]);
    assert_eq!(with.json()["checks"], without.json()["checks"]);
}

#[test]
fn pull_secrets_are_read_only_under_their_flag() {
    let (install, registry) = (Install::new("img-secret", &helm_rules()), Registry::with_password());
    install.push("operator:1", &Image::helm("Service"));
    install.deploy(&format!("{}/img-secret/operator:1", registry.host), WATCHES_OWN);
    let patch = r#"patch sa/operator -n img-secret -p '{"imagePullSecrets": [{"name": "login"}]}'"#;
    plane().kubectl(patch).exits(0);
    install.check("--pull-secrets", 3).says("Secret login does not exist");

    let auths = json!({"auths": {&registry.host: {"auth": encoded_login()}}});
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/dockerconfigjson",
        "metadata": {"name": "login", "namespace": "img-secret"}, "stringData": {".dockerconfigjson": auths.to_string()},
    });
    plane().apply(&secret.to_string());
    install.check("", 3).says("--pull-secrets");
    let output = format!("{:?}", install.check("--pull-secrets -vv", 0));
    assert!(!output.contains(PASSWORD) && !output.contains(&encoded_login()));
}

#[test]
fn a_scan_fetches_an_image_once_and_finds_an_operator_that_lost_its_binding() {
    let install = Install::new("img-scan", "");
    let image = install.push("app:1", &Image::helm("Service"));
    let workload = |name: &str, account: &str| {
        let spec = json!({"serviceAccountName": account, "containers": [{"name": "main", "image": image, "args": [name]}]});
        let template = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
        let metadata = json!({"name": name, "namespace": "img-scan"});
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
        let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
        format!(
            "---\n{account}\n---\n{}\n",
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
        )
    };
    let unbound = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: syncer, namespace: img-scan}, \
        rules: [{apiGroups: [''], resources: [services], verbs: [list, watch]}]}";
    let workloads = [("syncer", "syncer"), ("second-operator", "operator"), ("shop", "shop")];
    plane().apply(&(workloads.map(|(name, account)| workload(name, account)).concat() + unbound));

    // Without a cache, only the run itself can save the second download.
    let output = install.run("scan").env("HOME", "/dev/null").exits(1);
    output.says("2 failed").says("deploy/syncer image FAIL").says("Passed over 1 workload");
    assert_eq!((install.requests(), install.blobs()), (4, 3), "a manifest, a config and two layers");
}
