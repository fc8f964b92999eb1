//! Image names: as a Pod's spec has them, and as its status has them.

use std::sync::LazyLock;

pub use oci_spec::distribution::Reference;
use regex::Regex;

use super::digest::Digest;
use super::error::Error;

pub const DOCKER_HUB: &str = "docker.io";

const MAX_REPOSITORY_BYTES: usize = 255;

/// The repository, tag and digest. The pattern of `oci-spec` allows Unicode in a tag, and so
/// takes longer to compile than all the rest of a cached run.
static AFTER_REGISTRY: LazyLock<Regex> = LazyLock::new(|| {
    let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
    Regex::new(&format!(r"^({part}(?:/{part})*)(?::((?-u:\w[\w.-]{{0,127}})))?(?:@(.+))?$")).unwrap()
});

/// `[HOST/]REPOSITORY[:TAG][@DIGEST]`, with Docker's defaults.
pub fn parse_reference(text: &str) -> Result<Reference, Error> {
    let (host, rest) = split_registry(text).unwrap_or((DOCKER_HUB, text));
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

/// `None` for a short name, which has no registry.
fn split_registry(name: &str) -> Option<(&str, &str)> {
    let is_host =
        |first: &str| first == "localhost" || first.contains(|c: char| ".:".contains(c) || c.is_uppercase());
    name.split_once('/').filter(|(first, _)| is_host(first))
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

/// What a container's `imageID` says of the image that runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Running {
    /// The digest of an index or a manifest, which can be pulled, and a name that the node has for it.
    Manifest { digest: Digest, repository: String },
    /// The digest of the config, for an image that was loaded onto the node. It can only be compared.
    Config(Digest),
}

impl Running {
    pub fn parse(image_id: &str) -> Option<Self> {
        let image_id = image_id.split_once("://").map_or(image_id, |(_runtime, rest)| rest);
        match image_id.rsplit_once('@') {
            Some((repository, digest)) => {
                Some(Self::Manifest { digest: Digest::parse(digest)?, repository: repository.into() })
            }
            None => Digest::parse(image_id).map(Self::Config),
        }
    }

    /// Where the node found an image whose `name` has no registry, if not on Docker Hub: CRI-O has
    /// aliases and registries to search. Any other name outranks the node's, which may be made up.
    pub(super) fn found_elsewhere(&self, name: &str) -> Option<Reference> {
        let Self::Manifest { digest, repository } = self else { return None };
        let found = parse_reference(&format!("{repository}@{digest}")).ok()?;
        (split_registry(name).is_none() && found.registry() != DOCKER_HUB).then_some(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_what_it_does_to_oci_spec() {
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
    fn an_image_id_without_a_repository_is_a_config() {
        let digest = Digest::of(b"");
        let parse = |prefix: &str| Running::parse(&format!("{prefix}{digest}"));
        let manifest = Running::Manifest { digest: digest.clone(), repository: "a.test/b".into() };
        assert_eq!(parse("docker-pullable://a.test/b@"), Some(manifest));
        assert_eq!(parse("docker://"), Some(Running::Config(digest.clone())));
        assert_eq!(parse(""), Some(Running::Config(digest.clone())));
        assert_eq!(Running::parse(""), None);
    }

    #[test]
    fn only_a_short_name_is_looked_for_where_the_node_found_it() {
        let registry = |name: &str, on_node: &str| {
            let running = Running::parse(&format!("{on_node}@{}", Digest::of(b""))).unwrap();
            running.found_elsewhere(name).map(|found| found.registry().to_owned())
        };
        assert_eq!(registry("team/op:1", "a.test/team/op").unwrap(), "a.test");
        assert_eq!(registry("docker.io/team/op:1", "a.test/team/op"), None);
        assert_eq!(registry("team/op:1", "docker.io/library/import-2026-01-01"), None);
    }
}
