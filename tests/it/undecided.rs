//! What a run cannot know never becomes a pass, and a fix never claims more than it closes.

use crate::support::{Plane, Plugin, account, deployment, eventually, file, grant, plugin, rule};

/// The account has these rules at home. The operator's version is not known, nor is `$(HIDDEN)`.
fn run(rules: &str, probe: &str, arguments: &str) -> Plugin {
    let env =
        "[{name: WATCH_NAMESPACE, value: ops}, {name: HIDDEN, valueFrom: {secretKeyRef: {name: s, key: k}}}]";
    let manifests = account("ops", rules) + &deployment("ops", &format!("image: x, env: {env}"));
    let path = file(&format!("{{apiVersion: rbac-probe/v1, kind: Probe, name: p, {probe}}}"));
    plugin(&format!("{arguments} --manifests - -p")).arg(path).stdin(manifests)
}

fn needs(needs: &str) -> String {
    format!("reconcilers: [{{name: r, needs: [{needs}]}}]")
}

#[test]
fn what_depends_on_an_unknown_version_is_open_until_it_is_given() {
    let new = "when: {version: '>=2.0.0'}";
    let (pods, secrets) = ("resource: pods, verbs: [list]", "resource: secrets, verbs: [list]");
    for probe in [
        needs(&format!("{{anyOf: [[{{{secrets}}}], [{{{pods}, {new}}}]]}}")),
        needs(&format!("{{anyOf: [[{{{secrets}, when: {{version: '<2.0.0'}}}}], [{{{pods}, {new}}}]]}}")),
        format!("watch: [{{{new}, from: WATCH_NAMESPACE}}], {}", needs(&format!("{{{pods}}}"))),
    ] {
        let check = |arguments| run(&rule("", "pods", "list"), &probe, arguments);
        check("").exits(3).says("--operator-version");
        check("--strict").exits(3);
        let warning =
            if probe.starts_with("watch") { "left out list pods" } else { "may grant more than is needed" };
        check("fix --optional").exits(3).says(warning);
        check("--operator-version 1.0.0").exits(1);
        check("--operator-version 2.0.0").exits(0);
    }
}

#[test]
fn a_copy_of_a_role_that_is_not_known_is_no_pass() {
    let rules = rule("rbac.authorization.k8s.io", "roles", "create,escalate");
    let check = |arguments| run(&rules, &needs("{role: {copies: $(HIDDEN)}}"), arguments);
    check("").exits(3).says("--set");
    check("--set HIDDEN=absent").exits(3).says("ClusterRole absent");
    check("--set HIDDEN=view").exits(0);
}

#[test]
fn each_role_of_a_list_is_checked() {
    let bind = "{apiGroups: ['*'], resources: [clusterroles], resourceNames: [view], verbs: [bind]}";
    let rules = format!("{bind}, {}", rule("*", "rolebindings", "create"));
    let check = |arguments| run(&rules, &needs("{roleBinding: {clusterRole: $(HIDDEN)}}"), arguments);
    check("--set HIDDEN=view").exits(0);
    check("--set HIDDEN=view,admin").exits(1);
}

#[test]
fn two_versions_of_a_resource_are_judged_apart() {
    let [old, new] =
        ["v1beta1", "v1"].map(|version| format!("{{resource: cronjobs.{version}.batch, verbs: [get]}}"));
    let check = |probe: String| run(&rule("batch", "cronjobs", "get"), &needs(&probe), "");
    check(format!("{new}, {old}")).exits(1);
    check(format!("{{anyOf: [[{old}], [{new}]]}}")).exits(0);
}

#[test]
fn a_probe_that_knows_the_watch_setting_outranks_convention() {
    let check = run("", &needs("{path: /version, verbs: [get]}"), "-o json").arg("-p").arg("olm");
    assert_eq!(check.exits(1).json()["assessments"][0]["watching"]["mode"], "all");
}

#[test]
fn a_fix_does_not_claim_what_it_cannot_close() {
    let fix = |need, form| run("", &needs(need), &format!("fix -o {form}"));
    fix("{resource: configmaps/status, verbs: [update]}", "yaml")
        .exits(1)
        .says("does not serve configmaps/status");
    let foreign = "{resource: configmaps, verbs: [get], namespaces: [kube-system]}";
    fix(foreign, "csv").exits(1).says("-o yaml closes it");
    fix(foreign, "yaml").exits(0);
}

#[test]
fn a_wildcard_in_a_role_promises_nothing_cluster_scoped() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, account("ops", &rule("*", "*", "*"))).unwrap();
    plugin("fix --manifests").arg(file.path()).arg("--from").arg(file.path()).exits(0).says("Nothing to fix");
}

