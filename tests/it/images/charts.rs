//! Helm operators: what the plugin reads of a chart, against what Helm itself renders.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::install::{Install, WATCHES_OWN, plane, resources};
use crate::recipes::HELM;
use crate::support::image::layer;
use crate::support::{Image, Plugin, account, deployment, file, folder, operator, plugin, rule};

const WATCHES: &str =
    "- {group: charts.test, version: v1, kind: Gadget, chart: chart, overrideValues: {forced: $FORCED}}";
const CHART: [(&str, &str); 12] = [
    (
        "Chart.yaml",
        "{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, condition: db.on}]}",
    ),
    ("values.yaml", "{extra: {up: false}, target: '', mode: a, db: {'on': false}}"),
    (".helmignore", "*.old.yaml"),
    ("templates/a.old.yaml", "apiVersion: v1\nkind: Pod"),
    ("templates/_h.tpl", r#"{{- define "ns" }}{{ .Values.target | default .Release.Namespace }}{{ end }}"#),
    ("templates/a.yaml", "apiVersion: v1\nkind: Service\nmetadata:\n  namespace: {{ include \"ns\" . }}"),
    (
        "templates/b.yaml",
        "{{ if and .Values.extra.up (ne .Values.mode \"b\") }}\napiVersion: v1\nkind: ConfigMap\n{{ end }}",
    ),
    ("templates/c.yaml", "{{ if .Values.forced }}\napiVersion: v1\nkind: LimitRange\n{{ end }}"),
    ("templates/d.yaml", "{{ if .Values.db.quota }}\napiVersion: v1\nkind: ResourceQuota\n{{ end }}"),
    ("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
    ("charts/db/values.yaml", "quota: true"),
    ("charts/db/templates/a.yaml", "apiVersion: v1\nkind: PersistentVolumeClaim"),
];

fn image(program: &[u8]) -> Image {
    let files = layer().file("helm-operator", program).file("watches.yaml", WATCHES);
    let files = CHART.iter().fold(files, |files, (path, text)| files.file(&format!("chart/{path}"), text));
    Image::new(json!({"Entrypoint": ["/helm-operator", "run"]}), [files])
}

fn gadget(namespace: &str, spec: &Value) -> String {
    let metadata = json!({"name": "a", "namespace": namespace});
    format!(
        "\n---\n{}\n",
        json!({"apiVersion": "charts.test/v1", "kind": "Gadget", "metadata": metadata, "spec": spec})
    )
}

/// Each as `plural @namespace`.
fn rendered(spec: &Value, forced: &str) -> BTreeSet<String> {
    let (chart, values) = (folder(&CHART), file(&spec.to_string()));
    let helm = Plugin::of(HELM.join("helm"), &format!("template r -n ops --set-string forced={forced} -f"));
    let objects: Vec<Value> =
        serde_saphyr::from_multiple(&helm.arg(&values).arg(&*chart).exits(0).stdout).unwrap();
    let place = |object: &Value| {
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("ops");
        format!("{}s @{namespace}", object["kind"].as_str().unwrap().to_lowercase())
    };
    objects.iter().map(place).collect()
}

fn offline(image: &Image, fields: &str, more: &str) -> Plugin {
    let archive = file("");
    std::fs::write(&archive, Image::saved(&[("a.test/op:1", image)])).unwrap();
    let manifests =
        account("ops", "") + &deployment("ops", &format!("image: 'a.test/op:1', {fields}")) + more;
    plugin("operator -n ops -f - -o json --from").arg(archive).stdin(manifests)
}

#[test]
fn it_needs_to_create_what_helm_renders_by_default_or_for_an_object() {
    let specs = [
        json!({}),
        json!({"extra": {"up": true}, "target": "far"}),
        json!({"extra": {"up": true}, "mode": "b", "db": {"on": true}}),
    ];
    for (spec, forced) in specs.iter().zip(["", "false", ""]) {
        let variables =
            format!("env: [{{name: WATCH_NAMESPACE, value: ops}}, {{name: FORCED, value: '{forced}'}}]");
        let gaps = offline(&image(b""), &variables, &gadget("ops", spec)).exits(1).gaps();
        let created =
            gaps.iter().filter_map(|gap| Some(gap.strip_prefix("create ")?.rsplit_once(' ')?.0.to_owned()));
        let mut expected = &rendered(spec, forced) | &rendered(&json!({}), forced);
        expected.insert("secrets @ops".into());
        assert_eq!(created.collect::<BTreeSet<_>>(), expected, "{spec}");
    }
}

#[test]
fn the_lock_is_that_of_the_bases_client() {
    let locks = |program: &[u8]| {
        let gaps = offline(&image(program), "args: [--leader-elect]", "").exits(1).gaps();
        ["configmaps", "leases"]
            .map(|plural| gaps.iter().any(|gap| gap.starts_with(&format!("get {plural}"))))
    };
    assert_eq!(locks(&std::fs::read(operator("legacy 1.26 arm64 pie")).unwrap()), [true, false]);
    assert_eq!(locks(b""), [false, true]);
}

#[test]
fn an_object_in_the_cluster_turns_a_template_on_and_is_a_strangers_word() {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema}]);
    let spec = json!({"group": "charts.test", "scope": "Namespaced", "names": {"kind": "Gadget", "plural": "gadgets"}, "versions": versions});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "gadgets.charts.test"}, "spec": spec});
    plane().apply(&crd.to_string());
    plane().kubectl("wait --for condition=established crd/gadgets.charts.test").exits(0);
    let install = Install::new(
        "img-values",
        &[rule("charts.test", "*", "*"), rule("", "secrets,services,resourcequotas", "*")].join(","),
    );
    install.deploy(&install.push("operator:1", &image(b"")), WATCHES_OWN);
    install.check("", 0);
    plane().apply(&gadget("img-values", &json!({"extra": {"up": true}})));
    assert_eq!(resources(install.check("", 1).gaps()), ["configmaps"]);
    plane().apply(&gadget("img-values", &json!({"target": "kube-system"})));
    install.run("fix deploy/operator").exits(1).says("--allow-risky");
}
