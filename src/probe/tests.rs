use semver::Version;

use super::*;
use crate::model::{Discovery, Level, Need, NeedScope, Requirement, Watching};
use crate::workload::{GoModule, PodTemplate, Settings, Startup};

const HEADER: &str = "apiVersion: rbac-probe/v1\nkind: Probe\nname: test\n";

fn probe(body: &str) -> Probe {
    Probe::parse("p.yaml", &format!("{HEADER}{body}")).unwrap()
}

fn error(body: &str) -> String {
    Probe::parse("p.yaml", &format!("{HEADER}{body}")).unwrap_err().to_string()
}

fn need_error(need: &str) -> String {
    error(&format!("reconcilers:\n- name: r\n  needs:\n  - {need}\n"))
}

fn with_facts<T>(container: &str, version: Option<Version>, run: impl Fn(&Facts) -> T) -> T {
    let pod: PodTemplate = serde_saphyr::from_str(&format!("spec: {{containers: [{container}]}}")).unwrap();
    run(&Facts {
        version: version.ok_or("no version".into()),
        settings: Settings::of("ops", &pod, &pod.spec.containers[0], &Default::default()),
        own: "ops",
        discovery: &Discovery::default(),
        features: &[],
        phases: &[],
    })
}

fn needs(need: &str, container: &str) -> Vec<Need> {
    let probe = probe(&format!("reconcilers: [{{name: r, needs: [{need}]}}]"));
    with_facts(container, None, |facts| probe.needs(facts, &Watching::All).own)
}

fn watching(body: &str, container: &str) -> WatchRequest {
    with_facts(container, None, |facts| probe(body).watched_by(facts).unwrap().request)
}

fn listed(names: &[&str]) -> WatchRequest {
    WatchRequest::Known(Watching::Listed(names.iter().map(|name| name.to_string()).collect()))
}

#[test]
fn every_built_in_probe_is_valid_and_says_how_it_was_established() {
    assert!(catalogue::names().count() >= 3);
    for name in catalogue::names() {
        let probe = Probe::parse(name, catalogue::text(name).unwrap()).unwrap_or_else(|e| panic!("{e}"));
        let used = probe.usage();
        assert_eq!(used.name, name);
        assert!(used.versions.is_some() && !(used.read.is_empty() && used.recorded.is_empty()), "{name}");
    }
}

fn matching(container: &str, module: Option<GoModule>) -> Vec<String> {
    let mut pod: PodTemplate =
        serde_saphyr::from_str(&format!("spec: {{containers: [{{{container}}}]}}")).unwrap();
    pod.spec.containers[0].startup = Some(Startup { module, ..Startup::default() });
    catalogue::matching(&pod).iter().map(|probe| probe.name().into()).collect()
}

#[test]
fn a_repackaged_image_finds_its_probe() {
    for (image, probe) in [
        ("bitnami/cert-manager", "cert-manager"),
        ("cgr.dev/chainguard/cert-manager-controller-fips", "cert-manager"),
        ("bitnamilegacy/nginx-ingress-controller", "ingress-nginx"),
        ("rancher/nginx-ingress-controller", "ingress-nginx"),
        ("mirror.test/ingress-nginx-controller", "ingress-nginx"),
        ("rancher/mirrored-library-traefik", "traefik"),
        ("rancher/hardened-traefik", "traefik"),
        ("rancher/mirrored-prometheus-operator-prometheus-operator", "prometheus-operator"),
        ("bitnami/cert-manager-webhook", "cert-manager-webhook"),
        ("rancher/mirrored-kedacore-keda-metrics-apiserver", "keda-metrics-apiserver"),
        ("bitnami/fluxcd-kustomize-controller", "kustomize-controller"),
        ("docker.elastic.co/eck/eck-operator-ubi-fips", "eck"),
    ] {
        assert_eq!(matching(&format!("image: {image}"), None), [probe], "{image}");
    }
}

#[test]
fn another_program_with_a_similar_name_finds_none() {
    for container in [
        "image: nginx/nginx-ingress",
        "image: mirror.test/nginx-ingress-controller",
        "image: godaddy/kubernetes-external-secrets",
        "image: traefik/whoami",
        "image: bitnami/prometheus-operator, command: [/bin/prometheus-config-reloader]",
    ] {
        assert_eq!(matching(container, None), [""; 0], "{container}");
    }
}

