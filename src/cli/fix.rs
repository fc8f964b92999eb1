//! `fix`: the RBAC that closes the gaps, and what it cannot close.

use std::collections::HashSet;
use std::ptr;
use std::time::Duration;

use clap::Args;
use itertools::Itertools;

use super::args::RunArgs;
use super::output;
use super::session::Session;
use crate::engine::{self, Error};
use crate::model::text::{count, list};
use crate::model::{
    Assessment, Check, Level, Outcome, Purpose, Report, Scope, Severity, Subject, Verdict, Watching,
};
use crate::rbac::{Bundle, danger, synthesize};
use crate::render::grants::{self, Form, Naming};
use crate::render::wording;

/// Print the RBAC that closes the gaps and grants nothing else. It applies nothing
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe fix deploy/my-operator -n ops > fix.yaml
  kubectl rbac-probe deploy/my-operator -n ops --with fix.yaml
  kubectl rbac-probe fix --from operator.log -o kubebuilder

Exit status: 0 if the output closes every gap, 1 if some remain that no grant can close, 3 if a check is unknown.")]
pub struct FixArgs {
    /// The form of the rules
    #[arg(short, long, value_name = "FORM", value_enum, default_value_t)]
    output: Form,
    /// Also grant what is optional or inferred
    #[arg(long)]
    optional: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: FixArgs) -> anyhow::Result<u8> {
    let session = Session::new(args.run)?;
    let (report, namespaces) = session
        .supervise(Duration::ZERO, async {
            let snapshot = session.snapshot().await?;
            let report = engine::check(&snapshot, &session.request).await?;
            Ok::<_, Error>((report, snapshot.namespaces.filter(|_| snapshot.cluster.is_some())))
        })
        .await?;
    let (mut granted, mut unclosed) = (Vec::new(), Vec::new());
    for assessment in &report.assessments {
        let subject = &assessment.profile.subject;
        for check in wanted(assessment, args.optional) {
            let is_absent = |name: &str| namespaces.as_ref().is_some_and(|all| !all.contains_key(name));
            let obstacle = match check.scope.namespace().is_some_and(is_absent) {
                true => Some("the namespace does not exist".into()),
                false => obstacle(assessment, check, args.output),
            };
            match obstacle {
                Some(reason) => unclosed.push((reason, check)),
                None => granted.push((subject, check)),
            }
        }
    }
    output::print(|out| grants::write(out, args.output, Naming::ByContent, &by_account(&granted)))?;
    warn_of_grants(&granted);
    for (reason, checks) in unclosed
        .iter()
        .map(|(reason, check)| (reason, *check))
        .into_group_map()
        .into_iter()
        .sorted_by_key(|(reason, _)| *reason)
    {
        output::warn(&format!("no grant here closes {}: {reason}.", describe(checks)));
    }
    let errors = report
        .assessments
        .iter()
        .flat_map(|a| &a.findings)
        .filter(|finding| finding.severity == Severity::Error)
        .collect_vec();
    errors.iter().for_each(|finding| output::warn(&format!("no grant fixes this: {}", finding.message)));
    let doubts = doubts(&report, args.optional);
    doubts.iter().for_each(|doubt| output::warn(doubt));
    let printed: HashSet<*const Check> = granted.iter().map(|(_, check)| ptr::from_ref(*check)).collect();
    let left = report
        .checks()
        .filter(|check| check.level == Level::Optional && check.verdict.is_forbidden() && !args.optional);
    match left.filter(|check| !printed.contains(&ptr::from_ref(*check))).count() {
        0 => {}
        left => output::say(&format!(
            "Left out: {}. --optional grants those too.",
            count(left, "refused optional need")
        )),
    }
    let outcome = match () {
        () if unclosed.iter().any(|(_, check)| check.is_gap()) || !errors.is_empty() => Outcome::Fail,
        () if !doubts.is_empty() => Outcome::Inconclusive,
        () => Outcome::Pass,
    };
    if granted.is_empty() {
        output::say(if outcome == Outcome::Pass { "Nothing to fix." } else { "Nothing to grant." });
    }
    Ok(outcome.exit_code())
}

