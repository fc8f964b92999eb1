//! The sentences that every format shares.

use itertools::Itertools;

use super::matrix::Mark;
use super::problems::{self, Problem};
use crate::model::text::{count, list};
use crate::model::{
    AccountKind, Assessment, Blocker, Check, Circumstances, Extent, Level, Method, Omission, Outcome,
    ProbeUsed, Profile, Report, Severity, SourceKind, Verdict, WatchScope, Watching,
};

pub fn verdict(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Pass => "PASS",
        Outcome::Fail => "FAIL",
        Outcome::Inconclusive => "INCONCLUSIVE",
    }
}

/// `2 gaps, 1 cause`, or `all 40 required checks are allowed`.
pub fn tally(assessment: &Assessment) -> String {
    tally_of(std::slice::from_ref(assessment), &[])
}

/// `shared` are the omissions of the inputs.
fn tally_of(assessments: &[Assessment], shared: &[Omission]) -> String {
    let omissions = shared.iter().chain(assessments.iter().flat_map(|assessment| &assessment.omissions));
    let marks = assessments.iter().flat_map(|assessment| &assessment.checks).counts_by(Mark::of);
    let marked = |mark| marks.get(&mark).copied().unwrap_or(0);
    let findings =
        assessments.iter().flat_map(|assessment| &assessment.findings).counts_by(|finding| finding.severity);
    let found = |severity| findings.get(&severity).copied().unwrap_or(0);
    let gaps = marked(Mark::Forbidden) + marked(Mark::NotServed);
    let causes = match gaps {
        0 => 0,
        _ => assessments.iter().flat_map(problems::of).filter(|problem| problem.is_gap()).count(),
    };
    let parts = [
        (gaps, "gap"),
        (causes, "cause"),
        (found(Severity::Error), "error"),
        (marked(Mark::Unknown), Mark::Unknown.noun()),
        (marked(Mark::Undecided), Mark::Undecided.noun()),
        (omissions.filter(|omission| omission.blocker().is_some()).count(), "omission"),
        (marked(Mark::Baselined), Mark::Baselined.noun()),
        (marked(Mark::Accepted), Mark::Accepted.noun()),
        (marked(Mark::Inferred), Mark::Inferred.noun()),
    ];
    let summaries = assessments.iter().map(Assessment::summary).collect_vec();
    let required: usize = summaries.iter().map(|summary| summary.required).sum();
    let set_aside: usize = summaries.iter().map(|summary| summary.gaps).sum();
    let allowed = match required {
        _ if gaps > 0 || summaries.iter().any(|summary| summary.unknown > 0) => None,
        _ if set_aside > 0 => {
            Some(format!("{} of {required} required checks are allowed", required - set_aside))
        }
        0 if assessments.iter().any(|it| it.inference_blocker().is_some()) => {
            Some("its needs are only inferred".into())
        }
        0 if assessments.iter().all(Assessment::is_known_to_need_nothing) => {
            Some("it requires nothing".into())
        }
        0 => Some("no need is known for certain".into()),
        1 => Some("the 1 required check is allowed".into()),
        _ => Some(format!("all {required} required checks are allowed")),
    };
    let mut parts = parts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(n, noun)).collect_vec();
    match allowed {
        Some(allowed) if found(Severity::Error) > 0 => parts.push(allowed),
        Some(allowed) => parts.insert(0, allowed),
        None => {}
    }
    parts.join(", ")
}

/// `FAIL: 2 gaps, 1 cause; it hangs at start-up`.
pub fn headline(report: &Report) -> String {
    let is_empty =
        report.checks().next().is_none() && report.assessments.iter().all(|a| a.findings.is_empty());
    let detail = if is_empty {
        "nothing was checked".into()
    } else {
        tally_of(&report.assessments, &report.omissions)
    };
    // The tally is of all subjects together, so it may hold nothing that says why the run cannot tell.
    let is_open = |assessment: &&Assessment| {
        assessment.blockers().into_iter().any(|blocker| !report.tolerates(assessment, blocker))
    };
    let open = report.assessments.iter().filter(is_open).count();
    let total = report.assessments.len();
    if report.outcome() == Outcome::Inconclusive && 0 < open && open < total {
        return format!("INCONCLUSIVE: {open} of {total} subjects are inconclusive; {detail}");
    }
    let first_gap =
        report.assessments.iter().exactly_one().ok().and_then(|it| problems::of(it).into_iter().next());
    let harm =
        first_gap.filter(Problem::is_gap).and_then(|gap| gap.harm()).map(|harm| format!("; it {harm}"));
    format!("{}: {}{detail}{}", verdict(report.outcome()), limit_of_pass(report), harm.unwrap_or_default())
}

