//! Under every fault a verdict is right or unknown, and exit 0 means that all was proven.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Front, Output, Plane, Plugin, Reply, Seen, account, eventually, grant, rule};

const STALL: Reply = Reply::Delay(Duration::from_secs(3600));
const ALLOWED: &str = "--sa faults:operator --watch-namespaces faults --need get,list,watch:pods --need get,list:services -o json";

static PLANE: LazyLock<&Plane> = LazyLock::new(|| {
    Plane::shared().apply(&account("faults", &rule("", "pods,services", "get,list,watch")));
    Plane::shared()
});

fn faults() -> Vec<Reply> {
    let status = |code, text: &str| Reply::Status(code, text.into());
    let not_answers =
        ["<html>", "", "{}", r#"{"status":{}}"#, r#"{"status":{"allowed":tr"#].map(|text| status(201, text));
    [status(429, ""), status(500, ""), status(503, "<html>"), Reply::Reset, Reply::Truncate, STALL]
        .into_iter()
        .chain(not_answers)
        .collect()
}

fn through(front: &Front, arguments: &str) -> Plugin {
    PLANE.plugin(arguments).env("KUBECONFIG", front.kubeconfig(&PLANE))
}

fn each_fault(test: impl Fn(Reply) + Sync) {
    std::thread::scope(|scope| faults().into_iter().for_each(|fault| _ = scope.spawn(|| test(fault))));
}

#[test]
fn a_passing_fault_is_retried() {
    each_fault(|fault| {
        let (count, name) = (AtomicUsize::new(0), format!("{fault:?}"));
        let front = Front::start(Some(&PLANE), move |seen| {
            if seen.is_access_review() && count.fetch_add(1, SeqCst) < 2 {
                fault.clone()
            } else {
                Reply::Pass
            }
        });
        let output = through(&front, &format!("{ALLOWED} --need get:secrets --request-timeout 5s")).exits(1);
        assert_eq!((output.checks("allowed").len(), output.checks("forbidden").len()), (5, 1), "{name}");
    });
}

#[test]
fn a_lasting_fault_is_unknown_and_the_rest_is_still_reported() {
    each_fault(|fault| {
        let is_hit = |seen: &Seen| {
            seen.is_access_review() && seen.body.contains("\"watch\"") && seen.body.contains("\"namespace\"")
        };
        let name = format!("{fault:?}");
        let front =
            Front::start(Some(&PLANE), move |seen| if is_hit(seen) { fault.clone() } else { Reply::Pass });
        let output = through(&front, &format!("{ALLOWED} --request-timeout 3s --concurrency 1")).exits(3);
        assert_eq!(
            (output.checks("unknown"), output.checks("allowed").len()),
            (vec!["watch pods @faults".into()], 4),
            "{name}"
        );
        assert!(front.count(is_hit) <= 6, "{name}");
    });
}

#[test]
fn only_a_list_may_be_larger_than_the_limit_on_an_answer() {
    let padded = |path: &'static str| {
        let body = json!({"metadata": {}, "items": []}).to_string() + &" ".repeat(16 << 20);
        Front::start(Some(&PLANE), move |seen| {
            if seen.path.contains(path) { Reply::Status(200, body.clone()) } else { Reply::Pass }
        })
    };
    through(&padded("/serviceaccounts/"), ALLOWED).exits(3).says("larger than the limit of 16 MiB");
    let output = through(&padded("/clusterrolebindings"), ALLOWED).exits(0);
    assert!(!output.stdout.contains("limit"), "{output:?}");
}

#[test]
fn random_faults_on_any_request_never_change_a_verdict() {
    let arguments =
        format!("{ALLOWED} --need get:secrets --need list:nodes --request-timeout 2s --timeout 15s");
    let truth = PLANE.plugin(&arguments).exits(1);
    let run = |seed| {
        let (rng, faults) = (Mutex::new(fastrand::Rng::with_seed(seed)), faults());
        let front = Front::start(Some(&PLANE), move |_| {
            faults.get(rng.lock().unwrap().usize(..faults.len() * 2)).cloned().unwrap_or(Reply::Pass)
        });
        let output = through(&front, &arguments).run();
        assert!([1, 3].contains(&output.code), "seed {seed}: {output:?}");
        for result in ["allowed", "forbidden", "not-served"] {
            assert!(
                output.checks(result).iter().all(|check| truth.checks(result).contains(check)),
                "seed {seed}: {output:?}"
            );
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|seed| _ = scope.spawn(move || run(seed))));
}

