use serde_json::json;

use super::super::step::lines;
use super::*;
use crate::image::{Image, Launch};

fn read(entry: Value, entries: &[&str]) -> Result<Vec<Step>, Error> {
    let mut image = Image::of(json!({"Env": ["HOME=/h"]}), entries);
    let process = Launch::default().process(&image.config);
    image.remember(&(), |files| {
        Ok(watch(&entry, Kind::new("g", "K"), "/w", &process, files, &mut Budget::default())?.steps)
    })
}

fn all(entry: Value, entries: &[&str]) -> Vec<Step> {
    read(entry, entries).unwrap()
}

/// What the role `r` asks for with these tasks, informers aside.
fn role(tasks: &str, entries: &[&str]) -> Vec<String> {
    let main = format!("roles/r/tasks/main.yml={tasks}");
    let mut steps = all(json!({"role": "r"}), &[&[main.as_str()], entries].concat());
    steps.retain(|step| {
        step.file != "/w" && !matches!(step.action, Action::Informer(_) | Action::Dependent(_))
    });
    lines(&steps)
}

#[test]
fn the_base_updates_only_for_a_finalizer_and_a_managed_status() {
    assert_eq!(lines(&all(json!({}), &[])), ["informer K.g", "get K.g", "update K.g/status"]);
    let entry = json!({"manageStatus": false, "finalizer": {"name": "f"}});
    assert_eq!(lines(&all(entry, &[])), ["informer K.g", "get K.g", "update K.g"]);
}

#[test]
fn a_dependent_is_watched_unless_it_is_blacklisted() {
    let tasks = [
        "roles/r/tasks/main.yml=- k8s: {definition: {apiVersion: v1, kind: Pod, metadata: {namespace: '{{ n }}'}}}",
    ];
    assert!(lines(&all(json!({"role": "r"}), &tasks)).contains(&"dependent Pod".into()));
    let steps = lines(&all(json!({"role": "r", "blacklist": [{"kind": "Pod"}]}), &tasks));
    assert_eq!(steps[3..], ["get Pod", "create,patch Pod"]);
}

#[test]
fn templates_are_followed_through_a_literal_loop() {
    let tasks = "- kubernetes.core.k8s:\n    state: absent\n    definition: \"{{ lookup('template', item + '.j2') | from_yaml }}\"\n  loop: [a, '{{ b }}']";
    let expected = ["get Job.batch", "delete Job.batch", "unread: the name of a file or role is computed"];
    assert_eq!(role(tasks, &["roles/r/templates/a.j2=apiVersion: batch/v1\nkind: Job"]), expected);
}

#[test]
fn a_condition_holds_for_all_that_it_includes() {
    let entries = ["roles/r/tasks/b.yml=[{k8s_exec: {}}, {include_tasks: b.yml}]"];
    let tasks = "- block: [{include_tasks: b.yml}]\n  when: x";
    assert_eq!(role(tasks, &entries), ["get Pod Off", "get Pod/exec Unknown"]);
}

#[test]
fn a_playbook_leads_to_roles_collections_and_dependencies() {
    let entries = [
        "p/site.yml=- roles: [{role: a.b.c}]",
        "h/.ansible/collections/ansible_collections/a/b/roles/c/meta/main.yml=dependencies: [d]",
        "roles/d/tasks/main.yaml=- k8s_info: {api_version: apps/v1, kind: Deployment, namespace: x}",
    ];
    assert!(
        lines(&all(json!({"playbook": "p/site.yml"}), &entries))
            .contains(&"list Deployment.apps in x".into())
    );
}

#[test]
fn a_kind_may_come_from_the_roles_variables() {
    let task = "- k8s_info: {kind: '{{ kind }}', api_version: '{{ version }}'}\n";
    let defaults = ["roles/r/defaults/main.yml={kind: K, group: g, version: '{{ group }}/v1'}"];
    let tasks = format!("{task}- set_fact: {{kind: '{{{{ found.kind }}}}'}}\n{task}");
    assert_eq!(role(&tasks, &defaults), ["list K.g", "unread: the kind of an object is computed"]);
}

