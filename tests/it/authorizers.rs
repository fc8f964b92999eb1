//! Real API servers with other authorizers than RBAC, and runs large enough for the shortcut.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Front, Output, Plane, Reply, Seen, account, deployment, grant, rule};

/// It denies Secrets, allows Services, fails on ConfigMaps, and has no opinion of the rest.
fn webhook(seen: &Seen) -> Reply {
    let mut review: Value = serde_json::from_str(&seen.body).unwrap();
    let is_operator = review["spec"]["user"].as_str().unwrap().ends_with(":operator");
    review["status"] = match review["spec"]["resourceAttributes"]["resource"].as_str().filter(|_| is_operator)
    {
        Some("secrets") => json!({"allowed": false, "denied": true, "reason": "by policy"}),
        Some("services") => json!({"allowed": true, "reason": "by the hook"}),
        Some("configmaps") => return Reply::Status(400, String::new()),
        _ => json!({"allowed": false}),
    };
    Reply::Status(200, review.to_string())
}

fn assert_verdicts_under(order: &str, secrets: &str) {
    let hook = Front::start(None, webhook);
    let config = tempfile::NamedTempFile::new().unwrap();
    let text = json!({"clusters": [{"name": "c", "cluster": hook.cluster}], "contexts": [{"name": "c", "context": {"cluster": "c"}}], "current-context": "c"});
    std::fs::write(&config, text.to_string()).unwrap();
    let plane = Plane::start(
        &[("AUTHZ", order)],
        &[
            "--authorization-webhook-version",
            "v1",
            "--authorization-webhook-config-file",
            config.path().to_str().unwrap(),
        ],
    );
    let rules = [rule("", "secrets,pods", "list"), rule("rbac.authorization.k8s.io", "roles", "create")];
    plane.apply(&account("hooked", &rules.join(",")));
    let (token, check) =
        (plane.token("hooked:operator"), "--sa hooked:operator --watch-namespaces hooked -o json");
    let expected = [
        ("secrets", secrets),
        ("services", "allowed"),
        ("configmaps", "unknown"),
        ("pods", "allowed"),
        ("endpoints", "forbidden"),
    ];
    let needs = expected.iter().map(|(resource, _)| format!("--need list:{resource}")).join(" ");
    // The second is large enough for rules reviews, which are incomplete here.
    for extra in ["", "--need *:*.*"] {
        let output = plane.plugin(&format!("{check} {needs} {extra}")).exits(1);
        for (resource, result) in expected {
            assert!(
                output.checks(result).contains(&format!("list {resource} @hooked")),
                "{resource} is not {result}"
            );
            let (status, _) =
                plane.request(&token, "GET", &format!("/api/v1/namespaces/hooked/{resource}"), &Value::Null);
            assert_eq!(
                status,
                [("allowed", 200), ("forbidden", 403), ("unknown", 500)]
                    .iter()
                    .find(|(name, _)| *name == result)
                    .unwrap()
                    .1
            );
        }
        assert!(!output.stdout.contains("rules-review"));
        assert_eq!(
            output.gaps().contains(&"list secrets @hooked denied-by-authorizer".into()),
            secrets == "forbidden"
        );
    }
    let granting = |resource| {
        format!(
            "{{apiVersion: rbac-probe/v1, kind: Probe, name: p, reconcilers: [{{name: r, needs: [{{role: {{rules: [{}]}}}}]}}]}}",
            rule("", resource, "list")
        )
    };
    assert_eq!(
        plane.plugin(&format!("{check} -p -")).stdin(granting("services")).exits(1).gaps(),
        ["list services @hooked escalation"]
    );
    plane.plugin(&format!("{check} -p -")).stdin(granting("secrets")).exits(0);
}

#[test]
fn a_webhook_before_rbac_has_the_last_word() {
    assert_verdicts_under("Webhook,RBAC", "forbidden");
}

#[test]
fn a_webhook_after_rbac_cannot_deny_what_rbac_allows() {
    assert_verdicts_under("RBAC,Webhook", "allowed");
}

#[test]
fn always_allow_gets_a_warning() {
    let plane = Plane::start(&[("AUTHZ", "RBAC,AlwaysAllow")], &[]);
    plane.apply(&account("open", ""));
    assert_eq!(
        plane.plugin("--sa open:operator --need list:pods -o json").exits(0).findings(),
        ["always-allow"]
    );
    plane.plugin("--sa open:operator --need list:pods --strict").exits(1).says("proves nothing");
}

/// The eighth namespace lacks its grant.
fn fleet(name: &str, size: usize) -> String {
    let tenants = (0..size).map(|number| format!("{name}-{number}")).collect_vec();
    let rules = rule(",apps", "pods,services,secrets,deployments,nodes", "*");
    let grants = tenants.iter().enumerate().map(|(number, tenant)| {
        let namespace = format!("---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: {tenant}, labels: {{fleet: {name}}}}}}}\n");
        namespace + &if number == 7 { String::new() } else { grant(tenant, "r", &format!("{name}:operator"), &rules) }
    });
    Plane::shared().apply(&(account(name, "") + &grants.collect::<String>()));
    format!(
        "--sa {name}:operator --watch-selector fleet={name} --need *:pods --need *:services --need *:secrets --need *:deployments --need list:nodes"
    )
}

