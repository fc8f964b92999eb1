//! One operator that watches up to 10,000 namespaces, beside the API server's own rate and other tools.

use std::ops::Range;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::measure::{Measured, medians, run, timed};
use crate::support::{BINARY, Front, Plane, Plugin, Reply, Seen, account, rule};

const RESOURCES: &str = "pods services endpoints configmaps secrets serviceaccounts persistentvolumeclaims events \
    deployments.apps statefulsets.apps daemonsets.apps replicasets.apps jobs.batch cronjobs.batch \
    ingresses.networking.k8s.io networkpolicies.networking.k8s.io horizontalpodautoscalers.autoscaling \
    poddisruptionbudgets.policy leases.coordination.k8s.io endpointslices.discovery.k8s.io";
const VERBS: &str = "list,watch,create,update,delete";
/// h2load's flags for 32 requests in flight.
const HTTP2: &str = "-c 1 -m 32";
const HTTP1: &str = "--h1 -c 32";

/// A new cluster with the operator's account and ClusterRole, and its first tenant.
pub fn start() -> Plane {
    let plane = Plane::start(&[("AUDIT", "0")], &[]);
    let rules = RESOURCES.split_whitespace().map(|name| name.split_once('.').unwrap_or((name, "")));
    let rules = rules.map(|(plural, group)| rule(group, plural, VERBS)).join(",");
    let role = format!(
        "---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: fleet}}, rules: [{rules}]}}"
    );
    plane.apply(&(account("fleet", "") + &role));
    add_tenants(&plane, 0..3);
    plane
}

/// Every hundredth has no binding, and so 100 gaps.
pub fn add_tenants(plane: &Plane, numbers: Range<usize>) {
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

/// Impersonated access reviews a second.
fn server_rate(plane: &Plane, protocol: &str) -> f64 {
    let attributes = json!({"namespace": "tenant-1", "verb": "list", "resource": "pods", "version": "v1"});
    let body = plane.file(&json!({"spec": {"resourceAttributes": attributes}}).to_string());
    let headers = [
        &format!("authorization: Bearer {}", plane.admin_token),
        "impersonate-user: system:serviceaccount:fleet:operator",
        "content-type: application/json",
    ];
    let load = Plugin::of("h2load", &format!("-n 5000 {protocol} -d")).arg(body);
    let load = headers.iter().fold(load, |load, header| load.arg("-H").arg(header));
    let output =
        load.arg(format!("{}/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", plane.server)).exits(0);
    let (before, _) = output.says("5000 2xx").stdout.split_once(" req/s").unwrap();
    before.rsplit(' ').next().unwrap().parse().unwrap()
}

pub fn small(plane: &Plane) {
    let can_i = "auth can-i list pods -n tenant-1 --as system:serviceaccount:fleet:operator";
    let [seconds, rate, ratio] = medians(|| {
        let start = Instant::now();
        (0..10).for_each(|_| _ = plane.kubectl(can_i).exits(0));
        let (rate, seconds) = (10.0 / start.elapsed().as_secs_f64(), run(plane, &arguments(3), 0).seconds);
        [seconds, rate, 300.0 / seconds / rate]
    });
    println!("300 checks: {seconds:.3} s, {ratio:.0} times a can-i loop at {rate:.1}/s (target 150)");
    let front = Front::start(Some(plane), |_| Reply::Delay(Duration::from_millis(50)));
    let (command, kubeconfig) = (format!("{BINARY} {}", arguments(3)), front.kubeconfig(plane));
    let [seconds] = medians(|| [timed(&command, &[("KUBECONFIG", kubeconfig.as_os_str())], 0).seconds]);
    println!("300 checks, 50 ms added to each request: {seconds:.2} s (target 0.8)");
}

pub fn exact(plane: &Plane) {
    /// With the context cells, and the one that tries the method.
    const REVIEWS: f64 = 5201.0;
    let command = format!("{BINARY} {} --exact", arguments(50));
    for (name, protocol, disabled) in [("HTTP/2", HTTP2, ""), ("HTTP/1.1", HTTP1, "1")] {
        let env = [("KUBECONFIG", plane.kubeconfig.as_os_str()), ("DISABLE_HTTP2", disabled.as_ref())];
        let [seconds, rate, ratio] = medians(|| {
            let (rate, seconds) = (server_rate(plane, protocol), timed(&command, &env, 0).seconds);
            [seconds, rate, REVIEWS / seconds / rate]
        });
        println!(
            "5,000 checks, --exact, {name}: {seconds:.2} s, {ratio:.2} of the server's {rate:.0}/s (target 0.95)"
        );
    }
}

pub fn large(plane: &Plane, goes_on: bool) {
    let bases = ["table", "json"].map(|format| {
        let [seconds, megabytes, rate, ratio] = medians(|| {
            let rate = server_rate(plane, HTTP2);
            let Measured { seconds, megabytes, .. } = run(plane, &format!("{} -o {format}", arguments(1000)), 1);
            [seconds, megabytes, rate, 1e5 / seconds / rate]
        });
        println!(
            "100,000 checks, {format}: {seconds:.2} s, {ratio:.0} times the server's {rate:.0}/s (target 50), \
             {megabytes:.0} MB (target 150)"
        );
        (format, seconds, megabytes)
    });
    if !goes_on {
        return;
    }
    add_tenants(plane, 1000..10_000);
    for (format, base_seconds, base_megabytes) in bases {
        let [seconds, megabytes] = medians(|| {
            let measured = run(plane, &format!("{} -o {format}", arguments(10_000)), 1);
            [measured.seconds, measured.megabytes]
        });
        let (slower, larger) = (seconds / base_seconds, megabytes / base_megabytes);
        println!(
            "10,000 namespaces, {format}: {seconds:.1} s and {megabytes:.0} MB, \
             {slower:.1} and {larger:.1} times those of 1,000 (target 12)"
        );
    }
}

/// As many required checks as rakkess sends reviews, for the same resources and verbs.
pub fn peer(plane: &Plane) {
    const VERBS: &str = "get,list,watch,create,update,delete";
    let Ok(rakkess) = std::env::var("RAKKESS") else {
        return println!("Beside rakkess: not measured, as RAKKESS does not name it");
    };
    let theirs = format!("{rakkess} --sa fleet:operator -n tenant-1 --verbs {VERBS}");
    let front = Front::start(Some(plane), |_| Reply::Pass);
    timed(&theirs, &[("KUBECONFIG", front.kubeconfig(plane).as_os_str())], 0);
    let resources =
        plane.kubectl(&format!("api-resources --namespaced --verbs {VERBS} -o name")).exits(0).stdout;
    let needs = resources.lines().map(|resource| format!("--need {VERBS}:{resource}")).join(" ");
    let [seconds, other, ratio] = medians(|| {
        let other = timed(&theirs, &[("KUBECONFIG", plane.kubeconfig.as_os_str())], 0).seconds;
        let seconds =
            run(plane, &format!("--sa fleet:operator --watch-namespaces tenant-1 {needs}"), 1).seconds;
        [seconds, other, seconds / other]
    });
    println!(
        "{} required checks in one namespace: {seconds:.3} s, {ratio:.2} of rakkess's {other:.3} s for {} (target 0.65)",
        resources.lines().count() * VERBS.split(',').count(),
        front.count(Seen::is_access_review)
    );
}
