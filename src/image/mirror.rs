//! Where an image is fetched from: its own registry, or a mirror that the user names.

use std::str::FromStr;

use super::address::Scheme;
use super::reference::{self, DOCKER_HUB, Reference, parse_reference};

/// `[SOURCE=]HOST[/PATH]`: where to find the images of a registry, of a path in it, or of all registries.
#[derive(Clone, Debug, PartialEq)]
pub struct Mirror {
    source: Option<Prefix>,
    target: Prefix,
    scheme: Option<Scheme>,
}

/// A registry, and the first parts of a repository's path, if any.
#[derive(Clone, Debug, PartialEq)]
struct Prefix {
    registry: String,
    path: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub image: Reference,
    /// Set if a mirror was given as a URL.
    pub(super) scheme: Option<Scheme>,
    /// The registry that a mirror stands in for. One mirror may serve several.
    pub(super) upstream: Option<String>,
}

impl Mirror {
    /// The image on the mirror with the longest source that it matches. Of equals, the first is taken.
    pub(super) fn locate(mirrors: &[Self], image: Reference) -> Location {
        let path: Vec<String> = image.repository().split('/').map(Into::into).collect();
        let is_source = |it: &Prefix| it.registry == image.registry() && path.starts_with(&it.path);
        let matching = mirrors.iter().filter(|mirror| mirror.source.as_ref().is_none_or(is_source));
        let Some(mirror) = matching.rev().max_by_key(|mirror| mirror.replaced_parts()) else {
            return Location { image, scheme: None, upstream: None };
        };
        let replaced = mirror.replaced_parts().unwrap_or(0);
        let registry = mirror.target.registry.clone();
        // containerd names the registry to a mirror of all of it. CRI-O, which maps paths, does not.
        let upstream = (replaced == 0 && registry != image.registry()).then(|| image.registry().into());
        let repository = [&mirror.target.path, &path[replaced..]].concat().join("/");
        let image = match image.digest() {
            Some(digest) => Reference::with_digest(registry, repository, digest.into()),
            None => Reference::with_tag(registry, repository, image.tag().unwrap_or("latest").into()),
        };
        Location { image, scheme: mirror.scheme, upstream }
    }

    /// How many parts of a repository's path its source has. `None` for a mirror of all registries.
    fn replaced_parts(&self) -> Option<usize> {
        self.source.as_ref().map(|source| source.path.len())
    }
}

impl FromStr for Mirror {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let prefix = |text: &str| {
            Prefix::parse(text).ok_or("write [SOURCE=]HOST[/PATH], such as quay.io=mirror.example/quay")
        };
        let (source, target) = match text.split_once('=') {
            Some((source, target)) => (Some(prefix(source)?), target),
            None => (None, text),
        };
        // containerd's and Docker's settings give a mirror as a URL.
        let (scheme, target) = match target.split_once("://") {
            Some(("http", rest)) => (Some(Scheme::Http), rest),
            Some(("https", rest)) => (Some(Scheme::Https), rest),
            _ => (None, target),
        };
        Ok(Self { source, target: prefix(target)?, scheme })
    }
}

impl Prefix {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.trim_end_matches('/').split('/');
        let registry = reference::registry(parts.next()?)?;
        let path: Vec<String> = parts.map(Into::into).collect();
        let is_part = |part: &String| parse_reference(&format!("{DOCKER_HUB}/{part}/image")).is_ok();
        path.iter().all(is_part).then_some(Self { registry, path })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(mirrors: &[&str], image: &str) -> Location {
        let mirrors: Vec<Mirror> = mirrors.iter().map(|text| text.parse().unwrap()).collect();
        Mirror::locate(&mirrors, parse_reference(image).unwrap())
    }

    #[test]
    fn the_longest_source_wins() {
        let mirrors = [
            "all.test",
            "second.test",
            "docker.io=https://hub.test:5000/cache/",
            "a.test/b=m.test/team",
            "a.test/b/c=m.test/one",
        ];
        let through = |image: &str| locate(&mirrors, image).image.whole();
        assert_eq!(through("traefik:3"), "hub.test:5000/cache/library/traefik:3");
        assert_eq!(through("a.test/b/c:1"), "m.test/one:1");
        assert_eq!(through("a.test/b/cd:1"), "m.test/team/cd:1");
        assert_eq!(through("a.test/bc:1"), "all.test/bc:1");
    }

    #[test]
    fn only_a_mirror_of_a_whole_other_registry_is_told_which() {
        let upstream = |mirror: &str| locate(&[mirror], "a.test/b:1").upstream;
        assert_eq!(upstream("m.test").unwrap(), "a.test");
        assert_eq!([upstream("a.test/b=m.test/c"), upstream("a.test=http://a.test")], [None, None]);
    }

    #[test]
    fn what_is_no_host_and_path_is_refused() {
        for text in ["", "ftp://m.test", "m.test/../a", "m.test/a:1", "a.test/B=m.test", "=m.test"] {
            assert!(text.parse::<Mirror>().is_err(), "{text}");
        }
    }
}
