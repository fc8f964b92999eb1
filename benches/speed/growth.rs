//! Each dimension of input, at one size and at ten times that.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::inputs::pod;
use crate::measure::{Measured, medians, timed};
use crate::support::{BINARY, Front, Plane, Reply, account, refusal};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const CHECK: &str = "--manifests cluster.json --sa ops:operator";

struct Dimension {
    name: &'static str,
    /// Large enough that starting the process does not hide the growth.
    size: usize,
    /// Writes the files into a folder.
    write: fn(&Path, usize),
    /// Each with its exit status.
    commands: &'static [(&'static str, i32)],
}

const DIMENSIONS: [Dimension; 15] = [
    Dimension {
        name: "Own roles, one in each namespace",
        size: 2000,
        write: roles_in_namespaces,
        commands: &[
            ("CHECK --need list,create,update:pods --watch-selector team=a", 1),
            ("CHECK --need list,create,update:pods --watch-selector team=a -o html", 1),
            ("fix CHECK --need list,create,update:pods --watch-selector team=a", 0),
        ],
    },
    Dimension {
        name: "Own roles in one namespace, each for its own CRD",
        size: 1000,
        write: roles_for_crds,
        commands: &[
            ("CHECK -p probe.yaml --watch-namespaces ops", 1),
            ("excess CHECK -p probe.yaml --watch-namespaces ops", 0),
        ],
    },
    Dimension { name: "Go packages", size: 400, write: go_packages, commands: &[("learn --from source", 0)] },
    Dimension {
        name: "Workloads, one in each namespace",
        size: 1000,
        write: workloads_apart,
        commands: &[("scan -A --strict --manifests cluster.json", 1)],
    },
    Dimension {
        name: "Workloads in one namespace",
        size: 500,
        write: workloads_together,
        commands: &[("scan -A --strict --manifests cluster.json", 1)],
    },
    Dimension {
        name: "Installs of one chart, with stray roles",
        size: 500,
        write: installs,
        commands: &[("scan -A --strict --manifests cluster.json", 1)],
    },
    Dimension {
        name: "Accounts in one binding",
        size: 1000,
        write: one_binding,
        commands: &[("scan -A --strict --manifests cluster.json", 1)],
    },
    Dimension {
        name: "Aggregated roles",
        size: 2000,
        write: aggregated_roles,
        commands: &[("CHECK --need list:pods", 1)],
    },
    Dimension {
        name: "Roles aggregated by expressions",
        size: 2000,
        write: aggregated_by_expressions,
        commands: &[("CHECK --need list:pods", 1)],
    },
    Dimension {
        name: "Rules in one group, and as many other resources needed",
        size: 300,
        write: rules_for_other_resources,
        commands: &[("CHECK -p probe.yaml --watch-namespaces ops", 1)],
    },
    Dimension {
        name: "Resources of one rule, in 20 groups",
        size: 100,
        write: one_wide_rule,
        commands: &[("excess CHECK --need list:pods", 0)],
    },
    Dimension {
        name: "Distinct refusals in a log",
        size: 2000,
        write: distinct_refusals,
        commands: &[
            ("CHECK --from operator.log", 1),
            ("CHECK --from operator.log -o sarif", 1),
            ("learn --from operator.log", 0),
        ],
    },
    Dimension {
        name: "Accounts in a log",
        size: 2000,
        write: accounts_in_log,
        commands: &[("--manifests cluster.json --from operator.log", 1)],
    },
    Dimension {
        name: "Distinct requests in an audit log",
        size: 2000,
        write: audit_events,
        commands: &[("CHECK --from audit.log", 1)],
    },
    Dimension {
        name: "Pods in a YAML dump",
        size: 5000,
        write: pods,
        commands: &[("--manifests dump.yaml --sa ops:operator --need list:pods", 1)],
    },
];

pub fn all(plane: &Plane) {
    println!("Ten times the input (target 12 times the CPU and the memory):");
    for Dimension { name, size, write, commands } in DIMENSIONS {
        let folders = [size, 10 * size].map(|size| {
            let folder = tempfile::tempdir().unwrap();
            write(folder.path(), size);
            folder
        });
        for (command, status) in commands {
            let arguments = command.replace("CHECK", CHECK);
            let words =
                command.split(' ').filter(|word| ["fix", "excess", "learn", "html", "sarif"].contains(word));
            compare(&std::iter::once(name).chain(words).join(", "), size, |at| {
                timed(&format!("env -C {} {BINARY} {arguments}", folders[at].path().display()), &[], *status)
            });
        }
    }
    live_scan(plane, 200);
}

