//! What the arguments say about fetching images.

use crate::image::Mirror;

/// By default nothing is fetched, so that a program which embeds the library contacts no registry.
#[derive(Clone, Debug, Default)]
pub struct Pulling {
    pub when: Pull,
    /// It is read in place of the operator's own.
    pub image: Option<String>,
    pub mirrors: Vec<Mirror>,
    pub reads_secrets: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Pull {
    /// In a live run, for each container that no complete probe covers
    Auto,
    /// Whatever else is known, and under --manifests too
    Always,
    /// No registry is contacted
    #[default]
    Never,
}
