//! What was released keeps working: flags, JSON fields, Rust items, probe files and saved reports.
//!
//! Each folder of tests/released/ was written by the commit that it is named after, and never changes.

use std::fmt::{Debug, Display};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};

use rbac_probe::report::{
    Assessment, Cause, Check, Effect, Evidence, Finding, Level, Method, Need, Origin, Outcome, ProbeUsed,
    Report, Severity, Summary, Verdict, Watching,
};
use rbac_probe::{Error, Probe, ProbeError, Run};
use serde_json::Value;

use crate::support::{plugin, root};

/// Sentences for people, which a release may reword.
const PROSE: [&str; 7] = ["message", "repair", "reason", "notes", "error", "source", "danger"];

fn releases() -> Vec<PathBuf> {
    files_in(&root("tests/released"))
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn documents(text: &str) -> Value {
    serde_saphyr::from_multiple::<Value>(text).unwrap().into()
}

/// Asserts that `new` has every field of `old`, with the same value. `ignored` ones need only be there.
#[track_caller]
fn assert_keeps(new: &Value, old: &Value, ignored: &[&str], at: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, old) in old {
                let new = new.get(key).unwrap_or_else(|| panic!("{at}.{key} is gone"));
                if !ignored.contains(&key.as_str()) {
                    assert_keeps(new, old, ignored, &format!("{at}.{key}"));
                }
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            assert_eq!(new.len(), old.len(), "the length of {at}");
            for (index, (new, old)) in new.iter().zip(old).enumerate() {
                assert_keeps(new, old, ignored, &format!("{at}[{index}]"));
            }
        }
        _ => assert_eq!(new, old, "{at}"),
    }
}

#[test]
fn every_released_flag_is_still_taken() {
    plugin("check --never --help").exits(2).says("unexpected argument '--never'");
    for release in releases() {
        for line in read(release.join("flags.txt")).lines() {
            let (command, flags) = line.split_once(": ").unwrap();
            for flag in flags.split(' ') {
                let refusal = plugin(&format!("{command} {flag} --help")).run().stderr;
                assert!(
                    !refusal.contains(&format!("unexpected argument '{flag}'")),
                    "{command} has lost {flag}"
                );
            }
        }
    }
}

#[test]
fn every_released_run_gives_the_same_status_and_fields() {
    for release in releases() {
        let schema = serde_json::from_str(&read(release.join("report.schema.json"))).unwrap();
        let schema = jsonschema::validator_for(&schema).unwrap();
        for line in read(release.join("runs.txt")).lines().filter(|line| !line.starts_with('#')) {
            let [file, status, arguments] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!() };
            let new = documents(&plugin(arguments).dir(&release).exits(status.parse().unwrap()).stdout);
            assert_keeps(&new, &documents(&read(release.join("output").join(file))), &PROSE, file);
            if new[0]["kind"] == "Report" {
                schema.validate(&new[0]).unwrap();
            }
        }
    }
}

#[test]
fn every_saved_report_opens_whole() {
    for path in releases().iter().flat_map(|release| files_in(&release.join("output"))) {
        let saved = &documents(&read(&path))[0];
        if saved["kind"] == "Report" {
            let opened = serde_json::to_value(Report::load(&path).unwrap()).unwrap();
            assert_keeps(&opened, saved, &[], &path.display().to_string());
        }
    }
}

#[test]
fn a_saved_report_is_still_a_baseline() {
    for release in releases() {
        let check = "--manifests cluster.yaml --from operator.log";
        plugin(&format!("{check} --baseline output/log.json")).dir(&release).exits(0);
        plugin(&format!("{check} --baseline output/pass.json")).dir(&release).exits(1);
    }
}

