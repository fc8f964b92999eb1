//! `--from BINARY`, on the Go programs of `tests/operators`.

use itertools::Itertools;

use crate::support::{Output, Plane, Plugin, account, deployment, grant, operator, plugin, rule};

const MANAGER: &str = "current/manager 1.26 amd64 plain";
const INFORMERS: &str = "current/informers 1.26 amd64 plain";
const TINY: &str = "tiny 1.26 amd64 plain";

const CRD: &str = "---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.operators.test}
spec:
  group: operators.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object}}}]
";

/// A run on the manifests of a workload in `ops`, whose account has these rules everywhere.
fn offline(command: &str, build: &str, container: &str, rules: &str) -> Plugin {
    let manifests = account("ops", "")
        + &grant("", "operator", "ops:operator", rules)
        + &deployment("ops", &format!("image: x, {container}"))
        + CRD;
    plugin(&format!("{command} deploy/operator -n ops --manifests - --from"))
        .arg(operator(build))
        .stdin(manifests)
}

/// All that a program needs, by taking a report in which nothing is granted.
fn needs(build: &str, container: &str) -> Output {
    offline("check -o json", build, container, "").exits(1)
}

/// The report's checks of one level, as a line for each resource and namespace.
fn at_level(report: &Output, level: &str) -> Vec<String> {
    let report = report.json();
    let checks = report["checks"].as_array().unwrap().iter().filter(|check| check["level"] == level);
    let verbs = checks.into_group_map_by(|check| {
        let [resource, subresource, namespace] =
            ["resource", "subresource", "namespace"].map(|key| check[key].as_str().unwrap());
        format!("{} @{namespace}", format!("{resource}/{subresource}").trim_end_matches('/'))
    });
    let line = |(place, checks): (String, Vec<&serde_json::Value>)| {
        format!(
            "{place} {}",
            checks.iter().map(|check| check["verb"].as_str().unwrap()).sorted().dedup().join(",")
        )
    };
    verbs.into_iter().map(line).sorted().collect()
}

/// A run on the program that writes a Role, whose account has these verbs on roles and bindings.
fn granter(command: &str, container: &str, verbs: &str, more_rules: &str) -> Plugin {
    let on_roles = rule("rbac.authorization.k8s.io", "roles,clusterroles,rolebindings", verbs);
    let rules = format!("{on_roles},{more_rules}");
    offline(command, "current/granter 1.26 amd64 plain", container, &rules)
}

#[test]
fn a_program_must_hold_the_rules_of_a_role_that_it_writes_unless_it_may_grant_anything() {
    for verbs in ["create", "create,escalate", "create,bind"] {
        let report = granter("check -o json", "", verbs, "").exits(1);
        assert_eq!(report.gaps(), ["get endpoints @agents escalation"], "{verbs}");
    }
    granter("check", "", "create", &rule("", "endpoints", "get")).exits(0);
    granter("check", "", "create,escalate,bind", "").exits(0);
}

#[test]
fn rules_that_are_decoded_are_an_omission_unless_it_may_grant_anything() {
    let (container, holds) = ("env: [{name: EXTRA_RULE, value: '{}'}]", rule("", "endpoints", "get"));
    let run = |command, verbs| granter(command, container, verbs, &holds);
    for verbs in ["create", "create,escalate", "create,bind"] {
        assert_eq!(
            run("check -o json", verbs).exits(3).says("main.go:").omissions(),
            ["unresolved-call"],
            "{verbs}"
        );
    }
    granter("check", "env: [{name: RAW_ROLE, value: x}]", "create", &holds).exits(3).says("writes roles");
    run("check", "create,escalate,bind").exits(0);
    run("generate", "create,escalate,bind").exits(1).says("withheld escalate roles");
    run("learn", "create,escalate,bind").exits(0).says("kind: unresolved-call");
}

