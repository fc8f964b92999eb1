//! `learn`: a probe file from logs, manifests or source code.

use std::time::Duration;

use anyhow::bail;
use clap::Args;

use super::args::RunArgs;
use super::output;
use super::session::Session;
use crate::engine::{self, Error};
use crate::learn::{Context, probe_text};
use crate::model::text::list;
use crate::model::{Subject, Watching};

/// Print a probe file, learnt from logs, manifests or Go source
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe learn --from ./my-operator > probe.yaml
  kubectl rbac-probe learn --from audit.log.gz --sa ops:my-operator
  kubectl rbac-probe learn deploy/my-operator -n ops

It asks a cluster only when a workload is named.")]
pub struct LearnArgs {
    /// The probe's name [default: the account's]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: LearnArgs) -> anyhow::Result<u8> {
    let run = args.run;
    let has_source =
        !run.needs.from.is_empty() || !run.needs.need.is_empty() || !run.grants.manifests.is_empty();
    if run.who.workload.is_none() && !has_source {
        bail!("learn needs something to learn from: --from PATH, or a workload");
    }
    let has_namespace = run.connect.namespace.is_some();
    let mut session =
        if run.who.workload.is_some() { Session::new(run) } else { Session::without_cluster(run) }?;
    // Source code names no account, and a probe needs none.
    let nobody = Subject::from_username("operator");
    session.request.default_subject = Some(nobody.clone());
    let gathering = async {
        let snapshot = session.snapshot().await?;
        Ok::<_, Error>((engine::needs(&snapshot, &session.request).await?, snapshot.discovery))
    };
    let (mut accounts, discovery) = session.supervise(Duration::ZERO, gathering).await?;
    accounts.retain(|account| !account.needs.is_empty() && !account.profile.is_installer());
    let account = match accounts.as_slice() {
        [] => Err(Error::Unanswered("the input shows no need".into()))?,
        [account] => account,
        several => bail!(
            "the input names {}; choose one with --sa",
            list(several.iter().map(|account| &account.profile.subject), 6)
        ),
    };
    let (profile, notes) = (&account.profile, session.request.collected.notes.iter().chain(&account.notes));
    let context = Context {
        name: args.name.as_deref().unwrap_or(profile.subject.name()),
        own: Some(profile.own.as_str()).filter(|_| has_namespace || profile.subject != nobody),
        watching: profile.watching.as_ref().map_or(&Watching::All, |(watching, _)| watching),
        discovery: &discovery,
        recorded: None,
        partial: true,
    };
    output::print(|out| out.write_all(probe_text(&account.needs, &context).as_bytes()))?;
    notes.for_each(|note| output::say(note));
    account.findings.iter().for_each(|finding| {
        output::warn(&format!(
            "{}{}",
            finding.origin.as_ref().map(|origin| format!("{origin}: ")).unwrap_or_default(),
            finding.message
        ));
    });
    Ok(0)
}