/// Most of this test is done by the compiler.
#[test]
fn every_released_rust_item_keeps_its_type() {
    fn is_plain<T: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static>() {}
    fn is_error<T: std::error::Error + Send + Sync + 'static>() {}
    fn is_data<
        T: Clone + Debug + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned,
    >() {
    }
    fn is_word<T: Copy + Eq + Display>(_: &[T]) {}

    is_plain::<(Run, Probe)>();
    is_error::<Error>();
    is_error::<ProbeError>();
    is_data::<(Report, Assessment, Check, Cause, Finding, Need, Origin, ProbeUsed, Summary, Watching)>();
    is_data::<(Effect, Evidence, Level, Method, Outcome, Severity, Verdict)>();
    is_word(&[Effect::Degrades, Effect::Hangs, Effect::Exits]);
    is_word(&[Evidence::AccessReview, Evidence::RulesReview, Evidence::DryRun]);
    is_word(&[Evidence::Manifests, Evidence::Discovery]);
    is_word(&[Method::Impersonate, Method::Sar, Method::Caller]);
    let _ = [Verdict::Allowed, Verdict::Forbidden, Verdict::NotServed, Verdict::Unknown];
    let _: fn() -> std::process::ExitCode = rbac_probe::main;
    let _ = Run::new("a", "b").kubeconfig("file").context("name");
    assert!(Level::Context < Level::Optional && Level::Optional < Level::Required);
    assert!(Severity::Warning < Severity::Error);
    assert_eq!([Outcome::Pass, Outcome::Fail, Outcome::Inconclusive].map(Outcome::exit_code), [0, 1, 3]);
    assert_eq!(Probe::built_in("keda").unwrap().name(), "keda");
    assert!(Probe::parse("empty.yaml", "").is_err());

    let release = root("tests/released/b0ff5ac");
    let report: Report = Run::new("traps", "sa/operator")
        .probe(Probe::load(release.join("probes/written.yaml")).unwrap())
        .watch_namespaces(["traps-team"])
        .manifests(release.join("cluster.yaml"))
        .strict(false)
        .check()
        .unwrap();
    assert_eq!(
        (report.outcome, report.checks.iter().filter(|check| check.is_gap()).count()),
        (Outcome::Fail, 6)
    );

    let Report { summary, error, notes, assessments, findings, checks, .. } = report;
    let _: (Option<String>, Vec<String>) = (error, notes);
    let _: [usize; 5] = [summary.checks, summary.gaps, summary.unknown, summary.required, summary.baselined];
    for it in assessments {
        let _: ([String; 2], [Option<String>; 3]) =
            ([it.subject, it.workload], [it.role, it.error, it.version]);
        let _: (Outcome, Summary, Option<Method>, Vec<String>) =
            (it.outcome, it.summary, it.method, it.notes);
        for probe in it.probes {
            let _: (String, Option<String>, bool) = (probe.name, probe.versions, probe.partial);
            let _: [Vec<String>; 2] = [probe.read, probe.recorded];
        }
        let _: Option<(String, Vec<String>, String)> = it.watching.map(|w| (w.mode, w.namespaces, w.source));
    }
    for it in findings {
        let _: ([String; 4], Severity) = ([it.code, it.message, it.subject, it.workload], it.severity);
        let _: Option<(std::sync::Arc<str>, u64)> = it.origin.map(|origin| (origin.file, origin.line));
    }
    for it in checks {
        let _: [String; 7] = [it.verb, it.group, it.resource, it.subresource, it.name, it.namespace, it.path];
        let _: ([String; 3], Option<String>) = ([it.subject, it.workload, it.reason], it.undecided);
        let _: (Level, Verdict, Evidence, Option<Effect>) = (it.level, it.result, it.evidence, it.effect);
        let _: ([Vec<String>; 2], [bool; 2]) = ([it.needed_by, it.avoided_by], [it.inferred, it.baselined]);
        for need in it.needs {
            let _: (String, [Option<String>; 2], Option<Origin>) =
                (need.by, [need.reason, need.source], need.origin);
        }
        if let Some(cause) = it.cause {
            let _: [String; 3] = [cause.code, cause.message, cause.repair];
            let _: (Option<String>, Option<usize>, Option<Origin>) = (cause.object, cause.rule, cause.origin);
        }
    }
}
