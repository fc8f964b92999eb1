use super::*;
use crate::sources::tests::{fuzz_rounds, lines, mutated};

const HEAD: &str = r#"package controller

import (
    corev1 "k8s.io/api/core/v1"
    "k8s.io/api/rbac/v1"
    dbv1 "example.com/op/api/v1"
    certv1 "example.com/other/apis/certs/v1"
    "sigs.k8s.io/controller-runtime/pkg/client"
    "sigs.k8s.io/controller-runtime/pkg/source"
)
"#;

const API: &str = r#"package v1

import "k8s.io/apimachinery/pkg/runtime/schema"

const GroupName = "db.example.com"

var GroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1"}

// +kubebuilder:resource:scope=Cluster,path=indices

// Index is irregular.
type Index struct{}

type Policy struct{}
"#;

fn extract(code: &str) -> Extract {
    read(&[("op/ctl/a.go".into(), format!("{HEAD}\n{code}\n")), ("op/api/v1/types.go".into(), API.into())])
        .extract
}

/// The resources that a function's body starts informers on.
fn informers(body: &str) -> Vec<String> {
    let lines = lines(&extract(&format!("func (r *R) run(ctx context.Context) {{\n{body}\n}}")));
    lines.iter().map(|line| line.replace("list,watch ", "").replace(" @Watched stated", "")).collect()
}

fn marker(arguments: &str) -> Vec<String> {
    lines(&extract(&format!("// +kubebuilder:rbac:{arguments}")))
}

