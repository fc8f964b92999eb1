//! The parts of one image on a registry, within its limits. Nothing is sent until one is asked for.

use std::io::{self, Read};
use std::sync::Arc;

use bytes::Bytes;
use reqwest::Response;

use super::digest::Digest;
use super::downloads::{Downloads, Event};
use super::error::Error;
use super::limits::{self, Deadline};
use super::manifest::Blob;
use super::pull_secrets::PullSecrets;
use super::reference::Reference;
use super::registry::Registry;
use super::repository::Repository;

pub struct Remote<'a> {
    downloads: &'a Downloads,
    image: Reference,
    pull_secrets: PullSecrets,
    pub deadline: Deadline,
    repository: Option<Repository>,
    bytes: u64,
}

impl<'a> Remote<'a> {
    pub fn new(downloads: &'a Downloads, image: Reference, pull_secrets: PullSecrets) -> Self {
        Self { downloads, image, pull_secrets, deadline: Deadline::start(), repository: None, bytes: 0 }
    }

    /// A manifest or an index, by its tag or digest.
    pub fn manifest(&mut self, version: &str) -> Result<Vec<u8>, Error> {
        let download = self.get(&format!("manifests/{version}"))?;
        let claimed =
            download.response.headers().get("docker-content-digest").and_then(|it| it.to_str().ok());
        let expected = Digest::parse(version).or(claimed.and_then(Digest::parse));
        let mut body = Vec::new();
        if download.take(limits::DOCUMENT_BYTES + 1).read_to_end(&mut body)? as u64 > limits::DOCUMENT_BYTES {
            return Err(limits::too_large("its manifest", limits::DOCUMENT_BYTES));
        }
        if let Some(digest) = expected {
            digest.verify(&body)?;
        }
        Ok(body)
    }

    /// A config or a layer. One that is too large is refused by its stated size. The reader stops at
    /// that size, and then fails unless what it gave matches the digest.
    pub fn blob(&mut self, blob: &Blob) -> Result<impl Read + use<'a>, Error> {
        self.bytes = self.bytes.saturating_add(blob.size);
        if self.bytes > limits::IMAGE_BYTES {
            return Err(limits::too_large("its download", limits::IMAGE_BYTES));
        }
        self.downloads.charge(blob.size)?;
        // By its digest alone, since the URLs in a descriptor lead to other people's hosts.
        let download = self.get(&format!("blobs/{}", blob.digest))?;
        (self.downloads.listener)(Event::Expecting(blob.size));
        let counted = Download { downloads: Some(self.downloads), ..download };
        Ok(blob.digest.verifying(counted.take(blob.size)))
    }

    fn get(&mut self, path: &str) -> Result<Download<'a>, Error> {
        self.deadline.check()?;
        let registry = self.downloads.registry(&self.image)?;
        let open = || Repository::new(registry.clone(), self.image.clone(), self.pull_secrets.clone());
        let response = self.repository.get_or_insert_with(open).get(path)?;
        Ok(Download { response, chunk: Bytes::new(), registry, downloads: None, deadline: self.deadline })
    }
}

/// The body of an answer, as it arrives.
struct Download<'a> {
    response: Response,
    chunk: Bytes,
    registry: Arc<Registry>,
    /// Who hears of its progress.
    downloads: Option<&'a Downloads>,
    deadline: Deadline,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            self.deadline.check()?;
            let Some(chunk) = self.registry.chunk(&mut self.response)? else { return Ok(0) };
            self.chunk = chunk;
        }
        let part = self.chunk.split_to(buffer.len().min(self.chunk.len()));
        buffer[..part.len()].copy_from_slice(&part);
        if let Some(downloads) = self.downloads {
            (downloads.listener)(Event::Received(part.len() as u64));
        }
        Ok(part.len())
    }
}
