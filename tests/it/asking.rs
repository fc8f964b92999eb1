//! The three methods, and what a caller with few rights still gets.

use serde_json::json;

use crate::support::{Front, Plane, Reply, account, grant, rule};

const IMPERSONATE: &str =
    "{apiGroups: [''], resources: [serviceaccounts], resourceNames: [operator], verbs: [impersonate]}";

/// An operator that may list pods at home, and a caller with these rules there.
fn setup(name: &str, caller_rules: &str) -> (&'static Plane, String, String) {
    let (plane, caller) = (Plane::shared(), format!("{name}-caller:operator"));
    let operator = account(name, &rule("", "pods", "list"));
    plane.apply(
        &[operator, account(&format!("{name}-caller"), ""), grant(name, "caller", &caller, caller_rules)]
            .join("---\n"),
    );
    (
        plane,
        caller,
        format!("--sa {name}:operator --need list,watch:pods --watch-namespaces {name},default -o json"),
    )
}

#[test]
fn the_right_to_impersonate_one_account_gives_a_matrix_with_causes() {
    let (plane, caller, check) = setup("ask-one", IMPERSONATE);
    let output = plane.plugin_as(&caller, &check).exits(1);
    assert_eq!(
        output.gaps(),
        [
            "list pods @default other-namespace",
            "watch pods @ask-one missing-verb",
            "watch pods @default no-rule"
        ]
    );
    output.says("Roles and bindings were not read").says("unverified");
    assert_eq!(output.json()["assessments"][0]["method"], "impersonate");
}