#[test]
fn an_upgrade_loses_the_grants_of_the_csv_that_it_replaces() {
    let path = crate::support::root("examples/olm-bundle/widgets.clusterserviceversion.yaml");
    let old = grant("", "old", "ops:operator", &rule("", "secrets", "list"))
        .replace("metadata: {name: old", "metadata: {labels: {olm.owner: widgets.v0.9.0}, name: old");
    let check = |replaces: &str, arguments: &str| {
        let csv = std::fs::read_to_string(&path).unwrap().replacen(
            "\nspec:\n",
            &format!("\nspec:\n  replaces: {replaces}\n"),
            1,
        );
        plugin(&format!("--manifests - -n ops --need list:secrets {arguments}")).stdin(csv + &old)
    };
    check("other.v0.9.0", "").exits(0);
    check("widgets.v0.9.0", "").exits(1);
    check("other.v0.9.0", "csv/widgets.v1.0.0 --sa ops:nobody").exits(2).says("--installer");
}

#[test]
fn fix_does_not_pass_where_check_proves_nothing() {
    let optional = needs("{resource: pods, verbs: [list], optional: true}");
    for command in ["check", "fix"] {
        run(&rule("", "pods", "list"), &optional, command).exits(3).says("No check is required");
    }
}

#[test]
fn an_operator_that_refuses_to_start_fails() {
    let probe = format!("watch: [{{from: UNSET, unset: exit}}], {}", needs("{path: /version, verbs: [get]}"));
    assert_eq!(run("", &probe, "-o json").exits(1).findings(), ["invalid-setting"]);
    run("", &probe, "--set UNSET=ops").exits(0);
}

#[test]
fn offline_an_absent_crd_does_not_show_that_it_is_not_served() {
    let widgets = "{resource: widgets.example.com, verbs: [list], when: {served: widgets.example.com}}";
    let probe = needs(&format!("{{path: /version, verbs: [get]}}, {widgets}"));
    run("", &probe, "").exits(3).says("--include-crds");
    run("", &probe, "--set widgets.example.com=false").exits(0);
    run(&rule("example.com", "widgets", "list"), &probe, "").exits(0);
}

#[test]
fn offline_an_absent_namespace_does_not_show_that_none_matches() {
    let probe = needs("{path: /version, verbs: [get]}, {resource: secrets, verbs: [list]}");
    run("", &probe, "--watch-selector team=a").exits(3).says("labelled team=a");
}

#[test]
fn an_api_that_does_not_answer_may_still_be_served() {
    let plane = Plane::start(&[], &[]);
    let dead = "---\n{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example.com},
        spec: {group: dead.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1,
               insecureSkipTLSVerify: true, service: {namespace: ops, name: absent}}}\n";
    plane.apply(&account("ops", ""));
    let widgets =
        "{resource: widgets.dead.example.com, verbs: [list], when: {served: widgets.dead.example.com}}";
    let needs = needs(&format!("{{path: /version, verbs: [get]}}, {widgets}"));
    let probe = file(&format!("{{apiVersion: rbac-probe/v1, kind: Probe, name: p, {needs}}}"));
    let check = || plane.plugin("--sa ops:operator -p").arg(&probe);
    check().exits(0);
    plane.apply(dead);
    eventually("the API is registered", || check().run().code != 0);
    check().exits(3).says("dead.example.com is registered, but does not answer");
}

#[test]
fn a_bound_aggregated_role_is_a_promise_of_its_parts() {
    let promise = grant("", "all", "ops:operator", "")
        .replace("rules: []", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {into: all}}]}")
        + &format!(
            "---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: part, labels: {{into: all}}}}, rules: [{}]}}",
            rule("", "nodes", "list")
        );
    let check = plugin("--from - -o json --manifests").arg(file(&account("ops", ""))).stdin(promise);
    assert_eq!(check.exits(1).checks("forbidden"), ["list nodes @"]);
}

#[test]
fn generate_keeps_a_reconciler_that_is_named_installer() {
    let probe =
        "reconcilers: [{name: installer, serviceAccount: helper, needs: [{resource: nodes, verbs: [list]}]}]";
    run("", probe, "generate").exits(0).says("name: helper").says("nodes");
}

#[test]
fn the_library_refuses_an_empty_list_of_watched_namespaces() {
    let run = rbac_probe::Run::new("ops", "sa/operator").manifests(file(&account("ops", "")));
    let error = run.watch_namespaces([""; 0]).check().unwrap_err();
    assert!(error.to_string().contains("the list of watched namespaces is empty"), "{error}");
}
