//! Reads the files of `--manifests` and `--with` that would be applied.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::files::{files, has_extension, label, text};
use super::options::GrantInput;
use crate::manifests::{self, Focus, Manifests, Parsed, Sieve};
use crate::olm;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Kustomization {
    resources: Vec<String>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

pub fn read(grants: &GrantInput, namespace: &str, focus: Focus) -> anyhow::Result<Manifests> {
    let (mut manifests, mut sieve) = (Manifests::default(), Sieve::new(focus));
    for path in grants.manifests() {
        let mut parsed = Vec::new();
        for file in applied_files(path, &mut Vec::new())? {
            parsed.push(
                manifests::parse(&label(&file), &text(&file)?, &mut sieve).map_err(anyhow::Error::msg)?,
            );
        }
        apply(&mut manifests, &label(path), parsed, namespace)?;
    }
    if let GrantInput::Offline(offline) = grants {
        manifests.minor = offline.minor;
        if let Some(folder) = &offline.kustomization {
            let name = format!("kubectl kustomize {}", folder.display());
            let parsed = manifests::parse(&name, &kustomized(&name, folder)?, &mut sieve)
                .map_err(anyhow::Error::msg)?;
            apply(&mut manifests, &format!("the output of {name}"), vec![parsed], namespace)?;
        }
    }
    manifests.specs = sieve.specs;
    Ok(manifests)
}

fn apply(manifests: &mut Manifests, name: &str, files: Vec<Parsed>, namespace: &str) -> anyhow::Result<()> {
    // A failed `helm template` leaves an empty pipe.
    if files.iter().all(Parsed::is_empty) {
        bail!("{name} holds no Kubernetes object");
    }
    let others = files.iter().flat_map(|file| &file.others);
    manifests.dropped.extend(others.filter_map(|other| other.known_kind()));
    manifests.dropped_accounts.extend(files.iter().flat_map(|file| &file.other_accounts).cloned());
    manifests.apply(olm::objects_of(files, namespace), namespace);
    Ok(())
}

/// What `kubectl kustomize` makes of a folder.
fn kustomized(name: &str, folder: &Path) -> anyhow::Result<String> {
    let output = Command::new("kubectl").args(["kustomize", "--"]).arg(folder).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("-k runs {name}, which cannot be started"))?;
    if !output.status.success() {
        bail!("{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    crate::yaml::read_text(output.stdout.as_slice()).with_context(|| name.to_owned())
}

/// Where a folder has a kustomization, that decides. `entered` are those that led here.
fn applied_files(path: &Path, entered: &mut Vec<PathBuf>) -> anyhow::Result<Vec<PathBuf>> {
    let is_kustomization = |file: &Path| KUSTOMIZATIONS.iter().any(|name| file.ends_with(name));
    let found =
        files(path, &[], |file| has_extension(file, &["yaml", "yml", "json"]) || is_kustomization(file))?;
    let mut kustomizations: Vec<&PathBuf> = found.iter().filter(|file| is_kustomization(file)).collect();
    kustomizations.sort_by_key(|file| file.components().count());
    let is_within =
        |file: &Path, folders: &HashSet<&Path>| file.ancestors().any(|folder| folders.contains(folder));
    let (mut decided, mut listed) = (HashSet::new(), Vec::new());
    for kustomization in kustomizations {
        // One that lies below another counts only if that one lists it.
        if !is_within(kustomization, &decided) {
            let folder = kustomization.parent().unwrap_or(Path::new(""));
            decided.insert(folder);
            listed.extend(listed_files(kustomization, folder, entered)?);
        }
    }
    Ok(found.iter().filter(|file| !is_within(file, &decided)).cloned().chain(listed).collect())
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
