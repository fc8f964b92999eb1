//! `generate`: the complete least-privilege RBAC for the needs.

use clap::Args;

use super::args::RunArgs;
use super::{output, supervised};
use crate::remedy::{Form, GenerateOptions};
use crate::render::grants::Naming;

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

pub fn run(args: GenerateArgs) -> anyhow::Result<u8> {
    let options = GenerateOptions { form: args.output, no_optional: args.no_optional };
    let proposal =
        supervised::execute(args.run.into(), async move |started| started.generate(options).await)?;
    output::propose(&proposal, options.form, Naming::ByAccount)?;
    Ok(0)
}