/// A pass that rests on no program says so before all else, so that no wrapping takes it off the first line.
fn limit_of_pass(report: &Report) -> &'static str {
    let proven = || report.assessments.iter().filter(|assessment| assessment.summary().required > 0);
    if report.outcome() != Outcome::Pass {
        ""
    } else if proven().any(|assessment| assessment.profile.extent == Extent::Given) {
        "covers only what was given; "
    } else if proven().any(|assessment| assessment.profile.extent == Extent::Logged) {
        "covers only what was logged; "
    } else {
        ""
    }
}

/// Whether a scan passes although it could not judge every workload.
pub fn is_partial_pass(report: &Report) -> bool {
    report.passed_over.is_some()
        && report.outcome() == Outcome::Pass
        && report.outcomes().any(|(_, outcome)| outcome != Outcome::Pass)
}

/// A scan's totals would hide the workloads that could not be judged, so it counts workloads.
pub fn scan_headline(report: &Report) -> String {
    let outcomes = report.outcomes().map(|(_, outcome)| outcome).collect_vec();
    let with = |wanted| outcomes.iter().filter(|outcome| **outcome == wanted).count();
    let verdict = if is_partial_pass(report) { "PARTLY JUDGED" } else { verdict(report.outcome()) };
    format!(
        "{verdict}: {}of {}, {} failed, {} passed and {} inconclusive",
        limit_of_pass(report),
        count(outcomes.len(), "operator"),
        with(Outcome::Fail),
        with(Outcome::Pass),
        with(Outcome::Inconclusive),
    )
}

/// `deploy/web`, or the subject where there is no workload.
pub fn workload(profile: &Profile) -> String {
    profile.workload.as_ref().map_or_else(|| profile.subject.to_string(), |id| id.reference())
}

/// `deploy/web 1.2.0 as ops:web, watching all namespaces (WATCH_NAMESPACE is empty)`.
pub fn who(profile: &Profile) -> String {
    let name = profile
        .workload
        .as_ref()
        .map(|id| id.reference())
        .or(profile.probes.first().map(|probe| probe.name.clone()));
    let what = name.into_iter().chain(profile.version.clone()).join(" ");
    let subject = &profile.subject;
    let mut text = match &profile.kind {
        _ if what.is_empty() => subject.to_string(),
        AccountKind::Main | AccountKind::Operator => format!("{what} as {subject}"),
        AccountKind::Installer => format!("The installer of {what}, as {subject}"),
        AccountKind::Reconciler(name) => format!("The {name} of {what}, as {subject}"),
    };
    text.extend(profile.watch.as_ref().map(|WatchScope { watching, source, .. }| match watching {
        Watching::All => format!(", watching all namespaces ({source})"),
        Watching::Listed(names) if names.len() > 4 => {
            format!(", watching {} namespaces ({source})", names.len())
        }
        Watching::Listed(names) if names.is_empty() => format!(", watching no namespace ({source})"),
        Watching::Listed(names) => format!(", watching {} ({source})", list(names, 4)),
        Watching::Unknown(_) => ", watching namespaces that are not known (checked cluster-wide)".into(),
    }));
    text.extend(profile.confining_setting.iter().map(|setting| format!(" once it is given {setting}")));
    text
}

/// `Cluster frankfurt (https://10.0.0.1:6443), 2027-01-05T02:00:00Z, with .rbac-probe.yaml`.
pub fn circumstances(report: &Report) -> String {
    let Circumstances { cluster, time, config, .. } = &report.circumstances;
    let place = cluster.as_ref().map_or("No cluster".into(), |cluster| format!("Cluster {cluster}"));
    [place].into_iter().chain(time.clone()).chain(config.iter().map(|path| format!("with {path}"))).join(", ")
}

/// Where its needs are from: `binary, logs`.
pub fn sources(assessment: &Assessment) -> String {
    let needed = assessment.checks.iter().filter(|check| check.level != Level::Context);
    let kinds: Vec<SourceKind> =
        needed.flat_map(|check| check.needs.iter()).map(|need| need.source).unique().collect();
    if kinds.is_empty() { "nothing".into() } else { kinds.iter().sorted().join(", ") }
}

