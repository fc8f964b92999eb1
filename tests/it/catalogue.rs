//! Each built-in probe follows its operator's releases and settings, and covers what it was recorded asking for.
//!
//! A file of tests/recordings/ is `PROBE.MODE.yaml`. Its comments give the flags that stand for the
//! operator's settings, and the CRDs that were installed.

use itertools::Itertools;

use crate::support::{Plugin, account, deployment, grant, plugin, root, rule};

fn comment<'a>(text: &'a str, key: &str) -> &'a str {
    text.lines().find_map(|line| line.strip_prefix(&format!("# {key}: "))).unwrap_or_default()
}

pub fn stub_crd(name: &str) -> String {
    let (plural, group) = name.split_once('.').unwrap();
    format!(
        "---\n{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {name}}},
  spec: {{group: {group}, names: {{plural: {plural}, kind: {plural}}}, scope: Namespaced, versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}, subresources: {{status: {{}}}}}}]}}}}\n"
    )
}

#[test]
fn an_operator_that_adds_its_own_namespace_does_so_to_the_flags_list() {
    let check = plugin("--manifests - -p eck --sa ops:operator --watch-namespaces apps -o json")
        .stdin(account("ops", ""));
    assert_eq!(
        check.exits(1).json()["assessments"][0]["watching"]["namespaces"],
        serde_json::json!(["apps", "ops"])
    );
}

#[test]
fn a_release_that_calls_a_removed_api_fails_whatever_it_is_granted() {
    let manifests = account("ops", "") + &grant("", "all", "ops:operator", &rule("*", "*", "*"));
    let check = |version| {
        plugin("--manifests - -p jaeger-operator --sa ops:operator --operator-version")
            .arg(version)
            .stdin(&manifests)
    };
    check("1.33.0").exits(1).says("does not serve cronjobs.v1beta1.batch");
    check("1.22.1").exits(1).says("Upgrade to 1.34.0");
    check("1.38.0").exits(0);
}

/// An operator in `ops` with these rules cluster-wide.
fn install(container: &str, rules: &str) -> String {
    account("ops", "") + &grant("", "rights", "ops:operator", rules) + &deployment("ops", container)
}

fn check(manifests: &str) -> Plugin {
    plugin("deploy/operator -n ops --manifests - -o json").stdin(manifests)
}

/// What the Ingress provider watches besides the endpoints of Services, and these.
fn traefik(container: &str, more: &str) -> String {
    install(container, &rule("*", &format!("ingresses,ingressclasses,services,secrets,{more}"), "list,watch"))
}

fn traefik_ingress(image: &str, more: &str) -> String {
    traefik(&format!("image: '{image}', args: [--providers.kubernetesingress]"), more)
}

#[test]
fn each_release_is_held_to_its_own_needs() {
    check(&traefik_ingress("traefik:v2.11.0", "endpoints")).exits(0);
    check(&traefik_ingress("traefik:v3.7.9", "endpointslices,nodes")).exits(0);
    assert_eq!(
        check(&traefik_ingress("traefik:v2.11.0", "endpointslices,nodes")).exits(1).gaps(),
        ["list endpoints @ no-rule", "watch endpoints @ no-rule"]
    );
}

#[test]
fn outside_its_range_a_probe_gives_no_gap_and_no_pass() {
    for (image, more) in [("traefik:v1.7.34", "pods"), ("traefik:v9.0.0", "endpointslices,nodes")] {
        let manifests = traefik_ingress(image, more);
        let report = check(&manifests).arg("--need=list:secrets").exits(3);
        assert_eq!(report.checks("forbidden"), [""; 0]);
        assert_eq!(report.findings(), ["uncovered-version"]);
        assert_eq!(report.says("--pull always").omissions(), ["uncovered-release"]);
        check(&manifests).exits(3).says("--operator-version");
        plugin("generate --manifests - -n ops").stdin(&manifests).exits(3).says("needs is not known");
    }
    check(&traefik_ingress("traefik:v9.0.0", "endpointslices,nodes"))
        .arg("--operator-version=3.7.0")
        .exits(0);
}

#[test]
fn a_probe_for_the_release_takes_the_place_of_one_that_is_not() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let probe = "{apiVersion: rbac-probe/v1, kind: Probe, name: mine, informers: [{resource: secrets}]}";
    std::fs::write(&file, probe).unwrap();
    let report = check(&traefik_ingress("traefik:v9.0.0", "pods")).arg("-p").arg(file.path());
    report.arg("--strict").exits(0).says("so it was not used");
}