#[test]
fn a_large_run_asks_less_and_gets_the_same_answers() {
    let (plane, arguments) = (Plane::shared(), fleet("fleet", 20));
    let run = |extra: &str| {
        let front = Front::start(Some(plane), |_| Reply::Pass);
        (
            plane
                .plugin(&format!("{arguments} -o json {extra}"))
                .env("KUBECONFIG", front.kubeconfig(plane))
                .exits(1),
            front.count(Seen::is_access_review),
        )
    };
    let ((quick, few), (exact, many)) = (run(""), run("--exact"));
    assert_eq!((quick.gaps(), quick.checks("allowed")), (exact.gaps(), exact.checks("allowed")));
    assert!(quick.gaps().contains(&"list nodes @ namespaced-grant".into()) && few * 3 < many, "{few} {many}");
    assert_eq!(
        evidence(&quick, |check| check["level"] != "context" && check["result"] == "forbidden"),
        ["access-review"]
    );
    assert!(quick.stdout.contains("rules-review") && !exact.stdout.contains("rules-review"));
    let table = plane.plugin(&arguments).env("COLUMNS", "100").exits(1);
    assert!(table.says("fleet-0 +18").stdout.lines().count() < 40, "{}", table.stdout);
}

/// The kinds of evidence that some checks rest on.
fn evidence(output: &Output, is_counted: impl Fn(&Value) -> bool) -> Vec<String> {
    let report = output.json();
    let checks = report["checks"].as_array().unwrap().iter().filter(|check| is_counted(check));
    checks.map(|check| check["evidence"].as_str().unwrap().into()).sorted().dedup().collect()
}

fn results(output: &Output) -> [Vec<String>; 2] {
    [output.checks("allowed"), output.checks("forbidden")]
}

#[test]
fn a_small_run_reviews_each_needed_check_and_takes_its_context_from_rules() {
    let (plane, arguments) = (Plane::shared(), fleet("few", 8));
    let front = Front::start(Some(plane), |_| Reply::Pass);
    let quick =
        plane.plugin(&format!("{arguments} -o json")).env("KUBECONFIG", front.kubeconfig(plane)).exits(1);
    assert_eq!(results(&quick), results(&plane.plugin(&format!("{arguments} -o json --exact")).exits(1)));
    assert_eq!(evidence(&quick, |check| check["level"] != "context"), ["access-review"]);
    assert_eq!(evidence(&quick, |check| check["level"] == "context"), ["access-review", "rules-review"]);
    assert_eq!(front.count(Seen::is_access_review), quick.stdout.matches("access-review").count());
    assert_eq!(front.count(|seen| seen.body.contains("canary")), 1);
}

#[test]
fn namespaces_that_are_bound_alike_share_a_rules_review() {
    let (plane, arguments) = (Plane::shared(), fleet("alike", 110));
    // Its role has the same name as the others, and other rules.
    plane.apply(&grant("alike-99", "r", "alike:operator", &rule("", "pods", "get")));
    let front = Front::start(Some(plane), |_| Reply::Pass);
    let quick =
        plane.plugin(&format!("{arguments} -o json")).env("KUBECONFIG", front.kubeconfig(plane)).exits(1);
    assert_eq!(results(&quick), results(&plane.plugin(&format!("{arguments} -o json --exact")).exits(1)));
    assert!(
        front.count(|seen| seen.path.ends_with("rulesreviews")) < 10 && !quick.stdout.contains("disagreed")
    );
    assert_eq!(
        evidence(&quick, |check| check["namespace"] == "alike-50" && check["evidence"] != "access-review"),
        ["manifests"]
    );
    assert_eq!(
        evidence(&quick, |check| check["level"] != "context" && check["result"] == "forbidden"),
        ["access-review"]
    );
}

#[test]
fn one_disagreement_means_a_review_for_each_check() {
    let plane = Plane::shared();
    let everything = json!({"status": {"incomplete": false, "resourceRules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]}});
    let front = Front::start(Some(plane), move |seen| {
        if seen.path.ends_with("rulesreviews") {
            Reply::Status(201, everything.to_string())
        } else {
            Reply::Pass
        }
    });
    for arguments in [fleet("lied-to", 20), fleet("lied-to-few", 8)] {
        let output =
            plane.plugin(&format!("{arguments} -o json")).env("KUBECONFIG", front.kubeconfig(plane)).exits(1);
        assert_eq!(
            results(output.says("disagreed")),
            results(&plane.plugin(&format!("{arguments} -o json --exact")).exits(1))
        );
    }
}

#[test]
fn a_scan_reads_discovery_and_rbac_once_and_in_pages() {
    let plane = Plane::start(&[], &[]);
    let workloads = (0..5).map(|number| {
        deployment("scanned", "image: x, env: [{name: WATCH_NAMESPACE, value: ''}]")
            .replace("name: operator,", &format!("name: operator-{number},"))
    });
    plane.apply(&(account("scanned", &rule("", "pods", "list,watch")) + &workloads.collect::<String>()));
    // These sort first, so the operator's own binding is on the second page.
    for number in 0..2000 {
        let binding =
            json!({"metadata": {"name": format!("b{number}")}, "roleRef": {"kind": "Role", "name": "none"}});
        let path = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings";
        assert_eq!(plane.request(&plane.admin_token, "POST", path, &binding).0, 201);
    }
    let front = Front::start(Some(&plane), |_| Reply::Pass);
    let scan = plane.plugin("scan -n scanned --strict").env("KUBECONFIG", front.kubeconfig(&plane));
    scan.exits(1).says("5 failed").says("Role scanned/operator grants this");
    let requests = |path: &str| front.count(|seen| seen.path.split('?').next() == Some(path));
    assert_eq!(requests("/apis/rbac.authorization.k8s.io/v1/rolebindings"), 2);
    assert_eq!((requests("/apis"), requests("/api/v1/namespaces/scanned/events")), (1, 1));
}
