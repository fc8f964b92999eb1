//! Indexes, manifests and configs, in their OCI and Docker forms, and the choice of a platform.

use oci_spec::image::{Descriptor, ImageIndex, ImageManifest, Os};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::error::Error;
use super::limits;

pub const MEDIA_TYPES: [&str; 4] = [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
];
const CONFIG_TYPES: [&str; 2] =
    ["application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"];

/// What a tag or a digest leads to. Its fields tell which, since it need not state its media type.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Document {
    Image(Box<ImageManifest>),
    Index(Box<ImageIndex>),
}

/// A container image's manifest, once it is checked.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Manifest {
    pub config: Blob,
    /// The lowest comes first.
    pub layers: Vec<Blob>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Blob {
    pub digest: Digest,
    pub size: u64,
}

/// How an image starts.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Config {
    pub entrypoint: Option<Vec<String>>,
    pub cmd: Option<Vec<String>>,
    pub env: Option<Vec<String>>,
    pub working_dir: Option<String>,
}

#[derive(Deserialize)]
pub struct ConfigFile {
    pub config: Option<Config>,
    #[serde(default)]
    pub rootfs: RootFs,
}

#[derive(Default, Deserialize)]
pub struct RootFs {
    /// The digests of the layers once they are decompressed.
    pub diff_ids: Option<Vec<Digest>>,
}

impl Config {
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env.iter().flatten().filter_map(|pair| pair.split_once('='))
    }
}

pub fn parse<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T, Error> {
    // serde's own message would quote the input.
    serde_json::from_slice(bytes)
        .map_err(|_| Error::Damaged(format!("its {what} is not in OCI's or Docker's current format")))
}

pub fn check_layer_count(count: usize) -> Result<(), Error> {
    if count > limits::LAYERS {
        return Err(limits::too_many("layers", limits::LAYERS));
    }
    Ok(())
}

/// The Linux image under `top` for one of `architectures`, or for any if that is empty: the one whose
/// config is `running` if there is one, else amd64, else arm64. `fetch` gives `None` for a manifest
/// that is absent, as other platforms' are in an archive.
pub fn choose(
    top: Document,
    running: Option<&Digest>,
    architectures: &[String],
    mut fetch: impl FnMut(&Digest) -> Result<Option<Document>, Error>,
) -> Result<Manifest, Error> {
    let mut pending = match top {
        Document::Image(manifest) => return image(&manifest),
        Document::Index(index) => candidates(&index, architectures),
    };
    let mut first = None;
    for _ in 0..limits::MANIFESTS {
        let Some(entry) = pending.pop() else { break };
        let manifest = match fetch(&digest_of(&entry)?)? {
            Some(Document::Index(index)) => {
                pending.extend(candidates(&index, architectures));
                continue;
            }
            Some(Document::Image(manifest)) if is_image(&manifest) => image(&manifest)?,
            _ => continue,
        };
        if running.is_none_or(|digest| *digest == manifest.config.digest) {
            return Ok(manifest);
        }
        first.get_or_insert(manifest);
    }
    match first {
        Some(manifest) => Ok(manifest),
        None if !pending.is_empty() => Err(limits::too_many("manifests to search", limits::MANIFESTS)),
        None if architectures.is_empty() => Err(Error::Unsuitable("it has no image for Linux".into())),
        None => Err(Error::Unsuitable(format!(
            "it has no image for Linux on {}, which the Pod selects",
            architectures.join(" or ")
        ))),
    }
}

