//! The README's examples run, and the manual's links lead somewhere.

use itertools::Itertools;
use regex::Regex;

use crate::recipes::HELM;
use crate::support::{BINARY, Plane, Plugin, root};

const STORY: &str = "examples/onepassword-watch-namespaces/cluster.yaml";
const OPERATOR: &str = "onepassword-connect-operator";

fn read(path: &str) -> String {
    std::fs::read_to_string(root(path)).unwrap()
}

/// The lines of the README's code blocks in one language.
fn blocks(language: &str) -> Vec<String> {
    let readme = read("README.md");
    let blocks = readme.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language));
    blocks.flat_map(|block| block.lines().skip(1)).map(Into::into).collect()
}

#[test]
fn the_matrix_is_the_demos() {
    let demo = Plugin::of(root("scripts/demo"), "").env("RBAC_PROBE", BINARY).env("COLUMNS", "118");
    let demo = demo.env("K8S_BIN", Plane::program("")).exits(0);
    let mut printed = demo.says("PASS: all").stdout.lines();
    let shown = blocks("console");
    assert!(shown.len() > 10);
    for line in shown.iter().filter(|line| *line != "…") {
        assert!(printed.contains(line.as_str()), "the demo does not print {line:?}:\n{}", demo.stdout);
    }
}

#[test]
fn every_command_runs_against_a_broken_operator() {
    let (plane, dir) = (Plane::start(&[], &[]), tempfile::tempdir().unwrap());
    plane.apply(&read(STORY));
    let refusal = format!(
        r#"namespaces is forbidden: User "system:serviceaccount:onepassword:{OPERATOR}" cannot list resource "namespaces" in API group "" at the cluster scope"#
    );
    std::fs::create_dir_all(dir.path().join("chart/templates")).unwrap();
    for (name, text) in [
        ("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}".into()),
        ("chart/templates/all.yaml", read(STORY)),
        ("operator.log", refusal),
    ] {
        std::fs::write(dir.path().join(name), text).unwrap();
    }
    let lines = blocks("sh").into_iter().filter(|line| line.contains("kubectl rbac-probe")).collect_vec();
    let gap = "list and watch namespaces";
    let expected = [
        (1, gap),
        (1, gap),
        (0, ""),
        (0, "PASS"),
        (0, "grants beyond the needs"),
        (1, "<failure"),
        (1, "of 1 operator, 1 failed"),
        (1, "| `namespaces` |"),
        (1, "secrets list watch --need"),
    ];
    for (line, (status, words)) in lines.iter().zip_eq(expected) {
        let line =
            line.replace("my-operator", OPERATOR).replace(" ops", " onepassword").replace(" 2m", " 1s");
        let script = format!("PATH={}:{}:$PATH; {line}", Plane::program("").display(), HELM.display());
        Plugin::of("sh", "-c")
            .arg(script)
            .env("KUBECONFIG", &plane.kubeconfig)
            .dir(dir.path())
            .exits(status)
            .says(words);
    }
    assert!(
        std::fs::read_to_string(dir.path().join("fix.yaml")).unwrap().contains("resources: [namespaces]")
    );
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (link, mut links) = (Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap(), 0);
    let docs = std::fs::read_dir(root("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.is_file()).chain(["README.md", "examples/README.md"].map(root));
    for page in pages {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |anchor: regex::Match| {
                let text = std::fs::read_to_string(&target).unwrap().to_lowercase().replace('`', "");
                text.lines().any(|line| {
                    line.starts_with('#')
                        && line.trim_start_matches(['#', ' ']).replace(' ', "-") == anchor.as_str()
                })
            };
            assert!(
                target.exists() && found.get(2).is_none_or(has_heading),
                "{}: {}",
                page.display(),
                &found[0]
            );
            links += 1;
        }
    }
    assert!(links > 20);
}
