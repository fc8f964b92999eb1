//! `learn`: a probe file from any source of needs.

use anyhow::bail;
use clap::Args;
use itertools::Itertools;

use super::args::RunArgs;
use super::{output, supervised};
use crate::gather::SubjectNeeds;
use crate::learn::{Context, probe_text};
use crate::model::text::list;
use crate::model::{AccountKind, Omission, OmissionKind, Requirement, RunError, Subject};
use crate::run::{GrantInput, Run};
use crate::workload::{Container, Image};

/// Print a probe file, learnt from an image, a program, logs, roles or Go source
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe learn --image example.com/my-operator:1.0 > probe.yaml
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
    let (has_namespace, accepted) = (run.connect.namespace.is_some(), run.how.accept.clone());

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
    let omissions = gathered.omissions.iter().chain(omissions_of(account)).unique().cloned().collect_vec();
    let mut open = omissions.clone();
    open.retain(|omission| omission.blocker().is_some() && !accepted.contains(&omission.kind));
    let container = account.container.as_ref().filter(|container| !container.image.is_empty());
    let built = account.container.as_ref().and_then(Container::version).map(|version| version.to_string());
    let context = Context {
        name: args.name.as_deref().unwrap_or(profile.subject.name()),
        image: container.map(|container| Image::parse(&container.image).path()),
        version: profile.version.as_deref().or(built.as_deref()),
        omissions: &open,
        own: knows_namespace.then_some(&profile.own),
        watching: &account.watching,
        watch_setting: account.watch_setting.as_deref(),
        discovery: &discovery,
        recorded: None,
        partial: true,
    };
    output::print(|out| out.write_all(probe_text(&account.needs, &context).as_bytes()))?;
    for note in gathered.notes.iter().chain(&account.notes) {
        output::say(note);
    }
    for omission in omissions {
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

/// With those that a grant would close, as the probe may be used where that is not granted. A need whose
/// names are too many to keep is learnt for any name, and so loses nothing.
fn omissions_of(account: &SubjectNeeds) -> impl Iterator<Item = &Omission> {
    let conditional = account.needs.iter().filter_map(|need| match &need.requirement {
        Requirement::OmittedUnless { omission, .. }
            if omission.kind != OmissionKind::LimitReached && !need.provenance.is_supplementary =>
        {
            Some(omission)
        }
        _ => None,
    });
    account.omissions.iter().chain(conditional)
}
