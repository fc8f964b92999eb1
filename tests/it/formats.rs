//! Every format tells the same story, and text stays text in each. No cluster is asked.

use std::process::{Command, Stdio};

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{BINARY, Output, Plugin, account, deployment, plugin, root, rule};

const FORMATS: [&str; 8] = ["table", "wide", "json", "yaml", "markdown", "junit", "sarif", "html"];
const BROKEN: &str = "--manifests examples/habitat-role-but-all-namespaces/cluster.yaml";
const SOUND: &str = "--manifests examples/habitat-one-namespace/cluster.yaml";
const OPERATOR: &str = "--manifests cluster.yaml --sa ops:operator --watch-namespaces ops";
const PROBE: &str = "apiVersion: rbac-probe/v1\nkind: Probe\nname: test\n";

/// A folder whose cluster.yaml lets `ops:operator` get pods in `ops`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("cluster.yaml", &account("ops", &rule("", "pods", "get")));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn plugin(&self, arguments: &str) -> Plugin {
        plugin(arguments).dir(&self.0)
    }

    /// Saves the JSON report of a check.
    fn save(&self, name: &str, needs: &str) {
        self.write(name, &self.plugin(&format!("check {OPERATOR} {needs} -o json")).run().stdout);
    }
}

fn results(sarif: &Value) -> &[Value] {
    sarif["runs"][0]["results"].as_array().unwrap()
}

/// Asserts the exit status, and that a reader of the output alone comes to the same.
#[track_caller]
fn assert_every_format(code: i32, command: impl Fn() -> Plugin) {
    let outcome = ["pass", "fail", "", "inconclusive"][code as usize];
    let verdict = outcome.to_uppercase();
    for format in FORMATS {
        let output = command().arg("-o").arg(format).exits(code);
        let text = &output.stdout;
        let agrees = match format {
            "json" => output.json()["outcome"] == outcome,
            "yaml" => text.contains(&format!("\noutcome: {outcome}\n")),
            "markdown" => text.starts_with(&format!("## {verdict}:")),
            "html" => text.contains(&format!("<h1 class=\"{outcome}\">{verdict}:")),
            "junit" => match code {
                0 => !text.contains("<failure") && !text.contains("<error") && text.contains("<testcase"),
                1 => text.contains("<failure"),
                _ => !text.contains("<failure") && text.contains("<error"),
            },
            "sarif" => {
                let sarif = output.json();
                results(&sarif).iter().any(|result| result["level"] == "error") == (code != 0)
                    && sarif["runs"][0]["invocations"][0]["executionSuccessful"] == (code != 3)
            }
            _ => text.starts_with(&verdict) || text.is_empty() && output.stderr.starts_with("error:"),
        };
        assert!(agrees, "{format} does not read as {outcome}:\n{text:.4000}");
    }
}

#[test]
fn check_and_scan_end_alike_in_every_format() {
    for command in ["check", "scan -A"] {
        assert_every_format(0, || plugin(&format!("{command} {SOUND}")));
        assert_every_format(1, || plugin(&format!("{command} {BROKEN}")));
        assert_every_format(1, || plugin(&format!("{command} {SOUND} --strict")));
        // With no cluster configured, the report has nothing but its failure.
        assert_every_format(3, || plugin(command));
    }
}

#[test]
fn a_run_without_a_gap_need_not_be_a_pass() {
    let folder = Folder::new();
    let needs = |needs: &str| format!("{PROBE}reconcilers: [{{name: main, needs: [{needs}]}}]");
    folder.write("optional.yaml", &needs("{resource: pods, verbs: [get], optional: true}"));
    folder.write(
        "undecided.yaml",
        &needs(
            "{resource: pods, verbs: [get]}, {resource: secrets, verbs: [get], when: {version: '<2.0.0'}}",
        ),
    );
    for needs in ["", "-p optional.yaml", "-p undecided.yaml"] {
        assert_every_format(3, || folder.plugin(&format!("check {OPERATOR} {needs}")));
    }
    // An error finding: the account does not exist, though anybody may read this path.
    assert_every_format(1, || {
        folder.plugin("check --manifests cluster.yaml --sa ops:gone --need get:/version")
    });
}

#[test]
fn a_scan_passes_neither_on_inferred_needs_nor_beside_them() {
    let unknown =
        account("ops", &rule("", "pods", "get,list,watch")) + &deployment("ops", "image: a/operator");
    assert_every_format(3, || plugin("check --manifests - deploy/operator -n ops").stdin(&unknown));
    assert_every_format(3, || plugin("scan -A --manifests -").stdin(&unknown));
    plugin(&format!("scan -A {SOUND} --manifests -")).stdin(&unknown).exits(3).says("INCONCLUSIVE: of 2");
}