#[test]
fn a_dead_server_is_given_up_on() {
    let front = Front::start(Some(&PLANE), |seen| {
        if seen.is_access_review() { Reply::Status(500, String::new()) } else { Reply::Pass }
    });
    let output = through(&front, "--sa faults:operator --need *:*.* --exact -o json").exits(3);
    assert!(front.count(Seen::is_access_review) < output.says("gave up").checks("unknown").len() * 6);
}

#[test]
fn a_token_that_expires_is_renewed_or_ends_the_run() {
    let expiring = |is_renewed: fn(&Seen) -> bool| {
        Front::start(Some(&PLANE), move |seen| {
            if seen.is_access_review() && !is_renewed(seen) {
                Reply::Status(401, String::new())
            } else {
                Reply::Pass
            }
        })
    };
    assert_eq!(through(&expiring(|_| false), ALLOWED).exits(3).says("401").checks("unknown").len(), 5);

    let (front, mark) = (expiring(|seen| seen.token == PLANE.admin_token), PLANE.file(""));
    let script = format!(
        r#"t={}; [ -s {mark} ] && t={}; echo run >> {mark}; echo "{{status: {{token: '$t'}}}}""#,
        PLANE.token("faults:operator"),
        PLANE.admin_token,
        mark = mark.display()
    );
    let kubeconfig = PLANE
        .kubeconfig_with(front.cluster.clone(), json!({"exec": {"command": "sh", "args": ["-c", script]}}));
    PLANE
        .plugin("--need get,list,watch:pods -n faults --watch-namespaces faults")
        .env("KUBECONFIG", kubeconfig)
        .exits(0);
    assert_eq!(std::fs::read_to_string(mark).unwrap(), "run\nrun\n");
}

#[test]
fn ctrl_c_prints_what_was_learnt_and_is_no_pass() {
    let is_hit = |seen: &Seen| {
        seen.is_access_review() && seen.body.contains("services") && !seen.body.contains("\"namespace\"")
    };
    let front = Front::start(Some(&PLANE), move |seen| if is_hit(seen) { STALL } else { Reply::Pass });
    let child = through(&front, &format!("{ALLOWED} --concurrency 1")).spawn();
    eventually("only context is left", || front.count(is_hit) > 0);
    Plugin::of("sh", "-c").arg(format!("kill -INT {}", child.id())).exits(0);
    let output = Output::of(child);
    assert_eq!((output.code, output.says("interrupted").checks("allowed").len()), (3, 5));
}

#[test]
fn a_restart_in_mid_run_is_right_or_unknown_and_wait_outlasts_it() {
    let plane = Plane::start(&[], &[]);
    plane.apply(&[account("faults", ""), grant("", "all", "faults:operator", &rule("*", "*", "*"))].concat());
    let arguments = "--sa faults:operator --need *:*.* --show-namespaces default,kube-system,kube-public --exact --concurrency 1 -o json";
    let reviews = || plane.audit_log().iter().filter(|event| event["impersonatedUser"].is_object()).count();
    std::thread::scope(|scope| {
        let once = scope.spawn(|| plane.plugin(arguments).run());
        let waiting = scope.spawn(|| plane.plugin(&format!("{arguments} --wait 3m")).run());
        eventually("they are under way", || reviews() > 50);
        plane.restart();
        let once = once.join().unwrap();
        assert!(
            once.checks("forbidden").is_empty()
                && (once.code == 3 || once.code == 0 && once.checks("unknown").is_empty()),
            "{:?}",
            once.checks("forbidden")
        );
        assert_eq!(waiting.join().unwrap().code, 0);
    });
}

