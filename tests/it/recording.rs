//! `record`, with the real kube-scheduler and kubectl as the operators.

use std::collections::BTreeSet;
use std::process::Child;

use serde_json::Value;

use crate::support::{Output, Plane, Plugin, account, eventually, rule};

fn signal(child: &Child, name: &str) {
    Plugin::of("sh", "-c").arg(format!("kill -{name} {}", child.id())).exits(0);
}

/// `script` runs in a shell, where `k` is kubectl.
fn record(plane: &Plane, arguments: &str, script: &str) -> Plugin {
    let kubectl = format!(
        "k() {{ {} --cache-dir {}/cache \"$@\"; }}",
        Plane::program("kubectl").display(),
        plane.dir.display()
    );
    plane.plugin(&format!("record {arguments} -- sh -c")).arg(format!("set -e; {kubectl}; {script}"))
}

/// The scheduler leads, and fails to place a pod, since there is no node.
fn schedule(plane: &Plane, pod: &str) {
    plane.kubectl(&format!("run {pod} --image x -n default")).exits(0);
    eventually("the pod is tried", || {
        plane
            .kubectl(&format!("get events -n default --field-selector involvedObject.name={pod}"))
            .run()
            .stdout
            .contains("FailedScheduling")
    });
    eventually("its status is written", || {
        plane.kubectl(&format!("get pod {pod} -n default -o json")).run().stdout.contains("Unschedulable")
    });
}

fn attributes(object: &Value, verb: &Value, group: &str) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    [verb, &object[group], &object["resource"], &object["subresource"], &object["namespace"]]
        .map(text)
        .join(" ")
}

#[test]
fn the_scheduler_is_recorded_exactly_and_runs_on_what_generate_prints() {
    let plane = Plane::start(&[], &[]);
    plane.apply(&account("sched", ""));
    let flags = |lock: &str| {
        format!(
            "--secure-port 0 --leader-elect-resource-namespace sched --leader-elect-resource-name {lock} --leader-elect-lease-duration 4s --leader-elect-renew-deadline 3s --leader-elect-retry-period 1s"
        )
    };
    let (scheduler, probe) = (Plane::program("kube-scheduler"), plane.dir.join("probe.yaml"));
    let script =
        format!("exec {} --kubeconfig $KUBECONFIG {} 2>/dev/null", scheduler.display(), flags("lock"));
    let recording =
        record(&plane, &format!("--save {} --sa sched:operator -o json", probe.display()), &script).spawn();
    schedule(&plane, "first");
    signal(&recording, "INT");
    let output = Output::of(recording);
    assert_eq!(output.says("gap: list pods cluster-wide").code, 1);

    let of_scheduler =
        |event: &Value| event["userAgent"].as_str().is_some_and(|agent| agent.starts_with("kube-scheduler/"));
    let audited = || -> BTreeSet<String> {
        let events = plane
            .audit_log()
            .into_iter()
            .filter(|event| of_scheduler(event) && event["objectRef"].is_object());
        events.map(|event| attributes(&event["objectRef"], &event["verb"], "apiGroup")).collect()
    };
    let report = output.json();
    let checks = report["checks"].as_array().unwrap().iter().filter(|check| check["level"] != "context");
    assert_eq!(
        checks.map(|check| attributes(check, &check["verb"], "group")).collect::<BTreeSet<_>>(),
        audited()
    );

    // A recording shows only what happened, so `generate` does not call its role complete.
    plane.apply(
        &plane.plugin(&format!("generate -p {} --sa sched:operator", probe.display())).exits(3).stdout,
    );
    plane.kubectl("delete lease lock -n sched").exits(0);
    let kubeconfig = plane
        .kubeconfig_with(serde_json::json!({}), serde_json::json!({"token": plane.token("sched:operator")}));
    let running = Plugin::of("sh", "-c")
        .arg(format!(
            "exec {} --kubeconfig {} {} 2>/dev/null",
            scheduler.display(),
            kubeconfig.display(),
            flags("lock")
        ))
        .spawn();
    let tried = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| schedule(&plane, "second")));
    signal(&running, "KILL");
    Output::of(running);
    let refused: Vec<Value> = plane
        .audit_log()
        .into_iter()
        .filter(|event| of_scheduler(event) && event["responseStatus"]["code"] == 403)
        .collect();
    assert!(refused.is_empty() && tried.is_ok(), "{refused:#?}");
}

