//! `generate`: the complete least-privilege RBAC for the needs.

use std::time::Duration;

use clap::Args;
use itertools::Itertools;

use super::args::RunArgs;
use super::fix::{by_account, describe, warn_of_grants};
use super::output;
use super::session::Session;
use crate::engine::{self, Error};
use crate::model::text::list;
use crate::model::{Assessment, Check, Level, Scope, Verdict, Watching};
use crate::render::grants::{self, Form, Naming};

/// Print the complete least-privilege RBAC for the needs
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe generate deploy/my-operator -n ops
  kubectl rbac-probe generate -p probe.yaml --sa ops:my-operator --watch-namespaces a,b

With --watch-namespaces it says on stderr whether the operator can do without a ClusterRole.")]
pub struct GenerateArgs {
    /// The form of the rules
    #[arg(short, long, value_name = "FORM", value_enum, default_value_t)]
    output: Form,
    /// Leave out what is optional
    #[arg(long)]
    no_optional: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: GenerateArgs) -> anyhow::Result<u8> {
    let mut session = Session::new(args.run)?;
    session.request.infers = false;
    session.do_without_missing_cluster();
    let planning = async { engine::least_privilege(&session.snapshot().await?, &session.request).await };
    let mut assessments = session.supervise(Duration::ZERO, planning).await?;
    assessments.retain(|assessment| {
        !assessment.profile.is_installer() || session.request.installer.is_some() && args.output == Form::Yaml
    });
    let is_wanted = |check: &&Check| match check.level {
        Level::Optional if args.no_optional => check.undecided().is_some(),
        level => level != Level::Context,
    };
    let wanted = assessments
        .iter()
        .flat_map(|a| a.checks.iter().filter(is_wanted).map(|check| (&a.profile.subject, check)))
        .collect_vec();
    if wanted.is_empty() {
        Err(Error::Unanswered("nothing is known to be needed. Give needs with -p, --from or --need".into()))?;
    }
    output::print(|out| grants::write(out, args.output, Naming::ByAccount, &by_account(&wanted)))?;
    warn_of_grants(&wanted);
    let checks = || wanted.iter().map(|(_, check)| *check);
    for reason in checks()
        .filter(|check| matches!(check.verdict, Verdict::NotServed(_)))
        .map(|check| check.verdict.reason())
        .unique()
    {
        output::warn(&format!("granted as it is written, although {reason}."));
    }
    checks()
        .filter_map(Check::undecided)
        .unique()
        .for_each(|why_unknown| output::warn(&format!("this may grant more than is needed: {why_unknown}.")));
    for assessment in &assessments {
        assessment
            .failure
            .iter()
            .chain(assessment.findings.iter().map(|finding| &finding.message))
            .for_each(|text| output::warn(text));
        assessment.notes.iter().for_each(|note| output::say(note));
        say_what_is_cluster_wide(assessment, assessment.checks.iter().filter(is_wanted));
    }
    Ok(0)
}

fn say_what_is_cluster_wide<'a>(assessment: &Assessment, checks: impl Iterator<Item = &'a Check>) {
    let subject = &assessment.profile.subject;
    match &assessment.profile.watching {
        Some((Watching::Listed(_), _)) => {}
        Some((Watching::All, source)) => {
            return output::say(&format!("This is for {subject} watching all namespaces ({source})."));
        }
        _ => return,
    }
    let wide = checks.filter(|check| check.scope == Scope::Cluster).collect_vec();
    if wide.is_empty() {
        return output::say(&format!("{subject} can run without a ClusterRole."));
    }
    let is_optional = wide.iter().all(|check| check.level == Level::Optional && check.undecided().is_none());
    output::say(&format!(
        "{subject} {} a ClusterRole:",
        if is_optional { "can run without, but has optional needs for" } else { "cannot run without" }
    ));
    for same in wide.chunk_by(|a, b| {
        (&a.access.target, &a.avoided_by, a.level) == (&b.access.target, &b.avoided_by, b.level)
    }) {
        let ways = same[0].avoided_by.iter().take(2).map(ToString::to_string);
        let ways =
            ways.chain((same[0].level == Level::Optional).then(|| "pass --no-optional".into())).join(", or ");
        let way =
            if ways.is_empty() { "no setting removes it".into() } else { format!("to remove it, {ways}") };
        output::say(&format!(
            "  {}, needed by {}; {way}",
            describe(same.iter().copied()),
            list(same[0].needed_by(), 3)
        ));
    }
}
