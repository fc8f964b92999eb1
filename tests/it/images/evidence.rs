//! Each container of a Pod counts, and what the caller gives adds to its image.

use serde_json::json;

use super::install::{Install, WATCHES_OWN, helm_rules, plane, resources};
use crate::support::image::layer;
use crate::support::{Image, account, deployment, file, grant, plugin, refusal, rule};

const PROBE: &str = "apiVersion: rbac-probe/v1\nkind: Probe\nname: p\n";

fn python() -> Image {
    Image::new(json!({"Entrypoint": ["python3", "/app.py"]}), [layer()])
}

/// A complete probe for version 1.0.0 of the image `operator`, which lists Secrets in its own namespace.
fn complete_probe() -> String {
    let rest = "operator: {images: [operator], versions: '=1.0.0'}\nwatch: [{is: own}]\ninformers: [{resource: secrets}]";
    format!("-p {}", file(&format!("{PROBE}{rest}")).display())
}

#[test]
fn more_evidence_never_checks_less() {
    let install = Install::new("ev-more", &helm_rules());
    let log = file(&refusal("ev-more", "get", "secrets"));
    let partial = file(&format!("{PROBE}partial: true\ninformers: [{{resource: secrets}}]"));
    let roles = file(&account("ev-more", &rule("", "secrets", "get")));
    let evidence = [
        "--need get:secrets".into(),
        format!("--from {}", log.display()),
        format!("--from {}", roles.display()),
        format!("-p {}", partial.display()),
    ];
    for (tag, image, code) in
        [("1", Image::helm("Service"), 0), ("2", Image::helm("ConfigMap"), 1), ("3", python(), 3)]
    {
        install.deploy(&install.push(&format!("operator:{tag}"), &image), WATCHES_OWN);
        for who in ["deploy/operator", "--sa operator"] {
            let gaps = install.run(&format!("{who} -o json")).exits(code).gaps();
            for more in &evidence {
                assert_eq!(
                    install.run(&format!("{who} -o json {more}")).exits(code).gaps(),
                    gaps,
                    "{who} {more}"
                );
            }
        }
    }
}

#[test]
fn a_pass_that_read_no_program_says_so_in_its_first_line() {
    let install = Install::healthy("ev-given");
    let first_line = |arguments: &str| {
        let output =
            install.run(&format!("deploy/operator --need get:secrets {arguments}")).env("COLUMNS", "40");
        output.exits(0).stdout.lines().next().unwrap().to_owned()
    };
    assert!(first_line("--pull never").starts_with("PASS: covers only what was given"));
    assert!(first_line("").starts_with("PASS: all "));
    assert_eq!(
        install.check("--need get:secrets --pull never", 0).json()["assessments"][0]["onlyGiven"],
        true
    );
}

#[test]
fn a_probe_spares_only_the_image_of_its_own_container() {
    let install = Install::new("ev-sidecar", &helm_rules());
    install.deploy(&format!("{}/operator:1.0.0", install.relay.host), "");
    install.check(&complete_probe(), 0);
    let sync = install.push("sync:1", &Image::helm("ConfigMap"));
    let env = json!([{"name": "WATCH_NAMESPACE", "value": "ev-sidecar"}]);
    install.patch_pod(json!({"initContainers": [{"name": "sync", "image": sync, "env": env}]}));
    assert_eq!(resources(install.check(&complete_probe(), 1).gaps()), ["configmaps"]);
    assert_eq!(install.check(&format!("{} --pull never", complete_probe()), 3).omissions(), ["unread-image"]);

    install
        .patch_pod(json!({"initContainers": [{"name": "sync", "image": install.push("sync:2", &python())}]}));
    assert_eq!(install.check(&complete_probe(), 3).omissions(), ["unrecognised-input"]);
}

#[test]
fn a_known_sidecar_needs_no_image_and_makes_no_pass() {
    let check = |main: &str, sidecar: &str| {
        let pod = format!("image: '{sidecar}'}}, {{name: second, image: '{main}'");
        let manifests = account("ops", &rule("", "secrets", "list,watch")) + &deployment("ops", &pod);
        plugin("deploy/operator -n ops -f - -o json").stdin(manifests)
    };
    let probe = complete_probe().replacen(' ', "", 1);
    for sidecar in ["quay.io/brancz/kube-rbac-proxy:v0.18.0", "cr.l5d.io/linkerd/proxy:stable-2.14.10"] {
        let report = check("operator:1.0.0", sidecar).arg(&probe).exits(0).json();
        assert_eq!(report["assessments"][0]["version"], "1.0.0");
        check("unknown:1.0.0", sidecar).exits(3).says("inference alone");
    }
    check("operator:1.0.0", "quay.io/brancz/kube-rbac-proxy:v9.0.0")
        .arg(&probe)
        .exits(3)
        .says("unread-image");
}

#[test]
fn a_container_that_was_injected_counts() {
    let install = Install::healthy("ev-injected");
    let agent = install.push("agent:1", &Image::helm("ConfigMap"));
    plane().apply(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: made, namespace: ev-injected, labels: {{app: operator}}}},
          spec: {{serviceAccountName: operator, containers: [{{name: agent, image: '{agent}', {WATCHES_OWN}}}, {{name: main, image: x}}]}}}}"
    ));
    assert_eq!(resources(install.check("--no-logs", 1).gaps()), ["configmaps"]);
}