/// `run` takes 0 for the small input, and 1 for the large one.
fn compare(name: &str, size: usize, run: impl Fn(usize) -> Measured) {
    let [seconds, megabytes, slower, larger] = medians(|| {
        // GNU time counts hundredths of a second.
        let (small, large) = ([0; 3].map(&run), run(1));
        let small_seconds = small.iter().map(|run| run.cpu_seconds).sum::<f64>() / 3.0;
        [
            large.cpu_seconds,
            large.megabytes,
            large.cpu_seconds / small_seconds,
            large.megabytes / small[0].megabytes,
        ]
    });
    println!(
        "  {name}: {slower:.1} and {larger:.1} times, to {seconds:.2} s and {megabytes:.0} MB for {}",
        10 * size
    );
}

/// A proxy supplies the workloads and their events, as no controller here would run them.
fn live_scan(plane: &Plane, size: usize) {
    plane.apply(&account("ops", ""));
    let fronts = [size, 10 * size].map(|size| {
        let event = |n: usize| {
            let about = json!({"namespace": "ops", "name": format!("operator-{}", n / 5)});
            let message = format!("pods \"operator-{n}\" is forbidden: exceeded quota: compute");
            json!({"metadata": {"name": format!("e{n}")}, "type": "Warning", "involvedObject": about, "message": message})
        };
        let page = |items: Vec<Value>| json!({"metadata": {}, "items": items}).to_string();
        let workloads = page((0..size).map(|n| workload("ops", &format!("operator-{n}"), "operator")).collect());
        let events = page((0..5 * size).map(event).collect());
        Front::start(Some(plane), move |seen| match seen.path.split('?').next().unwrap().rsplit('/').next() {
            Some("deployments") => Reply::Status(200, workloads.clone()),
            Some("events") => Reply::Status(200, events.clone()),
            _ => Reply::Pass,
        })
    });
    compare("Workloads with events, live", size, |at| {
        timed(
            &format!("{BINARY} scan -n ops --strict"),
            &[("KUBECONFIG", fronts[at].kubeconfig(plane).as_os_str())],
            1,
        )
    });
}

fn object(api: &str, kind: &str, namespace: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"]) = (api.into(), kind.into());
    fields["metadata"] = json!({"namespace": namespace, "name": name, "labels": {"team": "a"}});
    fields
}

fn service_account(namespace: &str, name: &str) -> Value {
    object("v1", "ServiceAccount", namespace, name, json!({}))
}

/// A role that lists and watches a resource, and its binding. Both are cluster-wide if `namespace` is empty.
fn grant(
    namespace: &str,
    name: &str,
    (group, plural): (&str, &str),
    accounts: &[(&str, &str)],
) -> [Value; 2] {
    let kind = if namespace.is_empty() { "ClusterRole" } else { "Role" };
    let rules = json!({"rules": [{"apiGroups": [group], "resources": [plural], "verbs": ["list", "watch"]}]});
    let subjects = accounts
        .iter()
        .map(|(home, name)| json!({"kind": "ServiceAccount", "namespace": home, "name": name}));
    let binding = json!({"roleRef": {"kind": kind, "name": name}, "subjects": subjects.collect_vec()});
    [
        object(RBAC, kind, namespace, name, rules),
        object(RBAC, &format!("{kind}Binding"), namespace, name, binding),
    ]
}

/// It watches all namespaces.
fn workload(namespace: &str, name: &str, account: &str) -> Value {
    let container = json!({"name": "manager", "image": "registry.example/operator:1", "env": [{"name": "WATCH_NAMESPACE", "value": ""}]});
    let pod = json!({"spec": {"serviceAccountName": account, "containers": [container]}});
    object(
        "apps/v1",
        "Deployment",
        namespace,
        name,
        json!({"spec": {"selector": {"matchLabels": {"app": name}}, "template": pod}}),
    )
}

