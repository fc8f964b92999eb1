//! `fix` and `generate` grant no more than an install is known to need, and take away nothing that it uses.

use crate::support::{Plane, Plugin, account, deployment, file, grant, plugin, refusal, rule};

fn probe(rest: &str) -> String {
    file(&format!("apiVersion: rbac-probe/v1\nkind: Probe\nname: p\n{rest}")).display().to_string()
}

fn offline(arguments: &str, manifests: &str) -> Plugin {
    plugin(&format!("{arguments} -f -")).stdin(manifests)
}

#[test]
fn a_role_in_any_namespace_is_not_widened_on_an_assumed_watch_scope() {
    for namespace in ["ops", "team-a"] {
        let manifests = account("ops", "")
            + &grant(namespace, "work", "ops:operator", &rule("", "secrets", "list,watch"));
        // The Role lacks the second resource, which is no more likely to be needed everywhere.
        let needs = "--sa ops:operator --need list,watch:secrets --need list:pods";
        let fix = |more: &str| offline(&format!("fix {needs} {more}"), &manifests);
        assert_eq!(fix("").exits(3).says("--cluster-wide or --watch-namespaces").stdout, "");
        fix("--cluster-wide").exits(0).says("kind: ClusterRole");
        fix(&format!("--watch-namespaces {namespace}")).exits(0).says("kind: Role");

        let generated = offline(&format!("generate {needs}"), &manifests).exits(3).stdout;
        assert!(!generated.contains("ClusterRole") && generated.contains("secrets"), "{generated}");
        assert!(generated.contains(&format!("namespace: {namespace}")), "{generated}");
    }
}

#[test]
fn a_cluster_role_that_lacks_a_verb_does_not_confine_an_operator() {
    let manifests = account("ops", "") + &grant("", "work", "ops:operator", &rule("", "pods", "list"));
    offline("fix --sa ops:operator --need list,watch:pods", &manifests).exits(0).says("kind: ClusterRole");
}

#[test]
fn a_role_for_leader_election_does_not_confine_an_operator() {
    let manifests = account("ops", &rule("", "events", "create,patch"));
    let needs = probe("informers: [{resource: pods}]\nreconcilers: [{name: r, needs: [{events: core}]}]");
    offline(&format!("fix --sa ops:operator -p {needs}"), &manifests).exits(0).says("kind: ClusterRole");
}

#[test]
fn generate_grants_a_working_install_nothing_that_it_does_without() {
    let needs = probe(
        "watch: [{is: own}]
informers: [{resource: pods}, {resource: services, optional: true}, {resource: secrets, optional: true}]
reconcilers: [{name: r, needs: [{anyOf: [[{resource: endpoints, verbs: [get]}], [{resource: configmaps, verbs: [get]}]]}]}]",
    );
    let generate = |rules: &str| {
        offline(&format!("generate --sa ops:operator -p {needs}"), &account("ops", rules)).exits(0).stdout
    };
    let has =
        |text: &str| ["pods", "services", "secrets", "endpoints", "configmaps"].map(|it| text.contains(it));
    let working = generate(&rule("", "pods,services,configmaps", "get,list,watch"));
    assert_eq!(has(&working), [true, true, false, false, true], "{working}");
    assert_eq!(has(&generate("")), [true, true, true, true, false]);
}

#[test]
fn generate_exits_3_when_its_output_may_lack_something() {
    let manifests = account("ops", "") + &deployment("ops", "image: x");
    let generate = |more: &str| offline(&format!("generate deploy/operator -n ops {more}"), &manifests);
    let log = file(&refusal("ops", "list", "pods"));
    let partial = probe("partial: true\ninformers: [{resource: pods}]");
    for more in [format!("--from {}", log.display()), "--need list:pods".into(), format!("-p {partial}")] {
        generate(&more).exits(3).says("may lack rules").says("resources: [pods]");
    }
    generate(&format!("-p {}", probe("informers: [{resource: pods}]"))).exits(0);
    plugin("generate --sa ops:operator --need list:pods").exits(0);
}

#[test]
fn fix_grants_nothing_in_a_namespace_that_is_being_deleted() {
    let plane = Plane::shared();
    plane.apply(
        &(account("ending-home", "") + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: ending}}"),
    );
    let fix =
        || plane.plugin("fix --sa ending-home:operator --need update:configmaps --watch-namespaces ending");
    fix().exits(0).says("kind: Role");
    plane.kubectl("delete namespace ending --wait=false").exits(0);
    assert_eq!(fix().exits(1).says("is being deleted").stdout, "");
}
