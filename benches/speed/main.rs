//! Measures whole runs of the plugin beside the API server's own review rate, on one control plane.
//!
//! `cargo bench` runs every part, and `cargo bench -- small large` some. It needs h2load (nghttp2),
//! curl and GNU time. `OPERATOR` names another Go program for the parts `binary` and `image`.

#![allow(clippy::print_stdout, reason = "the figures are its output")]

#[path = "../tests/it/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
mod support;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};
use support::{
    Answer, BINARY, Front, Image, Plane, Plugin, Registry, Reply, account, deployment, operator, rule,
};

const RESOURCES: &str = "pods services endpoints configmaps secrets serviceaccounts persistentvolumeclaims events \
    deployments.apps statefulsets.apps daemonsets.apps replicasets.apps jobs.batch cronjobs.batch \
    ingresses.networking.k8s.io networkpolicies.networking.k8s.io horizontalpodautoscalers.autoscaling \
    poddisruptionbudgets.policy leases.coordination.k8s.io endpointslices.discovery.k8s.io";
const VERBS: &str = "list,watch,create,update,delete";
const ROUNDS: usize = 7;
/// h2load's flags for 32 requests in flight.
const HTTP2: &str = "-c 1 -m 32";
const HTTP1: &str = "--h1 -c 32";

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
    if is_wanted("binary") {
        binary();
    }
    if is_wanted("image") {
        image(&Plane::start(&[("AUDIT", "0")], &[]));
    }
    if is_wanted("scan") {
        scan(&Plane::start(&[("AUDIT", "0")], &[]));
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

/// One run. Output is written in full, and thrown away.
fn timed(command: &str, env: &[(&str, &OsStr)], status: i32) -> Measured {
    let shell = Plugin::of("sh", r#"-c 'exec time -f %M "$@" >/dev/null' sh"#);
    let shell = shlex::split(command).unwrap().into_iter().fold(shell, Plugin::arg);
    let shell = env.iter().fold(shell, |shell, (name, value)| shell.env(name, value));
    let start = Instant::now();
    let kilobytes: f64 = shell.exits(status).stderr.lines().last().unwrap().parse().unwrap();
    Measured { seconds: start.elapsed().as_secs_f64(), megabytes: kilobytes / 1024.0 }
}

fn run(plane: &Plane, arguments: &str, status: i32) -> Measured {
    timed(&format!("{BINARY} {arguments}"), &[("KUBECONFIG", plane.kubeconfig.as_os_str())], status)
}

/// The median of each figure. A machine's speed drifts, so a ratio is taken within each round.
fn medians<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let rounds = (0..ROUNDS).map(|_| round()).collect_vec();
    std::array::from_fn(|at| {
        rounds.iter().map(|round| round[at]).sorted_by(f64::total_cmp).nth(ROUNDS / 2).unwrap()
    })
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

fn small(plane: &Plane) {
    let can_i = "auth can-i list pods -n tenant-1 --as system:serviceaccount:fleet:operator";
    let [seconds, rate, ratio] = medians(|| {
        let start = Instant::now();
        (0..10).for_each(|_| _ = plane.kubectl(can_i).exits(0));
        let (rate, seconds) = (10.0 / start.elapsed().as_secs_f64(), run(plane, &arguments(3), 0).seconds);
        [seconds, rate, 300.0 / seconds / rate]
    });
    println!("300 checks: {seconds:.2} s, {ratio:.0} times a can-i loop at {rate:.1}/s (target 80)");
    let front = Front::start(Some(plane), |_| Reply::Delay(Duration::from_millis(50)));
    let (command, kubeconfig) = (format!("{BINARY} {}", arguments(3)), front.kubeconfig(plane));
    let [seconds] = medians(|| [timed(&command, &[("KUBECONFIG", kubeconfig.as_os_str())], 0).seconds]);
    println!("300 checks, 50 ms added to each request: {seconds:.2} s (target 1.5)");
}

fn exact(plane: &Plane) {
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
            "5,000 checks, --exact, {name}: {seconds:.2} s, {ratio:.2} of the server's {rate:.0}/s (target 0.85)"
        );
    }
}

fn large(plane: &Plane, goes_on: bool) {
    let bases = ["table", "json"].map(|format| {
        let [seconds, megabytes, rate, ratio] = medians(|| {
            let rate = server_rate(plane, HTTP2);
            let Measured { seconds, megabytes } = run(plane, &format!("{} -o {format}", arguments(1000)), 1);
            [seconds, megabytes, rate, 1e5 / seconds / rate]
        });
        println!(
            "100,000 checks, {format}: {seconds:.2} s, {ratio:.0} times the server's {rate:.0}/s (target 20), \
             {megabytes:.0} MB (target 150)"
        );
        (format, Measured { seconds, megabytes })
    });
    if !goes_on {
        return;
    }
    add_tenants(plane, 1000..10_000);
    for (format, base) in bases {
        let [seconds, megabytes] = medians(|| {
            let measured = run(plane, &format!("{} -o {format}", arguments(10_000)), 1);
            [measured.seconds, measured.megabytes]
        });
        let (slower, larger) = (seconds / base.seconds, megabytes / base.megabytes);
        println!(
            "10,000 namespaces, {format}: {seconds:.1} s and {megabytes:.0} MB, \
             {slower:.1} and {larger:.1} times those of 1,000 (target 12)"
        );
    }
}

