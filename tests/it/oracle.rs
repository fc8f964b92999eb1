//! Seeded random RBAC, with real requests by the account's own token as the oracle.
//!
//! `ORACLE_SEEDS=200 cargo test oracle` runs more.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use serde_json::{Value, json};

use crate::support::{Output, Plane, eventually, plugin, seeds};

const RBAC: &str = "rbac.authorization.k8s.io";
const VERBS: [&str; 8] = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
/// The group, the resource, and whether it is namespaced.
const RESOURCES: [(&str, &str, bool); 9] = [
    ("", "secrets", true),
    ("", "services/status", true),
    ("", "serviceaccounts/token", true),
    ("", "nodes", false),
    ("", "namespaces", false),
    ("", "namespaces/status", false),
    ("apps", "deployments", true),
    ("apps", "deployments/scale", true),
    ("coordination.k8s.io", "leases", true),
];

/// One seed's two namespaces, the first of which has the account.
struct Setup {
    rng: Rng,
    namespaces: [String; 2],
}

impl Setup {
    fn new(test: &str, seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), namespaces: ["a", "b"].map(|name| format!("{test}-{seed}-{name}")) }
    }

    fn account(&self) -> String {
        format!("{}:operator", self.namespaces[0])
    }

    fn some<T: Clone>(&mut self, items: &[T], most: usize) -> Vec<T> {
        let count = self.rng.usize(1..=most);
        self.rng.choose_multiple(items.iter().cloned(), count)
    }

    fn one<T: Clone>(&mut self, items: &[T]) -> T {
        self.some(items, 1).remove(0)
    }

    fn rule(&mut self, may_be_url: bool) -> Value {
        if may_be_url && self.rng.u8(..6) == 0 {
            return json!({"nonResourceURLs": self.some(&["/metrics", "/metrics/*", "/met*", "*"], 2), "verbs": self.some(&["get", "post", "*"], 1)});
        }
        let odd = ["*", "*/status", "*/scale", "deployments/*", "secret", "services"];
        let resources = RESOURCES.iter().map(|(_, resource, _)| *resource).chain(odd).collect_vec();
        let verbs = if self.rng.u8(..4) == 0 { vec!["*"] } else { self.some(&VERBS, 6) };
        let names = [&["x".to_owned(), "*".into()], &self.namespaces[..]].concat();
        let names = if self.rng.u8(..3) == 0 { self.some(&names, 2) } else { Vec::new() };
        let groups = self.some(&["", "apps", "coordination.k8s.io", "*"], 3);
        json!({"apiGroups": groups, "resources": self.some(&resources, 6), "verbs": verbs, "resourceNames": names})
    }

    /// Random roles and bindings, with `extra` rules in some of the roles.
    fn objects(&mut self, extra: &[Value]) -> Vec<Value> {
        let [own, other] = self.namespaces.clone();
        let mut objects = vec![
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": own}}),
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": other}}),
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "operator", "namespace": own}}),
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "operator", "namespace": other}}),
        ];
        let subjects = [
            json!({"kind": "ServiceAccount", "name": "operator", "namespace": own}),
            json!({"kind": "ServiceAccount", "name": "operator", "namespace": other}),
            json!({"kind": "User", "name": format!("system:serviceaccount:{own}:operator")}),
            json!({"kind": "Group", "name": format!("system:serviceaccounts:{own}")}),
            json!({"kind": "Group", "name": format!("system:serviceaccount:{own}")}),
        ];
        for number in 0..5 {
            let (name, namespace) =
                (format!("{own}-{number}"), self.one(&[own.as_str(), &own, &other, ""]).to_owned());
            let is_cluster_role = namespace.is_empty() || self.rng.bool();
            let mut rules = (0..self.rng.usize(1..4)).map(|_| self.rule(is_cluster_role)).collect_vec();
            rules.extend(extra.iter().filter(|_| self.rng.u8(..6) == 0).cloned());
            let (kind, home) =
                if is_cluster_role { ("ClusterRole", "") } else { ("Role", namespace.as_str()) };
            let mut role = rbac(kind, &name, home, json!({"rules": rules}));
            if is_cluster_role && self.rng.u8(..3) == 0 {
                objects.push(rbac(
                    kind,
                    &name,
                    "",
                    json!({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {&name: "true"}}]}}),
                ));
                role["metadata"] = json!({"name": format!("{name}-part"), "labels": {&name: "true"}});
            }
            objects.extend((self.rng.u8(..10) > 0 || role["metadata"]["labels"].is_object()).then_some(role));
            let binding = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
            let body = json!({"roleRef": {"apiGroup": RBAC, "kind": kind, "name": name}, "subjects": self.some(&subjects, 2)});
            objects.push(rbac(binding, &name, &namespace, body));
        }
        objects
    }

    /// Every call that a probe could state here, with the real request that it stands for.
    fn calls(&self) -> Vec<Call> {
        let mut calls = ["/metrics", "/metrics/slis"]
            .map(|path| Call::new(json!({"path": path, "verbs": ["get"]}), "GET", path.into(), Value::Null))
            .to_vec();
        let places = [self.namespaces[0].as_str(), &self.namespaces[1], ""];
        for ((group, path, is_namespaced), verb, place, is_named) in
            iproduct!(RESOURCES, VERBS.into_iter().chain(["apply", "upsert"]), places, [true, false])
        {
            let (plural, subresource) = path.split_once('/').unwrap_or((path, ""));
            let name = if plural == "namespaces" { place } else { "x" };
            let is_collection = ["list", "watch", "deletecollection"].contains(&verb);
            let exists = match (subresource, verb) {
                ("token", verb) => verb == "create",
                ("", "upsert") => plural == "leases",
                ("", "update") => plural != "leases",
                ("", "deletecollection") => plural != "namespaces",
                // An empty Deployment is refused as invalid before its create is authorized.
                ("", "apply") => !["namespaces", "deployments"].contains(&plural),
                ("", _) => true,
                (_, verb) => ["get", "update", "patch"].contains(&verb),
            };
            let has_place = !place.is_empty() || ["list", "watch"].contains(&verb) && !is_named;
            if !exists || !has_place || !is_named && !is_collection {
                continue;
            }
            let api = if group.is_empty() { "/api/v1".into() } else { format!("/apis/{group}/v1") };
            let collection = if is_namespaced && !place.is_empty() {
                format!("{api}/namespaces/{place}/{plural}")
            } else {
                format!("{api}/{plural}")
            };
            let object = format!("{collection}/{name}/{subresource}").trim_end_matches('/').to_owned();
            let selector =
                if is_named { format!("fieldSelector=metadata.name%3D{name}") } else { String::new() };
            let (method, url) = match verb {
                "get" => ("GET", object),
                "list" => ("GET", format!("{collection}?limit=1&{selector}")),
                "watch" => ("GET", format!("{collection}?watch=true&{selector}")),
                "create" => (
                    "POST",
                    format!("{}?dryRun=All", if subresource.is_empty() { &collection } else { &object }),
                ),
                "update" | "upsert" => ("PUT", format!("{object}?dryRun=All")),
                "patch" => ("PATCH", format!("{object}?dryRun=All")),
                "apply" => ("PATCH", format!("{object}?dryRun=All&fieldManager=test")),
                "delete" => ("DELETE", format!("{object}?dryRun=All")),
                _ => ("DELETE", format!("{collection}?dryRun=All&{selector}")),
            };
            let mut body = json!({"metadata": {"name": name}});
            if verb == "apply" {
                body["apiVersion"] = format!("{group}/v1").trim_start_matches('/').into();
                body["kind"] =
                    format!("{}{}", plural[..1].to_uppercase(), &plural[1..plural.len() - 1]).into();
            }
            let resource =
                format!("{plural}.{}/{subresource}", if group.is_empty() { "core" } else { group });
            let mut need = json!({"resource": resource.trim_end_matches('/'), "verbs": [verb], "names": Vec::from_iter(is_named.then_some(name))});
            if place.is_empty() {
                need["scope"] = "cluster".into()
            } else {
                need["namespaces"] = json!([place])
            }
            calls.push(Call::new(
                need,
                method,
                url,
                if ["GET", "DELETE"].contains(&method) { Value::Null } else { body },
            ));
        }
        calls
    }
}

