mod pasted;
mod wordings;

use fastrand::Rng;

use itertools::Itertools;

use super::*;
use crate::model::{Outcome, outcome};
use crate::sources::tests::{fuzz_rounds, lines, mutated};

const USER: &str = r#"User "system:serviceaccount:ops:op""#;
const ESCALATION: &str = r#""agent" is forbidden: user "system:serviceaccount:ops:op" (groups=["a" "b"]) is attempting to grant RBAC permissions not currently held:
{APIGroups:["" "apps"], Resources:["secrets"], ResourceNames:["db"], Verbs:["get"]}
{NonResourceURLs:["/metrics"], Verbs:["get"]}"#;
const HELD: &str = r#"ops:op hold get secrets "db", get secrets.apps "db", get /metrics unless"#;
const OWNER: &str = r#"configmaps "a" is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: , <nil>"#;

fn extract(text: impl AsRef<[u8]>) -> Extract {
    read("op.log", text.as_ref()).unwrap()
}

fn needs(text: impl AsRef<[u8]>) -> Vec<String> {
    lines(&extract(text))
}

/// The server's own wording. An empty name or namespace is left out.
fn refusal(verb: &str, group: &str, path: &str, name: &str, namespace: &str) -> String {
    let object = crate::model::Resource::new(group, path.split('/').next().unwrap()).qualified();
    let name = if name.is_empty() { String::new() } else { format!(" {name:?}") };
    let scope = if namespace.is_empty() {
        "at the cluster scope".into()
    } else {
        format!("in the namespace {namespace:?}")
    };
    format!(
        "{object}{name} is forbidden: {USER} cannot {verb} resource {path:?} in API group {group:?} {scope}"
    )
}

#[test]
fn a_refusal_is_one_observed_need_at_its_first_line() {
    let line = refusal("get", "apps", "deployments/scale", "web", "a");
    let extract = extract(format!("start\n{line}\n{line}\n"));
    assert_eq!(lines(&extract), ["ops:op get deployments.apps/scale web~ @a"]);
    assert_eq!(extract.needs[0].1.provenance.origin.as_ref().unwrap().to_string(), "op.log:2");
}