#[test]
fn a_workload_that_is_granted_nothing_stops_no_pass_and_one_with_a_right_does() {
    let install = Install::healthy("ev-web");
    let web = deployment("ev-web", &format!("image: '{}'", install.push("web:1", &python())));
    plane().apply(&web.replace("operator", "web"));
    plane().kubectl("create sa web -n ev-web").exits(0);
    plane().kubectl("label deploy --all part=shop -n ev-web").exits(0);
    install.run("-l part=shop --no-logs").exits(0);
    install.run("generate -l part=shop --no-logs --allow-risky").exits(0);
    plane().apply(&grant("ev-web", "web", "ev-web:web", &rule("", "configmaps", "get")));
    install.run("-l part=shop --no-logs").exits(3).says("Python");
}

#[test]
fn a_learnt_probe_keeps_its_release_its_omissions_and_its_doubts() {
    let install = Install::new("ev-learnt", &helm_rules());
    let hook = |template: &str, tag: &str, version: &str| {
        install
            .deploy(&install.push(&format!("operator:{tag}"), &Image::helm_with(template, &[])), WATCHES_OWN);
        let probe = file(&install.run("learn deploy/operator").exits(0).stdout);
        let flags =
            format!("--sa operator --pull never --watch-namespaces ev-learnt --operator-version {version}");
        install.run(&format!("{flags} -o json")).arg("-p").arg(probe)
    };
    let service = "apiVersion: v1\nkind: Service\n";
    hook(service, "1.0.0", "1.0.0").exits(0);
    assert_eq!(hook(service, "1.0.0", "1.0.1").exits(3).omissions(), ["uncovered-release"]);
    let computed = "apiVersion: v1\nkind: {{ .Release.Name | title }}\n";
    assert_eq!(hook(computed, "2.0.0", "2.0.0").exits(3).omissions(), ["unresolved-call"]);
    let doubtful = |kind: &str| {
        format!("{{{{ if eq .Release.Name \"a\" }}}}\napiVersion: v1\nkind: {kind}\n{{{{ end }}}}\n")
    };
    hook(&doubtful("Service"), "3.0.0", "3.0.0").exits(0);
    hook(&doubtful("ConfigMap"), "4.0.0", "4.0.0").exits(3).says(r#""undecided":"#);
}

#[test]
fn a_version_label_does_not_spare_the_image() {
    let install = Install::new("ev-label", &helm_rules());
    let image = Image::helm("ConfigMap");
    let name =
        install.push("operator:1", &image).replace("operator:1", &format!("operator@{}", image.digest()));
    install.deploy(&name, WATCHES_OWN);
    plane().kubectl("label deploy/operator app.kubernetes.io/version=1.0.0 -n ev-label").exits(0);
    assert_eq!(resources(install.check(&complete_probe(), 1).gaps()), ["configmaps"]);
    install.check(&format!("{} --operator-version 1.0.0", complete_probe()), 0);
}

#[test]
fn an_upgrade_that_pulls_its_tag_anew_is_judged_by_the_tag() {
    let install = Install::new("ev-repull", &helm_rules());
    let running = Image::helm("Service");
    let name = install.push("operator:1", &running);
    install.deploy(&name, WATCHES_OWN);
    install.start_pod("current", &name, &format!("node.test/any@{}", running.digest()));
    install.push("operator:1", &Image::helm("ConfigMap"));
    let upgrade = |policy: &str| {
        let next =
            deployment("ev-repull", &format!("image: '{name}', imagePullPolicy: {policy}, {WATCHES_OWN}"));
        install.run("deploy/operator --no-logs --with -").stdin(next)
    };
    upgrade("IfNotPresent").exits(0);
    upgrade("Always").exits(1).says("configmaps");
}

#[test]
fn an_image_gets_ordinary_rights_if_its_workload_is_named_and_never_those_of_an_administrator() {
    let install = Install::new("ev-greedy", "");
    let live = |arguments: &str, code: i32| {
        let output = install.run(arguments).exits(code).stdout;
        output.lines().filter(|line| !line.starts_with('#')).collect::<String>()
    };
    install.deploy(&install.push("operator:1", &Image::helm("Service")), "");
    plane().kubectl("label deploy/operator part=greedy -n ev-greedy").exits(0);
    assert!(live("fix deploy/operator --cluster-wide", 0).contains("secrets"));
    for command in ["fix", "generate"] {
        let selected = live(&format!("{command} -l part=greedy --cluster-wide"), 1);
        assert!(selected.contains("widgets") && !selected.contains("secrets"), "{selected}");
    }

    let role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: all}\n\
                rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]\n";
    install.deploy(&install.push("operator:2", &Image::helm_with(role, &[])), WATCHES_OWN);
    for command in ["fix", "generate"] {
        let named = live(&format!("{command} deploy/operator"), 1);
        assert!(!named.contains('*') && !named.contains("escalate"), "{named}");
    }
    assert!(live("fix deploy/operator --allow-risky", 0).contains('*'));
}