/// Which releases a probe covers, and how its needs were found.
fn provenance(probe: &ProbeUsed) -> Option<String> {
    let releases =
        |verb, releases: &[String]| (!releases.is_empty()).then(|| format!("{verb} {}", list(releases, 4)));
    let facts = [
        probe.versions.as_ref().map(|range| format!("covers {range}")),
        releases("recorded from", &probe.recorded),
        releases("read from the source of", &probe.read),
        probe.partial.then(|| "known to be incomplete".into()),
    ];
    let facts = facts.into_iter().flatten().join("; ");
    (!facts.is_empty()).then(|| format!("Probe {}: {facts}.", probe.name))
}

/// An assessment's small print.
pub fn notes(assessment: &Assessment) -> Vec<String> {
    let method = assessment.method.and_then(|method| match method {
        Method::Impersonate => None,
        Method::Sar => Some("Asked by SubjectAccessReview.".into()),
        Method::Caller => Some("Asked with the caller's own credentials.".into()),
    });
    assessment
        .profile
        .probes
        .iter()
        .filter_map(provenance)
        .chain(method)
        .chain(assessment.notes.iter().cloned())
        .chain(waived(&assessment.omissions))
        .collect()
}

/// The small print of the run as a whole.
pub fn run_notes(report: &Report) -> Vec<String> {
    report.notes.iter().cloned().chain(waived(&report.omissions)).collect()
}

fn waived(omissions: &[Omission]) -> impl Iterator<Item = String> {
    omissions
        .iter()
        .filter(|omission| omission.blocker().is_none() && omission.accepted_because.is_none())
        .map(ToString::to_string)
}

/// Why an assessment is inconclusive, where nothing else in it shows that.
pub fn overall_blocker(assessment: &Assessment) -> Option<(Blocker, &str)> {
    match assessment.overall_blocker()? {
        (Blocker::NothingRequired, _) if assessment.profile.may_be_idle => {
            Some((Blocker::NothingRequired, "It shows no sign of using the API server."))
        }
        (Blocker::NothingRequired, _) if assessment.profile.may_need_nothing() => None,
        blocker => Some(blocker),
    }
}

/// Whether `fix` would print anything.
pub fn is_fixable(assessment: &Assessment) -> bool {
    let is_wanted = |check: &Check| matches!(Mark::of(check), Mark::Forbidden | Mark::Inferred);
    assessment.checks.iter().any(|check| is_wanted(check) && matches!(check.verdict, Verdict::Forbidden(_)))
        && assessment.default_by_mistake().is_none()
}

/// The binding in an authorizer's reason, as `Kind [namespace/]name`; any other reason as it is.
pub fn granted_by(reason: &str) -> String {
    let Some(binding) = reason.strip_prefix("RBAC: allowed by ").and_then(|rest| rest.split(" of ").next())
    else {
        return reason.into();
    };
    // The API server quotes it, and puts the namespace last.
    match binding.strip_suffix('"').and_then(|text| text.split_once(" \"")) {
        Some((kind, name)) => format!("{kind} {}", name.rsplit('/').join("/")),
        None => binding.into(),
    }
}

/// A few lines for a pod's termination log, which keeps 4096 bytes.
pub fn brief(report: &Report) -> String {
    let mut lines = vec![if is_partial_pass(report) { scan_headline(report) } else { headline(report) }];
    lines.extend(report.failure.clone());
    for assessment in &report.assessments {
        lines.extend(overall_blocker(assessment).map(|(_, text)| text.into()));
        let errors = assessment.findings.iter().filter(|finding| finding.severity == Severity::Error);
        lines.extend(errors.map(|finding| finding.message.clone()));
        let problems = problems::of(assessment).into_iter().filter(|problem| problem.mark >= Mark::Undecided);
        lines.extend(problems.map(|problem| {
            format!("{} lacks {} ({})", assessment.profile.subject, problem.what(), problem.code())
        }));
    }
    let omissions = report.all_omissions().filter(|omission| omission.blocker().is_some());
    lines.extend(omissions.map(|omission| omission.message.clone()));
    let mut text = lines.iter().take(12).map(|line| crate::model::text::printable(line)).join("\n");
    text.truncate(text.floor_char_boundary(4000));
    text + "\n"
}