/// The first law: the roles are what is under test, so they decide no need.
#[test]
fn taking_a_grant_away_never_gives_a_pass_and_adding_one_never_ends_it() {
    for (build, container) in
        [(TINY, ""), (INFORMERS, "args: [run, -n, ops]"), (MANAGER, "args: [--leader-elect]")]
    {
        let needed = needs(build, container).json();
        let checks = needed["checks"].as_array().unwrap().iter().filter(|check| check["level"] != "context");
        let rule_for = |check: &serde_json::Value| {
            let [group, resource, subresource, verb] =
                ["group", "resource", "subresource", "verb"].map(|key| check[key].as_str().unwrap());
            rule(group, format!("{resource}/{subresource}").trim_end_matches('/'), verb)
        };
        let mut rules = checks.map(rule_for).unique().collect_vec();
        fastrand::Rng::with_seed(1).shuffle(&mut rules);

        let probe_of = |rules: &[String]| offline("learn", build, container, &rules.join(","));
        let all_needs = probe_of(&[]).exits(0).stdout;
        let mut verdicts = Vec::new();
        for count in [1, rules.len() / 2, rules.len() - 1, rules.len()] {
            assert_eq!(probe_of(&rules[..count]).exits(0).stdout, all_needs, "{build} with {count} rules");
            verdicts.push(offline("check", build, container, &rules[..count].join(",")).run().code == 0);
        }
        assert!(verdicts.is_sorted() && !verdicts[0] && verdicts[3], "{build}: {verdicts:?}");
    }
}

#[test]
fn a_grant_in_another_namespace_does_not_stand_in_for_the_one_that_is_needed() {
    let elsewhere = grant("elsewhere", "extra", "ops:operator", &rule("*", "*", "*"));
    let manifests = account("ops", "") + &deployment("ops", "image: x") + CRD + &elsewhere;
    let run = plugin("deploy/operator -n ops -o json --manifests - --from").arg(operator(MANAGER));
    let report = run.stdin(manifests).exits(1).json();
    for check in needs(MANAGER, "").json()["checks"].as_array().unwrap() {
        let keys = ["verb", "resource", "subresource", "namespace"];
        let mut checks = report["checks"].as_array().unwrap().iter();
        let same = checks.find(|other| keys.iter().all(|key| other[key] == check[key])).unwrap();
        let stops_pass = same["level"] == "required" || same["undecided"].is_string();
        assert!(check["level"] != "required" || stops_pass && same["result"] == "forbidden", "{same}");
    }
}

#[test]
fn a_need_says_when_it_is_met_and_by_which_path() {
    let report = needs(MANAGER, "").json();
    let need_of = |resource: &str| {
        let mut checks = report["checks"].as_array().unwrap().iter();
        checks.find(|check| check["resource"] == resource && check["level"] == "required").unwrap()["needs"]
            [0]
        .clone()
    };
    assert_eq!(need_of("secrets")["entry"], "start-up");
    let read = need_of("serviceaccounts");
    assert_eq!(read["entry"], "reconcile");
    let path = read["callPath"].as_array().unwrap();
    let functions = path.iter().map(|step| step["function"].as_str().unwrap()).collect_vec();
    assert_eq!(functions, ["main.reconciler.Reconcile", "main.reconciler.read"]);
    assert!(
        path.iter()
            .all(|step| step["file"].as_str().unwrap().ends_with("reconciler.go") && step["line"] != 0)
    );
    offline("check -o wide", MANAGER, "", "").exits(1).says("when it reconciles a Widget");
}

#[test]
fn each_way_to_use_controller_runtime_gives_its_need() {
    let report = needs(MANAGER, "");
    let required = [
        "configmaps @ get",
        "daemonsets @ list,watch",
        "deployments @ create,list,update,watch",
        "endpointslices @ list,watch",
        "horizontalpodautoscalers @ delete",
        "jobs @ deletecollection",
        "namespaces @ list,watch",
        "networkpolicies @ create",
        "poddisruptionbudgets @ create",
        "pods/eviction @ create",
        "pods/exec @ create",
        "resourcequotas @ get",
        "secrets @ list,watch",
        "serviceaccounts @ get",
        "services @ patch",
        "statefulsets @ update",
        "widgets @ list,watch",
        "widgets/status @ update",
    ];
    assert_eq!(at_level(&report, "required"), required);
    let optional = [
        "events @ create,patch",
        "horizontalpodautoscalers @ patch",
        "pods/exec @ get",
        "services @ create",
        "widgets/finalizers @ update",
    ];
    assert_eq!(at_level(&report, "optional"), optional);
    assert_eq!(report.omissions(), [""; 0]);
    report.says("cached read of Namespace at manager/reconciler.go:68");
}

