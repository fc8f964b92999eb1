//! One test for each row of the table.

use super::{USER, extract, needs, refusal};
use crate::model::{FindingCode, OmissionKind};

fn omissions(text: &str) -> Vec<OmissionKind> {
    extract(text).omissions.iter().map(|omission| omission.kind).collect()
}

/// A row that shows a right leaves no finding that says that no grant will help.
#[track_caller]
fn rights(text: &str) -> Vec<String> {
    let found = extract(text);
    assert!(found.findings.is_empty() && found.omissions.is_empty(), "{found:?}");
    needs(text)
}

#[test]
fn an_informer_that_never_syncs_is_one() {
    let timeout = "failed to sync *v1.EndpointSlice after 1m0s: context deadline exceeded";
    assert_eq!(rights(timeout), ["list,watch EndpointSlice @Watched"]);
    let dynamic = "failed to sync example.io/v1, Resource=routes: context deadline exceeded";
    assert_eq!(rights(dynamic), ["list,watch routes.example.io @Watched"]);
    assert!(extract("failed to sync *v1.Secret default/db: the value is empty").is_empty());
}

#[test]
fn client_go_names_the_method_of_a_403_without_a_body() {
    let denied = |request: &str| {
        rights(&format!("the server does not allow access to the requested resource ({request})"))
    };
    assert_eq!(denied("get services"), ["list services @Watched"]);
    assert_eq!(denied("put deployments.apps web"), ["update deployments.apps web~ @Watched"]);
    let listing = "Failed to list *v1.Service: the server does not allow access to the requested resource (get services)";
    assert_eq!(rights(listing), ["list services @Watched", "watch services @Watched stated"]);
    assert_eq!(
        omissions("the server does not allow access to the requested resource"),
        [OmissionKind::UnreadableLine]
    );
}

#[test]
fn a_resource_may_come_with_its_version() {
    assert_eq!(
        rights("can't watch leases.v1.coordination.k8s.io: forbidden"),
        ["watch leases.coordination.k8s.io @Watched"]
    );
    assert_eq!(rights("can't list pods.v1.: forbidden"), ["list pods @Watched"]);
}

#[test]
fn the_dotnet_client_names_the_request_in_its_stack() {
    let stack = |frames: &str| {
        format!(
            "Operation returned an invalid status code 'Forbidden'\n   at k8s.Kubernetes.SendRequestRaw()\n{frames}"
        )
    };
    let watch = "   at k8s.ICoreV1Operations.ListConfigMapForAllNamespacesWithHttpMessagesAsync()\n   at k8s.WatcherExt.Run()";
    assert_eq!(rights(&stack(watch)), ["watch configmaps @Cluster", "list configmaps @Cluster stated"]);
    let status = "   at k8s.IAppsV1Operations.ReplaceNamespacedDeploymentStatusWithHttpMessagesAsync()";
    assert_eq!(rights(&stack(status)), ["update deployments.apps/status @Watched"]);
    let event = "   at k8s.IEventsV1Operations.CreateNamespacedEventWithHttpMessagesAsync()";
    assert_eq!(rights(&stack(event)), ["create events.events.k8s.io @Watched"]);
    let custom = "   at k8s.ICustomObjectsOperations.ListClusterCustomObjectWithHttpMessagesAsync()";
    assert_eq!(omissions(&stack(custom)), [OmissionKind::UnreadableLine]);
}

