//! Opens the files, folders and standard input that a run names.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::model::text::suggestion;
use crate::model::{Omission, OmissionKind, Origin};
use crate::probe::{Probe, catalogue};
use crate::sources::formats::{self, LOOKED_FOR};
use crate::sources::program::read_jars;
use crate::sources::{Found, Input, Overrides, archive, go};
use crate::team::Team;
use crate::{manifests, olm, yaml};

/// What a Go module holds besides its own running code.
const NOT_SOURCE: [&str; 6] = ["vendor", "testdata", "test", "tests", "e2e", "hack"];
/// The files of a Go project that are no logs, although they may quote a refusal.
const PROJECT_FILES: [&str; 14] =
    ["go", "mod", "sum", "md", "rst", "adoc", "html", "yaml", "yml", "tpl", "tmpl", "sh", "py", "js"];

pub fn is_stdin(path: &Path) -> bool {
    path == "-"
}

/// A built-in probe's name, or a path.
pub fn probe(name: &str) -> anyhow::Result<Probe> {
    let path = Path::new(name);
    match Probe::built_in(name) {
        Some(probe) if !path.is_file() => Ok(probe),
        _ if !is_stdin(path) && !path.exists() && !name.contains(['/', '.']) => {
            bail!(
                "{name:?} is neither a file nor one of `probes list`{}",
                suggestion(name, catalogue::names())
            )
        }
        _ => Ok(Probe::parse(&label(path), &text(path)?)?),
    }
}

pub fn team(path: &Path, flags: &Overrides) -> anyhow::Result<Team> {
    let load = |name: &str| {
        let beside = path.with_file_name(name);
        match Probe::built_in(name) {
            Some(probe) if !beside.is_file() => Ok(probe),
            _ => Probe::load(beside).map_err(|error| error.to_string()),
        }
    };
    Team::parse(&label(path), &text(path)?, flags, &load).map_err(anyhow::Error::msg)
}

/// Reads one `--from` by what it turns out to be.
pub fn evidence(path: &Path) -> anyhow::Result<Found> {
    if let Some(found) = archive::read_folder(&label(path), path) {
        return found.with_context(|| label(path));
    }
    let jars =
        if path.is_dir() { files(path, &[], |file| has_extension(file, &["jar"]))? } else { Vec::new() };
    let mut found = go_source(path)?;
    if !jars.is_empty() && !found.is_recognised {
        found = read_jars(&label(path), &jars).with_context(|| label(path))?;
    }
    let has_code = found.is_recognised;
    let others = if has_code {
        files(path, &NOT_SOURCE, |file| !has_extension(file, &PROJECT_FILES))?
    } else {
        files(path, &[], |_| true)?
    };
    for file in others.iter().filter(|file| !is_go(file)) {
        let name = label(file);
        let read = || {
            let input = Input::open(&name, if is_stdin(file) { None } else { Some(file) }, open(file)?)?;
            if has_code { formats::read_if_log(input) } else { formats::read(input) }
        };
        let mut of_file = read().with_context(|| name.clone())?;
        // An object that says nothing by itself may be one that the install of a bundle must create.
        if !of_file.is_recognised
            && of_file.manifests.is_empty()
            && has_extension(file, &["yaml", "yml"])
            && file.parent().is_some_and(olm::is_bundle)
        {
            of_file.manifests.extend(manifests::parse(&name, &text(file)?, &mut manifests::Sieve::default()));
        }
        found.extend(of_file);
    }
    if !found.is_recognised {
        let message = format!("Nothing was recognised in {}. It was searched for {LOOKED_FOR}.", label(path));
        found.extract.omissions.push(Omission::new(OmissionKind::UnrecognisedInput, message));
    }

    Ok(found)
}

fn go_source(path: &Path) -> anyhow::Result<Found> {
    let (mut texts, mut bytes) = (Vec::new(), 0);
    for file in files(path, &["vendor", "testdata"], is_go)?.iter().filter(|file| is_go(file)) {
        let text = text(file)?;
        bytes += text.len();
        texts.push((label(file), text));
        go::check_size(texts.len(), bytes).with_context(|| label(path))?;
    }
    Ok(if texts.is_empty() { Found::default() } else { go::read(&texts) })
}

fn is_go(file: &Path) -> bool {
    has_extension(file, &["go"]) && !file.to_string_lossy().ends_with("_test.go")
}

/// The path itself, or the wanted files below it, in a fixed order.
pub(super) fn files(
    path: &Path,
    skipped: &[&str],
    is_wanted: impl Fn(&Path) -> bool,
) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries =
        WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !name.starts_with('.') && !skipped.contains(&&*name)
        });
    let files = entries.filter_ok(|entry| entry.file_type().is_file() && is_wanted(entry.path()));
    Ok(files.map_ok(walkdir::DirEntry::into_path).try_collect()?)
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|given| extensions.iter().any(|extension| given.eq_ignore_ascii_case(extension)))
}

fn open(path: &Path) -> std::io::Result<Box<dyn Read>> {
    Ok(if is_stdin(path) { Box::new(std::io::stdin().lock()) } else { Box::new(std::fs::File::open(path)?) })
}

pub(super) fn text(path: &Path) -> anyhow::Result<String> {
    let size = path.metadata().map_or(0, |metadata| metadata.len());
    let read = || {
        yaml::check_size(size)?;
        Input::open("", None, open(path)?)?.whole_text()
    };
    read().with_context(|| label(path))
}

pub fn label(path: &Path) -> String {
    if is_stdin(path) { Origin::STANDARD_INPUT.into() } else { path.display().to_string() }
}