#[derive(Clone, Debug)]
struct Call {
    need: Value,
    method: &'static str,
    url: String,
    body: Value,
}

impl Call {
    fn new(need: Value, method: &'static str, url: String, body: Value) -> Self {
        Self { need, method, url, body }
    }

    fn passes(&self, plane: &Plane, token: &str) -> bool {
        let (status, answer) = plane.request(token, self.method, &self.url, &self.body);
        assert!(status != 401 && status < 500, "{self:?}: {status} {answer}");
        status != 403
    }
}

fn rbac(kind: &str, name: &str, namespace: &str, mut body: Value) -> Value {
    (body["apiVersion"], body["kind"]) = (format!("{RBAC}/v1").into(), kind.into());
    body["metadata"] = json!({"name": name, "namespace": namespace});
    body
}

fn install(plane: &Plane, objects: &[Value]) -> String {
    let manifests = objects.iter().join("\n");
    plane.apply(&manifests);
    for role in objects.iter().filter(|object| object["aggregationRule"].is_object()) {
        let path = format!("/apis/{RBAC}/v1/clusterroles/{}", role["metadata"]["name"].as_str().unwrap());
        eventually("it is aggregated", || {
            plane.request(&plane.admin_token, "GET", &path, &Value::Null).1["rules"].is_array()
        });
        plane.settle();
    }
    manifests
}

