//! Rights belong to an account, so every workload that runs as it counts.

use itertools::Itertools;

use crate::support::{Output, Plane, Plugin, account, deployment, file, folder, grant, plugin, rule};

/// For the image `team/NAME`, which lists this resource in its own namespace.
fn probe(name: &str, resource: &str) -> String {
    let text = format!(
        "{{apiVersion: rbac-probe/v1, kind: Probe, name: {name}, operator: {{images: [team/{name}]}}, watch: [{{is: own}}],
          reconcilers: [{{name: r, needs: [{{resource: {resource}, verbs: [list]}}]}}]}}"
    );
    format!("-p {}", file(&text).display())
}

/// A Job, a CronJob or a Pod that runs `image` as `account`. `metadata` has its name and namespace.
fn batch(kind: &str, metadata: &str, account: &str, image: &str) -> String {
    let pod = format!(
        "spec: {{serviceAccountName: {account}, restartPolicy: Never, containers: [{{name: main, image: '{image}'}}]}}"
    );
    let (version, spec) = match kind {
        "Pod" => ("v1", pod),
        "Job" => ("batch/v1", format!("spec: {{template: {{{pod}}}}}")),
        _ => (
            "batch/v1",
            format!("spec: {{schedule: '@daily', jobTemplate: {{spec: {{template: {{{pod}}}}}}}}}"),
        ),
    };
    format!("---\n{{apiVersion: {version}, kind: {kind}, metadata: {{{metadata}}}, {spec}}}\n")
}

fn offline(arguments: &str, manifests: &str) -> Plugin {
    plugin(&format!("{arguments} -n ops -f -")).stdin(manifests)
}

fn unused(excess: &Output) -> (Vec<String>, bool) {
    let found = excess.json();
    let resources =
        found["excess"].as_array().unwrap().iter().map(|row| row["resource"].as_str().unwrap().into());
    (resources.sorted().collect(), found["subjects"][0]["needsComplete"] == true)
}

#[test]
fn generate_and_excess_count_every_user_of_the_account() {
    let (main, backup) = (probe("main", "pods"), probe("backup", "secrets"));
    let second_deployment =
        deployment("ops", "image: team/backup").replacen("name: operator", "name: backup", 1);
    let others = ["Job", "CronJob", "Pod"].map(|kind| batch(kind, "name: backup", "operator", "team/backup"));
    for other in others.into_iter().chain([second_deployment]) {
        let manifests = account("ops", &rule("", "pods,secrets,services", "list"))
            + &deployment("ops", "image: team/main")
            + &other;
        for who in ["deploy/operator", "--sa operator"] {
            let run = |command: &str, probes: &str| offline(&format!("{command} {who} {probes}"), &manifests);
            let both = format!("{main} {backup}");
            assert_eq!(
                unused(&run("excess -o json", &both).exits(0)),
                (vec!["services".into()], true),
                "{other}"
            );
            run("generate", &both).exits(0).says("resources: [pods, secrets]");
            assert!(!unused(&run("excess -o json", &main).exits(0)).1, "{other}");
            run("generate", &main).exits(3).says("/backup needs is known");
        }
        offline(&format!("deploy/operator {main}"), &manifests).exits(0);
    }
}

#[test]
fn what_is_given_for_one_workload_is_not_taken_for_another_user_of_its_account() {
    let anonymous = file("{apiVersion: rbac-probe/v1, kind: Probe, name: p, informers: [{resource: pods}]}");
    let alone = account("ops", "") + &deployment("ops", "image: x");
    let generate = format!("generate deploy/operator --cluster-wide -p {}", anonymous.display());
    offline(&generate, &alone).exits(0);
    offline(&generate, &(alone + &batch("CronJob", "name: backup", "operator", "y"))).exits(3);
}

#[test]
fn generate_is_not_complete_for_a_caller_who_may_not_list_the_accounts_users() {
    let plane = Plane::shared();
    let sight = [rule("apps", "*", "get,list"), rule("", "serviceaccounts", "impersonate")].join(",");
    plane.apply(&(account("users-hidden", &sight) + &deployment("users-hidden", "image: team/main")));
    let generate = format!("generate deploy/operator -n users-hidden {}", probe("main", "pods"));
    plane.plugin(&generate).exits(0);
    plane.plugin_as("users-hidden:operator", &generate).exits(3).says("may not list jobs and cronjobs");
}

#[test]
fn jobs_and_cronjobs_are_named_selected_and_scanned() {
    let plane = Plane::shared();
    let labelled = |name: &str| format!("name: {name}, namespace: batches, labels: {{part: backup}}");
    let jobs = batch("CronJob", &labelled("nightly"), "operator", "team/backup")
        + &batch("Job", &labelled("once"), "operator", "team/backup");
    plane.apply(&(account("batches", "") + &jobs));
    let checked = |who: &str| {
        let report =
            plane.plugin(&format!("{who} -n batches -o json {}", probe("backup", "secrets"))).exits(1).json();
        report["assessments"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["workload"].as_str().unwrap())
            .sorted()
            .join(" ")
    };
    for (who, expected) in [
        ("cronjob/nightly", "cronjobs/nightly"),
        ("cj nightly", "cronjobs/nightly"),
        ("job/once", "jobs/once"),
    ] {
        assert_eq!(checked(who), format!("batches/{expected}"));
    }
    for who in ["-l part=backup", "--sa operator", "scan"] {
        assert_eq!(checked(who), "batches/cronjobs/nightly batches/jobs/once", "{who}");
    }
}

