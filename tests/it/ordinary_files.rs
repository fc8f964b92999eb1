//! Manifests as tools print them and people save them.

use crate::support::image::gzip;
use crate::support::{Plugin, account, file, plugin, rule};

fn manifests() -> String {
    format!("---{}", account("ops", &rule("", "pods", "get")))
}

fn check(input: impl AsRef<[u8]>) -> Plugin {
    plugin("--sa ops:operator --watch-namespaces ops --need get,list:pods -o json -f -").stdin(input)
}

#[test]
fn what_tools_add_changes_nothing() {
    let clean = manifests();
    let release = "NAME: r\nSTATUS: deployed\nUSER-SUPPLIED VALUES:\nkind: x\n\nHOOKS:\nMANIFEST:\n";
    for input in [
        format!("WARNING: Kubernetes configuration file is group-readable.\n{clean}").into_bytes(),
        format!("Pulled: example.com/charts/r:1.0.0\nDigest: sha256:00\n{clean}").into(),
        format!("{release}{clean}\nNOTES:\n1. Run: this: {{now\n").into(),
        format!("Release \"r\" has been upgraded. Happy Helming!\n{release}{clean}")
            .replace('\n', "\r\n")
            .into(),
        clean.replace("---", "\u{feff}---").into(),
        clean.replace("kind: Role\n", "kind: \"Role\"# touching\n").into(),
        gzip(clean.as_bytes()),
    ] {
        assert_eq!(check(input).exits(1).gaps(), ["list pods @ops missing-verb"]);
    }
}

#[test]
fn what_is_ambiguous_names_its_cause() {
    let clean = manifests();
    let role = clean.split("---").nth(3).unwrap();
    for (input, cause) in [
        (format!("```yaml\n{clean}```\n"), "Markdown code fence"),
        (format!("$ kubectl get role -o yaml\n{role}"), "shell prompt"),
        (clean.replace("kind: Role\n", "kind:\u{a0}Role\n"), "no-break space"),
        (format!("{role}{role}"), "Separate the objects with a line of ---"),
        ("{apiVersion: template.openshift.io/v1, kind: Template, objects: []}".into(), "oc process"),
    ] {
        check(input).exits(2).says(cause);
    }
}

#[test]
fn roles_after_a_warning_are_still_needs() {
    let roles = file(&format!("Warning: this chart is deprecated\n{}", manifests()));
    let report = plugin("--sa ops:operator -o json -f - --from").arg(roles).stdin(manifests()).exits(0);
    assert_eq!(report.checks("allowed"), ["get pods @ops"]);
}

#[test]
fn a_key_of_a_probe_without_a_value_is_named() {
    let probe = file("apiVersion: rbac-probe/v1\nkind: Probe\nname:\ninformers: [{resource: pods}]\n");
    plugin("probes validate").arg(probe).exits(2).says("`name` has no value");
}