#[test]
fn a_lookup_is_a_read() {
    let tasks = "- set_fact:\n    a: \"{{ query('k8s', kind='Node', resource_name=n) }} {{ lookup('k8s', cluster_info='version') }}\"";
    assert_eq!(role(tasks, &[]), ["get Node.?"]);
}

#[test]
fn what_cannot_be_read_is_said() {
    let tasks = "[{shell: 'kubectl get pods'}, {shell: 'echo doc x'}, {helm: {}}, {k8s: {definition: '{{ x }}'}}, {import_role: {name: z}}]";
    let expected = [
        "a task runs kubectl",
        "a task uses the module helm",
        "the kind of an object is computed",
        "the role z is not in the image",
    ];
    assert_eq!(role(tasks, &[]), expected.map(|what| format!("unread: {what}")));
}

#[test]
fn a_task_that_may_call_the_api_server_is_read_or_said() {
    for (task, expected) in [
        ("k8s: {state: absent, kind: Pod, label_selectors: [a]}", &["list Pod.?", "delete Pod.?"][..]),
        ("k8s_log: {kind: Job, name: a}", &["get Job.?", "list Pod", "get Pod/log"]),
        ("{k8s_exec: {container: a}, failed_when: false}", &["get Pod/exec Off"]),
        ("{block: [k8s_log: {name: a}], rescue: [debug: {}]}", &["get Pod/log Off"]),
        ("{block: [k8s_log: {name: a}], rescue: [fail: {}]}", &["get Pod/log"]),
        ("command: /opt/run.sh", &["unread: a task runs /opt/run.sh"]),
        ("shell: date | cut -c1-3", &[]),
        (
            "uri: {url: 'http://localhost:8888/api/v1/pods'}",
            &["unread: a task may send a request to the API server"],
        ),
        ("uri: {url: 'https://example.com/health'}", &[]),
        ("{name: a, kubevirt_vm: {}, register: b}", &["unread: a task uses the module kubevirt_vm"]),
    ] {
        assert_eq!(role(&format!("- {task}"), &[]), expected, "{task}");
    }
}

#[test]
fn a_lookup_runs_wherever_it_is_written() {
    let lookup = "a: \"{{ q('k8s', kind='Node') }}\"";
    for (task, file) in [
        ("debug: {}", "defaults/main.yml"),
        ("template: {src: a}", "templates/a"),
        ("include_vars: a", "vars/a"),
    ] {
        assert_eq!(
            role(&format!("- {task}"), &[&format!("roles/r/{file}={lookup}")]),
            ["list Node.? Unknown"]
        );
    }
}

#[test]
fn an_included_template_may_write_further_objects() {
    let files = [
        "roles/r/templates/a=apiVersion: v1\nkind: Pod\n{% include 'b' %}",
        "roles/r/templates/b=data: {}\n---\napiVersion: v1\nkind: Node\n{% include 'a' %}",
    ];
    let steps = role("- k8s: {template: a, state: patched}", &files);
    assert_eq!(steps, ["get,patch Pod", "get,patch Node Unknown"]);
}

#[test]
fn a_lookup_among_the_items_of_a_loop_is_read_once() {
    assert_eq!(role("- loop: [a, \"{{ q('k8s', kind='Node') }}\"]", &[]), ["list Node.?"]);
}

#[test]
fn dependencies_that_cannot_be_read_are_not_dropped_in_silence() {
    assert!(role("[]", &["roles/r/meta/main.yml=dependencies: ["])[0].contains("is not YAML"));
    let chain: Vec<_> =
        (0..33).map(|n| format!("roles/r{n}/meta/main.yml=dependencies: [r{}]", n + 1)).collect();
    let chain: Vec<_> = chain.iter().map(String::as_str).collect();
    assert!(read(json!({"role": "r1"}), &chain).is_ok());
    assert!(read(json!({"role": "r0"}), &chain).unwrap_err().to_string().contains("limit of 32 files"));
}
