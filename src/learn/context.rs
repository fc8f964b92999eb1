//! What is known of the installation that a probe is learnt from.

use std::collections::HashSet;

use crate::model::{Discovery, Omission, Watching};

/// The installation that the needs were seen in.
pub struct Context<'a> {
    pub name: &'a str,
    /// The repository of its image, without a registry.
    pub image: Option<&'a str>,
    /// The release that the needs are of, where they hold for no other.
    pub version: Option<&'a str>,
    /// What could not be read.
    pub omissions: &'a [Omission],
    pub own: Option<&'a str>,
    pub watching: &'a Watching,
    /// The variable or flag that takes the namespaces to watch.
    pub watch_setting: Option<&'a str>,
    pub discovery: &'a Discovery,
    /// The version that was recorded, or a plain word where it is not known.
    pub recorded: Option<&'a str>,
    pub partial: bool,
}

impl<'a> Context<'a> {
    /// The watched namespaces, or none if they are not listed.
    pub(super) fn listed(&self) -> HashSet<&'a str> {
        match self.watching {
            Watching::Listed(names) => names.iter().map(String::as_str).collect(),
            Watching::All | Watching::Unknown(_) => HashSet::new(),
        }
    }
}