#[test]
fn a_manager_s_needs_follow_the_workload_s_flags_and_variables() {
    let container = "args: [--leader-elect, --ingresses=true, --metrics-bind-address, ':8443'], \
                     env: [{name: WATCH_NAMESPACE, value: ops}]";
    let report = needs(MANAGER, container);
    let (required, optional) = (at_level(&report, "required"), at_level(&report, "optional"));
    for line in [
        "leases @ops create,get,update",
        "ingresses @ops create",
        "secrets @ops list,watch",
        "namespaces @ list,watch",
    ] {
        assert!(required.contains(&line.into()), "no {line} in {required:#?}");
    }
    for line in ["tokenreviews @ create", "subjectaccessreviews @ create"] {
        assert!(optional.contains(&line.into()), "no {line} in {optional:#?}");
    }
    assert!(report.gaps().contains(&"get leases.coordination.k8s.io widget-lock @ops no-rule".into()));
}

#[test]
fn source_gives_the_lease_if_its_flag_is_on_and_points_to_the_binary() {
    let check = |container: &str| {
        let manifests = account("ops", "") + &deployment("ops", container) + CRD;
        plugin("deploy/operator -n ops -o json --manifests - --from tests/operators/current")
            .stdin(manifests)
            .exits(1)
    };
    let lease = "leases @ops create,get,update".to_string();
    assert!(at_level(&check("image: x, args: [--leader-elect]"), "required").contains(&lease));
    let report = check("image: x");
    assert!(!at_level(report.says("Give the operator's binary"), "required").contains(&lease));
}

#[test]
fn a_setting_that_cannot_be_read_is_no_pass() {
    let secret = "env: [{name: MODE, valueFrom: {secretKeyRef: {name: s, key: k}}}]";
    let check = |command| offline(command, TINY, secret, &rule("", "nodes,secrets,services", "list"));
    check("check").exits(3).says("--set MODE=");
    check("check --set MODE=quiet").exits(0);
    check("check --set MODE=debugging").exits(1).says("pods/exec");
}

#[test]
fn a_flag_that_a_variable_may_set_is_not_taken_to_be_off() {
    let report = offline("check -o json", TINY, "env: [{name: TINY_PRUNE, value: 'true'}]", "").run();
    assert!(at_level(&report, "optional").contains(&"configmaps @ deletecollection".into()), "{report:?}");
}

#[test]
fn a_program_on_client_go_needs_what_its_subcommand_and_sources_use() {
    let report = needs(INFORMERS, "args: [run, -n, ops, --source=ingress]");
    let required = [
        "cronjobs @ops patch",
        "deployments/scale @ops get",
        "ingresses @ops list,watch",
        "leases @kube-system create,get,update",
        "nodes @ list,watch",
        "persistentvolumeclaims @ops delete",
        "pods @ops list,watch",
        "pods/log @ops get",
        "pods/status @ops update",
        "secrets @ops get",
    ];
    assert_eq!(at_level(&report, "required"), required);
    assert_eq!(at_level(&needs(INFORMERS, "args: [uninstall]"), "required"), ["namespaces @ delete"]);
}

#[test]
fn an_old_manager_reads_the_same_whichever_go_compiles_it_for_whichever_architecture() {
    let linking = if cfg!(all(target_os = "linux", target_arch = "x86_64")) { "cgo" } else { "plain" };
    let required = [
        "configmaps @ops create,get,update",
        "deployments @ops list,watch",
        "deployments/status @ops patch",
        "leases @ops create,get,update",
        "namespaces @ list,watch",
        "secrets @ops create,list,watch",
        "services @ops list,watch",
    ];
    for build in [&format!("legacy 1.18 amd64 {linking}"), "legacy 1.26 arm64 pie"] {
        let report = needs(build, "env: [{name: WATCH_NAMESPACE, value: ops}]");
        assert_eq!(at_level(&report, "required"), required, "{build}");
    }
}