#[test]
fn older_wordings_are_read() {
    let old = |rest: &str| needs(format!("{USER} cannot {rest}"));
    assert_eq!(
        old("update deployments.apps/status at the cluster scope"),
        ["ops:op update deployments.apps/status @Cluster"]
    );
    assert_eq!(
        old(r#"list resourcequotas in the namespace "a". (get resourcequotas)"#),
        ["ops:op list resourcequotas @a"]
    );
    assert_eq!(old("list all pods in the cluster"), ["ops:op list pods @Cluster"]);
    assert_eq!(old(r#"get pods in project "a""#), ["ops:op get pods @a"]);
}

#[test]
fn a_path_is_unescaped() {
    assert_eq!(
        needs(format!(r#"forbidden: {USER} cannot get path "/a\u0026amp;b""#)),
        ["ops:op get /a&b @Cluster"]
    );
}

#[test]
fn every_refusal_of_a_line_is_read_even_after_a_repeat() {
    let [first, second] = ["a", "b"].map(|namespace| refusal("create", "", "pods", "", namespace));
    assert_eq!(
        needs(format!("{first}\n[{first}, {second}]")),
        ["ops:op create pods @a", "ops:op create pods @b"]
    );
}

#[test]
fn only_an_informer_s_list_implies_a_watch() {
    let list = refusal("list", "", "pods", "", "");
    assert_eq!(needs(&list), ["ops:op list pods @Cluster"]);
    let found = needs(format!("{list}\nFailed to list *v1.Pod: {list}"));
    assert_eq!(found, ["ops:op list pods @Cluster", "ops:op watch pods @Cluster stated"]);
}

#[test]
fn a_watch_that_failed_without_a_reason_is_a_refusal() {
    let found = needs("Failed to watch *v1.Job: unknown (get jobs.batch)");
    assert_eq!(found, ["watch jobs.batch @Watched", "list jobs.batch @Watched stated"]);
}

#[test]
fn a_refused_lock_needs_its_other_verbs() {
    let found = needs(format!("Failed to update lock: {}", refusal("update", "", "configmaps", "a1", "ops")));
    let others = ["ops:op create configmaps @ops stated", "ops:op get configmaps a1 @ops stated"];
    assert_eq!(found, ["ops:op update configmaps a1 @ops", others[0], others[1]]);
}

#[test]
fn a_lock_that_could_not_be_created_takes_its_name_from_an_earlier_line() {
    let create = refusal("create", "coordination.k8s.io", "leases", "", "ops");
    assert_eq!(needs(&create)[2], "ops:op update leases.coordination.k8s.io @ops stated optional");
    for attempt in [
        "attempting to acquire leader lease ops/a.b...",
        r#""Attempting to acquire leader lease..." lock="ops/a.b""#,
    ] {
        assert_eq!(
            needs(format!("{attempt}\n{create}"))[2],
            "ops:op update leases.coordination.k8s.io a.b @ops stated"
        );
    }
}

#[test]
fn the_kubelet_names_one_subresource_or_several() {
    let kubelet =
        |end: &str| needs(format!("Forbidden (user=ann, verb=get, resource=nodes, subresource{end})"));
    assert_eq!(kubelet("=metrics"), ["ann get nodes/metrics @Cluster stated"]);
    assert_eq!(kubelet("(s)=[pods proxy]"), ["ann get nodes/pods or get nodes/proxy @Cluster stated"]);
}

#[test]
fn an_escalation_is_held_where_the_object_is_written() {
    let escalation = |before: &str| needs(format!("{before}.rbac.authorization.k8s.io {ESCALATION}"));
    let held = |end: &str| format!("{HELD} {}", end.replace(" @", ".rbac.authorization.k8s.io @"));
    assert_eq!(escalation("Role a/agent: roles"), [held("escalate roles @a")]);
    assert_eq!(escalation("roles"), [held("escalate roles @Watched")]);
    assert_eq!(escalation("Role/agent -n a: roles"), [held("escalate roles @a")]);
    assert_eq!(escalation("namespace=a clusterroles"), [held("escalate clusterroles @Cluster")]);
    assert_eq!(escalation("namespace=a rolebindings"), [held("bind roles @a"), held("bind clusterroles @a")]);
}

#[test]
fn escalations_that_differ_only_in_their_rules_are_both_read() {
    let first = format!("roles.rbac.authorization.k8s.io {ESCALATION}\n");
    assert_eq!(needs(format!("{first}{first}{}", first.replace("/metrics", "/logs"))).len(), 2);
}

#[test]
fn an_old_escalation_stops_before_the_rules_that_are_held() {
    let rule = |verb| format!(r#"PolicyRule{{Resources:["pods"], APIGroups:[""], Verbs:["{verb}"]}}"#);
    let text = format!(
        r#"clusterroles.rbac.authorization.k8s.io "a" is forbidden: attempt to grant extra privileges: [{}] user=&{{ann  [b] map[]}} ownerrules=[{}]"#,
        rule("get"),
        rule("list")
    );
    assert_eq!(
        needs(text),
        ["ann hold get pods unless escalate clusterroles.rbac.authorization.k8s.io @Cluster"]
    );
}

#[test]
fn the_owner_of_a_refused_reference_may_be_what_is_reconciled() {
    const OTHERS: &str = "omitted unless update *.*/finalizers @a";
    let found = needs(format!(r#"controllerGroup="x.io" controllerKind="Db" namespace="a" err={OWNER:?}"#));
    assert_eq!(found, [OTHERS, "update Db.x.io/finalizers @a stated"]);
    let found = needs(format!(r#"{{"controller":"db-controller","request":"a/b","error":{OWNER:?}}}"#));
    assert_eq!(found, [OTHERS, "update db/finalizers @a"]);
    assert!(extract(OWNER).omissions[0].message.contains("not the owner"));
}

#[test]
fn an_apply_also_creates() {
    let refused = format!(
        r#"services "a" is forbidden: {USER} cannot patch resource "services" in API group "" in the namespace "b""#
    );
    let found = needs(format!("{refused}\nfailed to apply: {refused}"));
    assert_eq!(found, ["ops:op patch services a~ @b", "ops:op create services a~ @b stated"]);
}

#[test]
fn a_denial_by_another_authorizer_keeps_its_reason() {
    let refused = |reason| {
        extract(format!(
            r#"{USER} cannot list resource "pods" in API group "" at the cluster scope: {reason}"#
        ))
    };
    let denied = refused("Guard [denied by rule-7]");
    assert!(denied.findings[0].1.message.ends_with("It said: Guard [denied by rule-7]"));
    assert_eq!(denied.omissions.len(), 1);
    for reason in
        [r#"RBAC: role "deny-none" not found"#, "requires one of [container.pods.list] permission(s)"]
    {
        assert!(refused(reason).findings.is_empty(), "{reason}");
    }
}

#[test]
fn a_quoted_reply_is_wrapped_at_spaces() {
    let text = format!(
        "> E0101 reflector.go:1] Failed\n> to list things: pods is forbidden:\n> {USER} cannot list resource\n> \"pods\" in API group \"\" at the cluster scope"
    );
    assert_eq!(needs(text), ["ops:op list pods @Cluster", "ops:op watch pods @Cluster stated"]);
}

#[test]
fn an_older_server_names_the_owner() {
    let reason = format!(r#"{USER} cannot update dbs/finalizers.x.io in project "a""#);
    let found = needs(format!("controller=other {}", OWNER.replace(", <nil>", &reason)));
    assert_eq!(found, ["ops:op update dbs.x.io/finalizers @a"]);
}

#[test]
fn a_message_folded_by_a_yaml_writer_is_read() {
    let status = r#"
    message: "failed: pods is forbidden: User \"ann\"\
      \ cannot list resource \"pods\" in API group \"\" in the\
      \ namespace \"a\""
    message: 'pods "web" is forbidden: User "ann" cannot get resource
      "pods" in API group "" at the cluster
      scope'"#;
    assert_eq!(needs(status), ["ann list pods @a", "ann get pods web~ @Cluster"]);
}

#[test]
fn a_pod_s_prefix_is_no_resource_though_a_quote_follows_it() {
    let text = "[pod/a] User \"ann\n[pod/a] \" cannot list pods in the namespace \"b\n[pod/a] \"";
    assert_eq!(needs(text), ["ann list pods @b"]);
}

#[test]
fn refusals_that_name_no_user_still_name_a_right() {
    let found = needs(
        r#"jobs.batch "a" is forbidden: cannot set an ownerRef on a resource you can't delete: , <nil>"#,
    );
    assert_eq!(found, ["delete jobs.batch a~ @Watched stated"]);
    assert_eq!(
        needs(r#"{"error":"services \"a\" is forbidden: ","namespace":"b"}"#),
        ["create services a~ @b"]
    );
    let found =
        needs(r#"x "a" is forbidden: user not permitted to approve requests with signerName "b.io/c""#);
    assert_eq!(found, ["approve signers.certificates.k8s.io b.io/c @Watched stated"]);
}

#[test]
fn a_pod_that_is_refused_without_a_reason_never_needs_create_on_pods() {
    assert_eq!(needs(r#"exec failed: pods "a" is forbidden: "#), ["create pods/exec a~ @Watched"]);
    let unclear = extract(r#"pods "a" is forbidden: "#);
    assert_eq!((unclear.needs.len(), unclear.omissions.len()), (0, 1));
}

#[test]
fn a_narrow_verb_is_also_met_by_the_wider_one() {
    let found =
        needs(refusal("associated-node:update", "resource.k8s.io", "resourceclaims/driver", "d", "a"));
    assert!(
        found[0].contains(" or arbitrary-node:update resourceclaims.resource.k8s.io/driver d"),
        "{found:?}"
    );
    let found =
        needs(refusal("impersonate:serviceaccount", "authentication.k8s.io", "serviceaccounts", "b", "a"));
    assert!(found[0].ends_with(" or impersonate serviceaccounts b @a"), "{found:?}");
}

#[test]
fn refusals_that_are_not_rbac_are_one_finding_each_and_quote_nothing() {
    let extract = extract(
        r#"pods "a" is forbidden: exceeded quota: hunter2
        pods "b" is forbidden: exceeded quota: hunter2
        pods "a" is forbidden: violates PodSecurity "restricted:latest": hunter2
        pods "a" is forbidden: unable to create new content in namespace b because it is being terminated
        secrets "a" is forbidden: something new about hunter2
        admission webhook "w.io" denied the request: password hunter2 is weak"#,
    );
    assert_eq!((extract.needs.len(), extract.findings.len()), (0, 5));
    assert!(!format!("{extract:?}").contains("hunter2"));
}

#[test]
fn prose_is_not_a_refusal() {
    let text = "access forbidden by rule\nthis is forbidden: really\nUser \"a\" cannot log in\nspec.x: Forbidden: immutable";
    let extract = extract(text);
    assert!(extract.is_empty() && extract.notes.is_empty(), "{extract:?}");
}

#[test]
fn a_refusal_that_is_cut_short_stops_a_pass_and_is_not_guessed() {
    let line = refusal("get", "", "pods", "", "team");
    let Extract { needs, omissions, .. } = extract(&line[..line.len() - 2]);
    assert!(needs.is_empty() && omissions[0].message.contains("op.log:1"), "{omissions:?}");
    assert_eq!(outcome(omissions[0].blocker().as_slice()), Outcome::Inconclusive);
}

#[test]
fn start_up_lines_name_informers() {
    let found = needs(
        r#"{"controllerGroup":"x.io","controllerKind":"Db","source":"kind source: *v1.Backup"}
        {"controllerGroup":"x.io","controllerKind":"Backup","source":"kind source: *v1.Backup"}
        {"controllerGroup":"x.io","controllerKind":"Db","source":"kind source: *v1.Secret"}
        {"source":"kind source: apps/v1, Kind=Deployment"} {"source":"kind source: /, Kind="}
        {"source":"kind source: *unstructured.Unstructured"}
        {"source":"kind source: *v1.PartialObjectMetadata[v1 Pod]"}
        Timeout: failed waiting for *v1.Node Informer to sync"#,
    );
    let kinds = ["Backup.x.io", "Secret", "Deployment.apps", "Pod", "Node"];
    assert_eq!(found, kinds.map(|kind| format!("list,watch {kind} @Watched")));
}

#[test]
fn a_kind_in_two_groups_proves_nothing() {
    let line = |group, kind| format!("controllerGroup={group} controllerKind={kind} kind source: *v1.Db\n");
    let found = needs([line("a.io", "Db"), line("b.io", "Db"), line("a.io", "App")].concat());
    assert_eq!(found[2], "list,watch Db @Watched optional");
}

#[test]
fn sample_names_are_bounded() {
    let log = (0..2_000).map(|n| refusal("get", "", "pods", &format!("p{n}"), "a")).join("\n");
    assert_eq!(needs(log)[3..], ["ops:op omitted unless get pods~ @a"]);
}

#[test]
fn long_lines_and_invalid_utf8_are_survived_across_blocks() {
    let mut log = Vec::new();
    for n in 0..150 {
        log.extend(vec![0xff; n * 211]);
        log.extend(refusal("get", "", "pods", "web", &format!("n{n}")).bytes());
        log.extend(vec![0xe2; n * 97]);
        log.extend(if n % 2 == 1 { "\n" } else { " " }.bytes());
    }
    let extract = extract(log);
    assert_eq!(lines(&extract), (0..150).map(|n| format!("ops:op get pods web~ @n{n}")).collect_vec());
    let numbers = extract.needs.iter().map(|(_, need)| need.provenance.origin.as_ref().unwrap().line);
    assert!(numbers.eq((0..150).map(|n| n / 2 + 1)));
}

fn pick<'a>(rng: &mut Rng, items: &[&'a str]) -> &'a str {
    items[rng.usize(..items.len())]
}

fn random_message(rng: &mut Rng) -> String {
    let (group, path) =
        [("", "pods"), ("", "pods/log"), ("apps", "deployments"), ("in.the.io", "paths")][rng.usize(..4)];
    let verb = pick(rng, &["get", "list", "delete", "deletecollection", "use"]);
    let (name, namespace) = (pick(rng, &["", "web", "system:node.1"]), pick(rng, &["", "a", "team-12"]));
    match rng.u8(..8) {
        0 => format!("clusterroles.rbac.authorization.k8s.io {ESCALATION}"),
        1 => format!("forbidden: {USER} cannot get path \"/metrics\""),
        2 => format!("Failed to list *v1.Pod: {}", refusal("list", group, path, name, namespace)),
        _ => refusal(verb, group, path, name, namespace),
    }
}

/// Through up to three loggers, and then perhaps a terminal or a tool that wraps lines.
fn disguised(message: &str, rng: &mut Rng) -> String {
    let mut text = message.to_owned();
    let depth = rng.u8(..4);
    for _ in 0..depth {
        let json = serde_json::to_string(&text).unwrap();
        text = match rng.u8(..6) {
            0 => format!(r#"{{"level":"error","ts":1.5,"error":{json},"stack":"a\n\tb"}}"#),
            1 => format!("time=\"2025-01-01T00:00:00Z\" level=error msg={json}"),
            2 => format!("E0101 00:00:00.1       1 a.go:1] {text}"),
            3 => format!("body: b'{}\\n'", json.replace('\\', "\\\\")),
            4 => format!(
                "\x1b[31mERROR\x1b[0m {}",
                text.replace("forbidden", "\x1b[1;31m\x1b[Kforbidden\x1b[m")
            ),
            _ => format!("Status {{ message: {json}, code: 403 }}"),
        };
    }
    let width = rng.usize(60..160);
    let prefix = pick(rng, &["", "[pod/op-1/manager] ", "op-1 manager ", "│ "]);
    let lines: Vec<String> = match rng.u8(..6) {
        0 => textwrap::wrap(
            &text,
            textwrap::Options::new(width)
                .break_words(false)
                .word_splitter(textwrap::WordSplitter::NoHyphenation)
                .word_separator(textwrap::WordSeparator::AsciiSpace)
                .subsequent_indent("    "),
        )
        .into_iter()
        .map(String::from)
        .collect(),
        1 if !text.contains(['\x1b', '\\', '\n']) => {
            text.as_bytes().chunks(width).map(|line| String::from_utf8_lossy(line).into()).collect()
        }
        2 if depth == 0 => text
            .replace('"', pick(rng, &["&quot;", "\"\"", "\\u0022", "'"]))
            .lines()
            .map(String::from)
            .collect(),
        _ => text.lines().map(String::from).collect(),
    };
    let end = pick(rng, &["\n", "\r\n"]);
    lines.iter().map(|line| format!("{prefix}{line}{end}")).collect()
}

#[test]
fn no_logger_changes_what_a_refusal_needs() {
    for seed in 0..fuzz_rounds() {
        let rng = &mut Rng::with_seed(seed);
        let messages: Vec<String> = (0..rng.u8(1..4)).map(|_| random_message(rng)).collect();
        let log: String =
            messages.iter().map(|message| disguised(message, rng) + "I0101 all is well.\n").collect();
        let expected = needs(messages.join("\n"));
        assert!(!expected.is_empty(), "{messages:?}");
        assert_eq!(needs(&log), expected, "seed {seed}:\n{log}");
    }
}

#[test]
fn mutated_logs_never_panic() {
    let others = [
        OWNER,
        "Forbidden (user=a, verb=get, resource=nodes, subresource(s)=[pods proxy])",
        "controllerKind=Db kind source: *v1.PartialObjectMetadata[a/v1 Db] attempting to acquire leader lease a/b",
        "Failed to watch *v1.Job: unknown (get jobs.batch)",
        "GET at: https://10.0.0.1:10250/apis/a.io/v1/watch/namespaces/a/b?watch=1. Message: Forbidden",
        "invalid status code 'Forbidden' at ICoreV1Operations.ListNamespacedPodAsync at k8s.Watcher",
        "unable to validate against any security context constraint: provider \"a\": not usable by user",
    ];
    for seed in 0..fuzz_rounds() {
        let rng = &mut Rng::with_seed(seed);
        let message = if rng.bool() { random_message(rng) } else { pick(rng, &others).into() };
        extract(mutated(&disguised(&message, rng), rng));
    }
}
