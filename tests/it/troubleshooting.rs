//! Operators that no probe knows: logs, audit logs, roles, inference, `learn` and `scan`.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Front, Output, Plane, Reply, account, deployment, grant, plugin, refusal, root, rule};

#[test]
fn a_real_refusal_is_read_back_fixed_and_then_allowed() {
    let plane = Plane::shared();
    plane.apply(&account("refused", ""));
    let token = plane.token("refused:operator");
    let paths = ["/api/v1/namespaces/refused/pods/web-1", "/apis/apps/v1/deployments", "/metrics"];
    let log: String = paths
        .iter()
        .map(|path| {
            json!({"level": "error", "error": plane.request(&token, "GET", path, &Value::Null).1["message"]})
                .to_string()
                + "\n"
        })
        .collect();
    let output = plane.plugin("--from - -o json").stdin(&log).exits(1);
    assert!(
        ["get /metrics @", "get pods web-1 @refused", "list deployments.apps @"]
            .iter()
            .all(|gap| output.checks("forbidden").contains(&gap.to_string()))
    );
    output.says("\"origin\":{\"file\":\"(standard input)\",\"line\":3}");
    let fix = plane.plugin("fix --from -").stdin(&log).exits(0);
    assert!(!fix.says("not limited to pods \"web-1\"").stdout.contains("web-1"));
    plane.apply(&fix.stdout);
    plane.plugin("--from -").stdin(&log).exits(0);
}

#[test]
fn the_servers_own_audit_log_is_read_gzipped_and_by_subject() {
    let plane = Plane::shared();
    plane.apply(&account("audited", &rule("", "pods", "list")));
    plane.kubectl("get pods -n audited --as system:serviceaccount:audited:operator").exits(0);
    plane.request(
        &plane.token("audited:operator"),
        "POST",
        "/api/v1/namespaces/audited/configmaps",
        &json!({"metadata": {"name": "c"}}),
    );
    let check = || {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        plane
            .audit_log()
            .iter()
            .filter(|event| event["requestURI"].as_str().unwrap().contains("/audited"))
            .for_each(|event| writeln!(gzip, "{event}").unwrap());
        plane.plugin("--from - --sa audited:operator -o json").stdin(gzip.finish().unwrap()).run()
    };
    crate::support::eventually("the event is written", || check().code == 1);
    assert_eq!(
        (check().checks("allowed"), check().checks("forbidden")),
        (vec!["list pods @audited".into()], vec!["create configmaps @audited".into()])
    );
}

#[test]
fn a_role_manifest_is_a_promise_to_be_checked() {
    let plane = Plane::shared();
    plane.apply(&account("promised", &rule("", "pods", "list")));
    let promise = grant("promised", "operator", "promised:operator", &rule("", "pods", "list,watch"));
    assert_eq!(
        plane.plugin("--from - -o json").stdin(promise).exits(1).gaps(),
        ["watch pods @promised missing-verb"]
    );
}

#[test]
fn input_that_says_nothing_or_names_nobody_is_inconclusive() {
    let plane = Plane::shared();
    plane
        .plugin("--from -")
        .stdin(b"all is well \xff\n")
        .exits(3)
        .says("no need was found")
        .says("audit events");
    let anonymous = r#"{"msg":"Starting EventSource","controller":"x","source":"kind source: *v1.Secret"}"#;
    plane.plugin("--from -").stdin(anonymous).exits(3).says("--sa");
}

#[test]
fn a_renamed_image_still_shows_its_fault_by_inference() {
    for (story, image, gap) in [
        ("jaeger-cluster-wide", "jaegertracing/jaeger-operator", "list secrets @"),
        ("onepassword-watch-namespaces", "1password/onepassword-operator", "list namespaces @"),
    ] {
        let manifests = std::fs::read_to_string(root(&format!("examples/{story}/cluster.yaml")))
            .unwrap()
            .replace(&format!("image: {image}"), "image: renamed");
        let run = |command: &str| plugin(&format!("{command} --manifests -")).stdin(&manifests);
        assert!(
            run("check -o json").exits(3).says("inference alone").checks("forbidden").contains(&gap.into())
        );
        assert!(run("check -o json --strict").exits(1).gaps().contains(&format!("{gap} namespaced-grant")));
        run("fix").exits(3).says("# needed by: inferred (a guess)");
    }
}

#[test]
fn inference_does_not_nag_about_a_leader_election_role() {
    let election = [
        rule(",coordination.k8s.io", "configmaps,leases", "get,list,watch,create,update,patch,delete"),
        rule("", "events", "create,patch"),
    ];
    let manifests = [
        account("ops", &election.join(",")),
        grant("", "main", "ops:operator", &rule("", "pods", "list,watch")),
        deployment("ops", "image: x, args: [--leader-elect]"),
    ];
    let output = plugin("--manifests - --strict -o json").stdin(manifests.concat()).exits(3);
    assert_eq!((output.checks("allowed").len(), output.checks("forbidden").len()), (5, 0));
}

