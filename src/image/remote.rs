//! The parts of one image on a registry, within its limits. Nothing is sent until one is asked for.

use std::io::{self, Read};

use bytes::Bytes;
use reqwest::StatusCode;
use reqwest::header::CONTENT_LENGTH;

use super::client::Answer;
use super::digest::Digest;
use super::downloads::{Downloads, Event};
use super::error::Error;
use super::limits::{self, Deadline};
use super::manifest::Blob;
use super::mirror::Location;
use super::pull_secrets::PullSecrets;
use super::repository::Repository;

pub struct Remote<'a> {
    downloads: &'a Downloads,
    location: Location,
    pull_secrets: PullSecrets,
    pub deadline: Deadline,
    repository: Option<Repository>,
    bytes: u64,
}

impl<'a> Remote<'a> {
    pub fn new(
        downloads: &'a Downloads,
        location: Location,
        pull_secrets: PullSecrets,
        deadline: Deadline,
    ) -> Self {
        Self { downloads, location, pull_secrets, deadline, repository: None, bytes: 0 }
    }

    /// A manifest or an index, by its tag or digest.
    pub fn manifest(&mut self, version: &str) -> Result<Vec<u8>, Error> {
        let deadline = self.deadline;
        let repository = self.repository()?;
        let registry = repository.registry.clone();
        registry.retries.run(deadline, || {
            let answer = repository.get(&format!("manifests/{version}"), 0)?;
            let claimed =
                answer.response.headers().get("docker-content-digest").and_then(|it| it.to_str().ok());
            let expected = Digest::parse(version).or(claimed.and_then(Digest::parse));
            let body = registry.client.body(answer, "its manifest", limits::DOCUMENT_BYTES, deadline)?;
            if let Some(digest) = expected {
                digest.verify(&body)?;
            }
            Ok(body)
        })
    }

    /// A config or a layer. One that is too large is refused by its stated size. The reader stops at
    /// that size, and then fails unless what it gave matches the digest.
    pub fn blob(&mut self, blob: &Blob) -> Result<impl Read + use<'_>, Error> {
        self.bytes = self.bytes.saturating_add(blob.size);
        if self.bytes > limits::IMAGE_BYTES {
            return Err(limits::too_large("its download", limits::IMAGE_BYTES));
        }
        let (downloads, deadline) = (self.downloads, self.deadline);
        downloads.check_room(blob.size)?;
        // By its digest alone, since the URLs in a descriptor lead to other people's hosts.
        let path = format!("blobs/{}", blob.digest);
        let repository = self.repository()?;
        let answer = start(repository, &path, 0, deadline)?;
        (downloads.listener)(Event::Expecting(blob.size));
        let download = Download {
            repository,
            downloads,
            deadline,
            path,
            answer,
            chunk: Bytes::new(),
            received: 0,
            repeated: 0,
            is_resumed: false,
        };
        Ok(blob.digest.verifying(download.take(blob.size)))
    }

    fn repository(&mut self) -> Result<&mut Repository, Error> {
        self.deadline.check()?;
        let registry = self.downloads.registry(&self.location)?;
        let open =
            || Repository::new(registry, self.location.clone(), self.pull_secrets.clone(), self.deadline);
        Ok(self.repository.get_or_insert_with(open))
    }
}

fn start(repository: &mut Repository, path: &str, offset: u64, deadline: Deadline) -> Result<Answer, Error> {
    repository.registry.clone().retries.run(deadline, || repository.get(path, offset))
}

/// A blob, as it arrives. If it breaks off, the rest is asked for, once.
struct Download<'a> {
    repository: &'a mut Repository,
    downloads: &'a Downloads,
    deadline: Deadline,
    path: String,
    answer: Answer,
    /// What has arrived, and is not read yet.
    chunk: Bytes,
    received: u64,
    /// How much of the answer had arrived before, for a registry need not know ranges.
    repeated: u64,
    is_resumed: bool,
}

impl Download<'_> {
    /// `None` at its end. It is asked for only while less than the stated size has arrived.
    fn next_chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let client = &self.repository.registry.client;
        let Some(mut chunk) = client.chunk(&mut self.answer, self.deadline)? else {
            // Without a length, a connection that is closed early looks like the end.
            if !self.answer.response.headers().contains_key(CONTENT_LENGTH) {
                return Err(client.dropped(&self.answer, "a download ends early"));
            }
            return Ok(None);
        };
        self.downloads.count_received(chunk.len() as u64)?;
        let known = chunk.split_to(self.repeated.min(chunk.len() as u64) as usize);
        self.repeated -= known.len() as u64;
        self.received += chunk.len() as u64;
        Ok(Some(chunk))
    }

    fn resume(&mut self) -> Result<(), Error> {
        self.is_resumed = true;
        self.answer = start(self.repository, &self.path, self.received, self.deadline)?;
        if self.answer.status() != StatusCode::PARTIAL_CONTENT {
            self.repeated = self.received;
            (self.downloads.listener)(Event::Expecting(self.repeated));
        }
        Ok(())
    }
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            match self.next_chunk() {
                Ok(Some(chunk)) => self.chunk = chunk,
                Ok(None) => return Ok(0),
                Err(Error::Dropped { .. }) if !self.is_resumed => self.resume()?,
                Err(error) => return Err(error.into()),
            }
        }
        let part = self.chunk.split_to(buffer.len().min(self.chunk.len()));
        buffer[..part.len()].copy_from_slice(&part);
        Ok(part.len())
    }
}
