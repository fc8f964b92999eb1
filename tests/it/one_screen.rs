//! What a tired person sees: the verdict, the gap, and advice that can be followed.

use itertools::Itertools;

use crate::support::{
    Output, Plane, Plugin, account, deployment, file, folder, grant, operator, plugin, rule,
};

const MANAGER: &str = "current/manager 1.26 amd64 plain";

fn offline(arguments: &str, manifests: &str) -> Plugin {
    plugin(&format!("{arguments} -n ops -f")).arg(file(manifests)).env("COLUMNS", "80")
}

fn install(rules: &str) -> String {
    account("ops", "") + &grant("", "operator", "ops:operator", rules) + &deployment("ops", "image: x")
}

/// A probe with informers on these resources, and on some that no cluster serves.
fn informers(resources: &str) -> String {
    let required = resources.split(',').map(|name| format!("{{resource: {name}}}"));
    let absent = (0..6).map(|number| format!("{{resource: things.absent{number}, optional: true}}"));
    let probe = format!(
        "{{apiVersion: rbac-probe/v1, kind: Probe, name: p, informers: [{}]}}",
        required.chain(absent).join(",")
    );
    format!("-p {}", file(&probe).display())
}

fn last_screen(output: &Output) -> String {
    output.stdout.lines().tail(22).join("\n")
}

#[test]
fn a_pass_is_short_and_a_failure_ends_with_its_verdict() {
    const MANY: &str =
        "pods,secrets,services,configmaps,endpoints,serviceaccounts,limitranges,resourcequotas";
    let check = |rules: &str| offline(&format!("operator {}", informers(MANY)), &install(rules));
    let pass = check(&rule("", MANY, "list,watch")).exits(0);
    assert!(pass.says("12 unmet optional needs").stdout.lines().count() <= 8, "{pass:?}");

    let one_cause = check("").exits(1);
    assert!(one_cause.says("it hangs at start-up").stdout.lines().count() <= 24, "{one_cause:?}");
    assert!(!one_cause.stdout.contains("absent"));
    let screen = last_screen(&check(&rule("", MANY, "watch")).exits(1));
    assert!(screen.contains("FAIL: 8 gaps, 8 causes") && screen.contains("First: list "), "{screen}");
    offline(&format!("operator -o wide {}", informers("pods")), &install("")).exits(1).says("things.absent5");
}

#[test]
fn a_setting_that_confines_a_program_comes_before_a_cluster_role() {
    let rules = rule("*", "*", "*");
    let manifests = account("ops", &rules)
        + &grant("", "wide", "ops:operator", &rule("", "namespaces", "list,watch"))
        + &deployment("ops", "image: x");
    let run = |arguments: &str| offline(&format!("{arguments} --from {}", operator(MANAGER)), &manifests);
    run("operator").exits(1).says("WATCH_NAMESPACE is empty").says("Fix Set WATCH_NAMESPACE=ops.");
    run("fix operator")
        .run()
        .says("A smaller repair, if it need not watch every namespace: set WATCH_NAMESPACE=ops");
    run("generate operator --watch-namespaces a,b").run().says("First set WATCH_NAMESPACE=a,b");
    run("operator --set WATCH_NAMESPACES=ops").exits(1).says("did you mean WATCH_NAMESPACE?");
    assert!(!run("operator --set WATCH_NAMESPACE=ops").run().stdout.contains("changes nothing"));
}

#[test]
fn a_lost_binding_is_one_fault_and_its_fix_is_the_binding_unless_the_role_is_too_strong() {
    let unbound = |rules: &str| {
        let role = format!(
            "---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: operator}}, rules: [{rules}]}}\n"
        );
        (account("ops", "") + &role + &deployment("ops", "image: x")).replace("operator", "widgets")
    };
    let needs = "widgets --need list:pods --need list:nodes --watch-namespaces ops";
    let modest = unbound(&rule("", "pods,nodes,events", "list"));
    offline(needs, &modest).exits(1).says("2 gaps, 1 cause");
    let fix = offline(&format!("fix {needs}"), &modest).exits(0).stdout;
    assert!(fix.contains("kind: ClusterRole, name: widgets}") && !fix.contains("rules:"), "{fix}");
    offline(needs, &(modest + &fix)).exits(0);

    let strong = unbound(&[rule("", "pods,nodes", "list"), rule("", "users", "impersonate")].join(","));
    assert!(offline(&format!("fix {needs}"), &strong).exits(0).stdout.contains("rules:"));
    assert!(!offline(&format!("fix {needs} --allow-risky"), &strong).exits(0).stdout.contains("rules:"));
}

