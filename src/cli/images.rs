//! The flags for reading images.

use clap::Args;

use crate::gather::{Pull, Pulling};
use crate::image::{Mirror, parse_reference};

#[derive(Args, Default)]
#[command(next_help_heading = "Its image (fetched from its registry, and never run)")]
pub struct Registries {
    /// When to fetch it
    #[arg(
        long,
        value_name = "WHEN",
        env = "RBAC_PROBE_PULL",
        default_value = "auto",
        hide_env_values = true
    )]
    pull: Pull,
    /// Fetch from this mirror instead: every image, or those of one registry or repository
    #[arg(long, value_name = "[SOURCE=]HOST[/PATH]")]
    registry_mirror: Vec<Mirror>,
    /// Read the Pod's imagePullSecrets, and sign in with them
    #[arg(long)]
    pull_secrets: bool,
}

#[derive(Args, Default)]
pub struct Images {
    #[command(flatten)]
    pub registries: Registries,
    /// Read this image in place of the operator's, such as its next release
    #[arg(long, value_name = "REF", value_parser = reference)]
    pub image: Option<String>,
}

impl From<Images> for Pulling {
    fn from(Images { registries, image }: Images) -> Self {
        let Registries { pull, registry_mirror, pull_secrets } = registries;
        Self { when: pull, image, mirrors: registry_mirror, reads_secrets: pull_secrets }
    }
}

fn reference(text: &str) -> Result<String, String> {
    parse_reference(text).map(|_| text.into()).map_err(|error| format!("{error}. For an archive, use --from"))
}
