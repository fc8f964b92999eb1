//! The team's file, and what a nightly job gets from its reports.

use serde_json::json;

use crate::support::{Plane, Plugin, account, deployment, file, folder, grant, operator, plugin, rule};

const PROBE: &str = "{apiVersion: rbac-probe/v1, kind: Probe, name: p, reconcilers: [{name: r, needs: [
  {resource: pods, verbs: [list]}, {resource: secrets, verbs: [get], when: {equals: {MODE: full}}}]}]}";

/// A run in a folder whose team's file has these keys for the workload, which may list pods.
fn run(arguments: &str, keys: &str) -> Plugin {
    let team = format!(
        "apiVersion: rbac-probe/v1\nkind: Config\nworkloads:\n  - name: ops/Deployment/operator\n{}",
        textwrap::indent(keys, "    ")
    );
    let manifests = account("ops", &rule("", "pods", "list"))
        + &deployment("ops", "image: x, env: [{name: WATCH_NAMESPACE, value: ops}]");
    let files = [(".rbac-probe.yaml", team.as_str()), ("all.yaml", &manifests), ("probes/p.yaml", PROBE)];
    plugin(&format!("{arguments} -n ops -f all.yaml")).dir(folder(&files))
}

#[test]
fn its_settings_reach_a_check_and_a_scan_and_flags_win() {
    for command in ["check operator", "scan"] {
        run(command, "probes: [probes/p.yaml]").exits(0).says(".rbac-probe.yaml");
        run(command, "probes: [probes/p.yaml]\nset: {MODE: full}").exits(1).says("get secrets");
        run(command, "probes: [probes/p.yaml]\nwatchNamespaces: [a]").exits(1).says("list pods, in a");
        run(command, "needs: ['get:nodes/metrics']").exits(1).says("nodes/metrics");
    }
    let keys = "probes: [probes/p.yaml]\nset: {MODE: full}\nwatchNamespaces: [a]";
    run("operator --set MODE=lean --watch-namespaces ops", keys).exits(0);
    run("operator", "probes: [probes/p.yaml]\nset: {MOED: 3, X: true}\nfeatures: [f]")
        .exits(0)
        .says("did you mean MODE?")
        .says("feature f");
}

#[test]
fn an_accepted_gap_is_shown_and_stops_no_pass_until_its_day() {
    let keys = |rest: &str| {
        format!("needs: ['list:pods', 'get,delete:secrets']\naccept:\n  - {{reason: Never runs., {rest}}}")
    };
    let both = keys("need: 'get,delete:Secret', until: 2999-01-01");
    run("operator", &both).exits(0).says("accepted: get and delete secrets, in ops: Never runs.");
    assert_eq!(run("operator -o json", &both).exits(0).json()["summary"]["accepted"], 2);
    assert!(!run("generate operator", &both).run().stdout.contains("secrets"));

    let one = keys("need: 'get:secrets'");
    run("operator", &one).exits(1).says("1 gap");
    assert!(run("fix operator", &one).exits(0).stdout.contains("verbs: [delete]"));
    run("operator", &keys("need: 'get,delete:secrets', until: 2020-01-01"))
        .exits(1)
        .says("ended on 2020-01-01");
    run("operator", &keys("need: '*:secrets'")).exits(1).says("matches nothing. See .rbac-probe.yaml:7");
}

#[test]
fn the_entry_that_a_report_gives_settles_the_run() {
    let rules = rule("", "*", "*");
    let manifests = account("ops", "")
        + &grant("", "operator", "ops:operator", &rules)
        + &deployment("ops", "image: x, args: [--extras]");
    let check = |arguments: &str| {
        let line = format!(
            "operator -n ops -f - {arguments} --from {}",
            operator("current/manager 1.26 amd64 plain")
        );
        plugin(&line).stdin(&manifests)
    };
    let report = check("-o wide").exits(1).stdout;
    let entry = &report[report.find("apiVersion").unwrap()..report.rfind("\nFAIL").unwrap()];
    assert!(entry.contains("at: manager/reconciler.go"), "{entry}");
    check(&format!("--config {}", file(entry).display())).exits(0);
    check(&format!("--config {}", file(&entry.replace("at: manager/", "at: other/")).display())).exits(3);
}

#[test]
fn a_mistake_in_it_is_told_with_its_line() {
    for (keys, words) in [
        ("watchNamespace: [a]", ":5: unknown key `watchNamespace`; did you mean watchNamespaces?"),
        ("accept: [{need: 'get:pods'}]", ":5: missing key `reason`"),
        ("accept: [{need: 'get:pods', reason: ' '}]", ":5: `reason` is empty"),
        ("accept: [{reason: a}]", "either `need` or `omission`"),
        ("accept: [{omission: unresolved-cal, reason: a}]", "did you mean unresolved-call?"),
        ("accept: [{need: 'get:pods', reason: a, until: 30.06.2027}]", "is no date"),
        ("needs: [pods]", "write VERBS:RESOURCE"),
        ("probes: [absent.yaml]", ":5: absent.yaml"),
        ("server: https://elsewhere", "unknown key `server`"),
    ] {
        run("operator", keys).exits(2).says(words);
    }
    plugin("--config absent.yaml -f -").exits(2).says("absent.yaml");
}

#[test]
fn a_diff_names_needs_versions_and_workloads() {
    let report = |image: &str, needs: &str| {
        let manifests =
            account("ops", &rule("*", "*", "*")) + &deployment("ops", &format!("image: '{image}'"));
        let line = format!("operator -n ops -f - -o json --watch-namespaces ops --need list:pods {needs}");
        file(&plugin(&line).stdin(manifests).exits(0).stdout)
    };
    let (old, new) = (report("x:1.0.0", "--need get:configmaps"), report("x:2.0.0", "--need get:secrets"));
    let diff = |arguments: &str, new| plugin(&format!("diff {arguments}")).arg(&old).arg(new).exits(0);
    diff("", &new)
        .says("from 1.0.0 to 2.0.0")
        .says("+ added ops:operator secrets get")
        .says("- dropped ops:operator configmaps get");
    diff("", &old).says("No change");
    let renamed =
        file(&std::fs::read_to_string(&old).unwrap().replace("deployments/operator", "deployments/other"));
    let changes = diff("-o json", &renamed).json();
    assert_eq!(changes["workloadsGone"], json!(["ops/deployments/operator"]));
    assert_eq!(changes["workloadsAdded"], json!(["ops/deployments/other"]));
}

#[test]
fn every_saved_format_names_its_cluster_and_its_time_and_no_credential() {
    let plane = Plane::shared();
    let kubeconfig = plane.kubeconfig_with(json!({}), json!({"token": plane.admin_token}));
    let time = regex::Regex::new(r"\d{4}-\d\d-\d\dT").unwrap();
    for format in ["json", "yaml", "wide", "markdown", "html", "junit", "sarif"] {
        let report = plugin(&format!("--need list:pods --cluster-wide -o {format}"))
            .env("KUBECONFIG", &kubeconfig)
            .exits(0)
            .stdout;
        assert!(report.contains(&plane.server) && time.is_match(&report), "{format}: {report:.2000}");
        assert!(!report.contains(&plane.admin_token));
    }
    let unreachable =
        plugin("--need list:pods -o json --server https://me:pw@127.0.0.1:1/x?token=t").exits(3);
    assert_eq!(unreachable.json()["cluster"], json!({"server": "https://127.0.0.1:1"}));
}
