//! Whole installs: Helm releases, several workloads at once, reviews, and what a tenant can do.

use itertools::Itertools;

use crate::catalogue::stub_crd;
use crate::recipes::HELM;
use crate::support::{Output, Plane, Plugin, account, deployment, file, folder, grant, plugin, rule};

const PROBE: &str = "apiVersion: rbac-probe/v1\nkind: Probe\n";

/// For the image `team/NAME`, which watches this resource in its own namespace.
fn probe(name: &str, resource: &str) -> String {
    let text = format!(
        "{PROBE}name: {name}\noperator: {{images: [team/{name}]}}\nwatch: [{{is: own}}]\ninformers: [{{resource: {resource}}}]\n"
    );
    file(&text).display().to_string()
}

/// The Deployment `name`, which runs `team/NAME` as the account `name` and may watch this resource.
fn install(namespace: &str, name: &str, resource: &str) -> String {
    let all = account(namespace, &rule("", resource, "list,watch"))
        + &deployment(namespace, &format!("image: example.com/team/{name}:1.0.0"));
    let labelled = all
        .replace("kind: Deployment\nmetadata: {", "kind: Deployment\nmetadata: {labels: {part: operator}, ");
    format!("---{}", labelled.replace("operator", name))
}

fn workloads(report: &Output) -> Vec<String> {
    let assessments = report.json()["assessments"].as_array().unwrap().clone();
    let outcomes = assessments.iter().map(|it| format!("{} {}", it["workload"], it["outcome"]));
    outcomes.map(|line| line.replace('"', "")).sorted().collect()
}

#[test]
fn a_helm_release_is_checked_upgraded_and_fixed() {
    let plane = Plane::shared();
    let without_namespace =
        |text: String| text.split("---").filter(|it| !it.contains("kind: Namespace")).join("---");
    let widgets = |resource| without_namespace(install("charted", "widgets", resource));
    let web = deployment("charted", "image: nginx").replace("serviceAccountName: operator, ", "");
    let chart = folder(&[
        ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("templates/widgets.yaml", &widgets("pods")),
        ("templates/web.yaml", &web.replace("operator", "web")),
        ("templates/NOTES.txt", "Next: run `this`: {now}"),
    ]);
    let helm = |words: &str| {
        let command = Plugin::of(HELM.join("helm"), &format!("{words} -n charted"));
        command.dir(&chart).env("KUBECONFIG", &plane.kubeconfig).exits(0).stdout
    };
    plane.apply(&install("charted", "bystander", "pods"));
    helm("install shop .");
    plane.settle();
    let release = |words: &str| {
        plane.plugin(&format!("{words} release/shop -n charted -p {}", probe("widgets", "pods")))
    };
    assert_eq!(
        workloads(&release("check -o json").exits(0))
            .iter()
            .map(|it| it.split(' ').next().unwrap())
            .collect_vec(),
        ["charted/deployments/web", "charted/deployments/widgets"]
    );
    plugin(&format!("-f - -n charted deploy/widgets -p {}", probe("widgets", "pods")))
        .stdin(helm("get all shop"))
        .exits(0);

    std::fs::write(chart.join("templates/widgets.yaml"), widgets("services")).unwrap();
    release("check --with -").stdin(helm("upgrade shop . --dry-run")).exits(1).says("list and watch pods");
    helm("upgrade shop .");
    plane.settle();
    let template = release("fix -o helm").exits(0).stdout;
    assert!(template.contains("{{ .Release.Namespace | quote }}"), "{template}");
    std::fs::write(chart.join("templates/fix.yaml"), template).unwrap();
    helm("upgrade shop .");
    plane.settle();
    release("check").exits(0);

    plane.plugin("release/shopp -n charted").exits(2).says("did you mean shop?");
    plane.plugin("release/shop -n default").exits(2).says("-n charted");
}

#[test]
fn an_upgrade_deletes_the_crds_that_it_lacks_unless_helm_keeps_them() {
    let plane = Plane::shared();
    let crd = |name: &str, policy: &str| {
        stub_crd(&format!("{name}.dropped.test")).replace(
            "metadata: {",
            &format!("metadata: {{annotations: {{helm.sh/resource-policy: {policy}}}, "),
        )
    };
    let rest = install("dropping", "widgets", "pods")
        + &grant("dropping", "all", "dropping:widgets", &rule("*", "*", "*"));
    let rest = rest.split("---").filter(|it| !it.contains("kind: Namespace")).join("---");
    let chart = folder(&[
        ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("templates/rest.yaml", &rest),
        ("templates/crds.yaml", &(crd("cogs", "delete") + &crd("gears", "keep"))),
    ]);
    let helm = |words: &str| {
        let command = Plugin::of(HELM.join("helm"), &format!("{words} shop . -n dropping"));
        command.dir(&chart).env("KUBECONFIG", &plane.kubeconfig).exits(0).stdout
    };
    helm("install --create-namespace");
    plane.kubectl("wait --for=condition=Established crd/cogs.dropped.test crd/gears.dropped.test").exits(0);
    plane.settle();
    let upgrade = |resource: &str| {
        let check = format!("release/shop -n dropping --with - -p {}", probe("widgets", resource));
        plane.plugin(&check).stdin(helm("upgrade --dry-run"))
    };
    upgrade("cogs.dropped.test").exits(0);
    std::fs::remove_file(chart.join("templates/crds.yaml")).unwrap();
    upgrade("cogs.dropped.test").exits(1).says("CustomResourceDefinition cogs.dropped.test");
    upgrade("gears.dropped.test").exits(0);
}

