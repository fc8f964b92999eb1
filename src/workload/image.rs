//! Container image references, and the versions in their tags.

use itertools::Itertools;
use semver::Version;

/// In the order that they are stacked: `rancher/mirrored-library-traefik`.
const REPACKAGED_PREFIXES: [&str; 4] = ["mirrored-", "hardened-", "dhi-", "library-"];
const REPACKAGED_SUFFIXES: [&str; 2] = ["-fips", "-iamguarded"];

#[derive(Debug, PartialEq)]
pub struct Image<'a> {
    /// With its registry host, if it has one.
    pub repository: &'a str,
    pub tag: Option<&'a str>,
}

/// What a Go program says that it was built from, whatever its image is called.
#[derive(Clone, Debug)]
pub struct GoModule {
    /// Without a major version, such as `/v2`.
    pub path: String,
    /// `None` unless it was built from a release's tag.
    pub version: Option<Version>,
}

impl GoModule {
    pub fn new(path: &str, version: &str) -> Self {
        let without_major = path.rsplit_once("/v").filter(|(_, major)| major.parse::<u32>().is_ok());
        let release = Version::parse(version.trim_start_matches('v')).ok().filter(|it| it.pre.is_empty());
        Self {
            path: without_major.map_or(path, |(path, _)| path).into(),
            version: release.map(|it| Version::new(it.major, it.minor, it.patch)),
        }
    }
}

impl<'a> Image<'a> {
    pub fn parse(reference: &'a str) -> Self {
        let name = reference.split('@').next().unwrap_or(reference);
        match name.rsplit_once(':') {
            // A colon before the last slash is a registry's port.
            Some((repository, tag)) if !tag.contains('/') => Self { repository, tag: Some(tag) },
            _ => Self { repository: name, tag: None },
        }
    }

    /// The repository without its registry.
    pub fn path(&self) -> &'a str {
        match self.repository.split_once('/') {
            Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => path,
            _ => self.repository,
        }
    }

    /// Whether this is the repository `path`: on any host, under any mirror's prefix, or renamed as
    /// a mirror or a rebuild does it.
    pub fn is(&self, path: &str) -> bool {
        let is_path =
            self.repository.strip_suffix(path).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        // A registry with one level of names gets `a/b` as `a-b`.
        is_path || self.plain_name() == path.replace('/', "-")
    }

    /// The repository's last part, without the words that repackagers add.
    pub fn plain_name(&self) -> &'a str {
        let mut name = self.repository.rsplit('/').next().unwrap_or(self.repository);
        for prefix in REPACKAGED_PREFIXES {
            name = name.strip_prefix(prefix).unwrap_or(name);
        }
        for suffix in REPACKAGED_SUFFIXES {
            name = name.strip_suffix(suffix).unwrap_or(name);
        }
        name
    }

    /// The upstream release. It may follow a word, as in `nginx-1.9.6-hardened1`.
    pub fn version(&self) -> Option<Version> {
        let tag = self.tag?;
        let after_word = || {
            let (word, rest) = tag.split_once('-')?;
            // `alpine-3.19` is the version of something else.
            self.plain_name().split('-').contains(&word).then(|| parse_version(rest))?
        };
        parse_version(tag).or_else(after_word)
    }
}

/// Reads `1.2.3`, `v1.2` and `1.2.3-rc.1`. A suffix is dropped, because distributions put their
/// own there. A tag such as `1` or `20240131` says too little, and gives nothing.
pub fn parse_version(text: &str) -> Option<Version> {
    let numbers = text.trim_start_matches('v').split(['-', '+', '_']).next()?;
    let numbers: Vec<u64> = numbers.split('.').map(|n| n.parse().ok()).collect::<Option<_>>()?;
    match numbers[..] {
        [major, minor] => Some(Version::new(major, minor, 0)),
        [major, minor, patch, ..] => Some(Version::new(major, minor, patch)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_not_a_tag_and_a_digest_is_not_a_version() {
        assert_eq!(Image::parse("host:5000/a/b@sha256:12"), Image { repository: "host:5000/a/b", tag: None });
        assert_eq!(Image::parse("a/b:v1.2.3@sha256:12").tag, Some("v1.2.3"));
    }

    #[test]
    fn a_path_matches_whole_segments() {
        assert!(Image::parse("mirror.test/cache/a/b:1").is("a/b"));
        assert!(!Image::parse("not-a/b:1").is("a/b"));
    }

    #[test]
    fn a_repackaged_name_matches_and_a_longer_one_does_not() {
        assert!(Image::parse("rancher/mirrored-library-b:1").is("b"));
        assert!(Image::parse("rancher/mirrored-a-b:1").is("a/b"));
        assert!(Image::parse("host.test/hardened-b-fips").is("b"));
        assert!(!Image::parse("rancher/mirrored-a-b-webhook:1").is("a/b"));
        assert!(!Image::parse("other/b:1").is("a/b"));
    }

    #[test]
    fn a_version_may_follow_a_word_of_the_name() {
        let version = |reference| Image::parse(reference).version();
        assert_eq!(version("a/nginx-controller:nginx-1.9.6-hardened1"), Some(Version::new(1, 9, 6)));
        assert_eq!(version("a/nginx-controller:alpine-3.19.1"), None);
    }

    #[test]
    fn only_a_release_is_a_modules_version() {
        let version = |text| GoModule::new("a.test/b", text).version;
        assert_eq!(version("v2.1.0+dirty"), Some(Version::new(2, 1, 0)));
        assert_eq!(version("v0.0.0-20250101000000-0123456789ab"), None);
        assert_eq!(version("(devel)"), None);
    }

    #[test]
    fn tags_give_versions() {
        assert_eq!(parse_version("v1.17.0-rhel8"), Some(Version::new(1, 17, 0)));
        assert_eq!(parse_version("3.1"), Some(Version::new(3, 1, 0)));
        assert_eq!(parse_version("latest"), None);
        assert_eq!(parse_version("1234567"), None);
    }
}
