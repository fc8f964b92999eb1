//! A binding that was meant for the workload names another account, which may exist.

use crate::support::{Output, deployment, grant, plugin, rule};

fn account(namespace: &str, name: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {name}, namespace: {namespace}}}}}\n"
    )
}

/// A Deployment in `ops`, and the account that it runs as.
fn workload(name: &str, runs_as: &str) -> String {
    let deployment = deployment("ops", "image: x").replace("{name: operator,", &format!("{{name: {name},"));
    deployment.replace("serviceAccountName: operator", &format!("serviceAccountName: {runs_as}"))
        + &account("ops", runs_as)
}

/// The ClusterRole and binding `name`, for an account that exists.
fn granted(name: &str, to: &str) -> String {
    let (namespace, account_name) = to.split_once(':').unwrap();
    grant("", name, to, &rule("", "nodes", "list")) + &account(namespace, account_name)
}

fn run(command: &str, manifests: &[String]) -> Output {
    plugin(&format!("{command} deploy/widgets -n ops --need list:nodes --manifests -"))
        .stdin(manifests.concat())
        .run()
}

fn cause(manifests: &[String]) -> String {
    run("check -o json", manifests).gaps()[0].rsplit(' ').next().unwrap().into()
}

#[test]
fn a_pod_that_runs_as_default_is_told_to_name_its_account_and_default_gets_no_grant() {
    let manifests = [workload("widgets", "default"), granted("reader", "ops:widgets")];
    assert_eq!(cause(&manifests), "wrong-subject");
    assert!(!run("check", &manifests).says("Set serviceAccountName: widgets").stdout.contains("Next:"));
    let fix = run("fix", &manifests);
    assert_eq!((fix.code, fix.says("serviceAccountName: widgets").stdout.as_str()), (1, ""));
}

#[test]
fn a_neighbours_account_is_not_the_pods_own() {
    let neighbour =
        [workload("widgets-backup", "widgets-backup"), granted("reader", "ops:widgets-backup")].concat();
    assert_eq!(cause(&[workload("widgets", "default"), neighbour.clone()]), "no-rule");
    assert_eq!(cause(&[workload("widgets", "widgets"), neighbour]), "no-rule");
    assert_eq!(cause(&[workload("widgets", "default"), granted("reader", "ops:backups")]), "no-rule");
}

#[test]
fn a_binding_of_its_own_role_may_still_name_default_or_an_old_account() {
    for to in ["ops:default", "ops:widgets-manager"] {
        let manifests = [workload("widgets", "widgets"), granted("widgets-role", to)];
        assert_eq!(cause(&manifests), "wrong-subject", "{to}");
        assert_eq!(run("fix", &manifests).says("Change that subject").code, 0);
    }
    assert_eq!(cause(&[workload("widgets", "widgets"), granted("gadgets-role", "ops:default")]), "no-rule");
}

#[test]
fn a_second_install_may_have_taken_the_binding_over_unless_each_has_its_own() {
    let ours = workload("widgets", "widgets");
    assert_eq!(cause(&[ours.clone(), granted("widgets", "green:widgets")]), "wrong-subject");
    assert_eq!(cause(&[ours.clone(), granted("widgets-green", "green:widgets")]), "no-rule");
    let own = grant("", "widgets-ops", "ops:widgets", &rule("", "pods", "list"));
    assert_eq!(cause(&[ours, own, granted("widgets", "green:widgets")]), "no-rule");
}
