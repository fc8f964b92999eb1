//! `learn`: a probe file from logs, manifests or source code.

use anyhow::bail;
use clap::Args;

use super::args::RunArgs;
use super::{output, supervised};
use crate::learn::{Context, probe_text};
use crate::model::text::list;
use crate::model::{AccountKind, OmissionKind, Requirement, RunError, Subject};
use crate::run::{GrantInput, Run};
use crate::workload::Image;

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

pub fn run(args: LearnArgs) -> anyhow::Result<u8> {
    let mut run = Run::from(args.run);
    if run.who.workload.is_none()
        && run.who.selector.is_none()
        && let GrantInput::Live(with) = &run.grants
    {
        let sources = &run.sources;
        if sources.from.is_empty() && sources.needs.is_empty() && sources.pulling.image.is_none() {
            bail!("learn needs something to learn from: --from PATH, --image REF, or a workload");
        }
        run.grants = GrantInput::offline(with.clone());
    }
    // Source code names no account, and a probe needs none.
    let nobody = Subject::from_username("operator");
    run.who.default_subject = Some(nobody.clone());
    let has_namespace = run.connect.namespace.is_some();

    let (mut gathered, discovery) = supervised::execute(run, async |started| started.needs().await)?;
    // An image or an input that could not be read says best why there is no need.
    let unread = gathered.subjects.iter().flat_map(|it| &it.omissions).next().map(|it| it.message.clone());
    gathered.subjects.retain(|it| !it.needs.is_empty() && it.profile.kind != AccountKind::Installer);
    let account = match gathered.subjects.as_slice() {
        [] => return Err(RunError::Unanswered(unread.unwrap_or("the input shows no need".into())).into()),
        [account] => account,
        several => {
            let names = list(several.iter().map(|account| &account.profile.subject), 6);
            bail!("the input names {names}; choose one with --sa")
        }
    };
    let profile = &account.profile;
    let knows_namespace = has_namespace || profile.subject != nobody;
    let context = Context {
        name: args.name.as_deref().unwrap_or(profile.subject.name()),
        image: account.image.as_deref().map(|image| Image::parse(image).path()),
        own: knows_namespace.then_some(&profile.own),
        watching: &account.watching,
        discovery: &discovery,
        recorded: None,
        partial: true,
    };
    output::print(|out| out.write_all(probe_text(&account.needs, &context).as_bytes()))?;
    for note in gathered.notes.iter().chain(&account.notes) {
        output::say(note);
    }
    let conditional = account.needs.iter().filter_map(|need| match &need.requirement {
        Requirement::OmittedUnless { omission, .. } if omission.kind != OmissionKind::LimitReached => {
            Some(omission)
        }
        _ => None,
    });
    for omission in gathered.omissions.iter().chain(&account.omissions).chain(conditional) {
        output::warn(&format!("the probe may lack needs. {} [{}]", omission.message, omission.kind));
    }
    for finding in &account.findings {
        match &finding.origin {
            Some(origin) => output::warn(&format!("{origin}: {}", finding.message)),
            None => output::warn(&finding.message),
        }
    }
    Ok(0)
}
