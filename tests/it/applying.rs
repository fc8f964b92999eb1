//! Only the grants that will exist count: what `kubectl apply`, Helm, Argo CD or kustomize leave.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::Value;

use crate::support::{Plane, Plugin, account, deployment, file, folder, grant, plugin, rule, seeds};

const CHECK: &str = "--sa ops:operator --need list:secrets";

const INSTALL: &str = "apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
  namespace: NAMESPACE
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reader
  namespace: NAMESPACE
rules:
  - &first {apiGroups: [''], resources: [configmaps], verbs: [list]}
  - {apiGroups: [''], resources: [secrets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reader
  namespace: NAMESPACE
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects:
  - {kind: ServiceAccount, name: operator, namespace: NAMESPACE}
";

/// Replacements in [`INSTALL`], harmful or not. The API server says which.
fn edits() -> Vec<(&'static str, String)> {
    let values =
        "a|''|~|yes|No|on|y|true|'true'|1|1.0|1.0.0|0x1f|0o7|1e3|1_000|12:30|2024-01-01|.inf|a+b|-a|a b|[a]";
    let long = ["a".repeat(63), "a".repeat(64)];
    let mut edits = Vec::new();
    for (field, value) in itertools::iproduct!(
        ["labels", "annotations"],
        values.split('|').chain(long.iter().map(String::as_str))
    ) {
        edits.push(("metadata:\n", format!("metadata:\n  {field}: {{key: {value}}}\n")));
    }
    for (field, key) in
        itertools::iproduct!(["labels", "annotations"], ["a.b/c", "A.b/c", "a/b/c", "/a", "a b", "1", "yes"])
    {
        edits.push(("metadata:\n", format!("metadata:\n  {field}: {{{key}: a}}\n")));
    }
    let others = [
        ("metadata:\n", "metadata:\n  labels:\n"),
        ("metadata:\n", "metadata:\n  labels: [a]\n"),
        ("metadata:\n", "metadata:\n  lables: {a: b}\n"),
        ("metadata:\n", "metadata:\n  creationTimestamp: null\n"),
        ("metadata:\n", "metadata:\n  finalizers: a\n"),
        ("metadata:\n", "labels: {a: b}\nmetadata:\n"),
        ("metadata:\n", "labels:\nmetadata:\n"),
        ("metadata:\n", "status: {}\nmetadata:\n"),
        ("metadata:\n", "spec: {}\nmetadata:\n"),
        ("metadata:\n", "Metadata:\n"),
        ("k8s.io/v1", "k8s.io/v1beta1"),
        ("k8s.io/v1", "k8s.io/v1alpha1"),
        ("kind: Role\n", "kind: role\n"),
        ("  name: reader", "  name: a/b"),
        ("  name: reader", "  name: 'system:Reader'"),
        ("  name: reader", "  name: 7"),
        ("  name: reader", "  name: other\n  name: reader"),
        ("rules:", "aggregationRule: {}\nrules:"),
        ("{apiGroups: [''], resources: [secrets], verbs: [list]}", "{<<: *first, resources: [secrets]}"),
        ("{apiGroups: [''], resources: [secrets], verbs: [list]}", "{resources: [secrets], <<: *first}"),
        ("{apiGroups: [''], resources: [secrets], verbs: [list]}", "{<<: [{resources: [secrets]}, *first]}"),
        ("apiGroups: ['']", "apiGroups: [~]"),
        ("apiGroups: ['']", "apiGroups: []"),
        ("apiGroups: ['']", "apiGroup: ['']"),
        ("verbs: [list]", "verbs: list"),
        ("verbs: [list]", "verbs: []"),
        ("verbs: [list]", "verbs: [list, no]"),
        ("verbs: [list]", "verbs: [list, 1]"),
        ("verbs: [list]", "verbs: [get], verbs: [list]"),
        ("verbs: [list]", "verbs: [list], resourceNames: []"),
        ("verbs: [list]", "verbs: [list], resourceName: [a]"),
        ("verbs: [list]", "verbs: [list], extra: ~"),
        ("verbs: [list]", "verbs: [list], nonResourceURLs: [/a]"),
        ("apiGroup: rbac.authorization.k8s.io, ", ""),
        ("apiGroup: rbac.authorization.k8s.io, ", "apiGroup: rbac.authorization.k8s.io/v1, "),
        ("kind: Role,", "kind: Role, namespace: a,"),
        ("kind: Role,", "kind: role,"),
        ("{kind: ServiceAccount,", "{kind: ServiceAccount, apiGroup: '',"),
        ("{kind: ServiceAccount,", "{kind: ServiceAccount, apiGroup: rbac.authorization.k8s.io,"),
        ("{kind: ServiceAccount,", "{kind: ServiceAccount, apiVersion: v1,"),
        ("subjects:\n", "subjects:\n  - {kind: ServiceAccount, name: Not_Valid}\n"),
        ("subjects:\n", "subjects:\n  - {kind: User, name: ''}\n"),
        ("subjects:\n", "subjects:\n  - {kind: User, name: 7}\n"),
        ("subjects:\n", "subjects:\n  - {kind: Group, name: a}\n"),
        ("subjects:\n", "subjects:\n  -\n"),
    ];
    edits.extend(others.map(|(old, new)| (old, new.to_owned())));
    edits
}

/// The text with one occurrence replaced, if it still has any.
fn edited(text: &str, (old, new): &(&str, String), rng: &mut Rng) -> String {
    match rng.choice(text.match_indices(old).collect_vec()) {
        Some((at, _)) => format!("{}{new}{}", &text[..at], &text[at + old.len()..]),
        None => text.into(),
    }
}

#[test]
fn offline_agrees_with_a_real_apply_of_manifests_with_defects() {
    let (plane, edits, mut rng) = (Plane::shared(), edits(), Rng::with_seed(0));
    let mut installs = edits.iter().map(|edit| edited(INSTALL, edit, &mut rng)).collect_vec();
    for _ in seeds() {
        let pair = rng.choose_multiple(&edits, 2);
        installs.push(pair.iter().fold(INSTALL.to_owned(), |text, edit| edited(&text, edit, &mut rng)));
    }
    let namespaces = (0..installs.len()).map(|number| format!("applied-{number}")).collect_vec();
    let files = installs
        .iter()
        .zip(&namespaces)
        .map(|(text, name)| file(&text.replace("NAMESPACE", name)))
        .collect_vec();
    plane.apply(
        &namespaces
            .iter()
            .map(|name| format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}\n"))
            .join("---\n"),
    );
    // Older releases validate in kubectl, which stops at the first file that fails. So each has a run of its own.
    for path in &files {
        plane.kubectl("apply -f").arg(path).run();
    }
    plane.settle();

    let (mut working, mut wrong) = (0, Vec::new());
    for (name, path) in namespaces.iter().zip(&files) {
        let mint = format!("/api/v1/namespaces/{name}/serviceaccounts/operator/token");
        let (_, minted) = plane.request(&plane.admin_token, "POST", &mint, &serde_json::json!({"spec": {}}));
        let list = |token| {
            plane.request(token, "GET", &format!("/api/v1/namespaces/{name}/secrets"), &Value::Null).0
        };
        let works = minted["status"]["token"].as_str().is_some_and(|token| list(token) == 200);
        let check = format!("--sa {name}:operator --need list:secrets --watch-namespaces {name} --manifests");
        let output = plugin(&check).arg(path).run();
        working += usize::from(works);
        if works != (output.code == 0) {
            let text = std::fs::read_to_string(path).unwrap();
            let changed =
                text.lines().filter(|line| !INSTALL.replace("NAMESPACE", name).lines().contains(line));
            wrong.push(format!(
                "{:?} works: {works}, exit {} {}",
                changed.collect_vec(),
                output.code,
                output.stderr
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(
        working > files.len() / 5 && working < files.len() * 4 / 5,
        "{working} of {} says too little",
        files.len()
    );
}

fn secrets(name: &str, account: &str) -> String {
    grant("", name, account, &rule("", "secrets", "list"))
}

fn offline(manifests: &str) -> Plugin {
    plugin(&format!("{CHECK} --manifests -")).stdin(account("ops", "") + manifests)
}

#[test]
fn the_report_says_why_an_object_will_be_refused() {
    let old = secrets("old", "ops:operator").replace("k8s.io/v1", "k8s.io/v1beta1");
    offline(&old).exits(1).says("will refuse ClusterRole old").says("v1beta1 is not served");
}

#[test]
fn of_two_bindings_of_one_name_the_first_role_ref_stays() {
    let first = grant("", "same", "ops:operator", &rule("", "pods", "list"));
    let second = secrets("other", "ops:operator");
    offline(&format!("{first}{second}")).exits(0);
    let second = second.replace("Binding\nmetadata: {name: other", "Binding\nmetadata: {name: same");
    offline(&format!("{first}{second}")).exits(1).says("a roleRef cannot be changed");
}

#[test]
fn two_bindings_with_one_generate_name_both_count() {
    let both = secrets("a", "ops:operator") + &grant("", "b", "ops:operator", "");
    let generated = ["a", "b"].iter().fold(both, |text, name| {
        text.replace(&format!("Binding\nmetadata: {{name: {name}"), "Binding\nmetadata: {generateName: x-")
    });
    offline(&generated).exits(0);
}

#[test]
fn a_hook_that_is_deleted_before_the_operator_runs_grants_nothing() {
    let hook = |annotations: &str| {
        offline(
            &secrets("h", "ops:operator")
                .replace("metadata: {", &format!("metadata: {{annotations: {{{annotations}}}, ")),
        )
    };
    hook("helm.sh/hook: pre-install").exits(0);
    hook("helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded").exits(1).says("hooks");
    hook("argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/hook-delete-policy: HookSucceeded")
        .exits(1)
        .says("hooks");
}

#[test]
fn a_kustomization_decides_what_its_folder_applies() {
    let check = |kustomization: &str| {
        let (home, granted) = (account("ops", ""), secrets("s", "ops:operator"));
        let dir =
            folder(&[("kustomization.yaml", kustomization), ("home.yaml", &home), ("grant.yaml", &granted)]);
        plugin(&format!("{CHECK} --manifests")).arg(dir)
    };
    check("resources: [home.yaml, grant.yaml]").exits(0);
    check("resources: [home.yaml]").exits(1);
    check("{resources: [home.yaml, grant.yaml], namePrefix: a-}").exits(2).says("kubectl kustomize");
    check("resources: [.]").exits(2).says("lists itself");
}

#[test]
fn a_what_if_cannot_change_a_role_ref() {
    let plane = Plane::shared();
    plane.apply(&account("reref", ""));
    let renamed = grant("reref", "renamed", "reref:operator", &rule("", "secrets", "list"));
    let check = |next: &str| {
        plane.plugin("--sa reref:operator --need list:secrets --watch-namespaces reref --with -").stdin(next)
    };
    check(&renamed).exits(0);
    let in_place = renamed.replace("Binding\nmetadata: {name: renamed", "Binding\nmetadata: {name: operator");
    check(&in_place).exits(1).says("a roleRef cannot be changed");
    plane.kubectl("apply --dry-run=server -f -").stdin(in_place).exits(1).says("cannot change roleRef");
}

#[test]
fn the_next_revision_of_a_helm_release_deletes_what_it_lacks_and_an_overlay_does_not() {
    let plane = Plane::shared();
    let kept = account("upgraded", "") + &deployment("upgraded", "image: x");
    let dropped = secrets("upgraded-secrets", "upgraded:operator");
    let marks = "annotations: {meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: upgraded}";
    plane.apply(&format!("{kept}{dropped}").replace("\nmetadata: {", &format!("\nmetadata: {{{marks}, ")));
    let check =
        |next: String| plane.plugin("deploy/operator -n upgraded --need list:secrets --with -").stdin(next);
    let rendered = |text: &str| format!("---\n# Source: chart/templates/all.yaml{text}");

    check(rendered(&format!("{kept}{dropped}"))).exits(0);
    check(rendered(&kept)).exits(1).says("Helm release upgraded/r").says("upgraded-secrets");
    check(kept.clone()).exits(0);
    let fix = plane.plugin("fix deploy/operator -n upgraded --need list:nodes").exits(0).stdout;
    check(fix).exits(0);
}

#[test]
fn the_installer_of_a_bundle_must_create_its_other_objects_too() {
    let csv = std::fs::read_to_string(crate::support::root(
        "examples/olm-bundle/widgets.clusterserviceversion.yaml",
    ))
    .unwrap();
    let gaps = |extra: &str| {
        let dir = folder(&[
            ("manifests/widgets.clusterserviceversion.yaml", &csv),
            ("manifests/extra.yaml", extra),
        ]);
        let check = plugin("-n widgets --installer olm:olm -o json --manifests").arg(dir);
        check.exits(1).checks("forbidden")
    };
    let wanted = "create networkpolicies.networking.k8s.io @widgets".to_owned();
    assert!(!gaps("").contains(&wanted));
    assert!(
        gaps("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}}")
            .contains(&wanted)
    );
}

#[test]
fn a_pod_that_gets_no_token_fails_whatever_it_is_granted() {
    let check = |spec: &str| {
        let workload = deployment("ops", "image: x").replace("spec: {", &format!("spec: {{{spec}"));
        let manifests = [account("ops", ""), secrets("s", "ops:operator"), workload].concat();
        plugin("deploy/operator -n ops --need list:secrets -o json --manifests -").stdin(manifests)
    };
    check("").exits(0);
    assert_eq!(check("automountServiceAccountToken: false, ").exits(1).findings(), ["no-token"]);
}