fn crd(group: &str, plural: &str) -> Value {
    let names = json!({"plural": plural, "kind": plural.to_uppercase()});
    let versions =
        json!([{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {}}}]);
    let spec = json!({"spec": {"group": group, "scope": "Namespaced", "names": names, "versions": versions}});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &format!("{plural}.{group}"), spec)
}

fn write_cluster(folder: &Path, size: usize, objects: impl Fn(usize) -> Vec<Value>) {
    let items = (0..size).flat_map(objects).chain([service_account("ops", "operator")]).collect_vec();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    std::fs::write(folder.join("cluster.json"), list.to_string()).unwrap();
}

fn write_lines(path: &Path, size: usize, line: impl Fn(usize) -> String) {
    std::fs::write(path, (0..size).map(line).join("\n")).unwrap();
}

fn roles_in_namespaces(folder: &Path, size: usize) {
    write_cluster(folder, size, |n| {
        let namespace = format!("tenant-{n}");
        let [role, binding] = grant(&namespace, "operator", ("", "pods"), &[("ops", "operator")]);
        vec![object("v1", "Namespace", "", &namespace, json!({})), role, binding]
    });
}

fn roles_for_crds(folder: &Path, size: usize) {
    write_cluster(folder, size, |n| {
        let (group, plural) = (format!("g{}.example.com", n / 10), format!("things{n}"));
        let [role, binding] = grant("ops", &plural, (&group, &plural), &[("ops", "operator")]);
        vec![crd(&group, &plural), role, binding]
    });
    let needs = (0..size)
        .map(|n| format!("- {{resource: things{n}.g{}.example.com, verbs: [list, create]}}", n / 10))
        .join("\n");
    std::fs::write(
        folder.join("probe.yaml"),
        format!(
            "apiVersion: rbac-probe/v1\nkind: Probe\nname: p\nreconcilers:\n- name: r\n  needs:\n  {}",
            needs.replace('\n', "\n  ")
        ),
    )
    .unwrap();
}

fn operator(namespace: &str, name: &str) -> Vec<Value> {
    let [role, binding] = grant(namespace, name, ("", "pods"), &[(namespace, name)]);
    vec![service_account(namespace, name), workload(namespace, name, name), role, binding]
}

fn workloads_apart(folder: &Path, size: usize) {
    write_cluster(folder, size, |n| operator(&format!("tenant-{n}"), "operator"));
}

fn workloads_together(folder: &Path, size: usize) {
    write_cluster(folder, size, |n| operator("ops", &format!("widget{n}-operator")));
}

fn installs(folder: &Path, size: usize) {
    write_cluster(folder, size, |n| {
        let (namespace, group) = (format!("tenant-{n}"), format!("g{n}.example.com"));
        let [stray, _] = grant(&namespace, "operator-extra", ("", "secrets"), &[]);
        let wide = grant("", &namespace, (&group, "widgets"), &[(&namespace, "operator")]);
        [operator(&namespace, "operator"), wide.into(), vec![stray, crd(&group, "widgets")]].concat()
    });
}

fn one_binding(folder: &Path, size: usize) {
    let namespaces = (0..size).map(|n| format!("tenant-{n}")).collect_vec();
    let accounts = namespaces.iter().map(|namespace| (namespace.as_str(), "operator")).collect_vec();
    write_cluster(folder, size + 1, |n| match namespaces.get(n) {
        Some(namespace) => operator(namespace, "operator"),
        None => grant("", "shared", ("", "secrets"), &accounts).into(),
    });
}

fn aggregated_roles(folder: &Path, size: usize) {
    write_cluster(folder, size, |n| {
        let (name, label) = (format!("whole-{n}"), json!({"aggregate-to": n.to_string()}));
        let [mut whole, binding] = grant("", &name, ("", "secrets"), &[("ops", "operator")]);
        whole["aggregationRule"] = json!({"clusterRoleSelectors": [{"matchLabels": label}]});
        let [mut part, _] = grant("", &format!("part-{n}"), (&format!("g{n}.example.com"), "widgets"), &[]);
        part["metadata"]["labels"] = label;
        vec![whole, binding, part]
    });
}

fn aggregated_by_expressions(folder: &Path, size: usize) {
    write_cluster(folder, size, |n| {
        let selector = json!({"matchExpressions": [{"key": format!("to-{n}"), "operator": "Exists"}]});
        let whole = json!({"aggregationRule": {"clusterRoleSelectors": [selector]}});
        let mut part = object(RBAC, "ClusterRole", "", &format!("part-{n}"), json!({}));
        part["metadata"]["labels"][format!("to-{n}")] = "true".into();
        vec![object(RBAC, "ClusterRole", "", &format!("whole-{n}"), whole), part]
    });
}