/// An operator that may list Pods, with these pods and their phases.
fn running(namespace: &str, pods: &[(&str, &str)]) -> &'static Plane {
    let plane = Plane::shared();
    plane.apply(&(account(namespace, &rule("", "pods", "list")) + &deployment(namespace, "image: x")));
    for (name, phase) in pods {
        let path = format!("/api/v1/namespaces/{namespace}/pods");
        let pod = json!({"metadata": {"name": name, "labels": {"app": "operator"}},
            "spec": {"serviceAccountName": "operator", "containers": [{"name": "main", "image": "x"}]}});
        assert_eq!(plane.request(&plane.admin_token, "POST", &path, &pod).0, 201);
        let status = json!({"status": {"phase": phase}});
        assert_eq!(
            plane.request(&plane.admin_token, "PATCH", &format!("{path}/{name}/status"), &status).0,
            200
        );
    }
    plane
}

/// The control plane has no kubelet, so `log` answers for it, given the request's path.
fn with_logs(namespace: &str, arguments: &str, status: i32, log: fn(&str) -> Reply) -> Output {
    let plane = Plane::shared();
    let front =
        Front::start(
            Some(plane),
            move |seen| if seen.path.contains("/log?") { log(&seen.path) } else { Reply::Pass },
        );
    let check = format!("deploy/operator -n {namespace} --watch-namespaces {namespace} -o json {arguments}");
    plane.plugin(&check).env("KUBECONFIG", front.kubeconfig(plane)).exits(status)
}

#[test]
fn a_workloads_current_and_previous_logs_and_its_events_are_read() {
    let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e", "namespace": "logs"}, "type": "Warning", "involvedObject": {"name": "thing", "namespace": "logs"}, "message": refusal("logs", "create", "services")});
    running("logs", &[("operator-1", "Running")]).apply(&event.to_string());
    let log = |path: &str| {
        Reply::Status(
            200,
            refusal("logs", "delete", if path.contains("previous=true") { "secrets" } else { "pods" }),
        )
    };
    assert_eq!(
        with_logs("logs", "", 1, log).checks("forbidden"),
        ["create services @logs", "delete pods @logs", "delete secrets @logs"]
    );
    with_logs("logs", "--need list:pods --no-logs", 0, log);
}

#[test]
fn a_log_that_fails_to_load_stops_a_pass_and_one_that_may_not_be_read_does_not() {
    running("no-logs", &[("operator-1", "Running")]);
    with_logs("no-logs", "--need list:pods", 0, |_| Reply::Status(200, String::new()));
    let failed = with_logs("no-logs", "--need list:pods", 3, |_| Reply::Status(500, String::new()));
    assert_eq!(failed.omissions(), ["unavailable"]);
    with_logs("no-logs", "--need list:pods", 0, |_| Reply::Status(403, String::new()))
        .says("logs could not be read");
}

#[test]
fn evicted_pods_do_not_hide_the_log_of_the_one_that_runs() {
    let names: Vec<String> = (0..12).map(|number| format!("a-{number}")).collect();
    let mut pods: Vec<_> = names.iter().map(|name| (name.as_str(), "Failed")).collect();
    pods.push(("z", "Running"));
    running("evicted", &pods);
    let log = |path: &str| {
        Reply::Status(
            200,
            if path.contains("/z/") { refusal("evicted", "get", "secrets") } else { String::new() },
        )
    };
    assert_eq!(
        with_logs("evicted", "--need list:pods", 1, log).checks("forbidden"),
        ["get secrets @evicted"]
    );
}

#[test]
fn learn_prints_a_probe_that_finds_the_same_gaps() {
    let log = format!("Failed to watch *v1.Pod: failed to list *v1.Pod: {}", refusal("ops", "list", "pods"));
    let probe = plugin("learn --from - --watch-namespaces ops").stdin(log).exits(0);
    probe.says("informers: - resource: pods");
    let manifests = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&manifests, account("other", "")).unwrap();
    let check =
        plugin("--sa other:operator -p - --watch-namespaces team -o json --manifests").arg(manifests.path());
    assert_eq!(
        check.stdin(probe.stdout).exits(1).checks("forbidden"),
        ["list pods @team", "watch pods @team"]
    );
}

#[test]
fn a_scan_judges_each_operator_and_counts_the_rest() {
    let story = |name: &str| format!("--manifests examples/{name}/cluster.yaml");
    let unknown = [account("ops", &rule("", "pods", "list,watch")), deployment("ops", "image: x")].concat();
    let others = [
        deployment("web", "image: x").replace("name: operator,", "name: web,"),
        deployment("bad", "image: x, args: {}"),
    ]
    .concat();
    let scan = |arguments: String| {
        plugin(&format!("scan -A --manifests - {arguments}")).stdin([unknown.as_str(), &others].concat())
    };
    let all =
        scan(format!("{} {}", story("jaeger-helm-cluster-role"), story("habitat-one-namespace"))).exits(1);
    all.says("of 4 operators, 1 failed, 1 passed and 2 inconclusive")
        .says("fix deploy/jaeger-operator -n jaeger-helm");
    all.says("Passed over 1 workload").says("Deployment bad/operator");
    assert!(scan(story("habitat-one-namespace")).exits(3).stdout.starts_with("INCONCLUSIVE"));
    scan(String::new()).exits(3);
}

