//! `probes`: the catalogue and the file format.

use clap::Subcommand;
use itertools::Itertools;

use super::args::PlainFormat;
use super::output;
use super::output::USAGE_ERROR;
use crate::model::text::suggestion;
use crate::probe::{ProbeFile, catalogue};
use crate::render::data;
use crate::render::terminal::{header, plain};
use crate::report::Report;
use crate::run::files;
use crate::team::TeamFile;

/// List the built-in probes, or work on a probe file
#[derive(Subcommand)]
#[command(after_help = "\
Examples:
  kubectl rbac-probe probes list
  kubectl rbac-probe probes show NAME > probe.yaml
  kubectl rbac-probe probes validate probe.yaml")]
pub enum ProbesCommand {
    /// List the built-in probes
    #[command(after_help = "Example:\n  kubectl rbac-probe probes list -o json")]
    List {
        /// The format
        #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
        output: PlainFormat,
    },
    /// Print a built-in probe, to read or to start from
    #[command(after_help = "Example:\n  kubectl rbac-probe probes show NAME > probe.yaml")]
    Show {
        /// A name from `probes list`
        name: String,
    },
    /// Check probe files for mistakes
    #[command(after_help = "Example:\n  kubectl rbac-probe probes validate probes/*.yaml")]
    Validate {
        /// Probe files
        #[arg(required = true, value_name = "FILE")]
        files: Vec<String>,
    },
    /// Print the JSON Schema of a probe file
    #[command(after_help = "Example:\n  kubectl rbac-probe probes schema > probe.schema.json")]
    Schema {
        /// Print that of a JSON report instead
        #[arg(long)]
        report: bool,
        /// Print that of the team's file instead
        #[arg(long, conflicts_with = "report")]
        team: bool,
    },
}

pub fn run(command: ProbesCommand) -> anyhow::Result<u8> {
    match command {
        ProbesCommand::List { output } => list(output)?,
        ProbesCommand::Show { name } => {
            let unknown = || {
                anyhow::anyhow!(
                    "there is no built-in probe {name:?}{}",
                    suggestion(&name, catalogue::names())
                )
            };
            let text = catalogue::text(&name).ok_or_else(unknown)?;
            output::print(|out| out.write_all(text.as_bytes()))?;
        }
        ProbesCommand::Validate { files: names } => {
            let (valid, errors): (Vec<_>, Vec<_>) =
                names.iter().map(|file| files::probe(file).map(|_| file)).partition_result();
            output::print(|out| valid.iter().try_for_each(|file| writeln!(out, "{file} is valid")))?;
            for error in errors.iter() {
                output::say_error(&format!("{error:#}"));
            }
            return Ok(if errors.is_empty() { 0 } else { USAGE_ERROR });
        }
        ProbesCommand::Schema { report, team } => {
            let schema = match (report, team) {
                (true, _) => schemars::schema_for!(Report),
                (_, true) => schemars::schema_for!(TeamFile),
                _ => schemars::schema_for!(ProbeFile),
            };
            output::print(|out| data::json(out, &schema))?;
        }
    }
    Ok(0)
}

fn list(format: PlainFormat) -> anyhow::Result<()> {
    let document = || catalogue::all().map(|probe| probe.usage()).collect_vec();
    let rows = catalogue::all().map(|probe| {
        let used = probe.usage();
        let how = if used.recorded.is_empty() { "read from source" } else { "recorded" };
        [used.name, used.versions.unwrap_or_default(), how.into(), probe.file.description.clone()]
            .map(plain)
            .to_vec()
    });
    output::print(|out| match format {
        PlainFormat::Table => output::terminal().table(
            out,
            std::iter::once(header(["NAME", "VERSIONS", "ESTABLISHED", "DESCRIPTION"])).chain(rows).collect(),
        ),
        PlainFormat::Json => data::json(out, &document()),
        PlainFormat::Yaml => data::yaml(out, &document()),
    })
}