/// The entries that the nodes can run, with the best last. Attestations have the system `unknown`.
fn candidates(index: &ImageIndex, architectures: &[String]) -> Vec<Descriptor> {
    let mut ranked = Vec::new();
    for entry in index.manifests().iter().filter(|entry| MEDIA_TYPES.contains(&entry.media_type().as_ref())) {
        let Some(platform) = entry.platform() else {
            // A runtime takes an entry that names the node's platform before one that names none.
            ranked.push((if architectures.is_empty() { 1 } else { 4 }, entry));
            continue;
        };
        let architecture = platform.architecture().to_string();
        if *platform.os() == Os::Linux && (architectures.is_empty() || architectures.contains(&architecture))
        {
            let rank = match architecture.as_str() {
                "amd64" => 0,
                "arm64" => 2,
                _ => 3,
            };
            ranked.push((rank, entry));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().rev().map(|(_, entry)| entry.clone()).collect()
}

fn is_image(manifest: &ImageManifest) -> bool {
    CONFIG_TYPES.contains(&manifest.config().media_type().as_ref())
}

fn image(manifest: &ImageManifest) -> Result<Manifest, Error> {
    if !is_image(manifest) {
        return Err(Error::Unsuitable("it is an artifact such as a chart, not a container image".into()));
    }
    check_layer_count(manifest.layers().len())?;
    let blob = |it: &Descriptor| Ok(Blob { digest: digest_of(it)?, size: it.size() });
    let layers: Result<_, Error> = manifest.layers().iter().map(blob).collect();
    Ok(Manifest { config: blob(manifest.config())?, layers: layers? })
}

pub fn digest_of(descriptor: &Descriptor) -> Result<Digest, Error> {
    Digest::parse(descriptor.digest().as_ref())
        .ok_or_else(|| Error::Damaged("it has a digest that is not SHA-256 or SHA-512".into()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn index(platforms: &[&str]) -> Value {
        let entry = |platform: &&str| {
            let described = platform.split_once('/').map(|(os, cpu)| json!({"os": os, "architecture": cpu}));
            let digest = Digest::of(platform.as_bytes());
            json!({"mediaType": MEDIA_TYPES[1], "digest": digest, "size": 1, "platform": described})
        };
        json!({"schemaVersion": 2, "manifests": platforms.iter().map(entry).collect::<Vec<_>>()})
    }

    fn manifest(config: &Digest, media_type: &str) -> Value {
        json!({"schemaVersion": 2, "config": {"mediaType": media_type, "digest": config, "size": 1}, "layers": []})
    }

    fn chosen(platforms: &[&str], running: Option<&str>) -> Result<Digest, Error> {
        chosen_for(&[], platforms, running)
    }

    /// Each platform's config has the digest of its name. The entry `nested` is an index.
    fn chosen_for(nodes: &[&str], platforms: &[&str], running: Option<&str>) -> Result<Digest, Error> {
        let nodes: Vec<String> = nodes.iter().map(ToString::to_string).collect();
        let fetch = |digest: &Digest| {
            let manifest = manifest(digest, CONFIG_TYPES[0]);
            let document = if *digest == Digest::of(b"nested") { index(&["linux/amd64"]) } else { manifest };
            Ok(serde_json::from_value(document).ok())
        };
        let running = running.map(|platform| Digest::of(platform.as_bytes()));
        let top = serde_json::from_value(index(platforms)).unwrap();
        choose(top, running.as_ref(), &nodes, fetch).map(|manifest| manifest.config.digest)
    }

    #[test]
    fn amd64_is_preferred_and_attestations_are_skipped() {
        let platforms = ["unknown/unknown", "windows/amd64", "linux/arm64", "linux/amd64"];
        assert_eq!(chosen(&platforms, None), Ok(Digest::of(b"linux/amd64")));
        assert_eq!(chosen(&platforms[..3], None), Ok(Digest::of(b"linux/arm64")));
        assert!(matches!(chosen(&platforms[..2], None), Err(Error::Unsuitable(_))));
    }

    #[test]
    fn the_nodes_architectures_narrow_the_choice() {
        let platforms = ["no platform", "linux/amd64", "linux/s390x", "linux/arm64"];
        assert_eq!(chosen_for(&["s390x"], &platforms, None), Ok(Digest::of(b"linux/s390x")));
        assert_eq!(chosen_for(&["s390x", "arm64"], &platforms, None), Ok(Digest::of(b"linux/arm64")));
        let error = chosen_for(&["arm64"], &["nested", "linux/amd64"], None).unwrap_err();
        assert!(error.to_string().contains("no image for Linux on arm64"));
    }

    #[test]
    fn indexes_nest() {
        assert_eq!(chosen(&["nested"], None), Ok(Digest::of(b"linux/amd64")));
    }

    #[test]
    fn the_config_that_runs_picks_its_platform() {
        let platforms = ["linux/amd64", "linux/arm64"];
        assert_eq!(chosen(&platforms, Some("linux/arm64")), Ok(Digest::of(b"linux/arm64")));
        assert_eq!(chosen(&platforms, Some("another")), Ok(Digest::of(b"linux/amd64")));
    }

    #[test]
    fn a_chart_is_not_an_image() {
        let chart = manifest(&Digest::of(b""), "application/vnd.cncf.helm.config.v1+json");
        let error = image(&serde_json::from_value(chart).unwrap()).unwrap_err();
        assert!(error.to_string().contains("not a container image"));
    }

    #[test]
    fn a_search_that_is_cut_short_names_the_limit() {
        let error = |count| {
            let top = serde_json::from_value(index(&vec!["linux/amd64"; count])).unwrap();
            choose(top, None, &[], |_| Ok(None)).unwrap_err().to_string()
        };
        assert!(error(limits::MANIFESTS).contains("no image for Linux"));
        assert!(error(limits::MANIFESTS + 1).contains("limit of 16 manifests"));
    }
}