#[test]
fn a_marker_is_its_groups_times_its_resources() {
    assert_eq!(
        marker(r#"groups="";apps,resources=pods,verbs=get;list;"#),
        ["get,list pods @Watched", "get,list pods.apps @Watched"]
    );
    assert_eq!(marker("verbs={get, `*`},groups=core,resources=pods/log,namespace=a"), ["* pods/log @a"]);
    assert_eq!(marker("urls=/metrics,verbs=put,verbs=get"), ["get /metrics @Watched"]);
    assert_eq!(
        marker(r#"groups=core,resources=pods,resourceNames="a,b",verbs=get,namespace=system"#),
        ["get pods a,b @Own"]
    );
}

#[test]
fn a_malformed_marker_is_a_finding() {
    for (arguments, fault) in [
        ("groups=core,resources=pods,verbs=get,list", "every comma"),
        ("groups=core,resources=pods,verbs=get,", "every comma"),
        ("groups=core,resource=pods,verbs=get", "did you mean resources?"),
        ("groups=,resources=pods,verbs=get", "has no apiGroups"),
        ("groups=core,resources=pods", "has no verbs"),
    ] {
        assert!(markers::parse(arguments).unwrap_err().contains(fault), "{arguments}");
        assert_eq!(extract(&format!("//+kubebuilder:rbac:{arguments}")).findings.len(), 1);
    }
}

#[test]
fn a_marker_counts_only_by_itself_at_the_top_level() {
    let text = "+kubebuilder:rbac:groups=core,resources=pods,verbs=get";
    let is_ignored = |code: String| extract(&code).findings.len() == 1;
    assert!(!is_ignored(format!("// {text}\n\n// f is.\nfunc f() {{}}")));
    assert!(is_ignored(format!("// {text}\n// f is.\nfunc f() {{}}")));
    assert!(is_ignored(format!("func f() {{\n// {text}\n}}")));
    assert!(is_ignored(format!("/* {text} */")));
    assert!(is_ignored(format!("// {}", &text[1..])));
    assert!(is_ignored(format!("// {text}\nimport \"os\"")));
    assert!(is_ignored(format!("var a = 1 // {text}\n")));
    assert!(is_ignored(format!("/// {text}\n")));
    assert!(is_ignored(format!("// * {text}\n")));
    assert!(is_ignored(format!("type (\n// {text}\nA int\n)")));
    assert!(!is_ignored(format!("type (\n// {text}\n\nA int\n)")));
    assert!(!is_ignored(format!("func f() {{\n}} // {text}\nfunc g() {{}}")));
}

#[test]
fn a_marker_counts_only_in_a_file_that_is_built() {
    let is_ignored = |path: &str, constraint: &str| {
        let text = format!("{constraint}\n\n// +kubebuilder:rbac:urls=/metrics,verbs=get\npackage a");
        let files = [("_work/op/main.go".into(), "package main".into()), (format!("_work/op/{path}"), text)];
        read(&files).extract.findings.len() == 1
    };
    assert!(!is_ignored("a.go", ""));
    assert!(!is_ignored("hack/a.go", "//go:build e2e || linux && !windows"));
    assert!(is_ignored("a.go", "//go:build e2e"));
    assert!(is_ignored("_old/a.go", ""));
}

#[test]
fn a_controller_s_sources_are_informers() {
    let found = informers(
        "ctrl.NewControllerManagedBy(mgr).For(&dbv1.Policy{}).Complete(r)
        b.Owns(&v1.Role{})
        c.Watch(&source.Kind{Type: &dbv1.Index{}}, h)
        c.Watch(source.Kind(cache, &corev1.Pod{}, h))
        if enabled { b.Watches(&corev1.Node{}, h) }
        ctrl.NewWebhookManagedBy(mgr).For(&corev1.Service{})",
    );
    let expected = [
        "policies.db.example.com",
        "roles.rbac.authorization.k8s.io",
        "indices.db.example.com",
        "pods",
        "nodes optional",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_cached_read_is_an_informer_however_its_object_is_declared() {
    for body in [
        "o := &corev1.Secret{}\nr.Get(ctx, key, o)",
        "var o corev1.SecretList\nif err := r.client.List(ctx, &o); err != nil {}",
        "o := new(corev1.Secret)\nr.Get(ctx, key, o.DeepCopy())",
        "o := &corev1.Pod{}\n{ o := &corev1.Secret{}\nr.Get(ctx, key, o) }",
        "f := func(o *corev1.Secret) { controllerutil.CreateOrUpdate(ctx, r.Client, o, nil) }",
        "for _, o := range []client.ObjectList{&corev1.SecretList{}} { r.List(ctx, o) }",
        "var o client.Object\nswitch k { case 1: o = &corev1.Secret{} }\nr.Get(ctx, key, o)",
        "o, err := build()\nr.Get(ctx, key, o) }\nfunc build() (*corev1.Secret, error) {",
        "r.Get(ctx, key, &r.last) }\ntype R struct { last corev1.Secret",
    ] {
        assert_eq!(informers(body), ["secrets"], "{body}");
    }
}

#[test]
fn reads_that_bypass_the_cache_start_none() {
    for body in [
        "r.apiReader.Get(ctx, key, &corev1.Secret{})",
        "mgr.GetAPIReader().Get(ctx, key, &corev1.Secret{})",
        "c, err := client.New(config, options)\nc.Get(ctx, key, &corev1.Secret{})",
        "set.CoreV1().Secrets(ns).Get(ctx, name, options)",
        "o := client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}\nr.Get(ctx, key, &corev1.Secret{})",
    ] {
        assert_eq!(informers(body), [""; 0], "{body}");
    }
}

#[test]
fn a_marker_lends_its_group_to_a_type_from_another_module() {
    let code = "func f() { b.Owns(&certv1.Certificate{}) }";
    assert!(extract(code).omissions[0].message.contains("example.com/other/apis/certs/v1.Certificate"));
    let marker = "// +kubebuilder:rbac:groups=certs.io,resources=certificates,verbs=*";
    assert_eq!(
        lines(&extract(&format!("{marker}\n\n{code}")))[1],
        "list,watch certificates.certs.io @Watched stated"
    );
}

#[test]
fn a_project_s_own_interface_is_no_kind() {
    let code = "type Scalable interface{}\nfunc f(o Scalable) { r.Get(ctx, key, o) }";
    assert_eq!(extract(code).omissions[0].kind, OmissionKind::UnresolvedCall);
}

#[test]
fn a_folder_named_for_tests_counts_unless_the_program_is_seen_not_to_import_it() {
    let owning = |path: &str, kind| (path.into(), format!("{HEAD}func f() {{ b.Owns(&corev1.{kind}{{}}) }}"));
    let informers = |main: &str| {
        let files = [
            ("test/op/main.go".into(), main.into()),
            owning("test/op/pkg/pods/a.go", "Pod"),
            owning("test/op/pkg/testrun/a.go", "Node"),
        ];
        lines(&read(&files).extract).len()
    };
    assert_eq!(informers("package main"), 1);
    assert_eq!(informers("package main\nimport (\n_ \"a.io/op/pkg/testrun\"\n_ \"embed\"\n)"), 2);
    assert_eq!(informers("package library"), 2);
}

#[test]
fn a_request_that_is_not_read_is_an_omission_that_points_to_the_binary() {
    for body in [
        "r.Create(ctx, &corev1.Secret{})",
        "r.Status().Update(ctx, o)",
        "r.apiReader.Get(ctx, key, &corev1.Secret{})",
        "set.CoreV1().Secrets(ns).Get(ctx, name, options)",
        "factory.Core().V1().Secrets().Informer()",
    ] {
        let omissions = extract(&format!("func f() {{ {body} }}")).omissions;
        assert!(
            omissions[0].message.contains("a.go:12. Give the operator's binary"),
            "{body}: {omissions:?}"
        );
    }
    assert_eq!(extract("func f() { r.Get(ctx, key, &corev1.Secret{}); seen.Delete(key) }").omissions, []);
}

#[test]
fn recorders_and_the_metrics_filter_have_the_framework_s_needs() {
    let code = r#"func f() {
        mgr.GetEventRecorder("a")
        options.FilterProvider = filters.WithAuthenticationAndAuthorization
    }"#;
    let lines = lines(&extract(code)).join("\n");
    for resource in ["events.k8s.io", "create tokenreviews", "create subjectaccessreviews"] {
        assert!(lines.contains(resource), "{lines}");
    }
}

#[test]
fn what_no_marker_covers_is_noted_and_what_is_unresolved_is_an_omission() {
    let code = "// +kubebuilder:rbac:groups=core,resources=secrets,verbs=get;list

        func f(o client.Object) {
            r.Get(ctx, key, &corev1.Secret{})
            r.Get(ctx, key, o)
        }";
    let extract = extract(code);
    assert_eq!(
        extract.notes,
        ["op/ctl/a.go:15: a cached read starts an informer on secrets, and no marker grants watch."]
    );
    assert_eq!(extract.omissions[0].origin.as_ref().unwrap().to_string(), "op/ctl/a.go:16");
}

#[test]
fn a_project_past_a_limit_is_refused() {
    assert!(check_size(MAX_FILES, MAX_BYTES).is_ok());
    assert!(check_size(MAX_FILES + 1, 0).unwrap_err().to_string().contains("50000 files"));
    assert!(check_size(1, MAX_BYTES + 1).unwrap_err().to_string().contains("64 MiB"));
}

#[test]
fn a_file_past_the_limit_is_an_omission() {
    let omissions = extract(&" ".repeat(MAX_FILE_BYTES)).omissions;
    assert_eq!(omissions[0].kind, OmissionKind::LimitReached);
    assert!(omissions[0].message.starts_with("op/ctl/a.go is larger than the limit"));
}

#[test]
fn mutated_markers_and_source_never_panic() {
    let arguments = r#"groups="";apps,resources={a, `b`},verbs=get;list,namespace=a"#;
    let code = format!(
        "{HEAD}// {}{arguments}\n\nvar a = b\nvar b = a\nfunc f() {{ o := &dbv1.Index{{}}; r.Get(ctx, k, o); c.Owns(a) }}",
        "+kubebuilder:rbac:"
    );
    for seed in 0..fuzz_rounds() {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut mutate = |text| String::from_utf8_lossy(&mutated(text, rng)).into_owned();
        markers::parse(&mutate(arguments)).ok();
        if seed % 20 == 0 {
            read(&[("a.go".into(), mutate(&code)), ("api/v1/a.go".into(), mutate(API))]);
        }
    }
}