#[test]
fn a_url_before_its_403_is_the_request() {
    let fabric8 = "Failure executing: GET at: https://10.96.0.1/apis/x.io/v1/namespaces/a/dbs?watch=true. Message: Forbidden.";
    assert_eq!(rights(fabric8), ["watch dbs.x.io @a"]);
    assert_eq!(
        rights(r#"Post "https://kubernetes.default.svc/api/v1/namespaces/a/pods": 403 Forbidden"#),
        ["create pods @a"]
    );
    assert_eq!(
        rights(r#"GET "https://192.0.2.1:10250/stats/summary": bad status code "403 Forbidden""#),
        ["get nodes/stats @Cluster"]
    );
}

#[test]
fn a_url_without_a_method_may_be_any_request_that_it_allows() {
    let writes =
        ["update", "patch", "delete"].map(|verb| format!("omitted unless {verb} nodes \"n\" @Cluster"));
    assert_eq!(
        rights("403 Client Error: Forbidden for url: https://10.96.0.1:443/apis/batch/v1/jobs"),
        ["list jobs.batch @Cluster"]
    );
    assert_eq!(
        rights("403, message='Forbidden', url=URL('https://10.96.0.1/api/v1/nodes/n')"),
        ["get nodes n~ @Cluster".into()].into_iter().chain(writes).collect::<Vec<String>>()
    );
    let jdk = "[HTTP response code: 403 for URL: https://10.96.0.1/api/v1/namespaces/a/pods?limit=5]";
    assert_eq!(rights(jdk), ["list pods @a"]);
}

#[test]
fn a_refused_role_without_a_reason_may_be_an_escalation() {
    let text =
        "POST gave Response{code=403, url=https://10.96.0.1/apis/rbac.authorization.k8s.io/v1/clusterroles}";
    let roles = "clusterroles.rbac.authorization.k8s.io @Cluster";
    assert_eq!(rights(text), [format!("create {roles}"), format!("omitted unless escalate {roles}")]);
}

#[test]
fn a_403_of_the_api_server_in_an_unknown_wording_is_an_omission() {
    for text in [
        "cluster (https://10.96.0.1:443): 403 Forbidden",
        "io.kubernetes.client.openapi.ApiException: Forbidden",
        r#"{"code":403,"from":"the Kubernetes API"}"#,
        r#"Failed to create RoleBinding "a": rolebindings.rbac.authorization.k8s.io "a" not found"#,
    ] {
        assert_eq!(omissions(text), [OmissionKind::UnreadableLine], "{text}");
    }
    for text in [
        "12:00:00.403 client.go:403] the Kubernetes API is up",
        "KubernetesClientException: spec: Forbidden: this field is immutable",
        "GET https://10.0.0.7:443/login: 403",
        r#"Creating it: rolebindings.rbac.authorization.k8s.io "a" not found"#,
    ] {
        assert!(extract(text).is_empty(), "{text}");
    }
    let explained = format!("kubernetes.client.ApiException: (403)\n{USER} cannot get path \"/x\"");
    assert_eq!(rights(&explained), ["ops:op get /x @Cluster"]);
}

#[test]
fn kopf_and_olm_name_what_they_lack() {
    let kopf = rights("Not enough permissions to watch for resources: changes will not be noticed");
    assert_eq!(kopf, ["watch customresourcedefinitions.apiextensions.k8s.io @Cluster"]);
    let olm = "Namespace:\"\" APIGroups:[] Resources:[pods] Verbs:[list,watch]\n\
        Namespace:\"a\" APIGroups:[apps] Resources:[deployments] Verbs:[create]";
    assert_eq!(
        rights(olm),
        ["list pods @Cluster stated", "watch pods @Cluster stated", "create deployments.apps @a stated"]
    );
}

#[test]
fn a_403_from_another_service_is_no_refusal() {
    for url in [
        "https://api.example.com/api/v1/events",
        "http://10.0.0.1/api/v1/query",
        "https://10.0.0.1/v2/",
        "https://a.io/apis/b/v1/c",
    ] {
        assert!(extract(format!("403 Client Error: Forbidden for url: {url}")).is_empty(), "{url}");
    }
}

#[test]
fn the_servers_sentence_outranks_a_url_beside_it() {
    let both = format!(
        "Failure executing: GET at: https://10.96.0.1/api/v1/pods. Message: Forbidden! {}",
        refusal("list", "", "pods", "", "")
    );
    assert_eq!(rights(&both), ["ops:op list pods @Cluster"]);
}

#[test]
fn a_refusal_without_its_scope_is_checked_where_the_operator_watches() {
    let cut = format!(r#"events is forbidden: {USER} cannot create resource "events" in API group """#);
    assert_eq!(
        rights(&cut),
        ["ops:op create events @Watched", "ops:op omitted unless create events @Cluster"]
    );
}

#[test]
fn a_right_that_a_program_asks_about_is_optional_if_it_only_warns() {
    let missing = r#"missing "list" permission on resource "nodes" (group: "") for all namespaces"#;
    assert_eq!(rights(&format!("level=error err={missing:?}")), ["list nodes @Cluster stated"]);
    assert_eq!(rights(&format!("level=warn err={missing:?}")), ["list nodes @Cluster stated optional"]);
    let status = r#"missing "update" permission on resource "dbs/status" (group: "x.io") for namespace "a""#;
    assert_eq!(rights(status), ["update dbs.x.io/status @a stated"]);
}

const DENIED: &str = r#"admission webhook "w.io" denied the request:"#;

#[test]
fn cert_managers_webhook_asks_for_approve_on_the_issuer() {
    let denial = |issuer| {
        format!(
            r#"{DENIED} Forbidden: user "ann" does not have permissions to set approved/denied conditions for issuer {{{issuer}}}"#
        )
    };
    let signers = "approve signers.cert-manager.io";
    assert_eq!(rights(&denial("a  ")), [format!("ann {signers} issuers.cert-manager.io/* @Cluster stated")]);
    assert_eq!(
        rights(&denial("a ClusterCa x.io")),
        [format!("ann {signers} clustercas.x.io/* or {signers} clustercas.x.io/a @Cluster stated")]
    );
}

#[test]
fn kyvernos_webhook_asks_about_the_target_of_a_policy() {
    let user = "system:serviceaccount:ops:op";
    let old = format!(
        "{DENIED} {user} does not have permissions to 'create' resource x.io/v1/Db//{{{{ a }}}}. Grant"
    );
    assert_eq!(rights(&old), ["ops:op create Db.x.io @Cluster stated"]);
    let new =
        format!("{DENIED} {user} requires permissions get,update for resource v1/Secret in namespace a");
    assert_eq!(rights(&new), ["ops:op get Secret @a stated", "ops:op update Secret @a stated"]);
}

#[test]
fn cloning_a_volume_takes_a_right_where_the_source_is() {
    let denial = format!("{DENIED} User ann has insufficient permissions in clone source namespace a");
    assert_eq!(rights(&denial), ["ann create datavolumes.cdi.kubevirt.io/source or create pods @a stated"]);
}

#[test]
fn a_security_context_constraint_is_needed_only_if_it_is_clear_which() {
    let refused = |providers: &[&str]| {
        let each: Vec<_> = providers
            .iter()
            .map(|name| format!("provider {name:?}: Forbidden: not usable by user or serviceaccount"))
            .collect();
        format!(
            r#"pods "a-" is forbidden: unable to validate against any security context constraint: [{}]"#,
            each.join(", ")
        )
    };
    let wanted = |name| [format!("use securitycontextconstraints.security.openshift.io {name} @Own stated")];
    assert_eq!(rights(&refused(&["privileged"])), wanted("privileged"));
    assert_eq!(rights(&refused(&["anyuid", "ours", "privileged"])), wanted("ours"));
    assert_eq!(omissions(&refused(&["anyuid", "privileged"])), [OmissionKind::UnreadableLine]);
    assert_eq!(extract(refused(&[])).findings[0].1.code, FindingCode::NotRbac);
}

#[test]
fn an_endpoint_in_the_cluster_network_takes_a_subresource() {
    let denial = r#"namespace=a endpoints "db" is forbidden: endpoint address 10.128.0.1 is not allowed"#;
    assert_eq!(rights(denial), ["create endpoints/restricted db~ @a stated"]);
}

#[test]
fn a_route_with_a_host_takes_a_subresource() {
    let denial = "spec.host: Forbidden: you do not have permission to set the host field of the route";
    assert_eq!(rights(denial), ["create routes.route.openshift.io/custom-host @Watched stated"]);
}

#[test]
fn an_admission_policy_takes_get_on_all_of_its_param_kind() {
    let denial = r#"Forbidden: user &{ann 1 [a b] map[]} must have "get" permission on all objects of the referenced paramKind (kind=Db, apiVersion=x.io/v1)"#;
    assert_eq!(rights(denial), ["ann get Db.x.io @Cluster stated"]);
}

#[test]
fn a_param_ref_does_not_say_its_kind() {
    let denial = r#"user &{ann} does not have "get" permission on the object referenced by paramRef"#;
    assert_eq!(omissions(denial), [OmissionKind::UnreadableLine]);
}

#[test]
fn an_unknown_webhook_that_speaks_of_permissions_is_not_said_to_be_beyond_rbac() {
    let found = extract(format!("{DENIED} the caller lacks the permission to use hunter2"));
    assert_eq!((found.findings.len(), found.omissions.len()), (0, 1));
    assert!(!format!("{found:?}").contains("hunter2"));
}

#[test]
fn a_request_that_was_not_authenticated_is_no_need_and_no_pass() {
    let anonymous = refusal("list", "", "nodes", "", "").replace(USER, r#"User "system:anonymous""#);
    for (line, code) in [
        (
            "open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory",
            FindingCode::NoToken,
        ),
        ("the server has asked for the client to provide credentials (get pods)", FindingCode::NotRbac),
        ("error retrieving resource lock a/b: Unauthorized", FindingCode::NotRbac),
        ("failed to list *v1.Pod: Unauthorized", FindingCode::NotRbac),
        ("kubernetes.client.exceptions.ApiException: (401)\nReason: Unauthorized", FindingCode::NotRbac),
        (&anonymous, FindingCode::NotRbac),
    ] {
        let found = extract(line);
        assert_eq!((found.needs.len(), found.findings[0].1.code), (0, code), "{line}");
        assert_eq!(omissions(line), [OmissionKind::NotAuthenticated]);
    }
    assert!(extract("vault login failed: Unauthorized").is_empty());
}

#[test]
fn a_wording_is_read_through_escapes_and_a_break_in_a_word() {
    let line = "spec.host: Forbidden: you do not have permission to set the host field of the route";
    let escaped = serde_json::json!({"error": serde_json::json!({"message": line}).to_string()}).to_string();
    assert_eq!(needs(escaped), needs(line));
    assert_eq!(needs(line.replace("field", "fi\neld")), needs(line));
}
