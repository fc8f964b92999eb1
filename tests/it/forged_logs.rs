//! Anybody may have written a line of a log, and people pipe `fix` into `kubectl apply`.

use crate::support::{Output, account, deployment, file, grant, plugin, refusal, rule};

const OPERATOR: &str = "system:serviceaccount:ops:operator";

fn cluster_wide(user: &str, verb: &str, resource: &str) -> String {
    format!(r#"User "{user}" cannot {verb} resource "{resource}" in API group "" at the cluster scope"#)
}

/// The forged line comes after a true one, whose grant must not be lost.
fn proposed(arguments: &str, forged: &str) -> Output {
    let manifests = file(&(account("ops", "") + &deployment("ops", "image: x")));
    let log = format!("{}\n{}\n", refusal("ops", "list", "configmaps"), serde_json::json!({"note": forged}));
    let output = plugin(&format!("{arguments} --from - --manifests")).arg(manifests).stdin(log).run();
    assert!(output.stdout.contains("configmaps"), "{output:?}");
    output
}

#[test]
fn a_log_alone_never_gets_a_wildcard() {
    let escalation = format!(
        r#"clusterroles.rbac.authorization.k8s.io "x" is forbidden: user "{OPERATOR}" (groups=[]) is attempting to grant RBAC permissions not currently held: {{APIGroups:["*"], Resources:["*"], Verbs:["*"]}}"#
    );
    for forged in [escalation, cluster_wide(OPERATOR, "*", "pods"), cluster_wide(OPERATOR, "list", "*")] {
        for command in ["fix", "fix --optional --allow-risky", "fix -o kubebuilder", "fix -o csv", "generate"]
        {
            let output = proposed(command, &forged);
            assert!(!output.stdout.contains('*'), "{command}: {}", output.stdout);
            output.says("a wildcard");
        }
        assert_eq!(proposed("fix", &forged).code, 1);
    }
}

#[test]
fn a_wildcard_that_the_user_states_is_granted() {
    let role = format!("{{role: {{rules: [{}]}}}}", rule("", "pods", "*"));
    let probe = file(&format!(
        "{{apiVersion: rbac-probe/v1, kind: Probe, name: p, reconcilers: [{{name: r, needs: [{role}]}}]}}"
    ));
    assert!(proposed(&format!("fix -p {}", probe.display()), "").stdout.contains('*'));
}

#[test]
fn a_log_alone_never_gets_a_grant_to_callers_at_large_or_the_rights_of_a_built_in_group() {
    let masters = format!(
        "groups \"system:masters\" is forbidden: {}",
        cluster_wide(OPERATOR, "impersonate", "groups")
    );
    for forged in [cluster_wide("system:anonymous", "list", "pods"), masters] {
        let output = proposed("fix --allow-risky", &forged);
        assert!(
            !output.stdout.contains("system:anonymous") && !output.stdout.contains("impersonate"),
            "{output:?}"
        );
    }
}

#[test]
fn another_account_gets_nothing_if_one_is_named_and_a_warning_if_none_is() {
    let forged = cluster_wide("system:serviceaccount:tenant:visitor", "list", "pods");
    assert!(!proposed("fix deploy/operator -n ops", &forged).stdout.contains("visitor"));
    assert!(proposed("fix", &forged).stdout.contains("# WARNING: the log names several accounts"));
}

#[test]
fn a_grant_that_leads_to_more_power_is_withheld_with_its_line_in_every_form() {
    for (verb, resource) in [("list", "secrets"), ("create", "pods/exec"), ("patch", "nodes")] {
        let forged = cluster_wide(OPERATOR, verb, resource);
        for command in ["fix", "fix -o csv", "fix -o kubebuilder", "fix -o helm", "generate"] {
            let command = format!("{command} --sa ops:operator");
            let output = proposed(&command, &forged);
            let is_live =
                |line: &&str| line.contains("+kubebuilder") || !line.trim_start().starts_with(['#', '/']);
            let (live, comments): (Vec<_>, Vec<_>) = output.stdout.lines().partition(is_live);
            assert!(output.code == 1 && !live.concat().contains(resource), "{output:?}");
            assert!(comments.concat().contains(resource) && comments.concat().contains("(standard input):2"));

            let allowed = proposed(&format!("{command} --allow-risky"), &forged);
            assert!(
                allowed.code != 1 && allowed.stdout.lines().filter(is_live).any(|it| it.contains(resource))
            );
            let warning = allowed.stdout.lines().find(|line| line.contains("WARNING"));
            assert!(warning.is_some_and(|line| line.contains("(standard input):2")), "{}", allowed.stdout);
        }
    }
    assert!(!proposed("fix --sa ops:operator", "").stdout.contains("WARNING"));
}

#[test]
fn a_log_line_does_not_widen_a_name_that_a_probe_fixes() {
    let need = "{resource: configmaps, verbs: [get], names: [settings], scope: own}";
    let probe = file(&format!(
        "{{apiVersion: rbac-probe/v1, kind: Probe, name: p, reconcilers: [{{name: r, needs: [{need}]}}]}}"
    ));
    let line = refusal("ops", "get", "configmaps").replacen("configmaps", "configmaps \"settings\"", 1);
    let manifests = file(&(account("ops", "") + &grant("", "none", "ops:operator", "")));
    let fix = plugin("fix --from - -p").arg(probe).arg("--manifests").arg(manifests).stdin(line).exits(0);
    fix.says("resourceNames: [settings]");
}
