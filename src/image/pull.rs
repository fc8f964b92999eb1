//! From an image's name, and what its Pods report, to the image on its registry.

use std::io::Read;
use std::sync::Once;

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::digest::Digest;
use super::downloads::Downloads;
use super::error::Error;
use super::files::Files;
use super::limits;
use super::manifest::{self, Blob, Config, ConfigFile, Manifest};
use super::opened::Image;
use super::pull_secrets::PullSecrets;
use super::reference::{Reference, Running};
use super::remote::Remote;
use super::spool::Spooled;

/// What a digest stands for. It never changes, so a second run needs no registry.
#[derive(Deserialize, Serialize)]
struct Resolved {
    digest: Digest,
    manifest: Manifest,
    config: Config,
}

/// The image that `running` identifies, or failing that the one that `name` does. It blocks.
pub fn pull<'a>(
    downloads: &'a Downloads,
    name: &Reference,
    running: Option<&Running>,
    secrets: &PullSecrets,
) -> Result<Image<'a>, Error> {
    let remote = Remote::new(downloads, name.clone(), secrets.clone());
    let mut resolver = Resolver { remote, cache: Cache::of_user() };
    let (resolved, stands_in_for) = resolver.what_runs(name, running)?;
    let (Resolver { remote, cache }, Resolved { digest, manifest, config }) = (resolver, resolved);
    let deadline = remote.deadline;
    let files = Files::new(Box::new(Spooled::new(remote, manifest.layers)), deadline);
    Ok(Image { digest, config, stands_in_for, files, config_digest: manifest.config.digest, cache })
}

struct Resolver<'a> {
    remote: Remote<'a>,
    cache: Cache,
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
            Some(Running::Manifest(digest)) => match self.resolve(digest.as_str(), None) {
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
        let key = ("image", &digest, preferred);
        if let Some(resolved) = self.cache.get(&key) {
            return Ok(resolved);
        }
        let body = body.map_or_else(|| self.remote.manifest(version), Ok)?;
        let fetch = |digest: &Digest| match self.remote.manifest(digest.as_str()) {
            // A mirror may hold only some of an index's platforms.
            Err(Error::NotFound { .. }) => Ok(None),
            body => manifest::parse("manifest", &body?).map(Some),
        };
        let manifest = manifest::choose(manifest::parse("manifest", &body)?, preferred, fetch)?;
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
