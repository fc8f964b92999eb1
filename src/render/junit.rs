//! JUnit XML: a suite per subject, and a test per access however many namespaces it is checked in.
//!
//! A gap is a failure. What leaves the run open is an error, since a skipped test reads as a pass.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use std::time::Duration;

use itertools::Itertools;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::options::{Options, TOOL, VERSION};
use super::remarks::{self, About, Remark, Section, Weight};
use super::wording;
use crate::model::text::{count, printable};
use crate::model::{Access, Assessment, Level, Report};

/// A run of more accesses gets a test per cause instead.
const MOST_TESTS: usize = 2000;
const MOST_CAUSES: usize = 5;

pub fn write(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
    let remarks = remarks::of(report);
    let is_large = report.assessments.iter().flat_map(accesses).nth(MOST_TESTS).is_some();
    let mut document = quick_junit::Report::new(TOOL);
    // Checks are not timed, but some readers fail on a missing time.
    document.set_time(Duration::ZERO);
    if !remarks.of_run.is_empty() {
        let status = status(&remarks.of_run.iter().collect_vec());
        document.add_test_suite(suite(TOOL, vec![("the run can be judged".into(), status)]));
    }
    // They are told once, in the first subject's suite.
    let mut run_notes = wording::run_notes(report);
    run_notes.push(wording::circumstances(report));
    for section in &remarks.sections {
        let assessment = section.assessment;
        let mut tests = if is_large { by_cause(section) } else { by_access(section) };
        tests.extend(section.remarks.iter().filter_map(|remark| match remark.about {
            About::Overall(_) => Some(("the subject can be judged".into(), status(&[remark]))),
            About::Finding(_) | About::Omission(_) => {
                Some((format!("{}: {}", remark.code(), remark.title()), status(&[remark])))
            }
            About::Problem(_) => None,
        }));
        let lines = std::iter::once(wording::who(&assessment.profile))
            .chain(wording::notes(assessment))
            .chain(std::mem::take(&mut run_notes))
            .chain(options.next(section.assessment).map(|command| format!("Next: {command}")));
        let mut suite = suite(&section.name(), tests);
        suite.set_system_out(lines.map(|line| printable(&line).into_owned()).join("\n"));
        document.add_test_suite(suite);
    }
    // Not straight to `out`: the library's error would hide that a pipe was closed.
    let xml = document.to_string().map_err(io::Error::other)?;
    // Jenkins's schema has this total on each suite, and refuses it on the root.
    out.write_all(xml.replacen(&format!(" skipped=\"{}\"", document.skipped), "", 1).as_bytes())
}

type Test = (String, TestCaseStatus);

fn suite(name: &str, tests: Vec<Test>) -> TestSuite {
    let name = printable(name);
    let mut suite = TestSuite::new(&name);
    suite.add_property(("version", VERSION)).set_time(Duration::ZERO);
    for (title, status) in tests {
        let mut case = TestCase::new(printable(&title), status);
        case.set_classname(&name).set_time(Duration::ZERO);
        suite.add_test_case(case);
    }
    suite
}

fn accesses(assessment: &Assessment) -> impl Iterator<Item = &Access> {
    let needed = assessment.checks.iter().filter(|check| check.level != Level::Context);
    needed.map(|check| &*check.access).dedup().unique()
}

/// A test keeps its name when its gap closes, so a CI system can show its history.
fn by_access(section: &Section) -> Vec<Test> {
    let parts: HashMap<&Access, Vec<Remark>> =
        section.remarks.iter().flat_map(|remark| remark.parts(|check| &*check.access)).into_group_map();
    let test = |access: &Access| {
        let remarks = parts.get(access).into_iter().flatten().sorted_by_key(|remark| Reverse(remark.weight));
        (access.to_string(), status(&remarks.collect_vec()))
    };
    accesses(section.assessment).map(test).collect()
}

fn by_cause(section: &Section) -> Vec<Test> {
    let problems = section.remarks.iter().filter(|remark| matches!(remark.about, About::Problem(_)));
    let mut checks = section.assessment.checks.iter();
    let has_allowed = checks.any(|check| check.level != Level::Context && check.verdict.is_allowed());
    let allowed = has_allowed.then(|| ("the allowed checks".into(), TestCaseStatus::success()));
    problems.map(|remark| (remark.heading(), status(&[remark]))).chain(allowed).collect()
}

/// `remarks` has the most pressing first.
fn status(remarks: &[&Remark]) -> TestCaseStatus {
    let Some(first) = remarks.first() else { return TestCaseStatus::success() };
    let mut status = match first.weight {
        Weight::Failing => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Weight::Open => TestCaseStatus::non_success(NonSuccessKind::Error),
        Weight::Harmless => TestCaseStatus::skipped(),
    };
    let rest = remarks.len().saturating_sub(MOST_CAUSES);
    let rest = (rest > 0).then(|| format!("{}; -o json has all.", count(rest, "more cause")));
    let texts = remarks.iter().take(MOST_CAUSES).map(|remark| remark.text());
    status.set_message(first.heading()).set_description(texts.chain(rest).join("\n\n"));
    status.set_type(first.code());
    status
}
