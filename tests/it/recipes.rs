//! Every recipe in examples/recipes/. No pod runs here, so the test plays the kubelet.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Output, Plane, Plugin, eventually, root};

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

/// Applies a recipe, and returns the pod that it runs, as admitted.
fn pod_of(plane: &Plane, manifest: &str) -> Value {
    let create = |manifest: &str| plane.kubectl("create -o json -f -").stdin(manifest).exits(0).json();
    let object = create(manifest);
    if object["kind"] == "Pod" {
        return object;
    }
    let metadata = json!({"name": object["metadata"]["name"], "namespace": object["metadata"]["namespace"]});
    let spec = &object["spec"]["template"]["spec"];
    create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}).to_string())
}

/// The pod's command line with its account's token, and the file that is its termination log.
fn container(plane: &Plane, pod: &Value, edit: impl Fn(&str) -> &str) -> (Plugin, PathBuf) {
    let text = |pointer: &str| pod.pointer(pointer).unwrap().as_str().unwrap();
    let account = format!("{}:{}", text("/metadata/namespace"), text("/spec/serviceAccountName"));
    let words = pod["spec"]["containers"][0]["args"].as_array().unwrap().iter();
    let command =
        words.fold(plane.plugin_as(&account, ""), |command, word| command.arg(edit(word.as_str().unwrap())));
    let log = plane.file("");
    (command.arg("--termination-log").arg(&log), log)
}

#[test]
fn the_hooks_fail_a_broken_operator_and_pass_once_it_is_fixed() {
    let plane = plane_with_broken_operator();
    plane.kubectl("label namespace onepassword pod-security.kubernetes.io/enforce=restricted").exits(0);
    eventually("pod security is enforced", || {
        let plain = plane.kubectl("run plain --image none -n onepassword --dry-run=server").run();
        plain.stderr.contains("violates PodSecurity")
    });
    helm("lint --strict examples/recipes/helm");
    let chart = |rest: &str| helm(&format!("template examples/recipes/helm -n onepassword {rest}"));
    let pods = [
        read("examples/recipes/job.yaml"),
        read("examples/recipes/argocd-hook.yaml"),
        chart("-s templates/post-install.yaml"),
        chart("-s templates/test.yaml"),
        chart("-s templates/test.yaml --name-template wide --set-json watchNamespaces=[]"),
    ]
    .map(|manifest| pod_of(&plane, &manifest));
    let (cluster_wide, pods) = pods.split_last().unwrap();
    let summary = |log: PathBuf| std::fs::read_to_string(log).unwrap();
    let impatient = |pod| container(&plane, pod, |word| if word == "--wait=2m" { "--wait=1s" } else { word });

    for pod in pods {
        let (command, log) = impatient(pod);
        command.exits(1).says("namespaces");
        let summary = summary(log);
        assert!(summary.contains("namespaces") && summary.contains("(namespaced-grant)"), "{summary}");
    }

    let waiting = pods.iter().map(|pod| {
        let (command, log) = container(&plane, pod, |word| word);
        let mut child = command.spawn();
        let mut progress = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(progress.any(|line| line.unwrap().contains("Waiting")));
        (child, log)
    });
    let waiting = waiting.collect_vec();
    plane.apply(&plane.plugin(&format!("fix {OPERATOR}")).exits(0).stdout);
    for (child, log) in waiting {
        let (output, summary) = (Output::of(child), summary(log));
        assert_eq!(output.code, 0, "{output:?}");
        assert!(!summary.trim().is_empty() && !summary.contains("lacks"), "{summary}");
    }
    impatient(cluster_wide).0.exits(1).says("secrets");
}

#[test]
fn the_workflow_checks_a_chart_with_no_cluster() {
    let workflow: Value = serde_saphyr::from_str(&read("examples/recipes/github-actions.yml")).unwrap();
    let step = workflow["jobs"]["rbac-probe"]["steps"].as_array().unwrap().last().unwrap();
    let checkout = tempfile::tempdir().unwrap();
    let chart = checkout.path().join("chart");
    std::fs::create_dir_all(chart.join("templates")).unwrap();
    std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: operator, version: 1.0.0}").unwrap();
    let job = |template: &str| {
        std::fs::write(chart.join("templates/all.yaml"), template).unwrap();
        let script = format!("PATH=$HELM:$PATH\n{}", step["run"].as_str().unwrap());
        Plugin::of("bash", "-eo pipefail -c").arg(script).env("HELM", &*HELM).dir(&checkout)
    };
    job(&read(BROKEN)).exits(1).says("namespaces");
    job(&read("examples/onepassword-fixed-release/cluster.yaml")).exits(0);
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
