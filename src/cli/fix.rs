//! `fix`: the RBAC that closes the gaps, and what it cannot close.

use std::path::PathBuf;

use clap::Args;

use super::args::RunArgs;
use super::{output, supervised};
use crate::remedy::{FixOptions, Form};
use crate::render::grants::Naming;
use crate::report::Report;

/// Print the RBAC that closes the gaps and grants nothing else. It applies nothing
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe fix deploy/my-operator -n ops > fix.yaml
  kubectl rbac-probe deploy/my-operator -n ops --with fix.yaml
  kubectl rbac-probe fix --from operator.log -o kubebuilder

Exit status: 0 if the output closes every gap, 1 if some remain or a rule is withheld, 3 if it cannot tell.")]
pub struct FixArgs {
    /// The form of the rules
    #[arg(short, long, value_name = "FORM", value_enum, default_value_t)]
    output: Form,
    /// Also grant what is optional or inferred
    #[arg(long)]
    optional: bool,
    /// Also grant the risky rules that rest only on a log or an image, which are otherwise withheld
    #[arg(long)]
    allow_risky: bool,
    /// Leave out the gaps that this JSON report has
    #[arg(long, value_name = "REPORT")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: FixArgs) -> anyhow::Result<u8> {
    let options = FixOptions { form: args.output, optional: args.optional, allow_risky: args.allow_risky };
    let baseline = args.baseline.map(Report::load).transpose()?;
    let (proposal, outcome) = supervised::execute(args.run.into(), async move |started| {
        started.fix(baseline.as_ref(), options).await
    })?;
    output::propose(&proposal, options.form, Naming::ByContent)?;
    Ok(outcome.exit_code())
}