#[test]
fn a_missing_namespace_is_found_with_either_right_on_namespaces() {
    for verb in ["get", "list"] {
        let name = format!("ask-ns-{verb}");
        let (plane, caller, check) = setup(&name, IMPERSONATE);
        plane.apply(&grant("", &name, &caller, &rule("", "namespaces", verb)));
        let check = check.replace(",default", ",ask-nowhere,default");
        plane.plugin_as(&caller, &check).exits(1).says(r#"The namespace \"ask-nowhere\" does not exist"#);
    }
}

#[test]
fn namespaces_are_listed_only_for_a_selector_or_for_many() {
    let (plane, ..) = setup("ask-lazily", "");
    let lists = |arguments: &str, said: &str| {
        let front = Front::start(Some(plane), |_| Reply::Pass);
        let check = plane.plugin(&format!("--sa ask-lazily:operator --need watch:pods {arguments}"));
        check.env("KUBECONFIG", front.kubeconfig(plane)).exits(1).says(said);
        front.count(|seen| seen.path.split('?').next() == Some("/api/v1/namespaces"))
    };
    assert_eq!(lists("--watch-namespaces default,nowhere", "\"nowhere\" does not exist"), 0);
    assert_eq!(lists("--watch-selector kubernetes.io/metadata.name=default", "watching default"), 1);
    let selected =
        "{resource: secrets, verbs: [list], namespaceSelector: kubernetes.io/metadata.name=kube-public}";
    let probe = plane.file(&format!(
        "{{apiVersion: rbac-probe/v1, kind: Probe, name: p, reconcilers: [{{name: r, needs: [{{anyOf: [[{selected}], [{selected}]]}}]}}]}}"
    ));
    assert_eq!(lists(&format!("-p {}", probe.display()), "in kube-public"), 1);
    let many: Vec<_> = (0..30).map(|number| format!("nowhere-{number}")).collect();
    assert_eq!(lists(&format!("--watch-namespaces {}", many.join(",")), "25 more"), 1);
}

#[test]
fn auto_falls_back_to_subject_access_reviews() {
    let (plane, caller, check) = setup("ask-sar", "");
    plane.apply(&grant(
        "",
        "ask-sar",
        &caller,
        &rule("authorization.k8s.io", "subjectaccessreviews", "create"),
    ));
    let output = plane.plugin_as(&caller, &check).exits(1);
    assert_eq!(output.checks("allowed"), ["list pods @ask-sar"]);
    assert_eq!(output.gaps()[0], "list pods @default", "no cause is made up");
    assert_eq!(output.json()["assessments"][0]["method"], "sar");
}

#[test]
fn a_caller_who_may_not_ask_is_told_the_smallest_grant() {
    let (plane, caller, check) = setup("ask-none", &rule("", "pods", "list,watch"));
    let output = plane.plugin_as(&caller, &check).exits(3);
    assert_eq!((output.checks("unknown").len(), output.checks("allowed").len()), (4, 0));
    let table = plane.plugin_as(&caller, &check.replace("json", "table")).exits(3);
    table
        .says("a Role in ask-none")
        .says("resources: [serviceaccounts], resourceNames: [operator], verbs: [impersonate]");
}

#[test]
fn the_fix_for_a_self_check_names_the_account() {
    let (plane, ..) = setup("ask-next", "");
    let output = plane.plugin_as("ask-next:operator", "--method self --need watch:pods").exits(1);
    assert!(
        output.stdout.ends_with("Next: kubectl rbac-probe fix --sa ask-next:operator --need watch:pods\n"),
        "{output:?}"
    );
}

#[test]
fn the_method_self_never_answers_for_somebody_else() {
    let (plane, caller, check) = setup("ask-self", &rule("", "pods", "list,watch"));
    plane
        .plugin_as(&caller, &format!("{check} --method self"))
        .exits(3)
        .says("the caller is ask-self-caller:operator");
    plane.plugin(&format!("{check} --method self")).exits(3);
    for method in ["self", "auto"] {
        let output = plane.plugin_as("ask-self:operator", &format!("{check} --method {method}")).exits(1);
        assert_eq!(output.checks("allowed"), ["list pods @ask-self"]);
    }
}

#[test]
fn as_changes_the_caller_and_not_the_subject() {
    let (plane, caller, check) = setup("ask-as", IMPERSONATE);
    let caller = format!("system:serviceaccount:{caller}");
    assert_eq!(
        plane.plugin(&format!("{check} --as {caller}")).exits(1).checks("allowed"),
        ["list pods @ask-as"]
    );
    plane.plugin(&format!("{check} --as stranger")).exits(3).says("may not impersonate");
    let own = plane.plugin(&format!("--need list:pods --as {caller} -o json")).exits(1);
    assert_eq!(own.json()["checks"][0]["subject"], caller);
}

#[test]
fn a_kubeconfigs_impersonation_does_not_reach_the_subject() {
    let (plane, _, check) = setup("ask-groups", "");
    let user = json!({"token": plane.admin_token, "as": "root", "as-groups": ["system:masters"]});
    let output = plane.plugin(&check).env("KUBECONFIG", plane.kubeconfig_with(json!({}), user)).exits(1);
    assert_eq!(output.checks("allowed"), ["list pods @ask-groups"]);
}

#[test]
fn a_user_is_checked_with_its_groups() {
    let plane = Plane::shared();
    let binding = grant("", "ask-user", "x:y", &rule("", "nodes", "list"));
    plane.apply(
        &binding.replace("{kind: ServiceAccount, name: y, namespace: x}", "{kind: Group, name: ask-team}"),
    );
    for method in ["impersonate", "sar"] {
        plane.plugin(&format!("--subject-user u --need list:nodes --method {method}")).exits(1);
        plane
            .plugin(&format!("--subject-user u --subject-group ask-team --need list:nodes --method {method}"))
            .exits(0);
    }
}

#[test]
fn a_gateway_that_drops_or_replaces_impersonation_never_answers_for_somebody_else() {
    let plane = Plane::shared();
    plane.apply(&account("gateway", &rule("", "pods", "list")));
    plane.apply(
        &(account("gateway-boss", "")
            + &grant("", "gateway-boss", "gateway-boss:operator", &rule("*", "*", "*"))),
    );
    for impostor in [None, Some("system:serviceaccount:gateway-boss:operator")] {
        let front = Front::start(Some(plane), move |_| Reply::Impersonate(impostor));
        let check = |arguments: &str| {
            plane
                .plugin(&format!("--watch-namespaces gateway -o json {arguments}"))
                .env("KUBECONFIG", front.kubeconfig(plane))
        };
        let refused = check("--sa gateway:operator --need list:secrets").exits(1);
        assert_eq!(refused.says("drops or replaces impersonation").json()["assessments"][0]["method"], "sar");
        check("--sa gateway:operator --need list:pods").exits(0);
        check("--sa gateway:operator --need list:secrets --method impersonate").exits(3);
        check("--as system:serviceaccount:gateway:operator --need list:secrets").exits(3);
    }
}
