//! Reads the files of `--manifests` and `--with` that would be applied.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::files::{files, has_extension, label, text};
use crate::manifests::{self, Manifests, Object};
use crate::olm;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Kustomization {
    resources: Vec<String>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

pub fn read(paths: &[PathBuf], namespace: &str) -> anyhow::Result<Manifests> {
    let mut manifests = Manifests::default();
    for path in paths {
        let mut parsed = Vec::new();
        for file in applied_files(path, &mut Vec::new())? {
            parsed.push(manifests::parse(&label(&file), &text(&file)?).map_err(anyhow::Error::msg)?);
        }
        // A failed `helm template` leaves an empty pipe.
        if parsed.iter().all(|file| file.is_empty()) {
            bail!("{} holds no Kubernetes object", label(path));
        }
        manifests.apply(olm::objects_of(parsed, namespace), namespace);
    }
    Ok(manifests)
}

/// What `kubectl kustomize` makes of a folder.
pub fn kustomized(folder: &Path) -> anyhow::Result<Vec<Object>> {
    let name = format!("kubectl kustomize {}", folder.display());
    let output = Command::new("kubectl").args(["kustomize", "--"]).arg(folder).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("-k runs {name}, which cannot be started"))?;
    if !output.status.success() {
        bail!("{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    let parsed = manifests::parse(&name, &crate::yaml::read_text(output.stdout.as_slice())?)
        .map_err(anyhow::Error::msg)?;
    if parsed.is_empty() {
        bail!("{name} prints no Kubernetes object");
    }
    Ok(parsed.objects)
}

/// Where a folder has a kustomization, that decides. `entered` are those that led here.
fn applied_files(path: &Path, entered: &mut Vec<PathBuf>) -> anyhow::Result<Vec<PathBuf>> {
    let is_kustomization = |file: &Path| KUSTOMIZATIONS.iter().any(|name| file.ends_with(name));
    let mut found =
        files(path, &[], |file| has_extension(file, &["yaml", "yml", "json"]) || is_kustomization(file))?;
    let mut kustomizations: Vec<PathBuf> =
        found.iter().filter(|file| is_kustomization(file)).cloned().collect();
    kustomizations.sort_by_key(|file| file.components().count());
    let mut listed = Vec::new();
    for kustomization in kustomizations {
        // One that lies below another counts only if that one lists it.
        if found.contains(&kustomization) {
            let folder = kustomization.parent().unwrap_or(Path::new(""));
            found.retain(|file| !file.starts_with(folder));
            listed.extend(listed_files(&kustomization, folder, entered)?);
        }
    }
    Ok([found, listed].concat())
}

/// A kustomization that does more than list local files takes kustomize itself.
fn listed_files(file: &Path, folder: &Path, entered: &mut Vec<PathBuf>) -> anyhow::Result<Vec<PathBuf>> {
    let options = crate::yaml::options(serde_saphyr::DuplicateKeyPolicy::LastWins);
    let kustomization: Kustomization =
        serde_saphyr::from_str_with_options(&text(file)?, options).with_context(|| label(file))?;
    let changes =
        kustomization.others.keys().find(|key| !["apiVersion", "kind", "metadata"].contains(&key.as_str()));
    let missing = kustomization.resources.iter().find(|resource| !folder.join(resource).exists());
    let cause = match (changes, missing) {
        (Some(key), _) => Some(format!("its `{key}` changes what is applied")),
        (_, Some(resource)) => Some(format!("it lists {resource}, which is no local file")),
        _ => None,
    };
    if let Some(cause) = cause {
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        bail!(
            "{} is a kustomization, and {cause}. Pass -k {}, which runs kubectl kustomize",
            label(file),
            folder.display()
        );
    }
    let identity = file.canonicalize()?;
    if entered.contains(&identity) {
        bail!("{} is a kustomization that lists itself", label(file));
    }
    entered.push(identity);
    let mut listed = Vec::new();
    for resource in &kustomization.resources {
        listed.extend(applied_files(&folder.join(resource), entered)?);
    }
    entered.pop();
    Ok(listed)
}
