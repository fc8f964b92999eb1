//! Needs turned into the text of a probe file.

use crate::model::{Discovery, Need, Watching};

pub struct Context<'a> {
    pub name: &'a str,
    pub own: Option<&'a str>,
    pub watching: &'a Watching,
    pub discovery: &'a Discovery,
    pub recorded: Option<&'a str>,
    pub partial: bool,
}

pub fn probe_text(_needs: &[Need], context: &Context) -> String {
    format!("apiVersion: rbac-probe/v1\nkind: Probe\nname: {}\n", crate::yaml::scalar(context.name))
}

pub fn extend(
    existing_text: &str,
    _path: &str,
    _needs: &[Need],
    _context: &Context,
) -> Result<String, String> {
    Ok(existing_text.into())
}