/// The arguments for a probe with one reconciler per call, named by its position.
fn arguments(plane: &Plane, setup: &Setup, calls: &[Call]) -> String {
    let reconcilers =
        calls.iter().enumerate().map(|(at, call)| json!({"name": at.to_string(), "needs": [call.need]}));
    let probe = json!({"apiVersion": "rbac-probe/v1", "kind": "Probe", "name": "random", "reconcilers": reconcilers.collect_vec()});
    format!("--sa {} -p {}", setup.account(), plane.file(&probe.to_string()).display())
}

/// The positions of the calls that a report says are refused.
fn refused(output: &Output) -> BTreeSet<usize> {
    let report = output.json();
    assert_eq!(report["summary"]["unknown"], 0);
    let gaps = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["level"] == "required" && check["result"] != "allowed");
    gaps.flat_map(|gap| gap["neededBy"].as_array().unwrap())
        .map(|name| name.as_str().unwrap().parse().unwrap())
        .collect()
}

/// Returns how many calls the server refuses.
fn assert_agreement(plane: &Plane, setup: &Setup, manifests: &str, calls: &[Call], ways: &[&str]) -> usize {
    let (token, arguments) = (plane.token(&setup.account()), arguments(plane, setup, calls));
    let really: BTreeSet<usize> = calls.iter().positions(|call| !call.passes(plane, &token)).collect();
    for way in ways {
        let command = format!("{arguments} -o json {way}");
        let command = if way.contains("--manifests") { plugin(&command) } else { plane.plugin(&command) };
        let wrong = refused(&command.stdin(manifests).run())
            .symmetric_difference(&really)
            .map(|at| (&calls[*at], really.contains(at)))
            .collect_vec();
        assert!(
            wrong.is_empty(),
            "{} by {way}; each with whether it is really refused: {wrong:#?}\n{manifests}",
            setup.account()
        );
    }
    really.len()
}

#[test]
fn every_verdict_equals_the_real_request() {
    let (plane, mut total, mut refusals) = (Plane::shared(), 0, 0);
    for seed in seeds() {
        let mut setup = Setup::new("oracle", seed);
        let (manifests, calls) = (install(plane, &setup.objects(&[])), setup.calls());
        refusals += assert_agreement(
            plane,
            &setup,
            &manifests,
            &calls,
            &["--method impersonate", "--method sar", "--manifests -"],
        );
        total += calls.len();
    }
    assert!(refusals > total / 10 && refusals < total * 9 / 10, "{refusals} of {total} says too little");
}

