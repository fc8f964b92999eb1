//! Where an operator without a probe watches, and what follows when nothing says.

use serde_json::{Value, json};

use crate::support::{Plugin, account, deployment, plugin, rule};

/// A Role lets the operator watch Pods in `ops`.
fn run(command: &str, container: &str) -> Plugin {
    let manifests = account("ops", &rule("", "pods", "list,watch"))
        + &deployment("ops", &format!("image: x, {container}"));
    plugin(&format!("{command} deploy/operator -n ops -f -")).stdin(manifests)
}

#[test]
fn the_conventions_say_where_it_watches() {
    for (container, expected) in [
        ("env: [{name: WATCHED_NAMESPACE, value: ops}]", json!(["ops"])),
        ("args: ['--namespaces=a,b']", json!(["a", "b"])),
        ("args: [--additional-namespaces=a]", json!(["a", "ops"])),
        ("args: [--all-namespaces=false]", json!(["ops"])),
        ("args: [--watch-all-namespaces=false]", json!(["ops"])),
        ("args: [--namespaced]", json!(["ops"])),
        ("args: [--namespaced, --managed-namespace, a]", json!(["a"])),
        ("args: [--namespace=a]", json!(["a"])),
        ("args: [--namespace=ops, --watch-namespace=a]", json!(["a"])),
        ("args: [--namespace=ops, --watch-all-namespaces=true]", json!([])),
        ("args: [--namespaced=false]", json!([])),
    ] {
        let report = run("check -o json", container).run().json();
        let mut watched: Vec<Value> =
            report["assessments"][0]["watching"]["namespaces"].as_array().cloned().unwrap_or_default();
        watched.sort_by_key(Value::to_string);
        assert_eq!(json!(watched), expected, "{container}");
    }
}

#[test]
fn a_refusal_that_rests_on_the_assumed_scope_is_undecided() {
    run("check --strict", "args: []").exits(3).says("undecided").says("--cluster-wide or --watch-namespaces");
    assert_eq!(run("fix", "args: []").exits(3).stdout, "");
    run("check --strict --cluster-wide", "args: []").exits(1);
    // Whoever states a need has not asked for a guess.
    run("check --need list:pods", "args: []").exits(1);
}

#[test]
fn a_confined_operator_may_do_without_what_only_its_role_lists_at_cluster_scope() {
    let manifests = account("ops", &rule("", "pods,nodes", "list,watch"))
        + &deployment("ops", "image: x, args: [--namespaced]");
    let check = plugin("deploy/operator -n ops -f -").stdin(manifests);
    check.exits(3).says("2 undecided needs: list and watch nodes").says("It may not be needed");
}