#[test]
fn the_cause_names_the_role_that_can_be_edited() {
    let view = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, \
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, \
        subjects: [{kind: ServiceAccount, name: operator, namespace: ops}]}\n";
    let check =
        |rules: &str| offline("operator --need patch:deployments.apps", &(install(rules) + view)).exits(1);
    check(&rule("apps", "deployments", "update")).says("ClusterRole operator grants only update");
    check("").says("That role is Kubernetes' own");
}

#[test]
fn a_gap_leads_to_its_line_in_the_module() {
    let checkout = folder(&[("operator/go.mod", ""), ("operator/manager/reconciler.go", "")]);
    let check = |format: &str| {
        offline(&format!("operator -o {format} --from {}", operator(MANAGER)), &install(""))
            .dir(&checkout)
            .exits(1)
    };
    check("wide").says("(manager/reconciler.go:68)");
    check("sarif").says(r#""uri": "operator/manager/reconciler.go""#);
}

#[test]
fn the_next_command_keeps_the_baseline_and_is_left_out_after_a_pipe() {
    let (manifests, needs) = (install(""), "operator --need delete:secrets --cluster-wide");
    let baseline = file(&offline(&format!("{needs} -o json"), &manifests).exits(1).stdout);
    let report =
        offline(&format!("{needs} --need get:services --baseline {}", baseline.display()), &manifests)
            .exits(1);
    let next = report.stdout.lines().find_map(|line| line.strip_prefix("Next: kubectl rbac-probe ")).unwrap();
    let fix = plugin(next).exits(0).stdout;
    assert!(fix.contains("services") && !fix.contains("secrets"), "{fix}");
    let piped = plugin(&format!("{needs} -n ops -f -")).stdin(manifests).exits(1);
    assert!(!piped.says("run the same command with `fix`").stdout.contains("Next:"));
}

#[test]
fn a_name_without_its_kind_must_be_that_of_one_workload() {
    let twins = install("") + &deployment("ops", "image: x").replace("Deployment", "DaemonSet");
    offline("operator", &twins).exits(2).says("deploy/operator and ds/operator");
    offline("operater", &twins).exits(2).says("did you mean operator?");
}

#[test]
fn a_review_opens_with_the_dangers_in_use_and_ranks_by_what_a_cut_takes_away() {
    let rules = [rule("", "secrets", "get,list,watch"), rule("", "nodes", "delete")].join(",");
    let review = offline(&format!("excess operator -o json {}", informers("secrets")), &install(&rules))
        .exits(0)
        .json();
    assert_eq!(review["dangerous"][0]["verbs"], serde_json::json!(["list", "watch"]));
    let excess = review["excess"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["resource"].as_str().unwrap(), it["danger"] != ""));
    assert_eq!(excess.collect_vec(), [("nodes", true), ("secrets", false)]);
    let review =
        offline(&format!("excess operator --from {}", operator(MANAGER)), &install(&rule("*", "*", "*")))
            .exits(0);
    review
        .says("It is cluster-admin, through ClusterRoleBinding operator.")
        .says("create pods/exec cluster-wide, at manager/");
}

#[test]
fn grants_to_everybody_are_no_excess_and_a_cut_can_be_rehearsed() {
    let plane = Plane::shared();
    plane.apply(&(account("cut", &rule("", "pods", "list")) + &deployment("cut", "image: x")));
    plane.kubectl("create rolebinding all -n cut --clusterrole view --group system:authenticated").exits(0);
    plane.kubectl("create rolebinding tenant -n cut --clusterrole admin --user cut-tenant").exits(0);
    plane.settle();
    let run = |arguments: &str| {
        plane.plugin(&format!("{arguments} --sa cut:operator -n cut --watch-namespaces cut"))
    };
    run("excess --strict --need list:pods").exits(0);
    plane.kubectl("delete rolebinding all -n cut").exits(0);
    plane.settle();
    run("excess --strict --need list:pods --as cut-tenant").exits(0);

    let cut = run("generate --need get:pods").run();
    cut.says("delete RoleBinding cut/operator").says("--without rolebinding/cut/operator");
    let rehearse = |need: &str| {
        run(&format!(
            "--need {need} --without rolebinding/cut/operator --with {}",
            file(&cut.stdout).display()
        ))
    };
    rehearse("get:pods").exits(0).says("A what-if");
    rehearse("list:pods").exits(1);
    run("--need get:pods --without rolebinding/cut/absent").exits(2).says("does not exist");
}
