use serde_json::{Value, json};

use crate::manifests::BUILT_IN_RESOURCES;
use crate::rbac::fixtures::*;
use crate::rbac::{Administrators, Grants, Power, reach, risk};

fn power(text: &str) -> Option<Power> {
    let check = refused(text);
    risk(&check.access, &check.scope, &operator()).map(|risk| risk.power)
}

#[test]
fn what_amounts_to_cluster_admin_does_so_in_any_namespace() {
    for text in [
        "* configmaps @ops",
        "get *.apps @ops",
        "get pods.* @ops",
        "get /* @",
        "escalate roles.rbac.authorization.k8s.io @ops",
        "bind clusterroles.rbac.authorization.k8s.io view @ops",
        "impersonate users kubernetes-admin @",
        "impersonate:user-info users.authentication.k8s.io @",
        "impersonate serviceaccounts @ops",
        "create serviceaccounts/token @ops",
        "create serviceaccounts/token other @ops",
        "create serviceaccounts/token widgets @elsewhere",
    ] {
        assert_eq!(power(text), Some(Power::Admin), "{text}");
    }
}

#[test]
fn what_leads_to_more_power_is_told_from_what_does_not() {
    for text in [
        "get secrets token @other",
        "list secrets @",
        "get pods/exec @other",
        "patch pods/ephemeralcontainers @other",
        "create cronjobs.batch @other",
        "delete pods @other",
        "update deployments.apps/scale @other",
        "update configmaps @kube-system",
        "create widgets.example.test @kube-system",
        "update configmaps @",
        "patch nodes @",
        "get nodes/proxy @",
        "patch namespaces ops @ops",
        "create persistentvolumes @",
        "create storageclasses.storage.k8s.io @",
        "create rolebindings.rbac.authorization.k8s.io @ops",
        "delete validatingwebhookconfigurations.admissionregistration.k8s.io @",
        "update apiservices.apiregistration.k8s.io @",
        "patch customresourcedefinitions.apiextensions.k8s.io @",
        "update certificatesigningrequests.certificates.k8s.io/approval @",
    ] {
        assert_eq!(power(text), Some(Power::More), "{text}");
    }
    for text in [
        "list secrets @ops",
        "create pods/exec @ops",
        "create deployments.apps @ops",
        "create serviceaccounts/token widgets @ops",
        "update configmaps @other",
        "update deployments.apps/finalizers @other",
        "get configmaps @kube-system",
        "list nodes @",
        "list pods @",
        "create events @",
        "create tokenreviews.authentication.k8s.io @",
        "update widgets.example.test/status @",
        "create jobs.example.test @other",
        "get /metrics @",
    ] {
        assert_eq!(power(text), None, "{text}");
    }
}

/// With these rules in a namespace or, if that is empty, cluster-wide.
fn is_confined(namespace: &str, granted: &str, more: &[Value]) -> bool {
    let policy = policy(&[&[role("r", granted), binding(namespace, "r")], more].concat());
    reach(&Grants::of(&policy, &operator()), &Administrators::of(&policy), &BUILT_IN_RESOURCES).is_confined()
}

#[test]
fn an_account_that_can_become_an_administrator_is_not_confined() {
    for granted in [
        "bind clusterroles.rbac.authorization.k8s.io",
        "* clusterroles.rbac.authorization.k8s.io",
        "impersonate groups",
        "get nodes/proxy",
        "patch mutatingwebhookconfigurations.admissionregistration.k8s.io",
        "approve signers.certificates.k8s.io",
    ] {
        assert!(!is_confined("", granted, &[]), "{granted}");
    }
    for granted in
        ["list nodes", "* storageclasses.storage.k8s.io", "approve signers.certificates.k8s.io a.test/*"]
    {
        assert!(is_confined("", granted, &[]), "{granted}");
    }
    assert!(!is_confined("kube-system", "list secrets", &[]));
    assert!(is_confined("kube-system", "get configmaps", &[]));
}

#[test]
fn an_account_that_can_act_as_an_administrator_beside_it_is_not_confined() {
    let deployer = json!({"kind": "ServiceAccount", "namespace": "ops", "name": "deployer"});
    let admin = [role("all", "* *.*"), binding_to("", "all", deployer)];
    for granted in ["create pods", "create serviceaccounts/token deployer", "* *.*"] {
        assert!(is_confined("ops", granted, &[]) && !is_confined("ops", granted, &admin), "{granted}");
    }
    assert!(is_confined("ops", "list pods; create serviceaccounts/token widgets", &admin));
}