#[test]
fn needs_that_the_url_hides_are_seen_and_no_secret_is_kept() {
    let plane = Plane::shared();
    plane.apply(&account("hidden", ""));
    let probe = plane.file("");
    let owned = r#"{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c","ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":"d","uid":"1","blockOwnerDeletion":true}]}}"#;
    // `kubectl create role` sends protobuf from 1.32 on, and JSON before.
    let script = format!(
        "k create secret generic s --from-literal key=s3cret; k get secret s; echo '{owned}' | k apply --server-side --validate=false -f -; \
         k create role r --verb get --resource nodes; k create rolebinding r --role r --user u; k create rolebinding v --clusterrole view --user u; \
         ls -l $KUBECONFIG; echo $KUBECONFIG; k --token wrong get pods 2>&1 || true"
    );
    let output = record(plane, &format!("--save {} -n hidden", probe.display()), &script).exits(0);
    let kubeconfig = output
        .says("-rw-------")
        .says("not the token")
        .stdout
        .lines()
        .find(|line| line.starts_with('/'))
        .unwrap();
    assert!(!std::path::Path::new(kubeconfig).exists());
    let text = std::fs::read_to_string(&probe).unwrap();
    for expected in
        ["apply", "owner: deployments.apps", "resources: [nodes]", "bound: true", "clusterRole: view"]
    {
        assert!(text.contains(expected), "no {expected} in\n{text}");
    }
    assert!(!text.contains("s3cret") && !text.contains("names:") && !text.contains("pods"), "{text}");
}

#[test]
fn a_second_recording_adds_to_the_file_even_if_the_command_crashes() {
    let plane = Plane::shared();
    let written = "# Mine.\napiVersion: rbac-probe/v1\nkind: Probe\nname: mine\ninformers:\n  - resource: pods  # keep this\n";
    let probe = plane.file(written);
    record(plane, &format!("--save {}", probe.display()), "k get pods -A; k get nodes; kill -9 $$")
        .exits(137);
    let text = std::fs::read_to_string(&probe).unwrap();
    assert!(
        text.starts_with(written) && text.contains("nodes") && text.matches("pods").count() == 1,
        "{text}"
    );
    record(plane, &format!("--save {}", plane.file("not: [a probe").display()), "echo ran").exits(2);
}

#[test]
fn a_watch_streams_until_the_duration_is_up() {
    let plane = Plane::shared();
    plane.apply(&account("streamed", &rule("", "configmaps", "list,watch,create")));
    let script = "k get configmaps --watch-only -o name & sleep 3; k create configmap late >/dev/null; wait";
    let output = record(
        plane,
        &format!("--save {} --sa streamed:operator --duration 8s", plane.file("").display()),
        script,
    )
    .exits(0);
    assert!(output.stderr.contains("configmap/late") && output.stdout.starts_with("PASS"), "{output:?}");
}

/// The control plane has no kubelet to upgrade to, so this server echoes after a 101.
#[test]
fn an_upgrade_passes_through() {
    use std::io::{BufRead, BufReader, Write};
    let (plane, listener) = (Plane::shared(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let server = format!("-s http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut lines = BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok);
            let head: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
            let body = r#"{"kind":"APIGroupList","groups":[],"metadata":{}}"#;
            _ = match head.first().is_some_and(|line| line.contains("/exec")) {
                true => write!(stream, "HTTP/1.1 101 OK\r\nconnection: upgrade\r\nupgrade: echo\r\n\r\n")
                    .and_then(|()| writeln!(stream, "echo {}", lines.next().unwrap())),
                false => write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                ),
            };
        }
    });
    let script = r#"field() { sed "s/.*\"$1\":\"\([^\"]*\)\".*/\1/" $KUBECONFIG; }
        (printf 'POST /api/v1/namespaces/a/pods/p/exec HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\n' $(field token); sleep 1; echo ping) |
        openssl s_client -quiet -connect $(field server | cut -d/ -f3) 2>/dev/null || true"#;
    let probe = plane.file("");
    record(plane, &format!("--save {} {server} --duration 30s", probe.display()), script)
        .exits(0)
        .says("echo ping");
    assert!(std::fs::read_to_string(probe).unwrap().contains("pods/exec"));
}
