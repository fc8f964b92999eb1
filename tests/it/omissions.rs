//! What a source of needs could not read stops a pass, and every command says so.

use std::io::Write;

use itertools::Itertools;
use serde_json::json;

use crate::support::{Plugin, account, deployment, file, folder, grant, plugin, refusal, rule};

const CUT_SHORT: &str =
    r#"secrets is forbidden: User "system:serviceaccount:ops:operator" cannot list resou"#;

/// For an account that may list Pods at home, and is known to need that.
fn run(arguments: &str) -> Plugin {
    let manifests = file(&account("ops", &rule("", "pods", "list")));
    plugin(&format!("{arguments} --sa ops:operator --need list:pods --watch-namespaces ops --manifests"))
        .arg(manifests)
}

fn omissions_of(input: impl AsRef<[u8]>) -> Vec<String> {
    run("--from - -o json").stdin(input).exits(3).omissions()
}

fn audit_event(verb: &str, resource: &str, namespace: &str) -> String {
    let event = json!({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "0", "stage": "ResponseComplete",
        "verb": verb, "user": {"username": "system:serviceaccount:ops:operator"},
        "objectRef": {"resource": resource, "namespace": namespace},
    });
    format!("{event}\n")
}

#[test]
fn every_format_shows_an_omission_and_only_its_own_kind_waives_it() {
    let check = |arguments: &str| run(&format!("--from - {arguments}")).stdin(CUT_SHORT);
    for format in ["table", "wide", "json", "yaml", "markdown", "junit", "sarif", "html"] {
        check(&format!("-o {format}")).exits(3).says("unreadable-line");
        check(&format!("-o {format} --accept unreadable-line")).exits(0).says("unreadable-line");
    }
    check("--accept limit-reached").exits(3).says("--accept unreadable-line");
    check("--accept all").exits(2).says("unreadable-line");
}

#[test]
fn every_command_prints_an_omission() {
    for (command, status) in [("fix", 3), ("generate", 3), ("excess", 0), ("excess -o json", 0)] {
        run(&format!("{command} --from -")).stdin(CUT_SHORT).exits(status).says("unreadable-line");
    }
    let log = format!("{}\n{CUT_SHORT}", refusal("ops", "list", "pods"));
    plugin("learn --from -").stdin(log).exits(0).says("unreadable-line");
}

#[test]
fn a_proven_gap_outweighs_an_omission() {
    let log = format!("{}\n{CUT_SHORT}", refusal("ops", "delete", "pods"));
    assert_eq!(run("--from - -o json").stdin(log).exits(1).omissions(), ["unreadable-line"]);
}

#[test]
fn a_clean_log_omits_nothing() {
    assert!(
        run("--from - -o json")
            .stdin("{\"level\":\"info\",\"msg\":\"started\"}\n")
            .exits(0)
            .omissions()
            .is_empty()
    );
}

#[test]
fn a_broken_audit_line_is_an_omission() {
    let allowed = audit_event("list", "pods", "ops");
    run("--from -").stdin(&allowed).exits(0);
    let broken = audit_event("list", "secrets", "ops").replace("\"objectRef\":", "\"objectRef\"");
    assert_eq!(omissions_of(format!("{allowed}{broken}{allowed}")), ["unreadable-line"]);
}

#[test]
fn a_logged_informer_on_a_kind_that_is_not_served_is_an_omission() {
    let line = r#"{"msg":"Starting EventSource","controller":"x","source":"kind source: *v1.Widget"}"#;
    assert_eq!(omissions_of(line), ["unresolved-kind"]);
}

#[test]
fn an_input_that_is_not_recognised_is_an_omission() {
    let values = file("replicas: 1\n");
    assert_eq!(run("-o json").arg("--from").arg(values).exits(3).omissions(), ["unrecognised-input"]);
    let mut zip = b"PK\x03\x04".to_vec();
    let mut packer = flate2::write::DeflateEncoder::new(&mut zip, flate2::Compression::best());
    for number in 0..100 {
        writeln!(packer, "{}", refusal("ops", "list", &format!("kind{number}s"))).unwrap();
    }
    drop(packer);
    assert_eq!(omissions_of(zip), ["unrecognised-input"]);
}

#[test]
fn a_log_with_the_fields_of_an_audit_event_is_still_read_as_a_log() {
    let lookalike = json!({"level": "info", "requestURI": "/validate", "username": "a", "verb": "POST"});
    let log = format!("{lookalike}\n{}\n", json!({"error": refusal("ops", "list", "secrets")}));
    assert_eq!(run("--from - -o json").stdin(log).exits(1).checks("forbidden"), ["list secrets @ops"]);
}

#[test]
fn names_past_the_limit_are_an_omission_even_after_the_fix() {
    let named =
        |number| refusal("ops", "get", "secrets").replacen("secrets", &format!("secrets \"s{number}\""), 1);
    let log = file(&(0..201).map(named).join("\n"));
    let fix = run("fix").arg("--from").arg(&log);
    let fix = fix.exits(3).says("limit of 200 names").stdout.clone();
    let after = run(&format!("-o json --from {} --manifests -", log.display())).stdin(fix).exits(3);
    assert_eq!((after.gaps().len(), after.omissions()), (0, vec!["limit-reached".into()]));
}