#[test]
fn a_baseline_fails_only_on_new_gaps() {
    let folder = Folder::new();
    folder.save("known.json", "--need get,list:pods");
    let check = |needs: &str| folder.plugin(&format!("check {OPERATOR} --baseline known.json {needs}"));
    assert_every_format(0, || check("--need get,list:pods"));
    assert_every_format(1, || check("--need get,list,watch:pods"));
    let summary = &check("--need get,list,watch:pods -o json").run().json()["summary"];
    assert_eq!([&summary["gaps"], &summary["baselined"]], [2, 1]);
    folder.plugin(&format!("check {OPERATOR} --baseline cluster.yaml")).exits(2).says("not a report");
}

#[test]
fn diff_fails_on_what_opened_and_closes_nothing_unseen() {
    let folder = Folder::new();
    folder.save("sound.json", "--need get:pods");
    folder.save("broken.json", "--need get,list:pods");
    folder.write("blind.json", &plugin("check -o json").exits(3).stdout);
    folder
        .plugin("diff sound.json broken.json")
        .exits(1)
        .says("1 gap opened")
        .says("list pods ops missing-verb");
    folder.plugin("diff broken.json sound.json").exits(0).says("0 gaps opened, 1 closed");
    folder.plugin("diff broken.json broken.json").exits(0).says("1 gap still open");
    let diff = folder.plugin("diff broken.json blind.json -o json").exits(3).json();
    assert_eq!((&diff["closed"], &diff["unknown"][0]["verb"]), (&json!([]), &json!("list")));
    folder.plugin("diff sound.json cluster.yaml").exits(2).says("not a report");
}

#[test]
fn hostile_text_stays_text() {
    const MARKUP: &str = "</script><img src=x> ]]> [a](http://b) @all a|b";
    let hostile = format!("{MARKUP} \u{1b}[2J\u{7}\u{202e}\u{ffff}\n# kind: `Role`");
    let (folder, quoted) = (Folder::new(), json!(hostile).to_string().replace('\u{ffff}', "\\uffff"));
    folder.write(
        "probe.yaml",
        &format!(
            "{PROBE}reconcilers: [{{name: {quoted}, effect: exits, needs: [
              {{resource: secrets, verbs: [get], names: [{quoted}], reason: {quoted}}}]}}]"
        ),
    );
    let run = |command: &str, code| folder.plugin(&format!("{command} {OPERATOR} -p probe.yaml")).exits(code);
    let check = |format: &str| run(&format!("check -o {format}"), 1);
    for format in FORMATS {
        let text = check(format).stdout;
        assert!(!text.contains(['\u{1b}', '\u{7}', '\u{202e}', '\u{ffff}']), "{format}: {text}");
        assert!(!text.contains("\n# kind"), "{format}: {text}");
    }
    assert_eq!(check("json").checks("forbidden"), [format!("get secrets {hostile} @ops")]);
    assert_eq!(check("html").stdout.matches("</script>").count(), 2);
    assert!(["html", "junit"].iter().all(|format| !check(format).stdout.contains("<img")));
    assert!(!check("sarif").stdout.contains("[a](http"));

    let markdown = check("markdown").stdout;
    let spans = regex::Regex::new("`` .*? ``|`[^`\n]+`").unwrap();
    let prose = spans.replace_all(&markdown, "");
    assert!(["<img", "](", "http", "@all"].iter().all(|markup| !prose.contains(markup)), "{prose}");
    let rows = markdown.lines().filter(|line| line.starts_with('|'));
    assert_eq!(rows.map(|row| row.replace("\\|", "").matches('|').count()).collect_vec(), [6, 6, 6]);

    let fix = run("fix", 0).stdout;
    assert!(!fix.contains(['\u{1b}', '\u{202e}']), "{fix}");
    let objects: Vec<Value> = serde_saphyr::from_multiple(&fix).unwrap();
    assert_eq!((objects.len(), &objects[0]["rules"][0]["resourceNames"]), (2, &json!([hostile])));
}

#[test]
fn tables_fit_80_columns() {
    for (name, locale) in [("table_unicode", "C.UTF-8"), ("table_ascii", "C")] {
        let text = plugin(BROKEN).env("COLUMNS", "80").env("LANG", locale).exits(1).stdout;
        // The command stays on one line, to be copied.
        let mut lines = text.lines().filter(|line| !line.starts_with("Next:"));
        assert!(lines.all(|line| line.chars().count() <= 80), "{text}");
        assert_eq!(text.is_ascii(), locale == "C");
        insta::assert_snapshot!(name, text);
    }
}