#[test]
fn a_fix_allows_every_need_and_nothing_else() {
    let plane = Plane::shared();
    for seed in seeds() {
        let mut setup = Setup::new("oracle-fix", seed);
        install(plane, &setup.objects(&[]));
        let (all, token) = (setup.calls(), plane.token(&setup.account()));
        let needed = setup.rng.choose_multiple(all.iter().cloned(), 12);
        let (of_all, of_needed) = (arguments(plane, &setup, &all), arguments(plane, &setup, &needed));
        let cells = |arguments: &str, result: &str, is_wanted: fn(&Value) -> bool| {
            let report = plane.plugin(&format!("{arguments} --exact -o json")).run().json();
            let checks = report["checks"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|check| check["result"] == result && is_wanted(check));
            let keys = ["verb", "group", "resource", "subresource", "path", "name", "namespace"];
            checks
                .map(|check| keys.map(|key| check[key].as_str().unwrap().to_owned()))
                .collect::<BTreeSet<_>>()
        };
        let (before, gaps) = (
            cells(&of_all, "allowed", |_| true),
            cells(&of_needed, "forbidden", |check| check["level"] == "required"),
        );
        let fix = plane.plugin(&format!("fix {of_needed}")).exits(0).stdout;
        assert!(!fix.contains('*') && fix.is_empty() == gaps.is_empty(), "{fix}");
        if !fix.is_empty() {
            plane.apply(&fix);
        }
        assert!(needed.iter().all(|call| call.passes(plane, &token)), "seed {seed}\n{fix}");
        for new in cells(&of_all, "allowed", |_| true).difference(&before) {
            let is_covered = |gap: &[String; 7]| {
                gap[..5] == new[..5] && (5..7).all(|at| gap[at].is_empty() || gap[at] == new[at])
            };
            assert!(gaps.iter().any(is_covered), "seed {seed} also allows {new:?}\n{fix}");
        }
    }
}

#[test]
fn the_escalation_verdict_equals_the_real_create() {
    let (plane, mut total, mut refusals) = (Plane::shared(), 0, 0);
    for seed in seeds() {
        let mut setup = Setup::new("oracle-grant", seed);
        let own = setup.namespaces[0].clone();
        let bypass = |verb, resource, names: &[String]| json!({"apiGroups": [RBAC], "resources": [resource], "verbs": [verb], "resourceNames": names});
        let ways = iproduct!(["escalate", "bind"], ["roles", "clusterroles"])
            .map(|(verb, resource)| bypass(verb, resource, &[]));
        let ways = ways.chain([
            bypass("escalate", "roles", &["new".into()]),
            bypass("bind", "clusterroles", &[format!("{own}-target-0")]),
        ]);
        let mut objects = setup.objects(&ways.collect_vec());
        let subjects = json!([{"kind": "ServiceAccount", "name": "operator", "namespace": own}]);
        objects.push(rbac(
            "ClusterRole",
            &own,
            "",
            json!({"rules": [{"apiGroups": [RBAC], "resources": ["*"], "verbs": ["create"]}]}),
        ));
        objects.push(rbac(
            "ClusterRoleBinding",
            &own,
            "",
            json!({"roleRef": {"kind": "ClusterRole", "name": own}, "subjects": subjects}),
        ));
        let held =
            objects.iter().filter_map(|object| object["rules"].as_array()).flatten().cloned().collect_vec();
        let mut calls = Vec::new();
        for number in 0..12 {
            // Rules that are held somewhere make for near cases.
            let rules = if setup.rng.u8(..4) == 0 { vec![setup.rule(true)] } else { setup.some(&held, 2) };
            let (target, namespace) =
                (format!("{own}-target-{number}"), setup.one(&setup.namespaces.clone()));
            objects.push(rbac("ClusterRole", &target, "", json!({"rules": rules})));
            let role = json!({"metadata": {"name": "new"}, "rules": rules});
            let binding =
                json!({"metadata": {"name": "new"}, "roleRef": {"kind": "ClusterRole", "name": target}});
            let mut add = |key: &str, entry: Value, body: &Value| {
                let place = if key.starts_with("cluster") {
                    String::new()
                } else {
                    format!("namespaces/{namespace}/")
                };
                let url = format!("/apis/{RBAC}/v1/{place}{}s?dryRun=All", key.to_lowercase());
                calls.push(Call::new(
                    json!({key: entry, "namespaces": [namespace]}),
                    "POST",
                    url,
                    body.clone(),
                ));
            };
            add("clusterRole", json!({"name": "new", "rules": rules}), &role);
            add("roleBinding", json!({"clusterRole": target}), &binding);
            add("clusterRoleBinding", json!({"clusterRole": target}), &binding);
            if rules.iter().all(|rule| rule["nonResourceURLs"].is_null()) {
                add("role", json!({"name": "new", "rules": rules}), &role);
            }
        }
        let manifests = install(plane, &objects);
        refusals += assert_agreement(
            plane,
            &setup,
            &manifests,
            &calls,
            &["--method impersonate", "--method sar", "--exact", "--manifests -"],
        );
        total += calls.len();
    }
    assert!(refusals > total / 10 && refusals < total * 9 / 10, "{refusals} of {total} says too little");
}
