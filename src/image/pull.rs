//! From an image's name, and what its Pods report, to the image on its registry.

use std::io::Read;
use std::sync::Once;

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::digest::Digest;
use super::downloads::Downloads;
use super::error::Error;
use super::files::Files;
use super::limits::{self, Deadline};
use super::manifest::{self, Blob, Config, ConfigFile, Manifest};
use super::mirror::{Location, Mirror};
use super::opened::Image;
use super::pull_secrets::PullSecrets;
use super::reference::{Reference, Running, parse_reference};
use super::remote::Remote;
use super::spool::Spooled;

/// What a digest stands for. It never changes, so a second run needs no registry.
#[derive(Deserialize, Serialize)]
struct Resolved {
    digest: Digest,
    manifest: Manifest,
    config: Config,
}

/// Which image is wanted, and where it may be.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Request {
    /// Where its name leads.
    pub location: Location,
    /// Where the node found it, if its name leaves that open. It is tried first.
    on_node: Option<Location>,
    running: Option<Running>,
    /// Those of the nodes. Empty for any.
    architectures: Vec<String>,
}

impl Request {
    pub fn new(
        name: &str,
        running: Option<Running>,
        architectures: Vec<String>,
        mirrors: &[Mirror],
    ) -> Result<Self, Error> {
        let location = Mirror::locate(mirrors, parse_reference(name)?);
        let on_node = running.as_ref().and_then(|running| running.found_elsewhere(name));
        let on_node = on_node.map(|image| Mirror::locate(mirrors, image));
        Ok(Self { location, on_node, running, architectures })
    }
}

/// The image that runs, or failing that the one that its name identifies. It blocks.
pub fn pull<'a>(
    downloads: &'a Downloads,
    request: &Request,
    secrets: &PullSecrets,
    deadline: Deadline,
) -> Result<Image<'a>, Error> {
    let from = |location: &Location| {
        open(Remote::new(downloads, location.clone(), secrets.clone(), deadline), &location.image, request)
    };
    let Some(on_node) = &request.on_node else { return from(&request.location) };
    // The node's may be a mirror that is out of reach from here. Only the same digest will do instead.
    from(on_node).or_else(|error| {
        from(&request.location).ok().filter(|image| image.stands_in_for.is_none()).ok_or(error)
    })
}

fn open<'a>(remote: Remote<'a>, name: &Reference, request: &Request) -> Result<Image<'a>, Error> {
    let mut resolver =
        Resolver { remote, cache: Cache::of_user(), architectures: request.architectures.clone() };
    let (resolved, stands_in_for) = resolver.what_runs(name, request.running.as_ref())?;
    let (Resolver { remote, cache, .. }, Resolved { digest, manifest, config }) = (resolver, resolved);
    let deadline = remote.deadline;
    let files = Files::new(Box::new(Spooled::new(remote, manifest.layers)), deadline);
    Ok(Image { digest, config, stands_in_for, files, config_digest: manifest.config.digest, cache })
}

struct Resolver<'a> {
    remote: Remote<'a>,
    cache: Cache,
    architectures: Vec<String>,
}

impl Resolver<'_> {
    /// Also gives the digest that runs, if the image is not that one.
    fn what_runs(
        &mut self,
        name: &Reference,
        running: Option<&Running>,
    ) -> Result<(Resolved, Option<Digest>), Error> {
        if let Some(digest) = name.digest() {
            return Ok((self.resolve(digest, None)?, None));
        }
        let tag = name.tag().unwrap_or("latest");
        match running {
            None => Ok((self.resolve(tag, None)?, None)),
            Some(Running::Config(digest)) => {
                let resolved = self.resolve(tag, Some(digest))?;
                // Docker's containerd store gives the index's digest as the image's ID.
                let is_same = [&resolved.manifest.config.digest, &resolved.digest].contains(&digest);
                Ok((resolved, (!is_same).then(|| digest.clone())))
            }
            Some(Running::Manifest { digest, .. }) => match self.resolve(digest.as_str(), None) {
                // An image that was imported onto the node has a digest that no registry knows.
                Err(Error::NotFound { .. }) => Ok((self.resolve(tag, None)?, Some(digest.clone()))),
                resolved => Ok((resolved?, None)),
            },
        }
    }

    /// `version` is a tag or a digest. Of an index, the image with the config `preferred` is taken.
    fn resolve(&mut self, version: &str, preferred: Option<&Digest>) -> Result<Resolved, Error> {
        let (digest, body) = match Digest::parse(version) {
            Some(digest) => (digest, None),
            None => {
                let body = self.remote.manifest(version)?;
                (Digest::of(&body), Some(body))
            }
        };
        let key = ("image", &digest, preferred, self.architectures.clone());
        if let Some(resolved) = self.cache.get(&key) {
            return Ok(resolved);
        }
        let body = body.map_or_else(|| self.remote.manifest(version), Ok)?;
        let fetch = |digest: &Digest| match self.remote.manifest(digest.as_str()) {
            // A mirror may hold only some of an index's platforms.
            Err(Error::NotFound { .. }) => Ok(None),
            body => manifest::parse("manifest", &body?).map(Some),
        };
        let manifest =
            manifest::choose(manifest::parse("manifest", &body)?, preferred, &self.architectures, fetch)?;
        let config = self.config(&manifest.config)?;
        let resolved = Resolved { digest: digest.clone(), manifest, config };
        // It looks at every entry, and a scan adds some for each image.
        static PRUNING: Once = Once::new();
        PRUNING.call_once(|| self.cache.remove_old_entries());
        self.cache.put(&key, &resolved);
        Ok(resolved)
    }

    fn config(&mut self, blob: &Blob) -> Result<Config, Error> {
        if blob.size > limits::DOCUMENT_BYTES {
            return Err(limits::too_large("its config", limits::DOCUMENT_BYTES));
        }
        let mut bytes = Vec::new();
        self.remote.blob(blob)?.read_to_end(&mut bytes)?;
        Ok(manifest::parse::<ConfigFile>("config", &bytes)?.config.unwrap_or_default())
    }
}