#[test]
fn a_tenants_release_may_have_workloads_that_the_tenant_cannot_see() {
    let plane = Plane::shared();
    let marks =
        "annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: seen-in-part}";
    let release = install("seen-in-part", "widgets", "pods")
        .replace("{labels: {part", &format!("{{{marks}, labels: {{part"));
    plane.apply(&(account("seen-in-part", &rule("*", "*", "*")) + &release));
    let check = format!("release/shop -n seen-in-part -p {}", probe("widgets", "pods"));
    plane.plugin(&check).exits(0);
    plane.plugin_as("seen-in-part:operator", &check).exits(3).says("may have workloads outside seen-in-part");
    plane.plugin_as("seen-in-part:operator", &format!("{check} --accept unavailable")).exits(0);
}

#[test]
fn a_template_runs_nothing_that_a_probe_or_log_wrote() {
    let needs = "reconcilers: [{name: '{{ fail 1 }}', needs: [{resource: secrets, verbs: [get], names: ['{{ fail 2 }}']}]}]";
    let fix = plugin("fix -o helm -f - --sa ops:operator --watch-namespaces ops -p")
        .arg(file(&format!("{PROBE}name: test\n{needs}")))
        .stdin(account("ops", ""));
    let chart = folder(&[
        ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("templates/fix.yaml", &fix.exits(0).stdout),
    ]);
    let rendered = Plugin::of(HELM.join("helm"), "template -n other").arg(chart).exits(0);
    rendered.says("{{ fail 2 }}").says(r#"namespace: "other""#);
}

#[test]
fn workloads_are_named_as_in_kubectl() {
    let manifests = file(&(install("a", "widgets", "pods") + &install("b", "gadgets", "services")));
    let check = |words: &str| plugin(&format!("{words} --need list:pods -o json -f")).arg(&manifests);
    let widgets = ["a/deployments/widgets pass"];
    for words in ["deployment widgets -n a", "-l part=widgets -n a", "-l part=widgets -A", "--sa a:widgets"] {
        assert_eq!(workloads(&check(&format!("{words} --watch-namespaces a")).exits(0)), widgets, "{words}");
    }
    assert_eq!(workloads(&check("-A").exits(1)).len(), 2);
    check("-l part=gadgets -n a").exits(2).says("no workload in the namespace a has the labels");
}

#[test]
fn a_selection_says_how_many_of_its_workloads_could_not_be_judged() {
    let manifests = install("a", "widgets", "pods") + &install("a", "gadgets", "pods");
    let check = plugin(&format!("-l part -n a -f - -p {}", probe("widgets", "pods"))).stdin(manifests);
    check.exits(3).says("INCONCLUSIVE: 1 of 2 subjects are inconclusive");
}

#[test]
fn a_narrow_matrix_keeps_each_resource_whole() {
    let check = plugin(
        "--sa external-dns:operator --need list,watch:endpointslices.discovery.k8s.io --show-namespaces kube-system -f -",
    );
    check
        .env("COLUMNS", "80")
        .stdin(account("external-dns", ""))
        .exits(1)
        .says("kube-system endpointslices.discovery.k8s.io list");
}

#[test]
fn kubectl_renders_a_kustomization() {
    let dir = folder(&[
        ("all.yaml", &install("ops", "widgets", "pods")),
        ("kustomization.yaml", "resources: [all.yaml]\nnamePrefix: prod-\n"),
    ]);
    let check =
        |flag: &str| plugin(&format!("deploy/prod-widgets -n ops -p {} {flag}", probe("widgets", "pods")));
    check("-k").arg(&dir).env("PATH", Plane::program("")).exits(0).says("ops:prod-widgets");
    check("-f").arg(&dir).exits(2).says("Pass -k");
    check("-k").arg(&dir).env("PATH", "").exits(2).says("cannot be started");
}

#[test]
fn a_bare_check_says_whom_it_checked() {
    Plane::shared().plugin("check -n default").exits(3).says("this checked you").says("scan -n default");
}

#[test]
fn a_lost_binding_is_noticed_without_a_probe_or_an_image() {
    let bound = grant("", "widgets", "ops:widgets", &rule("", "pods", "list,watch"));
    let role = bound.rsplit_once("---").unwrap().0;
    let rest = install("ops", "widgets", "pods");
    let rest = rest.split("---").filter(|object| !object.contains("rbac.authorization")).join("---");
    for command in ["check deploy/widgets -n ops", "scan -A"] {
        let report = plugin(&format!("{command} -f - -o json")).stdin(format!("{rest}{role}")).exits(3);
        assert_eq!(report.checks("forbidden"), ["list pods @", "watch pods @"]);
        report.says("unbound-role").says("Bind it to ops:widgets");
    }
}

#[test]
fn a_scan_uses_each_probe_where_its_image_runs() {
    let manifests = install("a", "widgets", "pods") + &install("b", "gadgets", "pods");
    let (widgets, gadgets) = (probe("widgets", "pods"), probe("gadgets", "secrets"));
    let scan =
        |more: &str| plugin(&format!("scan -A -f - -p {widgets} -p {gadgets} {more}")).stdin(&manifests);
    assert_eq!(
        workloads(&scan("-o json").exits(1)),
        ["a/deployments/widgets pass", "b/deployments/gadgets fail"]
    );
    let table = scan("").exits(1);
    assert!(table.stdout.find("deploy/gadgets") < table.stdout.find("deploy/widgets"));
    let from_file = plugin(&format!("scan -A -f {} -p {widgets} -p {gadgets}", file(&manifests).display()));
    from_file.exits(1).says(&format!("deploy/gadgets -n b -p {gadgets}"));
    scan("-p")
        .arg(file(&format!("{PROBE}name: vague\ninformers: [{{resource: pods}}]")))
        .exits(2)
        .says("names no image");
}

#[test]
fn a_learnt_probe_names_its_image_and_passes_on_its_own_install() {
    let idle =
        [rule("", "nodes", "get"), rule("gone.example.com", "things", "get"), rule("", "pods/log", "list")];
    let manifests =
        file(&(install("ops", "widgets", "pods") + &grant("ops", "idle", "ops:widgets", &idle.join(","))));
    let learnt = plugin("learn deploy/widgets -n ops --watch-namespaces ops -f")
        .arg(&manifests)
        .arg("--from")
        .arg(&manifests)
        .exits(0);
    learnt.says("images: [team/widgets]");
    plugin("deploy/widgets -n ops --watch-namespaces ops -f")
        .arg(&manifests)
        .arg("-p")
        .arg(file(&learnt.stdout))
        .exits(0);
}

#[test]
fn a_review_ranks_the_accounts_and_says_which_are_confined() {
    let watching = |name: &str| {
        install(name, name, "pods")
            .replace("name: main,", &format!("name: main, env: [{{name: WATCH_NAMESPACE, value: {name}}}],"))
    };
    let manifests =
        watching("modest") + &watching("wide") + &grant("", "wide", "wide:wide", &rule("", "secrets", "get"));
    let excess = |words: &str| plugin(&format!("excess {words} -f -")).stdin(&manifests);
    let ranking = excess("-A").exits(0).stdout;
    assert!(ranking.find("deploy/wide") < ranking.find("deploy/modest"), "{ranking}");
    excess("deploy/modest -n modest --strict").exits(0).says("It is confined to modest.");
    excess("deploy/wide -n wide --strict").exits(1).says("It is not confined: ClusterRoleBinding wide");
}

#[test]
fn a_tenant_gets_scans_causes_and_what_ifs_from_their_own_namespace() {
    let plane = Plane::shared();
    let admin = rule(",apps,rbac.authorization.k8s.io", "*", "*");
    plane.apply(&(account("tenant", &admin) + &install("tenant", "widgets", "pods")));
    plane.apply(&grant("tenant", "widgets-extra", "tenant:widgets", &rule("", "secrets", "list")));
    let probe = probe("widgets", "secrets");
    let tenant = |words: &str| plane.plugin_as("tenant:operator", &format!("{words} -n tenant -p {probe}"));
    assert_eq!(workloads(&tenant("scan -o json").exits(1)), ["tenant/deployments/widgets fail"]);
    tenant("deploy/widgets").exits(1).says("missing-verb").says("Role tenant/widgets-extra");
    tenant("deploy/widgets --with -").stdin(tenant("fix deploy/widgets").exits(0).stdout).exits(0);
    let cluster_wide = grant("", "tenant-wide", "tenant:widgets", &rule("", "secrets", "watch"));
    tenant("deploy/widgets --with -").stdin(cluster_wide).exits(3).says("may read only");
}

#[test]
fn a_scan_of_long_names_fits_80_columns_and_breaks_none() {
    let name = "opentelemetry-collector-controller-manager";
    let manifests = install("opentelemetry-collector-system", name, "pods");
    let scan = plugin(&format!("scan -A -f - -p {}", probe(name, "secrets"))).env("COLUMNS", "80");
    let table = scan.stdin(manifests).exits(1).stdout;
    let mut lines = table.lines().filter(|line| !line.starts_with("Next:"));
    assert!(lines.all(|line| line.chars().count() <= 80), "{table}");
    assert!(table.contains(&format!("deploy/{name}\n")), "{table}");
}

#[test]
fn help_is_short_and_leads_to_every_flag() {
    let short = plugin("check --help").exits(0);
    assert!(!short.says("help check").stdout.contains("--concurrency"));
    plugin("help check").exits(0).says("--concurrency");
}