fn write_role(folder: &Path, rules: Vec<Value>) {
    let role = json!({"kind": "ClusterRole", "name": "own", "apiGroup": "rbac.authorization.k8s.io"});
    let subjects = json!([{"kind": "ServiceAccount", "namespace": "ops", "name": "operator"}]);
    let objects = vec![
        object(RBAC, "ClusterRole", "", "own", json!({"rules": rules})),
        object(RBAC, "ClusterRoleBinding", "", "own", json!({"roleRef": role, "subjects": subjects})),
    ];
    write_cluster(folder, 1, |_| objects.clone());
}

fn rules_for_other_resources(folder: &Path, size: usize) {
    let rule = |n| json!({"apiGroups": ["a.test"], "resources": [format!("granted{n}s")], "verbs": ["get"]});
    write_role(folder, (0..size).map(rule).collect());
    let needs =
        (0..size).map(|n| json!({"resource": format!("other{n}s.a.test"), "verbs": ["get"]})).collect_vec();
    let probe = json!({"apiVersion": "rbac-probe/v1", "kind": "Probe", "name": "a", "reconcilers": [{"name": "r", "needs": needs}]});
    std::fs::write(folder.join("probe.yaml"), probe.to_string()).unwrap();
}

fn one_wide_rule(folder: &Path, size: usize) {
    let groups = (0..20).map(|n| format!("g{n}.test")).collect_vec();
    let resources = (0..size).map(|n| format!("r{n}s")).collect_vec();
    write_role(folder, vec![json!({"apiGroups": groups, "resources": resources, "verbs": ["get", "list"]})]);
}

fn go_packages(folder: &Path, size: usize) {
    for n in 0..size {
        let types = format!("// +groupName=g{n}.example.com\npackage v1\n\ntype Thing struct{{}}\n");
        let controller = format!(
            "package c{n}\n\nimport (\n\tctrl \"sigs.k8s.io/controller-runtime\"\n\tv1 \"example.com/o/api/g{n}/v1\"\n)\n\n\
             // +kubebuilder:rbac:groups=g{n}.example.com,resources=things,verbs=list;watch\n\n\
             func Setup(mgr ctrl.Manager) {{\n\tctrl.NewControllerManagedBy(mgr).For(&v1.Thing{{}})\n}}\n"
        );
        for (package, text) in [(format!("api/g{n}/v1"), types), (format!("internal/c{n}"), controller)] {
            let package = folder.join("source").join(package);
            std::fs::create_dir_all(&package).unwrap();
            std::fs::write(package.join("a.go"), text).unwrap();
        }
    }
}

fn distinct_refusals(folder: &Path, size: usize) {
    write_cluster(folder, 0, |_| Vec::new());
    write_lines(&folder.join("operator.log"), size, |n| {
        let line =
            refusal("ops", "create", "things").replace("namespace \"ops", &format!("namespace \"tenant-{n}"));
        line.replace("group \"\"", &format!("group \"g{n}.example.com\""))
    });
}

fn accounts_in_log(folder: &Path, size: usize) {
    write_cluster(folder, 0, |_| Vec::new());
    write_lines(&folder.join("operator.log"), size, |n| refusal(&format!("tenant-{n}"), "create", "pods"));
}

fn audit_events(folder: &Path, size: usize) {
    write_cluster(folder, 0, |_| Vec::new());
    write_lines(&folder.join("audit.log"), size, |n| {
        let event = json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Event", "stage": "ResponseComplete", "verb": "list",
            "requestURI": format!("/api/v1/namespaces/tenant-{n}/pods"),
            "user": {"username": "system:serviceaccount:ops:operator"},
            "objectRef": {"resource": "pods", "namespace": format!("tenant-{n}"), "apiVersion": "v1"},
            "responseStatus": {"code": 200},
        });
        event.to_string()
    });
}

fn pods(folder: &Path, size: usize) {
    std::fs::write(folder.join("dump.yaml"), account("ops", "") + "\n" + &(0..size).map(pod).join(""))
        .unwrap();
}
