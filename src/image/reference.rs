//! Image names: as a Pod's spec has them, as its status has them, and as a mirror changes them.

use std::str::FromStr;
use std::sync::LazyLock;

pub use oci_client::Reference;
use regex::Regex;

use super::digest::Digest;
use super::error::Error;

pub const DOCKER_HUB: &str = "docker.io";

const MAX_REPOSITORY_BYTES: usize = 255;

/// The repository, tag and digest. The OCI client's own pattern allows Unicode in a tag, and so
/// takes longer to compile than all the rest of a cached run.
static AFTER_REGISTRY: LazyLock<Regex> = LazyLock::new(|| {
    let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
    Regex::new(&format!(r"^({part}(?:/{part})*)(?::((?-u:\w[\w.-]{{0,127}})))?(?:@(.+))?$")).unwrap()
});

/// `[HOST/]REPOSITORY[:TAG][@DIGEST]`, with Docker's defaults.
pub fn parse_reference(text: &str) -> Result<Reference, Error> {
    let is_host =
        |first: &str| first == "localhost" || first.contains(|c: char| ".:".contains(c) || c.is_uppercase());
    let (host, rest) = text.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or((DOCKER_HUB, text));
    let host = registry(host).ok_or(Error::Reference)?;
    let found = AFTER_REGISTRY.captures(rest).filter(|found| found[1].len() <= MAX_REPOSITORY_BYTES);
    let found = found.ok_or(Error::Reference)?;
    let is_official = host == DOCKER_HUB && !found[1].contains('/');
    let repository = if is_official { format!("library/{}", &found[1]) } else { found[1].into() };
    let [tag, digest] = [2, 3].map(|group| found.get(group).map(|part| part.as_str().to_owned()));
    match (tag, digest) {
        (_, Some(digest)) if Digest::parse(&digest).is_none() => Err(Error::Reference),
        (Some(tag), Some(digest)) => Ok(Reference::with_tag_and_digest(host, repository, tag, digest)),
        (None, Some(digest)) => Ok(Reference::with_digest(host, repository, digest)),
        (tag, None) => Ok(Reference::with_tag(host, repository, tag.unwrap_or("latest".into()))),
    }
}

/// `HOST[:PORT]` in lower case, with one name for Docker Hub.
pub fn registry(text: &str) -> Option<String> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || ".-:[]".contains(c);
    if text.starts_with('.')
        || !text.chars().all(is_legal)
        || reqwest::Url::parse(&format!("https://{text}/")).is_err()
    {
        return None;
    }
    let text = text.to_ascii_lowercase();
    let is_hub = ["index.docker.io", "registry-1.docker.io"].contains(&text.as_str());
    Some(if is_hub { DOCKER_HUB.into() } else { text })
}

/// `[REGISTRY=]HOST[/PREFIX]`: where to find the images of one registry, or of all.
#[derive(Clone, Debug, PartialEq)]
pub struct Mirror {
    of: Option<String>,
    registry: String,
    /// Empty, or with a slash at its end.
    prefix: String,
}

impl Mirror {
    /// The same image on the first mirror of its registry, else on the first mirror of all.
    pub fn apply(mirrors: &[Self], image: Reference) -> Reference {
        let of_registry = mirrors.iter().find(|mirror| mirror.of.as_deref() == Some(image.registry()));
        let Some(mirror) = of_registry.or_else(|| mirrors.iter().find(|mirror| mirror.of.is_none())) else {
            return image;
        };
        let (registry, repository) =
            (mirror.registry.clone(), format!("{}{}", mirror.prefix, image.repository()));
        match image.digest() {
            Some(digest) => Reference::with_digest(registry, repository, digest.into()),
            None => Reference::with_tag(registry, repository, image.tag().unwrap_or("latest").into()),
        }
    }
}

impl FromStr for Mirror {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "write [REGISTRY=]HOST[/PREFIX], such as quay.io=mirror.example/quay".to_owned();
        let (of, target) = match text.split_once('=') {
            Some((of, target)) => (Some(registry(of).ok_or_else(malformed)?), target),
            None => (None, text),
        };
        // containerd's and Docker's settings give a mirror as a URL.
        let target =
            target.trim_start_matches("https://").trim_start_matches("http://").trim_end_matches('/');
        let (host, prefix) = match target.split_once('/') {
            Some((host, path)) if parse_reference(&format!("{DOCKER_HUB}/{path}/image")).is_ok() => {
                (host, format!("{path}/"))
            }
            Some(_) => return Err(malformed()),
            None => (target, String::new()),
        };
        Ok(Self { of, registry: registry(host).ok_or_else(malformed)?, prefix })
    }
}

/// What a container's `imageID` says of the image that runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Running {
    /// The digest of an index or a manifest, which can be pulled.
    Manifest(Digest),
    /// The digest of the config, for an image that was loaded onto the node. It can only be compared.
    Config(Digest),
}

impl Running {
    /// The repository in an `imageID` is any name that the node knows, so only the digest is used.
    pub fn parse(image_id: &str) -> Option<Self> {
        match image_id.rsplit_once('@') {
            Some((_, digest)) => Digest::parse(digest).map(Self::Manifest),
            None => Digest::parse(image_id.trim_start_matches("docker://")).map(Self::Config),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_what_it_does_to_the_oci_client() {
        let pinned = ["a.test/b@", "a.test/b:1@"].map(|name| format!("{name}{}", Digest::of(b"")));
        let names = ["a", "a:1.0_B", "a/b--c", "index.docker.io/a", "localhost/a", "a:5000/b/c__d:e"];
        for name in names.into_iter().chain(pinned.iter().map(String::as_str)) {
            assert_eq!(parse_reference(name), Ok(name.parse().unwrap()), "{name}");
        }
    }

    #[test]
    fn nothing_can_be_slipped_into_a_url() {
        for text in [
            "",
            "./image.tar",
            "a.test/../b",
            "a.test/b?c",
            "a.test/b:../c",
            "u:p@a.test/b",
            "a.test#/b",
            "a:b/c",
            "a/B",
        ] {
            assert_eq!(parse_reference(text), Err(Error::Reference), "{text}");
        }
    }

    #[test]
    fn a_registrys_own_mirror_comes_before_the_general_one() {
        let mirrors =
            ["all.test", "docker.io=https://hub.test:5000/cache/"].map(|text| text.parse().unwrap());
        let through = |text: &str| Mirror::apply(&mirrors, parse_reference(text).unwrap()).whole();
        assert_eq!(through("traefik:3"), "hub.test:5000/cache/library/traefik:3");
        assert_eq!(through("a.test/b/c:1"), "all.test/b/c:1");
    }

    #[test]
    fn an_image_id_without_a_repository_is_a_config() {
        let digest = Digest::of(b"");
        let parse = |prefix: &str| Running::parse(&format!("{prefix}{digest}"));
        assert_eq!(parse("docker-pullable://a.test/b@"), Some(Running::Manifest(digest.clone())));
        assert_eq!(parse("docker://"), Some(Running::Config(digest.clone())));
        assert_eq!(parse(""), Some(Running::Config(digest.clone())));
        assert_eq!(Running::parse(""), None);
    }
}
