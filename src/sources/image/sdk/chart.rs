//! The files of a Helm operator's chart, as Helm would load them.

use std::collections::BTreeMap;
use std::io::Read;

use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::budget::Budget;
use super::text;
use crate::image::{Error, Files};

/// Of subcharts.
pub const MAX_DEPTH: usize = 8;
/// The lines of a `.helmignore` that are heeded.
const MAX_IGNORED: usize = 200;

/// Files by their path within a chart. A subchart's archive is a folder. One that is not read is empty.
pub type Texts = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Chart {
    pub folder: String,
    pub texts: Texts,
    /// The `overrideValues` of its entry in the watches file, as they are written.
    pub overrides: Vec<(String, String)>,
    pub watches_dependents: bool,
}

impl Chart {
    /// The chart of one entry of the watches file, which is in `folder`.
    pub fn load(
        entry: &Value,
        folder: String,
        files: &mut Files,
        budget: &mut Budget,
    ) -> Result<Self, Error> {
        let ignored = files.small(&format!("{folder}/.helmignore"))?.unwrap_or_default();
        let ignored = Ignored::parse(&text::decoded(&ignored));
        let mut texts = Texts::new();
        for path in files.list(&folder)?.into_iter().filter(|path| !ignored.has(path)) {
            let bytes = if is_read(&path) { files.small(&format!("{folder}/{path}"))? } else { None };
            let bytes = bytes.unwrap_or_default();
            budget.count_bytes((path.len() + bytes.len()) as u64)?;
            add(&mut texts, path, &bytes, budget)?;
        }
        let overrides = entry["overrideValues"].as_object().into_iter().flatten();
        let written = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let overrides = overrides.map(|(path, value)| (path.clone(), written(value))).collect();
        Ok(Self { folder, texts, overrides, watches_dependents: entry["watchDependentResources"] != false })
    }
}

pub fn is_template(path: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| folder == "templates") && !path.ends_with("NOTES.txt")
}

fn is_read(path: &str) -> bool {
    let is_crd = path.rsplit('/').skip(1).any(|folder| folder == "crds");
    is_template(path) || !is_crd && path.ends_with(".yaml") || path.ends_with(".tgz")
}

fn add(texts: &mut Texts, path: String, bytes: &[u8], budget: &mut Budget) -> Result<(), Error> {
    let is_subchart = path.ends_with(".tgz") && path.rsplit('/').nth(1) == Some("charts");
    if !is_subchart {
        let text = if is_read(&path) { text::decoded(bytes) } else { String::new() };
        texts.insert(path, text);
        return Ok(());
    }
    if path.matches(".tgz/").count() > MAX_DEPTH {
        return Err(Error::Limit(format!("its subcharts are nested deeper than the limit of {MAX_DEPTH}")));
    }
    let mut tar = Vec::new();
    flate2::read::GzDecoder::new(bytes).take(budget.bytes_left() + 1).read_to_end(&mut tar)?;
    budget.count_bytes(tar.len() as u64)?;
    for entry in tar::Archive::new(&tar[..]).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_gnu_sparse() {
            budget.count_bytes(entry.size())?;
        }
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes)?;
        if let Some((_, inner)) = String::from_utf8_lossy(&entry.path_bytes()).split_once('/') {
            budget.count_bytes(path.len() as u64)?;
            add(texts, format!("{path}/{inner}"), &bytes, budget)?;
        }
    }
    Ok(())
}

/// The patterns of a `.helmignore`.
struct Ignored(Vec<IgnoreRule>);

struct IgnoreRule {
    pattern: Pattern,
    /// It is matched with the whole path, and not with the last name.
    is_anchored: bool,
    is_for_folders: bool,
}

impl Ignored {
    fn parse(text: &str) -> Self {
        let lines: Vec<&str> =
            text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')).collect();
        // To read a file that Helm leaves out is the lesser harm.
        if lines.iter().any(|line| line.starts_with('!')) {
            return Self(Vec::new());
        }
        let rule = |line: &str| {
            let path = line.trim_end_matches('/');
            let pattern =
                Pattern::new(path.trim_start_matches('/')).ok().filter(|_| path.matches('*').count() <= 3)?;
            Some(IgnoreRule { pattern, is_anchored: path.contains('/'), is_for_folders: line.ends_with('/') })
        };
        Self(lines.into_iter().chain(["templates/.?*"]).take(MAX_IGNORED).filter_map(rule).collect())
    }

    /// Whether a rule matches this file, or a folder that it is in.
    fn has(&self, file: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let mut paths = file.match_indices('/').map(|(end, _)| &file[..end]).chain([file]);
        paths.any(|path| {
            let name = path.rsplit('/').next().unwrap_or(path);
            let mut rules = self.0.iter().filter(|rule| !rule.is_for_folders || path != file);
            rules.any(|rule| rule.pattern.matches_with(if rule.is_anchored { path } else { name }, options))
        })
    }
}
