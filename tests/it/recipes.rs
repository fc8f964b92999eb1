//! Every recipe in examples/recipes/. No pod runs here, so the test plays the kubelet.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::image::layer;
use crate::support::{
    Image, Output, Plane, Plugin, Registry, account, deployment, eventually, folder, grant, operator, root,
    rule,
};

const BROKEN: &str = "examples/onepassword-watch-namespaces/cluster.yaml";
const OPERATOR: &str = "deploy/onepassword-connect-operator -n onepassword";
const GAPS: [&str; 2] = ["list namespaces @ namespaced-grant", "watch namespaces @ namespaced-grant"];

/// The folder with helm, which is installed on first use.
pub static HELM: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Command::new(root("scripts/install-helm")).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "Helm could not be installed");
    String::from_utf8(output.stdout).unwrap().trim().into()
});

fn read(path: &str) -> String {
    std::fs::read_to_string(root(path)).unwrap()
}

fn helm(arguments: &str) -> String {
    Plugin::of(HELM.join("helm"), arguments).exits(0).stdout
}

/// Of its own, because the recipes use the story's names as they are.
fn plane_with_broken_operator() -> Plane {
    let plane = Plane::start(&[], &[]);
    plane.apply(&read(BROKEN));
    plane
}

/// The operator of `examples/shop-operator`, confined to its namespace. Release 2 needs what its Role lacks.
struct Shop {
    plane: Plane,
    install: String,
    home: TempDir,
}

impl Shop {
    fn start() -> Self {
        let registry = Registry::shared();
        for (tag, kind) in [("1.0.0", "Service"), ("2.0.0", "PersistentVolumeClaim")] {
            let watches = read("examples/shop-operator/image/common/watches.yaml");
            let files = layer()
                .file("helm-operator", "")
                .file("watches.yaml", watches)
                .file("shop/Chart.yaml", "name: shop")
                .file("shop/templates/object.yaml", format!("apiVersion: v1\nkind: {kind}\n"));
            let config = json!({"Entrypoint": ["/helm-operator", "run"]});
            registry.push(&format!("shop-operator:{tag}"), &Image::new(config, [files]));
        }
        let install = read("examples/shop-operator/install.yaml").replace("registry.example", &registry.host);
        let install = install.replace("manager,", "manager, env: [{name: WATCH_NAMESPACE, value: shop}],");
        Self { plane: Plane::start(&[], &[]), install, home: tempfile::tempdir().unwrap() }
    }

    /// The command of a pod's spec, with its account's token and less patience.
    fn container(&self, spec: &Value) -> Plugin {
        let account = format!("shop:{}", spec["serviceAccountName"].as_str().unwrap());
        let words = spec["containers"][0]["args"].as_array().unwrap().iter();
        let words = words.map(|word| word.as_str().unwrap().replace("--wait=2m", "--wait=3s"));
        words.fold(self.plane.plugin_as(&account, ""), Plugin::arg).pulling(&self.home)
    }

    fn job(&self, name: &str) -> Option<Value> {
        let output = self.plane.kubectl(&format!("get job {name} -n shop -o json")).run();
        (output.code == 0).then(|| output.json())
    }

    /// Runs Helm, and the Job of its hook as a kubelet would. Returns the Job's output, and Helm's status.
    fn helm_with_hook(&self, arguments: &str, chart: &Path) -> (Output, i32) {
        let name = "shop-operator-rbac-probe";
        let uid = |job: Value| job["metadata"]["uid"].clone();
        let earlier = self.job(name).map(uid);
        let helm = Plugin::of(HELM.join("helm"), &format!("{arguments} -n shop --timeout 2m")).arg(chart);
        let helm = helm.env("KUBECONFIG", &self.plane.kubeconfig).spawn();
        eventually("the hook is created", || self.job(name).map(uid).is_some_and(|new| Some(new) != earlier));
        let output = self.container(&self.job(name).unwrap()["spec"]["template"]["spec"]).run();
        let time = "2026-01-01T00:00:00Z";
        let conditions = |types: [&str; 2]| types.map(|it| json!({"type": it, "status": "True"}));
        let status = match output.code {
            0 => {
                json!({"startTime": time, "completionTime": time, "conditions": conditions(["SuccessCriteriaMet", "Complete"])})
            }
            _ => json!({"startTime": time, "conditions": conditions(["FailureTarget", "Failed"])}),
        };
        let patch = format!("patch job {name} -n shop --subresource status --type merge -p");
        self.plane.kubectl(&patch).arg(json!({"status": status}).to_string()).exits(0);
        (output, Output::of(helm).code)
    }
}

#[test]
fn the_helm_hook_passes_a_healthy_install_and_fails_a_broken_upgrade() {
    let shop = Shop::start();
    let (cluster_scoped, namespaced) =
        shop.install.split_at(shop.install.find("apiVersion: v1\nkind: ServiceAccount").unwrap());
    shop.plane.apply(cluster_scoped);
    let chart = folder(&[
        ("Chart.yaml", "{apiVersion: v2, name: shop-operator, version: 1.0.0}"),
        ("values.yaml", "tag: 1.0.0"),
        ("templates/all.yaml", &namespaced.replace(":1.0.0", ":{{ .Values.tag }}")),
        ("charts/.keep", ""),
    ]);
    helm("lint --strict examples/recipes/helm");
    helm(&format!("package examples/recipes/helm -d {}/charts", chart.display()));

    let (healthy, status) = shop.helm_with_hook("install shop-operator", &chart);
    assert_eq!((healthy.code, status), (0, 0), "{healthy:?}");
    let learnt = shop.plane.plugin("learn shop-operator -n shop").pulling(&shop.home).exits(0).stdout;
    let files = folder(&[("probe.yaml", &learnt)]);
    let sealed = "template shop-operator examples/recipes/helm -n shop -s templates/test.yaml \
                  --set files=probes,probe=probe.yaml,pullSecret=login";
    let sealed =
        shop.plane.kubectl("create --dry-run=server -o json -f -").stdin(helm(sealed)).exits(0).json();
    assert!(!shop.container(&sealed["spec"]).dir(&files).exits(0).stderr.contains("Contacting"));

    let (broken, status) = shop.helm_with_hook("upgrade shop-operator --set tag=2.0.0", &chart);
    assert_eq!((broken.says("persistentvolumeclaims").code, status), (1, 1));
    shop.container(&sealed["spec"]).dir(&files).exits(3).says("uncovered-release");
}

