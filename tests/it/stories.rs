//! Every story in examples/, against what its expected.json says.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::Value;

use crate::support::{Output, Plane, Plugin, eventually, plugin, root};

const ATTRIBUTES: [&str; 7] = ["verb", "group", "resource", "subresource", "name", "namespace", "path"];

struct Story {
    dir: PathBuf,
    expected: Value,
}

fn stories() -> Vec<Story> {
    let dirs = std::fs::read_dir(root("examples")).unwrap().map(|entry| entry.unwrap().path()).sorted();
    let stories = dirs.filter_map(|dir| {
        let expected =
            serde_json::from_str(&std::fs::read_to_string(dir.join("expected.json")).ok()?).unwrap();
        Some(Story { dir, expected })
    });
    let stories = stories.collect_vec();
    assert!(stories.len() >= 11);
    stories
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn attributes(check: &Value) -> [&str; 7] {
    ATTRIBUTES.map(|key| check[key].as_str().unwrap_or_default())
}

impl Story {
    fn run(&self, command: Plugin) -> Output {
        items(&self.expected["args"])
            .fold(command, |command, word| command.arg(word.as_str().unwrap()))
            .dir(&self.dir)
            .run()
    }

    fn assert_holds(&self, command: Plugin) {
        let (output, expected, name) = (self.run(command), &self.expected, self.dir.display());
        let report = output.json();
        assert!(
            expected["exit"].is_null() || expected["exit"] == output.code,
            "{name}: exit {}",
            output.code
        );
        let checks = || items(&report["checks"]).filter(|check| check["subject"] == expected["subject"]);
        let gaps = checks()
            .filter(|check| check["level"] == "required" && check["result"] == "forbidden")
            .collect_vec();
        for wanted in items(&expected["forbidden"]) {
            let gap = gaps.iter().find(|gap| attributes(gap) == attributes(wanted));
            let gap = gap.unwrap_or_else(|| panic!("{name}: no gap {wanted}"));
            assert!(wanted["cause"].is_null() || wanted["cause"] == gap["cause"]["code"], "{name}: {gap}");
        }
        assert!(
            expected["exact"] != true || gaps.len() == items(&expected["forbidden"]).count(),
            "{name}: {:?}",
            output.gaps()
        );
        for wanted in items(&expected["allowed"]) {
            assert!(
                checks().any(|check| attributes(check) == attributes(wanted) && check["result"] == "allowed"),
                "{name}: {wanted}"
            );
        }
        for (code, words) in expected["findings"].as_object().into_iter().flatten() {
            let has_words = |finding: &Value| {
                items(words).all(|word| finding.to_string().contains(word.as_str().unwrap()))
            };
            assert!(
                items(&report["findings"]).any(|finding| finding["code"] == *code && has_words(finding)),
                "{name}: no {code}"
            );
        }
        assert!(
            items(&expected["noFindings"]).all(|code| output.findings().iter().all(|found| code != found)),
            "{name}"
        );
    }
}

#[test]
fn every_story_holds_without_a_cluster() {
    stories().iter().for_each(|story| story.assert_holds(plugin("check -o json --manifests cluster.yaml")));
}

/// On a control plane of their own, because one story changes the `admin` role.
#[test]
fn every_story_holds_live_and_its_fix_closes_its_gaps() {
    let (plane, stories) = (Plane::start(&[], &[]), stories());
    plane.apply(
        &stories
            .iter()
            .map(|story| std::fs::read_to_string(story.dir.join("cluster.yaml")).unwrap())
            .join("---\n"),
    );
    eventually("admin is aggregated", || {
        plane.kubectl("get clusterrole admin -o json").run().stdout.contains("nonResourceURLs")
    });
    for (story, method) in itertools::iproduct!(&stories, ["impersonate", "sar"]) {
        story.assert_holds(plane.kubectl(&format!("rbac-probe check -o json --method {method}")));
    }
    let broken = || stories.iter().filter(|story| items(&story.expected["forbidden"]).count() > 0);
    // All are applied before any is checked, so that fixes which overwrite each other show.
    plane.apply(&broken().map(|story| story.run(plane.plugin("fix")).stdout).join(""));
    for story in broken() {
        eventually(&format!("{} has no gap", story.dir.display()), || {
            story.run(plane.plugin("check -o json")).gaps().is_empty()
        });
    }
}