#[test]
fn a_scan_reads_the_cluster_once_however_many_accounts_share_a_name() {
    let plane = Plane::start(&[], &[]);
    let workloads = (0..20).map(|number| format!("team-{number}")).map(|namespace| {
        let nodes = grant("", &namespace, &format!("{namespace}:operator"), &rule("", "nodes", "get"));
        account(&namespace, &rule("", "pods", "list,watch"))
            + &nodes
            + &deployment(&namespace, "image: x, env: [{name: WATCH_NAMESPACE, value: ''}]")
    });
    plane.apply(&workloads.collect::<Vec<_>>().join("---\n"));
    let front = Front::start(Some(&plane), |_| Reply::Pass);
    plane.plugin("scan -A --strict").env("KUBECONFIG", front.kubeconfig(&plane)).exits(1).says("20 failed");
    assert_eq!(
        front.count(|seen| seen.path == "/apis" || seen.path.contains("/rbac.authorization.k8s.io/v1/")),
        5
    );
    assert_eq!(front.count(|seen| seen.path.contains("/serviceaccounts/")), 40);
}

#[test]
fn a_request_that_is_refused_after_authorization_is_a_gap_whose_fix_lets_it_through() {
    let plane = Plane::shared();
    let rules = [
        rule("rbac.authorization.k8s.io", "roles", "create"),
        rule("", "configmaps", "patch"),
        rule("admissionregistration.k8s.io", "validatingadmissionpolicies", "create"),
    ];
    plane.apply(&(account("late-403", "") + &grant("", "late-403", "late-403:operator", &rules.join(","))));
    let token = plane.token("late-403:operator");
    let role = json!({"metadata": {"name": "r"}, "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]});
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}});
    let matches = json!({"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]});
    let policy = json!({"metadata": {"name": "late-403"}, "spec": {"paramKind": {"apiVersion": "v1", "kind": "Service"},
        "matchConstraints": matches, "validations": [{"expression": "true"}]}});
    for (method, path, body) in [
        ("POST", "/apis/rbac.authorization.k8s.io/v1/namespaces/late-403/roles", role),
        ("PATCH", "/api/v1/namespaces/late-403/configmaps/c?fieldManager=test", map),
        ("POST", "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies?dryRun=All", policy),
    ] {
        match plane.request(&token, method, path, &body).0 {
            // Admission policies came in 1.30.
            404 => continue,
            status => assert!([403, 422].contains(&status), "{path}: {status}"),
        }
        let event = || {
            plane
                .audit_log()
                .into_iter()
                .find(|it| it["requestURI"] == path && it["stage"] == "ResponseComplete")
        };
        crate::support::eventually("the event is written", || event().is_some());
        let run =
            |command: &str| plane.plugin(&format!("{command} --from -")).stdin(event().unwrap().to_string());
        run("check").exits(1);
        plane.apply(&run("fix").exits(0).stdout);
        assert_eq!(plane.request(&token, method, path, &body).0, 201, "{path}");
    }
}

#[test]
fn a_401_in_the_log_stops_a_pass_even_beside_a_complete_probe() {
    let check = |arguments: &str| {
        plugin(&format!("deploy/habitat-operator -n habitat --manifests examples/habitat-one-namespace/cluster.yaml --from - {arguments}"))
            .stdin("failed to list *v1.Pod: Unauthorized")
    };
    check("").exits(3).says("no grant will help");
    check("--accept not-authenticated").exits(0);
}

#[test]
fn the_release_of_kubernetes_decides_what_is_served_offline() {
    let manifests = account("ops", "") + &grant("", "all", "ops:operator", &rule("*", "*", "*"));
    let check = |arguments: &str| {
        plugin(&format!("--sa ops:operator --need list:mutatingadmissionpolicies.admissionregistration.k8s.io --manifests - {arguments}")).stdin(&manifests)
    };
    check("").exits(0);
    check("--kube-version v1.36.1 -o wide").exits(0).says("new Kubernetes 1.36");
    check("--kube-version 1.35").exits(1).says("does not serve");
    check("--kube-version 1.9").exits(2).says("from 1.25 on");
}

#[test]
fn offline_serves_what_this_release_of_the_api_server_does() {
    let plane = Plane::start(&[], &[]);
    let version = plane.request(&plane.admin_token, "GET", "/version", &Value::Null).1["gitVersion"].clone();
    let arguments = "--sa default:default --need list:*.* --cluster-wide -o json";
    let offline =
        plugin(&format!("{arguments} --kube-version {version} --manifests -")).stdin(account("other", ""));
    assert_eq!(offline.exits(1).checks("forbidden"), plane.plugin(arguments).exits(1).checks("forbidden"));
}