fn scan(plane: &Plane) {
    let workloads = (0..200).map(|number| {
        let namespace = format!("tenant-{number}");
        account(&namespace, &rule("", "pods,secrets", "list,watch"))
            + &deployment(&namespace, "image: x, env: [{name: WATCH_NAMESPACE, value: ''}]")
    });
    plane.apply(&workloads.collect_vec().join("---\n"));
    let front = Front::start(Some(plane), |_| Reply::Pass);
    plane.plugin("scan -A --strict").env("KUBECONFIG", front.kubeconfig(plane)).exits(1).says("200 failed");
    let (discovery, first_pages) = (
        front.count(|seen| seen.path == "/apis"),
        front.count(|seen| seen.path.contains("/rbac.") && !seen.path.contains("continue=")),
    );
    let (pages, requests) = (front.count(|seen| seen.path.contains("/rbac.")), front.count(|_| true));
    let [seconds] = medians(|| [run(plane, "scan -A --strict", 1).seconds]);
    println!(
        "scan -A over 200 workloads: {seconds:.2} s, {requests} requests, {discovery} discovery, \
         {first_pages} RBAC lists in {pages} pages"
    );
}

fn image(plane: &Plane) {
    let program = std::env::var("OPERATOR").unwrap_or_else(|_| operator("current/manager 1.26 amd64 plain"));
    let (image, registry) = (Image::of_program(&program, &[]), Registry::shared());
    let (name, layer) = (registry.push("operator:1", &image), image.blobs.last().unwrap());
    let url = format!("http://{}/v2/operator/blobs/{}", registry.host, support::image::digest(layer));
    plane.apply(&(account("ops", "") + &deployment("ops", &format!("image: '{name}'"))));
    let check = |arguments: &str, home: &tempfile::TempDir| {
        let env = [("KUBECONFIG", plane.kubeconfig.as_os_str()), ("HOME", home.path().as_os_str())];
        timed(&format!("{BINARY} deploy/operator -n ops --pull auto {arguments}"), &env, 1)
    };
    let [seconds, megabytes, download, analysis, ratio] = medians(|| {
        let (home, download) = (tempfile::tempdir().unwrap(), download_and_decompress(&url));
        let analysis = check(&format!("--from {program}"), &home).seconds;
        let Measured { seconds, megabytes } = check("", &home);
        [seconds, megabytes, download, analysis, seconds / (download + analysis)]
    });
    println!(
        "An image with a program of {} MB in a layer of {} MB, first run: {seconds:.2} s, {ratio:.2} times the \
         download's {download:.2} s and the {analysis:.2} s of --from (target 1.5), {megabytes:.0} MB (target 200)",
        std::fs::metadata(&program).unwrap().len() >> 20,
        layer.len() >> 20
    );

    let (relay, home) = (registry.relay(|_| Answer::Pass), tempfile::tempdir().unwrap());
    plane.apply(&deployment("ops", &format!("image: '{}/operator:1'", relay.host)));
    let probe = plane.file(&plane.plugin("learn deploy/operator -n ops").pulling(&home).exits(0).stdout);
    let blobs_before = relay.count(|request| request.is_for_blob());
    let [seconds, added] = medians(|| {
        let (with_probe, with_image) = (check(&format!("-p {}", probe.display()), &home), check("", &home));
        [with_image.seconds, with_image.seconds - with_probe.seconds]
    });
    println!(
        "The same, second run: {seconds:.2} s, {:.0} ms more than with its needs in a probe (target 50), {} blobs",
        added * 1000.0,
        relay.count(|request| request.is_for_blob()) - blobs_before
    );
}

/// The seconds that it takes with the plugin's own decompressor, which is faster than gzip.
fn download_and_decompress(url: &str) -> f64 {
    let start = Instant::now();
    let mut curl = Plugin::of("curl", "--silent --fail").arg(url).spawn();
    io::copy(&mut flate2::read::GzDecoder::new(curl.stdout.take().unwrap()), &mut io::sink()).unwrap();
    assert!(curl.wait().unwrap().success());
    start.elapsed().as_secs_f64()
}

/// The tests' manager, and a program with far more code of its own.
fn binary() {
    let manager = PathBuf::from(support::operator("current/manager 1.26 amd64 plain"));
    let other = std::env::var_os("OPERATOR").map_or_else(|| Plane::program("kube-scheduler"), PathBuf::from);
    for program in [manager, other] {
        let [seconds, megabytes] = medians(|| {
            let measured = timed(&format!("{BINARY} learn --from {}", program.display()), &[], 0);
            [measured.seconds, measured.megabytes]
        });
        println!(
            "A binary of {} MB: {seconds:.2} s on one core (target 1 for 60 MB), {megabytes:.0} MB (target 150)",
            program.metadata().unwrap().len() >> 20
        );
    }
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
    let [seconds, megabytes, ratio] = medians(|| {
        // GNU grep stops at the first match when its output is /dev/null.
        let grep = timed(&format!("sh -c 'grep -c forbidden {path} | cat'"), &[], 0);
        let ours = timed(&format!("{BINARY} learn --from {path}"), &[], 0);
        [ours.seconds, ours.megabytes, ours.seconds / grep.seconds]
    });
    println!(
        "1 GiB of log: {seconds:.2} s, {ratio:.1} times grep -c (target 3), {megabytes:.0} MB (target 50)"
    );
}