#[test]
fn needs_past_the_limit_are_an_omission() {
    let log: String =
        (0..25_001).map(|number| audit_event("list", "pods", &format!("team-{number}"))).collect();
    let everywhere =
        file(&(account("ops", "") + &grant("", "all", "ops:operator", &rule("", "pods", "list"))));
    plugin("--from - --manifests").arg(everywhere).stdin(log).exits(3).says("limit of 25000 different needs");
}

#[test]
fn a_refusal_that_may_be_anybodys_is_an_omission() {
    let manifests =
        [account("a", &rule("", "pods", "list")), account("b", &rule("", "pods", "list"))].join("---\n");
    let check = |log: &str| plugin("--from - --manifests").arg(file(&manifests)).stdin(log);
    let granted = format!("{}\n{}\n", refusal("a", "list", "pods"), refusal("b", "list", "pods"));
    check(&granted).exits(0);
    check(&format!("{granted}Failed to watch *v1.Secret: unknown (get secrets)\n")).exits(3).says("--sa");
}

#[test]
fn a_folder_with_go_source_also_has_its_logs_read() {
    let dir = folder(&[("main.go", "package main\n"), ("operator.log", &refusal("ops", "delete", "pods"))]);
    let output = run(&format!("-o json --from {}", dir.display())).exits(1);
    assert_eq!(output.checks("forbidden"), ["delete pods @ops"]);
}

#[test]
fn a_workload_of_the_account_that_cannot_be_read_is_an_omission() {
    let healthy = [
        account("ops", ""),
        grant("", "all", "ops:operator", &rule("*", "*", "*")),
        deployment("ops", "image: '1password/onepassword-operator:1.12.0'"),
    ]
    .concat();
    let healthy = healthy + &crate::catalogue::stub_crd("onepassworditems.onepassword.com");
    let check = |manifests: &str| plugin("--sa ops:operator -o json --manifests -").stdin(manifests);
    check(&healthy).exits(0);
    let broken = deployment("ops", "image: x, args: {}").replace("name: operator,", "name: second,");
    assert_eq!(check(&(healthy + &broken)).exits(3).omissions(), ["unrecognised-input"]);
}

#[test]
fn a_second_operator_does_not_pass_by_being_shipped_beside_the_first() {
    let known = "--manifests examples/habitat-one-namespace/cluster.yaml";
    plugin(known).exits(0);
    let second =
        account("ops", &rule("", "pods", "list,watch")) + &deployment("ops", "image: example.com/other");
    plugin(&format!("{known} --manifests -")).stdin(second).exits(3).says("deploy/operator");
}

#[test]
fn a_second_probe_keeps_its_own_watch_scope() {
    let probe = |name: &str, watch: &str, resource: &str| {
        file(&format!(
            "{{apiVersion: rbac-probe/v1, kind: Probe, name: {name}, operator: {{images: [a/{name}]}},
              watch: [{{is: {watch}}}], informers: [{{resource: {resource}}}]}}"
        ))
    };
    let manifests = account("ops", &rule("", "configmaps,secrets", "list,watch"))
        + &deployment("ops", "image: a/sidecar}, {name: second, image: a/operator");
    let check =
        plugin("deploy/operator -n ops -o json --manifests - -p").arg(probe("sidecar", "own", "configmaps"));
    let output = check.arg("-p").arg(probe("operator", "all", "secrets")).stdin(manifests).exits(1);
    assert_eq!(output.checks("forbidden"), ["list secrets @", "watch secrets @"]);
}

#[test]
fn watch_settings_that_disagree_both_count() {
    let container = "image: x, args: [--watch-namespaces=team], env: [{name: WATCH_NAMESPACE, value: ops}]";
    let manifests = account("ops", &rule("", "pods", "list")) + &deployment("ops", container);
    let output = plugin("--need list:pods -o json --manifests -").stdin(manifests).exits(1);
    assert_eq!(output.checks("forbidden"), ["list pods @team"]);
}

#[test]
fn excess_says_when_the_needs_are_not_known_to_be_complete() {
    let probe = |more: &str| {
        file(&format!(
            "{{apiVersion: rbac-probe/v1, kind: Probe, name: p, informers: [{{resource: pods}}], {more}}}"
        ))
    };
    let is_complete = |arguments: String| {
        let excess = run(&format!("excess -o json {arguments}")).stdin(CUT_SHORT).exits(0);
        excess.stdout.contains("\"needsComplete\": true") || excess.stdout.contains("\"needsComplete\":true")
    };
    assert!(is_complete(format!("-p {}", probe("").display())));
    assert!(!is_complete(format!("-p {} --from -", probe("").display())));
    assert!(!is_complete(format!("-p {}", probe("established: {recorded: ['1.0']}").display())));
}

#[test]
fn excess_does_not_take_one_workloads_probe_for_those_of_the_account() {
    let known = account("ops", "") + &deployment("ops", "image: '1password/onepassword-operator:1.12.0'");
    let second = deployment("ops", "image: x").replace("name: operator,", "name: second,");
    let excess =
        |manifests: &str| plugin("excess --sa ops:operator -o yaml --manifests -").stdin(manifests).exits(0);
    excess(&known).says("needsComplete: true");
    excess(&(known + &second)).says("needsComplete: false");
}
