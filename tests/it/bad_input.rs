//! Bad input gets exit 2 and its cause; odd but valid input is read.

use crate::support::{BINARY, Plugin, account, deployment, file, grant, plugin, root, rule};

const CHECK: &str = "--manifests - --sa ops:operator --need get:/version";

#[test]
fn bad_arguments_name_their_cause() {
    let cases = [
        ("chekc deploy/a", "check"),
        ("--need secrets", "VERBS:RESOURCE"),
        ("--need lsit:secrets", "did you mean list?"),
        ("--sa ops:Operator --need get:pods", "not a ServiceAccount name"),
        ("--need get:pods --watch-namespaces '*'", "--cluster-wide"),
        ("-p jaeger-operater", "did you mean jaeger-operator?"),
        ("--manifests no/such.yaml", "no/such.yaml"),
        ("--manifests - --from -", "only one input"),
        ("--manifests -", "holds no Kubernetes object"),
        ("--manifests examples/habitat-one-namespace --feature ring-key", "did you mean ring-keys?"),
        ("diff Cargo.toml Cargo.toml", "not a report"),
    ];
    for (arguments, cause) in cases {
        assert_eq!(plugin(arguments).exits(2).says(cause).stdout, "");
    }
}

#[test]
fn a_bad_probe_gets_its_line_and_a_suggestion() {
    let probe = "apiVersion: rbac-probe/v1\nkind: Probe\nname: p\ninformers:\n  - resourse: pods\n";
    plugin("probes validate -")
        .stdin(probe)
        .exits(2)
        .says(":5: unknown key `resourse`; did you mean resource?");
}

#[test]
fn manifests_are_read_as_people_save_them() {
    let text = account("ops", &rule("", "pods", "list")) + &grant("", "empty", "ops:operator", "");
    let utf16: Vec<u8> =
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [utf16, format!("\u{feff}{text}").into(), text.replace("rules: []", "rules: null").into()]
    {
        let output = plugin(&format!("{CHECK} --need list:pods --watch-namespaces ops -o json"))
            .stdin(content)
            .exits(0);
        assert_eq!((output.checks("allowed").len(), output.findings().len()), (2, 0));
    }
}

#[test]
fn what_a_run_drops_of_its_manifests_changes_no_message() {
    let template =
        "{apiVersion: template.openshift.io/v1, kind: Template, metadata: {name: t}, objects: []}\n";
    let beside = file(&format!("{template}{}", deployment("web", "image: x")));
    plugin(&format!("{CHECK} --manifests")).arg(beside).stdin(account("ops", "")).exits(0);
    let list = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleList, items: [{metdata: {name: r}, rules: []}]}";
    plugin(CHECK).stdin(format!("{}---\n{list}", account("ops", ""))).exits(2).says("no metadata.name");
}

#[test]
fn a_limit_is_named_and_met_under_a_memory_cap() {
    let bomb = (1..12).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))
    });
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(600 << 20).unwrap();
    let many = |letter| format!("--watch-namespaces $(seq -s, -f {letter}%g 15000 | sed 's/,$//')");
    let cases = [
        (bomb, String::new(), "limit of 1000000 nodes"),
        ("[".repeat(100_000), String::new(), "limit of 120 levels"),
        (format!("{}1", "{\"a\":".repeat(100_000)), String::new(), "limit of 120 levels"),
        (account("ops", ""), format!("--manifests {}", huge.path().display()), "limit of 200 MiB"),
        (
            account("ops", ""),
            format!("--need '*:*.*' {}", ['a', 'b', 'c'].map(many).join(" ")),
            "limit of 2000000 checks",
        ),
    ];
    for (content, arguments, limit) in cases {
        let script = format!("ulimit -v 500000 2>/dev/null; exec {BINARY} {CHECK} {arguments}");
        Plugin::of("sh", "-c").arg(script).stdin(content).exits(2).says(limit);
    }
}

#[test]
fn a_probe_past_a_limit_is_refused_by_that_limit() {
    let list = |count: usize| (0..count).map(|n| format!("w{n}.a.io")).collect::<Vec<_>>().join(",");
    let cases = [
        (format!("informers: [{{resource: pods}}]\n#{}", " ".repeat(16 << 20)), "limit of 16 MiB"),
        (format!("informers: [{{resource: [{}]}}]", list(400_000)), "limit of 400000 YAML nodes"),
        (
            format!(
                "reconcilers: [{{name: r, needs: [{{resource: [{}], names: [{0}], verbs: [get]}}]}}]",
                list(501)
            ),
            "limit of 250000 different requests",
        ),
    ];
    for (body, limit) in cases {
        let check = plugin("--sa ops:operator -p - --manifests").arg(file(&account("ops", "")));
        check.stdin(format!("apiVersion: rbac-probe/v1\nkind: Probe\nname: p\n{body}")).exits(2).says(limit);
    }
}

#[test]
fn a_secrets_value_is_never_quoted() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  key: s3cret\n";
    for broken in [
        format!("{secret} oops: [s3cret\n"),
        format!("{secret}  other: *s3cret\n"),
        secret.replace("s3cret", "!!int s3cret"),
    ] {
        let output = plugin(CHECK).stdin(broken).exits(2);
        output.says("(standard input):");
        assert!(!format!("{output:?}").contains("s3cret"), "{output:?}");
    }
}

#[test]
fn no_mutation_of_an_input_panics() {
    let story = root("examples/naive-reviews-mislead");
    let report = plugin("--manifests cluster.yaml --sa traps:operator -p probe.yaml -o json")
        .dir(&story)
        .exits(1)
        .stdout;
    let read = |path| std::fs::read_to_string(root(path)).unwrap();
    let inputs = [
        (
            read("examples/naive-reviews-mislead/cluster.yaml"),
            "--manifests - --sa traps:operator -p probe.yaml",
        ),
        (read("probes/onepassword-operator.yaml"), "--manifests cluster.yaml --sa traps:operator -p -"),
        (read("examples/olm-bundle/widgets.clusterserviceversion.yaml"), "--manifests - --installer olm:olm"),
        (report, "diff /dev/stdin /dev/stdin"),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for (round, (text, arguments)) in itertools::iproduct!(0..25, &inputs) {
        let mut words: Vec<&str> = text.split_inclusive([' ', '\n', ',', ':']).collect();
        let at = rng.usize(..words.len());
        let other = words[rng.usize(..words.len())];
        words[at] = *rng.choice(&["", "null ", "[] ", "{} ", "7 ", "'' ", "* ", "é\u{0} ", other]).unwrap();
        let output = plugin(arguments).dir(&story).stdin(words.concat()).run();
        assert!((0..=3).contains(&output.code), "round {round}: {output:?}");
    }
}