#[test]
fn a_go_module_outranks_the_images_name() {
    let traefik = |version| Some(GoModule::new("github.com/traefik/traefik/v3", version));
    assert_eq!(matching("image: a.test/edge", traefik("v3.7.9")), ["traefik"]);
    assert_eq!(matching("image: a.test/edge", traefik("(devel)")), [""; 0]);
    assert_eq!(matching("image: a.test/traefik", traefik("(devel)")), ["traefik"]);
    assert_eq!(matching("image: a.test/traefik", Some(GoModule::new("a.test/other", "v3.7.9"))), [""; 0]);
}

#[test]
fn an_unknown_key_gets_its_line_and_a_suggestion() {
    assert_eq!(
        error("informers:\n- resorce: pods\n"),
        "p.yaml:5: unknown key `resorce`; did you mean resource?"
    );
    assert_eq!(
        need_error("{resource: pods, verbs: [get], scope: clustr}"),
        "p.yaml:7: unknown value `clustr`; did you mean cluster?"
    );
}

#[test]
fn a_bad_need_gets_its_line_and_cause() {
    for (need, cause) in [
        ("{resource: pods, verbs: [lsit]}", "did you mean list?"),
        ("{resource: pods}", "must have `verbs`"),
        ("{resource: deployments/status.apps, verbs: [get]}", "write deployments.apps/status"),
        ("{resource: pods, path: /x, verbs: [get]}", "both resource and path"),
        ("{path: /x, verbs: [list]}", "HTTP methods"),
        ("{resource: pods, verbs: [get], when: {feature: x}}", "not described under `features`"),
        ("{anyOf: [[]]}", "none of them empty"),
    ] {
        let error = need_error(need);
        assert!(error.starts_with("p.yaml:7: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn an_undecided_condition_keeps_its_need_but_cannot_prove_a_gap() {
    let needs = needs("{resource: pods, verbs: [get], when: {version: '<2'}}", "{}");
    assert_eq!(
        (needs[0].provenance.level, needs[0].provenance.undecided.as_deref()),
        (Level::Optional, Some("no version"))
    );
}

#[test]
fn a_false_condition_settles_an_undecided_one() {
    assert_eq!(needs("{resource: pods, verbs: [get], when: {version: '<2', enabled: --x}}", "{}"), []);
    let either = "{resource: pods, verbs: [get], when: {any: [{version: '<2'}, {enabled: --x}]}}";
    assert_eq!(needs(either, "{args: [--x]}")[0].provenance.level, Level::Required);
}

#[test]
fn a_lock_follows_its_flags() {
    let lock = "{leaderElection: {name: $(--id)}, namespaces: [$(--lock-ns)]}";
    let moved = needs(lock, "{args: [--id=x, --lock-ns, kube-system]}");
    assert_eq!(moved[0].scope, NeedScope::Namespaces(vec!["kube-system".into()]));
    assert!(matches!(&moved[0].requirement, Requirement::Resource { names, .. } if names == &["x"]));
    assert_eq!(needs(lock, "{}")[0].scope, NeedScope::Own);
}

#[test]
fn watched_namespaces_are_split_as_the_operator_splits_them() {
    let env = |value: &str| format!("{{env: [{{name: W, value: '{value}'}}]}}");
    assert_eq!(watching("watch: [{from: W}]", &env("a, b")), listed(&["a", " b"]));
    assert_eq!(watching("watch: [{from: W}]", &env("a,")), WatchRequest::Known(Watching::All));
    assert_eq!(
        watching("watch: [{from: W, trim: true, plusOwn: true}]", &env("a, b,")),
        listed(&["a", "b", "ops"])
    );
    assert_eq!(watching("watch: [{from: W, unset: own}]", "{}"), listed(&["ops"]));
}

#[test]
fn a_repeatable_flag_adds_up() {
    let body = "settings: {--ns: {repeatable: true}}\nwatch: [{from: --ns}]";
    assert_eq!(watching(body, "{args: [--ns=a, --ns, b]}"), listed(&["a", "b"]));
    assert_eq!(watching("watch: [{from: --ns}]", "{args: [--ns=a, --ns, b]}"), listed(&["b"]));
}

#[test]
fn an_unknown_version_matters_only_when_the_entries_disagree() {
    let body = "watch: [{when: {version: '<2'}, from: W, separator: ''}, {from: W}]";
    assert_eq!(watching(body, "{env: [{name: W, value: a}]}"), listed(&["a"]));
    let disputed = watching(body, "{env: [{name: W, value: 'a,b'}]}");
    assert!(matches!(disputed, WatchRequest::Known(Watching::Unknown(_))));
}