#[test]
fn the_jobs_check_whatever_release_is_deployed() {
    let shop = Shop::start();
    shop.plane.apply(&shop.install);
    shop.plane.kubectl("label namespace shop pod-security.kubernetes.io/enforce=restricted").exits(0);
    eventually("pod security is enforced", || {
        let plain = shop.plane.kubectl("run plain --image none -n shop --dry-run=server").run();
        plain.stderr.contains("violates PodSecurity")
    });
    let specs = [("job.yaml", "rbac-probe"), ("argocd-hook.yaml", "rbac-probe-sync")].map(|(file, name)| {
        shop.plane.apply(&read(&format!("examples/recipes/{file}")));
        shop.job(name).unwrap()["spec"]["template"]["spec"].clone()
    });
    for spec in &specs {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec});
        shop.plane.kubectl("create -n shop --dry-run=server -f -").stdin(pod.to_string()).exits(0);
        shop.container(spec).exits(0);
    }
    shop.plane.apply(&shop.install.replace(":1.0.0", ":2.0.0"));
    for spec in &specs {
        let log = shop.plane.file("");
        shop.container(spec).arg("--termination-log").arg(&log).exits(1);
        assert!(std::fs::read_to_string(log).unwrap().contains("persistentvolumeclaims, in shop (no-rule)"));
    }
}

#[test]
fn the_workflow_checks_a_chart_against_a_build_and_points_to_the_template() {
    let workflow: Value = serde_saphyr::from_str(&read("examples/recipes/github-actions.yml")).unwrap();
    let mut steps = workflow["jobs"]["rbac-probe"]["steps"].as_array().unwrap().iter();
    let step = steps.find(|step| step["name"] == "Check the chart").unwrap();
    let checkout = folder(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: widgets, version: 1.0.0}"),
        ("chart/templates/all.yaml", ""),
        ("bin/manager", ""),
    ]);
    std::fs::copy(operator("tiny 1.26 amd64 plain"), checkout.join("bin/manager")).unwrap();
    let job = |template: &str| {
        std::fs::write(checkout.join("chart/templates/all.yaml"), template).unwrap();
        let script = format!("PATH=$HELM:$PATH\n{}", step["run"].as_str().unwrap());
        Plugin::of("bash", "-eo pipefail -c").arg(script).env("HELM", &*HELM).dir(&checkout)
    };
    let chart = |verbs| {
        let role = grant("", "operator", "ops:operator", &rule("", "nodes,secrets,services", verbs));
        format!("---{}{role}{}", account("ops", ""), deployment("ops", "image: x"))
    };
    job(&chart("list")).exits(0);
    job(&chart("get")).exits(1).says("at widgets/templates/all.yaml");
    let sarif: Value = serde_json::from_slice(&std::fs::read(checkout.join("rbac.sarif")).unwrap()).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "chart/templates/all.yaml");
    assert_ne!(job("{{ broken").run().code, 0);
}

#[test]
fn each_caller_recipe_is_enough_for_what_it_promises() {
    let plane = plane_with_broken_operator();
    plane.kubectl("create namespace ci").exits(0);
    plane.kubectl("create serviceaccount pipeline -n ci").exits(0);
    let check = |arguments: &str| plane.plugin_as("ci:pipeline", &format!("check -o json {arguments}"));
    let by_flags = "--sa onepassword:onepassword-connect-operator -p onepassword-operator \
        --operator-version 1.0.0 --watch-namespaces onepassword,onepassword-team";
    check(by_flags).exits(3).says("impersonate");

    plane.kubectl("apply -f examples/recipes/caller-minimal.yaml").exits(0);
    eventually("it may impersonate", || check(by_flags).run().code == 1);
    assert_eq!(check(by_flags).exits(1).says("Roles and bindings were not read").gaps(), GAPS);
    check("--sa onepassword:default --need get:pods").exits(3);
    check(OPERATOR).exits(3);

    plane.kubectl("delete -f examples/recipes/caller-minimal.yaml").exits(0);
    plane.kubectl("apply -f examples/recipes/caller-full.yaml").exits(0);
    let pod = "run manager --image none -n onepassword -l name=onepassword-connect-operator";
    eventually("the operator has a pod", || plane.kubectl(pod).run().code == 0);
    eventually("it may read the workload", || check(OPERATOR).run().code == 1);
    let admin = plane.plugin(&format!("check -o json --method sar {OPERATOR}")).exits(1).json();
    let output = check(OPERATOR).exits(1);
    assert_eq!(output.gaps(), GAPS);
    assert_eq!(output.json()["checks"], admin["checks"]);
    assert!(!output.stdout.contains("could not be read"), "{}", output.stdout);
    plane.plugin_as("ci:pipeline", "scan -n onepassword").exits(1);
}
