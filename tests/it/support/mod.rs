//! What the tests share: control planes, registries, the plugin, and proxies that misbehave on request.

mod front;
pub mod image;
mod operator;
mod plane;
mod plugin;
pub mod registry;
mod relay;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use front::{Front, Reply, Seen};
pub use image::Image;
pub use operator::{java_operator, operator};
pub use plane::Plane;
pub use plugin::{BINARY, Output, Plugin, plugin};
pub use registry::Registry;
pub use relay::{Answer, Relay, Request};

static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

/// A path in the repository.
pub fn root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A new file, in the build's own temporary folder.
pub fn file(text: &str) -> PathBuf {
    folder(&[("input.yaml", text)]).join("input.yaml")
}

/// A new folder with these files.
pub fn folder(files: &[(&str, &str)]) -> PathBuf {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
    for (name, text) in files {
        std::fs::create_dir_all(dir.join(name).parent().unwrap()).unwrap();
        std::fs::write(dir.join(name), text).unwrap();
    }
    dir
}

/// `ORACLE_SEEDS=200` runs the seeded tests for longer.
pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("ORACLE_SEEDS").map_or(10, |count| count.parse().unwrap())
}

/// For what the API server does a moment after a write, such as aggregation.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A namespace with the account `operator`, which a Role there grants these rules.
pub fn account(namespace: &str, rules: &str) -> String {
    format!(
        "
{{apiVersion: v1, kind: Namespace, metadata: {{name: {namespace}}}}}
---
{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: operator, namespace: {namespace}}}}}
{}",
        grant(namespace, "operator", &format!("{namespace}:operator"), rules)
    )
}

/// A role and its binding to `NAMESPACE:NAME`, in a namespace or, if that is empty, cluster-wide.
pub fn grant(namespace: &str, name: &str, account: &str, rules: &str) -> String {
    let (home, account) = account.split_once(':').unwrap();
    let (prefix, place) = if namespace.is_empty() {
        ("Cluster", String::new())
    } else {
        ("", format!(", namespace: {namespace}"))
    };
    format!(
        "---
apiVersion: rbac.authorization.k8s.io/v1
kind: {prefix}Role
metadata: {{name: {name}{place}}}
rules: [{rules}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {prefix}RoleBinding
metadata: {{name: {name}{place}}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: {prefix}Role, name: {name}}}
subjects: [{{kind: ServiceAccount, name: {account}, namespace: {home}}}]
"
    )
}

/// One rule, from comma-separated lists.
pub fn rule(groups: &str, resources: &str, verbs: &str) -> String {
    let list = |items: &str| format!("{:?}", items.split(',').collect::<Vec<_>>());
    format!("{{apiGroups: {}, resources: {}, verbs: {}}}", list(groups), list(resources), list(verbs))
}

/// A Deployment named `operator` that runs as the account of that name.
pub fn deployment(namespace: &str, container: &str) -> String {
    format!(
        "---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: operator, namespace: {namespace}}}
spec:
  selector: {{matchLabels: {{app: operator}}}}
  template:
    metadata: {{labels: {{app: operator}}}}
    spec: {{serviceAccountName: operator, containers: [{{name: main, {container}}}]}}
"
    )
}

/// What the API server says to the account `operator` of a namespace, about a core resource there.
pub fn refusal(namespace: &str, verb: &str, resource: &str) -> String {
    format!(
        r#"{resource} is forbidden: User "system:serviceaccount:{namespace}:operator" cannot {verb} resource "{resource}" in API group "" in the namespace "{namespace}""#
    )
}
