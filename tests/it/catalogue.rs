//! Each built-in probe covers what its operator was recorded asking for.
//!
//! A file of tests/recordings/ is `PROBE.MODE.yaml`. Its comments give the flags that stand for the
//! operator's settings, and the CRDs that were installed.

use itertools::Itertools;

use crate::support::{account, grant, plugin, root, rule};

fn comment<'a>(text: &'a str, key: &str) -> &'a str {
    text.lines().find_map(|line| line.strip_prefix(&format!("# {key}: "))).unwrap_or_default()
}

pub fn stub_crd(name: &str) -> String {
    let (plural, group) = name.split_once('.').unwrap();
    format!(
        "---\n{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {name}}},
  spec: {{group: {group}, names: {{plural: {plural}, kind: {plural}}}, scope: Namespaced, versions: [{{name: v1, served: true, subresources: {{status: {{}}}}}}]}}}}\n"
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
        let rbac =
            plugin(&format!("generate -p {name} {flags} --manifests -")).stdin(&cluster).exits(0).stdout;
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