#[test]
fn wait_outlasts_each_missing_piece_and_prints_one_report() {
    let is_away = Arc::new(AtomicBool::new(true));
    let away = is_away.clone();
    let front =
        Front::start(Some(&PLANE), move |_| if away.load(SeqCst) { Reply::Reset } else { Reply::Pass });
    let child = through(&front, "deploy/operator -n late --need list:pods --wait 2m -o json").spawn();
    let another_try = || {
        let tries = || front.count(|seen| seen.path == "/api");
        let before = tries();
        eventually("it tries again", || tries() > before + 1);
    };
    another_try();
    is_away.store(false, SeqCst);
    another_try();
    PLANE.apply(&[account("late", ""), crate::support::deployment("late", "image: x")].concat());
    another_try();
    PLANE.apply(&grant("", "late", "late:operator", &rule("", "pods", "list")));
    let output = Output::of(child);
    assert_eq!(
        output.says("Waiting: there is no Deployment").says("lacks list pods").json()["outcome"],
        "pass"
    );

    let start = Instant::now();
    assert_eq!(PLANE.plugin(&format!("{ALLOWED} --need get:secrets --wait 2s")).exits(1).gaps().len(), 1);
    assert!(start.elapsed() >= Duration::from_secs(2));
}

#[test]
fn the_deadline_ends_a_run_that_only_computes() {
    let namespaces = (0..7000).map(|number| format!("n{number}")).collect::<Vec<_>>().join(",");
    let check = crate::support::plugin(
        "--sa ops:operator --need *:*.* --manifests - --timeout 1s --watch-namespaces",
    );
    check.arg(namespaces).stdin(account("ops", "")).exits(3).says("deadline of 1s");
}

#[test]
fn after_a_failed_try_wait_sees_a_pass_last() {
    let run = |is_refused: fn(usize) -> bool| {
        let tries = AtomicUsize::new(0);
        let front = Front::start(Some(&PLANE), move |seen| {
            if seen.path == "/api" {
                tries.fetch_add(1, SeqCst);
            }
            if seen.is_access_review() && is_refused(tries.load(SeqCst)) {
                Reply::Status(201, json!({"status": {"allowed": false}}).to_string())
            } else {
                Reply::Pass
            }
        });
        let code = through(&front, &format!("{ALLOWED} --wait 5s")).run().code;
        (code, front.count(|seen| seen.path == "/api"))
    };
    assert_eq!(run(|_| false), (0, 1));
    assert!(matches!(run(|tries| tries == 1), (0, 3..)));
    assert_eq!(run(|tries| tries % 2 == 1).0, 1);
}

#[test]
fn a_scan_that_loses_a_workload_to_a_fault_does_not_pass() {
    let operator = |name: &str| {
        let workload = crate::support::deployment("scan-faults", "image: 'habitat/habitat-operator:v0.8.1'");
        let objects = [
            account("scan-faults", ""),
            grant("", "scan-faults-operator", "scan-faults:operator", &rule("*", "*", "*")),
            workload,
        ];
        objects
            .concat()
            .replace("ame: operator", &format!("ame: {name}"))
            .replace("-faults-operator", &format!("-faults-{name}"))
    };
    PLANE.apply(
        &[operator("first"), operator("second"), crate::catalogue::stub_crd("habitats.habitat.sh")]
            .join("---\n"),
    );
    let scan = |front: &Front| through(front, "scan -n scan-faults");
    scan(&Front::start(Some(&PLANE), |_| Reply::Pass)).exits(0);
    let failing = Front::start(Some(&PLANE), |seen| {
        if seen.path.contains("/serviceaccounts/second") {
            Reply::Status(500, String::new())
        } else {
            Reply::Pass
        }
    });
    scan(&failing).exits(3).says("500");
}

#[test]
fn a_server_without_discovery_is_named_as_the_cause() {
    let front = Front::start(Some(&PLANE), |seen| {
        if seen.path == "/api" { Reply::Status(404, String::new()) } else { Reply::Pass }
    });
    through(&front, "--sa default:default --need list:pods")
        .exits(3)
        .says("discovery (/api and /apis) failed");
}
