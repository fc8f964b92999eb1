//! A scan is green only if it could see, or its baseline could not see either.

use std::path::{Path, PathBuf};

use crate::support::{Plane, Plugin, account, deployment, file, grant, plugin, rule};

/// For the image `team/widgets`, which watches Pods everywhere.
fn probe(more: &str) -> String {
    let text = format!(
        "{{apiVersion: rbac-probe/v1, kind: Probe, name: widgets, operator: {{images: [team/widgets]}},
          watch: [{{is: all}}], informers: [{{resource: pods}}], {more}}}"
    );
    file(&text).display().to_string()
}

/// The Deployment `name` in the namespace of that name. Nothing but its right to `watch` shows an operator.
fn install(name: &str, verbs: &str) -> String {
    let rights = if verbs.is_empty() {
        String::new()
    } else {
        grant("", name, "NS:operator", &rule("", "pods", verbs))
    };
    let account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator, namespace: NS}}\n";
    let all = account.to_owned() + &deployment("NS", &format!("image: team/{name}")) + &rights;
    all.replace("operator", name).replace("NS", name)
}

fn scan(manifests: &str, arguments: &str) -> Plugin {
    plugin(&format!("scan -A -f - {arguments}")).stdin(manifests)
}

fn saved(scan: Plugin) -> PathBuf {
    file(&scan.arg("-ojson").run().stdout)
}

fn diff(old: &Path, new: &Path) -> Plugin {
    plugin("diff").arg(old).arg(new)
}

#[test]
fn an_operator_that_cannot_be_judged_is_green_only_if_the_baseline_could_not_judge_it_either() {
    let probed = format!("-p {}", probe(""));
    let known = install("widgets", "list,watch");
    let both = known.clone() + &install("gadgets", "list,watch");
    let before = saved(scan(&known, &probed));
    assert_eq!(scan(&both, &probed).arg("-ojson").exits(3).json()["outcome"], "inconclusive");
    scan(&both, &probed).arg("--baseline").arg(&before).exits(3);
    let blind = saved(scan(&both, &probed));
    diff(&before, &blind).exits(3);

    scan(&both, &probed).arg("--baseline").arg(&blind).exits(0).says("PARTLY JUDGED");
    diff(&blind, &blind).exits(0);
    scan(&both, &format!("{probed} --strict")).arg("--baseline").arg(&blind).exits(3);
    // Without its probe, the operator that was judged is not.
    scan(&both, "").arg("--baseline").arg(&blind).exits(3);
    diff(&blind, &saved(scan(&both, ""))).exits(3).says("no longer judged: widgets/deployments/widgets");
}

#[test]
fn what_the_baseline_judged_in_part_must_still_be_judged_as_far() {
    let with = |kinds: &str| {
        let omissions: String =
            kinds.split(' ').map(|kind| format!("{{kind: {kind}, message: {kind}}},")).collect();
        scan(
            &install("widgets", "list,watch"),
            &format!("-p {}", probe(&format!("omissions: [{omissions}]"))),
        )
    };
    let before = saved(with("unresolved-call"));
    with("unresolved-call").arg("--baseline").arg(&before).exits(0);
    with("unresolved-call unavailable").arg("--baseline").arg(&before).exits(3);
    scan(&install("widgets", "list,watch"), "").arg("--baseline").arg(&before).exits(3);
}

#[test]
fn an_operator_that_was_judged_is_never_passed_over_in_green() {
    let probed = format!("-p {}", probe(""));
    let other = install("widgets", "list,watch");
    let gadgets = file(&std::fs::read_to_string(probe("")).unwrap().replace("widgets", "gadgets"));
    let before =
        saved(scan(&(other.clone() + &install("gadgets", "list,watch")), &probed).arg("-p").arg(gadgets));
    let stripped = other.clone() + &install("gadgets", "");
    scan(&stripped, &probed).exits(0).says("Passed over 1 workload");
    scan(&stripped, &probed).arg("--baseline").arg(&before).exits(3).says("deploy/gadgets");
    diff(&before, &saved(scan(&stripped, &probed)))
        .exits(3)
        .says("no longer judged: gadgets/deployments/gadgets");

    // One that was uninstalled is no loss.
    scan(&other, &probed).arg("--baseline").arg(&before).exits(0);
    diff(&before, &saved(scan(&other, &probed))).exits(0);
}

#[test]
fn a_tenant_finds_an_operator_by_rights_that_it_cannot_list() {
    let plane = Plane::shared();
    let admin = rule(",apps,batch,rbac.authorization.k8s.io", "*", "*");
    let workloads = [("sight-syncer", "list,watch"), ("sight-web", "")]
        .map(|(name, verbs)| install(name, verbs).replace(&format!("namespace: {name}"), "namespace: sight"));
    plane.apply(&(account("sight", &admin) + &workloads.concat()));
    let scan = plane.plugin_as("sight:operator", "scan -n sight -o json").exits(3).json();
    assert_eq!(scan["assessments"][0]["workload"], "sight/deployments/sight-syncer");
    assert_eq!(scan["passedOver"], serde_json::json!(["sight/deployments/sight-web"]));
}
