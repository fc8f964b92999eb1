//! `generate`: the complete least-privilege RBAC for the needs.

use clap::Args;

use super::args::RunArgs;
use super::{output, supervised};
use crate::remedy::{Form, GenerateOptions};
use crate::render::grants::Naming;
use crate::run::Run;

/// Print the complete least-privilege RBAC for the needs
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe generate deploy/my-operator -n ops
  kubectl rbac-probe generate -p probe.yaml --sa ops:my-operator --watch-namespaces a,b

With --watch-namespaces it says on stderr whether the operator can do without a ClusterRole.

Exit status: 0 if the output is all that the account needs, 1 if a rule is withheld, 3 if it may lack one.")]
pub struct GenerateArgs {
    /// The form of the rules
    #[arg(short, long, value_name = "FORM", value_enum, default_value_t)]
    output: Form,
    /// Leave out what is optional
    #[arg(long)]
    no_optional: bool,
    /// Also grant the risky rules that rest only on a log or an image, which are otherwise withheld
    #[arg(long)]
    allow_risky: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: GenerateArgs) -> anyhow::Result<u8> {
    let options =
        GenerateOptions { form: args.output, no_optional: args.no_optional, allow_risky: args.allow_risky };
    let run = Run::from(args.run).for_whole_accounts();
    let (proposal, outcome) = supervised::execute(run, async move |started| started.generate(options).await)?;
    output::propose(&proposal, options.form, Naming::ByAccount)?;
    Ok(outcome.exit_code())
}