#[test]
fn a_call_of_unknown_kind_stops_a_pass_short_of_a_wildcard_and_keeps_its_verb_from_being_excess() {
    let check = |rules: &str| offline("check", MANAGER, "args: [--extras]", rules);
    let groups = "apps,autoscaling,batch,discovery.k8s.io,networking.k8s.io,operators.test,policy";
    let most = [""].into_iter().chain(groups.split(',')).map(|group| rule(group, "*", "*")).join(",");
    check(&most).exits(3).says("at manager/reconciler.go:127");
    check(&rule("*", "*", "*")).exits(0);

    let excess = |container| offline("excess", MANAGER, container, &rule("", "limitranges", "delete")).run();
    assert!(excess("").stdout.contains("limitranges"));
    assert!(!excess("args: [--extras]").stdout.contains("limitranges"));
}

#[test]
fn on_a_cluster_the_fix_the_generated_roles_and_the_learned_probe_agree_with_the_check() {
    let plane = Plane::shared();
    let container = "image: x, args: [--leader-elect]";
    for namespace in ["bin-fix", "bin-generate"] {
        plane.apply(&(account(namespace, "") + &deployment(namespace, container) + CRD));
    }
    let run = |command: &str, namespace: &str| {
        plane.plugin(&format!("{command} -n {namespace} --from")).arg(operator(MANAGER))
    };
    let gaps = run("deploy/operator -o json", "bin-fix").exits(1).gaps();

    let probe = plane.file(&run("learn deploy/operator", "bin-fix").exits(0).stdout);
    assert_eq!(plane.plugin("deploy/operator -n bin-fix -o json -p").arg(probe).exits(1).gaps(), gaps);

    for (command, namespace) in [("fix", "bin-fix"), ("generate", "bin-generate")] {
        plane.apply(&run(&format!("{command} deploy/operator"), namespace).exits(0).stdout);
        run("deploy/operator", namespace).exits(0);
    }
    run("excess deploy/operator --strict", "bin-generate").exits(0);
}

#[test]
fn what_is_no_readable_go_program_gets_one_sentence_that_says_what_to_do() {
    let tiny = std::fs::read(operator(TINY)).unwrap();
    let replaced = |old: &[u8], new: &[u8]| {
        let mut file = tiny.clone();
        for at in memchr::memmem::find_iter(&tiny, old) {
            file[at..at + new.len()].copy_from_slice(new);
        }
        file
    };
    let patched = |at: usize, bytes: &[u8]| [&tiny[..at], bytes, &tiny[at + bytes.len()..]].concat();
    let mut files = vec![
        ([b"\xcf\xfa\xed\xfe".as_slice(), &[0; 600]].concat(), "macOS executable, so give the Linux one"),
        ([b"MZ".as_slice(), &[0; 600]].concat(), "Windows executable"),
        (patched(18, &[22]), "neither amd64 nor arm64"),
        (patched(900, b"UPX!"), "`upx -d`"),
        (tiny[..tiny.len() / 2].to_vec(), "cut short or damaged, so copy it"),
        (tiny[..20].to_vec(), "cut short"),
        (replaced(b"\xf1\xff\xff\xff\0\0", b"abcd"), "obfuscated or damaged, so give a plain build"),
        (replaced(b"main.main\0", b"Xq3f"), "obfuscated"),
        (replaced(b"go1.26", b"go1.17"), "older than Go 1.18"),
    ];
    if cfg!(target_os = "linux") {
        files.push((std::fs::read("/bin/sh").unwrap(), "not a Go program, so give its needs with --probe"));
    }
    for (file, words) in files {
        let output = plugin("learn --from -").stdin(file).exits(2);
        assert_eq!(output.says(words).stderr.lines().count(), 1, "{output:?}");
    }
}
