use fastrand::Rng;

use super::*;
use crate::manifests::BUILT_IN_RESOURCES;
use crate::model::{
    Access, ApiResource, Basis, NeedScope, PolicyRule, Provenance, Requirement, Resource, ResourceName,
    SourceKind,
};
use crate::model::{NeededBy, Watching};
use crate::probe::Facts;
use crate::sources::is_sample_name;

const HEADER: &str = "apiVersion: rbac-probe/v1\nkind: Probe\nname: test\n";

fn context(watching: &Watching) -> Context<'_> {
    Context {
        name: "test",
        image: None,
        version: None,
        omissions: &[],
        own: Some("ops"),
        watching,
        watch_setting: None,
        discovery: &BUILT_IN_RESOURCES,
        recorded: None,
        partial: false,
    }
}

fn listed() -> Watching {
    Watching::Listed(vec!["a".into()])
}

/// Requests written as `VERBS RESOURCE [NAMESPACE [NAME]]`, between semicolons. `-` is cluster scope.
fn recorded(requests: &str) -> Vec<Need> {
    let mut needs = Vec::new();
    for request in requests.split(';') {
        let words: Vec<&str> = request.split_whitespace().chain(["", ""]).collect();
        let (head, subresource) = words[1].split_once('/').unwrap_or((words[1], ""));
        let (plural, group) = head.split_once('.').unwrap_or((head, ""));
        let resource =
            Resource { subresource: subresource.into(), ..Resource::new(group, plural) }.named(words[3]);
        let need_scope = if ["", "-"].contains(&words[2]) {
            NeedScope::Cluster
        } else {
            NeedScope::Namespaces(vec![words[2].into()])
        };
        for verb in words[0].split(',') {
            let access = if head.is_empty() {
                Access::url(verb, words[1])
            } else {
                Access::new(verb, resource.clone())
            };
            let provenance = Provenance {
                name_is_sample: is_sample_name(&access),
                ..Provenance::new(SourceKind::Recording, "recorded", Basis::Observed)
            };
            needs.push(Need::new((&access).into(), need_scope.clone(), provenance));
        }
    }
    needs
}

/// The entries alone, without their dashes.
fn entries(needs: &[Need], watching: &Watching) -> Vec<String> {
    let text = probe_text(needs, &context(watching));
    Probe::parse("p.yaml", &text).unwrap_or_else(|error| panic!("{error}\n{text}"));

    let items = text.lines().filter_map(|line| line.trim().strip_prefix("- "));
    items.filter(|item| !item.starts_with("name:")).map(String::from).collect()
}

fn needs_of(text: &str, watching: &Watching) -> Vec<Need> {
    let (version, settings) = (Err(String::new()), Default::default());
    let facts =
        Facts { version, settings, own: "ops", discovery: &BUILT_IN_RESOURCES, features: &[], phases: &[] };
    Probe::parse("p.yaml", text).unwrap_or_else(|error| panic!("{error}\n{text}")).needs(&facts, watching).own
}

fn extended(existing: &str, requests: &str) -> String {
    let (needs, context) = (recorded(requests), context(&Watching::All));
    let text = extend(existing, "p.yaml", &needs, &context).unwrap();
    assert_eq!(extend(&text, "p.yaml", &needs, &context).unwrap(), text);
    text
}