/// Why no grant, or none in this form, closes a gap.
fn obstacle(assessment: &Assessment, check: &Check, form: Form) -> Option<String> {
    let profile = &assessment.profile;
    let is_foreign = |namespace: &str| match &profile.watching {
        _ if namespace == profile.own => false,
        Some((Watching::All, _)) => false,
        Some((Watching::Listed(watched), _)) => watched.iter().all(|name| name != namespace),
        _ => true,
    };
    let after_authorization =
        assessment.after_authorization.get(&check.access).filter(|_| check.purpose == Purpose::Request);
    Some(match (&check.verdict, after_authorization) {
        (Verdict::NotServed(reason), _) | (_, Some(Verdict::NotServed(reason))) => reason.to_string(),
        (Verdict::Denied(_), _) => "another authorizer denies it".into(),
        _ if form != Form::Yaml && profile.is_installer() => format!(
            "it is a gap of the installer, {}, and no change to the operator; -o yaml closes it",
            profile.subject
        ),
        _ if form == Form::Csv && check.scope.namespace().is_some_and(is_foreign) => {
            "OLM grants permissions only in the operator's own and target namespaces; -o yaml closes it"
                .into()
        }
        _ => return None,
    })
}

/// Guesses are offered only where nothing firmer is.
fn wanted(assessment: &Assessment, optional: bool) -> impl Iterator<Item = &Check> {
    let guesses = assessment.guesswork().is_some();
    assessment.checks.iter().filter(move |check| {
        check.is_gap() || check.is_unmet() && (optional || guesses && check.is_inferred())
    })
}

/// What keeps the output from being known to be complete.
fn doubts(report: &Report, optional: bool) -> Vec<String> {
    let obstacles = report
        .assessments
        .iter()
        .filter(|a| a.failure.is_some() || a.checks.is_empty())
        .filter_map(wording::obstacle);
    let unknown = report
        .checks()
        .filter(|check| {
            check.verdict.is_unknown()
                && (check.level == Level::Required || optional && check.level == Level::Optional)
        })
        .collect_vec();
    let unknown = unknown
        .first()
        .map(|first| format!("{} got no answer: {}", count(unknown.len(), "check"), first.verdict.reason()));
    let lead = if optional { "this may grant more than is needed" } else { "more may be needed" };
    let undecided =
        report.checks().filter_map(Check::undecided).unique().map(|doubt| format!("{lead}: {doubt}."));
    report.failure.iter().cloned().chain(obstacles.map(Into::into)).chain(unknown).chain(undecided).collect()
}

pub fn by_account<'a>(checks: &[(&'a Subject, &'a Check)]) -> Vec<(&'a Subject, Vec<Bundle>)> {
    let accounts = checks.iter().copied().into_group_map().into_iter().sorted_by_key(|(subject, _)| *subject);
    accounts.map(|(subject, checks)| (subject, synthesize(checks))).collect()
}

/// Says what a reviewer of these grants must know.
pub fn warn_of_grants(granted: &[(&Subject, &Check)]) {
    let checks = || granted.iter().map(|(_, check)| *check);
    let dangers = checks()
        .filter_map(|check| Some((danger(&check.grantable(), &check.scope)?, check)))
        .into_group_map();
    for (danger, checks) in dangers.into_iter().sorted_by_key(|(danger, _)| *danger) {
        output::warn(&format!("granting {} {danger}.", describe(checks)));
    }
    let samples = list(
        checks()
            .filter(|check| check.grantable() != *check.access)
            .map(|check| &check.access.target)
            .unique(),
        3,
    );
    if !samples.is_empty() {
        output::say(&format!(
            "The rules are not limited to {samples}: an object that was seen is only the first of many."
        ));
    }
    if checks().any(|check| check.purpose == Purpose::Hold) {
        output::say(
            "The account must hold what it grants to others. The broader choice is escalate on the roles that it writes, and bind on those that it binds.",
        );
    }
    if checks().any(Check::is_inferred) {
        output::warn(
            "the rules marked as a guess are inferred from the account's own roles. Read them before you apply them.",
        );
    }
}

pub fn describe<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    let checks = checks.into_iter().collect_vec();
    let scopes: Vec<&Scope> = checks.iter().map(|check| &check.scope).unique().collect();
    format!("{} {}", list(checks.iter().map(|check| &check.access).unique(), 3), list(scopes, 2))
}