#[test]
fn an_unknown_release_passes_only_with_the_rights_of_every_covered_one() {
    check(&traefik_ingress("traefik:latest", "endpoints,endpointslices,nodes"))
        .exits(0)
        .says("version is not known");
    check(&traefik_ingress("traefik:latest", "endpointslices,nodes")).exits(3).says("--operator-version");
}

#[test]
fn a_rebuilds_tag_gives_the_upstream_release() {
    let rules =
        rule("*", "*", "get,list,watch") + "," + &rule("*", "ingresses/status,configmaps", "create,update");
    let rke2 = |tag| check(&install(&format!("image: 'rancher/nginx-ingress-controller:{tag}'"), &rules));
    rke2("nginx-1.2.1-hardened7").exits(0);
    let gaps = rke2("nginx-1.9.6-hardened1").exits(1).gaps();
    assert!(gaps.len() == 2 && gaps.iter().all(|gap| gap.contains("leases")), "{gaps:?}");
}

#[test]
fn any_option_of_a_traefik_provider_turns_it_on() {
    let crd =
        |settings| check(&traefik(&format!("image: 'traefik:v3.7.9', {settings}"), "endpointslices,nodes"));
    crd("args: [--providers.kubernetesCRD.allowCrossNamespace=true]").exits(1).says("ingressroutes");
    let variable = "env: [{name: TRAEFIK_PROVIDERS_KUBERNETESCRD_ALLOWCROSSNAMESPACE, value: 'true'}]";
    crd(variable).exits(1).says("ingressroutes");
    // Variables count only where there is no flag.
    crd(&format!("args: [--providers.kubernetesingress], {variable}")).exits(0);
}

#[test]
fn traefiks_default_file_takes_the_place_of_its_flags() {
    let with_volume = |volume: &str, providers: &str| {
        let container = "image: 'traefik:v3.7.9', args: [--providers.kubernetescrd], \
                         volumeMounts: [{name: static, mountPath: /etc/traefik}]";
        let manifests = traefik(container, "endpointslices,nodes")
            .replace("containers:", &format!("volumes: [{{name: static, {volume}}}], containers:"));
        check(&format!(
            "{manifests}---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: static}},
              data: {{traefik.yml: 'providers: {{{providers}: {{}}}}'}}}}"
        ))
    };
    with_volume("configMap: {name: static}", "kubernetesIngress").exits(0);
    with_volume("configMap: {name: static}", "kubernetesGateway").exits(1).says("httproutes");
    with_volume("secret: {secretName: static}", "kubernetesIngress")
        .exits(3)
        .says("/etc/traefik is not a ConfigMap");
}

#[test]
fn a_flag_that_names_an_object_gives_its_namespace() {
    let container = "image: 'ingress-nginx/controller:v1.15.1', args: [--publish-service=edge/front]";
    let rules = rule("*", "*", "list,watch,create,update") + "," + &rule("*", "pods,leases,ingresses", "get");
    assert_eq!(check(&install(container, &rules)).exits(1).gaps(), ["get services front @edge missing-verb"]);
}

#[test]
fn every_recorded_request_is_in_the_built_in_probe() {
    let paths = std::fs::read_dir(root("tests/recordings")).unwrap().map(|entry| entry.unwrap().path());
    let mut recorded = Vec::new();
    for path in paths.sorted() {
        let text = std::fs::read_to_string(&path).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap().split('.').next().unwrap().to_owned();
        let flags = comment(&text, "Recorded with");
        let word_after = |flag| flags.split(' ').skip_while(|word| *word != flag).nth(1).unwrap();
        let account =
            format!("{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {}}}}}\n", word_after("--sa"));
        let crds = comment(&text, "Served").split_terminator(", ").map(stub_crd).join("");
        let cluster = account + &crds;
        // It exits 3 for a partial probe, and prints what is known all the same.
        let rbac = plugin(&format!("generate -p {name} {flags} --manifests -")).stdin(&cluster).run().stdout;
        // A recording leaves out names, since they may be the sample's.
        let rbac = rbac.lines().filter(|line| !line.contains("resourceNames:")).join("\n");
        let flags = flags.split(" --").filter(|flag| !flag.starts_with("feature")).join(" --");
        let check = plugin(&format!("check {flags} --strict --manifests - -p")).arg(&path);
        check.stdin(cluster + &rbac).exits(0);
        recorded.push(name);
    }
    let probes = plugin("probes list -o json").exits(0).json();
    let claimed = probes.as_array().unwrap().iter().filter(|probe| probe["recorded"].is_array());
    let claimed = claimed.map(|probe| probe["name"].as_str().unwrap()).sorted().collect_vec();
    assert_eq!(recorded.iter().dedup().collect_vec(), claimed);
}
