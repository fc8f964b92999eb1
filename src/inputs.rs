//! Files, folders and standard input, read into a request.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::engine::Request;
use crate::manifests::{self, Kind, Manifests};
use crate::model::text::suggestion;
use crate::probe::{Probe, catalogue};
use crate::sources::detect::{self, Kind as Source};
use crate::sources::{audit, go, log};
use crate::yaml;

/// What a Go module holds besides its own running code.
const NOT_SOURCE: [&str; 6] = ["vendor", "testdata", "test", "tests", "e2e", "hack"];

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

pub fn manifests(paths: &[PathBuf], namespace: &str) -> anyhow::Result<Manifests> {
    let mut manifests = Manifests::default();
    for path in paths {
        let mut has_objects = false;
        for file in files(path, &[], |file| has_extension(file, &["yaml", "yml", "json"]))? {
            let parsed = manifests::parse(&label(&file), &text(&file)?).map_err(anyhow::Error::msg)?;
            has_objects |= parsed.has_objects;
            manifests.apply(parsed.objects, namespace);
        }
        // A failed `helm template` leaves an empty pipe.
        if !has_objects {
            bail!("{} holds no Kubernetes object", label(path));
        }
    }
    Ok(manifests)
}

/// Reads each `--from` by what it turns out to be.
pub fn sources(paths: &[PathBuf], request: &mut Request) -> anyhow::Result<()> {
    let mut declared = Manifests::default();
    for path in paths {
        let is_go =
            |file: &Path| has_extension(file, &["go"]) && !file.to_string_lossy().ends_with("_test.go");
        let go_files = files(path, &NOT_SOURCE, is_go)?.into_iter().filter(|file| is_go(file)).collect_vec();
        let before = (request.collected.needs.len() + request.collected.findings.len(), request.probes.len());
        let mut has_roles = false;
        if go_files.is_empty() {
            for file in files(path, &[], |_| true)? {
                has_roles |= source(&file, request, &mut declared).with_context(|| label(&file))?;
            }
        } else {
            let texts: Vec<_> =
                go_files.iter().map(|file| text(file).map(|text| (label(file), text))).try_collect()?;
            request.collected.extend(go::read(&texts));
        }
        if !has_roles
            && before
                == (request.collected.needs.len() + request.collected.findings.len(), request.probes.len())
        {
            request.unrecognised.push(label(path));
        }
    }
    for object in Kind::RBAC.into_iter().flat_map(|kind| declared.all(kind)) {
        let defect = request.declared_roles.apply(object).map_err(anyhow::Error::msg)?;
        request.collected.findings.extend(defect.map(|finding| (None, finding)));
    }
    request.csvs.extend(declared.all(Kind::ClusterServiceVersion).cloned());
    request.has_sources = !paths.is_empty();
    Ok(())
}

/// Returns whether it held roles or a ClusterServiceVersion.
fn source(path: &Path, request: &mut Request, declared: &mut Manifests) -> anyhow::Result<bool> {
    let name = label(path);
    let (kind, reader) = detect::open(open(path)?)?;
    match kind {
        Source::Log => request.collected.extend(log::read(&name, reader)?),
        Source::Audit => request.collected.extend(audit::read(&name, reader)?),
        Source::Probe => request
            .probes
            .push(Probe::parse(&name, &yaml::read_text(reader)?).map_err(|error| unlabelled(error, &name))?),
        Source::Manifests => {
            let text = yaml::read_text(reader)?;
            let objects = manifests::parse(&name, &text).map_err(|error| unlabelled(error, &name))?.objects;
            let has_roles = objects.iter().any(|object| {
                matches!(object.kind, Kind::Role | Kind::ClusterRole | Kind::ClusterServiceVersion)
            });
            declared.apply(objects, &request.namespace);
            // A dump may also hold events, or the status of a CSV.
            request.collected.extend(log::read(&name, text.as_bytes())?);
            return Ok(has_roles);
        }
    }
    Ok(false)
}

/// For an error that names its file already.
fn unlabelled(error: impl ToString, name: &str) -> anyhow::Error {
    let text = error.to_string();
    match text.strip_prefix(name).and_then(|rest| rest.strip_prefix(':')) {
        Some(rest) if rest.starts_with(' ') => anyhow!("{}", rest.trim_start()),
        Some(rest) => anyhow!("line {rest}"),
        None => anyhow!(text),
    }
}

/// The path itself, or the wanted files below it, in a fixed order.
fn files(path: &Path, skipped: &[&str], is_wanted: impl Fn(&Path) -> bool) -> anyhow::Result<Vec<PathBuf>> {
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

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|given| extensions.iter().any(|extension| given.eq_ignore_ascii_case(extension)))
}

fn open(path: &Path) -> std::io::Result<Box<dyn Read>> {
    Ok(if is_stdin(path) { Box::new(std::io::stdin().lock()) } else { Box::new(std::fs::File::open(path)?) })
}

fn text(path: &Path) -> anyhow::Result<String> {
    let size = path.metadata().map_or(0, |metadata| metadata.len());
    yaml::check_size(size).and_then(|()| open(path)).and_then(yaml::read_text).with_context(|| label(path))
}

fn label(path: &Path) -> String {
    if is_stdin(path) { "(standard input)".into() } else { path.display().to_string() }
}