#[test]
fn a_job_that_has_succeeded_is_not_checked_but_keeps_its_rights() {
    let plane = Plane::shared();
    let job = batch("Job", "name: backup, namespace: hooked", "operator", "team/backup");
    plane.apply(
        &(account("hooked", &rule("", "pods", "list")) + &deployment("hooked", "image: team/main") + &job),
    );
    let main = probe("main", "pods");
    let run = |command: &str| plane.plugin(&format!("{command} --sa operator -n hooked --no-logs {main}"));
    run("check").exits(3);

    let time = "2026-01-01T00:00:00Z";
    let conditions =
        ["SuccessCriteriaMet", "Complete"].map(|it| serde_json::json!({"type": it, "status": "True"}));
    let status = serde_json::json!({"startTime": time, "completionTime": time, "conditions": conditions});
    let patch = serde_json::json!({"status": status});
    plane
        .kubectl("patch job backup -n hooked --subresource status --type merge -p")
        .arg(patch.to_string())
        .exits(0);
    run("check").exits(0);
    run(&format!("generate {}", probe("backup", "secrets"))).exits(0).says("secrets");
}

#[test]
fn a_charts_other_workload_stops_a_pass_if_it_is_granted_anything() {
    let chart = |other: &str| {
        account("ops", &rule("", "pods", "list")) + &deployment("ops", "image: team/main") + other
    };
    let check = |other: &str| offline(&format!("-o json {}", probe("main", "pods")), &chart(other));
    let helper = batch("CronJob", "name: helper", "helper", "team/helper");
    check(&helper).exits(0).says("granted nothing: cronjob/helper");
    for rules in [rule("", "secrets", "get"), String::new()] {
        let report = check(&(helper.clone() + &grant("ops", "helper", "ops:helper", &rules))).exits(3);
        assert_eq!(report.says("cronjob/helper").omissions(), ["unrecognised-input"]);
    }
}

#[test]
fn the_known_workloads_of_a_product_are_checked_by_their_own_probes() {
    let workload = |name: &str, image: &str| {
        let all =
            account("ops", "") + &deployment("ops", &format!("image: 'quay.io/jetstack/{image}:v1.19.0'"));
        format!("---{}", all.replace("operator", name))
    };
    let everything = |name: &str| grant("", name, &format!("ops:{name}"), &rule("*", "*", "*"));
    let both = workload("main", "cert-manager-controller") + &workload("injector", "cert-manager-cainjector");
    offline("check", &(both.clone() + &everything("main") + &everything("injector"))).exits(0);

    // What the arguments give is about the product's main workload.
    let report = offline("-o json --need get:nodes/stats", &(both + &everything("main"))).exits(1);
    let gaps = report.gaps();
    assert!(
        gaps.iter().any(|gap| gap.contains("apiservices")) && !gaps.concat().contains("nodes"),
        "{gaps:?}"
    );
}

#[test]
fn a_hook_job_is_judged_with_the_rbac_that_exists_only_for_it() {
    const HOOK: &str = "annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}";
    let chart = |job_account: &str, resources: &str| {
        let rbac = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: setup}}\n".to_owned()
            + &grant("ops", "setup", &format!("ops:{job_account}"), &rule("", resources, "list"));
        account("ops", "")
            + &deployment("ops", "image: team/main")
            + &rbac.replace("metadata: {", &format!("metadata: {{{HOOK}, "))
            + &batch("Job", &format!("name: setup, {HOOK}"), job_account, "team/setup")
    };
    let setup = format!("job/setup {}", probe("setup", "secrets"));
    offline(&setup, &chart("setup", "secrets")).exits(0);
    offline(&setup, &chart("setup", "pods")).exits(1);
    // What a hook grants to the operator's own account is gone when the operator runs.
    offline(&format!("deploy/operator {}", probe("main", "pods")), &chart("operator", "pods")).exits(1);
}

#[test]
fn a_bundles_grant_to_a_second_account_is_checked() {
    let csv = "{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: w.v1},
      spec: {installModes: [{type: AllNamespaces, supported: true}], install: {strategy: deployment, spec: {clusterPermissions:
        [{serviceAccountName: operator, rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]}]}}}}";
    let agent = grant("", "agent", "ops:agent", &rule("", "nodes", "list"));
    let bundle = folder(&[("manifests/csv.yaml", csv), ("manifests/agent.yaml", &agent)]);
    let cluster = grant("", "operator", "ops:operator", &rule("", "pods", "list"));
    let from = |manifests: &str| plugin("-o json -n ops -f - --from").arg(&bundle).stdin(manifests);
    assert_eq!(from(&cluster).exits(1).gaps(), ["list nodes @ no-rule"]);
    from(&(cluster + &agent)).exits(0);
}
