//! Compares all that the reader finds in a program with the program's `// want:` comments.
//!
//! A comment lists what its line comes to, with `;` between, or says `nothing`. A line without one must come to
//! nothing too. Each entry is `OPERATION KIND[/SUBRESOURCE] [in NAMESPACE] [(DOUBT)]`, and ends in `if NAME=VALUE`
//! if only that setting leads there, or in `perhaps` if the settings leave it open.

use std::collections::BTreeSet;

use reader::analysis::go;
use reader::analysis::program::{Answer, Entry, Program, Setting, SettingValue, Source, Text};
use reader::show;

use crate::{compile, source_lines};

fn check(build: &str) {
    let mut wanted = BTreeSet::new();
    for (place, line) in source_lines(build) {
        let entries = line.split_once("// want: ").into_iter().flat_map(|(_, entries)| entries.split("; "));
        wanted.extend(entries.filter(|entry| *entry != "nothing").map(|entry| format!("{place} {entry}")));
    }
    assert!(!wanted.is_empty(), "{build} wants nothing");
    let settings = wanted.iter().filter_map(|entry| entry.split_once(" if ")?.1.split_once('=')).collect();
    let found = findings(&go::read(&compile(build)).unwrap(), &settings);

    let missing = wanted.difference(&found).map(|entry| format!("\n  missing {entry}"));
    let differences = String::from_iter(
        missing.chain(found.difference(&wanted).map(|entry| format!("\n  found   {entry}"))),
    );
    assert!(differences.is_empty(), "{build}:{differences}");
}

fn findings(program: &Program, settings: &BTreeSet<(&str, &str)>) -> BTreeSet<String> {
    let place = |namespace: &Text| {
        if *namespace == Text::empty() { String::new() } else { format!(" in {namespace}") }
    };
    let mut all: Vec<(&Source, String)> = Vec::new();
    all.extend(program.calls.iter().map(|it| (&it.source, show::request(it) + &place(&it.namespace))));
    all.extend(
        program
            .elections
            .iter()
            .map(|it| (&it.source, format!("Elect by {}{}", it.lock, place(&it.namespace)))),
    );
    all.extend(program.grants.iter().map(|it| (&it.source, format!("Grant {}", show::granted(&it.granted)))));
    all.extend(program.losses.iter().map(|it| (&it.source, format!("{:?}", it.why))));
    let line = |(source, what): (&Source, String)| {
        let doubt = source.doubt.map(|doubt| format!(" ({doubt:?})")).unwrap_or_default();
        format!("{} {what}{doubt}{}", show::short(&source.place), condition(program, source, settings))
    };
    all.into_iter().map(line).collect()
}

fn condition(program: &Program, source: &Source, settings: &BTreeSet<(&str, &str)>) -> String {
    let answer = |given: Option<&(&str, &str)>| {
        source.when.answer(&|setting| match (given, setting) {
            (Some((name, value)), _) if *name == setting.name() => SettingValue::Set(value.to_string()),
            (_, Setting::Flag(name)) => match program.flags.get(name).map(|flag| &flag.default) {
                Some(Text::Constant(default)) => SettingValue::Set(default.clone()),
                _ => SettingValue::Unknown,
            },
            (_, Setting::Variable(_) | Setting::Command(_)) => SettingValue::Unset,
            _ => SettingValue::Unknown,
        })
    };
    match answer(None) {
        Answer::Holds => String::new(),
        Answer::Open(_) => " perhaps".into(),
        Answer::Fails => match settings.iter().find(|given| answer(Some(given)) == Answer::Holds) {
            Some((name, value)) => format!(" if {name}={value}"),
            None => show::condition(&source.when),
        },
    }
}

#[test]
fn each_construct_reads_the_same_for_every_release_and_architecture() {
    for go in ["1.26", "1.18", "1.27"] {
        for architecture in ["amd64", "arm64"] {
            check(&format!("constructs {go} {architecture} plain"));
        }
    }
}

#[test]
fn a_program_that_is_built_from_files_reads_as_its_package_does() {
    check("constructs 1.26 amd64 files");
}

#[test]
fn every_way_to_link_gives_the_same_calls() {
    let native = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let mut builds = vec![("amd64", "plain"), ("amd64", "pie"), ("arm64", "plain"), ("arm64", "pie")];
    // The C compiler builds only for its own system.
    if cfg!(target_os = "linux") {
        builds.extend([(native, "cgo"), (native, "cgo-pie")]);
    }
    for go in ["1.18", "1.26", "1.27"] {
        for (architecture, linking) in &builds {
            check(&format!("tiny {go} {architecture} {linking}"));
        }
    }
}

#[test]
fn the_parsers_of_settings_are_known() {
    check("parsers 1.26 amd64 plain");
}

#[test]
fn the_real_libraries_are_known() {
    check("current/libraries 1.26 amd64 plain");
}

#[test]
fn a_call_has_its_entry_and_the_path_from_there() {
    let program = go::read(&compile("current/manager 1.26 amd64 plain")).unwrap();
    let way_to = |request: &str| {
        let call = program.calls.iter().find(|call| show::request(call) == request).unwrap();
        let steps = program.path(call.source.frame).into_iter().map(|step| step.function.as_str());
        (call.source.entry.clone(), Vec::from_iter(steps).join(" "))
    };
    let (entry, path) = way_to("Inform Secret");
    assert!(entry == Entry::Startup && path.starts_with("main.main main.reconciler.setUp"), "{path}");
    let (entry, path) = way_to("Get ServiceAccount");
    assert_eq!(entry, Entry::Reconcile(Some("Widget".into())));
    assert_eq!(path, "main.reconciler.Reconcile main.reconciler.read");
}
