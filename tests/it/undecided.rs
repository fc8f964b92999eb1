//! What a run cannot know never becomes a pass, and a fix never claims more than it closes.

use crate::support::{Plugin, account, deployment, grant, plugin, rule};

/// The account has these rules at home. The operator's version is not known, nor is `$(HIDDEN)`.
fn run(rules: &str, probe: &str, arguments: &str) -> Plugin {
    let env =
        "[{name: WATCH_NAMESPACE, value: ops}, {name: HIDDEN, valueFrom: {secretKeyRef: {name: s, key: k}}}]";
    let manifests = account("ops", rules) + &deployment("ops", &format!("image: x, env: {env}"));
    let (_, path) = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep().unwrap();
    std::fs::write(&path, format!("{{apiVersion: rbac-probe/v1, kind: Probe, name: p, {probe}}}")).unwrap();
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
        check("fix --optional").exits(3).says("may grant more than is needed");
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
