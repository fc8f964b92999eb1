//! Measures whole runs of the plugin beside the API server's own review rate, on one control plane.
//!
//! `cargo bench` runs every part, and `cargo bench -- small large` some. It needs h2load (nghttp2)
//! and GNU time.

#![allow(clippy::print_stdout, reason = "the figures are its output")]

#[path = "../tests/it/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
mod support;

use std::io::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};
use support::{BINARY, Front, Plane, Plugin, Reply, account, deployment, rule};

const RESOURCES: &str = "pods services endpoints configmaps secrets serviceaccounts persistentvolumeclaims events \
    deployments.apps statefulsets.apps daemonsets.apps replicasets.apps jobs.batch cronjobs.batch \
    ingresses.networking.k8s.io networkpolicies.networking.k8s.io horizontalpodautoscalers.autoscaling \
    poddisruptionbudgets.policy leases.coordination.k8s.io endpointslices.discovery.k8s.io";
const VERBS: &str = "list,watch,create,update,delete";
const RUNS: usize = 5;

/// The median of several runs.
struct Measured {
    seconds: f64,
    megabytes: f64,
}

fn main() {
    let parts = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect_vec();
    let is_wanted = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    if is_wanted("logs") {
        logs();
    }
    let plane = Plane::start(&[("AUDIT", "0")], &[]);
    let rules = RESOURCES.split_whitespace().map(|name| name.split_once('.').unwrap_or((name, "")));
    let rules = rules.map(|(plural, group)| rule(group, plural, VERBS)).join(",");
    let role = format!(
        "---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: fleet}}, rules: [{rules}]}}"
    );
    plane.apply(&(account("fleet", "") + &role));
    add_tenants(&plane, 0..1000);
    if is_wanted("small") {
        small(&plane);
    }
    if is_wanted("exact") {
        exact(&plane);
    }
    if is_wanted("scan") {
        scan(&plane);
    }
    if is_wanted("large") || is_wanted("huge") {
        large(&plane, is_wanted("huge"));
    }
}