#[test]
fn formats_match_their_snapshots() {
    let story = "--manifests examples/onepassword-watch-namespaces/cluster.yaml";
    for format in ["wide", "markdown", "junit", "sarif"] {
        let text = plugin(&format!("{story} -o {format}")).exits(1).stdout;
        insta::assert_snapshot!(format, text.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    }
}

#[test]
fn colour_follows_the_environment_and_only_in_tables() {
    let has_colour = |command: Plugin| command.exits(1).stdout.contains('\u{1b}');
    assert!(!has_colour(plugin(BROKEN)));
    for format in FORMATS {
        let forced = || plugin(&format!("{BROKEN} -o {format}")).env("CLICOLOR_FORCE", "1");
        assert_eq!(has_colour(forced()), ["table", "wide"].contains(&format), "{format}");
        assert!(!has_colour(forced().env("NO_COLOR", "1")), "{format}");
    }
}

#[test]
fn a_closed_pipe_keeps_the_exit_status() {
    for format in FORMATS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(BINARY);
        command
            .args(BROKEN.split(' '))
            .args(["-o", format])
            .current_dir(root(""))
            .env("RBAC_PROBE_PULL", "never");
        let output = Output::of(command.stdout(writer).stderr(Stdio::piped()).spawn().unwrap());
        assert_eq!((output.code, output.stderr.as_str()), (1, ""), "{format}");
    }
}

#[test]
fn json_follows_its_schema_and_equals_the_yaml() {
    let validator = jsonschema::validator_for(&plugin("probes schema --report").exits(0).json()).unwrap();
    let findings = "--manifests examples/gitops-aggregated-admin/cluster.yaml";
    for arguments in [SOUND, BROKEN, findings, &format!("scan -A {SOUND} {BROKEN}"), "check"] {
        let report = plugin(&format!("{arguments} -o json")).run().json();
        assert_eq!(validator.iter_errors(&report).join("\n"), "", "{arguments}");
        let yaml = plugin(&format!("{arguments} -o yaml")).run().stdout;
        assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), report, "{arguments}");
    }
    assert!(!validator.is_valid(&json!({"kind": "Report"})));
}

#[test]
fn the_published_schemas_are_current() {
    for (name, command) in
        [("probe", "probes schema"), ("report", "probes schema --report"), ("team", "probes schema --team")]
    {
        let path = format!("docs/schema/{name}.schema.json");
        let published: Value = serde_json::from_slice(&std::fs::read(root(&path)).unwrap()).unwrap();
        assert!(published == plugin(command).exits(0).json(), "run: cargo run -- {command} > {path}");
    }
}

#[test]
fn sarif_points_only_at_real_files() {
    let folder = Folder::new();
    let cluster = account("ops", &rule("", "pods", "get"));
    folder.write("my role #1.yaml", &cluster);
    folder.write("probe.yaml", &format!("{PROBE}informers:\n  - resource: pods\n"));
    let first = |command: Plugin| results(&command.exits(1).json())[0].clone();
    let check = |arguments: &str| {
        folder.plugin(&format!("check -o sarif --sa ops:operator --watch-namespaces ops {arguments}"))
    };
    let place = |result: &Value| result["locations"][0]["physicalLocation"].clone();

    let in_file = first(check("-p probe.yaml --manifests './my role #1.yaml'"));
    assert_eq!(place(&in_file)["artifactLocation"]["uri"], "my%20role%20%231.yaml");
    let piped = first(check("-p probe.yaml --manifests -").stdin(format!("\n\n{cluster}")));
    assert_eq!(place(&piped), json!({"artifactLocation": {"uri": "probe.yaml"}, "region": {"startLine": 5}}));
    assert_eq!(piped["partialFingerprints"], in_file["partialFingerprints"]);

    let built_in = first(check("-p habitat-operator --manifests -").stdin(&cluster));
    assert_eq!(place(&built_in)["artifactLocation"]["uri"], "kubernetes-cluster");
    assert_eq!(built_in["locations"][0]["logicalLocations"][0]["fullyQualifiedName"], "ops:operator");
    let outside =
        first(check("--need list:pods --manifests").arg(folder.0.path().join("cluster.yaml")).dir(root("")));
    assert!(place(&outside)["artifactLocation"]["uri"].as_str().unwrap().starts_with("file:///"));
}

#[test]
fn size_does_not_follow_the_number_of_checks() {
    let folder = Folder::new();
    let namespaces = (0..1000).map(|n| format!("team-{n}")).join(",");
    let wide = format!("--watch-namespaces {namespaces} --need get,list,watch,create,delete:secrets");
    let long = (0..2500).map(|n| format!("--need get:/path-{n}")).join(" ");
    for (needs, most_junit) in [(wide, 50_000), (long, 5_000)] {
        for (format, most) in [("markdown", 10_000), ("junit", most_junit)] {
            let command = format!("check --manifests cluster.yaml --sa ops:operator {needs} -o {format}");
            let size = folder.plugin(&command).exits(1).stdout.len();
            assert!(size < most, "{format} has {size} bytes");
        }
    }
}
