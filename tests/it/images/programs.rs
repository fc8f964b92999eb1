//! What Helm and Ansible operators need, and what is said of the other containers of their Pods.

use serde_json::json;

use super::install::{Install, WATCHES_OWN, helm_rules, resources};
use crate::support::image::layer;
use crate::support::{Image, rule};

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
    output.says("its language, Python, is not read").says("Give a probe with -p");
    assert_eq!(output.omissions(), ["unrecognised-input"]);
    assert!(resources(output.checks("allowed")).contains(&"services".into()));
}
