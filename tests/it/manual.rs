//! The manual's sessions are what its commands print, and its links lead somewhere.

use std::path::PathBuf;

use itertools::Itertools;
use regex::Regex;
use walkdir::WalkDir;

use crate::support::{BINARY, Plane, Plugin, root};

/// What differs from run to run, and how the manual shows it.
const VARYING: [(&str, &str); 3] = [
    (r"https://127\.0\.0\.1:\d+", "https://127.0.0.1:6443"),
    (r"127\.0\.0\.1:\d+([ /])", "registry.example$1"),
    (r"sha256:[0-9a-f]{12}", "sha256:0123456789ab"),
];

/// Runs a page's commands, and compares their output with its `console` blocks. `UPDATE_MANUAL=1` rewrites those.
fn assert_sessions_are_true(page: &str) {
    let demo = Plugin::of(root("scripts/demo"), page).env("RBAC_PROBE", BINARY).env("COLUMNS", "80");
    let demo =
        demo.env("K8S_BIN", Plane::program("")).env("REGISTRY_BIN", &*crate::support::registry::PROGRAM);
    let mut printed = demo.exits(0).stdout;
    for (pattern, shown) in VARYING {
        printed = Regex::new(pattern).unwrap().replace_all(&printed, shown).into_owned();
    }
    let printed = format!("\n{printed}");
    let mut outputs = printed.split("\n$ ").skip(1);
    let text = std::fs::read_to_string(root(page)).unwrap();
    let block = |part: &str| match part.strip_prefix("console\n") {
        Some(session) => {
            let commands = session.lines().filter(|line| line.starts_with("$ "));
            let runs = commands.map(|_| format!("$ {}\n", outputs.next().unwrap().trim_end())).join("");
            format!("console\n{runs}")
        }
        None => part.to_owned(),
    };
    let true_text = text.split("```").map(block).join("```");
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        return std::fs::write(root(page), true_text).unwrap();
    }
    assert!(
        text.contains("```console") && text == true_text,
        "{page} is out of date. It would be:\n{true_text}"
    );
}

#[test]
fn the_readme_shows_the_demo() {
    assert_sessions_are_true("README.md");
}

#[test]
fn each_job_goes_as_its_page_says() {
    for page in ["operator-hangs", "smoke-test", "nightly", "pull-requests", "cut-a-role"] {
        assert_sessions_are_true(&format!("docs/{page}.md"));
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (link, mut links) = (Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap(), 0);
    let docs = WalkDir::new(root("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let is_page = |path: &PathBuf| path.extension().is_some_and(|it| it == "md");
    let pages = docs.filter(is_page).chain(["README.md", "CHANGELOG.md", "examples/README.md"].map(root));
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