/// Every hundredth has no binding, and so 100 gaps.
fn add_tenants(plane: &Plane, numbers: Range<usize>) {
    let post =
        |path: &str, body: Value| assert_eq!(plane.request(&plane.admin_token, "POST", path, &body).0, 201);
    let add = |number: usize| {
        let name = format!("tenant-{number}");
        post("/api/v1/namespaces", json!({"metadata": {"name": name}}));
        if number % 100 != 99 {
            let subjects = json!([{"kind": "ServiceAccount", "name": "operator", "namespace": "fleet"}]);
            let binding = json!({"metadata": {"name": "fleet"}, "roleRef": {"kind": "ClusterRole", "name": "fleet"}, "subjects": subjects});
            post(&format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{name}/rolebindings"), binding);
        }
    };
    std::thread::scope(|scope| {
        (0..8).for_each(|lane| {
            _ = scope.spawn({
                let numbers = numbers.clone();
                move || numbers.skip(lane).step_by(8).for_each(add)
            })
        })
    });
    // The controllers give each namespace an account, which would disturb the first figures.
    let last = format!("/api/v1/namespaces/tenant-{}/serviceaccounts/default", numbers.end - 1);
    while plane.request(&plane.admin_token, "GET", &last, &Value::Null).0 != 200 {
        std::thread::sleep(Duration::from_secs(1));
    }
    plane.settle();
}

/// 100 checks in each namespace, and 200 context cells.
fn arguments(namespaces: usize) -> String {
    let needs = RESOURCES.split_whitespace().map(|resource| format!("--need {VERBS}:{resource}")).join(" ");
    let lists = (0..namespaces).map(|number| format!("tenant-{number}")).chunks(1000);
    let lists =
        lists.into_iter().map(|mut names| format!("--watch-namespaces {}", names.join(","))).join(" ");
    format!("--sa fleet:operator {needs} {lists}")
}

/// Output is written in full, and thrown away.
fn timed(command: &str, prepare: impl Fn(Plugin) -> Plugin, status: i32) -> Measured {
    let runs = (0..RUNS).map(|_| {
        let shell = Plugin::of("sh", r#"-c 'exec time -f %M "$@" >/dev/null' sh"#);
        let shell = prepare(shlex::split(command).unwrap().into_iter().fold(shell, Plugin::arg));
        let start = Instant::now();
        let kilobytes: f64 = shell.exits(status).stderr.lines().last().unwrap().parse().unwrap();
        Measured { seconds: start.elapsed().as_secs_f64(), megabytes: kilobytes / 1024.0 }
    });
    runs.sorted_by(|a, b| a.seconds.total_cmp(&b.seconds)).nth(RUNS / 2).unwrap()
}

fn run(plane: &Plane, arguments: &str, status: i32) -> Measured {
    timed(&format!("{BINARY} {arguments}"), |shell| shell.env("KUBECONFIG", &plane.kubeconfig), status)
}

/// Impersonated access reviews a second, with 32 in flight: the better of HTTP/2 and HTTP/1.1.
fn server_rate(plane: &Plane) -> f64 {
    let attributes = json!({"namespace": "tenant-1", "verb": "list", "resource": "pods", "version": "v1"});
    let body = plane.file(&json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": attributes}}).to_string());
    let headers = format!(
        "-H 'authorization: Bearer {}' -H 'impersonate-user: system:serviceaccount:fleet:operator' -H 'content-type: application/json'",
        plane.admin_token
    );
    let [h2, h1] = ["-c 1 -m 32", "--h1 -c 32"].map(|protocol| {
        let load = format!(
            "-n 5000 {protocol} {headers} -d {} {}/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            body.display(),
            plane.server
        );
        let rates = (0..3).map(|_| {
            let output = Plugin::of("h2load", &load).exits(0);
            output
                .says("5000 2xx")
                .stdout
                .split(" req/s")
                .next()
                .unwrap()
                .rsplit(' ')
                .next()
                .unwrap()
                .parse::<f64>()
                .unwrap()
        });
        rates.sorted_by(f64::total_cmp).nth(1).unwrap()
    });
    println!("server: {h2:.0} reviews/s over HTTP/2, {h1:.0} over HTTP/1.1");
    h2.max(h1)
}

fn small(plane: &Plane) {
    let start = Instant::now();
    for _ in 0..30 {
        plane.kubectl("auth can-i list pods -n tenant-1 --as system:serviceaccount:fleet:operator").exits(0);
    }
    let can_i = 30.0 / start.elapsed().as_secs_f64();
    let seconds = run(plane, &arguments(3), 0).seconds;
    println!(
        "300 checks: {seconds:.3} s, {:.0} times a can-i loop at {can_i:.1}/s (target 80)",
        300.0 / seconds / can_i
    );
    let front = Front::start(Some(plane), |_| Reply::Delay(Duration::from_millis(50)));
    let delayed = timed(
        &format!("{BINARY} {}", arguments(3)),
        |shell| shell.env("KUBECONFIG", front.kubeconfig(plane)),
        0,
    );
    println!("300 checks, 50 ms added to each request: {:.2} s (target 1.5)", delayed.seconds);
}

fn exact(plane: &Plane) {
    let (rate, command) = (server_rate(plane), format!("{BINARY} {} --exact", arguments(50)));
    for (protocol, disabled) in [("HTTP/2", ""), ("HTTP/1.1", "1")] {
        let seconds = timed(
            &command,
            |shell| shell.env("KUBECONFIG", &plane.kubeconfig).env("DISABLE_HTTP2", disabled),
            0,
        )
        .seconds;
        println!(
            "5,000 checks, --exact, {protocol}: {seconds:.2} s, {:.2} of the server's rate over 5,201 reviews (target 0.85)",
            5201.0 / seconds / rate
        );
    }
}

fn large(plane: &Plane, goes_on: bool) {
    let rate = server_rate(plane);
    let [table, json] = ["table", "json"].map(|format| {
        let measured = run(plane, &format!("{} -o {format}", arguments(1000)), 1);
        let Measured { seconds, megabytes } = measured;
        println!("100,000 checks, {format}: {seconds:.2} s, {:.0} times the server's rate (target 20), {megabytes:.0} MB (target 150)", 1e5 / seconds / rate);
        measured
    });
    if goes_on {
        add_tenants(plane, 1000..10_000);
        for (format, base) in [("table", table), ("json", json)] {
            let Measured { seconds, megabytes } =
                run(plane, &format!("{} -o {format}", arguments(10_000)), 1);
            println!(
                "10,000 namespaces, {format}: {seconds:.1} s and {megabytes:.0} MB, {:.1} and {:.1} times those of 1,000 (target 12)",
                seconds / base.seconds,
                megabytes / base.megabytes
            );
        }
    }
}

fn scan(plane: &Plane) {
    let workloads = (0..200).map(|number| {
        let namespace = format!("tenant-{number}");
        account(&namespace, &rule("", "pods,secrets", "list,watch")) + &deployment(&namespace, "image: x")
    });
    plane.apply(&workloads.collect_vec().join("---\n"));
    let front = Front::start(Some(plane), |_| Reply::Pass);
    plane.plugin("scan -A --strict").env("KUBECONFIG", front.kubeconfig(plane)).exits(1).says("200 failed");
    let (discovery, first_pages) = (
        front.count(|seen| seen.path == "/apis"),
        front.count(|seen| seen.path.contains("/rbac.") && !seen.path.contains("continue=")),
    );
    let (pages, seconds) =
        (front.count(|seen| seen.path.contains("/rbac.")), run(plane, "scan -A --strict", 1).seconds);
    println!(
        "scan -A over 200 workloads: {seconds:.2} s, {discovery} discovery, {first_pages} RBAC lists in {pages} pages"
    );
}

/// One line in a hundred is a refusal.
fn logs() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let refusal = r#"pods is forbidden: User \"system:serviceaccount:ops:operator\" cannot list resource \"pods\" in API group \"\" at the cluster scope"#;
    let line = |number: usize| {
        let message = if number.is_multiple_of(100) {
            refusal
        } else {
            "Reconciling the object, whose spec has changed since the last pass"
        };
        format!(
            "{{\"level\":\"info\",\"ts\":{number}.5,\"controller\":\"widget\",\"name\":\"widget-{number}\",\"msg\":\"{message}\"}}\n"
        )
    };
    let block: String = (0..10_000).map(line).collect();
    (0..(1usize << 30).div_ceil(block.len())).for_each(|_| file.write_all(block.as_bytes()).unwrap());
    let path = file.path().display();
    // GNU grep stops at the first match when its output is /dev/null.
    let grep = timed(&format!("sh -c 'grep -c forbidden {path} | cat'"), |shell| shell, 0).seconds;
    let Measured { seconds, megabytes } = timed(&format!("{BINARY} learn --from {path}"), |shell| shell, 0);
    println!(
        "1 GiB of log: {seconds:.2} s, {:.1} times grep -c (target 3), {megabytes:.0} MB (target 50)",
        seconds / grep
    );
}
