//! Reads a Helm or Ansible operator. Its program is the same for all, so `watches.yaml` says what it does.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Serialize;

use super::step::{Kind, Watch, is_literal};
use super::{ansible, helm, text};
use crate::image::{Error, Files, Image, Launch, Process};

/// Raise it when the same files would give other steps.
const READER_VERSION: u32 = 1;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([A-Za-z0-9_]+)\}|\$([A-Za-z0-9_]+)").unwrap());

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Base {
    Helm,
    Ansible,
}

impl Base {
    pub fn of_program(name: &str) -> Option<Self> {
        match name {
            "helm-operator" => Some(Self::Helm),
            "ansible-operator" => Some(Self::Ansible),
            _ => None,
        }
    }
}

/// `None` if the image has no watches file.
pub fn read(
    base: Base,
    image: &mut Image,
    launch: &Launch,
    process: &Process,
) -> Result<Option<Vec<Watch>>, Error> {
    let path = process.absolute(process.flag("--watches-file").unwrap_or("watches.yaml"));
    if launch.is_mounted(&path) {
        return Err(Error::Unsuitable(format!("a volume replaces {path}, which says what it does")));
    }
    let found =
        image.remember(&("text", &path), |files| Ok(files.small(&path)?.as_deref().map(text::decoded)))?;
    let Some(mut content): Option<String> = found else { return Ok(None) };
    if base == Base::Ansible {
        let value = |found: &Captures| {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            process.env.get(name).map_or(&found[0], String::as_str).to_owned()
        };
        content = VARIABLE.replace_all(&content, value).into();
    }
    let folders =
        ["PWD", "HOME", "ANSIBLE_ROLES_PATH", "ANSIBLE_COLLECTIONS_PATH"].map(|name| process.env.get(name));
    let question = ("watches", READER_VERSION, base, &path, &content, folders);
    image.remember(&question, |files| watches(base, &content, &path, process, files)).map(Some)
}

fn watches(
    base: Base,
    content: &str,
    path: &str,
    process: &Process,
    files: &mut Files,
) -> Result<Vec<Watch>, Error> {
    let malformed = |cause: &str| Error::Unsuitable(format!("{path} cannot be read: {cause}"));
    let entries = text::yaml(content.as_bytes()).map_err(|cause| malformed(&cause))?;
    let mut watches = Vec::new();
    for entry in entries.as_array().ok_or_else(|| malformed("it is not a list"))? {
        let (group, name) =
            (entry["group"].as_str().unwrap_or_default(), entry["kind"].as_str().unwrap_or_default());
        if !is_literal(name) || !group.is_empty() && !is_literal(group) {
            return Err(malformed("an entry has no plain group and kind"));
        }
        let kind = Kind::new(group, name);
        let steps = match base {
            Base::Helm => helm::steps(entry, &kind, path, process, files)?,
            Base::Ansible => ansible::steps(entry, &kind, path, process, files)?,
        };
        watches.push(Watch { kind, steps });
    }
    Ok(watches)
}