#[test]
fn a_recording_becomes_a_tidy_probe() {
    let needs = recorded(
        "list,watch secrets; list,watch nodes; list,watch configmaps kube-system auth; get /metrics;
         get,update,create leases.coordination.k8s.io ops c26807fd.example.com; create events a;
         update,create deployments.apps a web; update deployments.apps b db; get secrets ops token",
    );
    let context = Context { recorded: Some("1.2"), partial: true, ..context(&Watching::All) };
    insta::assert_snapshot!(probe_text(&needs, &context), @r#"
    apiVersion: rbac-probe/v1
    kind: Probe
    name: test
    established:
      recorded: ["1.2"]
    partial: true

    informers:
      - resource: nodes
      - resource: secrets
      - {resource: configmaps, names: [auth], namespaces: [kube-system]}

    reconcilers:
      - name: "leader election"
        needs:
        - {leaderElection: {lock: lease, name: c26807fd.example.com}}
      - name: recorded
        needs:
        - {resource: deployments.apps, verbs: [create, update]}
        - {resource: secrets, verbs: [get], names: [token], scope: own}
        - {path: /metrics, verbs: [get]}
        - {events: core}
    "#);
}

#[test]
fn only_watched_namespaces_become_watched() {
    let found = entries(&recorded("get pods a; get pods b; get pods ops; get pods; get nodes"), &listed());
    let pods = |need_scope| format!("{{resource: pods, verbs: [get]{need_scope}}}");
    let places = ["", ", scope: own", ", scope: cluster", ", namespaces: [b]"];
    assert_eq!(found[0], "{resource: nodes, verbs: [get]}");
    assert_eq!(found[1..], places.map(pods));
}

#[test]
fn a_lock_stays_where_it_is() {
    let found = entries(&recorded("get,update,create configmaps locks app-leader"), &Watching::All);
    assert_eq!(found, ["{leaderElection: {lock: configmap, name: app-leader}, namespaces: [locks]}"]);
}

#[test]
fn a_watched_namespace_is_still_read_by_name() {
    let found = entries(&recorded("get namespaces a a"), &listed());
    assert_eq!(found, [r#"{resource: namespaces, verbs: [get], names: ["$(watched)"]}"#]);
}

#[test]
fn names_that_the_code_did_not_choose_are_dropped() {
    let many = ["a", "b", "c", "d", "e"].map(|name| format!("get secrets a {name}")).join(";");
    for requests in ["get secrets a token-x7k2p", "get secrets a $(HOME)", "get,create secrets a db", &many] {
        assert!(!entries(&recorded(requests), &listed())[0].contains("names"), "{requests}");
    }
}

#[test]
fn every_kind_of_need_is_written_as_it_was_read() {
    let needs = [
        "{resource: pods, verbs: [apply, upsert], names: [a]}",
        r#"{resource: "*.apps", verbs: ["*"], namespaceSelector: "a=b", optional: true}"#,
        "{resource: deployments.core, verbs: [get]}",
        "{events: events.k8s.io, about: nodes, optional: false}",
        "{owner: deployments.apps, adopts: [pods]}",
        r#"{role: {name: a, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}], copies: admin, bound: true}, verbs: [apply]}"#,
        "{clusterRole: {aggregationRule: true}}",
        "{roleBinding: {role: a}, scope: own}",
        r#"{clusterRoleBinding: {clusterRole: "system:a"}}"#,
        "{anyOf: [[{resource: pods, verbs: [list, watch]}], [{path: /a, verbs: [get]}]]}",
    ];
    for need in needs {
        let text = format!("{HEADER}reconcilers: [{{name: r, needs: [{need}]}}]");
        let read = needs_of(&text, &listed());
        assert_eq!(entries(&read, &listed()), [need]);
        assert_eq!(extend(&text, "p.yaml", &read, &context(&listed())).unwrap(), text);
        extend(HEADER, "p.yaml", &read, &context(&listed())).unwrap();
    }
}

#[test]
fn a_lease_that_is_only_created_is_no_lock() {
    let entries = entries(&recorded("create leases.coordination.k8s.io a"), &listed());
    assert_eq!(entries, ["{resource: leases.coordination.k8s.io, verbs: [create]}"]);
}

#[test]
fn a_cluster_scoped_custom_resource_says_so() {
    let (mut discovery, watching) = (BUILT_IN_RESOURCES.clone(), Watching::All);
    let nodes = discovery.get("", "nodes").unwrap().clone();
    discovery.add(ApiResource { group: "example.test".into(), ..nodes });
    let context = Context { discovery: &discovery, ..context(&watching) };
    let text = probe_text(&recorded("list,watch nodes; list,watch nodes.example.test"), &context);
    assert!(
        text.ends_with("- resource: nodes\n  - {resource: nodes.example.test, scope: cluster}\n"),
        "{text}"
    );
}

#[test]
fn a_subresource_is_no_informer() {
    let entries = entries(&recorded("list,watch services/finalizers"), &Watching::All);
    assert_eq!(entries, ["{resource: services/finalizers, verbs: [list, watch]}"]);
}

#[test]
fn a_role_that_is_then_bound_is_written_once() {
    let role = |bound| format!("{{role: {{copies: admin{bound}}}}}");
    let text =
        format!("{HEADER}reconcilers: [{{name: r, needs: [{}, {}]}}]", role(""), role(", bound: true"));
    assert_eq!(entries(&needs_of(&text, &listed()), &listed()), [role(", bound: true")]);
}

#[test]
fn rights_that_must_be_held_become_a_role_or_a_choice() {
    let hold = |verb| {
        let rules = vec![PolicyRule::from(&Access::new("get", Resource::new("", "pods")))];
        let unless = Some(Access::new(verb, Resource::new(crate::model::RBAC_GROUP, "roles")));
        entries(
            &[Need::new(
                Requirement::Hold { rules, unless },
                NeedScope::Watched,
                Provenance::new(SourceKind::Log, "log", Basis::Observed),
            )],
            &listed(),
        )
    };
    assert_eq!(
        hold("escalate"),
        [r#"{role: {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}}"#]
    );
    assert!(hold("bind")[0].starts_with("{anyOf: [[{resource: pods, verbs: [get]}], [{resource: roles."));
}

#[test]
fn a_kind_is_resolved_or_else_optional() {
    let need = |kind: &str| {
        let requirement = Requirement::verbs(kind.parse::<ResourceName>().unwrap(), &["list", "watch"]);
        Need::new(
            requirement,
            NeedScope::Watched,
            Provenance::new(SourceKind::Log, NeededBy::CachedRead, Basis::Observed),
        )
    };
    let found = entries(&[need("Job"), need("Db")], &listed());
    assert_eq!(found, ["{resource: Db, lazy: true, optional: true}", "{resource: jobs.batch, lazy: true}"]);
}

#[test]
fn what_a_probe_cannot_say_is_a_comment() {
    let text = probe_text(&recorded("lists pods"), &context(&listed()));
    assert_eq!(text, format!("{HEADER}# Left out, as a probe cannot say it: \"lists pods\"\n"));
}

#[test]
fn what_is_there_under_any_condition_is_not_added() {
    let existing = format!(
        "{HEADER}informers: [{{resource: Secret, when: {{enabled: --a}}}}]
reconcilers: [{{name: r, needs: [{{leaderElection: {{name: $(--id)}}}}, {{resource: po, verbs: [apply]}}]}}]"
    );
    let requests = "list,watch secrets; create,patch pods a web; update leases.coordination.k8s.io ops a; create events ops";
    assert_eq!(extended(&existing, requests), existing);
}

#[test]
fn entries_are_added_in_the_style_that_is_there() {
    let added = |body: &str| extended(&format!("{HEADER}{body}"), "list,watch pods").split_off(HEADER.len());
    assert_eq!(
        added("informers: # mine\n- resource: nodes # why\n\n# next\npartial: true"),
        "informers: # mine\n- resource: nodes # why\n- resource: pods\n\n# next\npartial: true"
    );
    assert_eq!(added("informers: [{resource: nodes}]"), "informers: [{resource: pods}, {resource: nodes}]");
    assert_eq!(added("informers: []\n"), "informers: [{resource: pods}]\n");
    assert_eq!(added("# end"), "# end\n\ninformers:\n  - resource: pods\n");
    assert_eq!(added("...\n"), "\ninformers:\n  - resource: pods\n...\n");
    assert_eq!(
        added("informers:\r\n - resource: nodes\r\n"),
        "informers:\r\n - resource: nodes\r\n - resource: pods\r\n"
    );
    assert!(
        added("description: |\n  informers:\n  - no\n").ends_with("- no\n\ninformers:\n  - resource: pods\n")
    );
    extended(r#"{"apiVersion": "rbac-probe/v1", "kind": "Probe", "name": "a"}"#, "list,watch pods; get pods");
}

#[test]
fn a_broken_probe_is_not_extended() {
    assert!(extend("kind: Pod", "p.yaml", &[], &context(&listed())).unwrap_err().starts_with("p.yaml"));
}

fn random_needs(rng: &mut Rng) -> Vec<Need> {
    let words: [&[&str]; 4] = [
        &["get", "list,watch", "watch", "create", "get,update", "patch", "apply", "*"],
        &[
            "pods",
            "pods/log",
            "secrets",
            "events",
            "namespaces",
            "nodes",
            "configmaps",
            "leases.coordination.k8s.io",
            "dbs.x.io",
        ],
        &["-", "a", "b", "ops", "kube-system"],
        &["", "", "a", "ops", "no", "a-lock", "a-x7k2p", "\"#{"],
    ];
    let requests: Vec<String> =
        (0..rng.u8(1..12)).map(|_| words.map(|from| from[rng.usize(..from.len())]).join(" ")).collect();
    let mut needs = recorded(&requests.join(";"));
    needs
        .iter_mut()
        .filter(|_| rng.u8(..5) == 0)
        .for_each(|need| need.provenance = need.provenance.optional());
    needs
}

#[test]
fn a_learnt_probe_covers_its_needs_in_any_order() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let watching = if rng.bool() { Watching::All } else { listed() };
        let (mut needs, context) = (random_needs(rng), context(&watching));
        let text = probe_text(&needs, &context);
        assert_eq!(extend(&text, "p.yaml", &needs, &context).as_ref(), Ok(&text), "seed {seed}");
        rng.shuffle(&mut needs);
        assert_eq!(probe_text(&needs, &context), text, "seed {seed}");

        let longer = extend(&text, "p.yaml", &random_needs(rng), &context)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let mut kept = longer.lines();
        assert!(text.lines().all(|line| kept.any(|other| other == line)), "seed {seed}");
    }
}

#[test]
fn every_built_in_probe_can_be_extended() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/probes")).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            continue;
        }
        let text = std::fs::read_to_string(path).unwrap();
        let needs = needs_of(&text, &Watching::All);
        let longer = needs_of(&extended(&text, "list,watch,delete dbs.x.io"), &Watching::All);
        let (added, kept): (Vec<_>, Vec<_>) = longer
            .iter()
            .map(|need| &need.requirement)
            .partition(|it| matches!(it, Requirement::Resource { resource, .. } if resource.name == "dbs"));
        let dbs = |verbs| Requirement::verbs(ResourceName::exact("x.io", "dbs"), verbs);
        assert_eq!(added, [&dbs(&["list"]), &dbs(&["watch"]), &dbs(&["delete"])]);
        assert!(kept.into_iter().eq(needs.iter().map(|need| &need.requirement)));
    }
}
