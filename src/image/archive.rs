//! Images on disk: what `docker save` writes, and OCI layouts as a folder or a tar.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use oci_spec::image::{Descriptor, ImageIndex};
use serde::Deserialize;

use super::cache::Cache;
use super::digest::Digest;
use super::error::Error;
use super::files::{Files, Layers};
use super::layer;
use super::limits::Deadline;
use super::manifest::{self, ConfigFile, Document};
use super::opened::Image;
use super::reference::{Reference, parse_reference};
use super::store::{Store, blob_path};

const NAME_ANNOTATIONS: [&str; 2] = ["io.containerd.image.name", "org.opencontainers.image.ref.name"];

pub struct Archive {
    store: Store,
    images: Vec<Listed>,
}

struct Listed {
    /// Whole references, or bare tags.
    names: Vec<String>,
    parts: Parts,
}

enum Parts {
    Saved(Saved),
    Layout(Digest),
}

/// An entry of Docker's `manifest.json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Saved {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Option<Vec<String>>,
}

pub fn is_layout(folder: &Path) -> bool {
    folder.join("oci-layout").is_file()
        || folder.join("repositories").is_file() && folder.join("manifest.json").is_file()
}

impl Archive {
    pub fn of_folder(path: &Path) -> Result<Self, Error> {
        Self::list(Store::Folder(path.into()))
    }

    pub fn of_file(file: File) -> Result<Self, Error> {
        Self::list(Store::of_file(file)?)
    }

    pub fn of_stream(input: impl Read) -> Result<Self, Error> {
        Self::list(Store::of_stream(input)?)
    }

    fn list(store: Store) -> Result<Self, Error> {
        // Where both are present, Docker's is the more reliable.
        let images = if let Some(bytes) = store.document("manifest.json")? {
            let saved: Vec<Saved> = manifest::parse("manifest.json", &bytes)?;
            let listed = |it: Saved| Listed {
                names: it.repo_tags.clone().unwrap_or_default(),
                parts: Parts::Saved(it),
            };
            saved.into_iter().map(listed).collect()
        } else if let Some(bytes) = store.document("index.json")? {
            list_layout(&bytes)?
        } else {
            let advice =
                "Use `docker save`, not `docker export`; if it holds logs, unpack it and name the folder";
            return Err(Error::Unsuitable(format!("it is an archive, but no image. {advice}")));
        };
        Ok(Self { store, images })
    }

    pub fn names(&self) -> Vec<&str> {
        self.images
            .iter()
            .map(|image| image.names.first().map_or("an untagged image", String::as_str))
            .collect()
    }

    /// The image with this name, else the only one from the same repository.
    pub fn find(&self, name: &str) -> Option<usize> {
        let wanted = parse_reference(name).ok()?;
        let only = |is_match: &dyn Fn(&str) -> bool| {
            self.images
                .iter()
                .positions(|image| image.names.iter().any(|name| is_match(name)))
                .exactly_one()
                .ok()
        };
        let is_from_repository = |it: &Reference| it.repository() == wanted.repository();
        only(&|name| {
            parse_reference(name).is_ok_and(|it| is_from_repository(&it) && it.tag() == wanted.tag())
        })
        .or_else(|| only(&|name| parse_reference(name).is_ok_and(|it| is_from_repository(&it))))
        // A layout may name its images by their tags alone. That tells them apart, but a sidecar may share one.
        .or_else(|| only(&|name| self.images.len() > 1 && wanted.tag() == Some(name)))
    }

    /// One of the images, by its place in [`Self::names`], for nodes of these architectures or of any.
    pub fn open(&self, index: usize, architectures: &[String]) -> Result<Image<'_>, Error> {
        let (config_bytes, members) = match &self.images[index].parts {
            Parts::Saved(saved) => {
                let bytes = self.store.document(&saved.config)?.ok_or_else(|| missing(&saved.config))?;
                // The config is named for its digest, in every form of the archive.
                let hex =
                    layer::base_name(&saved.config).trim_start_matches("sha256:").trim_end_matches(".json");
                if let Some(digest) = Digest::parse(&format!("sha256:{hex}")) {
                    digest.verify(&bytes)?;
                }
                (bytes, saved.layers.clone().unwrap_or_default())
            }
            Parts::Layout(digest) => self.layout_parts(digest, architectures)?,
        };
        manifest::check_layer_count(members.len())?;
        let file: ConfigFile = manifest::parse("config", &config_bytes)?;
        let digests = file.rootfs.diff_ids.unwrap_or_default();
        if digests.len() != members.len() {
            return Err(Error::Damaged(
                "its config and its manifest differ in their number of layers".into(),
            ));
        }
        let layers = Stored { store: &self.store, layers: members.into_iter().zip(digests).collect() };
        let digest = Digest::of(&config_bytes);
        Ok(Image {
            digest: digest.clone(),
            config: file.config.unwrap_or_default(),
            stands_in_for: None,
            files: Files::new(Box::new(layers), Deadline::start()),
            config_digest: digest,
            // A file that the user names is read each time.
            cache: Cache::default(),
        })
    }

    /// The config's bytes, and the member that holds each layer.
    fn layout_parts(&self, top: &Digest, architectures: &[String]) -> Result<(Vec<u8>, Vec<String>), Error> {
        let document = |digest: &Digest| -> Result<Option<Document>, Error> {
            self.store.blob(digest)?.map(|bytes| manifest::parse("manifest", &bytes)).transpose()
        };
        let top = match self.store.document("index.json")? {
            Some(index) if Digest::of(&index) == *top => manifest::parse("index.json", &index)?,
            _ => document(top)?.ok_or_else(|| missing(top.short()))?,
        };
        let manifest = manifest::choose(top, None, architectures, document)?;
        let config = &manifest.config.digest;
        let bytes = self.store.blob(config)?.ok_or_else(|| missing(config.short()))?;
        Ok((bytes, manifest.layers.iter().map(|layer| blob_path(&layer.digest)).collect()))
    }
}

/// An index whose entries have no names is one image, in its platforms.
fn list_layout(index: &[u8]) -> Result<Vec<Listed>, Error> {
    let parsed: ImageIndex = manifest::parse("index.json", index)?;
    let entries = parsed.manifests();
    let names = |entry: &Descriptor| -> Vec<String> {
        NAME_ANNOTATIONS.iter().filter_map(|key| entry.annotations().as_ref()?.get(*key).cloned()).collect()
    };
    if entries.iter().map(names).all_equal() {
        let names = entries.first().map(names).unwrap_or_default();
        return Ok(vec![Listed { names, parts: Parts::Layout(Digest::of(index)) }]);
    }
    let mut by_digest: BTreeMap<Digest, Vec<String>> = BTreeMap::new();
    for entry in entries {
        by_digest.entry(manifest::digest_of(entry)?).or_default().extend(names(entry));
    }
    Ok(by_digest.into_iter().map(|(digest, names)| Listed { names, parts: Parts::Layout(digest) }).collect())
}

fn missing(member: &str) -> Error {
    Error::Damaged(format!("{member} is missing from it"))
}

struct Stored<'a> {
    store: &'a Store,
    /// Each layer's member, and its digest once decompressed, which every kind of archive states.
    layers: Vec<(String, Digest)>,
}

impl Layers for Stored<'_> {
    fn count(&self) -> usize {
        self.layers.len()
    }

    fn open(&mut self, index: usize) -> Result<Box<dyn Read + '_>, Error> {
        let (name, digest) = &self.layers[index];
        let member = self.store.member(name)?.ok_or_else(|| missing(name))?;
        Ok(Box::new(digest.verifying(layer::decompressed(member)?)))
    }
}
